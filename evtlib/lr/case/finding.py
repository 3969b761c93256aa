"""The LR of each score of a case, and where that score lies among the training scores."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from evtlib.core.result import Floats, Result
from evtlib.core.units import Score, ScoreArray, ScoreRange, convert_units
from evtlib.lr.calibrators.raw_maps import DensityRatio
from evtlib.lr.case.casework import Case, Casework
from evtlib.lr.case.interval import compute_lr_intervals
from evtlib.lr.model import LrModel
from evtlib.lr.verbal import Proposition, Strength, get_strength

Position = Literal["inside", "between", "more_similar", "less_similar"]
MATED_BIN_WIDTH = 4  # steps of the grid, since mated scores are the fewer
_GRID_SIZE = 121


@dataclass(frozen=True)
class Finding(Result):
    """The LR of one score of a case. With a validated calibration no training scores are known.

    Attributes
    ----------
    score
        The score of the questioned sample.
    log10_lr
        Its bounded log10 LR.
    strength
        The verbal equivalent of the LR.
    favoured
        Derived: the supported proposition; None if the LR supports neither.
    log10_bounds
        The empirical lower and upper bound of the log10 LR.
    at_bound
        Whether the LR was clipped to a bound.
    position
        Where the score lies relative to the training scores.
    population
        The number of subjects from which the prior was learnt.
    scores
        A grid of scores, from least to most similar.
    curve
        The log10 LR at `scores`.
    log10_interval
        The interval of the log10 LR from resampling subjects, at the settings' confidence.
    mated_range, nonmated_range
        The lowest and highest training score of the class.
    mated_scores
        Up to 300 evenly spaced quantiles of the mated training scores.
    mated_shares
        The fraction of mated training scores between every fourth of `scores`.
    nonmated_shares
        The fraction of non-mated training scores between adjacent `scores`.
    mated_density, nonmated_density
        The fitted density at `scores`; None if the method fits no densities.
    """

    score: Score
    log10_lr: float
    strength: Strength
    log10_bounds: tuple[float, float]
    at_bound: bool
    position: Position
    population: int
    scores: ScoreArray = field(repr=False)
    curve: Floats = field(repr=False)
    favoured: Proposition | None = None
    log10_interval: tuple[float, float] | None = None
    mated_range: ScoreRange | None = None
    nonmated_range: ScoreRange | None = None
    mated_scores: ScoreArray | None = field(default=None, repr=False)
    mated_shares: Floats | None = field(default=None, repr=False)
    nonmated_shares: Floats | None = field(default=None, repr=False)
    mated_density: Floats | None = field(default=None, repr=False)
    nonmated_density: Floats | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        favoured = None if self.strength == "none" else "Hp" if self.log10_lr > 0 else "Hd"
        object.__setattr__(self, "favoured", favoured)


@convert_units
def evaluate_case(
    case: Case, model: LrModel, confidence: float = 0.95, seed: int = 1
) -> list[Finding]:
    """Compute the LR of each score of the case, with an interval that resamples subjects.

    Parameters
    ----------
    case : Casework or ValidatedCase
        From `read_casework`. The latter has no training scores, and so gets no interval.
    model : LrModel
        From `fit_case`.
    confidence : float
        The confidence level of the interval.
    seed : int
        The seed of the random generator.

    Returns
    -------
    list of Finding
        For each questioned sample, the LR, its verbal equivalent, and the data of the plots.

    Examples
    --------
    >>> import evtlib
    >>> rows = evtlib.simulate_comparisons(subjects=21, samples=3).to_pandas()
    >>> is_mated = rows["ref_subject"] == rows["probe_subject"]
    >>> trials = evtlib.as_trials(rows[is_mated], rows[~is_mated])
    >>> from evtlib.lr.case.casework import Anchor, Casework
    >>> case = Casework(trials, Anchor(0), "unanchored", "bayes", scores=[0.55])
    >>> evtlib.evaluate_case(case, case.fit())[0].favoured
    'Hp'
    """
    if isinstance(case, Casework):
        ranges = [(float(rows.values[0]), float(rows.values[-1])) for rows in case.training]
        intervals = compute_lr_intervals(case, model, confidence, seed)
    else:
        ranges, intervals = [case.score_range], None
    extremes = np.append(ranges, case.scores)
    margin = np.ptp(extremes) / 30
    grid = np.linspace(extremes.min() - margin, extremes.max() + margin, _GRID_SIZE)
    training = _describe_training(case, model, grid, ranges) if isinstance(case, Casework) else {}
    log10_lrs = model.log10_lr(case.scores).tolist()
    return [
        Finding(
            score=score,
            log10_lr=log10_lr,
            strength=get_strength(log10_lr, case.scale),
            log10_bounds=model.bounds,
            at_bound=log10_lr in model.bounds,
            position=_locate_score(score, ranges),
            population=model.population,
            scores=grid,
            curve=model.log10_lr(grid),
            log10_interval=intervals[index] if intervals else None,
            **training,
        )
        for index, (score, log10_lr) in enumerate(zip(case.scores, log10_lrs, strict=True))
    ]


def _describe_training(
    case: Casework, model: LrModel, grid: Floats, ranges: list[tuple[float, float]]
) -> dict[str, Any]:
    mated, nonmated = case.training
    fields = {
        "mated_range": ranges[0],
        "nonmated_range": ranges[1],
        "mated_scores": np.unique(mated.get_quantiles(np.linspace(0, 1, 300))),
        "mated_shares": np.diff(mated.count_below(grid[::MATED_BIN_WIDTH])) / mated.total,
        "nonmated_shares": np.diff(nonmated.count_below(grid)) / nonmated.total,
    }
    if isinstance(model.raw, DensityRatio):
        fields["mated_density"] = np.exp(model.raw.mated.log_density(grid))
        fields["nonmated_density"] = np.exp(model.raw.nonmated.log_density(grid))
    return fields


def _locate_score(score: float, ranges: list[tuple[float, float]]) -> Position:
    if any(low <= score <= high for low, high in ranges):
        return "inside"
    if score > np.max(ranges):
        return "more_similar"
    return "less_similar" if score < np.min(ranges) else "between"
