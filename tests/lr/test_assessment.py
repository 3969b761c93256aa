"""The verbal bands, the criteria and the choice of a model for each condition."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import binomtest

import evtlib
from evtlib.lr.bands import assign_bands, list_signed_bands, tabulate_bands
from evtlib.lr.criteria import build_matrix, decide_validation
from evtlib.lr.verbal import get_favoured, get_strength
from evtlib.settings.validation import ValidationSettings


@pytest.fixture(autouse=True)
def reduce_resampling(monkeypatch):
    monkeypatch.setattr("evtlib.lr.performance.RESAMPLE_COUNT", 30)


def simulate_lrs(factor=1.0, size=4000):
    """True log10 LRs, multiplied by `factor`."""
    rng = np.random.default_rng(0)
    tables = ({"score": factor * rng.normal(m, 3, size) / np.log(10)} for m in (4.5, -4.5))
    return evtlib.as_trials(*tables)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    st.floats(1, 1e8) | st.sampled_from([2, 2.1, 3, 3.1, 10, 11, 109.9, 110, 125, 130, 1e6]),
    st.sampled_from([1, -1]),
    st.sampled_from([None, {"some": 1, "more": 3, "much": 125}]),
)
def test_band_agrees_with_the_verbal_equivalent(lr, sign, scale):
    log10_lr = sign * np.log10(lr)
    band = list_signed_bands(scale)[assign_bands(np.array([log10_lr]), scale)[0]]
    assert band == (get_favoured(log10_lr, scale), get_strength(log10_lr, scale))


def test_empirical_lr_has_the_exact_conditional_interval():
    lrs = evtlib.as_trials({"score": [1.5] * 30 + [0] * 70}, {"score": [1.5] * 4 + [0] * 996})
    band = tabulate_bands(lrs, None, 0.95, 1)[-1]
    limits = np.array(binomtest(30, 34).proportion_ci())
    assert (band.mated, band.nonmated, 10**band.empirical) == (30, 4, approx(75))
    assert 10 ** np.array([band.lower, band.upper]) == approx(10 * limits / (1 - limits))


def test_interval_widens_if_few_subjects_give_the_scores(pairs, build_trials):
    rows = pairs(24, 6)
    is_alike = rows["ref_subject"].eq("person0") & rows["probe_subject"].eq("person1")
    rows["score"] = np.where(rows["mated"] | is_alike, 1.5, -1.5)
    by_subject, by_row = (
        tabulate_bands(build_trials(table), None, 0.95, 1)[-1]
        for table in (rows, rows[["score", "mated"]])
    )
    assert (by_subject.nonmated, by_subject.nonmated_subjects) == (36, 2)
    assert by_subject.empirical == approx(by_row.empirical)
    assert by_subject.upper - by_subject.lower > 4 * (by_row.upper - by_row.lower)


@pytest.mark.parametrize(("factor", "is_overstated"), [(0.5, False), (1, False), (3, True)])
def test_only_inflated_lrs_are_overstated(factor, is_overstated):
    bands = tabulate_bands(simulate_lrs(factor), None, 0.95, 1)
    assert {b.favoured for b in bands if b.overstated} == ({"Hp", "Hd"} if is_overstated else set())


def decide_criteria(assessment, **criteria):
    criteria = ValidationSettings(**criteria)
    matrix = build_matrix(assessment, criteria, "development")
    verdict = decide_validation(matrix, criteria.has_criteria)
    return verdict and verdict.result


@pytest.mark.parametrize(
    "metric",
    ["cllr", "cllr_min", "eer", "calibration_loss", "misleading_mated", "misleading_nonmated"],
)
def test_criterion_passes_only_beyond_the_interval(metric):
    assessment = evtlib.assess_lrs(simulate_lrs(size=400))
    estimate = getattr(
        assessment.discrimination if metric == "eer" else assessment.performance, metric
    )
    limits = 0.99 * estimate.value, estimate.value, estimate.upper
    results = [decide_criteria(assessment, **{f"max_{metric}": limit}) for limit in limits]
    assert results == ["FAIL", "NOT SHOWN", "PASS"]


def test_no_criteria_never_pass_and_useless_lrs_always_fail():
    good, inflated, neutral = (evtlib.assess_lrs(simulate_lrs(f, 400)) for f in (1, 30, 0))
    assert decide_criteria(good) is None
    assert decide_criteria(inflated) == decide_criteria(inflated, max_eer=0.3) == "FAIL"
    assert decide_criteria(neutral, max_cllr=1) == "FAIL"
    assert decide_criteria(replace(good, conditions={"a": good, "b": inflated})) == "FAIL"
    assert decide_criteria(good, max_condition_cllr=0.9) == "NOT SHOWN"
    assert decide_criteria(good, max_overstated_bands=0) == "PASS"


def test_small_condition_that_differs_is_not_diluted(build_trials):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"mated": np.arange(30_000) % 2 == 0, "condition": "studio"})
    rows.loc[:149, "condition"] = "phone"
    rows["score"] = rng.normal(3 * rows["mated"] + 1.2 * (rows["condition"] == "phone"))
    result = evtlib.compare_conditions(evtlib.make_folds(build_trials(rows)), "logistic")
    assert (result.has_gain, result.differ) == (False, True)


def test_condition_with_few_people_gets_no_model(shifted_pairs, build_trials):
    rows = shifted_pairs().rename(columns={"device": "condition"})
    few = [f"person{n}" for n in range(16)]
    is_rare = rows["ref_subject"].isin(few) & rows["probe_subject"].isin(few)
    trials = build_trials(rows[is_rare | (rows["condition"] == "studio")])
    folds = evtlib.make_folds(trials)
    conditions = evtlib.compare_conditions(folds, "logistic")
    system = evtlib.fit_lr_system(trials, "logistic", conditions)
    assert list(system.models) == ["studio"]
    for lrs in (
        evtlib.predict_lrs(folds, "logistic", conditions),
        evtlib.apply_lr_system(system, trials),
    ):
        assert lrs.mated.total == (rows["mated"] & (rows["condition"] == "studio")).sum()
    with pytest.raises(evtlib.InputError, match="no model for 'phone'"):
        system.log10_lr(1, "phone")


def test_densities_integrate_to_one_in_the_units_of_distances():
    rng = np.random.default_rng(0)
    tables = ({"score": rng.normal(mean, 9, 9000).round()} for mean in (40, 90))
    result = evtlib.compute_densities(evtlib.as_trials(*tables, "distance"))
    widths = np.abs(np.diff(result.edges))
    assert (result.mated.histogram * widths).sum() == approx(1)
    assert widths == approx(np.round(widths))  # each bin has equally many integers
    assert result.scores[result.mated.fitted["gaussian"].argmax()] == approx(40, abs=1)


def test_sre08_female_telephone_lrs_are_not_overstated(shared):
    """The pooled map states 100 to 158 for trials whose empirical LR is 16."""
    rows = pd.read_csv(shared / "data/sre08.csv.gz")
    rows["condition"] = rows["gender"] + rows["mtype"] + rows["ttype"]
    folds = evtlib.make_folds(evtlib.as_trials(rows[rows["target"]], rows[~rows["target"]]))
    lrs = evtlib.predict_lrs(folds, "logistic", evtlib.compare_conditions(folds, "logistic"))
    code = lrs.conditions.index("fphonecallphonecall")
    selected = lrs.filter_rows(lambda class_rows: class_rows.codes["condition"] == code)
    strongest = tabulate_bands(selected, None, 0.95, 1)[-1]
    assert strongest.empirical > strongest.stated[0] > 2
