"""Score matrices. Rows are references and columns are probes, named by subject or by sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.scores.layouts import evidence, subjects
from evtlib.scores.layouts.batches import Note, Source, build_batch, build_text_column
from evtlib.scores.layouts.columnar import ArrayTable
from evtlib.scores.layouts.conversion import TextEncoder, convert_text, find_empty_rows
from evtlib.scores.layouts.errors import RowError, format_settings
from evtlib.scores.layouts.evidence import PairSample
from evtlib.scores.layouts.ids import OR_ALL_NONMATED, check_same_spelling
from evtlib.scores.layouts.reader import mark_probe_ids
from evtlib.scores.layouts.table import Table
from evtlib.scores.layouts.vocabulary import VALUES, get_list_class, get_role, is_numeric
from evtlib.settings.scores import ScoreOptions

_MIN_SAMPLE_ROW_COUNT, _SAMPLE_CELL_COUNT = 64, 250_000
_MAX_TABLE_WIDTH = 5  # of a table of numbers without a header


def is_matrix(table: Table, options: ScoreOptions) -> bool:
    if options.layout or options.columns.score:
        return options.layout == "matrix"
    firsts, *columns = zip(*(row[:40] for row in table.head[:200]), strict=True)
    if table.width < 3 or not all(is_numeric(cells) or not any(cells) for cells in columns):
        return False
    is_wide = table.width > _MAX_TABLE_WIDTH + bool(table.header)
    if not table.header:
        is_square = len(table.head) == table.width and not any(
            set(c) <= {"0", "1"} for c in (firsts, *columns)
        )
        return (
            (is_wide or (is_square and table.width > 3))
            and is_numeric(firsts)
            and all(map(any, columns))
        )
    corner, *names = table.header
    shared_count = len(set(names) & set(firsts))
    if shared_count < 2 and any(
        get_role(n) == "score" or get_list_class(n) is not None for n in table.header[:40]
    ):
        return False
    if len(firsts) > 3 * len(names) and names[0] == "0" and not is_wide:
        return False
    return is_wide or shared_count > 1 or not (corner or is_numeric(firsts))


@dataclass(frozen=True, eq=False)
class MatrixReader:
    """A Part."""

    table: Table
    probes: pa.DictionaryArray  # the columns' names
    has_row_names: bool
    has_samples: bool = True  # otherwise the names are subjects
    has_separate_ids: bool = False  # row 1 and column 1 are different samples
    pattern: str | None = None
    triangle: int = 0  # 1 if only the upper triangle is filled, -1 if only the lower

    def iter_rows(self) -> Iterator[tuple[pa.DictionaryArray, NDArray]]:
        start = self.table.rows.start if isinstance(self.table, ArrayTable) else 0
        for names, scores in self.table.iter_matrix_rows(self.has_row_names):
            if len(scores):
                refs = convert_text(pa.array(names or np.arange(start, start + len(scores))))
                if len(find_empty_rows(refs)):
                    raise InputError(f"{self.table.name}: a row of the matrix has no name.")
                yield refs, scores[:, : len(self.probes)]
                start += len(scores)

    def iter_batches(self, columns: Sequence[str] = ()) -> Iterator[pa.RecordBatch]:
        probes = mark_probe_ids(self.probes) if self.has_separate_ids else self.probes
        probe_subjects = self._map_subjects(probes)
        for refs, scores in self.iter_rows():
            ref_subjects = self._map_subjects(refs)
            keep = np.flatnonzero(self._find_filled(refs, scores)) if self.triangle else slice(None)
            ids = {"subject": (ref_subjects, probe_subjects)}
            ids |= {"sample": (refs, probes)} if self.has_samples else {}
            labels = _compare_outer(ref_subjects, probe_subjects).view(np.int8)
            fields = {"score": scores.ravel()[keep], "label": labels.ravel()[keep]}
            for kind, (ref, probe) in ids.items():
                down = np.repeat(ref.indices.to_numpy(), len(probe))[keep]
                across = np.tile(probe.indices.to_numpy(), len(ref))[keep]
                fields[f"ref_{kind}"] = build_text_column(down, ref.dictionary)
                fields[f"probe_{kind}"] = build_text_column(across, probe.dictionary)
            yield build_batch(fields)

    def _map_subjects(self, samples: pa.DictionaryArray) -> pa.DictionaryArray:
        try:
            return (
                subjects.PatternSubjects(self.pattern).map_samples(samples)
                if self.pattern
                else samples
            )
        except RowError as error:
            raise InputError(f"{self.table.name}: {error.cause}") from None

    def _find_filled(self, refs: pa.DictionaryArray, scores: NDArray) -> NDArray[np.bool_]:
        """Mask out the empty triangle. A gap in the other triangle is a missing score."""
        diagonal = _compare_outer(refs, self.probes).argmax(axis=1)[:, None]
        is_inside = (np.arange(len(self.probes)) - diagonal) * self.triangle >= 0
        return is_inside | ~(np.isnan(scores) | (scores == 0))

    def split(self) -> list["MatrixReader"]:
        can_split = self.has_row_names or isinstance(self.table, ArrayTable)  # rows need positions
        return [replace(self, table=table) for table in self.table.split()] if can_split else [self]


def _compare_outer(refs: pa.DictionaryArray, probes: pa.DictionaryArray) -> NDArray[np.bool_]:
    as_refs = pc.index_in(probes.dictionary, refs.dictionary).fill_null(-1).take(probes.indices)
    return refs.indices.to_numpy()[:, None] == as_refs.to_numpy()


def _sample_matrix(matrix: MatrixReader) -> tuple[PairSample, int]:
    """Return the first rows as pairs, and which triangle is filled."""
    encoder, ref_parts, score_parts = TextEncoder(), [], []
    probes = encoder.encode(matrix.probes)
    row_count = max(_MIN_SAMPLE_ROW_COUNT, _SAMPLE_CELL_COUNT // len(probes))
    for names, block in matrix.iter_rows():
        ref_parts.append(encoder.encode(names))
        score_parts.append(block)
        if sum(map(len, ref_parts)) >= row_count:
            break
    refs, scores = np.concatenate(ref_parts)[:row_count], np.concatenate(score_parts)[:row_count]
    rows, columns = np.nonzero(refs[:, None] == probes)
    rows, columns = rows[:1000], columns[:1000]
    square = scores[np.ix_(rows, columns)]
    is_empty, triangle = np.isnan(square) | (square == 0), 0
    for sign in (1, -1):
        is_filled = columns * sign > columns[:, None] * sign
        if is_filled.sum() > 2 and is_empty[is_filled.T].all() and is_empty[is_filled].mean() < 0.5:
            triangle, scores = sign, np.where(scores == 0, np.nan, scores)
    pairs = np.repeat(refs, len(probes)), np.tile(probes, len(refs))
    return PairSample(list(encoder.codes), *pairs, scores.ravel()), triangle


def _resolve_names(matrix: MatrixReader, options: ScoreOptions) -> tuple[MatrixReader, list[Note]]:
    sample, triangle = _sample_matrix(matrix)
    matrix, name = replace(matrix, triangle=triangle), matrix.table.name
    refs, probes = (
        {sample.names[c] for c in np.unique(side)} for side in (sample.ref, sample.probe)
    )
    check_same_spelling(refs, probes, name)
    if options.ids == "subjects" or options.subject_pattern:
        has_samples = options.ids != "subjects"
        return replace(matrix, has_samples=has_samples, pattern=options.subject_pattern), []
    is_diagonal = sample.ref == sample.probe
    diagonal, others = sample.scores[is_diagonal], sample.scores[~is_diagonal]
    as_subjects = format_settings(ids="subjects")
    if len(set(matrix.probes.to_pylist())) < len(matrix.probes):
        raise InputError(
            f"{name}: two columns of the matrix have the same name. Name each by its sample, or, "
            f"if no sample is compared with itself, set {as_subjects}."
        )
    is_self = len(diagonal) > 1 and bool(
        triangle or evidence.is_constant(diagonal) or evidence.is_symmetric(sample)
    )
    has_samples = is_self or options.ids == "samples" or evidence.are_file_names(sample.names)
    notes = [Note("diagonal_is_self")] if len(diagonal) and has_samples else []
    groupings = subjects.list_groupings(sample.names) if options.subject_pattern is None else {}
    is_declared = options.subject_pattern == "" or (options.ids and not groupings)
    if options.all_nonmated or (is_declared and has_samples and len(diagonal)):
        has_separate_ids = bool(len(diagonal)) and not has_samples
        return replace(matrix, has_separate_ids=has_separate_ids), [*notes, Note("one_sample_each")]
    alternatives = (
        f"If the diagonal holds the mated comparisons of different samples, set {as_subjects}. "
        * (len(diagonal) > 0 and not is_self)
        + f"If each row is an embedding, set {format_settings(layout='embeddings')}. "
        * (not is_self)
        + f"{OR_ALL_NONMATED} If this is not a matrix, name the score column in columns.score."
    )
    if (has_samples or not len(diagonal)) and options.subject_pattern is None:
        pattern = subjects.find_pattern_by_names(sample, name, alternatives)
        notes.append(Note("subjects_from_names", {"pattern": pattern}))
        return replace(matrix, pattern=pattern), notes
    is_doubtful = not len(diagonal) or any(
        subjects.are_groups_mated(sample, codes) for codes in groupings.values()
    )
    if not is_doubtful and all(map(str.isdigit, sample.names)):  # perhaps only positions
        sign = np.sign(evidence.compute_auc(diagonal, others) - 0.5)
        similar_count = (sign * others >= np.nanmedian(sign * diagonal)).sum()
        is_doubtful = not evidence.are_separated(diagonal, others) or (
            not matrix.has_row_names and similar_count > len(diagonal) / 4
        )
    if is_doubtful:
        patterns = (
            subjects.describe_patterns(sample, groupings) + " " if matrix.has_row_names else ""
        )
        raise InputError(
            f"{name}: nothing says which cells of the matrix are mated. {patterns}{alternatives}"
        )
    return replace(matrix, has_samples=False), [Note("diagonal_is_mated")]


def _open_matrix(table: Table) -> MatrixReader:
    names = list(table.header[1:]) if table.header else list(map(str, range(table.width)))
    while names and not names[-1]:  # a delimiter at the end of each line
        names.pop()
    if not (names and all(names)):
        raise InputError(f"{table.location}: a column of the matrix has no name.")
    if names[-1].lower() in VALUES["total"]:
        raise InputError(f"{table.location}: a column of totals is not a comparison. Remove it.")
    return MatrixReader(table, convert_text(pa.array(names)), table.header is not None)


def open_matrices(tables: Sequence[Table], options: ScoreOptions) -> Source:
    """Open `tables` as blocks of one matrix. All are read as the first is."""
    matrices = list(map(_open_matrix, tables))
    if len(matrices) > 1 and not all(matrix.has_row_names for matrix in matrices):
        raise InputError(f"{tables[1].name}: matrices without names cannot make one set.")
    first, notes = _resolve_names(matrices[0], options)
    parts = [p for m in matrices for p in replace(first, table=m.table, probes=m.probes).split()]
    sizes = [(matrix.table.expected_row_count or 0) * len(matrix.probes) for matrix in matrices]
    return Source(
        layout="matrix",
        files=[],
        parts=list(parts),
        roles={},
        other_columns=[],
        notes=tables[0].notes + notes,
        expected_row_count=sum(sizes) if all(sizes) and not first.triangle else None,
        name=tables[0].name,
        part_names=[part.table.name for part in parts],
    )
