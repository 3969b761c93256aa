"""Ids are removed from the settings and file names, and an archive that has one is refused."""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evtlib import InputError, simulate
from evtlib.pipeline.dataset import open_dataset
from evtlib.pipeline.decision_removal import remove_decisions
from evtlib.pipeline.id_check import check_no_ids
from evtlib.pipeline.inputs import Inputs, LoaderContext, load_inputs, redact_dataset_name
from evtlib.pipeline.redaction import Redactor
from evtlib.pipeline.stages import JOB_TYPES
from evtlib.pipeline.workspace import Workspace
from evtlib.scores.summary.model import InputFile
from evtlib.settings.description import Description
from evtlib.settings.schema import Settings

CASE_TABLE = """
[case]
score = 0.5
hp = "One source."
hd = "Another source, such as sim0005."
scheme = "suspect"
suspect = "sim0002"
questioned = "trace"
"""
CASE = {"score": 1, "scheme": "suspect", "suspect": "suspect", "questioned": "questioned"}


def build_settings(**tables):
    return Settings.model_validate({"scores": {"file": "s.csv"}} | tables)


@pytest.mark.parametrize("job", ["report", "case"])
@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("SIM0001_scores.parquet", "SIM0001_scores.parquet"),
        ("2027.01.05_sim0001impostor.parquet", "2027*"),
        ("sim0001/a.parquet", "sim0001"),
        ("sim0001.1.parquet", "sim0001*"),
    ],
)
def test_workspace_has_no_id_from_paths_or_propositions(lab, tmp_path, job, name, pattern):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    pq.write_table(simulate.simulate_comparisons(8, 3), tmp_path / name)
    (tmp_path / "evaluation.toml").write_text(f'scores.file = "{pattern}"\n{CASE_TABLE}')
    workspace = Workspace(tmp_path / "workspace")
    dataset = open_dataset(tmp_path / "evaluation.toml", None, {})
    inputs = load_inputs(JOB_TYPES[job], dataset, workspace, LoaderContext())
    assert lab.find_texts(workspace.root, ["sim000", "SIM000"]) == []
    assert [file.name for file in inputs.files] in (["file-1.parquet"], ["a.parquet"])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("7.csv", "file-1.csv"),
        ("run_7.csv", "run_7.csv"),
        ("ANN-genuine.csv.gz", "file-1.gz"),
        ("annex.csv", "annex.csv"),
        ("scores.zqx001", "file-1"),
    ],
)
def test_file_name_with_id_is_replaced(name, expected):
    redactor = Redactor({"S1": "7", "S2": "Ann"}, ["zqx001"])
    assert redactor.redact_files([InputFile(name, "", 0)])[0].name == expected


def test_ids_become_codes_and_paths_become_names():
    settings = build_settings(
        scores={"files": ["/home/someone/s.csv"], "key": "/home/someone/other.csv"},
        exclude=[{"subjects": ["7", "Ann"], "reason": "7 is ANN's twin, not 17; Anne_2.jpg"}],
        rgev={"n": 17, "reason": "n = 17 suits Anne and the Annex"},
    )
    redactor = Redactor({"S1": "7", "S2": "Ann", "S3": "17", "S4": "Anne", "R1": "Anne_2.jpg"})
    redactor.redact_files([InputFile("s.csv", "", 0)])
    redacted = redactor.redact_settings(settings)
    assert redacted.exclude[0].subjects == ["S1", "S2"]
    assert redacted.exclude[0].reason == "S1 is S2's twin, not 17; R1"
    assert redacted.rgev.reason == "n = 17 suits S4 and the Annex"
    assert (redacted.scores.files, redacted.scores.key) == ([Path("s.csv")], Path("withheld"))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("George_W_Bush", "george w. bush is\nGeorge_W_Bush", "S1 is\nS1"),
        ("Mark", "Mark has a mark", "S1 has a mark"),
        ("17", "subject 17 of 17", "subject S1 of 17"),
        ("04202", "04202 scores 0.04202", "S1 scores 0.04202"),
        ("250", "250 subjects", "250 subjects"),
        ("10000", "10000 pairs", "10000 pairs"),
        ("A", "A test", "A test"),
        ("Иванов", "без\tИВАНОВ", "без\tS1"),
    ],
)
def test_free_text_keeps_its_words_and_numbers(name, text, expected):
    settings = build_settings(description={"test": text})
    assert Redactor({"S1": name}).redact_settings(settings).description.test == expected


def test_labels_in_data_are_redacted(tmp_path):
    path = tmp_path / "summary.json"
    path.write_text(json.dumps({"name": "Ann.csv", "labels": ["zqx001 v2", "take0", "Ann"]}))
    redactor = Redactor({"S1": "zqx001", "S2": "Ann", "R1": "take0", "R2": "take0"})
    redactor.redact_files([InputFile("Ann.csv", "", 0)])
    redactor.redact_data(tmp_path)
    expected = {"name": "file-1.csv", "labels": ["S1 v2", "take0", "Ann"]}
    assert json.loads(path.read_bytes()) == expected


def test_every_text_field_is_redacted():
    fields = Description.model_fields
    values = {name: "by zqx001" for name, field in fields.items() if field.annotation is str}
    settings = build_settings(description=values | {"signatories": ["zqx001", "J. Smith"]})
    redacted = Redactor({"S1": "zqx001", "S2": "Smith"}).redact_settings(settings)
    assert "zqx001" not in redacted.model_dump_json()
    assert redacted.description.signatories == ["S1", "J. Smith"]


def test_propositions_lose_numeric_ids():
    texts = {"name": "Case 1042", "hp": "A trace of 1042", "hd": "Of 1043, or one of 500"}
    redactor = Redactor({"S": "1042", "Q": "A"}, ["1043", "500"])
    case = redactor.redact_settings(build_settings(case=CASE | texts)).case
    assert (case.name, case.hp, case.hd) == ("Case 1042", "A trace of S", "Of X1, or one of 500")
    assert redactor.ids["X1"] == "1043"


@given(st.lists(st.sampled_from(["en", "random", "suspect", "bayes", "S1", "1", "("]) | st.text()))
def test_redacted_settings_are_valid_and_keep_keywords(names):
    redactor = Redactor({f"S{index}": name for index, name in enumerate(names)})
    settings = build_settings(case=CASE | {"hp": "x".join(names) or "x", "hd": "y"})
    redacted = Settings.model_validate_json(redactor.redact_settings(settings).model_dump_json())
    assert (redacted.language, redacted.case.scheme) == ("en", "suspect")


def write_text_file(directory, name, text):
    if name.endswith(".parquet"):
        pd.DataFrame({"condition": pd.Categorical([text])}).to_parquet(directory / name)
        return
    output = {"data": {"text/html": [f"<td>{text}</td>"]}}
    contents = {
        "results.json": json.dumps({"strata": [text]}),
        "report.html": f"<p>{text}</p>",
        "source.ipynb": json.dumps({"cells": [{"source": [f"# {text}"]}]}),
        "output.ipynb": json.dumps({"cells": [{"source": [], "outputs": [output]}]}),
    }
    (directory / name).write_text(contents[name], encoding="utf-8")


@pytest.mark.parametrize(
    "name", ["results.json", "report.html", "source.ipynb", "output.ipynb", "rows.parquet"]
)
def test_archive_with_id_is_refused(tmp_path, name):
    write_text_file(tmp_path, name, "see иван_петров.")
    with pytest.raises(InputError, match=f"'Иван_Петров' would be archived in {name}"):
        check_no_ids(tmp_path, Inputs(build_settings(), [], {"S1": "Иван_Петров"}))


def test_ambiguous_ids_do_not_refuse_archive(tmp_path):
    names = ["7", "a1", "100250", "report", "S1042", "sha256", "take0", "take0"]
    write_text_file(tmp_path, "report.html", " ".join(names))
    with zipfile.ZipFile(tmp_path / "source.zip", "w") as source:
        source.writestr("evtlib/files.py", "hashlib.sha256()")
    inputs = Inputs(build_settings(), [], {f"R{index}": name for index, name in enumerate(names)})
    assert check_no_ids(tmp_path, inputs) is None


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('stage.decide(n=5, reason="ξ")  # for face', ""),
        ('x = "ξ"; stage.decide(\n    reason="face",\n)\ny = 2', 'x = "ξ"; pass\ny = 2'),
        ("if x:\n    stage.decide()\nelse:\n    y()", "if x:\n    pass\nelse:\n    y()"),
        ('%time f()\nwhy = "face"\nstage.decide(n=5, reason=why)', "%time f()"),
        ('# stage.decide(n=5,\n#     reason="face")\nf()', "f()"),
        ('print("call stage.decide()")', 'print("call stage.decide()")'),
    ],
)
def test_decisions_are_removed_from_cells(source, expected):
    assert remove_decisions(source) == expected


@pytest.mark.slow
def test_output_directory_has_no_id_from_the_file_name(lab):
    scores = lab.scores.rename(lab.scores.with_name("Person_Aax_scores.csv"))
    archive = lab.create_archive("plan", scores, "--notebooks", lab.notebooks)
    assert archive.parent == lab.reports / "file-1"
    index = (lab.reports / "index.html").read_text("utf-8")
    assert f"file-1/{archive.name}" in index
    assert "Person_Aax" not in index


@pytest.mark.parametrize(
    ("name", "expected"),
    [("trial", "trial"), ("annex", "annex"), ("ann-2027", "scores"), ("ZQX001", "scores")],
)
def test_dataset_name_with_id_is_replaced(name, expected):
    inputs = Inputs(build_settings(), [InputFile("scores.csv", "", 0)], {"S1": "Ann"}, ["zqx001"])
    assert redact_dataset_name(name, inputs) == expected
