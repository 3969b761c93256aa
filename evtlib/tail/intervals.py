"""Profile-likelihood intervals for the parameters and return levels of GP and rGEV."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from evtlib.core.errors import InputError
from evtlib.core.result import Floats, Result
from evtlib.core.units import Score, ScoreRange, convert_units
from evtlib.tail.binomial import get_tail_probability
from evtlib.tail.blocks import FittedScores
from evtlib.tail.poisson_process.fitted_model import Fit, FittedModel, compute_gradient
from evtlib.tail.poisson_process.optimizer import MIN_XI

if TYPE_CHECKING:
    import pandas as pd

Limits = tuple[float | None, float | None]  # None: the data set no limit on that side
Quantity = Callable[[Floats], Floats]  # a function of the likelihood's points

_MAX_ITERATIONS = 15
_MIN_STEP = 1 / 64


@dataclass(frozen=True)
class Intervals(Result):
    """Profile-likelihood intervals of a model's parameters.

    Attributes
    ----------
    confidence
        Two-sided confidence level.
    mu
        Limits of the location. None for GP, or if either limit was not found.
    sigma, xi
        Limits of the scale and the shape. A limit that was not found is None.
    """

    confidence: float
    mu: ScoreRange | None  # None for GP, or where either limit is missing
    sigma: Limits
    xi: Limits

    def tabulate_estimates(self, fit: Fit) -> "pd.DataFrame":
        """Return each parameter of `fit` with its standard error and these limits."""
        import pandas as pd

        labels = {"mu": "Location μ", "sigma": "Scale σ", "xi": "Shape ξ"}
        rows = {
            label: (getattr(fit, name), getattr(fit, f"{name}_se"), *limits)
            for name, label in labels.items()
            if hasattr(fit, name)
            for limits in [getattr(self, name) or (None, None)]
        }
        level = f"{100 * self.confidence:g}%"
        columns = ["Estimate", "Standard error", f"Lower {level} limit", f"Upper {level} limit"]
        return pd.DataFrame(rows.values(), list(rows), columns, dtype=float)


@dataclass(frozen=True)
class ReturnLevel(Result):
    """The score whose FMR is 1 / `period`, with its profile-likelihood interval if found."""

    period: float
    level: Score
    interval: ScoreRange | None
    confidence: float


@convert_units
def profile_intervals(fit: Fit, nonmated: FittedScores, confidence: float = 0.95) -> Intervals:
    """Compute profile-likelihood intervals for a model's parameters.

    Parameters
    ----------
    fit : GpFit or RgevFit
        The fitted model, which determines the direction of all scores.
    nonmated : array_like, TailSample or Blocks
        The scores that `fit` was fitted to.
    confidence : float
        Two-sided confidence level.

    Returns
    -------
    Intervals
        The parameter values that a likelihood-ratio test would not reject.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> scores = np.random.default_rng(1).normal(size=20_000)
    >>> fit = evtlib.fit_gp(scores, threshold=2.0)
    >>> lower, upper = evtlib.profile_intervals(fit, scores).xi
    >>> lower < fit.xi < upper
    True
    """
    model = fit.build_model(nonmated)

    def get_parameter(name: str, point: Floats) -> Floats:
        return model.get_parameters(model.get_centred_intensity(point))[name]

    limits = {
        name: _find_limits(model, partial(get_parameter, name), confidence)
        for name in model.get_parameters(model.intensity)
    }
    mu = _to_score_range(model, limits.get("mu", (None, None)))
    return Intervals(confidence, mu, limits["sigma"], limits["xi"])


@convert_units
def return_level(
    fit: Fit, nonmated: FittedScores, period: float, confidence: float = 0.95
) -> ReturnLevel:
    """Compute the score at which a model's FMR is 1 / `period`.

    Parameters
    ----------
    fit : GpFit or RgevFit
        The fitted model, which determines the direction of all scores.
    nonmated : array_like, TailSample or Blocks
        The scores that `fit` was fitted to.
    period : float
        The return period, in comparisons.
    confidence : float
        Two-sided confidence level.

    Returns
    -------
    ReturnLevel
        The level and its profile-likelihood interval.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> scores = np.random.default_rng(1).normal(size=20_000)
    >>> fit = evtlib.fit_gp(scores, threshold=2.0)
    >>> round(evtlib.return_level(fit, scores, period=1000).level)
    3
    """
    if not 1 < period < np.inf:
        raise InputError(f"a return period must be more than 1 comparison, not {period}")
    model = fit.build_model(nonmated)
    level = float(model.compute_level(model.intensity, 1 / period))
    if level < model.likelihood.anchor:
        raise InputError(f"period {period:g} is too short: its level is outside the model's tail")
    limits = _find_limits(
        model, lambda p: model.compute_level(model.get_centred_intensity(p), 1 / period), confidence
    )
    return ReturnLevel(float(period), level, _to_score_range(model, limits), confidence)


def _to_score_range(model: FittedModel, limits: Limits) -> tuple[float, float] | None:
    lower, upper = limits
    if lower is None or upper is None:
        return None
    return float(model.likelihood.anchor + lower), float(model.likelihood.anchor + upper)


def _find_limits(model: FittedModel, quantity: Quantity, confidence: float) -> Limits:
    z = -ndtri(get_tail_probability(confidence))
    with np.errstate(all="ignore"):
        return _find_limit(model, quantity, -z), _find_limit(model, quantity, z)


def _find_limit(model: FittedModel, quantity: Quantity, z: float) -> float | None:
    """Trace the profile likelihood until the signed root of the deviance equals `z`."""
    best, _, covariance = model.optimum
    quantity_gradient = compute_gradient(quantity, best)
    tangent = (
        covariance
        @ quantity_gradient
        / np.sqrt(quantity_gradient @ covariance @ quantity_gradient)
        * z
    )
    point, progress, step_size = best, 0.0, 1.0
    while progress < 1:
        step_size = min(step_size, 1 - progress)
        solution = _solve_profile_point(
            model, quantity, point + step_size * tangent, (progress + step_size) * z
        )
        if solution is not None:
            point, tangent, progress = (
                solution,
                (solution - point) / step_size,
                progress + step_size,
            )
        elif (step_size := step_size / 2) < _MIN_STEP:
            return None
    return float(quantity(point))


def _solve_profile_point(
    model: FittedModel, quantity: Quantity, point: Floats, root: float
) -> Floats | None:
    """Find the extremum of `quantity` on a likelihood contour by Newton's method.

    At the solution the two gradients are parallel (the Lagrange condition).
    """
    metric, contour = model.optimum.covariance, model.optimum.loglik - root**2 / 2
    for _ in range(_MAX_ITERATIONS):
        value, loglik_gradient, hessian = model.likelihood.compute_derivatives(point)
        quantity_gradient = compute_gradient(quantity, point)
        multiplier = -(loglik_gradient @ metric @ quantity_gradient) / (
            quantity_gradient @ metric @ quantity_gradient
        )
        system = np.zeros((4, 4))
        system[:3, :3] = hessian + multiplier * compute_gradient(
            partial(compute_gradient, quantity), point
        )
        system[:3, 3], system[3, :3] = multiplier * quantity_gradient, loglik_gradient
        # The signs select the requested side, and an extremum rather than a saddle point.
        if not (multiplier * root > 0 and np.linalg.det(system) > 0):
            return None
        step = np.linalg.solve(
            system, np.append(-loglik_gradient - multiplier * quantity_gradient, contour - value)
        )[:3]
        point = point + step
        if np.all(np.abs(step) < 1e-5 * np.sqrt(metric.diagonal())):
            return point if model.likelihood.to_intensity(point).xi > MIN_XI else None
    return None
