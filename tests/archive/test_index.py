"""index.html, on released archives."""

import json

import pytest

from evtlib.archive.index import write_index


def update_json(path, update):
    content = json.loads(path.read_bytes())
    update(content)
    path.write_text(json.dumps(content))


def render_index(archive):
    write_index(archive.parents[1])
    return (archive.parents[1] / "index.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "report",
            ["PASS</strong> FMR at most 6.3\xa0×\xa010⁻⁴ at the threshold 0.7", "report · en"],
        ),
        ("case", ["<p>LR 41</p>", "case · en"]),
        ("plan", ["8,188 non-mated comparisons of 33 subjects", "plan · ru"]),
    ],
)
def test_outcome_of_0_1_1_is_read_from_results(extract_archive, name, expected):
    index = render_index(extract_archive("0.1.1", name))
    assert [text for text in expected if text not in index] == []


def test_missed_requirement_of_0_1_1_is_shown(extract_archive):
    archive = extract_archive("0.1.1", "report")
    path = archive / "data" / "results.json"
    update_json(path, lambda results: results["fmr"]["table"].update(requirement_met=False))
    index = render_index(archive)
    assert "NOT SHOWN" in index and "PASS" not in index


def test_recorded_outcome_is_shown_as_text(extract_archive):
    archive = extract_archive("0.1.1", "plan")
    outcome = {"verdict": {"result": "FAIL"}, "headline_text": "<b>x", "language": "en"}
    update_json(archive / "data" / "run.json", lambda record: record.update(outcome))
    assert "FAIL</strong> &lt;b&gt;x" in render_index(archive)


def test_damaged_archive_is_omitted(extract_archive):
    archive = extract_archive("0.1.1", "plan")
    (archive / "data" / "results.json").write_text("{}")
    assert "<article>" not in render_index(archive)


def test_page_of_another_origin_is_not_replaced(tmp_path):
    (tmp_path / "index.html").write_text("custom page")
    write_index(tmp_path)
    assert (tmp_path / "index.html").read_text() == "custom page"
