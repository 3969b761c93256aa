"""The tables of a comparison of systems."""

import math
from collections.abc import Callable

from evtlib.comparison.gate import GateVerdict
from evtlib.comparison.systems import Difference, SystemComparison
from evtlib.core.i18n import MISSING_VALUE, Wording
from evtlib.report.blocks import Table
from evtlib.report.chapters.verdict import format_decision


def build_rates_table(comparison: SystemComparison, wording: Wording) -> Table:
    rows = [
        [
            system.name,
            wording.format_rate(point.target),
            wording.format_score(point.threshold),
            wording.format_rate(point.fmr),
            wording.format_percent(point.fnmr, 3),
        ]
        for points in zip(*(system.points for system in comparison.systems), strict=True)
        for system, point in zip(comparison.systems, points, strict=True)
    ]
    header = _build_header(wording, "system", "target", "threshold", "fmr", "fnmr")
    return Table(wording("compare.table.rates"), header, rows)


def build_difference_table(comparison: SystemComparison, wording: Wording) -> Table:
    rows = [
        [
            system.name,
            wording.format_rate(point.target),
            _format_points(point.difference.value, wording),
            _format_interval(point.difference, wording),
            wording(f"compare.conclusion.{point.difference.conclusion}"),
        ]
        for system in comparison.systems
        for point in system.points
        if point.difference
    ]
    keys = "system", "target", "difference", "interval", "conclusion"
    header = _build_header(wording, *keys, level=comparison.confidence)
    return Table(wording("compare.table.differences"), header, rows, align="lrrrl")


def build_gate_table(verdict: GateVerdict, wording: Wording) -> Table:
    rows = [
        [
            check.system,
            wording.format_rate(check.target),
            _format_points(check.increase, wording),
            _format_points(check.upper, wording, math.ceil),
            wording.format_number(100 * verdict.margin),
            format_decision(check.result, wording),
        ]
        for check in verdict.checks
    ]
    header = _build_header(wording, "system", "target", "increase", "upper", "margin", "decision")
    return Table(wording("compare.table.gate"), header, rows, align="lrrrrl")


def build_overlap_table(comparison: SystemComparison, wording: Wording) -> Table:
    overlap = comparison.overlap
    counts = [
        (s.name, reading.mated, reading.nonmated, s.unpaired_mated, s.unpaired_nonmated)
        for s, reading in zip(comparison.systems, overlap.readings, strict=True)
    ]
    common = (wording("compare.overlap.common"), overlap.mated, overlap.nonmated, None, None)
    rows = [[name, *map(wording.format_count, values)] for name, *values in (*counts, common)]
    keys = "system", "mated", "nonmated", "unpaired_mated", "unpaired_nonmated"
    header = _build_header(wording, *keys)
    return Table(wording("compare.table.overlap"), header, rows, bold_rows=[len(counts)])


def _build_header(wording: Wording, *keys: str, **values: float) -> list[str]:
    return [wording(f"compare.column.{key}", **values) for key in keys]


def _format_interval(difference: Difference, wording: Wording) -> str:
    if difference.lower is None:
        return MISSING_VALUE
    lower = _format_points(difference.lower, wording, math.floor)
    return f"[{lower}; {_format_points(difference.upper, wording, math.ceil)}]"


def _format_points(
    value: float | None, wording: Wording, round_value: Callable[[float], int] = round
) -> str:
    """Format a difference of rates in percentage points, to three decimals."""
    if value is None:
        return MISSING_VALUE
    return wording.localise_number(f"{round_value(1e5 * value) / 1000:+.3f}")
