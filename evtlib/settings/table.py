"""The base classes of the tables in evaluation.toml."""

from typing import Annotated, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Probability = Annotated[float, Field(gt=0, lt=1)]


class SettingsTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class DecisionTable(SettingsTable):
    """A table in which the analyst can overrule an automatic choice.

    Attributes
    ----------
    reason
        Why the automatic choice is overruled.
    """

    choices: ClassVar[tuple[str, ...]]
    reason: str = ""

    @model_validator(mode="after")
    def _require_reason(self) -> Self:
        chosen = [name for name in self.choices if getattr(self, name) is not None]
        if chosen and not self.reason.strip():
            raise ValueError(f'{chosen[0]} overrules the automatic choice: add reason = "..."')
        return self
