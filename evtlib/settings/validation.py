"""The [validation] table: the scope and the criteria of `evtlib validate`."""

from typing import Annotated, Literal

from pydantic import Field

from evtlib.settings.table import Probability, SettingsTable

LrForm = Literal["lr", "ln_lr", "log10_lr"]
CllrLimit = Annotated[float, Field(gt=0, le=1)]  # LR = 1 for every score has a Cllr of 1


class ValidationSettings(SettingsTable):
    """What is validated, and against which criteria.

    Attributes
    ----------
    scope
        The casework that the validation covers.
    given_as
        The form of another system's LRs in the score column. They are validated as they are.
    max_cllr
        The criterion for accuracy, in bits.
    max_cllr_min, max_eer
        The criteria for discriminating power.
    max_calibration_loss
        A criterion for calibration: Cllr minus Cllr min, in bits.
    max_misleading_mated, max_misleading_nonmated
        Criteria for calibration: the fraction of the class whose LR supports the wrong proposition.
    max_overstated_bands
        A criterion for calibration: the number of verbal bands that overstate the evidence.
    max_condition_cllr
        The criterion for robustness: Cllr in each condition, in bits.
    """

    scope: str = ""
    given_as: LrForm | None = None
    max_cllr: CllrLimit | None = None
    max_cllr_min: CllrLimit | None = None
    max_eer: Annotated[float, Field(gt=0, lt=0.5)] | None = None
    max_calibration_loss: CllrLimit | None = None
    max_misleading_mated: Probability | None = None
    max_misleading_nonmated: Probability | None = None
    max_overstated_bands: Annotated[int, Field(ge=0)] | None = None
    max_condition_cllr: CllrLimit | None = None

    @property
    def has_criteria(self) -> bool:
        return any(value is not None for key, value in self if key.startswith("max_"))
