"""Storing and displaying the sections that a notebook adds to the report."""

import sys
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evtlib.core.errors import InputError
from evtlib.report.analyst_section import AnalystSection, convert_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_TITLE_LENGTH = 200
MAX_TEXT_LENGTH = 50_000
MAX_FIGURE_BYTES = 10_000_000


def add_section(
    stage_directory: Path, index: int, title: str, text: str, table: Any, figure: Any
) -> None:
    """Validate and display a section, and store it as number `index` of its stage."""
    from IPython.display import HTML, display

    if not isinstance(title, str) or not 0 < len(title.strip()) <= MAX_TITLE_LENGTH:
        raise InputError(f"title must be a string of 1 to {MAX_TITLE_LENGTH} characters")
    if not isinstance(text, str) or len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"text must be a string of at most {MAX_TEXT_LENGTH:,} characters")
    if not text.strip() and table is None and figure is None:
        raise InputError(f"the section {title!r} is empty: give text, table or figure")
    notebook = stage_directory.name
    section = AnalystSection(
        notebook,
        title.strip(),
        text,
        None if table is None else convert_table(table),
        None if figure is None else f"{notebook}-section-{index + 1}",
    )
    display(HTML(f"<p><b>Added to the report: {escape(title)}</b></p><p>{escape(text)}</p>"))
    if table is not None:
        display(table)
    if figure is not None:
        _save_figure(_get_root_figure(figure), stage_directory / f"{section.figure}.svg")
    (stage_directory / f"section-{index:04}.json").write_text(section.to_json(), encoding="utf-8")


def read_sections(stage_directory: Path) -> list[AnalystSection]:
    paths = sorted(stage_directory.glob("section-*.json"))
    return [AnalystSection.from_json(path.read_bytes()) for path in paths]


def _get_root_figure(plot: Any) -> "Figure":
    """Return the Figure of a Figure, an Axes or a seaborn grid."""
    from matplotlib.figure import Figure

    figure = getattr(getattr(plot, "figure", None), "figure", None)  # an Axes may be in a SubFigure
    if not isinstance(figure, Figure):
        raise InputError(
            f"figure must be a Matplotlib Figure or Axes, or a seaborn grid, "
            f"not {type(plot).__name__}"
        )
    return figure


def _save_figure(figure: "Figure", path: Path) -> None:
    from evtlib.plots.style import save_and_show

    if figure.get_layout_engine() is None:  # otherwise long labels are clipped
        figure.set_layout_engine("tight")
    save_and_show(figure, path)
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close(figure)  # it would be displayed again at the end of the cell
    if (size := path.stat().st_size) > MAX_FIGURE_BYTES:
        raise InputError(
            f"figure takes {size:,} bytes as SVG, and the limit is {MAX_FIGURE_BYTES:,}: "
            "plot fewer points, or pass rasterized=True to the plotting call"
        )
