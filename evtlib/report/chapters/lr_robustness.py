"""The LR chapter's sections on other conditions, another database and simulated cases."""

from evtlib.core.i18n import Wording
from evtlib.lr.case.simulation import MIN_SUSPECT_COUNT, SimulatedCases
from evtlib.lr.robustness import ConditionComparison, DatabaseMismatch
from evtlib.lr.trials import MIN_SUBJECT_COUNT
from evtlib.report.blocks import Block, Figure, Heading, Paragraph, Table
from evtlib.report.chapters.lr_formats import format_cost, format_header


def compose_conditions(result: ConditionComparison | None, wording: Wording) -> list[Block]:
    if result is None:
        return []
    rows = [
        [
            wording("lr.conditions.all") if row is result.overall else row.label,
            wording.format_count(row.mated),
            wording.format_count(row.nonmated),
            *(format_cost(cost, wording) for cost in (row.pooled, row.own, row.cllr_min)),
        ]
        for row in (*result.each, result.overall)
    ]
    costs = {
        name: format_cost(getattr(result.overall, name), wording) for name in ("pooled", "own")
    }
    outcome = "gain" if result.has_gain else "local_gain" if result.differ else "no_gain"
    text = [wording(f"lr.conditions.{outcome}", **costs)]
    unmodelled = [row.label for row in result.each if not row.has_model]
    if result.differ and unmodelled:
        labels = "; ".join(unmodelled)
        text.append(wording("lr.conditions.no_model", labels=labels, people=MIN_SUBJECT_COUNT))
    if result.left_pooled:
        key = "left_out" if result.differ else "left_pooled"
        text.append(wording(f"lr.conditions.{key}", count=result.left_pooled))
    columns = format_header(wording, "condition", "mated", "nonmated", "pooled", "own", "cllr_min")
    return [
        Heading(wording("lr.conditions.heading"), 2),
        Paragraph(" ".join(text)),
        Table(wording("lr.conditions.table"), columns, rows, bold_rows=[len(rows) - 1]),
        Figure("lr_conditions", wording("lr.conditions.figure")),
    ]


def compose_mismatch(result: DatabaseMismatch | None, method: str, wording: Wording) -> list[Block]:
    if result is None:
        return []
    heading = Heading(wording("lr.mismatch.heading"), 2)
    counts = {"mated": result.mated, "nonmated": result.nonmated}
    selected = [index for index, row in enumerate(result.methods) if row.method == method]
    if not selected:
        return [heading, Paragraph(wording("lr.mismatch.too_few", **counts))]
    rows = [
        [
            wording(f"lr.method.{row.method}"),
            format_cost(row.across, wording),
            format_cost(row.within, wording),
        ]
        for row in result.methods
    ]
    across, within = result.methods[selected[0]].across, result.methods[selected[0]].within
    text = [wording("lr.mismatch.text", **counts, across=format_cost(across, wording))]
    if within is not None:
        message_key = (
            "lr.mismatch.loss" if result.methods[selected[0]].has_loss else "lr.mismatch.no_loss"
        )
        text.append(wording(message_key, within=format_cost(within, wording)))
    columns = format_header(wording, "method", "across", "within")
    return [
        heading,
        Paragraph(" ".join(text)),
        Table(wording("lr.mismatch.table"), columns, rows, bold_rows=selected),
    ]


def compose_simulated_cases(results: list[SimulatedCases], wording: Wording) -> list[Block]:
    heading = Heading(wording("lr.simulated.heading"), 2)
    if not results:
        return [heading, Paragraph(wording("lr.simulated.none", least=MIN_SUSPECT_COUNT))]
    notes = ["text", "samples_apart" if results[0].samples_known else "samples_unknown"]
    return [
        heading,
        Paragraph(" ".join(wording(f"lr.simulated.{note}") for note in notes)),
        *(block for result in results for block in _compose_scheme(result, wording)),
        Figure("lr_simulated", wording("lr.simulated.figure")),
    ]


def _compose_scheme(result: SimulatedCases, wording: Wording) -> list[Block]:
    costs = {
        name: [format_cost(cost, wording) for cost in getattr(result, name)]
        for name in ("ml", "flat", "population")
    }
    findings = [
        wording(
            "lr.simulated.at", size=result.sizes[index], **{k: v[index] for k, v in costs.items()}
        )
        for index in ([1, -1] if len(result.sizes) > 2 else [1])
    ]
    scheme = wording(f"lr.scheme.{result.scheme}")
    caption = wording("lr.simulated.table", scheme=scheme, n=result.cases, suspects=result.suspects)
    return [
        Paragraph(" ".join([wording(f"lr.scheme_defined.{result.scheme}"), *findings])),
        Table(
            caption,
            [wording("lr.plot.training_size"), *map(wording.format_count, result.sizes)],
            [[wording(f"lr.column.{name}"), *row] for name, row in costs.items()],
        ),
    ]
