import numpy as np
import pytest
from scipy import stats

from evtlib import estimate_fmr
from evtlib.tail.evaluation.operating_points import compute_operating_points
from evtlib.tail.sample import MatedSample, as_tail

RNG = np.random.default_rng(3)
NORMAL = RNG.standard_normal(100_000)
INTEGER = np.rint(RNG.gamma(5, 2, 100_000))
MATED = RNG.normal(5, 1, 800)


def build_table(scores, **options):
    tail = as_tail(scores)
    return compute_operating_points(estimate_fmr(tail), tail, **options)


@pytest.mark.parametrize("scores", [NORMAL, INTEGER, np.float32(INTEGER / 100), NORMAL**3])
def test_each_solved_threshold_meets_its_target(scores):
    solved = [point for point in build_table(scores).points if point.target]
    assert len(solved) >= 4
    assert all(point.claim.upper <= point.target * (1 + 1e-9) for point in solved)


def test_default_targets_run_from_the_observed_range_to_beyond_it():
    table = build_table(NORMAL)
    assert table.points[0].false_matches > 1000
    assert table.points[-1].reach >= 10
    assert table.headline_point.target == 1e-6


def test_counts_are_those_of_the_scores_at_the_printed_threshold():
    table = build_table(NORMAL, mated=MatedSample(MATED), thresholds=[3.5, NORMAL.max()])
    for point in table.points:
        assert point.false_matches == np.sum(point.threshold <= NORMAL)
        assert point.false_non_matches == np.sum(point.threshold > MATED)
        exact = stats.binomtest(point.false_matches, len(NORMAL)).proportion_ci()
        assert point.counted.upper == pytest.approx(exact.high, rel=1e-4)
    assert table.headline_point.threshold == 3.5
    assert table.largest == NORMAL.max()
    assert table.last_with_thirty == np.sort(NORMAL)[-31]


def test_thresholds_of_an_integer_matcher_are_integers():
    assert all(threshold == round(threshold) for threshold in build_table(INTEGER).thresholds)


def test_scores_stored_as_float32_match_at_their_own_value():
    stored, exact = build_table(np.float32(INTEGER / 100)), build_table(INTEGER)
    assert stored.thresholds == [threshold / 100 for threshold in exact.thresholds]
    assert [p.false_matches for p in stored.points] == [p.false_matches for p in exact.points]


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e4)])
def test_rates_invariant_to_affine_transform(scale, shift):
    plain, transformed = build_table(NORMAL), build_table(NORMAL * scale + shift)
    assert (np.array(transformed.thresholds) - shift) / scale == pytest.approx(plain.thresholds)
    bounds = [[point.claim.upper for point in table.points] for table in (plain, transformed)]
    assert bounds[1] == pytest.approx(bounds[0], rel=1e-6)


def test_requirement_checked_at_given_threshold():
    assert build_table(NORMAL, thresholds=[3], required=1e-5).requirement_met is False
    assert build_table(NORMAL, thresholds=[5], required=1e-4).requirement_met is True


def test_unreachable_requirement_is_listed_and_not_met():
    table = build_table(NORMAL, required=1e-12)
    assert (table.unreachable, table.requirement_met) == ([1e-12], False)
    assert table.points[-1].claim.upper == pytest.approx(table.lowest_bound)


@pytest.mark.parametrize("scores", [[], [1.0] * 5000, NORMAL[:50]])
def test_no_claim_gives_no_bound_and_meets_no_requirement(scores):
    table = build_table(scores, thresholds=[1.0], required=0.5)
    assert [point.claim for point in table.points if point.claim] == []
    assert table.requirement_met is False


def test_default_headline_is_a_threshold_that_some_mated_score_passes():
    point = build_table(NORMAL, mated=MatedSample(MATED.clip(max=4))).headline_point
    assert point.target == 1e-4
    assert point.fnmr.value < 1
