"""The goodness-of-fit test of clause 5.5: the top half of the Q-Q plot must lie in a band."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import betainc, betaincinv, ndtr, ndtri

from evtlib.core.result import Floats, Ints, Result
from evtlib.core.units import Score
from evtlib.tail.poisson_process.fitted_model import FittedModel

_BAND_HALF_WIDTH = 2.0  # at the highest score, in standard deviations
_HALF_WIDTH_PER_DECADE = 0.2  # added for each tenfold increase in rank
_RANK_GRID = np.linspace(0, 1, 100)  # applied on both a log and a linear scale
_MAX_DEPARTURE = 15  # used where a probability underflows


@dataclass(frozen=True)
class Fitness(Result):
    """The result of the goodness-of-fit test.

    Attributes
    ----------
    fit
        Whether the model passes.
    departure
        Largest deviation of a point from the model; the band's edge is at 1.
    rank, score
        Rank (1 is the most similar) and score of that point.
    side
        "higher" if that score is more similar than modelled, so that the model understates the
        FMR.
    checked, outside
        Number of points checked, and of those outside the band.
    """

    fit: bool
    departure: float
    rank: int
    score: Score
    side: Literal["higher", "lower"]
    checked: int
    outside: int


@dataclass(frozen=True)
class RankedPoints:
    """A subset of the sample's distinct values. Ties span the ranks `first` to `last`."""

    values: Floats
    low: Floats
    high: Floats
    first: Ints
    last: Ints

    @property
    def width(self) -> Floats:
        return _BAND_HALF_WIDTH + _HALF_WIDTH_PER_DECADE * np.log10(self.first)


def select_ranked_points(model: FittedModel, max_rank: float = np.inf) -> RankedPoints:
    """Select all of the highest values and a subset of the others, down to `max_rank`."""
    sample = model.sample
    last = np.cumsum(sample.counts)
    ranks = np.rint(np.append(last[-1] ** _RANK_GRID, last[-1] * _RANK_GRID))
    index = np.unique(np.searchsorted(last, ranks[ranks <= max_rank]))
    first = last[index] - sample.counts[index] + 1
    return RankedPoints(
        sample.values[index], sample.low[index], sample.high[index], first, last[index]
    )


def check_goodness_of_fit(model: FittedModel) -> Fitness:
    """Test each selected order statistic against its distribution under the model.

    The survival probability of the j-th highest value is Beta(j, size + 1 − j). The highest
    scores weigh most: each is checked, and the band is narrowest there.
    """
    points, size = select_ranked_points(model, model.size / 2), model.size
    above_low, above_high = model.compute_survival(
        model.intensity.compute_log_expected([points.low, points.high])
    )
    higher = above_low * (size + 1) < points.last
    rank = np.where(higher, points.last, points.first)
    extreme_count = np.where(higher, rank, size + 1 - rank)
    p_values = betainc(
        extreme_count, size + 1 - extreme_count, np.where(higher, above_low, 1 - above_high)
    )
    departures = (-ndtri(p_values) / points.width).clip(0, _MAX_DEPARTURE)
    worst = departures.argmax()
    return Fitness(
        fit=bool(departures[worst] <= 1),
        departure=float(departures[worst]),
        rank=int(rank[worst]),
        score=float(points.values[worst]),
        side="higher" if higher[worst] else "lower",
        checked=len(departures),
        outside=int((departures > 1).sum()),
    )


def compute_qq_band(model: FittedModel, points: RankedPoints) -> tuple[Floats, Floats]:
    """Return the range of scores in which each point passes, widened for rounding."""
    first, last, size = points.first, points.last, model.size
    lower = model.compute_quantile(betaincinv(first, size + 1 - first, ndtr(points.width)))
    upper = model.compute_quantile(betaincinv(last, size + 1 - last, ndtr(-points.width)))
    return lower - (points.high - points.values), upper + (points.values - points.low)
