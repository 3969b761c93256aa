"""Calibration by Gaussian kernel density estimation, in linear time."""

import numpy as np

from evtlib.core.errors import InputError
from evtlib.lr.calibrators.densities import (
    BINS_PER_BANDWIDTH,
    MAX_UNBINNED_COUNT,
    Kernels,
    require_variance,
)
from evtlib.lr.calibrators.raw_maps import DensityRatio
from evtlib.lr.weighted_sample import WeightedSample, as_numbers


def fit_kernels(scores: WeightedSample, bandwidth: float | None = None) -> Kernels:
    """Fit a kernel density. The default bandwidth is Silverman's, SD * (4 / 3n)^(1/5)."""
    if bandwidth is None:
        bandwidth = float(np.sqrt(scores.moments.variance) * (4 / (3 * scores.total)) ** 0.2)
    if len(scores) > MAX_UNBINNED_COUNT:
        scores = scores.bin_values(bandwidth / BINS_PER_BANDWIDTH)
    return Kernels(scores.values, scores.counts / scores.total, bandwidth)


def fit_kde(
    mated: WeightedSample, nonmated: WeightedSample, bandwidths: tuple[float, float] | None = None
) -> DensityRatio:
    """Fit a kernel density to each class. `bandwidths` replaces Silverman's rule."""
    if bandwidths is None:
        require_variance(mated, nonmated)
        return DensityRatio(fit_kernels(mated), fit_kernels(nonmated))
    widths = as_numbers(bandwidths, "bandwidths")
    if widths.shape != (2,) or not ((widths > 0) & (widths < np.inf)).all():
        raise InputError(f"bandwidths must be two positive numbers, not {bandwidths!r}")
    return DensityRatio(fit_kernels(mated, bandwidths[0]), fit_kernels(nonmated, bandwidths[1]))
