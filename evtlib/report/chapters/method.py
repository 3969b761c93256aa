"""The chapter on the claim's method: its model, its measured coverage, and the backtest."""

from evtlib.core.i18n import Wording
from evtlib.report.blocks import Block, Figure, Heading, Paragraph, Table
from evtlib.report.chapters.models import describe_fitness
from evtlib.report.results import FmrResults
from evtlib.tail.bound.estimate import FmrEstimate
from evtlib.tail.bound.measured_coverage import MeasuredCoverage
from evtlib.tail.evaluation.backtest import Backtest


def compose_method_chapter(results: FmrResults, wording: Wording) -> list[Block]:
    if not results.accepted:
        return []
    claim, backtest, plan = results.fmr.claim, results.fmr.backtest, results.test_size
    blocks: list[Block] = [
        Heading(wording("method.heading"), label="method"),
        Paragraph(wording("method.overview")),
        Paragraph(wording("method.assumptions")),
    ]
    if claim.fit or claim.diagnostics:
        blocks += [
            Heading(wording("method.model.heading"), 2, "claim_model"),
            Paragraph(wording("method.model.text")),
            *build_model_blocks(claim, wording),
        ]
    else:
        blocks.append(Paragraph(wording("method.not_modelled")))
    if claim.diagnostics:
        blocks.append(Figure("claim_diagnostics", wording("method.model.figure")))
    blocks += [
        *_compose_coverage(results.validation, wording),
        Heading(wording("method.backtest.heading"), 2, "backtest"),
    ]
    if backtest:
        figure = Figure("backtest", wording("method.backtest.figure", share=backtest.share))
        blocks += [*build_backtest_blocks(backtest, wording), figure]
    else:
        blocks.append(Paragraph(wording("method.backtest.skipped")))
    if plan:
        text = wording(
            "method.size", three=plan.rule_of_three, thirty=plan.rule_of_thirty, plan=plan
        )
        blocks += [Heading(wording("method.size_heading"), 2, "size"), Paragraph(text)]
    return blocks


def build_model_blocks(claim: FmrEstimate, wording: Wording) -> list[Block]:
    """Return the parameters of the claim's model, and its goodness of fit."""
    blocks: list[Block] = []
    if fit := claim.fit:
        c, x, *bends = (
            wording.format_field(round(value, 3) + 0.0, ".3f") for value in fit.coefficients
        )
        values = {
            f"fitted.{fit.unit}": wording.format_count(fit.scores),
            "threshold": wording.format_rounded_score(fit.threshold),
            "anchor": wording.format_rounded_score(fit.anchor),
            "anchor_matches": wording.format_count(fit.anchor_matches),
            "cluster_size": wording.format_number(fit.cluster_size, 3),
            "scale": wording.format_number(fit.scale),
            "shape": wording.format_field(fit.shape, ".3f"),
            "coefficients": f"{c}; {x}",
            "bends": "; ".join(bends),
        }
        if fit.unit == "comparison":
            del values["cluster_size"]
        rows = [[wording(f"method.model.{key}"), value] for key, value in values.items()]
        blocks.append(Table(wording("method.model.caption"), [], rows, align="lr"))
    if claim.diagnostics:
        name = wording("method.model.name")
        blocks.append(Paragraph(describe_fitness(name, claim.diagnostics.fitness, wording)))
    if not claim.fit:
        blocks.append(Paragraph(wording("summary.counted_only")))
    return blocks


def _compose_coverage(coverage: MeasuredCoverage, wording: Wording) -> list[Block]:
    measurements = {
        "real": (coverage.real_mean_coverage, coverage.real_worst_coverage),
        "simulated": (coverage.mean_coverage, coverage.worst_coverage),
        "limits": (None, coverage.limit_coverage),
    }
    rows = [
        [
            wording(f"method.coverage.{key}", **vars(coverage)),
            *map(wording.format_proportion, values),
        ]
        for key, values in measurements.items()
    ]
    header = [wording(f"method.coverage.column.{key}") for key in ("data", "mean", "worst")]
    separator = wording("numbers.list_separator")
    values = vars(coverage) | {
        "nominal": (1 + coverage.confidence) / 2,
        "slack": separator.join(wording.format_number(ratio, 2) for ratio in coverage.slack),
        "depths": separator.join(map(wording.format_number, coverage.depths)),
    }
    return [
        Heading(wording("method.coverage.heading"), 2),
        Paragraph(wording("method.coverage.text", **values)),
        Table(wording("method.coverage.caption"), header, rows),
        Paragraph(wording("method.coverage.limits_text", **values)),
    ]


def build_backtest_blocks(backtest: Backtest, wording: Wording) -> list[Block]:
    rows = [
        [
            wording.format_rounded_score(check.threshold),
            wording.format_count(check.false_matches),
            wording.format_rate(check.whole_fmr),
            wording.format_rate(check.part_fmr),
            wording.format_upper_bound(check.part_upper),
            wording("method.backtest.yes" if check.holds else "method.backtest.no"),
        ]
        for check in backtest.checks
    ]
    keys = ("threshold", "matches", "full_fmr", "estimate", "bound", "holds")
    header = [wording(f"method.backtest.{key}") for key in keys]
    return [
        Paragraph(wording("method.backtest.text", share=backtest.share, scores=backtest.scores)),
        Table(wording("method.backtest.caption"), header, rows),
    ]
