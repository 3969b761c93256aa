"""Containers of typed columns: Parquet, NumPy arrays, and columns held in memory."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.scores.layouts.conversion import format_cell
from evtlib.scores.layouts.streams import translate_read_errors
from evtlib.scores.layouts.table import HEAD_ROW_COUNT, Block, MatrixRows, Table, check_width

if TYPE_CHECKING:
    import pandas as pd
    from pyarrow.parquet import ParquetFile

BLOCK_CELL_COUNT = 1 << 20
PART_CELL_COUNT = 1 << 25


def _build_block(name: str, start: int, columns: dict[int, pa.Array]) -> Block[int]:
    return Block(columns, lambda index: f"{name}, row {start + index + 1}")


def _get_head_row_count(width: int) -> int:
    return min(HEAD_ROW_COUNT, max(100_000 // max(width, 1), 4))


def format_head(columns: Sequence[pa.Array]) -> list[list[str]]:
    row_count = _get_head_row_count(len(columns))
    cells = [map(format_cell, column[:row_count].to_pylist()) for column in columns]
    return [list(row) for row in zip(*cells, strict=True)]


def _is_scalar_type(kind: pa.DataType) -> bool:
    if isinstance(kind, pa.BaseExtensionType):
        return kind.extension_name == "arrow.uuid"
    return not pa.types.is_nested(kind)


def convert_to_arrow(values: Any) -> pa.Array:
    """Convert a sequence. Mixed types and lists of floats become text; other nested values null."""
    if isinstance(values, np.ndarray):
        values = values.astype(
            object if values.dtype.kind == "S" else values.dtype.newbyteorder("=")
        )
    try:
        column = pa.array(values)
    except (pa.ArrowException, OverflowError):
        return pa.array([format_cell(value) for value in values], pa.string())
    if column.type == pa.list_(pa.float64()) and any(isinstance(v, list) for v in values):
        return pa.array([format_cell(value) for value in values], pa.string())  # JSON embeddings
    if not _is_scalar_type(column.type):
        return pa.nulls(len(column), pa.string())
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


@dataclass(frozen=True, kw_only=True, eq=False)
class ParquetTable(Table):
    origin: Path | bytes = field(repr=False)
    field_names: list[str]
    row_groups: list[tuple[int, int]]  # each group's index and row count
    start: int = 0

    def split(self) -> list["ParquetTable"]:
        parts, start = [replace(self, row_groups=[])], self.start
        for group in self.row_groups:
            if start - parts[-1].start >= PART_CELL_COUNT:
                parts.append(replace(self, row_groups=[], start=start))
            parts[-1].row_groups.append(group)
            start += group[1]
        return parts

    def iter_blocks(self, numeric: Collection[int], text: Collection[int]) -> Iterator[Block[int]]:
        names = {index: self.field_names[index] for index in (*numeric, *text)}
        row_count = min(BLOCK_CELL_COUNT, max(16 * BLOCK_CELL_COUNT // len(names), 1))
        start = self.start
        with translate_read_errors(self.name):
            file = _open_parquet_file(self.origin, [names[index] for index in text])
            for group, _ in self.row_groups:
                for batch in file.iter_batches(row_count, [group], list(names.values())):
                    yield _build_block(self.name, start, {i: batch[n] for i, n in names.items()})
                    start += len(batch)


def _open_parquet_file(origin: Path | bytes, text_names: list[str]) -> "ParquetFile":
    from pyarrow.parquet import ParquetFile

    source = pa.BufferReader(origin) if isinstance(origin, bytes) else origin
    return ParquetFile(source, buffer_size=1 << 20, pre_buffer=False, read_dictionary=text_names)


def open_parquet(name: str, origin: Path | bytes) -> ParquetTable:
    with translate_read_errors(name):
        file = _open_parquet_file(origin, [])
        schema, metadata = file.schema_arrow, file.metadata
        check_width(name, len(schema))
        if len(set(schema.names)) < len(schema):
            raise InputError(f"{name}: two columns have the same name. Rename one.")
        index = (schema.pandas_metadata or {}).get("index_columns", [])  # pandas stores it last
        names = [column.name for column in schema if _is_scalar_type(column.type)]
        names.sort(key=lambda column: column not in index)
        first = next(file.iter_batches(_get_head_row_count(len(names)), columns=names), None)
        return ParquetTable(
            name=name,
            header=["" if column.startswith("__index_level_") else column for column in names],
            head=format_head([first[column] for column in names] if first else []),
            expected_row_count=metadata.num_rows,
            origin=origin,
            field_names=names,
            row_groups=[(i, metadata.row_group(i).num_rows) for i in range(file.num_row_groups)],
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class ArrayTable(Table):
    """A NumPy array. A file is mapped again for each block, so that its pages are released."""

    origin: Path | NDArray = field(repr=False)
    rows: range

    def split(self) -> list["ArrayTable"]:
        step = max(PART_CELL_COUNT // self.width, 1)
        return [replace(self, rows=self.rows[i : i + step]) for i in range(0, len(self.rows), step)]

    def _iter_slices(self) -> Iterator[tuple[int, NDArray]]:
        step = max(BLOCK_CELL_COUNT // self.width, 1)
        for start in self.rows[::step]:
            array = _load_rows(self.name, self.origin)
            yield start, np.asarray(array[start : min(start + step, self.rows.stop)])

    def iter_blocks(self, numeric: Collection[int], text: Collection[int]) -> Iterator[Block[int]]:
        for start, rows in self._iter_slices():
            columns = {index: _get_column(rows, index) for index in (*numeric, *text)}
            yield _build_block(self.name, start, columns)

    def iter_matrix_rows(self, has_names: bool) -> Iterator[MatrixRows]:
        if has_names or _load_rows(self.name, self.origin).dtype.kind not in "fiu":
            yield from super().iter_matrix_rows(has_names)
            return
        for _, rows in self._iter_slices():
            yield None, rows.astype(np.float32 if rows.dtype == np.float32 else float, order="C")


def load_npy(name: str, source: Any) -> NDArray:
    """Map a .npy file, or load an open one. Nothing is unpickled."""
    try:
        return np.load(source, "r" if isinstance(source, Path) else None, allow_pickle=False)
    except Exception as error:  # NumPy's header parser raises several types
        raise InputError(f"{name}: truncated, damaged or not plain numbers ({error}).") from None


def _load_rows(name: str, origin: Path | NDArray) -> NDArray:
    """Return a two-dimensional array, or a vector of records."""
    array = load_npy(name, origin) if isinstance(origin, Path) else origin
    if array.ndim not in (1, 2) or (array.dtype.names and array.ndim > 1):
        raise InputError(f"{name}: an array of shape {array.shape} is neither a list nor a table.")
    is_vector = array.ndim == 1 or len(array) == 1
    return array.reshape(-1, 1) if is_vector and not array.dtype.names else array


def _get_column(rows: NDArray, index: int) -> pa.Array:
    return convert_to_arrow(rows[rows.dtype.names[index]] if rows.dtype.names else rows[:, index])


def open_array(name: str, origin: Path | NDArray) -> ArrayTable:
    array = _load_rows(name, origin)
    header = list(array.dtype.names or ()) or None
    width = len(header) if header else array.shape[1]
    check_width(name, width)
    first = np.asarray(array[: _get_head_row_count(width)])
    if header:
        head = format_head([_get_column(first, index) for index in range(width)])
    else:
        head = [list(map(format_cell, row)) for row in first.tolist()]
    return ArrayTable(
        name=name,
        header=header,
        head=head,
        expected_row_count=len(array),
        origin=origin,
        rows=range(len(array)),
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class MemoryTable(Table):
    columns: list[pa.Array] = field(repr=False)

    def iter_blocks(self, numeric: Collection[int], text: Collection[int]) -> Iterator[Block[int]]:
        for start in range(0, len(self.columns[0]), BLOCK_CELL_COUNT):
            columns = {i: self.columns[i].slice(start, BLOCK_CELL_COUNT) for i in (*numeric, *text)}
            yield _build_block(self.name, start, columns)


def open_columns(name: str, header: list[str] | None, columns: Sequence[Any]) -> MemoryTable:
    """Open equally long lists, arrays or Series."""
    arrays = list(map(convert_to_arrow, columns))
    row_count = len(arrays[0]) if arrays else 0
    head = format_head(arrays)
    return MemoryTable(
        name=name, header=header, head=head, expected_row_count=row_count, columns=arrays
    )


def open_frame(name: str, frame: "pd.DataFrame") -> MemoryTable:
    columns: list[Any] = [column for _, column in frame.items()]
    titles, index = list(frame.columns), frame.index
    header = None if titles == list(range(len(titles))) else list(map(str, titles))
    if header and (any(index.names) or index.dtype.kind != "i" or set(index[:3]) <= set(titles)):
        header = [str(title or "") for title in index.names] + header
        columns = [index.get_level_values(level) for level in range(index.nlevels)] + columns
    return open_columns(name, header, columns)
