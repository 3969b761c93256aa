"""Matching the rows of several score sets that hold the same comparisons."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.core.result import Floats, Ints
from evtlib.scores.read import Scores
from evtlib.settings.compare import MAX_SYSTEM_COUNT

MatchedBy = Literal["samples", "subjects", "rows"]
_SIDES = ("ref", "probe")


@dataclass(frozen=True)
class AlignedScores:
    """The comparisons that every system scored, in the same order for each.

    Attributes
    ----------
    scores
        Each system's oriented scores: distances are negated.
    is_mated
        The class of each comparison.
    subjects
        The reference's and the probe's subject codes, which index `subject_ids`, or None.
    subject_ids
        The first system's subject ids, sorted.
    keys
        An integer that identifies each comparison. With ids it is independent of the row order.
    rows
        The comparisons' indices in the first system's `Scores`.
    matched_by
        What identified a comparison.
    """

    scores: dict[str, Floats]
    is_mated: NDArray[np.bool_]
    subjects: tuple[NDArray, NDArray] | None
    subject_ids: list[str]
    keys: Ints
    rows: Ints | slice
    matched_by: MatchedBy


def align_scores(systems: Mapping[str, Scores]) -> AlignedScores:
    """Match the systems' rows on their sample ids, else their subject ids, else their positions."""
    if not 2 <= len(systems) <= MAX_SYSTEM_COUNT:
        raise InputError(f"expected 2 to {MAX_SYSTEM_COUNT} systems, found {len(systems)}")
    names, sets = list(systems), list(systems.values())
    keys, matched_by = _build_pair_keys(sets)
    indices = _match_positions(systems, keys) if matched_by == "rows" else _intersect_keys(keys)
    common_keys = (sets[0].row_numbers if matched_by == "rows" else keys[0])[indices[0]]
    del keys
    is_mated = sets[0].is_mated[indices[0]]
    for name, scores, rows in zip(names[1:], sets[1:], indices[1:], strict=True):
        if conflict_count := np.count_nonzero(scores.is_mated[rows] != is_mated):
            raise InputError(
                f"{name}: {conflict_count:,} comparisons, matched by their {matched_by}, are mated "
                f"in only one of {names[0]} and {name}. The systems must have the same labels"
            )
    if is_mated.all() or not is_mated.any():
        raise InputError(
            f"{', '.join(names)} have {is_mated.sum():,} mated and {(~is_mated).sum():,} non-mated "
            f"comparisons in common, matched by their {matched_by}. Both classes are needed: "
            "check that the files use the same ids"
        )
    subjects, subject_ids = _encode_subjects(sets[0], indices[0])
    return AlignedScores(
        scores={
            name: scores.score[rows] if scores.reading.sign > 0 else 0.0 - scores.score[rows]
            for name, scores, rows in zip(names, sets, indices, strict=True)
        },
        is_mated=is_mated,
        subjects=subjects,
        subject_ids=subject_ids,
        keys=common_keys,
        rows=indices[0],
        matched_by=matched_by,
    )


def _build_pair_keys(sets: list[Scores]) -> tuple[list[Ints], MatchedBy]:
    """Return an integer for each row's pair of ids, and "rows" if those do not identify it."""
    columns = set.intersection(*(set(scores.columns) for scores in sets))
    kinds = [
        next((kind for kind in ("sample", "subject") if f"{side}_{kind}" in columns), None)
        for side in _SIDES
    ]
    if None in kinds:
        return [], "rows"
    sides = [
        scores.get_codes(f"{side}_{kind}")
        for scores in sets
        for side, kind in zip(_SIDES, kinds, strict=True)
    ]
    labels = [pd.Index(texts.to_pylist(), dtype=object) for _, texts in sides]
    if not all(label.is_unique for label in labels) and "probe_subject" in columns:
        labels = [  # several subjects have a sample of the same name
            _prefix_subjects(label, codes, sets[index // 2], _SIDES[index % 2])
            for index, (label, (codes, _)) in enumerate(zip(labels, sides, strict=True))
        ]
    vocabulary = labels[0].append(labels[1:]).unique().sort_values()
    ids = [
        vocabulary.get_indexer(label).astype(np.int32)[codes]
        for label, (codes, _) in zip(labels, sides, strict=True)
    ]
    pairs, size = list(zip(ids[::2], ids[1::2], strict=True)), len(vocabulary)
    matched_by: MatchedBy = "samples" if "sample" in kinds else "subjects"
    if kinds[0] == kinds[1]:
        keys = [_combine_ids(np.minimum(*pair), np.maximum(*pair), size) for pair in pairs]
        if not _has_duplicates(keys):
            return keys, matched_by
    keys = [_combine_ids(*pair, size) for pair in pairs]  # (a, b) differs from (b, a)
    return keys, "rows" if _has_duplicates(keys) else matched_by


def _combine_ids(first: NDArray, second: NDArray, id_count: int) -> Ints:
    keys = first.astype(np.int64)
    keys *= id_count
    keys += second
    return keys


def _prefix_subjects(labels: pd.Index, codes: NDArray, scores: Scores, side: str) -> pd.Index:
    subject_codes, subject_ids = scores.get_codes(f"{side}_subject")
    owners = np.zeros(len(labels), np.int64)
    owners[codes] = subject_codes
    return pd.Index(subject_ids.take(owners).to_pylist(), dtype=object) + "\0" + labels


def _has_duplicates(keys: list[Ints]) -> bool:
    """Return whether any one set repeats a key."""
    distinct = [keys[0], *(other for other in keys[1:] if not np.array_equal(other, keys[0]))]
    return any(np.any(ordered[1:] == ordered[:-1]) for ordered in map(np.sort, distinct))


def _intersect_keys(keys: list[Ints]) -> list[Ints | slice]:
    """Return each set's rows of the common keys. No set repeats a key."""
    if all(np.array_equal(keys[0], other) for other in keys[1:]):
        return [slice(None)] * len(keys)
    common = reduce(lambda a, b: np.intersect1d(a, b, assume_unique=True), keys)
    orders = [np.argsort(key) for key in keys]
    return [
        order[np.searchsorted(key[order], common)] for key, order in zip(keys, orders, strict=True)
    ]


def _match_positions(systems: Mapping[str, Scores], keys: list[Ints]) -> list[Ints | slice]:
    row_counts = {name: scores.reading.rows_read for name, scores in systems.items()}
    indices = _intersect_keys([scores.row_numbers for scores in systems.values()])
    ids = [key[rows] for key, rows in zip(keys, indices, strict=False)]
    if len(set(row_counts.values())) > 1 or not all(np.array_equal(ids[0], other) for other in ids):
        counts = ", ".join(f"{name} has {count:,} rows" for name, count in row_counts.items())
        raise InputError(
            "the systems' comparisons cannot be matched: their ids do not identify each "
            f"comparison, and their rows are not the same in the same order ({counts}). "
            "Add ref_sample and probe_sample columns"
        )
    return indices


def _encode_subjects(
    scores: Scores, rows: Ints | slice
) -> tuple[tuple[NDArray, NDArray] | None, list[str]]:
    if "ref_subject" not in scores.columns:
        return None, []
    ref, texts = scores.get_codes("ref_subject")
    # Where only the references' subjects are known, each of them is a cluster.
    probe = scores.get_codes("probe_subject")[0] if "probe_subject" in scores.columns else ref
    ranks, subject_ids = pd.factorize(np.array(texts.to_pylist(), object), sort=True)
    codes = ranks.astype(np.int32)
    return (codes[ref[rows]], codes[probe[rows]]), list(subject_ids)
