"""The test plan: how many subjects and samples a requirement needs (clause 5.2)."""

import math
from dataclasses import dataclass, field
from typing import Literal

from evtlib.core.i18n import Wording
from evtlib.core.result import Result
from evtlib.report.analyst_section import AnalystSection
from evtlib.report.blocks import (
    Block,
    Document,
    Figure,
    Heading,
    Paragraph,
    Table,
    Verdict,
    render_text,
)
from evtlib.report.chapters.analyst import compose_analyst_chapter
from evtlib.report.chapters.identity import build_identification, build_signatures
from evtlib.report.chapters.reading import build_reading_blocks
from evtlib.scores.summary.model import Reading
from evtlib.settings.schema import Settings
from evtlib.tail.planning.results import SampleSizePlan, Simulated, Size

_HIGH_FNMR = 0.1  # a plan for an FMR alone warns of a higher FNMR


@dataclass(frozen=True, kw_only=True)
class PlanResults(Result):
    """The results of a test plan. Thresholds are in the units of the input.

    Attributes
    ----------
    format
        The version of this layout.
    kind
        The kind of report.
    verdict
        Always null: a plan judges no requirement.
    headline_text
        The conclusion on page one, in the report's language.
    accepted
        Whether the plan recommends a size.
    settings
        The settings of the run.
    pilot
        How the pilot scores were read.
    plan
        The test sizes by each method.
    analyst_sections
        The sections that the analyst added.

    Examples
    --------
    >>> import evtlib
    >>> from evtlib.settings.schema import Settings
    >>> path = "data/demo/scores.parquet"
    >>> settings, pilot = Settings(scores={"file": path}), evtlib.read_scores(path).reading
    >>> text = evtlib.build_plan_results(settings, pilot, evtlib.plan_test_size(1e-6)).to_json()
    >>> evtlib.PlanResults.from_json(text).plan.rule_of_three.comparisons
    3688880
    """

    format: Literal[1] = 1
    kind: Literal["plan"] = "plan"
    verdict: None = None
    headline_text: str = ""
    accepted: bool
    settings: Settings
    pilot: Reading
    plan: SampleSizePlan
    analyst_sections: list[AnalystSection] = field(default_factory=list)

    def compose_report(self) -> Document:
        """Return the test plan's content."""
        return compose_plan_report(self)

    def describe_conclusion(self) -> str:
        """Return the conclusion on page one as plain text."""
        return render_text([_build_conclusion(self, Wording(self.settings.language))])


def build_plan_results(settings: Settings, pilot: Reading, plan: SampleSizePlan) -> PlanResults:
    """Combine a test plan with its inputs.

    Parameters
    ----------
    settings : Settings
        The settings of the run.
    pilot : Reading
        How the pilot scores were read.
    plan : SampleSizePlan
        The result of `plan_test_size`.

    Returns
    -------
    PlanResults
        The argument of `Stage.publish`.

    Examples
    --------
    >>> import evtlib
    >>> from evtlib.settings.schema import Settings
    >>> path = "data/demo/scores.parquet"
    >>> settings, pilot = Settings(scores={"file": path}), evtlib.read_scores(path).reading
    >>> evtlib.build_plan_results(settings, pilot, evtlib.plan_test_size(1e-6)).accepted
    False
    """
    return PlanResults(
        headline_text=_describe_headline(plan, Wording(settings.language)),
        accepted=plan.extrapolation is not None,
        settings=settings,
        pilot=pilot,
        plan=plan,
    )


def compose_plan_report(results: PlanResults) -> Document:
    settings, plan = results.settings, results.plan
    wording = Wording(settings.language)
    blocks: list[Block] = [
        *build_identification(settings.description, wording),
        _build_conclusion(results, wording),
        *_compose_simulations(plan, wording),
        *_compose_counting_rules(plan, wording),
        Heading(wording("plan.pilot")),
        *build_reading_blocks(results.pilot, wording),
        *compose_analyst_chapter(results.analyst_sections, wording),
        *build_signatures(settings.description, wording),
    ]
    return Document(wording("plan.title"), wording("plan.subtitle"), settings.language, blocks)


def _describe_headline(plan: SampleSizePlan, wording: Wording) -> str:
    key = "plan.requirement.both" if plan.target_fnmr else "plan.requirement.fmr"
    return wording(
        f"plan.headline.{'planned' if plan.extrapolation else plan.outcome or 'not_simulated'}",
        requirement=wording(key, fmr=plan.target, fnmr=plan.target_fnmr),
        power=plan.power,
        subjects=plan.extrapolation and plan.extrapolation.subjects,
    )


def _build_conclusion(results: PlanResults, wording: Wording) -> Verdict:
    plan, lines = results.plan, []
    if row := plan.recommended:
        lines.append(_describe_protocol(row.size, results.pilot, wording))
        lines += [wording("plan.alternative", **vars(other.size)) for other in plan.alternatives]
        if row.fnmr is None:
            lines.append(wording("plan.no_mated", threshold=row.threshold))
        else:
            forecast = [wording("plan.forecast", threshold=row.threshold, fnmr=row.fnmr)]
            if plan.target_fnmr is None and row.fnmr > _HIGH_FNMR:
                forecast.append(wording("plan.fnmr_not_required"))
            lines.append(" ".join(forecast))
    elif plan.unlimited:
        lines.append(wording("plan.unlimited", **vars(plan.unlimited), level=plan.confidence))
        lines.append(wording(f"plan.advice.{plan.outcome}", chance=plan.unlimited.chance))
    elif plan.refusal:
        lines.append(wording(f"plan.refusal.{plan.refusal}"))
    if plan.pilot_extrapolated is False:
        lines.append(wording("plan.not_extrapolated"))
    return Verdict(_describe_headline(plan, wording), lines, "neutral" if row else "bad")


def _describe_protocol(size: Size, pilot: Reading, wording: Wording) -> str:
    sentences = [wording("plan.comparisons" if size.mated else "plan.nonmated", **vars(size))]
    if pilot.subjects is None:
        return " ".join([*sentences, wording("plan.protocol.no_ids")])
    if pilot.samples:
        key, count = "plan.protocol.samples", pilot.samples / pilot.subjects
    elif pilot.mated == pilot.subjects:
        key, count = "plan.protocol.samples", 2
    else:
        key, count = "plan.protocol.per_pair", size.comparisons / math.comb(size.subjects, 2)
    return " ".join([wording(key, count=wording.format_number(count, 2)), *sentences])


def _compose_simulations(plan: SampleSizePlan, wording: Wording) -> list[Block]:
    if not plan.simulated:
        return []

    def format_row(row: Simulated) -> list[str]:
        size = row.size
        return [
            wording.format_count(size.subjects),
            wording.format_count(size.samples) if size.samples else wording("plan.as_pilot"),
            *map(wording.format_count, (size.comparisons, size.mated)),
            wording(
                "plan.passed", passed=round(row.reached * count_runs(row)), runs=count_runs(row)
            ),
            wording.format_number(row.threshold, 5),
            wording.format_proportion(row.fnmr),
        ]

    def count_runs(row: Simulated) -> int:
        return row.runs or plan.runs

    rows = [*plan.simulated, *plan.alternatives]
    keys = ("subjects", "samples", "comparisons", "mated", "passed", "threshold", "fnmr")
    return [
        Heading(wording("plan.simulated")),
        Figure("plan", wording("plan.figure")),
        Table(
            wording("plan.simulated_table"),
            [wording(f"plan.column.{key}") for key in keys],
            list(map(format_row, rows)),
            align="r" * len(keys),
            bold_rows=[index for index, row in enumerate(rows) if row is plan.recommended],
        ),
        Paragraph(wording("plan.method", level=plan.confidence, power=plan.power), small=True),
    ]


def _compose_counting_rules(plan: SampleSizePlan, wording: Wording) -> list[Block]:
    sizes = {"rule_of_three": plan.rule_of_three, "rule_of_thirty": plan.rule_of_thirty}
    rows = [
        [wording(f"plan.{rule}"), *map(wording.format_count, (size.comparisons, size.subjects))]
        for rule, size in sizes.items()
    ]
    if subjects := plan.fnmr_rule_of_three:
        rows.append([wording("plan.fnmr_rule"), *map(wording.format_count, (None, subjects))])
    header = [wording(f"plan.column.{key}") for key in ("rule", "comparisons", "subjects")]
    factor = plan.rule_of_three.comparisons * plan.target
    return [
        Heading(wording("plan.counting")),
        Table(wording("plan.counting_table"), header, rows),
        Paragraph(wording("plan.rules", factor=factor, level=plan.confidence), small=True),
    ]
