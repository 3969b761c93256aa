"""The FMR on a log axis against the threshold (clause 6), and the test size that it needs."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from evtlib.plots.style import BLUE, ENGLISH, GREY, Style, add_legend, get_line_style
from evtlib.tail.evaluation.backtest import Backtest
from evtlib.tail.evaluation.curves import ClaimedCurve, CountedCurve, ModelFmr
from evtlib.tail.evaluation.operating_points import OperatingPoints

if TYPE_CHECKING:
    from evtlib.tail.planning.results import SampleSizePlan

_MODEL_LINE_INDEX = {"rGEV": 1, "GP": 2}
_MIN_TICK_RATIO = 1.25  # between labelled test sizes


def claim(
    claimed: ClaimedCurve | None,
    counted: CountedCurve,
    table: OperatingPoints | None = None,
    ax: Axes | None = None,
    style: Style = ENGLISH,
) -> Axes:
    """Plot the claimed FMR and its interval over the counted FMR.

    Parameters
    ----------
    claimed : ClaimedCurve or None
        The claimed FMR at each threshold, if there is a claim.
    counted : CountedCurve
        The FMR counted at the observed scores.
    table : OperatingPoints, optional
        Marks the headline operating point and the required FMR.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    style : Style
        The language of the labels.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax = _prepare_fmr_axes(ax, style, claimed, counted)
    if claimed:
        _draw_claimed_curve(ax, claimed, style)
    _draw_counted_curve(ax, counted, style.wording("plot.counted"))
    if table and table.required:
        bottom, top = ax.get_ylim()
        ax.set_ylim(min(bottom, table.required / 3), max(top, 3 * table.required))
        ax.axhline(table.required, color=GREY, ls=":", lw=1, label=style.wording("plot.required"))
    if table and (point := table.headline_point) and point.claim and point.claim.upper:
        threshold, label = point.threshold, style.wording("plot.claim")
        ax.plot(
            threshold, point.claim.upper, "D", ms=6, mfc="white", mec="black", mew=1.3, label=label
        )
    add_legend(ax, "best")
    return ax


def model(
    name: str,
    result: ModelFmr | None,
    claimed: ClaimedCurve | None,
    counted: CountedCurve,
    ax: Axes | None = None,
    style: Style = ENGLISH,
) -> Axes:
    """Plot one model's FMR and its interval, with the claimed bound and the counted FMR.

    Parameters
    ----------
    name : {"rGEV", "GP"}
        The name of the model.
    result : ModelFmr or None
        Its FMR curve, or None if the model was not accepted.
    claimed : ClaimedCurve or None
        The claimed FMR at each threshold, if there is a claim.
    counted : CountedCurve
        The FMR counted at the observed scores.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    style : Style
        The language of the labels.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax = _prepare_fmr_axes(ax, style, claimed, counted)
    ax.set_title(name if result else style.wording("plot.not_accepted", model=name), fontsize=8.5)
    if result:
        band, line_style = result.band, get_line_style(_MODEL_LINE_INDEX[name])
        lower = np.nan_to_num(band.lower, nan=ax.get_ylim()[0])
        label = style.wording("plot.band", level=band.confidence)
        ax.fill_between(
            band.thresholds,
            lower,
            band.upper,
            color=line_style["color"],
            alpha=0.25,
            lw=0,
            label=label,
        )
        ax.plot(band.thresholds, band.fmr, **line_style, label=name)
    if claimed:
        ax.plot(
            claimed.thresholds,
            claimed.upper,
            **get_line_style(0),
            label=style.wording("plot.bound"),
        )
    _draw_counted_curve(ax, counted, style.wording("plot.counted"))
    add_legend(ax, "best")
    return ax


def backtest(result: Backtest, ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot the fits to a subsample against the FMR counted in the full set.

    Parameters
    ----------
    result : Backtest
        The result of `run_backtest`.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    style : Style
        The language of the labels.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax = _prepare_fmr_axes(ax, style, result.claim, result.whole)
    _draw_claimed_curve(ax, result.claim, style)
    for name, fmr in (("rGEV", result.rgev), ("GP", result.gp)):
        if fmr is not None:
            ax.plot(
                result.claim.thresholds, fmr, **get_line_style(_MODEL_LINE_INDEX[name]), label=name
            )
    label = style.wording("plot.subsample", share=result.share)
    ax.plot(result.part.scores, result.part.fmr, "o", ms=3, mfc="none", mec=GREY, label=label)
    _draw_counted_curve(ax, result.whole, style.wording("plot.full_set"))
    add_legend(ax, "best")
    return ax


def _prepare_fmr_axes(
    ax: Axes | None, style: Style, claimed: ClaimedCurve | None, counted: CountedCurve
) -> Axes:
    ax = style.prepare_axes(ax, "plot.threshold", "plot.fmr")
    style.set_score_ticks(ax.xaxis)
    style.set_log_scale(ax)
    lowest = min(counted.fmr.min(), claimed.upper.min() if claimed else 1)
    ax.set_ylim(lowest / 100, min(3 * counted.fmr.max(), 1.5))
    return ax


def _draw_claimed_curve(ax: Axes, claimed: ClaimedCurve, style: Style) -> None:
    thresholds, band = claimed.thresholds, style.wording("plot.band", level=claimed.confidence)
    ax.fill_between(
        thresholds, claimed.lower, claimed.upper, color=BLUE, alpha=0.15, lw=0, label=band
    )
    ax.plot(thresholds, claimed.upper, color=BLUE, lw=1.8, label=style.wording("plot.bound"))
    ax.plot(thresholds, claimed.fmr, color=BLUE, lw=1, ls=":", label=style.wording("plot.estimate"))


def _draw_counted_curve(ax: Axes, counted: CountedCurve, label: str) -> None:
    ax.plot(counted.scores, counted.fmr, "k.", ms=3, label=label)


def plan(result: "SampleSizePlan", ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot the share of simulated tests that pass.

    Parameters
    ----------
    result : SampleSizePlan
        The result of `plan_test_size`.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    style : Style
        The language of the labels.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax = style.prepare_axes(ax, "plan.column.subjects", "plan.plot.passed")
    _draw_percentages(ax, result, [row.reached for row in result.simulated], result.power, style)
    ax.set_ylim(-3, 103)
    if result.extrapolation:
        add_legend(ax, "lower right")
    return ax


def plan_fnmr(result: "SampleSizePlan", ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot the pilot's FNMR at the median threshold of the simulated tests.

    Parameters
    ----------
    result : SampleSizePlan
        The result of `plan_test_size`.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    style : Style
        The language of the labels.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax = style.prepare_axes(ax, "plan.column.subjects", "plan.plot.fnmr")
    _draw_percentages(ax, result, [row.fnmr for row in result.simulated], result.target_fnmr, style)
    ax.set_ylim(0, max(1.1 * ax.get_ylim()[1], 1))
    return ax


def _draw_percentages(
    ax: Axes,
    result: "SampleSizePlan",
    shares: list[float | None],
    limit: float | None,
    style: Style,
) -> None:
    sizes = [row.size.subjects for row in result.simulated]
    percentages = [float("nan") if share is None else 100 * share for share in shares]
    ax.plot(sizes, percentages, **get_line_style(0), marker="o", ms=4, clip_on=False)
    if limit:
        ax.axhline(100 * limit, color=GREY, ls=":", lw=1)
    ticks = []
    if size := result.extrapolation:
        ax.axvline(size.subjects, **get_line_style(1), label=style.wording("plan.plot.recommended"))
        ticks.append(size.subjects)
        ax.set(xscale="log", xlim=(sizes[0] / 1.1, sizes[-1] * 1.1))
    for count in sizes:
        if all(max(count / tick, tick / count) > _MIN_TICK_RATIO for tick in ticks):
            ticks.append(count)
    ax.xaxis.set_major_locator(FixedLocator(sorted(ticks)))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: style.wording.format_count(x)))
