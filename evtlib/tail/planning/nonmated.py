"""Simulated non-mated scores of any number of subjects, modelled on a pilot.

The scores have the pilot's estimated distribution. They depend on each other as equicorrelated
normal variables do, with one correlation within a pair of subjects and another between comparisons
that share one subject. Only the tail is drawn, so the cost does not grow with the comparisons.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from evtlib.core.result import Floats, Ints
from evtlib.tail.binomial import get_tail_probability
from evtlib.tail.bound.curve import MIN_RATE, Curve
from evtlib.tail.bound.estimate import FmrEstimate
from evtlib.tail.bound.pair_maxima import encode_pairs
from evtlib.tail.sample import MAX_MODELLED_SCORES, ScoreCounts, TailSample

_SLOPE_RANGE = 4.0  # of ln FMR, at the end of a curve, whose slope is continued
_TOP_PAIRS = 2000  # about this many pairs of subjects are drawn
_CORRELATION_MATCHES = 200  # top scores of the pilot, from which the correlations are estimated
_BODY_BINS = 200
# A pilot of S subjects usually lacks the few groups of similar subjects that dominate a larger
# test. Each test adds up to this / sqrt(S) to the correlation (see docs/planning.md).
_UNSEEN_CORRELATION = 3.0
_MAX_SUBJECT_CORRELATION = 0.4
_CORRELATIONS = np.linspace(0, 0.99, 100)


@dataclass(frozen=True)
class NonmatedModel:
    """The non-mated scores of a population like the pilot's.

    Attributes
    ----------
    pilot
        The pilot's estimate, which has a curve.
    side_count
        Number of subject ids that each comparison has: 0, 1 or 2.
    subject_weights
        Each pilot subject's number of comparisons, relative to the mean.
    pair_correlation, subject_correlation
        Correlation of comparisons that share both subjects, and only one.
    """

    pilot: FmrEstimate
    side_count: int = 0
    subject_weights: Floats | None = None
    pair_correlation: float = 0.0
    subject_correlation: float = 0.0

    @classmethod
    def from_pilot(cls, pilot: FmrEstimate, sample: TailSample) -> Self:
        if sample.ref is None or sample.subject_totals is None or not len(sample.top):
            return cls(pilot)
        sides = [side for side in (sample.ref, sample.probe) if side is not None]
        totals = sample.subject_totals[sample.subject_totals > 0].astype(float)
        weights = totals / totals.mean()
        rank = min(_CORRELATION_MATCHES, sample.total // 10, len(sample.top) - 1)
        count = int(np.count_nonzero(sample.top >= sample.top[rank]))
        rate = count / sample.total

        # Compare the couples of top scores that share subjects with all such couples.
        pair_matches, pair_total = float(count), float(sample.total)
        if sample.probe is not None:
            pair_matches = _sum_squared_counts(encode_pairs(sample, count))
            pair_total *= max(
                sample.total / math.comb(len(totals), 2) * np.mean(weights**2) ** 2, 1
            )
        subject_matches = _sum_squared_counts(np.concatenate([side[:count] for side in sides]))
        subject_correlation = _solve_correlation(
            rate,
            subject_matches - len(sides) * pair_matches,
            np.sum(totals**2) - len(sides) * pair_total,
        )
        pair_correlation = _solve_correlation(rate, pair_matches - count, pair_total - sample.total)
        return cls(pilot, len(sides), weights, pair_correlation, subject_correlation)

    @property
    def curve(self) -> Curve:
        assert self.pilot.curve is not None
        return self.pilot.curve

    def compute_fmr(self, threshold: float) -> float:
        """Return the population's FMR at `threshold`."""
        depths, scores = _extend_curve(self.curve.thresholds, self.curve.fmr)
        return float(np.exp(-np.interp(threshold, scores, depths)))

    def compute_threshold(self, fmr: float) -> float:
        """Return the threshold at which the population has `fmr`."""
        return _find_score(self.curve.thresholds, self.curve.fmr, fmr)

    def draw_threshold_errors(self, fmr: float, count: int, rng: np.random.Generator) -> Floats:
        """Draw the true threshold of `fmr` less the estimated one, from the pilot's limits."""
        below, above = (
            abs(_find_score(self.curve.thresholds, rates, fmr) - self.compute_threshold(fmr))
            for rates in (self.curve.lower, self.curve.upper)
        )
        z = -special.ndtri(get_tail_probability(self.pilot.confidence))
        deviates = rng.standard_normal(count) / z
        return deviates * np.where(deviates < 0, below, above)

    def draw_sample(
        self, subject_count: int, per_pair: float, equal_sizes: bool, rng: np.random.Generator
    ) -> TailSample:
        """Draw a test of all pairs of subjects, with `per_pair` comparisons of each on average."""
        weights = np.ones(subject_count)
        if self.subject_weights is not None and not equal_sizes:
            weights = rng.choice(self.subject_weights, subject_count)
        totals = per_pair * weights * (weights.sum() - weights)
        total = max(round(totals.sum() / 2), 1)
        subject_correlation, pair_correlation = self._draw_correlations(rng)
        chances = weights * _draw_subject_effects(subject_correlation, subject_count, total, rng)
        if self.subject_weights is not None:
            # The pilot's curve reflects its own subjects' effects, whose mean is usually below 1.
            pilot_count = len(self.subject_weights)
            chances /= _draw_subject_effects(subject_correlation, pilot_count, total, rng).mean()
        multiplier = (chances.sum() / weights.sum()) ** self.side_count
        top_count = min(_TOP_PAIRS * math.sqrt(max(per_pair, 1)), MAX_MODELLED_SCORES)
        top_rate = min(min(top_count / total, 0.5) / multiplier, 0.5)
        count = rng.binomial(total, top_rate * multiplier)
        ref = _draw_indices(chances, count, rng)
        probe = _draw_indices(chances if self.side_count == 2 else weights, count, rng)
        probe = np.where(probe == ref, (probe + 1) % subject_count, probe)
        rates = top_rate * (1 - rng.random(count))
        if self.side_count == 2:
            sizes = np.floor(per_pair * weights[ref] * weights[probe] + rng.random(count)).clip(
                min=1
            )
            rows, rates = _draw_clusters(pair_correlation, rates, top_rate, sizes.astype(int), rng)
            ref, probe = ref[rows], probe[rows]

        order = np.argsort(rates)
        # The lower scores are not drawn: each bin of their histogram has its expected count.
        ranks = np.rint(np.geomspace(len(rates) + 1, max(total, len(rates) + 1), _BODY_BINS))
        body = self._compute_scores(np.geomspace(top_rate, 1, _BODY_BINS))
        scores = self._compute_scores(rates[order])
        values, indices = np.unique(np.append(scores, body), return_inverse=True)
        counts = np.bincount(
            indices, np.append(np.ones(len(scores)), np.diff(ranks, prepend=len(rates)))
        )
        kept = order[: np.count_nonzero(scores > body[0])]
        return TailSample(
            int(ranks[-1]),
            scores[: len(kept)],
            ScoreCounts(values[counts > 0], counts[counts > 0].astype(np.int64)),
            ref[kept] if self.side_count else None,
            probe[kept] if self.side_count == 2 else None,
            np.ceil(totals * self.side_count / 2).astype(np.int64) if self.side_count else None,
        )

    def _draw_correlations(self, rng: np.random.Generator) -> tuple[float, float]:
        """Draw the population's correlations through one subject and within a pair."""
        if self.subject_weights is None:
            return 0.0, 0.0
        limit = _UNSEEN_CORRELATION / math.sqrt(len(self.subject_weights))
        unseen = rng.uniform(0, min(limit, _MAX_SUBJECT_CORRELATION))
        return (
            min(self.subject_correlation + unseen, _MAX_SUBJECT_CORRELATION),
            self.pair_correlation + 2 * unseen * (1 - self.pair_correlation),
        )

    def _compute_scores(self, rates: Floats) -> Floats:
        scores = np.interp(-np.log(rates), *_extend_curve(self.curve.thresholds, self.curve.fmr))
        if (lattice := self.curve.lattice) is None:
            return scores
        return lattice.start + lattice.step * np.floor(
            (scores - lattice.start) / lattice.step + 1e-9
        )


def _draw_subject_effects(
    correlation: float, subject_count: int, total: int, rng: np.random.Generator
) -> Floats:
    """Draw the factor by which each subject's chance of a top score differs from the mean."""
    rate = min(_CORRELATION_MATCHES / total, 0.1)
    effects = rng.normal(special.ndtri(rate), math.sqrt(correlation), subject_count)
    return special.ndtr(effects / math.sqrt(1 - correlation)) / rate


def _draw_clusters(
    correlation: float, rates: Floats, top_rate: float, sizes: Ints, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Keep the top scores that are their pair's maximum, and add the pair's other top scores.

    A score is represented by the FMR at it. Return the index into `rates` of each score's
    maximum, and the scores.
    """
    maxima = -special.ndtri(rates)
    sd = math.sqrt(1 - correlation)
    means = rng.normal(correlation * maxima, math.sqrt(correlation) * sd)
    below_maximum = special.ndtr((maxima - means) / sd)
    below_top = special.ndtr((-special.ndtri(top_rate) - means) / sd)
    kept = np.flatnonzero(rng.random(len(rates)) < below_maximum ** (sizes - 1))
    chance = np.clip(1 - below_top[kept] / below_maximum[kept], 0, 1)
    others = np.repeat(kept, rng.binomial(sizes[kept] - 1, chance))
    quantiles = below_top[others] + (below_maximum - below_top)[others] * rng.random(len(others))
    other_rates = special.ndtr(-means[others] - sd * special.ndtri(quantiles))
    return np.append(kept, others), np.append(rates[kept], other_rates)


def _extend_curve(thresholds: Floats, rates: Floats) -> tuple[Floats, Floats]:
    """Return -ln FMR and the score at each knot, continued at the last slope."""
    valid = rates > MIN_RATE
    depths, first = np.unique(-np.log(rates[valid]), return_index=True)
    scores = thresholds[valid][first]
    slope = (scores[-1] - np.interp(depths[-1] - _SLOPE_RANGE, depths, scores)) / _SLOPE_RANGE
    return np.append(depths, depths[-1] + 100), np.append(scores, scores[-1] + 100 * slope)


def _find_score(thresholds: Floats, rates: Floats, fmr: float) -> float:
    return float(np.interp(-np.log(fmr), *_extend_curve(thresholds, rates)))


def _draw_indices(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    return rng.choice(len(weights), count, p=weights / weights.sum())


def _sum_squared_counts(codes: Ints) -> float:
    return float(np.sum(np.unique(codes, return_counts=True)[1] ** 2))


def _solve_correlation(rate: float, matching_couples: float, couples: float) -> float:
    """Return the correlation at which two scores both match as often as observed.

    With too few couples to tell, return the highest, so that more samples promise no gain.
    """
    if couples * rate < 1:
        return float(_CORRELATIONS[-1])
    slopes = np.sqrt((1 - _CORRELATIONS) / (1 + _CORRELATIONS))
    joint_rates = rate - 2 * special.owens_t(special.ndtri(rate), slopes)
    return float(np.interp(matching_couples / couples, joint_rates, _CORRELATIONS))
