"""The tail model behind the claim: a smooth curve through the local scale of the top values.

Of P values, let exp(-H) be the fraction above a score, and u = H / ln P, so that the data end near
u = 1. The model is

    ln scale(u) = a + c ln u + x u + sum of b[k] max(u - knot[k], 0).

`c` alone gives a Weibull-like tail, such as the normal's, and `x` alone a GP. The hinge terms `b`
let the slope change, also beyond the data. Normal priors shrink all coefficients but `a` towards
typical values. A quantile is an observed one plus the integral of the scale over H.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evtlib.core.errors import NoFit
from evtlib.core.result import Floats
from evtlib.tail.bound.spacings import Spacings

_KNOTS = np.arange(0.25, 1.4, 0.15)
_PRIOR_MEAN = np.array([0, -0.7, 0.5] + [0] * len(_KNOTS))
_MIN_LOG_BAYES_FACTOR = 4.0  # required to select the flexible prior

HAZARD_STEP = 0.25  # of H
_STEP_COUNT = 120


class Prior(NamedTuple):
    """Standard deviations of the normal priors of the coefficients."""

    c: float
    x: float
    b: float


_FLEXIBLE_PRIOR = Prior(c=0.45, x=3.0, b=2.0)


class Extrapolation(NamedTuple):
    """Model quantiles at the decreasing expected `ranks`, with their local scale."""

    ranks: Floats
    quantiles: Floats
    scale: Floats


@dataclass(frozen=True)
class ScaleModel:
    """The Laplace approximation of the posterior of (a, c, x, b), given `bands`."""

    bands: Spacings
    log_total: float  # ln P
    unit: float  # of the scale
    coefficients: Floats
    covariance: Floats
    log_evidence: float  # log marginal likelihood, up to a constant

    def extrapolate(self, band: int) -> Extrapolation:
        """Integrate the scale upward from the lower edge of the band with index `band`."""
        ranks, design = self._build_grid(band)
        scale = self.unit * np.exp(np.sum(design * self.coefficients, axis=1))
        return Extrapolation(ranks, self.bands.edge[band] + HAZARD_STEP * np.cumsum(scale), scale)

    def compute_variance(self, band: int) -> Floats:
        """Return the variance of the quantiles of `extrapolate(band)`, for independent values.

        The starting edge and the coefficients are correlated, because each value above the edge
        adds exposure to every lower band.
        """
        bands, scale = self.bands, self.extrapolate(band).scale
        gradient = HAZARD_STEP * np.cumsum(scale[:, None] * self._build_grid(band)[1], axis=0)
        design = _build_design_matrix(bands.log_rank, self.log_total)
        exposure_term = (bands.count / np.exp(bands.log_rank))[band + 1 :] @ design[band + 1 :]
        cross_term = 2 * np.outer(scale, exposure_term)
        model_variance = np.sum(gradient @ self.covariance * (gradient + cross_term), axis=1)
        # With very unequal weights, the approximate cross term can make the sum negative.
        return model_variance.clip(0) + scale**2 / bands.rank[band]

    def _build_grid(self, band: int) -> tuple[Floats, Floats]:
        """Return the ranks at the end of each integration step, and the design at its midpoint."""
        steps = np.arange(1, _STEP_COUNT + 1)
        log_ranks = np.log(self.bands.rank[band] + 0.5) - HAZARD_STEP * steps
        return np.exp(log_ranks), _build_design_matrix(log_ranks + HAZARD_STEP / 2, self.log_total)


def fit_scale_model(bands: Spacings, total: float, weight: Floats, prior: Prior) -> ScaleModel:
    """Fit the top `bands` of `total` values with `prior`, unless they show a sharp change of slope.

    `weight` multiplies each band's log likelihood.
    """
    smooth, flexible = (
        _fit_posterior(bands, float(np.log(total)), weight, candidate)
        for candidate in (prior, _FLEXIBLE_PRIOR)
    )
    log_bayes_factor = flexible.log_evidence - smooth.log_evidence
    return flexible if log_bayes_factor > _MIN_LOG_BAYES_FACTOR else smooth


def _build_design_matrix(log_ranks: Floats, log_total: float) -> Floats:
    u = 1 - log_ranks / log_total
    return np.column_stack([np.ones(len(u)), np.log(u), u, np.maximum(u[:, None] - _KNOTS, 0)])


def _fit_posterior(bands: Spacings, log_total: float, weight: Floats, prior: Prior) -> ScaleModel:
    """Find the posterior mode by Newton's method.

    A score that falls in a rounding interval of width w, at a distance d into its band, has
    likelihood exp(-d / scale) (1 - exp(-w / scale)), which is log-concave in the coefficients.
    """
    design = _build_design_matrix(bands.log_rank, log_total)
    unit = float(bands.length.sum() / bands.count.sum())
    prior_sd = np.array([prior.c, prior.x] + [prior.b] * len(_KNOTS))
    prior_precision = np.append(0, prior_sd**-2)

    def compute_precision(information: Floats) -> Floats:
        return (design.T * weight * information) @ design + np.diag(prior_precision)

    theta = _PRIOR_MEAN.copy()
    theta[0] = -np.average(design @ theta, weights=bands.count)
    for _ in range(200):
        rate = np.exp(-design @ theta) / unit
        scaled_width = np.clip(rate * bands.width, 1e-9, 50)
        event_term, exposure_term = scaled_width / np.expm1(scaled_width), rate * bands.exposure
        gradient = (weight * (exposure_term - bands.count * event_term)) @ design
        gradient -= prior_precision * (theta - _PRIOR_MEAN)
        curvature = exposure_term + bands.count * event_term * (scaled_width + event_term - 1)
        step = np.linalg.solve(compute_precision(curvature), gradient)
        change = np.abs(design @ step).max()
        theta += step / max(change, 1)
        if change < 1e-9:
            break
    else:
        raise NoFit("the tail model did not converge")
    covariance = np.linalg.inv(
        compute_precision(bands.count * event_term * (scaled_width + event_term))
    ).astype(float)
    loglik = weight @ (
        bands.count * (np.log(rate * unit / event_term) - scaled_width) - exposure_term
    )
    penalty = prior_precision @ (theta - _PRIOR_MEAN) ** 2 - np.linalg.slogdet(covariance).logabsdet
    log_evidence = float(loglik - penalty / 2 - np.log(prior_sd).sum())
    return ScaleModel(bands, log_total, unit, theta, covariance, log_evidence)
