"""A case's settings and score files: what is selected, and what is refused with exit status 2."""

import unicodedata

import numpy as np
import pytest
from pytest import approx

from evtlib import InputError
from evtlib.pipeline.case_rows import list_spellings


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("call-3", "call-3.wav"),
        ("call-3.flac", " CALL-3.WAV "),
        (r"C:\case\call-3.wav", "audio/call-3.sph.gz"),
        ("call_03", "Call 3"),
        ("call3.mp3", "call–3"),
        ("звонок-й", unicodedata.normalize("NFD", "ЗВОНОК-Й.wav")),
    ],
)
def test_spellings_of_one_sample_match(first, second):
    assert list_spellings(first) & list_spellings(second)


@pytest.mark.parametrize(
    ("first", "second"),
    [("call-3", "call-30"), ("1-12", "11-2"), ("1.2", "1.3"), ("a.wav", "b.wav"), ("+", "-")],
)
def test_different_samples_do_not_match(first, second):
    assert not list_spellings(first) & list_spellings(second)


@pytest.mark.parametrize("questioned", ["take3.wav", ["trace", "x/TAKE_03"]])
@pytest.mark.parametrize("in_file", ["{}", "audio/{}.flac"])
def test_mated_score_of_a_questioned_sample_is_rejected(load_case, pairs, questioned, in_file):
    rows = pairs(4, 4)
    for side in ("ref_sample", "probe_sample"):
        rows[side] = rows[side].map(in_file.format)
    with pytest.raises(InputError, match=r"3 mated score.* involve the questioned sample"):
        load_case(rows, questioned=questioned, score=[1] * np.size(questioned))


@pytest.mark.parametrize("questioned", ["take16", "person4"])
def test_nonmated_scores_of_a_questioned_sample_are_dropped(load_case, pairs, questioned):
    rows = pairs(5, 4)
    rows = rows[~rows["probe_sample"].isin(["take17", "take18", "take19"])]
    _, case, stored = load_case(rows, questioned=questioned)
    assert (len(case.training.nonmated), case.subject_count, stored.with_questioned) == (48, 3, 16)


def test_stored_case_does_not_depend_on_row_order(load_case, pairs, tmp_path):
    stored = set()
    for state in (1, 2):
        load_case(pairs(5, 4).round(0).sample(frac=1, random_state=state))
        stored.add(next(tmp_path.rglob("case.parquet")).read_bytes())
    assert len(stored) == 1


def test_suspect_is_found_when_unneeded_subjects_are_not_stored(load_case, pairs):
    """The two strangers have the lowest score, so they get the lowest codes."""
    rows = pairs(8, 3)
    rows.loc[len(rows)] = ["stranger1", "stranger2", "a", "b", False, -4.5]
    _, case, _ = load_case(rows, scheme="reference")
    expected = rows["score"][rows["mated"] & (rows["ref_sample"] == "take0")]
    assert case.training.mated.values == approx(np.sort(expected))


def test_condition_selects_the_training_scores(load_case, pairs):
    rows = pairs(4, 4)
    rows["channel"] = np.where(np.arange(len(rows)) % 2, "Phone", "mic")
    _, case, _ = load_case(rows, condition="channel=phone")
    own = rows[(rows["ref_subject"] == "person0") & (rows["channel"] == "Phone")]
    assert case.training.nonmated.values == approx(np.sort(own["score"][~own["mated"]]))
    with pytest.raises(InputError, match="include: Phone, mic"):
        load_case(rows, condition="channel = radio")


def test_large_unanchored_population_is_sampled_by_subject(load_case, pairs, monkeypatch):
    monkeypatch.setattr("evtlib.pipeline.case_data.MAX_UNANCHORED_ROW_COUNT", 400)
    _, case, _ = load_case(pairs(30, 2), scheme="unanchored")
    count = case.subject_count
    assert 10 < count < 20
    assert len(case.training.nonmated) == 4 * count * (count - 1) // 2


@pytest.mark.parametrize(
    ("changes", "dropped", "message"),
    [
        ({"suspect": "nobody"}, [], "case.suspect"),
        ({"suspect": "Person0", "scheme": "unanchored"}, [], "Did you mean 'person0'"),
        ({"suspect": None}, [], "needs suspect"),
        ({"reference": "take7"}, [], "no sample 'take7' of the suspect"),
        ({"scheme": "reference", "reference": None}, [], "case.reference"),
        ({"scheme": "reference"}, ["ref_sample"], "reference samples' names"),
        ({"scheme": None}, [], "either scheme"),
        ({"score": [1, 2]}, [], "one score for each questioned sample"),
        ({"score": "high"}, [], r"case\.score\b[^.]"),
        ({"score": [1, 2], "questioned": ["a", "a"]}, [], "more than once"),
        ({"condition": "sex = f"}, [], "choose from are: none"),
        ({}, ["ref_sample", "probe_sample"], "subjects and samples"),
    ],
)
def test_invalid_case_is_rejected(load_case, pairs, changes, dropped, message):
    with pytest.raises(InputError, match=message):
        load_case(pairs(4, 4).drop(columns=dropped), **changes)


@pytest.mark.parametrize(
    "setting",
    [
        "lr.prior = 0.1",
        "lr.cost_false_match = 10",
        'lr.other_scores.file = "other.csv"',
        'groups.conditions = ["channel"]',
        'groups.strata = ["sex"]',
        'groups.person_pattern = "^(.)"',
        "validation.max_cllr = 0.2",
    ],
)
def test_setting_that_a_case_cannot_use_is_rejected(load_case, pairs, setting):
    key = ".".join(setting.split(" ")[0].split(".")[:2])
    with pytest.raises(InputError, match=f"cannot use {key}"):
        load_case(pairs(4, 4), setting)


def test_systems_are_rejected(load_case, pairs):
    systems = 'systems = [{name = "a", column = "score"}, {name = "b", column = "other"}]'
    with pytest.raises(InputError, match="one system's score"):
        load_case(pairs(4, 4), systems)


def test_subjects_on_one_side_are_rejected(load_case, pairs):
    with pytest.raises(InputError, match="subjects and samples"):
        load_case(pairs(4, 4)[["ref_subject", "mated", "score"]], name="scores.csv")


def test_lr_method_is_used_unless_it_conflicts(load_case, pairs):
    extra = 'lr.method = "logistic"\nlr.reason = "Prescribed."\nfmr.required = 1e-3'
    assert load_case(pairs(4, 4), extra)[1].method == "logistic"
    with pytest.raises(InputError, match=r'"bayes" and lr\.method is "logistic"'):
        load_case(pairs(4, 4), extra, method="bayes")


def test_size_limit_applies_to_compressed_files(load_case, pairs, monkeypatch):
    monkeypatch.setattr("evtlib.pipeline.case_data.MAX_ROW_COUNT", 100)
    with pytest.raises(InputError, match=r"scores\.csv\.gz.* 100\b"):
        load_case(pairs(5, 4), name="scores.csv.gz")


def test_size_limit_applies_to_embeddings(load_case, tmp_path):
    np.save(tmp_path / "e.npy", np.random.default_rng(0).normal(size=(20_000, 2)))
    (tmp_path / "labels.txt").write_text("".join(f"p{index // 2}\n" for index in range(20_000)))
    extra = 'scores = {file = "e.npy", key = "labels.txt", metric = "cosine"}'
    with pytest.raises(InputError, match=r"e\.npy.* 50,000,000"):
        load_case(None, extra)


def test_failure_code_is_not_a_case_score(load_case, pairs):
    rows = pairs(5, 4)
    rows.loc[:9, "score"] = -1.0
    with pytest.raises(InputError, match="-1 is a failure code"):
        load_case(rows, "scores.failure_codes = [-1]", score=-1)
