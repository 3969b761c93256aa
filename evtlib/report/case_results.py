"""The results of a forensic case: every number and conclusion that its report states."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Literal

from evtlib.core.i18n import Wording
from evtlib.core.result import Result
from evtlib.lr.case.anchoring import Anchor
from evtlib.lr.case.casework import Case, Casework, CitedValidation
from evtlib.lr.case.finding import Finding
from evtlib.lr.case.refusal import Refusal, get_score_range
from evtlib.lr.case.sensitivity import Sensitivity
from evtlib.lr.case.validation import CaseValidation, TestedGroup
from evtlib.report.analyst_section import AnalystSection
from evtlib.report.blocks import Document
from evtlib.report.excerpts import Excerpt
from evtlib.scores.summary.model import Reading
from evtlib.settings.schema import Settings

Caution = Literal[
    "at_bound",
    "disputed",
    "overstated",
    "unvalidated",
    "no_criteria",
    "subjects_unknown",
    "direction_assumed",
]
Section = Literal["conclusion", "calibration", "validation", "sensitivity"]


@dataclass(frozen=True)
class CaseScores(Result):
    """The metadata of a case's stored scores.

    Attributes
    ----------
    reading
        How the score files were read.
    anchor
        The codes of the suspect and of the reference sample.
    with_questioned
        The number of non-mated rows that were dropped as they involve a questioned sample.
    score_range
        The lowest and highest usable score in the files.
    proxies
        The codes of the subjects that are taken as the suspect in validation.
    """

    reading: Reading
    anchor: Anchor
    with_questioned: int
    score_range: tuple[float, float] | None = None
    proxies: list[int] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class CaseResults(Result):
    """The contents of a case's results.json. `build_case_results` creates it.

    Attributes
    ----------
    verdict
        Always null: a case has no requirement to meet.
    headline_text
        The conclusion in one sentence.
    format
        The version of the file format.
    kind
        The kind of report.
    accepted
        Whether an LR is reported.
    settings
        The settings, with ids redacted.
    software_version
        The version of evtlib.
    scores
        The score of each questioned sample.
    score_range
        The lowest and highest score of known origin.
    reading
        How the score files were read; None if the calibration is a validated one.
    cited_validation
        The validation archive whose calibration is used, if any.
    with_questioned
        The number of non-mated rows that were dropped as they involve a questioned sample.
    mated, nonmated
        The number of training scores.
    subject_count
        The number of people, besides the suspect, in the non-mated training scores, if known.
    finding
        The LR of the first questioned sample; None if the case is refused.
    further_findings
        The LRs of the other questioned samples.
    sensitivity
        The first LR under changes to the procedure.
    further_sensitivities
        The same for the other questioned samples.
    validation
        The performance on held-out scores. Each must pass.
    validated_on
        The validation that is plotted: one that fails, or else the last.
    refusal
        Why no LR is reported.
    cautions
        The cautions that the report prints beside the LR.
    disputed_samples
        The numbers, from 1, of the questioned samples that the caution "disputed" is about.
    analyst_sections
        The sections that the analyst added.

    Examples
    --------
    >>> import pathlib, tempfile, evtlib
    >>> from evtlib.pipeline.case_data import Settings, write_case
    >>> directory = pathlib.Path(tempfile.mkdtemp())
    >>> evtlib.simulate_comparisons(5, 4).to_pandas().to_parquet(directory / "scores.parquet")
    >>> case = dict(score=0.5, hp="A", hd="B", scheme="suspect", suspect="sim0000", questioned="q")
    >>> settings = Settings(scores={"file": directory / "scores.parquet"}, case=case)
    >>> ids = write_case(settings.scores, settings.case, directory)
    >>> case = evtlib.read_casework(directory, settings)
    >>> results = evtlib.build_case_results(settings, case, refusal=evtlib.fit_case(case)[1])
    >>> results.accepted, results.subject_count
    (False, 4)
    """

    verdict: None = None
    headline_text: str = ""
    format: Literal[1] = 1
    kind: Literal["case"] = "case"
    accepted: bool
    settings: Settings
    software_version: str = ""
    scores: list[float] = field(default_factory=list)
    score_range: tuple[float, float] | None = None
    reading: Reading | None
    cited_validation: CitedValidation | None = None
    with_questioned: int
    mated: int
    nonmated: int
    subject_count: int | None = None
    finding: Finding | None
    further_findings: list[Finding] = field(default_factory=list)
    sensitivity: Sensitivity | None
    further_sensitivities: list[Sensitivity] = field(default_factory=list)
    validation: list[CaseValidation]
    validated_on: TestedGroup | None = None
    refusal: Refusal | None = None
    cautions: list[Caution] = field(default_factory=list)
    disputed_samples: list[int] = field(default_factory=list)
    analyst_sections: list[AnalystSection] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        """The LR of each questioned sample; none if the case is refused."""
        return [self.finding, *self.further_findings] if self.finding else []

    @property
    def sensitivities(self) -> list[Sensitivity]:
        """The sensitivity of each of `findings`, if it was computed."""
        return [self.sensitivity, *self.further_sensitivities] if self.sensitivity else []

    @property
    def plotted_validation(self) -> CaseValidation | None:
        """The validation that `validated_on` names."""
        return next((each for each in self.validation if each.on == self.validated_on), None)

    def compose_report(self) -> Document:
        """Return the report that words these results."""
        from evtlib.report.case_report import compose_document

        return compose_document(self)

    def describe(self, section: Section = "conclusion") -> Excerpt:
        """Return the report's "conclusion", "calibration", "validation" or "sensitivity"."""
        from evtlib.report.case_report import SECTIONS

        return Excerpt.from_blocks(SECTIONS[section](self, Wording(self.settings.language)))


def build_case_results(
    settings: Settings,
    case: Case,
    stored: CaseScores | None = None,
    *,
    refusal: Refusal | None = None,
    validation: Sequence[CaseValidation] = (),
    findings: Sequence[Finding] = (),
    sensitivities: Sequence[Sensitivity] = (),
) -> CaseResults:
    """Draw the conclusions of a case. If any validation fails, the findings are withheld.

    Parameters
    ----------
    settings : Settings
        `stage.settings`.
    case : Casework or ValidatedCase
        From `read_casework`.
    stored : CaseScores, optional
        From `read_case`.
    refusal : str, optional
        From `fit_case`.
    validation, findings, sensitivities : list, optional
        From `validate_case`, `evaluate_case` and `compute_sensitivity`.

    Returns
    -------
    CaseResults
        The input of `stage.publish`.

    Examples
    --------
    >>> import pathlib, tempfile, evtlib
    >>> from evtlib.pipeline.case_data import Settings, write_case
    >>> directory = pathlib.Path(tempfile.mkdtemp())
    >>> evtlib.simulate_comparisons(5, 4).to_pandas().to_parquet(directory / "scores.parquet")
    >>> case = dict(score=0.5, hp="A", hd="B", scheme="suspect", suspect="sim0000", questioned="q")
    >>> settings = Settings(scores={"file": directory / "scores.parquet"}, case=case)
    >>> ids = write_case(settings.scores, settings.case, directory)
    >>> case = evtlib.read_casework(directory, settings)
    >>> evtlib.build_case_results(settings, case, refusal=evtlib.fit_case(case)[1]).headline_text
    'No likelihood ratio: too few people in the population.'
    """
    from evtlib.report.chapters.case_conclusion import describe_headline

    failed = [each for each in validation if not each.passed]
    refusal = refusal or ("failed" if failed else None if findings else "no_fit")
    if refusal:
        findings, sensitivities = [], []
    if isinstance(case, Casework):
        citation, counts = None, [len(rows) for rows in case.training]
    else:
        citation, counts = case.citation, [round(case.model.mated), round(case.model.nonmated)]
    disputes = enumerate(map(_is_disputed, findings, sensitivities), 1)
    disputed_samples = [number for number, is_disputed in disputes if is_disputed]
    applies: dict[Caution, object] = {
        "at_bound": any(finding.at_bound for finding in findings),
        "disputed": disputed_samples,
        "overstated": citation
        and any((f.favoured, f.strength) in citation.overstated_bands for f in findings),
        "unvalidated": not validation,
        "no_criteria": citation and not citation.has_criteria,
        "subjects_unknown": case.subject_count is None,
        "direction_assumed": stored and stored.reading.direction_from == "assumed",
    }
    results = CaseResults(
        accepted=not refusal,
        settings=settings,
        software_version=import_module("evtlib").__version__,
        scores=list(case.scores),
        score_range=get_score_range(case),
        reading=stored.reading if stored else None,
        cited_validation=citation,
        with_questioned=stored.with_questioned if stored else 0,
        mated=counts[0],
        nonmated=counts[1],
        subject_count=case.subject_count,
        finding=findings[0] if findings else None,
        further_findings=list(findings[1:]),
        sensitivity=sensitivities[0] if sensitivities else None,
        further_sensitivities=list(sensitivities[1:]),
        validation=list(validation),
        validated_on=(failed or validation)[-1].on if validation else None,
        refusal=refusal,
        disputed_samples=disputed_samples,
        cautions=[caution for caution, applicable in applies.items() if applicable and findings],
    )
    return replace(results, headline_text=describe_headline(results, Wording(settings.language)))


def _is_disputed(finding: Finding, sensitivity: Sensitivity) -> bool:
    """Return whether a variant supports the proposition that `finding` does not."""
    favoured = {finding.favoured, *(variant.favoured for variant in sensitivity.variants)}
    return finding.favoured is not None and {"Hp", "Hd"} <= favoured
