"""The source code of a run: a private copy, so that the archive has exactly the code that ran."""

import json
import platform
import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from evtlib.core.errors import InputError
from evtlib.core.files import hash_file, hash_values
from evtlib.pipeline.decision_removal import remove_decisions
from evtlib.pipeline.stages import StageSpec

LIBRARY = Path(__file__).parents[1]
# A wheel has the template inside the package; a checkout has it beside the package.
TEMPLATE = LIBRARY / "template" if (LIBRARY / "template").is_dir() else LIBRARY.parent
NOTEBOOKS = TEMPLATE / "notebooks"

_KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}


@dataclass(frozen=True)
class SourceSnapshot:
    """`root` contains evtlib/ and notebooks/; `files` maps each relative path to its SHA-256."""

    root: Path
    files: dict[str, str]

    def get_notebook_path(self, name: str) -> Path:
        return self.root / "notebooks" / f"{name}.ipynb"

    def compute_digest(self, notebook: str = "") -> str:
        """Return the digest of the library and, if it is named, of one notebook."""
        prefixes = ("evtlib/", f"notebooks/{notebook}.ipynb")
        return hash_values(
            {name: digest for name, digest in self.files.items() if name.startswith(prefixes)}
        )

    def write_zip(self, path: Path) -> None:
        with zipfile.ZipFile(path, "w") as archive:
            for name in self.files:
                content = (self.root / name).read_bytes()
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)


def create_snapshot(
    stages: Sequence[StageSpec], root: Path, notebooks: Path, library: Path = LIBRARY
) -> SourceSnapshot:
    """Copy `library` and the notebooks of `stages` to `root`."""
    _copy_package(library, root / "evtlib")
    (root / "notebooks").mkdir()
    for stage in stages:
        name = f"{stage.name}.ipynb"
        text = json.dumps(_read_clean_notebook(notebooks / name), indent=1, ensure_ascii=False)
        (root / "notebooks" / name).write_text(text, encoding="utf-8")
    return read_snapshot(root)


def read_snapshot(root: Path) -> SourceSnapshot:
    """Return the snapshot that is already in `root`, such as an extracted source.zip."""
    files = (p for p in sorted(root.rglob("*")) if p.is_file() and "__pycache__" not in p.parts)
    return SourceSnapshot(
        root, {path.relative_to(root).as_posix(): hash_file(path) for path in files}
    )


@cache
def get_environment() -> dict[str, str]:
    """Return the versions of Python and of every package, and the platform."""
    records = [distribution.metadata for distribution in metadata.distributions()]
    # If a package is installed twice, Python imports the first copy.
    packages = {r["Name"].lower(): r["Version"] for r in reversed(records) if "Name" in r}
    machine = f"{platform.system()} {platform.machine()}"
    return {"Python": platform.python_version(), "Machine": machine} | dict(
        sorted(packages.items())
    )


def _copy_package(source: Path, target: Path) -> None:
    """Copy bytecode and modification times too, so that the kernels do not compile the modules.

    Unlike shutil.copytree, this raises the first OSError, with its errno.
    """
    target.mkdir(parents=True)
    for path in source.iterdir():
        if path.name != "template" and not path.match(".*") and not path.match("*~"):
            (_copy_package if path.is_dir() else shutil.copy2)(path, target / path.name)


def _read_clean_notebook(path: Path) -> dict[str, Any]:
    """Return the notebook without outputs, editor metadata, decisions and empty code cells."""
    try:
        notebook = json.loads(path.read_bytes())
        declaration = {key: value for key, value in notebook["metadata"].items() if key == "evtlib"}
        notebook["metadata"] = declaration | {"kernelspec": _KERNELSPEC}
        notebook["cells"] = list(filter(None, map(_clean_cell, notebook["cells"])))
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such notebook") from None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: not a valid notebook: {error}") from None
    return notebook


def _clean_cell(cell: dict[str, Any]) -> dict[str, Any] | None:
    cell["metadata"] = {"tags": cell["metadata"].get("tags", [])}
    if cell["cell_type"] != "code":
        return cell
    source = "".join(cell["source"])
    if (cleaned := remove_decisions(source)) != source:
        cell["source"] = cleaned.splitlines(keepends=True)
    return cell | {"outputs": [], "execution_count": None} if cleaned.strip() else None
