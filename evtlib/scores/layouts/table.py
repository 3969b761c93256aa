"""The interface of every container: a header, the first rows as text, and blocks of columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.scores.layouts.batches import Note
from evtlib.scores.layouts.conversion import convert_scores, convert_text
from evtlib.scores.layouts.errors import RowError

HEAD_ROW_COUNT = 2000
MAX_COLUMN_COUNT = 200_000

Key = TypeVar("Key", int, str)


@dataclass(frozen=True)
class Block(Generic[Key]):
    """Consecutive rows, by column index or by role."""

    columns: dict[Key, pa.Array]
    locate_row: Callable[[int], str]  # returns "scores.csv, line 7"

    @property
    def row_count(self) -> int:
        return len(next(iter(self.columns.values())))

    @contextmanager
    def locate_errors(self, cells_per_row: int = 1) -> Iterator[None]:
        """Convert a RowError to an InputError that names the file and the line."""
        try:
            yield
        except RowError as error:
            location = self.locate_row(error.row_index // cells_per_row)
            raise InputError(f"{location}: {error.cause}") from None


# Whole rows of a matrix: their names, if the matrix has any, and their scores.
MatrixRows = tuple[Sequence[str] | None, NDArray[np.floating]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Table(ABC):
    name: str
    header: list[str] | None
    head: list[list[str]] = field(repr=False)  # up to HEAD_ROW_COUNT rows
    expected_row_count: int | None = None
    first_line: int | None = None  # of the header, or else of the first row
    notes: list[Note] = field(default_factory=list)
    is_text: bool = False  # whether numbers are written by locale

    def __post_init__(self) -> None:
        if not (self.head and self.head[0]):
            raise InputError(f"{self.name}: there are no rows of scores in it.")

    @property
    def width(self) -> int:
        return len(self.head[0])

    @property
    def location(self) -> str:
        return f"{self.name}, line {self.first_line}" if self.first_line else self.name

    def split(self) -> Sequence["Table"]:
        """Return consecutive ranges of rows that can be read independently."""
        return [self]

    @abstractmethod
    def iter_blocks(self, numeric: Collection[int], text: Collection[int]) -> Iterator[Block[int]]:
        """Yield the columns with these indices, unconverted. The split is a hint to the parser."""

    def iter_matrix_rows(self, has_names: bool) -> Iterator[MatrixRows]:
        """Yield all columns as scores, except the first if it `has_names`."""
        for block in self.iter_blocks(range(has_names, self.width), range(has_names)):
            with block.locate_errors():
                scores = [convert_scores(block.columns[i]) for i in range(has_names, self.width)]
            names = convert_text(block.columns[0]).to_pylist() if has_names else None
            yield names, np.column_stack(scores)


def check_width(name: str, column_count: int) -> None:
    if column_count > MAX_COLUMN_COUNT:
        raise InputError(f"{name}: more than the limit of {MAX_COLUMN_COUNT:,} columns.")
