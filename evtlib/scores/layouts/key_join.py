"""The join of scores with their key on the pair of ids, in the scores' order.

It is a partitioned hash join on integer codes. Both sides are partitioned on disk by pair, each
partition is joined in memory, and the joined rows are partitioned again by position.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evtlib.core.errors import InputError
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
from evtlib.scores.layouts.conversion import TextEncoder
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.layouts.labels import find_conflict
from evtlib.scores.layouts.partitions import Arrays, PartitionFile
from evtlib.scores.layouts.reader import ATTACK, TableReader

BATCH_ROW_COUNT = 1 << 19  # of a partition by position, and about that of a partition by pair
_MAX_PARTITION_COUNT = 256  # by pair
_NO_SCORE, _NO_KEY, _REPEATED = map(REJECTIONS.index, ("no_score", "no_key", "repeated_key"))


@dataclass(eq=False)
class KeyJoin:
    """A Part. The joined rows are kept in a temporary file, for later passes."""

    scores: Sequence[TableReader]
    key: TableReader
    kind: str  # of the ids that form the pair: "_sample" or "_subject"
    _result: "_JoinResult | None" = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_result": None}

    def iter_batches(self, columns: Sequence[str] = ()) -> Iterator[pa.RecordBatch]:
        if self._result is None or not set(columns) <= set(self._result.columns):
            self._result = _JoinResult(self, columns)
        return self._result.iter_batches(columns)


class _JoinResult:
    """Text is held as codes. The code -1 stands for "", in a row that one side lacks."""

    def __init__(self, join: KeyJoin, columns: Sequence[str]) -> None:
        self.join, self.columns = join, columns
        self.pair_roles = f"ref{join.kind}", f"probe{join.kind}"
        self.directory = tempfile.TemporaryDirectory(prefix="evtlib-join-")
        self.encoders: dict[str, TextEncoder] = defaultdict(TextEncoder)
        self.sample_subjects = np.empty(0, np.int32)  # where the subject follows from the sample
        self.row_count = self.match_count = 0
        sizes = [reader.table.expected_row_count or np.inf for reader in (*join.scores, join.key)]
        count = int(min(sum(sizes) / 2 / BATCH_ROW_COUNT + 1, _MAX_PARTITION_COUNT))
        scores, keys = (
            PartitionFile(Path(self.directory.name, name), count, self._encode_rows(readers, count))
            for name, readers in (("scores", join.scores), ("key", [join.key]))
        )
        self.joined = PartitionFile(
            Path(self.directory.name, "joined"),
            self.row_count // BATCH_ROW_COUNT + 1,
            ((r, r["position"] // BATCH_ROW_COUNT) for r in map(self._join_rows, scores, keys)),
        )
        if not self.match_count:
            raise InputError(
                f"{join.scores[0].table.name}: none of its pairs is in the key "
                f"{join.key.table.name}. The names must be written alike; to choose their "
                "columns, set columns and key_columns."
            )
        self.values = {k: pa.array([*e.codes, ""], pa.string()) for k, e in self.encoders.items()}

    def _encode_rows(
        self, readers: Sequence[TableReader], partition_count: int
    ) -> Iterator[tuple[Arrays, NDArray]]:
        """Yield each block with its partition indices, which both orders of a pair share."""
        start = self.row_count
        for block in (block for reader in readers for block in reader.iter_blocks(self.columns)):
            rows: Arrays = {"rejection": np.zeros(block.row_count, np.int8)}
            rows["position"] = np.arange(self.row_count, self.row_count + block.row_count)
            self.row_count += block.row_count
            for role, column in block.columns.items():
                if pa.types.is_dictionary(column.type):
                    rows[role] = self.encoders[_get_kind(role)].encode(column)
                else:
                    rows[role] = np.asarray(column, float if role == "score" else None)
            if readers[0].subject_map:
                growth = len(self.encoders["sample"].codes) - len(self.sample_subjects)
                self.sample_subjects = np.pad(self.sample_subjects, (0, growth), constant_values=-1)
                for sample, subject in zip(SAMPLE_COLUMNS, SUBJECT_COLUMNS, strict=True):
                    self.sample_subjects[rows[sample]] = rows.pop(subject)
            ref, probe = (rows[role].view(np.uint32) for role in self.pair_roles)
            yield rows, ((ref + probe) * np.uint32(0x9E3779B1) >> 16) % partition_count
        if self.row_count == start:
            raise InputError(f"{readers[0].table.name}: there are no rows of scores in it.")

    def _join_rows(self, scores: Arrays, keys: Arrays) -> Arrays:
        """Return the rows of `scores`, followed by the rows of `keys` that have no score."""
        matches = self._match_pairs(scores, keys)
        self.match_count += int((matches >= 0).sum())
        unscored = np.flatnonzero(
            np.bincount(matches + 1, minlength=len(keys["label"]) + 1)[1:] == 0
        )
        indices = np.append(matches, unscored)
        rows = {role: np.pad(keys[role], (0, 1), constant_values=-1)[indices] for role in keys}
        labels, key_rejection = rows["label"], rows.pop("rejection")
        for role in scores.keys() - {"label"}:
            fill = {"score": np.nan, "rejection": _NO_SCORE}.get(role, -1)
            rest = rows[role][len(matches) :] if role in rows else np.full(len(unscored), fill)
            rows[role] = np.append(scores[role], rest.astype(scores[role].dtype))
        key_rejection[indices < 0] = _NO_KEY
        rejection = rows["rejection"] = np.where(key_rejection, key_rejection, rows["rejection"])
        labels[(indices < 0) | (rejection == ATTACK)] = NEITHER
        if "label" in scores and not self.join.key.roles.options.trust_labels:
            own = np.where(rejection[: len(matches)], NEITHER, scores["label"])
            if (row := find_conflict(own, labels[: len(matches)])) is not None:
                raise InputError(
                    f"{self.join.scores[0].table.name}: for the pair "
                    f"{self._format_pair(rows, row)}, its label or subject ids contradict the key "
                    f"{self.join.key.table.name}. Correct the row. If the key is the ground "
                    f"truth, set {format_settings(trust_labels=True)}."
                )
        return rows

    def _match_pairs(self, scores: Arrays, keys: Arrays) -> NDArray[np.integer]:
        """Return each score's index in `keys`, or -1. Rejects repeats in `keys`, in place.

        A pair that `keys` has only in the other order, without a score, is reversed in `scores`.
        """
        ref, probe = self.pair_roles
        key_pairs, pairs = (_pack_pairs(rows[ref], rows[probe]) for rows in (keys, scores))
        indices = _find_indices(np.append(key_pairs, pairs), key_pairs)
        firsts, matches = np.split(indices, [len(key_pairs)])
        if len(conflicts := np.flatnonzero(keys["label"] != keys["label"][firsts])):
            raise InputError(
                f"{self.join.key.table.name}: the pair {self._format_pair(keys, conflicts[0])} is "
                "listed twice, with different labels. Remove the wrong line."
            )
        keys["rejection"][firsts != np.arange(len(firsts))] = _REPEATED
        if len(rows := np.flatnonzero(matches < 0)):
            found = _find_indices(_pack_pairs(scores[probe][rows], scores[ref][rows]), key_pairs)
            is_free = ~np.isin(found, matches)  # `matches` has -1 too
            rows = rows[is_free]
            matches[rows] = found[is_free]
            for left, right in (SUBJECT_COLUMNS, SAMPLE_COLUMNS):
                if left in scores and right in scores:
                    scores[left][rows], scores[right][rows] = (
                        scores[right][rows],
                        scores[left][rows],
                    )
        return matches

    def _format_pair(self, rows: Arrays, index: int) -> str:
        names = list(self.encoders[_get_kind(self.pair_roles[0])].codes)
        return repr(" ".join(names[rows[role][index]] for role in self.pair_roles))

    def iter_batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        unused = {EXTRA_PREFIX + name for name in self.columns if name not in columns}
        for partition in self.joined:
            positions, order = partition.pop("position"), np.full(BATCH_ROW_COUNT, -1)
            order[positions % BATCH_ROW_COUNT] = np.arange(len(positions))
            order = order[order >= 0]
            rows: dict[str, Any] = {
                r: partition[r].take(order) for r in partition if r not in unused
            }
            if self.join.key.subject_map:
                for subject, sample in zip(SUBJECT_COLUMNS, SAMPLE_COLUMNS, strict=True):
                    rows[subject] = self.sample_subjects[rows[sample]]
            for role, codes in rows.items():
                if (values := self.values.get(_get_kind(role))) is not None:
                    codes[codes < 0] = len(values) - 1
                    rows[role] = build_text_column(codes, values)
            if not rows["rejection"].any():
                del rows["rejection"]
            if len(order):
                yield build_batch(rows)


def _pack_pairs(ref: NDArray, probe: NDArray) -> NDArray[np.int64]:
    return ref.astype(np.int64) << 32 | probe


def _find_indices(values: NDArray, table: NDArray) -> NDArray[np.integer]:
    """Return the index of each value's first occurrence in `table`, or -1."""
    return np.array(pc.index_in(values, pa.array(table)).fill_null(-1))


def _get_kind(role: str) -> str:
    """Return the name of the encoder: both sides of an id share one."""
    return role.partition("_")[2] if role in ID_COLUMNS else role
