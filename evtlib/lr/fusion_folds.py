"""Cross-validation of a fusion by subject, beside each system alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evtlib.core.errors import NoFit
from evtlib.core.result import Floats, Result
from evtlib.lr.calibration import predict_lrs
from evtlib.lr.cross_validation import Folds, make_folds, replace_values
from evtlib.lr.fusion import Fusion, fit_fusion
from evtlib.lr.performance import (
    Discrimination,
    IntervalEstimate,
    measure_discrimination,
    measure_lrs,
)
from evtlib.lr.robustness import compare_conditions
from evtlib.lr.trials import ClassTrials, Trials, as_trials
from evtlib.lr.weighted_sample import as_numbers


@dataclass(frozen=True)
class SystemScores:
    """Several systems' scores of the same comparisons.

    `scores` has a column for each of `names`. The `row` code of `trials` indexes its rows.
    """

    names: list[str]
    scores: Floats
    trials: Trials

    def get_scores(self, rows: ClassTrials) -> Floats:
        return self.scores[rows.codes["row"]]

    def fit_weights(self, trials: Trials | None = None) -> Fusion:
        """Return the fusion that is fitted to `trials`, by default to all comparisons."""
        mated, nonmated = trials or self.trials
        weights = mated.counts, nonmated.counts
        return fit_fusion(self.get_scores(mated), self.get_scores(nonmated), self.names, weights)

    def fuse_trials(self, fusion: Fusion, trials: Trials | None = None) -> Trials:
        """Return `trials`, by default all comparisons, with their fused scores."""
        trials = trials or self.trials
        return replace_values(trials, [fusion.fuse_scores(self.get_scores(r)) for r in trials])


def as_system_scores(comparisons: Any, scores: Any, names: Sequence[str]) -> SystemScores:
    """Combine several systems' scores with the comparisons that they share.

    Parameters
    ----------
    comparisons : DataFrame
        The Boolean column `mated`, and optionally `weight`, `condition`, `ref_subject` and
        `probe_subject`.
    scores : array_like
        A row for each comparison and a column for each system, of similarities or distances.
    names : sequence of str
        The systems' names.

    Returns
    -------
    SystemScores
        The input of `make_fusion_folds`.

    Examples
    --------
    >>> import pandas as pd, evtlib
    >>> rows = pd.DataFrame({"mated": [True, False], "face": [0.9, 0.1], "finger": [80, 7]})
    >>> evtlib.as_system_scores(rows, rows[["face", "finger"]], ["face", "finger"]).names
    ['face', 'finger']
    """
    numbered = comparisons.assign(score=np.arange(len(comparisons)))
    is_mated = numbered["mated"].astype(bool)
    trials = as_trials(numbered[is_mated], numbered[~is_mated])
    mated, nonmated = (
        replace(rows, codes=rows.codes | {"row": rows.values.astype(np.int64)}) for rows in trials
    )
    values = as_numbers(scores, "scores").reshape(len(comparisons), len(names))
    return SystemScores(list(names), values, Trials(mated, nonmated, trials.conditions))


def make_fusion_folds(systems: SystemScores, seed: int = 1) -> Folds:
    """Assign the subjects to four folds, and fit the fusion without each row's folds.

    Parameters
    ----------
    systems : SystemScores
        From `as_system_scores`.
    seed : int
        The seed of the random generator.

    Returns
    -------
    Folds
        Fused scores, for `compare_methods` and `predict_lrs`. Each training set has the scores of
        its own weights, and each validation row those of weights that have not seen its subjects.

    Raises
    ------
    NoFit
        If a training set has too few scores, or all scores of a system are equal.

    Examples
    --------
    >>> import numpy as np, pandas as pd, evtlib
    >>> rows = pd.DataFrame({"mated": np.arange(400) < 100})
    >>> scores = np.random.default_rng(1).normal(2 * rows.to_numpy(), 1, (400, 2))
    >>> folds = evtlib.make_fusion_folds(evtlib.as_system_scores(rows, scores, ["a", "b"]))
    >>> evtlib.cllr(*evtlib.predict_lrs(folds, "logistic")) < 0.4
    True
    """
    folds = make_folds(systems.fuse_trials(systems.fit_weights()), seed)
    fusions = [systems.fit_weights(part) for part in folds.training]

    def create_predictor(fusion: Fusion) -> Any:
        return lambda rows: fusion.fuse_scores(systems.get_scores(rows))

    held_out = replace_values(folds.trials, folds.predict(list(map(create_predictor, fusions))))
    return Folds(held_out, list(map(systems.fuse_trials, fusions, folds.training)), seed)


@dataclass(frozen=True)
class SingleSystem(Result):
    """The cross-validated LRs of one system alone.

    Attributes
    ----------
    name
        The system's name.
    cllr, cllr_min
        Its costs; None if the method has no fit to its scores.
    discrimination
        The EER and the DET curve of its LRs.
    """

    name: str
    cllr: IntervalEstimate | None = None
    cllr_min: IntervalEstimate | None = None
    discrimination: Discrimination | None = None


def assess_single_systems(
    systems: SystemScores, method: str, confidence: float = 0.95, seed: int = 1
) -> list[SingleSystem]:
    """Cross-validate each system alone, on the comparisons and by the steps of the fusion.

    Parameters
    ----------
    systems : SystemScores
        From `as_system_scores`.
    method : str
        The name of a calibrator.
    confidence : float
        The confidence level of the intervals.
    seed : int
        The seed of the random generator.

    Returns
    -------
    list of SingleSystem
        The performance of each.

    Examples
    --------
    >>> import numpy as np, pandas as pd, evtlib
    >>> rows = pd.DataFrame({"mated": np.arange(400) < 100})
    >>> scores = np.random.default_rng(1).normal([3, 1] * rows.to_numpy(), 1)
    >>> systems = evtlib.as_system_scores(rows, scores, ["a", "b"])
    >>> a, b = evtlib.assess_single_systems(systems, "logistic")
    >>> a.cllr.upper < b.cllr.lower
    True
    """
    results = []
    for index, name in enumerate(systems.names):
        try:
            alone = SystemScores([name], systems.scores[:, [index]], systems.trials)
            folds = make_fusion_folds(alone, seed)
            conditions = compare_conditions(folds, method)
            is_pooled = not conditions or conditions.has_no_model
            lrs = predict_lrs(folds, method, None if is_pooled else conditions)
        except NoFit:
            results.append(SingleSystem(name))
            continue
        performance = measure_lrs(lrs, confidence=confidence, seed=seed)
        discrimination = measure_discrimination(lrs, confidence, seed)
        results.append(SingleSystem(name, performance.cllr, performance.cllr_min, discrimination))
    return results
