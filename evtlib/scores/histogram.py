"""A histogram that merges exactly, so that neither row order nor batching changes it.

Scores share a bin if their float64 bits agree except for the last `shift`, and `shift` is the least
that keeps the bin count within the limit. That needs no range in advance, and suits any unit.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evtlib.core.result import Floats, Ints
from evtlib.scores.rows import get_float_bits, mark_run_starts

EXACT_END_COUNT = 16  # distinct values at each end with a bin each: failure codes are among them


@dataclass(frozen=True)
class Bins:
    """Ascending bins. `low` and `high` are the least and the greatest score in each."""

    low: Floats
    high: Floats
    counts: Ints
    shift: int = 0

    @classmethod
    def from_counts(cls, values: NDArray, counts: NDArray) -> "Bins":
        """Return a bin for each value, in the given order, which `merge_bins` sorts."""
        return cls(values.astype(float), values.astype(float), counts.astype(np.int64))

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    def __getitem__(self, index: slice | np.ndarray) -> "Bins":
        return Bins(self.low[index], self.high[index], self.counts[index], self.shift)

    def remove_values(self, values: Sequence[float]) -> "Bins":
        return self[~np.isin(self.low, values)]

    def apply_sign(self, sign: int) -> "Bins":
        return self if sign > 0 else Bins(-self.high, -self.low, self.counts, self.shift)[::-1]

    def compute_spread(self) -> float:
        """Return the width of the middle 99.8% of the scores, or of all if that is 0."""
        if not self.total:
            return 0.0
        ranks = np.array([0.001, 0.999]) * self.total
        first, last = np.searchsorted(np.cumsum(self.counts), ranks)
        return float(self.high[last] - self.low[first] or self.high[-1] - self.low[0])


def bin_scores(
    scores: NDArray, max_bins: int, exact_values: Sequence[float] = (), shift: int = 0
) -> Bins:
    """Bin `scores`. Each of `exact_values` has its own bin."""
    values = np.sort(scores)
    starts, shift = _find_bin_starts(values, max_bins, exact_values, shift)
    ends = np.append(starts[1:], len(values))[: len(starts)]
    return Bins(values[starts].astype(float), values[ends - 1].astype(float), ends - starts, shift)


def merge_bins(parts: Sequence[Bins], max_bins: int, exact_values: Sequence[float] = ()) -> Bins:
    parts = [Bins.from_counts(np.empty(0), np.empty(0)), *parts]
    low = np.concatenate([part.low for part in parts])
    order = np.argsort(low, kind="stable")
    high = np.concatenate([part.high for part in parts])[order]
    counts = np.concatenate([part.counts for part in parts])[order]
    low = low[order]
    starts, shift = _find_bin_starts(low, max_bins, exact_values, max(p.shift for p in parts))
    high, counts = np.maximum.reduceat(high, starts), np.add.reduceat(counts, starts)
    return Bins(low[starts], high, counts, shift)


def _find_bin_starts(
    values: NDArray, max_bins: int, exact_values: Sequence[float], shift: int
) -> tuple[Ints, int]:
    """Return the index at which each bin starts in the sorted `values`, and the new shift."""
    if not len(values):
        return np.empty(0, np.int64), shift
    bits = get_float_bits(values)
    changed_bits = bits[1:] ^ bits[:-1]
    steps = np.flatnonzero(changed_bits >= np.uint64(1 << shift))
    if len(steps) >= max_bins:
        shift = int(np.partition(changed_bits[steps], -max_bins)[-max_bins]).bit_length()
        steps = steps[changed_bits[steps] >= np.uint64(1 << shift)]
    isolated = np.array([*_list_end_values(values), *exact_values], float)
    with np.errstate(over="ignore"):
        nearest = isolated.astype(values.dtype)  # a search with wider floats would copy `values`
    left, right = (np.searchsorted(values, nearest, side) for side in ("left", "right"))
    cuts = [np.where(nearest < isolated, right, left), np.where(nearest > isolated, left, right)]
    starts = np.sort(np.concatenate([steps + 1, *cuts]), kind="stable")
    return starts[mark_run_starts(starts) & (starts < len(values))], shift


def _list_end_values(values: NDArray) -> list[float]:
    lows, highs = [values[0]], [values[-1]]
    for _ in range(EXACT_END_COUNT - 1):
        lows.append(values[min(values.searchsorted(lows[-1], "right"), len(values) - 1)])
        highs.append(values[max(values.searchsorted(highs[-1]) - 1, 0)])
    return lows + highs
