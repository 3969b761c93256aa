"""A summary on disk: summary.json, and up to three Parquet tables for each class of each group.

The directory may be untrusted, so no path is taken from it and every table is checked.
"""

from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evtlib.core.errors import InputError
from evtlib.core.result import Ints, Result
from evtlib.scores.rows import SAMPLES, SUBJECTS, Rows
from evtlib.scores.summary.model import ClassSummary, Factor, Group, Reading, Summary, TableName

_INDEX_NAME = "summary.json"
_MAX_BYTES = 1 << 27
_MAX_ROWS = {"rows": 1_000_000, "body": 1_000_000, "subjects": 20_000_000}
_COLUMNS = {
    "rows": (["score"], [*SUBJECTS, *SAMPLES, "visit", "condition", "position"]),
    "body": (["score", "count"], []),
    "subjects": (["count"], []),
}


@dataclass(frozen=True)
class _ClassEntry(Result):
    total: int
    hard: int
    tally_error: int
    visit_totals: Ints | None


@dataclass(frozen=True)
class _FactorEntry(Result):
    columns: list[str]
    groups: dict[str, int]  # the number in the group's stem, "stratum-N"
    subject_groups: Ints | None
    pair_counts: Ints | None


@dataclass(frozen=True)
class _Index(Result):
    format: Literal[1]
    reading: Reading
    classes: dict[str, _ClassEntry]  # by the stem of its files' names
    strata: list[str]
    visits: list[str]
    condition_labels: list[str]
    strata_columns: list[str]
    conditions: list[str]
    factors: dict[str, _FactorEntry] = field(default_factory=dict)


def save_summary(summary: Summary, directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    groups = {"used": summary.used, "with-excluded": summary.with_excluded}
    subgroups = list(summary.strata.values())
    subgroups += [group for factor in summary.factors.values() for group in factor.groups.values()]
    numbers = {group: n for n, group in enumerate(dict.fromkeys(subgroups), 1)}
    groups |= {f"stratum-{n}": group for group, n in numbers.items()}
    factors = {
        name: _FactorEntry(
            f.columns, {v: numbers[g] for v, g in f.groups.items()}, f.subject_groups, f.pair_counts
        )
        for name, f in summary.factors.items()
    }
    classes = {}
    for prefix, group in groups.items():
        for name, kept in vars(group).items() if group else ():
            stem = f"{prefix}.{name}"
            classes[stem] = _ClassEntry(kept.total, kept.hard, kept.tally_error, kept.visit_totals)
            for table in get_args(TableName):
                if table != "subjects" or kept.subject_totals is not None:
                    _write_table(kept.table(table), directory / f"{stem}.{table}.parquet")
    index = _Index(
        1,
        summary.reading,
        classes,
        list(summary.strata),
        summary.visits,
        summary.used.nonmated.conditions,
        summary.strata_columns,
        summary.conditions,
        factors,
    )
    (directory / _INDEX_NAME).write_bytes(index.to_json().encode())


def _write_table(columns: Rows, path: Path) -> None:
    encodings = {"score": "BYTE_STREAM_SPLIT"} if "score" in columns else None
    options = {"use_dictionary": [name for name in columns if name != "score"]}
    pq.write_table(
        pa.table(columns), path, compression="zstd", column_encoding=encodings, **options
    )


def load_summary(directory: Path) -> Summary:
    try:
        index = _Index.from_json(_check_regular_file(directory / _INDEX_NAME).read_bytes())
    except ValueError as error:
        raise _build_invalid_error(directory / _INDEX_NAME, str(error).splitlines()[0]) from None

    def load_class(stem: str) -> ClassSummary:
        if not (entry := index.classes.get(stem)) or not 0 <= entry.hard <= entry.total:
            raise _build_invalid_error(directory / _INDEX_NAME, f"no valid entry for {stem}")
        table = partial(_load_table, directory, stem, index)
        return ClassSummary(**vars(entry), conditions=index.condition_labels, table=table)

    @cache
    def load_group(prefix: str) -> Group:
        return Group(load_class(f"{prefix}.mated"), load_class(f"{prefix}.nonmated"))

    def load_factor(entry: _FactorEntry) -> Factor:
        size, indices, counts = len(entry.groups), entry.subject_groups, entry.pair_counts
        if (counts is not None and len(counts) != size**2) or (
            indices is not None and not ((indices >= -1) & (indices < size)).all()
        ):
            raise _build_invalid_error(directory / _INDEX_NAME, "a factor has the wrong size")
        groups = {value: load_group(f"stratum-{n}") for value, n in entry.groups.items()}
        return Factor(entry.columns, groups, indices, counts)

    return Summary(
        index.reading,
        load_group("used"),
        load_group("with-excluded") if "with-excluded.mated" in index.classes else None,
        {label: load_group(f"stratum-{n}") for n, label in enumerate(index.strata, 1)},
        index.visits,
        index.strata_columns,
        index.conditions,
        {name: load_factor(entry) for name, entry in index.factors.items()},
    )


def _load_table(directory: Path, stem: str, index: _Index, name: TableName) -> Rows:
    path, entry = directory / f"{stem}.{name}.parquet", index.classes[stem]
    columns = _read_table(path, name)
    if name == "body" and columns["count"].sum() != entry.total - entry.hard:
        raise _build_invalid_error(path, "its counts do not add up to the total")
    if name == "rows":
        if not entry.hard <= len(columns["score"]) <= entry.total:
            raise _build_invalid_error(path, "it has the wrong number of rows")
        bounds = {"visit": len(index.visits), "condition": len(index.condition_labels)}
        bounds |= dict.fromkeys(SAMPLES, _MAX_ROWS["subjects"])
        if SUBJECTS[1] in columns and SUBJECTS[0] not in columns:
            raise _build_invalid_error(path, "it has probe_subject without ref_subject")
        if SUBJECTS[0] in columns:
            subjects = _read_table(directory / f"{stem}.subjects.parquet", "subjects")
            bounds |= dict.fromkeys(SUBJECTS, len(subjects["count"]))
        for column, bound in bounds.items():
            if column in columns and columns[column].max(initial=-1) >= bound:
                raise _build_invalid_error(path, f"a code in {column} is out of range")
    return columns


def _read_table(path: Path, name: TableName) -> Rows:
    required, optional = _COLUMNS[name]
    try:
        file = pq.ParquetFile(_check_regular_file(path))
        schema, meta = file.schema_arrow, file.metadata
        if not set(required) <= set(schema.names) <= {*required, *optional} or not all(
            f.type == pa.float64() if f.name == "score" else pa.types.is_signed_integer(f.type)
            for f in schema
        ):
            raise _build_invalid_error(path, "it has other columns than a summary's")
        rows = sum(meta.row_group(group).num_rows for group in range(meta.num_row_groups))
        if max(rows, meta.num_rows) > _MAX_ROWS[name] or len(schema) > len(required + optional):
            raise _build_invalid_error(path, "it is larger than any summary")
        table = file.read(use_threads=False)
        # DLPack, unlike to_numpy, does not import pandas.
        columns = {n: np.from_dlpack(table[n].combine_chunks()) for n in schema.names}
    except (pa.ArrowException, OSError, BufferError) as error:
        raise _build_invalid_error(path, str(error)) from None
    for column, values in columns.items():
        is_valid = np.isfinite(values) if column == "score" else values >= -(column == "position")
        if not is_valid.all():
            raise _build_invalid_error(path, f"{column} has impossible values")
    return columns


def _check_regular_file(path: Path) -> Path:
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_BYTES:
        raise _build_invalid_error(path, "missing, too large or not a regular file")
    return path


def _build_invalid_error(path: Path, cause: str) -> InputError:
    return InputError(f"{path}: invalid summary file ({cause}).")
