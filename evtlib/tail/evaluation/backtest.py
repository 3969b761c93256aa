"""Annex Б: fit a random tenth of the scores, and compare the result with the whole set."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from evtlib.core.result import Floats, Result, build_frame
from evtlib.core.units import Score, convert_units
from evtlib.tail.binomial import compute_exact_interval
from evtlib.tail.bound.estimate import estimate_fmr
from evtlib.tail.evaluation.curves import (
    ClaimedCurve,
    CountedCurve,
    build_threshold_grid,
    compute_claimed_curve,
    compute_counted_curve,
)
from evtlib.tail.gp_choice import choose_gp
from evtlib.tail.monte_carlo import compute_model_fmr
from evtlib.tail.rgev_choice import choose_rgev
from evtlib.tail.sample import ScoreCounts, TailSample

if TYPE_CHECKING:
    import pandas as pd

_CHECKED_RANKS = (100, 30, 10)  # false match counts of the full set at which to check


@dataclass(frozen=True)
class Check(Result):
    """The subsample's bound at one threshold, compared with the full set.

    Attributes
    ----------
    threshold
        The checked threshold.
    false_matches, whole_fmr
        Count and rate of false matches in the full set.
    part_fmr, part_upper
        The subsample's estimate and upper bound.
    holds
        Whether `part_upper` is at least `whole_fmr`.
    """

    threshold: Score
    false_matches: int
    whole_fmr: float
    part_fmr: float
    part_upper: float
    holds: bool


@dataclass(frozen=True)
class Backtest(Result):
    """The claim from a random subsample, compared with the full set.

    Attributes
    ----------
    share, scores
        Sampling fraction and size of the subsample.
    checks
        The comparison at each checked threshold.
    contradicted
        Whether a bound lies below the confidence interval of the full set's count.
    whole, part
        Counted curves of the full set and the subsample.
    claim
        The subsample's claimed curve.
    rgev, gp
        FMR of the subsample's accepted models at the thresholds of `claim`.
    """

    share: float
    scores: int
    checks: list[Check]
    contradicted: bool
    whole: CountedCurve
    part: CountedCurve
    claim: ClaimedCurve
    rgev: Floats | None
    gp: Floats | None

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per checked threshold."""
        return build_frame(self.checks)


@convert_units
def run_backtest(tail: TailSample, confidence: float = 0.95, seed: int = 1) -> Backtest | None:
    """Check the bound from a random tenth of the scores against the full set (annex Б).

    A fifth is used if no model fits the tenth.

    Parameters
    ----------
    tail : TailSample
        The non-mated sample, from `as_tail` or `Stage.get_samples`.
    confidence : float
        Two-sided confidence level.
    seed : int
        Seed of the random number generator.

    Returns
    -------
    Backtest or None
        None if the subsample supports no claim.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> tail = evtlib.as_tail(np.random.default_rng(1).normal(size=20_000))
    >>> evtlib.run_backtest(tail).share
    0.1
    """
    if len(tail.top) < max(_CHECKED_RANKS):
        return None
    tenth = _backtest_subsample(tail, 0.1, confidence, seed)
    if tenth and (tenth.rgev is not None or tenth.gp is not None):
        return tenth
    return _backtest_subsample(tail, 0.2, confidence, seed)


def draw_subsample(tail: TailSample, fraction: float, seed: int) -> TailSample:
    """Draw a subsample by rank, so that it does not depend on row order.

    It has no subjects: conditional on the full set, its scores are independent draws.
    """
    top = tail.top[np.random.default_rng(seed).random(len(tail.top)) < fraction]
    body = tail.tally.values < tail.top[-1]
    thinned = np.diff(np.rint(fraction * np.cumsum(tail.tally.counts[body])), prepend=0).astype(int)
    values, counts = np.unique(top, return_counts=True)
    values = np.append(tail.tally.values[body][thinned > 0], values)
    counts = np.append(thinned[thinned > 0], counts)
    return TailSample(int(counts.sum()), top, ScoreCounts(values, counts))


def _backtest_subsample(
    tail: TailSample, fraction: float, confidence: float, seed: int
) -> Backtest | None:
    subsample = draw_subsample(tail, fraction, seed)
    claim, full_curve = estimate_fmr(subsample, confidence=confidence), compute_counted_curve(tail)
    grid = build_threshold_grid(claim, full_curve, [tail.top[0]])
    curve = compute_claimed_curve(claim, grid)
    if curve is None:
        return None
    thresholds = np.unique(tail.top[np.subtract(_CHECKED_RANKS, 1)])
    matches, (fmr, _, upper) = tail.tally.at_or_above(thresholds), claim.rates(thresholds)
    checks = [
        Check(threshold, count, count / tail.total, estimate, bound, bound >= count / tail.total)
        for threshold, count, estimate, bound in zip(thresholds, matches, fmr, upper, strict=True)
    ]
    rgev, gp = (
        compute_model_fmr(choice.fit, subsample, grid) if choice.accepted and choice.fit else None
        for choice in (choose_rgev(subsample, seed=seed), choose_gp(subsample))
    )
    contradicted = bool((upper < compute_exact_interval(matches, tail.total, confidence)[0]).any())
    return Backtest(
        fraction,
        subsample.total,
        checks,
        contradicted,
        full_curve,
        compute_counted_curve(subsample),
        curve,
        rgev,
        gp,
    )
