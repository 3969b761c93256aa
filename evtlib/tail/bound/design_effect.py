"""The design effect: variance inflation of a false match count due to shared subjects.

Two comparisons are dependent if they share a subject, and more so if they share both. The
estimator is the dyadic cluster-robust variance. It uses integer counts, so it does not depend on
row order or subject numbering.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from evtlib.core.result import Floats, Ints
from evtlib.tail.bound.pair_maxima import MIN_PAIRS, PairMaxima, detect_repeat_count
from evtlib.tail.sample import TailSample

_INFLATION_COEFFICIENT = 6.0  # with S subjects, inflation = 1 + this / sqrt(S)


@dataclass(frozen=True)
class DesignEffect:
    """The variance of the count at each of `ranks` is (1 + `excess`) times the binomial variance.

    The excess comes from repeated comparisons of one subject pair and from subjects with a high
    FMR against everyone. Finite samples underestimate both; `inflation` corrects for that.
    """

    total: int
    ranks: Ints
    excess: Floats
    subject_excess: Floats  # the part of `excess` that is due to subjects
    inflation: float
    min_matches: int  # smallest count whose own design effect can be estimated

    @classmethod
    def from_sample(cls, sample: TailSample, maxima: PairMaxima | None = None) -> Self:
        maxima = maxima or PairMaxima.from_sample(sample)
        top = maxima.scores
        if sample.ref is None or sample.subject_totals is None or not len(top):
            excess = np.array([detect_repeat_count(sample) - 1.0])
            return cls(sample.total, np.array([sample.total]), excess, np.zeros(1), 1.0, MIN_PAIRS)
        ranks = np.flatnonzero(np.diff(top, append=-np.inf)) + 1
        sides = [side[: len(top)] for side in (sample.ref, sample.probe) if side is not None]
        totals, rate = sample.subject_totals.astype(float), ranks / sample.total
        binomial_variance = ranks * (1 - rate)
        pair_variance = (
            _accumulate_squared_sizes(maxima.clusters)[ranks - 1] - ranks**2 / maxima.pair_count
        )
        codes, ends = np.column_stack(sides).ravel(), len(sides) * ranks - 1
        subject_variance = (
            _accumulate_squared_sizes(codes)[ends] - 2 * rate * np.cumsum(totals[codes])[ends]
        )
        subject_variance += rate**2 * np.sum(totals**2)
        pair_excess = np.maximum(pair_variance / binomial_variance - 1, 0)
        subject_excess = np.maximum(subject_variance - len(sides) * pair_variance, 0)
        subject_excess /= binomial_variance
        subject_count = count_effective_subjects(sample.subject_totals)
        return cls(
            total=sample.total,
            ranks=ranks,
            excess=pair_excess + subject_excess,
            subject_excess=subject_excess,
            inflation=float(1 + _INFLATION_COEFFICIENT / np.sqrt(subject_count)),
            min_matches=int(maxima.count_matches(MIN_PAIRS)),
        )

    def get_observed_factor(self, matches: ArrayLike) -> Floats:
        """Return the estimated variance factor for a count of `matches`."""
        # Lower scores have no subject codes: assume constant variance on the probit scale.
        rate = np.maximum(matches, self.ranks[-1]).clip(max=self.total - 0.5) / self.total
        last_rate = min(self.ranks[-1], self.total - 0.5) / self.total
        growth = np.maximum(_compute_probit_factor(rate) / _compute_probit_factor(last_rate), 1)
        return 1 + np.interp(np.asarray(matches), self.ranks, self.excess) * growth

    def get_subject_variance(self, matches: ArrayLike) -> Floats:
        """Return the relative variance that subject effects add to a count of `matches`."""
        matches = np.maximum(matches, self.min_matches)
        return self.inflation * np.interp(matches, self.ranks, self.subject_excess) / matches

    def get_count_factor(self, matches: ArrayLike) -> Floats:
        """Return the variance factor for the interval of a counted rate.

        A test whose count is low by chance also shows a low factor. As in Wilson's interval, the
        factor is therefore evaluated at the upper limit of the count.
        """

        def get_inflated_factor(count: ArrayLike) -> Floats:
            observed = self.get_observed_factor(np.maximum(count, self.min_matches))
            return 1 + self.inflation * (observed - 1)

        factor = get_inflated_factor(matches)
        upper_count = (np.sqrt(matches) + 1.5 * np.sqrt(factor)) ** 2
        return np.maximum(factor, get_inflated_factor(upper_count))

    def get_effective_counts(self, matches: Ints) -> tuple[Floats, Floats]:
        """Return the false matches and comparisons of an equally precise independent test."""
        factor = self.get_count_factor(matches)
        return matches / factor, self.total / factor


def _accumulate_squared_sizes(clusters: Ints) -> Ints:
    """Return the sum of squared cluster sizes after each row."""
    order = np.argsort(clusters, kind="stable")
    index = np.arange(len(order))
    cluster_start = np.maximum.accumulate(np.where(np.diff(clusters[order], prepend=-1), index, 0))
    prior_count = np.empty_like(index)
    prior_count[order] = index - cluster_start
    return np.cumsum(2 * prior_count + 1)


def _compute_probit_factor(rate: ArrayLike) -> Floats:
    rate = np.asarray(rate)
    return np.exp(-(special.ndtri(rate) ** 2)) / (rate * (1 - rate))


def count_effective_subjects(totals: Ints) -> float:
    """Return Kish's effective number of subjects from their comparison counts."""
    sizes = np.sort(totals).astype(float)
    return float(sizes.sum() ** 2 / np.sum(sizes**2)) if sizes.any() else 0.0
