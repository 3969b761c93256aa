"""The decision on a set of requirements at one threshold: PASS, FAIL or NOT SHOWN."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from evtlib.core.result import Result, build_frame
from evtlib.core.units import Score
from evtlib.tail.evaluation.operating_points import (
    OperatingPoint,
    OperatingPoints,
    Rate,
    is_within_limit,
)

if TYPE_CHECKING:
    import pandas as pd

    from evtlib.tail.evaluation.strata import Strata

Decision = Literal["PASS", "FAIL", "NOT SHOWN"]
RateName = Literal["fmr", "fnmr"]
Scope = Literal["all", "each_group", "group_ratio"]
Reason = Literal[
    "interval_spans_limit",
    "no_claim",
    "unreachable",
    "threshold_not_solved",
    "no_operating_point",
    "no_mated_scores",
    "threshold_uncertain",
    "no_groups",
    "group_too_small",
]
_BY_SEVERITY: tuple[Decision, ...] = ("PASS", "NOT SHOWN", "FAIL")


class LimitLike(Protocol):
    """A limit on a rate, such as one of a profile's `limits`."""

    @property
    def rate(self) -> RateName: ...

    @property
    def scope(self) -> Scope: ...

    @property
    def limit(self) -> float: ...

    @property
    def advisory(self) -> bool: ...


class _Limit(NamedTuple):
    rate: RateName
    scope: Scope
    limit: float
    advisory: bool = False


@dataclass(frozen=True)
class RequirementCheck(Result):
    """One requirement, the result that it is judged on, and the decision.

    Attributes
    ----------
    rate
        The error rate that is limited.
    scope
        Whether `limit` applies to all subjects, to each group, or to each group's ratio to all.
    limit
        The largest value allowed.
    advisory
        Whether the limit is a recommendation, which does not affect the verdict.
    decision
        PASS if the upper limit of `measured` is within `limit`, FAIL if its lower limit exceeds
        `limit`, and otherwise NOT SHOWN.
    measured
        The rate or ratio with its interval; None if it could not be measured.
    reason
        Why the decision is NOT SHOWN.
    factor, group
        For a limit on groups: the factor, and its group with the worst result.
    """

    rate: RateName
    scope: Scope
    limit: float
    advisory: bool
    decision: Decision
    measured: Rate | None
    reason: Reason | None = None
    factor: str | None = None
    group: str | None = None


@dataclass(frozen=True)
class RequirementVerdict(Result):
    """The decision on all requirements, at one threshold.

    Attributes
    ----------
    result
        FAIL if any mandatory check fails, PASS if all pass, and otherwise NOT SHOWN.
    threshold
        The threshold of every check; None if none was given and none could be solved.
    threshold_source
        Whether the threshold was given in advance, or solved on these scores.
    basis
        For a PASS: "counted" if counting alone meets every FMR limit, or else "extrapolated".
    checks
        The decision on each requirement.
    """

    result: Decision
    threshold: Score | None
    threshold_source: Literal["given", "solved"]
    basis: Literal["counted", "extrapolated"] | None
    checks: list[RequirementCheck]

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per requirement."""
        return build_frame(self.checks)


def judge_requirements(
    table: OperatingPoints,
    required_fnmr: float | None = None,
    limits: Iterable[LimitLike] = (),
    factors: Sequence["Strata"] = (),
) -> RequirementVerdict | None:
    """Decide whether the rates at the headline threshold meet the requirements.

    A requirement passes if the upper limit of its interval is within the limit, and fails if the
    lower limit exceeds it. A solved threshold that no mated score reaches is never a pass. At a
    solved threshold an FMR never fails, since a stricter threshold may meet the limit, and an FNMR
    fails only if the whole set's also fails at `table.most_lenient`, which a larger test could
    support.

    Parameters
    ----------
    table : OperatingPoints
        The result of `compute_operating_points`, whose `required` is the required FMR.
    required_fnmr : float, optional
        The required FNMR.
    limits : iterable of Limit
        Further limits, such as those of a profile.
    factors : sequence of Strata
        The result of `evaluate_factors`, for limits on groups.

    Returns
    -------
    RequirementVerdict or None
        None if nothing is required.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> tail = evtlib.as_tail(np.random.default_rng(1).normal(size=20_000))
    >>> claim = evtlib.estimate_fmr(tail)
    >>> table = evtlib.compute_operating_points(claim, tail, thresholds=[3.5], required=1e-3)
    >>> evtlib.judge_requirements(table).result
    'PASS'
    """
    required: dict[RateName, float | None] = {"fmr": table.required, "fnmr": required_fnmr}
    all_limits = [_Limit(rate, "all", limit) for rate, limit in required.items() if limit]
    all_limits += [_Limit(x.rate, x.scope, x.limit, x.advisory) for x in limits]
    if not all_limits:
        return None
    checks = [
        _apply_solved_threshold_rules(check, table)
        for limit in dict.fromkeys(all_limits)
        for check in _check_limit(limit, table, factors)
    ]
    decisions = [check.decision for check in checks if not check.advisory]
    result, point = max(decisions, key=_BY_SEVERITY.index), table.headline_point
    return RequirementVerdict(
        result=result,
        threshold=point.threshold if point else None,
        threshold_source="given" if table.headline_given else "solved",
        basis=_find_basis(all_limits, table, factors) if result == "PASS" else None,
        checks=checks,
    )


def _check_limit(
    limit: _Limit, table: OperatingPoints, factors: Sequence["Strata"]
) -> list[RequirementCheck]:
    if table.headline is None:
        return [_compare_with_limit(limit, None, "no_claim")]
    point = table.points[table.headline]
    if limit.rate == "fnmr" and point.fnmr is None:
        return [_compare_with_limit(limit, None, "no_mated_scores")]
    if limit.scope == "all":
        return [_compare_with_limit(limit, _get_rate(point, limit.rate), "no_claim")]
    checks = [_check_groups(limit, factor, table.headline) for factor in factors]
    return checks or [_compare_with_limit(limit, None, "no_groups")]


def _get_rate(point: OperatingPoint, rate: RateName) -> Rate | None:
    return point.fnmr if rate == "fnmr" else point.drop_held_estimate(point.claim)


def _compare_with_limit(
    limit: _Limit, measured: Rate | None, reason_if_missing: Reason
) -> RequirementCheck:
    if measured is None or measured.upper is None:
        return RequirementCheck(*limit, "NOT SHOWN", None, reason_if_missing)
    if is_within_limit(measured, limit.limit):
        return RequirementCheck(*limit, "PASS", measured)
    if (measured.lower or 0) > limit.limit:
        return RequirementCheck(*limit, "FAIL", measured)
    return RequirementCheck(*limit, "NOT SHOWN", measured, "interval_spans_limit")


def _apply_solved_threshold_rules(
    check: RequirementCheck, table: OperatingPoints
) -> RequirementCheck:
    """Return `check` as NOT SHOWN if its decision is due to how the threshold was solved."""
    if table.headline_given or check.measured is None or check.scope == "group_ratio":
        return check
    find_reason = _find_fmr_reason if check.rate == "fmr" else _find_fnmr_reason
    reason = find_reason(check, table)
    return replace(check, decision="NOT SHOWN", reason=reason) if reason else check


def _find_fmr_reason(check: RequirementCheck, table: OperatingPoints) -> Reason | None:
    point = table.headline_point
    assert point is not None
    if check.decision == "PASS":
        if point.accepts_mated:
            return None
        return "no_operating_point" if point.fnmr else "no_mated_scores"
    if check.limit < (table.lowest_bound or 0):
        return "unreachable"
    is_solved = check.limit >= (table.required or 1) and table.required not in table.unreachable
    if check.scope == "each_group" and is_solved and not check.advisory:
        return "group_too_small"  # `solve_group_threshold` ignores such a group
    return "threshold_not_solved"


def _find_fnmr_reason(check: RequirementCheck, table: OperatingPoints) -> Reason | None:
    lenient = table.most_lenient.fnmr if table.most_lenient else None
    may_pass = lenient is not None and (lenient.lower or 0) <= check.limit
    return "threshold_uncertain" if check.decision == "FAIL" and may_pass else None


def _check_groups(limit: _Limit, factor: "Strata", index: int) -> RequirementCheck:
    """Return the check of the factor's worst group, at the operating point `index`."""
    differential = factor.fmr if limit.rate == "fmr" else factor.fnmr
    checks = []
    for group_index, group in enumerate(factor.groups):
        measured = None
        if limit.scope == "group_ratio":
            if differential and (ratio := differential.ratios[group_index]):
                measured = Rate(ratio.value, ratio.lower, ratio.upper)
        elif group.points:
            measured = _get_rate(group.points[index], limit.rate)
        if not group.is_across:
            check = _compare_with_limit(limit, measured, "group_too_small")
            checks.append(replace(check, group=group.label))
    if len(checks) == 1 and limit.scope == "group_ratio":
        checks = []  # a single group would pass by being compared with itself
    worst = max(checks, key=_get_severity, default=_compare_with_limit(limit, None, "no_groups"))
    return replace(worst, factor=factor.name)


def _get_severity(check: RequirementCheck) -> tuple[int, float]:
    upper = check.measured.upper if check.measured else None
    return _BY_SEVERITY.index(check.decision), float("inf") if upper is None else upper


def _find_basis(
    limits: Sequence[_Limit], table: OperatingPoints, factors: Sequence["Strata"]
) -> Literal["counted", "extrapolated"]:
    assert table.headline is not None
    groups = [group for factor in factors for group in factor.groups if not group.is_across]

    def is_counted(limit: _Limit, point: OperatingPoint) -> bool:
        if limit.scope == "group_ratio":  # a ratio is extrapolated only without a false match
            return point.basis == "counted" or point.false_matches > 0
        return point.basis == "counted" or is_within_limit(point.counted, limit.limit)

    counted = all(
        is_counted(limit, source.points[table.headline])
        for limit in limits
        if limit.rate == "fmr" and not limit.advisory
        for source in ([table] if limit.scope == "all" else groups)
    )
    return "counted" if counted else "extrapolated"
