"""Four-fold cross-validation, with no subject in both training and validation."""

from collections import UserDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from evtlib.core.errors import NoFit
from evtlib.core.result import Floats, Ints
from evtlib.core.units import Direction, convert_units
from evtlib.lr.measures import cllr
from evtlib.lr.model import LrModel, fit_lr
from evtlib.lr.trials import SUBJECT_COLUMNS, ClassTrials, Trials

FOLD_COUNT = 4
MIN_SCORE_COUNT = 10  # of each class

SkipReason = Literal["disabled", "too_few_mated", "too_few_nonmated", "too_few_subjects", "no_fit"]
LogLrs = tuple[Floats, Floats]  # of the mated and the non-mated rows, in the rows' order
Predictor = Callable[[ClassTrials], Floats]


@dataclass(frozen=True)
class Folds:
    """Trials that are partitioned for cross-validation.

    A row's `part` code indexes `training`, whose entry has no subject from that row's folds. A
    row within one fold is thus predicted from the other three, and a non-mated pair that spans
    two folds from the other two. Each row is predicted exactly once. A row's `fold` code is its
    fold, or -1 if it spans two.
    """

    trials: Trials
    training: list[Trials]
    seed: int
    # Not a dict, which `convert_units` would copy on every call.
    _models: UserDict[tuple[str, ...], list[LrModel]] = field(default_factory=UserDict, repr=False)
    _condition: str = field(default="", repr=False)

    @property
    def direction(self) -> Direction:
        return self.trials.direction

    def predict(self, predictors: list[Predictor]) -> LogLrs:
        """Return each row's log10 LR from the predictor of its part."""
        class_lrs = np.empty(len(self.trials.mated)), np.empty(len(self.trials.nonmated))
        for rows, log_lrs in zip(self.trials, class_lrs, strict=True):
            for part, predictor in enumerate(predictors):
                indices = np.flatnonzero(rows.codes["part"] == part)
                log_lrs[indices] = predictor(rows.take(indices))
        return class_lrs

    def select_condition(self, label: str) -> "Folds":
        """Return the rows of one condition, in the same folds."""
        trials, *training = (select_condition(t, label) for t in (self.trials, *self.training))
        return Folds(trials, training, self.seed, self._models, label or self._condition)

    def fit_models(self, method: str) -> list[LrModel]:
        """Return a model for each training set. They are fitted once, and cached."""
        if (key := (method, self._condition, self.direction)) not in self._models:
            self._models[key] = [fit_lr(t.mated, t.nonmated, method) for t in self.training]
        return self._models[key]

    @convert_units
    def predict_log10_lrs(self, method: str) -> LogLrs:
        """Return each row's cross-validated log10 LR."""
        return self.predict([create_predictor(model) for model in self.fit_models(method)])

    @convert_units
    def compute_model_cllr(self, model: LrModel) -> float:
        """Return the Cllr of one `model` on all rows."""
        mated, nonmated = (model.log10_lr(rows.values) for rows in self.trials)
        return self.compute_cllr((mated, nonmated))

    def compute_cllr(self, log_lrs: LogLrs) -> float:
        return cllr(*log_lrs, (self.trials.mated.counts, self.trials.nonmated.counts))


def select_condition(trials: Trials, label: str) -> Trials:
    """Return the rows of the condition `label`; all rows if it is empty."""
    if not label:
        return trials
    return trials.filter_rows(
        lambda rows: rows.codes["condition"] == trials.conditions.index(label)
    )


def replace_values(trials: Trials, values: Sequence[Floats]) -> Trials:
    """Return the same comparisons with other `values`, in which higher is more similar."""
    mated, nonmated = (
        replace(rows, values=class_values, direction="similarity").take(
            np.argsort(class_values, kind="stable")
        )
        for rows, class_values in zip(trials, values, strict=True)
    )
    return Trials(mated, nonmated, trials.conditions)


def create_predictor(model: LrModel, raw: bool = False) -> Predictor:
    return lambda rows: (model.raw_log10_lr if raw else model.log10_lr)(rows.values)


@convert_units
def make_folds(trials: Trials, seed: int = 1) -> Folds:
    """Assign the subjects, or the rows if subjects are unknown, to four folds at random.

    Parameters
    ----------
    trials : Trials
        From `as_trials` or `get_trials`.
    seed : int
        The seed of the random generator.

    Returns
    -------
    Folds
        The partition. A class of more than 100,000 rows is thinned first.

    Examples
    --------
    >>> import numpy as np, evtlib
    >>> mated, nonmated = np.linspace(1, 5, 40), np.linspace(-2, 2, 80)
    >>> trials = evtlib.as_trials({"score": mated}, {"score": nonmated})
    >>> len(evtlib.make_folds(trials).training)
    4
    """
    trials = trials.thin_rows()
    rng = np.random.default_rng(seed)
    if trials.subject_count:
        sizes = np.bincount(
            trials.mated.get_codes(SUBJECT_COLUMNS)[0], minlength=trials.subject_count
        )
        subject_folds = _assign_folds(sizes, rng)
        row_folds = [
            np.array([subject_folds[ids] for ids in rows.get_codes(SUBJECT_COLUMNS)])
            for rows in trials
        ]
    else:
        row_folds = [_assign_folds(np.zeros(len(rows)), rng)[None] for rows in trials]
    # The folds of each row's subjects, as a bit mask.
    fold_masks = [np.bitwise_or.reduce(1 << folds, axis=0) for folds in row_folds]
    parts = np.union1d(*fold_masks)
    labelled, training = [], []
    for rows, folds, fold_mask in zip(trials, row_folds, fold_masks, strict=True):
        fold = np.where(folds[0] == folds[-1], folds[0], -1)
        codes = rows.codes | {"part": np.searchsorted(parts, fold_mask), "fold": fold}
        labelled.append(ClassTrials(rows.values, rows.weights, codes))
        training.append([rows.take(np.flatnonzero(fold_mask & part == 0)) for part in parts])
    training_sets = [Trials(m, n, trials.conditions) for m, n in zip(*training, strict=True)]
    return Folds(Trials(labelled[0], labelled[1], trials.conditions), training_sets, seed)


def _assign_folds(sizes: np.ndarray, rng: np.random.Generator) -> Ints:
    """Assign folds in turn by descending size, ties at random, to balance the mated scores."""
    folds = np.empty(len(sizes), dtype=np.int64)
    folds[np.lexsort([rng.random(len(sizes)), -sizes])] = np.arange(len(sizes)) % FOLD_COUNT
    return folds


@convert_units
def get_skip_reason(folds: Folds, needs_fit: bool = True) -> SkipReason | None:
    """Return why the scores allow no validated calibration.

    Parameters
    ----------
    folds : Folds
        From `make_folds`.
    needs_fit : bool
        False if the values are LRs already, so that only the counts matter.

    Returns
    -------
    str or None
        "too_few_mated", "too_few_nonmated", "too_few_subjects", "no_fit", or None if they allow
        one.

    Examples
    --------
    >>> import evtlib
    >>> trials = evtlib.as_trials({"score": [2, 3]}, {"score": [0, 1]})
    >>> evtlib.get_skip_reason(evtlib.make_folds(trials))
    'too_few_mated'
    """
    if folds.trials.mated.total < MIN_SCORE_COUNT:
        return "too_few_mated"
    if folds.trials.nonmated.total < MIN_SCORE_COUNT:
        return "too_few_nonmated"
    if folds.trials.has_too_few_subjects:
        return "too_few_subjects"
    if not needs_fit:
        return None
    if min(len(rows) for part in folds.training for rows in part) < 2:
        return "too_few_subjects"
    try:
        fit_lr(folds.trials.mated, folds.trials.nonmated, "pav")  # it has the weakest requirements
        folds.fit_models("pav")
    except NoFit:
        return "no_fit"
    return None
