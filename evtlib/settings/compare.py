"""The [[systems]] and [compare] tables: several matchers on the same comparisons."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from evtlib.settings.scores import ScoreOptions
from evtlib.settings.table import Probability, SettingsTable

MAX_SYSTEM_COUNT = 12


class SystemSettings(SettingsTable):
    """One matcher's scores. A key that is omitted is taken from [scores].

    Attributes
    ----------
    name
        The system's name in the report.
    file
        The score file.
    column
        The name of the score column, or its position from 1.
    direction
        Whether the scores are similarities or distances.
    metric
        How embeddings are scored.
    failure_codes
        Values that stand for a failed comparison.
    """

    name: Annotated[str, Field(min_length=1, max_length=80)]
    file: Path | None = None
    column: str | Annotated[int, Field(ge=1)] | None = None
    direction: Literal["similarity", "distance"] | None = None
    metric: Literal["cosine", "euclidean"] | None = None
    failure_codes: list[float] | None = None

    def resolve_options(self, defaults: ScoreOptions) -> ScoreOptions:
        """Return `defaults` with this system's keys applied."""
        update: dict[str, Any] = self.model_dump(
            exclude={"name", "file", "column"}, exclude_none=True
        )
        if self.file:
            update["files"] = [self.file]
        if self.column:
            update["columns"] = defaults.columns.model_copy(update={"score": self.column})
        return defaults.model_copy(update=update)


class CompareSettings(SettingsTable):
    """How the systems are compared.

    Attributes
    ----------
    fmr
        The FMRs at which the FNMRs are compared.
    margin
        The largest acceptable increase of the FNMR over the first system's, as a fraction.
    """

    fmr: Annotated[list[Probability], Field(max_length=20)] = []
    margin: Annotated[float, Field(ge=0, lt=1)] | None = None
