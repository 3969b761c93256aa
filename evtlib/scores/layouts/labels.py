"""Conversion of label and status columns, and the check of labels against other evidence."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtlib.scores.layouts import vocabulary
from evtlib.scores.layouts.batches import MATED, NEITHER, NONMATED
from evtlib.scores.layouts.columns import Column
from evtlib.scores.layouts.conversion import map_values
from evtlib.scores.layouts.errors import RowError, format_settings, quote_cell
from evtlib.scores.layouts.vocabulary import is_number, normalize_value
from evtlib.settings.scores import ScoreOptions

_UNKNOWN = -1


def format_values(values: set[str]) -> str:
    return ", ".join(map(quote_cell, sorted(values)[:8]))


def convert_labels(
    cells: pa.DictionaryArray, column: Column, options: ScoreOptions
) -> NDArray[np.int8]:
    declared = {
        normalize_value(value): label
        for label, values in (
            (MATED, options.mated_labels),
            (NONMATED, options.nonmated_labels),
            (NEITHER, options.attack_labels),
        )
        for value in values
    }
    # Once a class has a declared number, the usual number for it may mean something else.
    recoded = {label for value, label in declared.items() if is_number(value)} - {NEITHER}
    inverted = vocabulary.is_inverted_label(column.name)
    # Beside 0, -1 may mean "not known". Whichever the file shows first is non-mated.
    first_values = {normalize_value(value) for value in column.values} - set(declared)
    unusable = "-1" if "0" in first_values else "0" if "-1" in first_values else None

    def parse_value(value: str) -> int:
        key, label = normalize_value(value), vocabulary.parse_label(value, inverted)
        is_usable = (
            label is not None and key != unusable and not (is_number(key) and label in recoded)
        )
        return declared.get(key, label if is_usable and label is not None else _UNKNOWN)

    labels = map_values(cells, parse_value, np.int8)
    if labels.min() == _UNKNOWN:
        row = int(labels.argmin())
        value = cells[row].as_py()
        raise RowError(
            row,
            f"unknown label {quote_cell(value)} in the column {column.title!r}, whose values "
            f"include {format_values(column.values | {value})}. State the meaning of every value: "
            f"{format_settings(mated_labels=['VALUE'], nonmated_labels=['VALUE'])}, and "
            "attack_labels for those of neither class. If the labels are in another column, "
            "name it in columns.label.",
        )
    return labels


def convert_failures(
    cells: pa.DictionaryArray, column: Column, role: str, options: ScoreOptions
) -> NDArray[np.bool_]:
    """Return the rows that a status, success or error column marks as failed."""
    declared = set(map(normalize_value, options.success_values))

    def parse_value(value: str) -> int:
        if declared and role != "return_code":
            return normalize_value(value) not in declared
        if normalize_value(value) in declared:
            return False
        failed = vocabulary.parse_failure(value, "success" if column.role == "success" else role)
        if failed is None and column.values == {value}:
            return False  # a status that marks nothing until another value appears
        if role == "status" and not failed and is_number(value) and value not in column.values:
            return _UNKNOWN  # 0 after a run of 1
        return _UNKNOWN if failed is None else failed

    states = map_values(cells, parse_value, np.int8)
    if states.min() == _UNKNOWN:
        row = int(states.argmin())
        raise RowError(
            row,
            f"the column {column.title!r} has the values "
            f"{format_values(column.values | {cells[row].as_py()})}, and which of them mark a "
            "failed comparison is not known. List those that mark a success: "
            f"{format_settings(success_values=['VALUE'])}. "
            f"If the column marks no failures, set {format_settings(columns__status='')}.",
        )
    return states.view(np.bool_)


def find_conflict(labels: NDArray[np.int8], expected: NDArray | int) -> int | None:
    """Return the first row that is mated by one account and non-mated by the other."""
    conflicts = labels + expected == MATED + NONMATED
    return int(conflicts.argmax()) if conflicts.any() else None


def describe_label(label: int) -> str:
    return "mated" if label == MATED else "non-mated"
