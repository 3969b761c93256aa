"""The claimed FMR as a table of knots, with log-linear interpolation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evtlib.core.result import Floats, Ints, Result
from evtlib.core.units import ScoreArray
from evtlib.tail.ties import STEP_TOLERANCE, Lattice

MIN_RATE = 1e-18  # lower limit of every rate, so that none is reported as 0


@dataclass(frozen=True)
class Curve(Result):
    """FMR at a set of knots, interpolated linearly in log FMR.

    The methods assume similarities. `FmrEstimate` provides them in the matcher's units.

    Attributes
    ----------
    thresholds
        The knots, from lenient to strict.
    fmr
        Estimated FMR at each knot.
    lower, upper
        Confidence limits at each knot.
    stairs
        Indices of knots with no possible score between them and the previous knot. Rates are
        constant over that interval.
    lattice
        The grid of possible scores, if they are evenly spaced.
    """

    thresholds: ScoreArray
    fmr: Floats
    lower: Floats
    upper: Floats
    stairs: Ints
    lattice: Lattice | None

    def snap_thresholds(self, thresholds: Floats) -> Floats:
        """Round `thresholds` up to the next score that the matcher can output, if known."""
        knots = self.thresholds
        next_index = np.searchsorted(knots, thresholds).clip(1, len(knots) - 1)
        fraction = (thresholds - knots[next_index - 1]) / (
            knots[next_index] - knots[next_index - 1]
        )
        in_step = np.isin(next_index, self.stairs) & (fraction > STEP_TOLERANCE) & (fraction <= 1)
        thresholds = np.where(in_step, knots[next_index], thresholds)
        return self.lattice.ceil(thresholds) if self.lattice else thresholds

    def is_beyond_knots(self, thresholds: Floats) -> NDArray[np.bool_]:
        """Return whether a score equal to the last knot is no match at each of `thresholds`."""
        tolerance = STEP_TOLERANCE * self.lattice.step if self.lattice else 0.0
        return thresholds > self.thresholds[-1] + tolerance

    def interpolate_rates(self, thresholds: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the FMR and its lower and upper limits at `thresholds`."""
        snapped = self.snap_thresholds(thresholds)
        fmr, lower, upper = (
            interpolate_log(snapped, self.thresholds, rates)
            for rates in (self.fmr, self.lower, self.upper)
        )
        # Beyond the last knot its upper limit still holds, but its lower limit does not.
        return fmr, np.where(self.is_beyond_knots(thresholds), MIN_RATE, lower), upper

    def find_threshold(self, rates: Floats, target: float) -> float | None:
        """Return the lowest threshold where `rates` (one per knot) <= `target`, or None."""
        if rates[-1] > target:
            return None
        knots, next_index = self.thresholds, int(np.argmax(rates <= target))
        if next_index == 0 or next_index in self.stairs:
            return float(knots[next_index])
        fraction = np.log(rates[next_index - 1] / target) / np.log(
            rates[next_index - 1] / rates[next_index]
        )
        root = knots[next_index - 1] + (fraction + 1e-9) * (
            knots[next_index] - knots[next_index - 1]
        )
        root = np.nextafter(root, np.inf)
        if self.lattice and root >= self.lattice.start:
            step = self.lattice.step
            # Round off binary error: a score of 0.35 does not reach 0.35000000000000003.
            root = (
                self.lattice.ceil(root + STEP_TOLERANCE * step).round(7 - int(np.log10(step))) + 0.0
            )
        return float(min(root, knots[next_index]))


def interpolate_log(thresholds: Floats, knots: Floats, rates: Floats) -> Floats:
    return np.exp(np.interp(thresholds, knots, np.log(rates)))
