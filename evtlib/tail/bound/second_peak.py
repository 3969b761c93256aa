"""Detection of a second peak (clause 5.1), caused by twins, label errors or saturation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from evtlib.core.result import Result
from evtlib.core.units import Direction, ScoreArray, ScoreRange, ScoresLike, convert_units
from evtlib.tail.bound.dependence import PairShare, list_top_pairs
from evtlib.tail.bound.pair_maxima import PairMaxima
from evtlib.tail.bound.spacings import compute_spacings, find_band_starts
from evtlib.tail.sample import Subjects, TailSample, as_tail
from evtlib.tail.ties import RoundingIntervals, find_rounding_intervals

_MAX_LISTED = 50
_WINDOW_SIZES = (1, 2, 3, 5)  # in bands of ranks
_SIGNIFICANCE = 5e-4  # per window; low because many windows are tested
_TOP_SIGNIFICANCE = 5e-3  # for the top ranks, where a missed peak costs most
_TOP_RANKS = 5
_NULL_SPACING_RATIO = 1.5  # growth of spacings between adjacent windows in a heavy tail
_MIN_SPACING_RATIO = 2.5  # mean spacing in a gap / mean spacing below it
_MIN_REFERENCE_SCORES = 30  # scores below a window that it is compared with


@dataclass(frozen=True)
class SecondPeak(Result):
    """A group of top scores that is separate from the tail.

    Attributes
    ----------
    kind
        "cluster" beyond a gap, or "pile_up" (a point mass) at the most similar value.
    scores
        Number of scores in the peak.
    range
        Minimum and maximum score of the peak.
    highest
        Up to 50 of its most similar scores.
    pairs
        Up to 50 subject pairs with the most scores in the peak.
    """

    kind: Literal["cluster", "pile_up"]
    scores: int
    range: ScoreRange
    highest: ScoreArray
    pairs: list[PairShare]


@convert_units
def find_second_peak(
    nonmated: ScoresLike | TailSample,
    subjects: Subjects | None = None,
    *,
    direction: Direction | None = None,
) -> SecondPeak | None:
    """Return the cluster or point mass beyond the tail, or None."""
    sample = as_tail(nonmated, subjects)
    top = sample.modelled_scores
    if len(top) <= _MIN_REFERENCE_SCORES:
        return None
    # The correlated scores of one subject pair resemble a peak, so only its maximum is tested.
    intervals = find_rounding_intervals(PairMaxima.from_sample(sample).values)
    below_gap = _find_score_below_gap(intervals)
    if below_gap is None and not _has_point_mass(intervals):
        return None
    peak = top[top >= intervals.values[0]] if below_gap is None else top[top > below_gap]
    return SecondPeak(
        kind="pile_up" if below_gap is None else "cluster",
        scores=len(peak),
        range=(float(peak[-1]), float(peak[0])),
        highest=peak[:_MAX_LISTED],
        pairs=list_top_pairs(sample, len(peak), _MAX_LISTED),
    )


def _find_score_below_gap(intervals: RoundingIntervals) -> float | None:
    """Return the score below the widest gap in the most significantly sparse window."""
    spacings = compute_spacings(intervals)
    if not len(spacings.rank):
        return None
    rank = np.append(0, spacings.rank)
    remaining_length = np.append(
        np.cumsum(spacings.length[::-1])[::-1], 0
    )  # summed upward for precision
    starts = find_band_starts(spacings.rank)
    first = np.concatenate([starts[:-bands] for bands in _WINDOW_SIZES])
    last = np.concatenate([starts[bands:] for bands in _WINDOW_SIZES])
    reference_end = np.searchsorted(rank, 3 * rank[last] + _MIN_REFERENCE_SCORES)
    first, last, reference_end = (
        ends[reference_end < len(rank)] for ends in (first, last, reference_end)
    )
    window_count, reference_count = rank[last] - rank[first], rank[reference_end] - rank[last]
    window_length, reference_length = (
        remaining_length[first] - remaining_length[last],
        remaining_length[last] - remaining_length[reference_end],
    )
    p_values = special.betainc(
        reference_count,
        window_count,
        reference_length / (reference_length + window_length / _NULL_SPACING_RATIO),
    )
    significance = np.where(rank[last] <= _TOP_RANKS, _TOP_SIGNIFICANCE, _SIGNIFICANCE)
    significant = np.flatnonzero(
        (p_values < significance)
        & (window_length / window_count > _MIN_SPACING_RATIO * reference_length / reference_count)
    )
    if not len(significant):
        return None
    best = significant[np.argmin(p_values[significant])]
    widest = np.argmax((spacings.length / spacings.count)[first[best] : last[best]])
    return float(intervals.values[first[best] + widest + 1])


def _has_point_mass(intervals: RoundingIntervals) -> bool:
    """Return whether the largest value is too frequent for a decreasing density."""
    if not intervals.grouped:
        return bool(intervals.counts[0] >= 3 * np.median(intervals.counts[:20]))
    return bool(
        special.betainc(intervals.counts[0], intervals.counts[1] + 1, 0.5) < _TOP_SIGNIFICANCE
    )
