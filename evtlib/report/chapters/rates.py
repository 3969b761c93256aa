"""The chapter of results at each threshold: tables 1 to 3 of clause 8."""

from collections.abc import Sequence

from evtlib.core.i18n import Wording
from evtlib.report.blocks import Block, Fields, Heading, Link, Paragraph, Table
from evtlib.report.chapters.models import format_parameters
from evtlib.report.chapters.rate_formats import (
    format_bound,
    format_fnmr,
    format_with_interval,
)
from evtlib.report.results import FmrResults
from evtlib.tail.evaluation.operating_points import OperatingPoints

Row = Sequence[str | Link]


def compose_results_chapter(results: FmrResults, wording: Wording) -> list[Block]:
    table = results.fmr.table
    claimed: list[Block] = [Paragraph(wording("fmr.no_claim"))]
    if results.accepted:
        level = results.fmr.claim.confidence
        note = wording(
            "fmr.table_1_note", level=level, side=(1 - level) / 2, lowest=table.lowest_bound
        )
        claimed = [build_claim_table(table, wording), Paragraph(note, small=True)]
    return [
        Heading(wording("fmr.heading"), label="results"),
        *claimed,
        *_compose_table_2(results, wording),
        *_compose_table_3(results, wording),
        *_compose_exclusions(results, wording),
    ]


def build_threshold_table(
    table: OperatingPoints,
    caption: str,
    columns: Sequence[str],
    rows: Sequence[Row],
    wording: Wording,
) -> Table:
    """Return a table with a row for each threshold. `caption` and `columns` are wording keys."""
    if all(point.basis == "counted" for point in table.points):
        columns = ["counted_claim" if key == "claim" else key for key in columns]
    header = [wording(f"fmr.column.{key}") for key in ("threshold", *columns)]
    full_rows = [
        [wording.format_score(threshold), *row]
        for threshold, row in zip(table.thresholds, rows, strict=True)
    ]
    bold_rows = [] if table.headline is None else [table.headline]
    return Table(wording(f"fmr.caption.{caption}"), header, full_rows, bold_rows=bold_rows)


def build_claim_table(table: OperatingPoints, wording: Wording) -> Table:
    rows = [
        [
            format_bound(point.claim, wording),
            format_with_interval(point.drop_held_estimate(point.claim), wording),
            wording(f"fmr.basis.{point.basis}"),
            wording.format_percent_rate(point.fnmr.value if point.fnmr else None),
        ]
        for point in table.points
    ]
    columns = ("claim", "estimate", "basis", "fnmr")
    return build_threshold_table(table, "table_1", columns, rows, wording)


def _compose_table_2(results: FmrResults, wording: Wording) -> list[Block]:
    claim, rows = results.fmr.claim, list[Row]()
    if claim.fit or claim.diagnostics:
        values = wording("fmr.claim_parameters", **vars(claim.fit)) if claim.fit else "—"
        status = wording("fmr.status.claim" if claim.fit else "fmr.status.unfit")
        rows.append([wording("fmr.claim_model"), values, status, Link("claim_model")])
    for name, choice in results.choices.items():
        status = "fit" if choice.accepted else "unfit" if choice.fit else "none"
        parameters = format_parameters(choice, wording)
        rows.append([name, parameters, wording(f"fmr.status.{status}"), Link(name.lower())])
    header = [wording(f"fmr.column.{key}") for key in ("model", "parameters", "status", "plots")]
    table = Table(wording("fmr.caption.table_2"), header, rows, align="llll")
    if results.audit.reading.direction == "distance":
        return [table, Paragraph(wording("fmr.negated"), small=True)]
    return [table]


def _compose_table_3(results: FmrResults, wording: Wording) -> list[Block]:
    table, direction = results.fmr.table, results.audit.reading.direction
    rows = [
        [
            format_bound(point.claim, wording),
            wording.format_count(point.false_matches),
            wording.format_rate(point.counted.value),
            format_bound(point.counted, wording),
            format_fnmr(point.fnmr, wording),
        ]
        for point in table.points
    ]
    columns = ("claim", "matches", "counted", "model_free", "empirical_fnmr")
    reference_rows = [
        [wording(f"fmr.largest.{direction}"), wording.format_rounded_score(table.largest)],
        [
            wording(f"fmr.rule_of_thirty.{direction}"),
            wording.format_rounded_score(table.last_with_thirty),
        ],
        [wording("fmr.rule_of_three"), wording.format_upper_bound(table.rule_of_three)],
    ]
    reference = Table(wording("fmr.caption.reference"), [], reference_rows, align="lr")
    return [
        *([build_threshold_table(table, "table_3", columns, rows, wording)] if rows else []),
        *([reference] if table.largest is not None else []),
    ]


def _compose_exclusions(results: FmrResults, wording: Wording) -> list[Block]:
    table, with_excluded = results.fmr.table, results.fmr.with_excluded
    if with_excluded is None:
        return []
    exclusions = results.settings.exclude
    reasons = Fields([(", ".join([*e.subjects, *e.samples]), e.reason) for e in exclusions])
    rows = [
        [
            cell
            for point in pair
            for cell in (
                wording.format_count(point.false_matches),
                format_bound(point.claim, wording),
            )
        ]
        for pair in zip(table.points, with_excluded.points, strict=True)
    ]
    columns = ("matches", "claim", "matches_with", "claim_with")
    return [
        Heading(wording("fmr.exclusions"), 2),
        reasons,
        *([build_threshold_table(table, "excluded", columns, rows, wording)] if rows else []),
    ]
