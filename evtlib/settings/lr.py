"""The [lr] table: the calibration of scores to likelihood ratios."""

from typing import Annotated, Literal

from pydantic import Field

from evtlib.settings.scores import ScoreOptions
from evtlib.settings.table import DecisionTable, Probability
from evtlib.settings.verbal_scale import VerbalScale

# The keys of evtlib.lr.calibrators.table.CALIBRATORS, which this layer may not import.
CalibratorName = Literal["logistic", "gaussian", "bayes", "kde", "pav"]


class LrSettings(DecisionTable):
    """The calibration method and the costs of a Bayes decision.

    Attributes
    ----------
    enabled
        Whether the FMR report has its annex on likelihood ratios.
    method
        The calibrator, in place of the one that cross-validation recommends.
    prior
        The prior probability of a mated pair.
    cost_false_match, cost_false_non_match
        The cost of each kind of error.
    other_scores
        A second score set, to test for database mismatch. It is the test set of a validation.
    verbal_scale
        The laboratory's expressions, each with the LR above which it applies.
    verbal_scale_source
        Where that scale comes from.
    """

    choices = ("method",)
    enabled: bool = True
    method: CalibratorName | None = None
    prior: Probability = 0.5
    cost_false_match: Annotated[float, Field(gt=0)] = 1
    cost_false_non_match: Annotated[float, Field(gt=0)] = 1
    other_scores: ScoreOptions | None = None
    verbal_scale: VerbalScale | None = None
    verbal_scale_source: str = ""
