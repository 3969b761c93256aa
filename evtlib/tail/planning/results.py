"""The results of planning a test's size."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from evtlib.core.result import Result, build_frame
from evtlib.core.units import Score
from evtlib.tail.bound.assumptions import Refusal

if TYPE_CHECKING:
    import pandas as pd

PlanOutcome = Literal["planned", "unattainable", "pilot_too_small", "too_large", "not_simulated"]


@dataclass(frozen=True)
class Size(Result):
    """The size of a test.

    Attributes
    ----------
    comparisons, subjects
        Number of non-mated comparisons, and of subjects.
    mated
        Number of mated comparisons, if the pilot has any.
    samples
        Samples of each subject, all pairs of which are compared. None for the pilot's protocol.
    """

    comparisons: int
    subjects: int
    mated: int | None = None
    samples: int | None = None


@dataclass(frozen=True)
class Simulated(Result):
    """The outcome of the simulated tests of one size.

    Attributes
    ----------
    size
        The test size.
    reached
        Fraction of the tests that pass.
    threshold
        Median threshold of the tests that show the target FMR. A smaller test needs a stricter one.
    margin
        The target FMR divided by the true FMR at `threshold`.
    fnmr
        The pilot's FNMR at `threshold`.
    runs
        Number of tests simulated.
    """

    size: Size
    reached: float
    threshold: Score | None = None
    margin: float | None = None
    fnmr: float | None = None
    runs: int | None = None


@dataclass(frozen=True)
class UnlimitedTest(Result):
    """The forecast for a test so large that only the pilot's uncertainty is left.

    Attributes
    ----------
    chance
        The chance that the matcher meets the requirement.
    threshold
        The estimated threshold at which the true FMR is the target.
    fnmr, fnmr_lower, fnmr_upper
        The pilot's FNMR there, and its limits, which include the threshold's uncertainty.
    """

    chance: float
    threshold: Score
    fnmr: float
    fnmr_lower: float
    fnmr_upper: float


@dataclass(frozen=True)
class SampleSizePlan(Result):
    """The test sizes needed to show a target FMR, and optionally an FNMR.

    Attributes
    ----------
    target, target_fnmr
        The required FMR and FNMR.
    confidence
        The two-sided confidence level.
    rule_of_three, rule_of_thirty
        Sizes by counting, with one independent comparison per subject pair.
    fnmr_rule_of_three
        The fewest subjects that can show `target_fnmr`, if none of them has an error.
    extrapolation
        The smallest size with the pilot's protocol at which a fraction `power` of tests pass.
    simulated
        The outcome at that size and at others, with the pilot's protocol.
    alternatives
        The smallest passing size for each of other numbers of samples per subject.
    runs
        Number of tests simulated at a recommended size.
    power
        Fraction of tests that must pass.
    margin
        In results of evtlib 0.1, the largest accepted ratio of the target to the true FMR.
    design_effect
        The pilot's design effect, if its subjects are known.
    refusal
        The reason that the pilot supports no claim.
    outcome
        "planned" if there is a size; "unattainable" if the matcher fails at any size;
        "pilot_too_small" if the pilot cannot tell; "too_large" if a million subjects are too few;
        "not_simulated" without a usable pilot. None in results of evtlib 0.1.
    unlimited
        The forecast for an unlimited test, if the pilot has mated scores.
    pilot_extrapolated
        Whether a tail model was fitted to the pilot.
    """

    target: float
    confidence: float
    rule_of_three: Size
    rule_of_thirty: Size
    extrapolation: Size | None
    simulated: list[Simulated]
    runs: int
    power: float
    margin: float | None
    design_effect: float | None
    refusal: Refusal | None
    target_fnmr: float | None = None
    fnmr_rule_of_three: int | None = None
    outcome: PlanOutcome | None = None
    alternatives: list[Simulated] = field(default_factory=list)
    unlimited: UnlimitedTest | None = None
    pilot_extrapolated: bool | None = None

    @property
    def recommended(self) -> Simulated | None:
        """The outcome at the size `extrapolation`."""
        return next((row for row in self.simulated if row.size == self.extrapolation), None)

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per simulated test size, with the alternatives last."""
        return build_frame([*self.simulated, *self.alternatives])
