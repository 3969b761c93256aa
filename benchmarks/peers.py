"""The peers, in environments of their own under .work/peers. They are not dependencies."""

import inspect
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.timing import Timing

ROOT = Path(__file__).resolve().parents[1]
PEER_DIRECTORY = ROOT / ".work" / "peers"
PYTHON = PEER_DIRECTORY / "python" / "bin" / "python"
RSCRIPT = PEER_DIRECTORY / "r" / "bin" / "Rscript"
# Later releases of lir have another API, and need a newer Python.
PYTHON_PEERS = ["scipy", "pyextremes", "lir==1.3.*", "llreval", "scikit-learn"]
R_PEERS = ["r-base", "r-evd", "r-eva"]
SINGLE_THREAD_ENVIRONMENT = os.environ | {
    "OPENBLAS_NUM_THREADS": "1"
}  # idle threads would count as CPU time
_MISSING_PEER_STATUS = 77  # the exit status of a script whose peer is not installed

_PYTHON_SCRIPT = """
import json, sys, numpy as np
sys.path.append({root!r})
from benchmarks.timing import time_call
{source}
arrays = list(np.load("arrays.npz").values())
try:
    seconds, answer = time_call(lambda: {name}(*arrays))
except ModuleNotFoundError:
    sys.exit({missing})
print(json.dumps([seconds, np.asarray(answer).tolist()]))
"""

_R_SCRIPT = """
if (!suppressMessages(require({package}))) quit(status = {missing})
for (name in Sys.glob("*.f64"))
  assign(sub(".f64$", "", name), readBin(name, "double", file.size(name) / 8))
work <- function() {{ {code} }}
cpu <- function(repeats) {{
  sum(system.time(for (i in 1:repeats) answer <<- work())[1:2]) / repeats
}}
first <- cpu(1)
repeats <- ceiling(0.1 / max(first, 0.001))  # R's clock counts whole milliseconds
seconds <- min(first, replicate(if (first < 1) 5 else 1, cpu(repeats)))
cat(sprintf("\\n[%.17g, [%s]]", seconds, paste(sprintf("%.17g", answer), collapse = ",")))
"""


def install_peers() -> None:
    """Install the available peers. One that cannot is later named as missing."""
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if not PYTHON.exists():
        subprocess.run(
            [*uv, "venv", "--python", sys.executable, PEER_DIRECTORY / "python"], check=False
        )
    for peer in PYTHON_PEERS:
        subprocess.run([*uv, "pip", "install", "--python", PYTHON, peer], check=False)
    conda = shutil.which("micromamba") or shutil.which("conda")
    if conda and not RSCRIPT.exists():
        options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
        subprocess.run(
            [conda, "create", *options, "--prefix", PEER_DIRECTORY / "r", *R_PEERS], check=False
        )


def time_in_python(function: Callable[..., Any], *arrays: ArrayLike) -> Timing | None:
    """Time `function(*arrays)` among the peers, or give None if it imports a missing one.

    Only the function's own source is run there, so it must hold its imports (`np` is given).
    """
    script = _PYTHON_SCRIPT.format(
        root=str(ROOT),
        source=inspect.getsource(function),
        name=function.__name__,
        missing=_MISSING_PEER_STATUS,
    )
    with tempfile.TemporaryDirectory() as directory:
        np.savez(Path(directory, "arrays.npz"), *arrays)
        return _run_script(PYTHON, script, directory)


def time_in_r(package: str, code: str, **vectors: ArrayLike) -> Timing | None:
    """Time R `code`, which sees `vectors` by name and gives numbers. Start-up is not counted."""
    with tempfile.TemporaryDirectory() as directory:
        for name, values in vectors.items():
            np.asarray(values, dtype=float).tofile(Path(directory, f"{name}.f64"))
        return _run_script(
            RSCRIPT,
            _R_SCRIPT.format(package=package, code=code, missing=_MISSING_PEER_STATUS),
            directory,
        )


def _run_script(program: Path, script: str, directory: str) -> Timing | None:
    if not program.exists():
        return None
    Path(directory, "script").write_text(script, encoding="utf-8")
    process = subprocess.run(
        [program, "script"],
        cwd=directory,
        env=SINGLE_THREAD_ENVIRONMENT,
        capture_output=True,
        text=True,
    )
    if process.returncode == _MISSING_PEER_STATUS:
        return None
    if process.returncode:
        raise SystemExit(f"a peer failed:\n{process.stderr}")
    return Timing(*json.loads(process.stdout.splitlines()[-1]))
