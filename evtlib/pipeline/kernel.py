"""The Jupyter connection to one stage's kernel."""

import math
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import Empty
from typing import Any

import zmq
from jupyter_client.asynchronous import AsyncKernelClient
from jupyter_client.client import KernelClient
from jupyter_client.manager import KernelManager
from jupyter_client.provisioning import LocalProvisioner

from evtlib.core.files import create_staging_directory
from evtlib.pipeline.launcher import KernelLauncher
from evtlib.pipeline.workspace import STAGE_VARIABLE

_SHORT_TEMPORARY_DIRECTORY = Path("/tmp")


class FastStartClient(AsyncKernelClient):
    async def wait_for_ready(self, timeout: float | None = None) -> None:  # type: ignore[override]
        """Wait until both channels answer.

        The base class then waits 0.2 s for further messages, which nbclient ignores in any case.
        """
        deadline = time.monotonic() + (timeout or math.inf)
        while time.monotonic() < deadline and await self.is_alive():
            self.kernel_info()
            with suppress(Empty):
                await self.get_shell_msg(timeout=1)
                await self.get_iopub_msg(timeout=0.02)
                return
        raise RuntimeError("the kernel did not answer")


class Kernel(KernelManager):
    """The manager of a process that `KernelLauncher` has started."""

    open_client: KernelClient | None = None  # papermill does not close it

    def client(self, **options: Any) -> Any:
        self.open_client = super().client(**options)
        # The client may connect before the kernel listens, and would retry only after 100 ms.
        self.open_client.context.setsockopt(zmq.RECONNECT_IVL, 5)
        return self.open_client

    @property
    def log_file(self) -> Path:
        return Path(self.connection_file).with_name("log")


@contextmanager
def start_kernel(launcher: KernelLauncher, stage_name: str) -> Iterator[Kernel]:
    directory = Path(tempfile.mkdtemp(dir=launcher.directory))
    kernel = Kernel(
        client_factory=FastStartClient,
        connection_file=str(directory / "connection.json"),
    )
    with ExitStack() as cleanup:
        if zmq.has("ipc"):  # unlike a TCP port, a socket file is closed to other users
            if len(os.fsencode(directory / "s-1")) >= zmq.IPC_PATH_MAX_LEN:
                directory = cleanup.enter_context(
                    create_staging_directory(_SHORT_TEMPORARY_DIRECTORY)
                )
            kernel.transport, kernel.ip = "ipc", str(directory / "s")
        kernel.write_connection_file()
        process = launcher.launch_kernel(
            Path(kernel.connection_file), kernel.log_file, {STAGE_VARIABLE: stage_name}
        )
        cleanup.callback(process.kill)
        kernel.provisioner = provisioner = LocalProvisioner()
        provisioner.process = process  # type: ignore[assignment]
        try:
            yield kernel
        finally:
            if kernel.open_client:
                kernel.open_client.stop_channels()
