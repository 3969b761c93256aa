import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evtlib.core.errors import InputError
from evtlib.settings.messages import list_keys
from evtlib.settings.schema import Settings
from evtlib.settings.toml_file import (
    MAX_BYTES,
    MAX_LINE_LENGTH,
    apply_overrides,
    load_settings,
    record_decision,
)

SCORES = '[scores]\nfile = "s.csv"\n'
RUSSIAN = f'language = "ru"  # язык\n{SCORES}[description]\nlab = "Испытательная лаборатория"\n'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "evaluation.toml"


def write_and_load(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return load_settings(path)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1251"])
def test_encoding_and_line_endings_do_not_change_settings(path, encoding, newline):
    saved = write_and_load(path, RUSSIAN.replace("\n", newline), encoding)
    assert saved == write_and_load(path, RUSSIAN)
    assert saved.description.lab == "Испытательная лаборатория"


def test_paths_resolve_from_settings_directory(path):
    text = "[scores]\nfiles = ['a\\b.csv', '/x/c.csv']\n[groups]\nattributes = 'who.csv'\n"
    settings = write_and_load(path, text + "[lr.other_scores]\nfile = '../o.csv'\n")
    assert settings.scores.files == [path.parent / "a" / "b.csv", Path("/x/c.csv")]
    assert settings.groups.attributes == path.parent / "who.csv"
    assert settings.lr.other_scores.files == [path.parent / "../o.csv"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SCORES + "[gp]\ntreshold = 1", "line 4: unknown key gp.treshold; did you mean threshold?"),
        (SCORES + "[rgve]\nn = 5", "line 3: unknown key rgve; did you mean rgev?"),
        ('[scores]\nfiels = ["s.csv"]', "line 2: unknown key scores.fiels; did you mean files?"),
        (SCORES + "seed = 2", "line 3: unknown key scores.seed; it belongs above the first table"),
        (SCORES + "[fmr]\nn = 2", "line 4: unknown key fmr.n; it belongs in [rgev]"),
        (SCORES + "[gp]\nxyz = 1", "the keys here are reason, threshold"),
        (SCORES + "columns.scor = 'x'", "line 3: unknown key scores.columns.scor; did you mean"),
        (
            SCORES + '[[exclude]]\nsubjects = ["a"]\nreason = "x"\n[[exclude]]\nsubjects = ["b"]',
            "line 6: exclude.reason is missing",
        ),
        (SCORES + "[gp]\nthreshold = 0", "line 3: gp: threshold overrules the automatic choice"),
        (SCORES + "[rgev]\nr = 2\nreason = ' '", "line 3: rgev: r overrules"),
        (SCORES + "[lr]\nmethod = 'kde'", "line 3: lr: method overrules"),
        ("confidence = 95\n" + SCORES, "line 1: confidence should be less than or equal to 0.9999"),
        ("language = 'de'\n" + SCORES, "line 1: language should be 'en' or 'ru', found 'de'"),
        (SCORES + "[fmr]\nthresholds = [nan]", "line 4: fmr.thresholds should be a finite number"),
        (SCORES + "[fmr]\nrequired = 0,001", "write numbers with a decimal point"),
        (SCORES + "[description]\nlab = “Lab”", "line 4: not valid TOML"),
        ('[scores]\nfile = "C:\\Users\\s.csv"', "write a Windows path in single quotes"),
        ('[scores]\nfile = "data\\test.csv"', "write a Windows path in single quotes"),
        ("format = 2\nnew_key = 1\n", "its format is version 2, and this evtlib reads up to 1"),
        ("", "scores is missing"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("a." * MAX_LINE_LENGTH + "a = 1", "line 1: longer than"),
        ("#\n" * MAX_BYTES, "at most 256,000 bytes"),
    ],
    ids=lambda text: text[-30:],
)
def test_error_names_file_line_and_cause(path, text, message):
    with pytest.raises(InputError, match=f"^{re.escape(str(path))}.*{re.escape(message)}"):
        write_and_load(path, text)


@given(
    st.integers(0, len(RUSSIAN)), st.integers(0, 8), st.text("[]{}=.,\"'\\#\n 1ae\0я", max_size=6)
)
def test_corrupt_file_loads_or_raises_input_error(tmp_path_factory, index, length, insertion):
    path = tmp_path_factory.getbasetemp() / "damaged.toml"
    try:
        assert write_and_load(
            path, RUSSIAN[:index] + insertion + RUSSIAN[index + length :]
        ).scores.files
    except InputError as error:
        assert str(error).startswith(str(path))


def test_decision_preserves_comments_line_endings_and_special_characters(path):
    text = f"# ours\n{SCORES}\n[rgev]  # blocks\nn = 100  # tried\nr = 1\nreason = 'x'\n\n# end\n"
    write_and_load(path, text.replace("\n", "\r\n"), "utf-16")
    reason = 'the "top" \\ right\n[gp] $x$ хвост'
    record_decision(path, "rgev", {"n": 500, "r": None, "reason": reason})
    rgev = load_settings(path).rgev
    assert (rgev.n, rgev.r, rgev.reason) == (500, None, reason)
    edited = path.read_bytes().decode()
    assert edited.startswith("# ours\r\n") and edited.endswith("# end\r\n")
    assert "[rgev]  # blocks\r\nn = 500  # tried\r\n" in edited


@pytest.mark.parametrize("values", [{"r": 2}, {"r": 0, "reason": "x"}])
def test_invalid_decision_leaves_file_unchanged(path, values):
    write_and_load(path, SCORES)
    with pytest.raises(InputError):
        record_decision(path, "rgev", values)
    assert path.read_text() == SCORES


def test_overrides_reach_nested_tables_and_keep_other_keys(path):
    settings = write_and_load(path, SCORES + "columns.label = 'y'")
    changed = apply_overrides(settings, {"scores.columns.score": "x", "seed": None})
    assert (changed.scores.columns.score, changed.scores.columns.label) == ("x", "y")
    assert changed.seed == 1


@pytest.mark.parametrize("key", ["scores.files.name", "fmr.requierd", "seed.value"])
def test_invalid_override_raises_input_error(path, key):
    with pytest.raises(InputError, match=key.partition(".")[0]):
        apply_overrides(write_and_load(path, SCORES), {key: 1})


def test_docs_list_every_key():
    pages = (Path(__file__).parents[2] / "docs").glob("*.md")
    text = "".join(page.read_text("utf-8") for page in pages)
    names = {key[-1] for key in list_keys(Settings)}
    assert not {name for name in names if not re.search(rf"[`.\[]{name}\b", text)}
