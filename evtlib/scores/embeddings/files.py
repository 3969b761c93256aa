"""Reads vectors, and the columns of text beside them, from any container."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.core.text import decode_text
from evtlib.scores.layouts.conversion import convert_scores, convert_text, format_cell
from evtlib.scores.layouts.files import load_arrays, open_tables, read_text_table
from evtlib.scores.layouts.table import Table
from evtlib.scores.titles import find_sample_column, find_subject_column
from evtlib.settings.scores import ScoreOptions

Columns = dict[str, list[str]]

_MAX_TITLE_LINES = 10
VECTOR_NAME = re.compile(r"emb|feat|vec|descriptor|template|encoding|repr|^x$", re.IGNORECASE)
_GALLERY_PREFIX = re.compile(r"^(gallery|enrol+(ment)?|ref(erence)?)_?", re.IGNORECASE)
_PROBE_PREFIX = re.compile(r"^(probe|query)_?", re.IGNORECASE)


@dataclass(frozen=True)
class VectorTable:
    name: str  # for error messages
    vectors: NDArray
    columns: Columns = field(default_factory=dict)
    title: str = ""  # of the vectors' array or column
    has_column_labels: bool = False  # another array has a value for each column, as a matrix has


def format_cells(values: object) -> list[str]:
    return list(map(format_cell, np.asarray(values, object).ravel().tolist()))


def read_typed_vectors(path: Path) -> list[VectorTable]:
    """Return the file's two-dimensional array or list column, or its gallery and its probes."""
    with path.open("rb") as file:
        if file.read(4) == b"PAR1":
            return _read_list_column(path)
    arrays = load_arrays(path) or {}
    sides = [
        _select_arrays(
            str(path), {prefix.sub("", k): v for k, v in arrays.items() if prefix.match(k)}
        )
        for prefix in (_GALLERY_PREFIX, _PROBE_PREFIX)
    ]
    return sides[0] + sides[1] if all(sides) else _select_arrays(str(path), arrays)


def read_wide_table(path: Path, options: ScoreOptions) -> VectorTable:
    """Read a table with a column for each dimension, or with one column of bracketed lists."""
    table, *others = open_tables(path, options)
    if others:
        raise InputError(f"{path}: it holds several tables. Save the embeddings as one.")
    titles = table.header or [str(index + 1) for index in range(table.width)]
    dimensions = _find_dimension_columns(table)
    texts = [index for index in range(table.width) if index not in dimensions]
    columns: Columns = {titles[index]: [] for index in texts}
    blocks = []
    for block in table.iter_blocks(dimensions, texts):
        with block.locate_errors():
            values = [convert_scores(block.columns[index], options.decimal) for index in dimensions]
        blocks += [np.column_stack(values)] if values else []
        for index in texts:
            columns[titles[index]] += convert_text(block.columns[index]).to_pylist()
    if lists := [title for title, cells in columns.items() if cells[0].startswith("[")]:
        return VectorTable(str(path), _parse_lists(path, columns.pop(lists[0])), columns, lists[0])
    if len(dimensions) < 2:
        raise InputError(f"{path}: no embeddings in it. Name their columns e0, e1, and so on.")
    return VectorTable(str(path), np.concatenate(blocks), columns)


def read_label_columns(path: Path, row_count: int) -> Columns:
    """Read a label file that has `row_count` rows, with or without a header."""
    if (arrays := load_arrays(path)) is not None:
        columns = {name: format_cells(array) for name, array in arrays.items()}
    elif (labels := _read_single_column(path)) is not None:
        columns = _split_title(labels, row_count)
    else:
        columns = read_text_table(path)
        if not (find_subject_column(columns) or find_sample_column(columns)):
            headless = read_text_table(path, header=False)
            columns = headless if len(headless["1"]) == row_count else columns
    for cells in columns.values():
        if len(cells) != row_count:
            raise InputError(f"{path}: it has {len(cells):,} labels, for {row_count:,} embeddings.")
    return columns


def _split_title(lines: list[str], row_count: int) -> Columns:
    """Separate a list's column title, and any lines above it. A blank line may be a label."""
    for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
        is_title = find_subject_column([line]) or find_sample_column([line])
        if is_title and len(lines) - index > row_count:
            title, lines = line, lines[index + 1 :]
            break
    else:
        title = "1"
        if (find_subject_column(lines[:1]) and lines.count(lines[0]) == 1) and len(lines[0]) > 1:
            title, lines = lines[0], lines[1:]  # so that the missing label is reported
    filled = list(filter(None, lines))
    return {title: filled if len(filled) == row_count else lines}


def _read_single_column(path: Path) -> list[str] | None:
    """Return the lines of a plain list of labels, which may contain spaces."""
    if path.suffix.lower() in (".parquet", ".xlsx", ".xls", ".ods", ".gz", ".zip"):
        return None
    lines = [
        line.strip() for line in decode_text(path.read_bytes(), str(path)).rstrip().splitlines()
    ]
    text = "\n".join(lines)
    is_table = re.search("[,;\t]", text) or (" " in text and len(set(lines)) == len(lines))
    return [line.strip('"') for line in lines] if lines and not is_table else None


def _select_arrays(name: str, arrays: dict[str, NDArray]) -> list[VectorTable]:
    matrices = [
        key
        for key, array in arrays.items()
        if array.ndim == 2 and array.shape[1] > 1 and array.dtype.kind in "fiuO"
    ]
    matrices = [key for key in matrices if VECTOR_NAME.search(key)] or matrices[
        : len(matrices) == 1
    ]
    if len(matrices) > 1:
        raise InputError(
            f"{name}: it has several arrays of embeddings ({', '.join(matrices)}). Save each "
            "matcher's to a file, or name them gallery_embeddings and probe_embeddings."
        )
    tables = []
    for key in matrices:
        height, width = arrays[key].shape
        shapes = (height,), (height, 1)
        columns = {k: format_cells(array) for k, array in arrays.items() if array.shape in shapes}
        has_column_labels = any(array.squeeze().shape == (width,) for array in arrays.values())
        tables.append(VectorTable(name, arrays[key], columns, key, has_column_labels))
    return tables


def _read_list_column(path: Path) -> list[VectorTable]:
    import pyarrow.parquet as pq

    try:
        schema = pq.read_schema(path)
    except (pa.ArrowException, OSError):
        return []  # the layouts report a damaged file
    lists = [f.name for f in schema if pa.types.is_nested(f.type) and hasattr(f.type, "value_type")]
    lists = [title for title in lists if VECTOR_NAME.search(title)] or lists
    # A score table may carry the embeddings of both sides.
    if len(lists) != 1 or any("score" in title.lower() for title in schema.names):
        return []
    table = pq.read_table(path)
    column = table[lists[0]].combine_chunks()
    lengths = np.nan_to_num(column.value_lengths().to_numpy(zero_copy_only=False)).astype(int)
    width = int(lengths.max(initial=0))
    if len(wrong := np.flatnonzero((lengths != width) & (lengths > 0))):
        raise InputError(f"{path}, row {wrong[0] + 1}: {lengths[wrong[0]]} numbers, not {width}.")
    values = column.flatten().to_numpy(zero_copy_only=False)
    if values.dtype.kind not in "fiu" or not width:
        return []
    vectors = np.full((len(column), width), np.nan, np.result_type(values, np.float32))
    vectors[lengths > 0] = values.reshape(-1, width)  # an empty list is a failed sample
    titles = [f.name for f in schema if not pa.types.is_nested(f.type)]
    columns = {title: convert_text(table[title].combine_chunks()).to_pylist() for title in titles}
    return [VectorTable(str(path), vectors, columns, lists[0])]


def _find_dimension_columns(table: Table) -> list[int]:
    """Return the largest numbered family of titles, or else the columns of fractional numbers."""
    families = defaultdict(list)
    for index, title in enumerate(table.header or []):
        if match := re.fullmatch(r"(\D*)\d+(\D*)", title):
            families[match.groups()].append(index)
    family = max(families.values(), key=len, default=[])
    fraction = re.compile(r"[-+]?(\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?|\d[.,\d]*[eE]-\d+)")
    fractional = [
        index
        for index in range(table.width)
        if any(fraction.fullmatch(row[index]) for row in table.head if index < len(row))
    ]
    if not fractional or len(family) > len(fractional) / 2:
        return family
    return list(range(fractional[0], fractional[-1] + 1)) if not table.header else fractional


def _parse_lists(path: Path, cells: list[str]) -> NDArray:
    rows = []
    for number, cell in enumerate(cells, 1):
        try:
            rows.append(np.array(cell.strip("[]").replace(",", " ").split(), float))
        except ValueError as error:
            raise InputError(f"{path}, row {number}: the embedding is invalid ({error}).") from None
        if len(rows[-1]) != len(rows[0]):
            raise InputError(f"{path}, row {number}: {len(rows[-1])} numbers, not {len(rows[0])}.")
    return np.array(rows)
