"""Containers of named arrays or records: .npz, MATLAB, JSON and JSON Lines."""

import io
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.scores.layouts.columnar import convert_to_arrow, format_head, open_array, open_columns
from evtlib.scores.layouts.conversion import format_cell
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.layouts.streams import ByteStream, Chunk, TextStream
from evtlib.scores.layouts.table import HEAD_ROW_COUNT, Block, Table
from evtlib.scores.layouts.vocabulary import IDS, get_list_class, get_role, split_words
from evtlib.settings.scores import ScoreOptions

_JSON_BLOCK_BYTES = 1 << 20
_ROW_WORDS, _COLUMN_WORDS = {"row", "rows"}, {"col", "cols", "column", "columns"}


def load_npz(stream: ByteStream) -> dict[str, Any]:
    with stream.open() as file:
        try:
            return dict(np.load(file, allow_pickle=False))
        except ValueError as error:
            raise InputError(
                f"{stream.name}: an array is damaged or holds Python objects, which are never "
                f"unpickled ({error}). Save text with dtype=str."
            ) from None


def load_matlab(stream: ByteStream) -> dict[str, Any]:
    from scipy.io import loadmat

    data = stream.load()
    if data.startswith(b"MATLAB 7.3"):
        raise InputError(f"{stream.name}: MATLAB's -v7.3 format is not read. Save it with -v7.")
    try:
        variables = loadmat(io.BytesIO(data), simplify_cells=True)
    except Exception as error:  # SciPy raises several types
        raise InputError(f"{stream.name}: the file is truncated or damaged ({error}).") from None
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def parse_json(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        cause = getattr(error, "msg", error)
        raise InputError(f"{name}, line {line}: truncated or invalid JSON ({cause}).") from None


def _flatten_record(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flatten_record(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def collect_arrays(name: str, value: Any, key: str = "") -> dict[str, NDArray]:
    """Return the arrays in nested dictionaries and lists of records. Scalars are metadata."""
    if isinstance(value, dict) and {"columns", "data"} <= set(value):  # pandas, orient="split"
        value = [dict(zip(map(str, value["columns"]), row, strict=False)) for row in value["data"]]
    if isinstance(value, dict) and value and all(map(str.isdigit, value)):  # keyed by row index
        value = list(value.values())
    if isinstance(value, dict):
        arrays: dict[str, NDArray] = {}
        for child_key, child in value.items():
            is_class = get_list_class(key) is not None  # as in {"genuine": {"scores": [...]}}
            found = collect_arrays(name, child, f"{key}.{child_key}" if is_class else child_key)
            if repeated := set(arrays) & set(found):
                raise InputError(
                    f"{name}: several arrays are named {min(repeated)!r}. Save one matcher's "
                    "scores to each file."
                )
            arrays |= found
        return arrays
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        records = list(map(_flatten_record, value))
        prefix = f"{key}/" if get_list_class(key) is not None else ""
        fields = dict.fromkeys(field for record in records for field in record)
        return {prefix + f: np.fromiter((r.get(f) for r in records), object) for f in fields}
    if isinstance(value, list):
        return {key: np.array(value, object)} if value else {}
    return {key: value.squeeze()} if isinstance(value, np.ndarray) and value.size > 1 else {}


def open_named_arrays(name: str, arrays: dict[str, NDArray], options: ScoreOptions) -> list[Table]:
    """Return one table of equally long vectors, one table for each class, or one matrix."""
    if any("/" in key for key in arrays):  # records grouped by class
        groups: dict[str, dict[str, NDArray]] = {}
        for key, array in arrays.items():
            group, _, field = key.rpartition("/")
            groups.setdefault(group, {})[field] = array
        return [
            table
            for group, fields in groups.items()
            for table in open_named_arrays(f"{name}/{group}", fields, options)
        ]
    if matrix := _open_matrix_with_ids(name, arrays, options):
        return [matrix]
    lists = [key for key, a in arrays.items() if a.ndim == 1 and get_list_class(key) is not None]
    if (selected := arrays.get(str(options.columns.score))) is not None:
        arrays = {key: array for key, array in arrays.items() if len(array) == len(selected)}
    elif len(lists) > 1 and options.layout != "histogram":
        return [open_columns(f"{name}/{key}", [key], [arrays[key]]) for key in lists]
    if len(arrays) == 1 and (only := next(iter(arrays.items())))[1].ndim > 1:
        return [open_array(name, only[1])]
    columns: dict[str, NDArray] = {}
    for key, array in arrays.items():
        is_pairs = array.shape[1:] == (2,)
        columns |= {f"{key}1": array[:, 0], f"{key}2": array[:, 1]} if is_pairs else {key: array}
    if len({array.shape for array in columns.values()}) > 1 or any(
        array.ndim > 1 for array in columns.values()
    ):
        shapes = ", ".join(f"{key!r} {array.shape}" for key, array in list(arrays.items())[:20])
        raise InputError(
            f"{name}: its arrays are not the columns of one table: {shapes}. Name the vector of "
            f"scores, as in {format_settings(columns__score='NAME')}, or save one score "
            "matrix with the vectors 'row_ids' and 'column_ids'."
        )
    header = list(columns) if any(columns) else None
    return [open_columns(name, header, list(columns.values()))]


def _open_matrix_with_ids(
    name: str, arrays: dict[str, NDArray], options: ScoreOptions
) -> Table | None:
    """Name the rows and columns of a score matrix by the vectors of ids beside it, if any."""
    keys = [key for key, a in arrays.items() if a.ndim == 2 and min(a.shape) > 2]
    if options.columns.score:
        keys = [key for key in keys if key == options.columns.score]
    elif any(a.ndim == 1 and get_role(key) == "score" for key, a in arrays.items()):
        return None
    if len(keys) != 1:
        return None
    matrix = arrays[keys[0]]
    vectors = {key: a for key, a in arrays.items() if a.ndim == 1 and len(a) in matrix.shape}
    if not vectors:
        return None
    rows, columns, refs, probes = (
        [vector for key, vector in vectors.items() if words.intersection(split_words(key))]
        for words in (_ROW_WORDS, _COLUMN_WORDS, IDS["ref"], IDS["probe"])
    )
    first, *others = vectors.values()
    if len(vectors) == 2 and len(rows) == len(columns) == 1:
        ids = rows[0], columns[0]
    elif len(vectors) == 2 and len(refs) == len(probes) == 1 and len(set(matrix.shape)) == 2:
        ids = refs[0], probes[0]
        matrix = matrix if len(matrix) == len(refs[0]) else matrix.T
    elif all(np.array_equal(first, other) for other in others) and (others or not refs + probes):
        ids = first, first
    else:
        ids = first[:0], first[:0]
    is_score = options.columns.score or options.layout or get_role(keys[0]) == "score"
    if matrix.shape != tuple(map(len, ids)) or not (is_score or len(vectors) == 2):
        raise InputError(
            f"{name}: the matrix {keys[0]!r} {matrix.shape} has the vectors "
            f"{', '.join(map(repr, vectors))} beside it, and which of them names its rows and "
            "which its columns is not known. Save the scores with exactly two vectors, 'row_ids' "
            "and 'column_ids'. If its rows are embeddings, set "
            f"{format_settings(layout='embeddings')}."
        )
    return open_columns(name, ["", *map(format_cell, ids[1])], [ids[0], *matrix.T])


@dataclass(frozen=True, kw_only=True, eq=False)
class JsonLinesTable(Table):
    text: TextStream

    def iter_blocks(self, numeric: Collection[int], text: Collection[int]) -> Iterator[Block[int]]:
        keys = {index: (self.header or [])[index] for index in (*numeric, *text)}
        for chunk in self.text.iter_chunks(_JSON_BLOCK_BYTES):
            records = _parse_json_lines(self.text, chunk)
            columns = {
                index: convert_to_arrow([record.get(key) for record in records.values()])
                for index, key in keys.items()
            }
            yield Block(columns, partial(self._locate_row, chunk[0], list(records)))

    def _locate_row(self, offset: int, line_indices: list[int], row_index: int) -> str:
        return self.text.locate_line(offset, line_indices[row_index])


def _parse_json_lines(text: TextStream, chunk: Chunk) -> dict[int, dict[str, Any]]:
    """Return the records of `chunk` by line index."""
    records = {}
    for index, line in enumerate(text.decode_lines(chunk)):
        if line.strip():
            try:
                records[index] = _flatten_record(json.loads(line))
            except (ValueError, AttributeError, RecursionError):
                raise text.build_error(
                    chunk[0], index, "truncated, or not a JSON object."
                ) from None
    return records


def open_json_lines(text: TextStream) -> JsonLinesTable:
    """Read the whole file for its keys: a key such as "error" may first appear anywhere."""
    keys: dict[str, Any] = {}
    first: list[dict[str, Any]] = []
    row_count = 0
    for chunk in text.iter_chunks(_JSON_BLOCK_BYTES):
        records = list(_parse_json_lines(text, chunk).values())
        first += records[: HEAD_ROW_COUNT - len(first)]
        row_count += len(records)
        for record in records:
            keys |= record
    head = format_head([convert_to_arrow([record.get(key) for record in first]) for key in keys])
    return JsonLinesTable(
        name=text.name, header=list(keys), head=head, expected_row_count=row_count, text=text
    )
