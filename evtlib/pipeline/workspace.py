"""The directory that notebooks work in: redacted data and settings, and each stage's output."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from evtlib.core.errors import RunError
from evtlib.core.files import create_staging_directory, hash_directory, hash_values

if TYPE_CHECKING:
    from evtlib.settings.schema import Settings

STAGE_VARIABLE = "EVTLIB_STAGE"  # in a kernel that the scheduler started: the stage's name

# Files in a stage's directory
RESULT_FILE = "result.json"
SETTINGS_LOG = "settings-read.txt"  # the top-level keys of the settings that the stage read
PROVENANCE_FILE = "provenance.json"  # in a lab's workspace only

DISK_FULL_ERRORS = (errno.ENOSPC, errno.EDQUOT)


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def settings(self) -> Path:
        return self.root / "settings.json"

    @property
    def issue_date(self) -> Path:
        """The file with the report's date of issue (ISO 8601, UTC)."""
        return self.root / "issue-date.txt"

    @property
    def data(self) -> Path:
        return self.root / "input"

    @property
    def summary(self) -> Path:
        return self.data / "summary"

    @property
    def other_summary(self) -> Path:
        return self.data / "other_summary"

    def write_settings(self, settings: "Settings") -> None:
        self.settings.write_bytes(settings.model_dump_json(indent=1).encode())

    def get_stage_directory(self, name: str) -> Path:
        return self.root / name

    def hash_stage_output(self, name: str) -> str:
        """Return the digest of the stage's files that later stages may read."""
        digests = hash_directory(self.get_stage_directory(name))
        for file_name in (f"{name}.ipynb", f"{name}.html", SETTINGS_LOG, PROVENANCE_FILE):
            digests.pop(file_name, None)
        return hash_values(digests)


def read_settings_log(stage_directory: Path) -> list[str]:
    log = stage_directory / SETTINGS_LOG
    return log.read_text().split() if log.exists() else []


@contextmanager
def create_scratch_directory() -> Iterator[Path]:
    """Create a private directory under TMPDIR, and remove it on exit."""
    parent = Path(tempfile.gettempdir()).resolve()
    with (
        convert_disk_errors(parent, "set TMPDIR to a directory on another disk"),
        create_staging_directory(parent) as directory,
    ):
        yield directory


@contextmanager
def convert_disk_errors(directory: Path, advice: str) -> Iterator[None]:
    """Raise a full disk as a RunError that names `directory`. The innermost context applies."""
    try:
        yield
    except OSError as error:
        if error.errno not in DISK_FULL_ERRORS:
            raise
        raise RunError(f"{directory}: {error.strerror}. Free some space, or {advice}") from None
