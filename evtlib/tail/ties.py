"""Tied scores: the matcher's possible outputs and their rounding intervals.

A rounded score is treated as a continuous score that is interval-censored.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evtlib.core.result import Floats, Ints, Result
from evtlib.core.units import Score

_RELATIVE_TOLERANCE = 1e-9  # of the scores' range: closer values are equal
STEP_TOLERANCE = 0.02  # of a step; allows for decimals stored as float32
_MIN_TIED_FRACTION = 0.02  # fraction of repeated scores below which rounding is ignored
_MIN_LATTICE_POINTS = 4
MIN_DENSE_COUNT = 10  # adjacent values this frequent have no unobserved value between them


@dataclass(frozen=True)
class Lattice(Result):
    """An evenly spaced grid of possible scores.

    Attributes
    ----------
    start
        The least similar score on the grid.
    step
        The positive distance between adjacent scores.
    """

    start: Score
    step: float

    def ceil(self, thresholds: ArrayLike) -> Floats:
        """Round `thresholds` up to the lattice. Those below `start` are unchanged."""
        thresholds = np.asarray(thresholds, dtype=float)
        steps = np.ceil((thresholds - self.start) / self.step - STEP_TOLERANCE)
        return np.where(steps < 0, thresholds, self.start + steps * self.step)

    def extend_downward(self, values: Floats) -> "Lattice | None":
        """Extend the lattice down the ascending `values` while they lie on it."""
        steps = (values - self.start) / self.step
        if len(np.unique(np.rint(steps))) < _MIN_LATTICE_POINTS:
            return None  # the step is the distance to an outlier, not the matcher's resolution
        off_lattice = (np.abs(steps - np.rint(steps)) > STEP_TOLERANCE) | (
            steps < -1 / _RELATIVE_TOLERANCE
        )
        lowest = np.flatnonzero(np.append(True, off_lattice[steps < 0]))[-1]
        return Lattice(float(self.start + np.rint(steps[lowest]) * self.step), self.step)


@dataclass(frozen=True)
class RoundingIntervals:
    """Distinct scores, descending, with their counts and rounding intervals.

    Continuous scores have `step` 0 and low = high = values. Unevenly rounded scores have no
    `lattice`, and their `step` is the gap between the highest adjacent frequent values.
    """

    values: Floats
    counts: Ints
    low: Floats
    high: Floats
    step: float
    lattice: Lattice | None

    @property
    def grouped(self) -> bool:
        return self.step > 0

    def get_lower_edges(self, thresholds: ArrayLike) -> Floats:
        """Return where a continuous survival function equals P(score >= threshold)."""
        thresholds = np.asarray(thresholds, dtype=float)
        snapped = self.lattice.ceil(thresholds) if self.lattice else thresholds
        ascending, low, high = self.values[::-1], self.low[::-1], self.high[::-1]
        next_index = np.searchsorted(ascending, snapped - STEP_TOLERANCE * self.step).clip(
            max=len(ascending) - 1
        )
        adjacent = (
            (next_index > 0)
            & (high[next_index - 1] == low[next_index])
            & (snapped <= high[next_index])
        )
        return np.where(adjacent, low[next_index], snapped - self.step / 2)


def find_rounding_intervals(top: Floats) -> RoundingIntervals:
    """Return the intervals of descending scores whose last tie group is complete."""
    values, counts = _count_distinct(top)
    gaps = -np.diff(values)
    if len(values) < 2 or len(values) > (1 - _MIN_TIED_FRACTION) * len(top):
        return RoundingIntervals(values, counts, values, values, 0.0, None)
    dense = np.flatnonzero(np.minimum(counts[:-1], counts[1:]) >= MIN_DENSE_COUNT)
    lattice = _fit_lattice(values, gaps)
    if lattice and len(dense) and np.median(gaps[dense[:3]]) > 1.5 * lattice.step:
        lattice = None  # the matcher skips most of its values
    if lattice is None and not len(dense):
        return RoundingIntervals(values, counts, values, values, 0.0, None)
    step = lattice.step if lattice else float(gaps[dense[0]])
    adjacent = gaps < 1.5 * step
    adjacent[dense] = True
    midpoints = values[1:] + gaps / 2
    low, high = values - step / 2, values + step / 2
    low[:-1][adjacent] = high[1:][adjacent] = midpoints[adjacent]
    if not lattice:
        low[-1] = 2 * values[-1] - high[-1]
    return RoundingIntervals(values, counts, low, high, step, lattice)


def _count_distinct(top: Floats) -> tuple[Floats, Ints]:
    starts = np.flatnonzero(np.diff(top, prepend=np.inf))
    if len(starts):
        spread = top[starts[len(starts) // 10]] - top[-1]
        starts = starts[-np.diff(top[starts], prepend=np.inf) > _RELATIVE_TOLERANCE * spread]
    counts = np.diff(starts, append=len(top))
    return top[starts + counts - 1], counts


def _fit_lattice(values: Floats, gaps: Floats) -> Lattice | None:
    unit_gaps = gaps[gaps < 1.5 * gaps.min()]
    indices = np.cumsum(np.rint(gaps[::-1] / unit_gaps.mean()))
    above = values[-2::-1] - values[-1]
    step = above[-1] / indices[-1]
    if np.abs(above / step - indices).max() > STEP_TOLERANCE:
        return None
    return Lattice(float(values[-1]), float(step))
