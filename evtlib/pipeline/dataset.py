"""A dataset as the user names it: a settings file, or score files with no settings."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evtlib.core.errors import InputError
from evtlib.settings.schema import Settings
from evtlib.settings.toml_file import apply_overrides, load_settings


@dataclass(frozen=True)
class Dataset:
    """`arguments` are those of `open_dataset` with absolute paths. They identify the dataset."""

    name: str
    settings: Settings
    settings_file: Path | None
    arguments: tuple[Path, Path | None, dict[str, Any]]


def open_dataset(first: Path, second: Path | None, overrides: dict[str, Any]) -> Dataset:
    """Load a dataset's settings. `overrides` has the command line's settings, by dotted key."""
    overrides = {key: value for key, value in overrides.items() if value is not None}
    arguments = _make_absolute(first), _make_absolute(second), _make_absolute(overrides)
    if first.name.lower().endswith((".toml", ".toml.txt")):  # Notepad appends .txt
        if second:
            raise InputError(f"{second}: with a settings file, name it there, under [scores]")
        settings = apply_overrides(load_settings(first), overrides)
        has_default_name = first.name.lower().startswith("evaluation.toml")
        name = derive_name(first.absolute().parent if has_default_name else first)
        return Dataset(name, settings, first, arguments)

    from evtlib.scores.layouts import options_for

    settings = apply_overrides(None, {"scores.files": [first]} | overrides)
    declared = settings.scores.model_dump(exclude_unset=True, exclude={"files"})
    settings = settings.model_copy(update={"scores": options_for(first, second, **declared)})
    return Dataset(derive_name(first), settings, None, arguments)


def _make_absolute(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _make_absolute(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_make_absolute(item) for item in value]
    return value.absolute() if isinstance(value, Path) else value


def derive_name(path: Path) -> str:
    """Return a directory name for the dataset's reports."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (it drops ".." without following links)
    name = path.name if path.is_dir() else re.sub(r"(\.[A-Za-z]\w*){1,2}$", "", path.name)
    return re.sub(r'[<>:"\\|?*\x00-\x1f\ud800-\udfff]', "_", name).strip(" ._") or "scores"
