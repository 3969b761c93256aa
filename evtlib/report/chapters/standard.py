"""The chapters that relate the report to the standard: its models, deviations and clauses."""

from evtlib.core.i18n import Wording
from evtlib.report.blocks import Block, Bullets, Figure, Heading, Link, Paragraph, Table
from evtlib.report.chapters.models import compose_gp_section, compose_rgev_section
from evtlib.report.chapters.rate_formats import format_bound, format_with_interval
from evtlib.report.chapters.rates import build_threshold_table
from evtlib.report.findings import Deviation
from evtlib.report.results import FmrResults
from evtlib.tail.evaluation.results import Evaluation

# For the wording key of each clause: the label of its heading, and the deviations from it.
_CLAUSES: dict[str, tuple[str, tuple[Deviation, ...]]] = {
    "assumptions": ("assumptions", ("dependent_trials", "independence_unchecked")),
    "second_peak": ("tail", ("no_demographics",)),
    "groups": ("groups", ()),
    "size": ("size", ()),
    "rgev": ("rgev", ()),
    "gp": ("gp", ()),
    "claim_model": ("claim_model", ()),
    "goodness_of_fit": ("models", ("numeric_fit_test",)),
    "visits": ("rgev", ()),
    "interval": ("results", ("analytic_band", "other_confidence")),
    "storage": ("clauses", ()),
    "tables": ("results", ()),
    "backtest": ("backtest", ()),
}


def compose_models_chapter(results: FmrResults, wording: Wording) -> list[Block]:
    settings, fmr = results.settings, results.fmr
    blocks: list[Block] = [Heading(wording("fmr.models_heading"), label="models")]
    if results.accepted:
        blocks += build_model_comparison(fmr, wording)
        if results.get_findings().optimistic_models:
            blocks.append(Paragraph(wording("fmr.optimistic_models")))
        if any(fmr.models.values()):
            caption = wording("fmr.model_figure", models=settings.fmr.models)
            blocks.append(Figure("model_fmr", caption))
    return [
        *blocks,
        *compose_rgev_section(results.rgev, settings.rgev.reason, wording),
        *compose_gp_section(results.gp, settings.gp.reason, wording),
    ]


def build_model_comparison(fmr: Evaluation, wording: Wording) -> list[Block]:
    """Return how rGEV and GP compare with the claim: at the headline, and at every threshold."""
    if fmr.table.headline is None:
        return []
    clauses = []
    for name, model in fmr.models.items():
        bound = format_bound(model.points[fmr.table.headline] if model else None, wording)
        clauses.append(wording(f"fmr.standing.{fmr.standing[name]}", model=name, bound=bound))
    threshold = fmr.table.thresholds[fmr.table.headline]
    text = Paragraph(wording("fmr.models", threshold=threshold, models="; ".join(clauses)))
    if not any(fmr.models.values()):
        return [text]
    rows = [
        [
            format_bound(point.claim, wording),
            *(
                format_with_interval(model.points[index] if model else None, wording)
                for model in fmr.models.values()
            ),
        ]
        for index, point in enumerate(fmr.table.points)
    ]
    table = build_threshold_table(fmr.table, "models", ("bound", "rgev", "gp"), rows, wording)
    return [text, table, Paragraph(wording("fmr.models_note"), small=True)]


def compose_deviations_chapter(results: FmrResults, wording: Wording) -> list[Block]:
    level = results.fmr.claim.confidence
    items = [
        wording(f"method.deviation.{deviation}", level=level)
        for deviation in results.get_findings().deviations
    ]
    items += [
        wording("method.deviation.laboratory", text=text)
        for text in results.settings.description.deviations
    ]
    return [
        Heading(wording("method.deviation.heading"), label="deviations"),
        Paragraph(wording("method.deviation.text")),
        Bullets(items),
    ]


def compose_clauses_chapter(
    preceding_blocks: list[Block], results: FmrResults, wording: Wording
) -> list[Block]:
    labels = {"clauses", *(block.label for block in preceding_blocks if isinstance(block, Heading))}
    found = set(results.get_findings().deviations)
    rows: list[list[str | Link]] = [
        [
            wording(f"method.clause.{name}.number"),
            wording(f"method.clause.{name}.text"),
            Link(label) if label in labels else wording("method.not_applied"),
            wording("method.backtest.yes") if found.intersection(deviations) else "",
        ]
        for name, (label, deviations) in _CLAUSES.items()
    ]
    keys = ("clause", "requirement", "location", "deviation")
    header = [wording(f"method.column.{key}") for key in keys]
    return [
        Heading(wording("method.clauses_heading"), label="clauses"),
        Table(wording("method.clauses_caption"), header, rows, align="llll"),
        Paragraph(wording("method.storage", seed=str(results.settings.seed))),
    ]
