"""The results by group, for one factor (clause 5.1)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from evtlib.core.result import Result, build_frame
from evtlib.core.units import Score, convert_units
from evtlib.tail.bound.assumptions import Refusal
from evtlib.tail.bound.estimate import estimate_fmr
from evtlib.tail.evaluation.differentials import Differential
from evtlib.tail.evaluation.homogeneity import HomogeneityTest
from evtlib.tail.evaluation.operating_points import OperatingPoint, evaluate_thresholds
from evtlib.tail.sample import MatedSample, TailSample

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Stratum(Result):
    """The results for one group of comparisons.

    Attributes
    ----------
    label
        The group's label.
    comparisons, subjects
        Number of non-mated comparisons, and of subjects if known.
    refusal
        The reason that the group has counts but no claim.
    points
        The rates at the report's thresholds.
    is_across
        Whether these are the comparisons between different groups, which have no ratio.
    """

    label: str
    comparisons: int
    subjects: int | None
    refusal: Refusal | None
    points: list[OperatingPoint]
    is_across: bool = False

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per threshold."""
        return build_frame(self.points).assign(label=self.label, comparisons=self.comparisons)


@dataclass(frozen=True)
class GroupMatrix(Result):
    """The counted FMR between each two groups. Both tables are symmetric.

    Attributes
    ----------
    threshold
        The decision threshold.
    labels
        The label of each row and column.
    false_matches, comparisons
        Number of false matches, and of non-mated comparisons.
    """

    threshold: Score
    labels: list[str]
    false_matches: list[list[int]]
    comparisons: list[list[int]]

    def to_frame(self) -> "pd.DataFrame":
        """Return the FMR of each two groups, with NaN where they were not compared."""
        import pandas as pd

        matches = pd.DataFrame(self.false_matches, self.labels, self.labels)
        return matches / np.array(self.comparisons)


@dataclass(frozen=True)
class Strata(Result):
    """The results for the groups of one factor, or of several crossed factors.

    Attributes
    ----------
    groups
        The results of each group.
    comparison, fnmr_comparison
        The tests of equal FMRs and of equal FNMRs.
    worst, worst_fnmr
        Index of the group with the highest FMR bound, and FNMR, at the headline threshold.
    columns
        The factors' names.
    confidence
        The two-sided confidence level.
    fmr, fnmr
        Each group's rate and its ratio to the whole, at the headline threshold.
    lenient_fmr
        The same at the threshold of `comparison`, if that is not the headline threshold.
    matrix
        The FMR between groups at the threshold of `comparison`, for attributes of subjects.
    """

    groups: list[Stratum]
    comparison: HomogeneityTest | None
    worst: int | None
    columns: list[str] = field(default_factory=list)
    confidence: float | None = None
    fnmr_comparison: HomogeneityTest | None = None
    worst_fnmr: int | None = None
    fmr: Differential | None = None
    fnmr: Differential | None = None
    lenient_fmr: Differential | None = None
    matrix: GroupMatrix | None = None

    @property
    def name(self) -> str:
        return " × ".join(self.columns)

    @property
    def short_labels(self) -> list[str]:
        """The groups' labels without the factors' names: "f, old" for "sex = f, age = old"."""
        names = "|".join(map(re.escape, self.columns))
        return [re.sub(f"(^|(?<=, ))({names}) = ", "", group.label) for group in self.groups]

    @property
    def differ(self) -> bool:
        """Whether the FMRs or the FNMRs differ significantly."""
        return any(test and test.differ for test in (self.comparison, self.fnmr_comparison))

    @property
    def estimated_differentials(self) -> dict[str, Differential]:
        """Those of `fmr`, `lenient_fmr` and `fnmr` in which some group's ratio has an estimate."""
        results = {"fmr": self.fmr, "lenient_fmr": self.lenient_fmr, "fnmr": self.fnmr}
        return {
            name: result
            for name, result in results.items()
            if result and any(ratio and ratio.value for ratio in result.ratios)
        }

    def to_frame(self) -> "pd.DataFrame":
        """Return each group's FMR and FNMR at the headline threshold, and their ratios."""
        import pandas as pd

        index = pd.Index(self.short_labels, name=self.name)
        frames = [
            differential.to_frame().add_prefix(f"{name}_").set_axis(index)
            for name, differential in (("fmr", self.fmr), ("fnmr", self.fnmr))
            if differential
        ]
        subjects = pd.DataFrame({"subjects": [group.subjects for group in self.groups]}, index)
        return pd.concat([subjects, *frames], axis=1)


@convert_units
def evaluate_group(
    label: str,
    tail: TailSample,
    mated: MatedSample | None,
    thresholds: Sequence[Score],
    confidence: float = 0.95,
) -> Stratum:
    """Compute one group's own claim and its rates at the given thresholds.

    Parameters
    ----------
    label : str
        The group's label.
    tail : TailSample
        The non-mated sample, from `as_tail` or `Stage.get_samples`.
    mated : MatedSample or None
        The mated sample, for the FNMR.
    thresholds : array_like
        Decision thresholds, in the matcher's units.
    confidence : float
        Two-sided confidence level.

    Returns
    -------
    Stratum
        The group's size and operating points.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> tail = evtlib.as_tail(np.random.default_rng(1).normal(size=20_000))
    >>> evtlib.evaluate_group("all", tail, None, [3.0]).comparisons
    20000
    """
    claim = estimate_fmr(tail, confidence=confidence)
    subjects = None if tail.subject_totals is None else int(np.count_nonzero(tail.subject_totals))
    points = evaluate_thresholds(claim, tail, mated, thresholds)
    return Stratum(label, tail.total, subjects, claim.refusal, points)
