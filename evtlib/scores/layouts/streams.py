"""The bytes of a file or an archive member, decompressed, and their division into lines."""

import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import pyarrow as pa

from evtlib.core.errors import InputError
from evtlib.core.text import detect_encoding

MAX_LINE_BYTES = 16 << 20
MAX_LOADED_BYTES = 2 << 30
HEAD_BYTES = 1 << 17
BOM = "\ufeff".encode()
_MAX_QUOTED_BYTES = 1 << 18
_COMPRESSIONS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"\xfd7zXZ\x00": "xz",
} | {b"BZh%d1AY" % level: "bz2" for level in range(1, 10)}
_READ_ERRORS = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
    NotImplementedError,
    pa.ArrowException,
)

Chunk = tuple[int, bytes]  # whole lines, after their byte offset


@contextmanager
def translate_read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except _READ_ERRORS as error:
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"{name}: cannot be read: {error.strerror}.") from None
        raise InputError(f"{name}: the file is truncated or damaged ({error}).") from None


def detect_compression(signature: bytes) -> str | None:
    return next(
        (name for magic, name in _COMPRESSIONS.items() if signature.startswith(magic)), None
    )


@dataclass(frozen=True)
class ByteStream:
    """`origin` with each of `layers` removed: a compression, or an archive around a member."""

    name: str
    origin: Path | bytes
    layers: tuple[tuple[str, str], ...] = ()  # (format, member name or "")

    @property
    def plain_path(self) -> Path | None:
        return self.origin if isinstance(self.origin, Path) and not self.layers else None

    def add_layer(self, kind: str, member: str = "") -> "ByteStream":
        name = f"{self.name}/{member}" if member else self.name
        return ByteStream(name, self.origin, (*self.layers, (kind, member)))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with translate_read_errors(self.name), ExitStack() as stack:
            origin = self.origin
            file: IO[bytes] = stack.enter_context(
                origin.open("rb") if isinstance(origin, Path) else io.BytesIO(origin)
            )
            for kind, member in self.layers:
                file = stack.enter_context(_open_layer(file, kind, member))
            yield file

    def read_start(self, size: int) -> bytes:
        with self.open() as file:
            return file.read(size)

    def load(self) -> bytes:
        with self.open() as file:
            data = b"".join(file.read(1 << 24) for _ in range((MAX_LOADED_BYTES >> 24) + 1))
        if len(data) > MAX_LOADED_BYTES:
            raise InputError(
                f"{self.name}: this format is loaded whole, and the file is over the limit of "
                f"{MAX_LOADED_BYTES >> 30} GB. Save it as Parquet, .npy or CSV, uncompressed."
            )
        return data


def _open_layer(file: IO[bytes], kind: str, member: str) -> IO[bytes]:
    if kind == "xz":
        return lzma.open(file)
    if kind == "zip":
        return zipfile.ZipFile(file).open(member)
    if kind == "tar":
        archive = tarfile.open(fileobj=file, mode="r|", bufsize=1 << 16)  # noqa: SIM115
        entry = next(entry for entry in archive if entry.name == member and entry.isfile())
        return archive.extractfile(entry)  # type: ignore[return-value]
    return pa.CompressedInputStream(pa.PythonFile(file, "r"), kind)


@dataclass(frozen=True)
class TextStream:
    """The lines of a text file between the byte offsets `start` and `stop`, in UTF-8."""

    stream: ByteStream
    encoding: str = "utf_8"
    start: int = 0
    stop: int | None = None
    substitution: tuple[bytes, bytes] | None = None  # one byte for another, before parsing

    @property
    def name(self) -> str:
        return self.stream.name

    @property
    def is_utf8(self) -> bool:
        return self.encoding.replace("-", "_") in ("utf_8", "ascii")

    def iter_chunks(self, size: int) -> Iterator[Chunk]:
        """Yield about `size` bytes at a time, cut where a row ends."""
        offset, rest = self.start, b""
        try:
            with self._open() as read:
                while more := read(max(size, len(rest))):
                    data = rest + more
                    if len(data) > MAX_LINE_BYTES and not _find_line_end(data, MAX_LINE_BYTES + 2):
                        cause = f"longer than the limit of {MAX_LINE_BYTES >> 20} MB."
                        raise self.build_error(offset, 0, cause)
                    end = _find_row_end(data)
                    rest = data[end:]
                    if end:
                        yield offset, data[:end]
                        offset += end
        except UnicodeError as error:
            raise self._build_encoding_error(error) from None
        if rest:
            yield offset, rest

    @contextmanager
    def _open(self) -> Iterator[Callable[[int], bytes]]:
        with self.stream.open() as file:
            if not self.is_utf8:
                source = pa.PythonFile(file, "r")
                file = pa.transcoding_input_stream(source, self.encoding, "utf-8")
            if self.stop is None:
                file.read(self.start)
            else:
                file.seek(self.start)

            def read(size: int) -> bytes:
                data = file.read(min(size, self.stop - file.tell()) if self.stop else size)
                return data.replace(*self.substitution) if self.substitution else data

            yield read

    def decode_lines(self, chunk: Chunk, is_utf8: bool = False) -> list[str]:
        """Decode one chunk by itself: a file may start as ASCII and continue as cp1251."""
        offset, data = chunk
        try:
            encoding = "utf-8" if is_utf8 or not self.is_utf8 else detect_encoding(data, self.name)
            text = data.decode(encoding).replace("\ufeff", "")
        except UnicodeError as error:
            raise self._build_encoding_error(error) from None
        lines = io.StringIO(text, newline="").readlines()
        if "\0" in text:
            index = next(index for index, line in enumerate(lines) if "\0" in line)
            raise self.build_error(offset, index, "a zero byte: the file is damaged, or binary.")
        return lines

    def locate_line(self, offset: int, line_index: int) -> str:
        """Name the line `line_index` lines after `offset`. Lines are counted only here."""
        if offset:
            for start, data in replace(self, start=0, stop=None).iter_chunks(HEAD_BYTES):
                line_index += len(data[: offset - start].splitlines())
                if start + len(data) >= offset:
                    break
        return f"{self.name}, line {line_index + 1}"

    def build_error(self, offset: int, line_index: int, cause: str) -> InputError:
        return InputError(f"{self.locate_line(offset, line_index)}: {cause}")

    def _build_encoding_error(self, error: UnicodeError) -> InputError:
        return InputError(
            f"{self.name}: truncated, or not {self.encoding} text ({error}). Name its encoding in "
            "the setting `encoding`."
        )

    def find_part_offsets(self, path: Path, part_bytes: int) -> list[int]:
        """Return offsets about `part_bytes` apart at which rows start, and the file's size."""
        offsets, size = [self.start], path.stat().st_size
        with path.open("rb") as file:
            while (target := file.seek(offsets[-1] + part_bytes)) < size:
                if not file.readline(MAX_LINE_BYTES).endswith(b"\n"):
                    break
                offset = file.tell()
                if b'"' in file.read(_MAX_QUOTED_BYTES):  # the newline may be inside a cell
                    chunks = replace(self, start=offsets[-1], stop=size).iter_chunks(HEAD_BYTES)
                    offset = next((start for start, _ in chunks if start >= target), size)
                if offset >= size:
                    break
                offsets.append(offset)
        return [*offsets, size]


def _find_line_end(data: bytes, stop: int) -> int:
    return data.rfind(b"\n", 0, stop) + 1 or data.rfind(b"\r", 0, max(stop - 1, 0)) + 1


def _find_row_end(data: bytes) -> int:
    """Return the last line end outside quotes. A quote that is never closed is ignored."""
    end = last = _find_line_end(data, len(data))
    quote_count = data.count(b'"', 0, end) if b'"' in data else 0
    while quote_count % 2:
        start = _find_line_end(data, data.rfind(b'"', 0, end) + 1)
        if last - start > _MAX_QUOTED_BYTES:
            return last
        quote_count, end = quote_count - data.count(b'"', start, end), start
    return end
