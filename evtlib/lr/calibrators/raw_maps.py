"""Raw maps from similarity to log10 LR. They may be non-monotone, and unbounded or infinite."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from evtlib.core.result import Floats
from evtlib.lr.calibrators.densities import Kernels, Normal, StudentT
from evtlib.lr.measures import LN10


@dataclass(frozen=True)
class Line:
    """The map ln LR = slope * score + offset.

    Attributes
    ----------
    slope, offset
        The coefficients, for similarities.
    softened
        Whether the classes were separated, so that label smoothing was applied.
    """

    slope: float
    offset: float
    softened: bool = False
    kind: Literal["line"] = "line"

    def log10_lr(self, scores: Floats) -> Floats:
        return (self.slope * scores + self.offset) / LN10


@dataclass(frozen=True)
class DensityRatio:
    """The ratio of two densities.

    Attributes
    ----------
    mated, nonmated
        The density of each class's similarities.
    """

    mated: Normal | StudentT | Kernels
    nonmated: Normal | StudentT | Kernels
    kind: Literal["ratio"] = "ratio"

    def log10_lr(self, scores: Floats) -> Floats:
        return (self.mated.log_density(scores) - self.nonmated.log_density(scores)) / LN10


@dataclass(frozen=True)
class Steps:
    """The step function that PAV finds.

    Attributes
    ----------
    edges
        The lowest and highest similarity of each block.
    posterior
        The posterior probability of a mated pair at each edge, at prior odds of 1.
    """

    edges: Floats
    posterior: Floats
    kind: Literal["steps"] = "steps"

    def log10_lr(self, scores: Floats) -> Floats:
        posterior = np.interp(scores, self.edges, self.posterior)
        with np.errstate(divide="ignore"):
            return np.log10(posterior / (1 - posterior))
