"""The [fmr], [rgev] and [gp] tables: the operating points and the tail models."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from evtlib.settings.profile import Limit, Profile, load_profile, resolve_profile_name
from evtlib.settings.table import DecisionTable, Probability, SettingsTable


class FmrSettings(SettingsTable):
    """The operating points to report.

    Attributes
    ----------
    required
        The FMR that the test must show.
    required_fnmr
        The FNMR that the test must show at the same threshold.
    profile
        A scheme's limits: given as a shipped profile's name or a path, and archived as its content.
    thresholds
        Thresholds at which the rates are reported. The requirements are judged at the first.
    targets
        FMRs for which the threshold is solved.
    models
        The number of Monte Carlo models behind the rGEV and GP bands.
    """

    required: Probability | None = None
    required_fnmr: Probability | None = None
    profile: Annotated[Profile | Path | None, BeforeValidator(resolve_profile_name)] = None
    thresholds: list[float] = []
    targets: list[Probability] = []
    models: Annotated[int, Field(ge=1000, le=100_000)] = 2000

    @model_validator(mode="after")
    def _require_fmr_with_fnmr(self) -> Self:
        if self.required_fnmr and not (self.required or self.profile):
            raise ValueError("required_fnmr needs the required FMR too: set required (--required)")
        return self

    @property
    def limits(self) -> list[Limit]:
        """The profile's limits."""
        return self._get_profile().limits if self.profile else []

    @property
    def strictest_fmr(self) -> float | None:
        """The lowest FMR that `required` or the profile demands."""
        limits = self._get_profile().list_fmr_limits() if self.profile else []
        return min(filter(None, [self.required, *limits]), default=None)

    @property
    def group_fmr(self) -> float | None:
        """The lowest FMR that the profile demands of each group."""
        limits = self._get_profile().list_fmr_limits(("each_group",)) if self.profile else []
        return min(limits, default=None)

    def _get_profile(self) -> Profile:
        assert self.profile is not None
        return load_profile(self.profile) if isinstance(self.profile, Path) else self.profile


class RgevSettings(DecisionTable):
    """The analyst's choices for the rGEV model.

    Attributes
    ----------
    n
        The number of scores in a block.
    r
        The number of largest scores of each block that are fitted.
    blocks
        How scores are assigned to blocks.
    """

    choices = ("n", "r")
    n: Annotated[int, Field(ge=2)] | None = None
    r: Annotated[int, Field(ge=1, le=50)] | None = None
    blocks: Literal["random", "file_order"] = "random"


class GpSettings(DecisionTable):
    """The analyst's choice for the GP model.

    Attributes
    ----------
    threshold
        The score at which the modelled tail begins.
    """

    choices = ("threshold",)
    threshold: float | None = None
