"""The FMR at any threshold, with a confidence bound: the report's main result."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evtlib.core.errors import InputError, NoFit
from evtlib.core.result import Floats, Result
from evtlib.core.units import Direction, Score, ScoresLike, convert_units
from evtlib.tail.binomial import get_tail_probability
from evtlib.tail.bound.assumptions import AssumptionChecks, Refusal, check_assumptions
from evtlib.tail.bound.curve import MIN_RATE, Curve
from evtlib.tail.bound.design_effect import DesignEffect
from evtlib.tail.bound.model_diagnostics import diagnose_model
from evtlib.tail.bound.pair_maxima import PairMaxima
from evtlib.tail.bound.splice import CurveBuilder
from evtlib.tail.bound.tail_model import TailFit, fit_tail
from evtlib.tail.diagnostics import Diagnostics
from evtlib.tail.sample import ScoreSet, Subjects, TailSample, as_tail
from evtlib.tail.ties import find_rounding_intervals

if TYPE_CHECKING:
    import pandas as pd


class Rates(NamedTuple):
    fmr: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class FmrEstimate(Result):
    """The FMR as a function of the threshold, with a two-sided confidence interval.

    A match is score >= threshold for similarities and score <= threshold for distances. All
    scores and thresholds are in the matcher's units.

    Attributes
    ----------
    accepted
        Whether the scores support a claim.
    refusal
        The reason that they do not.
    confidence
        Two-sided confidence level.
    comparisons
        Number of non-mated comparisons.
    premises
        The assumption checks.
    largest
        The most similar non-mated score.
    extrapolated_from
        Threshold beyond which `fit` replaces counting.
    validated_to
        Threshold beyond which the bound keeps its last value.
    fit
        The tail model. None if the tail cannot be extrapolated; `premises.thinning` or
        `diagnostics.fitness` gives the reason.
    curve
        The tabulated rates; None without a claim.
    direction
        Whether the scores are similarities or distances.
    diagnostics
        The tail model's diagnostic plots and goodness-of-fit test. None if no model was fitted.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> scores = np.random.default_rng(1).normal(size=20_000)
    >>> estimate = evtlib.estimate_fmr(scores)
    >>> evtlib.FmrEstimate.from_json(estimate.to_json()).comparisons
    20000
    """

    accepted: bool
    refusal: Refusal | None
    confidence: float
    comparisons: int
    premises: AssumptionChecks
    largest: Score | None = None
    extrapolated_from: Score | None = None
    validated_to: Score | None = None
    fit: TailFit | None = None
    curve: Curve | None = None
    direction: Direction = "similarity"
    diagnostics: Diagnostics | None = None

    @convert_units
    def rates(self, thresholds: ScoresLike) -> Rates:
        """Return the columns of `at` as arrays with the shape of `thresholds`."""
        thresholds = np.asarray(thresholds, dtype=float)
        if np.isnan(thresholds).any():
            raise InputError("a threshold is NaN")
        curve = self._require_curve()
        fmr, lower, upper = curve.interpolate_rates(thresholds)
        if self.fit is None:  # the estimate is the count's, which has no false match here
            fmr = np.where(curve.is_beyond_knots(thresholds), MIN_RATE, fmr)
        return Rates(fmr, lower, upper)

    def at(self, thresholds: ArrayLike) -> "pd.DataFrame":
        """Return the FMR and its confidence limits at each threshold.

        Parameters
        ----------
        thresholds : array_like
            Decision thresholds, in the matcher's units.

        Returns
        -------
        pandas.DataFrame
            Columns fmr, lower and upper, indexed by threshold.

        Examples
        --------
        >>> import numpy as np
        >>> import evtlib
        >>> scores = np.random.default_rng(1).normal(size=20_000)
        >>> evtlib.estimate_fmr(scores).at([3.5, 4.0]).columns.tolist()
        ['fmr', 'lower', 'upper']
        """
        import pandas as pd

        index = pd.Index(np.ravel(thresholds), name="threshold")
        return pd.DataFrame(self.rates(index)._asdict(), index=index)

    @convert_units
    def threshold_for(self, target: float, of: Literal["upper", "fmr"] = "upper") -> Score | None:
        """Return the most lenient threshold that meets a target FMR.

        Parameters
        ----------
        target : float
            The target FMR, in (0, 1].
        of : {"upper", "fmr"}
            Whether the upper limit or the estimate must meet `target`.

        Returns
        -------
        float or None
            A score that the matcher can output. None if `target` is below the validated range.

        Examples
        --------
        >>> import numpy as np
        >>> import evtlib
        >>> scores = np.random.default_rng(1).normal(size=20_000)
        >>> round(evtlib.estimate_fmr(scores).threshold_for(1e-2), 1)
        2.4
        """
        if not 0 < target <= 1:
            raise InputError(f"a target FMR must lie between 0 and 1, not {target}")
        curve = self._require_curve()
        return curve.find_threshold({"upper": curve.upper, "fmr": curve.fmr}[of], target)

    def _require_curve(self) -> Curve:
        if self.curve is None:
            raise NoFit(f"these scores support no FMR claim: {self.refusal}")
        return self.curve


def estimate_fmr(
    nonmated: ArrayLike | TailSample | ScoreSet,
    subjects: Subjects | None = None,
    *,
    confidence: float = 0.95,
    direction: Direction | None = None,
) -> FmrEstimate:
    """Estimate and bound the FMR from non-mated scores.

    Parameters
    ----------
    nonmated : array_like, Scores or TailSample
        Non-mated scores, in the matcher's units. A `Scores` supplies its own subjects and
        direction.
    subjects : (array_like, array_like or None), optional
        Reference and probe subject ids of each score. Without them, scores are assumed
        independent.
    confidence : float
        Two-sided confidence level.
    direction : {"similarity", "distance"}, optional
        Whether higher or lower scores match. Arrays are similarities by default.

    Returns
    -------
    FmrEstimate
        If the scores support no claim, `accepted` is False and `refusal` gives the reason.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> distances = np.random.default_rng(1).normal(10, 1, size=20_000)
    >>> estimate = evtlib.estimate_fmr(distances, direction="distance")
    >>> estimate.accepted, round(estimate.threshold_for(1e-2), 1)
    (True, 7.6)
    """
    get_tail_probability(confidence)
    return _estimate_from_sample(as_tail(nonmated, subjects, direction=direction), confidence)


@convert_units
def _estimate_from_sample(sample: TailSample, confidence: float) -> FmrEstimate:
    assumptions = check_assumptions(sample)
    if assumptions.refusal:
        return FmrEstimate(False, assumptions.refusal, confidence, sample.total, assumptions)
    maxima = PairMaxima.from_sample(sample)
    intervals = find_rounding_intervals(maxima.scores)
    effect = DesignEffect.from_sample(sample, maxima)
    builder = CurveBuilder(sample.tally, intervals, effect, confidence)
    curve, fit, diagnostics = builder.build_counted_curve(), None, None
    if assumptions.thinning == "holds":
        with suppress(NoFit):
            model = fit_tail(sample, maxima, intervals, effect, confidence)
            diagnostics = diagnose_model(model, sample, confidence)
            if diagnostics.fitness.fit:
                curve, fit = builder.extrapolate_curve(curve, model), model.fit
    return FmrEstimate(
        accepted=True,
        refusal=None,
        confidence=confidence,
        comparisons=sample.total,
        premises=assumptions,
        largest=float(sample.tally.values[-1]),
        extrapolated_from=fit.anchor if fit else None,
        validated_to=float(curve.thresholds[-1]),
        fit=fit,
        curve=curve,
        diagnostics=diagnostics,
    )
