"""The empirical lower and upper bound (ELUB) on the LRs that a data set can support.

After Vergeer et al., Science and Justice 56 (2016) 482-491, as the lir package implements it.
"""

import numpy as np

from evtlib.core.result import Floats
from evtlib.lr.weighted_sample import Values, WeightedSample, Weights, as_class_samples

_LOG10_THRESHOLDS = np.arange(1501) / 100  # log10 thresholds, outwards from LR = 1


def compute_elub(
    mated_log10_lr: Values, nonmated_log10_lr: Values, weights: Weights = None
) -> tuple[float, float]:
    """Return the log10 thresholds between which deciding by the LRs costs no more than LR = 1.

    One maximally misleading LR is added to each class, so the bounds lie within 1 / (mated count
    + 1) and non-mated count + 1 even for separated classes.
    """
    mated, nonmated = as_class_samples(
        mated_log10_lr, nonmated_log10_lr, weights, allow_infinite=True
    )
    fractions = 1 / (mated.total + 1), 1 / (nonmated.total + 1)
    return (
        _find_bound(mated, nonmated, -_LOG10_THRESHOLDS, fractions),
        _find_bound(mated, nonmated, _LOG10_THRESHOLDS, fractions),
    )


def compute_subject_bounds(
    mated: WeightedSample, nonmated: WeightedSample, unit_counts: tuple[float, float]
) -> tuple[float, float]:
    """Return the ELUB of log10 LRs whose classes have `unit_counts` independent units.

    The misleading LR that is added stands for a whole unit: a sample for the lower bound, and a
    pair of subjects for the upper, which more scores of the same people therefore do not raise.
    """
    mated_units, nonmated_units = unit_counts
    return (
        _find_bound(mated, nonmated, -_LOG10_THRESHOLDS, (1 / (mated_units + 1), 0)),
        _find_bound(mated, nonmated, _LOG10_THRESHOLDS, (0, 1 / (nonmated_units + 1))),
    )


def _find_bound(
    mated: WeightedSample,
    nonmated: WeightedSample,
    log10_thresholds: Floats,
    misleading_fractions: tuple[float, float],
) -> float:
    """`misleading_fractions` has the weight of the added misleading LR in each class."""
    odds = 10**log10_thresholds
    fnmr = mated.count_at_most(log10_thresholds) / mated.total
    fmr = (nonmated.total - nonmated.count_at_most(log10_thresholds)) / nonmated.total
    fnmr += misleading_fractions[0] * (1 - fnmr)
    fmr += misleading_fractions[1] * (1 - fmr)
    # The tolerance keeps an exact tie from depending on rounding.
    is_useful = fnmr + odds * fmr <= np.minimum(1, odds) * (1 + 1e-12)
    useful_count = np.logical_and.accumulate(is_useful).sum()
    return float(log10_thresholds[max(useful_count - 1, 0)]) + 0.0
