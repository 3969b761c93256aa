"""From embeddings and their labels to a Source of all pairs, gallery by probes, or listed pairs."""

import hashlib
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.scores.embeddings.files import (
    VECTOR_NAME,
    Columns,
    VectorTable,
    format_cells,
    read_label_columns,
    read_typed_vectors,
    read_wide_table,
)
from evtlib.scores.embeddings.labels import (
    LabelledVectors,
    assign_labels,
    get_declared_column,
    read_pairs,
)
from evtlib.scores.embeddings.scoring import (
    CodedColumn,
    Embeddings,
    Metric,
    get_working_type,
    mark_valid_vectors,
    prepare_vectors,
)
from evtlib.scores.layouts.batches import Note, Part, Source
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.layouts.files import find_files
from evtlib.scores.titles import find_subject_column, normalise_text
from evtlib.settings.scores import ScoreOptions

MAX_PAIR_COUNT = 10**12
_PART_SIZE = 8192  # embeddings on each side of a part
_PAIRS_PER_PART = 1 << 22
_MAX_COLUMN_VALUES = 200  # of a column that may group the comparisons
_SCORE_NAME = re.compile(r"score|sim(?!ul)|dist(?!r)|matrix", re.IGNORECASE)


@dataclass(frozen=True)
class EmbeddingSource(Source):
    metric: Metric = "cosine"
    has_distinct_pairs: bool = True  # no pair can occur twice, in either order
    score_range: tuple[float, float] | None = None  # None rules out dense tiles
    salt: int = 0  # a digest of the vectors
    subjects: list[str] = field(default_factory=list)  # of each embedding, in file order
    attributes: Columns = field(default_factory=dict)  # aligned with `subjects`


@dataclass(frozen=True)
class EmbeddingPart:
    """A rectangle of pairs, or a list. A worker reads the files again, once for all its parts."""

    embeddings: Embeddings | None = field(repr=False)
    cache_key: tuple[str, str] | None  # the settings as JSON, and a token for this opening
    refs: range = range(0)
    probes: range = range(0)
    pairs: NDArray | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({"embeddings": None} if self.cache_key else {})

    def iter_batches(self, columns: Sequence[str] = (), dense: bool = False) -> Iterator[Any]:
        """Yield record batches, and with `dense` also DenseTiles."""
        embeddings = self.embeddings or _reload_embeddings(self.cache_key)
        if self.pairs is not None:
            return embeddings.iter_listed_pairs(self.pairs, columns)
        return embeddings.iter_tiles(self.refs, self.probes, columns, dense)


def open_embeddings(options: ScoreOptions) -> Source | None:
    """Return the Source of the embeddings that `options` name, or None if they name scores."""
    is_declared, paths = options.declares_embeddings, find_files(options.files)
    if options.layout not in (None, "embeddings") or (len(paths) > 1 and not is_declared):
        return None
    if len(paths) > 1:
        raise InputError(
            f"{paths[1]}: embeddings are read from one file. Give their labels as the second "
            f"input, and separate probes as in {format_settings(probes='FILE')}."
        )
    labels = options.key or options.mated
    extra = {
        name: find_files([path])[0]
        for name in ("key", "probes", "probe_labels", "pairs")
        if (path := labels if name == "key" else getattr(options, name))
    }
    tables = read_typed_vectors(paths[0])
    if not is_declared and not (tables and _looks_like_embeddings(tables[0], paths[0], labels)):
        return None
    tables = tables or [read_wide_table(paths[0], options)]
    if "probes" in extra:
        probes = read_typed_vectors(extra["probes"]) or [read_wide_table(extra["probes"], options)]
        tables = [tables[0], probes[-1]]
    elif "probe_labels" in extra and len(tables) < 2:
        raise InputError(f"{extra['probe_labels']}: probe_labels is set, but probes is not.")
    for index, (table, key) in enumerate(zip(tables, ("key", "probe_labels"), strict=False)):
        if key in extra:
            columns = table.columns | read_label_columns(extra[key], len(table.vectors))
            tables[index] = replace(table, name=str(extra[key]), columns=columns)
    if not (is_declared or _is_named_as_embeddings(tables[0], paths[0])):
        _check_not_score_matrix(tables[0], paths[0])
    source = _build_source(tables, options, (options.model_dump_json(), uuid4().hex))
    return replace(source, name=str(paths[0]), files=[paths[0], *extra.values()])


def build_embedding_source(vectors: Any, labels: Any, options: ScoreOptions) -> Source:
    """Open an array of embeddings. `labels` is a vector of subjects, or a DataFrame."""
    if options.probes:
        raise InputError("probes: with embeddings in memory there can be no file of probes.")
    vectors = _convert_vectors("embeddings", vectors)
    if "pandas" in sys.modules and isinstance(labels, sys.modules["pandas"].DataFrame):
        columns = {str(title): format_cells(cells) for title, cells in labels.items()}
    else:
        columns = {} if labels is None else {"subject": format_cells(labels)}
    for cells in columns.values():
        if len(cells) != len(vectors):
            raise InputError(f"there are {len(cells):,} labels, for {len(vectors):,} embeddings.")
    return _build_source([VectorTable("embeddings", vectors, columns)], options, None)


def _is_named_as_embeddings(table: VectorTable, path: Path) -> bool:
    name = table.title if table.title and not table.title.startswith("arr_") else path.stem
    return bool(VECTOR_NAME.search(name)) and not _SCORE_NAME.search(name)


def _check_not_score_matrix(table: VectorTable, path: Path) -> None:
    width = table.vectors.shape[1]
    if any(len(set(cells)) == width for cells in table.columns.values()):
        raise InputError(
            f"{path}: it has {width} columns and {width} different labels, so it may be a matrix "
            "of scores, which needs names for its rows and columns. If its rows are embeddings, "
            f"set {format_settings(layout='embeddings')}."
        )


def _looks_like_embeddings(table: VectorTable, path: Path, labels: Path | None) -> bool:
    if _is_named_as_embeddings(table, path):
        return table.vectors.shape[1] > 4 or bool(table.title)
    height, width = table.vectors.shape
    if _SCORE_NAME.search(table.title or path.stem) or table.vectors.dtype.kind != "f":
        return False
    has_labels = labels or find_subject_column(table.columns) or "arr_1" in table.columns
    return bool(has_labels) and width > 4 and height != width and not table.has_column_labels


@lru_cache(maxsize=1)
def _reload_embeddings(cache_key: tuple[str, str]) -> Embeddings:
    source: Any = open_embeddings(ScoreOptions.model_validate_json(cache_key[0]))
    return source.parts[0].embeddings


def _convert_vectors(name: str, vectors: Any) -> NDArray:
    try:
        array = np.asarray(vectors)
        array = array if array.dtype.kind in "fiu" else array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: the embeddings are not an array of numbers ({error}).") from None
    if array.ndim != 2 or not array.size:
        raise InputError(f"{name}: embeddings have a row for each sample, not shape {array.shape}.")
    return array


def _build_source(
    tables: list[VectorTable], options: ScoreOptions, cache_key: tuple[str, str] | None
) -> EmbeddingSource:
    name, metric = tables[0].name, options.metric or "cosine"
    direction: Any = "similarity" if metric == "cosine" else "distance"
    if options.direction not in (None, direction):
        raise InputError(
            f'{name}: direction = "{options.direction}" contradicts the {metric} metric. Remove '
            f"it, and choose the metric as in {format_settings(metric='euclidean')}."
        )
    tables = [
        replace(table, vectors=_convert_vectors(table.name, table.vectors)) for table in tables
    ]
    sides = [assign_labels(table, options) for table in tables]
    widths = [side.vectors.shape[1] for side in sides]
    if widths[0] != widths[-1]:
        raise InputError(f"{name}: the gallery has {widths[0]} dimensions, the probes {widths[1]}.")
    subjects = [subject for side in sides for subject in side.subjects]
    if len(set(subjects)) == len(subjects) and not options.all_nonmated:
        raise InputError(
            f"{name}: no two embeddings have the same label. If the labels name samples, set a "
            f"pattern for the subject, such as {format_settings(subject_pattern='^([^/]+)/')}. If "
            f"each is of a different subject, set {format_settings(all_nonmated=True)}."
        )
    samples = _name_samples(sides)
    order = _compute_canonical_order(sides)
    columns, attributes = _split_columns(sides, subjects, options, name)
    others = {
        title: CodedColumn.from_texts([normalise_text(cells[index]) for index in order])
        for title, cells in columns.items()
        if len(set(cells)) <= min(_MAX_COLUMN_VALUES, len(cells) / 2)
    }
    vectors = sides[0].vectors if len(sides) == 1 else np.concatenate([s.vectors for s in sides])
    vectors = np.ascontiguousarray(vectors[order], get_working_type(widths[0]))
    prepare_vectors(vectors, metric)
    ids = (
        CodedColumn.from_texts([texts[index] for index in order]) for texts in (subjects, samples)
    )
    sample_count = len(set(zip(subjects, samples, strict=True)))
    embeddings = Embeddings(metric, vectors, next(ids), next(ids), others)
    parts, pair_count = _split_pairs(EmbeddingPart(embeddings, cache_key), sides, order, options)
    if pair_count > MAX_PAIR_COUNT:
        raise InputError(f"{name}: {pair_count:,} pairs exceed the limit of {MAX_PAIR_COUNT:,}.")
    return EmbeddingSource(
        layout="embeddings",
        files=[],
        parts=parts,
        roles=sides[0].roles,
        other_columns=list(others),
        notes=[Note(f"metric_{metric}", {"dimensions": widths[0]})],
        expected_row_count=pair_count,
        direction=direction,
        name=name,
        metric=metric,
        has_distinct_pairs=not options.pairs and len(samples) - sample_count < 2,
        score_range=embeddings.compute_score_range(),
        salt=int.from_bytes(
            hashlib.sha256(vectors[:: len(vectors) // 1000 + 1].tobytes()).digest()[:8]
        ),
        subjects=subjects,
        attributes=attributes,
    )


def _name_samples(sides: list[LabelledVectors]) -> list[str]:
    """A probe with a reference's subject and vector is that sample; any other has its own name."""
    references, *probes = sides
    names = references.samples or [f"row {n + 1}" for n in range(len(references.subjects))]
    for side in probes:
        keys = zip(references.subjects, map(_hash_vector, references.vectors), strict=True)
        by_content, taken = dict(zip(keys, names, strict=True)), set(names)
        names = list(names)
        for index, (subject, vector) in enumerate(zip(side.subjects, side.vectors, strict=True)):
            own = side.samples[index] if side.samples else f"probe row {index + 1}"
            default = f"probe {own}" if own in taken else own
            names.append(by_content.get((subject, _hash_vector(vector)), default))
    return names


def _hash_vector(vector: NDArray) -> int:
    return hash(vector.astype(np.float32).tobytes())


def _compute_canonical_order(sides: list[LabelledVectors]) -> NDArray:
    """Sort each side by subject and content, since rounding depends on a pair's tile."""
    orders, start = [], 0
    for side in sides:
        vectors = np.ascontiguousarray(side.vectors)
        order = np.argsort(vectors.view(f"V{vectors[0].nbytes}").ravel(), kind="stable")
        ranks = np.unique(np.array(side.subjects, object), return_inverse=True)[1]
        ranks[~mark_valid_vectors(vectors)] = len(ranks)  # last, so that they spoil few tiles
        orders.append(start + order[np.argsort(ranks[order], kind="stable")])
        start += len(order)
    return np.concatenate(orders)


def _split_columns(
    sides: list[LabelledVectors], subjects: list[str], options: ScoreOptions, name: str
) -> tuple[Columns, Columns]:
    """Return the columns that describe samples, and those that describe subjects."""
    shared = [title for title in sides[0].others if title in sides[-1].others]
    columns = {title: [cell for side in sides for cell in side.others[title]] for title in shared}
    declared = {get_declared_column(setting, columns, name) for setting in options.sample_columns}
    titles = [t for t in shared if t not in declared and _is_mostly_constant(columns[t], subjects)]
    attributes = {title: columns.pop(title) for title in titles}
    return columns, attributes


def _is_mostly_constant(cells: list[str], subjects: list[str]) -> bool:
    """Test for one value in at least half of the subjects that have several samples.

    The others may be typing errors, which are reported if the attribute is used.
    """
    values = set(zip(subjects, map(normalise_text, cells), strict=True))
    varying_count, repeated_count = (
        sum(count > 1 for count in Counter(names).values())
        for names in ((subject for subject, _ in values), subjects)
    )
    return 2 * varying_count <= repeated_count


def _split_pairs(
    template: EmbeddingPart, sides: list[LabelledVectors], order: NDArray, options: ScoreOptions
) -> tuple[list[Part], int]:
    """Return the parts and their total number of pairs."""
    refs = range(len(sides[0].subjects))
    probes = range(len(order) - len(sides[-1].subjects), len(order))
    if options.pairs:
        pairs = read_pairs(find_files([options.pairs])[0], sides[0], sides[-1])
        pairs = np.argsort(order)[pairs + np.array([0, probes.start])]
        lists = np.array_split(pairs, len(pairs) // _PAIRS_PER_PART + 1)
        return [replace(template, pairs=listed) for listed in lists], len(pairs)
    count = len(refs) * (len(refs) - 1) // 2 if refs == probes else len(refs) * len(probes)
    parts: list[Part] = [
        replace(template, refs=refs[top:][:_PART_SIZE], probes=probes[left:][:_PART_SIZE])
        for top in range(0, len(refs) if count <= MAX_PAIR_COUNT else 0, _PART_SIZE)
        for left in range(top if refs == probes else 0, len(probes), _PART_SIZE)
    ]
    return parts, count
