"""Bytes to text."""

from pathlib import Path

from charset_normalizer import from_bytes

from evtlib.core.errors import InputError

# In order of preference: almost any bytes are valid cp1251, and the library's own ranking
# mislabels short texts.
_CANDIDATES = ["utf_8", "utf_32", "utf_16", "cp1251"]


def detect_encoding(data: bytes, name: str) -> str:
    matches = from_bytes(data, threshold=100, cp_isolation=_CANDIDATES, preemptive_behaviour=False)
    if not matches:
        raise InputError(f"{name}: not text in UTF-8, UTF-16 or cp1251. Save it as UTF-8.")
    return min((match.encoding for match in matches), key=_CANDIDATES.index)


def decode_text(data: bytes, name: str) -> str:
    return data.decode(detect_encoding(data, name)).removeprefix("\ufeff")


def read_text_file(path: Path, description: str, max_bytes: int) -> str:
    """Read and decode a file of at most `max_bytes`. `description` names its kind in the error."""
    with path.open("rb") as file:
        content = file.read(max_bytes + 1)
    if len(content) > max_bytes:
        raise InputError(f"{path}: {description} may have at most {max_bytes:,} bytes")
    return decode_text(content, str(path))
