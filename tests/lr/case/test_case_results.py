"""A case's LR, its refusals and its report."""

import json
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import evtlib
from evtlib.lr.case.sensitivity import Sensitivity, Variant
from evtlib.pipeline.snapshot import NOTEBOOKS
from tests.fixtures.notebooks import execute_cells


def keep_one_sample_of_suspect(rows):
    removed = set(rows["probe_sample"][rows["mated"] & (rows["ref_subject"] == "person0")])
    return rows[~rows["ref_sample"].isin(removed) & ~rows["probe_sample"].isin(removed)]


@pytest.mark.slow
def test_notebook_reports_the_anchored_model_with_the_population_prior(run_case, pairs):
    rows = pairs(24, 4)
    results, text = run_case(rows, exhibits="A call", hd="The speaker is person7 or another.")
    own = rows[rows["ref_subject"] == "person0"]
    others = [s for _, s in rows[rows["mated"]].groupby("ref_subject")["score"]][1:]
    sides = own["score"][own["mated"]], own["score"][~own["mated"]]
    expected = evtlib.fit_lr(*sides, "bayes", population=others).log10_lr(2.0)
    assert (results.mated, results.nonmated, results.subject_count) == (6, 4 * 92, 23)
    assert results.finding.log10_lr == approx(expected)
    assert [(v.on, v.mated) for v in results.validation] == [("suspect", 6), ("population", 36)]
    assert (results.verdict, results.headline_text[:3]) == (None, "LR ")
    for phrase in ("is about", "for Hp rather than Hd", "23 people", "A call", evtlib.__version__):
        assert phrase in text
    assert "System under test" not in text


@pytest.mark.slow
def test_notebook_reports_several_samples_in_russian(run_case, pairs):
    rows = pairs(22, 3).assign(score=lambda rows: 10 - rows["score"])
    changes = {"score": [7, 10.5], "questioned": ["trace-a", "trace-b"], "scheme": "unanchored"}
    results, text = run_case(rows, 'language = "ru"', method="logistic", **changes)
    assert [finding.favoured for finding in results.findings] == ["Hp", "Hd"]
    assert "нельзя перемножать" in text and "Q2" in text


def test_distances_mirror_similarities(evaluate, pairs):
    rows = pairs(21, 3)
    similar = evaluate(rows, scheme="reference")
    distant = evaluate(rows.assign(score=-rows["score"]), scheme="reference", score=-2.0)
    first, second = similar.finding, distant.finding
    assert (second.score, second.log10_lr) == (-2.0, first.log10_lr)
    assert second.log10_interval == first.log10_interval
    assert second.mated_range == (-first.mated_range[1], -first.mated_range[0])
    assert second.scores == approx(-first.scores)
    assert second.nonmated_density == approx(first.nonmated_density)
    assert distant.score_range == (-similar.score_range[1], -similar.score_range[0])
    assert distant.sensitivity == similar.sensitivity
    assert distant.validation[-1].to_json() == similar.validation[-1].to_json()


def test_lr_at_its_bound_is_worded_as_a_limit(evaluate, pairs):
    results = evaluate(pairs(31, 3, gap=8), score=8.0)
    assert results.headline_text == "LR at least 30: moderate support for Hp."
    assert "about" not in results.describe() and "at least 30 times" in results.describe()
    assert "at most 1/" in evaluate(pairs(21, 3, gap=8), score=0.0).headline_text


@pytest.mark.parametrize(("count", "refusal"), [(19, "too_few_subjects"), (20, None)])
def test_denominator_counts_only_people_compared_with_the_suspect(evaluate, pairs, count, refusal):
    rows = pairs(30, 3)
    is_retained = rows["probe_subject"].isin([f"person{n}" for n in range(count + 1)])
    results = evaluate(rows[is_retained | (rows["ref_subject"] != "person0")])
    assert (results.refusal, results.subject_count) == (refusal, count)
    assert str(count) in results.describe()


@pytest.mark.parametrize("scheme", ["suspect", "unanchored"])
def test_failure_on_the_suspect_alone_withholds_the_lr(evaluate, pairs, scheme):
    rows = pairs(24, 3, gap=6)
    rows.loc[rows["mated"] & (rows["probe_sample"] == "take2"), "score"] = -1.0
    results = evaluate(rows, scheme=scheme)
    assert [validation.passed for validation in results.validation] == [False, True]
    assert (results.accepted, results.finding, results.refusal) == (False, None, "failed")
    assert "suspect's own samples" in results.describe()


@pytest.mark.parametrize(
    ("change_rows", "changes", "refusal", "phrase"),
    [
        (keep_one_sample_of_suspect, {}, "too_few_mated", "mated training scores (0)"),
        (lambda r: r, {"score": 12.0}, "far_outside", "The score 12 lies far outside"),
        (lambda r: r, {"score": [2, -9], "questioned": ["a", "b"]}, "far_outside", "score −9"),
        (
            lambda r: r.assign(score=r["score"].where(~r["mated"], 3.0)),
            {"method": "gaussian"},
            "constant_scores",
            "are equal",
        ),
        (
            lambda r: r.assign(score=r["score"] - 9 * r.eval("mated & ref_subject == 'person0'")),
            {"method": "logistic"},
            "reversed_classes",
            "less similarity",
        ),
    ],
)  # fmt: skip
def test_refusal_names_its_cause(evaluate, pairs, change_rows, changes, refusal, phrase):
    results = evaluate(change_rows(pairs(22, 3)), **changes)
    assert (results.accepted, results.refusal) == (False, refusal)
    assert phrase in results.describe()


@pytest.mark.parametrize("suspect", ["person0", "absent"])
def test_unanchored_model_is_fitted_to_the_population(evaluate, pairs, build_trials, suspect):
    rows = keep_one_sample_of_suspect(pairs(22, 3))
    results = evaluate(rows, scheme="unanchored", suspect=suspect)
    model = evtlib.fit_lr(*build_trials(rows[rows["ref_subject"] != suspect]), "bayes")
    assert results.finding.log10_lr == approx(model.log10_lr(2.0))
    assert results.subject_count == (21 if suspect == "person0" else 22)


def test_case_without_population_is_unvalidated(evaluate, pairs):
    rows = pairs(21, 3, gap=5)
    results = evaluate(rows[rows["ref_subject"] == "person0"], score=5.0)
    assert (results.accepted, results.finding.population) == (True, 0)
    assert "unvalidated" in results.describe()


@pytest.mark.parametrize("sample_count", [2, 3])
def test_proxy_suspects_are_cut_to_the_size_of_the_case(load_case, pairs, sample_count):
    rows = pairs(40, 6)
    removed = [f"take{n}" for n in range(sample_count, 6)]
    is_far = (rows["ref_subject"] == "person0") & (rows["probe_subject"].str[6:].astype(int) > 20)
    rows = rows[~rows["ref_sample"].isin(removed) & ~rows["probe_sample"].isin(removed) & ~is_far]
    _, case, _ = load_case(rows)
    models = [model for model, _ in case.list_proxy_cases()[0].iter_holdout_fits(size_limit=case)]
    sizes = tuple(len(rows) for rows in case.training)
    assert [(model.mated, model.nonmated) for model in models] == [sizes] * 4
    assert max(model.bounds[1] for model in models) <= np.log10(21)


def test_interval_matches_the_spread_over_populations(pairs, build_trials, monkeypatch):
    from evtlib.lr.case.casework import Anchor, Casework

    monkeypatch.setattr("evtlib.lr.case.interval.RESAMPLE_COUNT", 100)
    cases = [
        Casework(build_trials(pairs(30, 3, seed)), Anchor(-1), "unanchored", "bayes", [1.5])
        for seed in range(30)
    ]
    spread = np.std([case.fit().log10_lr(1.5) for case in cases], ddof=1)
    widths = [np.ptp(evtlib.evaluate_case(c, c.fit())[0].log10_interval) for c in cases[:5]]
    assert np.mean(widths) == approx(2 * 1.96 * spread, rel=0.35)


def test_own_verbal_scale_is_used_and_cited(evaluate, pairs):
    scale = 'lr.verbal_scale = {"some support" = 1.5, "much support" = 15}\n'
    results = evaluate(pairs(31, 3, gap=8), scale + 'lr.verbal_scale_source = "SOP 4"', score=8.0)
    assert results.headline_text == "LR at least 30: much support for Hp."
    text = evtlib.report.blocks.render_text(results.compose_report().blocks)
    assert "Source: SOP 4." in text and "1.5 to 15" in text and "ENFSI" not in text


@pytest.mark.parametrize(("favoured", "is_disputed"), [("Hd", True), (None, False), ("Hp", False)])
def test_variant_for_the_other_proposition_is_a_caution(load_case, pairs, favoured, is_disputed):
    settings, case, _ = load_case(pairs(21, 3), score=3.0)
    variant = replace(Variant("pav"), favoured=favoured)
    parts = {
        "findings": evtlib.evaluate_case(case, case.fit()),
        "sensitivities": [Sensitivity([variant], None)],
    }
    results = evtlib.build_case_results(settings, case, **parts)
    assert ("disputed" in results.cautions) == is_disputed


def test_limit_is_not_called_at_least_if_the_interval_is_weaker(evaluate, pairs):
    results = evaluate(pairs(31, 3, gap=8), score=8.0)
    weaker = replace(results.finding, log10_interval=(1.0, results.finding.log10_lr))
    text = replace(results, finding=weaker).describe()
    assert "30 (limit)" in text and "10 to 30" in text and "at least" not in text


def test_results_of_0_1_1_still_load():
    with tarfile.open(Path(__file__).parents[2] / "archive/formats/0.1.1.tar.xz") as archive:
        name = next(n for n in archive.getnames() if "case" in n and n.endswith("/results.json"))
        text = archive.extractfile(name).read()
    results, stored = evtlib.CaseResults.from_json(text), json.loads(text)
    assert results.finding.log10_lr == stored["finding"]["log10_lr"]


@pytest.mark.slow
def test_trial_score_is_evaluated_but_not_published(load_case, pairs, tmp_path, capsys):
    load_case(pairs(21, 3), score=3.0)
    parameters = {"workspace": tmp_path / "workspace", "score": -1}
    notebook = execute_cells(NOTEBOOKS / "forensic_case.ipynb", parameters)
    assert (notebook.results.finding.score, notebook.results.finding.favoured) == (-1, "Hd")
    assert "TRIAL score = -1" in capsys.readouterr().out
    assert not list(tmp_path.rglob("results.json"))


@pytest.mark.parametrize("scheme", ["suspect", "reference", "unanchored"])
def test_enrolments_against_probes_need_no_reference_names(evaluate, scheme):
    enrolled, probe = (index.ravel() for index in np.indices((22, 22 * 5)))
    is_mated = enrolled == probe // 5
    scores = np.random.default_rng(0).normal(size=len(probe)) + 4 * is_mated
    ids = {"ref_subject": enrolled, "probe_subject": probe // 5, "probe_sample": probe}
    rows = pd.DataFrame(ids).astype(str).assign(score=scores)
    results = evaluate(rows, scheme=scheme, suspect="3", reference=None, score=2.5)
    assert (results.finding.favoured, results.subject_count) == ("Hp", 21)
    assert [validation.on for validation in results.validation] == ["suspect", "population"]
    assert results.nonmated == {"suspect": 210, "reference": 105, "unanchored": 2100}[scheme]
