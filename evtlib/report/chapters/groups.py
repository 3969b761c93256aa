"""The chapter on groups and their differentials (clause 5.1)."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context

from evtlib.core.i18n import MISSING_VALUE, Wording
from evtlib.report.blocks import Block, Figure, Heading, Paragraph, Table
from evtlib.report.chapters.data import describe_homogeneity_test
from evtlib.report.chapters.rate_formats import format_bound, format_fnmr
from evtlib.report.results import FmrResults
from evtlib.tail.evaluation.differentials import Differential, GroupRate, Ratio
from evtlib.tail.evaluation.operating_points import Rate
from evtlib.tail.evaluation.strata import Strata, Stratum

_MIN_PRINTED_RATIO = 0.01
_EXTRAPOLATED_MARK = "†"


def compose_groups_chapter(results: FmrResults, wording: Wording) -> list[Block]:
    factors = results.fmr.factors
    if not factors:
        return []
    blocks: list[Block] = [
        Heading(wording("groups.heading"), label="groups"),
        Paragraph(wording("groups.introduction", level=results.fmr.claim.confidence)),
    ]
    if any(factor.matrix for factor in factors):
        blocks.append(Paragraph(wording("groups.within_and_between")))
    blocks.append(Paragraph(wording("groups.method"), small=True))
    for index, factor in enumerate(factors):
        blocks += build_factor_blocks(factor, wording, index)
    return blocks


def build_factor_blocks(factor: Strata, wording: Wording, index: int = 0) -> list[Block]:
    """Return the section on one factor, whose figures are those of `draw_factor` for `index`."""
    blocks: list[Block] = [
        Heading(wording("groups.factor", name=factor.name), level=2),
        Paragraph(describe_group_tests(factor, wording)),
    ]
    if factor.estimated_differentials:
        caption = wording("groups.figure", level=factor.confidence)
        blocks.append(Figure(f"group_ratios_{index}", caption))
    if fmr := factor.fmr:
        blocks.append(_build_fmr_table(factor, fmr, wording))
        if any(rate and rate.basis != "counted" for rate in [fmr.whole, *fmr.rates]):
            blocks.append(Paragraph(wording("groups.no_match_note"), small=True))
    if factor.fnmr:
        blocks.append(_build_fnmr_table(factor, factor.fnmr, wording))
    if factor.estimated_differentials:
        blocks.append(_build_measures_table(factor, wording))
    if factor.matrix:
        blocks.append(Figure(f"group_matrix_{index}", wording("groups.matrix_figure")))
    if factor.fmr and factor.comparison and factor.comparison.differ:
        blocks.append(_build_thresholds_table(factor, wording))
    return blocks


def describe_group_tests(factor: Strata, wording: Wording) -> str:
    """Return the outcomes of the tests of equal FMRs and equal FNMRs."""
    tests = {"groups.fmr_test": factor.comparison, "groups.fnmr_test": factor.fnmr_comparison}
    sentences = [describe_homogeneity_test(t, key, wording) for key, t in tests.items() if t]
    return " ".join(sentences) or wording("groups.nothing_to_compare")


def describe_group_differences(factors: list[Strata], headline: int, wording: Wording) -> list[str]:
    """Return page one's sentences: for each rate that differs, the factors and the worst group."""
    sentences = []
    if differing := [f for f in factors if f.comparison and f.comparison.differ]:
        text = wording("groups.summary.fmr", factors=", ".join(f.name for f in differing))
        groups = [f.groups[f.worst] for f in differing if f.worst is not None]
        bounds = [
            (claim.upper, group.label)
            for group in groups
            if (claim := group.points[headline].claim) and claim.upper
        ]
        if bounds:
            bound, label = max(bounds)
            text += " " + wording("groups.summary.worst_fmr", bound=bound, label=label)
        sentences.append(text)
    if differing := [f for f in factors if f.fnmr_comparison and f.fnmr_comparison.differ]:
        rates = [
            (rate.value or 0.0, label)
            for test in filter(None, (f.fnmr_comparison for f in differing))
            for rate, label in zip(test.rates, test.labels, strict=True)
        ]
        (lowest, best), (highest, worst) = min(rates), max(rates)
        sentences.append(
            wording(
                "groups.summary.fnmr",
                factors=", ".join(f.name for f in differing),
                lowest=wording.format_proportion(lowest),
                highest=wording.format_proportion(highest),
                best=best,
                worst=worst,
            )
        )
    return sentences


def _list_rows(
    factor: Strata, result: Differential
) -> list[tuple[str, Stratum, GroupRate | None, Ratio | None]]:
    return list(zip(factor.short_labels, factor.groups, result.rates, result.ratios, strict=True))


def _build_fmr_table(factor: Strata, result: Differential, wording: Wording) -> Table:
    rows = []
    for label, group, rate, ratio in _list_rows(factor, result):
        point = next((p for p in group.points if p.threshold == result.threshold), None)
        matches = point.false_matches if point else None
        rows.append(
            [
                wording("groups.across") if group.is_across else label,
                *map(wording.format_count, (group.subjects, group.comparisons, matches)),
                _format_fmr(rate, wording),
                _format_group_bound(group, result.threshold, wording),
                _format_ratio(ratio, wording),
            ]
        )
    counts = map(wording.format_count, (result.whole.comparisons, result.whole.errors))
    rows.append([wording("groups.whole"), "", *counts, _format_fmr(result.whole, wording), "", ""])
    keys = ("group", "subjects", "nonmated", "matches", "fmr", "bound", "ratio_interval")
    return Table(
        wording("groups.fmr_table", threshold=result.threshold),
        [wording(f"groups.column.{key}", level=factor.confidence) for key in keys],
        rows,
        bold_rows=[] if factor.worst is None else [factor.worst],
    )


def _build_fnmr_table(factor: Strata, result: Differential, wording: Wording) -> Table:
    def format_rate(rate: GroupRate | None) -> list[str]:
        if rate is None:
            return ["0", MISSING_VALUE, MISSING_VALUE]
        counts = map(wording.format_count, (rate.comparisons, rate.errors))
        return [*counts, format_fnmr(Rate(rate.value, rate.lower, rate.upper), wording)]

    rows = [
        [label, *format_rate(rate), _format_ratio(ratio, wording)]
        for label, group, rate, ratio in _list_rows(factor, result)
        if not group.is_across
    ]
    keys = ("group", "mated", "non_matches", "fnmr_interval", "ratio_interval")
    return Table(
        wording("groups.fnmr_table", threshold=result.threshold),
        [wording(f"groups.column.{key}", level=factor.confidence) for key in keys],
        [*rows, [wording("groups.whole"), *format_rate(result.whole), ""]],
        bold_rows=[] if factor.worst_fnmr is None else [factor.worst_fnmr],
    )


def _build_measures_table(factor: Strata, wording: Wording) -> Table:
    rows = [
        [
            wording("groups.fnmr" if name == "fnmr" else "groups.fmr"),
            wording.format_score(result.threshold),
            wording.format_field(result.max_over_geomean, ".2f"),
            wording.format_field(result.gini, ".2f"),
        ]
        for name, result in factor.estimated_differentials.items()
    ]
    keys = ("rate", "threshold", "max_over_geomean", "gini")
    header = [wording(f"groups.column.{key}") for key in keys]
    return Table(wording("groups.measures_table"), header, rows)


def _build_thresholds_table(factor: Strata, wording: Wording) -> Table:
    groups = [group for group in factor.groups if not group.is_across]
    thresholds = max(([point.threshold for point in group.points] for group in groups), key=len)
    rows = [
        [label, *(_format_group_bound(group, value, wording) for value in thresholds)]
        for label, group in zip(factor.short_labels, groups, strict=False)
    ]
    header = [wording("groups.column.group"), *map(wording.format_score, thresholds)]
    return Table(wording("groups.thresholds_table"), header, rows)


def _format_group_bound(group: Stratum, threshold: float, wording: Wording) -> str:
    if group.refusal:
        return wording(f"groups.refusal.{group.refusal}")
    return format_bound(
        next((p.claim for p in group.points if p.threshold == threshold), None), wording
    )


def _format_fmr(rate: GroupRate | None, wording: Wording) -> str:
    if rate is None:
        return MISSING_VALUE
    return wording.format_rate(rate.value) + _EXTRAPOLATED_MARK * (rate.basis == "extrapolated")


def _format_ratio(ratio: Ratio | None, wording: Wording) -> str:
    """Format a ratio and its limits, which are rounded outwards."""
    if ratio is None:
        return MISSING_VALUE
    lower = ratio.lower if ratio.lower >= _MIN_PRINTED_RATIO else 0.0

    def format_rounded(number: float, rounding: str) -> str:
        digits = 3 if number >= 1 else 2
        rounded = Context(digits, rounding).create_decimal(f"{number:.9g}")
        return wording.format_number(float(rounded))

    estimate = (
        MISSING_VALUE if ratio.value is None else format_rounded(ratio.value, ROUND_HALF_EVEN)
    )
    limits = f"{format_rounded(lower, ROUND_FLOOR)}; {format_rounded(ratio.upper, ROUND_CEILING)}"
    return f"{estimate} [{limits}]".replace(" ", "\N{NO-BREAK SPACE}")
