"""Delimited text. pyarrow parses each chunk; a chunk that it rejects is parsed line by line."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice, pairwise

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from evtlib.scores.layouts import streams
from evtlib.scores.layouts.batches import TEXT, Note
from evtlib.scores.layouts.conversion import convert_scores
from evtlib.scores.layouts.dialect import (
    Dialect,
    Row,
    check_row_width,
    describe_comma_ambiguity,
    sniff_dialect,
    split_rows,
)
from evtlib.scores.layouts.errors import RowError, format_settings
from evtlib.scores.layouts.streams import BOM, ByteStream, Chunk, TextStream
from evtlib.scores.layouts.table import Block, MatrixRows, Table
from evtlib.scores.layouts.vocabulary import COMMENT, MISSING, VALUES, is_missing, is_number
from evtlib.settings.scores import ScoreOptions

BLOCK_BYTES = 8 << 20
PART_BYTES = 256 << 20
_MIN_HEAD_LINE_COUNT = 8
_FALLBACK_BYTES = 1 << 19  # rows held as Python objects take a hundred times their size
_NULL_VALUES = sorted({form for word in MISSING for form in (word, word.upper(), word.title())})

ColumnTypes = dict[int, pa.DataType]


@dataclass(frozen=True, kw_only=True, eq=False)
class DelimitedTable(Table):
    text: TextStream
    dialect: Dialect
    options: ScoreOptions

    def split(self) -> list["DelimitedTable"]:
        spans = pairwise(self._part_offsets)
        parts = [replace(self, text=replace(self.text, start=a, stop=b)) for a, b in spans]
        return parts if len(parts) > 1 else [self]

    @cached_property
    def _part_offsets(self) -> list[int]:
        path = self.text.stream.plain_path
        return self.text.find_part_offsets(path, PART_BYTES) if path and self.text.is_utf8 else []

    def iter_blocks(self, numeric: Collection[int], text: Collection[int]) -> Iterator[Block[int]]:
        types = dict.fromkeys(numeric, pa.float64()) | dict.fromkeys(text, TEXT)
        for offset, data in self._iter_chunks():
            if columns := self._parse_with_arrow(data, types):
                yield Block(columns, partial(self._locate_row, (offset, data)))
                continue
            for start, lines in TextStream(ByteStream(self.name, data)).iter_chunks(
                _FALLBACK_BYTES
            ):
                chunk = offset + start, lines
                yield Block(self._parse_irregular(chunk, types), partial(self._locate_row, chunk))

    def iter_matrix_rows(self, has_names: bool) -> Iterator[MatrixRows]:
        width = self.width - has_names
        for chunk in self._iter_chunks():
            if result := self._parse_matrix_with_arrow(chunk[1], has_names):
                yield result
                continue
            rows = [cells for _, cells in self._parse_by_line(chunk)]
            cells = pa.array([c for row in rows for c in row[has_names : self.width]], pa.string())
            with Block({0: cells}, partial(self._locate_row, chunk)).locate_errors(width):
                scores = convert_scores(cells, self.options.decimal).reshape(-1, width)
            yield [row[0] for row in rows] if has_names else None, scores

    def _iter_chunks(self) -> Iterator[Chunk]:
        # Lines that all read "0,…" may be labels and integer scores, sorted by label.
        may_have_labels = not (self.header or self.options.decimal) and all(
            len(row) == 1 and re.fullmatch(r"(0|-?1),[1-9]\d*", row[0]) for row in self.head
        )
        other_label = rb"(?m)^(?!%s,)(?:0|-?1),\d+" % self.head[0][0].partition(",")[0].encode()
        for (offset, data), following in pairwise(
            chain(self.text.iter_chunks(BLOCK_BYTES), [(0, b"")])
        ):
            if may_have_labels and (match := re.search(other_label, data)):
                cause = describe_comma_ambiguity(match[0].decode())
                raise self.text.build_error(offset + match.start(), 0, cause)
            if not following[1] or following[1].isspace():
                self._check_total_row(offset, data)
            yield offset, data

    def _check_total_row(self, offset: int, data: bytes) -> None:
        lines = data.rstrip(b" \t\r\n,;")
        start = max(lines.rfind(b"\n"), lines.rfind(b"\r")) + 1
        cell = re.split(rb'[\s,;":]', lines[start:].lstrip(b' \t,;"'), maxsplit=1)[0]
        if cell.decode(errors="replace").lower() in VALUES["total"] and data.count(cell) == 1:
            cause = "a row of totals is not a comparison. Remove it."
            raise self.text.build_error(offset + start, 0, cause)

    def _is_regular(self, data: bytes) -> bool:
        """Return whether `data` is free of what pyarrow would take for part of a cell."""
        has_comment = b"#" in data and (
            data.startswith(b"#") or any(gap + b"#" in data for gap in (b"\n", b"\r", b" "))
        )
        if has_comment or b"\0" in data or (BOM[:1] in data and BOM in data):
            return False
        if self.dialect.delimiter == " ":
            return b"\t" not in data
        return not (b'"' in data and b' "' in data)

    def _parse_with_arrow(self, data: bytes, types: ColumnTypes) -> dict[int, pa.Array] | None:
        columns = self._read_csv(data, types, self.width) if self._is_regular(data) else None
        if not columns or all(map(_has_empty_cell, columns.values())):  # a row may be empty
            return None
        row_count = len(next(iter(columns.values())))
        if b'"' in data and row_count != data.count(b"\n") + (not data.endswith(b"\n")):
            return None  # an open quote may have swallowed lines
        if self.header and pa.float64() not in types.values():  # no error marks a repeated header
            names = ((self.header[i], column.dictionary) for i, column in columns.items())
            if all(pc.index(values, name).as_py() >= 0 for name, values in names):
                return None
        return columns

    def _parse_matrix_with_arrow(self, data: bytes, has_names: bool) -> MatrixRows | None:
        """Parse the cells as one long column: pyarrow is slow on thousands of short ones."""
        width, delimiter = self.width - has_names, self.dialect.delimiter.encode()
        lines = [line for line in data.splitlines() if line]
        if not (lines and data.isascii() and self._is_regular(data)):
            return None
        rows = [line.partition(delimiter)[::2] if has_names else (b"", line) for line in lines]
        names = [name.decode().strip().strip('"').strip() for name, _ in rows]
        if any(c.count(delimiter) != width - 1 for _, c in rows) or (has_names and not all(names)):
            return None
        column = delimiter.join([*(cells for _, cells in rows), b""]).replace(delimiter, b"\n")
        parsed = self._read_csv(column, {0: pa.float64()}, 1, skip_empty_lines=False)
        if not parsed or len(parsed[0]) != len(lines) * width:
            return None
        return names if has_names else None, convert_scores(parsed[0]).reshape(-1, width)

    def _read_csv(
        self, data: bytes, types: ColumnTypes, width: int, skip_empty_lines: bool = True
    ) -> dict[int, pa.Array] | None:
        # One block, so that each column has one dictionary.
        names = list(map(str, range(width)))
        read = csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1)
        parse = csv.ParseOptions(
            delimiter=self.dialect.delimiter, ignore_empty_lines=skip_empty_lines
        )
        convert = csv.ConvertOptions(
            column_types={str(index): kind for index, kind in types.items()},
            include_columns=list(map(str, types)),
            null_values=_NULL_VALUES,
            decimal_point=self.dialect.decimal,
        )
        try:
            table = csv.read_csv(pa.py_buffer(data), read, parse, convert)
        except pa.ArrowInvalid:
            return None
        return {index: table[str(index)].combine_chunks() for index in types}

    def _parse_irregular(self, chunk: Chunk, types: ColumnTypes) -> dict[int, pa.Array]:
        data = chunk[1]
        if self.dialect.delimiter == " " and b'"' not in data:  # aligned columns
            data = b"\n".join(b" ".join(line.split()) for line in data.splitlines())
        if (columns := self._parse_with_arrow(data, types)) is None:
            rows = self._parse_by_line(chunk)
            columns = {i: pa.array([cells[i] for _, cells in rows], pa.string()) for i in types}
        return columns

    def _parse_by_line(self, chunk: Chunk) -> list[Row]:
        lines = self.text.decode_lines(chunk, is_utf8=bool(self.options.encoding))
        try:
            if self.options.comments is None:
                _check_comments(lines, self.dialect.delimiter, self.width)
            rows = split_rows(lines, self.dialect.delimiter, self.options.comments)
            width = self.width
            return [check_row_width(row, width) for row in rows if row[1][:width] != self.header]
        except RowError as error:
            raise self.text.build_error(chunk[0], error.row_index, error.cause) from None

    def _locate_row(self, chunk: Chunk, row_index: int) -> str:
        rows = self._parse_by_line(chunk)
        return self.text.locate_line(
            chunk[0], rows[min(row_index, len(rows) - 1)][0] if rows else 0
        )


def _has_empty_cell(column: pa.Array) -> bool:
    if column.type != TEXT:
        return column.null_count > 0
    return pc.any(pc.equal(pc.utf8_trim_whitespace(column.dictionary), "")).as_py()


def _check_comments(lines: list[str], delimiter: str, width: int) -> None:
    """An id may start with "#", and its row must not be lost as a comment."""
    for index, line in enumerate(lines):
        if line.startswith("#") and line[1:2].isalnum() and COMMENT.match(line):
            for _, cells in split_rows([line], delimiter, False, False):
                if len(cells) == width and any(map(is_number, cells[1:])):
                    raise RowError(
                        index,
                        f"this may be a row or a comment. For a row, set "
                        f"{format_settings(comments=False)}; for a comment, "
                        f"{format_settings(comments=True)}.",
                    )


def _detect_substitution(stream: ByteStream, start: str) -> tuple[bytes, bytes] | None:
    """Detect ESPnet's `enrol*test` ids, and a list that is written on one line."""
    lines = start.strip().splitlines()
    if len(lines) > 1:
        is_espnet = all(re.match(r"[^\s*,;]+\*[^\s*,;]+\s", line) for line in lines[:-1][:50])
        return (b"*", b" ") if is_espnet else None
    for delimiter in ";\t, ":
        cells = [cell.strip() for cell in start.strip().split(delimiter)[:100]][:-1]
        if len(cells) > 5 and all(is_number(cell) or is_missing(cell) for cell in cells):
            data = stream.read_start(streams.MAX_LINE_BYTES).strip(b" \t\r\n\0")
            return None if b"\n" in data or b"\r" in data else (delimiter.encode(), b"\n")
    return None


def open_delimited(text: TextStream, start: str, options: ScoreOptions) -> DelimitedTable:
    """Open `text`, which begins with the characters `start`."""
    text, data = replace(text, substitution=_detect_substitution(text.stream, start)), b""
    for _, more in islice(text.iter_chunks(streams.HEAD_BYTES), 2 * _MIN_HEAD_LINE_COUNT):
        data += more
        if len(data.splitlines()) >= _MIN_HEAD_LINE_COUNT + (options.skip_lines or 0):
            break
    lines = text.decode_lines((0, data), is_utf8=bool(options.encoding))
    try:
        dialect, head = sniff_dialect(text.name, lines, options)
        if options.comments is None and head:
            above = [""] * (options.skip_lines or 0)
            above += lines[len(above) : dialect.data_line_index]
            _check_comments(above, dialect.delimiter, len(head[0]))
    except RowError as error:
        raise text.build_error(0, error.row_index, error.cause) from None
    offset = sum(map(len, data.splitlines(keepends=True)[: dialect.data_line_index]))
    path = text.stream.plain_path if text.is_utf8 else None
    title_count = dialect.title_line_count
    return DelimitedTable(
        name=text.name,
        header=dialect.header,
        head=head,
        expected_row_count=round(path.stat().st_size * len(lines) / len(data)) if path else None,
        first_line=dialect.header_line_index + 1,
        notes=[Note("title_skipped", {"lines": title_count})] if title_count else [],
        is_text=True,
        text=replace(text, start=offset or len(BOM) * data.startswith(BOM)),
        dialect=dialect,
        options=options,
    )
