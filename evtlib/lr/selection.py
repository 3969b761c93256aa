"""Compare the calibrators by cross-validation, and select one."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from evtlib.core.errors import InputError, NoFit
from evtlib.core.result import Floats, Result, build_frame
from evtlib.core.units import ScoreArray, convert_units
from evtlib.lr.calibrators.table import CALIBRATORS
from evtlib.lr.cross_validation import Folds, LogLrs, create_predictor
from evtlib.lr.measures import compute_log_loss
from evtlib.lr.model import LrModel, fit_lr
from evtlib.lr.trials import Trials
from evtlib.lr.weighted_sample import WeightedSample

if TYPE_CHECKING:
    import pandas as pd

OUTLIER_FRACTION = 0.01  # of the mated training scores
CLLR_TOLERANCE = 0.01  # a Cllr within this fraction of the lowest is treated as equal


@dataclass(frozen=True)
class Candidate(Result):
    """The Cllr of one calibrator, over all rows.

    Attributes
    ----------
    method
        The name of the calibrator.
    training
        Cllr of the model that was fitted to the same rows.
    validation
        Cross-validated Cllr.
    with_outliers
        Cross-validated Cllr with outliers added in training; None if there is then no fit.
    raw_validation
        Cross-validated Cllr of the raw map; None if it is infinite.
    gap_error
        The standard error of the difference from the lowest validation Cllr.
    curve
        The log10 LR at the comparison's `scores`.
    """

    method: str
    training: float
    validation: float
    with_outliers: float | None
    raw_validation: float | None
    gap_error: float
    curve: Floats = field(repr=False)


@dataclass(frozen=True)
class MethodComparison(Result):
    """The calibrators, compared by cross-validation.

    Attributes
    ----------
    split_by
        The unit that was assigned to folds.
    outliers
        The added outliers, as a fraction of the mated training scores.
    candidates
        The methods that have a fit.
    no_fit
        The methods that have none.
    scores
        The scores at which each candidate's `curve` is evaluated.
    """

    split_by: Literal["subjects", "rows"]
    outliers: float
    candidates: list[Candidate]
    no_fit: list[str]
    scores: ScoreArray = field(repr=False)

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per method that has a fit."""
        return build_frame(self.candidates).drop(columns="curve")


@dataclass(frozen=True)
class MethodChoice(Result):
    """The selected calibrator.

    Attributes
    ----------
    method
        The method in use.
    automatic
        The recommended method.
    lowest
        The method with the lowest validation Cllr.
    overruled
        Whether the analyst specified `method`.
    reason
        The analyst's reason.
    """

    method: str
    automatic: str
    lowest: str
    overruled: bool
    reason: str


@convert_units
def compare_methods(folds: Folds) -> MethodComparison:
    """Cross-validate every calibrator, and test it for overfitting and sensitivity to outliers.

    Parameters
    ----------
    folds : Folds
        From `make_folds`.

    Returns
    -------
    MethodComparison
        The Cllr and the map of each method.

    Examples
    --------
    >>> import numpy as np, evtlib
    >>> mated, nonmated = np.linspace(1, 5, 40), np.linspace(-2, 2, 80)
    >>> trials = evtlib.as_trials({"score": mated}, {"score": nonmated})
    >>> table = evtlib.compare_methods(evtlib.make_folds(trials)).to_frame()
    >>> bool((table["validation"] < 1).all())
    True
    """
    extremes = [rows.get_quantiles([1e-4, 1 - 1e-4]) for rows in folds.trials]
    scores = np.linspace(np.min(extremes), np.max(extremes), 200)
    evaluated = {}
    for method in CALIBRATORS:
        try:
            evaluated[method] = _evaluate_method(method, folds, scores)
        except NoFit:
            continue
    candidates, log_lrs = zip(*evaluated.values(), strict=True)
    lowest = int(np.argmin([candidate.validation for candidate in candidates]))
    errors = compute_gap_errors(folds, log_lrs, lowest)
    return MethodComparison(
        "subjects" if folds.trials.subject_count else "rows",
        OUTLIER_FRACTION,
        [replace(c, gap_error=float(e)) for c, e in zip(candidates, errors, strict=True)],
        [method for method in CALIBRATORS if method not in evaluated],
        scores,
    )


def _evaluate_method(method: str, folds: Folds, scores: Floats) -> tuple[Candidate, LogLrs]:
    def compute_validation_cllr(models: list[LrModel], raw: bool = False) -> float:
        return folds.compute_cllr(folds.predict([create_predictor(model, raw) for model in models]))

    full_model, models = (
        fit_lr(folds.trials.mated, folds.trials.nonmated, method),
        folds.fit_models(method),
    )
    log_lrs = folds.predict([create_predictor(model) for model in models])
    try:
        outlier_cllr = compute_validation_cllr(
            [fit_lr(_add_outliers(t), t.nonmated, method) for t in folds.training]
        )
    except NoFit:
        outlier_cllr = None
    raw = compute_validation_cllr(models, raw=True)
    costs = (
        folds.compute_model_cllr(full_model),
        folds.compute_cllr(log_lrs),
        outlier_cllr,
        raw if np.isfinite(raw) else None,
    )
    return Candidate(method, *costs, 0.0, full_model.log10_lr(scores)), log_lrs


def _add_outliers(training: Trials) -> WeightedSample:
    """Return the mated scores plus outliers at the lowest score, which model failed captures."""
    lowest = min(rows.values[0] for rows in training)
    added = WeightedSample(np.array([lowest]), np.array([OUTLIER_FRACTION * training.mated.total]))
    return added.merge_samples(training.mated)


def compute_gap_errors(folds: Folds, log_lrs: tuple[LogLrs, ...], lowest: int) -> Floats:
    """Return the bootstrap standard error of each method's Cllr minus that of `lowest`."""
    groups, gaps = [], []
    for index, (rows, sign) in enumerate(zip(folds.trials, (1, -1), strict=True)):
        costs = compute_log_loss(sign * np.array([class_lrs[index] for class_lrs in log_lrs]))
        groups.append(np.arange(len(rows)))
        gaps.append(costs - costs[lowest])
    size = max(map(len, groups))
    draws = [
        sum(
            np.einsum("mr,r->m", g, w[: g.shape[1]]) / w.sum()
            for g, w in zip(gaps, draw, strict=True)
        )
        for draw in folds.trials.iter_resamples(groups, size, 100, folds.seed)
    ]
    return np.std(draws, axis=0) / 2


def choose_method(
    comparison: MethodComparison, method: str | None = None, reason: str = ""
) -> MethodChoice:
    """Select the simplest method within two standard errors, or 1%, of the lowest Cllr.

    Parameters
    ----------
    comparison : MethodComparison
        From `compare_methods`.
    method : str, optional
        A method that overrules the recommendation.
    reason : str
        The reason for overruling it, which the report prints.

    Returns
    -------
    MethodChoice
        The method in use and the recommended one.

    Examples
    --------
    >>> import numpy as np, evtlib
    >>> mated, nonmated = np.linspace(1, 5, 40), np.linspace(-2, 2, 80)
    >>> trials = evtlib.as_trials({"score": mated}, {"score": nonmated})
    >>> comparison = evtlib.compare_methods(evtlib.make_folds(trials))
    >>> evtlib.choose_method(comparison, "pav", "Our procedure prescribes it.").overruled
    True
    """
    lowest = min(comparison.candidates, key=lambda candidate: candidate.validation)
    equivalent = [
        candidate.method
        for candidate in comparison.candidates
        if candidate.validation - lowest.validation
        <= max(2 * candidate.gap_error, CLLR_TOLERANCE * lowest.validation)
    ]
    automatic = min(equivalent, key=lambda name: CALIBRATORS[name].complexity)
    fitted = [candidate.method for candidate in comparison.candidates]
    if method is not None and method not in fitted:
        raise InputError(f"lr.method: {method!r} does not fit these scores; {', '.join(fitted)} do")
    return MethodChoice(method or automatic, automatic, lowest.method, method is not None, reason)
