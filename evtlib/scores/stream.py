"""The encoded rows of a Source, for any number of passes. A small set is held in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from typing import TypeVar

import numpy as np
import pyarrow as pa

from evtlib.scores.encoding import Encoder
from evtlib.scores.layouts.batches import Source
from evtlib.scores.rows import (
    Rows,
    count_comparisons,
    expand_weights,
    get_pair_columns,
    get_row_count,
)

Item = TypeVar("Item")
FileRows = tuple[str, Rows]  # a batch's file name, and its rows


class ScoreStream:
    """Reads until `max_in_memory` comparisons are exceeded. The first pass resumes from there."""

    def __init__(
        self,
        source: Source,
        max_in_memory: int,
        columns: Sequence[str] = (),
        get_person: Callable[[str], str] | None = None,
        progress: bool = False,
    ) -> None:
        self.source, self.columns, self.progress = source, columns, progress
        self.encoder = Encoder(get_person)
        self.part_row_counts = [0] * len(source.parts)  # complete after one pass
        self.head: list[FileRows] = []
        self._rest: Iterator[FileRows] | None = self._read_parts()
        self.head_count = 0
        for name, rows in self._rest:
            self.head.append((name, rows))
            self.head_count += count_comparisons(rows)
            if self.head_count > max_in_memory:
                break
        self.in_memory = self.head_count <= max_in_memory
        self.pair_columns = get_pair_columns(self.head[0][1]) if self.head else None
        if self.in_memory:
            self.head = [(name, expand_weights(rows)) for name, rows in self.head]

    @property
    def row_count(self) -> int:
        """The number of rows that `iter_rows` yields, once a pass is complete."""
        return self.head_count if self.in_memory else sum(self.part_row_counts)

    def iter_rows(self, numbered: bool = False) -> Iterator[FileRows]:
        """Yield each batch. `numbered` adds the column `row`, the index in the whole set."""
        batches = iter(self.head) if self.in_memory else self._stream_rows()
        return number_rows(batches) if numbered else batches

    @contextmanager
    def show_progress(self) -> Iterator[Callable[[int], object]]:
        """Yield a function that advances a progress bar, which shows only on a terminal."""
        from tqdm import tqdm

        total, disable = self.source.expected_row_count, None if self.progress else True
        with tqdm(
            total=total, unit=" scores", unit_scale=True, leave=False, disable=disable
        ) as bar:
            yield bar.update

    def _stream_rows(self) -> Iterator[FileRows]:
        batches = chain(iter(self.head), self._rest or self._read_parts())
        self.head, self._rest = [], None
        with self.show_progress() as advance:
            for name, rows in batches:
                yield name, rows
                advance(get_row_count(rows))

    def _read_parts(self) -> Iterator[FileRows]:
        self.part_row_counts = [0] * len(self.source.parts)
        names = self.source.part_names
        for index, batch in prefetch_items(self._read_batches()):
            rows = self.encoder.encode_batch(batch, self.columns)
            self.part_row_counts[index] += get_row_count(rows)
            yield names[index] if names else "", rows

    def _read_batches(self) -> Iterator[tuple[int, pa.RecordBatch]]:
        for index, part in enumerate(self.source.parts):
            yield from ((index, batch) for batch in part.iter_batches(self.columns) if len(batch))


def number_rows(batches: Iterable[FileRows], start: int = 0) -> Iterator[FileRows]:
    for name, rows in batches:
        stop = start + get_row_count(rows)
        yield name, rows | {"row": np.arange(start, stop)}
        start = stop


def prefetch_items(items: Iterator[Item]) -> Iterator[Item]:
    """Compute the next item in a thread while the caller processes the current one."""
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(next, items, None)
        while (item := pending.result()) is not None:
            pending = pool.submit(next, items, None)
            yield item
