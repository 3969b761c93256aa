"""Effective sample size under shared subjects, and the subjects behind the top scores."""

from dataclasses import dataclass

import numpy as np

from evtlib.core.result import Result
from evtlib.core.units import Direction, Score, ScoresLike, convert_units
from evtlib.tail.bound.design_effect import DesignEffect, count_effective_subjects
from evtlib.tail.bound.pair_maxima import encode_pairs
from evtlib.tail.sample import Subjects, TailSample, as_tail

_TOP_SCORE_COUNT = 100
_MAX_LISTED = 10
_MAX_DOMINANT_SUBJECTS = 5  # a dominant subject takes part in at least 10% of the top scores


@dataclass(frozen=True)
class SubjectShare(Result):
    """A subject's contribution to the top scores.

    Attributes
    ----------
    subject
        Subject code.
    scores
        Number of top scores that involve the subject.
    """

    subject: int
    scores: int


@dataclass(frozen=True)
class PairShare(Result):
    """A subject pair's contribution to the top scores.

    Attributes
    ----------
    subjects
        The two subject codes.
    scores
        Number of top scores from this pair.
    highest
        The pair's most similar score.
    """

    subjects: tuple[int, int]
    scores: int
    highest: Score


@dataclass(frozen=True)
class Dependence(Result):
    """Dependence between the top scores due to shared subjects.

    Attributes
    ----------
    subjects
        Number of subjects.
    effective_subjects
        Equivalent number of subjects with equal comparison counts.
    effective_size
        Number of independent comparisons that would give the same precision.
    design_effect
        Variance of the count of top scores divided by its binomial variance.
    top
        Number of top scores analysed.
    top_subjects, top_pairs
        Largest contributors to the top scores, in descending order.
    few
        Number of dominant subjects, each involved in at least 10% of the top scores.
    with_few
        Number of top scores with a dominant subject on at least one side.
    among_few
        Number of top scores with dominant subjects on both sides.
    concentrated
        Whether dominant subjects are involved in more than half of the top scores.
    """

    subjects: int
    effective_subjects: float
    effective_size: float
    design_effect: float
    top: int
    top_subjects: list[SubjectShare]
    top_pairs: list[PairShare]
    few: int
    with_few: int
    among_few: int
    concentrated: bool


@convert_units
def measure_dependence(
    nonmated: ScoresLike | TailSample,
    subjects: Subjects | None = None,
    *,
    direction: Direction | None = None,
) -> Dependence | None:
    """Return the dependence statistics, or None if the subjects are unknown."""
    sample = as_tail(nonmated, subjects)
    if sample.ref is None or sample.subject_totals is None or not sample.total:
        return None
    top_count = min(_TOP_SCORE_COUNT, len(sample.top))
    top_count = int(np.count_nonzero(sample.top >= sample.top[top_count - 1])) if top_count else 0
    sides = np.array([side[:top_count] for side in (sample.ref, sample.probe) if side is not None])
    codes, counts = np.unique(sides, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:_MAX_LISTED]
    dominant = codes[order[:_MAX_DOMINANT_SUBJECTS]][
        counts[order[:_MAX_DOMINANT_SUBJECTS]] >= top_count / 10
    ]
    dominant_sides = np.isin(sides, dominant).sum(axis=0)
    dominant_score_count = int(np.count_nonzero(dominant_sides))
    effect = float(DesignEffect.from_sample(sample).get_observed_factor(top_count))
    return Dependence(
        subjects=int(np.count_nonzero(sample.subject_totals)),
        effective_subjects=count_effective_subjects(sample.subject_totals),
        effective_size=sample.total / effect,
        design_effect=effect,
        top=top_count,
        top_subjects=[SubjectShare(int(codes[i]), int(counts[i])) for i in order],
        top_pairs=list_top_pairs(sample, top_count, _MAX_LISTED),
        few=len(dominant),
        with_few=dominant_score_count,
        among_few=int(np.count_nonzero(dominant_sides == 2)),
        concentrated=dominant_score_count > top_count / 2,
    )


def list_top_pairs(sample: TailSample, row_count: int, max_pairs: int) -> list[PairShare]:
    """Return the subject pairs with the most scores among the top `row_count`."""
    if sample.probe is None:
        return []
    pairs, first_index, counts = np.unique(
        encode_pairs(sample, row_count), return_index=True, return_counts=True
    )
    highest = sample.top[first_index]
    return [
        PairShare(divmod(int(pairs[i]), 1 << 32), int(counts[i]), float(highest[i]))
        for i in np.lexsort((-highest, -counts))[:max_pairs]
    ]
