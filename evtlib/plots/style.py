"""The shared style of plots: language, number formats, and lines that differ in greyscale."""

import math
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter, FuncFormatter, LogLocator, MaxNLocator, NullLocator

from evtlib.core.i18n import Wording, format_power_of_ten
from evtlib.plots.fonts import replace_missing_glyphs

FIGURE_WIDTH = 6.7  # inches: the width of the report's text

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
)  # fmt: skip
GREY = "#555555"
_DASHES = ["-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2))]
_COLOURS = [BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY]
MARKERS = "os^Dvx"

_RC_PARAMS: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titley": 1.0,  # automatic placement measures every tick label again
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "figure.constrained_layout.hspace": 0.06,
    "svg.hashsalt": "evtlib",
}


def get_line_style(index: int) -> dict[str, Any]:
    """Return the colour, dashes and width of curve number `index`."""
    return {"color": _COLOURS[index % 6], "linestyle": _DASHES[index % 6], "linewidth": 1.3}


def create_panels(
    rows: int = 1, columns: int = 1, height: float = 2.7
) -> tuple[Figure, list[Axes]]:
    """Create a grid of axes in a figure that is as wide as the report's text.

    Parameters
    ----------
    rows, columns : int
        The shape of the grid.
    height : float
        The height of each row, in inches.

    Returns
    -------
    figure : Figure
        The new figure.
    axes : list of Axes
        Its axes, row by row.

    Examples
    --------
    >>> from evtlib import plots
    >>> figure, (left, right) = plots.create_panels(1, 2, height=2.4)
    """
    with mpl.rc_context(_RC_PARAMS):
        figure = Figure(figsize=(FIGURE_WIDTH, height * rows), layout="constrained")
        return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


class _TickFormatter(Formatter):
    def __init__(self, wording: Wording, sign: int) -> None:
        self.wording, self.sign = wording, sign

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.wording.localise_number(f"{self.sign * x + 0.0:.10g}")

    def format_ticks(self, values: Any) -> list[str]:
        step = abs(values[1] - values[0]) if len(values) > 1 else 1.0
        return [self(round(value, 3 - math.floor(math.log10(step)))) for value in values]


@dataclass(frozen=True)
class Style:
    """The language and number formats of a plot.

    Attributes
    ----------
    language
        "en" or "ru".
    sign
        -1 to label the axes in distances, for results of distances that the caller negated.
        Results computed with `direction="distance"` are already in distances, and need no sign.

    Examples
    --------
    >>> from evtlib import plots
    >>> plots.Style("ru").wording("plot.threshold")
    'Порог'
    """

    language: str = "en"
    sign: int = 1

    @property
    def wording(self) -> Wording:
        return Wording(self.language)

    def prepare_axes(self, ax: Axes | None, x_key: str, y_key: str, title_key: str = "") -> Axes:
        """Label `ax`, or new axes, with the phrases of the given wording keys."""
        ax = ax or create_panels()[1][0]
        for axis, key in ((ax.xaxis, x_key), (ax.yaxis, y_key)):
            axis.set_label_text(self.wording(key) if key else "")
            self.set_linear_ticks(axis)
        if title_key:
            ax.set_title(self.wording(title_key), fontsize=8.5)
        return ax

    def mark_empty(self, ax: Axes, message_key: str) -> Axes:
        """Remove the ticks of `ax` and show the phrase `message_key`."""
        ax.set(xticks=[], yticks=[])
        ax.text(
            0.5, 0.5, self.wording(message_key), ha="center", color=GREY, transform=ax.transAxes
        )
        return ax

    def set_linear_ticks(self, axis: Axis, sign: int = 1) -> None:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(_TickFormatter(self.wording, sign))

    def set_score_ticks(self, axis: Axis) -> None:
        """Give `axis` linear ticks, whose labels are multiplied by `sign`."""
        self.set_linear_ticks(axis, self.sign)

    def set_log_scale(self, ax: Axes, axis_name: str = "y") -> None:
        ax.set(**{f"{axis_name}scale": "log"})
        axis = getattr(ax, f"{axis_name}axis")
        axis.set_major_locator(LogLocator(numticks=12))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(FuncFormatter(lambda value, _: self._format_decade(value)))

    def _format_decade(self, value: float) -> str:
        power = round(math.log10(value))
        return self.wording.format_number(value) if 0 <= power <= 2 else format_power_of_ten(power)


ENGLISH = Style()


def escape_label(text: str) -> str:
    """Escape a user's text, so that Matplotlib neither parses `$` nor hides a leading `_`."""
    return " " * text.startswith("_") + replace_missing_glyphs(text).replace("$", r"\$")


def add_legend(ax: Axes, loc: Any, **options: Any) -> None:
    ax.legend(loc=loc, fontsize=7, framealpha=0.9, edgecolor="none", handlelength=2.8, **options)


def save_and_show(figure: Figure, path: Path) -> None:
    """Save `figure` as SVG at `path`, and display that file in the notebook."""
    from IPython.display import HTML, display

    with mpl.rc_context(_RC_PARAMS):
        engine, dpi = figure.get_layout_engine(), figure.dpi
        if engine:  # savefig would draw the whole figure once more to run the layout
            FigureCanvasSVG(figure)
            figure.set_dpi(72)
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(path, format="svg", dpi=dpi, metadata={"Date": None, "Creator": None})
        figure.set_dpi(dpi)
        figure.set_layout_engine(engine)
    # Use an <img>, because JupyterLab strips inline SVG from an untrusted notebook.
    source = f"data:image/svg+xml;base64,{b64encode(path.read_bytes()).decode()}"
    display(HTML(f'<img src="{source}" alt="{path.stem}" width="860">'))
