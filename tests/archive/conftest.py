import tarfile
from pathlib import Path

import pytest

from evtlib.core import bagit


@pytest.fixture
def extract_archive(tmp_path):
    """Return a function that extracts a writable copy of a released test archive."""

    def extract(version, name):
        with tarfile.open(Path(__file__).parent / "formats" / f"{version}.tar.xz") as tar:
            members = [member for member in tar if member.name.split("/")[0] == name]
            tar.extractall(tmp_path / version, members, filter="data")
        return tmp_path / version / name

    return extract


@pytest.fixture
def rewrite_manifests():
    """Return a function that makes an edited archive match its checksums again."""

    def rewrite(archive):
        for name in ("bagit.txt", "bag-info.txt", bagit.MANIFEST, bagit.TAG_MANIFEST):
            (archive / name).unlink()
        bagit.write_bag(archive, "2026-01-01")

    return rewrite
