"""Executing one notebook with papermill, and saving it without this machine's paths."""

import logging
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbclient.exceptions import CellTimeoutError
from nbformat import NotebookNode

from evtlib.core.errors import InputError, RunError
from evtlib.pipeline.kernel import Kernel
from evtlib.pipeline.launcher import read_last_log_line
from evtlib.pipeline.stages import CellInputError
from evtlib.pipeline.workspace import DISK_FULL_ERRORS

logging.getLogger("papermill").addHandler(logging.NullHandler())  # failures are raised here

_ANSI_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_START_TIMEOUT = 600  # seconds


def execute_notebook(
    source: Path, target: Path, parameters: dict[str, Any], kernel: Kernel, cell_timeout: int
) -> None:
    """Execute `source` and write it to `target`, even if a cell fails."""
    notebooks: list[NotebookNode] = []
    started_cells: list[NotebookNode] = []
    failure: Exception | None = None
    try:
        papermill.execute_notebook(
            nbformat.read(source, as_version=4),
            None,
            parameters,
            progress_bar=False,
            start_timeout=_START_TIMEOUT,
            execution_timeout=cell_timeout,
            iopub_timeout=cell_timeout,  # the default of 4 s expires on a busy machine
            km=kernel,
            on_notebook_start=lambda notebook: notebooks.append(notebook),
            on_cell_start=lambda cell, cell_index: started_cells.append(cell),
        )
    except (papermill.PapermillExecutionError, CellTimeoutError, RuntimeError) as error:
        failure = error
    if not started_cells:
        cause = read_last_log_line(kernel.log_file)
        raise RunError(f"{source.name}: its kernel did not start: {cause}")
    _write_notebook(notebooks[0], target)
    # Papermill treats sys.exit(0) as success, although the later cells have not run.
    if failure or started_cells[-1].metadata.papermill.exception:
        timeout = cell_timeout if isinstance(failure, CellTimeoutError) else None
        raise _build_cell_error(source.name, started_cells, timeout)


def _build_cell_error(name: str, cells: list[NotebookNode], timeout: int | None) -> Exception:
    """Return the exception for the last of `cells`. `timeout` is given if it was exceeded."""
    cell = cells[-1]
    number = sum("injected-parameters" not in started.metadata.tags for started in cells)
    first_line = cell.source.strip().partition("\n")[0][:60]
    location = f"{name} failed in cell {number} (`{first_line}`)"
    if timeout:
        return RunError(f"{location}: it timed out after {timeout} s. --timeout sets the limit")
    error = next((out for out in cell.get("outputs", []) if out.output_type == "error"), None)
    if not error:
        return RunError(f"{location}: the kernel died, perhaps for lack of memory")
    if error.ename == InputError.__name__:
        return CellInputError(f"{name}, cell {number}: {error.evalue}")
    for code in DISK_FULL_ERRORS:
        if error.evalue.startswith(f"[Errno {code}]"):
            return OSError(code, os.strerror(code))
    frames = re.findall(r"File (\S+:\d+), in", "\n".join(error.traceback))
    return RunError(
        f"{location}: {error.ename}: {error.evalue}"
        + "".join(f" (at {frame})" for frame in frames[-1:])
    )


def _write_notebook(notebook: NotebookNode, path: Path) -> None:
    del notebook.metadata.papermill["input_path"], notebook.metadata.papermill["output_path"]
    pattern = _compile_local_path_pattern()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = nbformat.from_dict(_remove_paths(cell.outputs, pattern))
    path.write_text(nbformat.writes(notebook), encoding="utf-8")


def _compile_local_path_pattern() -> re.Pattern[str]:
    """Match the directories of a path on this machine, such as warnings contain."""
    directories: list[str | Path] = [
        tempfile.gettempdir(),
        Path.home(),
        Path.cwd(),
        sys.prefix,
        sys.base_prefix,
        *sys.path,
    ]
    paths = {form for path in map(Path, directories) for form in (path.absolute(), path.resolve())}
    roots = sorted((str(path) for path in paths if path.name), key=len, reverse=True)
    # The look-behind excludes URLs and base64.
    return re.compile(
        rf"(?:file://|(?<![\w+/]))(?:{'|'.join(map(re.escape, roots))})\b"
        r"(?:[/\\][^\s/\\'\"<>]+(?=[/\\]))*"
    )


def _remove_paths(value: Any, pattern: re.Pattern[str]) -> Any:
    if isinstance(value, dict):
        return {key: _remove_paths(item, pattern) for key, item in value.items()}
    if isinstance(value, list):
        return [_remove_paths(item, pattern) for item in value]
    return pattern.sub("…", _ANSI_COLOUR.sub("", value)) if isinstance(value, str) else value
