"""The FMR against the threshold (clause 6): counted, claimed, and by the standard's models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from evtlib.core.result import Floats, Result
from evtlib.core.units import Score, ScoreArray, convert_units
from evtlib.tail.bound.estimate import FmrEstimate
from evtlib.tail.evaluation.operating_points import Rate, build_rates
from evtlib.tail.gp_choice import GpChoice
from evtlib.tail.monte_carlo import DEFAULT_MODEL_COUNT, FmrBand, fmr_band
from evtlib.tail.rgev_choice import RgevChoice
from evtlib.tail.sample import TailSample

if TYPE_CHECKING:
    import pandas as pd

_GRID_SIZE = 120
_MAX_MATCHES = 30_000  # a curve starts at this many false matches, or at an FMR of 0.1


@dataclass(frozen=True)
class CountedCurve(Result):
    """The empirical FMR at a subset of the observed scores.

    Attributes
    ----------
    scores
        Observed scores, from lenient to strict.
    fmr
        Fraction of all scores that match at each.
    """

    scores: ScoreArray
    fmr: Floats

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per score."""
        import pandas as pd

        return pd.DataFrame({"score": self.scores, "fmr": self.fmr})


@dataclass(frozen=True)
class ClaimedCurve(Result):
    """The claimed FMR on a grid of thresholds.

    Attributes
    ----------
    thresholds
        The grid.
    fmr, lower, upper
        The estimate and its confidence limits.
    confidence
        Two-sided confidence level.
    """

    thresholds: ScoreArray
    fmr: Floats
    lower: Floats
    upper: Floats
    confidence: float

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per threshold."""
        import pandas as pd

        return pd.DataFrame(
            {
                "threshold": self.thresholds,
                "fmr": self.fmr,
                "lower": self.lower,
                "upper": self.upper,
            }
        )


@dataclass(frozen=True)
class ModelFmr(Result):
    """The FMR of an accepted GP or rGEV model.

    Attributes
    ----------
    band
        The Monte Carlo band on a grid.
    points
        The rates at the report's thresholds.
    """

    band: FmrBand
    points: list[Rate]


@convert_units
def compute_counted_curve(tail: TailSample, include: Score | None = None) -> CountedCurve:
    """Compute the empirical FMR at up to 200 log-spaced ranks.

    Parameters
    ----------
    tail : TailSample
        The non-mated sample, from `as_tail` or `Stage.get_samples`.
    include : float, optional
        A threshold to extend the curve to, if it is more lenient than the curve's usual start.

    Returns
    -------
    CountedCurve
        The observed scores and their FMR.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> tail = evtlib.as_tail(np.random.default_rng(1).normal(size=20_000))
    >>> float(evtlib.compute_counted_curve(tail).fmr[-1])
    5e-05
    """
    values = tail.tally.values
    if not len(values):
        return CountedCurve(values, values)
    cumulative = np.cumsum(tail.tally.counts[::-1])
    included = 0 if include is None else 2 * int(tail.tally.at_or_above(include))
    max_rank = max(min(tail.total / 10, _MAX_MATCHES), 100, included)
    ranks = np.geomspace(1, min(max_rank, tail.total), 200)
    selected = np.unique(np.searchsorted(cumulative, np.rint(ranks)))[::-1]
    return CountedCurve(values[::-1][selected], cumulative[selected] / tail.total)


@convert_units
def compute_claimed_curve(claim: FmrEstimate, thresholds: ScoreArray) -> ClaimedCurve | None:
    """Evaluate a claim on a grid of thresholds, for plotting.

    Parameters
    ----------
    claim : FmrEstimate
        The result of `estimate_fmr`.
    thresholds : array_like
        Decision thresholds, in the matcher's units.

    Returns
    -------
    ClaimedCurve or None
        None if the claim is not accepted.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> tail = evtlib.as_tail(np.random.default_rng(1).normal(size=20_000))
    >>> claim = evtlib.estimate_fmr(tail)
    >>> evtlib.compute_claimed_curve(claim, np.array([3.0, 4.0])).to_frame().shape
    (2, 4)
    """
    if not claim.accepted:
        return None
    return ClaimedCurve(thresholds, *claim.rates(thresholds), claim.confidence)


@convert_units
def build_threshold_grid(
    claim: FmrEstimate, counted: CountedCurve, marks: Sequence[Score] = ()
) -> ScoreArray:
    """Build a grid from the start of the counted curve to the end of the validated range.

    Parameters
    ----------
    claim : FmrEstimate
        The result of `estimate_fmr`.
    counted : CountedCurve
        The result of `compute_counted_curve`.
    marks : sequence of float
        Thresholds to include in the range, unless they would more than double it.

    Returns
    -------
    numpy.ndarray
        Thresholds from lenient to strict.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> tail = evtlib.as_tail(np.random.default_rng(1).normal(size=20_000))
    >>> claim = evtlib.estimate_fmr(tail)
    >>> len(evtlib.build_threshold_grid(claim, evtlib.compute_counted_curve(tail)))
    120
    """
    if not len(counted.scores):
        return counted.scores
    start = counted.scores[0]
    end = counted.scores[-1] if claim.validated_to is None else claim.validated_to
    span = end - start
    end = max([end, *(mark for mark in marks if mark < end + span)]) + 0.04 * span
    grid = np.linspace(start, end, _GRID_SIZE)
    return np.unique(claim.curve.snap_thresholds(grid)) if claim.curve else grid


def _build_spliced_grid(counted: CountedCurve) -> Floats:
    """Return the counted scores, extended by a third of their range."""
    beyond = counted.scores[-1] + np.ptp(counted.scores) * np.linspace(0, 1 / 3, 30)
    return np.union1d(counted.scores, beyond)


@convert_units
def compute_model_curve(
    choice: RgevChoice | GpChoice,
    tail: TailSample,
    grid: ScoreArray | None = None,
    thresholds: Sequence[Score] = (),
    models: int = DEFAULT_MODEL_COUNT,
    confidence: float = 0.95,
    seed: int = 1,
) -> ModelFmr | None:
    """Compute the FMR and Monte Carlo band of a selected GP or rGEV model.

    Parameters
    ----------
    choice : GpChoice or RgevChoice
        The result of `choose_gp` or `choose_rgev`.
    tail : TailSample
        The non-mated sample, from `as_tail` or `Stage.get_samples`.
    grid : array_like, optional
        Thresholds of the band. By default, the observed tail extended by a third.
    thresholds : array_like
        Decision thresholds, in the matcher's units.
    models : int
        Number of Monte Carlo parameter samples.
    confidence : float
        Two-sided confidence level.
    seed : int
        Seed of the random number generator.

    Returns
    -------
    ModelFmr or None
        None if the model is not accepted (clause 5.5).

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> tail = evtlib.as_tail(np.random.default_rng(1).normal(size=20_000))
    >>> model = evtlib.compute_model_curve(evtlib.choose_gp(tail), tail, thresholds=[3.0])
    >>> round(model.points[0].value, 3)
    0.001
    """
    if not choice.accepted or choice.fit is None:
        return None
    if grid is None:
        grid = _build_spliced_grid(compute_counted_curve(tail))
    band = fmr_band(choice.fit, tail, np.append(grid, thresholds), models, confidence, seed)
    on_grid, at_points = np.hsplit(np.array([band.fmr, band.lower, band.upper]), [len(grid)])
    fmr, lower, upper = on_grid
    return ModelFmr(FmrBand(grid, fmr, lower, upper, models, confidence), build_rates(*at_points))
