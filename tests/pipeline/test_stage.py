"""A stage in a report's workspace."""

from dataclasses import dataclass

import pytest

import evtlib
from evtlib.core.result import Result
from evtlib.pipeline.dataset import open_dataset
from evtlib.pipeline.inputs import LoaderContext, load_inputs
from evtlib.pipeline.stages import JOB_TYPES
from evtlib.pipeline.workspace import STAGE_VARIABLE, Workspace, read_settings_log
from evtlib.settings.schema import Settings


@dataclass(frozen=True)
class SettingsResult(Result):
    settings: Settings


@pytest.fixture
def workspace(lab):
    lab.write_settings("[rgev]\nn = 50\nreason = 'a straighter Q-Q plot'")
    workspace = Workspace(lab.root / "workspace")
    load_inputs(
        JOB_TYPES["report"], open_dataset(lab.settings, None, {}), workspace, LoaderContext()
    )
    return workspace.root


@pytest.mark.parametrize(
    ("values", "expected", "description"),
    [
        ({"n": None, "r": None}, (50, None), 'recorded decision n = 50, with the reason "a str'),
        ({"n": 50, "r": None}, (50, None), "recorded decision n = 50"),
        ({"n": None, "r": 3}, (50, 3), "TRIAL n = 50, r = 3"),
    ],
)
def test_chosen_says_whose_choice_is_used(workspace, capsys, values, expected, description):
    assert evtlib.open_stage("02_rgev", workspace).chosen(**values) == expected
    assert description in capsys.readouterr().out


def test_later_stage_prints_earlier_choices(workspace, capsys):
    evtlib.open_stage("06_report", workspace)
    output = capsys.readouterr().out
    assert "02_rgev: recorded decision n = 50" in output
    assert "03_gp_threshold: automatic choice of threshold" in output


def test_decide_changes_nothing_in_report(lab, workspace):
    files = [lab.settings, workspace / "settings.json"]
    expected = [path.read_text() for path in files]
    evtlib.open_stage("03_gp_threshold", workspace).decide(threshold=1.0, reason="x")
    assert [path.read_text() for path in files] == expected


def test_only_dependencies_can_be_loaded(workspace):
    with pytest.raises(evtlib.InputError, match="01_audit does not run before 02_rgev"):
        evtlib.open_stage("02_rgev", workspace).load("01_audit", SettingsResult)


def test_settings_reads_are_logged(workspace):
    stage = evtlib.open_stage("05_likelihood_ratios", workspace)
    assert stage.settings.lr.prior == 0.5
    assert read_settings_log(stage.directory) == ["lr"]
    SettingsResult(stage.settings).to_json()
    assert set(read_settings_log(stage.directory)) == set(Settings.model_fields)


def test_duplicated_notebook_cannot_overwrite_original_stage(workspace, monkeypatch):
    monkeypatch.setenv(STAGE_VARIABLE, "02_rgev-Copy1")
    with pytest.raises(evtlib.InputError, match="must open its own stage '02_rgev-Copy1'"):
        evtlib.open_stage("02_rgev", workspace)


def test_trial_cannot_reach_report(workspace, monkeypatch):
    monkeypatch.setenv(STAGE_VARIABLE, "03_gp_threshold")
    with pytest.raises(evtlib.InputError, match=r"threshold = 0\.3 is set in the notebook"):
        evtlib.open_stage("03_gp_threshold", workspace).chosen(threshold=0.3)


def test_run_uses_its_workspace_when_parameter_is_none(workspace, monkeypatch):
    monkeypatch.setenv(STAGE_VARIABLE, "02_rgev")
    monkeypatch.chdir(workspace)
    assert evtlib.open_stage("02_rgev", None).directory == workspace / "02_rgev"


def test_figure_cannot_replace_another_stages(workspace):
    for name in ("01_audit", "06_report"):
        stage = evtlib.open_stage(name, workspace)
        (stage.directory / "claim.svg").touch()
    with pytest.raises(evtlib.InputError, match="both show a figure named 'claim'"):
        assert stage.figures
