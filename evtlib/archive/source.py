"""An archive's source.zip: extracting it, and finding the stages to run on it."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

from evtlib.archive.releases import RELEASES_MEMBER
from evtlib.archive.run_record import RunRecord
from evtlib.core.errors import RunError
from evtlib.core.files import hash_directory
from evtlib.pipeline.scheduler import Parameters
from evtlib.pipeline.snapshot import SourceSnapshot
from evtlib.pipeline.stages import StageSpec, load_job

MAX_SOURCE_BYTES = 200_000_000
MAX_SOURCE_FILES = 20_000

# The notebooks of 0.1.x do not declare their parameters: (settings table, keys) by stage.
_UNDECLARED_PARAMETERS = {
    "02_rgev": ("rgev", ("n", "r")),
    "03_gp_threshold": ("gp", ("threshold",)),
    "05_likelihood_ratios": ("lr", ("method",)),
    "plan_test_size": ("plan", ("target",)),
}


def extract_source(path: Path, root: Path) -> SourceSnapshot:
    """Extract the zip file `path` to `root`, and hash every file written, bytecode included."""
    root.mkdir()
    try:
        with zipfile.ZipFile(path) as source_zip:
            members = [member for member in source_zip.infolist() if not member.is_dir()]
            byte_count = sum(member.file_size for member in members)
            if byte_count > MAX_SOURCE_BYTES or len(members) > MAX_SOURCE_FILES:
                raise RunError(
                    f"{path} exceeds {MAX_SOURCE_BYTES:,} bytes or {MAX_SOURCE_FILES:,} files"
                )
            source_zip.extractall(root, members)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise RunError(f"{path} is damaged: {error}") from None
    (root / RELEASES_MEMBER).unlink(missing_ok=True)
    return SourceSnapshot(root, hash_directory(root))


def load_archived_stages(
    record: RunRecord, source: SourceSnapshot, settings: dict[str, Any]
) -> tuple[list[StageSpec], Parameters | None]:
    """Return the stages of `record` in run order, and their parameters if undeclared."""
    names = sorted(stage.name for stage in record.stages)
    notebooks = {path.stem: path for path in (source.root / "notebooks").glob("*.ipynb")}
    # A name from run.json is used only if it is that of a notebook in the checked source.
    if not names or names != sorted(notebooks):
        raise RunError(f"run.json has the stages {names}, but source.zip has {sorted(notebooks)}")
    if "evtlib" in json.loads(notebooks[names[0]].read_bytes())["metadata"]:
        return list(load_job(record.job, source.root / "notebooks").stages), None

    stages = [StageSpec(name, needs=tuple(names[:index])) for index, name in enumerate(names)]
    parameters = {
        name: {key: settings.get(table, {}).get(key) for key in keys}
        for name, (table, keys) in _UNDECLARED_PARAMETERS.items()
        if name in names
    }
    return stages, parameters
