import numpy as np
import pytest
from scipy import stats

import evtlib
from evtlib.tail.sample import MatedSample

RNG = np.random.default_rng(6)
NONMATED, MATED = RNG.standard_normal(100_000), RNG.normal(4, 1, 5000)


def compute_tradeoff(nonmated, mated, direction="similarity"):
    tail = evtlib.as_tail(nonmated, direction=direction)
    return evtlib.compute_tradeoff(evtlib.estimate_fmr(tail), tail, MatedSample(mated))


@pytest.fixture(scope="module")
def tradeoff():
    return compute_tradeoff(NONMATED, MATED)


def test_eer_interval_covers_the_true_eer(tradeoff):
    assert tradeoff.eer.lower < stats.norm.sf(2) < tradeoff.eer.upper < 1.5 * tradeoff.eer.lower
    assert tradeoff.eer_threshold == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("digits", [12, 1])
def test_counted_decades_equal_a_direct_count(digits):
    nonmated, mated = NONMATED.round(digits), MATED.round(digits)
    points = compute_tradeoff(nonmated, mated).decades[:3]
    for point, allowed in zip(points, (10_000, 1000, 100), strict=True):
        first_excluded = np.sort(nonmated)[-allowed - 1]
        assert point.basis == "counted"
        assert point.false_non_matches == np.count_nonzero(mated <= first_excluded)


def test_extrapolated_decades_are_near_the_true_fnmr(tradeoff):
    point = next(point for point in tradeoff.decades if point.target == 1e-5)
    assert point.basis == "model"
    assert point.fnmr.value == pytest.approx(stats.norm.cdf(stats.norm.isf(1e-5) - 4), abs=0.08)


def test_det_curve_is_monotonic_and_inside_its_band(tradeoff):
    det = tradeoff.det
    assert 0 < det.counted_points < len(det.fmr)
    assert (np.diff(det.fnmr) >= 0).all() and (np.diff(np.log(det.fmr)) < 0.05).all()
    assert (det.fmr_lower <= det.fmr).all() and (det.fmr <= det.fmr_upper).all()
    assert (det.fnmr_lower <= det.fnmr).all() and (det.fnmr <= det.fnmr_upper).all()


def test_distances_give_the_same_rates(tradeoff):
    distances = compute_tradeoff(-NONMATED, MATED, "distance")
    assert distances.eer == tradeoff.eer
    assert distances.det.thresholds == pytest.approx(-tradeoff.det.thresholds)
    assert distances.decades[0].threshold == -tradeoff.decades[0].threshold


def test_counted_row_has_the_counts_own_rate():
    """A second peak prevents extrapolation, so a threshold above every score is counted."""
    tail = evtlib.as_tail(np.r_[NONMATED, RNG.normal(9, 0.1, 20)])
    table = evtlib.compute_operating_points(evtlib.estimate_fmr(tail), tail, thresholds=[12.0])
    point = table.headline_point
    assert (point.basis, point.claim.value, point.claim.lower) == ("counted", 0, 0)
    assert point.claim.upper > 1 / tail.total
