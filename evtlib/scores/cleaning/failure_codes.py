"""Recognises values, such as -1 or 9999, that a matcher returns in place of a score."""

import re

import numpy as np
from numpy.typing import NDArray

from evtlib.scores.histogram import Bins

_MAX_CODE_COUNT = 5  # at each end
_NEIGHBOUR_COUNT = 8  # distinct scores beside a gap, whose span the gap is compared with
_MIN_FREQUENT_COUNT = 30


def find_isolated_values(pooled: Bins, mated: Bins, nonmated: Bins) -> dict[int, list[float]]:
    """Return the isolated values at the low end (key 1) and at the high end (key -1)."""
    isolated = {}
    for sign in (1, -1):
        signed = (bins.apply_sign(sign) for bins in (pooled, mated, nonmated))
        isolated[sign] = [sign * value for value in _find_values_below_gap(*signed)]
    if not isolated[1] and has_single_negative_code(pooled):
        gap, span = pooled.low[1] - pooled.low[0], pooled.low[_NEIGHBOUR_COUNT] - pooled.low[1]
        is_distinct = gap > 3 * span or pooled.counts[0] >= _MIN_FREQUENT_COUNT
        if is_distinct and _compute_fraction(nonmated, pooled.low[:1]) < 0.5:
            isolated[1] = [float(pooled.low[0])]
    return isolated


def has_single_negative_code(pooled: Bins) -> bool:
    """Return whether the only negative value is a customary code, such as -1."""
    values = pooled.low
    if len(values) <= _NEIGHBOUR_COUNT:
        return False
    return bool(values[0] < 0 <= values[1]) and _is_customary_code(values[0])


def is_impossible_score(value: float, others: Bins, has_mated: bool, sign: int) -> bool:
    """Test an isolated value at the similar end, which may otherwise be twins or wrong labels."""
    if not _is_customary_code(value):
        return False
    if sign < 0 and value < 0 <= others.low[0]:
        return True  # a negative distance
    gap = max(value - others.high[-1], others.low[0] - value)
    return bool(has_mated and abs(value) != 1 and gap > 10 * (others.high[-1] - others.low[0]))


def has_gap_before(bins: Bins, index: int) -> bool:
    """Return whether the gap below bin `index` exceeds twice the span of the bins from it on."""
    if len(bins.low) < index + _NEIGHBOUR_COUNT:
        return False
    span = bins.low[index + _NEIGHBOUR_COUNT - 1] - bins.low[index]
    return bool(bins.low[index] - bins.high[index - 1] > 2 * span)


def _find_values_below_gap(pooled: Bins, mated: Bins, nonmated: Bins) -> list[float]:
    for count in range(_MAX_CODE_COUNT, 0, -1):
        if not has_gap_before(pooled, count):
            continue
        values, counts, others = pooled.low[:count], pooled.counts[:count], pooled[count:]
        gap = others.low[0] - values[-1]
        # The range of the other scores, without possible codes at their upper end.
        width = others.high[-min(_MAX_CODE_COUNT + 1, len(others.low) // 2)] - others.low[0]
        is_rare = (counts == 2) | np.array([_is_customary_code(value) for value in values])
        is_isolated = ((counts > 2) & (gap > width / 4)) | (is_rare & (gap > width))
        if is_isolated.all() and not _is_class_specific(values, mated, nonmated):
            return values.tolist()
    return []


def _is_class_specific(values: NDArray, mated: Bins, nonmated: Bins) -> bool:
    """Failures occur in both classes, so a value that characterises one class is a score."""
    of_mated, of_nonmated = _compute_fraction(mated, values), _compute_fraction(nonmated, values)
    is_mostly_nonmated = mated.total > 0 and of_nonmated >= max(0.1, 4 * of_mated)
    return of_nonmated >= 0.5 or of_mated == 1 or is_mostly_nonmated


def _compute_fraction(bins: Bins, values: NDArray) -> float:
    return bins.counts[np.isin(bins.low, values)].sum() / max(bins.total, 1)


def _is_customary_code(value: float) -> bool:
    """Match 1, 99, 999.9, the largest float and the like, of either sign."""
    return abs(value) >= 1e30 or bool(re.fullmatch(r"1|99+(\.9+)?", f"{abs(value):.7g}"))
