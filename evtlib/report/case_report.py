"""The report on a forensic case. It states the LR of a score, never the identity of the source."""

from evtlib.core.i18n import MISSING_VALUE, Wording
from evtlib.lr.calibrators.table import CALIBRATORS
from evtlib.lr.case.finding import Finding
from evtlib.lr.case.sensitivity import Sensitivity, Variant
from evtlib.lr.case.validation import CaseValidation
from evtlib.report.blocks import Block, Document, Fields, Figure, Heading, Paragraph, Table
from evtlib.report.case_results import CaseResults
from evtlib.report.chapters.analyst import compose_analyst_chapter
from evtlib.report.chapters.case_conclusion import (
    compose_conclusion,
    format_lr_range,
    format_stated_lr,
    format_support,
)
from evtlib.report.chapters.identity import build_signatures
from evtlib.report.chapters.lr_formats import (
    compose_verbal_scale,
    format_estimate,
    format_header,
    format_lr,
)
from evtlib.report.chapters.reading import build_reading_blocks


def compose_document(results: CaseResults) -> Document:
    settings, wording = results.settings, Wording(results.settings.language)
    strengths = [finding.strength for finding in results.findings]
    blocks: list[Block] = [
        *_compose_identification(results, wording),
        *compose_conclusion(results, wording),
        Paragraph(wording("case.meaning")),
        *_compose_calibration(results, wording),
        *_compose_validation(results, wording),
        *_compose_sensitivity(results, wording),
        *(compose_verbal_scale(settings.lr, wording, strengths) if strengths else []),
    ]
    if results.reading:
        blocks += [Heading(wording("case.data")), *build_reading_blocks(results.reading, wording)]
    blocks += compose_analyst_chapter(results.analyst_sections, wording)
    blocks += build_signatures(settings.description, wording)
    return Document(wording("case.title"), wording("case.subtitle"), settings.language, blocks)


def _compose_identification(results: CaseResults, wording: Wording) -> list[Block]:
    case, description = results.settings.case, results.settings.description
    assert case
    values = {
        "name": case.name,
        "lab": description.lab,
        "customer": description.customer or None,
        "exhibits": case.exhibits,
        "sample_conditions": case.sample_conditions,
        "system": ", ".join(filter(None, [description.system, description.system_version])),
        "test": "; ".join(filter(None, [description.test, description.test_dates])) or None,
        "deviations": "; ".join(description.deviations) or None,
        "software": f"evtlib {results.software_version}",
        "population": "; ".join(filter(None, [case.population, description.demographics])),
        "hp": case.hp,
        "hd": case.hd,
        "score": None
        if results.further_findings
        else "; ".join(map(wording.format_score, results.scores)),
    }
    rows = [(wording(f"case.field.{key}"), v) for key, v in values.items() if v is not None]
    rows += description.fields.items()
    return [Fields(rows), *[Paragraph(wording("page.simulated"))] * description.simulated]


def _compose_calibration(results: CaseResults, wording: Wording) -> list[Block]:
    case, finding, citation = results.settings.case, results.finding, results.cited_validation
    assert case
    blocks: list[Block] = [Heading(wording("case.training.heading"))]
    if citation:
        values = {"digest": citation.digest, "scope": citation.scope, "model": citation.condition}
        values["constant_condition"] = citation.constant_condition
        counts = {"mated": results.mated, "nonmated": results.nonmated}
        blocks += [
            Paragraph(wording("case.cited.text", **counts)),
            Fields([(wording(f"case.cited.{key}"), text) for key, text in values.items() if text]),
        ]
    else:
        blocks.append(Paragraph(_describe_training(results, wording)))
    if not finding:
        return blocks
    method = wording(f"lr.method_in_text.{citation.method if citation else case.method}")
    lower, upper = (format_lr(bound, wording) for bound in finding.log10_bounds)
    reason = results.settings.lr.method and results.settings.lr.reason.strip().rstrip(".")
    sentences = [
        wording("case.training.method", method=method),
        reason and wording("case.training.reason", reason=reason),
        finding.population and wording("case.training.prior", count=finding.population),
        wording("case.training.bounds", lower=lower, upper=upper),
        results.subject_count and wording("case.training.units"),
        finding.log10_interval and wording("case.training.interval"),
    ]
    blocks.append(Paragraph(" ".join(filter(None, sentences))))  # type: ignore[arg-type]
    if finding.mated_range and finding.nonmated_range:
        ranges = dict(zip("abcd", (*finding.mated_range, *finding.nonmated_range), strict=True))
        kind = "histograms" if finding.mated_density is None else "densities"
        caption = wording(f"case.training.{kind}"), wording("case.training.ranges", **ranges)
        blocks.append(Figure("case_densities", " ".join(caption)))
    return [*blocks, Figure("case", wording("case.training.figure"))]


def _describe_training(results: CaseResults, wording: Wording) -> str:
    case = results.settings.case
    assert case
    counts = {"mated": results.mated, "nonmated": results.nonmated, "count": results.subject_count}
    sentences = [
        wording(f"case.scheme.{case.scheme}"),
        case.condition and wording("case.training.condition", condition=case.condition),
        wording("case.training.counts", **counts),
        results.with_questioned
        and wording("case.training.left_out", count=results.with_questioned),
    ]
    return " ".join(filter(None, sentences))  # type: ignore[arg-type]


def _compose_validation(results: CaseResults, wording: Wording) -> list[Block]:
    case, validations = results.settings.case, results.validation
    assert case
    heading = Heading(wording("case.validation.heading"))
    if not validations:
        return [heading, Paragraph(wording("case.caution.unvalidated"))] if results.finding else []
    rows = [
        [
            wording(f"case.validation.{name}"),
            *(wording.format_count(getattr(each, name)) for each in validations),
        ]
        for name in ("mated", "nonmated")
        if not results.cited_validation
    ]
    rows += [
        [wording(f"lr.measure.{name}"), *(_format_cell(v, name, wording) for v in validations)]
        for name in ("cllr", "misleading_mated", "misleading_nonmated")
    ]
    design = {None: "cited", "unanchored": "unanchored"}.get(case.scheme, "anchored")
    groups = ["cited" if results.cited_validation else each.on for each in validations]
    titles = [
        wording(f"case.validation.on.{group}", count=each.suspects)
        for group, each in zip(groups, validations, strict=True)
    ]
    text = [wording(f"case.validation.{design}"), wording("case.validation.cllr")]
    if not results.cited_validation and "suspect" not in groups:
        text.append(wording("case.validation.suspect_untested"))
    caption = wording("case.validation.table", level=validations[0].performance.confidence)
    return [
        heading,
        Paragraph(" ".join(text)),
        Table(caption, [*format_header(wording, "measure"), *titles], rows),
        Figure("case_validation", wording(f"case.validation.figure.{results.validated_on}")),
    ]


def _format_cell(result: CaseValidation, name: str, wording: Wording) -> str:
    value, interval = format_estimate(getattr(result.performance, name), name != "cllr", wording)
    return f"{value} {interval}" if result.has_intervals else value


def _compose_sensitivity(results: CaseResults, wording: Wording) -> list[Block]:
    if not results.sensitivities:
        return []
    blocks: list[Block] = [
        Heading(wording("case.sensitivity.heading")),
        Paragraph(wording("case.sensitivity.text")),
    ]
    columns = [wording("case.sensitivity.change"), "LR", wording("case.scale.expression")]
    pairs = list(zip(results.findings, results.sensitivities, strict=True))
    for number, (finding, sensitivity) in enumerate(pairs, 1):
        prefix = f"Q{number}. " if len(pairs) > 1 else ""
        rows = _list_sensitivity_rows(finding, sensitivity, wording)
        caption = prefix + wording("case.sensitivity.table")
        blocks.append(Table(caption, columns, rows, align="lrl", bold_rows=[0]))
    return blocks


def _list_sensitivity_rows(
    finding: Finding, sensitivity: Sensitivity, wording: Wording
) -> list[list[str]]:
    def format_row(change: str, each: Finding | Variant) -> list[str]:
        if change in CALIBRATORS:
            label = wording("case.variant.method", method=wording(f"lr.method.{change}"))
        else:
            label = wording(f"case.variant.{change}")
        if each.log10_lr is None:
            return [label, MISSING_VALUE, wording("case.sensitivity.no_fit")]
        return [label, format_stated_lr(each, wording), format_support(each, wording)]

    rows = [format_row("reported", finding)]
    rows += [format_row(variant.change, variant) for variant in sensitivity.variants]
    if sensitivity.left_out:
        span = format_lr_range(sensitivity.left_out, wording)
        rows.append([wording("case.variant.left_out"), span, ""])
    return rows


SECTIONS = {
    "conclusion": compose_conclusion,
    "calibration": _compose_calibration,
    "validation": _compose_validation,
    "sensitivity": _compose_sensitivity,
}
