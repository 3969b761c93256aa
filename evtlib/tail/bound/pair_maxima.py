"""Declustering: the most similar score of each subject pair.

A real tail comes from a few similar pairs of subjects, each with many correlated scores. Their
maxima are nearly independent, so the tail model is fitted to those. The number of false matches is
then the number of matching pairs times the mean cluster size.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from evtlib.core.result import Floats, Ints
from evtlib.tail.sample import TailSample
from evtlib.tail.ties import RoundingIntervals

MIN_PAIRS = 30  # matching pairs from which cluster sizes and design effects are estimated


@dataclass(frozen=True)
class PairMaxima:
    """The clusters among the modelled scores.

    Attributes
    ----------
    scores
        The modelled scores, descending.
    clusters
        A code for each score's subject pair. Without both subject ids, each distinct comparison
        is a cluster.
    is_maximum
        Whether each score is the first of its cluster.
    pair_count
        Number of clusters in the whole test. With subject ids, an upper bound.
    """

    scores: Floats
    clusters: Ints
    is_maximum: NDArray[np.bool_]
    pair_count: float

    @classmethod
    def from_sample(cls, sample: TailSample) -> Self:
        scores = sample.modelled_scores
        if sample.probe is None or sample.subject_totals is None:
            repeat_count = detect_repeat_count(sample)
            clusters, position = np.divmod(np.arange(len(scores)), repeat_count)
            return cls(scores, clusters, position == 0, sample.total / repeat_count)
        _, first_rows, clusters = np.unique(
            encode_pairs(sample, len(scores)), return_index=True, return_inverse=True
        )
        is_maximum = np.zeros(len(scores), bool)
        is_maximum[first_rows] = True
        subject_count = np.count_nonzero(sample.subject_totals)
        pair_count = min(subject_count * (subject_count - 1) / 2, sample.total)
        return cls(scores, clusters, is_maximum, pair_count)

    @property
    def values(self) -> Floats:
        return self.scores[self.is_maximum]

    def select_intervals(self, intervals: RoundingIntervals) -> RoundingIntervals:
        """Return the rounding `intervals` of `scores` with the counts of the maxima alone."""
        counts = np.diff(np.cumsum(self.is_maximum)[np.cumsum(intervals.counts) - 1], prepend=0)
        kept = counts > 0
        return replace(
            intervals,
            values=intervals.values[kept],
            counts=counts[kept],
            low=intervals.low[kept],
            high=intervals.high[kept],
        )

    def count_matches(self, matching_pairs: Ints | int) -> Ints:
        """Return the false matches at the lowest threshold with this many `matching_pairs`."""
        next_maximum = np.append(self.values, -np.inf)
        last_index = np.minimum(matching_pairs, len(next_maximum) - 1) - 1
        # Maxima that are tied with the last one match too.
        next_index = np.searchsorted(-next_maximum, -next_maximum[last_index], "right")
        return np.searchsorted(-self.scores, -next_maximum.take(next_index, mode="clip"))

    def get_cluster_sizes(self, matching_pairs: int) -> Ints:
        """Return the false matches of each pair at the threshold of `count_matches`."""
        sizes = np.bincount(self.clusters[: self.count_matches(matching_pairs)])
        return np.sort(sizes[sizes > 0])


def encode_pairs(sample: TailSample, row_count: int) -> Ints:
    """Return an order-independent code of the subject pair in each top row."""
    assert sample.ref is not None and sample.probe is not None
    ref, probe = sample.ref[:row_count].astype(np.int64), sample.probe[:row_count].astype(np.int64)
    return np.minimum(ref, probe) << 32 | np.maximum(ref, probe)


def detect_repeat_count(sample: TailSample) -> int:
    """Return how often every score is repeated, such as 2 for both orders of each pair."""
    counts = sample.tally.counts[-200:]
    if len(counts) < 20:
        return 1
    return max(
        repeat_count for repeat_count in range(1, 11) if np.mean(counts % repeat_count == 0) > 0.9
    )
