"""Gives each embedding its subject and its sample name, and resolves a list of pairs."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.scores.embeddings.files import Columns, VectorTable
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.layouts.files import read_text_table
from evtlib.scores.layouts.vocabulary import parse_label
from evtlib.scores.titles import find_column, find_sample_column, find_subject_column
from evtlib.settings.scores import ScoreOptions

_PLACEHOLDER_LABELS = {"", "-1", "nan", "none", "null", "n/a", "unknown", "distractor"}


@dataclass(frozen=True)
class LabelledVectors:
    vectors: NDArray
    subjects: list[str]
    samples: list[str] | None
    others: Columns
    roles: dict[str, str]


def assign_labels(table: VectorTable, options: ScoreOptions) -> LabelledVectors:
    columns, name = dict(table.columns), table.name
    subject = get_declared_column(options.columns.ref_subject, columns, name)
    sample = get_declared_column(options.columns.ref_sample, columns, name)
    if options.columns.ref_sample is None:
        sample = find_sample_column(title for title in columns if title != subject)
    if not (subject or options.subject_pattern):
        subject = find_subject_column(title for title in columns if title != sample)
    unassigned = [title for title in columns if title not in (subject, sample)]
    unique = [t for t in unassigned if len(set(columns[t])) == len(columns[t])]
    if not sample and options.columns.ref_sample is None and (subject or len(columns) > 1):
        sample = next((title for title in unique if title.isdigit()), None)
    untitled = [title for title in columns if title != sample]
    if not subject and len(untitled) == 1 and re.fullmatch(r"\d*|arr_\d+", untitled[0]):
        subject = untitled[0]
    if options.subject_pattern:
        sample = sample or subject or next(iter(unique), None) or find_subject_column(columns)
        subject = None
    samples = columns.pop(sample) if sample is not None else None
    if options.subject_pattern and samples:
        subjects = [_find_subject(text, options.subject_pattern, name) for text in samples]
    elif subject is not None:
        subjects = columns.pop(subject)
    elif options.all_nonmated:
        subjects = samples or [f"row {n + 1}" for n in range(len(table.vectors))]
    else:
        raise InputError(
            f"{name}: nothing says whose each embedding is. Give a label file as the second input, "
            f"or name the subjects' column (there are: {', '.join(table.columns) or 'none'}) as in "
            f"{format_settings(columns__ref_subject='NAME')}. If the sample names contain the "
            f"subject, set a pattern such as {format_settings(subject_pattern='^([^/]+)/')}."
        )
    for row, label in enumerate(subjects, 1):
        if label.lower() in _PLACEHOLDER_LABELS:
            raise InputError(
                f"{name}, row {row}: the label {label!r} names no subject. Give each such "
                "embedding its subject's label, or remove it."
            )
    if samples:
        (_, repeated), count = Counter(zip(subjects, samples, strict=True)).most_common(1)[0]
        if count > 1:
            raise InputError(
                f"{name}: the sample {repeated!r} has {count} embeddings. If that column does not "
                f"name the samples, set {format_settings(columns__ref_sample='')}."
            )
    roles = {"ref_subject": subject, "ref_sample": sample}
    return LabelledVectors(
        table.vectors, subjects, samples, columns, {r: title for r, title in roles.items() if title}
    )


def read_pairs(path: Path, references: LabelledVectors, probes: LabelledVectors) -> NDArray:
    """Return an (n, 2) array of row indices, from two columns of sample names or row numbers."""
    columns = list(read_text_table(path, header=False).values())
    labels = [c for c in columns if all(parse_label(x) is not None for x in set(c[1:]))]
    labels = labels[:1] if len(columns) > 2 else []
    sides = [cells for cells in columns if not any(cells is label for label in labels)]
    if len(sides) != 2:
        raise InputError(
            f"{path}: a list of pairs has two columns of samples, and may have a label."
        )
    lookups = [{name: n for n, name in enumerate(v.samples or ())} for v in (references, probes)]
    if all(cell.isdigit() for cells in sides for cell in cells[1:]) and not all(
        cell in lookup for cells, lookup in zip(sides, lookups, strict=True) for cell in cells[1:]
    ):
        counts = len(references.subjects), len(probes.subjects)
        first = _infer_first_row_number(path, sides, counts)
        lookups = [{str(first + n): n for n in range(count)} for count in counts]
    elif any(
        len(lookup) < len(v.subjects)
        for lookup, v in zip(lookups, (references, probes), strict=True)
    ):
        raise InputError(f"{path}: it names samples, so each embedding needs a name of its own.")
    start = int(not any(c[0] in lookup for c, lookup in zip(sides, lookups, strict=True)))  # header
    pairs = np.empty((len(sides[0]) - start, 2), np.int32)
    for side, (cells, lookup) in enumerate(zip(sides, lookups, strict=True)):
        pairs[:, side] = [lookup.get(cell, -1) for cell in cells[start:]]
        if len(unknown := np.flatnonzero(pairs[:, side] < 0) + start):
            raise InputError(
                f"{path}, row {unknown[0] + 1}: {cells[unknown[0]]!r} has no embedding."
            )
    for cells in labels:
        classes = {cell: parse_label(cell) for cell in set(cells)}
        for index, (ref, probe) in enumerate(pairs, start):
            if classes[cells[index]] != (references.subjects[ref] == probes.subjects[probe]):
                raise InputError(
                    f"{path}, row {index + 1}: the label {cells[index]!r} contradicts the subjects."
                )
    return pairs


def _infer_first_row_number(path: Path, sides: list[list[str]], counts: tuple[int, int]) -> int:
    if any("0" in cells for cells in sides):
        return 0
    if any(str(count) in cells for cells, count in zip(sides, counts, strict=True)):
        return 1
    raise InputError(
        f"{path}: its row numbers may count from 0 or from 1. Give the embeddings a column "
        "`sample` of names, and list the pairs by those."
    )


def get_declared_column(setting: str | int | None, columns: Columns, name: str) -> str | None:
    if setting in (None, ""):
        return None
    if title := find_column(str(setting), list(columns)):
        return title
    if isinstance(setting, int) and setting <= len(columns):
        return list(columns)[setting - 1]
    raise InputError(f"{name}: no column {setting!r}. There are: {', '.join(columns) or 'none'}.")


def _find_subject(sample: str, pattern: str, name: str) -> str:
    if not (match := re.search(pattern, sample)):
        raise InputError(f"{name}: subject_pattern finds no subject in {sample!r}.")
    return match[match.re.groups] or ""
