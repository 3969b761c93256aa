"""Performance measures of LRs with bootstrap intervals, and their curves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from evtlib.core.result import Floats, Result, build_frame
from evtlib.core.units import convert_units
from evtlib.lr import measures
from evtlib.lr.calibrators.pav import fit_pav
from evtlib.lr.cross_validation import Folds, LogLrs
from evtlib.lr.trials import SUBJECT_COLUMNS, ClassTrials, Trials
from evtlib.lr.weighted_sample import WeightedSample, as_class_samples

if TYPE_CHECKING:
    import pandas as pd

RESAMPLE_COUNT = 200
LOG10_PRIOR_ODDS = np.linspace(-4, 4, 41)  # of the ECE curves
_GRID_PROBABILITIES = np.append(
    0, 1 / (1 + np.exp(np.linspace(14, -14, 1000)))
)  # quantiles, dense in the tails


@dataclass(frozen=True)
class IntervalEstimate(Result):
    """A point estimate with its confidence interval.

    Attributes
    ----------
    value
        The point estimate.
    lower, upper
        The limits of the interval.
    """

    value: float
    lower: float
    upper: float


@dataclass(frozen=True)
class DecisionCosts(Result):
    """The prior and the costs that set the Bayes threshold.

    Attributes
    ----------
    prior
        The prior probability of a mated pair.
    cost_false_match, cost_false_non_match
        The cost of each kind of error.

    Examples
    --------
    >>> DecisionCosts(prior=0.01, cost_false_match=10).cost_false_non_match
    1
    """

    prior: float = 0.5
    cost_false_match: float = 1
    cost_false_non_match: float = 1


@dataclass(frozen=True)
class Tippett(Result):
    """The curves of a Tippett plot.

    Attributes
    ----------
    log10_lr
        The grid of log10 LRs.
    mated, nonmated
        The fraction of the class at or above each grid value.
    """

    log10_lr: Floats
    mated: Floats
    nonmated: Floats


@dataclass(frozen=True)
class PerformanceCurves(Result):
    """The data of the Tippett, ECE and PAV plots.

    Attributes
    ----------
    tippett
        The Tippett curves.
    log10_prior_odds
        The priors at which the ECE is evaluated.
    ece, ece_pav, ece_neutral
        The ECE in bits of the LRs, of the LRs after PAV, and of LR = 1.
    pav_given, pav_observed
        Log10 LRs before and after PAV, where the latter are finite.
    """

    tippett: Tippett
    log10_prior_odds: Floats
    ece: Floats
    ece_pav: Floats
    ece_neutral: Floats
    pav_given: Floats
    pav_observed: Floats


@dataclass(frozen=True)
class Performance(Result):
    """The performance of a set of LRs.

    Attributes
    ----------
    confidence
        The confidence level of the intervals.
    cllr
        The log-LR cost, in bits.
    cllr_min
        Cllr after the optimal monotone calibration.
    calibration_loss
        Cllr minus Cllr min.
    misleading_mated, misleading_nonmated
        The fraction of the class whose LR supports the wrong proposition.
    actual_cost, minimum_cost
        The expected cost at the Bayes threshold, and at the optimal threshold.
    neutral_cost
        The expected cost of deciding by the prior alone.
    log10_threshold
        The Bayes threshold.
    stakes
        The prior and the costs.
    sampling_error
        Three standard errors of Cllr from row sampling; None if every row was used.
    curves
        The data of the plots.
    """

    confidence: float
    cllr: IntervalEstimate
    cllr_min: IntervalEstimate
    calibration_loss: IntervalEstimate
    misleading_mated: IntervalEstimate
    misleading_nonmated: IntervalEstimate
    actual_cost: IntervalEstimate
    minimum_cost: IntervalEstimate
    neutral_cost: float
    log10_threshold: float
    stakes: DecisionCosts
    sampling_error: float | None
    curves: PerformanceCurves = field(repr=False)

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per measure, with its interval."""
        estimates = {k: v for k, v in vars(self).items() if isinstance(v, IntervalEstimate)}
        return build_frame(list(estimates.values())).set_axis(list(estimates))


@dataclass(frozen=True)
class Discrimination(Result):
    """The separation of the classes by the scores, independent of calibration.

    Attributes
    ----------
    eer
        The equal error rate on the ROC's convex hull.
    fmr, fnmr
        The DET curve.
    """

    eer: IntervalEstimate
    fmr: Floats = field(repr=False)
    fnmr: Floats = field(repr=False)


def measure_lrs(
    trials: Trials,
    log_lrs: LogLrs | None = None,
    decision_costs: DecisionCosts | None = None,
    confidence: float = 0.95,
    seed: int = 1,
) -> Performance:
    """Measure the performance of log10 LRs, with intervals from resampling subjects.

    Parameters
    ----------
    trials : Trials
        The comparisons, from `as_trials`.
    log_lrs : pair of arrays, optional
        The log10 LR of each row. By default the rows' values are taken as log10 LRs.
    decision_costs : DecisionCosts, optional
        By default a prior of 0.5 and equal costs.
    confidence : float
        The confidence level of the intervals.
    seed : int
        The seed of the random generator.

    Returns
    -------
    Performance
        The measures and their curves.

    Examples
    --------
    >>> import evtlib
    >>> lrs = evtlib.as_trials({"score": [1, 2]}, {"score": [-1, -2]})
    >>> round(evtlib.measure_lrs(lrs).cllr.value, 3)
    0.076
    """
    log_lrs = log_lrs or (trials.mated.values, trials.nonmated.values)
    decision_costs = decision_costs or DecisionCosts()

    def compute_decision(*samples: WeightedSample) -> measures.Decision:
        costs = decision_costs.cost_false_match, decision_costs.cost_false_non_match
        return measures.bayes_decision(samples[0], samples[1], decision_costs.prior, *costs)

    def compute_statistics(mated: WeightedSample, nonmated: WeightedSample) -> list[float]:
        cost, min_cost = measures.cllr(mated, nonmated), measures.cllr_min(mated, nonmated)
        misleading, decision = (
            measures.misleading_evidence(mated, nonmated),
            compute_decision(mated, nonmated),
        )
        return [
            cost,
            min_cost,
            max(cost - min_cost, 0),
            *misleading,
            decision.actual,
            decision.minimum,
        ]

    samples, estimates = _run_bootstrap(compute_statistics, trials, log_lrs, confidence, seed)
    cost, min_cost, loss, mated, nonmated, actual, minimum = estimates
    decision = compute_decision(*samples)
    return Performance(
        confidence,
        cost,
        min_cost,
        loss,
        _bound_zero_rate(mated, _count_independent_trials(trials.mated), confidence),
        _bound_zero_rate(nonmated, _count_independent_trials(trials.nonmated), confidence),
        actual,
        minimum,
        decision.neutral,
        decision.log10_threshold,
        decision_costs,
        compute_sampling_error(trials, log_lrs),
        _compute_curves(*samples),
    )


measure = measure_lrs  # its released name


def cross_validate(
    folds: Folds, method: str, costs: DecisionCosts | None = None, confidence: float = 0.95
) -> Performance:
    """Measure the performance of a calibrator's cross-validated LRs.

    Parameters
    ----------
    folds : Folds
        From `make_folds`.
    method : str
        The name of a calibrator.
    costs : DecisionCosts, optional
        By default a prior of 0.5 and equal costs.
    confidence : float
        The confidence level of the intervals.

    Returns
    -------
    Performance
        The measures and their curves. Resampling uses the seed of `folds`.

    Examples
    --------
    >>> import numpy as np, evtlib
    >>> mated, nonmated = np.linspace(1, 5, 40), np.linspace(-2, 2, 80)
    >>> trials = evtlib.as_trials({"score": mated}, {"score": nonmated})
    >>> evtlib.cross_validate(evtlib.make_folds(trials), "logistic").cllr.upper < 1
    True
    """
    log_lrs = folds.predict_log10_lrs(method)
    return measure_lrs(folds.trials, log_lrs, costs, confidence, folds.seed)


@convert_units
def measure_discrimination(
    trials: Trials, confidence: float = 0.95, seed: int = 1
) -> Discrimination:
    """Measure how well the scores separate the classes, independent of calibration.

    Parameters
    ----------
    trials : Trials
        From `as_trials` or `get_trials`.
    confidence : float
        The confidence level of the intervals.
    seed : int
        The seed of the random generator.

    Returns
    -------
    Discrimination
        The EER with its interval, and the DET curve.

    Examples
    --------
    >>> import numpy as np, evtlib
    >>> mated, nonmated = np.linspace(1, 5, 40), np.linspace(-2, 2, 80)
    >>> trials = evtlib.as_trials({"score": mated}, {"score": nonmated})
    >>> round(evtlib.measure_discrimination(trials).eer.value, 1)
    0.1
    """

    def compute_statistics(mated: WeightedSample, nonmated: WeightedSample) -> list[float]:
        return [measures.eer(mated, nonmated)]

    trials = trials.thin_rows()
    scores = trials.mated.values, trials.nonmated.values
    (mated, nonmated), (eer,) = _run_bootstrap(compute_statistics, trials, scores, confidence, seed)
    tail = np.geomspace(0.5 / max(mated.total, nonmated.total), 1, 150)
    thresholds = np.union1d(mated.get_quantiles(tail), nonmated.get_quantiles(1 - tail))
    fmr, fnmr = (
        1 - nonmated.count_below(thresholds) / nonmated.total,
        mated.count_below(thresholds) / mated.total,
    )
    return Discrimination(
        _bound_zero_rate(eer, min(map(_count_independent_trials, trials)), confidence), fmr, fnmr
    )


def _run_bootstrap(
    compute_statistics: Callable[[WeightedSample, WeightedSample], Sequence[float]],
    trials: Trials,
    values: LogLrs,
    confidence: float,
    seed: int,
) -> tuple[list[WeightedSample], list[IntervalEstimate]]:
    samples = list(as_class_samples(*values, (trials.mated.counts, trials.nonmated.counts)))
    # Only the dispersion of the draws is used, so about 2,000 distinct values suffice.
    grid = np.union1d(
        samples[0].get_quantiles(_GRID_PROBABILITIES), samples[1].get_quantiles(_GRID_PROBABILITIES)
    )
    grid_indices = [np.searchsorted(grid, sample, side="right") - 1 for sample in values]
    draws = [
        compute_statistics(WeightedSample(grid, mated), WeightedSample(grid, nonmated))
        for mated, nonmated in trials.iter_resamples(grid_indices, len(grid), RESAMPLE_COUNT, seed)
    ]
    lows, medians, highs = np.quantile(draws, [(1 - confidence) / 2, 0.5, (1 + confidence) / 2], 0)
    # Centre on the point estimate: duplicated rows bias the resampled minima downwards.
    return samples, [
        IntervalEstimate(value, float(max(value - below, 0)), float(value + above))
        for value, below, above in zip(
            compute_statistics(*samples), medians - lows, highs - medians, strict=True
        )
    ]


def _count_independent_trials(rows: ClassTrials) -> float:
    """Return the number of subjects, or of comparisons if subjects are unknown."""
    subjects = rows.get_codes(SUBJECT_COLUMNS)
    return len(np.unique(subjects)) if subjects else rows.total


def _bound_zero_rate(
    rate: IntervalEstimate, trial_count: float, confidence: float
) -> IntervalEstimate:
    """Give a rate of 0 the binomial upper limit, since all of its resamples are 0 too."""
    if rate.value > 0:
        return rate
    return IntervalEstimate(0.0, 0.0, 1 - ((1 - confidence) / 2) ** (1 / trial_count))


def compute_sampling_error(trials: Trials, log_lrs: LogLrs) -> float | None:
    """Return three Horvitz-Thompson standard errors of Cllr, or None if no weight exceeds 1."""
    if all(rows.counts.max() <= 1 for rows in trials):
        return None
    variance = 0.0
    for rows, values, sign in zip(trials, log_lrs, (1, -1), strict=True):
        cost = measures.compute_log_loss(sign * values) / 2
        unsampled_counts = np.maximum(rows.counts - 1, 0)
        variance += (
            rows.compute_mean(unsampled_counts * (cost - rows.compute_mean(cost)) ** 2) / rows.total
        )
    return float(3 * np.sqrt(variance))


def compute_tippett(mated: WeightedSample, nonmated: WeightedSample) -> Tippett:
    extremes = [sample.values[[0, -1]] for sample in (mated, nonmated)]
    grid = np.linspace(np.min(extremes) - 0.1, np.max(extremes) + 0.1, 240)
    return Tippett(
        grid, *(1 - sample.count_below(grid) / sample.total for sample in (mated, nonmated))
    )


def _compute_curves(mated: WeightedSample, nonmated: WeightedSample) -> PerformanceCurves:
    priors = LOG10_PRIOR_ODDS.copy()
    steps = fit_pav(mated, nonmated)
    observed = steps.log10_lr(steps.edges)
    finite = np.isfinite(observed)
    entropies = measures.ece(mated, nonmated, priors)
    return PerformanceCurves(
        compute_tippett(mated, nonmated), priors, *entropies, steps.edges[finite], observed[finite]
    )
