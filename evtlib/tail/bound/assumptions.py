"""Checks of the assumptions of extreme value theory (annex А.1)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from evtlib.core.result import Result
from evtlib.core.units import Direction, ScoresLike, convert_units
from evtlib.tail.bound.dependence import Dependence, measure_dependence
from evtlib.tail.bound.measured_coverage import MEASURED_COVERAGE
from evtlib.tail.bound.second_peak import SecondPeak, find_second_peak
from evtlib.tail.sample import Subjects, TailSample, as_tail

Refusal = Literal["too_few_scores", "too_few_subjects", "degenerate", "saturated"]
Thinning = Literal[
    "holds", "second_peak", "not_thinning", "too_coarse", "few_subjects", "saturated", "unknown"
]
Independence = Literal["assumed", "holds", "allowed_for", "concentrated", "too_few_subjects"]

MIN_DISTINCT_VALUES = 5
_MIN_TAIL_VALUES = 4
_SATURATION_FRACTION = 0.01  # fraction of all scores that equal the largest value
_MAX_DENSITY_RATIO = 0.7  # density at the top of the tail / density at its start
_MIN_EFFECTIVE_EVENTS = 2  # effective (independent) false matches among the top scores
_NEGLIGIBLE_DESIGN_EFFECT = 1.5


@dataclass(frozen=True)
class AssumptionChecks(Result):
    """The outcome of each assumption check, with its statistics.

    Attributes
    ----------
    spread
        "degenerate" if the scores take fewer than five distinct values.
    scores
        Number of non-mated scores.
    distinct_values
        Number of distinct scores.
    thinning
        Whether the density decreases towards the most similar scores. Only a tail that "holds"
        is extrapolated. "few_subjects": one group of similar subjects produces nearly all top
        scores.
    share_at_largest
        Fraction of scores that equal the most similar value.
    density_ratio
        Density at the extreme end of the tail divided by that at its start.
    second_peak
        The cluster or point mass beyond the tail, if one was detected.
    independence
        "assumed" without subject ids; "allowed_for" if shared subjects widen the bound.
    dependence
        Statistics of shared subjects; None without subject ids.
    """

    spread: Literal["holds", "degenerate"]
    scores: int
    distinct_values: int
    thinning: Thinning
    share_at_largest: float
    density_ratio: float | None
    second_peak: SecondPeak | None
    independence: Independence
    dependence: Dependence | None

    @property
    def refusal(self) -> Refusal | None:
        """The reason that the scores support no claim, or None."""
        if self.scores < MEASURED_COVERAGE.fewest_scores:
            return "too_few_scores"
        if self.spread == "degenerate":
            return "degenerate"
        if self.thinning == "saturated":
            return "saturated"
        return "too_few_subjects" if self.independence == "too_few_subjects" else None


@convert_units
def check_assumptions(
    nonmated: ScoresLike | TailSample,
    subjects: Subjects | None = None,
    *,
    direction: Direction | None = None,
) -> AssumptionChecks:
    """Check the spread, tail decay and independence of non-mated scores.

    Parameters
    ----------
    nonmated : array_like or TailSample
        Non-mated scores, in the matcher's units.
    subjects : (array_like, array_like or None), optional
        Reference and probe subject ids of each score. Without them, scores are assumed
        independent.
    direction : {"similarity", "distance"}, optional
        Whether higher or lower scores match. Arrays are similarities by default.

    Returns
    -------
    AssumptionChecks
        The outcome of each check. `refusal` is None if the scores support a claim.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> scores = np.random.default_rng(1).normal(size=20_000)
    >>> evtlib.check_assumptions(scores).thinning
    'holds'
    """
    sample = as_tail(nonmated, subjects)
    distinct_count = len(sample.tally.values)
    fraction_at_largest = float(sample.tally.counts[-1] / sample.total) if distinct_count else 0.0
    ratio, peak = _compute_density_ratio(sample), find_second_peak(sample)
    dependence = measure_dependence(sample)
    return AssumptionChecks(
        spread="holds" if distinct_count >= MIN_DISTINCT_VALUES else "degenerate",
        scores=sample.total,
        distinct_values=distinct_count,
        thinning=_check_thinning(sample, fraction_at_largest, ratio, peak, dependence),
        share_at_largest=fraction_at_largest,
        density_ratio=ratio,
        second_peak=peak,
        independence=_check_independence(dependence),
        dependence=dependence,
    )


def _compute_density_ratio(sample: TailSample) -> float | None:
    top = sample.modelled_scores
    if len(top) < 100:
        return None
    upper_scores = top[top >= top[max(len(top) // 100, 30)]]
    distinct_count = len(np.unique(top))
    if distinct_count < _MIN_TAIL_VALUES or len(upper_scores) == len(top):
        return None
    boundary = top[len(upper_scores)]
    if boundary == top[-1]:
        return 0.0
    lower_count = np.count_nonzero(top > top[-1]) - len(upper_scores)
    return float(len(upper_scores) / (top[0] - boundary) / (lower_count / (boundary - top[-1])))


def _check_thinning(
    sample: TailSample,
    fraction_at_largest: float,
    ratio: float | None,
    peak: SecondPeak | None,
    dependence: Dependence | None,
) -> Thinning:
    if sample.total < MEASURED_COVERAGE.fewest_scores:
        return "unknown"
    if fraction_at_largest > _SATURATION_FRACTION:
        return "saturated"
    if peak:
        return "second_peak"
    if dependence and dependence.top < _MIN_EFFECTIVE_EVENTS * dependence.design_effect:
        return "few_subjects"
    if ratio is None or sample.informative_count < MEASURED_COVERAGE.fewest_scores:
        return "too_coarse"
    return "holds" if ratio < _MAX_DENSITY_RATIO else "not_thinning"


def _check_independence(dependence: Dependence | None) -> Independence:
    if dependence is None:
        return "assumed"
    if dependence.effective_subjects < MEASURED_COVERAGE.fewest_subjects:
        return "too_few_subjects"
    if dependence.concentrated:
        return "concentrated"
    return "holds" if dependence.design_effect < _NEGLIGIBLE_DESIGN_EFFECT else "allowed_for"
