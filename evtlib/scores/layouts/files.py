"""Finding the files of a score set, and opening each by its content rather than its extension."""

import glob
import io
import re
import tarfile
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.core.text import detect_encoding
from evtlib.scores.layouts import streams, structured
from evtlib.scores.layouts.columnar import load_npy, open_array, open_frame, open_parquet
from evtlib.scores.layouts.conversion import convert_text
from evtlib.scores.layouts.delimited import open_delimited
from evtlib.scores.layouts.excel import convert_sheet
from evtlib.scores.layouts.lfw import is_lfw_pairs, open_lfw_pairs
from evtlib.scores.layouts.streams import ByteStream, TextStream, detect_compression
from evtlib.scores.layouts.table import Table
from evtlib.settings.scores import ScoreOptions

MAX_MEMBER_COUNT = 1000
_MAX_LAYER_COUNT = 4
_IGNORED_SUFFIXES = {".toml", ".md", ".pdf", ".html", ".png", ".crc", ".ipynb", ".py"}
_SIGNATURES = {
    b"PAR1": "parquet",
    b"\x93NUMPY": "npy",
    b"MATLAB ": "matlab",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PK\x03\x04": "zip",
}
_FORMATS = (
    "delimited text, JSON, JSON Lines, Parquet, .npy, .npz, MATLAB .mat and spreadsheets, plain, "
    "compressed (gzip, bzip2, xz, zstd, lz4) or in a zip or tar archive"
)


def find_files(paths: Iterable[Path]) -> list[Path]:
    """Return each file once, with directories and patterns expanded in order of name."""
    found = {file.resolve(): file for path in paths for file in _expand_path(path.expanduser())}
    return list(found.values())


def list_input_files(options: ScoreOptions) -> list[Path]:
    """Return every file that `options` reads, without opening any."""
    others = [path for name in options.PATH_KEYS if (path := getattr(options, name))]
    return find_files([*options.files, *others])


def _select_score_files(names: Sequence[str]) -> list[str]:
    """Omit the hidden files, documentation and metadata of a directory or an archive."""
    paths = {name: PurePosixPath(name.lower()) for name in sorted(names)}
    names = [
        name
        for name, path in paths.items()
        if not any(part.startswith((".", "_", "~$", "readme", "license")) for part in path.parts)
        and path.suffix not in _IGNORED_SUFFIXES
    ]
    return [name for name in names if paths[name].suffix != ".json"] or names


def _expand_path(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if path.is_dir():
        names = [file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()]
        files = [path / name for name in _select_score_files(names)]
    elif path.exists():
        raise InputError(f"{path}: not an ordinary file. Save the scores to a file first.")
    else:
        root = next(parent for parent in path.absolute().parents if parent.is_dir())
        pattern = str(path.absolute().relative_to(root))
        files = [root / name for name in glob.glob(pattern, root_dir=root, recursive=True)]  # noqa: PTH207
    if files := sorted(file for file in files if file.is_file()):
        return files
    raise InputError(f"{path}: {'no score files in it' if path.is_dir() else 'no such file'}.")


def _detect_format(stream: ByteStream) -> tuple[str, ByteStream]:
    """Return the format under any compression, and the stream without that compression."""
    start = stream.read_start(512)
    if len(stream.layers) > _MAX_LAYER_COUNT:
        raise InputError(f"{stream.name}: more than {_MAX_LAYER_COUNT} nested archives.")
    if compression := detect_compression(start):
        return _detect_format(stream.add_layer(compression))
    if start[257:262] == b"ustar":
        return "tar", stream
    kind = next((name for magic, name in _SIGNATURES.items() if start.startswith(magic)), "text")
    if kind == "matlab" and b"MAT-file" not in start:
        return "text", stream
    if kind == "zip":
        stream = ByteStream(stream.name, stream.plain_path or stream.load())  # it must be seekable
        names = _list_members(stream, kind)
        if {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}.intersection(names):
            return "workbook", stream
        if any(name.endswith("data.pkl") for name in names):  # PyTorch
            raise _build_binary_error(stream.name)
        if names and all(name.endswith(".npy") for name in names):
            return "npz", stream
    return kind, stream


def _list_members(stream: ByteStream, kind: str) -> list[str]:
    with stream.open() as file:
        if kind == "tar":
            with tarfile.open(fileobj=file, mode="r|") as archive:
                return [entry.name for entry in archive if entry.isfile()]
        entries = zipfile.ZipFile(file).infolist()
    if any(entry.flag_bits & 1 for entry in entries):
        raise InputError(f"{stream.name}: the archive is encrypted. Extract it first.")
    return [entry.filename for entry in entries if not entry.is_dir()]


def _build_binary_error(name: str) -> InputError:
    return InputError(
        f"{name}: a binary file in a format that is not read. The formats are {_FORMATS}."
    )


def _open_text(stream: ByteStream, encoding: str | None) -> tuple[TextStream, str]:
    """Return the stream as text, and its first characters."""
    data = stream.read_start(streams.HEAD_BYTES)
    is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff"))
    control_count = len(re.findall(rb"[\0-\x08\x0e-\x19\x1c-\x1f]", data))
    if not (encoding or is_wide) and control_count > 1 + len(data) / 100:
        if len(data) > 1 and not (any(data[1:200:2]) and any(data[:200:2])):
            raise InputError(f'{stream.name}: UTF-16 without a BOM. Set encoding = "utf-16-le".')
        raise _build_binary_error(stream.name)
    if len(data) == streams.HEAD_BYTES and (end := data.rfind(b"\n")) > 0:
        data = data[: end + end % 2]  # on a whole character, in UTF-16 too
    text = TextStream(stream, encoding or detect_encoding(data, stream.name))
    return text, data.decode(text.encoding, "replace").removeprefix("\ufeff")


def _detect_json(start: str) -> str | None:
    start = re.sub(r"(?m)^(#|//|```).*", "", start)  # so that the parser's error names the line
    if re.match(r"\s*\{.*\}\s*[\r\n]\s*\{", start):
        return "json_lines"
    return "json" if re.match(r'\s*(\{\s*"|\[\s*([\[{]|[^\s,\]]+\s*,))', start) else None


def _load_named_arrays(
    kind: str, stream: ByteStream, encoding: str | None = None
) -> dict[str, NDArray] | None:
    if kind in ("npz", "matlab"):
        variables = (structured.load_npz if kind == "npz" else structured.load_matlab)(stream)
    elif kind == "text" and _detect_json((opened := _open_text(stream, encoding))[1]) == "json":
        text = stream.load().decode(opened[0].encoding, "replace").removeprefix("\ufeff")
        variables = structured.parse_json(stream.name, text)
    else:
        return None
    return structured.collect_arrays(stream.name, variables)


def load_arrays(path: Path) -> dict[str, NDArray] | None:
    """Return the arrays of a .npy (mapped), .npz, MATLAB or JSON file; None for other formats."""
    kind, stream = _detect_format(ByteStream(str(path), path))
    if kind == "npy":
        return {"": load_npy(stream.name, stream.plain_path or io.BytesIO(stream.load()))}
    return _load_named_arrays(kind, stream)


def open_tables(path: Path, options: ScoreOptions) -> list[Table]:
    """Open a file as one table, or as several if it is an archive or holds a list per class."""
    return _open_stream(ByteStream(str(path), path), options)


def _open_stream(stream: ByteStream, options: ScoreOptions) -> list[Table]:
    kind, stream = _detect_format(stream)
    name = stream.name
    if kind in ("zip", "tar"):
        members = _select_score_files(_list_members(stream, kind))
        if not 0 < len(members) <= MAX_MEMBER_COUNT:
            raise InputError(
                f"{name}: the archive holds {len(members):,} score files, and 1 to "
                f"{MAX_MEMBER_COUNT:,} are read. Extract it first."
            )
        return [t for m in members for t in _open_stream(stream.add_layer(kind, m), options)]
    if kind == "parquet":
        return [open_parquet(name, stream.plain_path or stream.load())]
    if kind == "npy":
        return [open_array(name, stream.plain_path or load_npy(name, io.BytesIO(stream.load())))]
    if (arrays := _load_named_arrays(kind, stream, options.encoding)) is not None:
        return structured.open_named_arrays(name, arrays, options)
    if kind == "workbook":
        data = convert_sheet(name, stream.load(), options.sheet)
        options = options.model_copy(update={"delimiter": "\t", "encoding": "utf-8"})
        table = open_delimited(*_open_text(ByteStream(name, data), "utf-8"), options)
        return [replace(table, is_text=False)]
    text, start = _open_text(stream, options.encoding)
    if _detect_json(start):
        return [structured.open_json_lines(text)]
    return [open_lfw_pairs(text) if is_lfw_pairs(start) else open_delimited(text, start, options)]


def open_object(name: str, data: object, options: ScoreOptions) -> list[Table]:
    """Open an array, a list, a DataFrame or a dictionary of arrays."""
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return [open_frame(name, data)]
    if isinstance(data, dict):
        arrays = {str(key): np.asarray(value) for key, value in data.items()}
        return structured.open_named_arrays(name, arrays, options)
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError(f"{name}: not an array ({error})") from None
    return [open_array(name, array)]


def read_text_table(path: Path, header: bool | None = True) -> dict[str, list[str]]:
    """Read a small table, in any container, as columns of text.

    `header` None detects the header. Without one, the titles are "1", "2" and so on.
    """
    table, *others = open_tables(path, ScoreOptions(files=[path], header=header))
    titles = [
        name or str(index + 1) for index, name in enumerate(table.header or [""] * table.width)
    ]
    if others or len(set(titles)) < len(titles):
        raise InputError(f"{path}: expected one table, whose columns have different names.")
    columns: dict[str, list[str]] = {title: [] for title in titles}
    for block in table.iter_blocks((), range(table.width)):
        for index, cells in block.columns.items():
            columns[titles[index]] += convert_text(cells).to_pylist()
    return columns


def is_wide_array(path: Path) -> bool:
    """Return whether `path` holds a two-dimensional array as wide as an embedding."""
    kind = _detect_format(ByteStream(str(path), path))[0]
    arrays = load_arrays(path) if kind in ("npy", "npz", "matlab") else None
    return any(a.ndim == 2 and len(a) > 1 and a.shape[1] > 8 for a in (arrays or {}).values())
