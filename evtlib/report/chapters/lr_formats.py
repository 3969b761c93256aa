"""Formats of LRs, costs and the verbal scale, shared by the reports that state LRs."""

import math
from collections.abc import Collection

from evtlib.core.i18n import MISSING_VALUE, Wording
from evtlib.lr.performance import IntervalEstimate
from evtlib.lr.verbal import DEFAULT_SCALE, Strength, list_bands, round_lr_magnitude
from evtlib.report.blocks import Block, Heading, Paragraph, Table
from evtlib.settings.lr import LrSettings


def format_lr(log10_lr: float, wording: Wording) -> str:
    """Format an LR to two significant figures, rounded towards 1, and as 1/x if below 1."""
    magnitude = round_lr_magnitude(log10_lr)
    text = wording.format_count(magnitude) if magnitude >= 10 else wording.format_number(magnitude)
    return f"1/{text}" if log10_lr < 0 and magnitude > 1 else text


def format_cost(cost: float | None, wording: Wording) -> str:
    """Format a Cllr or a cost to three significant figures, with trailing zeros."""
    if cost is None:
        return MISSING_VALUE
    return (
        wording.localise_number(f"{cost:#.3g}")
        if 1e-4 <= cost < 99
        else wording.format_number(cost, 2)
    )


def format_estimate(estimate: IntervalEstimate, is_rate: bool, wording: Wording) -> tuple[str, str]:
    """Return the formatted value and the formatted interval."""
    value, lower, upper = (
        wording.format_percent(number, 3) if is_rate else format_cost(number, wording)
        for number in (estimate.value, estimate.lower, estimate.upper)
    )
    no_errors = is_rate and not estimate.value
    return wording("lr.performance.none_seen") if no_errors else value, f"[{lower}; {upper}]"


def format_header(wording: Wording, *columns: str) -> list[str]:
    return [wording(f"lr.column.{name}") for name in columns]


def format_strength(strength: Strength, wording: Wording) -> str:
    """Translate an expression of the default scale. A laboratory's own is returned as it is."""
    is_default = strength == "none" or strength in DEFAULT_SCALE
    return wording(f"case.strength.{strength}") if is_default else strength


def compose_verbal_scale(
    settings: LrSettings, wording: Wording, strengths: Collection[Strength] = ()
) -> list[Block]:
    """Return the section on the verbal scale and its source, with `strengths` in bold."""
    bands = list_bands(settings.verbal_scale)
    rows = [
        [
            wording(f"case.scale.{'above' if math.isinf(high) else 'span'}", low=low, high=high),
            format_strength(name, wording),
        ]
        for name, *limits in bands
        for low, high in [[int(limit) if limit % 1 == 0 else limit for limit in limits]]
    ]
    source = wording(f"case.scale.{'own' if settings.verbal_scale else 'default'}")
    if settings.verbal_scale_source:
        source += " " + wording(
            "case.scale.source", source=settings.verbal_scale_source.rstrip(".")
        )
    columns = [wording("case.scale.ratio"), wording("case.scale.expression")]
    bold_rows = [index for index, (name, _, _) in enumerate(bands) if name in strengths]
    return [
        Heading(wording("case.scale.heading")),
        Paragraph(f"{source} {wording('case.scale.text')}"),
        Table("", columns, rows, align="ll", bold_rows=bold_rows),
    ]
