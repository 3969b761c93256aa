import numpy as np
import pytest

from evtlib.tail.ties import Lattice, find_rounding_intervals

TOP = np.sort(np.random.default_rng(0).exponential(5, 10_000))[::-1]


@pytest.mark.parametrize("top", [TOP, TOP.astype(np.float32).astype(float), np.repeat(TOP, 2)])
def test_continuous_scores_are_not_grouped_even_if_repeated(top):
    intervals = find_rounding_intervals(top)
    assert not intervals.grouped and intervals.lattice is None
    assert intervals.get_lower_edges(3.21) == 3.21


@pytest.mark.parametrize(
    ("top", "step"),
    [
        (np.rint(TOP), 1),
        (np.rint(TOP) * 1e-6 + 1e4, 1e-6),
        (TOP.round(2).astype(np.float32).astype(float), 0.01),
        (np.sort(np.rint(TOP) / 10 + np.resize([0, 1e-15], len(TOP)))[::-1], 0.1),
    ],
)
def test_lattice_detected_despite_float_error(top, step):
    intervals = find_rounding_intervals(top)
    assert intervals.lattice.step == pytest.approx(step, rel=1e-5)
    assert intervals.counts.sum() == len(top)
    np.testing.assert_allclose(
        intervals.get_lower_edges(intervals.values), intervals.low, atol=step / 100, rtol=0
    )
    np.testing.assert_allclose(intervals.high - intervals.low, step, rtol=1e-2)


def test_uneven_intervals_split_at_midpoints():
    intervals = find_rounding_intervals(np.rint(TOP) ** 2)
    assert intervals.grouped and intervals.lattice is None
    assert intervals.get_lower_edges([4, 5, 9]).tolist() == [2.5, 6.5, 6.5]


def test_lattice_ceil():
    assert Lattice(10, 2).ceil([3.3, 10, 10.5, 12 + 1e-9]).tolist() == [3.3, 10, 12, 12]


def test_lattice_stops_where_the_rounding_changes():
    assert Lattice(12, 1).extend_downward(np.array([9, 9.9, 10, 11, 12, 13])) == Lattice(10, 1)
