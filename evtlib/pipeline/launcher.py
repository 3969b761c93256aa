"""Starting kernel processes in this Python environment, isolated from the user's configuration."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evtlib.core.errors import RunError
from evtlib.pipeline.workspace import create_scratch_directory

_COMMAND = [sys.executable, "-P", str(Path(__file__).with_name("kernel_main.py"))]
_CAN_FORK = sys.platform == "linux"  # macOS's system libraries are not safe across a fork
_USER_VARIABLE_PREFIXES = (
    "IPYTHON", "JUPYTER", "JPY_", "MPL", "PYTHONSTARTUP", "PYTHONWARNINGS", "PYTHONOPTIMIZE"
)  # fmt: skip
_FIXED_VARIABLES = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "TZ": "UTC",
    "MATPLOTLIBRC": os.devnull,
    # ipykernel sets this too, but only after the fork server has imported Matplotlib.
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
}


@dataclass(frozen=True)
class ForkedProcess:
    """The part of Popen's interface that is needed for a child of the fork server."""

    pid: int

    def poll(self) -> int | None:
        with suppress(OSError):
            state = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[0]
            if state != "Z":
                return None
        return 1

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)


KernelProcess = ForkedProcess | subprocess.Popen


class KernelLauncher:
    """Starts kernels that work in `workspace` and import evtlib from `source`. Thread-safe."""

    def __init__(self, workspace: Path, source: Path, directory: Path) -> None:
        self.directory = directory
        self._workspace = workspace
        self._environment = _build_environment(source, directory)
        self._lock = threading.Lock()
        self._processes: list[KernelProcess] = []
        self._is_stopped = False
        self._server_log = directory / "server.log"
        self._server = None
        if _CAN_FORK:
            arguments = ["serve", str(source / "notebooks")]
            self._server = self._spawn_process(arguments, self._server_log, {}, subprocess.PIPE)

    def launch_kernel(
        self, connection_file: Path, log_file: Path, environment: dict[str, str]
    ) -> KernelProcess:
        with self._lock:
            process: KernelProcess
            if self._server:
                request = {"connection_file": connection_file, "log_file": log_file}
                process = self._request_fork(request | {"environment": environment})
            else:
                process = self._spawn_process(["run", str(connection_file)], log_file, environment)
            self._processes.append(process)
        if self._is_stopped:
            process.kill()
        return process

    def kill_kernels(self) -> None:
        """Kill every kernel, including those that other threads are using or launching."""
        self._is_stopped = True
        if self._server and not self._processes:  # it may still be importing
            self._server.kill()
        for process in self._processes:
            process.kill()

    def close(self) -> None:
        self.kill_kernels()
        for process in [self._server, *self._processes]:
            if isinstance(process, subprocess.Popen):
                assert process.stdin
                with suppress(BrokenPipeError):
                    process.stdin.close()
                process.wait()
        if self._server:
            with suppress(ProcessLookupError):  # processes that the notebooks left running
                os.killpg(self._server.pid, signal.SIGKILL)
            assert self._server.stdout
            self._server.stdout.close()

    def _request_fork(self, request: dict[str, Any]) -> ForkedProcess:
        assert self._server and self._server.stdin and self._server.stdout
        with suppress(BrokenPipeError):
            self._server.stdin.write(f"{json.dumps(request, default=str)}\n".encode())
            self._server.stdin.flush()
        if not (reply := self._server.stdout.readline()):
            raise RunError(f"no kernel could start: {read_last_log_line(self._server_log)}")
        return ForkedProcess(int(reply))

    def _spawn_process(
        self, arguments: list[str], log_file: Path, environment: dict[str, str], stdout: Any = None
    ) -> subprocess.Popen:
        with log_file.open("wb") as log:
            return subprocess.Popen(
                [*_COMMAND, *arguments],
                cwd=self._workspace,
                env=self._environment | environment,
                stdin=subprocess.PIPE,
                stdout=stdout or log,
                stderr=log,
                process_group=0,  # Ctrl-C reaches only the runner
            )


@contextmanager
def start_launcher(workspace: Path, source: Path) -> Iterator[KernelLauncher]:
    """Start importing the kernels' libraries in the background. Kill the kernels on exit."""
    with create_scratch_directory() as directory:
        launcher = KernelLauncher(workspace, source, directory)
        try:
            yield launcher
        finally:
            launcher.close()


def read_last_log_line(log_file: Path) -> str:
    lines = log_file.read_bytes().strip().splitlines() if log_file.exists() else []
    return lines[-1].decode(errors="replace") if lines else "the process was killed"


def _build_environment(source: Path, directory: Path) -> dict[str, str]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        # MPLCONFIGDIR has the font cache.
        if not name.startswith(_USER_VARIABLE_PREFIXES) or name == "MPLCONFIGDIR"
    }
    search_path = os.pathsep.join(filter(None, [str(source), os.environ.get("PYTHONPATH")]))
    return inherited | _FIXED_VARIABLES | {"IPYTHONDIR": str(directory), "PYTHONPATH": search_path}
