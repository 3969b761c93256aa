"""Test a calibration on each recording condition, and on a second database."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from evtlib.core.errors import NoFit
from evtlib.core.result import Result, build_frame
from evtlib.core.units import convert_units
from evtlib.lr.calibrators.table import CALIBRATORS
from evtlib.lr.cross_validation import (
    MIN_SCORE_COUNT,
    Folds,
    LogLrs,
    get_skip_reason,
)
from evtlib.lr.measures import cllr_min
from evtlib.lr.model import fit_lr
from evtlib.lr.selection import compute_gap_errors
from evtlib.lr.trials import Trials

if TYPE_CHECKING:
    import pandas as pd

MAX_CONDITION_COUNT = 24  # only the largest conditions are calibrated separately
MIN_RELATIVE_GAIN = 0.02  # the smallest relative decrease in Cllr that is reported as a gain
MIN_GAIN_IN_ERRORS = 2  # the standard errors by which one condition's gain must exceed 0


@dataclass(frozen=True)
class Condition(Result):
    """The cross-validated Cllr in one condition.

    Attributes
    ----------
    label
        The name of the condition; empty for all conditions together.
    mated, nonmated
        The number of comparisons.
    pooled
        Cllr with one calibration for all conditions.
    own
        Cllr with a calibration for each condition.
    cllr_min
        Cllr min of the per-condition LRs.
    differs
        Whether the pooled calibration is clearly the worse here.
    has_model
        Whether the condition has enough scores and subjects for a model that beats LR = 1.
    """

    label: str
    mated: int
    nonmated: int
    pooled: float
    own: float
    cllr_min: float
    differs: bool = False
    has_model: bool = False


@dataclass(frozen=True)
class ConditionComparison(Result):
    """Pooled against per-condition calibration.

    Attributes
    ----------
    each
        The conditions that were calibrated separately.
    overall
        All conditions together.
    left_pooled
        The number of conditions that are too small to compare, and count as pooled in `overall`.
    has_gain
        Derived: whether per-condition calibration lowers the overall Cllr by more than 2%.
    differ
        Derived: whether there is such a gain or any condition differs. The pooled calibration is
        then not used.
    """

    each: list[Condition]
    overall: Condition
    left_pooled: int
    has_gain: bool = False
    differ: bool = False

    def __post_init__(self) -> None:
        has_gain = _is_gain(self.overall.own, self.overall.pooled)
        object.__setattr__(self, "has_gain", has_gain)
        object.__setattr__(self, "differ", has_gain or any(row.differs for row in self.each))

    @property
    def has_no_model(self) -> bool:
        """Whether the conditions differ, and each is too small for a model of its own."""
        return self.differ and not any(row.has_model for row in self.each)

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per condition, and a last row for all conditions."""
        return build_frame([*self.each, self.overall])


@dataclass(frozen=True)
class Transfer(Result):
    """The Cllr of one calibrator on the second set.

    Attributes
    ----------
    method
        The name of the calibrator.
    across
        Cllr when trained on the first set.
    within
        Cllr when cross-validated on the second set; None if that set is too small.
    has_loss
        Derived: whether `within` is more than 2% below `across`.
    """

    method: str
    across: float
    within: float | None
    has_loss: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "has_loss", self.within is not None and _is_gain(self.within, self.across)
        )


@dataclass(frozen=True)
class DatabaseMismatch(Result):
    """The calibrators, applied to a second set.

    Attributes
    ----------
    mated, nonmated
        The number of comparisons in the second set.
    methods
        The result of each method; empty if the second set lacks a class.
    """

    mated: int
    nonmated: int
    methods: list[Transfer]

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per method."""
        return build_frame(self.methods)


def _is_gain(new_cllr: float, old_cllr: float) -> bool:
    return bool(new_cllr < (1 - MIN_RELATIVE_GAIN) * old_cllr)


@convert_units
def compare_conditions(folds: Folds, method: str) -> ConditionComparison | None:
    """Compare one pooled calibration with a calibration for each condition.

    Parameters
    ----------
    folds : Folds
        From `make_folds`.
    method : str
        The name of a calibrator.

    Returns
    -------
    ConditionComparison or None
        None if fewer than two conditions have ten scores of each class.

    Examples
    --------
    >>> import evtlib
    >>> rows = evtlib.simulate_comparisons(subjects=24, samples=4).to_pandas()
    >>> rows["condition"] = ["phone", "studio"] * (len(rows) // 2)
    >>> is_mated = rows["ref_subject"] == rows["probe_subject"]
    >>> trials = evtlib.as_trials(rows[is_mated], rows[~is_mated])
    >>> len(evtlib.compare_conditions(evtlib.make_folds(trials), "logistic").each)
    2
    """
    labels = list_large_conditions(folds.trials)
    if len(labels) < 2:
        return None
    pooled = folds.predict_log10_lrs(method)
    own = pooled[0].copy(), pooled[1].copy()
    each = []
    for label in labels:
        code, selected = folds.trials.conditions.index(label), folds.select_condition(label)
        masks = [rows.codes["condition"] == code for rows in folds.trials]
        pooled_lrs = pooled[0][masks[0]], pooled[1][masks[1]]
        own_lrs = _predict_condition(selected, method)
        for values, mask, new_values in zip(own, masks, own_lrs or pooled_lrs, strict=True):
            values[mask] = new_values
        each.append(_evaluate_condition(label, selected, pooled_lrs, own_lrs))
    overall = _measure_costs("", folds, pooled, own)
    return ConditionComparison(each, overall, len(folds.trials.conditions) - len(labels))


def list_large_conditions(trials: Trials) -> list[str]:
    """Return the labels of the largest conditions that have enough scores of each class."""
    labels = trials.conditions
    if not labels:
        return []
    sizes = [np.bincount(rows.codes["condition"], minlength=len(labels)) for rows in trials]
    smaller = np.minimum(*sizes)
    largest = np.argsort(-smaller, kind="stable")[:MAX_CONDITION_COUNT]
    return [labels[code] for code in sorted(largest) if smaller[code] >= MIN_SCORE_COUNT]


def _predict_condition(folds: Folds, method: str) -> LogLrs | None:
    if min(len(rows) for part in folds.training for rows in part) < 2:
        return None
    try:
        fit_lr(folds.trials.mated, folds.trials.nonmated, method)
        return folds.predict_log10_lrs(method)
    except NoFit:
        return None


def _measure_costs(label: str, folds: Folds, pooled: LogLrs, own: LogLrs) -> Condition:
    mated, nonmated = folds.trials
    min_cost = cllr_min(*own, (mated.counts, nonmated.counts))
    costs = folds.compute_cllr(pooled), folds.compute_cllr(own), min_cost
    return Condition(label, round(mated.total), round(nonmated.total), *costs)


def _evaluate_condition(label: str, folds: Folds, pooled: LogLrs, own: LogLrs | None) -> Condition:
    row = _measure_costs(label, folds, pooled, own or pooled)
    differs = row.pooled > 1
    if own and not differs and _is_gain(row.own, row.pooled):
        error = compute_gap_errors(folds, (own, pooled), 0)[1]
        differs = bool(row.pooled - row.own > MIN_GAIN_IN_ERRORS * error)
    has_model = bool(own) and row.own < 1 and not folds.trials.has_too_few_subjects
    return replace(row, differs=differs, has_model=has_model)


def measure_database_mismatch(trials: Trials, other: Folds) -> DatabaseMismatch:
    """Train each calibrator on one set, and measure its Cllr on another.

    Parameters
    ----------
    trials : Trials
        The training set.
    other : Folds
        The second set. If its direction differs, its scores are negated.

    Returns
    -------
    DatabaseMismatch
        Cllr on the second set, trained on the first and cross-validated on the second.

    Examples
    --------
    >>> import numpy as np, evtlib
    >>> mated, nonmated = np.linspace(1, 5, 40), np.linspace(-2, 2, 80)
    >>> trials = evtlib.as_trials({"score": mated}, {"score": nonmated})
    >>> shifted = evtlib.as_trials({"score": mated + 2}, {"score": nonmated + 2})
    >>> evtlib.measure_database_mismatch(trials, evtlib.make_folds(shifted)).methods[0].has_loss
    True
    """
    counts = round(other.trials.mated.total), round(other.trials.nonmated.total)
    if not all(map(len, other.trials)):
        return DatabaseMismatch(*counts, [])
    trials, can_validate = trials.thin_rows(), get_skip_reason(other) is None
    methods = []
    for method in CALIBRATORS:
        with suppress(NoFit):
            model = fit_lr(trials.mated, trials.nonmated, method)
            across = other.compute_model_cllr(replace(model, direction=other.direction))
            within = other.compute_cllr(other.predict_log10_lrs(method)) if can_validate else None
            methods.append(Transfer(method, across, within))
    return DatabaseMismatch(*counts, methods)
