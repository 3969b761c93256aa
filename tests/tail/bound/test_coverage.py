"""Short, seeded runs of the coverage scoreboard."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

from benchmarks.scoreboard import backtest, real_coverage
from benchmarks.scoreboard.coverage_table import SETS, measure_scenario
from benchmarks.scoreboard.estimators import ESTIMATORS, estimate_by_counting, estimate_claim
from benchmarks.scoreboard.more_scenarios import (
    build_skewed_pairs,
    compute_unequal_counts,
    list_all_pairs,
)
from benchmarks.scoreboard.real_data import load_bssr1, load_facenet
from evtlib import estimate_fmr

SCENARIOS = {name: scenario for group in SETS.values() for name, scenario in group.items()}
SCENARIOS["small-skewed-pairs"] = build_skewed_pairs(list_all_pairs(np.full(40, 4)), 0.7)
SCENARIOS["small-unequal"] = build_skewed_pairs(list_all_pairs(compute_unequal_counts(60, 20)), 0.6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "max_slack"),
    [
        ("small-skewed-pairs", [5, 11, 30]),
        ("small-unequal", [5, 11, 30]),
        ("student-8-5000", [1.8, 2.8, 5]),
        ("gamma-3000", [1.8, 3.4, 9]),
    ],
)
def test_bound_covers_truth_and_is_tight(name, max_slack):
    """With 250 runs, a true coverage of 92% passes in under 5% of seeds."""
    result = measure_scenario(SCENARIOS[name], estimate_claim, runs=250, seed=1)
    assert result.accepted_count == 250
    assert result.coverage.min() >= 0.95
    assert np.all(result.slack[:3] < max_slack)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "max_slack"), [("integer-lognormal", 8), ("gated", 14)])
def test_bound_covers_tied_scores(name, max_slack):
    result = measure_scenario(SCENARIOS[name], estimate_claim, runs=60, seed=1)
    assert result.covered_count.min() >= 57
    assert result.slack[2] < max_slack


@pytest.mark.slow
def test_bound_covers_twins_when_test_contains_any():
    """13.5% of these tests contain no twin, and no method covers those."""
    result = measure_scenario(SCENARIOS["two-twins"], estimate_claim, runs=150, seed=1)
    assert result.coverage.min() >= 0.78


@pytest.mark.slow
@pytest.mark.parametrize("confidence", [0.6, 0.9])
def test_coverage_follows_confidence(confidence):
    estimator, runs = partial(estimate_claim, confidence=confidence), 120
    result = measure_scenario(SCENARIOS["small-unequal"], estimator, runs, seed=1)
    assert result.covered_count.min() >= stats.binom.ppf(0.01, runs, (1 + confidence) / 2)
    assert result.covered_count[0] < runs


def test_scoreboard_detects_undercoverage_of_textbook_gp():
    result = measure_scenario(SCENARIOS["coarse"], ESTIMATORS["gp-0.1%"], runs=8, seed=1)
    assert result.covered_count.min() < 6


@pytest.mark.parametrize("name", ["face-C", "face-G", "finger-left"])
def test_tenth_of_real_scores_bounds_whole_set(shared, name):
    comparisons, rng = load_bssr1(name), np.random.default_rng(0)
    assert estimate_fmr(comparisons.scores, comparisons[1:]).fit is not None
    thresholds = np.sort(comparisons.scores)[-backtest.RANKS]
    truth = [np.mean(comparisons.scores >= threshold) for threshold in thresholds]
    tenths = [backtest.draw_tenth(comparisons, unit, rng) for unit in ["score", "subject"] * 15]
    assert np.mean([estimate_claim(*tenth, thresholds)[1] >= truth for tenth in tenths]) >= 0.93


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "depth"), [(estimate_claim, 10), (estimate_by_counting, 100)]
)
def test_bounds_cover_real_signatures(shared, estimator, depth):
    load, (subject_count,) = real_coverage.MAIN["signature"]
    ratios = real_coverage.measure_ratios(load(), subject_count, estimator, 60, [depth])
    assert np.mean(ratios >= 1) >= 0.95


def test_lfw_tail_flagged_few_subjects(shared):
    scores, *subjects = load_facenet()
    estimate = estimate_fmr(scores, subjects)
    assert estimate.accepted and estimate.premises.thinning == "few_subjects"
    assert estimate.premises.dependence.few == 4
    assert estimate.premises.dependence.among_few >= 90
