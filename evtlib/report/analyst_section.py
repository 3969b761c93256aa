"""A section that an analyst adds to a report from a notebook, as results.json stores it."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from evtlib.core.errors import InputError
from evtlib.core.result import Result

if TYPE_CHECKING:
    import pandas as pd

MAX_ROW_COUNT = 500
MAX_COLUMN_COUNT = 12  # more would not fit the page

Cell = bool | int | float | str | None


@dataclass(frozen=True)
class AnalystTable(Result):
    """A table that the analyst computed.

    Attributes
    ----------
    columns
        The column names.
    rows
        The values, unrounded. A missing value is null.
    """

    columns: list[str]
    rows: list[list[Cell]]


@dataclass(frozen=True)
class AnalystSection(Result):
    """A result of the analyst's own code, which is not part of evtlib's method.

    Attributes
    ----------
    notebook
        The notebook that added the section.
    title, text
        The analyst's words.
    table
        The section's table, if any.
    figure
        The name of the section's figure, if any.
    """

    notebook: str
    title: str
    text: str = ""
    table: AnalystTable | None = None
    figure: str | None = None


def convert_table(table: "pd.DataFrame | pd.Series") -> AnalystTable:
    """Convert a DataFrame. Its index becomes the first columns unless it only numbers the rows."""
    import pandas as pd

    if not isinstance(table, pd.DataFrame | pd.Series):
        raise InputError(f"table must be a DataFrame or a Series, not {type(table).__name__}")
    frame = table.to_frame(table.name or "") if isinstance(table, pd.Series) else table
    has_row_labels = any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index)
    labels = frame.index.to_frame() if has_row_labels else frame.iloc[:, :0]
    names = [*(name or "" for name in frame.index.names if has_row_labels), *frame.columns]
    if len(frame) > MAX_ROW_COUNT or not 0 < len(names) <= MAX_COLUMN_COUNT:
        raise InputError(
            f"table has {len(frame):,} rows and {len(names)} columns; a report takes up to "
            f"{MAX_ROW_COUNT} rows and 1 to {MAX_COLUMN_COUNT} columns"
        )
    # Column by column, so that integers do not become floats.
    columns = [column.tolist() for part in (labels, frame) for _, column in part.items()]
    return AnalystTable(
        [" ".join(map(str, n)).strip() if isinstance(n, tuple) else str(n) for n in names],
        [[_convert_cell(value) for value in row] for row in zip(*columns, strict=True)],
    )


def _convert_cell(value: Any) -> Cell:
    import numpy as np
    import pandas as pd

    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if pd.isna(value) is True:
        return None
    if isinstance(value, float) and math.isinf(value):  # JSON has no infinity
        return "∞" if value > 0 else "−∞"
    return value if isinstance(value, int | float) else str(value)
