"""Each group's error rate as a ratio to the whole set's, and measures of their spread."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from evtlib.core.result import Result
from evtlib.core.units import Score
from evtlib.tail.binomial import compute_exact_interval

if TYPE_CHECKING:
    import pandas as pd

Basis = Literal["counted", "extrapolated", "bounded"]


@dataclass(frozen=True)
class GroupRate(Result):
    """One error rate of one group, with its two-sided interval.

    Attributes
    ----------
    errors, comparisons
        Number of errors, and of comparisons.
    value
        The estimate. None if `basis` is "bounded".
    lower, upper
        The confidence limits.
    basis
        Whether the rate is "counted" or "extrapolated", or is only "bounded" because there is no
        false match and the threshold is beyond the validated extrapolation.
    design_effect
        The variance of the counted rate over that for independent comparisons.
    """

    errors: int
    comparisons: int
    value: float | None
    lower: float
    upper: float
    basis: Basis
    design_effect: float


@dataclass(frozen=True)
class Ratio(Result):
    """A group's rate divided by the whole set's, with its two-sided interval.

    Attributes
    ----------
    value
        The estimate. None if `basis` is "bounded".
    lower, upper
        The confidence limits.
    basis
        That of the group's rate.
    """

    value: float | None
    lower: float
    upper: float
    basis: Basis


@dataclass(frozen=True)
class Differential(Result):
    """How one error rate varies between the groups of a factor, at one threshold.

    Attributes
    ----------
    threshold
        The decision threshold.
    whole
        The rate of all comparisons, including those between groups.
    rates
        The rate of each group; None if it has no comparison of this class.
    ratios
        Each rate divided by `whole`; None without a rate, or without an estimate of `whole`.
    max_over_geomean
        The largest rate over the geometric mean (NISTIR 8429); None unless all are positive.
    gini
        The Gini coefficient of the rates, from 0 if they are equal to 1 (Howard et al., 2022).
    """

    threshold: Score
    whole: GroupRate
    rates: list[GroupRate | None]
    ratios: list[Ratio | None]
    max_over_geomean: float | None
    gini: float | None

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per group."""
        import pandas as pd

        rates = pd.DataFrame([vars(rate) if rate else {} for rate in self.rates])
        ratios = pd.DataFrame([vars(ratio) if ratio else {} for ratio in self.ratios])
        limits = ["value", "lower", "upper"]
        rates = rates.reindex(columns=["errors", "comparisons", *limits, "basis"])
        ratios = ratios.reindex(columns=limits).add_prefix("ratio_")
        return rates.join(ratios).rename(columns={"value": "rate", "ratio_value": "ratio"})


class _Interval(NamedTuple):
    value: float
    lower: float
    upper: float


def build_counted_rate(
    errors: float, comparisons: float, design_effect: float, confidence: float
) -> GroupRate:
    """Return a counted rate, whose interval is widened by `design_effect`."""
    limits = compute_exact_interval(errors / design_effect, comparisons / design_effect, confidence)
    lower, upper = map(float, limits)
    counts = round(errors), round(comparisons)
    return GroupRate(*counts, errors / comparisons, lower, upper, "counted", design_effect)


def compute_differential(
    threshold: float, whole: GroupRate, rates: Sequence[GroupRate | None], confidence: float
) -> Differential:
    """Compare each of `rates`, which are those of disjoint parts of `whole`, with `whole`."""
    ratios = [compute_ratio(rate, whole, confidence) if rate else None for rate in rates]
    values = np.array([rate.value for rate in rates if rate], dtype=float)  # None becomes NaN
    max_over_geomean = gini = None
    if len(values) > 1 and values.sum() > 0:
        differences = np.abs(values[:, None] - values).sum()
        gini = float(differences / (2 * (len(values) - 1) * values.sum()))
        if values.all():
            max_over_geomean = float(values.max() / np.exp(np.log(values).mean()))
    return Differential(threshold, whole, list(rates), ratios, max_over_geomean, gini)


def compute_ratio(group: GroupRate, whole: GroupRate, confidence: float) -> Ratio | None:
    """Return the ratio of a part's rate to the whole's, or None if that has no estimate."""
    if not whole.value:
        return None
    share = group.comparisons / whole.comparisons
    if share >= 1:
        return Ratio(1.0, 1.0, 1.0, group.basis)
    numerator = _get_interval(group)
    if whole.basis == "counted":
        # The whole contains the group, so compare the group with the rest, which does not.
        rest_count = whole.comparisons - group.comparisons
        rest_errors = min(max(whole.errors - group.errors, 0), rest_count)
        rest = _get_interval(
            build_counted_rate(rest_errors, rest_count, whole.design_effect, confidence)
        )
        smallest = _compute_lower_limit(numerator, rest)
        lower = smallest / (share * smallest + 1 - share)
        upper = 1 / (share + (1 - share) * _compute_lower_limit(rest, numerator))
    else:
        lower = _compute_lower_limit(numerator, _get_interval(whole))
        upper = 1 / max(_compute_lower_limit(_get_interval(whole), numerator), share)
    if group.value is None:
        return Ratio(None, lower, upper, group.basis)
    value = min(group.value / whole.value, 1 / share)
    return Ratio(value, min(lower, value), max(upper, value), group.basis)


def _get_interval(rate: GroupRate) -> _Interval:
    return _Interval(rate.value or 0.0, rate.lower, rate.upper)


def _compute_lower_limit(numerator: _Interval, denominator: _Interval) -> float:
    """Return the lower limit of a ratio of independent rates, from their own limits.

    This is MOVER-R (Donner and Zou, 2012, Statistical Methods in Medical Research 21, 347-359),
    rearranged so that either rate may be 0.
    """
    product = numerator.value * denominator.value
    low = numerator.lower * (2 * numerator.value - numerator.lower)
    high = denominator.upper * (2 * denominator.value - denominator.upper)
    return low / (product + math.sqrt(max(product**2 - low * high, 0))) if low > 0 else 0.0
