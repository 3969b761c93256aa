"""Builds the Reading: what was read, and how it was interpreted."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event

import pyarrow as pa
import pyarrow.compute as pc

from evtlib.core.errors import InputError
from evtlib.scores.cleaning.failures import count_failures
from evtlib.scores.cleaning.log import CleaningLog
from evtlib.scores.cleaning.rules import CleaningRules
from evtlib.scores.embeddings.source import EmbeddingSource
from evtlib.scores.encoding import Encoder
from evtlib.scores.layouts.batches import Source
from evtlib.scores.rows import INSTANCES, SAMPLES, SUBJECTS
from evtlib.scores.summary.model import InputFile, Reading, SetAside

_MIN_COPY_SIZE = 10_000  # bytes; smaller files may be equal by chance


def describe_file(path: Path, stop: Event | None = None) -> InputFile:
    """Return the name, SHA-256 digest and size of a file. Setting `stop` abandons the work."""
    digest, size, block = hashlib.sha256(), 0, memoryview(bytearray(1 << 21))
    with path.open("rb") as file:
        while not (stop and stop.is_set()) and (length := file.readinto(block)):
            digest.update(block[:length])
            size += length
    return InputFile(path.name, digest.hexdigest(), size)


@contextmanager
def hash_in_background(paths: Sequence[Path]) -> Iterator[Callable[[], list[InputFile]]]:
    """Hash the files in a thread, and yield a function that returns their descriptions."""
    stop, stamps = Event(), [_get_stamp(path) for path in paths]

    def get_files() -> list[InputFile]:
        files = [job.result() for job in jobs]
        for path, stamp in zip(paths, stamps, strict=True):
            if _get_stamp(path) != stamp:
                raise InputError(f"{path}: the file changed while it was being read.")
        return files

    with ThreadPoolExecutor(1) as pool:
        jobs = [pool.submit(describe_file, path, stop) for path in paths]
        try:
            yield get_files
        finally:
            stop.set()


def build_reading(
    source: Source,
    files: list[InputFile],
    rules: CleaningRules,
    log: CleaningLog,
    totals: Counter[bool],
    used_keys: Collection[Hashable],
) -> Reading:
    """`totals` counts the used rows by class, and `used_keys` are their keys in `log.ids`."""
    counts = sorted((+log.row_counts).items(), key=lambda item: (item[0][0], str(item[0][1])))
    set_aside = [SetAside(reason, mated, count) for (reason, mated), count in counts]
    if not totals.total():
        raise _build_empty_error(source.name, set_aside)
    if not isinstance(source, EmbeddingSource):  # whose two label files may be equal
        _check_no_copies(files)
    subjects, samples, instances = (
        int((log.ids.sum_counts(columns, used_keys) > 0).sum()) or None
        for columns in (SUBJECTS, SAMPLES, INSTANCES)
    )
    return Reading(
        files=files,
        layout=source.layout,
        roles=source.roles,
        other_columns=source.other_columns,
        notes=[*source.notes, *rules.notes],
        direction=rules.direction,
        direction_from=rules.direction_from,
        rows_read=totals.total() + log.row_counts.total(),
        mated=totals[True],
        nonmated=totals[False],
        set_aside=set_aside,
        failure_codes=list(rules.failure_codes),
        subjects=subjects,
        samples=samples,
        metric=source.metric if isinstance(source, EmbeddingSource) else None,
        failures=count_failures(log),
        instances=instances,
    )


def redact_file_names(reading: Reading, encoder: Encoder) -> Reading:
    """Replace each file name that contains a subject id by a numbered one."""
    texts = [encoder.vocabularies[kind].texts for kind in ("subject", "instance")]
    subjects = pc.utf8_lower(pa.concat_arrays(texts))

    def redact_name(number: int, file: InputFile) -> InputFile:
        stem, *suffixes = file.name.lower().split(".")
        tokens = re.split(r"([\W_])", stem)
        runs = {"".join(tokens[a:b]) for b in range(len(tokens) + 1) for a in range(b)}
        names = pa.array([stem, *(run for run in runs if len(run) > 2)], pa.large_string())
        if pc.is_in(subjects, names).true_count:
            return replace(file, name=".".join([f"file-{number}", *suffixes[-1:]]))
        return file

    return replace(reading, files=[redact_name(*entry) for entry in enumerate(reading.files, 1)])


def _get_stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _build_empty_error(name: str, set_aside: list[SetAside]) -> InputError:
    totals: Counter[str] = Counter()
    for entry in set_aside:
        totals[entry.reason.replace("_", " ")] += entry.rows
    counts = ", ".join(f"{reason}: {count:,}" for reason, count in totals.items())
    cause = f"every row was set aside ({counts})" if counts else "there are no scores in it"
    return InputError(f"{name}: {cause}.")


def _check_no_copies(files: list[InputFile]) -> None:
    """Without ids, nothing else would show that every score was counted twice."""
    by_digest: dict[str, InputFile] = {}
    for file in files:
        first = by_digest.setdefault(file.sha256, file)
        if first is not file and file.size > _MIN_COPY_SIZE:
            raise InputError(f"{file.name}: an exact copy of {first.name}. Leave one of them out.")
