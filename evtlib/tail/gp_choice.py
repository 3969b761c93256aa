"""The choice of GP's threshold: the low end of the stable range (clauses 5.4 and А.3)."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np
from scipy.special import ndtri

from evtlib.core.result import Floats, Ints, Result
from evtlib.core.units import Direction, Score, ScoreArray, ScoreRange, ScoresLike, convert_units
from evtlib.tail.binomial import get_tail_probability
from evtlib.tail.goodness_of_fit import Fitness
from evtlib.tail.gp import GpFit, GpModel, build_gp_model
from evtlib.tail.intervals import Intervals, profile_intervals
from evtlib.tail.model_choice import (
    MIN_CANDIDATE_SIZE,
    CandidateFit,
    Refusal,
    select_closest_fit,
    try_fit,
)
from evtlib.tail.poisson_process.intensity import TailIntensity
from evtlib.tail.sample import TailSample, as_tail

if TYPE_CHECKING:
    import pandas as pd

Reason = Literal["chosen", "fit", "unstable"] | Refusal

_CANDIDATE_COUNT = 40
_MAX_TAIL_FRACTION = 0.1  # of all scores
_MAX_EXCEEDANCES = 50_000
_MAX_DEVIANCE = 9.21  # the 99% point of χ² with two degrees of freedom


@dataclass(frozen=True)
class ParameterCurve(Result):
    """An estimate at each candidate threshold.

    Attributes
    ----------
    value
        The estimates.
    lower, upper
        Their normal-approximation confidence limits.
    """

    value: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class ThresholdScan(Result):
    """GP estimates at each candidate threshold; NaN where there is no fit.

    Attributes
    ----------
    thresholds
        The candidates, from lenient to strict.
    exceedances
        Number of scores beyond each.
    reasons
        "chosen", "fit" (passes but was not chosen), or the reason for rejection.
    xi
        The shape ξ.
    sigma_star
        The modified scale σ − ξ·threshold, with distances negated.
    mean_excess
        The mean excess over the threshold.
    departure
        The goodness-of-fit statistic; at most 1 passes.
    confidence
        Level of the confidence limits.
    """

    thresholds: ScoreArray
    exceedances: Ints
    reasons: list[Reason]
    xi: ParameterCurve
    sigma_star: ParameterCurve
    mean_excess: ParameterCurve
    departure: Floats
    confidence: float


@dataclass(frozen=True)
class GpChoice(Result):
    """The selected GP threshold and model, with the scan of all candidates.

    Attributes
    ----------
    accepted
        Whether the selected model passes the goodness-of-fit test.
    refusal
        The reason that it does not. With "unfit", `fit` is the closest candidate, for display
        only.
    fit
        The selected model.
    intervals
        Profile-likelihood intervals of its parameters.
    fitness
        Its goodness-of-fit result.
    direction
        Whether the scores are similarities or distances.
    automatic, analyst
        The automatically selected threshold, and the analyst's if given.
    stable
        Range of the thresholds that are stable and pass the test.
    scan
        The estimates at every candidate threshold.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> scores = np.random.default_rng(1).normal(size=20_000)
    >>> evtlib.choose_gp(scores).to_frame().columns[:3].tolist()
    ['threshold', 'exceedances', 'reason']
    """

    accepted: bool
    refusal: Refusal | None
    automatic: Score | None
    analyst: Score | None
    stable: ScoreRange | None
    fit: GpFit | None
    intervals: Intervals | None
    fitness: Fitness | None
    scan: ThresholdScan
    direction: Direction = "similarity"

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per candidate threshold."""
        import pandas as pd

        scan = self.scan
        columns = {
            "threshold": scan.thresholds,
            "exceedances": scan.exceedances,
            "reason": scan.reasons,
            "departure": scan.departure,
        }
        for name in ("xi", "sigma_star", "mean_excess"):
            columns |= {
                f"{name}_{key}": values for key, values in vars(getattr(scan, name)).items()
            }
        return pd.DataFrame(columns)


@convert_units
def choose_gp(
    nonmated: ScoresLike | TailSample,
    threshold: Score | None = None,
    *,
    grouped: bool | None = None,
    confidence: float = 0.95,
    direction: Direction | None = None,
) -> GpChoice:
    """Select the most lenient GP threshold whose model is stable and fits.

    A model is stable if its ξ and σ* lie in the 99% confidence region at every stricter
    threshold.

    Parameters
    ----------
    nonmated : array_like or TailSample
        Non-mated scores, in the matcher's units.
    threshold : float, optional
        The analyst's threshold, which overrides the automatic one.
    grouped : bool, optional
        Force or disable the grouped likelihood. By default it is used for coarsely tied scores.
    confidence : float
        Two-sided confidence level.
    direction : {"similarity", "distance"}, optional
        Whether higher or lower scores match. Arrays are similarities by default.

    Returns
    -------
    GpChoice
        The selected model, or `accepted=False` with a `refusal`.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> scores = np.random.default_rng(1).normal(size=20_000)
    >>> evtlib.choose_gp(scores).accepted
    True
    """
    tail = as_tail(nonmated)
    thresholds = select_candidate_thresholds(tail)
    candidates = [try_fit(partial(build_gp_model, tail, u, grouped)) for u in thresholds]
    reasons = _classify_candidates(candidates)
    passing = [i for i, reason in enumerate(reasons) if reason == "fit"]
    stable = (float(thresholds[passing[0]]), float(thresholds[passing[-1]])) if passing else None
    if threshold is not None:
        candidate = try_fit(partial(build_gp_model, tail, threshold, grouped))
    elif passing:
        candidate, reasons[passing[0]] = candidates[passing[0]], "chosen"
    elif len(thresholds) == 1 and candidates[0].refusal == "too_few":
        candidate = CandidateFit(
            None, None, "too_few_values"
        )  # nearly all the scores are one value
    else:
        candidate = select_closest_fit([candidate for candidate in candidates if candidate.refusal])
    fit = candidate.model.to_result() if candidate.model else None
    return GpChoice(
        accepted=candidate.refusal is None,
        refusal=candidate.refusal,
        automatic=stable[0] if stable else None,
        analyst=threshold,
        stable=stable,
        fit=fit,
        intervals=profile_intervals(fit, tail, confidence) if fit else None,
        fitness=candidate.fitness,
        scan=_build_scan(tail, thresholds, candidates, reasons, confidence),
    )


def select_candidate_thresholds(tail: TailSample) -> Floats:
    """Return observed scores, ascending, at log-spaced ranks."""
    max_rank = min(int(tail.total * _MAX_TAIL_FRACTION), _MAX_EXCEEDANCES)
    if max_rank < MIN_CANDIDATE_SIZE:
        return np.empty(0)
    values, counts = tail.tally.values[::-1], np.cumsum(tail.tally.counts[::-1][: max_rank + 1])
    ranks = np.rint(np.geomspace(MIN_CANDIDATE_SIZE, max_rank, _CANDIDATE_COUNT))
    lowest_above = np.unique(np.searchsorted(counts, ranks))
    return values[np.unique(np.minimum(lowest_above + 1, len(values) - 1))][::-1]


def _classify_candidates(candidates: list[CandidateFit[GpModel]]) -> list[Reason]:
    reasons: list[Reason] = [candidate.refusal or "fit" for candidate in candidates]
    fitted = {i: candidate.model for i, candidate in enumerate(candidates) if candidate.model}
    intensities = np.array([[*vars(model.intensity).values()] for model in fitted.values()])
    for position, higher in enumerate(fitted.values()):
        if position:
            deviances = _compute_deviances(higher, TailIntensity(*intensities[:position].T))
            for i, deviance in zip(fitted, deviances, strict=False):
                if deviance > _MAX_DEVIANCE and reasons[i] == "fit":
                    reasons[i] = "unstable"
    return reasons


def _compute_deviances(model: GpModel, intensities: TailIntensity) -> Floats:
    """Return the deviance of `model`'s data under the ξ and σ* of each intensity."""
    likelihood = model.likelihood.condense_scores()
    points = np.column_stack([model.optimum.point, likelihood.to_point(intensities)])
    points[0] = points[0, 0]
    values = likelihood.compute_loglik(points)
    return 2 * (values[0] - values[1:])


def _build_scan(
    tail: TailSample,
    thresholds: Floats,
    candidates: list[CandidateFit[GpModel]],
    reasons: list[Reason],
    confidence: float,
) -> ThresholdScan:
    rows = np.array([_get_estimates(candidate) for candidate in candidates]).reshape(-1, 7)
    z = -ndtri(get_tail_probability(confidence))
    xi, sigma_star, mean_excess = (
        ParameterCurve(value, value - z * se, value + z * se)
        for value, se in (rows.T[0:2], rows.T[2:4], rows.T[4:6])
    )
    exceedances = tail.tally.at_or_above(np.nextafter(thresholds, np.inf))
    return ThresholdScan(
        thresholds, exceedances, reasons, xi, sigma_star, mean_excess, rows.T[6], confidence
    )


def _get_estimates(candidate: CandidateFit[GpModel]) -> list[float]:
    """Return ξ, σ* and the mean excess, each with its standard error, then the departure."""
    if candidate.model is None:
        return [np.nan] * 7
    fit, sample = candidate.model.to_result(), candidate.model.sample
    contrast = np.array([1, -fit.origin])
    star, star_se = contrast @ [fit.sigma, fit.xi], np.sqrt(contrast @ fit.covariance @ contrast)
    excess = np.repeat(sample.values - fit.origin, sample.counts)
    excess_se = excess.std(ddof=1) / np.sqrt(len(excess))
    return [fit.xi, fit.xi_se, star, star_se, excess.mean(), excess_se, candidate.departure]
