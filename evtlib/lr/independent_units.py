"""The number of independent units behind a calibration, which limits its LRs.

Comparisons of the same two people are alike, so a non-mated unit is a pair of subjects. Pairs with
unequal numbers of scores count as Kish's effective number of equal ones. Mated comparisons that
share a sample are alike, so a mated unit is a sample.
"""

from typing import Any

import numpy as np

from evtlib.core.errors import InputError
from evtlib.core.result import Floats, Ints
from evtlib.lr.trials import SUBJECT_COLUMNS, ClassTrials, encode_columns
from evtlib.lr.weighted_sample import Values, WeightedSample, Weights, validate_values


def count_nonmated_units(
    nonmated: Values, subjects: tuple[Any, Any] | None, weights: Weights
) -> tuple[float, int] | None:
    """Return the effective number of subject pairs, and the number of subjects, if known."""
    if subjects is None:
        if not isinstance(nonmated, ClassTrials) or not nonmated.count_subjects():
            return None
        columns, counts = nonmated.get_codes(SUBJECT_COLUMNS), nonmated.counts
    elif isinstance(nonmated, WeightedSample):
        raise InputError("subjects applies to arrays: give Trials their subjects in as_trials")
    else:
        sample = WeightedSample(*validate_values(nonmated, "scores", weights and weights[1]))
        columns, counts = _encode_subjects(subjects, len(sample)), sample.counts
    code_count = max(int(column.max()) for column in columns) + 1
    subject_count = int(np.count_nonzero(sum(np.bincount(c, None, code_count) for c in columns)))
    if len(columns) == 1:  # the other side is unknown, and may be any of the same people
        return _count_effective_units(columns[0], counts), subject_count
    pairs = np.minimum(*columns).astype(np.int64) * code_count + np.maximum(*columns)
    if code_count**2 > 4 * len(pairs):  # too sparse for bincount
        pairs = np.unique(pairs, return_inverse=True)[1]
    max_pair_count = subject_count * (subject_count - 1) / 2
    return min(_count_effective_units(pairs, counts), max_pair_count), subject_count


def count_mated_units(
    mated: WeightedSample, population: list[WeightedSample], subject_count: int
) -> float:
    """Return the fewest samples that could give the mated scores, and at most one for each score.

    Scores with no ids are taken to be spread evenly over `subject_count` subjects.
    """
    if isinstance(mated, ClassTrials) and mated.count_subjects():
        totals = np.bincount(mated.get_codes(SUBJECT_COLUMNS)[0], mated.counts)
    else:
        source_count = 1 if population else max(min(subject_count, int(mated.total)), 1)
        totals = np.full(source_count, mated.total / source_count)
    totals = np.append(totals, [sample.total for sample in population])
    sample_counts = np.sqrt(2 * totals + 0.25) + 0.5  # k samples have k (k - 1) / 2 pairs
    return float(np.minimum(sample_counts, totals).sum())


def _count_effective_units(units: Ints, weights: Floats) -> float:
    """Return (sum of sizes)^2 / sum of sizes^2.

    A row of weight w is a sample of w comparisons, which need not share its unit. So it adds w and
    not w^2 to the sum of squares, which is then the Horvitz-Thompson estimate.
    """
    sum_of_squares = np.square(np.bincount(units, weights)).sum() - (weights * (weights - 1)).sum()
    return float(weights.sum() ** 2 / sum_of_squares)


def _encode_subjects(subjects: tuple[Any, Any], row_count: int) -> list[Ints]:
    if len(subjects) != 2 or any(np.shape(ids) != (row_count,) for ids in subjects):
        raise InputError(
            f"subjects must be (reference ids, probe ids), each with one id for each of the "
            f"{row_count:,} non-mated scores"
        )
    return encode_columns(list(subjects))[0]
