"""The diagnostic plots (clause 8.2) and goodness-of-fit test (5.5) of the claim's model."""

import numpy as np
from scipy import special

from evtlib.core.result import Floats, Ints
from evtlib.tail.bound.tail_model import Quantiles, TailModel
from evtlib.tail.diagnostics import (
    DensityPlot,
    Diagnostics,
    ProbabilityPlot,
    QuantilePlot,
    ReturnLevelPlot,
)
from evtlib.tail.goodness_of_fit import Fitness
from evtlib.tail.sample import TailSample

_BAND_HALF_WIDTH = 3.0  # in standard deviations
_MAX_DEPARTURE = 15  # replaces an infinite departure
_MAX_TESTED_RANK = 100  # the top right of the Q-Q plot, where the extrapolation starts
_POINT_COUNT = 60
_BAR_COUNT = 30


def diagnose_model(model: TailModel, sample: TailSample, confidence: float) -> Diagnostics:
    """Compare the fitted values with the model, integrated from the start of the fitted tail.

    The model's expected count above the j-th highest value is a Gamma(j) variable, with its
    variance multiplied by the design effect. Tied values span the ranks first..last.
    """
    intervals, size = model.intervals, model.fit.scores
    ranks, quantiles, _ = model.scale_model.extrapolate(-1)
    log_ranks = np.log(np.append(size + 0.5, ranks))
    quantiles = np.append(model.fit.threshold, quantiles)

    def get_expected_count(scores: Floats) -> Floats:
        return np.exp(np.interp(scores, quantiles, log_ranks))

    def get_quantile(counts: Floats) -> Floats:
        return np.interp(-np.log(counts.clip(1e-300)), -log_ranks, quantiles)

    cumulative = np.cumsum(intervals.counts)
    selected_ranks = np.rint(
        [np.geomspace(1, size, _POINT_COUNT), np.linspace(1, size, _POINT_COUNT)]
    )
    points = np.unique(np.searchsorted(cumulative, selected_ranks))
    values, low, high = intervals.values[points], intervals.low[points], intervals.high[points]
    last = cumulative[points]
    first = last - intervals.counts[points] + 1
    factor = 1 + model.subject_variance * np.minimum(first, _MAX_TESTED_RANK)
    at_low, at_high = get_expected_count(low), get_expected_count(high)
    p_higher = special.gammainc(last / factor, at_low / factor)
    p_lower = special.gammaincc(first / factor, at_high / factor)

    side_probability = special.ndtr(-_BAND_HALF_WIDTH)
    lower = get_quantile(factor * special.gammainccinv(first / factor, side_probability))
    upper = get_quantile(factor * special.gammaincinv(last / factor, side_probability))
    middle = (first + last) / 2

    return Diagnostics(
        fitness=_check_goodness_of_fit(values, first, last, p_higher, p_lower),
        size=size,
        confidence=confidence,
        probability=ProbabilityPlot(
            1 - middle / (size + 1), 1 - (at_low + at_high) / 2 / (size + 1)
        ),
        quantile=QuantilePlot(
            get_quantile(middle), values, lower - (high - values), upper + (values - low), first
        ),
        return_level=_compute_return_levels(model, sample),
        density=_compute_density(model, quantiles, np.exp(log_ranks)),
    )


def _check_goodness_of_fit(
    values: Floats, first: Ints, last: Ints, p_higher: Floats, p_lower: Floats
) -> Fitness:
    p_values = np.minimum(p_higher, p_lower)[first <= _MAX_TESTED_RANK]
    departures = (-special.ndtri(p_values) / _BAND_HALF_WIDTH).clip(0, _MAX_DEPARTURE)
    worst = departures.argmax()
    is_higher = p_higher[worst] < p_lower[worst]
    return Fitness(
        fit=bool(departures[worst] <= 1),
        departure=float(departures[worst]),
        rank=int(last[worst] if is_higher else first[worst]),
        score=float(values[worst]),
        side="higher" if is_higher else "lower",
        checked=len(departures),
        outside=int(np.count_nonzero(departures > 1)),
    )


def _compute_return_levels(model: TailModel, sample: TailSample) -> ReturnLevelPlot:
    """Return the threshold for each 1 / FMR from the anchor to the validated depth."""
    max_rate = model.lower.rates[0]
    rates = np.geomspace(max_rate, min(model.min_upper, max_rate / 10), _POINT_COUNT)

    def get_levels(quantiles: Quantiles) -> Floats:
        return np.interp(-np.log(rates), -np.log(quantiles.rates), quantiles.scores)

    ranks = np.unique(np.geomspace(1, model.fit.anchor_matches, _POINT_COUNT).round().astype(int))
    return ReturnLevelPlot(
        1 / rates,
        get_levels(model.estimate),
        get_levels(model.lower),
        get_levels(model.upper),
        sample.total / ranks,
        sample.top[ranks - 1],
    )


def _compute_density(model: TailModel, quantiles: Floats, expected_counts: Floats) -> DensityPlot:
    intervals, size = model.intervals, model.fit.scores
    # Bar edges are lower edges of rounding intervals, so that no bar splits tied scores.
    edges = np.linspace(model.fit.threshold, intervals.high[0] + intervals.step / 2, _BAR_COUNT + 1)
    edges = np.unique(intervals.get_lower_edges(edges))
    counts = np.histogram(intervals.values, edges, weights=intervals.counts)[0]
    is_drawn = quantiles <= edges[-1]
    quantiles, expected_counts = quantiles[is_drawn], expected_counts[is_drawn]
    widths = np.diff(quantiles).clip(np.spacing(np.abs(quantiles[1:])))
    return DensityPlot(
        edges,
        counts / size / np.diff(edges),
        quantiles[:-1] + widths / 2,
        -np.diff(expected_counts) / widths / size,
    )
