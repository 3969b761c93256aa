"""Fit, cross-validate and apply the calibration in use: pooled, or one for each condition.

The functions that give LRs return `Trials` whose values are log10 LRs.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from evtlib.core.errors import InputError
from evtlib.lr.cross_validation import Folds, LogLrs, replace_values, select_condition
from evtlib.lr.fusion import Fusion
from evtlib.lr.measures import LN10
from evtlib.lr.model import fit_lr
from evtlib.lr.robustness import ConditionComparison
from evtlib.lr.system import POOLED, Calibration, LrSystem, describe_calibration
from evtlib.lr.trials import Trials
from evtlib.settings.validation import LrForm

MAX_LOG10_LR = 1e6  # a larger value is a score or a failure code


def _list_model_labels(conditions: ConditionComparison | None) -> list[str]:
    if conditions and conditions.differ:
        return [row.label for row in conditions.each if row.has_model]
    return [POOLED]


def fit_lr_system(
    trials: Trials,
    method: str,
    conditions: ConditionComparison | None = None,
    condition_columns: Sequence[str] = (),
    fusion: Fusion | None = None,
) -> LrSystem:
    """Fit one model to all scores or, where conditions differ, a model to each condition.

    Parameters
    ----------
    trials : Trials
        The training scores.
    method : str
        The name of a calibrator.
    conditions : ConditionComparison, optional
        From `compare_conditions`. If they differ, a condition that is too small gets no model.
    condition_columns : sequence of str
        The columns that make the conditions' labels, as in `stage.summary.conditions`.
    fusion : Fusion, optional
        The fusion that gave the scores.

    Returns
    -------
    LrSystem
        The calibration to save.

    Examples
    --------
    >>> import evtlib
    >>> trials = evtlib.as_trials({"score": [2, 4, 5, 6]}, {"score": [0, 1, 2, 3]})
    >>> evtlib.fit_lr_system(trials, "logistic").get_model().method
    'logistic'
    """
    classes = {label: select_condition(trials, label) for label in _list_model_labels(conditions)}
    models = {label: fit_lr(rows.mated, rows.nonmated, method) for label, rows in classes.items()}
    return LrSystem(models, [] if POOLED in models else list(condition_columns), fusion)


def describe_lr_system(system: LrSystem, trials: Trials) -> list[Calibration]:
    """Describe each model: its bounds, its landmarks and its training scores.

    Parameters
    ----------
    system : LrSystem
        From `fit_lr_system`.
    trials : Trials
        Its training scores.

    Returns
    -------
    list of Calibration
        One for each model.

    Examples
    --------
    >>> import evtlib
    >>> trials = evtlib.as_trials({"score": [2, 4, 5, 6]}, {"score": [0, 1, 2, 3]})
    >>> evtlib.describe_lr_system(evtlib.fit_lr_system(trials, "pav"), trials)[0].score_range
    (0.0, 6.0)
    """
    descriptions = []
    for label, model in system.models.items():
        training = select_condition(trials, label)
        extremes = np.array([rows.values[[0, -1]] for rows in training])
        description = replace(
            describe_calibration(model),
            condition=label,
            score_range=(float(extremes.min()), float(extremes.max())),
            subject_count=training.nonmated.count_subjects() or None,
        )
        descriptions.append(description)
    return descriptions


def predict_lrs(folds: Folds, method: str, conditions: ConditionComparison | None = None) -> Trials:
    """Cross-validate what `fit_lr_system` fits. Conditions that get no model are left out.

    Parameters
    ----------
    folds : Folds
        From `make_folds` or `make_fusion_folds`.
    method : str
        The name of a calibrator.
    conditions : ConditionComparison, optional
        From `compare_conditions`.

    Returns
    -------
    Trials
        The comparisons with their log10 LRs, each from a model that has not seen its subjects.

    Examples
    --------
    >>> import numpy as np, evtlib
    >>> mated, nonmated = np.linspace(1, 5, 40), np.linspace(-2, 2, 80)
    >>> trials = evtlib.as_trials({"score": mated}, {"score": nonmated})
    >>> evtlib.cllr(*evtlib.predict_lrs(evtlib.make_folds(trials), "logistic")) < 1
    True
    """
    return predict_condition_lrs(folds, method, _list_model_labels(conditions))


def predict_condition_lrs(folds: Folds, method: str, labels: list[str]) -> Trials:
    return _collect_lrs(
        folds.trials, labels, lambda label: folds.select_condition(label).predict_log10_lrs(method)
    )


def select_conditions(trials: Trials, labels: list[str]) -> Trials:
    codes = [trials.conditions.index(label) for label in labels]
    return trials.filter_rows(lambda rows: np.isin(rows.codes["condition"], codes))


def apply_lr_system(system: LrSystem, trials: Trials) -> Trials:
    """Give other comparisons their LRs. Conditions that have no model are left out.

    Parameters
    ----------
    system : LrSystem
        From `fit_lr_system`.
    trials : Trials
        The comparisons. With a fusion, their values are the fused scores.

    Returns
    -------
    Trials
        The comparisons with their log10 LRs.

    Examples
    --------
    >>> import evtlib
    >>> trials = evtlib.as_trials({"score": [2, 4, 5, 6]}, {"score": [0, 1, 2, 3]})
    >>> len(evtlib.apply_lr_system(evtlib.fit_lr_system(trials, "pav"), trials).mated)
    4
    """
    trials = trials.thin_rows()
    if not (trials.conditions or POOLED in system.models):
        columns = ", ".join(system.condition_columns)
        raise InputError(f"the test set needs the calibration's condition columns: {columns}")

    def compute_lrs(label: str) -> LogLrs:
        model, selected = system.get_model(label), select_condition(trials, label)
        return model.log10_lr(selected.mated.values), model.log10_lr(selected.nonmated.values)

    labels = [POOLED] if POOLED in system.models else trials.conditions
    return _collect_lrs(
        trials, [x for x in labels if system.find_label(x) is not None], compute_lrs
    )


def _collect_lrs(trials: Trials, labels: list[str], compute: Callable[[str], LogLrs]) -> Trials:
    if labels == [POOLED]:
        return replace_values(trials, compute(POOLED))
    covered = select_conditions(trials, labels)
    class_lrs = [np.empty(len(rows)) for rows in covered]
    for label in labels:
        for rows, values, new_values in zip(covered, class_lrs, compute(label), strict=True):
            values[rows.codes["condition"] == trials.conditions.index(label)] = new_values
    return replace_values(covered, class_lrs)


def convert_given_lrs(trials: Trials, given_as: LrForm) -> Trials:
    """Convert another system's LRs to log10 LRs, with no calibration and no bounds.

    Parameters
    ----------
    trials : Trials
        Comparisons whose values are LRs.
    given_as : {"lr", "ln_lr", "log10_lr"}
        The form of the values.

    Returns
    -------
    Trials
        The comparisons with their log10 LRs.

    Examples
    --------
    >>> import evtlib
    >>> trials = evtlib.as_trials({"score": [10, 100]}, {"score": [0.1]})
    >>> evtlib.convert_given_lrs(trials, "lr").mated.values.tolist()
    [1.0, 2.0]
    """
    trials = trials.thin_rows()
    values = np.concatenate([rows.values for rows in trials])
    if given_as == "lr" and values.min(initial=1) <= 0:
        raise InputError(
            f'validation.given_as = "lr" needs positive values, found {values.min():g}. For '
            'logarithms set "ln_lr" or "log10_lr"; replace an LR of 0 by the system\'s lower limit'
        )
    if given_as != "lr" and (largest := np.abs(values).max(initial=0)) > MAX_LOG10_LR:
        raise InputError(
            f'validation.given_as = "{given_as}" needs logarithms within ±{MAX_LOG10_LR:g}, found '
            f'{largest:g}. For plain LRs set "lr"; for a failure code set scores.failure_codes'
        )
    divisor = LN10 if given_as == "ln_lr" else 1
    return replace_values(
        trials, [np.log10(r.values) if given_as == "lr" else r.values / divisor for r in trials]
    )
