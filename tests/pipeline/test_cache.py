"""Only stages whose inputs changed run again, and a stale result is never restored."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

import evtlib
from evtlib.pipeline.cache import Cache
from evtlib.pipeline.snapshot import get_environment


def run_with_cache(lab, command="run", **options):
    process = lab.run_command(*lab.get_job_arguments(command), "--work", ".work", **options)
    assert process.returncode == 0, process.stderr
    stages = {name[:2] for name in re.findall(r"\] (\w+): done", process.stderr)}
    return stages, lab.root / process.stdout.splitlines()[-1]


@pytest.mark.slow
def test_only_stages_with_changed_inputs_rerun(lab):
    stages, first = run_with_cache(lab)
    assert stages == {"01", "02", "03", "04", "05", "06"}

    # Neither a comment nor a setting that no stage read invalidates the cache.
    lab.write_settings("# a comment\n[description]\nlab = 'Ours'")
    stages, second = run_with_cache(lab)
    assert stages == set()
    assert second != first
    assert lab.read_results(second) == lab.read_results(first)

    lab.write_settings("[gp]\nthreshold = 1.5\nreason = 'stable'", top="seed = 7")
    stages, archive = run_with_cache(lab)
    assert stages == {"02", "03", "04", "06"}
    assert lab.read_results(archive)["value"] == [[594, [None, None, 7], 1.5], None]

    # The result is the same, so the later stages are restored.
    lab.write_notebook("01_audit", after=["print('a second', 'look')"])
    stages, archive = run_with_cache(lab)
    assert stages == {"01"}
    assert ("01_audit.html", "a second look") in lab.find_texts(archive, ["a second look"])


@pytest.mark.slow
def test_changed_scores_with_same_size_and_mtime_invalidate_cache(lab):
    _, first = run_with_cache(lab, "plan")
    before = lab.scores.stat()
    lab.scores.write_text(lab.scores.read_text().replace(",0.", ",1."))
    os.utime(lab.scores, ns=(before.st_atime_ns, before.st_mtime_ns))
    stages, second = run_with_cache(lab, "plan")
    assert stages == {"pl"}
    assert len({(f / "data" / "inputs.sha256").read_text() for f in (first, second)}) == 2


@pytest.mark.slow
def test_package_version_invalidates_cache(lab, monkeypatch):
    run_with_cache(lab, "plan")
    monkeypatch.setitem(get_environment(), "numpy", "99")
    assert run_with_cache(lab, "plan")[0] == {"pl"}


@pytest.mark.slow
def test_library_edit_is_run_and_archived(lab):
    library = shutil.copytree(Path(evtlib.__file__).parent, lab.root / "evtlib")
    (lab.root / "requirements.lock").touch()
    lab.write_notebook("plan_test_size", before=["target = getattr(evtlib, 'MINE', 0)"])
    assert lab.read_results(run_with_cache(lab, "plan", env={})[1])["value"] == 0
    with (library / "__init__.py").open("a") as file:
        file.write("MINE = 594  # a local edit\n")
    _, archive = run_with_cache(lab, "plan", env={})
    assert lab.read_results(archive)["value"] == 1
    assert lab.find_texts(archive, ["a local edit"]) == [("evtlib/__init__.py", "a local edit")]


@pytest.mark.parametrize(("days", "kept"), [(1, True), (30, False)])
def test_idle_entries_are_pruned(tmp_path, days, kept):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "result.json").write_text(json.dumps(1))
    cache = Cache(tmp_path / "cache")
    cache.store_entry("a", "b", tmp_path / "out")
    entry = cache.list_variants("a")["b"]
    os.utime(entry, (0, entry.stat().st_mtime - days * 86400))
    cache.prune_entries()
    assert list(cache.root.iterdir()) == [entry] * kept
