"""The extrapolated FMR and its limits, from the scale model of the pair maxima."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from evtlib.core.errors import NoFit
from evtlib.core.result import Floats, Result
from evtlib.core.units import Score
from evtlib.tail.binomial import get_tail_probability
from evtlib.tail.bound.design_effect import DesignEffect
from evtlib.tail.bound.measured_coverage import MEASURED_COVERAGE, SUBJECT_DEPTH
from evtlib.tail.bound.pair_maxima import MIN_PAIRS, PairMaxima
from evtlib.tail.bound.scale_model import HAZARD_STEP, Prior, ScaleModel, fit_scale_model
from evtlib.tail.bound.spacings import compute_spacings, merge_into_bands
from evtlib.tail.sample import TailSample
from evtlib.tail.ties import RoundingIntervals

_MAX_TAIL_FRACTION = 0.16  # of all pairs
_ANCHOR_MATCHES = 30  # the rate is counted with at least this many false matches
_ANCHOR_PAIRS = 10  # and this many matching pairs

# These and the calibrations were chosen with `benchmarks.scoreboard`, for coverage first and
# tightness second.
_STANDARD_ERROR_FACTOR = 1.05  # the normal approximation is too narrow for heavy tails
_CLUSTER_SIZE_SD_SHARE = 0.5  # the limits are multiplied, and their errors rarely coincide


class _Calibration(NamedTuple):
    prior: Prior
    subject_weight: float  # multiplies the variance due to subject effects
    population_sd: float  # of ln FMR, for types of subject that the test lacks
    depth: float  # expected matching pairs at which the bound stops falling


_WITHOUT_IDS = _Calibration(Prior(c=0.45, x=2.5, b=0.25), 0.0, 0.0, MEASURED_COVERAGE.depth)
# The top pairs of a real test often end abruptly by chance. A narrow prior of x keeps the model
# from reading that as an end point.
_WITH_BOTH_IDS = _Calibration(Prior(c=2.0, x=0.4, b=0.1), 0.3, 0.195, SUBJECT_DEPTH)
# The known side's variance must also represent the other side's, and that of the pairs.
_WITH_ONE_ID = _WITH_BOTH_IDS._replace(subject_weight=2.0)


@dataclass(frozen=True)
class TailFit(Result):
    """The fitted tail model behind the claim.

    Attributes
    ----------
    scores
        Number of values fitted: top scores, or the most similar scores of top subject pairs.
    threshold
        Score at which the fitted tail starts.
    anchor
        Score at which the model replaces counting.
    anchor_matches
        Number of false matches at `anchor`.
    scale
        Score change at `anchor` that reduces the FMR by a factor of e.
    shape
        Shape of the GP distribution that matches the model at the end of the data.
    coefficients
        The coefficients c, x and b of the log scale.
    unit
        What each fitted value represents.
    cluster_size
        False matches per matching unit at `anchor`.
    """

    scores: int
    threshold: Score
    anchor: Score
    anchor_matches: int
    scale: float
    shape: float
    coefficients: Floats
    unit: Literal["comparison", "subject_pair"] = "comparison"
    cluster_size: float = 1.0


class Quantiles(NamedTuple):
    """The continuous `scores` at which the FMR falls to each of `rates`."""

    scores: Floats
    rates: Floats


@dataclass(frozen=True)
class TailModel:
    """The FMR beyond the anchor, with its limits."""

    fit: TailFit
    scale_model: ScaleModel
    intervals: RoundingIntervals  # of the fitted values
    subject_variance: float  # relative variance of the number of matching pairs
    estimate: Quantiles
    lower: Quantiles
    upper: Quantiles
    min_upper: float  # the upper limit at the validated depth


def fit_tail(
    sample: TailSample,
    maxima: PairMaxima,
    intervals: RoundingIntervals,
    effect: DesignEffect,
    confidence: float,
) -> TailModel:
    """Fit the model to `maxima`, given the rounding `intervals` of all modelled scores."""
    if len(maxima.values) <= _ANCHOR_PAIRS:
        raise NoFit(f"the tail model needs more than {_ANCHOR_PAIRS} pairs among the top scores")
    calibration = _select_calibration(sample)
    intervals = maxima.select_intervals(intervals)
    pair_count = min(maxima.pair_count, sample.informative_count)
    bands = merge_into_bands(compute_spacings(intervals), _MAX_TAIL_FRACTION * pair_count)
    matches = maxima.count_matches(bands.rank)
    weight = 1 / (
        1 + calibration.subject_weight * bands.rank * effect.get_subject_variance(matches)
    )
    model = fit_scale_model(bands, pair_count, weight, calibration.prior)

    is_extrapolated = (matches < _ANCHOR_MATCHES) | (bands.rank < _ANCHOR_PAIRS)
    anchor = min(int(is_extrapolated.sum()), len(matches) - 1)
    ranks, quantiles, scale = model.extrapolate(anchor)
    subject_variance = float(effect.get_subject_variance(matches[anchor]))
    variance = (
        model.compute_variance(anchor) + scale**2 * subject_variance * calibration.subject_weight
    )
    z = -special.ndtri(get_tail_probability(confidence))
    half_width = z * (_STANDARD_ERROR_FACTOR + 1 / np.sqrt(bands.rank[-1])) * np.sqrt(variance)
    lower, upper = np.maximum.accumulate([quantiles - half_width, quantiles + half_width], axis=1)

    # Clusters shrink as the threshold rises, towards one score. The upper limit keeps their size.
    sizes = maxima.get_cluster_sizes(MIN_PAIRS)
    size_sd = sizes.std() / sizes.mean() / np.sqrt(len(sizes))
    upper_size = sizes.mean() * np.exp(
        z * (_CLUSTER_SIZE_SD_SHARE * size_sd + calibration.population_sd)
    )

    anchor_score = maxima.values[bands.rank[anchor] - 1]
    anchor_matches = int(sample.tally.at_or_above(anchor_score))
    end = np.count_nonzero(ranks > 1)
    fit = TailFit(
        scores=int(bands.rank[-1]),
        threshold=float(bands.edge[-1]),
        anchor=float(anchor_score),
        anchor_matches=anchor_matches,
        scale=float(scale[0]),
        shape=float(np.log(scale[end + 1] / scale[end]) / HAZARD_STEP),
        coefficients=model.coefficients[1:],
        unit="comparison" if sample.probe is None else "subject_pair",
        cluster_size=float(anchor_matches / bands.rank[anchor]),
    )
    rates = ranks / sample.total
    return TailModel(
        fit=fit,
        scale_model=model,
        intervals=intervals,
        subject_variance=subject_variance,
        estimate=Quantiles(quantiles, rates * fit.cluster_size),
        lower=Quantiles(lower, rates),
        upper=Quantiles(upper, rates * upper_size),
        min_upper=float(calibration.depth * sizes.mean() / sample.total),
    )


def _select_calibration(sample: TailSample) -> _Calibration:
    if sample.ref is None:
        return _WITHOUT_IDS
    return _WITH_ONE_ID if sample.probe is None else _WITH_BOTH_IDS
