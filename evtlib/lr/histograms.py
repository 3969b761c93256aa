"""The generative calibrators' fitted densities, beside the histogram of each class."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from evtlib.core.errors import NoFit
from evtlib.core.result import Floats, Result
from evtlib.core.units import ScoreArray, convert_units
from evtlib.lr.calibrators.raw_maps import DensityRatio
from evtlib.lr.calibrators.table import CALIBRATORS
from evtlib.lr.trials import Trials

_BIN_COUNT = 60
_GENERATIVE_METHODS = ("gaussian", "bayes", "kde")


@dataclass(frozen=True)
class ClassDensities(Result):
    """The distribution of one class's scores.

    Attributes
    ----------
    histogram
        The observed density in each bin.
    fitted
        Each method's density at the grid of scores.
    """

    histogram: Floats = field(repr=False)
    fitted: dict[str, Floats] = field(repr=False)


@dataclass(frozen=True)
class ScoreDensities(Result):
    """Histograms and fitted densities, in the units of the input.

    Attributes
    ----------
    edges
        The edges of the histograms' bins.
    scores
        The grid of the fitted densities.
    mated, nonmated
        The densities of each class.
    """

    edges: ScoreArray = field(repr=False)
    scores: ScoreArray = field(repr=False)
    mated: ClassDensities
    nonmated: ClassDensities


@convert_units
def compute_densities(trials: Trials) -> ScoreDensities:
    """Compute each class's histogram, and the densities that the generative methods fit to it.

    Parameters
    ----------
    trials : Trials
        From `as_trials` or `get_trials`.

    Returns
    -------
    ScoreDensities
        The input of `plots.lr.densities`.

    Examples
    --------
    >>> import numpy as np, evtlib
    >>> mated, nonmated = np.linspace(1, 5, 40), np.linspace(-2, 2, 80)
    >>> trials = evtlib.as_trials({"score": mated}, {"score": nonmated})
    >>> list(evtlib.compute_densities(trials).mated.fitted)
    ['gaussian', 'bayes', 'kde']
    """
    trials = trials.thin_rows()
    edges = _select_edges(trials)
    scores = np.linspace(edges[0], edges[-1], 200)
    fits = {}
    for method in _GENERATIVE_METHODS:
        with suppress(NoFit):
            fits[method] = CALIBRATORS[method].fit(trials.mated, trials.nonmated)
    mated, nonmated = (
        ClassDensities(
            np.diff(rows.count_below(edges)) / rows.total / np.diff(edges),
            {
                method: np.exp(getattr(fit, name).log_density(scores))
                for method, fit in fits.items()
                if isinstance(fit, DensityRatio)
            },
        )
        for name, rows in zip(("mated", "nonmated"), trials, strict=True)
    )
    return ScoreDensities(edges, scores, mated, nonmated)


def _select_edges(trials: Trials) -> Floats:
    """Return edges between the values of rounded scores, with equally many values in each bin."""
    extremes = [rows.get_quantiles([1e-5, 1 - 1e-5]) for rows in trials]
    low, high = np.min(extremes), np.max(extremes)
    span = (high - low) or 1.0
    gaps = np.diff(np.union1d(trials.mated.values, trials.nonmated.values))
    step = max(gaps.min(initial=span), span * 1e-6)
    width = step * np.ceil(span / _BIN_COUNT / step)
    return low - step / 2 + width * np.arange(np.ceil((span + step) / width) + 1)
