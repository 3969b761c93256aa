"""Reading a table whose columns have roles, as record batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evtlib.scores.layouts import conversion, vocabulary
from evtlib.scores.layouts.batches import (
    EXTRA_PREFIX,
    ID_COLUMNS,
    NEITHER,
    REJECTIONS,
    SAMPLE_COLUMNS,
    SUBJECT_COLUMNS,
    build_batch,
    build_text_column,
)
from evtlib.scores.layouts.columns import Column
from evtlib.scores.layouts.conversion import compare_text, convert_text, map_values
from evtlib.scores.layouts.errors import RowError, format_settings, quote_cell
from evtlib.scores.layouts.labels import (
    convert_failures,
    convert_labels,
    describe_label,
    find_conflict,
)
from evtlib.scores.layouts.roles import FAILURE_ROLES, Roles
from evtlib.scores.layouts.table import Block, Table
from evtlib.scores.layouts.vocabulary import SIDES

ATTACK, FAILURE = REJECTIONS.index("attack"), REJECTIONS.index("return_code")
_NUMERIC_ROLES: Sequence[str] = ("score", "weight")

Rows = dict[str, pa.Array]  # by field of the batch schema


class Guard(NamedTuple):
    """Checks every block for what the first rows of a file cannot show."""

    check: Callable[..., None]  # takes the rows, then each of `columns` as text; raises RowError
    columns: Sequence[Column] = ()


class SubjectMap(Protocol):
    def map_samples(self, samples: pa.DictionaryArray) -> pa.DictionaryArray:
        """Return the subject of each sample."""

    def describe_conflict(self, ref_sample: str, probe_sample: str) -> str:
        """Explain why a label contradicts the subjects, and what to do."""


@dataclass(eq=False)
class TableReader:
    """A Part. Its fields are filled in while the source is opened."""

    table: Table
    roles: Roles
    fixed_label: int | None = None  # the class of every row
    subject_map: SubjectMap | None = None
    has_separate_ids: bool = False  # reference 1 and probe 1 are different samples
    is_padded: bool = False  # empty cells after the last score are not comparisons
    guards: list[Guard] = field(default_factory=list)
    selection: list[tuple[Column, str]] = field(default_factory=list)

    @property
    def has_classes(self) -> bool:
        has_subjects = self.roles.has_pair("_subject") or self.subject_map is not None
        return has_subjects or "label" in self.roles or self.fixed_label is not None

    @property
    def extra_columns(self) -> dict[str, Column]:
        columns = self.roles.list_free_columns()
        columns += [self.roles["channel"]] if "channel" in self.roles else []
        return {column.title: column for column in sorted(columns, key=lambda c: c.index)}

    def split(self) -> list["TableReader"]:
        is_sequential = self.is_padded or "score" not in self.roles
        return [self] if is_sequential else [replace(self, table=t) for t in self.table.split()]

    def iter_batches(self, columns: Sequence[str] = ()) -> Iterator[pa.RecordBatch]:
        return (build_batch(block.columns) for block in self.iter_blocks(columns))

    def iter_blocks(self, columns: Sequence[str] = ()) -> Iterator[Block[str]]:
        extras = self.extra_columns if columns else {}
        fields = dict(self.roles) | {EXTRA_PREFIX + n: extras[n] for n in columns if n in extras}
        numeric = {role: fields.pop(role) for role in _NUMERIC_ROLES if role in fields}
        checked = [column for guard in self.guards for column in guard.columns]
        text = {c.index for c in (*fields.values(), *checked, *(c for c, _ in self.selection))}
        blocks = self.table.iter_blocks([column.index for column in numeric.values()], sorted(text))
        start = 0
        for block in _drop_padding(blocks, self.roles["score"]) if self.is_padded else blocks:
            for column, value in self.selection:
                cells = convert_text(block.columns[column.index])
                block = _filter_block(block, map_values(cells, partial(_is_same_value, value)))
            if block.row_count:
                with block.locate_errors():
                    rows = self._convert_block(block, fields, numeric, start)
                start += block.row_count
                yield Block(rows, block.locate_row)

    def _convert_block(
        self, block: Block[int], fields: dict[str, Column], numeric: dict[str, Column], start: int
    ) -> Rows:
        options = self.roles.options
        for role in fields.keys() & {*ID_COLUMNS, *SIDES}:
            _check_id_precision(block.columns[fields[role].index], fields[role].title)
        rows = {role: convert_text(block.columns[c.index]) for role, c in fields.items()}
        for role, column in numeric.items():
            rows[role] = pa.array(
                conversion.convert_scores(block.columns[column.index], options.decimal)
            )
        if "weight" in rows:
            rows["weight"] = _convert_weights(rows["weight"])
            rows.setdefault(
                "score", pa.array(np.arange(start, start + block.row_count, dtype=float))
            )
        self._convert_classes(rows, block.row_count)
        _check_ids(rows)
        if "probe_sample" in rows:
            rows["probe_sample"] = self._qualify_samples(rows["probe_sample"], rows.get("channel"))
        rows.pop("channel", None)
        if self.subject_map:
            for subject, sample in zip(SUBJECT_COLUMNS, SAMPLE_COLUMNS, strict=True):
                rows[subject] = self.subject_map.map_samples(rows[sample])
        apply_subjects(rows, self.subject_map, options.trust_labels)
        for guard in self.guards:
            guard.check(rows, *(convert_text(block.columns[c.index]) for c in guard.columns))
        if "weight" in rows:
            is_used = pc.greater(rows["weight"], 0)
            rows = {role: column.filter(is_used) for role, column in rows.items()}
        return rows

    def _convert_classes(self, rows: Rows, row_count: int) -> None:
        """Replace the label, attack and status columns by `label` and `rejection`."""
        options, labels, masks = self.roles.options, None, []
        if "label" in rows:
            labels = convert_labels(rows["label"], self.roles["label"], options)
        for role in [role for role in rows if role.rstrip("+") in FAILURE_ROLES]:
            failed = convert_failures(rows.pop(role), self.roles[role], role.rstrip("+"), options)
            masks.append((FAILURE, failed))
        if "attack" in rows:
            masks.append((ATTACK, map_values(rows.pop("attack"), vocabulary.is_attack_type)))
        if labels is not None and labels.max() == NEITHER:
            masks.append((ATTACK, labels == NEITHER))
        if self.fixed_label is not None:
            if labels is None:
                labels = np.full(row_count, self.fixed_label, np.int8)
            elif (row := find_conflict(labels, self.fixed_label)) is not None:
                raise RowError(row, self._describe_list_conflict(labels[row]))
        if masks := [(reason, mask) for reason, mask in masks if mask.any()]:
            rejection = np.zeros(row_count, np.int8)
            for reason, mask in masks:
                rejection[mask] = reason
            rows["rejection"] = pa.array(rejection)
            if labels is not None:
                labels[rejection == ATTACK] = NEITHER
        if labels is not None:
            rows["label"] = pa.array(labels)

    def _describe_list_conflict(self, label: int) -> str:
        column = self.roles["label"]
        return (
            f"the column {column.title!r} says {describe_label(label)}, which contradicts the "
            "class of the whole list. If the column is not the ground truth, set "
            f"{format_settings(columns__label='')}. If the file holds both classes, give it "
            f"alone, with {format_settings(columns__label=column.setting_value)}."
        )

    def _qualify_samples(
        self, samples: pa.DictionaryArray, channels: pa.DictionaryArray | None
    ) -> pa.DictionaryArray:
        if channels is not None:
            suffixes = pc.utf8_lower(channels.dictionary_decode())
            names = pc.binary_join_element_wise(samples.dictionary_decode(), suffixes, ":")
            return names.dictionary_encode()
        return mark_probe_ids(samples) if self.has_separate_ids else samples


def mark_probe_ids(samples: pa.DictionaryArray) -> pa.DictionaryArray:
    names = pc.binary_join_element_wise(samples.dictionary, "probe", ":")
    return build_text_column(samples.indices.to_numpy(), names)


def apply_subjects(rows: Rows, subject_map: SubjectMap | None, trust_labels: bool) -> None:
    """Derive the labels from the subjects, or check them against the subjects."""
    if "probe_subject" not in rows:
        return
    expected = compare_text(rows["ref_subject"], rows["probe_subject"]).view(np.int8)
    if "label" not in rows:
        if "rejection" in rows:
            expected[rows["rejection"].to_numpy() == ATTACK] = NEITHER
        rows["label"] = pa.array(expected)
        return
    labels = rows["label"].to_numpy()
    if trust_labels or find_conflict(labels, expected) is None:
        return
    if subject_map:  # a sample against itself is set aside, whatever its label
        expected = np.where(compare_text(*(rows[n] for n in SAMPLE_COLUMNS)), labels, expected)
    if (row := find_conflict(labels, expected)) is not None:
        subjects = " and ".join(quote_cell(rows[name][row].as_py()) for name in SUBJECT_COLUMNS)
        if subject_map:
            cause = subject_map.describe_conflict(*(rows[n][row].as_py() for n in SAMPLE_COLUMNS))
        else:
            cause = (
                f"which contradicts the subject ids ({subjects}). Correct the row. If the ids are "
                f"the ground truth, set {format_settings(columns__label='')}."
            )
        raise RowError(
            row,
            f"the row is labelled {describe_label(labels[row])}, {cause} If every label is the "
            f"ground truth as it stands, set {format_settings(trust_labels=True)}.",
        )


def _is_same_value(first: str, second: str) -> bool:
    return vocabulary.normalize_value(first) == vocabulary.normalize_value(second)


def _filter_block(block: Block[int], mask: np.ndarray) -> Block[int]:
    indices = np.flatnonzero(mask)
    columns = {index: column.take(indices) for index, column in block.columns.items()}
    return Block(columns, lambda row: block.locate_row(int(indices[row])))


def _drop_padding(blocks: Iterator[Block[int]], score: Column) -> Iterator[Block[int]]:
    """Omit the missing scores at the end of a column that is shorter than its table."""
    pending = 0
    for block in blocks:
        cells = block.columns[score.index]
        if pa.types.is_string(cells.type):
            is_missing = map_values(convert_text(cells), vocabulary.is_missing)
        else:
            is_missing = pc.is_null(cells, nan_is_null=True).to_numpy(zero_copy_only=False)
        end = len(cells) - int(is_missing[::-1].argmin()) if not is_missing.all() else 0
        if end and pending:
            yield Block(
                {i: pa.nulls(pending, pa.float64()) for i in block.columns}, block.locate_row
            )
        pending = len(cells) - end + (0 if end else pending)
        yield Block({i: column[:end] for i, column in block.columns.items()}, block.locate_row)


def _convert_weights(cells: pa.Array) -> pa.Array:
    counts = cells.to_numpy()
    is_valid = (counts >= 0) & (counts < 2**53) & (counts == np.floor(counts))
    if not is_valid.all():
        row = is_valid.argmin()
        raise RowError(
            row,
            f"the count {counts[row]:g} is not a non-negative integer. A histogram needs the "
            "numbers of comparisons, not their shares.",
        )
    return pa.array(counts.astype(np.int64))


def _check_id_precision(cells: pa.Array, title: str) -> None:
    if pa.types.is_floating(cells.type):
        values = cells.to_numpy(zero_copy_only=False)
        if (is_rounded := np.spacing(np.abs(values)) > 1).any():
            raise RowError(
                is_rounded.argmax(),
                f"the ids in the column {title!r} are too large for {values.dtype}, so different "
                "ids may have been rounded to one. Save them as integers or text.",
            )


def _check_ids(rows: Rows) -> None:
    for role in (role for role in (*ID_COLUMNS, *SIDES) if role in rows):
        indices = conversion.find_empty_rows(rows[role])
        if "rejection" in rows:
            indices = indices[rows["rejection"].to_numpy()[indices] != ATTACK]
        if len(indices):
            cause = f"the {role.replace('_', ' ')} id is empty. Fill it in, or remove the row."
            raise RowError(indices[0], cause)
