"""The thresholds to report, and every rate at each of them (clauses 5.2 and 8)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from evtlib.core.result import Floats, Result, build_frame
from evtlib.core.units import Score, convert_units
from evtlib.tail.binomial import compute_counted_fmr, compute_counted_fnmr, compute_rule_of_three
from evtlib.tail.bound.design_effect import count_effective_subjects
from evtlib.tail.bound.estimate import FmrEstimate
from evtlib.tail.sample import MAX_TOP_SCORES, MatedSample, TailSample
from evtlib.tail.ties import STEP_TOLERANCE

if TYPE_CHECKING:
    import pandas as pd

RULE_OF_THIRTY = 30
_TARGET_TOLERANCE = 1 + 1e-10  # allows for floating-point error in a bound
_STORAGE_ERROR = 5e-7  # relative; a few units in the last place of a float32


@dataclass(frozen=True)
class Rate(Result):
    """A rate with its two-sided interval. A model has none beyond its end point.

    Attributes
    ----------
    value
        The estimate.
    lower, upper
        The confidence limits.
    """

    value: float | None
    lower: float | None
    upper: float | None


@dataclass(frozen=True)
class OperatingPoint(Result):
    """All error rates at one threshold.

    Attributes
    ----------
    threshold
        The decision threshold.
    target
        The FMR that the threshold was solved for; None if the threshold was given.
    claim
        The claimed FMR.
    basis
        Whether the claim is "counted", from the "model", or "held" at its last validated value.
    reach
        Factor by which the bound lies below 1 / N, the smallest observable rate.
    false_matches, counted
        Count and rate of observed false matches.
    false_non_matches, fnmr
        Count and rate of false non-matches; None without mated scores.
    """

    threshold: Score
    target: float | None
    claim: Rate | None
    basis: Literal["counted", "model", "held"]
    reach: float | None
    false_matches: int
    counted: Rate
    false_non_matches: int | None
    fnmr: Rate | None

    @property
    def accepts_mated(self) -> bool:
        """Whether any observed mated score is a match at this threshold."""
        return self.fnmr is not None and (self.fnmr.value or 0) * _TARGET_TOLERANCE < 1

    def drop_held_estimate(self, rate: Rate | None) -> Rate | None:
        """Return `rate` with only its upper limit if this point is beyond the validated range."""
        return Rate(None, None, rate.upper) if rate and self.basis == "held" else rate


@dataclass(frozen=True)
class OperatingPoints(Result):
    """The report's table of operating points.

    Attributes
    ----------
    points
        The operating points, from lenient to strict.
    headline
        Index of the point on the first page.
    required, requirement_met
        The required FMR, and whether the headline bound meets it. A solved threshold must also
        accept a mated score.
    unreachable
        Requested targets below `lowest_bound`.
    lowest_bound
        The lowest bound in the validated range.
    rule_of_three
        The bound that zero false matches would give by counting.
    largest
        The most similar non-mated score.
    last_with_thirty
        The strictest observed score with more than 30 false matches.
    headline_given
        Whether the headline threshold was given, and not solved on these scores.
    most_lenient
        For a threshold solved for `required`: the most lenient threshold at which the FMR may
        meet it, judging by the lower confidence limit.
    effective_mated_subjects
        The equivalent number of subjects with equally many mated comparisons, if they are known.
    """

    points: list[OperatingPoint]
    headline: int | None
    required: float | None
    requirement_met: bool | None
    unreachable: list[float]
    lowest_bound: float | None
    rule_of_three: float
    largest: Score | None
    last_with_thirty: Score | None
    headline_given: bool = False
    most_lenient: OperatingPoint | None = None
    effective_mated_subjects: float | None = None

    @property
    def thresholds(self) -> list[float]:
        return [point.threshold for point in self.points]

    @property
    def headline_point(self) -> OperatingPoint | None:
        return None if self.headline is None else self.points[self.headline]

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per operating point."""
        return build_frame(self.points)


@convert_units
def compute_operating_points(
    claim: FmrEstimate,
    tail: TailSample,
    mated: MatedSample | None = None,
    thresholds: Sequence[Score] = (),
    targets: Sequence[float] = (),
    required: float | None = None,
    min_threshold: Score | None = None,
) -> OperatingPoints:
    """Select the thresholds to report, and compute every error rate at each.

    The headline is the first given threshold, or else the threshold for `required` or the first
    target. The default is the first power of ten below 1 / N, or the nearest reachable one.

    Parameters
    ----------
    claim : FmrEstimate
        The result of `estimate_fmr`.
    tail : TailSample
        The non-mated sample, from `as_tail` or `Stage.get_samples`.
    mated : MatedSample or None
        The mated sample, for the FNMR.
    thresholds : array_like
        Decision thresholds, in the matcher's units.
    targets : sequence of float
        FMRs to solve a threshold for. By default, each reachable power of ten.
    required : float, optional
        The FMR that the headline bound must meet.
    min_threshold : float, optional
        The most lenient headline that may be solved, as from `solve_group_threshold`.

    Returns
    -------
    OperatingPoints
        The table; see its `to_frame`.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> tail = evtlib.as_tail(np.random.default_rng(1).normal(size=20_000))
    >>> claim = evtlib.estimate_fmr(tail)
    >>> evtlib.compute_operating_points(claim, tail, targets=[1e-3]).headline_point.target
    0.001
    """
    thresholds = list(thresholds) if tail.total else []
    requested = [*filter(None, [required]), *targets]
    decades = [] if targets else _list_decades(tail.total)
    solved = {
        t: solve_rounded_threshold(claim, tail, t)
        for t in sorted({*requested, *decades}, reverse=True)
    }
    selected: dict[float, float | None] = {
        threshold: t for t, threshold in solved.items() if threshold is not None
    }
    selected |= {float(threshold): None for threshold in thresholds}
    unreachable = [target for target in requested if solved[target] is None]

    lowest_bound, strictest = _find_lowest_bound(claim, tail)
    default_targets = [
        target for target in reversed(decades) if 10 * target * tail.total * _TARGET_TOLERANCE >= 1
    ]
    best_mated = mated.scores.max() if mated else math.inf  # possibly the matcher's maximum
    usable = [
        threshold
        for target in default_targets
        if (threshold := solved[target]) is not None and threshold <= best_mated
    ]
    candidates = [*thresholds, *(solved[target] for target in requested), *usable, strictest]
    headline = next((threshold for threshold in candidates if threshold is not None), None)
    if not thresholds and headline is not None and min_threshold is not None:
        headline = max(headline, min_threshold)
        selected.setdefault(headline, None)
    if strictest is not None and (unreachable or claim.fit is None or headline == strictest):
        selected.setdefault(strictest, None)

    order = sorted(selected)
    points = evaluate_thresholds(
        claim, tail, mated, order, [selected[threshold] for threshold in order]
    )
    headline_index = None if headline is None else order.index(headline)
    point = None if headline_index is None else points[headline_index]
    is_usable = point is not None and (bool(thresholds) or point.accepts_mated)
    is_met = bool(point and required and is_usable and is_within_limit(point.claim, required))
    values = tail.tally.values
    well_counted = values[tail.tally.at_or_above(values) > RULE_OF_THIRTY]
    return OperatingPoints(
        points=points,
        headline=headline_index,
        required=required,
        requirement_met=None if required is None else is_met,
        unreachable=unreachable,
        lowest_bound=lowest_bound,
        rule_of_three=compute_rule_of_three(tail.total, claim.confidence),
        largest=float(values[-1]) if len(values) else None,
        last_with_thirty=float(well_counted[-1]) if len(well_counted) else None,
        headline_given=bool(thresholds),
        most_lenient=None if thresholds else _find_most_lenient(claim, tail, mated, required),
        effective_mated_subjects=_count_mated_subjects(mated),
    )


def evaluate_thresholds(
    claim: FmrEstimate,
    tail: TailSample,
    mated: MatedSample | None,
    thresholds: Sequence[float],
    targets: Sequence[float | None] = (),
) -> list[OperatingPoint]:
    if not thresholds or not tail.total:
        return []
    threshold_array = np.array(thresholds, dtype=float)
    # As in the claim, a score within storage error of a threshold is a match.
    edges = threshold_array - STEP_TOLERANCE * _get_lattice_step(claim)
    counted = compute_counted_fmr(tail, edges, claim.confidence)
    claims = (
        build_rates(*claim.rates(threshold_array))
        if claim.accepted
        else [None] * len(threshold_array)
    )
    errors, fnmr = _count_false_non_matches(mated, edges, claim.confidence)
    counts = build_rates(counted.rate, counted.lower, counted.upper)
    return [
        OperatingPoint(
            threshold=thresholds[i],
            target=targets[i] if targets else None,
            claim=_use_counted_estimate(bound, counts[i], _get_basis(claim, thresholds[i])),
            basis=_get_basis(claim, thresholds[i]),
            reach=1 / (tail.total * bound.upper) if bound and bound.upper else None,
            false_matches=int(counted.errors[i]),
            counted=counts[i],
            false_non_matches=errors[i],
            fnmr=fnmr[i],
        )
        for i, bound in enumerate(claims)
    ]


def build_rates(values: Floats, lower: Floats, upper: Floats) -> list[Rate]:
    rows = np.column_stack([values, lower, upper]).tolist()
    return [Rate(*(None if math.isnan(rate) else rate for rate in row)) for row in rows]


def solve_rounded_threshold(claim: FmrEstimate, tail: TailSample, target: float) -> float | None:
    """Return a threshold with few digits that meets `target`, or None."""
    exact = claim.threshold_for(min(target * _TARGET_TOLERANCE, 1)) if claim.accepted else None
    if exact is None:
        return None
    values, step = tail.tally.values, _get_lattice_step(claim)
    scale = claim.fit.scale if claim.fit else np.ptp(values[-RULE_OF_THIRTY:]) / 10
    digits = -math.floor(math.log10(scale / 30))
    is_frequent = (tail.tally.counts[values == exact] > RULE_OF_THIRTY).any()
    if 10.0**-digits > 2 * step and not is_frequent:
        exact = round(math.ceil(exact * 10.0**digits) / 10.0**digits, digits)
    if claim.curve and step:
        return _round_lattice_score(float(claim.curve.snap_thresholds(np.array(exact))), step)
    return exact


def _round_lattice_score(score: float, step: float) -> float:
    """Shorten `score` without raising it, so that it matches at the printed threshold."""
    digits = 2 - math.floor(math.log10(step))
    storage_error = min(_STORAGE_ERROR * max(abs(score), step), 10.0**-digits / 2)
    return round(math.floor((score + storage_error) * 10.0**digits) / 10.0**digits, digits)


def _list_decades(total: int) -> list[float]:
    """Return the powers of ten whose false matches are all among the retained scores."""
    return [float(f"1e-{k}") for k in range(1, 17) if total <= MAX_TOP_SCORES * 10**k]


def _find_lowest_bound(claim: FmrEstimate, tail: TailSample) -> tuple[float | None, float | None]:
    """Return the claim's lowest bound and the first threshold that attains it."""
    if claim.validated_to is None:
        return None, None
    lowest = float(claim.rates(claim.validated_to).upper)
    return lowest, solve_rounded_threshold(claim, tail, lowest)


def _find_most_lenient(
    claim: FmrEstimate, tail: TailSample, mated: MatedSample | None, required: float | None
) -> OperatingPoint | None:
    if required is None or mated is None or claim.curve is None:
        return None
    threshold = claim.curve.find_threshold(claim.curve.lower, required)
    threshold = float(claim.curve.thresholds[-1]) if threshold is None else threshold
    return evaluate_thresholds(claim, tail, mated, [threshold])[0]


def _count_mated_subjects(mated: MatedSample | None) -> float | None:
    if mated is None or mated.subjects is None:
        return None
    return count_effective_subjects(np.bincount(mated.subjects, mated.weights))


def is_within_limit(rate: Rate | None, limit: float) -> bool:
    """Return whether the upper limit of `rate` is at most `limit`."""
    return rate is not None and rate.upper is not None and rate.upper <= limit * _TARGET_TOLERANCE


def _use_counted_estimate(bound: Rate | None, counted: Rate, basis: str) -> Rate | None:
    """Return `bound` with the count's own rate as its estimate, if its basis is counting."""
    if bound is None or basis != "counted":
        return bound
    return Rate(counted.value, min(bound.lower or 0.0, counted.value or 0.0), bound.upper)


def _get_lattice_step(claim: FmrEstimate) -> float:
    return claim.curve.lattice.step if claim.curve and claim.curve.lattice else 0.0


def _get_basis(claim: FmrEstimate, threshold: float) -> Literal["counted", "model", "held"]:
    if claim.extrapolated_from is None or threshold <= claim.extrapolated_from:
        return "counted"
    return "held" if claim.validated_to is not None and threshold > claim.validated_to else "model"


def _count_false_non_matches(
    mated: MatedSample | None, edges: Floats, confidence: float
) -> tuple[Sequence[int | None], Sequence[Rate | None]]:
    if mated is None:
        return [None] * len(edges), [None] * len(edges)
    counted = compute_counted_fnmr(
        mated.scores, edges, weights=mated.weights, subjects=mated.subjects, confidence=confidence
    )
    return [round(count) for count in counted.errors], build_rates(
        counted.rate, counted.lower, counted.upper
    )
