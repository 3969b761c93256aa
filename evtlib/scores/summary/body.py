"""The body of a large class, below its tail: a thinned histogram and a systematic sample of rows.

Scores here are signed so that the tail is the high end. A body is one histogram for each cell.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from evtlib.core.result import Floats, Ints
from evtlib.scores.histogram import Bins
from evtlib.scores.rows import Mask, mark_run_starts


def truncate_bins(bins: Bins, cutoff: float, count_above: int) -> Bins:
    """Remove the `count_above` scores above `cutoff`, which may lie inside a bin."""
    body = bins[: np.searchsorted(bins.low, cutoff, "right")]
    if not len(body.counts) or body.high[-1] <= cutoff:
        return body
    counts = body.counts.copy()
    counts[-1] -= count_above - bins[len(counts) :].total
    return Bins(body.low, np.minimum(body.high, cutoff), counts)


def thin_histogram(
    bodies: list[Bins], thresholds: Sequence[float], max_bins: int
) -> tuple[Floats, Ints, int]:
    """Return values, counts, and the most by which they overcount the scores above any threshold.

    Scores are only moved up, and never onto or past one of `thresholds`.
    """
    if not any(body.total for body in bodies):
        return np.zeros(0), np.zeros(0, np.int64), 0
    error = sum(int(body.counts[body.low < body.high].max(initial=0)) for body in bodies)
    values = np.concatenate([body.high for body in bodies])
    counts = np.concatenate([body.counts for body in bodies])
    order = np.argsort(values, kind="stable")
    values, counts = _merge_runs(values[order], counts[order], mark_run_starts(values[order]))
    if len(values) <= max_bins:
        return values, counts, error
    ranks = np.cumsum(counts)
    step = -(-int(ranks[-1]) // max_bins)
    large = np.flatnonzero(counts >= step)
    cuts = [np.searchsorted(values, thresholds, side) for side in ("left", "right")]
    cuts += [np.searchsorted(ranks, np.arange(0, ranks[-1], step), "right"), large, large + 1]
    is_start = np.zeros(len(values) + 1, bool)
    is_start[np.concatenate([*cuts, [1]])] = True  # the least score keeps its value
    return *_merge_runs(values, counts, is_start[:-1]), error + 2 * step


def sample_body(
    bodies: list[Bins], pools: list[Floats], max_count: int
) -> Iterator[tuple[Floats, Ints]]:
    """Yield each cell's scores at evenly spaced ranks, and an index into its pool for each.

    If the pool has every row, these are real rows. Otherwise a score is exact to within its bin,
    and takes the ids of the pool's row with the nearest score.
    """
    total = sum(body.total for body in bodies)
    count = min(max_count, total)
    ranks = ((np.arange(count) + 0.5) * (total / max(count, 1))).astype(np.int64)
    for body, pool in zip(bodies, pools, strict=True):
        own, ranks = ranks[ranks < body.total], ranks[ranks >= body.total] - body.total
        ends = np.cumsum(body.counts)
        index = np.searchsorted(ends, own, "right")
        bins = body[index]
        if not len(pool):
            yield bins.high, np.zeros(len(own), np.int64)
            continue
        first, last = np.searchsorted(pool, bins.low), np.searchsorted(pool, bins.high, "right")
        offsets = (own - ends[index] + bins.counts) * (last - first) // bins.counts
        nearest = np.minimum(first + offsets, len(pool) - 1)
        yield np.clip(pool[nearest], bins.low, bins.high), nearest


def _merge_runs(values: Floats, counts: Ints, is_start: Mask) -> tuple[Floats, Ints]:
    starts = np.flatnonzero(is_start)
    return values[np.append(starts[1:], len(values)) - 1], np.add.reduceat(counts, starts)
