"""The score sets of a validation, as its loader stores them and its notebook reads them."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from evtlib.core.result import Result
from evtlib.lr.fusion_folds import SystemScores, as_system_scores
from evtlib.lr.trials import Trials
from evtlib.pipeline.trials import get_trials
from evtlib.report.validation_results import ScoreSet
from evtlib.scores.summary.model import Summary

if TYPE_CHECKING:
    from evtlib.pipeline.stage import Stage

INDEX_FILE = "validation.json"
TABLE_FILE = "systems.parquet"  # in the set's directory, in place of a summary
SET_DIRECTORIES = ("summary", "other_summary")  # of the development set and the test set


@dataclass(frozen=True)
class SetIndex(Result):
    """`condition_labels` has, for each stored table, the label of each condition code."""

    sets: list[ScoreSet]
    condition_labels: list[list[str]]


@dataclass(frozen=True)
class ValidationSet:
    """With several systems, `systems` has their scores, and `trials` only the comparisons."""

    description: ScoreSet
    trials: Trials
    systems: SystemScores | None = None


def read_validation_sets(stage: "Stage") -> tuple[ValidationSet, ValidationSet | None]:
    """Return the development set, and the test set or None.

    Parameters
    ----------
    stage : Stage
        A stage of the job "validate".

    Returns
    -------
    development, test : ValidationSet
        Each has `description`, `trials` and, for a fusion, `systems`.

    Examples
    --------
    >>> import evtlib
    >>> development, test = evtlib.read_validation_sets(evtlib.open_stage("validate_lrs"))
    Dataset: demo ...
    >>> development.trials.nonmated.count_subjects(), test
    (250, None)
    """
    index = SetIndex.from_json((stage.data / INDEX_FILE).read_bytes())
    names = [system.name for system in stage.settings.systems]
    development, *others = (
        _read_table(description, stage.data / directory, names, labels)
        if names
        else ValidationSet(description, get_trials(Summary.load(stage.data / directory)))
        for description, labels, directory in zip(
            index.sets, index.condition_labels, SET_DIRECTORIES, strict=False
        )
    )
    return development, others[0] if others else None


def _read_table(
    description: ScoreSet, directory: Path, names: list[str], labels: list[str]
) -> ValidationSet:
    rows = pd.read_parquet(directory / TABLE_FILE)
    if labels:
        rows["condition"] = pd.Categorical.from_codes(rows["condition"], pd.Index(labels))
    systems = as_system_scores(rows, rows.filter(regex="^score_"), names)
    return ValidationSet(description, systems.trials, systems)
