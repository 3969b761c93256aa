"""No failure leaves a partial archive, damages an earlier one, or leaves a kernel running."""

import errno
import json
import os
import resource
import signal
import time
from unittest import mock

import psutil
import pytest

from evtlib.core import bagit

pytestmark = pytest.mark.slow

SLEEP_CELL = """import os, pathlib, time
if "WAITING" in os.environ:
    pathlib.Path(os.environ["WAITING"]).touch()
    time.sleep(600)"""


@pytest.fixture(scope="module")
def earlier_archive(create_lab):
    lab = create_lab()
    return lab, lab.create_archive(*lab.get_job_arguments(), "--work", ".work")


@pytest.fixture
def lab(earlier_archive):
    """On teardown, check that only the earlier archives remain and that a run succeeds."""
    lab, archive = earlier_archive
    expected = lab.list_archives()
    yield lab
    wait_until(lambda: not list_kernel_processes(lab))
    lab.write_notebook("plan_test_size")
    new_archive = lab.create_archive(*lab.get_job_arguments(), "--work", ".work")
    assert lab.list_archives() == sorted([*expected, new_archive])
    assert bagit.verify_bag(archive).errors == []
    assert not [*lab.temporary_directory.iterdir(), *lab.root.rglob(".evtlib-unfinished*")]


def list_kernel_processes(lab):
    """Return the fork servers and kernels, whose working directory is a run's workspace."""
    processes = psutil.process_iter(["cwd"])
    return [p for p in processes if str(lab.temporary_directory) in (p.info["cwd"] or "")]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("cell", "status", "message"),
    [
        ("1 / 0", 1, " failed in cell 3 (`1 / 0`): ZeroDivisionError: division by zero"),
        ("raise SystemExit(0)", 1, " failed in cell 3 (`raise SystemExit(0)`): SystemExit"),
        (
            "import os\nos.kill(os.getpid(), 9)",
            1,
            " failed in cell 3 (`import os`): the kernel died",
        ),
        ("raise evtlib.InputError('too high')", 2, ", cell 3: too high"),
    ],
)
def test_failed_stage_names_notebook_and_cell(lab, cell, status, message):
    lab.write_notebook("plan_test_size", before=[cell])
    process = lab.run_command(*lab.get_job_arguments(), "--work", ".work")
    assert (process.returncode, process.stdout) == (status, "")
    assert process.stderr.splitlines()[-1].startswith(f"evtlib: plan_test_size.ipynb{message}")


def test_failure_kills_concurrent_stages(lab, monkeypatch):
    monkeypatch.setenv("WAITING", str(lab.root / "waiting"))
    lab.write_notebook("03_gp_threshold", before=[SLEEP_CELL])
    lab.write_notebook("02_rgev", before=["1 / 0"])
    process = lab.run_command("stage", "04_diagnostics", *lab.get_job_arguments()[1:])
    assert process.returncode == 1
    assert "02_rgev.ipynb failed in cell 3" in process.stderr


@pytest.mark.parametrize(
    ("signal_number", "phase"),
    [
        (signal.SIGINT, "starting"),
        (signal.SIGTERM, "running"),
        (signal.SIGKILL, "starting"),
        (signal.SIGKILL, "running"),
    ],
)
def test_signal_stops_run(lab, tmp_path, signal_number, phase):
    waiting = tmp_path / "waiting"
    lab.write_notebook("plan_test_size", before=[SLEEP_CELL])
    process = lab.start_command(
        *lab.get_job_arguments(),
        env={"WAITING": str(waiting)},
        # A test run in the background would inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(waiting.exists if phase == "running" else lambda: list_kernel_processes(lab))
    process.send_signal(signal_number)
    stdout, stderr = process.communicate(timeout=120)
    assert stdout == ""
    if signal_number != signal.SIGKILL:
        errors = [line for line in stderr.splitlines() if "mated scores" not in line]
        assert (process.returncode, errors) == (1, ["evtlib: interrupted"])


@pytest.mark.parametrize("patched_function", ["evtlib.pipeline.inputs.Redactor", "os.fsync"])
def test_run_killed_while_loading_or_archiving(lab, tmp_path, patched_function):
    patch = f"mock.patch('{patched_function}', lambda *_: os._exit(9)).start()"
    (tmp_path / "sitecustomize.py").write_text(f"import os; from unittest import mock; {patch}")
    process = lab.run_command(
        *lab.get_job_arguments(), "--work", ".work", env={"PYTHONPATH": str(tmp_path)}
    )
    assert (process.returncode, process.stdout) == (9, "")
    assert all(
        bagit.verify_bag(archive).errors == [] for archive in lab.reports.glob("trial/[!.]*/")
    )


def test_disk_full_while_archiving(lab):
    with mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))):
        process = lab.run_command(*lab.get_job_arguments(), "--work", ".work")
    assert process.returncode == 1
    assert "No space left on device" in process.stderr


def test_write_error_in_kernel(lab):
    lab.write_notebook(
        "plan_test_size", before=["(stage.directory / 'big').write_bytes(bytes(10**7))"]
    )
    limit = 5 * 10**6, 5 * 10**6
    process = lab.run_command(
        *lab.get_job_arguments(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    assert process.returncode == 1
    assert "failed in cell 3" in process.stderr and "Traceback" not in process.stderr


def test_concurrent_runs_on_one_dataset_give_two_archives(create_lab):
    lab = create_lab()
    runs = [lab.start_command(*lab.get_job_arguments(), "--work", ".work") for _ in range(2)]
    archives = [lab.root / run.communicate(timeout=600)[0].splitlines()[-1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0]
    assert lab.list_archives() == sorted(archives) and len(set(archives)) == 2
    assert [bagit.verify_bag(archive).errors for archive in archives] == [[], []]
    assert all(archive.name in (lab.reports / "index.html").read_text() for archive in archives)


def test_user_configuration_is_ignored(create_lab):
    lab = create_lab()
    home = lab.root / "home"
    user_setting = "import builtins; builtins.user_setting = True"
    spec = {"argv": ["false"], "display_name": "Mine", "language": "python"}
    files = {
        "ipython/profile_default/startup/00.py": user_setting,
        "ipython/profile_default/ipython_config.py": user_setting,
        "jupyter/kernels/python3/kernel.json": json.dumps(spec),
        "jupyter/nbconvert/templates/lab/index.html.j2": "user_setting's page",
        "start.py": user_setting,
        "matplotlibrc": "lines.linewidth: 9",
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    checks = """import builtins, matplotlib, os
assert not hasattr(builtins, "user_setting")
assert matplotlib.rcParams["lines.linewidth"] != 9
assert os.environ["OPENBLAS_NUM_THREADS"] == "1"
"""
    lab.write_notebook("plan_test_size", before=[checks])
    paths = {"IPYTHONDIR": "ipython", "JUPYTER_PATH": "jupyter", "PYTHONSTARTUP": "start.py"}
    env = {name: str(home / path) for name, path in paths.items()}
    env |= {"MATPLOTLIBRC": str(home), "OPENBLAS_NUM_THREADS": "4"}
    assert (
        lab.find_texts(
            lab.create_archive(*lab.get_job_arguments(), env=env), ["user_setting's page"]
        )
        == []
    )


def test_hung_cell_times_out(lab):
    lab.write_notebook("plan_test_size", before=["import time; time.sleep(600)"])
    process = lab.run_command(*lab.get_job_arguments(), "--timeout", 3)
    assert process.returncode == 1
    assert "it timed out after 3 s. --timeout sets the limit" in process.stderr


@pytest.mark.parametrize("writer", ["runner", "kernel"])
def test_full_temporary_directory_gives_one_line(lab, monkeypatch, writer):
    error = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if writer == "runner":
        monkeypatch.setattr("shutil.copy2", mock.Mock(side_effect=error))
    else:
        lab.write_notebook("plan_test_size", before=[f"raise {error!r}"])
    process = lab.run_command(*lab.get_job_arguments())
    monkeypatch.undo()
    errors = [line for line in process.stderr.splitlines() if "mated scores" not in line]
    assert (process.returncode, len(errors)) == (1, 1)
    assert errors[0].startswith(f"evtlib: {lab.temporary_directory}: No space left on device")


@pytest.mark.parametrize("can_fork", [True, False])
def test_kernel_uses_socket_file_under_long_temporary_directory(create_lab, monkeypatch, can_fork):
    monkeypatch.setattr("evtlib.pipeline.launcher._CAN_FORK", can_fork)
    lab = create_lab()
    lab.temporary_directory /= "x" * 150
    lab.temporary_directory.mkdir()
    cell = "from ipykernel.kernelapp import IPKernelApp\ntarget = IPKernelApp.instance().transport"
    lab.write_notebook("plan_test_size", before=[cell, "assert target == 'ipc'\ntarget = 594"])
    assert lab.read_results(lab.create_archive(*lab.get_job_arguments()))["value"] == 1
