"""Sorted, weighted values of one class, and the validation of input arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evtlib.core.errors import InputError
from evtlib.core.result import Floats, Ints

CLASS_NAMES = ("mated values", "non-mated values")


class Moments(NamedTuple):
    """Count, mean and 1/N variance, as scalars or as arrays for many fits at once."""

    count: Any
    mean: Any
    variance: Any


@dataclass(frozen=True)
class WeightedSample:
    """Values in ascending order, each with the number of comparisons that it represents."""

    values: Floats
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def _cumulative(self) -> Floats | None:
        return None if self.weights is None else np.append(0.0, np.cumsum(self.weights))

    @property
    def total(self) -> float:
        return float(len(self) if self._cumulative is None else self._cumulative[-1])

    @property
    def counts(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def count_below(self, thresholds: ArrayLike) -> Floats:
        """Return the total weight of the values below each threshold."""
        return self._count_first_rows(np.searchsorted(self.values, thresholds))

    def count_at_most(self, thresholds: ArrayLike) -> Floats:
        """Return the total weight of the values at or below each threshold."""
        return self._count_first_rows(np.searchsorted(self.values, thresholds, side="right"))

    def _count_first_rows(self, rows: Any) -> Floats:
        return rows * 1.0 if self._cumulative is None else self._cumulative[rows]

    def get_quantiles(self, probabilities: ArrayLike) -> Floats:
        """Return observed values at `probabilities`, without interpolation."""
        target_weights = np.asarray(probabilities) * self.total
        if self._cumulative is None:
            rows = target_weights.astype(np.int64)
        else:
            rows = np.searchsorted(self._cumulative, target_weights, side="right") - 1
        return self.values[np.minimum(rows, len(self) - 1)]

    def compute_mean(self, per_row: Floats) -> float:
        return float(np.average(per_row, weights=self.weights))

    @cached_property
    def moments(self) -> Moments:
        if self.values[0] == self.values[-1]:  # avoid a non-zero variance from rounding
            return Moments(self.total, float(self.values[0]), 0.0)
        mean = self.compute_mean(self.values)
        deviations = self.values - mean
        return Moments(self.total, mean, self.compute_mean(np.square(deviations, out=deviations)))

    def merge_samples(self, *others: "WeightedSample") -> "WeightedSample":
        values = np.concatenate([sample.values for sample in (self, *others)])
        order = np.argsort(values, kind="stable")
        return WeightedSample(
            values[order], np.concatenate([s.counts for s in (self, *others)])[order]
        )

    def bin_values(self, width: float) -> "WeightedSample":
        """Replace the values in each bin of `width` by their weighted mean."""
        # An irrational offset keeps the edges off the values of integer scores.
        bins = self.values - (self.values[0] - width / np.pi)
        bins /= width
        starts = find_run_starts(np.floor(bins, out=bins))
        weights = np.diff(self._count_first_rows(np.append(starts, len(self))))
        moment = self.values if self.weights is None else self.values * self.weights
        return WeightedSample(np.add.reduceat(moment, starts) / weights, weights)


Values = ArrayLike | WeightedSample
Weights = tuple[ArrayLike | None, ArrayLike | None] | None


def find_run_starts(values: np.ndarray) -> Ints:
    """Return the first index of each run of equal values."""
    return np.flatnonzero(np.append(True, values[1:] != values[:-1]))


def as_numbers(values: ArrayLike, name: str) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the {name} must be numbers: {error}") from None


def validate_values(
    values: Values, name: str, weights: ArrayLike | None = None, allow_infinite: bool = False
) -> tuple[Floats, Floats | None]:
    """Return `values` and `weights` as float arrays in input order, or raise InputError."""
    if isinstance(values, WeightedSample):
        return values.values, values.weights
    numbers = as_numbers(values, name)
    if numbers.ndim != 1 or not len(numbers):
        raise InputError(f"the {name} must be a flat array with at least one value")
    if (invalid := np.isnan(numbers) if allow_infinite else ~np.isfinite(numbers)).any():
        raise InputError(
            f"the {name} must have no NaN{'' if allow_infinite else ' or infinity'}: "
            f"found {invalid.sum()}, the first at index {invalid.argmax()}"
        )
    if weights is None:
        return numbers, None
    counts = as_numbers(weights, f"weights of the {name}")
    if counts.shape != numbers.shape or not (np.isfinite(counts) & (counts > 0)).all():
        raise InputError(f"the {name} need one positive, finite weight each")
    return numbers, counts


def as_sample(
    values: Values, name: str, weights: ArrayLike | None = None, allow_infinite: bool = False
) -> WeightedSample:
    if isinstance(values, WeightedSample):
        return values
    numbers, counts = validate_values(values, name, weights, allow_infinite)
    if counts is None:
        return WeightedSample(np.sort(numbers))
    order = np.argsort(numbers)
    return WeightedSample(numbers[order], counts[order])


def as_class_samples(
    mated: Values, nonmated: Values, weights: Weights = None, allow_infinite: bool = False
) -> tuple[WeightedSample, WeightedSample]:
    first, second = map(
        as_sample, (mated, nonmated), CLASS_NAMES, weights or (None, None), [allow_infinite] * 2
    )
    return first, second


def stack_moments(groups: Iterable[WeightedSample]) -> Moments:
    """Return the moments of `groups` as arrays with one element per group."""
    return Moments(*np.array([group.moments for group in groups]).reshape(-1, 3).T)


def compute_centre_and_scale(first: Moments, second: Moments) -> tuple[Any, Any]:
    """Return the mean and SD of an equal mixture of two classes, to standardise the scores."""
    variance = (first.variance + second.variance) / 2 + (first.mean - second.mean) ** 2 / 4
    return (first.mean + second.mean) / 2, np.sqrt(variance)


def compare_ranks(mated: WeightedSample, nonmated: WeightedSample) -> int:
    """Return 1 if the AUC is clearly above 0.5, -1 if clearly below, and otherwise 0."""
    quantiles = mated.get_quantiles((np.arange(1000) + 0.5) / 1000)
    auc = (nonmated.count_below(quantiles) + nonmated.count_at_most(quantiles)).mean() / (
        2 * nonmated.total
    )
    null_sd = np.sqrt((1 / mated.total + 1 / nonmated.total) / 12)  # of the AUC
    return int(np.sign(auc - 0.5)) if abs(auc - 0.5) > min(2.5 * null_sd + 1e-3, 0.2) else 0
