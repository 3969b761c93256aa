"""The ROC's convex hull. Its segments are the blocks that pool-adjacent-violators (PAV) finds."""

from dataclasses import dataclass

import numpy as np

from evtlib.core.result import Floats
from evtlib.lr.weighted_sample import WeightedSample, find_run_starts

_STRIDE = 24  # of the first, coarse pass


@dataclass(frozen=True)
class RocHull:
    """Points of the ROC: thresholds from -inf to inf, and each class's fraction below them."""

    thresholds: Floats
    mated_below: Floats
    nonmated_below: Floats

    @property
    def block_fractions(self) -> tuple[Floats, Floats]:
        """The fractions of mated and of non-mated scores between adjacent vertices."""
        return np.diff(self.mated_below), np.diff(self.nonmated_below)

    @property
    def eer(self) -> float:
        excess = self.mated_below + self.nonmated_below - 1  # FNMR - FMR
        return float(np.interp(0, excess, self.mated_below))

    def compute_cross_entropy(self, prior: float = 0.5) -> float:
        """Return the cross-entropy in bits after the optimal monotone calibration."""
        mated, nonmated = self.block_fractions
        joint = np.array([prior * mated, (1 - prior) * nonmated])
        joint = joint[:, (joint > 0).all(axis=0)]
        return float((joint * np.log2(joint.sum(axis=0) / joint)).sum())


def fit_isotonic(values: Floats, weights: Floats) -> Floats:
    """Return the non-decreasing sequence closest to `values` in weighted least squares."""
    from scipy.optimize import isotonic_regression

    return isotonic_regression(values, weights=weights).x


def compute_convex_hull(mated: WeightedSample, nonmated: WeightedSample) -> RocHull:
    """Return the exact hull. Vertices lie at mated scores; a coarse pass excludes most of those."""
    candidates = mated.values
    if len(candidates) > 100 * _STRIDE:
        coarse = _compute_roc_points(candidates[::_STRIDE], mated, nonmated)
        candidates = _find_vertex_candidates(coarse, candidates)
    return _select_vertices(_compute_roc_points(candidates, mated, nonmated))


def _compute_roc_points(
    thresholds: Floats, mated: WeightedSample, nonmated: WeightedSample
) -> RocHull:
    distinct = thresholds[find_run_starts(thresholds)]
    mated_below, nonmated_below = (
        np.concatenate([[0], sample.count_below(distinct) / sample.total, [1]])
        for sample in (mated, nonmated)
    )
    return RocHull(np.concatenate([[-np.inf], distinct, [np.inf]]), mated_below, nonmated_below)


def _select_vertices(points: RocHull) -> RocHull:
    mated, nonmated = points.block_fractions
    total = mated + nonmated
    occupied = np.flatnonzero(total > 0)
    posterior = fit_isotonic(mated[occupied] / total[occupied], total[occupied])
    # An increase within the rounding error is not a vertex.
    starts = 1 + np.flatnonzero(np.diff(posterior) > 1e-9 * posterior[1:] * (1 - posterior[:-1]))
    kept = np.concatenate([[0], occupied[starts], [len(total)]])
    return RocHull(points.thresholds[kept], points.mated_below[kept], points.nonmated_below[kept])


def _find_vertex_candidates(coarse: RocHull, mated: Floats) -> Floats:
    """Return the mated scores that can be vertices.

    Between two coarse points the ROC lies in their bounding box, so it has a vertex there only
    if the corner of the box is on or outside the coarse hull.
    """
    coarse_hull = _select_vertices(coarse)
    hull_height = np.interp(
        coarse.mated_below[:-1], coarse_hull.mated_below, coarse_hull.nonmated_below
    )
    boxes = np.flatnonzero(
        (coarse.nonmated_below[1:] >= hull_height) & (coarse.block_fractions[1] > 0)
    )
    first = np.searchsorted(mated, coarse.thresholds[boxes], side="right")
    sizes = np.maximum(np.searchsorted(mated, coarse.thresholds[boxes + 1]) - first, 0)
    indices = np.arange(sizes.sum()) + np.repeat(first - (np.cumsum(sizes) - sizes), sizes)
    return np.sort(np.concatenate([mated[indices], coarse_hull.thresholds[1:-1], mated[-1:]]))
