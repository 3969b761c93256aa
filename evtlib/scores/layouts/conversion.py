"""Conversion of Arrow columns to scores and to dictionary-encoded text."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from evtlib.scores.layouts.batches import TEXT, build_text_column
from evtlib.scores.layouts.errors import RowError, format_settings, quote_cell
from evtlib.scores.layouts.vocabulary import MISSING, NUMBER

_MAX_DIRECT_ID = 1 << 17  # integer ids below this are their own dictionary indices


def convert_scores(cells: pa.Array, decimal: str | None = None) -> NDArray[np.floating]:
    """Return `cells` as floats, with NaN for a missing value."""
    if pa.types.is_integer(cells.type) or cells.type == pa.float16():
        cells = cells.cast(pa.float64(), safe=False)
    elif not pa.types.is_floating(cells.type):
        cells = _parse_numbers(_cast_to_string(cells), decimal)
    return cells.to_numpy(zero_copy_only=False)


def _parse_numbers(cells: pa.Array, decimal: str | None) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells)
    text = pc.replace_substring(pc.utf8_lower(cells), "−", "-")
    text = pc.if_else(pc.is_in(text, pa.array(sorted(MISSING))), None, text)
    if decimal:
        marks = "[ '\u00a0\u202f" + ("." if decimal == "," else ",") + "]"
        grouped = pc.match_substring_regex(text, rf"^-?[1-9]\d?\d?({marks}\d\d\d)+([{decimal}]|$)")
        text = pc.if_else(grouped, pc.replace_substring_regex(text, marks, ""), text)
    is_valid = pc.match_substring_regex(text, f"^(?:{NUMBER.pattern})$")
    if (row := pc.index(is_valid, False).as_py()) >= 0:
        raise RowError(
            row,
            f"the score {quote_cell(cells[row].as_py())} is not a number. Correct or empty the "
            "cell. If the scores are in another column, name it in columns.score. If the value "
            f"has a thousands separator, {describe_decimal_settings()}",
        )
    if not decimal and all(pc.any(pc.match_substring(text, mark)).as_py() for mark in ",."):
        grouped = pc.match_substring_regex(text, r"^-?[1-9]\d?\d?[.,]\d\d\d$")
        if (row := pc.index(grouped, True).as_py()) >= 0:
            raise build_decimal_error(row, text[row].as_py())
    return pc.replace_substring(text, ",", ".").cast(pa.float64())


def describe_decimal_settings() -> str:
    return (
        f"state the decimal mark: {format_settings(decimal=',')} if 1.234 is an integer, or "
        f"{format_settings(decimal='.')} if 1,234 is."
    )


def build_decimal_error(row_index: int, example: str) -> RowError:
    return RowError(
        row_index,
        f"the mark in a score such as {quote_cell(example)} may be a decimal mark or a thousands "
        f"separator, so {describe_decimal_settings()}",
    )


def format_cell(value: object) -> str:
    """Return a typed value as a text file would hold it."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:.0f}" if value.is_integer() else str(value)
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    return "" if value is None else str(value).strip()


def _cast_to_string(values: pa.Array) -> pa.Array:
    if not (pa.types.is_floating(values.type) or isinstance(values.type, pa.BaseExtensionType)):
        try:
            return values.cast(pa.string())
        except pa.ArrowException:  # such as bytes that are not UTF-8
            pass
    return pa.array(map(format_cell, values.to_pylist()), pa.string())


@cache
def _format_range(size: int) -> pa.Array:
    return pa.array(np.arange(size)).cast(pa.string())


def convert_text(cells: pa.Array) -> pa.DictionaryArray:
    """Return any column as trimmed, dictionary-encoded text, with "" for a null."""
    if pa.types.is_integer(cells.type) and len(cells) and not cells.null_count:
        values = cells.to_numpy()
        if values.min() >= 0 and (largest := int(values.max())) < _MAX_DIRECT_ID:
            return build_text_column(values, _format_range(1 << largest.bit_length()))
    if isinstance(cells.type, pa.BaseExtensionType):  # such as UUIDs
        encoded = cells.storage.dictionary_encode()
        dictionary = pa.ExtensionArray.from_storage(cells.type, encoded.dictionary)
    else:
        encoded = (
            cells.cast("float32") if cells.type == "halffloat" else cells
        ).dictionary_encode()
        dictionary = encoded.dictionary
    names, indices = _cast_to_string(dictionary), encoded.indices.cast(TEXT.index_type)
    if indices.null_count:
        indices = indices.fill_null(len(names))
        names = pa.concat_arrays([names, pa.nulls(1, pa.string())])
    trimmed = pc.utf8_trim_whitespace(names.fill_null(""))
    if not pc.all(pc.string_is_ascii(trimmed), min_count=0).as_py():
        trimmed = pa.array([unicodedata.normalize("NFC", name) for name in trimmed.to_pylist()])
    column = build_text_column(indices.to_numpy(), names)
    return column if trimmed.equals(names) else replace_dictionary(column, trimmed)


def replace_dictionary(
    column: pa.DictionaryArray, values: pa.Array | Sequence[str]
) -> pa.DictionaryArray:
    """Replace each dictionary entry of `column` by one of `values`, which may repeat."""
    encoded = pa.array(values, pa.string()).dictionary_encode()
    return build_text_column(encoded.indices.take(column.indices).to_numpy(), encoded.dictionary)


def map_values(
    column: pa.DictionaryArray, function: Callable[[str], Any], dtype: DTypeLike = bool
) -> NDArray:
    """Return `function(value)` for each row, calling it once for each dictionary entry."""
    indices, values = column.indices.to_numpy(), column.dictionary.to_pylist()
    return np.fromiter(map(function, values), dtype, len(values)).take(indices)


def find_empty_rows(column: pa.DictionaryArray) -> NDArray[np.intp]:
    """Return the indices of the rows that hold "". The dictionary may not repeat a value."""
    code = pc.index(column.dictionary, "").as_py()
    return np.flatnonzero(column.indices.to_numpy() == code if code >= 0 else False)


def compare_text(left: pa.DictionaryArray, right: pa.DictionaryArray) -> NDArray[np.bool_]:
    """Return `left == right` by row. Neither dictionary may repeat a value."""
    left_indices, right_indices = left.indices.to_numpy(), right.indices.to_numpy()
    shared = min(len(left.dictionary), len(right.dictionary))
    if left.dictionary[:shared].equals(right.dictionary[:shared]):
        return left_indices == right_indices
    as_left = pc.index_in(right.dictionary, left.dictionary).fill_null(-1)
    return left_indices == as_left.to_numpy().take(right_indices)


class TextEncoder:
    """Assigns consecutive integer codes to text values, across batches."""

    def __init__(self, values: Sequence[str] = ()) -> None:
        self.codes = defaultdict(count(len(values)).__next__, zip(values, count(), strict=False))

    def encode(self, column: pa.DictionaryArray) -> NDArray[np.int32]:
        indices, codes = column.indices.to_numpy(), self.codes
        used = np.flatnonzero(np.bincount(indices))
        mapping = np.zeros(len(column.dictionary), np.int32)
        values = column.dictionary.take(used).to_pylist()
        mapping[used] = np.fromiter(map(codes.__getitem__, values), np.int32, len(values))
        return mapping.take(indices)
