"""The interface shared by fitted GP and rGEV models. All scores are similarities."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evtlib.core.errors import InputError, NoFit
from evtlib.core.result import Floats
from evtlib.tail.poisson_process.intensity import TailIntensity
from evtlib.tail.poisson_process.likelihood import Likelihood
from evtlib.tail.poisson_process.optimizer import Optimum
from evtlib.tail.ties import RoundingIntervals, find_rounding_intervals

MIN_SAMPLE_SIZE = 10  # exceedances or blocks
_MIN_DISTINCT_VALUES = 3
_MAX_RELATIVE_WIDTH = 0.1  # of the tail's scale: wider intervals are always grouped
_TIE_CHECK_SIZE = 256  # this many consecutive scores without ties count as continuous
_DIFFERENCE_STEP = 1e-5  # for derivatives by central differences


class SampleTooSmall(NoFit):
    """Too few exceedances or blocks."""


class TooFewDistinctValues(NoFit):
    """The top scores take too few distinct values to show a tail's shape."""


class BelowSummary(NoFit):
    """The model needs scores below those that the summary keeps."""


@dataclass(frozen=True)
class FittedModel(ABC):
    """A fit together with its data.

    `sample` is used to test the goodness of fit: `size` exceedances for GP, `size` block maxima
    for rGEV. Censored maxima are omitted from it.
    """

    likelihood: Likelihood
    optimum: Optimum
    intervals: RoundingIntervals  # of every score in the likelihood
    sample: RoundingIntervals
    size: int
    trials: float  # number of comparisons that Λ refers to

    @cached_property
    def intensity(self) -> TailIntensity:
        return self.likelihood.to_intensity(self.optimum.point)

    @property
    def loglik(self) -> float:
        return float(self.optimum.loglik)

    @abstractmethod
    def compute_survival(self, log_expected: ArrayLike) -> Floats:
        """Return the sample's survival probability at a level, given log Λ there."""

    @abstractmethod
    def compute_quantile(self, survival: ArrayLike) -> Floats:
        """Return the level with the given survival probability."""

    @abstractmethod
    def compute_fmr(self, log_expected: ArrayLike) -> Floats:
        """Return the FMR per comparison at a level, given log Λ there."""

    @abstractmethod
    def compute_level(self, intensity: TailIntensity, fmr: ArrayLike) -> Floats:
        """Return the level at which `intensity` gives the FMR `fmr`."""

    @abstractmethod
    def get_parameters(self, intensity: TailIntensity) -> dict[str, Any]:
        """Return the parameters that the standard reports."""

    def covers(self, thresholds: Floats) -> NDArray[np.bool_]:
        """Whether each threshold is in the tail that the model describes."""
        return self.get_edges(thresholds) >= self.likelihood.anchor

    def get_edges(self, thresholds: Floats) -> Floats:
        """Return the continuous levels that correspond to score >= threshold."""
        return self.intervals.get_lower_edges(thresholds) if self.intervals.grouped else thresholds

    def get_centred_intensity(self, point: Floats) -> TailIntensity:
        """Return the intensity relative to the anchor, so that an offset loses no precision."""
        return replace(self.likelihood.to_intensity(point), location=0.0)

    def compute_covariance(self) -> Floats:
        def get_parameter_vector(point: Floats) -> Floats:
            return np.array([*self.get_parameters(self.get_centred_intensity(point)).values()])

        jacobian = compute_gradient(get_parameter_vector, self.optimum.point)
        return jacobian.T @ self.optimum.covariance @ jacobian


class Fit(Protocol):
    def build_model(self, nonmated: Any) -> FittedModel:
        """Rebuild the model from the similarities that it was fitted to."""


def compute_gradient(function: Callable[[Floats], Floats], point: Floats) -> Floats:
    """Return central differences by the three coordinates, along a new first axis."""
    offsets = np.hstack([np.eye(3), -np.eye(3)]).reshape(3, *[1] * (point.ndim - 1), 6)
    values = np.moveaxis(function(point[..., None] + _DIFFERENCE_STEP * offsets), -1, 0)
    return (values[:3] - values[3:]) / (2 * _DIFFERENCE_STEP)


def resolve_ties(top: Floats, size: int, scale: float, grouped: bool | None) -> RoundingIntervals:
    """Return the rounding intervals of descending `top`, or exact values if ties are negligible.

    Ignoring ties biases a fit by about one interval width, and its standard error is about
    `scale` / √`size`. Ties matter if intervals are wider than that or than `scale` / 10.
    """
    if (
        not grouped
        and len(find_rounding_intervals(top[len(top) // 2 :][:_TIE_CHECK_SIZE]).values)
        == _TIE_CHECK_SIZE
    ):
        return RoundingIntervals(top, np.ones(len(top), np.int64), top, top, 0.0, None)
    intervals = find_rounding_intervals(top)
    if len(intervals.values) < _MIN_DISTINCT_VALUES:
        raise TooFewDistinctValues(
            f"the top scores take fewer than {_MIN_DISTINCT_VALUES} distinct values"
        )
    if intervals.grouped and grouped is None:
        width = np.average(intervals.high - intervals.low, weights=intervals.counts)
        grouped = bool(width > scale * min(_MAX_RELATIVE_WIDTH, size**-0.5))
    if grouped:
        return intervals
    return RoundingIntervals(
        intervals.values, intervals.counts, intervals.values, intervals.values, 0.0, None
    )


def check_same_data(model: FittedModel, loglik: float) -> None:
    if not np.isclose(model.loglik, loglik, rtol=1e-9, atol=1e-6):
        raise InputError("these are not the scores that the model was fitted to")
