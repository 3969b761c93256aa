"""The input of reports and plans: the summary of a score set."""

import json
import re
from pathlib import Path
from typing import Any

from evtlib.core.errors import InputError
from evtlib.core.files import hash_file, hash_values
from evtlib.pipeline.dataset import Dataset
from evtlib.pipeline.inputs import Inputs, LoaderContext
from evtlib.pipeline.progress import print_progress
from evtlib.pipeline.workspace import Workspace
from evtlib.scores.codes import Codes, format_code
from evtlib.scores.layouts import list_input_files
from evtlib.scores.reading import describe_file
from evtlib.scores.summarise import summarise
from evtlib.scores.summary.model import InputFile, Reading, Summary
from evtlib.settings.scores import ScoreOptions


def load_data(dataset: Dataset, workspace: Workspace, context: LoaderContext) -> Inputs:
    settings = dataset.settings
    ids, files = write_summary(
        settings.scores,
        workspace.summary,
        context,
        groups=settings.groups,
        exclude=settings.exclude,
        thresholds=settings.fmr.thresholds,
        positions=settings.rgev.blocks == "file_order",
    )
    other_ids: dict[str, str] = {}
    if other := settings.lr.other_scores:
        other_ids, other_files = write_summary(other, workspace.other_summary, context)
        files += other_files
    return Inputs(settings.model_copy(update={"case": None}), files, ids, other_ids.values())


def write_summary(
    scores: ScoreOptions, directory: Path, context: LoaderContext, **options: Any
) -> tuple[dict[str, str], list[InputFile]]:
    """Summarise `scores`, or restore the cached summary. Return the ids by code, and the files."""
    paths = list_score_files(scores)
    if "groups" in options and options["groups"].attributes:
        paths = [*paths, options["groups"].attributes]
    key = hash_values(context.software_digest, scores, options, [p.absolute() for p in paths])
    entries = context.cache.list_variants(key)
    # With no cache entry the files are hashed while they are read, which saves a pass.
    entry = entries and entries.get(hash_values([hash_file(path) for path in paths]))
    id_file = directory / "ids.json"
    if entry:
        context.cache.restore_entry(entry, directory)
    else:
        summary, codes = summarise(scores, **options, scheduler=context.scheduler, progress=True)
        summary.save(directory)
        id_file.write_text(json.dumps(_index_by_code(codes)))
    reading = Summary.load(directory).reading
    files = reading.files + [describe_file(path) for path in paths[len(reading.files) :]]
    if not entry:
        context.cache.store_entry(key, hash_values([file.sha256 for file in files]), directory)
    ids = json.loads(id_file.read_bytes())
    id_file.unlink()
    print_counts(reading)
    return ids, files


def list_score_files(scores: ScoreOptions) -> list[Path]:
    paths = list_input_files(scores)
    for path in paths:
        if re.search("[\x00-\x1f\ud800-\udfff]", path.name):  # the report must be able to name it
            raise InputError(f"{str(path)!r}: the file's name is not text in UTF-8. Rename it")
    return paths


def print_counts(reading: Reading) -> None:
    counts = f"{reading.nonmated:,} non-mated and {reading.mated:,} mated scores"
    print_progress(f"{reading.files[0].name}: {counts}")


def _index_by_code(codes: Codes) -> dict[str, str]:
    kinds = (("S", codes.subjects), ("R", codes.samples), ("I", codes.instances))
    return {format_code(i, prefix): name for prefix, names in kinds for i, name in enumerate(names)}
