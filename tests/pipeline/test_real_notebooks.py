"""The real notebooks, from scores to an archive that an auditor can rerun."""

import json
import re
import shutil
import socket
import sys
from pathlib import Path

import jsonschema
import pandas as pd
import pytest

import evtlib
from evtlib.core.files import copy_directory
from evtlib.pipeline.snapshot import NOTEBOOKS, TEMPLATE
from tests.fixtures.lab import write_notebook_file

pytestmark = pytest.mark.slow

MARKUP_TEXT = "<script>alert(1)</script> #import $x$ =cmd \"'"
SETTINGS = f"""
[description]
lab = {json.dumps(MARKUP_TEXT)}
[rgev]
n = 100
r = 2
reason = {json.dumps(MARKUP_TEXT)}
[[exclude]]
subjects = ["Person_Aax", "Person_Abx"]
reason = "Person_Aax is a twin of Person_Abx"
"""
CASE = """
[case]
score = 3.5
hp = "The sample comes from Person_Acx."
hd = "It comes from someone else."
scheme = "suspect"
suspect = "Person_Acx"
reference = "Person_Acx_take0.jpg"
questioned = "Person_unknown.jpg"
"""


@pytest.fixture(scope="module")
def archived_report(create_lab):
    lab = create_lab()
    lab.write_scores(subjects=70)
    lab.write_settings(SETTINGS)
    shutil.copytree(NOTEBOOKS, lab.notebooks, dirs_exist_ok=True)
    shutil.copy(TEMPLATE / "docs" / "examples" / "07_weakest_subjects.ipynb", lab.notebooks)
    cells = [
        "# no parameters",
        'import evtlib\nstage = evtlib.open_stage("08_x")',
        f"stage.add_to_report({MARKUP_TEXT!r}, text={MARKUP_TEXT!r})",
        "stage.decide(dataset='other', n=5, reason='the reason of another dataset')",
    ]
    write_notebook_file(lab.notebooks / "08_x.ipynb", cells)
    return lab, lab.create_archive(*lab.get_job_arguments("run"))


def list_private_texts(lab):
    paths = [lab.root, sys.prefix, Path(evtlib.__file__).parent]
    host = socket.gethostname()  # a short one may be a word, or occur in compressed bytes
    return ["Person_", *map(str, paths), *[host] * (len(host) > 9)]


def test_results_match_schema_and_record_decision(archived_report):
    lab, archive = archived_report
    results = lab.read_results(archive)
    jsonschema.validate(
        results, json.loads((archive / "data" / "results.schema.json").read_bytes())
    )
    assert results["settings"]["rgev"]["reason"] == MARKUP_TEXT
    assert (results["rgev"]["fit"]["n"], results["rgev"]["fit"]["r"]) == (100, 2)


def test_archived_calibration_loads(archived_report):
    low, high = evtlib.load_lr(archived_report[1] / "data" / "lr_model.json").log10_lr([0, 4])
    assert low < 0 < high


def test_archive_contains_no_id_path_or_host_name(archived_report):
    lab, archive = archived_report
    assert lab.find_texts(archive, list_private_texts(lab)) == []


def test_new_notebooks_are_run_archived_and_reported(archived_report):
    lab, archive = archived_report
    example, other = lab.read_results(archive)["analyst_sections"]
    assert (example["notebook"], other["title"]) == ("07_weakest_subjects", MARKUP_TEXT)
    rows = [line.split(",") for line in lab.scores.read_text().splitlines()]
    assert example["table"]["rows"][0][2] == min(float(r[4]) for r in rows if r[0] == r[1])
    assert "Additions by the analyst" in (archive / "data" / "report.html").read_text("utf-8")
    assert (archive / "data" / "notebooks" / "08_x.html").exists()


def test_leftover_decision_is_not_archived(archived_report):
    lab, archive = archived_report
    assert lab.find_texts(archive, ["reason of another dataset"]) == []


def test_links_between_pages_lead_to_pages(archived_report):
    directory = archived_report[1] / "data" / "notebooks"
    pages = [path.read_text("utf-8") for path in directory.glob("*.html")]
    links = {link for page in pages for link in re.findall(r'href="([\w.]+)"', page)}
    assert "02_rgev.html" in links
    assert links <= {path.name for path in directory.glob("*.html")}


def test_user_text_is_escaped_in_every_page(archived_report):
    pages = {path.name: path.read_text("utf-8") for path in archived_report[1].rglob("*.html")}
    assert "&lt;script" in pages["report.html"]
    assert not [name for name, page in pages.items() if "<script" in page]


def test_output_is_independent_of_directory_time_zone_locale_and_threads(
    archived_report, create_lab
):
    lab, archive = archived_report
    other = create_lab()
    shutil.copytree(lab.settings.parent, other.root / "there")
    env = {"TZ": "Asia/Tokyo", "LC_ALL": "C", "OPENBLAS_NUM_THREADS": "4", "OMP_NUM_THREADS": "3"}
    options = "--out", "else where", "--notebooks", lab.notebooks
    again = other.create_archive("run", "there/evaluation.toml", *options, env=env)
    for name in ("results.json", "report.html", "report.pdf"):
        assert (again / "data" / name).read_bytes() == (archive / "data" / name).read_bytes()


def test_moved_case_reruns_without_score_files(lab):
    lab.write_scores(subjects=30)
    lab.write_settings(CASE)
    archive = lab.create_archive("case", lab.settings)
    assert lab.find_texts(archive, list_private_texts(lab)) == []
    copy_directory(archive, lab.root / "moved")
    shutil.rmtree(lab.root / "data")
    process = lab.run_command("rerun", "moved", "--tolerance", "0")
    assert (process.returncode, process.stdout.splitlines()[-1]) == (0, "Reproduced.")


def test_too_few_scores_give_report_with_no_claim(run_notebooks):
    assert run_notebooks(pd.DataFrame({"score": [0.1, 0.2, 0.3]})).results["accepted"] is False
