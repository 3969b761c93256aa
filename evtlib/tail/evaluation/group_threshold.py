"""The threshold at which every group meets a required FMR."""

from collections.abc import Sequence

from evtlib.core.units import Score, convert_units
from evtlib.tail.bound.estimate import estimate_fmr
from evtlib.tail.evaluation.factors import FactorSamples
from evtlib.tail.evaluation.operating_points import solve_rounded_threshold
from evtlib.tail.sample import TailSample


@convert_units
def solve_group_threshold(
    tail: TailSample,
    factors: Sequence[FactorSamples],
    required: float | None,
    confidence: float = 0.95,
) -> Score | None:
    """Return the most lenient threshold at which each group's FMR bound meets `required`.

    Parameters
    ----------
    tail : TailSample
        The whole non-mated sample, which sets the units.
    factors : sequence of FactorSamples
        The result of `get_factors`.
    required : float or None
        The FMR that each group must meet.
    confidence : float
        Two-sided confidence level.

    Returns
    -------
    float or None
        Groups that are too small to show `required` are ignored. None if none remains.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> scores = np.random.default_rng(1).normal([[0], [1]], size=(2, 20_000))
    >>> groups = {name: (evtlib.as_tail(row), None) for name, row in zip("fm", scores)}
    >>> factors = [evtlib.FactorSamples(["sex"], groups)]
    >>> round(evtlib.solve_group_threshold(evtlib.as_tail(scores.ravel()), factors, 1e-2), 1)
    3.4
    """
    if required is None:
        return None
    thresholds = (
        solve_rounded_threshold(estimate_fmr(sample, confidence=confidence), sample, required)
        for factor in factors
        for sample, _ in factor.groups.values()
    )
    return max((threshold for threshold in thresholds if threshold is not None), default=None)
