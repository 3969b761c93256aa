"""Reading evaluation.toml, overriding its values, and editing it without losing its comments."""

import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from evtlib.core.errors import InputError
from evtlib.core.files import replace_text
from evtlib.core.text import read_text_file
from evtlib.settings import messages
from evtlib.settings.schema import FORMAT, Settings

MAX_BYTES = 256_000
MAX_LINE_LENGTH = 10_000

Model = TypeVar("Model", bound=BaseModel)


def load_settings(path: Path) -> Settings:
    """Return the validated settings, with relative paths resolved from the file's directory."""
    settings = _parse_settings(_read_text(path), path)
    return map_paths(settings, lambda relative_path: _resolve_path(relative_path, path))


def apply_overrides(settings: Settings | None, overrides: dict[str, Any]) -> Settings:
    """Return `settings` with the values of `overrides`, by dotted key. None overrides nothing."""
    values = settings.model_dump(exclude_unset=True) if settings else {}
    for dotted_key, value in overrides.items():
        if value is None:
            continue
        *table_names, key = dotted_key.split(".")
        table = values
        for name in table_names:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise InputError(f"{dotted_key}: {name} is not a table")
        table[key] = value
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise InputError(messages.describe_error(messages.select_error(error))) from None


def record_decision(path: Path, table: str, values: dict[str, Any]) -> None:
    """Set the table's keys and remove those that are None. Invalid values change nothing."""
    import tomlkit

    text = _read_text(path)
    _parse_settings(text, path)
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    section = document.setdefault(table, tomlkit.table())
    for key, value in values.items():
        if value is None:
            section.pop(key, None)
        else:
            section[key] = value
    edited = document.as_string().replace("\n", "\r\n" if "\r\n" in text else "\n")
    _parse_settings(edited, path)
    replace_text(path, edited)


def map_paths(model: Model, convert_path: Callable[[Path], Path]) -> Model:
    """Return a copy of `model` with `convert_path` applied to every path, at any depth."""

    def convert_value(value: Any) -> Any:
        if isinstance(value, BaseModel):
            update = {name: convert_value(getattr(value, name)) for name in value.model_fields_set}
            return value.model_copy(update=update)
        if isinstance(value, list):
            return [convert_value(item) for item in value]
        if isinstance(value, dict):
            return {key: convert_value(item) for key, item in value.items()}
        return convert_path(value) if isinstance(value, Path) else value

    return convert_value(model)


def check_format(version: Any, max_version: int, path: Path) -> None:
    if isinstance(version, int) and version > max_version:
        raise InputError(
            f"{path}: its format is version {version}, and this evtlib reads up to {max_version}. "
            "Install a newer evtlib"
        )


def _read_text(path: Path) -> str:
    try:
        return read_text_file(path, "a settings file", MAX_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _parse_settings(text: str, path: Path) -> Settings:
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(f"{path}, line {number}: longer than {MAX_LINE_LENGTH:,} characters")
    try:
        values = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(messages.describe_syntax_error(error, lines, path)) from None
    check_format(values.get("format"), FORMAT, path)
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        details = messages.select_error(error)
        line_number = messages.find_line_number(details["loc"], lines)
        location = f"{path}, line {line_number}" if line_number else path
        raise InputError(f"{location}: {messages.describe_error(details)}") from None


def _resolve_path(path: Path, settings_file: Path) -> Path:
    text = str(path)
    if not text.isprintable():  # TOML has read the \t of "data\test.csv" as a tab
        raise InputError(f"{settings_file}: {text!r} is not a path: {messages.WINDOWS_PATH_HINT}")
    return settings_file.parent / os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111
