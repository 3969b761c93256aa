"""The results of the likelihood ratio stage."""

from dataclasses import dataclass, field

from evtlib.core.result import Result
from evtlib.lr.case.simulation import SimulatedCases
from evtlib.lr.cross_validation import SkipReason
from evtlib.lr.performance import Discrimination, Performance
from evtlib.lr.robustness import ConditionComparison, DatabaseMismatch
from evtlib.lr.selection import MethodChoice, MethodComparison
from evtlib.lr.system import Calibration


@dataclass(frozen=True)
class LrChapter(Result):
    """The results of the report's chapter on likelihood ratios.

    Attributes
    ----------
    mated, nonmated
        The number of comparisons.
    skipped
        Why no calibration was fitted. If it is set, only the counts are present.
    comparison
        The cross-validation of every calibrator.
    choice
        The selected calibrator.
    calibration
        Its map, fitted to all scores. None where conditions differ.
    performance
        The performance of its cross-validated LRs.
    discrimination
        The EER and the DET curve of the scores.
    conditions
        Pooled against per-condition calibration, if there are conditions.
    mismatch
        The results on a second set, if one is given.
    simulated
        The simulated cases of each anchoring scheme.
    calibrations
        The maps in use: `calibration`, or one for each condition.
    informative
        Derived: whether the map is not constant and its Cllr's interval is below 1.

    Examples
    --------
    >>> LrChapter(mated=3, nonmated=900, skipped="too_few_mated").informative
    False
    """

    mated: int
    nonmated: int
    skipped: SkipReason | None = None
    comparison: MethodComparison | None = None
    choice: MethodChoice | None = None
    calibration: Calibration | None = None
    performance: Performance | None = None
    discrimination: Discrimination | None = None
    conditions: ConditionComparison | None = None
    mismatch: DatabaseMismatch | None = None
    simulated: list[SimulatedCases] = field(default_factory=list)
    calibrations: list[Calibration] = field(default_factory=list)
    informative: bool = False

    def __post_init__(self) -> None:
        calibrations = self.calibrations or list(filter(None, [self.calibration]))
        object.__setattr__(self, "calibrations", calibrations)
        object.__setattr__(
            self, "calibration", next((c for c in calibrations if not c.condition), None)
        )
        varies = any(len(calibration.landmarks) > 1 for calibration in calibrations)
        beats_neutral = self.performance is not None and self.performance.cllr.upper < 1
        object.__setattr__(self, "informative", bool(varies and beats_neutral))
