"""The table of calibrators. Every other module takes the list of methods from here."""

from collections.abc import Callable
from dataclasses import dataclass

from evtlib.lr.calibrators.gaussian import fit_bayes, fit_gaussian
from evtlib.lr.calibrators.kde import fit_kde
from evtlib.lr.calibrators.logistic import fit_logistic
from evtlib.lr.calibrators.pav import fit_pav
from evtlib.lr.calibrators.raw_maps import DensityRatio, Line, Steps

RawMap = Line | DensityRatio | Steps


@dataclass(frozen=True)
class Calibrator:
    """One calibration method.

    Attributes
    ----------
    fit : callable
        Takes the mated and non-mated `WeightedSample` of similarities, and returns a raw map.
    complexity : int
        Among methods that validate equally well, the lowest complexity is recommended.
    options : tuple of str
        The keyword arguments that `fit_lr` passes on to `fit`.
    """

    fit: Callable[..., RawMap]
    complexity: int
    options: tuple[str, ...] = ()


CALIBRATORS = {
    "logistic": Calibrator(fit_logistic, complexity=1),
    "gaussian": Calibrator(fit_gaussian, complexity=3),
    "bayes": Calibrator(fit_bayes, complexity=2, options=("population", "prior")),
    "kde": Calibrator(fit_kde, complexity=5, options=("bandwidths",)),
    "pav": Calibrator(fit_pav, complexity=4),
}
