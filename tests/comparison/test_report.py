import json

import numpy as np
import pytest

import evtlib
from evtlib.cli import main
from evtlib.cli.commands.compare import list_systems

SYSTEMS = """
[[systems]]
name = "<b>v1</b> $x$"
column = "old"
[[systems]]
name = "v2"
column = "new"
"""


@pytest.fixture(scope="module")
def two_columns():
    table = evtlib.simulate_comparisons(subjects=60, samples=3).to_pandas()
    noise = np.random.default_rng(1).normal(0, 0.15, len(table))
    return table.rename(columns={"score": "old"}).assign(new=lambda frame: frame["old"] + noise)


@pytest.mark.parametrize(("language", "phrase"), [("en", "higher FNMR"), ("ru", "выше, чем")])
def test_report_states_difference_and_escapes_names(run_notebooks, two_columns, language, phrase):
    output = run_notebooks(two_columns, f'language = "{language}"\n{SYSTEMS}', job="compare")
    assert output.results["verdict"] is None
    assert phrase in output.text
    assert "<b>v1</b> $x$" in output.text
    assert "<b>v1" not in output.html


def test_unusable_setting_is_refused(run_notebooks, two_columns):
    exclusion = '[[exclude]]\nsubjects = ["sim0001"]\nreason = "x"'
    with pytest.raises(evtlib.InputError, match="exclude"):
        run_notebooks(two_columns, SYSTEMS + exclusion, job="compare")


def test_systems_with_equal_file_names_are_named_after_directories(tmp_path):
    files = [tmp_path / version / "scores.csv" for version in ("v1", "v2")]
    assert [system["name"] for system in list_systems(files, [], [])] == ["v1", "v2"]


@pytest.mark.slow
def test_regression_exits_4_and_archive_has_no_ids(two_columns, tmp_path, capsys):
    for column in ("old", "new"):
        table = two_columns.drop(columns=["old", "new"]).assign(score=two_columns[column])
        table.to_csv(tmp_path / f"sim0007_{column}.csv", index=False)
    files = [str(tmp_path / f"sim0007_{column}.csv") for column in ("old", "new")]
    assert main(["compare", *files, "--margin", "0.05", "--out", str(tmp_path / "out")]) == 4
    archive = tmp_path / capsys.readouterr().out.splitlines()[-1]
    assert json.loads((archive / "data/results.json").read_bytes())["verdict"]["result"] == "FAIL"
    contents = [path.read_bytes() for path in archive.rglob("*") if path.is_file()]
    assert not any(b"sim0007" in content for content in contents)
