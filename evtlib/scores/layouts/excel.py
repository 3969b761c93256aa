"""Spreadsheets. A sheet is converted to tab-separated text, and then read as text is."""

import csv
import io
import re
import zipfile

from evtlib.core.errors import InputError
from evtlib.scores.layouts.conversion import format_cell
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.layouts.streams import translate_read_errors
from evtlib.scores.layouts.vocabulary import is_number

MAX_WORKBOOK_BYTES = 1 << 30  # decompressed
MAX_SHEET_CELL_COUNT = 20_000_000
_CELL_WITH_VALUE = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d+)"[^>/]*>(?!</)')


def _check_size(name: str, data: bytes) -> None:
    """A sheet is loaded whole, as a rectangle that reaches its farthest value."""
    with translate_read_errors(name), zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            limit = MAX_WORKBOOK_BYTES >> 30
            raise InputError(f"{name}: over the limit of {limit} GB decompressed. Save it as CSV.")
        for member in archive.namelist():
            letters, height = set(), 0
            for cell in _CELL_WITH_VALUE.finditer(archive.read(member)):
                letters.add(cell[1])
                height = max(height, int(cell[2]))
            widths = (sum((c - 64) * 26**i for i, c in enumerate(word[::-1])) for word in letters)
            if max(widths, default=0) * height > MAX_SHEET_CELL_COUNT:
                raise InputError(
                    f"{name}: a sheet's values span more than the limit of "
                    f"{MAX_SHEET_CELL_COUNT:,} cells. Save it as CSV."
                )


def convert_sheet(name: str, data: bytes, sheet: str | None) -> bytes:
    """Return the only sheet that holds numbers, or `sheet`, with one line for each row."""
    from python_calamine import CalamineError, CalamineWorkbook

    if data.startswith(b"PK"):
        _check_size(name, data)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(False)
            for title in book.sheet_names
            if sheet in (None, title)
        }
    except CalamineError as error:
        raise InputError(f"{name}: the workbook is damaged or protected ({error}).") from None
    if len(sheets) > 1:
        sheets = {title: rows for title, rows in sheets.items() if _has_numbers(rows)}
    if len(sheets) != 1:
        raise InputError(
            f"{name}: which sheet holds the scores? Choose one of "
            f"{', '.join(map(repr, book.sheet_names))}, as in {format_settings(sheet='NAME')}."
        )
    (rows,) = sheets.values()
    margin = next((i for i, cells in enumerate(zip(*rows, strict=True)) if set(cells) != {""}), 0)
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [" ".join(format_cell(cell).splitlines()) for cell in row[margin:]] for row in rows
    )
    return text.getvalue().encode()


def _has_numbers(rows: list[list]) -> bool:
    return sum(any(is_number(format_cell(cell)) for cell in row) for row in rows[:100]) > 2
