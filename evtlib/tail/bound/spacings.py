"""Spacings between the top scores, grouped into bands of ranks.

The spacing below the j-th highest score, times j, is approximately exponential. Its mean is the
tail's local scale: the score increase that divides the FMR by e.
"""

from dataclasses import dataclass

import numpy as np

from evtlib.core.result import Floats, Ints
from evtlib.tail.ties import RoundingIntervals

_BAND_RATIO = 1.35


@dataclass(frozen=True)
class Spacings:
    """Bands of scores, in descending order.

    `rank` counts the scores at or above a band's lower `edge`, and `count` those within the
    band. `exposure` is the survival-analysis exposure: the distance inside the band, summed over
    all scores, below their rounding intervals. `width` is the intervals' mean width, 0 if
    continuous.
    """

    rank: Ints
    count: Ints
    exposure: Floats
    width: Floats
    log_rank: Floats  # at the band's midpoint
    edge: Floats

    @property
    def length(self) -> Floats:
        """Exposure up to the interval midpoints: about `count` times the local scale."""
        return self.exposure + self.count * self.width / 2


def compute_spacings(intervals: RoundingIntervals) -> Spacings:
    """Return one band per distinct score, omitting the last if scores are continuous."""
    selected = slice(None) if intervals.grouped else slice(-1)
    gap = np.append(intervals.low[:-1] - intervals.high[1:], 0)[selected]
    count, low, width = (
        intervals.counts[selected],
        intervals.low[selected],
        (intervals.high - intervals.low)[selected],
    )
    rank = np.cumsum(count)
    log_rank = np.log((rank + 0.5) * (rank - count + 0.5)) / 2
    exposure = rank * gap + (rank - count) * width
    return Spacings(rank, count, exposure, width, log_rank, low - gap / 2)


def find_band_starts(ranks: Ints) -> Ints:
    """Return indices that split ascending `ranks` into bands of equal log width."""
    return np.flatnonzero(np.diff(np.log(ranks) // np.log(_BAND_RATIO), prepend=-1))


def merge_into_bands(spacings: Spacings, max_rank: float) -> Spacings:
    """Merge the spacings up to `max_rank`, and at least five of them, into bands."""
    selected = min(
        max(int(np.searchsorted(spacings.rank, max_rank, side="right")), 5), len(spacings.rank)
    )
    starts = find_band_starts(spacings.rank[:selected])
    ends = np.append(starts[1:], selected) - 1

    def sum_by_band(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values[:selected], starts)

    count = sum_by_band(spacings.count)
    width, log_rank = (
        sum_by_band(v * spacings.count) / count for v in (spacings.width, spacings.log_rank)
    )
    return Spacings(
        spacings.rank[ends],
        count,
        sum_by_band(spacings.exposure),
        width,
        log_rank,
        spacings.edge[ends],
    )
