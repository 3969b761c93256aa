"""`evtlib apply`: a row of CSV for every row of the input, with its LR or the reason for none."""

from collections import Counter
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from evtlib.archive.application_input import SystemInput, iter_aligned_batches
from evtlib.archive.spreadsheet import escape_formulas
from evtlib.core.i18n import Wording
from evtlib.core.result import Floats
from evtlib.lr.bands import assign_bands, list_signed_bands
from evtlib.lr.score_range import is_far_outside
from evtlib.lr.validated import ValidatedCalibration
from evtlib.report.chapters.lr_formats import format_strength
from evtlib.report.validation_results import ValidationResults
from evtlib.scores.condition_labels import encode_conditions, find_condition_columns
from evtlib.scores.layouts.batches import EXTRA_PREFIX, ID_COLUMNS, REJECTIONS
from evtlib.scores.titles import find_column

# A row with one of these flags has no LR.
REFUSAL_FLAGS = ("no_score", "failure", "no_model", "far_outside_range")
FLAGS = (
    *REFUSAL_FLAGS,
    "outside_range",
    "at_lower_bound",
    "at_upper_bound",
    "overstated",
    "new_condition",
)
_BITS = {name: np.uint16(1 << index) for index, name in enumerate(FLAGS)}
_FLAG_TEXTS = pa.array(
    " ".join(name for name, bit in _BITS.items() if mask & bit) for mask in range(1 << len(FLAGS))
)


class _LrTable:
    """Turns batches of scores into batches of output rows."""

    def __init__(
        self,
        calibration: ValidatedCalibration,
        results: ValidationResults,
        systems: list[SystemInput],
        language: str,
    ) -> None:
        self.calibration, self.systems, source = calibration, systems, systems[0].source
        self.results, development = results, results.development_set
        self.model_titles = find_condition_columns(
            calibration.system.condition_columns, source.other_columns, source.name
        )
        # The other condition columns are optional, but those that the file has are checked.
        self.checked_titles = {
            name: title
            for name in (*development.condition_columns, *development.constant_conditions)
            if (title := find_column(name, source.other_columns))
        }
        bands, wording = list_signed_bands(calibration.verbal_scale), Wording(language)
        self.favoured = pa.array([favoured or "neither" for favoured, _ in bands])
        self.verbal = escape_formulas(pa.array(format_strength(name, wording) for _, name in bands))
        self.overstated = {
            label: [bands.index(band) for band in results.list_overstated_bands(label)]
            for label in calibration.system.models
        }

    def build_rows(self, batches: list[pa.RecordBatch], start: int) -> tuple[pa.Table, NDArray]:
        """Return the output rows, numbered from `start` + 1, and the bit mask of their flags."""
        fusion, row_count = self.calibration.system.fusion, len(batches[0])
        scores = [batch["score"].to_numpy().astype(float, copy=False) for batch in batches]
        flags = np.zeros(row_count, np.uint16)
        for index, (batch, system) in enumerate(zip(batches, self.systems, strict=True)):
            flags |= _flag_failures(batch, scores[index], system.failure_codes)
        is_scored = flags & (_BITS["no_score"] | _BITS["failure"]) == 0
        values = scores[0]
        if fusion:
            for column, score_range in zip(scores, fusion.score_ranges, strict=True):
                flags |= _flag_range(column, score_range) * is_scored
            with np.errstate(invalid="ignore", over="ignore"):
                values = fusion.fuse_scores(np.array(scores).T)
        log10_lrs, bands = self._compute_lrs(batches[0], values, flags, is_scored)
        is_refused = np.isnan(log10_lrs)
        band_indices = pa.array(bands, mask=is_refused)
        names = [f"score_{name}" for name in fusion.systems] if fusion else ["score"]
        output = {name: batch["score"] for name, batch in zip(names, batches, strict=True)} | {
            "lr": pa.array((10**log10_lrs).astype(np.float32), mask=is_refused),
            "log10_lr": pa.array(log10_lrs.round(7) + 0.0, mask=is_refused),
            "supports": self.favoured.take(band_indices),
            "verbal_equivalent": self.verbal.take(band_indices),
            "flags": _FLAG_TEXTS.take(flags),
        }
        columns = {"row": pa.array(np.arange(start, start + row_count) + 1)}
        for name, column in _get_input_columns(batches[0]):
            while name in columns or name in output:
                name = f"input_{name}"
            columns[name] = column
        columns |= output
        header = escape_formulas(pa.array(list(columns))).to_pylist()
        return pa.table(list(columns.values()), names=header), flags

    def _compute_lrs(
        self, batch: pa.RecordBatch, scores: Floats, flags: NDArray, is_scored: NDArray
    ) -> tuple[Floats, NDArray]:
        """Return each row's log10 LR or NaN, and its verbal band. Add to `flags` in place."""
        calibration = self.calibration
        log10_lrs, bands = np.full(len(batch), np.nan), np.zeros(len(batch), np.int64)
        codes, conditions = _encode_batch_conditions(batch, self.checked_titles)
        is_known = np.array([not c or self.results.is_condition_validated(c) for c in conditions])
        is_new = np.broadcast_to(~is_known[codes], len(batch))
        codes, conditions = _encode_batch_conditions(batch, self.model_titles)
        for code, condition in enumerate(conditions):
            rows = np.flatnonzero(is_scored & (codes == code))
            if (label := calibration.system.find_label(condition)) is None:
                flags[rows] |= _BITS["no_model"]
                continue
            flags[rows] |= is_new[rows] * _BITS["new_condition"]
            description = calibration.get_description(label)
            assert description.score_range
            flags[rows] |= _flag_range(scores[rows], description.score_range)
            rows = rows[flags[rows] & _BITS["far_outside_range"] == 0]
            log10_lrs[rows] = values = calibration.get_model(label).log10_lr(scores[rows])
            bands[rows] = assign_bands(values, calibration.verbal_scale)
            levels = [landmark.log10_lr for landmark in description.landmarks]
            flags[rows] |= (
                (values <= min(levels) + 1e-12) * _BITS["at_lower_bound"]
                | (values >= max(levels) - 1e-12) * _BITS["at_upper_bound"]
                | np.isin(bands[rows], self.overstated[label]) * _BITS["overstated"]
            )
        return log10_lrs, bands


def _encode_batch_conditions(
    batch: pa.RecordBatch, titles: dict[str, str]
) -> tuple[NDArray, list[str]]:
    columns = {name: batch[EXTRA_PREFIX + title] for name, title in titles.items()}
    return encode_conditions(
        {name: (c.indices.to_numpy(), c.dictionary) for name, c in columns.items()}
    )


def _flag_failures(batch: pa.RecordBatch, scores: Floats, failure_codes: list[float]) -> NDArray:
    rejections = batch["rejection"].to_numpy() if "rejection" in batch.column_names else 0
    with np.errstate(over="ignore"):  # the file may store a code as a float32
        is_code = np.isin(scores, [*failure_codes, *np.array(failure_codes, np.float32)])
    return (
        ~np.isfinite(scores) * _BITS["no_score"]
        | (is_code | (rejections == REJECTIONS.index("return_code"))) * _BITS["failure"]
    )


def _flag_range(scores: Floats, score_range: tuple[float, float]) -> NDArray:
    is_outside = (scores < score_range[0]) | (scores > score_range[1])
    is_far = is_far_outside(scores, score_range)
    return is_far * _BITS["far_outside_range"] | (is_outside & ~is_far) * _BITS["outside_range"]


def _get_input_columns(batch: pa.RecordBatch) -> list[tuple[str, pa.Array]]:
    """Return the ids, the columns that have no role, and a histogram's counts."""
    names = [name for name in ID_COLUMNS if name in batch.column_names]
    names += [name for name in batch.column_names if name.startswith(EXTRA_PREFIX)]
    columns = [(name.removeprefix(EXTRA_PREFIX), _decode_texts(batch[name])) for name in names]
    return columns + ([("count", batch["weight"])] if "weight" in batch.column_names else [])


def _decode_texts(column: pa.DictionaryArray) -> pa.Array:
    if len(column.dictionary) > len(column):
        return escape_formulas(column.dictionary_decode())
    return pc.take(escape_formulas(column.dictionary), column.indices)


def write_lrs(
    calibration: ValidatedCalibration,
    results: ValidationResults,
    systems: list[SystemInput],
    language: str,
    output: BinaryIO,
) -> dict[str, int]:
    """Write the CSV to `output` in batches. Return the number of rows, in all and by flag."""
    table, row_count = _LrTable(calibration, results, systems, language), 0
    counts: Counter[str] = Counter()
    for batches in iter_aligned_batches([system.source for system in systems]):
        rows, flags = table.build_rows(batches, row_count)
        buffer = pa.BufferOutputStream()
        csv.write_csv(rows, buffer, csv.WriteOptions(include_header=not row_count))
        output.write(buffer.getvalue())
        row_count += len(rows)
        counts.update({name: int(np.count_nonzero(flags & bit)) for name, bit in _BITS.items()})
    return {"rows": row_count} | +counts
