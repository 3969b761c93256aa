"""Running a job and turning its workspace into an archive, which appears whole or not at all."""

import csv
import json
import os
import shutil
import tempfile
from datetime import UTC, date, datetime
from pathlib import Path

import pyarrow as pa

from evtlib.archive.headline import Results
from evtlib.archive.run_record import FORMAT, RunRecord, extract_outcome
from evtlib.archive.spreadsheet import escape_formulas
from evtlib.core import bagit
from evtlib.core.errors import InputError, RunError
from evtlib.core.files import copy_directory, create_staging_directory
from evtlib.pipeline.dataset import Dataset
from evtlib.pipeline.id_check import check_no_ids
from evtlib.pipeline.inputs import redact_dataset_name
from evtlib.pipeline.runner import CompletedRun, Runner
from evtlib.pipeline.snapshot import TEMPLATE, get_environment
from evtlib.pipeline.workspace import DISK_FULL_ERRORS, Workspace, convert_disk_errors

REPORT_FILES = ("results.schema.json", "results.json", "report.html", "report.pdf")
LR_MODEL = "lr_model.json"
LOCK_FILE = "requirements.lock"

_DISK_ADVICE = "set --out to a directory on another disk"


def create_archive(
    runner: Runner, job_name: str, dataset: Dataset, output_directory: Path
) -> tuple[Path, RunRecord]:
    """Run a job on `dataset`, and return its archive under `output_directory` and its record."""
    with convert_disk_errors(output_directory, _DISK_ADVICE):
        _check_writable(output_directory / dataset.name)
    with runner.run_job(job_name, dataset) as run:
        record = RunRecord(
            format=FORMAT,
            job=job_name,
            made=datetime.now(UTC).isoformat(),
            inputs=run.inputs.files,
            stages=run.stages,
            environment=get_environment(),
            code=run.source.files,
            issue_date=date.fromisoformat(run.workspace.issue_date.read_text().strip()),
            **extract_outcome(read_results(run.report_directory)),
        )
        parent = output_directory / redact_dataset_name(dataset.name, run.inputs)
        with convert_disk_errors(output_directory, _DISK_ADVICE):
            return _write_archive(run, record, parent), record


def read_results(report_directory: Path) -> Results:
    """Return the results.json of the stage that wrote the report to `report_directory`."""
    if missing := [name for name in REPORT_FILES if not (report_directory / name).exists()]:
        raise RunError(f"{report_directory.name}.ipynb ran, but did not write {', '.join(missing)}")
    return json.loads((report_directory / "results.json").read_bytes())


def find_lr_model(workspace_root: Path) -> Path | None:
    """Return the calibration that a stage saved; of several, that of the last stage by name."""
    return max(workspace_root.glob(f"*/{LR_MODEL}"), default=None)


def _check_writable(directory: Path) -> None:
    """Write a temporary file in `directory` or its nearest existing ancestor."""
    existing = next(filter(os.path.lexists, (directory, *directory.parents)))
    if not existing.is_dir():
        raise InputError(f"{existing}: not a directory")
    try:
        with tempfile.TemporaryFile(dir=existing, buffering=0) as file:
            file.write(b"\0")
    except OSError as error:
        if error.errno in DISK_FULL_ERRORS:
            raise
        raise InputError(f"{existing}: cannot write the report here: {error.strerror}") from None


def _write_archive(run: CompletedRun, record: RunRecord, parent: Path) -> Path:
    with create_staging_directory(parent) as staging:
        draft = staging / "bag"
        _write_payload(run, record, draft / "data")
        check_no_ids(draft, run.inputs)
        timestamp = datetime.fromisoformat(record.made)
        bagit.write_bag(draft, f"{timestamp:%Y-%m-%d}")
        archive = parent / f"{timestamp:%Y%m%dT%H%M%SZ}-{bagit.compute_bag_digest(draft)[:8]}"
        if run.inputs.ids:
            code_table = staging / f"{archive.name}.codes.csv"
            _write_code_table(run.inputs.ids, code_table)
            code_table.rename(parent / code_table.name)
        draft.rename(archive)  # fails rather than replace a directory that has files
    bagit.make_read_only(archive)
    return archive


def _write_payload(run: CompletedRun, record: RunRecord, directory: Path) -> None:
    payload = Workspace(directory)
    copy_directory(run.workspace.data, payload.data)
    shutil.copyfile(run.workspace.settings, payload.settings)
    run.source.write_zip(directory / "source.zip")
    shutil.copyfile(TEMPLATE / LOCK_FILE, directory / LOCK_FILE)
    (directory / "run.json").write_bytes(record.to_json().encode())
    input_checksums = [(file.name, file.sha256) for file in record.inputs]
    bagit.write_checksums(directory / "inputs.sha256", input_checksums)
    (directory / "notebooks").mkdir()
    for stage in record.stages:
        stage_directory = run.workspace.get_stage_directory(stage.name)
        for name in (f"{stage.name}.ipynb", f"{stage.name}.html"):
            shutil.copyfile(stage_directory / name, directory / "notebooks" / name)
    if lr_model := find_lr_model(run.workspace.root):
        shutil.copyfile(lr_model, directory / LR_MODEL)
    for name in REPORT_FILES:
        shutil.copyfile(run.report_directory / name, directory / name)


def _write_code_table(ids: dict[str, str], path: Path) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with os.fdopen(descriptor, "w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(["code", "id"])
        names = escape_formulas(pa.array(list(ids.values()))).to_pylist()
        writer.writerows(zip(ids, names, strict=True))
