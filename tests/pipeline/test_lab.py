"""The real notebooks in two real kernels, on two datasets that share a working copy."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

import evtlib
from evtlib.pipeline.dataset import open_dataset
from evtlib.pipeline.lab import Lab
from evtlib.pipeline.runner import Runner
from evtlib.pipeline.snapshot import NOTEBOOKS
from evtlib.settings.toml_file import load_settings
from tests.fixtures.lab import write_notebook_file

pytestmark = pytest.mark.slow

SUBJECT_COUNTS = {"face": 50, "voice": 45}
CASE_TABLE = """[case]
score = {score}
hp = "One source."
hd = "Two sources."
scheme = "suspect"
suspect = "sim0002"
questioned = "trace"
"""
LOAD_GP = 'print(stage.load("03_gp_threshold", evtlib.GpChoice).analyst)'


class LabKernelManager(KernelManager):
    kernel_spec = KernelSpec(argv=[sys.executable, "-m", "ipykernel", "-f", "{connection_file}"])


class LabKernel:
    def __init__(self, directory):
        directory.mkdir()
        self.manager = LabKernelManager(transport="ipc", ip=str(directory / "s"))
        library = str(Path(evtlib.__file__).parents[1])
        self.manager.start_kernel(
            cwd=directory, env=os.environ | {"IPYTHONDIR": str(directory), "PYTHONPATH": library}
        )
        self.client = self.manager.blocking_client()
        self.client.start_channels()

    def execute(self, code):
        """Return the text that `code` printed, and its error if there was one."""
        texts = []

        def collect_text(message):
            texts.append(message["content"].get("text") or message["content"].get("evalue", ""))

        self.client.execute_interactive(
            code, output_hook=collect_text, stop_on_error=False, timeout=600
        )
        return "".join(texts)

    def select_lab(self, lab):
        self.execute(f"import evtlib, os; os.environ.update({lab.get_environment_variables()})")

    def open_stage(self, lab, name):
        self.select_lab(lab)
        return self.execute(f"stage = evtlib.open_stage({name!r})")

    def run_all(self, lab, name, parameters=""):
        self.select_lab(lab)
        cells = json.loads((NOTEBOOKS / f"{name}.ipynb").read_bytes())["cells"]
        sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
        output = self.execute("\n".join([sources[0], parameters, *sources[1:], "print('end')"]))
        assert output.endswith("end\n"), output
        return output


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    root = tmp_path_factory.mktemp("k")
    kernels = [LabKernel(root / name) for name in "ab"]
    for kernel in kernels:
        kernel.client.wait_for_ready(timeout=600)
    yield kernels
    for kernel in kernels:
        kernel.client.stop_channels()
        kernel.manager.shutdown_kernel(now=True)


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    root = tmp_path_factory.mktemp("working_copy")
    shutil.copytree(NOTEBOOKS, root / "notebooks")
    for name, subject_count in SUBJECT_COUNTS.items():
        (root / name).mkdir()
        pq.write_table(evtlib.simulate_comparisons(subject_count), root / name / "scores.parquet")
    write_notebook_file(root / "notebooks" / "07_x.ipynb", [], {"needs": ["03_gp_threshold"]})
    return Runner(root / "notebooks", root / ".work")


def open_lab(runner, name, tables="", overrides=None):
    path = runner.work.with_name(name) / "evaluation.toml"
    path.write_text(f'# a comment\nscores.file = "scores.parquet"\n{tables}')
    return Lab(runner, open_dataset(path, None, overrides or {}))


@pytest.fixture
def face(runner):
    return open_lab(runner, "face")


@pytest.fixture
def voice(runner):
    return open_lab(runner, "voice")


def read_settings(lab):
    return load_settings(lab.dataset.settings_file)


def test_decision_reaches_only_its_dataset(kernels, face, voice):
    first, second = kernels
    first.open_stage(face, "02_rgev")
    second.open_stage(voice, "02_rgev")
    cell = "import numpy; stage.decide(n=numpy.int64(100), r=2, reason='for the faces')"
    output = first.execute(cell)
    assert "Old: automatic choice" in output and "New: recorded decision n = 100, r = 2" in output
    assert "# a comment" in face.dataset.settings_file.read_text()
    assert "(100, 2)" in first.execute("print(stage.chosen(n=None, r=None))")

    assert "Not recorded" in second.execute(cell)
    assert "Not recorded" in second.execute("stage.decide(dataset='face', n=80, reason='x')")
    assert (read_settings(face).rgev.n, read_settings(voice).rgev.n) == (100, None)

    second.execute("stage.decide(dataset='voice', n=50, reason='for the voices')")
    first.execute("stage.decide()")
    assert "pass dataset='voice'" in second.execute("stage.decide()")
    assert (read_settings(face).rgev.n, read_settings(voice).rgev.n) == (None, 50)


def test_withdrawn_decision_does_not_return(kernels, runner):
    first, second = kernels
    face = open_lab(runner, "face", "[rgev]\nn = 100\nreason = 'x'")
    first.open_stage(face, "02_rgev")
    second.open_stage(face, "03_gp_threshold")
    first.execute("stage.decide(dataset='face')")
    assert "Recorded" in second.execute("stage.decide(threshold=0.15, reason='stable')")
    assert (read_settings(face).rgev.n, read_settings(face).gp.threshold) == (None, 0.15)
    assert "02_rgev: automatic choice" in first.run_all(face, "02_rgev")


def test_each_notebook_says_whose_choice_is_used(kernels, face, voice, runner):
    first, second = kernels
    trial = "03_gp_threshold: TRIAL threshold = 0.17"
    assert trial in first.run_all(face, "03_gp_threshold", "threshold = 0.17")
    assert trial in second.open_stage(face, "07_x")
    assert second.execute(LOAD_GP) == "0.17\n"

    assert "03_gp_threshold: automatic choice" in second.open_stage(voice, "07_x")
    assert second.execute(LOAD_GP) == "None\n"

    open_lab(runner, "face", "[gp]\nthreshold = 0.16\nreason = 'stable'")
    assert 'threshold = 0.16, with the reason "stable"' in second.open_stage(face, "07_x")
    assert second.execute(LOAD_GP) == "0.16\n"
    assert "[1/1]" not in second.open_stage(face, "07_x")  # nothing is stale now


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("03_gp_threshold", "threshold=5, reason='x'", "threshold = 5 is not recorded"),
        ("02_rgev", "n=10**7, reason='x'", "n = 10000000 is not recorded"),
        ("02_rgev", "n=50", "add reason"),
        ("02_rgev", "m=5, reason='x'", "02_rgev decides n, r, not m"),
    ],
)
def test_invalid_decision_is_refused(kernels, voice, name, arguments, message):
    expected = voice.dataset.settings_file.read_text()
    kernels[1].open_stage(voice, name)
    assert message in kernels[1].execute(f"stage.decide({arguments})")
    assert voice.dataset.settings_file.read_text() == expected


def test_edited_case_score_is_used_and_other_jobs_run_or_say_why(kernels, face, runner):
    first, second = kernels
    for score in (0.56, 0.1):
        case = open_lab(runner, "voice", CASE_TABLE.format(score=score))
        first.open_stage(case, "forensic_case")
        assert first.execute("print(stage.settings.case.score)") == f"{score}\n"
    first.open_stage(case, "plan_test_size")
    assert first.execute("print(stage.summary.reading.subjects)") == "45\n"
    output = second.open_stage(face, "forensic_case")
    assert re.search(r"does not apply to the dataset face, .* no \[case\] table", output)


def test_workspaces_are_separate_and_changed_scores_are_read(kernels, runner, lab):
    first, second = kernels
    paths = [runner.work.with_name(name) / "scores.parquet" for name in SUBJECT_COUNTS]
    face = Lab(runner, open_dataset(paths[0], None, {}))
    voice = Lab(runner, open_dataset(paths[1], None, {"language": "ru"}))
    assert face.dataset.name == voice.dataset.name
    first.open_stage(face, "01_audit")
    second.open_stage(voice, "01_audit")
    lab.create_archive("plan", paths[1], "--notebooks", lab.notebooks, "--work", runner.work)
    cell = "print(stage.summary.reading.subjects, stage.settings.language)"
    assert [kernel.execute(cell) for kernel in kernels] == ["50 en\n", "45 ru\n"]

    status = paths[0].stat()
    pq.write_table(evtlib.simulate_comparisons(20), paths[0])
    os.utime(paths[0], ns=(status.st_atime_ns, status.st_mtime_ns))
    first.open_stage(face, "01_audit")
    assert first.execute(cell) == "20 en\n"
    pq.write_table(evtlib.simulate_comparisons(SUBJECT_COUNTS["face"]), paths[0])


def test_stage_command_keeps_earlier_stages_and_archives_nothing(lab):
    for name in ("01_audit", "03_gp_threshold"):
        directory = lab.create_archive("stage", name, *lab.get_job_arguments()[1:])
    results = sorted(path.parent.name for path in directory.parent.glob("*/result.json"))
    assert results == ["01_audit", "03_gp_threshold"]
    assert not lab.reports.exists()


def test_notebook_without_dataset_says_how_to_open_one(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(evtlib.InputError, match="make lab DATASET=demo-case"):
        evtlib.open_stage("forensic_case")
