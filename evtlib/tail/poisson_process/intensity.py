"""The intensity measure of GP and rGEV: the expected number of scores at or above a level."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evtlib.core.result import Floats


@dataclass(frozen=True)
class TailIntensity:
    """Λ(x) = exp(log_count) · (1 + ξ (x − location) / σ)^(−1/ξ).

    For GP, Λ counts in the whole sample. For rGEV it counts in one block, and G = exp(−Λ).
    The parameters may be arrays, to evaluate many intensities at once.
    """

    location: Any
    sigma: Any
    xi: Any
    log_count: Any

    def compute_log_expected(self, scores: ArrayLike) -> Floats:
        """Return log Λ, which is −inf beyond the end point."""
        standardised = self._xi * (np.asarray(scores) - self.location) / self.sigma
        with np.errstate(divide="ignore"):
            return self.log_count - np.log1p(np.maximum(standardised, -1)) / self._xi

    def compute_level(self, log_expected: ArrayLike) -> Floats:
        """Return the inverse of `compute_log_expected`."""
        log_ratio = self.log_count - np.asarray(log_expected)
        return self.location + self.sigma * np.expm1(self._xi * log_ratio) / self._xi

    def compute_scale(self, log_expected: ArrayLike) -> Floats:
        """Return σ after moving the location to `compute_level(log_expected)`."""
        return self.sigma * np.exp(self.xi * (self.log_count - np.asarray(log_expected)))

    @property
    def end_point(self) -> float | None:
        return float(self.location - self.sigma / self.xi) if self.xi < 0 else None

    @property
    def _xi(self) -> Floats:
        """With log1p and expm1, a tiny ξ gives the limit at 0 to full precision."""
        return np.where(self.xi == 0, 1e-100, self.xi)
