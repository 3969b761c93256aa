"""Outputs of earlier runs, keyed by a digest of everything that they depend on."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evtlib.core.files import copy_directory, create_staging_directory, remove_directory
from evtlib.pipeline.workspace import convert_disk_errors

_MAX_IDLE_SECONDS = 14 * 24 * 3600
WORK_DISK_ADVICE = "give --work a directory on another disk"


@dataclass(frozen=True)
class Cache:
    """Entries are stored atomically and are immutable. With `root` None nothing is stored."""

    root: Path | None

    def list_variants(self, key: str) -> dict[str, Path]:
        entries = self.root.glob(f"{key}-*") if self.root else []
        return {entry.name.removeprefix(f"{key}-"): entry for entry in entries}

    def restore_entry(self, entry: Path, directory: Path) -> None:
        entry.touch()
        copy_directory(entry, directory)

    def store_entry(self, key: str, variant: str, directory: Path) -> None:
        if self.root is None:
            return
        entry = self.root / f"{key}-{variant}"
        with (
            convert_disk_errors(self.root, WORK_DISK_ADVICE),
            create_staging_directory(self.root) as staging,
        ):
            copy_directory(directory, staging / "entry")
            (staging / "entry").chmod(0o700)  # a summary's entry contains the ids
            try:
                (staging / "entry").rename(entry)
            except OSError:
                if not entry.is_dir():  # otherwise a concurrent run has stored the same entry
                    raise

    def prune_entries(self) -> None:
        for entry in self.root.glob("[0-9a-f]*") if self.root else []:
            with suppress(FileNotFoundError):  # a concurrent run has removed it
                if entry.stat().st_mtime < time.time() - _MAX_IDLE_SECONDS:
                    remove_directory(entry.rename(entry.with_name(f"0-{entry.name}")))


NO_CACHE = Cache(None)
