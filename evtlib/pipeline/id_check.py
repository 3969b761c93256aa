"""The last check before an archive is sealed: none of its text contains a known id."""

import json
import re
import zipfile
from collections.abc import Iterator
from html import unescape
from pathlib import Path
from typing import Any

from evtlib.core.errors import InputError
from evtlib.pipeline.id_matching import build_pattern, select_candidates, select_searchable_ids
from evtlib.pipeline.inputs import Inputs

_MARKUP = re.compile(r"(?s)<style.*?</style>|<[^>]*>")


def check_no_ids(directory: Path, inputs: Inputs) -> None:
    """Raise InputError if a file in `directory` contains a distinctive id of `inputs`.

    An id that could be a word, a number or a code is not searched for, nor is a sample name that
    several subjects share, nor an id that is also a word of evtlib's source. report.pdf and the
    notebooks' pages are covered by report.html and the notebooks, which have the same text.
    """
    if not (names := select_searchable_ids(inputs.ids, inputs.uncoded_ids)):
        return
    paths = (path for path in sorted(directory.rglob("*")) if path.is_file())
    texts = {path: "\n".join([path.name, *_extract_texts(path)]) for path in paths}
    for name in select_candidates(names, "\n".join(texts.values())):
        pattern = re.compile(build_pattern(name))
        leaking = [path for path, text in texts.items() if pattern.search(text)]
        if leaking and not any(map(pattern.search, _read_library_texts(directory))):
            raise InputError(
                f"the id {name!r} would be archived in {', '.join(p.name for p in leaking)}, so no "
                "report was written. Remove it from the notebook's cell or from the label of the "
                "group, visit or condition that has it"
            )


def _extract_texts(path: Path) -> Iterator[str]:
    if path.suffix == ".json":
        yield from _iter_strings(json.loads(path.read_bytes()))
    elif path.suffix == ".ipynb":
        for cell in json.loads(path.read_bytes())["cells"]:
            yield "".join(cell["source"])
            for output in cell.get("outputs", []):
                yield "".join(output.get("text", ""))
                for media_type, content in output.get("data", {}).items():
                    if media_type.startswith("text/"):
                        text = "".join(content)
                        yield _strip_markup(text) if media_type == "text/html" else text
    elif path.name == "report.html":
        yield _strip_markup(path.read_text("utf-8"))
    elif path.suffix == ".sha256":
        yield path.read_text("utf-8")
    elif path.suffix == ".parquet":
        yield from _read_parquet_strings(path)


def _strip_markup(page: str) -> str:
    return unescape(_MARKUP.sub(" ", page))


def _iter_strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iter_strings(item)


def _read_parquet_strings(path: Path) -> Iterator[str]:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        names = [column.name for column in file.schema if column.physical_type == "BYTE_ARRAY"]
        for column in file.read(names).columns:
            yield from map(str, column.unique().to_pylist())


def _read_library_texts(directory: Path) -> Iterator[str]:
    for path in directory.rglob("source.zip"):
        with zipfile.ZipFile(path) as source:
            for name in source.namelist():
                if name.startswith("evtlib/"):
                    yield source.read(name).decode(errors="replace")
