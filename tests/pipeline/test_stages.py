"""Stages are discovered from the notebooks' names and metadata."""

import pytest

from evtlib import InputError
from evtlib.pipeline.snapshot import NOTEBOOKS
from evtlib.pipeline.stages import JOB_TYPES, find_stage, load_job
from tests.fixtures.lab import write_notebook_file


@pytest.fixture
def load_report_job(tmp_path):
    def load_with_notebooks(declarations):
        for name, metadata in ({"06_report": {"publishes": True}} | declarations).items():
            write_notebook_file(tmp_path / f"{name}.ipynb", [], metadata)
        return load_job("report", tmp_path)

    return load_with_notebooks


@pytest.mark.parametrize("name", JOB_TYPES)
def test_shipped_jobs_are_in_dependency_order(name):
    stages = load_job(name, NOTEBOOKS).stages
    for index, stage in enumerate(stages):
        assert set(stage.needs) <= {earlier.name for earlier in stages[:index]}
        assert stage.publishes == (stage is stages[-1])


def test_numbered_notebook_without_metadata_runs_before_publisher(load_report_job, tmp_path):
    (tmp_path / "Untitled.ipynb").write_text("not JSON")
    job = load_report_job({"01_a": {"job": "report"}, "07_x": None, "08_y": None, "scratch": None})
    assert {stage.name: stage.needs for stage in job.stages} == {
        "01_a": (),
        "07_x": ("01_a",),
        "08_y": ("01_a", "07_x"),
        "06_report": ("01_a", "07_x", "08_y"),
    }


def test_dependencies_are_transitive_and_override_numbers(load_report_job):
    declarations = {"01_a": {"needs": ["b"]}, "b": {"needs": ["03_c"]}, "03_c": {"needs": []}}
    job = load_report_job(declarations | {"04_d": {"needs": []}})
    assert [stage.name for stage in job.select_stages("01_a")] == ["03_c", "b", "01_a"]


@pytest.mark.parametrize(
    ("declarations", "message"),
    [
        ({"a": {"needs": ["b"]}, "b": {"needs": ["a"]}}, "cycle: (a needs b needs a|b needs a)"),
        ({"a": {"needs": ["06_report"]}}, "cycle: .*a needs 06_report"),
        ({"a": {"needs": ["01_typo"]}}, "a.ipynb needs '01_typo', which is not a stage"),
        ({"a": {"needs": "b"}}, "a.ipynb: metadata.evtlib.needs must be a list, found 'b'"),
        ({"a": {"need": []}}, "a.ipynb: unknown key metadata.evtlib.need"),
        ({"a": {"job": "reprot"}}, "a.ipynb: unknown job 'reprot'"),
        ({"a": {"parameters": ["n"]}}, "a.ipynb: metadata.evtlib.parameters needs settings"),
        ({"a": []}, "a.ipynb: metadata.evtlib must be a JSON object"),
        ({"06_report-Copy1": {"publishes": True}}, "found 06_report-Copy1 and 06_report"),
        ({"06_report": None}, "exactly one notebook .* found none"),
    ],
)
def test_invalid_metadata_is_reported(load_report_job, declarations, message):
    with pytest.raises(InputError, match=message):
        load_report_job(declarations)


def test_corrupt_numbered_notebook_is_reported(load_report_job, tmp_path):
    (tmp_path / "07_x.ipynb").write_text("<<<<<<< HEAD")
    with pytest.raises(InputError, match=r"07_x\.ipynb: not a valid notebook"):
        load_report_job({})


def test_unknown_stage_lists_the_stages():
    with pytest.raises(InputError, match="no stage '02'; the stages are 01_audit, 02_rgev"):
        find_stage("02", NOTEBOOKS)
