"""Failures to enrol and to acquire, and the effect of failed comparisons on the error rates."""

from dataclasses import dataclass, replace
from typing import Literal

from evtlib.core.result import Result
from evtlib.tail.binomial import compute_exact_interval
from evtlib.tail.evaluation.operating_points import OperatingPoint, OperatingPoints, Rate

FailureUnit = Literal["subjects", "samples", "comparisons"]


@dataclass(frozen=True)
class FailureProportion(Result):
    """A proportion of failures, each counted once.

    Attributes
    ----------
    failed, total
        The number of units that failed, and of all units.
    unit
        What is counted.
    rate
        The proportion, with its exact binomial interval.
    """

    failed: int
    total: int
    unit: FailureUnit
    rate: Rate

    @classmethod
    def from_counts(
        cls, failed: int, total: int, unit: FailureUnit, confidence: float
    ) -> "FailureProportion":
        lower, upper = compute_exact_interval(failed, total, confidence)
        return cls(failed, total, unit, Rate(failed / total, float(lower), float(upper)))


@dataclass(frozen=True)
class FailureRates(Result):
    """Rates at the headline threshold when failures are included.

    Attributes
    ----------
    nonmated, mated
        Number of failed comparisons in each class.
    share
        Fraction of all comparisons that failed.
    fmr_if_rejected, fmr_if_matched
        The FMR bound if failed comparisons count as non-matches, or as matches.
    fnmr_if_rejected
        The FNMR if failed comparisons count as non-matches.
    fte
        The failure-to-enrol rate: references none of whose comparisons gave a score.
    fta
        The failure-to-acquire rate: probes none of whose comparisons gave a score.
    far, frr
        The false accept and false reject rates of a single attempt: FMR (1 - FTA), and
        FTA + FNMR (1 - FTA). Their limits combine the limits of both terms.
    """

    nonmated: int
    mated: int
    share: float
    fmr_if_rejected: float | None = None
    fmr_if_matched: float | None = None
    fnmr_if_rejected: float | None = None
    fte: FailureProportion | None = None
    fta: FailureProportion | None = None
    far: Rate | None = None
    frr: Rate | None = None


def compute_rates_with_failures(
    table: OperatingPoints, *, nonmated: int, mated: int, failed_nonmated: int, failed_mated: int
) -> FailureRates | None:
    """Return the headline rates including failed comparisons, or None if none failed.

    `nonmated` and `mated` count the comparisons that have a usable score.
    """
    failed = failed_mated + failed_nonmated
    if not failed:
        return None
    share = failed / (failed + mated + nonmated)
    point, attempts = table.headline_point, nonmated + failed_nonmated
    if point is None:
        return FailureRates(failed_nonmated, failed_mated, share)
    bound = (point.claim or point.counted).upper or 1.0
    if_rejected, errors = bound * nonmated / attempts, point.false_non_matches
    if_matched = if_rejected + failed_nonmated / attempts
    fnmr = None if errors is None else (errors + failed_mated) / (mated + failed_mated)
    return FailureRates(failed_nonmated, failed_mated, share, if_rejected, if_matched, fnmr)


def add_attempt_rates(
    rates: FailureRates,
    point: OperatingPoint | None,
    fte: FailureProportion | None,
    fta: FailureProportion,
) -> FailureRates:
    """Return `rates` with the FTE, the FTA, and the single-attempt FAR and FRR at `point`."""
    fta_value, fta_lower, fta_upper = _get_values(fta.rate)
    far = frr = None
    if point and point.claim:
        value, lower, upper = _get_values(point.claim)
        far = Rate(value * (1 - fta_value), lower * (1 - fta_upper), upper * (1 - fta_lower))
    if point and point.fnmr:
        pairs = zip(_get_values(fta.rate), _get_values(point.fnmr), strict=True)
        frr = Rate(*(failure + fnmr * (1 - failure) for failure, fnmr in pairs))
    return replace(rates, fte=fte, fta=fta, far=far, frr=frr)


def _get_values(rate: Rate) -> tuple[float, float, float]:
    assert rate.value is not None and rate.lower is not None and rate.upper is not None
    return rate.value, rate.lower, rate.upper
