"""The input of a validation: a development set and perhaps a test set, of one system or more."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from evtlib.comparison.alignment import align_scores
from evtlib.comparison.sample import sample_aligned_scores
from evtlib.core.errors import InputError
from evtlib.pipeline.dataset import Dataset
from evtlib.pipeline.inputs import Inputs, LoaderContext
from evtlib.pipeline.loaders.scores import write_summary
from evtlib.pipeline.loaders.systems import list_system_files, list_system_ids, read_systems
from evtlib.pipeline.validation_data import INDEX_FILE, SET_DIRECTORIES, TABLE_FILE, SetIndex
from evtlib.pipeline.workspace import Workspace
from evtlib.report.validation_results import ScoreSet
from evtlib.scores.condition_labels import encode_conditions, select_condition_columns
from evtlib.scores.layouts import open_source
from evtlib.scores.layouts.batches import EXTRA_PREFIX
from evtlib.scores.summary.cells import MAX_CONDITIONS
from evtlib.scores.summary.grouping import CONDITION_NAMES
from evtlib.scores.summary.model import InputFile, Reading, Summary
from evtlib.scores.titles import find_column, normalise_text
from evtlib.settings.schema import Settings
from evtlib.settings.scores import ScoreOptions


@dataclass(frozen=True)
class _StoredSet:
    description: ScoreSet
    files: list[InputFile]
    subjects: set[str]
    ids: dict[str, str] = field(default_factory=dict)
    uncoded_ids: set[str] = field(default_factory=set)
    condition_labels: list[str] = field(default_factory=list)


def load_data(dataset: Dataset, workspace: Workspace, context: LoaderContext) -> Inputs:
    settings, location = dataset.settings, dataset.settings_file or dataset.name
    if conflict := _find_conflict(settings):
        raise InputError(f"{location}: {conflict}")
    write_set = _write_systems if settings.systems else _write_scores
    directories = [workspace.data / name for name in SET_DIRECTORIES]
    sets = [development := write_set(dataset, directories[0], context)]
    columns = development.description.condition_columns
    if settings.validation.max_condition_cllr and not columns:
        raise InputError(
            f"{location}: validation.max_condition_cllr is set, but the scores have no conditions. "
            "Name their columns in groups.conditions"
        )
    if options := settings.lr.other_scores:
        test_dataset = replace(dataset, settings=_derive_test_settings(settings, options, sets[0]))
        sets.append(_check_test_set(write_set(test_dataset, directories[1], context), development))
    index = SetIndex([s.description for s in sets], [s.condition_labels for s in sets])
    (workspace.data / INDEX_FILE).write_text(index.to_json(), encoding="utf-8")
    files = [file for stored in sets for file in stored.files]
    uncoded_ids = {*development.uncoded_ids}
    for stored in sets[1:]:
        uncoded_ids |= {*stored.ids.values(), *stored.uncoded_ids}
    return Inputs(settings.model_copy(update={"case": None}), files, development.ids, uncoded_ids)


def _find_conflict(settings: Settings) -> str | None:
    """Return why a setting that bears on the validation cannot be used, if one cannot."""
    given_as, test_set = settings.validation.given_as, settings.lr.other_scores
    if not settings.lr.enabled:
        return "lr.enabled = false leaves nothing to validate: remove it"
    if given_as and (settings.lr.method or settings.systems):
        return (
            "validation.given_as takes LRs as they are, so lr.method and [[systems]] do not apply. "
            "Remove those, or remove given_as to calibrate the values as scores"
        )
    if given_as and any(o and o.direction == "distance" for o in (settings.scores, test_set)):
        return 'validation.given_as takes LRs, which cannot have direction = "distance"'
    if test_set and any(system.file for system in settings.systems):
        return (
            "lr.other_scores is one table, so with a test set each of [[systems]] must be a "
            "column, not a file. Put each set's systems into one table"
        )
    return None


def _derive_test_settings(
    settings: Settings, options: ScoreOptions, development: _StoredSet
) -> Settings:
    """Read the test set with the development set's score column, failure codes and conditions."""
    main, declared = settings.scores, options.model_fields_set
    inherited = {key: getattr(main, key) for key in ("metric", "failure_codes", "direction")}
    if options.columns.score is None and isinstance(main.columns.score, str):
        inherited["columns"] = options.columns.model_copy(update={"score": main.columns.score})
        declared = declared - {"columns"}
    options = options.model_copy(update={k: v for k, v in inherited.items() if k not in declared})
    first = settings.systems[0].resolve_options(options) if settings.systems else options
    titles, columns = open_source(first).other_columns, development.description.condition_columns
    has_columns = all(find_column(name, titles) for name in columns)
    groups = settings.groups.model_copy(update={"conditions": columns if has_columns else []})
    return settings.model_copy(update={"scores": options, "groups": groups, "exclude": []})


def _check_test_set(test: _StoredSet, development: _StoredSet) -> _StoredSet:
    pairs = zip(test.description.readings, development.description.readings, strict=True)
    for reading, original in pairs:
        name = reading.files[0].name
        if {f.sha256 for f in reading.files} == {f.sha256 for f in original.files} and (
            reading.notes == original.notes
        ):
            raise InputError(f"{name}: the test set is the development set. Give other scores")
        if (reading.direction, reading.metric) != (original.direction, original.metric):
            raise InputError(
                f"{name}: the test set's scores are a {reading.metric or reading.direction} and "
                f"the development set's a {original.metric or original.direction}. Both must come "
                "from the same matcher"
            )
    shared_count = len(test.subjects & development.subjects)
    return replace(test, description=replace(test.description, shared_subjects=shared_count))


def _write_scores(dataset: Dataset, directory: Path, context: LoaderContext) -> _StoredSet:
    settings, options = dataset.settings, dataset.settings.scores
    if settings.validation.given_as:  # a tie at a bound of the LRs is no failure code
        options = options.model_copy(
            update={
                "direction": "similarity",
                "failure_codes": options.failure_codes or [],
                "self_comparisons": options.self_comparisons or "keep",
            }
        )
    groups = settings.groups
    if groups.person or not groups.attributes:  # strata and visits concern the FMR alone
        groups = groups.model_copy(update={"strata": [], "factors": [], "visit": None})
    ids, files = write_summary(options, directory, context, groups=groups, exclude=settings.exclude)
    summary = Summary.load(directory)
    reading = summary.reading
    infinite_count = sum(item.rows for item in reading.set_aside if item.reason == "infinite")
    if settings.validation.given_as and infinite_count:
        raise InputError(
            f"{files[0].name}: {infinite_count:,} LRs are infinite or 0, and leaving them out "
            "could hide misleading evidence. Replace them by the limits that the system reports"
        )
    counts = summary.used.mated.total, summary.used.nonmated.total
    subjects = {name for code, name in ids.items() if code.startswith("S")}
    constants = _find_constant_conditions(options, reading, groups.conditions)
    description = ScoreSet([reading], *counts, summary.conditions, constant_conditions=constants)
    return _StoredSet(description, files, subjects, ids)


def _find_constant_conditions(
    options: ScoreOptions, reading: Reading, declared: list[str] | None
) -> dict[str, str]:
    """Return the value of each declared or usual condition column that has only one."""
    columns = reading.other_columns
    names = {title: title for title in columns if normalise_text(title) in CONDITION_NAMES}
    names |= {title: name for name in declared or () if (title := find_column(name, columns))}
    if not names:
        return {}
    values: dict[str, dict[str, str]] = {title: {} for title in names}
    for batch in (b for part in open_source(options).parts for b in part.iter_batches([*names])):
        is_used = batch["rejection"].to_numpy() == 0 if "rejection" in batch.column_names else ...
        for title, spellings in values.items():
            column = batch[EXTRA_PREFIX + title]
            texts = column.dictionary.take(np.unique(column.indices.to_numpy()[is_used]))
            spellings.update({normalise_text(text): text.strip() for text in texts.to_pylist()})
        if not (values := {title: texts for title, texts in values.items() if len(texts) < 2}):
            break
    return {names[t]: text for t, texts in values.items() for text in texts.values() if text}


def _write_systems(dataset: Dataset, directory: Path, context: LoaderContext) -> _StoredSet:
    """Store a weighted sample of the comparisons that every system scored, in the files' units."""
    systems = read_systems(dataset)
    aligned = align_scores(systems)
    sample, first = sample_aligned_scores(aligned), next(iter(systems.values()))
    rows = sample.rows.rename(columns={"ref": "ref_subject", "probe": "probe_subject"})
    if aligned.subjects is None:
        rows = rows.drop(columns=["ref_subject", "probe_subject"])
    for index, scores in enumerate(systems.values()):
        rows[f"score_{index}"] = rows[f"score_{index}"] * scores.reading.sign + 0.0
    columns = select_condition_columns(first, dataset.settings.groups.conditions)
    labels: list[str] = []
    if columns:
        codes, labels = encode_conditions({name: first.get_codes(t) for name, t in columns.items()})
        if len(labels) > MAX_CONDITIONS:
            raise InputError(
                f"the columns {', '.join(columns)} give more than {MAX_CONDITIONS} conditions. "
                "Name fewer in groups.conditions"
            )
        rows["condition"] = codes[aligned.rows][sample.indices]
    directory.mkdir(parents=True, exist_ok=True)
    rows.to_parquet(directory / TABLE_FILE, index=False)
    mated_count = int(np.count_nonzero(aligned.is_mated))
    readings = [scores.reading for scores in systems.values()]
    settings, counts = dataset.settings, (mated_count, len(aligned.is_mated) - mated_count)
    options = settings.systems[0].resolve_options(settings.scores)
    constants = _find_constant_conditions(options, first.reading, settings.groups.conditions)
    description = ScoreSet(readings, *counts, [*columns], constant_conditions=constants)
    files, subjects = list_system_files(systems), set(aligned.subject_ids)
    return _StoredSet(description, files, subjects, {}, list_system_ids(systems), labels)
