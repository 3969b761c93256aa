"""Errors that name a row, and messages that print the settings which resolve a doubt."""

import json
import re
import shlex
from typing import Any, SupportsInt


def format_settings(**settings: Any) -> str:
    """Format [scores] keys as TOML and as command-line options. `__` in a key is a dot.

    >>> format_settings(header=False)
    '`header = false` under [scores] (--set scores.header=false)'
    """
    values = {key.replace("__", "."): _format_toml(value) for key, value in settings.items()}
    toml = " and ".join(f"`{key} = {value}`" for key, value in values.items())
    options = (f"--set {shlex.quote(f'scores.{key}={value}')}" for key, value in values.items())
    return f"{toml} under [scores] ({' '.join(options)})"


def _format_toml(value: Any) -> str:
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    keys = (key if re.fullmatch(r"\w+", key, re.ASCII) else _format_toml(key) for key in value)
    return "{" + ", ".join(map("{} = {}".format, keys, map(_format_toml, value.values()))) + "}"


def quote_cell(cell: str) -> str:
    """Quote a cell's value, truncated to 60 characters."""
    return repr(cell if len(cell) <= 60 else cell[:60] + "…")


class RowError(Exception):
    """An error in one row of a block. The block's owner adds the file and the line."""

    def __init__(self, row_index: SupportsInt, cause: str) -> None:
        self.row_index, self.cause = int(row_index), cause
