"""The detection error trade-off (DET) curve, on logarithmic axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator

from evtlib.plots.style import BLUE, ENGLISH, GREY, VERMILION, Style, add_legend
from evtlib.tail.evaluation.operating_points import OperatingPoint
from evtlib.tail.evaluation.tradeoff import DetCurve, ErrorTradeoff
from evtlib.tail.evaluation.verdict import RequirementVerdict

_MAX_EER_FOR_UPPER_LEGEND = 0.04  # the band of a weaker matcher reaches that corner


def curve(
    tradeoff: ErrorTradeoff,
    point: OperatingPoint | None = None,
    verdict: RequirementVerdict | None = None,
    ax: Axes | None = None,
    style: Style = ENGLISH,
) -> Axes:
    """Plot the FNMR against the FMR, with its band and its extrapolated part.

    A rate of 0 is drawn on the edge of its axis.

    Parameters
    ----------
    tradeoff : ErrorTradeoff
        The result of `compute_tradeoff`.
    point : OperatingPoint, optional
        The operating point to mark, with both of its intervals.
    verdict : RequirementVerdict, optional
        Marks the limits on the FMR and the FNMR.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    style : Style
        The language of the labels.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    det, wording = tradeoff.det, style.wording
    checks = [check for check in verdict.checks if check.scope == "all"] if verdict else []
    limits = {rate: [c.limit for c in checks if c.rate == rate] for rate in ("fmr", "fnmr")}
    ax = _prepare_det_axes(ax, det, limits, style)
    left, bottom = ax.get_xlim()[0], ax.get_ylim()[0]

    def clip_rates(fmr: object, fnmr: object) -> tuple[np.ndarray, np.ndarray]:
        return np.array(fmr, float).clip(left), np.array(fnmr, float).clip(bottom)

    outline = clip_rates(
        np.r_[det.fmr_upper, det.fmr_lower[-1], det.fmr_lower[::-1], det.fmr_upper[0]],
        np.r_[det.fnmr_upper, det.fnmr_upper[-1], det.fnmr_lower[::-1], det.fnmr_lower[0]],
    )
    label = wording("plot.band", level=det.confidence)
    ax.fill(*outline, color=BLUE, alpha=0.15, lw=0, label=label)
    fmr, fnmr = clip_rates(det.fmr, det.fnmr)
    split = det.counted_points
    options: dict[str, Any] = {"color": BLUE, "lw": 1.6, "clip_on": False, "zorder": 3}
    ax.plot(fmr[:split], fnmr[:split], **options, label=wording("plot.counted"))
    if split < len(fmr):
        rest = slice(max(split - 1, 0), None)
        ax.plot(fmr[rest], fnmr[rest], "--", **options, label=wording("plot.extrapolated"))
    if (eer := tradeoff.eer.value or 0) >= max(left, bottom):
        ax.plot(eer, eer, "o", ms=5, color="black", zorder=4, label=wording("plot.eer"))
    lines = [ax.axvline(limit, color=GREY, ls=":", lw=1.1) for limit in limits["fmr"]]
    lines += [ax.axhline(limit, color=GREY, ls=":", lw=1.1) for limit in limits["fnmr"]]
    if lines:
        lines[0].set_label(wording("plot.requirement"))
    if point and point.claim and point.fnmr:
        x, y = clip_rates(*([r.value, r.lower, r.upper] for r in (point.claim, point.fnmr)))
        marker: dict[str, Any] = {"color": VERMILION, "lw": 1.2, "clip_on": False, "zorder": 5}
        ax.plot([*x[1:], np.nan, x[0], x[0]], [y[0], y[0], np.nan, *y[1:]], **marker)
        label = wording("plot.operating_point", threshold=point.threshold)
        ax.plot(x[0], y[0], "D", ms=5, **marker, label=label)
    is_corner_free = (tradeoff.eer.upper or 1) < _MAX_EER_FOR_UPPER_LEGEND
    add_legend(ax, "upper right" if is_corner_free else "lower left")
    return ax


def _prepare_det_axes(
    ax: Axes | None, det: DetCurve, limits: dict[str, list[float]], style: Style
) -> Axes:
    ax = style.prepare_axes(ax, "plot.det_fmr", "plot.det_fnmr")
    style.set_log_scale(ax, "x")
    style.set_log_scale(ax, "y")
    left = min([det.fmr[det.fmr > 0].min(initial=0.1), *limits["fmr"]]) / 2
    observed = det.fnmr[det.fnmr > 0].min(initial=det.fnmr_upper.min())
    bottom = min([observed, *limits["fnmr"], 0.1]) / 2
    ax.set(xlim=(left, 1), ylim=(bottom, 1))
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if bottom > 1e-4 else (1,), numticks=20))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda y, _: style.wording.format_percent_rate(y)))
    return ax
