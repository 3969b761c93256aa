"""The LR validation report, chapter by chapter."""

from evtlib.core.i18n import Wording
from evtlib.lr.assessment import LrAssessment
from evtlib.report.blocks import (
    Block,
    Bullets,
    Contents,
    Document,
    Fields,
    Figure,
    Heading,
    Paragraph,
    Tone,
    Verdict,
)
from evtlib.report.chapters import lr
from evtlib.report.chapters import validation_tables as tables
from evtlib.report.chapters.analyst import compose_analyst_chapter
from evtlib.report.chapters.identity import build_identification, build_signatures
from evtlib.report.chapters.lr_formats import compose_verbal_scale, format_cost
from evtlib.report.chapters.lr_robustness import compose_conditions
from evtlib.report.chapters.reading import build_reading_blocks
from evtlib.report.chapters.verdict import format_decision
from evtlib.report.validation_results import ScoreSet, ValidationResults

_TONES: dict[str, Tone] = {"PASS": "good", "FAIL": "bad", "NOT SHOWN": "undecided"}


def compose_validation_report(results: ValidationResults) -> Document:
    settings = results.settings
    wording = Wording(settings.language)
    blocks: list[Block] = [
        *build_identification(settings.description, wording),
        *compose_outcome(results, wording),
        _build_scope(results, wording),
        *compose_matrix(results, wording),
    ]
    if results.accepted:
        blocks += [Contents(wording("page.contents")), *_compose_method(results, wording)]
        for name, assessment in results.assessments.items():
            blocks += _compose_assessment(assessment, name, _get_role(results, name), wording)
        blocks += compose_verbal_scale(settings.lr, wording)
    blocks += [
        *_compose_data(results, wording),
        *compose_analyst_chapter(results.analyst_sections, wording),
        *build_signatures(settings.description, wording),
    ]
    names = dict.fromkeys(reading.files[0].name for reading in results.development_set.readings)
    subtitle = wording("validation.subtitle", files=", ".join(names))
    return Document(wording("validation.title"), subtitle, settings.language, blocks)


def _get_role(results: ValidationResults, name: str) -> str:
    """Return the wording's key for a set. Given LRs were not developed on the main set."""
    return "given" if name == "development" and results.settings.validation.given_as else name


def _list_sets(results: ValidationResults) -> dict[str, ScoreSet]:
    sets = {"development": results.development_set, "test": results.test_set}
    return {name: score_set for name, score_set in sets.items() if score_set}


def describe_outcome(results: ValidationResults, wording: Wording) -> list[str]:
    """Return the conclusion, and then the sentences that give its main figures."""
    if results.skipped:
        counts = results.development_set.mated, results.development_set.nonmated
        reason = lr.describe_skip_reason(results.skipped, *counts, wording)
        return [wording("validation.outcome.skipped"), reason]
    outcome = results.verdict.result if results.verdict else "no_criteria"
    return [
        wording(f"validation.outcome.{outcome}"),
        *(
            wording(
                f"validation.outcome.{_get_role(results, name)}",
                cllr=format_cost(assessment.performance.cllr.value, wording),
            )
            for name, assessment in results.assessments.items()
        ),
    ]


def compose_outcome(results: ValidationResults, wording: Wording) -> list[Block]:
    title, *lines = describe_outcome(results, wording)
    if results.calibrations:
        limits = lr.format_lr_limits(results.calibrations, wording)
        lines.append(wording("validation.outcome.range", **limits))
    if verdict := results.verdict:
        badge = format_decision(verdict.result, wording)
        box = Verdict(title, [" ".join(lines)], _TONES[verdict.result], badge)
    else:
        box = Verdict(title, [" ".join(lines)], "neutral" if results.accepted else "bad")
    values = {
        "count": sum(len(a.list_overstated_bands()) for a in results.assessments.values()),
        "uncovered": results.count_uncovered_rows(),
        "shared": results.test_set.shared_subjects if results.test_set else 0,
    }
    cautions = [wording(f"validation.caution.{name}", **values) for name in results.cautions]
    return [box, Bullets(cautions)] if cautions else [box]


def _build_scope(results: ValidationResults, wording: Wording) -> Fields:
    rows = [
        (wording("validation.scope.field"), results.settings.validation.scope),
        (wording("validation.scope.propositions"), wording("validation.scope.propositions_text")),
    ]
    if results.accepted:
        rows.append((wording("validation.scope.object"), _describe_object(results, wording)))
    for name, score_set in _list_sets(results).items():
        counts = wording("validation.scope.counts", **vars(score_set))
        assessment = getattr(results, name)
        if assessment and assessment.subjects:
            counts = wording("validation.scope.people", counts=counts, people=assessment.subjects)
        text = "; ".join(filter(None, [counts, score_set.constant_label]))
        rows.append((wording(f"validation.set.{_get_role(results, name)}"), text))
    return Fields(rows)


def _describe_object(results: ValidationResults, wording: Wording) -> str:
    if not results.choice:
        form = wording(f"validation.form.{results.settings.validation.given_as}")
        return wording("validation.scope.given", form=form)
    sentences = [
        wording(
            f"validation.scope.{'fusion' if results.fusion else 'calibration'}",
            method=wording(f"lr.method_in_text.{results.choice.method}"),
            systems=", ".join(results.fusion.systems if results.fusion else ()),
        )
    ]
    if results.calibrations[0].condition:
        sentences.append(wording("validation.scope.by_condition", count=len(results.calibrations)))
    return " ".join(sentences)


def compose_matrix(results: ValidationResults, wording: Wording) -> list[Block]:
    blocks: list[Block] = [
        tables.build_matrix_table(
            [row for row in results.matrix if row.data == name],
            wording(f"validation.matrix.{_get_role(results, name)}"),
            wording,
        )
        for name in results.assessments
    ]
    rule = wording("validation.matrix.rule", level=results.settings.confidence)
    return [*blocks, Paragraph(rule, small=True)] if blocks else []


def _compose_method(results: ValidationResults, wording: Wording) -> list[Block]:
    if not (results.comparison and results.choice and results.development):
        return []
    blocks: list[Block] = [Heading(wording("validation.method.heading"))]
    if fusion := results.fusion:
        text = [wording("validation.fusion.text", offset=fusion.offset)]
        text += [wording("validation.fusion.softened")] * fusion.softened
        blocks += [
            Heading(wording("validation.fusion.heading"), 2),
            Paragraph(" ".join(text)),
            tables.build_fusion_table(fusion, results.single_systems, results.development, wording),
            Figure("lr_fusion", wording("validation.fusion.figure")),
        ]
    blocks += [
        Heading(wording("validation.method.densities_heading"), 2),
        Paragraph(wording("validation.method.densities")),
        Figure("lr_densities", wording("validation.method.densities_figure")),
        *lr.compose_methods(results.comparison, results.choice, wording),
        Figure("lr_folds", wording("validation.method.folds_figure")),
        *compose_conditions(results.conditions, wording),
    ]
    if results.ece_by_pooling:
        blocks.append(Figure("lr_pooling", wording("validation.method.pooling_figure")))
    return blocks + lr.compose_calibrations(results.calibrations, wording)


def _compose_assessment(
    assessment: LrAssessment, name: str, role: str, wording: Wording
) -> list[Block]:
    title = wording(f"validation.set.{role}")
    blocks: list[Block] = [
        Heading(wording(f"validation.results.{role}")),
        *[Paragraph(wording("lr.performance.text"))] * (name != "test"),
        *lr.compose_performance(
            assessment.performance, wording("validation.results.table", name=title), wording
        ),
        Figure(f"lr_{name}", f"{title}. {wording('lr.performance.figure')}"),
    ]
    if assessment.conditions:
        caption = wording("validation.results.conditions_table", name=title)
        blocks += [
            tables.build_conditions_table(assessment, caption, wording),
            Figure(f"lr_{name}_conditions", wording("validation.results.det_figure", name=title)),
        ]
    blocks += [
        Heading(wording("validation.bands.heading"), 2),
        Paragraph(wording("validation.bands.text")),
        tables.build_bands_table(assessment, wording("validation.bands.all", name=title), wording),
    ]
    for label, part in assessment.conditions.items():
        caption = wording("validation.bands.condition", name=title, condition=label)
        blocks.append(tables.build_bands_table(part, caption, wording))
    return blocks


def _compose_data(results: ValidationResults, wording: Wording) -> list[Block]:
    blocks: list[Block] = [Heading(wording("validation.data.heading"))]
    systems = [system.name for system in results.settings.systems]
    for name, score_set in _list_sets(results).items():
        title = wording(f"validation.set.{_get_role(results, name)}")
        headings = [wording("validation.data.system", name=title, system=s) for s in systems]
        for heading, reading in zip(headings or [title], score_set.readings, strict=True):
            blocks += [Heading(heading, 2), *build_reading_blocks(reading, wording)]
        exclusions = [
            wording(
                "validation.data.exclusion", ids=", ".join(e.samples or e.subjects), reason=e.reason
            )
            for e in results.settings.exclude
        ]
        if exclusions and name == "development":
            blocks.append(Bullets(exclusions))
    return blocks
