"""Everything that is measured on one set of LRs, overall and in each condition."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from evtlib.core.errors import InputError
from evtlib.core.result import Floats, Result, build_frame
from evtlib.lr import measures
from evtlib.lr.bands import Band, tabulate_bands
from evtlib.lr.calibration import predict_condition_lrs, predict_lrs, select_conditions
from evtlib.lr.cross_validation import FOLD_COUNT, MIN_SCORE_COUNT, Folds, select_condition
from evtlib.lr.performance import (
    LOG10_PRIOR_ODDS,
    DecisionCosts,
    Discrimination,
    Performance,
    measure_discrimination,
    measure_lrs,
)
from evtlib.lr.robustness import ConditionComparison, list_large_conditions
from evtlib.lr.trials import Trials
from evtlib.lr.verbal import Scale

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class FoldCost(Result):
    """The Cllr of the comparisons within one fold, in its two parts.

    Attributes
    ----------
    fold
        The fold's number, from 1.
    cllr, cllr_min
        Cllr, and its part that is due to discrimination.
    """

    fold: int
    cllr: float
    cllr_min: float


@dataclass(frozen=True)
class LrAssessment(Result):
    """The performance of one set of LRs.

    Attributes
    ----------
    mated, nonmated
        The number of comparisons that have an LR.
    subjects
        The number of people in the non-mated comparisons, if known.
    performance
        The measures with their intervals, and the curves.
    discrimination
        The EER and the DET curve of the LRs.
    bands
        Stated against empirical LR, in each band of the verbal scale.
    folds
        Cllr in each fold, if the LRs are cross-validated.
    conditions
        The same for each condition that has enough scores.
    """

    mated: int
    nonmated: int
    subjects: int | None
    performance: Performance
    discrimination: Discrimination
    bands: list[Band]
    folds: list[FoldCost] = field(default_factory=list)
    conditions: dict[str, "LrAssessment"] = field(default_factory=dict)

    def list_overstated_bands(self) -> list[tuple[str, Band]]:
        """Return each overstated band with its condition, which is empty for all together."""
        parts = {"": self} | self.conditions
        return [(label, b) for label, part in parts.items() for b in part.bands if b.overstated]

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per verbal band."""
        return build_frame(self.bands)


def assess_lrs(
    lrs: Trials,
    costs: DecisionCosts | None = None,
    verbal_scale: Scale = None,
    confidence: float = 0.95,
    seed: int = 1,
) -> LrAssessment:
    """Measure a set of LRs, overall and in each condition.

    Parameters
    ----------
    lrs : Trials
        Log10 LRs, from `predict_lrs`, `apply_lr_system` or `convert_given_lrs`.
    costs : DecisionCosts, optional
        By default a prior of 0.5 and equal costs.
    verbal_scale : mapping of str to float, optional
        Each expression, and the LR above which it applies.
    confidence : float
        The confidence level of the intervals.
    seed : int
        The seed of the random generator.

    Returns
    -------
    LrAssessment
        The measures, their curves and the verbal bands.

    Examples
    --------
    >>> import evtlib
    >>> lrs = evtlib.as_trials({"score": [0.5] * 30 + [-0.5] * 10}, {"score": [0.5, -0.5] * 500})
    >>> [round(10**band.empirical, 1) for band in evtlib.assess_lrs(lrs).bands]
    [0.5, 1.5]
    """
    if min(rows.total for rows in lrs) < MIN_SCORE_COUNT:
        raise InputError(
            f"{lrs.mated.total:,.0f} mated and {lrs.nonmated.total:,.0f} non-mated comparisons "
            f"have an LR, and a validation needs {MIN_SCORE_COUNT} of each. Check that the test "
            "set has both classes, in conditions that the calibration covers"
        )

    def assess_rows(rows: Trials) -> LrAssessment:
        return LrAssessment(
            round(rows.mated.total),
            round(rows.nonmated.total),
            rows.nonmated.count_subjects() or None,
            measure_lrs(rows, None, costs, confidence, seed),
            measure_discrimination(rows, confidence, seed),
            tabulate_bands(rows, verbal_scale, confidence, seed),
        )

    labels = list_large_conditions(lrs) if len(lrs.conditions) > 1 else []
    conditions = {label: assess_rows(select_condition(lrs, label)) for label in labels}
    return replace(assess_rows(lrs), folds=_measure_folds(lrs), conditions=conditions)


def _measure_folds(lrs: Trials) -> list[FoldCost]:
    costs = []
    for fold in range(FOLD_COUNT * ("fold" in lrs.mated.codes)):
        mated, nonmated = (rows.take(rows.codes["fold"] == fold) for rows in lrs)
        if len(mated) and len(nonmated):
            cost, min_cost = measures.cllr(mated, nonmated), measures.cllr_min(mated, nonmated)
            costs.append(FoldCost(fold + 1, cost, min_cost))
    return costs


@dataclass(frozen=True)
class EceComparison(Result):
    """The empirical cross-entropy of several sets of LRs.

    Attributes
    ----------
    log10_prior_odds
        The priors at which the ECE is evaluated.
    curves
        The ECE in bits, by the name of the set.
    """

    log10_prior_odds: Floats = field(repr=False)
    curves: dict[str, Floats] = field(repr=False)


def compare_ece(lr_sets: Mapping[str, Trials]) -> EceComparison:
    """Compute the ECE curve of each set of LRs.

    Parameters
    ----------
    lr_sets : mapping of str to Trials
        Log10 LRs, such as those of `predict_lrs` for each method.

    Returns
    -------
    EceComparison
        The input of `plots.lr_validation.ece_curves`.

    Examples
    --------
    >>> import evtlib
    >>> lrs = evtlib.as_trials({"score": [1, 2]}, {"score": [-1, -2]})
    >>> evtlib.compare_ece({"ours": lrs}).curves["ours"][20].round(3).item()
    0.076
    """
    curves = {
        name: measures.ece(lrs.mated, lrs.nonmated, LOG10_PRIOR_ODDS).actual
        for name, lrs in lr_sets.items()
    }
    return EceComparison(np.array(LOG10_PRIOR_ODDS), curves)


def compare_pooling(folds: Folds, method: str, conditions: ConditionComparison) -> EceComparison:
    """Compute the ECE of pooled and of per-condition calibration, on the same comparisons.

    Parameters
    ----------
    folds : Folds
        From `make_folds`.
    method : str
        The name of a calibrator.
    conditions : ConditionComparison
        From `compare_conditions`. Only the conditions that can have a model are used.

    Returns
    -------
    EceComparison
        The curves "pooled" and "own"; only the first if no condition can have a model.

    Examples
    --------
    >>> import evtlib
    >>> rows = evtlib.simulate_comparisons(subjects=24, samples=4).to_pandas()
    >>> rows["condition"] = ["phone", "studio"] * (len(rows) // 2)
    >>> is_mated = rows["ref_subject"] == rows["probe_subject"]
    >>> folds = evtlib.make_folds(evtlib.as_trials(rows[is_mated], rows[~is_mated]))
    >>> conditions = evtlib.compare_conditions(folds, "logistic")
    >>> list(evtlib.compare_pooling(folds, "logistic", conditions).curves)
    ['pooled', 'own']
    """
    pooled = predict_lrs(folds, method)
    labels = [row.label for row in conditions.each if row.has_model]
    if not labels:
        return compare_ece({"pooled": pooled})
    own = predict_condition_lrs(folds, method, labels)
    return compare_ece({"pooled": select_conditions(pooled, labels), "own": own})
