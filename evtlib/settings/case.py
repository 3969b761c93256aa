"""The [case] table of evaluation.toml: the comparisons whose likelihood ratios are computed."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from evtlib.settings.lr import CalibratorName
from evtlib.settings.table import SettingsTable

Text = Annotated[str, Field(min_length=1)]
MAX_QUESTIONED_COUNT = 100


class CaseSettings(SettingsTable):
    """A case's comparisons, its propositions and its calibration procedure.

    Attributes
    ----------
    name
        The name of the case.
    score
        The score of each questioned sample against the reference, in the units of the files.
    hp, hd
        The same-source and the different-source proposition, in words.
    scheme
        Which scores train the model. Required unless `validation` is given.
    suspect
        The suspect's subject id, as in the score files. Required by the anchored schemes.
    reference
        The id of the reference sample. Optional if the files name no reference samples.
    questioned
        The id of each questioned sample.
    method
        The calibrator.
    validation
        A validation archive, whose calibration is used in place of fitting one.
    condition
        The case's condition, such as "sex = f, channel = phone". It selects the training scores,
        or the archive's model.
    exhibits
        The items that were examined.
    sample_conditions
        How the questioned and the reference samples were recorded.
    population
        Which population stands for Hd, and why.
    """

    name: str = ""
    score: float | list[float]
    hp: Text
    hd: Text
    scheme: Literal["suspect", "reference", "unanchored"] | None = None
    suspect: Text | None = None
    reference: Text | None = None
    questioned: Text | list[Text]
    method: CalibratorName = "bayes"
    validation: Path | None = None
    condition: Text | None = None
    exhibits: str = ""
    sample_conditions: str = ""
    population: str = ""

    @property
    def scores(self) -> list[float]:
        return self.score if isinstance(self.score, list) else [self.score]

    @property
    def questioned_ids(self) -> dict[str, str]:
        """The id of each questioned sample by its code: Q, or Q1, Q2... if there are several."""
        names = self.questioned if isinstance(self.questioned, list) else [self.questioned]
        if len(names) == 1:
            return {"Q": names[0]}
        return {f"Q{number}": name for number, name in enumerate(names, 1)}

    @field_validator("score", "questioned", mode="wrap")
    @classmethod
    def _describe_union_error(cls, value: Any, handler: Any, info: Any) -> Any:
        """Replace pydantic's error for each member of the union by one for the key."""
        try:
            return handler(value)
        except ValidationError:
            kind = "a finite number" if info.field_name == "score" else "an id in quotes"
            raise ValueError(f"expected {kind} or a list of them, found {value!r}") from None

    @model_validator(mode="after")
    def _check_samples(self) -> Self:
        names = list(self.questioned_ids.values())
        if not 1 <= len(names) <= MAX_QUESTIONED_COUNT:
            raise ValueError(f"questioned must name from 1 to {MAX_QUESTIONED_COUNT} samples")
        if len(self.scores) != len(names):
            raise ValueError(
                f"score has {len(self.scores)} value(s) and questioned has {len(names)}: give one "
                "score for each questioned sample, in the same order"
            )
        if len(set(names)) < len(names):
            raise ValueError("questioned names a sample more than once")
        if self.reference in names:
            raise ValueError("the reference and the questioned sample must be different samples")
        return self

    @model_validator(mode="after")
    def _check_procedure(self) -> Self:
        if (self.scheme is None) == (self.validation is None):
            raise ValueError(
                'give either scheme ("suspect", "reference" or "unanchored") to fit a calibration, '
                "or validation, the archive of a validated one"
            )
        if self.scheme in ("suspect", "reference") and self.suspect is None:
            raise ValueError(f'scheme = "{self.scheme}" needs suspect, the id of the suspect')
        return self

    def redact_ids(self) -> Self:
        roles = {key: key for key in ("suspect", "reference") if getattr(self, key)}
        codes = list(self.questioned_ids)
        return self.model_copy(
            update=roles | {"questioned": codes if len(codes) > 1 else "questioned"}
        )
