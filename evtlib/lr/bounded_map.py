"""Convert a raw map to one that is finite, monotone and clipped to the empirical bounds."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from evtlib.core.result import Floats
from evtlib.lr.bounds import compute_elub, compute_subject_bounds
from evtlib.lr.calibrators.raw_maps import Line, Steps
from evtlib.lr.calibrators.table import RawMap
from evtlib.lr.measures import LN10
from evtlib.lr.roc import fit_isotonic
from evtlib.lr.weighted_sample import WeightedSample

_MAX_LOG10_LR = 13.0  # exceeds any ELUB bound, while its posterior is still below 1
# The irrational offset keeps knots off integer scores, where rounding would affect the result.
_UNIFORM_GRID = (np.arange(400) + 1 / np.pi) / 400
_KNOT_PROBABILITIES = 1 / (1 + np.exp(np.linspace(12, -12, 96)))  # denser in the tails


@dataclass(frozen=True)
class BoundedMap:
    """A piecewise linear map from similarity to log10 LR, constant beyond its knots.

    Attributes
    ----------
    scores
        The knots, as ascending similarities (distances are negated).
    levels
        The log10 LR at each knot, before clipping.
    bounds
        The lower and upper limit of the log10 LR.
    """

    scores: Floats
    levels: Floats
    bounds: tuple[float, float]

    def log10_lr(self, scores: Floats) -> Floats:
        return np.clip(np.interp(scores, self.scores, self.levels), *self.bounds)

    @property
    def is_valid(self) -> bool:
        parts = (self.scores, self.levels, np.array(self.bounds))
        ordered = all(np.isfinite(part).all() and (np.diff(part) >= 0).all() for part in parts)
        return ordered and len(self.scores) == len(self.levels) > 0


def build_bounded_map(
    raw: RawMap,
    mated: WeightedSample,
    nonmated: WeightedSample,
    population: WeightedSample | None = None,
    unit_counts: tuple[float, float] | None = None,
) -> BoundedMap:
    """Return the bounded form of `raw`.

    `population` has the mated scores behind its prior. `unit_counts` has the number of independent
    units in each class, the population's included; by default every comparison is one.
    """
    if isinstance(raw, Steps) and mated.values[0] <= nonmated.values[-1]:
        knots, levels = _add_end_ramps(raw, mated, nonmated)
    else:
        knots = _select_knots(raw, [mated, nonmated] + ([population] if population else []))
        levels = _enforce_monotonicity(raw.log10_lr(knots), knots, mated, nonmated)

    def map_sample(sample: WeightedSample) -> WeightedSample:
        return WeightedSample(np.interp(sample.values, knots, levels), sample.weights)

    mated_lrs, nonmated_lrs = map_sample(mated), map_sample(nonmated)
    compute_bounds = (
        partial(compute_subject_bounds, unit_counts=unit_counts) if unit_counts else compute_elub
    )
    lower, upper = compute_bounds(mated_lrs, nonmated_lrs)
    if population:
        # A few mated scores cannot support a small lower bound, so the population's are added.
        pooled_lower, _ = compute_bounds(
            mated_lrs.merge_samples(map_sample(population)), nonmated_lrs
        )
        lower = pooled_lower if unit_counts else min(lower, pooled_lower)
    first = max(int(np.searchsorted(levels, lower, side="right")) - 1, 0)
    retained = slice(first, max(int(np.searchsorted(levels, upper)), first) + 1)
    return BoundedMap(knots[retained], levels[retained], (lower, upper))


def _add_end_ramps(
    steps: Steps, mated: WeightedSample, nonmated: WeightedSample
) -> tuple[Floats, Floats]:
    """Replace PAV's infinite end blocks by linear ramps.

    A ramp is as wide as the overlap of the classes, so that it shrinks to the step that separated
    classes get, but it ends at the block's median at the latest.
    """
    knots = steps.edges[(steps.posterior > 0) & (steps.posterior < 1)]
    levels = steps.log10_lr(knots)
    width = knots[-1] - knots[0] or np.inf  # the classes may overlap in one tied value
    if nonmated.values[0] < knots[0]:
        median = nonmated.get_quantiles(nonmated.count_below(knots[0]) / nonmated.total / 2)
        knots, levels = (
            np.append(max(median, knots[0] - width), knots),
            np.append(min(levels[0], -np.log10(mated.total + 1)), levels),
        )
    if mated.values[-1] > knots[-1]:
        median = mated.get_quantiles((1 + mated.count_at_most(knots[-1]) / mated.total) / 2)
        knots, levels = (
            np.append(knots, min(median, knots[-1] + width)),
            np.append(levels, max(levels[-1], np.log10(nonmated.total + 1))),
        )
    return knots, levels


def _select_knots(raw: RawMap, samples: list[WeightedSample]) -> Floats:
    low, high = (
        min(sample.values[0] for sample in samples),
        max(sample.values[-1] for sample in samples),
    )
    if isinstance(raw, Line) and raw.slope > 0:
        return np.clip(
            (np.array([-_MAX_LOG10_LR, _MAX_LOG10_LR]) * LN10 - raw.offset) / raw.slope, low, high
        )
    # The second grid lies between the class medians, so that outliers do not coarsen it.
    mated, nonmated = (sample.get_quantiles(0.5) for sample in samples[:2])
    grids = [
        low + (high - low) * _UNIFORM_GRID,
        nonmated + (mated - nonmated) * _UNIFORM_GRID[::3],
        [low, high],
    ]
    steps = [raw.edges] if isinstance(raw, Steps) else []
    return np.unique(
        np.concatenate(
            grids + steps + [sample.get_quantiles(_KNOT_PROBABILITIES) for sample in samples]
        )
    )


def _enforce_monotonicity(
    log10_lr: Floats, knots: Floats, mated: WeightedSample, nonmated: WeightedSample
) -> Floats:
    """Replace each decreasing part of the map by the mean posterior of its training scores."""
    levels = np.clip(log10_lr, -_MAX_LOG10_LR, _MAX_LOG10_LR)
    if (np.diff(levels) >= 0).all():
        return levels
    mass = sum(
        np.diff(sample.count_below(knots) / sample.total, append=1) for sample in (mated, nonmated)
    )
    odds = 10**levels
    # With these weights the mean odds equal the odds of the mean posterior, at full precision.
    return np.log10(fit_isotonic(odds, (mass + 1e-12) / (1 + odds)))
