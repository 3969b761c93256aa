"""The source digests of releases, by which `rerun` recognises unedited code.

`python -m evtlib.archive.releases` records the digests of the current version.
"""

import argparse
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from evtlib import __version__
from evtlib.pipeline.snapshot import NOTEBOOKS, create_snapshot
from evtlib.pipeline.stages import JOB_TYPES, load_job
from evtlib.pipeline.workspace import create_scratch_directory

RELEASES_FILE = Path(__file__).with_name("releases.json")
# The list cannot hold its own digest, so it is excluded from digests and is never extracted.
RELEASES_MEMBER = "evtlib/archive/releases.json"


def compute_source_digest(checksums: Mapping[str, str]) -> str:
    """Return the digest of a source tree, given each file's SHA-256. Never change this formula."""
    entries = sorted(item for item in checksums.items() if item[0] != RELEASES_MEMBER)
    return hashlib.sha256(json.dumps(entries).encode()).hexdigest()


def read_releases() -> dict[str, dict[str, str]]:
    """Return the source digests, by release and by job."""
    return json.loads(RELEASES_FILE.read_bytes())


def find_release(source_digest: str, job_name: str) -> str | None:
    """Return the release whose source for `job_name` has `source_digest`, if there is one."""
    releases = read_releases().items()
    return next((name for name, jobs in releases if jobs.get(job_name) == source_digest), None)


def compute_installed_digests() -> dict[str, str]:
    """Return the digest of the source that each job would archive now."""
    digests = {}
    with create_scratch_directory() as scratch:
        for name in JOB_TYPES:
            source = create_snapshot(load_job(name, NOTEBOOKS).stages, scratch / name, NOTEBOOKS)
            digests[name] = compute_source_digest(source.files)
    return digests


def record_release(replace: bool = False) -> None:
    """Add the current version's digests. Other digests of that version need `replace`."""
    releases, digests = read_releases(), compute_installed_digests()
    if releases.get(__version__, digests) != digests and not replace:
        raise SystemExit(
            f"{RELEASES_FILE.name} has other digests for {__version__}. Raise the version or, "
            "if it is not published yet, add --replace"
        )
    text = json.dumps(releases | {__version__: digests}, indent=1)
    RELEASES_FILE.write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Record the current version's source digests.")
    parser.add_argument("--replace", action="store_true", help="for a version not yet published")
    record_release(parser.parse_args().replace)
    print(f"Recorded the source digests of {__version__}")
