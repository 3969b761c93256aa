"""Checks that run on every block, for doubts that may show only far into a file.

Each is called with the block's rows, and then with the cells of its Guard's columns.
"""

import re
from functools import partial

import numpy as np
import pyarrow as pa

from evtlib.scores.layouts.columns import Column
from evtlib.scores.layouts.conversion import build_decimal_error, compare_text, map_values
from evtlib.scores.layouts.errors import RowError, format_settings, quote_cell
from evtlib.scores.layouts.reader import FAILURE, Guard, Rows
from evtlib.scores.layouts.vocabulary import is_missing

_GROUPED = re.compile(r"-?[1-9]\d?\d?[.,]\d{3}")
_MAX_FAILURE_CODE_COUNT = 8


def build_constant_guard(column: Column, value: str, cause: str) -> Guard:
    """Require `column` to hold `value` throughout. `cause` ends the error message."""
    return Guard(partial(_check_constant, column.title, value, cause), [column])


def _check_constant(title: str, value: str, cause: str, _: Rows, cells: pa.DictionaryArray) -> None:
    if (differs := map_values(cells, value.__ne__)).any():
        row = int(differs.argmax())
        values = f"{quote_cell(value)} and {quote_cell(cells[row].as_py())}"
        raise RowError(row, f"the column {title!r} has the values {values}. {cause}")


def check_alignment(_: Rows, *cells: pa.DictionaryArray) -> None:
    """Scores and key that are aligned by row must agree on a trial id that both have."""
    if not (is_equal := compare_text(*cells)).all():
        row = int(is_equal.argmin())
        ids = " and ".join(quote_cell(column[row].as_py()) for column in cells)
        cause = f"the rows are matched by position, but their ids differ ({ids})."
        raise RowError(row, f"{cause} Sort both files alike.")


def list_thousands_guards(score: Column) -> list[Guard]:
    """Doubt 987 beside 1.234, unless some cell shows that the mark is a decimal mark."""
    values = {value for value in score.values if not is_missing(value)}
    grouped = set(filter(_GROUPED.fullmatch, values))
    if not all(re.fullmatch(r"-?\d{1,3}", value) for value in values - grouped):
        return []
    if grouped and not any(len(value.lstrip("-")) > 1 for value in values - grouped):
        return [Guard(partial(_check_few_integers, min(grouped)))]
    return [Guard(_check_no_grouped_scores)]


def _check_few_integers(example: str, rows: Rows) -> None:
    scores = rows["score"].to_numpy()
    is_fraction = scores > np.floor(scores)
    integers = scores[~is_fraction]
    if len(integers) > len(scores) / 100 and len(np.unique(integers)) > len(scores) ** 0.3 * 5:
        raise build_decimal_error(int(is_fraction.argmin()), example)


def _check_no_grouped_scores(rows: Rows) -> None:
    scores = rows["score"].to_numpy()
    if len(indices := np.flatnonzero(scores > np.floor(scores))):
        fractions = np.abs(scores[indices])
        if fractions.min() >= 1 and np.allclose(fractions, fractions.round(3), 0, 1e-9):
            raise build_decimal_error(indices[0], f"{scores[indices[0]]:.3f}")


def check_failures(column: Column, role: str, rows: Rows) -> None:
    """A failure that is a threshold on the score is the matcher's decision, or its error."""
    if "rejection" not in rows:
        return
    scores, failed = rows["score"].to_numpy(), rows["rejection"].to_numpy() == FAILURE
    values = np.unique(scores[failed & np.isfinite(scores)])
    if failed.all() or len(values) <= (2 if (values % 1).any() else _MAX_FAILURE_CODE_COUNT):
        return
    labels = rows["label"].to_numpy() if "label" in rows else np.zeros(len(scores))
    for label in (0, 1):
        is_used = np.isfinite(scores) & (labels == label)
        marked, others = scores[is_used & failed], scores[is_used & ~failed]
        if (
            len(marked)
            and len(others)
            and marked.max() > others.min() < others.max() > marked.min()
        ):
            return
    key = "columns__return_code" if role == "return_code" else "columns__status"
    raise RowError(
        failed.argmax(),
        f"the rows that the column {column.title!r} marks as failed have scores of their "
        "own, all on one side of a threshold. If it marks the matcher's decisions or "
        f"errors, set {format_settings(**{key: ''})}. Only if these comparisons really "
        f"failed, set {format_settings(**{key: column.setting_value})}.",
    )
