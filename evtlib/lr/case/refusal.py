"""The model of a case, or the cause for which the case gets no LR."""

from typing import Literal

import numpy as np

from evtlib.core.errors import NoFit
from evtlib.core.units import convert_units
from evtlib.lr.case.casework import Case, Casework, ValidatedCase
from evtlib.lr.model import LrModel
from evtlib.lr.score_range import is_far_outside
from evtlib.lr.trials import MIN_SUBJECT_COUNT
from evtlib.lr.weighted_sample import compare_ranks

Refusal = Literal[
    "too_few_subjects",
    "too_few_mated",
    "constant_scores",
    "reversed_classes",
    "no_fit",
    "far_outside",
    "failed",
]


@convert_units
def fit_case(case: Case) -> tuple[LrModel | None, Refusal | None]:
    """Fit the model of a case, or take the validated one, unless the case must be refused.

    Parameters
    ----------
    case : Casework or ValidatedCase
        From `read_casework`.

    Returns
    -------
    model : LrModel or None
        None if the case is refused.
    refusal : str or None
        The cause, such as "too_few_subjects", or "far_outside" for a score that lies far outside
        every known score.

    Examples
    --------
    >>> import evtlib
    >>> rows = evtlib.simulate_comparisons(subjects=21, samples=3).to_pandas()
    >>> is_mated = rows["ref_subject"] == rows["probe_subject"]
    >>> trials = evtlib.as_trials(rows[is_mated], rows[~is_mated])
    >>> from evtlib.lr.case.casework import Anchor, Casework
    >>> case = Casework(trials, Anchor(0), "unanchored", "bayes", scores=[0.55])
    >>> evtlib.fit_case(case)[0].method
    'bayes'
    """
    if isinstance(case, ValidatedCase):
        model = case.model
    else:
        try:
            model = case.fit()
        except NoFit:
            return None, _find_no_fit_cause(case)
    if is_far_outside(case.scores, get_score_range(case)).any():
        return None, "far_outside"
    return model, None


def get_score_range(case: Case) -> tuple[float, float]:
    """Return the lowest and highest score of known origin, in the units of `case`."""
    if isinstance(case, Casework) and case.score_range is None:
        scores = np.concatenate([rows.values for rows in case.trials])
        return float(scores.min()), float(scores.max())
    assert case.score_range
    return case.score_range


def _find_no_fit_cause(case: Casework) -> Refusal:
    mated, nonmated = case.training
    if case.subject_count < MIN_SUBJECT_COUNT:
        return "too_few_subjects"
    if len(mated) < (1 if case.population else 2):
        return "too_few_mated"
    if compare_ranks(mated, nonmated) < 0:
        return "reversed_classes"
    is_constant = any(rows.moments.variance == 0 for rows in case.training)
    return "constant_scores" if is_constant else "no_fit"
