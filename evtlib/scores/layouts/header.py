"""Detection of a text table's first data row and of the header above it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from evtlib.scores.layouts import vocabulary
from evtlib.scores.layouts.vocabulary import get_role, is_number

SNIFF_ROW_COUNT, SNIFF_COLUMN_COUNT = 120, 40
_MAX_TITLE_ROW_COUNT = 50


@lru_cache(maxsize=4096)
def _is_value(cell: str) -> bool:
    return is_number(cell) or (len(cell) > 1 and vocabulary.parse_label(cell) is not None)


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _is_known_header(row: list[str]) -> bool:
    nouns = {"", *vocabulary.IDS["subject"], *vocabulary.IDS["sample"]}
    names = filter(None, map(vocabulary.normalize_name, row))
    has_known_name = any(n.removesuffix("id") in nouns or n in ("score", "label") for n in names)
    return has_known_name and not any(map(_has_digit, row))


def find_modal_width(rows: Iterable[list[str]]) -> tuple[int, int]:
    """Return the commonest width of the rows that hold a number or a label, and its count."""
    widths = Counter(len(row) for row in rows if any(map(_is_value, row[:SNIFF_COLUMN_COUNT])))
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


class HeaderDetector:
    """Classifies the first lines by comparing them with the rows that have the modal width."""

    def __init__(self, rows: Sequence[list[str]], width: int, delimiter: str) -> None:
        self.rows, self.width, self.delimiter = rows, width, delimiter
        self.body = [row for row in rows if len(row) == width]
        sample = self.body[:: len(self.body) // SNIFF_ROW_COUNT + 1]
        self.columns = list(zip(*(row[:SNIFF_COLUMN_COUNT] for row in sample), strict=True))
        # A sparse column may show little but its name, so the first row is not counted.
        numeric = [i for i, c in enumerate(self.columns) if vocabulary.is_numeric(c[len(c) > 9 :])]
        self.has_numbers = bool(numeric)
        self.value_indices = numeric or [
            i
            for i, cells in enumerate(self.columns)
            if 2 * sum(map(_is_value, cells)) >= len(cells)
        ]

    def find_header(self) -> tuple[list[str] | None, int]:
        """Return the header, if there is one, and the index of the first data row."""
        rows = self.rows
        first = next((i for i, row in enumerate(rows) if self._is_data_row(row)), 1)
        if (index := self._find_known_header(first)) is not None:
            return self._fit_header(rows[index]), index + 1
        if first < len(rows) and self._is_numeric_header(rows[first]):
            return rows[first], first + 1
        while 0 < first <= len(rows) and self._is_malformed_row(rows[first - 1]):
            first -= 1
        if not 0 < first <= len(rows):
            return None, 0
        row = rows[first - 1]
        if self.width > 1 and "score" in map(get_role, row[:SNIFF_COLUMN_COUNT]):
            # It names scores above a column that has none: a title, or the rows are malformed.
            is_title = self.delimiter == " " or not all(row) or len(row) == 1
            return None if is_title and self.value_indices else row, first
        return self._fit_header(row), first

    def count_title_rows(self) -> int:
        """Return the index of the header, in a table that is known to have one."""
        indices = [
            index
            for index, row in enumerate(self.rows[:_MAX_TITLE_ROW_COUNT])
            if len(row) >= self.width and not self._is_title(row)
        ]
        known = (index for index in indices[:4] if _is_known_header(self.rows[index]))
        first = indices[0] if indices else 0
        return first if any(map(get_role, self.rows[first])) else next(known, first)

    def fit_known_header(self, row: list[str]) -> list[str] | None:
        """Return `row` as a header if it has a score's or label's name above such a column."""
        names = self._fit_header(row)
        if not names or any(map(is_number, names[:SNIFF_COLUMN_COUNT])):
            return None
        if not self.has_numbers and any(_is_value(names[i]) for i in self.value_indices):
            # "target" is both a label and a column's name.
            is_header = all(get_role(name) and not _has_digit(name) for name in names)
            if is_header and self.width == 1:  # no row may repeat it, or be its opposite alone
                others = {cells[0] for cells in self.body if cells is not row}
                is_boolean = None not in map(vocabulary.parse_boolean, others)
                is_header = names[0] not in others and (is_boolean or len(others) > 1)
            return names if is_header else None
        roles = {get_role(names[i]) for i in self.value_indices}
        return names if roles & {"score", "label", "weak_label"} else None

    def _find_known_header(self, first: int) -> int | None:
        """Search above row `first`, and then just below it, past a line like "Threshold,0.5"."""
        rows = self.rows
        for index in reversed(range(min(first, _MAX_TITLE_ROW_COUNT, len(rows)))):
            if self.fit_known_header(rows[index]):
                return index
        for index, row in enumerate(rows[first : first + 5], first):
            above = {previous[0] for previous in rows[first:index]}
            if self.fit_known_header(row) and not any(r[0] in above for r in rows[index + 1 :]):
                return index
        return None

    def _fit_header(self, row: list[str]) -> list[str] | None:
        """Return `row` as one name for each column, if that is possible."""
        if self._is_title(row):
            return None
        if self.width == 1 and get_role(" ".join(row)) == "score":
            return [" ".join(row)]
        if len(row) == self.width - 1:
            if not any(cells[-1] for cells in self.body):  # each row ends in a delimiter
                return [*row, ""]
            names = [cells[0] for cells in self.body]
            is_numbered = all(map(str.isdigit, names)) and self.delimiter != ","
            if len(set(names)) == len(names) and (is_numbered or names[0] in row):
                return ["", *row]  # R omits the name of the first column
        if len(row) >= self.width and not any(row[self.width :]):
            return row[: self.width]
        return None

    def _is_title(self, row: list[str]) -> bool:
        if self.delimiter != " ":
            return self.width > 1 and not any(row[1:]) and not _is_value(row[0])
        prose = vocabulary.VALUES["prose"]
        return any(cell.lower() in prose or cell.endswith((",", ":")) for cell in row)

    def _is_data_row(self, row: list[str]) -> bool:
        if len(row) != self.width or self._is_title(row):
            return False
        if not self.value_indices:
            return not any(get_role(cell) and not _has_digit(cell) for cell in row)
        is_valid = is_number if self.has_numbers else _is_value
        if not all(is_valid(row[i]) or vocabulary.is_missing(row[i]) for i in self.value_indices):
            return False
        id_indices = [
            i
            for i, cells in enumerate(self.columns)
            if i not in self.value_indices and len(cells) > 10 and all(map(_has_digit, cells[1:]))
        ]
        has_words = len(id_indices) > 1 and not any(_has_digit(row[i]) for i in id_indices)
        return not has_words or self._is_malformed_row(row)

    def _is_malformed_row(self, row: list[str]) -> bool:
        """Return whether `row` was meant as data, and so must not be skipped as a title."""
        if self._is_title(row) or abs(len(row) - self.width) > 1:
            return False
        body = self.body
        if len(self.value_indices) > 2 and body[0][0] in row[:2] and body[-1][0] in row[2:]:
            return False  # the header of a matrix
        if re.match(r"-?\d+[.,]\d+(?![.,\d])", row[-1]):
            return True
        ids = [(i, cell) for i, cell in enumerate(row[: min(2, self.width)]) if cell]
        return any(other[i] == cell and other != row for other in body for i, cell in ids)

    def _is_numeric_header(self, row: list[str]) -> bool:
        """Detect a matrix with numbers for names, or a DataFrame with default column names."""
        corner, *names = row if row[-1] else row[:-1]
        if not names or len(set(names)) < len(names) or not all(map(str.isdigit, names)):
            return False
        if corner == "0" and len(names) > 9 and names == list(map(str, range(1, len(names) + 1))):
            return True
        row_names = [other[0] for other in self.body if other is not row]
        if len(set(row_names)) < len(row_names):
            return False
        shared_count = len(set(row_names).intersection(row))
        min_count = max(2, min(len(row_names), len(names)))
        return not corner or (len(names) > 2 and shared_count >= min_count)
