"""Candidate fitting, shared by the selection of the GP threshold and of the rGEV blocks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from evtlib.core.errors import NoFit
from evtlib.tail.goodness_of_fit import Fitness, check_goodness_of_fit
from evtlib.tail.poisson_process.fitted_model import (
    BelowSummary,
    FittedModel,
    SampleTooSmall,
    TooFewDistinctValues,
)

MIN_CANDIDATE_SIZE = 30  # exceedances or blocks; with fewer, the test has no power

Refusal = Literal["too_few", "too_few_values", "below_summary", "no_optimum", "unfit"]
_REFUSAL_BY_ERROR: dict[type, Refusal] = {
    SampleTooSmall: "too_few",
    TooFewDistinctValues: "too_few_values",
    BelowSummary: "below_summary",
    NoFit: "no_optimum",
}
_MIN_DISTINCT_VALUES = 4  # any three intervals are fitted exactly


M = TypeVar("M", bound=FittedModel)


@dataclass(frozen=True)
class CandidateFit(Generic[M]):
    model: M | None
    fitness: Fitness | None
    refusal: Refusal | None

    @property
    def departure(self) -> float:
        return self.fitness.departure if self.fitness else float("inf")


def try_fit(build: Callable[[], M]) -> CandidateFit[M]:
    try:
        model = build()
    except NoFit as error:
        return CandidateFit(None, None, _REFUSAL_BY_ERROR[type(error)])
    if len(model.sample.values) < _MIN_DISTINCT_VALUES:
        return CandidateFit(None, None, "too_few_values")
    fitness = check_goodness_of_fit(model)
    return CandidateFit(model, fitness, None if fitness.fit else "unfit")


def select_closest_fit(candidates: list[CandidateFit[M]]) -> CandidateFit[M]:
    """Return the candidate with the smallest departure, to plot when none passes."""
    return min(
        candidates,
        key=lambda candidate: candidate.departure,
        default=CandidateFit(None, None, "too_few"),
    )
