"""Plots for choosing rGEV's n and r, and GP's threshold."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from evtlib.plots.style import (
    BLUE,
    ENGLISH,
    GREY,
    MARKERS,
    VERMILION,
    Style,
    add_legend,
    get_line_style,
)
from evtlib.tail.gp_choice import GpChoice
from evtlib.tail.rgev_choice import RgevChoice


def rgev_candidates(
    choice: RgevChoice,
    what: Literal["xi", "departure"],
    ax: Axes | None = None,
    style: Style = ENGLISH,
) -> Axes:
    """Plot a statistic of each rGEV candidate against the block size, with a line for each r.

    Parameters
    ----------
    choice : RgevChoice
        The result of `choose_rgev`.
    what : {"xi", "departure"}
        The shape parameter, or the largest departure on the Q-Q plot.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    style : Style
        The language of the labels.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax = style.prepare_axes(ax, "plot.block_size", f"plot.{what}")
    fitted = [candidate for candidate in choice.candidates if candidate.xi is not None]
    if not fitted:
        return style.mark_empty(ax, "plot.no_fit")
    for index, r in enumerate(sorted({candidate.r for candidate in fitted})):
        points = [(c.n, getattr(c, what)) for c in fitted if c.r == r]
        marker = MARKERS[index % len(MARKERS)]
        ax.plot(
            *zip(*points, strict=True),
            **get_line_style(index),
            marker=marker,
            ms=3,
            label=f"r = {r}",
        )
    for chosen in (c for c in fitted if c.reason == "chosen"):
        label = style.wording("plot.used")
        ax.plot(chosen.n, getattr(chosen, what), "o", ms=11, mfc="none", mec="black", label=label)
    style.set_log_scale(ax, "x")
    if what == "departure":
        ax.axhline(1, color="black", linewidth=0.8, label=style.wording("plot.departure_limit"))
        ax.set_ylim(0, 1.45 * ax.get_ylim()[1])
        add_legend(ax, "upper center", ncols=3, columnspacing=0.8)
    return ax


def gp_scan(
    choice: GpChoice,
    what: Literal["xi", "sigma_star", "mean_excess"],
    ax: Axes | None = None,
    style: Style = ENGLISH,
) -> Axes:
    """Plot a statistic of the GP fit against its threshold, with the stable range shaded.

    Parameters
    ----------
    choice : GpChoice
        The result of `choose_gp`.
    what : {"xi", "sigma_star", "mean_excess"}
        The shape parameter, the modified scale or the mean excess.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    style : Style
        The language of the labels.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax = style.prepare_axes(ax, "plot.gp_threshold", f"plot.{what}")
    thresholds, curve = choice.scan.thresholds, getattr(choice.scan, what)
    if np.isnan(curve.value).all():
        return style.mark_empty(ax, "plot.no_fit")
    style.set_score_ticks(ax.xaxis)
    band = style.wording("plot.band", level=choice.scan.confidence)
    ax.fill_between(thresholds, curve.lower, curve.upper, color=BLUE, alpha=0.2, lw=0, label=band)
    ax.plot(thresholds, curve.value, **get_line_style(0), marker="o", ms=2)
    if choice.stable:
        label = style.wording("plot.stable_range")
        ax.axvspan(*choice.stable, color=GREY, alpha=0.1, lw=0, label=label)
    if choice.fit and (choice.accepted or choice.analyst is not None):
        label = style.wording("plot.used")
        ax.axvline(choice.fit.threshold, color=VERMILION, ls="--", lw=1.2, label=label)
    if what == "xi":
        add_legend(ax, "best")
    return ax
