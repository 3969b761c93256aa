"""What a cleaning pass records: dropped rows, the use of each id, and checksums of the pairs."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from evtlib.core.result import Ints
from evtlib.scores.cleaning.checksums import PairChecksums
from evtlib.scores.cleaning.matchers import PairSketches
from evtlib.scores.encoding import Encoder, get_id_kind
from evtlib.scores.layouts.batches import MATED, NEITHER, NONMATED
from evtlib.scores.rows import (
    IDS,
    INSTANCES,
    Mask,
    Rows,
    count_comparisons,
    get_pair_columns,
    has_samples,
    take_rows,
)

_MAX_EXAMPLES = 5
_REASONS_WITH_EXAMPLES = ("no_score", "no_key", "repeated_key")
_CLASSES = {MATED: True, NONMATED: False, NEITHER: None}


class IdCounts:
    """The number of rows of each id, by id column and by a key that the caller chooses."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._counts: dict[tuple[str, Hashable], Ints] = {}

    def add_rows(self, rows: Rows, key: Hashable, columns: Sequence[str] = IDS + INSTANCES) -> None:
        for column in (name for name in columns if name in rows):
            codes = rows[column].ravel()
            # The ids of a dense tile are broadcast over its scores.
            repeat_count = rows["score"].size // max(len(codes), 1)
            np.add.at(self._get_array(column, key), codes, repeat_count)

    def sum_counts(self, columns: Sequence[str], keys: Collection[Hashable] | None = None) -> Ints:
        """Sum over `columns`, which share a vocabulary, and over `keys` (default: all)."""
        total = np.zeros(len(self._encoder.get_vocabulary(columns[0])), np.int64)
        for (column, key), counts in self._counts.items():
            if column in columns and (keys is None or key in keys):
                total[: len(counts)] += counts
        return total

    def list_keys(self) -> set[Hashable]:
        return {key for _, key in self._counts}

    def merge(self, other: "IdCounts", codes: dict[str, NDArray]) -> None:
        for (column, key), counts in other._counts.items():
            self._get_array(column, key)[codes[get_id_kind(column)][: len(counts)]] += counts

    def _get_array(self, column: str, key: Hashable) -> Ints:
        counts = self._counts.get((column, key), np.zeros(0, np.int64))
        self._counts[column, key] = self._encoder.get_vocabulary(column).pad_array(counts, 0)
        return self._counts[column, key]


class CleaningLog:
    """Mergeable and independent of the row order, except for `examples`.

    `ids` has the keys "failed" and "scored" (dropped although it has a score). The caller
    of `clean_batch` counts the ids of the rows that it uses, under any other key.
    """

    def __init__(self, encoder: Encoder, checksums: bool = False, sketches: bool = False) -> None:
        self.encoder = encoder
        self.row_counts: Counter[tuple[str, bool | None]] = Counter()  # by reason and class
        self.code_counts: Counter[tuple[float, bool]] = Counter()  # by failure code and class
        self.examples: dict[str, list[str]] = {}  # by reason; ids, so never for the report
        self.ids = IdCounts(encoder)
        self.checksums = PairChecksums() if checksums else None
        self.sketches = PairSketches() if sketches else None

    def drop_rows(self, rows: Rows, masks: dict[str, Mask], id_key: str | None = None) -> Rows:
        """Remove the marked rows. A row with several reasons counts under the first."""
        kept = None
        for reason, mask in masks.items():
            if mask.any():
                index = np.flatnonzero(mask if kept is None else mask & kept)
                self._record_rows(take_rows(rows, index), reason, id_key)
                kept = ~mask if kept is None else kept & ~mask
        return rows if kept is None else take_rows(rows, np.flatnonzero(kept))

    def add_pairs(self, attempted: Rows, scored: Rows, file_name: str) -> None:
        if get_pair_columns(scored):
            if self.checksums:
                self.checksums.add_rows(attempted, scored, self.encoder)
            if self.sketches and not has_samples(scored):
                self.sketches.add_rows(attempted, file_name, self.encoder)

    def merge(self, other: "CleaningLog", codes: dict[str, NDArray]) -> None:
        self.row_counts.update(other.row_counts)
        self.code_counts.update(other.code_counts)
        self.ids.merge(other.ids, codes)
        if self.checksums and other.checksums:
            self.checksums.merge(other.checksums)
        if self.sketches and other.sketches:
            self.sketches.merge(other.sketches)

    def _record_rows(self, rows: Rows, reason: str, id_key: str | None) -> None:
        labels = rows.get("label", rows["mated"])
        for label, mated in _CLASSES.items():
            self.row_counts[reason, mated] += count_comparisons(rows, labels == label)
        if id_key:
            self.ids.add_rows(rows, id_key)
        if reason in _REASONS_WITH_EXAMPLES and (columns := get_pair_columns(rows)):
            sides = (
                self.encoder.get_vocabulary(name).texts.take(rows[name][:_MAX_EXAMPLES]).tolist()
                for name in columns
            )
            examples = self.examples.setdefault(reason, [])
            examples += map(" ".join, zip(*sides, strict=True))
            del examples[_MAX_EXAMPLES:]
