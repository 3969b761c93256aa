"""The chapter on the data: what was read, and whether the assumptions of annex А.1 hold."""

from collections.abc import Iterable, Mapping, Sequence

from evtlib.core.i18n import Wording
from evtlib.report.audit_results import Audit
from evtlib.report.blocks import Block, Figure, Heading, Paragraph, Table
from evtlib.report.chapters.reading import build_reading_blocks
from evtlib.scores.audit import ClassStatistics
from evtlib.scores.codes import format_code
from evtlib.tail.bound.assumptions import AssumptionChecks
from evtlib.tail.bound.dependence import Dependence, PairShare
from evtlib.tail.bound.second_peak import SecondPeak
from evtlib.tail.evaluation.homogeneity import HomogeneityTest

_MAX_LISTED_PAIRS = 5  # unless a few subjects dominate the tail
_MAX_LISTED_SUBJECTS = 5
_MIN_PRINTED_P_VALUE = 1e-4


def compose_data_chapter(audit: Audit, wording: Wording) -> list[Block]:
    return [
        Heading(wording("data.heading"), label="data"),
        *build_reading_blocks(audit.reading, wording),
        *_compose_class_statistics(audit, wording),
        Heading(wording("data.assumptions.heading"), 2, "assumptions"),
        build_assumptions_table(audit.premises, wording),
        Heading(wording("data.tail.heading"), 2, "tail"),
        *build_tail_blocks(audit.premises, wording),
        *_compose_drift(audit.drift, wording),
    ]


def build_tail_blocks(checks: AssumptionChecks, wording: Wording) -> list[Block]:
    """Return any second peak, and the subjects who occur most often in the tail."""
    return [
        *_compose_second_peak(checks, wording),
        *_compose_dependence(checks.dependence, wording),
    ]


def get_assumption_values(checks: AssumptionChecks) -> dict[str, object]:
    return vars(checks) | (vars(checks.dependence) if checks.dependence else {})


def build_assumptions_table(checks: AssumptionChecks, wording: Wording) -> Table:
    values = get_assumption_values(checks)
    rows = [
        [
            wording(f"data.assumptions.{name}.name"),
            wording(f"data.assumptions.{name}.{getattr(checks, name)}", **values),
        ]
        for name in ("spread", "thinning", "independence")
    ]
    header = [wording("data.assumptions.assumption"), wording("data.assumptions.verdict")]
    return Table(wording("data.assumptions.caption"), header, rows, align="ll")


def format_subject_codes(codes: Iterable[int]) -> str:
    return ", ".join(format_code(code, "S") for code in codes)


def format_peak_location(peak: SecondPeak, wording: Wording) -> str:
    low, high = peak.range
    return wording("data.peak.at" if low == high else "data.peak.between", low=low, high=high)


def describe_homogeneity_test(
    comparison: HomogeneityTest, key_prefix: str, wording: Wording
) -> str:
    """Return the outcome of a test between groups or visits, in the phrases under `key_prefix`."""
    if comparison.p_value is None:
        return wording(f"{key_prefix}.untested")
    outcome = "differ" if comparison.differ else "no_difference"
    p_key = "data.p_below_limit" if comparison.p_value < _MIN_PRINTED_P_VALUE else "data.p"
    p = wording(p_key, p=comparison.p_value)
    return wording(f"{key_prefix}.{outcome}", p=p, threshold=comparison.threshold)


def _compose_class_statistics(audit: Audit, wording: Wording) -> list[Block]:
    if not audit.spreads:
        return []
    table = build_statistics_table(audit.spreads, wording)
    return [table, Figure("histograms", wording("data.histograms"))]


def build_statistics_table(by_class: Mapping[str, ClassStatistics], wording: Wording) -> Table:
    rows = [
        [
            wording(f"data.class.{name}"),
            *map(
                wording.format_rounded_score,
                (statistics.range[0], statistics.median, statistics.range[1]),
            ),
            "≥ " * (statistics.rows < statistics.total) + wording.format_count(statistics.distinct),
            wording.format_proportion(statistics.tied),
        ]
        for name, statistics in by_class.items()
    ]
    keys = ("class", "lowest", "median", "highest", "distinct", "tied")
    header = [wording(f"data.rows.{key}") for key in keys]
    return Table(wording("data.statistics"), header, rows)


def _compose_second_peak(checks: AssumptionChecks, wording: Wording) -> list[Block]:
    peak = checks.second_peak
    if peak is None:
        return [Paragraph(wording("data.peak.none"))] if checks.thinning != "unknown" else []
    description = Paragraph(
        wording(
            f"data.peak.{peak.kind}",
            scores=peak.scores,
            location=format_peak_location(peak, wording),
        )
    )
    if peak.pairs:
        return [description, _build_pairs_table(wording("data.peak.pairs"), peak.pairs, wording)]
    return [
        description,
        Paragraph(wording("data.peak.no_ids", scores=_format_scores(peak.highest, wording))),
    ]


def _format_scores(scores: Iterable[float], wording: Wording) -> str:
    return "; ".join(dict.fromkeys(map(wording.format_rounded_score, scores)))


def _compose_dependence(dependence: Dependence | None, wording: Wording) -> list[Block]:
    if dependence is None:
        return [Paragraph(wording("data.tail.no_ids"))]
    if not dependence.top_subjects:
        return []
    subject_list = "; ".join(
        f"{format_subject_codes([share.subject])} ({wording.format_count(share.scores)})"
        for share in dependence.top_subjects[:_MAX_LISTED_SUBJECTS]
    )
    text = Paragraph(wording("data.tail.subjects", subject_list=subject_list, **vars(dependence)))
    pairs = dependence.top_pairs[: None if dependence.concentrated else _MAX_LISTED_PAIRS]
    caption = wording("data.tail.pairs", top=dependence.top)
    return [text, _build_pairs_table(caption, pairs, wording)] if pairs else [text]


def _build_pairs_table(caption: str, pairs: Sequence[PairShare], wording: Wording) -> Table:
    header = [wording(f"data.tail.column.{key}") for key in ("pair", "scores", "highest")]
    rows = [
        [
            format_subject_codes(pair.subjects),
            wording.format_count(pair.scores),
            wording.format_rounded_score(pair.highest),
        ]
        for pair in pairs
    ]
    return Table(caption, header, rows)


def _compose_drift(drift: HomogeneityTest | None, wording: Wording) -> list[Block]:
    if drift is None:
        return []
    return [
        Heading(wording("data.visits.heading"), 2),
        Paragraph(describe_homogeneity_test(drift, "data.visits", wording)),
        Figure("visits", wording("data.visits.figure")),
    ]
