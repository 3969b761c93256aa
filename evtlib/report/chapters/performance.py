"""The chapter on performance: the DET curve, the EER, the FNMR by decade, and failures."""

from evtlib.core.i18n import MISSING_VALUE, Wording, format_power_of_ten
from evtlib.report.blocks import Block, Figure, Heading, Paragraph, Table
from evtlib.report.chapters.rate_formats import (
    format_fnmr,
    format_with_interval,
)
from evtlib.report.results import FmrResults
from evtlib.tail.evaluation.failure_rates import FailureProportion
from evtlib.tail.evaluation.tradeoff import ErrorTradeoff


def compose_performance_chapter(results: FmrResults, wording: Wording) -> list[Block]:
    tradeoff = results.fmr.tradeoff
    if tradeoff is None and results.failures is None:
        return []
    blocks: list[Block] = [Heading(wording("performance.heading"), label="performance")]
    if tradeoff:
        blocks += [
            Figure("det", wording("performance.det", level=tradeoff.det.confidence)),
            *build_tradeoff_blocks(tradeoff, wording),
        ]
    heading = Heading(wording("performance.failures.heading"), 2)
    return [*blocks, heading, *_compose_failures(results, wording)]


def build_tradeoff_blocks(tradeoff: ErrorTradeoff, wording: Wording) -> list[Block]:
    eer, level = format_fnmr(tradeoff.eer, wording), tradeoff.det.confidence
    rows = [
        [
            format_power_of_ten(int(f"{point.target:e}".partition("e")[2])),
            wording.format_rounded_score(point.threshold),
            wording(f"fmr.basis.{point.basis}"),
            wording.format_count(point.false_non_matches),
            format_fnmr(point.fnmr, wording),
        ]
        for point in tradeoff.decades
    ]
    keys = ("fmr_estimate", "threshold", "basis", "non_matches", "fnmr_interval")
    header = [wording(f"fmr.column.{key}") for key in keys]
    return [
        Paragraph(wording("performance.eer", eer=eer, threshold=tradeoff.eer_threshold)),
        Table(wording("performance.decades"), header, rows),
        Paragraph(wording("performance.decades_note", level=level), small=True),
    ]


def _compose_failures(results: FmrResults, wording: Wording) -> list[Block]:
    failures = results.failures
    if failures is None:
        return [Paragraph(wording("performance.failures.none"))]

    def build_count_cells(proportion: FailureProportion | None) -> list[str]:
        if proportion is None:
            return [wording("performance.failures.unknown"), MISSING_VALUE]
        count = wording(f"performance.failures.count.{proportion.unit}", **vars(proportion))
        return [count, format_fnmr(proportion.rate, wording)]

    far = results.headline.drop_held_estimate(failures.far) if results.headline else None
    cells = {
        "fte": build_count_cells(failures.fte),
        "fta": build_count_cells(failures.fta),
        "far": [wording("performance.failures.far_formula"), format_with_interval(far, wording)],
        "frr": [wording("performance.failures.frr_formula"), format_fnmr(failures.frr, wording)],
    }
    rows = [[wording(f"performance.failures.{name}"), *row] for name, row in cells.items()]
    header = [wording(f"performance.failures.column.{key}") for key in ("rate", "basis", "value")]
    sentences = {
        "comparisons": True,
        "fmr": failures.fmr_if_matched is not None,
        "fnmr": failures.fnmr_if_rejected is not None,
    }
    text = " ".join(
        wording(f"performance.failures.{key}", **vars(failures))
        for key, applies in sentences.items()
        if applies
    )
    return [
        Table(wording("performance.failures.caption"), header, rows, align="llr"),
        Paragraph(wording("performance.failures.note"), small=True),
        Paragraph(text),
    ]
