"""Reading the scores that a validated calibration is applied to. They need no labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from evtlib.core.errors import InputError
from evtlib.pipeline.dataset import derive_name
from evtlib.report.validation_results import ValidationResults
from evtlib.scores.layouts.batches import EXTRA_PREFIX, ID_COLUMNS, Source
from evtlib.scores.layouts.conversion import compare_text
from evtlib.scores.layouts.unlabelled import open_unlabelled
from evtlib.scores.summary.model import Reading
from evtlib.settings.compare import SystemSettings
from evtlib.settings.schema import Settings
from evtlib.settings.scores import ScoreOptions

MAX_BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class SystemInput:
    """One system's scores. `failure_codes` has those of the validation too."""

    source: Source
    failure_codes: list[float]


def open_systems(
    settings: Settings, files: list[Path], results: ValidationResults
) -> list[SystemInput]:
    """Open the scores of each system that the validation names, in its order."""
    scale = settings.lr.verbal_scale
    if settings.exclude or (scale and scale != results.settings.lr.verbal_scale):
        raise InputError(
            "[[exclude]] and lr.verbal_scale cannot be applied: every score gets a row, in the "
            "verbal scale of the validation. Remove them"
        )
    readings, validated = results.development_set.readings, results.settings
    if not results.fusion:
        if settings.systems:
            raise InputError("[[systems]] cannot be applied: this calibration is of one system")
        return [_open_system(settings.scores, validated.scores.columns.score, readings[0])]
    systems = _match_systems(settings.systems, files, validated.systems)
    return [
        _open_system(system.resolve_options(settings.scores), original.column, reading)
        for system, original, reading in zip(systems, validated.systems, readings, strict=True)
    ]


def _match_systems(
    declared: list[SystemSettings], files: list[Path], validated: list[SystemSettings]
) -> list[SystemSettings]:
    """Return the settings of each validated system: by name if the names agree, else by order."""
    names = [system.name for system in validated]
    if not declared and len(files) == 1:
        return [SystemSettings(name=s.name, column=s.column or s.name) for s in validated]
    given = declared or [SystemSettings(name=derive_name(path)[:80], file=path) for path in files]
    if sorted(system.name for system in given) == sorted(names):
        return sorted(given, key=lambda system: names.index(system.name))
    is_misplaced = any(s.name in names and s.name != n for s, n in zip(given, names, strict=False))
    if declared or is_misplaced or len(given) != len(names):
        raise InputError(
            f"this calibration fuses {', '.join(names)}. Give a file for each in that order, one "
            "table with a column for each, or [[systems]] with those names"
        )
    return given


def _open_system(options: ScoreOptions, column: str | int | None, reading: Reading) -> SystemInput:
    """`column` and `reading` are the validation's, and supply the defaults."""
    if options.columns.score is None and isinstance(column, str) and options.layout != "matrix":
        # Another column might hold another matcher's scores, so it is never chosen unasked.
        columns = options.columns.model_copy(update={"score": column})
        options = options.model_copy(update={"columns": columns})
    source = open_unlabelled(options)
    direction = options.direction or source.direction or reading.direction
    metric = options.metric or reading.metric
    if direction != reading.direction or (reading.metric and metric != reading.metric):
        raise InputError(
            f"{source.name}: these scores are a {options.metric or direction}, and the "
            f"calibration takes a {reading.metric or reading.direction}. If the score column's "
            f"name misleads, set --direction {reading.direction}"
        )
    return SystemInput(source, [*reading.failure_codes, *(options.failure_codes or ())])


def iter_aligned_batches(sources: Sequence[Source]) -> Iterator[list[pa.RecordBatch]]:
    """Yield the same rows of every source. The first has all of its file's other columns."""
    streams = [
        _iter_batches(source, _list_id_titles(source) if index else source.other_columns)
        for index, source in enumerate(sources)
    ]
    pending, start = [next(stream, None) for stream in streams], 0
    while len(batches := [batch for batch in pending if batch is not None]) == len(sources):
        size = min(MAX_BATCH_ROWS, *map(len, batches))
        heads = [batch.slice(0, size) for batch in batches]
        for source, head in zip(sources[1:], heads[1:], strict=True):
            _check_same_ids(_get_ids(sources[0], heads[0]), _get_ids(source, head), source, start)
        yield heads
        start += size
        pending = [
            batch.slice(size) if len(batch) > size else next(stream, None)
            for batch, stream in zip(batches, streams, strict=True)
        ]
    if batches:
        name = next(s.name for s, batch in zip(sources, pending, strict=True) if batch is None)
        raise InputError(f"{name} ends after {start:,} rows, and another system's file has more")


def _iter_batches(source: Source, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
    return (batch for part in source.parts for batch in part.iter_batches(columns) if len(batch))


def _list_id_titles(source: Source) -> list[str]:
    titles = [title for role, title in source.roles.items() if role.startswith(("ref", "probe"))]
    return [title for title in dict.fromkeys(titles) if title in source.other_columns]


def _get_ids(source: Source, batch: pa.RecordBatch) -> dict[str, pa.Array]:
    """Return the id columns by role."""
    names = {role: role for role in ID_COLUMNS if role in batch.column_names}
    titles = _list_id_titles(source)
    names |= {role: EXTRA_PREFIX + t for role, t in source.roles.items() if t in titles}
    return {role: batch[name] for role, name in names.items()}


def _check_same_ids(
    first: dict[str, pa.Array], other: dict[str, pa.Array], source: Source, start: int
) -> None:
    if not (roles := sorted(first.keys() & other.keys())) and first and other:
        raise InputError(f"{source.name}: its id columns differ from the first system's")
    for role in roles:
        if not (is_equal := compare_text(first[role], other[role])).all():
            index = int(is_equal.argmin())
            expected, found = (ids[role][index].as_py() for ids in (first, other))
            raise InputError(
                f"{source.name}, row {start + index + 1:,}: the id is {found!r}, but {expected!r} "
                "for the first system. The files must have the same comparisons in the same order"
            )
