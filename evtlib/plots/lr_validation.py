"""Plots that compare calibrations: by method, fold and condition, and in simulated cases."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from evtlib.lr.calibrators.table import CALIBRATORS
from evtlib.lr.case.simulation import SimulatedCases
from evtlib.lr.robustness import ConditionComparison
from evtlib.lr.selection import MethodComparison
from evtlib.plots.style import (
    BLUE,
    ENGLISH,
    GREY,
    MARKERS,
    VERMILION,
    Style,
    add_legend,
    escape_label,
    get_line_style,
)

if TYPE_CHECKING:
    from evtlib.lr.assessment import EceComparison, FoldCost

_MAX_PLOTTED_CLLR = 5  # maximum likelihood from two scores can reach thousands


def maps(result: MethodComparison, ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot each method's bounded map from score to log10 LR, from `compare_methods`."""
    ax = style.prepare_axes(ax, "plot.score", "lr.plot.log_lr")
    ax.axhline(0, color=GREY, linewidth=0.7)
    for candidate in result.candidates:
        label = style.wording(f"lr.method.{candidate.method}")
        ax.plot(
            result.scores,
            candidate.curve,
            **get_line_style(list(CALIBRATORS).index(candidate.method)),
            label=label,
        )
    add_legend(ax, "best")
    return ax


def methods(result: MethodComparison, ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot each method's Cllr in training, in validation and with outliers."""
    names = ("training", "validation", "with_outliers")
    series = {name: [getattr(item, name) for item in result.candidates] for name in names}
    labels = [textwrap.fill(style.wording(f"lr.method.{c.method}"), 14) for c in result.candidates]
    return _draw_dot_plot(labels, series, ax, style)


def conditions(result: ConditionComparison, ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot each condition's pooled and per-condition Cllr, from `compare_conditions`."""
    rows = [*result.each, result.overall]
    series = {name: [getattr(row, name) for row in rows] for name in ("pooled", "own", "cllr_min")}
    labels = [escape_label(textwrap.fill(row.label, 50, max_lines=1)) for row in result.each]
    return _draw_dot_plot([*labels, style.wording("lr.conditions.all")], series, ax, style)


def _draw_dot_plot(
    labels: list[str], series: Mapping[str, Sequence[float | None]], ax: Axes | None, style: Style
) -> Axes:
    ax = style.prepare_axes(ax, "lr.plot.cllr", "")
    positions = np.arange(len(labels))
    for index, (name, values) in enumerate(series.items()):
        marker_style = {
            "color": get_line_style(index)["color"],
            "marker": MARKERS[index],
            "linestyle": "",
            "ms": 4,
        }
        label = style.wording(f"lr.column.{name}")
        ax.plot(
            np.array(values, float), positions + 0.16 * (index - 1), **marker_style, label=label
        )
    ax.set_yticks(positions, labels)
    ax.set(xlim=(0, 1.05 * ax.get_xlim()[1]), ylim=(len(labels) - 0.5, -0.5))
    add_legend(
        ax, "lower right", bbox_to_anchor=(1, 1), ncols=3, columnspacing=0.2, handletextpad=-0.4
    )
    return ax


def simulated(result: SimulatedCases, ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot the mean Cllr against the number of mated training scores, from `simulate_cases`."""
    ax = style.prepare_axes(
        ax, "lr.plot.training_size", "lr.plot.cllr", f"lr.scheme.{result.scheme}"
    )
    curves = {name: getattr(result, name) for name in ("ml", "flat", "population")}
    for index, (name, costs) in enumerate(curves.items()):
        label = style.wording(f"lr.column.{name}")
        ax.plot(
            result.sizes, costs, **get_line_style(index), marker=MARKERS[index], ms=3.5, label=label
        )
    style.set_log_scale(ax, "x")
    style.set_log_scale(ax)
    ax.set_xticks(result.sizes, [str(size) for size in result.sizes])
    lowest = max(np.min(list(curves.values())), 1e-8)
    ax.set_ylim(lowest / 2, max(_MAX_PLOTTED_CLLR, 2 * result.flat.max()))
    add_legend(ax, "upper right")
    return ax


def ece_curves(result: "EceComparison", ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot the curves of `compare_ece`. Methods, "pooled" and "own" get the report's names."""
    ax = style.prepare_axes(ax, "lr.plot.prior_odds", "lr.plot.bits", "lr.plot.ece")
    keys = {name: f"lr.method.{name}" for name in CALIBRATORS}
    keys |= {name: f"lr.column.{name}" for name in ("pooled", "own")}
    for index, (name, curve) in enumerate(result.curves.items()):
        label = style.wording(keys[name]) if name in keys else escape_label(name)
        line = get_line_style(list(CALIBRATORS).index(name) if name in CALIBRATORS else index)
        ax.plot(result.log10_prior_odds, curve, **line, label=label)
    ax.set_ylim(0, 1.45 * ax.get_ylim()[1])
    add_legend(ax, "upper left", ncols=2, columnspacing=0.8)
    return ax


def folds(costs: Sequence["FoldCost"], ax: Axes | None = None, style: Style = ENGLISH) -> Axes:
    """Plot each fold's Cllr, split into its two parts, from `assess_lrs(...).folds`."""
    ax = style.prepare_axes(ax, "lr.plot.fold", "lr.plot.cllr", "lr.plot.folds")
    numbers = [cost.fold for cost in costs]
    for name, key, colour, hatch in (
        ("cllr", "calibration_loss", VERMILION, "///"),
        ("cllr_min", "discrimination_loss", BLUE, ""),
    ):
        heights, label = [getattr(cost, name) for cost in costs], style.wording(f"lr.plot.{key}")
        ax.bar(numbers, heights, 0.6, color=colour, hatch=hatch, ec="white", lw=0, label=label)
    ax.set_xticks(numbers, [str(number) for number in numbers])
    ax.set_ylim(0, 1.25 * ax.get_ylim()[1])
    add_legend(ax, "upper left", ncols=2, columnspacing=0.8)
    return ax
