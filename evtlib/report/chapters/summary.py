"""Page one: the verdict, the rates at its threshold, and the cautions that apply."""

from typing import Any

from evtlib.core.i18n import MISSING_VALUE, Wording
from evtlib.report.blocks import Block, Bullets, Paragraph, Table, Tone, Verdict
from evtlib.report.chapters import verdict as verdict_text
from evtlib.report.chapters.data import (
    format_peak_location,
    format_subject_codes,
    get_assumption_values,
)
from evtlib.report.chapters.groups import describe_group_differences
from evtlib.report.chapters.rate_formats import format_bound
from evtlib.report.findings import Caution, Limitation, Outcome
from evtlib.report.results import FmrResults
from evtlib.settings.fmr import FmrSettings
from evtlib.settings.profile import Profile
from evtlib.tail.evaluation.operating_points import OperatingPoint
from evtlib.tail.evaluation.verdict import Decision, RequirementVerdict

TONES: dict[Decision | Outcome, Tone] = {
    "PASS": "good",
    "FAIL": "bad",
    "NOT SHOWN": "undecided",
    "requirement_not_met": "bad",
    "no_claim": "bad",
}
_MAX_EXPLAINED_CHECKS = 3  # the chapter on the verdict lists them all


def compose_summary(results: FmrResults, wording: Wording) -> list[Block]:
    findings, index = results.get_findings(), results.fmr.table.headline
    blocks: list[Block] = [_build_conclusion(results, wording)]
    notes = []
    if findings.outcome != "no_claim":
        assert index is not None
        point = results.fmr.table.points[index]
        blocks += [
            _build_rates_table(results, point, wording),
            Paragraph(_describe_test(results, point, wording)),
        ]
        notes = [_describe_limitation(x, results, index, wording) for x in findings.limitations]
    notes += [_describe_caution(caution, results, wording) for caution in findings.cautions]
    return [*blocks, Bullets(notes)] if notes else blocks


def describe_headline(results: FmrResults, wording: Wording) -> str:
    """Return the main result as one short sentence."""
    point = results.headline
    if point is None or point.claim is None:
        return f"{wording('summary.no_claim')}."
    return wording(
        "summary.headline_with_fnmr" if point.fnmr else "summary.headline",
        fmr=verdict_text.format_headline_bound(point.claim, "fmr", results.verdict, wording),
        fnmr=verdict_text.format_headline_bound(point.fnmr, "fnmr", results.verdict, wording),
        level=results.fmr.claim.confidence,
        threshold=point.threshold,
    )


def _build_conclusion(results: FmrResults, wording: Wording) -> Verdict:
    outcome, point, verdict = results.get_findings().outcome, results.headline, results.verdict
    if outcome == "no_claim" or point is None:
        values = get_assumption_values(results.audit.premises) | vars(results.validation)
        claim = wording("summary.no_claim")
        lines = [wording(f"summary.refusal.{results.fmr.claim.refusal}", **values)]
    else:
        claim = wording(
            "summary.counted" if point.basis == "counted" else "summary.extrapolated",
            bound=verdict_text.format_headline_bound(point.claim, "fmr", verdict, wording),
            level=results.fmr.claim.confidence,
            threshold=point.threshold,
        )
        source = "given" if results.fmr.table.headline_given else "solved"
        lines = [] if verdict else [wording(f"summary.no_requirement.{source}")]
    if verdict is None:
        return Verdict(claim, lines, TONES.get(outcome, "neutral"))
    return Verdict(
        describe_requirements(results.settings.fmr, verdict, wording),
        [f"{claim}.", *lines, *_explain_verdict(results, verdict, wording)],
        TONES[verdict.result],
        verdict_text.format_decision(verdict.result, wording),
    )


def describe_requirements(
    settings: FmrSettings, verdict: RequirementVerdict, wording: Wording
) -> str:
    """Return the verdict's title, which names the profile and any requirement beside it."""
    checks, names = verdict.checks, []
    if isinstance(settings.profile, Profile):
        names.append(wording("verdict.profile_limits", title=settings.profile.title))
        own = {"fmr": settings.required, "fnmr": settings.required_fnmr}
        checks = [
            c for c in checks if (c.scope, c.limit, c.advisory) == ("all", own[c.rate], False)
        ]
    names += [verdict_text.format_requirement(check, wording) for check in checks]
    requirements = wording("verdict.and").join(names)
    key = verdict_text.get_decision_key(verdict.result)
    return wording(f"verdict.title.{key}", requirements=requirements)


def _explain_verdict(
    results: FmrResults, verdict: RequirementVerdict, wording: Wording
) -> list[str]:
    unmet = [c for c in verdict_text.list_unmet_checks(verdict) if c.reason != "no_claim"]
    lines = [
        verdict_text.explain_check(check, results.fmr.table, wording)
        for check in unmet[:_MAX_EXPLAINED_CHECKS]
    ]
    closing = []
    if len(unmet) > _MAX_EXPLAINED_CHECKS:
        closing.append(wording("verdict.more_checks", count=len(unmet) - _MAX_EXPLAINED_CHECKS))
    if verdict.threshold is not None:
        closing.append(verdict_text.describe_threshold_source(verdict, wording))
    fnmr = results.headline.fnmr if results.headline else None
    is_limited = any(c.rate == "fnmr" and not c.advisory for c in verdict.checks)
    if verdict.result == "PASS" and fnmr and not is_limited:
        closing.append(wording("verdict.no_fnmr_limit", fnmr=fnmr.value))
    if results.settings.fmr.profile:
        closing.append(wording("verdict.no_conformity"))
    return [*lines, " ".join(closing)] if closing else lines


def _build_rates_table(results: FmrResults, point: OperatingPoint, wording: Wording) -> Table:
    claim, fmr = results.fmr.claim, point.drop_held_estimate(point.claim)
    rows = {
        "fmr": [
            wording.format_count(point.false_matches),
            wording.format_count(claim.comparisons),
            wording.format_rate(fmr.value if fmr else None),
            verdict_text.format_headline_bound(fmr, "fmr", results.verdict, wording),
        ],
        "fnmr": [
            wording.format_count(point.false_non_matches),
            wording.format_count(results.audit.reading.mated),
            wording.format_percent_rate(point.fnmr.value if point.fnmr else None),
            verdict_text.format_headline_bound(point.fnmr, "fnmr", results.verdict, wording),
        ],
    }
    if point.basis == "model":
        rows["fmr"][2] = wording("summary.extrapolated_estimate", estimate=rows["fmr"][2])
    keys = ["rate", "errors", "comparisons", "estimate", "bound"]
    if verdict := results.verdict:
        keys.append("required")
        for rate, row in rows.items():
            checks = [
                c for c in verdict.checks if (c.rate, c.scope, c.advisory) == (rate, "all", False)
            ]
            strictest = min(checks, key=lambda check: check.limit, default=None)
            row.append(
                verdict_text.format_limit(strictest, wording) if strictest else MISSING_VALUE
            )
    return Table(
        wording("summary.rates", threshold=point.threshold, level=claim.confidence),
        [wording(f"summary.column.{key}") for key in keys],
        [[wording(f"summary.rate.{rate}"), *row] for rate, row in rows.items()],
    )


def _describe_test(results: FmrResults, point: OperatingPoint, wording: Wording) -> str:
    reading = results.audit.reading
    sentences = [wording(f"summary.match.{reading.direction}", threshold=point.threshold)]
    dependence = results.audit.premises.dependence
    if dependence and "one_sided_ids" not in results.get_findings().cautions:
        sentences.append(
            wording("summary.subjects", subjects=reading.subjects or dependence.subjects)
        )
    if point.fnmr is None:
        sentences.append(wording("summary.no_fnmr"))
    return " ".join(sentences)


def _describe_limitation(
    limitation: Limitation, results: FmrResults, index: int, wording: Wording
) -> str:
    fmr, checks, key = results.fmr, results.audit.premises, f"summary.{limitation}"
    match limitation:
        case "second_peak" if peak := checks.second_peak:
            return wording(key, scores=peak.scores, location=format_peak_location(peak, wording))
        case "not_extrapolated":
            reason = "unfit" if fmr.claim.diagnostics else checks.thinning
            return f"{wording('summary.counted_only')} {wording(f'{key}.{reason}')}"
        case "concentrated" if dependence := checks.dependence:
            subjects = [share.subject for share in dependence.top_subjects[: dependence.few]]
            return wording(key, names=format_subject_codes(subjects), **vars(dependence))
        case "groups_differ" if fmr.factors:
            return " ".join(describe_group_differences(fmr.factors, index, wording))
        case "exclusions" if fmr.with_excluded:
            point = fmr.with_excluded.points[index]
            bound = format_bound(point.claim or point.counted, wording)
            return wording(key, rows=results.get_findings().excluded_comparisons, bound=bound)
    return wording(key)


def _describe_caution(caution: Caution, results: FmrResults, wording: Wording) -> str:
    fmr, key = results.fmr, f"summary.{caution}"
    values: dict[str, Any] = {}
    match caution:
        case "ties" if fmr.claim.curve and fmr.claim.curve.lattice:
            values = {"step": fmr.claim.curve.lattice.step}
        case "few_mated_subjects":
            values = {"subjects": fmr.table.effective_mated_subjects}
        case "unreachable_targets":
            targets = "; ".join(map(wording.format_exact_rate, fmr.table.unreachable))
            values = {"targets": targets, "lowest": fmr.table.lowest_bound}
        case "backtest_contradicted" if fmr.backtest:
            values = {"share": fmr.backtest.share}
        case "direction_assumed":
            key += f".{results.audit.reading.direction}"
        case "assumed_nonmated":
            key = "reading.note.assumed_nonmated"
        case "failed_comparisons":
            values = vars(results.failures)
    return wording(key, **values)
