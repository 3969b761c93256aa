"""Tests of whether groups or visits have the same error rate (clauses 5.1 and 5.6)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from evtlib.core.result import Floats, Result, build_frame
from evtlib.core.units import Score, convert_units
from evtlib.tail.binomial import compute_design_effect, compute_exact_interval
from evtlib.tail.evaluation.operating_points import Rate, build_rates
from evtlib.tail.sample import MAX_MODELLED_SCORES, TailSample

if TYPE_CHECKING:
    import pandas as pd

_MATCHES_PER_GROUP = 100  # expected false matches at the common threshold
_EFFECTIVE_MATCHES_PER_GROUP = 30  # likewise, after division by the design effect
_MIN_EXPECTED = 5  # independent errors, and correct decisions, for the χ² approximation


@dataclass(frozen=True)
class HomogeneityTest(Result):
    """Pearson's χ² test that all groups have the same error rate at one threshold.

    Attributes
    ----------
    threshold
        The common threshold.
    labels, rates
        Label and counted rate of each group.
    p_value
        None if fewer than two groups are large enough to test.
    differ
        Whether the difference is significant.
    """

    threshold: Score
    labels: list[str]
    rates: list[Rate]
    p_value: float | None
    differ: bool

    def to_frame(self) -> "pd.DataFrame":
        """Return the counted rate and its interval, indexed by group label."""
        return build_frame(self.rates).set_axis(self.labels).rename_axis("label")


@convert_units
def compare_visits(
    tail: TailSample, labels: Sequence[str], confidence: float = 0.95
) -> HomogeneityTest | None:
    """Test for drift: whether the FMR is the same in every visit.

    Parameters
    ----------
    tail : TailSample
        The non-mated sample, from `as_tail` or `Stage.get_samples`.
    labels : sequence of str
        The label of each visit code.
    confidence : float
        Two-sided confidence level.

    Returns
    -------
    HomogeneityTest or None
        None if the sample has no visits.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> tail = evtlib.as_tail(np.random.default_rng(1).normal(size=20_000))
    >>> from dataclasses import replace
    >>> visits = {"visit": np.arange(20_000) % 2, "visit_totals": np.array([10_000, 10_000])}
    >>> evtlib.compare_visits(replace(tail, **visits), ["May", "June"]).differ
    False
    """
    if tail.visit is None or tail.visit_totals is None or not len(tail.top):
        return None
    threshold, nonempty = (
        select_common_threshold(tail, len(labels)),
        np.flatnonzero(tail.visit_totals),
    )
    matches = np.bincount(tail.visit[tail.top >= threshold], minlength=len(labels))[nonempty]
    effect = compute_design_effect(tail, matches.sum())
    events, trials = matches / effect, tail.visit_totals[nonempty] / effect
    return run_homogeneity_test(
        threshold, [labels[i] for i in nonempty.tolist()], events, trials, confidence
    )


def select_common_threshold(pooled: TailSample, group_count: int) -> float:
    """Return a tail threshold low enough for every large group to have false matches."""
    rank = max(_MATCHES_PER_GROUP * group_count, pooled.total // 1000)
    effect = float(compute_design_effect(pooled, rank))
    rank = max(rank, round(_EFFECTIVE_MATCHES_PER_GROUP * group_count * effect))
    return float(
        pooled.top[min(rank, pooled.total // 10, MAX_MODELLED_SCORES, len(pooled.top) - 1)]
    )


def run_homogeneity_test(
    threshold: float,
    labels: list[str],
    events: Floats,
    trials: Floats,
    confidence: float,
    test_count: int = 1,
) -> HomogeneityTest:
    """Run Pearson's χ² test on counts that are scaled down for shared subjects.

    The significance level is divided by `test_count`, the number of tests in the family.
    """
    rates = build_rates(events / trials, *compute_exact_interval(events, trials, confidence))
    pooled_rate = events.sum() / trials.sum()
    rare_events = events if pooled_rate < 0.5 else trials - events
    tested = np.maximum(min(pooled_rate, 1 - pooled_rate) * trials, rare_events) >= _MIN_EXPECTED
    if tested.sum() < 2:
        return HomogeneityTest(threshold, labels, rates, None, False)
    expected = pooled_rate * trials[tested]
    statistic = np.sum((events[tested] - expected) ** 2 / (expected * (1 - pooled_rate)))
    p_value = float(special.chdtrc(tested.sum() - 1, statistic))
    return HomogeneityTest(threshold, labels, rates, p_value, p_value * test_count < 1 - confidence)
