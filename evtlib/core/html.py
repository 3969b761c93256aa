"""Results as HTML tables, for notebooks."""

from dataclasses import fields, is_dataclass
from html import escape
from typing import Any

import numpy as np

_MAX_ROWS = 60
_MAX_VALUES = 6


def render_html(value: Any) -> str:
    """Return a dataclass, dict or sequence as nested tables, with all text escaped."""
    if is_dataclass(value):
        return render_html(_get_public_fields(value))
    if isinstance(value, dict):
        return _render_table([_render_cell(k, "th") + _render_cell(v) for k, v in value.items()])
    if isinstance(value, list | tuple) and value and all(map(is_dataclass, value)):
        header = "".join(_render_cell(name, "th") for name in _get_public_fields(value[0]))
        records = map(_get_public_fields, value[:_MAX_ROWS])
        rows = ["".join(map(_render_cell, record.values())) for record in records]
        footer = [f"<td>… {len(value)} rows in all</td>"] if len(value) > _MAX_ROWS else []
        return _render_table([header, *rows, *footer])
    if isinstance(value, list | tuple | np.ndarray):
        first_values = ", ".join(map(render_html, value[:_MAX_VALUES]))
        return first_values + (f", … ({len(value):,} values)" if len(value) > _MAX_VALUES else "")
    if isinstance(value, float | np.floating):
        return f"{value:.6g}"
    return "—" if value is None else escape(str(value))


def _get_public_fields(result: Any) -> dict[str, Any]:
    return {field.name: getattr(result, field.name) for field in fields(result) if field.repr}


def _render_cell(value: Any, tag: str = "td") -> str:
    return f'<{tag} style="text-align:left">{render_html(value)}</{tag}>'


def _render_table(rows: list[str]) -> str:
    # The classes stop Jupyter from typesetting a user's "$x$" as mathematics.
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>'
