"""Counted error rates and their intervals. Nothing here extrapolates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from evtlib.core.errors import InputError
from evtlib.core.result import Floats, Ints, Result
from evtlib.core.units import Direction, ScoresLike, convert_units
from evtlib.tail.bound.design_effect import DesignEffect
from evtlib.tail.sample import TailSample

# A test can miss the few subjects who always fail, so this many are added to the design effect.
# The value is the smallest that reached nominal coverage in `benchmarks.scoreboard.fnmr_coverage`.
_PSEUDO_SUBJECTS = 1.5


@dataclass(frozen=True)
class CountedRate(Result):
    """Errors counted at each threshold, with a two-sided interval."""

    errors: Floats
    rate: Floats
    lower: Floats
    upper: Floats
    effective_trials: Floats  # size of an equally precise independent test


def get_tail_probability(confidence: float) -> float:
    """Return the probability on each side of a two-sided interval."""
    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence}")
    return (1 - confidence) / 2


def compute_exact_interval(
    events: ArrayLike, trials: ArrayLike, confidence: float = 0.95
) -> tuple[Floats, Floats]:
    """Return the two-sided Clopper-Pearson interval. Counts may be fractional."""
    tail_probability = get_tail_probability(confidence)
    event_count = np.asarray(events, dtype=float)
    nonevent_count = np.asarray(trials, dtype=float) - event_count
    lower = np.where(
        event_count > 0, special.betaincinv(event_count, nonevent_count + 1, tail_probability), 0.0
    )
    upper = np.where(
        nonevent_count > 0,
        special.betainccinv(event_count + 1, nonevent_count, tail_probability),
        1.0,
    )
    return lower, upper


def compute_zero_event_bound(confidence: float) -> float:
    """Return the top of the two-sided interval of a Poisson mean after 0 events: 3.69 at 95%."""
    return float(-np.log(get_tail_probability(confidence)))


def compute_rule_of_three(trials: float, confidence: float = 0.95) -> float:
    """Return the rule of three as a two-sided limit, like every bound: 3.69 / `trials` at 95%."""
    return min(compute_zero_event_bound(confidence) / trials, 1.0) if trials else 1.0


def compute_effective_counts(sample: TailSample, thresholds: ArrayLike) -> tuple[Floats, Floats]:
    """Return the false matches and comparisons of an equally precise independent test."""
    return DesignEffect.from_sample(sample).get_effective_counts(
        sample.tally.at_or_above(thresholds)
    )


def compute_design_effect(sample: TailSample, matches: ArrayLike) -> Floats:
    """Return the variance inflation of a count of `matches` due to shared subjects."""
    return DesignEffect.from_sample(sample).get_count_factor(matches)


@convert_units
def compute_counted_fmr(
    sample: TailSample, thresholds: ScoresLike, confidence: float = 0.95
) -> CountedRate:
    """Return the counted FMR. Its interval allows for shared subjects if they are known."""
    matches = sample.tally.at_or_above(thresholds).astype(float)
    events, trials = compute_effective_counts(sample, thresholds)
    lower, upper = compute_exact_interval(events, trials, confidence)
    return CountedRate(matches, matches / sample.total, lower, upper, trials)


@convert_units
def compute_counted_fnmr(
    mated: ScoresLike,
    thresholds: ScoresLike,
    *,
    weights: ArrayLike | None = None,
    subjects: ArrayLike | None = None,
    confidence: float = 0.95,
    direction: Direction | None = None,
) -> CountedRate:
    """Return the FNMR at each threshold, with an interval that allows for subjects.

    A row of weight w represents w comparisons. `subjects` holds a zero-based code for each row.
    """
    scores = np.asarray(mated, dtype=float)
    if not len(scores) or np.isnan(scores).any():
        raise InputError("an FNMR needs at least one mated score, and no NaN among them")
    if np.isnan(np.asarray(thresholds, dtype=float)).any():
        raise InputError("a threshold is NaN")
    weights = np.ones(len(scores)) if weights is None else np.asarray(weights, dtype=float)
    sorted_thresholds, inverse = np.unique(np.asarray(thresholds, dtype=float), return_inverse=True)
    # For each row, the index of the first sorted threshold at which it is a false non-match.
    first_failure = np.searchsorted(sorted_thresholds, scores, side="right")
    bin_count = len(sorted_thresholds) + 1
    cumulative = np.cumsum(np.bincount(first_failure, weights, bin_count), dtype=np.float64)
    errors, total = cumulative[:-1], cumulative[-1]
    rate = errors / total
    if subjects is None:
        squares = np.cumsum(np.bincount(first_failure, weights**2, bin_count))[:-1]
        trials = total / np.maximum(squares / np.maximum(errors, 1), 1)
    else:
        codes = np.asarray(subjects, dtype=np.int64)
        trials = total / _compute_subject_effect(codes, weights, first_failure, rate, confidence)
    lower, upper = compute_exact_interval(rate * trials, trials, confidence)
    return CountedRate(*(values[inverse] for values in (errors, rate, lower, upper, trials)))


def _compute_subject_effect(
    codes: Ints, weights: Floats, first_failure: Ints, rate: Floats, confidence: float
) -> Floats:
    """Return the design effect of each rate, with Korn and Graubard's correction."""
    sizes = np.bincount(codes, weights)
    total, squares = sizes.sum(), np.sum(sizes**2)
    order = np.argsort(first_failure, kind="stable")
    failed, squared_residuals = np.zeros(len(sizes)), np.empty(len(rate))
    groups = np.split(
        order, np.searchsorted(first_failure[order], np.arange(len(rate)), side="right")
    )
    for index, rows in enumerate(groups[:-1]):
        np.add.at(failed, codes[rows], weights[rows])
        squared_residuals[index] = np.sum((failed - rate[index] * sizes) ** 2)
    subject_count, cluster_size = total**2 / squares, squares / total
    pseudo_errors = _PSEUDO_SUBJECTS * cluster_size
    binomial_variance = total * rate * (1 - rate) + pseudo_errors
    effect = (squared_residuals + pseudo_errors * cluster_size) / binomial_variance
    tail_probability = get_tail_probability(confidence)
    t_quantile = special.stdtrit(max(subject_count - 1, 1), tail_probability)
    return np.clip(effect * (t_quantile / special.ndtri(tail_probability)) ** 2, 1, cluster_size)
