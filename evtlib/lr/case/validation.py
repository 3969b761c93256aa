"""The validation of a case's procedure on scores of known origin."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from evtlib.core.errors import NoFit
from evtlib.core.result import Floats, Result
from evtlib.core.units import convert_units
from evtlib.lr.case.casework import Case, Casework, ValidatedCase
from evtlib.lr.cross_validation import make_folds
from evtlib.lr.model import LrModel
from evtlib.lr.performance import Performance, measure
from evtlib.lr.trials import SUBJECT_COLUMNS, Trials, as_trials

TestedGroup = Literal["suspect", "population"]
MAX_CLLR = 1.0  # that of LR = 1 for every score


@dataclass(frozen=True)
class CaseValidation(Result):
    """The performance of the procedure on held-out scores.

    Attributes
    ----------
    on
        Whether the suspect's scores were tested, or those of other subjects.
    suspects
        The number of subjects that were tested; None if unknown.
    mated, nonmated
        The number of scores tested; None if the validation is that of an archive.
    performance
        The performance of their LRs.
    has_intervals
        Derived: whether the intervals are valid. One subject's scores share samples, so they are
        not.
    passed
        Derived: whether Cllr is below 1.
    """

    on: TestedGroup
    suspects: int | None
    mated: int | None
    nonmated: int | None
    performance: Performance
    has_intervals: bool = False
    passed: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "has_intervals", self.suspects != 1)
        object.__setattr__(self, "passed", bool(self.performance.cllr.value < MAX_CLLR))


@convert_units
def validate_case(case: Case, confidence: float = 0.95, seed: int = 1) -> list[CaseValidation]:
    """Validate the procedure on the suspect's held-out scores, then on other subjects'.

    Under anchoring, other subjects are taken as the suspect, with no more training scores than the
    case has. Without anchoring, the population is cross-validated by subject.

    Parameters
    ----------
    case : Casework or ValidatedCase
        From `read_casework`. For the latter, the archive's validation is returned.
    confidence : float
        The confidence level of the intervals.
    seed : int
        The seed of the random generator.

    Returns
    -------
    list of CaseValidation
        One for each validation that has enough scores. An LR needs all of them to have `passed`.

    Examples
    --------
    >>> import evtlib
    >>> rows = evtlib.simulate_comparisons(subjects=21, samples=3).to_pandas()
    >>> is_mated = rows["ref_subject"] == rows["probe_subject"]
    >>> trials = evtlib.as_trials(rows[is_mated], rows[~is_mated])
    >>> from evtlib.lr.case.casework import Anchor, Casework
    >>> case = Casework(trials, Anchor(0), "unanchored", "bayes", scores=[0.55])
    >>> [(validation.on, validation.passed) for validation in evtlib.validate_case(case)]
    [('suspect', True), ('population', True)]
    """
    if isinstance(case, ValidatedCase):
        return [CaseValidation("population", None, None, None, case.performance)]
    if case.scheme == "unanchored":
        return _validate_unanchored(case, confidence, seed)
    proxy_fits = [proxy.iter_holdout_fits(size_limit=case) for proxy in case.list_proxy_cases()]
    return [
        *_measure_fits("suspect", [case.iter_holdout_fits()], confidence, seed),
        *_measure_fits("population", proxy_fits, confidence, seed),
    ]


def _validate_unanchored(case: Casework, confidence: float, seed: int) -> list[CaseValidation]:
    suspect_rows = case.anchor.select_trials(case.trials, "suspect")
    results = _measure_fits("suspect", [[(case.fit(), suspect_rows)]], confidence, seed)
    folds = make_folds(case.training, seed)
    if all(len(rows) for part in folds.training for rows in part):
        with suppress(NoFit):
            log_lrs = folds.predict_log10_lrs(case.method)
            performance = measure(folds.trials, log_lrs, confidence=confidence, seed=seed)
            counts = case.subject_count, len(case.training.mated), len(case.training.nonmated)
            results.append(CaseValidation("population", *counts, performance))
    return results


def _measure_fits(
    group: TestedGroup,
    fits_by_suspect: Sequence[Iterable[tuple[LrModel, Trials]]],
    confidence: float,
    seed: int,
) -> list[CaseValidation]:
    """Return the validation on all held-out rows, or none if a class has no such rows."""
    log_lrs: tuple[list[Floats], list[Floats]] = ([], [])
    suspects: tuple[list[int], list[int]] = ([], [])
    for suspect_index, fits in enumerate(fits_by_suspect):
        for model, held_out in fits:
            for class_index, rows in enumerate(held_out):
                log_lrs[class_index].append(model.log10_lr(rows.values))
                suspects[class_index].extend([suspect_index] * len(rows))
    if not all(suspects):
        return []
    tables = [{"score": np.concatenate(values)} for values in log_lrs]
    suspect_count = len({*suspects[0], *suspects[1]})
    if suspect_count > 1:  # with one suspect, the bootstrap resamples rows instead
        for table, codes in zip(tables, suspects, strict=True):
            table[SUBJECT_COLUMNS[0]] = np.array(codes)
    trials = as_trials(tables[0], tables[1]).thin_rows()
    performance = measure(trials, confidence=confidence, seed=seed)
    return [CaseValidation(group, suspect_count, len(suspects[0]), len(suspects[1]), performance)]
