"""The tables of the validation report: the matrix, the verbal bands, conditions and fusion."""

import math

from evtlib.core.i18n import MISSING_VALUE, Wording, format_power_of_ten
from evtlib.lr.assessment import LrAssessment
from evtlib.lr.bands import Band
from evtlib.lr.criteria import MatrixRow
from evtlib.lr.fusion import Fusion
from evtlib.lr.fusion_folds import SingleSystem
from evtlib.lr.performance import IntervalEstimate
from evtlib.report.blocks import Table
from evtlib.report.chapters.lr_formats import (
    format_estimate,
    format_header,
    format_lr,
    format_strength,
)
from evtlib.report.chapters.verdict import format_decision

_RATE_METRICS = ("eer", "misleading_mated", "misleading_nonmated")
_MAX_WRITTEN_LOG10_LR = 7  # a stronger LR is printed as a power of ten


def _format_result(estimate: IntervalEstimate | None, is_rate: bool, wording: Wording) -> str:
    return " ".join(format_estimate(estimate, is_rate, wording)) if estimate else MISSING_VALUE


def build_matrix_table(rows: list[MatrixRow], caption: str, wording: Wording) -> Table:
    """The rows whose criterion is not met are in bold."""
    names = ("characteristic", "metric", "criterion", "result", "decision")
    header = [wording(f"validation.matrix.{name}") for name in names]
    unmet = [index for index, row in enumerate(rows) if row.decision not in (None, "PASS")]
    return Table(caption, header, [_format_matrix_row(r, wording) for r in rows], "lllll", unmet)


def _format_matrix_row(row: MatrixRow, wording: Wording) -> list[str]:
    is_rate = row.metric in _RATE_METRICS
    limit = wording.format_percent(row.limit) if is_rate else wording.format_number(row.limit)
    kind = "minimum" if row.is_minimum else "no_criterion" if row.limit is None else "at_most"
    if row.estimate is None:
        result = wording("validation.matrix.not_measured")
    elif row.metric == "overstated_bands":
        result = wording.format_count(row.estimate.value)
    else:
        result = _format_result(row.estimate, is_rate, wording)
    return [
        wording(f"validation.characteristic.{row.characteristic}"),
        wording(f"validation.metric.{row.metric}") + f" ({row.condition})" * bool(row.condition),
        wording(f"validation.matrix.{kind}", limit=limit),
        result,
        format_decision(row.decision, wording) if row.decision else MISSING_VALUE,
    ]


def build_bands_table(assessment: LrAssessment, caption: str, wording: Wording) -> Table:
    """The overstated bands are in bold."""
    bands = assessment.bands[::-1]
    header = [
        *(wording(f"validation.bands.{name}") for name in ("expression", "stated")),
        *format_header(wording, "mated", "nonmated"),
        wording("validation.bands.empirical"),
        wording("plot.band", level=assessment.performance.confidence),
    ]
    overstated = [index for index, band in enumerate(bands) if band.overstated]
    return Table(caption, header, [_format_band(b, wording) for b in bands], "llrrrr", overstated)


def _format_band(band: Band, wording: Wording) -> list[str]:
    def format_count(count: int, subjects: int | None) -> str:
        people = f"\N{NO-BREAK SPACE}({wording.format_count(subjects)})" if subjects else ""
        return wording.format_count(count) + people

    empirical = "0" if band.nonmated else wording("validation.bands.infinite")
    return [
        f"{band.favoured}: " * bool(band.favoured) + format_strength(band.strength, wording),
        _format_lr_span(*band.stated, wording),
        format_count(band.mated, band.mated_subjects),
        format_count(band.nonmated, band.nonmated_subjects),
        empirical if band.empirical is None else _format_any_lr(band.empirical, wording),
        _format_lr_span(band.lower, band.upper, wording),
    ]


def _format_any_lr(log10_lr: float, wording: Wording) -> str:
    if abs(log10_lr) < _MAX_WRITTEN_LOG10_LR:
        return format_lr(log10_lr, wording)
    return format_power_of_ten(math.trunc(log10_lr))


def _format_lr_span(low: float | None, high: float | None, wording: Wording) -> str:
    first, last = ("" if x is None else _format_any_lr(x, wording) for x in (low, high))
    if first == last:
        return first or MISSING_VALUE
    kind = "span" if first and last else "at_least" if first else "at_most"
    return wording(f"validation.bands.{kind}", low=first, high=last)


def build_conditions_table(assessment: LrAssessment, caption: str, wording: Wording) -> Table:
    rows = [
        [
            label,
            *map(wording.format_count, (part.mated, part.nonmated, part.subjects)),
            _format_result(part.performance.cllr, False, wording),
            format_estimate(part.performance.cllr_min, False, wording)[0],
            format_estimate(part.discrimination.eer, True, wording)[0],
        ]
        for label, part in assessment.conditions.items()
    ]
    header = format_header(wording, "condition", "mated", "nonmated", "people")
    header += [wording(f"validation.metric.{name}") for name in ("cllr", "cllr_min", "eer")]
    return Table(caption, header, rows)


def build_fusion_table(
    fusion: Fusion, systems: list[SingleSystem], fused: LrAssessment, wording: Wording
) -> Table:
    costs = fused.performance.cllr, fused.performance.cllr_min
    together = SingleSystem(wording("lr.plot.fused"), *costs, fused.discrimination)
    rows = [
        [
            system.name,
            wording.format_number(weight),
            _format_result(system.cllr, False, wording),
            _format_result(system.cllr_min, False, wording),
            _format_result(curve.eer if (curve := system.discrimination) else None, True, wording),
        ]
        for system, weight in zip([*systems, together], [*fusion.weights, None], strict=True)
    ]
    header = [wording(f"validation.fusion.{name}") for name in ("system", "weight")]
    header += [wording(f"validation.metric.{name}") for name in ("cllr", "cllr_min", "eer")]
    return Table(wording("validation.fusion.table"), header, rows, bold_rows=[len(systems)])
