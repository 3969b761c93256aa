"""Every release reads the settings and reproduces the archives of every earlier release.

VERSION.tar.xz holds archives of simulated scores, made by that version and never changed.
That of 0.1.0 was made by commit cf9932c, the first with archive format 1 as it was released.
"""

import json
import os
import tarfile
from pathlib import Path

import jsonschema
import pytest

from evtlib import __version__
from evtlib.archive import releases, run_record
from evtlib.archive.rerun import rerun_archive
from evtlib.settings import schema
from evtlib.settings.toml_file import load_settings

FORMATS_DIRECTORY = Path(__file__).parent
VERSIONS = sorted(path.name.removesuffix(".tar.xz") for path in FORMATS_DIRECTORY.glob("*.tar.xz"))


def list_archives(version):
    with tarfile.open(FORMATS_DIRECTORY / f"{version}.tar.xz") as tar:
        return [(version, name) for name in tar.getnames() if "/" not in name]


ARCHIVES = [archive for version in VERSIONS for archive in list_archives(version)]
release_only = pytest.mark.skipif("EVTLIB_RELEASE" not in os.environ, reason="not a release build")


@pytest.mark.parametrize("version", range(1, schema.FORMAT + 1))
def test_settings_of_every_format_are_read(version):
    settings = load_settings(FORMATS_DIRECTORY / "inputs" / f"format-{version}.toml")
    assert (settings.confidence, settings.rgev.n, settings.fmr.thresholds) == (0.9, 200, [0.3])


def test_every_archive_format_has_a_test_archive(extract_archive):
    formats = {run_record.read_record(extract_archive(*archive)).format for archive in ARCHIVES}
    assert formats == set(range(1, run_record.FORMAT + 1))


@pytest.mark.slow
@pytest.mark.parametrize(("version", "name"), ARCHIVES)
def test_released_archive_is_reproduced(extract_archive, version, name):
    archive = extract_archive(version, name)
    results, results_schema = (
        json.loads((archive / "data" / file_name).read_bytes())
        for file_name in ("results.json", "results.schema.json")
    )
    jsonschema.validate(results, results_schema)

    diff = rerun_archive(archive)
    assert (diff.results, diff.reports, diff.code) == ([], [], [])
    assert diff.number_count > 50
    assert f"evtlib {version}" in diff.source_description
    if diff.headlines:  # a better method may change the headline, but must read the stored data
        assert diff.headlines.error == ""
        assert diff.headlines.installed.split()[0] == diff.headlines.archived.split()[0]


@release_only
def test_release_has_current_source_digests():
    assert releases.read_releases().get(__version__) == releases.compute_installed_digests()


@release_only
def test_release_has_test_archives():
    assert __version__ in VERSIONS
