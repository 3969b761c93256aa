"""The archive's container: a read-only BagIt bag (RFC 8493), and the check of its checksums."""

import os
import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from evtlib import __version__
from evtlib.core.errors import InputError, RunError
from evtlib.core.files import hash_directory, hash_file

MANIFEST = "manifest-sha256.txt"
TAG_MANIFEST = "tagmanifest-sha256.txt"

_MAX_MANIFEST_BYTES = 10_000_000
_MANIFEST_ENTRY = re.compile(r"([0-9a-f]{64}) +(.+)")
_SIGNATURE_NAME = re.compile(rf"{re.escape(TAG_MANIFEST)}(\.[\w-]+)?\.(sig|asc|p7s|minisig)")


@dataclass(frozen=True)
class BagCheck:
    """The outcome of `verify_bag`. `signatures` are detached, so no manifest lists them."""

    file_count: int
    errors: list[str]
    signatures: list[str]


def write_bag(directory: Path, date: str) -> None:
    """Write the tag files of a `directory` that holds data/, and flush every file to disk."""
    payload = hash_directory(directory)
    byte_count = sum((directory / name).stat().st_size for name in payload)
    info = f"Bag-Software-Agent: evtlib {__version__}\nBagging-Date: {date}\n"
    tag_files = {
        "bagit.txt": "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
        "bag-info.txt": f"{info}Payload-Oxum: {byte_count}.{len(payload)}\n",
    }
    for name, text in tag_files.items():
        (directory / name).write_bytes(text.encode())
    write_checksums(directory / MANIFEST, payload.items())
    tag_checksums = [(name, hash_file(directory / name)) for name in (*tag_files, MANIFEST)]
    write_checksums(directory / TAG_MANIFEST, tag_checksums)
    for path in directory.rglob("*"):
        if path.is_file():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        make_read_only(path)


def write_checksums(path: Path, checksums: Iterable[tuple[str, str]]) -> None:
    """Write (file name, SHA-256) pairs in the format of `sha256sum`."""
    path.write_bytes("".join(f"{checksum}  {name}\n" for name, checksum in checksums).encode())


def make_read_only(path: Path) -> None:
    """Remove every write permission of `path`."""
    path.chmod(path.stat().st_mode & ~(stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))


def compute_bag_digest(directory: Path) -> str:
    """Return the SHA-256 of the tag manifest, which depends on every other file."""
    return hash_file(directory / TAG_MANIFEST)


def verify_bag(directory: Path) -> BagCheck:
    """List every changed, missing and added file, without following links or executing code."""
    if not directory.is_dir():
        raise InputError(f"{directory}: no such directory")
    if not any((directory / name).exists() for name in ("bagit.txt", MANIFEST, TAG_MANIFEST)):
        raise RunError(f"{directory}: not an evtlib archive: it has no {MANIFEST}")
    is_regular = _list_files(directory)
    expected: dict[str, str | None] = dict.fromkeys([TAG_MANIFEST, MANIFEST, "bagit.txt"])
    errors, signatures = [], []
    for manifest in (TAG_MANIFEST, MANIFEST):
        if is_regular.get(manifest):
            listed = _read_manifest(directory / manifest)
            if not listed:
                errors.append(f"damaged: {manifest}")
            expected |= {name: listed[name] for name in listed if not expected.get(name)}

    for name in sorted(is_regular.keys() | expected.keys()):
        printable_name = name if name.isprintable() else repr(name)
        if name not in expected:
            if is_regular[name] and _SIGNATURE_NAME.fullmatch(name):
                signatures.append(name)
            else:
                errors.append(f"added: {printable_name}")
        elif name not in is_regular:
            errors.append(f"missing: {printable_name}")
        elif not is_regular[name] or (
            name != TAG_MANIFEST and hash_file(directory / name) != expected[name]
        ):
            errors.append(f"changed: {printable_name}")
    return BagCheck(len(is_regular) - len(signatures), errors, signatures)


def _list_files(directory: Path) -> dict[str, bool]:
    """Map each entry that is not a directory to whether it is a regular file."""
    modes = {
        path.relative_to(directory).as_posix(): path.lstat().st_mode
        for path in directory.rglob("*")
    }
    return {name: stat.S_ISREG(mode) for name, mode in modes.items() if not stat.S_ISDIR(mode)}


def _read_manifest(path: Path) -> dict[str, str]:
    """Return the checksum of each file name, or an empty dict if any line is malformed."""
    if path.stat().st_size > _MAX_MANIFEST_BYTES:
        return {}
    lines = path.read_text("utf-8", "replace").splitlines()
    entries = list(map(_MANIFEST_ENTRY.fullmatch, lines))
    return {entry[2]: entry[1] for entry in entries if entry} if all(entries) else {}
