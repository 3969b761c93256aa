"""The command and the Makefile, with stub notebooks."""

import errno
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from evtlib.cli.options import parse_assignment
from evtlib.pipeline.dataset import open_dataset
from evtlib.settings.toml_file import load_settings

ROOT = Path(__file__).parents[2]


def run_make(directory, *args):
    command = ["make", "--no-print-directory", f"USE_PYTHON={sys.executable}", *args]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


def test_help_imports_no_large_package():
    command = [sys.executable, "-X", "importtime", "-m", "evtlib", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "verify" in process.stdout
    assert not [name for name in ("numpy", "pydantic", "papermill") if name in process.stderr]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["run", "absent.csv"], "absent.csv: no such file"),
        (["run", "absent.toml"], "absent.toml: No such file"),
        (["run", "bad.csv"], "bad.csv, line 3"),
        (["run", "SETTINGS", "--confidence", "95"], "confidence should be less than"),
        (["run", "SETTINGS", "--language", "de"], "language should be 'en' or 'ru'"),
        (["run", "SETTINGS", "bad.csv"], "name it there"),
        (["run", "SETTINGS", "--notebooks", "data"], "exactly one notebook"),
        (["run", "SETTINGS", "--out", "bad.csv"], "bad.csv: not a directory"),
        (["run", "SETTINGS", "--out", "bad.csv/reports"], "bad.csv: not a directory"),
        (["run", "SETTINGS", "--set", "fmr.requird=1e-6"], "did you mean required?"),
        (["run", "SETTINGS", "--set", "fmr.required=2"], "fmr.required should be less than 1"),
        (["run", "SETTINGS", "--set", "fmr.required"], "expected TABLE.KEY=VALUE"),
        (["run", "SETTINGS", "--seed", "1", "--set", "seed=2"], "seed is given more than once"),
        (["audit", "bad.csv", "--set", "gp.threshold=0.5"], "reason"),
        (["run", "SETTINGS", "--timeout", "0"], "--timeout must be at least 1"),
        (["validate", "SETTINGS", "--max-cllr", "2"], "validation.max_cllr should be less"),
        (["validate", "SETTINGS", "--name", "face"], "add --fuse"),
        (["apply", "absent", "bad.csv"], "no such directory"),
        (["case", "SETTINGS"], "[case]"),
        (["stage", "07_more", "SETTINGS"], "the stages are 01_audit"),
        (["verify", "absent"], "no such directory"),
        (["init", "data"], "not an empty directory"),
    ],
)
def test_bad_input_gives_one_message_and_starts_no_kernel(lab, monkeypatch, args, message):
    monkeypatch.delattr("evtlib.pipeline.kernel.start_kernel")
    (lab.root / "bad.csv").write_text("label,score\n0,0.5\n0,0.1,7\n1,0.9\n")
    process = lab.run_command(*(lab.settings if arg == "SETTINGS" else arg for arg in args))
    assert (process.returncode, process.stdout) == (2, "")
    assert message in process.stderr and process.stderr.count("\n") == 1


@pytest.mark.slow
def test_verdict_reaches_terminal_record_and_index(lab):
    outcome = {"accepted": False, "verdict": {"result": "NOT SHOWN"}, "headline_text": "No bound."}
    cell = f"(stage.directory / 'results.json').write_text(json.dumps(results | {outcome}))"
    lab.write_notebook("plan_test_size", after=[cell])
    process = lab.run_command(*lab.get_job_arguments(), "--set", "plan.target=0.594")
    assert process.returncode == 4, process.stderr
    assert process.stdout.startswith("Verdict: NOT SHOWN\nNo bound.\n")
    archive = lab.root / process.stdout.splitlines()[-1]
    assert lab.read_results(archive)["value"] == pytest.approx(0.001)
    assert json.loads((archive / "data" / "run.json").read_bytes()).items() >= outcome.items()
    index = (lab.reports / "index.html").read_text("utf-8")
    assert all(text in index for text in ("NOT SHOWN", "no claim", "No bound."))


@pytest.mark.parametrize(
    ("accepted", "result", "expected"),
    [
        (True, None, 0),
        (True, "PASS", 0),
        (False, None, 3),
        (True, "FAIL", 4),
        (True, "NOT SHOWN", 4),
    ],
)
def test_exit_status_follows_verdict(lab, monkeypatch, accepted, result, expected):
    verdict = result and {"result": result}
    record = SimpleNamespace(accepted=accepted, verdict=verdict, headline_text="")
    (lab.root / "tagmanifest-sha256.txt").touch()
    monkeypatch.setattr("evtlib.archive.freeze.create_archive", lambda *_: (lab.root, record))
    assert lab.run_command(*lab.get_job_arguments()).returncode == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1e-6", 1e-6),
        ("[0.5, 0.6]", [0.5, 0.6]),
        ("true", True),
        ('"1042"', "1042"),
        ('[{subjects = ["a"]}]', [{"subjects": ["a"]}]),
        ("007", "007"),
        ("n = 5, as before", "n = 5, as before"),
        ("5 # of 7", "5 # of 7"),
        ("1, other = 2", "1, other = 2"),
        (r"C:\scores\a.csv", r"C:\scores\a.csv"),
        ("", ""),
    ],
)
def test_set_value_is_toml_or_a_string(text, expected):
    assert parse_assignment(f"table.key={text}") == ("table.key", expected)


def test_unwritable_output_directory_is_found_before_the_stages(lab, monkeypatch):
    def raise_permission_error(**options):  # permissions do not restrict root
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.delattr("evtlib.pipeline.runner.Runner.run_job")
    monkeypatch.setattr("tempfile.TemporaryFile", raise_permission_error)
    process = lab.run_command(*lab.get_job_arguments(), "--out", "data/new")
    assert process.returncode == 2
    assert process.stderr == "evtlib: data: cannot write the report here: Permission denied\n"


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_closed_pipe_is_silent(tmp_path, unbuffered):
    (tmp_path / "bagit.txt").touch()
    read_end, write_end = os.pipe()
    os.close(read_end)
    process = subprocess.run(
        [sys.executable, "-m", "evtlib", "verify", tmp_path],
        stdout=write_end,
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
        text=True,
    )
    os.close(write_end)
    assert process.returncode == 1
    assert "pipe" not in process.stderr.replace(str(tmp_path), "").lower()


@pytest.mark.parametrize(
    ("file", "name"), [("face G.csv.gz", "face G"), ("v1.2.csv", "v1.2"), (".<a>.txt", "a")]
)
def test_dataset_is_named_after_its_file(tmp_path, file, name):
    (tmp_path / file).touch()
    assert open_dataset(tmp_path / file, None, {}).name == name


def test_audit_writes_equivalent_settings_and_never_overwrites(lab):
    (lab.root / "impostor.txt").write_text("".join(f"{i / 100}\n" for i in range(50, 150)))
    (lab.root / "genuine.txt").write_text("".join(f"{i / 100}\n" for i in range(20)))
    settings_file = lab.root / "data" / "lists" / "evaluation.toml"
    first = lab.run_command("audit", "genuine.txt", "impostor.txt", "--write", settings_file)
    scores = load_settings(settings_file).scores
    assert {path.resolve().name for path in scores.files} == {"genuine.txt", "impostor.txt"}
    assert scores.direction == "distance"
    assert (
        lab.run_command("audit", settings_file).stdout.splitlines()[:2]
        == first.stdout.splitlines()[:2]
    )
    settings_file.write_text("existing")
    assert lab.run_command("audit", "impostor.txt", "--write", settings_file).returncode == 2
    assert settings_file.read_text() == "existing"


def test_audit_does_not_write_an_assumed_direction_as_declared(lab):
    (lab.root / "impostor.txt").write_text("".join(f"{i / 100}\n" for i in range(100)))
    lab.run_command("audit", "impostor.txt", "--write", "new.toml")
    assert load_settings(lab.root / "new.toml").scores.direction is None


def test_make_passes_any_file_name_unchanged(lab):
    shutil.copy(ROOT / "Makefile", lab.root)
    scores, mated = 'it\'s "$HOME" $(shell touch x) `touch x`; #1.txt', "a  b$x.txt"
    (lab.root / scores).write_text("".join(f"{i / 100}\n" for i in range(100)))
    (lab.root / mated).write_text("2.5\n3.5\n")
    process = run_make(lab.root, "audit", f"SCORES={scores}", f"MATED={mated}")
    assert scores in process.stdout and mated in process.stdout, process.stderr
    assert not (lab.root / "x").exists()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["SCORE=s.csv"], "Unknown variable SCORE"),
        (["DATASET=demo", "KEY=k.csv"], "go with SCORES"),
        (["DATASET=demo", "SCORES=s.csv"], "not both"),
    ],
)
def test_make_rejects_unused_variables(args, message):
    assert message in run_make(ROOT, "--dry-run", "report", *args).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems require Unicode names")
def test_non_utf8_file_name_is_refused(lab):
    process = lab.run_command("run", shutil.copy(lab.scores, lab.root / "\udcf0\udce5.csv"))
    assert (process.returncode, "Rename it" in process.stderr) == (2, True)


def test_audit_prints_in_a_locale_with_no_cyrillic(lab):
    process = lab.run_command(
        "audit", lab.scores, "--language", "ru", env={"PYTHONIOENCODING": "ascii"}
    )
    assert (process.returncode, "594" in process.stdout) == (0, True)


def test_make_help_lists_targets():
    targets = " ".join(run_make(ROOT, "help").stdout.split()).split()
    assert {"report", "reports", "lab", "setup", "test", "case"} <= set(targets)


@pytest.mark.slow
def test_make_reports_continues_after_a_failed_dataset(lab):
    shutil.copy(ROOT / "Makefile", lab.root)
    (lab.root / "data" / "broken").mkdir()
    (lab.root / "data" / "broken" / "evaluation.toml").write_text("sead = 1")
    process = run_make(lab.root, "reports")
    assert process.returncode != 0
    assert "No report for: data/broken/evaluation.toml" in process.stderr
    assert [archive.parent.name for archive in lab.list_archives()] == ["trial"]


@pytest.mark.slow
def test_init_from_wheel_creates_working_copy(lab):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", lab.root]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(lab.root.glob("*.whl"))) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"evtlib"}
        wheel.extractall(lab.root)  # where `python -m evtlib` looks first
    assert lab.run_command("init", "copy", env={}).returncode == 0
    copy = lab.root / "copy"
    for name in ("Makefile", "requirements.lock", ".gitignore", "notebooks/06_report.ipynb"):
        assert (copy / name).read_bytes() == (ROOT / name).read_bytes()
    assert not (copy / "evtlib" / "template").exists()
    assert "scores.parquet" in run_make(copy, "audit").stdout
