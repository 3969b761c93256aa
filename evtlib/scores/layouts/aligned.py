"""Scores and a key that have no pair of ids in common, matched by row."""

from collections.abc import Collection, Iterator
from copy import copy
from dataclasses import dataclass, replace

from evtlib.core.errors import InputError
from evtlib.scores.layouts.guards import check_alignment
from evtlib.scores.layouts.reader import Guard, TableReader
from evtlib.scores.layouts.roles import Roles
from evtlib.scores.layouts.table import Block, Table


@dataclass(frozen=True, kw_only=True, eq=False)
class AlignedTable(Table):
    """The columns of `scores`, followed by those of `key`."""

    scores: Table
    key: Table

    def iter_blocks(self, numeric: Collection[int], text: Collection[int]) -> Iterator[Block[int]]:
        offset = self.scores.width
        own_numeric, own_text = ([i for i in indices if i < offset] for indices in (numeric, text))
        left = self.scores.iter_blocks(own_numeric, own_text or ([] if own_numeric else [0]))
        key_indices = [i - offset for i in (*numeric, *text) if i >= offset] or [0]
        streams = [
            (block for block in blocks if block.row_count)
            for blocks in (left, self.key.iter_blocks((), key_indices))
        ]
        pending = [next(stream, None) for stream in streams]
        row_count = 0
        while pending[0] and pending[1]:
            first, second = pending[0], pending[1]
            size = min(first.row_count, second.row_count)
            columns = first.columns | {i + offset: c for i, c in second.columns.items()}
            yield Block(
                {index: column[:size] for index, column in columns.items()},
                lambda row, a=first, b=second: f"{a.locate_row(row)} and {b.locate_row(row)}",  # type: ignore[misc]
            )
            row_count += size
            pending = [
                _skip_rows(block, size) if block.row_count > size else next(stream, None)
                for block, stream in zip((first, second), streams, strict=True)
            ]
        if any(pending):
            counts = [
                row_count + (block.row_count if block else 0) + sum(b.row_count for b in stream)
                for block, stream in zip(pending, streams, strict=True)
            ]
            raise InputError(
                f"{self.scores.name} has {counts[0]:,} rows and its key {self.key.name} has "
                f"{counts[1]:,}. Without a pair of ids in both, they are matched by row. Write "
                "nan for a missing score, since empty lines are skipped."
            )


def _skip_rows(block: Block[int], count: int) -> Block[int]:
    columns = {index: column[count:] for index, column in block.columns.items()}
    return Block(columns, lambda row: block.locate_row(row + count))


def align_tables(scores: Roles, key: Roles) -> TableReader:
    left, right = scores.table, key.table
    table = AlignedTable(
        name=f"{left.name} and {right.name}",
        header=None,
        head=[a + b for a, b in zip(left.head, right.head, strict=False)],
        expected_row_count=left.expected_row_count,
        notes=left.notes + right.notes,
        scores=left,
        key=right,
    )
    shifted = [
        replace(column, index=column.index + left.width, table=table) for column in key.columns
    ]
    roles = copy(key)
    roles.clear()
    roles.update({role: shifted[column.index] for role, column in key.items()} | dict(scores))
    roles.table, roles.layout, roles.purpose = table, "aligned", "scores"
    roles.columns = [
        c for c in scores.columns if c in (*scores.values(), *scores.list_free_columns())
    ]
    roles.columns += [shifted[c.index] for c in (*key.values(), *key.list_free_columns())]
    roles.inferred = scores.inferred | key.inferred
    roles.declared = scores.declared | key.declared
    reader = TableReader(table, roles)
    for first, second in ((a, b) for a in scores.columns for b in shifted if a.name == b.name):
        is_free = first not in roles.values() and second not in roles.values()
        if is_free and all(
            len(c.values) == len(c.cells) and not c.has_fractions for c in (first, second)
        ):
            reader.guards.append(Guard(check_alignment, [first, second]))
    return reader
