"""The trade-off between FMR and FNMR: the DET curve, the EER, and the FNMR at each decade."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from evtlib.core.result import Floats, Result, build_frame
from evtlib.core.units import Score, ScoreArray, convert_units
from evtlib.tail.bound.estimate import FmrEstimate
from evtlib.tail.evaluation.operating_points import OperatingPoint, Rate, evaluate_thresholds
from evtlib.tail.sample import MatedSample, TailSample

if TYPE_CHECKING:
    import pandas as pd

_POINTS_PER_CLASS = 90
_EXTRAPOLATED_POINTS = 40


@dataclass(frozen=True)
class DetCurve(Result):
    """The FMR and FNMR on a grid of thresholds, with pointwise confidence limits.

    Attributes
    ----------
    thresholds
        The grid, from lenient to strict.
    fmr, fmr_lower, fmr_upper
        The FMR and its limits.
    fnmr, fnmr_lower, fnmr_upper
        The counted FNMR and its limits.
    counted_points
        The number of leading thresholds whose FMR is counted. The others are extrapolated.
    confidence
        Two-sided confidence level.
    """

    thresholds: ScoreArray
    fmr: Floats
    fmr_lower: Floats
    fmr_upper: Floats
    fnmr: Floats
    fnmr_lower: Floats
    fnmr_upper: Floats
    counted_points: int
    confidence: float


@dataclass(frozen=True)
class ErrorTradeoff(Result):
    """The matcher's performance over all thresholds.

    Attributes
    ----------
    det
        The detection error trade-off curve.
    eer
        The equal error rate: the mean of the counted FMR and FNMR where they are closest. Its
        interval spans the intervals of both.
    eer_threshold
        The threshold of `eer`.
    decades
        The operating point at which the estimated FMR reaches each power of ten, its `target`.
    """

    det: DetCurve
    eer: Rate
    eer_threshold: Score
    decades: list[OperatingPoint]

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per decade of FMR."""
        return build_frame(self.decades)


@convert_units
def compute_tradeoff(
    claim: FmrEstimate, tail: TailSample, mated: MatedSample | None
) -> ErrorTradeoff | None:
    """Compute the DET curve, the EER, and the FNMR at each decade of FMR.

    Parameters
    ----------
    claim : FmrEstimate
        The result of `estimate_fmr`.
    tail : TailSample
        The non-mated sample, from `as_tail` or `Stage.get_samples`.
    mated : MatedSample or None
        The mated sample.

    Returns
    -------
    ErrorTradeoff or None
        None without mated scores, or if the claim is not accepted.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> from evtlib.tail.sample import MatedSample
    >>> rng = np.random.default_rng(1)
    >>> tail, mated = evtlib.as_tail(rng.normal(size=20_000)), MatedSample(rng.normal(2, 1, 5000))
    >>> round(evtlib.compute_tradeoff(evtlib.estimate_fmr(tail), tail, mated).eer.value, 1)
    0.2
    """
    if mated is None or not claim.accepted:
        return None
    candidates = np.union1d(tail.tally.values, mated.scores)
    fmr = tail.tally.at_or_above(candidates) / tail.total
    order = np.argsort(mated.scores, kind="stable")
    weights = np.ones(len(order)) if mated.weights is None else mated.weights[order]
    rejected = np.append(0, np.cumsum(weights))
    fnmr = rejected[np.searchsorted(mated.scores[order], candidates)] / rejected[-1]

    eer_threshold = float(candidates[np.argmin(np.abs(fmr - fnmr))])
    decades = _solve_decades(claim, candidates, fmr)
    grid = _build_grid(claim, candidates, fmr, fnmr, len(order))
    eer_point, *points = evaluate_thresholds(
        claim, tail, mated, [eer_threshold, *decades.values(), *grid]
    )
    return ErrorTradeoff(
        det=_build_det_curve(points[len(decades) :], claim.confidence),
        eer=_compute_eer(eer_point),
        eer_threshold=eer_threshold,
        decades=[replace(point, target=t) for t, point in zip(decades, points, strict=False)],
    )


def _solve_decades(claim: FmrEstimate, candidates: Floats, fmr: Floats) -> dict[float, float]:
    """Return the most lenient threshold at which the estimated FMR is within each power of ten."""
    thresholds = {}
    for target in (float(f"1e-{power}") for power in range(1, 17)):
        counted = float(candidates[np.argmax(fmr <= target)]) if fmr[-1] <= target else None
        anchor, threshold = claim.extrapolated_from, counted
        if anchor is not None and (counted is None or counted > anchor):
            threshold = claim.threshold_for(target, of="fmr")
        elif target * claim.comparisons < 1:
            break
        if threshold is None:
            break
        thresholds[target] = threshold
    return thresholds


def _build_grid(
    claim: FmrEstimate, candidates: Floats, fmr: Floats, fnmr: Floats, mated_count: int
) -> list[float]:
    """Return thresholds that are spaced evenly in log FMR, in log FNMR, and beyond the anchor."""
    fmr_levels = np.geomspace(1 / claim.comparisons, 1, _POINTS_PER_CLASS)
    fnmr_levels = np.geomspace(0.5 / mated_count, 1, _POINTS_PER_CLASS)
    indices = np.r_[np.searchsorted(-fmr, -fmr_levels), np.searchsorted(fnmr, fnmr_levels)]
    grid = candidates[indices.clip(max=len(candidates) - 1)]
    assert claim.curve and claim.validated_to is not None and claim.largest is not None
    if claim.extrapolated_from is None:
        return np.unique(grid[grid <= claim.largest]).tolist()
    extension = np.linspace(claim.extrapolated_from, claim.validated_to, _EXTRAPOLATED_POINTS)
    grid = np.union1d(grid, claim.curve.snap_thresholds(extension))
    return grid[grid <= claim.validated_to].tolist()


def _build_det_curve(points: list[OperatingPoint], confidence: float) -> DetCurve:
    def stack_rates(rates: list[Rate | None]) -> Floats:
        return np.array([[rate.value, rate.lower, rate.upper] for rate in rates if rate], float).T

    fmr, fmr_lower, fmr_upper = stack_rates([point.claim for point in points])
    fnmr, fnmr_lower, fnmr_upper = stack_rates([point.fnmr for point in points])
    return DetCurve(
        np.array([point.threshold for point in points]),
        *(fmr, fmr_lower, fmr_upper, fnmr, fnmr_lower, fnmr_upper),
        counted_points=sum(point.basis == "counted" for point in points),
        confidence=confidence,
    )


def _compute_eer(point: OperatingPoint) -> Rate:
    """The true EER lies between the FMR and the FNMR of any one threshold."""
    assert point.fnmr is not None
    rates = np.array([[r.value, r.lower, r.upper] for r in (point.counted, point.fnmr)], float)
    return Rate(float(rates[:, 0].mean()), float(rates[:, 1].min()), float(rates[:, 2].max()))
