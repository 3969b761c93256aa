"""The first phase: from a score set to its cleaning rules."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.scores.cleaning import self_comparisons
from evtlib.scores.cleaning.checksums import RELATIVE_TOLERANCE
from evtlib.scores.cleaning.direction import check_direction, infer_direction
from evtlib.scores.cleaning.duplicates import build_pair_table, iter_repeated_rows, may_have_repeats
from evtlib.scores.cleaning.failure_codes import (
    find_isolated_values,
    has_single_negative_code,
    is_impossible_score,
)
from evtlib.scores.cleaning.log import CleaningLog
from evtlib.scores.cleaning.rules import CleaningRules, RowSet, clean_batch
from evtlib.scores.embeddings.source import EmbeddingSource
from evtlib.scores.histogram import Bins, bin_scores, merge_bins
from evtlib.scores.layouts.batches import Note, Source
from evtlib.scores.rows import SAMPLES, SUBJECTS, Rows, concatenate_rows, take_rows
from evtlib.scores.stream import FileRows, ScoreStream
from evtlib.settings.scores import ScoreOptions

PROFILE_BIN_COUNT = 1 << 12  # enough to compare the classes
_MAX_SEARCHED_WITHOUT_SAMPLES = 5_000_000


@dataclass(frozen=True)
class ScoreStatistics:
    """What one pass shows of the whole set: the scores that it used, and its log."""

    mated: Bins
    nonmated: Bins
    log: CleaningLog

    def merge_failure_codes(self, mated: bool) -> Bins:
        """Return a class's bins, with the scores that were dropped as failure codes."""
        counts = {code: n for (code, m), n in self.log.code_counts.items() if n and m == mated}
        codes = Bins.from_counts(np.array([*counts]), np.array([*counts.values()]))
        return merge_bins([self.mated if mated else self.nonmated, codes], PROFILE_BIN_COUNT)


def profile_scores(
    stream: ScoreStream,
    options: ScoreOptions,
    run_pass: Callable[[CleaningRules], ScoreStatistics] | None = None,
) -> CleaningRules:
    """Return the cleaning rules of a score set.

    A pass over a large set is costly, so the caller may supply `run_pass`, and do its own work in
    it. That is called with the rules that the first rows suggest, and again if those were wrong.
    """

    def scan_rows(rules: CleaningRules) -> ScoreStatistics:
        log = CleaningLog(stream.encoder, **select_checks(stream))
        return run_pass(rules) if run_pass else _scan_rows(stream.iter_rows(), rules, log)

    assumed = CleaningRules(failure_codes=tuple(sorted(set(options.failure_codes or ()))))
    if run_pass:
        head = _scan_rows(stream.head, assumed, CleaningLog(stream.encoder))
        assumed = _infer_semantics(head, stream.source, options, check=False)
    statistics = scan_rows(assumed)
    rules = _infer_semantics(statistics, stream.source, options)
    if rules.failure_codes != assumed.failure_codes or (run_pass and rules.sign != assumed.sign):
        statistics = scan_rows(rules)
    return _add_repeat_rules(rules, statistics, stream, options)


def select_checks(stream: ScoreStream) -> dict[str, bool]:
    """Return the arguments of the `CleaningLog` that a pass of `profile_scores` needs."""
    source = stream.source
    likely_to_repeat = stream.pair_columns == SAMPLES or source.layout == "matrix"
    checksums = likely_to_repeat and not _has_distinct_pairs(stream)
    return {"checksums": checksums, "sketches": len(set(source.part_names)) > 1}


def _infer_semantics(
    statistics: ScoreStatistics, source: Source, options: ScoreOptions, check: bool = True
) -> CleaningRules:
    """Return the direction and the failure codes. `check` raises InputError on a contradiction."""
    mated, nonmated = statistics.mated, statistics.nonmated
    is_computed = isinstance(source, EmbeddingSource)
    search = options.failure_codes is None and not is_computed
    if search:
        mated, nonmated = map(statistics.merge_failure_codes, (True, False))
    pooled = merge_bins([mated, nonmated], PROFILE_BIN_COUNT)
    isolated = find_isolated_values(pooled, mated, nonmated) if search else {1: [], -1: []}
    suspects = isolated[1] + isolated[-1]
    inferred = infer_direction(mated.remove_values(suspects), nonmated.remove_values(suspects))
    if check and inferred and is_computed and inferred != source.direction:
        raise InputError(
            f"{source.name}: embeddings with the same label are less alike than those with "
            "different labels. Check that the labels name the subjects, in the embeddings' order."
        )
    if check and inferred:
        check_direction(inferred, mated.total, nonmated.total, source, options)
    declared = options.direction
    if is_computed and (options.metric or inferred != source.direction):
        declared = source.direction
    direction = declared or inferred or source.direction or "similarity"
    sign, others = 1 if direction == "similarity" else -1, pooled.remove_values(suspects)
    codes = isolated[sign] + [
        value
        for value in isolated[-sign]
        if is_impossible_score(value, others, mated.total > 0, sign)
    ]
    if search and not isolated[1] and has_single_negative_code(pooled):
        suspects.append(float(pooled.low[0]))
    notes = [Note("possible_failure_code", {"value": v}) for v in suspects if v not in codes]
    if not (declared or inferred):
        notes += [Note("classes_alike")] if mated.total and nonmated.total else []
        notes += [Note("direction_from_name")] if source.direction else []
    notes += [Note("repeated_pairs_kept")] if options.repeated_pairs else []
    return CleaningRules(
        direction,
        tuple(sorted(set(options.failure_codes or codes))),
        "settings" if declared else "classes" if inferred else "assumed",
        tuple(notes),
    )


def _add_repeat_rules(
    rules: CleaningRules, statistics: ScoreStatistics, stream: ScoreStream, options: ScoreOptions
) -> CleaningRules:
    """Add the rules for duplicates, mirrored pairs and self-comparisons. May read again."""
    log, tolerance = statistics.log, RELATIVE_TOLERANCE * statistics.nonmated.compute_spread()
    if _has_distinct_pairs(stream):
        return rules
    if log.sketches and not options.repeated_pairs:
        log.sketches.check_files_differ()
    if stream.pair_columns == SAMPLES:
        assert log.checksums
        hashes = log.encoder.vocabularies["sample"].hashes
        refs, probes = (hashes[log.ids.sum_counts([side]) > 0] for side in SAMPLES)
        repeats = log.checksums.classify_repeats(refs, probes, tolerance)
        if repeats == "unknown":
            return _search_repeats(rules, stream, tolerance, options)
        return replace(rules, drop_mirrored=repeats == "mirrored")
    if _is_mirrored(rules, log, stream, tolerance):
        mated = _collect_mated_rows(rules, stream)
        keep = options.self_comparisons == "keep"
        masks = self_comparisons.mark_mirrored_mated_rows(mated, rules.sign, keep)
        rules = replace(rules, drop_mirrored=True)
        for reason, mask in masks.items():
            rules = _add_dropped_rows(rules, stream, reason, mated["row"][mask])
    elif _has_few_rows_per_pair(stream):
        rules = _search_repeats(rules, stream, tolerance, options)
    if "self_comparison" in rules.dropped_rows:
        return rules
    return _add_self_comparison_rule(rules, statistics, stream, options)


def _has_distinct_pairs(stream: ScoreStream) -> bool:
    return isinstance(stream.source, EmbeddingSource) and stream.source.has_distinct_pairs


def _scan_rows(
    batches: Iterable[FileRows], rules: CleaningRules, log: CleaningLog
) -> ScoreStatistics:
    parts: dict[bool, list[Bins]] = {True: [], False: []}
    for file_name, batch in batches:
        rows = clean_batch(batch, rules, log, file_name)
        log.ids.add_rows(rows, "used")
        for mated, bins in parts.items():
            mask = rows["mated"] == mated
            if "weight" in rows:
                bins.append(Bins.from_counts(rows["score"][mask], rows["weight"][mask]))
            else:
                bins.append(bin_scores(rows["score"][mask], PROFILE_BIN_COUNT))
    mated_bins, nonmated_bins = (merge_bins(bins, PROFILE_BIN_COUNT) for bins in parts.values())
    return ScoreStatistics(mated_bins, nonmated_bins, log)


def _iter_clean_rows(rules: CleaningRules, stream: ScoreStream) -> Iterator[Rows]:
    log = CleaningLog(stream.encoder)
    return (clean_batch(rows, rules, log) for _, rows in stream.iter_rows(numbered=True))


def _collect_mated_rows(rules: CleaningRules, stream: ScoreStream) -> Rows:
    return concatenate_rows([take_rows(r, r["mated"]) for r in _iter_clean_rows(rules, stream)])


def _add_dropped_rows(
    rules: CleaningRules, stream: ScoreStream, reason: str, indices: NDArray
) -> CleaningRules:
    if not len(indices):
        return rules
    row_set = rules.dropped_rows.get(reason) or RowSet(stream.row_count)
    row_set.add_rows(indices)
    return replace(rules, dropped_rows=rules.dropped_rows | {reason: row_set})


def _is_mirrored(
    rules: CleaningRules, log: CleaningLog, stream: ScoreStream, tolerance: float
) -> bool:
    """Test a set without sample ids for holding every pair of subjects in both orders."""
    if not stream.pair_columns or set(stream.pair_columns) & set(SAMPLES):
        return False
    keys = log.ids.list_keys() - {"failed"}
    ref_counts, probe_counts = (log.ids.sum_counts([side], keys) for side in SUBJECTS)
    if not np.array_equal(ref_counts, probe_counts):
        return False
    if not log.checksums:
        log = CleaningLog(stream.encoder, checksums=True)
        for _, rows in stream.iter_rows():
            clean_batch(rows, rules, log)
    return log.checksums is not None and log.checksums.compute_asymmetry() < tolerance


def _has_few_rows_per_pair(stream: ScoreStream) -> bool:
    """Without sample ids, repeats are recognisable only if a pair usually has one row."""
    if not (stream.pair_columns and stream.in_memory):
        return False
    pair_count = math.prod(len(stream.encoder.get_vocabulary(c)) for c in stream.pair_columns)
    return stream.row_count <= min(3 * pair_count, _MAX_SEARCHED_WITHOUT_SAMPLES)


def _search_repeats(
    rules: CleaningRules, stream: ScoreStream, tolerance: float, options: ScoreOptions
) -> CleaningRules:
    tables: Iterable[pa.Table]
    tables = (build_pair_table(rows, stream.encoder) for rows in _iter_clean_rows(rules, stream))
    if stream.in_memory:
        tables = list(tables)
        if not may_have_repeats(pa.concat_tables(tables), tolerance):
            return rules
    by_sample, allow_rescored = stream.pair_columns == SAMPLES, bool(options.repeated_pairs)
    result = rules
    for reason, indices in iter_repeated_rows(
        tables, tolerance, by_sample, allow_rescored, stream.source.name
    ):
        result = _add_dropped_rows(result, stream, reason, indices)
    return result


def _add_self_comparison_rule(
    rules: CleaningRules, statistics: ScoreStatistics, stream: ScoreStream, options: ScoreOptions
) -> CleaningRules:
    bins, setting = statistics.mated, options.self_comparisons
    if setting == "keep" or not bins.total:
        return rules
    if not setting and not self_comparisons.has_extreme_tie(bins, statistics.nonmated, rules.sign):
        return rules
    mated = _collect_mated_rows(rules, stream)
    if not setting:
        self_comparisons.check_extreme_rows(mated, bins, rules.sign, stream.source.name)
        return rules
    is_extreme = self_comparisons.mark_extreme_rows(mated, bins, rules.sign)
    return _add_dropped_rows(rules, stream, "self_comparison", mated["row"][is_extreme])
