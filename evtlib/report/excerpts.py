"""Results in the report's words and tables, for display in a notebook."""

from collections.abc import Sequence
from html import escape
from typing import Self

from evtlib.core.i18n import Wording
from evtlib.report.blocks import (
    Block,
    Bullets,
    Fields,
    Heading,
    Paragraph,
    Table,
    Verdict,
    render_text,
)


class Excerpt(str):
    """Blocks of a report: plain text when printed, and HTML when a notebook displays them."""

    _blocks: Sequence[Block] = ()

    @classmethod
    def from_blocks(cls, blocks: Sequence[Block]) -> Self:
        excerpt = cls(render_text(blocks))
        excerpt._blocks = blocks
        return excerpt

    def _repr_html_(self) -> str:
        # The classes stop Jupyter from typesetting a user's "$x$" as mathematics.
        body = "".join(map(_render_block, self._blocks))
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def describe_result(result: object, language: str = "en") -> Excerpt:
    """Describe a result with the sentences and labelled tables that the report has for it.

    Parameters
    ----------
    result
        The result of `describe_classes`, `compare_visits`, `estimate_fmr` (its model),
        `compute_operating_points`, `compute_tradeoff`, `judge_requirements` or `run_backtest`;
        that of `check_assumptions` (the subjects in the tail); one of `evaluate_factors`; or an
        `Evaluation` (its rGEV and GP models beside the claim).
    language : {"en", "ru"}
        The language of the text.

    Returns
    -------
    str
        Plain text, which a notebook displays as HTML.

    Examples
    --------
    >>> import evtlib
    >>> checks = evtlib.check_assumptions(evtlib.read_scores("data/demo/scores.parquet"))
    >>> print(evtlib.describe_result(checks).splitlines()[0])
    No second peak was found above the tail (clause 5.1).
    """
    return Excerpt.from_blocks(_build_blocks(result, Wording(language)))


def _build_blocks(result: object, wording: Wording) -> Sequence[Block]:
    from evtlib.report.chapters import data
    from evtlib.scores.audit import StatisticsByClass
    from evtlib.tail.bound.assumptions import AssumptionChecks
    from evtlib.tail.evaluation.homogeneity import HomogeneityTest

    match result:
        case StatisticsByClass():
            return [data.build_statistics_table(result, wording)]
        case AssumptionChecks():
            return data.build_tail_blocks(result, wording)
        case HomogeneityTest():
            return [Paragraph(data.describe_homogeneity_test(result, "data.visits", wording))]
    return _build_evaluation_blocks(result, wording)


def _build_evaluation_blocks(result: object, wording: Wording) -> Sequence[Block]:
    """These chapters import every model, which the audit's kernel does not need."""
    from evtlib.report.chapters import groups, method, performance, rates, standard, verdict
    from evtlib.tail.bound.estimate import FmrEstimate
    from evtlib.tail.evaluation.backtest import Backtest
    from evtlib.tail.evaluation.operating_points import OperatingPoints
    from evtlib.tail.evaluation.results import Evaluation
    from evtlib.tail.evaluation.strata import Strata
    from evtlib.tail.evaluation.tradeoff import ErrorTradeoff
    from evtlib.tail.evaluation.verdict import RequirementVerdict

    match result:
        case FmrEstimate(accepted=False):
            return [Paragraph(f"{wording('summary.no_claim')}.")]
        case FmrEstimate():
            return method.build_model_blocks(result, wording)
        case OperatingPoints():
            return [rates.build_claim_table(result, wording)]
        case ErrorTradeoff():
            return performance.build_tradeoff_blocks(result, wording)
        case RequirementVerdict():
            return [verdict.build_checks_table(result, wording)]
        case Strata():
            return groups.build_factor_blocks(result, wording)
        case Backtest():
            return method.build_backtest_blocks(result, wording)
        case Evaluation():
            return standard.build_model_comparison(result, wording)
    raise TypeError(f"describe_result has no wording for a {type(result).__name__}")


def _render_block(block: Block) -> str:
    match block:
        case Heading(text):
            return f"<p><b>{escape(text)}</b></p>"
        case Paragraph(text):
            return f"<p>{escape(text)}</p>"
        case Bullets(items):
            return f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>"
        case Verdict():
            title, *lines = render_text([block]).splitlines()
            return _render_block(Heading(title)) + "".join(f"<p>{escape(x)}</p>" for x in lines)
        case Fields(rows):
            return _render_block(Table("", [], rows, "ll"))
        case Table(caption, header, rows, align):
            body = "".join(_render_row(row, "td", align) for row in rows)
            table = f"<table>{_render_row(header, 'th', align)}{body}</table>"
            return _render_block(Heading(caption)) + table if caption else table
    return ""


def _render_row(cells: Sequence[object], tag: str, align: str) -> str:
    sides = ["left" if code == "l" else "right" for code in (align or "l").ljust(len(cells), "r")]
    row = "".join(
        f'<{tag} style="text-align:{side}">{escape(str(cell))}</{tag}>'
        for cell, side in zip(cells, sides, strict=False)
    )
    return f"<tr>{row}</tr>"
