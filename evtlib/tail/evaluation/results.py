"""The results that the diagnostics stage passes to the report."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from evtlib.core.result import Result
from evtlib.tail.bound.estimate import FmrEstimate
from evtlib.tail.diagnostics import Diagnostics
from evtlib.tail.evaluation.backtest import Backtest
from evtlib.tail.evaluation.curves import ClaimedCurve, CountedCurve, ModelFmr
from evtlib.tail.evaluation.operating_points import OperatingPoints
from evtlib.tail.evaluation.strata import Strata, Stratum
from evtlib.tail.evaluation.tradeoff import ErrorTradeoff
from evtlib.tail.evaluation.verdict import RequirementVerdict

Standing = Literal["optimistic", "ended", "agrees", "cautious", "silent", "not_accepted"]
_AGREEMENT_FACTOR = 1.25  # bounds within this factor of each other agree


@dataclass(frozen=True)
class Evaluation(Result):
    """The FMR claim and all of its checks, as notebooks 04_claim and 04_diagnostics save them.

    Attributes
    ----------
    claim
        The FMR estimate and bound.
    table
        The operating points.
    counted, claimed
        The empirical and the claimed FMR curve.
    diagnostics
        Diagnostics of each fitted model, by name.
    models
        FMR of each model, by name; None if it is not accepted.
    standing
        How each model's bound compares with the claim at the headline threshold.
    backtest
        The check on a random subsample.
    strata
        The results by the groups of `strata` in the settings.
    with_excluded
        The result without the analyst's exclusions, if there are any.
    factors
        The results by group, for each factor.
    tradeoff
        The DET curve, the EER and the FNMR at each decade of FMR; None without mated scores.
    verdict
        The decision on the requirements, if there are any.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> tail = evtlib.as_tail(np.random.default_rng(1).normal(size=20_000))
    >>> claim = evtlib.estimate_fmr(tail)
    >>> table = evtlib.compute_operating_points(claim, tail)
    >>> counted = evtlib.compute_counted_curve(tail)
    >>> evaluation = evtlib.Evaluation(claim, table, counted)
    >>> evaluation.claim.accepted
    True
    """

    claim: FmrEstimate
    table: OperatingPoints
    counted: CountedCurve
    claimed: ClaimedCurve | None = None
    diagnostics: dict[str, Diagnostics] = field(default_factory=dict)
    models: dict[str, ModelFmr | None] = field(default_factory=dict)
    standing: dict[str, Standing] = field(default_factory=dict)
    backtest: Backtest | None = None
    strata: Strata | None = None
    with_excluded: Stratum | None = None
    factors: list[Strata] = field(default_factory=list)
    tradeoff: ErrorTradeoff | None = None
    verdict: RequirementVerdict | None = None


def compare_with_claim(
    models: Mapping[str, ModelFmr | None], table: OperatingPoints
) -> dict[str, Standing]:
    """Compare each model's upper bound with the claim's, at the headline threshold.

    Parameters
    ----------
    models : mapping of str to ModelFmr or None
        Results of `compute_model_curve` at `table.thresholds`.
    table : OperatingPoints
        The result of `compute_operating_points`.

    Returns
    -------
    dict of str to str
        "optimistic", "agrees" (within 25%), "cautious", "ended" (beyond the model's end point),
        "silent" (nothing to compare) or "not_accepted".

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> tail = evtlib.as_tail(np.random.default_rng(1).normal(size=20_000))
    >>> table = evtlib.compute_operating_points(evtlib.estimate_fmr(tail), tail)
    >>> evtlib.compare_with_claim({"GP": None}, table)
    {'GP': 'not_accepted'}
    """
    return {name: _classify_bound(model, table) for name, model in models.items()}


def _classify_bound(model: ModelFmr | None, table: OperatingPoints) -> Standing:
    if model is None or table.headline is None:
        return "not_accepted"
    point, bound = table.points[table.headline], model.points[table.headline].upper
    if point.claim is None or point.claim.upper is None:
        return "silent"
    if bound is None:
        return "silent" if point.false_matches else "ended"
    if bound * _AGREEMENT_FACTOR < point.claim.upper:
        return "optimistic"
    return "cautious" if bound > _AGREEMENT_FACTOR * point.claim.upper else "agrees"
