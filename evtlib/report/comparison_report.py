"""The report that compares several systems on the same comparisons."""

from dataclasses import dataclass, field
from typing import Literal

from evtlib.comparison.gate import GateVerdict, apply_gate
from evtlib.comparison.systems import MIN_SUBJECT_COUNT, SystemComparison
from evtlib.core.i18n import Wording
from evtlib.core.result import Result
from evtlib.report.analyst_section import AnalystSection
from evtlib.report.blocks import Block, Bullets, Document, Figure, Heading, Paragraph, Verdict
from evtlib.report.chapters import comparison as tables
from evtlib.report.chapters.analyst import compose_analyst_chapter
from evtlib.report.chapters.identity import build_identification, build_signatures
from evtlib.report.chapters.reading import build_reading_blocks
from evtlib.report.chapters.summary import TONES
from evtlib.report.chapters.verdict import format_decision, get_decision_key
from evtlib.settings.schema import Settings

Caution = Literal["unpaired", "no_subjects", "few_subjects", "unsupported_fmr"]


@dataclass(frozen=True, kw_only=True)
class ComparisonResults(Result):
    """The results of a comparison of systems.

    Attributes
    ----------
    verdict
        The regression gate's verdict, if the settings state a margin.
    headline_text
        The result at the headline FMR, in a sentence for each system.
    format
        The version of this layout.
    kind
        The kind of report.
    accepted
        Whether the test is large enough to give an interval for a difference.
    cautions
        The conditions that qualify the result.
    settings
        The settings of the run.
    comparison
        The systems' rates and their differences.
    analyst_sections
        What the analyst's notebooks added.
    """

    verdict: GateVerdict | None
    headline_text: str
    format: Literal[1] = 1
    kind: Literal["comparison"] = "comparison"
    accepted: bool
    cautions: list[Caution]
    settings: Settings
    comparison: SystemComparison
    analyst_sections: list[AnalystSection] = field(default_factory=list)

    def compose_report(self) -> Document:
        """Return the report's content."""
        wording = Wording(self.settings.language)
        blocks: list[Block] = [
            *build_identification(self.settings.description, wording),
            *_compose_summary(self, wording),
            *_compose_results(self, wording),
            *_compose_data(self.comparison, wording),
            Heading(wording("compare.method_heading")),
            Paragraph(wording("compare.method")),
            *compose_analyst_chapter(self.analyst_sections, wording),
            *build_signatures(self.settings.description, wording),
        ]
        title, subtitle = wording("compare.title"), wording("compare.subtitle")
        return Document(title, subtitle, self.settings.language, blocks)


def build_comparison_results(settings: Settings, comparison: SystemComparison) -> ComparisonResults:
    """Apply the settings' margin to a comparison, and draw the report's conclusions.

    Parameters
    ----------
    settings : Settings
        The settings of the run.
    comparison : SystemComparison
        The result of `compare_systems`.

    Returns
    -------
    ComparisonResults
        The argument of `stage.publish`.

    Examples
    --------
    >>> import evtlib
    >>> from evtlib.settings.schema import Settings
    >>> settings = Settings(scores={"file": "data/demo/scores.parquet"}, compare={"margin": 0.02})
    >>> scores = evtlib.read_scores(settings.scores)
    >>> comparison = evtlib.compare_systems({"v1": scores, "v2": scores}, fmr=[1e-3])
    >>> evtlib.build_comparison_results(settings, comparison).verdict.result
    'PASS'
    """
    margin, wording = settings.compare.margin, Wording(settings.language)
    applies: dict[Caution, object] = {
        "unpaired": any(s.unpaired_mated + s.unpaired_nonmated for s in comparison.systems),
        "no_subjects": comparison.overlap.subjects is None,
        "few_subjects": comparison.mated_subjects < MIN_SUBJECT_COUNT,
        "unsupported_fmr": comparison.unsupported_fmr,
    }
    return ComparisonResults(
        verdict=None if margin is None else apply_gate(comparison, margin),
        headline_text=" ".join(_describe_headline(comparison, wording)),
        accepted=bool(comparison.systems[0].points) and not applies["few_subjects"],
        cautions=[caution for caution, condition in applies.items() if condition],
        settings=settings,
        comparison=comparison,
    )


def _describe_headline(comparison: SystemComparison, wording: Wording) -> list[str]:
    baseline, *others = comparison.systems
    return [
        wording(
            f"compare.headline.{point.difference.conclusion}",
            target=point.target,
            name=system.name,
            baseline=baseline.name,
            fnmr=wording.format_percent(point.fnmr, 3),
            baseline_fnmr=wording.format_percent(baseline.points[comparison.headline].fnmr, 3),
        )
        for system in others
        for point in system.points[comparison.headline :][:1]
        if point.difference
    ] or [wording("compare.no_points")]


def _compose_summary(results: ComparisonResults, wording: Wording) -> list[Block]:
    comparison, verdict, overlap = results.comparison, results.verdict, results.comparison.overlap
    counts = {"mated": overlap.mated, "nonmated": overlap.nonmated}
    scope = wording("compare.scope", baseline=comparison.systems[0].name, **counts)
    if verdict:
        margin = wording.format_number(100 * verdict.margin)
        rule = wording("compare.rule", level=comparison.confidence, margin=margin)
        title = wording(f"compare.verdict.{get_decision_key(verdict.result)}")
        badge = format_decision(verdict.result, wording)
        box = Verdict(title, [rule, scope], TONES[verdict.result], badge)
    else:
        box = Verdict(results.headline_text, [scope])
    targets = "; ".join(map(wording.format_rate, comparison.unsupported_fmr))
    cautions = [wording(f"compare.caution.{name}", targets=targets) for name in results.cautions]
    return [
        box,
        *([tables.build_gate_table(verdict, wording)] if verdict and verdict.checks else []),
        *([Bullets(cautions)] if cautions else []),
        Figure("det_curves", wording("compare.det_figure")),
    ]


def _compose_results(results: ComparisonResults, wording: Wording) -> list[Block]:
    comparison = results.comparison
    if not comparison.systems[0].points:
        return []
    return [
        Heading(wording("compare.results")),
        tables.build_difference_table(comparison, wording),
        Figure("differences", wording("compare.difference_figure", level=comparison.confidence)),
        tables.build_rates_table(comparison, wording),
    ]


def _compose_data(comparison: SystemComparison, wording: Wording) -> list[Block]:
    overlap = comparison.overlap
    sentences = [wording(f"compare.overlap.{overlap.matched_by}")]
    if overlap.subjects:
        sentences.append(wording("compare.overlap.subject_count", subjects=overlap.subjects))
    blocks: list[Block] = [
        Heading(wording("compare.data")),
        Paragraph(" ".join(sentences)),
        tables.build_overlap_table(comparison, wording),
    ]
    for system, reading in zip(comparison.systems, overlap.readings, strict=True):
        blocks.append(Heading(wording("compare.reading", name=system.name), level=2))
        blocks += build_reading_blocks(reading, wording)
    return blocks
