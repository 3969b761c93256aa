"""A fitted model's FMR, and its Monte Carlo confidence band (clause 6)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from evtlib.core.errors import InputError
from evtlib.core.result import Floats, Result
from evtlib.core.units import ScoreArray, ScoresLike, convert_units
from evtlib.tail.binomial import compute_exact_interval, get_tail_probability
from evtlib.tail.blocks import FittedScores, validate_count
from evtlib.tail.gp import GpModel
from evtlib.tail.poisson_process.fitted_model import Fit, FittedModel
from evtlib.tail.poisson_process.intensity import TailIntensity
from evtlib.tail.poisson_process.likelihood import Likelihood
from evtlib.tail.poisson_process.optimizer import MIN_XI
from evtlib.tail.sample import as_tail

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_MODEL_COUNT = 2000
_MAX_MODEL_COUNT = 1_000_000
_ADAPTATION_SIZES = (500, 1000)  # sample sizes of the rounds that adapt the proposal
_PROPOSALS_PER_MODEL = 4
_DEGREES_OF_FREEDOM = (
    5  # of the Student proposal, whose tails must be heavier than the likelihood's
)
_BATCH_SIZE = 250  # points per evaluation, so that the arrays fit the CPU cache


@dataclass(frozen=True)
class FmrBand(Result):
    """A model's FMR with a Monte Carlo confidence band.

    A rate is NaN beyond the end point and, for rGEV, outside the fitted tail. The upper limit
    continues beyond the fit's end point while enough sampled models do.

    Attributes
    ----------
    thresholds
        The evaluated thresholds.
    fmr, lower, upper
        The FMR and its confidence limits at each.
    models
        Number of Monte Carlo parameter samples.
    confidence
        Two-sided confidence level.
    """

    thresholds: ScoreArray
    fmr: Floats
    lower: Floats
    upper: Floats
    models: int
    confidence: float

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per threshold."""
        import pandas as pd

        return pd.DataFrame(
            {
                "threshold": self.thresholds,
                "fmr": self.fmr,
                "lower": self.lower,
                "upper": self.upper,
            }
        )


@convert_units
def compute_model_fmr(fit: Fit, nonmated: FittedScores, thresholds: ScoresLike) -> Floats:
    """Return the FMR per comparison. For GP it is counted up to the model's threshold."""
    model, thresholds = fit.build_model(nonmated), _validate_thresholds(thresholds)
    fmr = model.compute_fmr(model.intensity.compute_log_expected(model.get_edges(thresholds)))
    below = ~model.covers(thresholds)
    fmr[below] = _count_fmr(model, nonmated, thresholds[below], 0.95)[0]
    return np.where(fmr > 0, fmr, np.nan)


@convert_units
def fmr_band(
    fit: Fit,
    nonmated: FittedScores,
    thresholds: ScoresLike,
    models: int = DEFAULT_MODEL_COUNT,
    confidence: float = 0.95,
    seed: int = 1,
) -> FmrBand:
    """Compute a model's FMR with the Monte Carlo confidence band of clause 6.

    Parameters
    ----------
    fit : GpFit or RgevFit
        The fitted model, which determines the direction of all scores.
    nonmated : array_like, TailSample or Blocks
        The scores that `fit` was fitted to.
    thresholds : array_like
        Decision thresholds, in the matcher's units.
    models : int
        Number of Monte Carlo parameter samples.
    confidence : float
        Two-sided confidence level.
    seed : int
        Seed of the random number generator.

    Returns
    -------
    FmrBand
        The rates. Up to a GP model's threshold they are counted, with an exact binomial
        interval.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> scores = np.random.default_rng(1).normal(size=20_000)
    >>> fit = evtlib.fit_gp(scores, threshold=2.0)
    >>> band = evtlib.fmr_band(fit, scores, [3.0, 3.5])
    >>> bool((band.fmr < band.upper).all())
    True
    """
    model, thresholds = fit.build_model(nonmated), _validate_thresholds(thresholds)
    edges, intensities = model.get_edges(thresholds), sample_parameters(model, models, seed)
    curves = np.empty((3, len(edges)))
    curves[0] = model.compute_fmr(model.intensity.compute_log_expected(edges))
    for column, edge in zip(curves.T, edges, strict=True):
        column[1:] = model.compute_fmr(
            compute_percentile_limits(intensities.compute_log_expected(edge), confidence)
        )
    curves[1:] = curves[:2].min(axis=0), curves[::2].max(axis=0)
    below = ~model.covers(thresholds)
    curves[:, below] = _count_fmr(model, nonmated, thresholds[below], confidence)
    fmr, lower, upper = np.where(curves > 0, curves, np.nan)
    return FmrBand(thresholds, fmr, lower, upper, models, confidence)


def compute_percentile_limits(values: Floats, confidence: float) -> Floats:
    """Return two-sided percentiles along the last axis, rounded outward."""
    index = int(get_tail_probability(confidence) * (values.shape[-1] - 1))
    return np.sort(values)[..., [index, -1 - index]].T


def sample_parameters(model: FittedModel, models: int, seed: int) -> TailIntensity:
    """Sample parameters in proportion to the likelihood, over log Λ, log σ and ξ > −1.

    Importance resampling preserves the skewness and the end point constraint. For GP the
    exceedance rate varies too.
    """
    if validate_count("models", models) > _MAX_MODEL_COUNT:
        raise InputError(f"models must be at most {_MAX_MODEL_COUNT:,}, not {models:,}")
    rng, likelihood = np.random.default_rng(seed), model.likelihood.condense_scores()
    centre, _, covariance = model.optimum
    for size in _ADAPTATION_SIZES:
        points, weights = _draw_proposals(likelihood, centre, covariance, size, rng)
        centre = np.average(points, axis=1, weights=weights)
        offsets = points - centre[:, None]
        covariance = 0.8 * np.einsum("in,jn->ij", offsets * weights, offsets) + 0.1 * covariance
    points, weights = _draw_proposals(
        likelihood, centre, covariance, _PROPOSALS_PER_MODEL * models, rng
    )
    selected = np.searchsorted(np.cumsum(weights), (np.arange(models) + 0.5) / models)
    return likelihood.to_intensity(points[:, selected])


def _draw_proposals(
    likelihood: Likelihood, centre: Floats, covariance: Floats, size: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    student = rng.standard_normal((3, size)) / np.sqrt(
        rng.chisquare(_DEGREES_OF_FREEDOM, size) / _DEGREES_OF_FREEDOM
    )
    points = centre[:, None] + np.einsum("ij,jn->in", np.linalg.cholesky(covariance), student)
    log_density = (
        -(_DEGREES_OF_FREEDOM + 3) / 2 * np.log1p((student**2).sum(axis=0) / _DEGREES_OF_FREEDOM)
    )
    with np.errstate(all="ignore"):
        batches = np.array_split(points, size // _BATCH_SIZE + 1, axis=1)
        loglik = np.concatenate([likelihood.compute_loglik(batch) for batch in batches])
        loglik[~(likelihood.to_intensity(points).xi > MIN_XI)] = -np.inf
    log_jacobian = points[2] - points[1]  # of ξ by the third coordinate
    log_weights = loglik + log_jacobian - log_density
    weights = np.exp(log_weights - log_weights.max())
    return points, weights / weights.sum()


def _count_fmr(model: FittedModel, nonmated: Any, thresholds: Floats, confidence: float) -> Floats:
    if not isinstance(model, GpModel) or not len(thresholds):
        return np.full((3, len(thresholds)), np.nan)
    tail = as_tail(nonmated)
    matches = tail.tally.at_or_above(thresholds)
    return np.array(
        [matches / tail.total, *compute_exact_interval(matches, tail.total, confidence)]
    )


def _validate_thresholds(thresholds: ArrayLike) -> Floats:
    values = np.atleast_1d(np.asarray(thresholds, dtype=float))
    if values.ndim != 1 or not np.isfinite(values).all():
        raise InputError("thresholds must be a flat array of finite numbers")
    return values
