"""Creating a working copy of the template, and an initial evaluation.toml."""

import os
import shutil
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING

from evtlib.core.errors import InputError
from evtlib.pipeline.snapshot import LIBRARY, TEMPLATE

if TYPE_CHECKING:
    from evtlib.scores.summary.model import Reading
    from evtlib.settings.schema import Settings

_PLACEHOLDER_TABLES = """
[description]
lab = ""
system = ""
test = ""
demographics = ""
signatories = []

[fmr]
# required = 1e-6          # the FMR that must be shown
# thresholds = [0.5, 0.6]  # give the FMR at these thresholds
# targets = [1e-5, 1e-6]   # give the threshold for these FMRs
"""


def copy_template(directory: Path) -> None:
    """Copy the template and the library's source into a new or empty `directory`."""
    if directory.exists() and (
        not directory.is_dir() or any(path.name != ".git" for path in directory.iterdir())
    ):
        raise InputError(f"{directory} is not an empty directory, and is not overwritten")
    project = tomllib.loads((TEMPLATE / "pyproject.toml").read_text("utf-8"))
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    ignore = shutil.ignore_patterns("template", "__pycache__", ".*")
    shutil.copytree(LIBRARY, directory / "evtlib", ignore=ignore)
    for name in wheel["sources"]:
        shutil.copytree(TEMPLATE / name, directory / name, ignore=ignore)
    for name in wheel["force-include"]:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(TEMPLATE / name, directory / name)


def write_initial_settings(path: Path, settings: "Settings", reading: "Reading") -> None:
    """Write `settings` to a new file, with what `reading` inferred made explicit."""
    import tomlkit

    from evtlib.settings.toml_file import map_paths

    settings_directory = path.parent.resolve()

    def make_relative(file: Path) -> Path:
        """Return a relative path if `file` is likely to be moved with the settings file."""
        file = file.resolve()
        is_nearby = any(map(file.is_relative_to, (settings_directory, Path.cwd())))
        return Path(os.path.relpath(file, settings_directory)) if is_nearby else file

    explicit = map_paths(settings, make_relative).model_dump(
        mode="json", exclude_unset=True, exclude_none=True
    )
    document = tomlkit.item({"format": settings.format, "language": settings.language} | explicit)
    scores = document["scores"]
    if reading.direction_from == "assumed":  # as a setting, it would count as declared
        scores.add(tomlkit.comment('direction = "similarity"  # assumed: state it, or "distance"'))
    else:
        scores["direction"] = reading.direction
    if reading.failure_codes:
        scores["failure_codes"] = reading.failure_codes
    text = tomlkit.dumps(document)
    settings_directory.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(text if explicit.keys() & {"description", "fmr"} else text + _PLACEHOLDER_TABLES)
