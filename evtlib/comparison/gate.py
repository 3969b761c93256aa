"""The regression gate: whether no system's FNMR exceeds the baseline's by more than a margin."""

from dataclasses import dataclass

from evtlib.comparison.systems import (
    SystemComparison,
    SystemPerformance,
    SystemPoint,
    bound_unobserved_rate,
)
from evtlib.core.result import Result
from evtlib.tail.evaluation.verdict import Decision


@dataclass(frozen=True)
class GateCheck(Result):
    """One system's increase of the FNMR at one FMR, against the margin.

    Attributes
    ----------
    system
        The system's name.
    target
        The FMR.
    increase, upper
        The increase and its upper bound. Mated comparisons that the system lacks, beyond those
        that the baseline lacks, count as false non-matches. None where it cannot be measured.
    result
        PASS if `upper` is within the margin, FAIL if the lower bound exceeds it, else NOT SHOWN.
    """

    system: str
    target: float
    increase: float | None
    upper: float | None
    result: Decision


@dataclass(frozen=True)
class GateVerdict(Result):
    """The verdict of the regression gate.

    Attributes
    ----------
    result
        PASS only if every check passes.
    margin
        The largest acceptable increase of the FNMR.
    checks
        A check for each FMR and each system but the first.
    """

    result: Decision
    margin: float
    checks: list[GateCheck]


def apply_gate(comparison: SystemComparison, margin: float) -> GateVerdict:
    """Judge every system against the first, at every FMR."""
    baseline, *candidates = comparison.systems
    # Systems that agree on every subject of the test may still differ on this share of subjects.
    min_width = bound_unobserved_rate(comparison.mated_subjects, comparison.confidence)
    checks = []
    for system in candidates:
        missing_share = _compute_missing_share(system, baseline, comparison.overlap.mated)
        checks += [
            _check_point(system.name, point, missing_share, min_width, margin)
            for point in system.points
        ]
        checks += [
            GateCheck(system.name, target, None, None, "NOT SHOWN")
            for target in comparison.unsupported_fmr
        ]
    results = {check.result for check in checks}
    result: Decision = (
        "FAIL" if "FAIL" in results else "PASS" if results == {"PASS"} else "NOT SHOWN"
    )
    return GateVerdict(result, margin, checks)


def _compute_missing_share(
    system: SystemPerformance, baseline: SystemPerformance, common_count: int
) -> float:
    """A system must not pass by giving no score for the comparisons that it would get wrong."""
    missing_count = max(baseline.unpaired_mated - system.unpaired_mated, 0)
    return missing_count / (common_count + missing_count)


def _check_point(
    name: str, point: SystemPoint, missing_share: float, min_width: float, margin: float
) -> GateCheck:
    assert point.difference
    value, lower, upper = point.difference.value, point.difference.lower, point.difference.upper
    increase = value + missing_share
    if lower is None or upper is None:
        return GateCheck(name, point.target, increase, None, "NOT SHOWN")
    lower, upper = lower + missing_share, max(upper, value + min_width) + missing_share
    result: Decision = "PASS" if upper <= margin else "FAIL" if lower > margin else "NOT SHOWN"
    return GateCheck(name, point.target, increase, upper, result)
