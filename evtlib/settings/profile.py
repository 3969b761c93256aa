"""Profiles: the numeric limits of a certification scheme, as data."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from evtlib.core.errors import InputError
from evtlib.core.text import read_text_file
from evtlib.settings.table import SettingsTable

MAX_PROFILE_BYTES = 64_000
_SHIPPED_DIRECTORY = Path(__file__).with_name("profiles")


class Limit(SettingsTable):
    """An upper limit on an error rate.

    Attributes
    ----------
    rate
        The error rate that is limited.
    limit
        The largest value allowed.
    scope
        Whether `limit` applies to all subjects, to each group, or to each group's ratio to all.
    advisory
        Whether the limit is a recommendation, which does not affect the verdict.
    """

    rate: Literal["fmr", "fnmr"]
    limit: Annotated[float, Field(gt=0)]
    scope: Literal["all", "each_group", "group_ratio"] = "all"
    advisory: bool = False

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.scope == "group_ratio" and self.limit <= 1:
            raise ValueError(f"a limit on a ratio must exceed 1, such as 1.25, not {self.limit:g}")
        if self.scope != "group_ratio" and self.limit >= 1:
            raise ValueError(f"a limit on a rate is below 1 (0.05 for 5%), not {self.limit:g}")
        return self


class Profile(SettingsTable):
    """The numeric limits of a scheme.

    Attributes
    ----------
    title
        The scheme's name, as the report prints it.
    limits
        The limits, all of which apply at one threshold.
    min_confidence
        The lowest one-sided confidence level that the scheme accepts for an upper bound.
    not_checked
        The scheme's requirements that the limits leave out: one text, or one for each language.
    """

    title: str
    limits: Annotated[list[Limit], Field(max_length=50)]
    min_confidence: Annotated[float, Field(ge=0.5, lt=1)] | None = None
    not_checked: str | dict[Literal["en", "ru"], str] = ""

    @model_validator(mode="after")
    def _require_fmr_limit(self) -> Self:
        if not self.list_fmr_limits():
            raise ValueError('limits needs a mandatory limit with rate = "fmr" that is no ratio')
        return self

    def list_fmr_limits(self, scopes: tuple[str, ...] = ("all", "each_group")) -> list[float]:
        """Return the mandatory limits on the FMR whose scope is one of `scopes`."""
        return [
            x.limit for x in self.limits if x.rate == "fmr" and x.scope in scopes and not x.advisory
        ]


def resolve_profile_name(value: Any) -> Any:
    """Return a shipped profile for its name, a Path for a TOML file, and other values as given."""
    if not isinstance(value, str | Path):
        return value
    shipped = {path.stem: path for path in sorted(_SHIPPED_DIRECTORY.glob("*.toml"))}
    if path := shipped.get(str(value).lower()):
        return load_profile(path)
    if not str(value).lower().endswith(".toml"):
        raise ValueError(f"expected {', '.join(shipped)} or a .toml file, found {str(value)!r}")
    return Path(value)


def load_profile(path: Path) -> Profile:
    """Read and validate the profile at `path`."""
    try:
        text = read_text_file(path, "a profile", MAX_PROFILE_BYTES)
    except OSError as error:
        raise InputError(f"{path}: cannot read the profile: {error.strerror}") from None
    try:
        return Profile.model_validate(tomllib.loads(text))
    except ValidationError as error:
        details = min(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
        key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in details["loc"])
        message = details["msg"].removeprefix("Value error, ")
        raise InputError(": ".join(filter(None, [str(path), key, message]))) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
