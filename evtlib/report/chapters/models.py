"""The sections on the standard's own models, rGEV and GP."""

from evtlib.core.i18n import MISSING_VALUE, Wording
from evtlib.report.blocks import Block, Figure, Heading, Paragraph, Table
from evtlib.tail.goodness_of_fit import Fitness
from evtlib.tail.gp_choice import GpChoice
from evtlib.tail.rgev_choice import RgevChoice

Choice = RgevChoice | GpChoice
_MODEL_NAMES = {RgevChoice: "rGEV", GpChoice: "GP"}


def describe_goodness_of_fit(choice: Choice, wording: Wording) -> str:
    model, fitness = _MODEL_NAMES[type(choice)], choice.fitness
    if fitness is None:
        reason = wording(f"models.refusal.{choice.refusal}")
        return wording("models.no_fit", model=model, reason=reason)
    return describe_fitness(model, fitness, wording)


def describe_fitness(model: str, fitness: Fitness, wording: Wording) -> str:
    if fitness.fit:
        return wording("models.fit", model=model, departure=fitness.departure)
    return wording(
        "models.unfit",
        model=model,
        departure=fitness.departure,
        rank=fitness.rank,
        effect=wording(f"models.side.{fitness.side}"),
    )


def format_parameters(choice: Choice, wording: Wording) -> str:
    if choice.fit is None:
        return MISSING_VALUE
    return wording(f"models.{choice.fit.kind}.parameters", **vars(choice.fit))


def compose_rgev_section(choice: RgevChoice, reason: str, wording: Wording) -> list[Block]:
    def format_blocks(pair: tuple[int | None, int | None] | None) -> str | None:
        named_values = zip("nr", pair or (), strict=False)
        return (
            ", ".join(f"{name} = {wording.format_count(v)}" for name, v in named_values if v)
            or None
        )

    assignment = [wording(f"models.rgev.assignment.{choice.fit.blocks}")] if choice.fit else []
    return [
        Heading(wording("models.rgev.heading"), 2, "rgev"),
        Paragraph(" ".join([wording("models.rgev.rule"), *assignment])),
        Paragraph(
            _describe_decision(
                format_blocks(choice.automatic),
                format_blocks(choice.analyst),
                reason,
                choice,
                wording,
            )
        ),
        *_compose_candidates(choice, wording),
        *_compose_fit(choice, wording),
    ]


def compose_gp_section(choice: GpChoice, reason: str, wording: Wording) -> list[Block]:
    def format_threshold(value: float | None) -> str | None:
        return None if value is None else f"μ = {wording.format_rounded_score(value)}"

    scan = [Figure("gp_choice", wording("models.gp.scan"))] if choice.fit else []
    return [
        Heading(wording("models.gp.heading"), 2, "gp"),
        Paragraph(wording("models.gp.rule")),
        Paragraph(
            _describe_decision(
                format_threshold(choice.automatic),
                format_threshold(choice.analyst),
                reason,
                choice,
                wording,
            )
        ),
        *scan,
        *_compose_fit(choice, wording),
    ]


def _describe_decision(
    automatic: str | None, analyst: str | None, reason: str, choice: Choice, wording: Wording
) -> str:
    text = (
        wording("models.automatic", choice=automatic)
        if automatic
        else wording("models.none_passes")
    )
    key = "models.analyst" if choice.fit else "models.analyst_not_fitted"
    return f"{text} {wording(key, choice=analyst, reason=reason)}" if analyst else text


def _compose_candidates(choice: RgevChoice, wording: Wording) -> list[Block]:
    """Return a table with a row for each n and a column for each r."""
    if not choice.candidates:
        return []
    cells = {
        (c.n, c.r): wording(f"models.rgev.candidate.{c.reason}", departure=c.departure)
        for c in choice.candidates
    }
    r_values = sorted({c.r for c in choice.candidates})
    sizes = sorted({(c.n, c.m) for c in choice.candidates})
    rows = [
        [
            wording.format_count(n),
            wording.format_count(m),
            *(cells.get((n, r), MISSING_VALUE) for r in r_values),
        ]
        for n, m in sizes
    ]
    header = ["n", "m", *(f"r = {r}" for r in r_values)]
    return [Table(wording("models.rgev.candidates"), header, rows, align="r" * len(header))]


def _compose_fit(choice: Choice, wording: Wording) -> list[Block]:
    fit, intervals = choice.fit, choice.intervals
    if fit is None or intervals is None:
        return [Paragraph(describe_goodness_of_fit(choice, wording))]
    rows = []
    for name, symbol in (("mu", "μ"), ("sigma", "σ"), ("xi", "ξ")):
        if hasattr(fit, name):
            format_value = wording.format_rounded_score if name == "mu" else wording.format_number
            low, high = map(format_value, getattr(intervals, name) or (None, None))
            error = wording.format_number(getattr(fit, f"{name}_se"), 2)
            rows.append([symbol, format_value(getattr(fit, name)), error, f"[{low}; {high}]"])
    header = [
        wording(f"models.column.{key}", level=intervals.confidence)
        for key in ("parameter", "estimate", "error", "interval")
    ]
    notes = [describe_goodness_of_fit(choice, wording)]
    if fit.grouped:
        notes.append(wording("models.grouped"))
    if fit.end_point is not None:
        notes.append(wording("models.end_point", end=fit.end_point))
    return [
        Table(wording(f"models.{fit.kind}.estimates", **vars(fit)), header, rows),
        Paragraph(" ".join(notes)),
        Figure(f"{fit.kind}_diagnostics", wording(f"models.{fit.kind}.diagnostics")),
    ]
