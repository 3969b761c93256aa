"""Error messages for invalid settings, with the line, the key and a suggestion."""

import difflib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evtlib.settings.schema import Settings

WINDOWS_PATH_HINT = r"write a Windows path in single quotes, as 'C:\scores\a.csv', or with /"
_TABLE_HEADER = re.compile(r"\s*\[(\[?)([\w\s.\"'-]+)\]\]?\s*(#|$)")
_ASSIGNMENT = re.compile(r"\s*([\w.\"'-][\w\s.\"'-]*)=")

KeyPath = tuple[str | int, ...]


def describe_syntax_error(error: Exception, lines: list[str], path: Path) -> str:
    match = re.fullmatch(r"(.*) \(at line (\d+), column \d+\)", str(error))
    if not match:
        return f"{path}: not valid TOML: {error}"
    line = lines[int(match[2]) - 1].strip()
    hint = f"; {WINDOWS_PATH_HINT}" if "\\" in line else ""
    if re.search(r"=\s*-?\d+,\d", line):
        hint = "; write numbers with a decimal point"
    excerpt = line if line.isprintable() else repr(line)
    return f"{path}, line {match[2]}: not valid TOML ({match[1]}): {excerpt[:80]}{hint}"


def select_error(error: ValidationError) -> ErrorDetails:
    """Return the error to report. A misspelt key comes before the missing key that it causes."""
    return min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")


def describe_error(details: ErrorDetails) -> str:
    names = [part for part in details["loc"] if isinstance(part, str)]
    key = ".".join(names)
    if details["type"] == "extra_forbidden":
        return f"unknown key {key}; {_suggest_key(names)}"
    if details["type"] == "missing":
        return f"{key} is missing"
    if details["type"] == "value_error":
        return f"{key}: {details['ctx']['error']}".removeprefix(": ")
    expected = "should be a table" if details["type"] == "model_type" else details["msg"]
    return f"{key} {expected.removeprefix('Input ')}, found {details['input']!r:.80}"


def list_keys(annotation: Any) -> list[list[str]]:
    """Return the path of every key at or below a table."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [key for argument in get_args(annotation) for key in list_keys(argument)]
    return [
        [name, *subkey]
        for name, field in annotation.model_fields.items()
        for subkey in [[], *list_keys(field.annotation)]
    ]


def find_line_number(location: Sequence[str | int], lines: list[str]) -> int | None:
    """Return the line that sets the key at `location`, or else the line of its table."""
    line_numbers: dict[KeyPath, int] = {}
    array_indices: dict[KeyPath, int] = {}
    table: KeyPath = ()
    for line_number, line in enumerate(lines, 1):
        if header := _TABLE_HEADER.match(line):
            table = key = _split_key(header[2])
            if header[1]:
                array_indices[table] = array_indices.get(table, -1) + 1
                table = key = (*table, array_indices[table])
        elif assignment := _ASSIGNMENT.match(line):
            key = (*table, *_split_key(assignment[1]))
        else:
            continue
        for length in range(1, min(len(key), len(location)) + 1):
            line_numbers.setdefault(key[:length], line_number)
    prefixes = (tuple(location[:length]) for length in range(len(location), 0, -1))
    return next(filter(None, map(line_numbers.get, prefixes)), None)


def _suggest_key(names: list[str]) -> str:
    keys = list_keys(Settings)
    *table, unknown = names
    valid = [key[-1] for key in keys if key[:-1] == table]
    if matches := difflib.get_close_matches(unknown.lower(), valid, n=1, cutoff=0.7):
        return f"did you mean {matches[0]}?"
    if tables := [key[:-1] for key in keys if key[-1] == unknown]:
        shortest = min(tables, key=len)
        owner = ".".join(shortest)
        return f"it belongs in [{owner}]" if owner else "it belongs above the first table"
    return f"the keys here are {', '.join(valid)}"


def _split_key(dotted_key: str) -> KeyPath:
    return tuple(part.strip(" \t\"'") for part in dotted_key.split("."))
