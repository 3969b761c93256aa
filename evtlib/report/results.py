"""results.json of the FMR report: every number and conclusion that the report shows."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from evtlib.core.i18n import Wording
from evtlib.core.result import Result, build_frame
from evtlib.lr.chapter import LrChapter
from evtlib.report.analyst_section import AnalystSection
from evtlib.report.audit_results import Audit
from evtlib.report.blocks import Document
from evtlib.report.findings import Findings, derive_findings
from evtlib.scores.summary.model import FailureCount, FailureCounts, Reading
from evtlib.settings.schema import Settings
from evtlib.tail.bound.measured_coverage import MEASURED_COVERAGE, MeasuredCoverage
from evtlib.tail.evaluation.failure_rates import (
    FailureProportion,
    FailureRates,
    FailureUnit,
    add_attempt_rates,
    compute_rates_with_failures,
)
from evtlib.tail.evaluation.operating_points import OperatingPoint
from evtlib.tail.evaluation.results import Evaluation
from evtlib.tail.evaluation.test_size import SampleSizePlan, plan_test_size
from evtlib.tail.evaluation.verdict import RequirementVerdict
from evtlib.tail.gp_choice import GpChoice
from evtlib.tail.rgev_choice import RgevChoice

if TYPE_CHECKING:
    import pandas as pd

# The reasons for setting a row aside that mean that the matcher gave no usable score.
_FAILURE_REASONS = {"failure_code", "return_code", "no_score", "missing", "infinite"}


@dataclass(frozen=True, kw_only=True)
class FmrResults(Result):
    """The results of an FMR evaluation. Scores and thresholds are in the units of the input.

    Attributes
    ----------
    verdict
        The decision on the requirements; None if there are none.
    headline_text
        The main result in one sentence, in the report's language.
    format
        The version of this layout.
    kind
        The kind of report.
    accepted
        Whether the scores support an FMR claim.
    headline
        The operating point on page one.
    findings
        The conclusions on page one. Results written by evtlib 0.1.1 have none.
    settings
        The settings of the run.
    audit
        What was read, and the checks of the method's assumptions.
    failures
        FTE, FTA and their effect on the headline rates; None if no comparison failed.
    fmr
        The claim, its operating points and curves, the backtest and the strata.
    rgev, gp
        The model's candidates, the chosen fit and its intervals.
    test_size
        The size of a test that would show the required FMR, or else the headline bound, by
        counting.
    validation
        The coverage of the bound, as measured on real and simulated scores.
    lr
        The calibration to likelihood ratios, and its performance.
    analyst_sections
        The sections that the analyst added with `stage.add_to_report`.

    Examples
    --------
    With the path of an archived report:

    >>> import evtlib
    >>> text = (archive / "data" / "results.json").read_bytes()  # doctest: +SKIP
    >>> evtlib.FmrResults.from_json(text).findings.outcome  # doctest: +SKIP
    'supported'
    """

    verdict: RequirementVerdict | None = None
    headline_text: str = ""
    format: Literal[1] = 1
    kind: Literal["report"] = "report"
    accepted: bool
    headline: OperatingPoint | None
    findings: Findings | None = None
    settings: Settings
    audit: Audit
    failures: FailureRates | None
    fmr: Evaluation
    rgev: RgevChoice
    gp: GpChoice
    test_size: SampleSizePlan | None
    validation: MeasuredCoverage
    lr: LrChapter
    analyst_sections: list[AnalystSection] = field(default_factory=list)

    @property
    def choices(self) -> dict[str, RgevChoice | GpChoice]:
        """The two models' choices, by model name."""
        return {"rGEV": self.rgev, "GP": self.gp}

    def get_findings(self) -> Findings:
        """Return `findings`, derived now if the stored results have none."""
        return self.findings or derive_findings(
            self.settings, self.audit, self.fmr, self.gp, self.failures
        )

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each operating point."""
        return build_frame(self.fmr.table.points)

    def compose_report(self) -> Document:
        """Return the FMR report's content."""
        from evtlib.report.fmr_report import compose_fmr_report  # it imports this module

        return compose_fmr_report(self)


def build_fmr_results(
    settings: Settings, audit: Audit, fmr: Evaluation, rgev: RgevChoice, gp: GpChoice, lr: LrChapter
) -> FmrResults:
    """Combine the stages' results, and derive the report's conclusions from them.

    Parameters
    ----------
    settings : Settings
        The settings of the run.
    audit, fmr, rgev, gp, lr : Audit, Evaluation, RgevChoice, GpChoice, LrChapter
        The results of notebooks 01, 04, 02, 03 and 05.

    Returns
    -------
    FmrResults
        The arguments, with the findings, the effect of failed comparisons, and the size of a test
        that would show the headline bound by counting.

    Examples
    --------
    In notebook 06, after the earlier stages' results are loaded:

    >>> evtlib.build_fmr_results(stage.settings, audit, fmr, rgev, gp, lr)  # doctest: +SKIP
    """
    from evtlib.report.chapters.summary import describe_headline  # it imports this module

    headline, failures = fmr.table.headline_point, _compute_failure_rates(audit.reading, fmr)
    bound = (headline.target or headline.claim.upper) if headline and headline.claim else None
    bound, confidence = fmr.table.required or bound, fmr.claim.confidence
    results = FmrResults(
        verdict=fmr.verdict,
        accepted=fmr.claim.accepted,
        headline=headline,
        findings=derive_findings(settings, audit, fmr, gp, failures),
        settings=settings,
        audit=audit,
        failures=failures,
        fmr=fmr,
        rgev=rgev,
        gp=gp,
        test_size=plan_test_size(bound, confidence=confidence) if bound and bound < 1 else None,
        validation=MEASURED_COVERAGE,
        lr=lr,
    )
    return replace(results, headline_text=describe_headline(results, Wording(settings.language)))


def _compute_failure_rates(reading: Reading, fmr: Evaluation) -> FailureRates | None:
    failed = [item for item in reading.set_aside if item.reason in _FAILURE_REASONS]
    rates = compute_rates_with_failures(
        fmr.table,
        nonmated=reading.nonmated,
        mated=reading.mated,
        failed_nonmated=sum(item.rows for item in failed if item.mated is False),
        failed_mated=sum(item.rows for item in failed if item.mated is True),
    )
    if rates is None:
        return None

    def select_count(*options: tuple[FailureCount | None, FailureUnit]) -> FailureProportion | None:
        for count, unit in options:
            if count and count.total:
                confidence = fmr.claim.confidence
                return FailureProportion.from_counts(count.failed, count.total, unit, confidence)
        return None

    by_id, failed_count = reading.failures or FailureCounts(), rates.mated + rates.nonmated
    by_comparison = FailureCount(failed_count, failed_count + reading.mated + reading.nonmated)
    fte = select_count((by_id.ref_subjects, "subjects"), (by_id.ref_samples, "samples"))
    fta = select_count(
        (by_id.probe_samples, "samples"),
        (by_id.probe_subjects, "subjects"),
        (by_comparison, "comparisons"),
    )
    assert fta is not None
    return add_attempt_rates(rates, fmr.table.headline_point, fte, fta)
