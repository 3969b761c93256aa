"""A lab: the persistent workspaces in which JupyterLab's notebooks work on one dataset.

They are derived from the settings file and the score files, and are refreshed when those change.
Reports never read or write them.
"""

import glob
import json
import os
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from evtlib.core.errors import InputError
from evtlib.core.files import (
    copy_directory,
    create_staging_directory,
    hash_directory,
    hash_values,
    remove_directory,
    replace_text,
)
from evtlib.pipeline.cache import WORK_DISK_ADVICE
from evtlib.pipeline.dataset import Dataset, open_dataset
from evtlib.pipeline.runner import PreparedRun, Runner
from evtlib.pipeline.snapshot import NOTEBOOKS
from evtlib.pipeline.stages import JOB_TYPES, Job, StageSpec, find_stage, load_job
from evtlib.pipeline.workspace import (
    PROVENANCE_FILE,
    Workspace,
    convert_disk_errors,
    read_settings_log,
)
from evtlib.settings.toml_file import map_paths

LAB_VARIABLE = "EVTLIB_LAB"  # in JupyterLab's kernels: the lab's dataset and directories, as JSON


@dataclass(frozen=True)
class Provenance:
    """What a stage's output was computed from. `trial` has the choices that are not recorded."""

    data_digest: str
    dependency_digests: dict[str, str]
    settings: dict[str, Any]  # the top-level keys that the stage read
    trial: dict[str, Any]

    def select_settings(self, keys: Collection[str]) -> Self:
        return replace(self, settings={k: v for k, v in self.settings.items() if k in keys})

    def write(self, stage_directory: Path) -> None:
        replace_text(stage_directory / PROVENANCE_FILE, json.dumps(asdict(self)))

    @classmethod
    def read(cls, stage_directory: Path) -> Self | None:
        path = stage_directory / PROVENANCE_FILE
        return cls(**json.loads(path.read_bytes())) if path.exists() else None


@dataclass(frozen=True)
class Lab:
    runner: Runner
    dataset: Dataset

    @property
    def work_directory(self) -> Path:
        assert self.runner.work
        return self.runner.work

    @property
    def identity(self) -> str:
        return f"{self.dataset.name}-{hash_values(self.dataset.arguments)[:8]}"

    def get_workspace(self, job: Job) -> Workspace:
        return Workspace(self.work_directory / "datasets" / self.identity / job.type.input_kind)

    def load_default_job(self) -> Job:
        settings = self.dataset.settings
        names = (t.name for t in JOB_TYPES.values() if getattr(settings, t.settings_table, None))
        return load_job(next(names, "report"), self.runner.notebooks)

    def get_environment_variables(self) -> dict[str, str]:
        """Return the variables with which `find_lab` finds this lab."""
        description = {
            "arguments": self.dataset.arguments,
            "notebooks": self.runner.notebooks.absolute(),
            "work": self.work_directory.absolute(),
            "scheduler": self.runner.scheduler,
            "cell_timeout": self.runner.cell_timeout,
        }
        return {LAB_VARIABLE: json.dumps(description, default=str)}

    def reload_dataset(self) -> "Lab":
        return Lab(self.runner, open_dataset(*self.dataset.arguments))

    def run_stage(self, name: str) -> Path:
        """Run the stage `name` and its dependencies, and return its directory."""
        job, _ = find_stage(name, self.runner.notebooks)
        self.run_stages(job, job.select_stages(name))
        return self.get_workspace(job).get_stage_directory(name)

    def run_stages(self, job: Job, stages: Sequence[StageSpec] | None = None) -> None:
        """Run `stages`, by default all, as a report would. This discards their trials."""
        with self.lock_workspace(job):
            self._update_workspace(job, stages or job.stages, keep_current=False)

    def refresh_stages(self, job: Job, stages: Sequence[StageSpec]) -> None:
        """Load the inputs if they have changed, and run those of `stages` that are stale.

        The caller holds the workspace's lock.
        """
        workspace = self.get_workspace(job)
        state = self._read_state(workspace)
        has_current_inputs = state.get("input_stamp") == self._compute_input_stamp()
        if not has_current_inputs or self._find_stale_stages(workspace, stages):
            self._update_workspace(job, stages, keep_current=True)

    def lock_workspace(self, job: Job) -> FileLock:
        root = self.get_workspace(job).root
        with convert_disk_errors(self.work_directory, WORK_DISK_ADVICE):
            root.mkdir(parents=True, exist_ok=True)
        return FileLock(root / "lock")

    def compute_provenance(self, workspace: Workspace, stage: StageSpec) -> Provenance:
        """Return the provenance of a stage that is run now and reads all the settings."""
        return Provenance(
            self._read_state(workspace)["data_digest"],
            {name: workspace.hash_stage_output(name) for name in stage.needs},
            json.loads(workspace.settings.read_bytes()),
            trial={},
        )

    def _update_workspace(self, job: Job, stages: Sequence[StageSpec], keep_current: bool) -> None:
        workspace = self.get_workspace(job)
        input_stamp = self._compute_input_stamp()  # before the files are read
        with self.runner.prepare_run(job, self.dataset) as run:
            with convert_disk_errors(self.work_directory, WORK_DISK_ADVICE):
                self._install_inputs(run, workspace, input_stamp)
            stale = self._find_stale_stages(workspace, stages) if keep_current else stages
            for name in [stage.name for stage in stages if stage not in stale]:
                copy_directory(
                    workspace.get_stage_directory(name), run.workspace.get_stage_directory(name)
                )
            try:
                run.scheduler.run_stages(stale)
            finally:  # after a failure too, so that the analyst can inspect the output
                with convert_disk_errors(self.work_directory, WORK_DISK_ADVICE):
                    for stage in stale:
                        self._install_output(run, workspace, stage)

    def _install_inputs(self, run: PreparedRun, workspace: Workspace, input_stamp: str) -> None:
        data_digest = hash_values(hash_directory(run.workspace.data))
        if data_digest != self._read_state(workspace).get("data_digest"):
            _get_state_file(workspace).unlink(missing_ok=True)
            _replace_directory(run.workspace.data, workspace.data)
        replace_text(workspace.settings, run.workspace.settings.read_text("utf-8"))
        replace_text(workspace.issue_date, run.workspace.issue_date.read_text())
        state = {"input_stamp": input_stamp, "data_digest": data_digest}
        replace_text(_get_state_file(workspace), json.dumps(state))

    def _install_output(self, run: PreparedRun, workspace: Workspace, stage: StageSpec) -> None:
        source = run.workspace.get_stage_directory(stage.name)
        target = workspace.get_stage_directory(stage.name)
        if not source.exists():
            remove_directory(target)
            return
        _replace_directory(source, target)
        if (source / f"{stage.name}.html").exists():  # only a stage that succeeded is exported
            keys = {stage.settings_table, *read_settings_log(source)}
            self.compute_provenance(workspace, stage).select_settings(keys).write(target)

    def _find_stale_stages(
        self, workspace: Workspace, stages: Sequence[StageSpec]
    ) -> list[StageSpec]:
        stale: dict[str, StageSpec] = {}
        for stage in stages:
            stored = Provenance.read(workspace.get_stage_directory(stage.name))
            if not stored or stale.keys() & stage.needs:
                stale[stage.name] = stage
                continue
            current = self.compute_provenance(workspace, stage)
            if (
                stored.data_digest != current.data_digest
                or stored.dependency_digests != current.dependency_digests
                or any(current.settings.get(key) != stored.settings[key] for key in stored.settings)
            ):
                stale[stage.name] = stage
        return list(stale.values())

    def _read_state(self, workspace: Workspace) -> dict[str, str]:
        path = _get_state_file(workspace)
        return json.loads(path.read_bytes()) if path.exists() else {}

    def _compute_input_stamp(self) -> str:
        """Return a digest of the settings and of the status of every file that they name."""
        statuses = {}

        def record_status(path: Path) -> Path:
            path = path.resolve()
            matches = [path, *map(Path, glob.glob(str(path), recursive=True))]  # noqa: PTH207
            for file in (file for match in matches for file in [match, *match.rglob("*")]):
                if file.is_file():
                    status = file.stat()  # a program can restore mtime, but not ctime
                    statuses[str(file)] = status.st_size, status.st_mtime_ns, status.st_ctime_ns
            return path

        settings = map_paths(self.dataset.settings, record_status)
        return hash_values(settings.model_dump(mode="json"), statuses)


def find_lab(stage_name: str) -> tuple[Lab, Job]:
    """Return the lab that `evtlib lab` opened, and the stage's job.

    In a JupyterLab that was started otherwise, the dataset is the job's example in data/.
    """
    if LAB_VARIABLE not in os.environ:
        parents = (Path.cwd(), *Path.cwd().parents)
        root = next((path for path in parents if (path / "notebooks").is_dir()), Path.cwd())
        notebooks = root / "notebooks" if (root / "notebooks").is_dir() else NOTEBOOKS
        job, _ = find_stage(stage_name, notebooks)
        return _open_example(Runner(notebooks, root / ".work"), root / "data", job), job

    options = json.loads(os.environ[LAB_VARIABLE])
    first, second, overrides = options.pop("arguments")
    runner = Runner(Path(options.pop("notebooks")), Path(options.pop("work")), **options)
    job, _ = find_stage(stage_name, runner.notebooks)
    return Lab(runner, open_dataset(Path(first), second and Path(second), overrides)), job


def _open_example(runner: Runner, data_directory: Path, job: Job) -> Lab:
    settings_file = data_directory / job.type.example / "evaluation.toml"
    if not settings_file.with_name("scores.parquet").exists():
        raise InputError(
            "no dataset is open: start JupyterLab with `make lab DATASET=name`, "
            f"or `make lab DATASET={job.type.example}` for the example"
        )
    return Lab(runner, open_dataset(settings_file, None, {}))


def _get_state_file(workspace: Workspace) -> Path:
    return workspace.root / "state.json"


def _replace_directory(source: Path, target: Path) -> None:
    with create_staging_directory(target.parent) as staging:
        copy_directory(source, staging / "new")
        if target.exists():
            target.rename(staging / "old")
        (staging / "new").rename(target)
