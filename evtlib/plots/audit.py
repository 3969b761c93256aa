"""Plots of the audit: the classes' histograms, and the FMR of each group."""

import textwrap

import numpy as np
from matplotlib.axes import Axes

from evtlib.plots.style import BLUE, ENGLISH, Style, add_legend, escape_label, get_line_style
from evtlib.scores.audit import Histogram
from evtlib.tail.evaluation.homogeneity import HomogeneityTest

_MAX_LABEL_LENGTH = 40


def histogram(
    result: Histogram, ax: Axes | None = None, style: Style = ENGLISH, log: bool = False
) -> Axes:
    """Plot the histogram of each class.

    Parameters
    ----------
    result : Histogram
        The result of `compute_histogram`.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    style : Style
        The language of the labels.
    log : bool
        Whether to use a log scale, which shows the tail.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax = style.prepare_axes(ax, "plot.score", "plot.share")
    style.set_score_ticks(ax.xaxis)
    for index, (name, shares) in enumerate(result.shares.items()):
        line_style = get_line_style(index)
        ax.stairs(shares, result.edges, fill=True, color=line_style["color"], alpha=0.15)
        ax.stairs(shares, result.edges, **line_style, label=style.wording(f"plot.{name}"))
    if log:
        style.set_log_scale(ax)
    else:
        ax.set_ylim(top=1.15 * ax.get_ylim()[1])
        add_legend(ax, "upper center", ncols=2)
    return ax


def groups(result: HomogeneityTest, ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot each group's counted FMR and its interval, at one threshold.

    Parameters
    ----------
    result : HomogeneityTest
        The result of `compare_visits`, or a factor's `comparison`.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    style : Style
        The language of the labels.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax = style.prepare_axes(ax, "", "")
    ax.set_xlabel(style.wording("plot.fmr_at", threshold=style.sign * result.threshold))
    value, lower, upper = np.array([[r.value, r.lower, r.upper] for r in result.rates], float).T
    positions = np.arange(len(value))
    ax.hlines(positions, lower, upper, color=BLUE)
    ax.plot(value, positions, "o", color=BLUE, ms=4)
    labels = [textwrap.fill(label, _MAX_LABEL_LENGTH, max_lines=1) for label in result.labels]
    ax.set_yticks(positions, [escape_label(label) for label in labels])
    # Cap the axis, so that a small group's wide interval does not compress the others.
    ax.set(xlim=(0, 1.05 * min(upper.max(), 3 * value.max())), ylim=(len(value) - 0.5, -0.5))
    return ax


def compute_figure_height(result: HomogeneityTest) -> float:
    """Return the height in inches that `groups` needs for `result`."""
    return min(0.7 + 0.2 * len(result.labels), 8.5)
