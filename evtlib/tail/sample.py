"""The sufficient summary of the non-mated scores for every FMR model."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evtlib.core.errors import InputError
from evtlib.core.result import Floats, Ints
from evtlib.core.units import Direction, ScoresLike, convert_units

MAX_TOP_SCORES = 250_000  # rows kept with their subjects, for any number of scores
MAX_MODELLED_SCORES = 25_000  # maximum used by the FMR bound

Subjects = tuple[ArrayLike, ArrayLike | None]


@dataclass(frozen=True)
class ScoreCounts:
    """Distinct scores, ascending, with their counts.

    In a very large set, scores below the tail are binned and a value represents its bin.
    """

    values: Floats
    counts: Ints

    def at_or_above(self, thresholds: ArrayLike) -> Ints:
        cumulative = np.append(np.cumsum(self.counts[::-1])[::-1], 0)
        return cumulative[np.searchsorted(self.values, np.asarray(thresholds, dtype=float))]


@dataclass(frozen=True)
class TailSample:
    """The top non-mated scores and a histogram of all of them, stored as similarities.

    Attributes
    ----------
    total
        Number of non-mated scores.
    top
        The highest scores, descending, with complete tie groups. Distances are negated.
    tally
        Histogram of all scores. Distances are negated.
    ref, probe
        Subject codes of the top scores. If only one side is known, it is in `ref`.
    subject_totals
        Number of comparisons per subject code.
    visit, visit_totals
        Visit codes of the top scores, and comparisons per visit code.
    position
        Zero-based index of each top score among the file's non-mated scores, if requested.
    direction
        Units of the thresholds and results of functions that take this sample.

    Examples
    --------
    >>> import evtlib
    >>> evtlib.as_tail([0.2, 0.1, 0.4]).top
    array([0.4, 0.2, 0.1])
    """

    total: int
    top: Floats
    tally: ScoreCounts
    ref: Ints | None = None
    probe: Ints | None = None
    subject_totals: Ints | None = None
    visit: Ints | None = None
    visit_totals: Ints | None = None
    position: Ints | None = None
    direction: Direction = "similarity"  # units of thresholds and results

    @property
    def informative_count(self) -> int:
        """The number of scores or, if most are equal (such as 0), of those above that value."""
        counts = self.tally.counts
        if 2 * counts.max(initial=0) <= self.total:
            return self.total
        return int(counts[counts.argmax() + 1 :].sum())

    @property
    def modelled_scores(self) -> Floats:
        """The top scores that the bound uses: at most half of all, with complete tie groups."""
        limit = min(self.total // 2, MAX_MODELLED_SCORES)
        if len(self.top) <= limit:
            return self.top
        return self.top[: np.count_nonzero(self.top[:limit] > self.top[limit])]


@dataclass(frozen=True)
class MatedSample:
    """Mated similarities (negated distances), with their weights and subject codes."""

    scores: Floats
    weights: Floats | None = None
    subjects: Ints | None = None


@runtime_checkable
class ScoreSet(Protocol):
    """Non-mated scores with their subjects and direction, such as `read_scores` returns."""

    @property
    def nonmated(self) -> Floats: ...

    @property
    def subjects(self) -> Subjects | None: ...

    @property
    def direction(self) -> Direction: ...


def as_tail(
    nonmated: ArrayLike | TailSample | ScoreSet,
    subjects: Subjects | None = None,
    *,
    direction: Direction | None = None,
) -> TailSample:
    """Summarise non-mated scores once, for use by several tail functions.

    If every comparison appears in both orders with the same score, it is counted once.

    Parameters
    ----------
    nonmated : array_like, Scores or TailSample
        Non-mated scores, in the matcher's units. A `Scores` supplies its own subjects and
        direction.
    subjects : (array_like, array_like or None), optional
        Reference and probe subject ids of each score. Without them, scores are assumed
        independent.
    direction : {"similarity", "distance"}, optional
        Whether higher or lower scores match. Arrays are similarities by default.

    Returns
    -------
    TailSample
        The top scores and a histogram of all scores.

    Examples
    --------
    >>> import evtlib
    >>> evtlib.as_tail([0.2, 0.1, 0.4], direction="distance").total
    3
    """
    if not isinstance(nonmated, ScoreSet):
        return _build_sample(nonmated, subjects, direction=direction)
    if direction not in (None, nonmated.direction):
        raise InputError(
            f"direction is {direction!r}, but the scores have direction {nonmated.direction!r}"
        )
    subjects = nonmated.subjects if subjects is None else subjects
    return _build_sample(nonmated.nonmated, subjects, direction=nonmated.direction)


@convert_units
def _build_sample(
    nonmated: ScoresLike | TailSample,
    subjects: Subjects | None,
    *,
    direction: Direction | None = None,
) -> TailSample:
    if isinstance(nonmated, TailSample):
        if subjects is not None:
            raise InputError("a TailSample brings its own subjects: leave `subjects` out")
        return nonmated
    scores = validate_scores(nonmated)
    codes = None if subjects is None else _encode_subjects(subjects, len(scores))
    if codes is not None and len(codes) == 2 and _is_mirrored(scores, *codes):
        unique_rows = codes[0] < codes[1]
        scores, codes = scores[unique_rows], codes[:, unique_rows]
    score_counts = ScoreCounts(*np.unique(scores, return_counts=True))
    groups = np.searchsorted(
        np.cumsum(score_counts.counts[::-1][:MAX_TOP_SCORES]), MAX_TOP_SCORES, side="right"
    )
    top = np.repeat(score_counts.values[::-1][:groups], score_counts.counts[::-1][:groups])
    if codes is None:
        return TailSample(len(scores), top, score_counts)
    rows = np.flatnonzero(scores >= (top[-1] if groups else np.inf))
    rows = rows[np.argsort(-scores[rows])]
    probe = codes[1, rows] if len(codes) == 2 else None
    return TailSample(
        len(scores), top, score_counts, codes[0, rows], probe, np.bincount(codes.ravel())
    )


def validate_scores(values: ArrayLike, name: str = "non-mated") -> Floats:
    try:
        scores = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} scores must be numbers: {error}") from None
    if scores.ndim != 1:
        raise InputError(f"{name} scores must be a flat array, not one of shape {scores.shape}")
    if len(invalid := np.flatnonzero(~np.isfinite(scores))):
        raise InputError(
            f"{len(invalid)} {name} scores are NaN or infinite, the first at index {invalid[0]}"
        )
    return scores


def _encode_subjects(subjects: Subjects, size: int) -> Ints:
    """Return one row of integer subject codes for each known side."""
    if not hasattr(subjects, "__len__") or len(subjects) != 2:
        raise InputError("subjects must be a pair: (reference ids, probe ids)")
    ref, probe = subjects
    sides = [np.asarray(side) for side in ([ref] if probe is None else [ref, probe])]
    for name, side in zip(("reference", "probe"), sides, strict=False):
        if side.shape != (size,):
            raise InputError(f"there are {size} scores, but the {name} ids have shape {side.shape}")
    codes = encode_ids(np.concatenate(sides)).reshape(len(sides), size)
    if len(missing := np.flatnonzero((codes < 0).any(axis=0))):
        raise InputError(f"{len(missing)} scores lack a subject, the first at index {missing[0]}")
    if len(same := np.flatnonzero(codes[0] == codes[1:])):
        raise InputError(
            f"{len(same)} non-mated scores have one subject on both sides, the first at index "
            f"{same[0]}: leave out mated scores, and give different subjects different ids"
        )
    return codes


def encode_ids(ids: NDArray) -> Ints:
    """Return a zero-based code for each id, or -1 where it is missing."""
    if ids.dtype.kind in "iu" and len(ids) and ids.min() >= 0 and ids.max() < len(ids):
        ids = ids.astype(np.int64, copy=False)
        return (np.cumsum(np.bincount(ids) > 0) - 1)[ids]
    import pandas as pd

    return pd.factorize(ids)[0]


def _is_mirrored(scores: Floats, ref: Ints, probe: Ints) -> bool:
    """Return whether each subject has equal score sums as reference and as probe."""
    if not len(scores) or 2 * np.count_nonzero(ref < probe) != len(scores):
        return False
    counts = np.bincount(ref)
    if not np.array_equal(counts, np.bincount(probe)):
        return False
    centred = scores - scores.mean()
    difference = np.bincount(ref, centred) - np.bincount(probe, centred)
    return bool(np.all(np.abs(difference) <= 1e-5 * centred.std() * np.sqrt(counts)))
