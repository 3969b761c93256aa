"""Jobs and their stages, which are discovered from the notebooks' metadata."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from evtlib.core.errors import InputError

_NUMBERED_NAME = re.compile(r"\d\d_")
_METADATA_TYPES = {
    "job": str,
    "needs": list,
    "settings": str,
    "parameters": list,
    "publishes": bool,
}


class CellInputError(InputError):
    """An InputError that a notebook's cell raised, which can be corrected in JupyterLab."""


@dataclass(frozen=True)
class JobType:
    """`input_kind` names the job's module in `loaders`; `example` is its dataset in data/.

    `evtlib lab` opens the job for a dataset whose settings have `settings_table`.
    """

    name: str
    input_kind: str
    example: str = "demo"
    settings_table: str = ""


JOB_TYPES = {
    job_type.name: job_type
    for job_type in (
        JobType("report", "scores"),
        JobType("plan", "scores"),
        JobType("case", "case", example="demo-case", settings_table="case"),
        JobType("compare", "systems", example="demo-compare", settings_table="systems"),
        JobType("validate", "validation"),
    )
}


@dataclass(frozen=True)
class StageSpec:
    """One notebook. Papermill injects the keys `parameters` of `settings_table`.

    In a `Job`, `needs` has the indirect dependencies too.
    """

    name: str
    needs: tuple[str, ...] = ()
    settings_table: str = ""
    parameters: tuple[str, ...] = ()
    publishes: bool = False


@dataclass(frozen=True)
class Job:
    """`stages` is in topological order. The last stage publishes the report."""

    name: str
    stages: tuple[StageSpec, ...]

    @property
    def type(self) -> JobType:
        return JOB_TYPES[self.name]

    def get_stage(self, name: str) -> StageSpec:
        return next(stage for stage in self.stages if stage.name == name)

    def get_dependencies(self, name: str) -> list[StageSpec]:
        return [stage for stage in self.stages if stage.name in self.get_stage(name).needs]

    def select_stages(self, name: str) -> list[StageSpec]:
        """Return the stage `name` after its dependencies."""
        return [*self.get_dependencies(name), self.get_stage(name)]


def load_job(name: str, notebooks: Path) -> Job:
    """Return the job `name`, with the stages that the directory `notebooks` has for it."""
    return _build_job(name, dict(_read_declarations(notebooks)), notebooks)


def find_stage(name: str, notebooks: Path) -> tuple[Job, StageSpec]:
    """Return the stage `name` and its job."""
    declarations = dict(_read_declarations(notebooks))
    if name not in declarations:
        raise InputError(
            f"there is no stage {name!r}; the stages are {', '.join(declarations)}. "
            f"A new stage is saved as NN_name.ipynb in {notebooks}"
        )
    job = _build_job(declarations[name].get("job", "report"), declarations, notebooks)
    return job, job.get_stage(name)


def _read_declarations(notebooks: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each stage's name and `evtlib` metadata, which a numbered notebook may omit."""
    if not notebooks.is_dir():
        raise InputError(f"{notebooks}: the notebooks directory does not exist")
    for path in sorted(notebooks.glob("[!.]*.ipynb")):
        is_numbered = _NUMBERED_NAME.match(path.name)
        try:
            metadata = json.loads(path.read_bytes())["metadata"].get("evtlib")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            if is_numbered:
                raise InputError(f"{path}: not a valid notebook: {error}") from None
            continue
        if metadata is not None:
            yield path.stem, _validate_metadata(metadata, path)
        elif is_numbered:
            yield path.stem, {}


def _validate_metadata(metadata: Any, path: Path) -> dict[str, Any]:
    if not isinstance(metadata, dict):
        raise InputError(f"{path}: metadata.evtlib must be a JSON object, found {metadata!r}")
    for key, value in metadata.items():
        if key not in _METADATA_TYPES:
            keys = ", ".join(_METADATA_TYPES)
            raise InputError(f"{path}: unknown key metadata.evtlib.{key}; the keys are {keys}")
        if not isinstance(value, _METADATA_TYPES[key]):
            expected = _METADATA_TYPES[key].__name__
            raise InputError(f"{path}: metadata.evtlib.{key} must be a {expected}, found {value!r}")
    if metadata.get("job", "report") not in JOB_TYPES:
        raise InputError(
            f"{path}: unknown job {metadata['job']!r}; the jobs are {', '.join(JOB_TYPES)}"
        )
    if metadata.get("parameters") and not metadata.get("settings"):
        raise InputError(f"{path}: metadata.evtlib.parameters needs settings, their table's name")
    return metadata


def _build_job(job_name: str, declarations: dict[str, dict[str, Any]], notebooks: Path) -> Job:
    members = {
        name: metadata
        for name, metadata in declarations.items()
        if metadata.get("job", "report") == job_name
    }
    publishers = [name for name, metadata in members.items() if metadata.get("publishes")]
    if len(publishers) != 1:
        raise InputError(
            f'{notebooks}: exactly one notebook of the job {job_name!r} must have "publishes": '
            f"true under metadata.evtlib, found {' and '.join(publishers) or 'none'}"
        )
    analyses = [name for name in members if name not in publishers]
    stages = {}
    for name, metadata in members.items():
        needs = list(map(str, metadata.get("needs", [])))
        if unknown := [other for other in needs if other not in members]:
            raise InputError(
                f"{notebooks / name}.ipynb needs {unknown[0]!r}, which is not a stage of the job "
                f"{job_name!r}; its stages are {', '.join(members)}"
            )
        if name in publishers:
            needs += analyses
        elif not metadata:  # it can load every stage with a lower number
            needs = [other for other in analyses if other[:2] < name[:2]]
        table, keys = metadata.get("settings", ""), map(str, metadata.get("parameters", []))
        stages[name] = StageSpec(name, tuple(needs), table, tuple(keys), name in publishers)
    return Job(job_name, _sort_stages(stages, notebooks))


def _sort_stages(stages: dict[str, StageSpec], notebooks: Path) -> tuple[StageSpec, ...]:
    """Return the stages in topological order, with their transitive dependencies."""
    graph = {name: stage.needs for name, stage in stages.items()}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = " needs ".join(reversed(error.args[1]))
        raise InputError(f"{notebooks}: the stages' dependencies form a cycle: {cycle}") from None
    resolved: dict[str, StageSpec] = {}
    for name in order:
        needs = {other for direct in graph[name] for other in (direct, *resolved[direct].needs)}
        resolved[name] = replace(stages[name], needs=tuple(sorted(needs)))
    return tuple(resolved.values())
