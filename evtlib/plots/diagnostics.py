"""The four diagnostic plots of clause 8.2, for either model.

For distances the score axes are inverted, so that the most similar scores are at the top right.
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from evtlib.core.result import Floats
from evtlib.plots.style import (
    BLUE,
    ENGLISH,
    GREY,
    VERMILION,
    Style,
    add_legend,
    create_panels,
    get_line_style,
)
from evtlib.tail.diagnostics import Diagnostics


def probability(result: Diagnostics, ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot the empirical probabilities against the model's.

    Parameters
    ----------
    result : Diagnostics
        The result of `diagnose`.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    style : Style
        The language of the labels.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax = style.prepare_axes(ax, "plot.model", "plot.observed", "plot.probability")
    ax.plot([0, 1], [0, 1], **get_line_style(0))
    ax.plot(result.probability.model, result.probability.empirical, "k.", ms=2.5)
    return ax


def quantile(result: Diagnostics, ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot the observed quantiles against the model's, with the acceptance band.

    Parameters
    ----------
    result : Diagnostics
        The result of `diagnose`.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    style : Style
        The language of the labels.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax, plot = (
        style.prepare_axes(ax, "plot.model", "plot.observed", "plot.quantile"),
        result.quantile,
    )
    _set_score_axis(ax.xaxis, result, style)
    _set_score_axis(ax.yaxis, result, style)
    band = style.wording("plot.acceptance_band")
    ax.fill_between(plot.model, plot.lower, plot.upper, color=BLUE, alpha=0.2, lw=0, label=band)
    ax.plot(plot.model, plot.model, **get_line_style(0), label="y = x")
    ax.plot(plot.model, plot.observed, "k.", ms=3)
    _limit_score_range(ax, np.r_[plot.model, plot.observed])
    if not result.fitness.fit:
        worst, label = plot.observed == result.fitness.score, style.wording("plot.worst_point")
        ax.plot(plot.model[worst], plot.observed[worst], "x", color=VERMILION, ms=8, label=label)
    add_legend(ax, "upper left")
    return ax


def return_level(result: Diagnostics, ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot the threshold against its return period, 1 / FMR.

    Parameters
    ----------
    result : Diagnostics
        The result of `diagnose`.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    style : Style
        The language of the labels.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax = style.prepare_axes(ax, "plot.return_period", "plot.score", "plot.return_level")
    plot, band = result.return_level, style.wording("plot.band", level=result.confidence)
    style.set_log_scale(ax, "x")
    _set_score_axis(ax.yaxis, result, style)
    ax.fill_between(plot.period, plot.lower, plot.upper, color=BLUE, alpha=0.2, lw=0, label=band)
    ax.plot(plot.period, plot.level, **get_line_style(0), label=style.wording("plot.model"))
    ax.plot(plot.observed_period, plot.observed, "k.", ms=3, label=style.wording("plot.observed"))
    _limit_score_range(ax, plot.observed)
    add_legend(ax, "upper left")
    return ax


def density(result: Diagnostics, ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot the model's density over the histogram of the scores that it was fitted to.

    Parameters
    ----------
    result : Diagnostics
        The result of `diagnose`.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    style : Style
        The language of the labels.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax, plot = (
        style.prepare_axes(ax, "plot.score", "plot.density", "plot.density_plot"),
        result.density,
    )
    _set_score_axis(ax.xaxis, result, style)
    observed = style.wording("plot.observed")
    ax.stairs(plot.observed, plot.edges, fill=True, color=GREY, alpha=0.3, label=observed)
    ax.plot(plot.scores, plot.model, **get_line_style(0), label=style.wording("plot.model"))
    add_legend(ax, "upper right")
    return ax


def all_four(result: Diagnostics, style: Style = ENGLISH) -> Figure:
    """Draw the probability, quantile, return level and density plots.

    Parameters
    ----------
    result : Diagnostics
        The result of `diagnose`.
    style : Style
        The language of the labels.

    Returns
    -------
    Figure
        A new figure with four panels.
    """
    figure, axes = create_panels(2, 2, height=2.2)
    for plot, ax in zip((probability, quantile, return_level, density), axes, strict=True):
        plot(result, ax, style)
    return figure


def _limit_score_range(ax: Axes, scores: Floats) -> None:
    """Limit the y axis to three times the range of `scores`, which a wide band would compress."""
    if span := np.ptp(scores):
        ax.set_ylim(*np.clip(ax.get_ylim(), scores.min() - span, scores.max() + span))


def _set_score_axis(axis: Axis, result: Diagnostics, style: Style) -> None:
    style.set_score_ticks(axis)
    quantiles = result.quantile.model  # the most similar first
    axis.set_inverted(bool(quantiles[0] < quantiles[-1]))
