"""Running stages concurrently in dependency order, and restoring unchanged ones from the cache."""

import json
import os
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from evtlib.core.errors import InputError
from evtlib.core.files import hash_directory, hash_values
from evtlib.pipeline.cache import NO_CACHE, Cache
from evtlib.pipeline.launcher import KernelLauncher, start_launcher
from evtlib.pipeline.progress import print_progress
from evtlib.pipeline.snapshot import SourceSnapshot, get_environment
from evtlib.pipeline.stages import StageSpec
from evtlib.pipeline.workspace import Workspace, read_settings_log

# jsonschema would spend over a second compiling this optional grammar, which notebooks do not use.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]

DEFAULT_CELL_TIMEOUT = 1800  # seconds
_MAX_KERNELS = min(max(os.cpu_count() or 1, 2), 4)  # each needs up to 300 MB

Parameters = Mapping[str, Mapping[str, Any]]  # by stage, then by name


@dataclass(frozen=True)
class StageRun:
    name: str
    seconds: float | None  # None if the output was restored from the cache


def run_stages(
    stages: Sequence[StageSpec],
    workspace: Workspace,
    source: SourceSnapshot,
    parameters: Parameters | None = None,
    cell_timeout: int = DEFAULT_CELL_TIMEOUT,
) -> list[StageRun]:
    """Run `stages` with no cache. `workspace` and `source` may be those of any release."""
    with start_launcher(workspace.root, source.root) as launcher:
        scheduler = StageScheduler(workspace, source, launcher, NO_CACHE, cell_timeout, parameters)
        return scheduler.run_stages(stages)


class StageScheduler:
    """`parameters` overrides those that the stages declare. The settings are not validated."""

    def __init__(
        self,
        workspace: Workspace,
        source: SourceSnapshot,
        launcher: KernelLauncher,
        cache: Cache,
        cell_timeout: int,
        parameters: Parameters | None = None,
    ) -> None:
        self._workspace, self._source, self._launcher = workspace, source, launcher
        self._cache, self._cell_timeout = cache, cell_timeout
        self._parameters = parameters or {}
        self._settings = json.loads(workspace.settings.read_bytes())
        self._input_digest = hash_values(hash_directory(workspace.data), get_environment())

    def run_stages(self, stages: Sequence[StageSpec]) -> list[StageRun]:
        """A dependency that is not in `stages` must already have its output in the workspace."""
        specs = {stage.name: stage for stage in stages}
        sorter = TopologicalSorter({name: specs.keys() & specs[name].needs for name in specs})
        sorter.prepare()
        pending: set[Future[StageRun | None]] = set()
        runs: list[StageRun] = []
        with ThreadPoolExecutor(_MAX_KERNELS) as kernels, ThreadPoolExecutor(1) as exporter:
            try:
                while sorter.is_active() or pending:
                    # Stages with higher numbers tend to take longer, so they start first.
                    for name in sorted(sorter.get_ready(), reverse=True):
                        pending.add(kernels.submit(self._run_stage, specs[name]))
                    done, pending = wait(pending, return_when=FIRST_COMPLETED)
                    for run in filter(None, [future.result() for future in done]):
                        runs.append(run)
                        sorter.done(run.name)
                        status = "unchanged" if run.seconds is None else f"done in {run.seconds} s"
                        print_progress(f"[{len(runs)}/{len(specs)}] {run.name}: {status}")
                        if run.seconds is not None:
                            pending.add(exporter.submit(self._store_output, specs[run.name]))
            except BaseException:
                kernels.shutdown(wait=False, cancel_futures=True)
                self._launcher.kill_kernels()
                raise
        return sorted(runs, key=lambda run: run.name)

    def _run_stage(self, stage: StageSpec) -> StageRun:
        directory = self._workspace.get_stage_directory(stage.name)
        for variant, entry in self._cache.list_variants(self._compute_key(stage)).items():
            if variant == self._compute_variant(entry):
                self._cache.restore_entry(entry, directory)
                return StageRun(stage.name, None)

        from evtlib.pipeline.execution import execute_notebook
        from evtlib.pipeline.kernel import start_kernel

        directory.mkdir()
        with start_kernel(self._launcher, stage.name) as kernel:
            start = time.monotonic()
            source = self._source.get_notebook_path(stage.name)
            parameters = self._get_parameters(stage)
            execute_notebook(
                source, directory / source.name, parameters, kernel, self._cell_timeout
            )
        return StageRun(stage.name, round(time.monotonic() - start, 1))

    def _store_output(self, stage: StageSpec) -> None:
        from evtlib.pipeline.html_export import export_html

        directory = self._workspace.get_stage_directory(stage.name)
        export_html(directory / f"{stage.name}.ipynb")
        self._cache.store_entry(
            self._compute_key(stage), self._compute_variant(directory), directory
        )

    def _get_parameters(self, stage: StageSpec) -> dict[str, Any]:
        table = self._settings.get(stage.settings_table) or {}
        if unknown := [key for key in stage.parameters if key not in table]:
            raise InputError(
                f"{stage.name}.ipynb: its metadata declares the parameter {unknown[0]!r}, "
                f"but there is no setting {stage.settings_table}.{unknown[0]}"
            )
        # The kernel's working directory is the workspace, so the notebook needs no absolute path.
        declared = {"workspace": "."} | {key: table[key] for key in stage.parameters}
        return {**declared, **self._parameters.get(stage.name, {})}

    def _compute_key(self, stage: StageSpec) -> str:
        return hash_values(
            self._input_digest,
            self._source.compute_digest(stage.name),
            self._get_parameters(stage),
            {name: self._workspace.hash_stage_output(name) for name in stage.needs},
            self._workspace.issue_date.read_text() if stage.publishes and self._cache.root else "",
        )

    def _compute_variant(self, stage_directory: Path) -> str:
        """Return the digest of the current values of the settings that the stage read."""
        keys = read_settings_log(stage_directory)
        return hash_values({key: self._settings.get(key) for key in keys})[:32]
