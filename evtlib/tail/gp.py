"""The generalised Pareto model of the scores above a threshold (clauses 5.4 and А.3)."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evtlib.core.errors import InputError
from evtlib.core.result import Floats, Result
from evtlib.core.units import Direction, Score, ScoresLike, convert_units
from evtlib.tail.poisson_process.fitted_model import (
    MIN_SAMPLE_SIZE,
    BelowSummary,
    FittedModel,
    SampleTooSmall,
    check_same_data,
    resolve_ties,
)
from evtlib.tail.poisson_process.intensity import TailIntensity
from evtlib.tail.poisson_process.likelihood import Bins, Levels, Likelihood
from evtlib.tail.poisson_process.optimizer import maximise_likelihood
from evtlib.tail.sample import TailSample, validate_scores
from evtlib.tail.ties import RoundingIntervals

_RELATIVE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class GpFit(Result):
    """A generalised Pareto model of the scores beyond a threshold.

    Attributes
    ----------
    threshold
        Scores strictly more similar than this are fitted.
    origin
        Score from which excesses are measured: `threshold` or, for grouped scores, the edge of
        the first rounding interval beyond it.
    sigma, xi
        Scale and shape of the excesses.
    sigma_se, xi_se
        Their standard errors.
    covariance
        Covariance matrix of (σ, ξ).
    loglik
        Log-likelihood of the excesses.
    exceedances, total
        Number of scores beyond the threshold, and of all scores.
    grouped
        Whether the likelihood for rounded scores was used.
    end_point
        The most similar score possible under the model, if ξ < 0.
    kind
        The model family.
    direction
        Whether the scores are similarities or distances.
    """

    threshold: Score
    origin: Score
    sigma: float
    xi: float
    sigma_se: float
    xi_se: float
    covariance: list[list[float]]
    loglik: float
    exceedances: int
    total: int
    grouped: bool
    end_point: Score | None
    kind: Literal["gp"] = "gp"
    direction: Direction = "similarity"

    def build_model(self, nonmated: ArrayLike | TailSample) -> "GpModel":
        model = build_gp_model(nonmated, self.threshold, self.grouped)
        check_same_data(model, self.loglik)
        return model


@dataclass(frozen=True)
class GpModel(FittedModel):
    threshold: float

    @property
    def loglik(self) -> float:
        """The log-likelihood without the Poisson term for the number of exceedances."""
        return float(self.optimum.loglik - self.size * (np.log(self.size) - 1))

    def compute_survival(self, log_expected: ArrayLike) -> Floats:
        return np.minimum(np.exp(log_expected) / self.size, 1)

    def compute_quantile(self, survival: ArrayLike) -> Floats:
        return self.intensity.compute_level(np.log(np.multiply(survival, self.size)))

    def compute_fmr(self, log_expected: ArrayLike) -> Floats:
        return np.minimum(np.exp(log_expected) / self.trials, 1)

    def compute_level(self, intensity: TailIntensity, fmr: ArrayLike) -> Floats:
        """Return the level at `fmr`, with the exceedance rate fixed at its observed value."""
        return intensity.compute_level(
            intensity.log_count + np.log(np.multiply(fmr, self.trials / self.size))
        )

    def covers(self, thresholds: Floats) -> NDArray[np.bool_]:
        return thresholds > self.threshold

    def get_edges(self, thresholds: Floats) -> Floats:
        return np.maximum(super().get_edges(thresholds), self.likelihood.anchor)

    def get_parameters(self, intensity: TailIntensity) -> dict[str, Any]:
        return {"sigma": intensity.sigma, "xi": intensity.xi}

    def to_result(self) -> GpFit:
        intensity, covariance = self.intensity, self.compute_covariance()
        sigma_se, xi_se = np.sqrt(covariance.diagonal()).tolist()
        return GpFit(
            threshold=self.threshold,
            origin=float(intensity.location),
            sigma=float(intensity.sigma),
            xi=float(intensity.xi),
            sigma_se=sigma_se,
            xi_se=xi_se,
            covariance=covariance.tolist(),
            loglik=self.loglik,
            exceedances=self.size,
            total=int(self.trials),
            grouped=self.intervals.grouped,
            end_point=intensity.end_point,
        )


@convert_units
def fit_gp(
    nonmated: ScoresLike | TailSample,
    threshold: Score,
    *,
    grouped: bool | None = None,
    direction: Direction | None = None,
) -> GpFit:
    """Fit a generalised Pareto distribution by maximum likelihood.

    Raises `NoFit` if there are too few exceedances or the likelihood has no verified maximum.

    Parameters
    ----------
    nonmated : array_like or TailSample
        Non-mated scores, in the matcher's units.
    threshold : float
        Scores strictly above it (below it, for distances) are fitted.
    grouped : bool, optional
        Force or disable the grouped likelihood. By default it is used for coarsely tied scores.
    direction : {"similarity", "distance"}, optional
        Whether higher or lower scores match. Arrays are similarities by default.

    Returns
    -------
    GpFit
        The estimates, their standard errors and the log-likelihood.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> scores = np.random.default_rng(1).exponential(size=20_000)
    >>> round(evtlib.fit_gp(scores, threshold=1.0).sigma, 1)
    1.0
    """
    return build_gp_model(nonmated, threshold, grouped).to_result()


def build_gp_model(
    nonmated: ArrayLike | TailSample, threshold: float, grouped: bool | None = None
) -> GpModel:
    top, total = _select_exceedances(nonmated, threshold)
    if len(top) < MIN_SAMPLE_SIZE:
        raise SampleTooSmall(
            f"{len(top)} scores exceed the threshold, and GP needs at least {MIN_SAMPLE_SIZE}"
        )
    intervals = resolve_ties(top, len(top), (top[len(top) // 2] - threshold) / np.log(2), grouped)
    scores: Levels | Bins = Levels(intervals.values, intervals.counts)
    origin = threshold
    if intervals.grouped:
        scores = Bins(
            intervals.low, intervals.high, intervals.counts, np.zeros_like(intervals.counts)
        )
        origin = _find_grouped_origin(intervals, threshold)
    likelihood = Likelihood.from_scores(scores, Levels(np.array([origin]), np.ones(1)))
    optimum = maximise_likelihood(likelihood, _compute_initial_parameters(top - origin, origin))
    return GpModel(likelihood, optimum, intervals, intervals, len(top), total, float(threshold))


def _compute_initial_parameters(excess: Floats, origin: float) -> TailIntensity:
    """Return method-of-moments estimates as the optimiser's starting point."""
    mean = excess.sum() / len(excess)
    xi = (1 - 1 / (np.square(excess / mean).sum() / len(excess) - 1)) / 2
    return TailIntensity(origin, mean * (1 - xi), xi, np.log(len(excess)))


def _select_exceedances(nonmated: ArrayLike | TailSample, threshold: float) -> tuple[Floats, int]:
    if not np.isfinite(threshold):
        raise InputError(f"the GP threshold must be a finite number, not {threshold}")
    if not isinstance(nonmated, TailSample):
        scores = validate_scores(nonmated)
        return _drop_threshold_ties(np.sort(scores[scores > threshold])[::-1], threshold), len(
            scores
        )
    top, values = nonmated.top, nonmated.tally.values
    exceedance_count = int(
        nonmated.tally.counts[np.searchsorted(values, threshold, side="right") :].sum()
    )
    if exceedance_count > len(top):
        raise BelowSummary(
            f"{exceedance_count:,} scores exceed the threshold, but only {len(top):,} are kept"
        )
    return _drop_threshold_ties(top[:exceedance_count], threshold), nonmated.total


def _drop_threshold_ties(top: Floats, threshold: float) -> Floats:
    """Drop the scores that exceed `threshold` only by floating-point error."""
    if not len(top):
        return top
    return top[
        : np.count_nonzero(
            top > threshold + _RELATIVE_TOLERANCE * (top[len(top) // 10] - threshold)
        )
    ]


def _find_grouped_origin(intervals: RoundingIntervals, threshold: float) -> float:
    """Return the lower edge of the first interval above `threshold`, even if it is empty."""
    if intervals.lattice is None:
        return intervals.low[-1]
    empty_count = np.ceil((intervals.values[-1] - threshold) / intervals.step - 0.01) - 1
    return intervals.low[-1] - max(empty_count, 0) * intervals.step
