"""results.json of the LR validation report: every number and conclusion that it shows."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from evtlib.core.i18n import Wording
from evtlib.core.result import Result, build_frame
from evtlib.lr.assessment import EceComparison, LrAssessment
from evtlib.lr.criteria import MatrixRow, ValidationVerdict, build_matrix, decide_validation
from evtlib.lr.cross_validation import SkipReason
from evtlib.lr.fusion import Fusion
from evtlib.lr.fusion_folds import SingleSystem
from evtlib.lr.histograms import ScoreDensities
from evtlib.lr.robustness import ConditionComparison
from evtlib.lr.selection import MethodChoice, MethodComparison
from evtlib.lr.system import Calibration, split_label
from evtlib.lr.verbal import Proposition, Strength
from evtlib.report.analyst_section import AnalystSection
from evtlib.report.blocks import Document
from evtlib.scores.summary.model import Reading
from evtlib.settings.schema import Settings

if TYPE_CHECKING:
    import pandas as pd

Caution = Literal[
    "no_subjects", "no_test_set", "shared_subjects", "uncovered", "overstated", "no_fusion_gain"
]


@dataclass(frozen=True)
class ScoreSet(Result):
    """The development set or the test set.

    Attributes
    ----------
    readings
        How the scores were read: once, or once for each fused system.
    mated, nonmated
        The number of comparisons; with a fusion, those that every system scored.
    condition_columns
        The columns that make the conditions.
    shared_subjects
        For the test set, the number of its subject ids that the development set has too.
    constant_conditions
        The value of each condition column that has only one, such as {"sex": "f"}.
    """

    readings: list[Reading]
    mated: int
    nonmated: int
    condition_columns: list[str]
    shared_subjects: int = 0
    constant_conditions: dict[str, str] = field(default_factory=dict)

    @property
    def constant_label(self) -> str:
        """`constant_conditions` as a label, such as "sex = f"."""
        return ", ".join(f"{name} = {value}" for name, value in self.constant_conditions.items())


@dataclass(frozen=True, kw_only=True)
class ValidationResults(Result):
    """The results of an LR validation. Scores are in the units of the input.

    Attributes
    ----------
    verdict
        The decision on the criteria. None if there are none and the LRs are better than LR = 1.
    headline_text
        The outcome in words.
    format
        The version of this layout.
    kind
        The kind of report.
    accepted
        Whether the scores allow a validation.
    skipped
        Why they do not.
    matrix
        Each metric with its criterion, result and decision.
    cautions
        The findings that qualify the outcome.
    settings
        The settings of the run.
    development_set, test_set
        What was read.
    development
        The performance of the cross-validated LRs, or of the given ones.
    test
        The performance on the test set.
    comparison, choice
        The cross-validation of every calibrator, and the one in use.
    ece_by_method
        The ECE of each calibrator's cross-validated LRs.
    densities
        The fitted densities and the histograms.
    conditions, ece_by_pooling
        Pooled against per-condition calibration, if there are conditions.
    calibrations
        The models in use.
    fusion, single_systems
        The fusion's weights, and the performance of each system alone.
    analyst_sections
        The sections that the analyst added.

    Examples
    --------
    >>> import evtlib
    >>> text = (archive / "data" / "results.json").read_bytes()  # doctest: +SKIP
    >>> evtlib.ValidationResults.from_json(text).to_frame()  # doctest: +SKIP
    """

    verdict: ValidationVerdict | None = None
    headline_text: str = ""
    format: Literal[1] = 1
    kind: Literal["validation"] = "validation"
    accepted: bool = False
    skipped: SkipReason | None = None
    matrix: list[MatrixRow] = field(default_factory=list)
    cautions: list[Caution] = field(default_factory=list)
    settings: Settings
    development_set: ScoreSet
    test_set: ScoreSet | None = None
    development: LrAssessment | None = None
    test: LrAssessment | None = None
    comparison: MethodComparison | None = None
    choice: MethodChoice | None = None
    ece_by_method: EceComparison | None = None
    densities: ScoreDensities | None = None
    conditions: ConditionComparison | None = None
    ece_by_pooling: EceComparison | None = None
    calibrations: list[Calibration] = field(default_factory=list)
    fusion: Fusion | None = None
    single_systems: list[SingleSystem] = field(default_factory=list)
    analyst_sections: list[AnalystSection] = field(default_factory=list)

    @property
    def assessments(self) -> dict[Literal["development", "test"], LrAssessment]:
        """The assessment of each set that has one."""
        return {name: a for name in ("development", "test") if (a := getattr(self, name))}

    def count_uncovered_rows(self) -> int:
        """Return the number of comparisons whose condition has no model."""
        sets = [(getattr(self, f"{name}_set"), lrs) for name, lrs in self.assessments.items()]
        return sum(read.mated + read.nonmated - lrs.mated - lrs.nonmated for read, lrs in sets)

    def is_condition_validated(self, condition: str) -> bool:
        """Return whether LRs were measured on scores that meet every term of `condition`."""
        terms = set(split_label(condition))
        return any(
            terms
            <= {*split_label(label), *split_label(getattr(self, f"{name}_set").constant_label)}
            for name, assessment in self.assessments.items()
            for label in assessment.conditions or [""]
        )

    def list_overstated_bands(self, model_label: str) -> list[tuple[Proposition | None, Strength]]:
        """Return the bands that are overstated overall, or in a condition that the model serves."""
        bands = (
            (band.favoured, band.strength)
            for assessment in self.assessments.values()
            for label, band in assessment.list_overstated_bands()
            if not (label and model_label) or split_label(label) == split_label(model_label)
        )
        return list(dict.fromkeys(bands))

    def to_frame(self) -> "pd.DataFrame":
        """Return the validation matrix."""
        return build_frame(self.matrix)

    def compose_report(self) -> Document:
        """Return the report's content."""
        from evtlib.report.validation_report import compose_validation_report

        return compose_validation_report(self)


def conclude_validation(results: ValidationResults) -> ValidationResults:
    """Apply the settings' criteria to the measurements, and draw the report's conclusions.

    Parameters
    ----------
    results : ValidationResults
        The settings, the score sets and the measurements.

    Returns
    -------
    ValidationResults
        The same with the matrix, the verdict, the cautions and the headline.

    Examples
    --------
    In the notebook validate_lrs:

    >>> stage.publish(evtlib.conclude_validation(results))  # doctest: +SKIP
    """
    from evtlib.report.validation_report import describe_outcome  # it imports this module

    criteria = results.settings.validation
    matrix = [
        row
        for name, assessment in results.assessments.items()
        for row in build_matrix(assessment, criteria, name)
    ]
    results = replace(
        results,
        verdict=decide_validation(matrix, criteria.has_criteria),
        accepted=results.development is not None,
        matrix=matrix,
        cautions=_list_cautions(results),
    )
    headline = " ".join(describe_outcome(results, Wording(results.settings.language)))
    return replace(results, headline_text=headline)


def _list_cautions(results: ValidationResults) -> list[Caution]:
    if not (lrs := results.development):
        return []
    single_costs = [system.cllr.value for system in results.single_systems if system.cllr]
    applies: dict[Caution, object] = {
        "overstated": any(a.list_overstated_bands() for a in results.assessments.values()),
        "uncovered": results.count_uncovered_rows(),
        "no_fusion_gain": any(cost <= lrs.performance.cllr.value for cost in single_costs),
        "no_subjects": any(a.subjects is None for a in results.assessments.values()),
        "shared_subjects": results.test_set and results.test_set.shared_subjects,
        "no_test_set": not (results.test or results.settings.validation.given_as),
    }
    return [caution for caution, condition in applies.items() if condition]
