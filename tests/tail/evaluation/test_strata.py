from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.scoreboard.group_coverage import Scenario, measure_scenario
from evtlib import FactorSamples, as_tail, compare_visits, evaluate_factors, simulate_comparisons
from evtlib.tail.evaluation.differentials import build_counted_rate, compute_differential
from evtlib.tail.evaluation.strata import Strata
from evtlib.tail.sample import MatedSample


def evaluate_arrays(nonmated, threshold, mated=None, direction="similarity"):
    sign = 1 if direction == "similarity" else -1

    def get_samples(labels):
        scores = np.concatenate([nonmated[label] for label in labels])
        rows = mated and MatedSample(np.concatenate([mated[label] for label in labels]))
        return as_tail(sign * scores, direction=direction), rows

    factor = FactorSamples(["x"], {label: get_samples([label]) for label in nonmated})
    return evaluate_factors([factor], *get_samples(nonmated), [sign * threshold])[0]


def compare_counts(errors, comparisons):
    rates = [build_counted_rate(e, n, 1, 0.95) for e, n in zip(errors, comparisons, strict=True)]
    whole = build_counted_rate(sum(errors), sum(comparisons), 1, 0.95)
    return compute_differential(0, whole, rates, 0.95)


def test_ratios_and_measures_follow_their_definitions():
    result = compare_counts([10, 20, 40], [1000] * 3)
    assert [ratio.value for ratio in result.ratios] == pytest.approx([3 / 7, 6 / 7, 12 / 7])
    assert result.max_over_geomean == pytest.approx(2)
    assert result.gini == pytest.approx(3 / 2 * 120 / (2 * 9 * 70 / 3))
    assert compare_counts([5, 5], [100, 100]).gini == 0
    one_sided = compare_counts([9, 0], [100, 100])
    assert (one_sided.gini, one_sided.max_over_geomean) == (1, None)


@pytest.mark.parametrize("errors", [(300, 500), (12, 30), (0, 20), (20, 0)])
def test_ratio_interval_agrees_with_the_exact_conditional_one(errors):
    ratio = compare_counts(errors, [10**6, 3 * 10**6]).ratios[0]
    expected = 4 * np.array(stats.binomtest(errors[0], sum(errors)).proportion_ci())
    assert [ratio.lower, ratio.upper] == pytest.approx(expected, rel=0.1)


@pytest.mark.slow
def test_intervals_cover_the_true_ratios_with_shared_subjects():
    scenario = Scenario(subjects=(40, 40), nonmated_shift=0.3, mated_shift=0.4)
    result = measure_scenario(scenario, depths=(100, 1), runs=15)
    assert result.groupby("rate").covered.mean().min() >= 0.93
    assert {"counted", "extrapolated"} <= set(result.basis)


@pytest.mark.slow
def test_equal_groups_rarely_differ_and_unequal_ones_do():
    equal = measure_scenario(Scenario(subjects=(40, 40)), depths=(300,), runs=15)
    assert equal.differ.mean() <= 0.1
    unequal = Scenario(subjects=(40, 40), nonmated_shift=0.8, mated_shift=2)
    assert measure_scenario(unequal, depths=(300,), runs=5).differ.mean() >= 0.8


@pytest.fixture(scope="module")
def scores():
    rng = np.random.default_rng(1)
    nonmated = {"easy": rng.normal(0, 1, 5000), "hard": rng.normal(1, 1, 5000)}
    nonmated |= {"small": rng.normal(0, 1, 40), "empty": np.empty(0)}
    means = {"easy": 5, "hard": 7, "small": 7, "empty": 7}
    return nonmated, {label: rng.normal(mean, 1, 300) for label, mean in means.items()}


def test_worst_groups_are_named_and_a_small_one_gets_no_claim(scores):
    result = evaluate_arrays(scores[0], 4.0, scores[1])
    assert (result.worst, result.worst_fnmr) == (1, 0)
    assert result.comparison.differ and result.fnmr_comparison.differ
    assert [group.refusal for group in result.groups] == [None, None, *["too_few_scores"] * 2]
    frame = result.to_frame()
    assert frame.fmr_basis.tolist()[:3] == ["extrapolated", "counted", "bounded"]
    assert frame.fmr_errors["hard"] == np.sum(scores[0]["hard"] >= 4)
    assert frame.fnmr_rate.tolist() == [np.mean(rows < 4) for rows in scores[1].values()]
    assert Strata.from_json(result.to_json()).to_json() == result.to_json()


def test_distances_give_the_same_results_in_their_own_units(scores):
    expected = evaluate_arrays(scores[0], 4.0, scores[1])
    result = evaluate_arrays(scores[0], 4.0, scores[1], "distance")
    assert result.to_frame().equals(expected.to_frame())
    assert (result.fmr.threshold, result.fnmr_comparison.threshold) == (-4, -4)
    assert result.comparison.threshold == -expected.comparison.threshold


def test_threshold_above_every_score_gives_no_ratio_and_no_fnmr_test(scores):
    result = evaluate_arrays(scores[0], 50.0, scores[1])
    assert result.fmr.ratios == [None] * 4
    assert result.fnmr_comparison.p_value is None


def test_visit_drift_detected_only_if_present():
    rng = np.random.default_rng(2)
    visit = np.repeat([0, 1, 2], 10_000)

    def is_significant(step):
        scores = rng.standard_normal(len(visit)) + step * visit
        visits = {"visit": visit[np.argsort(-scores)], "visit_totals": np.bincount(visit)}
        return compare_visits(replace(as_tail(scores), **visits), ["1", "2", "3"]).differ

    assert (is_significant(0), is_significant(0.2)) == (False, True)


@pytest.mark.slow
def test_report_states_an_fnmr_difference_on_page_one(run_notebooks):
    frame = simulate_comparisons(80, 3).to_pandas()
    subjects = pd.DataFrame({"subject": frame.ref_subject.unique(), "sex": ["f", "m"] * 40})
    is_female = frame.ref_subject.isin(subjects.subject[::2])
    is_mated = frame.ref_subject == frame.probe_subject
    frame.loc[is_female & is_mated, "score"] -= 0.3
    settings = "fmr.thresholds = [0.3]\n[groups]\nstrata = ['sex']\nattributes = 'subjects.parquet'"
    report = run_notebooks(frame, settings, files={"subjects.parquet": subjects})
    assert "The FNMR differs significantly by sex" in report.first_page
    assert "The FMR differs" not in report.first_page
    (factor,) = report.results["fmr"]["factors"]
    assert factor == report.results["fmr"]["strata"]
    assert [group["label"] for group in factor["groups"]] == ["sex = f", "sex = m", "across groups"]
    rate = np.mean(frame.score[is_female & is_mated] < 0.3)
    assert factor["fnmr"]["rates"][0]["value"] == pytest.approx(rate)
    matches = frame[~is_mated & (frame.score >= factor["matrix"]["threshold"])]
    assert np.triu(factor["matrix"]["false_matches"]).sum() == len(matches)
    assert factor["matrix"]["comparisons"][0][1] == 120 * 120
