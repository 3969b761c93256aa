"""Running a job on a dataset in a private workspace, which no lab and no other run can see."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from evtlib.core.files import hash_values
from evtlib.pipeline.cache import Cache
from evtlib.pipeline.dataset import Dataset
from evtlib.pipeline.inputs import Inputs, LoaderContext, load_inputs
from evtlib.pipeline.launcher import start_launcher
from evtlib.pipeline.scheduler import DEFAULT_CELL_TIMEOUT, StageRun, StageScheduler
from evtlib.pipeline.snapshot import NOTEBOOKS, SourceSnapshot, create_snapshot, get_environment
from evtlib.pipeline.stages import Job, load_job
from evtlib.pipeline.workspace import Workspace, create_scratch_directory


@dataclass(frozen=True)
class PreparedRun:
    workspace: Workspace
    source: SourceSnapshot
    inputs: Inputs
    scheduler: StageScheduler


@dataclass(frozen=True)
class CompletedRun:
    job: Job
    workspace: Workspace
    source: SourceSnapshot
    inputs: Inputs
    stages: list[StageRun]

    @property
    def report_directory(self) -> Path:
        return self.workspace.get_stage_directory(self.job.stages[-1].name)


@dataclass(frozen=True)
class Runner:
    """`work` is the directory of the cache and the labs; `scheduler` is a Dask address."""

    notebooks: Path = NOTEBOOKS
    work: Path | None = None
    scheduler: str | None = None
    cell_timeout: int = DEFAULT_CELL_TIMEOUT

    @contextmanager
    def run_job(self, job_name: str, dataset: Dataset) -> Iterator[CompletedRun]:
        """Run every stage. The workspace is removed on exit."""
        job = load_job(job_name, self.notebooks)
        with self.prepare_run(job, dataset) as run:
            stages = run.scheduler.run_stages(job.stages)
            yield CompletedRun(job, run.workspace, run.source, run.inputs, stages)

    @contextmanager
    def prepare_run(self, job: Job, dataset: Dataset) -> Iterator[PreparedRun]:
        """Snapshot the source, and load the inputs while the kernels' libraries are imported."""
        cache = Cache(self.work / "cache" if self.work else None)
        cache.prune_entries()
        with create_scratch_directory() as scratch:
            workspace = Workspace(scratch / "workspace")
            workspace.root.mkdir()
            source = create_snapshot(job.stages, scratch / "source", self.notebooks)
            with start_launcher(workspace.root, source.root) as launcher:
                software_digest = hash_values(source.compute_digest(), get_environment())
                context = LoaderContext(cache, software_digest, self.scheduler)
                inputs = load_inputs(job.type, dataset, workspace, context)
                scheduler = StageScheduler(workspace, source, launcher, cache, self.cell_timeout)
                yield PreparedRun(workspace, source, inputs, scheduler)
