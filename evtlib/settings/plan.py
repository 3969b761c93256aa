"""The [plan] table: the test whose size is planned."""

from typing import Annotated

from pydantic import Field

from evtlib.settings.table import Probability, SettingsTable

MAX_SAMPLES = 100  # of each subject


class PlanSettings(SettingsTable):
    """What the planned test must show.

    Attributes
    ----------
    target
        The FMR to plan for.
    runs
        The number of tests that are simulated at a recommended size.
    target_fnmr
        The FNMR to plan for, at the same threshold.
    samples
        Numbers of samples of each subject to plan for, besides the pilot's own protocol.
    """

    target: Probability = 1e-6
    runs: Annotated[int, Field(ge=10, le=1000)] = 100
    target_fnmr: Probability | None = None
    samples: (
        Annotated[list[Annotated[int, Field(ge=2, le=MAX_SAMPLES)]], Field(max_length=10)] | None
    ) = None
