"""Isotonic calibration by pool-adjacent-violators (PAV)."""

import numpy as np

from evtlib.lr.calibrators.raw_maps import Steps
from evtlib.lr.roc import compute_convex_hull
from evtlib.lr.weighted_sample import WeightedSample


def fit_pav(mated: WeightedSample, nonmated: WeightedSample) -> Steps:
    """Fit the isotonic map, whose blocks are the segments of the ROC's convex hull."""
    hull = compute_convex_hull(mated, nonmated)
    lowest = np.append(min(mated.values[0], nonmated.values[0]), hull.thresholds[1:-1])
    highest = lowest
    for sample in (mated, nonmated):
        ends = np.append(np.searchsorted(sample.values, lowest[1:]), len(sample))
        highest = np.maximum(highest, np.where(ends > 0, sample.values[ends - 1], -np.inf))
    edges, first = np.unique(np.column_stack([lowest, highest]), return_index=True)
    mated_fraction, nonmated_fraction = hull.block_fractions
    return Steps(edges, (mated_fraction / (mated_fraction + nonmated_fraction))[first // 2])
