"""The conclusion of a case: its LRs in words, or the cause of its refusal."""

from evtlib.core.i18n import MISSING_VALUE, Wording
from evtlib.lr.case.finding import Finding
from evtlib.lr.case.sensitivity import Variant
from evtlib.lr.score_range import is_far_outside
from evtlib.lr.trials import MIN_SUBJECT_COUNT
from evtlib.report.blocks import Block, Table, Verdict
from evtlib.report.case_results import CaseResults
from evtlib.report.chapters.lr_formats import format_cost, format_lr, format_strength


def format_stated_lr(result: Finding | Variant, wording: Wording) -> str:
    """Format an LR, as a limit if it is at its bound."""
    if result.log10_lr is None:
        return MISSING_VALUE
    lr = format_lr(result.log10_lr, wording)
    if not (result.at_bound and result.favoured):
        return lr
    key = "uncertain" if _may_be_weaker(result) else result.favoured
    return wording(f"case.limit.{key}", lr=lr)


def _may_be_weaker(result: Finding | Variant) -> bool:
    """Return whether the interval of an LR at its bound would contradict "at least"."""
    interval = result.log10_interval if isinstance(result, Finding) else None
    return interval is not None and interval[0] < interval[1]


def format_support(result: Finding | Variant, wording: Wording) -> str:
    if result.strength is None:
        return MISSING_VALUE
    strength = format_strength(result.strength, wording)
    if result.favoured is None:
        return strength
    return wording("case.support_for", strength=strength, favoured=result.favoured)


def format_lr_range(log10_limits: tuple[float, float] | None, wording: Wording) -> str:
    if log10_limits is None:
        return MISSING_VALUE
    low, high = (format_lr(limit, wording) for limit in log10_limits)
    return low if low == high else wording("case.scale.span", low=low, high=high)


def describe_headline(results: CaseResults, wording: Wording) -> str:
    """Return the conclusion in one short sentence."""
    if not results.finding:
        return wording("case.headline.refused", cause=wording(f"case.cause.{results.refusal}"))
    if results.further_findings:
        lrs = [finding.log10_lr for finding in results.findings]
        span = format_lr_range((min(lrs), max(lrs)), wording)
        return wording("case.headline.several", count=len(lrs), span=span)
    lr, support = (f(results.finding, wording) for f in (format_stated_lr, format_support))
    return wording("case.headline.one", lr=lr, support=support)


def compose_conclusion(results: CaseResults, wording: Wording) -> list[Block]:
    """Return the boxed conclusion and, for several questioned samples, their table."""
    findings = results.findings
    if not findings:
        return [Verdict(wording("case.refused.title"), _describe_refusal(results, wording), "bad")]
    cautions = [
        wording(f"case.caution.{name}", samples=_format_caution_samples(results, name))
        for name in results.cautions
    ]
    if results.subject_count is not None:
        # An archive has no ids, so the suspect may be among its people.
        key = "case.cited.denominator" if results.cited_validation else "case.denominator"
        cautions.insert(0, wording(key, count=results.subject_count))
    if len(findings) > 1:
        lines = [wording("case.several.meaning"), wording("case.several.not_multiplied"), *cautions]
        title = wording("case.several.title", count=len(findings))
        return [Verdict(title, lines), _build_findings_table(results, wording)]
    (finding,) = findings
    lines = [_describe_support(finding, wording)]
    if finding.log10_interval:
        span = format_lr_range(finding.log10_interval, wording)
        is_constant = span == format_lr(finding.log10_lr, wording)
        key = "case.interval_constant" if is_constant else "case.interval"
        lines.append(wording(key, level=results.settings.confidence, span=span))
    if finding.position != "inside":
        cautions.append(wording(f"case.position.{finding.position}"))
    title = wording("case.answer", lr=format_stated_lr(finding, wording))
    return [Verdict(title, [*lines, *cautions])]


def _format_caution_samples(results: CaseResults, caution: str) -> str:
    """Return the samples that `caution` is about, such as " (Q1, Q3)", if the case has several."""
    numbers = results.disputed_samples
    if caution == "overstated" and results.cited_validation:
        bands = results.cited_validation.overstated_bands
        numbers = [
            n for n, f in enumerate(results.findings, 1) if (f.favoured, f.strength) in bands
        ]
    names = [f"Q{number}" for number in numbers if results.further_findings]
    return f" ({', '.join(names)})" if names else ""


def _describe_support(finding: Finding, wording: Wording) -> str:
    if finding.favoured is None:
        return wording("case.neutral")
    kind = "limit" if _may_be_weaker(finding) else "at_least"
    return wording(
        f"case.support.{kind if finding.at_bound else 'about'}",
        times=format_lr(abs(finding.log10_lr), wording),
        favoured=finding.favoured,
        other="Hd" if finding.favoured == "Hp" else "Hp",
        strength=format_strength(finding.strength, wording),
    )


def _build_findings_table(results: CaseResults, wording: Wording) -> Table:
    has_intervals = any(finding.log10_interval for finding in results.findings)
    rows, remarks = [], []
    for number, finding in enumerate(results.findings, 1):
        interval = [format_lr_range(finding.log10_interval, wording)] * has_intervals
        score, lr = wording.format_score(finding.score), format_stated_lr(finding, wording)
        rows.append([f"Q{number}", score, lr, *interval, format_support(finding, wording)])
        if finding.position != "inside":
            remarks.append(f"Q{number}: {wording(f'case.position.{finding.position}')}")
    header = [
        wording("case.several.sample"),
        wording("case.field.score"),
        "LR",
        *[wording("case.several.interval", level=results.settings.confidence)] * has_intervals,
        wording("case.scale.expression"),
    ]
    caption = " ".join([wording("case.several.table"), *remarks])
    return Table(caption, header, rows, align="l" + "r" * (len(header) - 2) + "l")


def _describe_refusal(results: CaseResults, wording: Wording) -> list[str]:
    if results.refusal == "failed":
        return [
            wording(
                f"case.refused.failed.{validation.on}",
                cllr=format_cost(validation.performance.cllr.value, wording),
            )
            for validation in results.validation
            if not validation.passed
        ]
    if results.refusal == "far_outside" and results.score_range:
        low, high = results.score_range
        return [
            wording("case.refused.far_outside", score=score, low=low, high=high)
            for score in results.scores
            if is_far_outside(score, results.score_range)
        ]
    counts = {"mated": results.mated, "nonmated": results.nonmated, "count": results.subject_count}
    return [wording(f"case.refused.{results.refusal}", minimum=MIN_SUBJECT_COUNT, **counts)]
