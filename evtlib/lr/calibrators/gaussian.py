"""A Gaussian for each class: fitted by maximum likelihood, or integrated over a prior."""

from dataclasses import astuple, dataclass

import numpy as np

from evtlib.core.errors import InputError, NoFit
from evtlib.core.units import Score
from evtlib.lr.calibrators.densities import Normal, StudentT, require_variance
from evtlib.lr.calibrators.raw_maps import DensityRatio
from evtlib.lr.weighted_sample import (
    Moments,
    WeightedSample,
    compute_centre_and_scale,
    stack_moments,
)

MIN_POPULATION_SIZE = 3  # subjects with two or more mated scores
_FLAT_PRIOR_WEIGHT = 1e-3


@dataclass(frozen=True)
class NormalGamma:
    """A prior: precision ~ Gamma(a, rate b); mean ~ Normal(mean, 1 / (kappa * precision))."""

    mean: Score
    kappa: float
    a: float
    b: float

    def compute_predictive(self, observed: Moments) -> StudentT:
        kappa, a = self.kappa + observed.count, self.a + observed.count / 2
        shift = observed.mean - self.mean
        b = self.b + observed.count * (observed.variance + self.kappa * shift**2 / kappa) / 2
        scale = np.sqrt(b * (kappa + 1) / (a * kappa))
        return StudentT(2 * a, self.mean + observed.count * shift / kappa, scale)


def fit_normal(observed: Moments) -> Normal:
    return Normal(observed.mean, np.sqrt(observed.variance))


def create_flat_prior(centre: float, scale: float) -> NormalGamma:
    """Return a prior that weighs 0.001 scores, scaled to the data so that it is unit-free."""
    return NormalGamma(
        centre, _FLAT_PRIOR_WEIGHT, _FLAT_PRIOR_WEIGHT, _FLAT_PRIOR_WEIGHT * scale**2
    )


def fit_population_prior(subjects: Moments) -> NormalGamma:
    """Fit a prior to the subjects' means and variances by moments, net of sampling variance."""
    count, mean, variance = (np.asarray(part)[subjects.count >= 2] for part in subjects)
    if len(count) < MIN_POPULATION_SIZE:
        raise NoFit(
            f"a population prior needs {MIN_POPULATION_SIZE} subjects with two or more "
            f"mated scores; there are {len(count)}"
        )
    unbiased, degrees_of_freedom = variance * count / (count - 1), count - 1
    # Weight by degrees of freedom, capped so that no subject dominates.
    weights = np.minimum(degrees_of_freedom, 10)
    within = np.average(unbiased, weights=weights)
    if within == 0:
        raise NoFit("the population's mated scores do not vary within any subject")
    # Each between-subject variance is at least the sampling variance of the population mean.
    variance_dispersion = (
        np.average((unbiased / within) ** 2 * degrees_of_freedom / (count + 1), weights=weights) - 1
    )
    a = 2 + 1 / max(variance_dispersion, 2 / degrees_of_freedom.sum())
    between = max(mean.var(ddof=1) - within * np.mean(1 / count), 0)
    between += max(mean.var(ddof=1) / len(count), within / count.sum())
    return NormalGamma(float(mean.mean()), float(within / between), a, float(within * (a - 1)))


def fit_gaussian(mated: WeightedSample, nonmated: WeightedSample) -> DensityRatio:
    """Fit a normal density to each class by maximum likelihood."""
    require_variance(mated, nonmated)
    return DensityRatio(fit_normal(mated.moments), fit_normal(nonmated.moments))


def fit_bayes(
    mated: WeightedSample,
    nonmated: WeightedSample,
    population: list[WeightedSample] | None = None,
    prior: NormalGamma | None = None,
) -> DensityRatio:
    """Fit each class's posterior predictive density. `population` sets the mated class's prior."""
    if prior is None:
        prior = create_flat_prior(*compute_centre_and_scale(mated.moments, nonmated.moments))
    elif not (np.isfinite(astuple(prior)).all() and min(prior.kappa, prior.a, prior.b) > 0):
        raise InputError("prior must have a finite mean, and positive kappa, a and b")
    mated_prior = prior if population is None else fit_population_prior(stack_moments(population))
    return DensityRatio(
        mated_prior.compute_predictive(mated.moments), prior.compute_predictive(nonmated.moments)
    )
