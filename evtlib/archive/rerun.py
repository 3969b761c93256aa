"""Computing an archived report again, and listing every difference."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from evtlib import __version__
from evtlib.archive.comparison import (
    compare_environments,
    compare_report_text,
    compare_values,
    flatten_json,
)
from evtlib.archive.freeze import LR_MODEL, find_lr_model, read_results
from evtlib.archive.headline import Results, format_headline_numbers, get_verdict
from evtlib.archive.releases import RELEASES_MEMBER, compute_source_digest, find_release
from evtlib.archive.run_record import RunRecord, extract_outcome, read_record
from evtlib.archive.source import extract_source, load_archived_stages
from evtlib.core.bagit import verify_bag
from evtlib.core.errors import InputError, RunError
from evtlib.core.files import copy_directory, hash_file
from evtlib.pipeline.progress import print_progress
from evtlib.pipeline.scheduler import DEFAULT_CELL_TIMEOUT, Parameters, run_stages
from evtlib.pipeline.snapshot import NOTEBOOKS, SourceSnapshot, create_snapshot, get_environment
from evtlib.pipeline.stages import StageSpec, load_job
from evtlib.pipeline.workspace import Workspace, create_scratch_directory
from evtlib.settings.messages import describe_error, select_error
from evtlib.settings.schema import Settings


@dataclass(frozen=True)
class HeadlineComparison:
    """The archived headline and the installed release's, or the `error` that prevented it."""

    archived: str
    installed: str = ""
    error: str = ""


@dataclass(frozen=True)
class RerunDiff:
    """The outcome of `rerun_archive`. Each list has a line for each difference."""

    source_description: str
    number_count: int
    environment: list[str]
    code: list[str]  # files that differ between the code that ran and source.zip
    results: list[str]
    reports: list[str]
    not_compared: list[str]
    headlines: HeadlineComparison | None  # None if the installed code was the code that ran

    @property
    def is_reproduced(self) -> bool:
        """Whether the results and the reports agree. Code and environment may differ."""
        return not self.results and not self.reports


@dataclass(frozen=True)
class _Program:
    """A source tree and the stages to run on it, of which the last writes the report."""

    source: SourceSnapshot
    stages: list[StageSpec]
    parameters: Parameters | None
    cell_timeout: int
    is_installed: bool = False

    def run(self, archived: Workspace, record: RunRecord, root: Path) -> Path:
        """Run on a copy of the archive's data in `root`, and return the report's directory."""
        workspace = Workspace(root)
        copy_directory(archived.data, workspace.data)
        workspace.settings.write_bytes(archived.settings.read_bytes())
        if self.is_installed:  # add the keys that are newer than the archive, with their defaults
            workspace.write_settings(_parse_settings(archived.settings))
        workspace.issue_date.write_text(str(record.issue_date or record.made[:10]))
        run_stages(self.stages, workspace, self.source, self.parameters, self.cell_timeout)
        return workspace.get_stage_directory(self.stages[-1].name)


def rerun_archive(
    archive: Path,
    tolerance: float = 1e-6,
    trust_code: bool = False,
    cell_timeout: int = DEFAULT_CELL_TIMEOUT,
) -> RerunDiff:
    """Recompute the report in `archive` and compare it, with `tolerance` relative, for floats.

    The archive's source runs if it is that of a release, or if `trust_code` is set. Otherwise
    the installed code runs, and only data are taken from the archive.
    """
    if errors := verify_bag(archive).errors:
        raise RunError("\n".join([f"{archive} has changed, so it is not rerun", *errors]))
    record, archived = read_record(archive), Workspace(archive / "data")
    results = _read_json_object(archived.root / "results.json")
    settings = _read_json_object(archived.settings)
    with create_scratch_directory() as scratch:
        source = extract_source(archived.root / "source.zip", scratch / "archived-source")
        stages = list(load_job(record.job, NOTEBOOKS).stages)
        installed_source = create_snapshot(stages, scratch / "source", NOTEBOOKS)
        installed = _Program(installed_source, stages, None, cell_timeout, is_installed=True)
        use_archived, description = _select_source(source, installed.source, record.job, trust_code)
        program = installed
        if use_archived:
            program = _Program(
                source, *load_archived_stages(record, source, settings), cell_timeout
            )
        changed_files = {name for name, _ in source.files.items() ^ program.source.files.items()}
        code = sorted(changed_files - {RELEASES_MEMBER})
        try:
            report_directory = program.run(archived, record, scratch / "workspace")
        except (InputError, RunError) as error:
            advice = "\nTo run the archive's own, edited code, add --trust-code" if code else ""
            raise type(error)(f"{error}{advice}") from None

        old_values = _collect_values(results, archived.root / LR_MODEL)
        new_results = read_results(report_directory)
        new_values = _collect_values(new_results, find_lr_model(report_directory.parent))
        differences = compare_values(old_values, new_values, tolerance)
        environment = compare_environments(record.environment, get_environment())
        inputs_differ = bool(environment or code) or old_values != new_values
        reports, not_compared = _compare_reports(archived.root, report_directory, inputs_differ)
        headlines = None
        if use_archived and not differences:
            headlines = _compare_headlines(results, installed, archived, record, scratch)
    return RerunDiff(
        source_description=description,
        number_count=sum(type(value) in (int, float) for value in old_values.values()),
        environment=environment,
        code=code,
        results=differences or _compare_record(record, new_results),
        reports=reports,
        not_compared=[*not_compared, "the executed notebooks", "the original score files"],
        headlines=headlines,
    )


def _select_source(
    archived: SourceSnapshot, installed: SourceSnapshot, job_name: str, trust_code: bool
) -> tuple[bool, str]:
    """Return whether to run the `archived` source, and a description of the source to run."""
    digest = compute_source_digest(archived.files)
    if digest == compute_source_digest(installed.files):
        return False, f"the installed evtlib {__version__}, which is identical to source.zip"
    if release := find_release(digest, job_name):
        return True, f"source.zip, which is the unedited source of evtlib {release}"
    if trust_code:
        return True, "source.zip, which matches no release, because of --trust-code"
    return False, f"the installed evtlib {__version__}, because source.zip matches no release"


def _read_json_object(path: Path) -> dict[str, Any]:
    """A file can match its checksum and still be malformed."""
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise RunError(f"{path} is damaged: {error}") from None
    if not isinstance(content, dict):
        raise RunError(f"{path} is damaged: expected a JSON object")
    return content


def _parse_settings(path: Path) -> Settings:
    try:
        return Settings.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise RunError(f"{path}: {describe_error(select_error(error))}") from None


def _collect_values(results: Results, lr_model: Path | None) -> dict[str, Any]:
    values = dict(flatten_json(results))
    if lr_model and lr_model.exists():
        values.update(flatten_json(_read_json_object(lr_model), LR_MODEL))
    return values


def _compare_record(record: RunRecord, results: Results) -> list[str]:
    """Check the copy of the outcome in run.json, which the index shows."""
    expected = extract_outcome(results)
    keys = list(expected)
    if record.headline_text is None and record.verdict is None:  # as 0.1.x wrote it
        keys = ["accepted"]
    elif "headline_text" not in results:  # then its wording is that of the release
        keys.remove("headline_text")
    return compare_values(
        {f"run.json {key}": getattr(record, key) for key in keys},
        {f"run.json {key}": expected[key] for key in keys},
    )


def _compare_reports(
    archived: Path, current: Path, inputs_differ: bool
) -> tuple[list[str], list[str]]:
    """Return the differences between the reports in two directories, and what was not compared."""
    differences, not_compared = [], []
    for name in ("report.html", "report.pdf"):
        if hash_file(archived / name) == hash_file(current / name):
            continue
        text_differences = compare_report_text(archived / name, current / name)
        differences += text_differences
        if inputs_differ:  # any of which can change the bytes of a figure
            not_compared.append(f"the figures and layout of {name}, whose bytes differ")
        elif not text_differences:
            differences.append(f"{name}: its figures or layout are not what these results give")
    return differences, not_compared


def _compare_headlines(
    results: Results, installed: _Program, archived: Workspace, record: RunRecord, scratch: Path
) -> HeadlineComparison:
    headline = _describe_outcome(results)
    print_progress(f"Computing the headline with the installed evtlib {__version__}")
    try:
        new_results = read_results(installed.run(archived, record, scratch / "installed"))
    except (InputError, RunError) as error:
        return HeadlineComparison(headline, error=str(error))
    return HeadlineComparison(headline, _describe_outcome(new_results))


def _describe_outcome(results: Results) -> str:
    verdict = get_verdict(results)
    return format_headline_numbers(results) + (f" ({verdict['result']})" if verdict else "")
