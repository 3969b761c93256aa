"""Plots of several systems on the same comparisons."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from evtlib.plots.style import (
    ENGLISH,
    GREY,
    MARKERS,
    Style,
    add_legend,
    escape_label,
    get_line_style,
)

if TYPE_CHECKING:
    from evtlib.comparison.systems import SystemComparison


def draw_det_curves(
    comparison: "SystemComparison", ax: Axes | None = None, style: Style = ENGLISH
) -> Axes:
    """Overlay the systems' counted DET curves, with a marker at each compared FMR."""
    ax = style.prepare_axes(ax, "compare.plot.fmr", "compare.plot.fnmr")
    style.set_log_scale(ax, "x")
    for index, system in enumerate(comparison.systems):
        line_style, is_positive = get_line_style(index), system.det_fmr > 0
        fmr, fnmr = system.det_fmr[is_positive], 100 * system.det_fnmr[is_positive]
        ax.plot(fmr, fnmr, **line_style, label=escape_label(system.name))
        points = np.array([(p.fmr, 100 * p.fnmr) for p in system.points if p.fmr]).reshape(-1, 2)
        ax.plot(*points.T, MARKERS[index % len(MARKERS)], color=line_style["color"], ms=4)
    ax.set_ylim(bottom=0)
    add_legend(ax, "upper right")
    return ax


def draw_differences(
    comparison: "SystemComparison",
    ax: Axes | None = None,
    style: Style = ENGLISH,
    margin: float | None = None,
) -> Axes:
    """Plot each system's FNMR minus the first system's, with its interval, against the FMR."""
    ax = style.prepare_axes(ax, "compare.plot.fmr", "compare.plot.difference")
    if not comparison.systems[0].points:
        return style.mark_empty(ax, "compare.plot.no_points")
    style.set_log_scale(ax, "x")
    ax.axhline(0, color=GREY, linewidth=0.8)
    if margin is not None:
        ax.axhline(100 * margin, color="black", ls=":", label=style.wording("compare.plot.margin"))
    for index, system in enumerate(comparison.systems[1:], 1):
        rows = [(p.target, d.value, d.lower, d.upper) for p in system.points if (d := p.difference)]
        fmr, value, lower, upper = np.array(rows, float).T
        offset = 1.1 ** (index - len(comparison.systems) / 2)  # so that intervals do not overlap
        ax.errorbar(
            fmr * offset,
            100 * value,
            100 * np.array([value - lower, upper - value]),
            fmt=MARKERS[index % len(MARKERS)],
            color=get_line_style(index)["color"],
            capsize=3,
            ms=4,
            label=escape_label(system.name),
        )
    targets = [point.target for point in comparison.systems[0].points]
    ax.set_xlim(min(targets) / 4, max(targets) * 4)
    add_legend(ax, "best")
    return ax
