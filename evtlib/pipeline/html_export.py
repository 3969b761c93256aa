"""Exporting an executed notebook as a self-contained HTML page."""

import re
import sys
import threading
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
from nbconvert import HTMLExporter, TemplateExporter
from nbconvert.filters import DataTypeFilter, Highlight2HTML

_NOTEBOOK_LINK = re.compile(r"(\]\([\w./-]+)\.ipynb(?=[)#])")
_EXPORT_LOCK = threading.Lock()


class _IsolatedExporter(HTMLExporter):
    def get_prefix_root_dirs(self) -> list[str]:
        """Prefer this environment's templates to the user's."""
        return [f"{sys.prefix}/share/jupyter", *super().get_prefix_root_dirs()]

    def from_notebook_node(self, nb: Any, resources: Any = None, **options: Any) -> Any:
        """Skip HTMLExporter's parse of the finished page, which doubles the time of an export."""
        # The lexer "ipython3" differs only for magics, and imports all of IPython.
        self.register_filter("highlight_code", Highlight2HTML(pygments_lexer="python"))
        self.register_filter("filter_data_type", DataTypeFilter(parent=self))
        return TemplateExporter.from_notebook_node(self, nb, resources, **options)


def export_html(path: Path) -> None:
    """Write the page beside the notebook `path`. Links to notebooks lead to their pages."""
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = _NOTEBOOK_LINK.sub(r"\1.html", cell.source)
    with _EXPORT_LOCK:
        page, _ = _get_exporter().from_notebook_node(notebook, {"metadata": {"name": path.stem}})
    path.with_suffix(".html").write_text(page, encoding="utf-8")


@cache
def _get_exporter() -> HTMLExporter:
    template = Path(__file__).with_name("notebook.html.j2").read_text("utf-8")
    return _IsolatedExporter(raw_template=template, optimistic_validation=True)
