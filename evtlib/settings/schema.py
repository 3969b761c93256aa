"""The schema of evaluation.toml, which joins every table."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from evtlib.settings.case import CaseSettings
from evtlib.settings.compare import MAX_SYSTEM_COUNT, CompareSettings, SystemSettings
from evtlib.settings.description import Description
from evtlib.settings.fmr import FmrSettings, GpSettings, RgevSettings
from evtlib.settings.groups import Exclusion, GroupSettings
from evtlib.settings.lr import LrSettings
from evtlib.settings.plan import PlanSettings
from evtlib.settings.scores import ScoreOptions
from evtlib.settings.table import SettingsTable
from evtlib.settings.validation import ValidationSettings

FORMAT = 1


class Settings(SettingsTable):
    """The settings of one evaluation.

    Attributes
    ----------
    format
        The version of the settings' layout.
    language
        The language of the report and its plots.
    seed
        The seed of all random sampling.
    confidence
        The level of every two-sided interval.
    scores
        The score files, and how they are read.
    description
        Text for the report.
    fmr
        The operating points to report.
    rgev, gp
        The analyst's choices for the model.
    groups
        The columns that define strata, visits and conditions.
    exclude
        The comparisons that the analyst excludes.
    lr
        The calibration to likelihood ratios.
    plan
        The test whose size is planned.
    case
        The forensic case.
    systems
        Several matchers' scores on the same comparisons.
    compare
        How those systems are compared.
    validation
        The scope and criteria of an LR validation.
    """

    format: Literal[1] = 1
    language: Literal["en", "ru"] = "en"
    seed: Annotated[int, Field(ge=0)] = 1
    confidence: Annotated[float, Field(ge=0.5, le=0.9999)] = 0.95
    scores: ScoreOptions
    description: Description = Description()
    fmr: FmrSettings = FmrSettings()
    rgev: RgevSettings = RgevSettings()
    gp: GpSettings = GpSettings()
    groups: GroupSettings = GroupSettings()
    exclude: list[Exclusion] = []
    lr: LrSettings = LrSettings()
    plan: PlanSettings = PlanSettings()
    case: CaseSettings | None = None
    systems: Annotated[list[SystemSettings], Field(max_length=MAX_SYSTEM_COUNT)] = []
    compare: CompareSettings = CompareSettings()
    validation: ValidationSettings = ValidationSettings()

    @model_validator(mode="before")
    @classmethod
    def _default_scores_to_validation(cls, values: Any) -> Any:
        """A case that names a validation archive has no score files: the archive is its input."""
        case = values.get("case") if isinstance(values, dict) else None
        if isinstance(case, dict) and "validation" in case and "scores" not in values:
            return values | {"scores": {"files": [case["validation"]]}}
        return values

    @field_validator("systems")
    @classmethod
    def _require_distinct_names(cls, systems: list[SystemSettings]) -> list[SystemSettings]:
        if len({system.name for system in systems}) < len(systems):
            raise ValueError("each system needs a different name")
        return systems
