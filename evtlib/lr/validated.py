"""A calibration that has passed its validation, as casework receives it."""

from dataclasses import dataclass

from evtlib.core.result import Result
from evtlib.lr.model import LrModel
from evtlib.lr.performance import Performance
from evtlib.lr.system import Calibration, LrSystem


@dataclass(frozen=True)
class ValidatedCalibration(Result):
    """The calibration of a validation archive, with what a case cites from its report.

    Attributes
    ----------
    digest
        The archive's digest.
    has_criteria
        Whether it met written criteria. If not, it was shown only to be better than LR = 1.
    scope
        The casework that the validation covers.
    system
        The models.
    descriptions
        The bounds and the training scores of each model.
    performance
        The performance of the cross-validated LRs.
    verbal_scale, verbal_scale_source
        The verbal scale that was validated, None for the default, and its source.
    """

    digest: str
    has_criteria: bool
    scope: str
    system: LrSystem
    descriptions: list[Calibration]
    performance: Performance
    verbal_scale: dict[str, float] | None
    verbal_scale_source: str

    def get_model(self, condition: str | None = None) -> LrModel:
        """Return the model of `condition`, or raise an InputError that lists the conditions."""
        return self.system.get_model(condition)

    def get_description(self, condition: str | None = None) -> Calibration:
        """Return the description of the model of `condition`."""
        label = self.system.get_label(condition)
        return next(item for item in self.descriptions if item.condition == label)
