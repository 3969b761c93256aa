"""A table's columns, described by their names and first values."""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from evtlib.scores.layouts import vocabulary
from evtlib.scores.layouts.batches import MATED, NONMATED, SUBJECT_COLUMNS
from evtlib.scores.layouts.conversion import TextEncoder, convert_text
from evtlib.scores.layouts.table import Table
from evtlib.scores.layouts.vocabulary import SIDES, get_role

_SCANNED_BLOCK_COUNT = 2
_MAX_SCANNED_VALUE_COUNT = 10
_MAX_CONDITION_VALUE_COUNT = 5


@dataclass(frozen=True)
class Column:
    index: int
    name: str  # empty without a header
    title: str  # the name, or "#3"
    cells: tuple[str, ...] = field(compare=False, repr=False)
    table: Table = field(compare=False, repr=False)

    @property
    def setting_value(self) -> str | int:
        return self.name or int(self.title[1:])

    @cached_property
    def role(self) -> str | None:
        return get_role(self.name)

    @cached_property
    def values(self) -> set[str]:
        return set(self.cells)

    @cached_property
    def scanned_values(self) -> set[str]:
        """The values of a column that has few, from further into a file that may be sorted."""
        encoder, parts = TextEncoder(), self.table.split()
        for part in dict.fromkeys([parts[0], parts[-1]]):
            for block in islice(part.iter_blocks((), [self.index]), _SCANNED_BLOCK_COUNT):
                encoder.encode(convert_text(block.columns[self.index]))
                if len(encoder.codes) > _MAX_SCANNED_VALUE_COUNT:
                    return set(encoder.codes)
        return set(encoder.codes)

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        return np.array([vocabulary.parse_number(cell) for cell in self.cells])

    @cached_property
    def is_numeric(self) -> bool:
        return vocabulary.is_numeric(self.cells)

    @cached_property
    def has_fractions(self) -> bool:
        return self.is_numeric and any(math.isfinite(x) and x % 1 for x in self.numbers.tolist())

    @property
    def is_count(self) -> bool:
        return self.is_numeric and not (self.has_fractions or (self.numbers < 0).any())

    @property
    def is_condition(self) -> bool:
        return vocabulary.has_word(self.name, "condition") or self.role == "matcher"

    @cached_property
    def labels(self) -> tuple[int | None, ...]:
        inverted = vocabulary.is_inverted_label(self.name)
        known = {value: vocabulary.parse_label(value, inverted) for value in self.values}
        return tuple(known[cell] for cell in self.cells)

    @property
    def has_both_classes(self) -> bool:
        return {MATED, NONMATED} <= set(self.labels)

    @cached_property
    def has_class_words(self) -> bool:
        words = set(filter(vocabulary.is_class_word, self.values))
        return 2 * sum(cell in words for cell in self.cells) > len(self.cells)

    @cached_property
    def is_boolean(self) -> bool:
        """Whether the values are true and false. Ids and scores may start with only 0 and 1."""
        known = {value for value in self.values if vocabulary.parse_boolean(value) is not None}
        if sum(cell in known for cell in self.cells) < 0.9 * len(self.cells):
            return False
        return not self.is_numeric or len(self.scanned_values - known) < 3

    @property
    def is_subject_id(self) -> bool:
        """Whether the name is that of a subject's or a model's id, with or without a side."""
        name = vocabulary.normalize_name(self.name)
        is_subject = re.sub("^id|(id|name|no)$", "", name) in vocabulary.IDS["subject"]
        if not (is_subject or self.role in (*SUBJECT_COLUMNS, *SIDES)):
            return False
        if self.has_fractions or self.has_class_words or not any(self.cells):
            return False
        may_be_condition = self.role in SIDES and not name.endswith("id")  # "test", "model"
        return not may_be_condition or len(self.scanned_values) > _MAX_CONDITION_VALUE_COUNT

    @property
    def is_row_counter(self) -> bool:
        start = self.cells[0] == "1"
        return len(self.cells) > 2 and all(c == str(i) for i, c in enumerate(self.cells, start))


def list_columns(table: Table) -> list[Column]:
    names = table.header or [""] * table.width
    if names[-table.width + 1 :] == list(map(str, range(table.width - 1))) and not names[0]:
        names = [""] * table.width  # a DataFrame's default names
    cells = zip(*table.head, strict=True)
    return [
        Column(index, name, name or f"#{index + 1}", values, table)
        for index, (name, values) in enumerate(zip(names, cells, strict=True))
    ]
