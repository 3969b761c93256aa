"""The FMR report's annex on likelihood ratios, whose sections a validation report shares."""

from evtlib.core.i18n import MISSING_VALUE, Wording
from evtlib.lr.chapter import LrChapter
from evtlib.lr.cross_validation import MIN_SCORE_COUNT, SkipReason
from evtlib.lr.performance import Performance
from evtlib.lr.selection import MethodChoice, MethodComparison
from evtlib.lr.system import Calibration
from evtlib.lr.trials import MIN_SUBJECT_COUNT
from evtlib.report.blocks import Block, Figure, Heading, Paragraph, Table
from evtlib.report.chapters.lr_formats import format_cost, format_estimate, format_header, format_lr
from evtlib.report.chapters.lr_robustness import (
    compose_conditions,
    compose_mismatch,
    compose_simulated_cases,
)


def describe_skip_reason(reason: SkipReason, mated: int, nonmated: int, wording: Wording) -> str:
    limits = {"least": MIN_SCORE_COUNT, "people": MIN_SUBJECT_COUNT}
    return wording(f"lr.skipped.{reason}", mated=mated, nonmated=nonmated, **limits)


def format_lr_limits(calibrations: list[Calibration], wording: Wording) -> dict[str, str]:
    """Return the lowest and the highest LR that any of `calibrations` gives."""
    levels = [landmark.log10_lr for each in calibrations for landmark in each.landmarks]
    return {"lowest": format_lr(min(levels), wording), "highest": format_lr(max(levels), wording)}


def describe_lr_headline(result: LrChapter, wording: Wording) -> str:
    if result.skipped:
        return describe_skip_reason(result.skipped, result.mated, result.nonmated, wording)
    assert result.choice and result.performance
    headline = wording(
        "lr.headline" if result.informative else "lr.headline_useless",
        method=wording(f"lr.method_in_text.{result.choice.method}"),
        cllr=format_cost(result.performance.cllr.value, wording),
        **format_lr_limits(result.calibrations, wording),
    )
    return headline if result.calibration else f"{headline} {wording('lr.by_condition')}"


def compose_lr_chapter(result: LrChapter, wording: Wording) -> list[Block]:
    opening: list[Block] = [
        Heading(wording("lr.heading"), label="lr"),
        Paragraph(describe_lr_headline(result, wording)),
    ]
    if result.skipped:
        return opening
    assert result.comparison and result.choice and result.performance
    introduction = wording("lr.introduction", mated=result.mated, nonmated=result.nonmated)
    return [
        *opening,
        Paragraph(f"{introduction} {wording('lr.not_a_validation')}"),
        *compose_methods(result.comparison, result.choice, wording),
        *compose_conditions(result.conditions, wording),
        *compose_calibrations(result.calibrations, wording),
        Heading(wording("lr.performance.heading"), 2),
        Paragraph(wording("lr.performance.text")),
        *compose_performance(result.performance, wording("lr.performance.table"), wording),
        Figure("lr_performance", wording("lr.performance.figure")),
        *compose_mismatch(result.mismatch, result.choice.method, wording),
        *compose_simulated_cases(result.simulated, wording),
    ]


def build_methods_table(
    comparison: MethodComparison, method: str | None, wording: Wording
) -> Table:
    """`method` is the one in use, if it has been chosen."""
    rows = [
        [
            wording(f"lr.method.{each.method}"),
            *(
                format_cost(cost, wording)
                for cost in (each.training, each.validation, each.with_outliers)
            ),
            "∞" if each.raw_validation is None else format_cost(each.raw_validation, wording),
        ]
        for each in comparison.candidates
    ]
    rows += [[wording(f"lr.method.{name}"), *[MISSING_VALUE] * 4] for name in comparison.no_fit]
    selected = [index for index, each in enumerate(comparison.candidates) if each.method == method]
    columns = format_header(wording, "method", "training", "validation", "with_outliers", "raw")
    return Table(wording("lr.methods.table"), columns, rows, bold_rows=selected)


def compose_methods(
    comparison: MethodComparison, choice: MethodChoice, wording: Wording
) -> list[Block]:
    return [
        Heading(wording("lr.methods.heading"), 2),
        Paragraph(wording(f"lr.methods.split_by.{comparison.split_by}")),
        Paragraph(explain_choice(comparison, choice, wording)),
        build_methods_table(comparison, choice.method, wording),
        Paragraph(wording("lr.methods.columns", outliers=comparison.outliers), small=True),
        Figure("lr_methods", wording("lr.methods.figure")),
    ]


def explain_choice(comparison: MethodComparison, choice: MethodChoice, wording: Wording) -> str:
    by_name = {each.method: each for each in comparison.candidates}
    automatic, lowest = by_name[choice.automatic], by_name[choice.lowest]
    sentences = [
        wording(
            "lr.methods.lowest" if automatic is lowest else "lr.methods.simplest",
            method=wording(f"lr.method_in_text.{choice.automatic}"),
            cllr=format_cost(automatic.validation, wording),
            lowest=wording(f"lr.method_in_text.{choice.lowest}"),
            lowest_cllr=format_cost(lowest.validation, wording),
        )
    ]
    if choice.overruled:
        name = wording(f"lr.method_in_text.{choice.method}")
        reason = choice.reason or wording("lr.methods.no_reason")
        sentences.append(wording("lr.methods.overruled", method=name, reason=reason))
    return " ".join(sentences)


def compose_calibrations(calibrations: list[Calibration], wording: Wording) -> list[Block]:
    text = [wording("lr.calibration.text")]
    if any(calibration.softened for calibration in calibrations):
        text.append(wording("lr.calibration.softened"))
    return [
        Heading(wording("lr.calibration.heading"), 2),
        Paragraph(" ".join(text)),
        build_calibration_table(calibrations, wording),
    ]


def build_calibration_table(calibrations: list[Calibration], wording: Wording) -> Table:
    if calibrations[0].condition:
        return _build_condition_models_table(calibrations, wording)
    # Landmarks whose scores format identically share one row, with the LR nearest to 1.
    strongest_first = sorted(calibrations[0].landmarks, key=lambda mark: -abs(mark.log10_lr))
    lr_by_score = {
        wording.format_number(landmark.score, 6): landmark.log10_lr for landmark in strongest_first
    }
    rows = [
        [score, format_lr(lr_by_score[score], wording)]
        for score in sorted(lr_by_score, key=lr_by_score.__getitem__)
    ]
    # An end of the map that rounds to its neighbour's LR adds nothing.
    rows = [row for index, row in enumerate(rows) if not _repeats_inner_row(rows, index)]
    return Table(wording("lr.calibration.table"), [wording("plot.score"), "LR"], rows, align="ll")


def _repeats_inner_row(rows: list[list[str]], index: int) -> bool:
    inner_index = {0: 1, len(rows) - 1: len(rows) - 2}.get(index) if len(rows) > 2 else None
    return inner_index is not None and rows[index][1] == rows[inner_index][1]


def _build_condition_models_table(calibrations: list[Calibration], wording: Wording) -> Table:
    levels, rows = (-1, 0, 1, 2), []
    for calibration in calibrations:
        scores = {landmark.log10_lr: landmark.score for landmark in calibration.landmarks}
        rows.append(
            [
                calibration.condition,
                wording.format_count(calibration.subject_count),
                *format_lr_limits([calibration], wording).values(),
                *(wording.format_number(scores.get(level)) for level in levels),
            ]
        )
    header = format_header(wording, "condition", "people", "lowest", "highest")
    header += [wording("lr.column.score_at", lr=format_lr(level, wording)) for level in levels]
    return Table(wording("lr.calibration.condition_table"), header, rows)


def compose_performance(result: Performance, caption: str, wording: Wording) -> list[Block]:
    names = ["cllr", "cllr_min", "calibration_loss", "misleading_mated", "misleading_nonmated"]
    rows = [
        [
            wording(f"lr.measure.{name}"),
            *format_estimate(getattr(result, name), name.startswith("misleading"), wording),
        ]
        for name in (*names, "actual_cost", "minimum_cost")
    ]
    columns = [
        *format_header(wording, "measure", "value"),
        wording("plot.band", level=result.confidence),
    ]
    decision = wording(
        "lr.performance.decision",
        **vars(result.stakes),
        threshold=10**result.log10_threshold,
        actual=format_cost(result.actual_cost.value, wording),
        minimum=format_cost(result.minimum_cost.value, wording),
        neutral=format_cost(result.neutral_cost, wording),
    )
    notes = [wording("lr.performance.intervals")]
    if result.sampling_error is not None:
        notes.append(wording("lr.performance.sampled", error=result.sampling_error))
    return [
        Table(caption, columns, rows),
        Paragraph(" ".join(notes), small=True),
        Paragraph(decision),
    ]
