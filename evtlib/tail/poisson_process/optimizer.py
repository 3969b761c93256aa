"""Newton's method for the tail likelihood. It returns a verified maximum or raises `NoFit`."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from evtlib.core.errors import NoFit
from evtlib.core.result import Floats
from evtlib.tail.poisson_process.intensity import TailIntensity
from evtlib.tail.poisson_process.likelihood import Derivatives, Likelihood

MIN_XI = -1  # below it the likelihood grows without limit at the largest score
_RESTART_SHAPES = (-0.7, 0.0, 0.7)
_CONDENSE_ABOVE = 10_000  # larger samples are first optimised on the condensed likelihood
_LOGLIK_TOLERANCE = 1e-9  # convergence limit on the predicted gain of a Newton step
_MAX_STEP = 3
_MAX_ITERATIONS = 50
_MAX_LOG_SHAPE = 30  # beyond this, the end point equals the largest score within rounding error


class Optimum(NamedTuple):
    point: Floats
    loglik: float
    covariance: Floats  # of the point, from the observed information


def maximise_likelihood(likelihood: Likelihood, initial: TailIntensity) -> Optimum:
    """Return a point with zero gradient and a negative definite Hessian."""
    approximate = (
        likelihood.condense_scores() if len(likelihood.exact.at) > _CONDENSE_ABOVE else likelihood
    )
    for start in chain(
        [likelihood.to_point(initial)], map(likelihood.build_initial_point, _RESTART_SHAPES)
    ):
        with np.errstate(all="ignore"):  # a step that overflows is rejected
            optimum = _run_newton(approximate, start)
            if approximate is not likelihood:
                optimum = _run_newton(likelihood, optimum.point if optimum else start)
        if optimum and likelihood.to_intensity(optimum.point).xi > MIN_XI:
            return optimum
    raise NoFit(
        "the likelihood has no maximum with a shape above -1: "
        "the scores have a point mass at their extreme, or are too few"
    )


def _run_newton(likelihood: Likelihood, point: Floats) -> Optimum | None:
    current = likelihood.compute_derivatives(point)
    for _ in range(_MAX_ITERATIONS):
        if not _is_finite(current) or abs(point[2]) > _MAX_LOG_SHAPE:
            return None
        eigenvalues, eigenvectors = np.linalg.eigh(-current.hessian)
        inverse = (
            eigenvectors / np.abs(eigenvalues).clip(1e-9)
        ) @ eigenvectors.T  # ascends at a saddle too
        step = inverse @ current.gradient
        gain = step @ current.gradient / 2
        if gain < _LOGLIK_TOLERANCE:
            is_maximum = eigenvalues[0] > 1e-6  # not a saddle point or a flat ridge
            return Optimum(point + step, current.value + gain, inverse) if is_maximum else None
        step /= max(1, np.abs(step).max() / _MAX_STEP)
        tolerance = 1e-13 * (abs(current.value) + eigenvalues[-1])
        while (
            not (proposed := likelihood.compute_derivatives(point + step)).value
            > current.value - tolerance
        ):
            step /= 3
            if np.abs(step).max() < 1e-12:
                return None
        point, current = point + step, proposed
    return None


def _is_finite(derivatives: Derivatives) -> bool:
    return bool(np.isfinite(derivatives.value + derivatives.hessian.sum()))
