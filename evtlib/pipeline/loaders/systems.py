"""The input of a comparison: a paired sample of several systems' scores."""

from evtlib.comparison.systems import pair_scores
from evtlib.core.errors import InputError
from evtlib.pipeline.dataset import Dataset
from evtlib.pipeline.inputs import Inputs, LoaderContext
from evtlib.pipeline.loaders.scores import list_score_files, print_counts
from evtlib.pipeline.workspace import Workspace
from evtlib.scores.read import Scores, read_scores
from evtlib.scores.rows import IDS
from evtlib.scores.summary.model import InputFile


def load_data(dataset: Dataset, workspace: Workspace, context: LoaderContext) -> Inputs:
    systems = read_systems(dataset)
    pair_scores(systems).save(workspace.data)
    settings = dataset.settings.model_copy(update={"case": None})
    return Inputs(settings, list_system_files(systems), {}, list_system_ids(systems))


def read_systems(dataset: Dataset) -> dict[str, Scores]:
    """Read the scores of each entry of [[systems]] into memory."""
    settings, location = dataset.settings, dataset.settings_file or dataset.name
    if len(settings.systems) < 2:
        raise InputError(
            f"{location}: at least two systems are needed. Give several score files, repeat "
            "--column, or list them as [[systems]] in the settings"
        )
    if settings.exclude or settings.groups.person or settings.groups.person_pattern:
        raise InputError(
            f"{location}: [[exclude]], groups.person and groups.person_pattern cannot be applied "
            "to several systems: remove them, and edit the score files instead"
        )
    systems = {}
    for system in settings.systems:
        options = system.resolve_options(settings.scores)
        list_score_files(options)
        systems[system.name] = read_scores(options)
        print_counts(systems[system.name].reading)
    return systems


def list_system_files(systems: dict[str, Scores]) -> list[InputFile]:
    return list(dict.fromkeys(file for scores in systems.values() for file in scores.reading.files))


def list_system_ids(systems: dict[str, Scores]) -> set[str]:
    columns = [
        (scores, name) for scores in systems.values() for name in IDS if name in scores.columns
    ]
    return {text for scores, name in columns for text in scores.get_codes(name)[1].to_pylist()}
