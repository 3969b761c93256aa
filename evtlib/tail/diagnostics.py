"""Data for the four diagnostic plots of clause 8.2: of GP exceedances or rGEV block maxima."""

from dataclasses import dataclass

import numpy as np

from evtlib.core.result import Floats, Ints, Result
from evtlib.core.units import ScoreArray, convert_units
from evtlib.tail.blocks import FittedScores
from evtlib.tail.goodness_of_fit import (
    Fitness,
    RankedPoints,
    check_goodness_of_fit,
    compute_qq_band,
    select_ranked_points,
)
from evtlib.tail.monte_carlo import (
    DEFAULT_MODEL_COUNT,
    compute_percentile_limits,
    sample_parameters,
)
from evtlib.tail.poisson_process.fitted_model import Fit, FittedModel

_CURVE_POINTS = 100
_MAX_BINS = 40
_MAX_PERIOD_FACTOR = 100  # times the longest observed return period


@dataclass(frozen=True)
class ProbabilityPlot(Result):
    """Points of the P-P plot.

    Attributes
    ----------
    empirical, model
        Empirical and modelled probability of a less similar score.
    """

    empirical: Floats
    model: Floats


@dataclass(frozen=True)
class QuantilePlot(Result):
    """Points of the Q-Q plot, most similar score first.

    Attributes
    ----------
    model, observed
        Modelled and observed quantiles.
    lower, upper
        The less and the more similar edge of the goodness-of-fit band.
    rank
        Rank of each point; 1 is the most similar.
    """

    model: ScoreArray
    observed: ScoreArray
    lower: ScoreArray
    upper: ScoreArray
    rank: Ints


@dataclass(frozen=True)
class ReturnLevelPlot(Result):
    """Return levels against the return period, which is 1 / FMR.

    Attributes
    ----------
    period, level
        Return periods in comparisons, and the modelled level at each.
    lower, upper
        The less and the more similar edge of the Monte Carlo band.
    observed_period, observed
        Return periods and levels of the observed scores.
    """

    period: Floats
    level: ScoreArray
    lower: ScoreArray
    upper: ScoreArray
    observed_period: Floats
    observed: ScoreArray


@dataclass(frozen=True)
class DensityPlot(Result):
    """A histogram with the modelled density.

    Attributes
    ----------
    edges, observed
        Bin edges, and the observed density in each bin.
    scores, model
        A grid of scores, and the modelled density at each.
    """

    edges: ScoreArray
    observed: Floats  # the density between each pair of edges
    scores: ScoreArray
    model: Floats


@dataclass(frozen=True)
class Diagnostics(Result):
    """The goodness-of-fit result and the data of the four diagnostic plots.

    Attributes
    ----------
    fitness
        The goodness-of-fit result.
    size
        Number of exceedances or blocks.
    confidence
        Confidence level of the return level band.
    probability, quantile, return_level, density
        Data of each plot.
    """

    fitness: Fitness
    size: int
    confidence: float
    probability: ProbabilityPlot
    quantile: QuantilePlot
    return_level: ReturnLevelPlot
    density: DensityPlot


@convert_units
def diagnose(
    fit: Fit, nonmated: FittedScores, confidence: float = 0.95, seed: int = 1
) -> Diagnostics:
    """Test a model's goodness of fit and compute its diagnostic plots.

    Parameters
    ----------
    fit : GpFit or RgevFit
        The fitted model, which determines the direction of all scores.
    nonmated : array_like, TailSample or Blocks
        The scores that `fit` was fitted to.
    confidence : float
        Level of the return level band. The goodness-of-fit test does not depend on it.
    seed : int
        Seed of the random number generator.

    Returns
    -------
    Diagnostics
        Input for `plots.diagnostics`; `fitness.fit` is the test's outcome.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> scores = np.random.default_rng(1).normal(size=20_000)
    >>> fit = evtlib.fit_gp(scores, threshold=2.0)
    >>> evtlib.diagnose(fit, scores).fitness.fit
    True
    """
    model = fit.build_model(nonmated)
    points = select_ranked_points(model)
    positions = np.array([points.first, points.last]) / (model.size + 1)
    expected = model.compute_survival(
        model.intensity.compute_log_expected([points.low, points.high])
    )
    lower, upper = compute_qq_band(model, points)
    return Diagnostics(
        fitness=check_goodness_of_fit(model),
        size=model.size,
        confidence=confidence,
        probability=ProbabilityPlot(1 - positions.mean(axis=0), 1 - expected.mean(axis=0)),
        quantile=QuantilePlot(
            model.compute_quantile(positions).mean(axis=0),
            points.values,
            lower,
            upper,
            points.first,
        ),
        return_level=_compute_return_levels(model, points, positions, confidence, seed),
        density=_compute_density(model),
    )


def _compute_return_levels(
    model: FittedModel, points: RankedPoints, positions: Floats, confidence: float, seed: int
) -> ReturnLevelPlot:
    observed_fmr = model.compute_fmr(
        model.intensity.compute_log_expected(model.compute_quantile(positions).mean(axis=0))
    )
    observed_period = 1 / observed_fmr.clip(max=1 - 1e-9)
    period = np.geomspace(
        observed_period[-1], _MAX_PERIOD_FACTOR * observed_period[0], _CURVE_POINTS
    )
    levels = model.compute_level(
        sample_parameters(model, DEFAULT_MODEL_COUNT, seed), 1 / period[:, None]
    )
    lower, upper = compute_percentile_limits(levels, confidence)
    level = model.compute_level(model.intensity, 1 / period)
    return ReturnLevelPlot(period, level, lower, upper, observed_period, points.values)


def _compute_density(model: FittedModel) -> DensityPlot:
    sample, intensity = model.sample, model.intensity
    low, high = sample.low[-1], sample.high[0]
    edges = np.linspace(low, high, min(_MAX_BINS, int(np.sqrt(model.size)) + 3))
    if sample.grouped:  # align bins with the rounding intervals to avoid aliasing
        width = np.ceil((edges[1] - low) / sample.step) * sample.step
        edges = np.unique(model.get_edges(np.arange(sample.values[-1], high + width, width)))
    counts = np.histogram(sample.values, edges, weights=sample.counts)[0]
    grid = np.linspace(low, edges[-1], _CURVE_POINTS + 1)
    density = -np.diff(model.compute_survival(intensity.compute_log_expected(grid))) / np.diff(grid)
    midpoints = (grid[1:] + grid[:-1]) / 2
    return DensityPlot(edges, counts / model.size / np.diff(edges), midpoints, density)
