"""A case's scores marked on the training scores, on the calibration and on the Tippett plot."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from evtlib.lr.case.finding import MATED_BIN_WIDTH, Finding
from evtlib.lr.performance import Tippett
from evtlib.plots import lr
from evtlib.plots.style import BLUE, ENGLISH, GREY, VERMILION, Style, add_legend, get_line_style

_MAX_RUG_COUNT = 50  # more mated scores are drawn as a histogram only
_MIN_HISTOGRAM_COUNT = 20


def training(
    findings: Sequence[Finding], ax: Axes | None = None, style: Style = ENGLISH, log: bool = False
) -> Axes:
    """Plot the training scores, their fitted densities and the case's scores.

    `findings` is from `evaluate_case`. With `log`, the density axis is logarithmic, to show tails.
    """
    result, wording = findings[0], style.wording
    assert result.mated_scores is not None, "a validated calibration has no training scores"
    ax = style.prepare_axes(ax, "plot.score", "case.plot.density")
    heights = []
    for index, (name, colour, step) in enumerate(
        (("mated", BLUE, MATED_BIN_WIDTH), ("nonmated", VERMILION, 1))
    ):
        edges, label = result.scores[::step], wording(f"plot.{name}")
        if name == "nonmated" or len(result.mated_scores) >= _MIN_HISTOGRAM_COUNT:
            values = getattr(result, f"{name}_shares") / np.abs(np.diff(edges))
            ax.stairs(values, edges, fill=True, color=colour, alpha=0.3, label=label)
            heights += values[values > 0].tolist()
            label = ""
        if name == "mated" and len(result.mated_scores) <= _MAX_RUG_COUNT:
            rug = result.mated_scores, np.full(len(result.mated_scores), 0.04)
            transform = ax.get_xaxis_transform()
            ax.plot(*rug, "|", color=colour, ms=10, label=label, transform=transform)
        if (density := getattr(result, f"{name}_density")) is not None:
            label = wording(f"case.plot.fitted_{name}")
            ax.plot(result.scores, density, **get_line_style(index), label=label)
            heights.append(density.max())
    _mark_values(ax, [finding.score for finding in findings], style, label_height=0.62)
    if log:
        style.set_log_scale(ax)
        ax.set_ylim(min(min(heights) / 10, max(heights) / 1000), 3 * max(heights))
    else:
        ax.set_ylim(0, 1.6 * max(heights))  # leaves room for the legend
        add_legend(ax, "upper center", ncols=2, columnspacing=1)
    return ax


def calibration(
    findings: Sequence[Finding], ax: Axes | None = None, style: Style = ENGLISH
) -> Axes:
    """Plot the case's scores on the map from score to log10 LR, from `evaluate_case`."""
    ax = style.prepare_axes(ax, "plot.score", "lr.plot.log_lr")
    ax.axhline(0, color=GREY, linewidth=0.7)
    ax.plot(findings[0].scores, findings[0].curve, **get_line_style(0))
    for number, finding in enumerate(findings, 1):
        point = finding.score, finding.log10_lr
        ax.plot(*point, "ko", ms=4, label=style.wording("case.plot.case") * (number == 1))
        if finding.log10_interval:
            ax.vlines(finding.score, *finding.log10_interval, color="black", linewidth=1)
        if len(findings) > 1:
            ax.annotate(f"Q{number}", point, (4, 3), textcoords="offset points", fontsize=7)
    ax.margins(y=0.12)
    add_legend(ax, "best")
    return ax


def tippett(
    result: Tippett, findings: Sequence[Finding], ax: Axes | None = None, style: Style = ENGLISH
) -> Axes:
    """Plot a validation's Tippett curves, and mark the LR of each of `findings`."""
    ax = lr.tippett(result, ax, style)
    _mark_values(ax, [finding.log10_lr for finding in findings], style, label_height=0.87)
    add_legend(ax, "best")
    return ax


def _mark_values(ax: Axes, values: list[float], style: Style, label_height: float) -> None:
    for number, value in enumerate(values, 1):
        label = style.wording("case.plot.case") * (number == 1)
        ax.axvline(value, color="black", linestyle=":", linewidth=1.2, label=label)
        if len(values) > 1:
            transform = ax.get_xaxis_transform()
            height = label_height - 0.08 * ((number - 1) % 3)  # for labels of equal values
            ax.text(value, height, f" Q{number}", fontsize=7, transform=transform)
