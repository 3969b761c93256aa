"""The record batch schema that every layout is read into, and the Source that yields it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtlib.core.result import Result

NONMATED, MATED, NEITHER = 0, 1, 2  # values of the `label` column

# Why a layout rules a row out. The `rejection` column holds an index into this tuple.
REJECTIONS = ("", "attack", "return_code", "no_score", "no_key", "repeated_key")

SUBJECT_COLUMNS = ("ref_subject", "probe_subject")
SAMPLE_COLUMNS = ("ref_sample", "probe_sample")
ID_COLUMNS = SUBJECT_COLUMNS + SAMPLE_COLUMNS
EXTRA_PREFIX = "+"  # precedes the name of a column that has no role, such as "+gender"

TEXT = pa.dictionary(pa.int32(), pa.string())

# A batch has `score` and `label`, and any of the other fields. No column has nulls.
# - `score` is in the file's units, NaN where missing, and stays float32 if stored so.
# - `rejection` is absent where it would be all 0. Rejected rows keep their ids, which may be "".
#   `label` is NEITHER only in rejected rows.
# - `weight` is the number of comparisons that a histogram row stands for; absent means 1.
# - Every batch of a Source has the same id columns. `probe_sample` may lack its partner. So may
#   `ref_subject`, which then holds the subjects of whichever side has them.
# - A dictionary may hold unused or repeated values. Consecutive batches may share one.
SCHEMA = pa.schema(
    [
        ("score", pa.float64()),
        ("label", pa.int8()),
        ("rejection", pa.int8()),
        ("weight", pa.int64()),
        *((name, TEXT) for name in ID_COLUMNS),
    ]
)


@dataclass(frozen=True)
class Note(Result):
    """Something that was inferred or found while reading.

    Attributes
    ----------
    code
        The kind of note: a key of the wording's [note] table.
    values
        The values that the note's sentence quotes.
    """

    code: str
    values: dict[str, str | int | float] = field(default_factory=dict)


class Part(Protocol):
    """A picklable share of the input that one worker can read, any number of times."""

    def iter_batches(self, columns: Sequence[str] = ()) -> Iterator[pa.RecordBatch]:
        """Yield the rows in file order, with `columns` (of `Source.other_columns`) as TEXT."""


@dataclass(frozen=True)
class Source:
    """An opened score set. Its rows are read when a part is iterated."""

    layout: str
    files: list[Path]  # every file that is read, the key included
    parts: list[Part]
    roles: dict[str, str]  # the title of the column that has each role
    other_columns: list[str]
    notes: list[Note]
    expected_row_count: int | None = None  # an estimate, for the progress bar
    direction: Literal["similarity", "distance"] | None = None  # by the score column's name
    name: str = "scores"  # for error messages
    part_names: list[str] = field(default_factory=list)  # the file of each part, if known
    # The label column's mated and non-mated value, if those do not name a class: ("1", "0").
    binary_labels: tuple[str, str] | None = None


def build_batch(columns: Mapping[str, Any]) -> pa.RecordBatch:
    """Build a batch from NumPy or Arrow arrays, without copying. None values are omitted."""
    return pa.record_batch({name: array for name, array in columns.items() if array is not None})


def build_text_column(indices: NDArray[np.integer], values: pa.Array) -> pa.DictionaryArray:
    """Return `values[indices]` as a TEXT column."""
    return pa.DictionaryArray.from_arrays(np.asarray(indices, np.int32), values, safe=False)
