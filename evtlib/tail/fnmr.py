"""The FNMR at any threshold, with an interval that allows for subjects."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evtlib.core.errors import InputError
from evtlib.core.result import Floats, Ints, Result
from evtlib.core.units import Direction, ScoreArray, convert_units
from evtlib.tail.binomial import compute_counted_fnmr, get_tail_probability
from evtlib.tail.sample import MatedSample, encode_ids, validate_scores

if TYPE_CHECKING:
    import pandas as pd


@runtime_checkable
class MatedScoreSet(Protocol):
    """Mated scores with their id columns and direction, such as `read_scores` returns."""

    @property
    def mated(self) -> Floats: ...

    @property
    def columns(self) -> list[str]: ...

    @property
    def direction(self) -> Direction: ...

    def column(self, name: str, mated: bool = False) -> NDArray: ...


@dataclass(frozen=True)
class FnmrEstimate(Result):
    """The counted FNMR as a function of the threshold, with a two-sided confidence interval.

    A false non-match is score < threshold for similarities and score > threshold for distances.

    Attributes
    ----------
    confidence
        Two-sided confidence level.
    comparisons, subjects
        Number of mated comparisons, and of their subjects if known.
    direction
        Whether the scores are similarities or distances.
    scores, subject_codes
        Each mated score in the matcher's units, and a code for its subject.

    Examples
    --------
    >>> import evtlib
    >>> evtlib.estimate_fnmr([0.9, 0.8, 0.4, 0.7], subjects=["a", "a", "b", "b"]).subjects
    2
    """

    confidence: float
    comparisons: int
    subjects: int | None
    direction: Direction
    scores: ScoreArray = field(repr=False)
    subject_codes: Ints | None = field(repr=False)

    @convert_units
    def get_sample(self) -> MatedSample:
        """Return the scores as the `mated` argument of the other functions."""
        return MatedSample(self.scores, None, self.subject_codes)

    def at(self, thresholds: ArrayLike) -> "pd.DataFrame":
        """Return the FNMR and its confidence limits at each threshold.

        Parameters
        ----------
        thresholds : array_like
            Decision thresholds, in the matcher's units.

        Returns
        -------
        pandas.DataFrame
            Columns fnmr, lower and upper, indexed by threshold.

        Examples
        --------
        >>> import evtlib
        >>> evtlib.estimate_fnmr([0.9, 0.8, 0.4, 0.7]).at([0.5, 0.8])["fnmr"].tolist()
        [0.25, 0.5]
        """
        import pandas as pd

        index = pd.Index(np.ravel(thresholds), name="threshold")
        counted = compute_counted_fnmr(
            self.scores,
            index,
            subjects=self.subject_codes,
            confidence=self.confidence,
            direction=self.direction,
        )
        columns = {"fnmr": counted.rate, "lower": counted.lower, "upper": counted.upper}
        return pd.DataFrame(columns, index=index)


def estimate_fnmr(
    mated: ArrayLike | MatedScoreSet,
    subjects: ArrayLike | None = None,
    *,
    confidence: float = 0.95,
    direction: Direction | None = None,
) -> FnmrEstimate:
    """Count the FNMR of mated scores, with the interval that the report gives.

    Parameters
    ----------
    mated : array_like or Scores
        Mated scores, in the matcher's units. A `Scores` supplies its own subjects and direction.
    subjects : array_like, optional
        The subject id of each score. Without them, scores are assumed independent.
    confidence : float
        Two-sided confidence level.
    direction : {"similarity", "distance"}, optional
        Whether higher or lower scores match. Arrays are similarities by default.

    Returns
    -------
    FnmrEstimate
        Its `at` gives the rate and the interval at any thresholds.

    Notes
    -----
    The interval is Clopper and Pearson's, on the effective number of comparisons [1]_. It also
    allows for subjects who always fail and were not sampled, so with no error among S subjects the
    upper limit is about 3.7 / S, however many samples each gave.

    References
    ----------
    .. [1] Korn and Graubard (1998), Survey Methodology 24, 193-201.

    Examples
    --------
    >>> import evtlib
    >>> scores = evtlib.read_scores("data/demo/scores.parquet")
    >>> evtlib.estimate_fnmr(scores).at([0.0]).round(4).to_numpy().tolist()
    [[0.0, 0.0, 0.0146]]
    """
    get_tail_probability(confidence)
    if isinstance(mated, MatedScoreSet):
        if direction not in (None, mated.direction):
            raise InputError(
                f"direction is {direction!r}, but the scores have direction {mated.direction!r}"
            )
        if subjects is None and "ref_subject" in mated.columns:
            subjects = mated.column("ref_subject", mated=True)
        direction, mated = mated.direction, mated.mated
    scores = validate_scores(mated, "mated")
    codes = None if subjects is None else _encode_subjects(np.asarray(subjects), len(scores))
    subject_count = None if codes is None else int(codes.max(initial=0)) + 1
    estimate = FnmrEstimate(
        confidence, len(scores), subject_count, direction or "similarity", scores, codes
    )
    estimate.at([])  # raises now if there is no score or `direction` is invalid
    return estimate


def _encode_subjects(ids: NDArray, score_count: int) -> Ints:
    if ids.shape != (score_count,):
        raise InputError(
            f"subjects must have one id for each of the {score_count} mated scores, "
            f"not the shape {ids.shape}"
        )
    codes = encode_ids(ids)
    if len(missing := np.flatnonzero(codes < 0)):
        raise InputError(f"{len(missing)} scores lack a subject, the first at index {missing[0]}")
    return codes
