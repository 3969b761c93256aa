"""Loading a dataset into a workspace. No id and no path is passed on to the notebooks."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from evtlib.pipeline.attachments import copy_logo, resolve_profile
from evtlib.pipeline.cache import NO_CACHE, Cache
from evtlib.pipeline.dataset import Dataset, derive_name
from evtlib.pipeline.redaction import Redactor
from evtlib.pipeline.stages import JobType
from evtlib.pipeline.workspace import Workspace
from evtlib.scores.summary.model import InputFile
from evtlib.settings.schema import Settings


@dataclass(frozen=True)
class Inputs:
    """`ids` maps each code to its id. `uncoded_ids` are the other ids that the files contain."""

    settings: Settings
    files: list[InputFile]
    ids: dict[str, str]
    uncoded_ids: Collection[str] = ()


@dataclass(frozen=True)
class LoaderContext:
    """`software_digest` covers the library and the packages; `scheduler` is a Dask address."""

    cache: Cache = NO_CACHE
    software_digest: str = ""
    scheduler: str | None = None


def load_inputs(
    job_type: JobType, dataset: Dataset, workspace: Workspace, context: LoaderContext
) -> Inputs:
    """Write the job's data and redacted settings to `workspace`."""
    dataset = replace(dataset, settings=resolve_profile(dataset.settings))
    if logo := dataset.settings.description.logo:
        copy_logo(logo, workspace.data)
    loader = import_module(f"evtlib.pipeline.loaders.{job_type.input_kind}")
    inputs = loader.load_data(dataset, workspace, context)
    redactor = Redactor(inputs.ids, inputs.uncoded_ids)
    files = redactor.redact_files(inputs.files)
    redactor.redact_data(workspace.data)
    settings = redactor.redact_settings(inputs.settings)
    workspace.write_settings(settings)
    workspace.issue_date.write_text(datetime.now(UTC).date().isoformat())
    return Inputs(settings, files, redactor.ids, inputs.uncoded_ids)


def redact_dataset_name(name: str, inputs: Inputs) -> str:
    """Return `name` or, if it contains an id, the redacted name of the first input file."""
    if Redactor(inputs.ids, inputs.uncoded_ids).contains_id(name):
        return derive_name(Path(inputs.files[0].name))
    return name
