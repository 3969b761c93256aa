"""The Poisson process likelihood that GP and rGEV share, for exact and for grouped scores.

Scores are standardised to y, with the lowest observed level at 0 and the highest score at 1. A
*point* is (log Λ(0), −log σ, log(1 + θ)) with θ = ξ / σ. These coordinates have no unit, and
every point gives an intensity under which the data are possible, so the optimiser is unconstrained.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval
from numpy.typing import NDArray

from evtlib.core.result import Floats, Ints
from evtlib.tail.poisson_process.intensity import TailIntensity

_SERIES_THRESHOLD = (
    1e-3  # below this θ, derivatives of log1p(θy) / θ use a series to avoid cancellation
)
_SERIES = [polyder((-1.0) ** np.arange(7) / np.arange(1, 8), order) for order in range(3)]
_CONDENSED_GROUPS = 64  # equal-width groups in `condense`; the top scores get finer ones


class Levels(NamedTuple):
    """Descending scores, and how many times each counts."""

    at: Floats
    counts: NDArray


class Bins(NamedTuple):
    """Rounding intervals. Where `at_least` is 0, `counts` scores fell in the interval.

    Otherwise the interval holds the last retained score of `counts` blocks, each of which has
    `at_least` or more scores there.
    """

    low: Floats
    high: Floats
    counts: Ints
    at_least: Ints


class Derivatives(NamedTuple):
    value: float
    gradient: Floats
    hessian: Floats


_NO_BINS = Bins(np.empty(0), np.empty(0), np.empty(0, np.int64), np.empty(0, np.int64))


@dataclass(frozen=True)
class Likelihood:
    """Σ log λ(exact score) + Σ log P(bin) − Σ Λ(floor), where λ = −Λ′.

    Every score above a floor is observed. GP has one floor, its threshold; rGEV has one per block.
    """

    anchor: float
    span: float
    floors: Levels
    exact: Levels
    bins: Bins

    @classmethod
    def from_scores(cls, scores: Levels | Bins, floors: Levels) -> Self:
        floors = Levels(floors.at[floors.counts > 0], floors.counts[floors.counts > 0])
        anchor = min(scores[0].min(), floors.at.min())
        span = scores[0].max() - anchor
        floors = Levels((floors.at - anchor) / span, floors.counts)
        if isinstance(scores, Levels):
            exact = Levels((scores.at - anchor) / span, scores.counts.astype(float))
            return cls(anchor, span, floors, exact, _NO_BINS)
        bins = scores._replace(low=(scores.low - anchor) / span, high=(scores.high - anchor) / span)
        return cls(anchor, span, floors, Levels(np.empty(0), np.empty(0)), bins)

    def to_intensity(self, point: Floats) -> TailIntensity:
        sigma = np.exp(-point[1])
        return TailIntensity(self.anchor, self.span * sigma, np.expm1(point[2]) * sigma, point[0])

    def to_point(self, intensity: TailIntensity) -> Floats:
        """Invert `to_intensity`. The result is NaN if the data are impossible."""
        sigma = (intensity.sigma + intensity.xi * (self.anchor - intensity.location)) / self.span
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.array(
                [
                    intensity.compute_log_expected(self.anchor),
                    -np.log(sigma),
                    np.log1p(intensity.xi / sigma),
                ]
            )

    def build_initial_point(self, xi: float) -> Floats:
        """Return a starting point whose shape is near `xi`."""
        at = np.concatenate([self.exact.at, self.bins.low])
        counts = np.concatenate([self.exact.counts, self.bins.counts])
        total = counts.sum()
        log_shape = xi * np.log(total)
        unit = TailIntensity(0, 1, np.expm1(log_shape), 0)
        hazard = unit.compute_log_expected(at)
        sigma = np.sqrt(
            _sum_weighted((hazard - _sum_weighted(hazard, counts) / total) ** 2, counts) / total
        )
        expected_total = _sum_weighted(
            np.exp(unit.compute_log_expected(self.floors.at) / sigma), self.floors.counts
        )
        return np.array([np.log(total / expected_total), -np.log(sigma), log_shape])

    def compute_loglik(self, points: Floats) -> Floats:
        """Return the log-likelihood at each column of `points`."""
        log_count, log_rate, log_shape = points
        theta, rate = np.expm1(log_shape), np.exp(log_rate)
        with np.errstate(all="ignore"):
            unit = TailIntensity(0, 1, theta[:, None], 0)
            expected = np.exp(
                log_count[:, None] + rate[:, None] * unit.compute_log_expected(self._edges)
            )
            floors, low, high = self._split_edges(expected)
            values = (
                self._exact_count * (log_count + log_rate - np.log(self.span))
                + (rate + theta)
                * _sum_weighted(unit.compute_log_expected(self.exact.at), self.exact.counts)
                - _sum_weighted(floors, self.floors.counts)
                + _sum_weighted(np.log(self._compute_bin_factors(low - high)), self.bins.counts)
            )
        return np.where(np.isfinite(values), values, -np.inf)

    def compute_derivatives(self, point: Floats) -> Derivatives:
        """Return the log-likelihood with its exact gradient and Hessian."""
        counted = self._compute_count_terms(point)
        if not self._exact_count:
            return counted
        value, gradient, hessian = self._compute_exact_terms(point)
        return Derivatives(
            value + counted.value, gradient + counted.gradient, hessian + counted.hessian
        )

    def condense_scores(self) -> Self:
        """Return an approximation that uses a few hundred levels for any sample size."""
        return replace(
            self, exact=_condense_levels(self.exact), floors=_condense_levels(self.floors)
        )

    def _compute_exact_terms(self, point: Floats) -> Derivatives:
        rate, one_plus_theta = np.exp(point[1:]).tolist()
        hazard, first, second = _compute_unit_hazard(
            self.exact.at, np.expm1(point[2]), self.exact.counts
        )
        coefficient = rate + one_plus_theta - 1
        value = self._exact_count * (point[0] + point[1] - np.log(self.span)) - coefficient * hazard
        gradient = [
            self._exact_count,
            self._exact_count - rate * hazard,
            -one_plus_theta * hazard - coefficient * first,
        ]
        hessian = _build_hessian(
            rate * hazard,
            rate * first,
            one_plus_theta * (hazard + 2 * first) + coefficient * second,
        )
        return Derivatives(value, np.array(gradient), hessian)

    def _compute_count_terms(self, point: Floats) -> Derivatives:
        """Return the terms that depend on Λ at the floors and the bin edges."""
        if len(self._edges) == 1 and not self._edges[0]:  # GP: a single floor, at the anchor
            value = -np.exp(point[0]) * self.floors.counts[0]
            return Derivatives(value, np.array([value, 0, 0]), np.diag([value, 0, 0]))
        theta = np.expm1(point[2])
        possible = theta * self._edges > -1  # a bin may extend beyond the end point
        hazard_terms = np.exp(point[1]) * np.array(
            _compute_unit_hazard(self._edges * possible, theta)
        )
        expected = np.exp(point[0] - hazard_terms[0]) * possible
        log_slope = np.ones_like(hazard_terms)
        log_slope[1:] = -hazard_terms[:2]
        slope = log_slope * expected
        floors, low, high = self._split_edges(expected)
        value = -_sum_weighted(floors, self.floors.counts)
        weights, hessian = -self.floors.counts, np.zeros((3, 3))
        if len(low):
            log_probability, first, second = self._compute_bin_derivatives(low - high)
            value += log_probability
            weights = np.concatenate([weights, first, -first])
            inside = np.subtract(*self._split_edges(slope)[1:])
            hessian = np.einsum("in,jn->ij", inside * second, inside)
        hessian += np.einsum("in,jn->ij", slope * weights, log_slope)
        hessian += _build_hessian(*_sum_weighted(hazard_terms, expected * weights))
        return Derivatives(value, _sum_weighted(slope, weights), hessian)

    def _compute_bin_factors(self, expected: Floats) -> Floats:
        """Return each bin's likelihood factor, given its expected number of scores."""
        if not len(self._censored_bins):
            return expected
        from scipy.special import gammainc

        probability = expected.copy()
        probability[..., self._censored_bins] = gammainc(
            self.bins.at_least[self._censored_bins], expected[..., self._censored_bins]
        )
        return probability

    def _compute_bin_derivatives(self, expected: Floats) -> tuple[float, Floats, Floats]:
        """Return the bins' log-likelihood and its two derivatives by `expected`."""
        probability, counts = self._compute_bin_factors(expected), self.bins.counts
        first, derivative_ratio = 1 / probability, np.zeros_like(probability)
        if len(self._censored_bins):
            from scipy.special import gammaln

            before, mean = (
                self.bins.at_least[self._censored_bins] - 1,
                expected[self._censored_bins],
            )
            first[self._censored_bins] *= np.exp(before * np.log(mean) - mean - gammaln(before + 1))
            derivative_ratio[self._censored_bins] = before / mean - 1
        return (
            _sum_weighted(np.log(probability), counts),
            counts * first,
            counts * first * (derivative_ratio - first),
        )

    def _split_edges(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        lows = len(self.floors.at)
        highs = lows + len(self.bins.low)
        return values[..., :lows], values[..., lows:highs], values[..., highs:]

    @cached_property
    def _edges(self) -> Floats:
        return np.concatenate([self.floors.at, self.bins.low, self.bins.high])

    @cached_property
    def _censored_bins(self) -> Ints:
        return np.flatnonzero(self.bins.at_least)

    @cached_property
    def _exact_count(self) -> float:
        return float(self.exact.counts.sum())


def _sum_weighted(values: Floats, weights: NDArray) -> Any:
    """A weighted sum that avoids BLAS, whose last digits depend on the number of threads."""
    return np.einsum("...n,n->...", values, weights)


def _compute_unit_hazard(
    y: Floats, theta: float, weights: Floats | None = None
) -> tuple[Any, Any, Any]:
    """log1p(θy) / θ and its first two derivatives by log(1 + θ), summed if there are weights."""

    def total(values: Floats) -> Any:
        return values if weights is None else _sum_weighted(values, weights)

    z = theta * y
    if abs(theta) < _SERIES_THRESHOLD:
        hazard, first, second = (total(y ** (k + 1) * polyval(z, c)) for k, c in enumerate(_SERIES))
    else:
        ratio = y / (1 + z)
        hazard = total(np.log1p(z, out=z)) / theta
        first = (total(ratio) - hazard) / theta
        second = (total(ratio * ratio) + 2 * first) / -theta
    first *= 1 + theta
    return hazard, first, (1 + theta) ** 2 * second + first


def _build_hessian(by_rate: float, mixed: float, by_shape: float) -> Floats:
    """Return a Hessian whose first row and column are zero."""
    return np.array([[0, 0, 0], [0, -by_rate, -mixed], [0, -mixed, -by_shape]])


def _condense_levels(levels: Levels) -> Levels:
    """Replace each narrow group of levels by two with the same mean, variance and skewness."""
    at, counts = levels
    if len(at) <= 4 * _CONDENSED_GROUPS:
        return levels
    parts = np.arange(_CONDENSED_GROUPS) / _CONDENSED_GROUPS
    by_rank = (len(at) ** parts[::2]).astype(int) - 1
    starts = np.union1d(by_rank, np.searchsorted(-at, -parts).clip(max=len(at) - 1))
    total = np.add.reduceat(counts, starts)
    mean = np.add.reduceat(counts * at, starts) / total
    offset = at - np.repeat(mean, np.diff(starts, append=len(at)))
    squares = counts * offset * offset
    variance = np.add.reduceat(squares, starts) / total + 1e-40
    skew = np.add.reduceat(squares * offset, starts) / total / variance / 2
    half_width = np.sqrt(variance + skew * skew)
    upper = total * (1 - skew / half_width) / 2
    nodes = np.concatenate([mean + skew + half_width, mean + skew - half_width])
    return Levels(nodes, np.concatenate([upper, total - upper]))
