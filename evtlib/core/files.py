"""File operations that leave no partial output when a run is interrupted."""

import hashlib
import json
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_STAGING_PREFIX = ".evtlib-unfinished-"


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_values(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


def hash_directory(directory: Path) -> dict[str, str]:
    files = (path for path in sorted(directory.rglob("*")) if path.is_file())
    return {path.relative_to(directory).as_posix(): hash_file(path) for path in files}


def copy_directory(source: Path, target: Path) -> None:
    """Copy the files without their modes, so that the copy is writable."""
    target.mkdir(parents=True, exist_ok=True)
    for path in source.iterdir():
        (copy_directory if path.is_dir() else shutil.copyfile)(path, target / path.name)


def remove_directory(directory: Path) -> None:
    with suppress(OSError):
        for path in [directory, *directory.rglob("*")]:
            if not path.lstat().st_mode & stat.S_IWUSR:
                path.chmod(stat.S_IRWXU)
    shutil.rmtree(directory, ignore_errors=True)


def replace_text(path: Path, text: str) -> None:
    path = path.resolve()
    with create_staging_directory(path.parent) as directory:
        temporary_path = directory / path.name
        temporary_path.write_text(text, encoding="utf-8", newline="")
        if path.exists():
            shutil.copymode(path, temporary_path)
        temporary_path.replace(path)


@contextmanager
def create_staging_directory(parent: Path) -> Iterator[Path]:
    """Yield a private directory that is removed on exit, or by the next call after a kill."""
    from filelock import FileLock

    parent.mkdir(parents=True, exist_ok=True)
    # A process's locks are released when it ends, so an unlocked directory is abandoned.
    for lock in parent.glob(f"{_STAGING_PREFIX}*.lock"):
        abandoned = lock.with_suffix("")
        with suppress(OSError):  # in use, or another user's
            if abandoned.is_dir() and not abandoned.is_symlink():
                with FileLock(lock, timeout=0):
                    remove_directory(abandoned)
                lock.unlink()

    directory = parent / f"{_STAGING_PREFIX}{uuid.uuid4().hex[:8]}"
    lock = directory.with_suffix(".lock")
    try:
        with FileLock(lock):
            try:
                directory.mkdir(mode=0o700)
                yield directory
            finally:
                remove_directory(directory)
    finally:
        lock.unlink(missing_ok=True)
