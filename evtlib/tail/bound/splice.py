"""Construction of the claimed curve: counted up to the anchor, modelled beyond it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from evtlib.core.result import Floats, Ints
from evtlib.tail.binomial import compute_exact_interval
from evtlib.tail.bound.curve import MIN_RATE, Curve, interpolate_log
from evtlib.tail.bound.design_effect import DesignEffect
from evtlib.tail.bound.tail_model import Quantiles, TailModel
from evtlib.tail.sample import ScoreCounts
from evtlib.tail.ties import MIN_DENSE_COUNT, RoundingIntervals

_KNOT_STEP = 0.12  # between counted knots, in log odds
_BLEND_P_VALUES = (0.02, 0.1)  # the count's p-values at which the model has weight 0 and 1
_OUTLIER_P_VALUES = (0.005, 0.03)  # likewise, beyond the largest score
_MAX_OUTLIERS = 3  # distinct top scores
_CHECKS_PER_KNOT = 16  # points at which the interpolation error is measured


@dataclass(frozen=True)
class CurveBuilder:
    """Builds the counted curve, and extends it with a model constrained by the counts."""

    score_counts: ScoreCounts
    intervals: RoundingIntervals
    effect: DesignEffect
    confidence: float

    def build_counted_curve(self) -> Curve:
        """Return the counted rate and its exact interval, up to the largest score."""
        values, counts, total = (
            self.score_counts.values,
            self.score_counts.counts,
            self.effect.total,
        )
        matches = np.cumsum(counts[::-1])[::-1]
        knots, checkpoints = (
            _select_knots(matches, counts, _KNOT_STEP / n) for n in (1, _CHECKS_PER_KNOT)
        )
        rate = matches[knots] / total
        lower, upper = compute_exact_interval(
            *self.effect.get_effective_counts(matches[knots]), self.confidence
        )

        # Widen the interval by the interpolation error between knots.
        ratio = (
            matches[checkpoints] / total / interpolate_log(values[checkpoints], values[knots], rate)
        )
        max_ratio, min_ratio = np.ones((2, len(knots)))
        for side in (
            np.searchsorted(knots, checkpoints, "right") - 1,
            np.searchsorted(knots, checkpoints),
        ):
            np.maximum.at(max_ratio, side, ratio)
            np.minimum.at(min_ratio, side, ratio)
        stairs = np.flatnonzero((np.diff(knots) == 1) & (counts[knots[:-1]] >= MIN_DENSE_COUNT)) + 1
        rates = _enforce_order(rate, lower * min_ratio, upper * max_ratio)
        lattice = self.intervals.lattice and self.intervals.lattice.extend_downward(values)
        return Curve(values[knots], *rates, stairs, lattice)

    def extrapolate_curve(self, counted: Curve, model: TailModel) -> Curve:
        """Return the counted curve up to the anchor, then the model to the validated depth."""
        model = self._widen_for_outliers(model)
        kept = np.count_nonzero(counted.thresholds <= model.fit.anchor)
        counted_rates = np.array([counted.fmr, counted.lower, counted.upper])[:, :kept]
        knots = np.append(counted.thresholds, self._select_extrapolated_knots(counted, model))
        edges = self.intervals.get_lower_edges(knots[kept - 1 :])
        fmr, lower, upper = (
            _interpolate_model(edges, start, quantiles)
            for start, quantiles in zip(
                counted_rates[:, -1], (model.estimate, model.lower, model.upper), strict=True
            )
        )
        events, trials = self.effect.get_effective_counts(
            self.score_counts.at_or_above(knots[kept:])
        )
        min_rate, max_rate = compute_exact_interval(events, trials, 1 - (1 - self.confidence) / 10)
        # The rate just above the previous knot: interpolation must not fall below it.
        observed = (
            self.score_counts.at_or_above(np.nextafter(knots[kept - 1 : -1], np.inf))
            / self.effect.total
        )
        upper = np.maximum(upper, self._blend_with_counted_bound(events, trials, fmr, upper))
        upper = np.clip(upper, np.maximum(observed, model.min_upper), max_rate)
        model_rates = [np.clip(fmr, min_rate, max_rate), np.maximum(lower, min_rate), upper]
        rates = _enforce_order(*np.hstack([counted_rates, model_rates]))
        return Curve(knots, *rates, counted.stairs, counted.lattice)

    def _blend_with_counted_bound(
        self, events: Floats, trials: Floats, fmr: Floats, upper: Floats
    ) -> Floats:
        """Shift `upper` to the counted bound where `events` exceed the model's expectation."""
        p_values = np.where(events > 0, special.gammainc(events, fmr * trials), 1)
        count_weight = np.interp(p_values, _BLEND_P_VALUES, (1, 0))
        counted_upper = compute_exact_interval(events, trials, self.confidence)[1]
        return upper + count_weight * (counted_upper - upper)

    def _widen_for_outliers(self, model: TailModel) -> TailModel:
        """Slow the decay of the upper limit if the top scores are higher than `model` expects.

        They may be the lower end of a cluster, such as twins. From its counted value at the
        largest score, the limit then falls by e over half that score's distance from the anchor.
        """
        top = self.intervals.values[:_MAX_OUTLIERS]
        events, trials = self.effect.get_effective_counts(self.score_counts.at_or_above(top))
        fmr = interpolate_log(self.intervals.get_lower_edges(top), *model.estimate)
        p_value = special.gammainc(events, fmr * trials)[top > model.fit.anchor].min(initial=1)
        weight = np.interp(p_value, _OUTLIER_P_VALUES, (1, 0))
        if not weight:
            return model
        start = weight * compute_exact_interval(events[0], trials[0], self.confidence)[1]
        scores, rates = model.upper
        slow_decay = top[0] + (top[0] - model.fit.anchor) / 2 * np.log(start / rates)
        scores = np.where(rates < start, np.maximum(scores, slow_decay), scores)
        return replace(model, upper=Quantiles(scores, rates))

    def _select_extrapolated_knots(self, counted: Curve, model: TailModel) -> Floats:
        """Return thresholds from the largest score to where the bound stops falling."""
        end = np.interp(-np.log(model.min_upper), -np.log(model.upper.rates), model.upper.scores)
        edges = np.concatenate([model.estimate.scores[::2], model.upper.scores[::2], [end]])
        half_step = self.intervals.step / 2
        knots = np.unique(counted.snap_thresholds(edges[edges <= end] + half_step))
        return knots[knots > counted.thresholds[-1] + half_step]


def _select_knots(matches: Ints, counts: Ints, step: float) -> Ints:
    """Return indices of scores `step` apart in log odds, and after each large tie group."""
    total, last = matches[0], len(matches) - 1
    odds = np.concatenate([np.arange(-np.log(total), 4, step), np.arange(4, 12, 8 * step)])
    indices = last - np.searchsorted(matches[::-1], total * special.expit(odds)).clip(max=last)
    large = counts[indices] >= np.maximum(MIN_DENSE_COUNT, step / 4 * matches[indices])
    return np.unique(np.concatenate([[0, last], indices, indices[large] + 1]).clip(max=last))


def _interpolate_model(edges: Floats, start: float, quantiles: Quantiles) -> Floats:
    """Return the model's rates at edges[1:], starting from the rate `start` at edges[0]."""
    scores, rates = quantiles
    kept = (scores > edges[0]) & (rates < start)
    knots, line = np.append(edges[0], scores[kept]), np.append(start, rates[kept])
    return np.where(edges > knots[-1], MIN_RATE, interpolate_log(edges, knots, line))[1:]


def _enforce_order(fmr: Floats, lower: Floats, upper: Floats) -> tuple[Floats, Floats, Floats]:
    """Return nonincreasing rates with lower <= fmr <= upper."""
    fmr, upper = (_enforce_nonincreasing(rates) for rates in (fmr, np.maximum(upper, fmr)))
    return fmr, np.minimum.accumulate(np.clip(lower, MIN_RATE, fmr)), upper


def _enforce_nonincreasing(rates: Floats) -> Floats:
    return np.maximum.accumulate(np.clip(rates, MIN_RATE, 1)[::-1])[::-1]
