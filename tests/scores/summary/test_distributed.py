import os
import signal
import socket
from dataclasses import replace

import numpy as np
import pytest

from evtlib import InputError
from evtlib.scores.layouts import open_source, options_for
from evtlib.scores.summarise import summarise
from evtlib.settings.groups import GroupSettings

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, processes=True, **options) as cluster:
        yield cluster


@pytest.fixture
def directory(kit, tmp_path):
    frame = kit.simulate_pairs().assign(site=lambda rows: rows.index % 3)
    (tmp_path / "scores").mkdir()
    for number, rows in enumerate(np.array_split(frame.index, 10)):
        frame.loc[rows].to_csv(tmp_path / f"scores/{number}.csv", index=False)
    return tmp_path / "scores"


def test_a_worker_killed_midway_changes_nothing(kit, cluster, directory, tmp_path):
    source, groups = open_source(options_for(directory)), GroupSettings(strata=["site"])
    alone, codes = summarise(source, groups, limits=kit.streamed)
    pid_file, tester = tmp_path / "pid_file", os.getpid()

    class CrashingPart:
        """Kills the first worker that has read it."""

        def iter_batches(self, columns=()):
            yield from source.parts[6].iter_batches(columns)
            if os.getpid() != tester and not pid_file.exists():
                pid_file.write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)

    fatal = replace(source, parts=[*source.parts[:6], CrashingPart(), *source.parts[7:]])
    shared, same = summarise(
        fatal, groups, limits=kit.streamed, scheduler=cluster.scheduler_address
    )
    assert pid_file.exists()
    assert kit.diff_summaries(alone, shared) == []
    assert codes.subjects == same.subjects


def test_a_small_set_and_relative_paths_work_on_a_cluster(kit, cluster, directory, monkeypatch):
    monkeypatch.chdir(directory.parent)
    options = options_for(directory.relative_to(directory.parent))
    shared = summarise(options, scheduler=cluster.scheduler_address)[0]
    assert kit.diff_summaries(summarise(options)[0], shared) == []


def test_bad_input_on_a_worker_is_our_own_error(kit, cluster, directory):
    options = options_for(directory)
    with (directory / "8.csv").open("a") as file:
        file.write("0.5,too,short\n0.1,a,b,c,d,0\n")
    with pytest.raises(InputError, match=r"8\.csv"):
        summarise(options, limits=kit.streamed, scheduler=cluster.scheduler_address)


def test_a_scheduler_that_does_not_answer_is_named(directory):
    import dask

    with socket.socket() as unused, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            summarise(
                options_for(directory), scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}"
            )


def test_embeddings_on_a_cluster_equal_one_process(kit, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("evtlib.scores.embeddings.source._PART_SIZE", 64)
    subjects = np.arange(200) // 4
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(50, 200))[subjects] + rng.normal(size=(200, 200))
    np.savez(tmp_path / "set.npz", embeddings=vectors, subjects=subjects)
    options = options_for(tmp_path / "set.npz")
    local, _ = summarise(options, limits=kit.streamed)
    shared, _ = summarise(options, limits=kit.streamed, scheduler=cluster.scheduler_address)
    assert shared.reading.rows_read == 200 * 199 // 2
    assert kit.diff_summaries(local, shared) == []
