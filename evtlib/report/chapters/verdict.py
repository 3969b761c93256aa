"""The verdict in words, and the chapter with each requirement and the decision rule."""

from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import TYPE_CHECKING

from evtlib.core.i18n import MISSING_VALUE, Wording
from evtlib.report.blocks import Block, Heading, Paragraph, Table
from evtlib.report.chapters.rate_formats import MIN_PRINTED_RATE
from evtlib.settings.profile import Profile
from evtlib.tail.evaluation.operating_points import OperatingPoints, Rate, is_within_limit
from evtlib.tail.evaluation.verdict import Decision, RateName, RequirementCheck, RequirementVerdict

if TYPE_CHECKING:
    from evtlib.report.results import FmrResults

_MAX_DIGITS = 9


def format_decision(decision: Decision, wording: Wording) -> str:
    return wording(f"verdict.decision.{get_decision_key(decision)}")


def get_decision_key(decision: Decision) -> str:
    return decision.lower().replace(" ", "_")


def format_limit(check: RequirementCheck, wording: Wording) -> str:
    return _format_unrounded(check.limit, check, wording)


def format_headline_bound(
    rate: Rate | None, name: RateName, verdict: RequirementVerdict | None, wording: Wording
) -> str:
    """Format the upper bound of page one's FMR or FNMR, consistently with the decisions on it."""
    checks = [c for c in (verdict.checks if verdict else []) if (c.rate, c.scope) == (name, "all")]
    if rate and checks:
        return _format_bound(rate.upper, ROUND_CEILING, checks, wording)
    format_upper = wording.format_upper_bound if name == "fmr" else wording.format_upper_percent
    return format_upper(rate.upper if rate else None)


def format_requirement(check: RequirementCheck, wording: Wording) -> str:
    rate, limit = wording(f"verdict.rate.{check.rate}"), format_limit(check, wording)
    text = wording(f"verdict.scope.{check.scope}", rate=rate, limit=limit)
    if check.factor:
        text = wording("verdict.by_factor", requirement=text, factor=check.factor)
    return wording("verdict.advisory", requirement=text) if check.advisory else text


def list_unmet_checks(verdict: RequirementVerdict) -> list[RequirementCheck]:
    """Return the mandatory checks that did not pass, failures first."""
    unmet = [check for check in verdict.checks if check.decision != "PASS" and not check.advisory]
    return sorted(unmet, key=lambda check: check.decision != "FAIL")


def explain_check(check: RequirementCheck, table: OperatingPoints, wording: Wording) -> str:
    """Return a sentence that says why `check` did not pass."""
    lenient = table.most_lenient
    explanation = wording(
        f"verdict.reason.{check.reason or 'exceeded'}",
        result=_format_result(check, wording),
        lowest=table.lowest_bound,
        threshold=lenient.threshold if lenient else None,
        fnmr=lenient.fnmr.value if lenient and lenient.fnmr else None,
        group=check.group,
    )
    return f"{format_requirement(check, wording)}: {explanation}"


def describe_threshold_source(verdict: RequirementVerdict, wording: Wording) -> str:
    """Return how the threshold was chosen and, for a pass, what it rests on."""
    sentences = [wording(f"verdict.source.{verdict.threshold_source}")]
    if verdict.basis:
        sentences.append(wording(f"verdict.basis.{verdict.basis}"))
    return " ".join(sentences)


def build_checks_table(verdict: RequirementVerdict, wording: Wording) -> Table:
    rows = [
        [
            format_requirement(check, wording),
            _format_result(check, wording),
            format_decision(check.decision, wording),
        ]
        for check in verdict.checks
    ]
    header = [wording(f"verdict.column.{key}") for key in ("requirement", "result", "decision")]
    rows.append([wording("verdict.overall"), "", format_decision(verdict.result, wording)])
    key = "verdict.caption" if verdict.threshold is not None else "verdict.caption_no_threshold"
    caption = wording(key, threshold=verdict.threshold)
    return Table(caption, header, rows, align="lll", bold_rows=[len(rows) - 1])


def compose_verdict_chapter(results: "FmrResults", wording: Wording) -> list[Block]:
    verdict, profile = results.verdict, results.settings.fmr.profile
    if verdict is None:
        return []
    level = results.fmr.claim.confidence
    blocks: list[Block] = [
        Heading(wording("verdict.heading"), label="verdict"),
        build_checks_table(verdict, wording),
    ]
    if any(check.group for check in verdict.checks):
        blocks.append(Paragraph(wording("verdict.worst_group_note"), small=True))
    blocks.append(Paragraph(wording("verdict.rule", level=level, one_sided=(1 + level) / 2)))
    if verdict.threshold is not None:
        blocks.append(Paragraph(describe_threshold_source(verdict, wording)))
        if verdict.threshold_source == "solved":
            blocks.append(Paragraph(wording("verdict.solved_rule")))
    if isinstance(profile, Profile):
        blocks.append(Paragraph(_describe_profile_scope(profile, wording)))
    return blocks


def _describe_profile_scope(profile: Profile, wording: Wording) -> str:
    omitted = profile.not_checked
    if isinstance(omitted, dict):
        texts = {str(language): text for language, text in omitted.items()}
        omitted = texts.get(wording.language) or next(iter(texts.values()), "")
    scope = wording("verdict.profile_scope", title=profile.title)
    if not omitted:
        return scope
    return f"{scope} {wording('verdict.not_checked', text=omitted.removesuffix('.'))}"


def _format_result(check: RequirementCheck, wording: Wording) -> str:
    measured = check.measured
    text = MISSING_VALUE
    if measured:
        upper = _format_bound(measured.upper, ROUND_CEILING, [check], wording)
        text = f"≤\N{NO-BREAK SPACE}{upper}"
        if measured.value is not None and not 0 < measured.value < MIN_PRINTED_RATE:
            text = _format_interval(measured, upper, check, wording)
    return wording("verdict.in_group", result=text, group=check.group) if check.group else text


def _format_interval(measured: Rate, upper: str, check: RequirementCheck, wording: Wording) -> str:
    format_value: Callable[[float | None], str]
    if check.scope == "group_ratio":
        format_value, min_lower = wording.format_ratio, 0.01
    elif check.rate == "fnmr":
        format_value, min_lower = wording.format_percent_rate, 1e-5
    else:
        format_value, min_lower = wording.format_rate, MIN_PRINTED_RATE
    lower = measured.lower or 0.0
    lower = lower if lower >= min(min_lower, check.limit) else 0.0
    printed_lower = _format_bound(lower, ROUND_FLOOR, [check], wording)
    return f"{format_value(measured.value)} [{printed_lower}; {upper}]"


def _format_bound(
    bound: float | None, rounding: str, checks: list[RequirementCheck], wording: Wording
) -> str:
    """Round `bound` outwards, with enough digits to stay on its side of each check's limit."""
    if bound is None:
        return MISSING_VALUE

    def compare_with_limits(value: float) -> list[bool]:
        return [is_within_limit(Rate(None, None, value), check.limit) for check in checks]

    is_fmr = checks[0].rate == "fmr" and checks[0].scope != "group_ratio"
    for digits in range(2 if is_fmr else 3, _MAX_DIGITS + 1):
        rounded = float(Context(digits, rounding).create_decimal(f"{bound:.{_MAX_DIGITS}g}"))
        if compare_with_limits(rounded) == compare_with_limits(bound):
            break
    return _format_unrounded(rounded, checks[0], wording)


def _format_unrounded(value: float, check: RequirementCheck, wording: Wording) -> str:
    if check.rate == "fnmr" and check.scope != "group_ratio":
        return wording.format_percent(value, _MAX_DIGITS)
    return wording.format_exact_rate(value)
