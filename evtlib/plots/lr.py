"""The standard plots of a set of LRs: Tippett, ECE, PAV and DET, and the scores' densities."""

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from evtlib.lr.performance import Discrimination, Performance, PerformanceCurves, Tippett
from evtlib.plots.style import (
    ENGLISH,
    GREEN,
    GREY,
    PURPLE,
    Style,
    add_legend,
    create_panels,
    escape_label,
    get_line_style,
)

if TYPE_CHECKING:
    from evtlib.lr.histograms import ScoreDensities

_DET_TICKS = np.array([1e-6, 1e-4, 1e-3, 1e-2, 0.05, 0.2, 0.5])
_FIT_COLOURS = ("black", PURPLE, GREEN)


def tippett(result: Tippett, ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot each class's fraction of LRs at or above a value, from `performance.curves.tippett`."""
    ax = style.prepare_axes(ax, "lr.plot.log_lr", "lr.plot.share_above", "lr.plot.tippett")
    ax.axvline(0, color=GREY, linewidth=0.7)
    for index, name in enumerate(("mated", "nonmated")):
        label = style.wording(f"plot.{name}")
        ax.plot(result.log10_lr, getattr(result, name), **get_line_style(index), label=label)
    add_legend(ax, "best")
    return ax


def ece(result: PerformanceCurves, ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot the empirical cross-entropy against the prior odds, from `performance.curves`."""
    ax = style.prepare_axes(ax, "lr.plot.prior_odds", "lr.plot.bits", "lr.plot.ece")
    for index, name in ((0, "ece"), (1, "ece_pav"), (3, "ece_neutral")):
        label = style.wording(f"lr.plot.curve.{name}")
        ax.plot(
            result.log10_prior_odds, getattr(result, name), **get_line_style(index), label=label
        )
    # Scale to the actual curve, which for good LRs is far below the neutral peak of 1.
    ax.set_ylim(0, min(max(3 * result.ece.max(), 0.01), 1.05 * max(result.ece.max(), 1)))
    add_legend(ax, "upper right")
    return ax


def pav(result: PerformanceCurves, ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot the log10 LRs after PAV against those before it, from `performance.curves`."""
    ax = style.prepare_axes(ax, "lr.plot.log_lr", "lr.plot.after_pav", "lr.plot.pav")
    if not len(result.pav_given):
        return style.mark_empty(ax, "lr.plot.no_overlap")
    limits = result.tippett.log10_lr[[0, -1]]
    ax.plot(limits, limits, ":", color=GREY, label=style.wording("lr.plot.calibrated"))
    label = style.wording("lr.plot.observed")
    ax.plot(
        result.pav_given, result.pav_observed, **get_line_style(0), marker=".", ms=2, label=label
    )
    add_legend(ax, "upper left")
    return ax


def det(result: Discrimination, ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot FNMR against FMR on normal-deviate axes, from `measure_discrimination`."""
    return det_curves({"": result}, ax, style)


def det_curves(
    results: Mapping[str, Discrimination | None], ax: Axes | None = None, style: Style = ENGLISH
) -> Axes:
    """Plot the DET curves of several conditions or systems, with a legend beside them."""
    ax = style.prepare_axes(ax, "lr.plot.fmr", "lr.plot.fnmr", "lr.plot.det")
    lowest_rates, eers = [], []
    for index, (name, result) in enumerate(results.items()):
        rates = np.array([result.fmr, result.fnmr]) if result else np.empty((2, 0))
        rates = rates[:, ((rates > 0) & (rates < 1)).all(axis=0)]
        if result and rates.size:
            dashes = get_line_style(index + index // 6)["linestyle"]  # beyond six colours
            label = escape_label(textwrap.fill(name, 60, max_lines=2))
            ax.plot(*ndtri(rates), **get_line_style(index) | {"linestyle": dashes}, label=label)
            lowest_rates.append(rates.min(axis=1))
            eers.append(ndtri(result.eer.value))
    if not eers:
        return style.mark_empty(ax, "lr.plot.no_overlap")
    ax.plot(eers, eers, "ko", ms=3.5, label=style.wording("lr.plot.eer"))
    labels = [style.wording.format_number(100 * tick) for tick in _DET_TICKS]
    for axis, lowest in zip((ax.xaxis, ax.yaxis), np.min(lowest_rates, axis=0), strict=True):
        axis.set_ticks(ndtri(_DET_TICKS), labels)
        start = ndtri(np.clip(lowest, 1e-7, 5e-3)) - 0.1
        axis.set_view_interval(start, max(max(eers) + 0.5, 0.3), ignore=True)
    ax.autoscale(False)
    if "" in results:
        add_legend(ax, "upper right")
    else:
        add_legend(ax, "upper left", bbox_to_anchor=(1.01, 1))
    return ax


def draw_performance(
    performance: Performance, discrimination: Discrimination, style: Style = ENGLISH
) -> Figure:
    """Draw the Tippett, ECE, PAV and DET plots in one figure."""
    figure, axes = create_panels(2, 2, height=2.5)
    tippett(performance.curves.tippett, axes[0], style)
    ece(performance.curves, axes[1], style)
    pav(performance.curves, axes[2], style)
    det(discrimination, axes[3], style)
    return figure


def densities(
    result: "ScoreDensities", ax: Axes | None = None, style: Style = ENGLISH, log: bool = False
) -> Axes:
    """Plot the fitted densities over each class's histogram, from `compute_densities`."""
    title_key = "lr.plot.log_scale" if log else ""
    ax = style.prepare_axes(ax, "plot.score", "lr.plot.density", title_key)
    classes = {"mated": result.mated, "nonmated": result.nonmated}
    for index, (name, part) in enumerate(classes.items()):
        colour, label = get_line_style(index)["color"], style.wording(f"plot.{name}")
        ax.stairs(part.histogram, result.edges, fill=True, alpha=0.35, color=colour, label=label)
    ax.plot([], [], linestyle="", label=" ")  # ends the legend's first column
    for part in classes.values():
        for index, (method, density) in enumerate(part.fitted.items()):
            label = style.wording(f"lr.method.{method}") if part is result.mated else ""
            line = get_line_style(index)
            line.update(color=_FIT_COLOURS[index], linewidth=1)
            ax.plot(result.scores, density, **line, label=label)
    heights = np.append(result.mated.histogram, result.nonmated.histogram)
    if log:
        style.set_log_scale(ax)
        ax.set_ylim(heights[heights > 0].min() / 5, heights.max() * 3)
    else:
        ax.set_ylim(0, 1.5 * heights.max())
        add_legend(ax, "upper center", ncols=2, columnspacing=0.6, handletextpad=0.4)
    return ax
