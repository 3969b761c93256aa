"""Inference of a text table's syntax from its first lines: delimiter, decimal mark and header."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import mode

from evtlib.core.errors import InputError
from evtlib.scores.layouts.errors import RowError, format_settings
from evtlib.scores.layouts.header import (
    SNIFF_COLUMN_COUNT,
    SNIFF_ROW_COUNT,
    HeaderDetector,
    find_modal_width,
)
from evtlib.scores.layouts.table import HEAD_ROW_COUNT, MAX_COLUMN_COUNT, check_width
from evtlib.scores.layouts.vocabulary import COMMENT, get_role, is_number, parse_number
from evtlib.settings.scores import ScoreOptions

_DELIMITERS = "\t;|, "

Row = tuple[int, list[str]]  # the line's index, and its cells


@dataclass(frozen=True)
class Dialect:
    delimiter: str  # " " stands for any run of spaces and tabs
    decimal: str
    header: list[str] | None
    header_line_index: int  # or that of the first row
    data_line_index: int
    title_line_count: int


def split_rows(
    lines: Iterable[str], delimiter: str, comments: bool | None, strict: bool = True
) -> Iterator[Row]:
    """Yield the cells of each line that is neither blank nor a comment."""

    def normalize_line(line: str) -> str:
        if comments is not False and COMMENT.match(line):
            return ""
        return (" ".join(line.split()) if delimiter == " " else line.rstrip(" \r\n\x1a")) + "\n"

    reader = csv.reader(
        map(normalize_line, lines), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    line_index = 0
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line_index, cells
            line_index = reader.line_num
    except csv.Error as error:
        cause = f"a quote is left open, or a cell is too long ({error})."
        raise RowError(line_index, cause) from None


def sniff_dialect(
    name: str, lines: list[str], options: ScoreOptions
) -> tuple[Dialect, list[list[str]]]:
    """Return the dialect of `lines` and their first data rows."""
    skip_count = options.skip_lines or 0
    lines = [""] * skip_count + lines[skip_count:]
    longest = max(lines, key=len, default="")
    check_width(name, max(len(longest.split(d, MAX_COLUMN_COUNT)) for d in (*"\t;|,", None)))
    delimiter = options.delimiter
    if declared := re.fullmatch(r'"?sep=([\t;|,])"?\s*', "".join(lines[:1])):  # Excel's hint
        lines[0], delimiter = "", delimiter or declared[1]
    delimiter = delimiter or _detect_delimiter(name, lines, options)
    indexed = list(islice(split_rows(lines, delimiter, options.comments, False), HEAD_ROW_COUNT))
    rows = [cells for _, cells in indexed]
    if any("\n" in "".join(cells) for cells in rows):  # raises if a quote is left open
        list(split_rows(lines, delimiter, options.comments))
    width = find_modal_width(rows)[0] or (mode(map(len, rows[::-1])) if rows else 0)
    detector = HeaderDetector(rows, width, delimiter)
    if options.header is None:
        header, first = detector.find_header()
    elif options.header and rows:
        index = 0 if options.skip_lines is not None else detector.count_title_rows()
        header, first = rows[index], index + 1
    else:
        header, first = None, 0
    if first >= len(rows):
        raise InputError(f"{name}: there are no rows of scores in it.")

    title_count, start = first - (header is not None), indexed[first][0]
    if header is None and options.header is None:
        header = _find_commented_header(lines[:start], detector)
    width = len(header) if header else width
    head = [row[:width] for row in rows[first:] if len(row) >= width and not any(row[width:])]
    if len(head) < (len(rows) - first) / 2:
        for row in indexed[first:]:
            check_row_width(row, width)
    decimal = options.decimal or _detect_decimal_mark(head)
    dialect = Dialect(delimiter, decimal, header, indexed[title_count][0], start, title_count)
    return dialect, [row for row in head if row != header]


def check_row_width(row: Row, width: int) -> Row:
    line_index, cells = row
    if len(cells) < width or any(cells[width:]):
        raise RowError(
            line_index,
            f"a ragged row, with {len(cells)} fields where {width} are expected. Correct the "
            "line, or set delimiter, or skip_lines if the line is above the table.",
        )
    return row


def _detect_delimiter(name: str, lines: list[str], options: ScoreOptions) -> str:
    """Return the first delimiter that gives about as many rows of one width as any other."""

    def count_regular_rows(delimiter: str) -> int:
        rows = islice(split_rows(lines, delimiter, options.comments, False), SNIFF_ROW_COUNT)
        try:
            width, count = find_modal_width(cells for _, cells in rows)
        except RowError:
            return 0
        return count if width > 1 or delimiter == " " else 0

    counts = {delimiter: count_regular_rows(delimiter) for delimiter in _DELIMITERS}
    max_count = max(counts.values())
    first = [line.strip() for line in lines[:SNIFF_ROW_COUNT] if line.strip()]
    frequent = [d for d in _DELIMITERS if 2 * sum(d in line for line in first) > len(first)]
    if max_count < min(len(lines) // 4, 3) or not max_count:  # no numbers and no labels
        return next(iter(frequent), " " if max_count else "\t")
    if options.header and frequent and not counts[frequent[0]]:  # text such as "over 50"
        return frequent[0]
    best = next(d for d, n in counts.items() if n >= max(0.9 * max_count - 2, max_count / 2))
    return " " if best == "," and _has_decimal_commas(name, lines, options.decimal) else best


def _has_decimal_commas(name: str, lines: list[str], decimal: str | None) -> bool:
    rows = [line.split() for line in lines[:HEAD_ROW_COUNT] if not COMMENT.match(line)]
    rows = [cells for cells in rows if cells]
    with_commas = [cell for cells in rows for cell in cells if "," in cell]
    numbers = [cell for cell in with_commas if is_number(cell) and cell[0] != ","]
    if decimal == "." or len(numbers) < max(0.9 * len(with_commas) - 2, len(with_commas) / 2, 1):
        return False
    start = next(index for index, cells in enumerate(rows) if numbers[0] in cells)
    if len(rows[start]) > 1 or decimal:
        return True
    if start and re.fullmatch(r"[^,]*,[^,\d]+\d?", "".join(rows[start - 1])):
        return False  # the header names two columns
    if (
        any(re.search(r",0\d|[eE]", number) for number in numbers)
        or len(numbers) < len(rows) - start
    ):
        return True
    left, right = zip(*(number.split(",") for number in numbers), strict=True)
    has_labels = set(left) in ({"0", "1"}, {"-1", "1"}) or set(right) <= {"0", "1"}
    is_ordered = len(left) > 2 and len(set(left)) == len(left) and "" not in left
    is_ordered = is_ordered and list(left) == sorted(left, key=parse_number)
    # A writer that drops trailing zeros varies the length; one that keeps them does not.
    has_integers = len(set(map(len, right))) > 1 and any(cell.endswith("0") for cell in right)
    is_header = start and get_role(" ".join(rows[start - 1])) == "score"
    if (has_labels or is_ordered or has_integers) and not is_header:
        raise InputError(f"{name}: {describe_comma_ambiguity(numbers[0])}")
    return True


def describe_comma_ambiguity(example: str) -> str:
    return (
        f"a line such as {example!r} may be one number or two columns. For one number, set "
        f"{format_settings(decimal=',')}; for two columns, {format_settings(delimiter=',')}."
    )


def _find_commented_header(lines: list[str], detector: HeaderDetector) -> list[str] | None:
    """NumPy writes the header as a comment, and an index column may be named "#"."""
    for line in reversed([line for line in lines if COMMENT.match(line)]):
        for _, cells in split_rows([line.lstrip("# \t"), line], detector.delimiter, False, False):
            if len(cells) == detector.width and (names := detector.fit_known_header(cells)):
                return names
    return None


def _detect_decimal_mark(rows: list[list[str]]) -> str:
    """Return "," if some number has a comma that cannot be a thousands separator."""
    cells = (cell for row in rows for cell in row[:SNIFF_COLUMN_COUNT] if "," in cell)
    is_decimal = (is_number(c) and not re.fullmatch(r"-?[1-9]\d?\d?,\d{3}", c) for c in cells)
    return "," if any(is_decimal) else "."
