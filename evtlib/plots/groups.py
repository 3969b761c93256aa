"""Demographic differentials: each group's ratio to the whole, and the FMR between groups."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from evtlib.plots.style import BLUE, ENGLISH, GREY, Style, create_panels, escape_label
from evtlib.tail.evaluation.differentials import Differential
from evtlib.tail.evaluation.strata import GroupMatrix, Strata

_MAX_LABEL_LENGTH = 36
_MAX_ANNOTATED_GROUPS = 7
_MAX_HEIGHT = 8.0  # inches
_RATIO_LIMITS = (1.25, 1.5, 2, 4, 10, 30)  # the axis spans from 1 / limit to limit


def draw_factor(factor: Strata, index: int = 0, style: Style = ENGLISH) -> dict[str, Figure]:
    """Draw the report's figures for one factor.

    Parameters
    ----------
    factor : Strata
        One result of `evaluate_factors`.
    index : int
        Its index among those results, which is part of the figures' names.
    style : Style
        The language of the labels.

    Returns
    -------
    dict of str to Figure
        The figures that apply, by the name to give to `stage.show`.
    """
    figures = {}
    if differentials := factor.estimated_differentials:
        labels = factor.short_labels[: sum(not group.is_across for group in factor.groups)]
        height = min(1.0 + 0.2 * len(labels), _MAX_HEIGHT)
        figures[f"group_ratios_{index}"], axes = create_panels(1, len(differentials), height)
        for (name, differential), ax in zip(differentials.items(), axes, strict=True):
            ratios(differential, labels, ax, style)
            rate = style.wording("groups.fnmr" if name == "fnmr" else "groups.fmr")
            title = style.wording("groups.plot.title", rate=rate, threshold=differential.threshold)
            ax.set_title(title, fontsize=8)
            ax.tick_params(labelleft=ax is axes[0])
    if factor.matrix:
        height = min(1.6 + 0.3 * len(factor.matrix.labels), _MAX_HEIGHT)
        figures[f"group_matrix_{index}"], (ax,) = create_panels(height=height)
        heat_map(factor.matrix, ax, style)
    return figures


def ratios(
    result: Differential, labels: list[str], ax: Axes | None = None, style: Style = ENGLISH
) -> Axes:
    """Plot each group's ratio to the whole and its interval. An extrapolated ratio is hollow.

    Parameters
    ----------
    result : Differential
        The `fmr`, `fnmr` or `lenient_fmr` of a result of `evaluate_factors`.
    labels : list of str
        The groups' labels.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    style : Style
        The language of the labels.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax = style.prepare_axes(ax, "groups.column.ratio", "")
    rows = {row: ratio for row, ratio in enumerate(result.ratios) if ratio}
    ends = np.array([[ratio.lower, ratio.upper] for ratio in rows.values()]).clip(min=1e-9)
    spread = np.exp(np.abs(np.log(ends)).max(initial=0))
    limit = next((limit for limit in _RATIO_LIMITS if limit >= spread), _RATIO_LIMITS[-1])
    ax.set(xscale="log", xlim=(1 / limit**1.1, limit**1.1), ylim=(len(labels) - 0.5, -0.5))
    ticks = [0.1, 1, 10] if limit >= 10 else [1 / limit, 1, limit]
    ax.xaxis.set_major_locator(FixedLocator(ticks))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: style.wording.format_number(x, 3)))
    ax.axvline(1, color=GREY, lw=0.8)
    ax.hlines(list(rows), *ends.reshape(-1, 2).T, color=BLUE)
    for row, ratio in rows.items():
        if ratio.value:
            fill = BLUE if ratio.basis == "counted" else "white"
            ax.plot(ratio.value, row, "o", color=BLUE, mfc=fill, ms=4)
    _set_group_ticks(ax.yaxis, labels)
    return ax


def heat_map(result: GroupMatrix, ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot the counted FMR between each two groups. A cell with no false match is grey.

    Parameters
    ----------
    result : GroupMatrix
        The `matrix` of a result of `evaluate_factors`.
    ax : Axes, optional
        The axes to draw on. By default a new figure is created.
    style : Style
        The language of the labels.

    Returns
    -------
    Axes
        The axes drawn on.
    """
    ax, wording = style.prepare_axes(ax, "", ""), style.wording
    rates = np.ma.masked_equal(result.to_frame().fillna(0).to_numpy(), 0)
    # Span at least a decade, so that small differences do not look large.
    highest = rates.filled(0).max() or 1.0
    norm = LogNorm(min(rates.filled(1).min(), highest / 10), highest)
    edges = np.arange(len(rates) + 1) - 0.5
    mesh = ax.pcolormesh(edges, edges, rates, norm=norm, cmap="Blues", ec="white", lw=0.5)
    ax.grid(False)
    ax.set_facecolor("#dddddd")
    ax.invert_yaxis()
    ax.set_title(
        wording("groups.plot.title", rate=wording("groups.fmr"), threshold=result.threshold),
        fontsize=8,
    )
    _set_group_ticks(ax.xaxis, result.labels)
    _set_group_ticks(ax.yaxis, result.labels)
    if len(rates) * max(map(len, result.labels)) > 50:
        for label in ax.get_xticklabels():
            label.set(rotation=35, ha="right", rotation_mode="anchor")
    if len(rates) > _MAX_ANNOTATED_GROUPS:
        colour_bar = ax.figure.colorbar(mesh, ax=ax)
        colour_bar.ax.tick_params(labelsize=7)
        style.set_log_scale(colour_bar.ax)
        return ax
    for (row, column), count in np.ndenumerate(result.comparisons):
        rate = float(rates.filled(0)[row, column])
        text = wording.format_rate(rate) if rate else wording("groups.plot.none") if count else ""
        colour = "white" if rate and norm(rate) > 0.6 else "black"
        ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=7)
    return ax


def _set_group_ticks(axis: Axis, labels: list[str]) -> None:
    shortened = [textwrap.fill(label, _MAX_LABEL_LENGTH, max_lines=1) for label in labels]
    axis.set_ticks(range(len(labels)), [escape_label(label) for label in shortened])
