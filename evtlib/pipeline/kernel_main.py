"""The kernel program: an IPython kernel that reads no user configuration.

It is run by file path, with the evtlib of any release on PYTHONPATH, so it relies on no module of
evtlib. With the arguments `run CONNECTION_FILE` it is one kernel. With `serve NOTEBOOKS` it is a
fork server, which imports the libraries once and forks a new kernel for each request line on
standard input. The server runs no notebook code, so each kernel starts from the same state.
"""

import gc
import json
import os
import re
import signal
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

sys.modules["debugpy"] = None  # type: ignore[assignment]  # slow to import, and unused
gc.disable()  # imports allocate many objects and no garbage

from ipykernel.kernelapp import IPKernelApp  # noqa: E402

# Modules that nearly every kernel would import on first use
_COMMON_MODULES = ("IPython.core.oinspect", "ipykernel.debugger", "pandas", "pyarrow.parquet")
_PLOTTING_MODULES = ("matplotlib.backends.backend_agg", "matplotlib.backends.backend_svg")
_GC_THRESHOLD = 50_000  # allocations; the default of 700 traverses each figure many times
_LIBRARY_NAME = re.compile(r"\b(?:evtlib|plots)(?:\.\w+)+")


class IsolatedKernelApp(IPKernelApp):
    def load_config_file(self, *args: Any, **kwargs: Any) -> None:
        """Skip ipython_config.py, including the system's."""

    def init_code(self) -> None:
        """Skip start-up scripts."""


def run_kernel(connection_file: str) -> None:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    kernel = IsolatedKernelApp.instance()
    kernel.initialize(["-f", connection_file, "--HistoryManager.enabled=False"])
    gc.freeze()
    gc.set_threshold(_GC_THRESHOLD)
    gc.enable()
    kernel.start()


def exit_with_parent() -> None:
    """Exit when standard input closes, which happens however the parent process ends."""
    pipe = os.dup(0)

    def wait_for_eof() -> None:
        os.read(pipe, 1)
        os._exit(1)

    threading.Thread(target=wait_for_eof, daemon=True).start()


def preload_modules(notebooks: Path) -> None:
    """Import the parts of evtlib that the notebooks name, and what they depend on."""
    text = "".join(path.read_text("utf-8") for path in sorted(notebooks.glob("*.ipynb")))
    names = [f"evtlib.{name.removeprefix('evtlib.')}" for name in _LIBRARY_NAME.findall(text)]
    has_plots = any(name.startswith("evtlib.plots") for name in names)
    for name in dict.fromkeys([*_COMMON_MODULES, *_PLOTTING_MODULES * has_plots, *names]):
        with suppress(Exception):  # if a notebook needs the name, it reports the error
            resolve_name(name)


def fork_kernel(request: dict[str, Any]) -> int:
    if process_id := os.fork():
        return process_id
    try:
        log = os.open(request["log_file"], os.O_WRONLY | os.O_CREAT)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.environ.update(request["environment"])
        run_kernel(request["connection_file"])
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def serve_forks(notebooks: Path) -> None:
    """Reply to each request with a process id. Kill the kernels when standard input closes."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # an import may print
    preload_modules(notebooks)
    children = []
    try:
        for line in os.fdopen(os.dup(0)):
            sys.stdout.flush()
            children.append(fork_kernel(json.loads(line)))
            print(children[-1], file=replies, flush=True)
    finally:
        for process_id in children:  # not reaped until now, so that no process id is reused
            os.kill(process_id, signal.SIGKILL)
            os.waitpid(process_id, 0)
        os._exit(0)


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve_forks(Path(sys.argv[2]))
    else:
        exit_with_parent()
        run_kernel(sys.argv[2])
