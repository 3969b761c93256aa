"""LFW's pairs.txt: `name i j` for a mated pair, and `name i name j` for a non-mated pair."""

import re
from collections.abc import Iterator

from evtlib.scores.layouts.columnar import open_columns
from evtlib.scores.layouts.streams import HEAD_BYTES, TextStream
from evtlib.scores.layouts.table import Table

_NAME, _GAP = r"([^\W\d][^\s,]*)", r"[ \t,]+"
_PAIR = re.compile(rf"\s*{_NAME}{_GAP}(\d+){_GAP}(?:{_NAME}{_GAP})?(\d+)[\s,]*")
_HEADER = re.compile(r"\s*(\d+([ \t]+\d+)?|name,imagenum1,imagenum2,?)\s*")


def is_lfw_pairs(start: str) -> bool:
    """Detect the counts on the first line, or else rows of both forms."""
    lines = [line for line in start.splitlines()[:-1] if line.strip()]
    has_header = bool(lines and _HEADER.fullmatch(lines[0]))
    pairs = [_PAIR.fullmatch(line) for line in lines[has_header:]]
    forms = [pair[3] is None for pair in pairs if pair]
    return len(forms) > 0.9 * len(pairs) and (has_header or 1 < sum(forms) < len(forms) - 1)


def _iter_rows(text: TextStream) -> Iterator[tuple[str, str, str, str]]:
    is_first = True
    for chunk in text.iter_chunks(HEAD_BYTES):
        for index, line in enumerate(text.decode_lines(chunk)):
            if pair := _PAIR.fullmatch(line):
                ref, probe = pair[1], pair[3] or pair[1]
                yield ref, probe, f"{ref}_{int(pair[2]):04}", f"{probe}_{int(pair[4]):04}"
            elif line.strip() and not (is_first and _HEADER.fullmatch(line)):
                raise text.build_error(chunk[0], index, "expected `name i j` or `name i name j`.")
            is_first = is_first and not line.strip()


def open_lfw_pairs(text: TextStream) -> Table:
    header = ["ref_subject", "probe_subject", "ref_sample", "probe_sample"]
    return open_columns(text.name, header, list(zip(*_iter_rows(text), strict=True)))
