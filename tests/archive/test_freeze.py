"""The contents of an archive, and the rerun of an edited notebook, on one stub notebook."""

import csv
import errno
import hashlib
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import bagit as reference_bagit
import pytest

import evtlib
from evtlib.core import bagit
from evtlib.core.files import copy_directory, hash_directory

EDITED_CELL = """import os, pathlib, warnings, numpy
warnings.warn("example warning")
print(numpy.__file__, pathlib.Path.cwd(), evtlib.__file__, pathlib.Path.home() / "a" / "b.txt")
print("<script>alert(1)</script>")
if "MARKER" in os.environ:
    pathlib.Path(os.environ["MARKER"]).touch()"""


@pytest.fixture(scope="module")
def completed_job(create_lab):
    lab = create_lab()
    lab.scores.write_text(lab.scores.read_text().replace("Person_Abx,", "=cmd|x,"))
    lab.write_settings(
        '[[exclude]]\nsubjects = ["Person_Aax"]\nreason = "Person_Aax is Person_Acx"'
    )
    lab.write_notebook("plan_test_size", before=[EDITED_CELL])
    path = lab.notebooks / "plan_test_size.ipynb"
    notebook = json.loads(path.read_text())
    notebook["metadata"]["kernelspec"] = {"name": "custom", "display_name": str(lab.root)}
    output = {"output_type": "stream", "name": "stdout", "text": "Person_"}
    notebook["cells"][1]["outputs"] = [output]
    path.write_text(json.dumps(notebook))
    process = lab.run_command(*lab.get_job_arguments())
    assert process.returncode == 0, process.stderr
    return lab, lab.root / process.stdout.splitlines()[-1], process


@pytest.fixture
def archive(completed_job):
    return completed_job[1]


@pytest.fixture
def archive_copy(archive, tmp_path):
    copy_directory(archive, tmp_path / "copy")
    return tmp_path / "copy"


def test_archive_is_a_read_only_bag(archive):
    reference_bagit.Bag(str(archive)).validate()
    assert not [path for path in [archive, *archive.rglob("*")] if path.stat().st_mode & 0o222]


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="needs sha256sum")
def test_sha256sum_checks_archive_and_inputs(completed_job):
    lab, archive, _ = completed_job
    subprocess.run(["sha256sum", "-c", bagit.MANIFEST, bagit.TAG_MANIFEST], cwd=archive, check=True)
    inputs = archive / "data" / "inputs.sha256"
    subprocess.run(["sha256sum", "-c", inputs], cwd=lab.scores.parent, check=True)


def test_job_prints_progress_and_digest_and_is_indexed(completed_job):
    lab, archive, process = completed_job
    digest = hashlib.sha256((archive / bagit.TAG_MANIFEST).read_bytes()).hexdigest()
    assert f"Digest: {digest}" in process.stdout
    assert "[1/1] plan_test_size: done" in process.stderr
    index = (lab.reports / "index.html").read_text()
    assert f'href="trial/{archive.name}/data/report.pdf"' in index


def test_archive_holds_source_versions_and_lock_file(archive):
    with zipfile.ZipFile(archive / "data" / "source.zip") as source:
        assert source.read("evtlib/__init__.py") == Path(evtlib.__file__).read_bytes()
        assert b"example warning" in source.read("notebooks/plan_test_size.ipynb")
    versions = json.loads((archive / "data" / "run.json").read_text())["environment"]
    assert versions["pytest"] == pytest.__version__
    assert sys.version.startswith(versions["Python"])
    lock_file = Path(__file__).parents[2] / "requirements.lock"
    assert (archive / "data" / lock_file.name).read_bytes() == lock_file.read_bytes()


def test_archive_holds_no_id_or_local_path(completed_job):
    lab, archive, _ = completed_job
    paths = [lab.root, sys.prefix, Path(evtlib.__file__).parent, Path.home() / "a"]
    assert lab.find_texts(archive, ["Person_", "=cmd|", "x_take", *map(str, paths)]) == []
    assert ("plan_test_size.html", "…/b.txt") in lab.find_texts(archive, ["…/b.txt"])


def test_code_table_is_private_and_escapes_formulas(archive):
    table = archive.with_name(f"{archive.name}.codes.csv")
    assert table.stat().st_mode & 0o077 == 0
    codes = {name: code for code, name in csv.reader(table.read_text("utf-8-sig").splitlines())}
    assert "'=cmd|x" in codes
    exclusion = json.loads((archive / "data" / "settings.json").read_text())["exclude"][0]
    assert exclusion["reason"] == f"{codes['Person_Aax']} is {codes['Person_Acx']}"


def test_notebook_html_has_no_script_or_external_resource(archive):
    page = (archive / "data" / "notebooks" / "plan_test_size.html").read_text("utf-8")
    assert "&lt;script&gt;alert(1)" in page
    assert not [text for text in ("<script", "<link", 'src="http', "url(http") if text in page]


@pytest.mark.slow
def test_id_in_a_notebook_prevents_the_archive(lab):
    lab.write_notebook("plan_test_size", before=["# Person_Aax has the highest score"])
    process = lab.run_command(*lab.get_job_arguments())
    assert (process.returncode, "plan_test_size.ipynb" in process.stderr) == (2, True)
    assert list((lab.reports / "trial").iterdir()) == []


@pytest.mark.slow
def test_full_output_disk_is_named_in_one_line(lab, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("evtlib.core.bagit.os.fsync", raise_disk_full)
    process = lab.run_command(*lab.get_job_arguments())
    assert process.returncode == 1
    assert process.stderr.splitlines()[-1].startswith("evtlib: reports: No space left on device")
    assert list((lab.reports / "trial").iterdir()) == []


@pytest.mark.slow
def test_edited_source_runs_only_with_trust_code(lab, archive_copy, monkeypatch):
    marker = lab.root / "marker"
    monkeypatch.setenv("MARKER", str(marker))
    monkeypatch.setattr("evtlib.archive.rerun.NOTEBOOKS", lab.notebooks)
    checksums = hash_directory(archive_copy)
    process = lab.run_command("rerun", archive_copy)
    assert (process.returncode, marker.exists()) == (0, False)
    assert "because source.zip matches no release" in process.stdout
    assert "Code: not the same\n  notebooks/plan_test_size.ipynb\n" in process.stdout

    lab.write_notebook("plan_test_size", before=["raise ValueError('unsupported data')"])
    process = lab.run_command("rerun", archive_copy, "--trust-code")
    assert (process.returncode, marker.exists()) == (0, True)
    assert "Code: the same" in process.stdout
    assert "cannot compute this headline" in process.stdout
    assert process.stdout.endswith("Reproduced.\n")
    assert hash_directory(archive_copy) == checksums


@pytest.mark.slow
def test_rerun_names_changed_number_model_and_version(
    completed_job, archive_copy, rewrite_manifests, monkeypatch
):
    lab, data = completed_job[0], archive_copy / "data"
    monkeypatch.setattr("evtlib.archive.rerun.NOTEBOOKS", lab.notebooks)
    results = lab.read_results(archive_copy)
    assert results["value"] < 1e-8
    (data / "results.json").write_text(json.dumps(results | {"value": 1e-9}))
    (data / "lr_model.json").write_text('{"slope": 2}')
    record = json.loads((data / "run.json").read_text())
    record["environment"]["numpy"] = record["environment"]["removed"] = "0.1"
    (data / "run.json").write_text(json.dumps(record))
    assert "is not rerun\n" in lab.run_command("rerun", archive_copy).stderr
    rewrite_manifests(archive_copy)
    process = lab.run_command("rerun", archive_copy)
    assert process.returncode == 1
    assert "which is identical to source.zip" in process.stdout
    assert f"value: was 1e-09, now {results['value']}" in process.stdout
    assert "lr_model.json.slope: was 2, now absent" in process.stdout
    assert "numpy: was 0.1, now" in process.stdout
    assert "installed only then: removed" in process.stdout
