"""The [groups] and [[exclude]] tables of evaluation.toml."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from evtlib.settings.table import SettingsTable


class GroupSettings(SettingsTable):
    """How comparisons and subjects are grouped.

    Attributes
    ----------
    strata
        Columns whose combinations of values are the groups. Each is also a factor.
    attributes
        A table of subjects, whose columns `strata`, `factors` and `person` may name.
    visit
        The column that tells visits apart.
    conditions
        Columns for calibration by condition. By default, those with the usual names.
    factors
        Columns that each divide the comparisons into groups, without being crossed.
    person
        The column of `attributes` with the person that each subject id, such as a finger, is of.
    person_pattern
        A regular expression that finds the person in a subject id.
    same_person
        Whether comparisons between two instances of one person are non-mated or are dropped.
    """

    strata: list[str] = []
    attributes: Path | None = None
    visit: str | None = None
    conditions: list[str] | None = None
    factors: list[str] = []
    person: str | None = None
    person_pattern: str | None = None
    same_person: Literal["nonmated", "drop"] = "nonmated"

    @field_validator("person_pattern")
    @classmethod
    def _check_pattern(cls, pattern: str | None) -> str | None:
        try:
            group_count = re.compile(pattern or "").groups
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        if group_count > 1:
            raise ValueError("only the person may be a group; write the others as (?:...)")
        return pattern

    @model_validator(mode="after")
    def _check_person(self) -> Self:
        if self.person and self.person_pattern:
            raise ValueError("give either person or person_pattern")
        if self.person and not self.attributes:
            raise ValueError("person names a column of attributes, which is not set")
        if self.same_person == "drop" and not self.person and self.person_pattern is None:
            raise ValueError("same_person needs person or person_pattern")
        return self


class Exclusion(SettingsTable):
    """Comparisons that the analyst leaves out.

    Attributes
    ----------
    subjects
        One subject, or a pair. Beside `samples`, the subject of each sample.
    reason
        Why they are left out.
    samples
        One sample, or a pair.
    """

    subjects: Annotated[list[str], Field(max_length=2)] = []
    reason: Annotated[str, Field(min_length=1)]
    samples: Annotated[list[str], Field(max_length=2)] = []

    @model_validator(mode="after")
    def _check_ids(self) -> Self:
        if not (self.subjects or self.samples):
            raise ValueError("name one or two subjects or samples")
        if self.subjects and self.samples and len(self.subjects) != len(self.samples):
            raise ValueError("beside samples, subjects must name the subject of each sample")
        return self
