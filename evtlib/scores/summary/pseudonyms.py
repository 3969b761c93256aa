"""Orders the kept rows, and numbers the subjects and samples, by the scores alone.

Subject 0 has the highest non-mated score. A code therefore cannot confirm a guessed id, and is the
same for any row order, batching or unit.
"""

import numpy as np
from numpy.typing import NDArray

from evtlib.scores.encoding import GOLDEN_GAMMA, get_id_kind, hash_splitmix64
from evtlib.scores.rows import (
    IDS,
    POSITIONS,
    SAMPLES,
    SUBJECTS,
    Mask,
    Rows,
    count_distinct,
    has_samples,
    mark_run_starts,
    take_rows,
)
from evtlib.scores.summary.accumulator import SummaryAccumulator
from evtlib.scores.summary.grouping import Cell

_MAX_REFINEMENTS = 4


def pseudonymise_rows(accumulator: SummaryAccumulator) -> tuple[Rows, dict[str, NDArray]]:
    """Return the kept rows by descending oriented score, with their final codes.

    The second result has the old codes of the "subject"s and "sample"s, in their new order.
    """
    rows, cells = accumulator.kept_rows, accumulator.cells.numbers
    scores = rows["score"] * accumulator.rules.sign + 0.0
    rows = take_rows(rows | {"score": scores}, np.argsort(scores)[::-1])
    is_start = mark_run_starts(rows["score"])
    ranks = np.cumsum(is_start, dtype=np.int32)
    ranks[np.array([cell.mated for cell in cells]).take(rows["cell"])] += len(ranks)
    orders = {kind: _recode_ids(rows, kind, ranks, accumulator) for kind in ("subject", "sample")}
    if any(accumulator.log.row_counts["mirrored", mated] for mated in (True, False)):
        _put_lower_code_first(rows)
    _shuffle_ties(rows, is_start, [cells[cell] for cell in sorted(cells)])
    return rows, orders


def _recode_ids(rows: Rows, kind: str, ranks: NDArray, accumulator: SummaryAccumulator) -> NDArray:
    sides = {name: rows[name] for name in IDS if name in rows and get_id_kind(name) == kind}
    if not sides:
        return np.zeros(0, int)
    ids = accumulator.log.ids
    cells = sorted(key for key in ids.list_keys() if isinstance(key, Cell))
    is_used = ids.sum_counts(list(sides), cells) > 0
    # The weakest key orders only ids that can swap codes without changing the summary.
    keys: list[NDArray] = [accumulator.encoder.vocabularies[kind].hashes]
    if kind == "subject":
        keys += [accumulator.sum_subject_totals([cell]) for cell in cells]
        for groups in accumulator.cells.subject_groups.values():
            keys.insert(1, np.zeros(len(is_used), np.int32))
            keys[1][is_used] = groups.get_groups(np.flatnonzero(is_used))
    else:
        keys.append(np.zeros(len(is_used), np.int32))
        for subject, sample in zip(SUBJECTS, SAMPLES, strict=True):
            if subject in rows and sample in rows:
                keys[-1][rows[sample]] = rows[subject]
    order = np.lexsort(keys + _compute_fingerprints(sides, ranks, is_used))
    order = order[is_used[order]]
    codes = np.zeros(len(is_used), np.int32)
    codes[order] = np.arange(len(order))
    rows |= {name: codes.take(side) for name, side in sides.items()}
    return order


def _compute_fingerprints(sides: Rows, ranks: NDArray, is_used: Mask) -> list[NDArray]:
    """Return sort keys, the strongest last: an id's partners, all its ranks, and its best rank."""
    best_ranks = np.full(len(is_used), 2**31 - 1, np.int32)
    sums, rank_hashes = np.zeros(len(is_used), np.uint64), hash_splitmix64(ranks)
    for codes in sides.values():
        np.minimum.at(best_ranks, codes, ranks)
        np.add.at(sums, codes, rank_hashes)
    keys: list[NDArray] = [sums, best_ranks]
    for _ in range(_MAX_REFINEMENTS if len(sides) == 2 else 0):
        if count_distinct(keys[0][is_used]) == is_used.sum():
            break
        sums = keys[0].copy()
        for own, other in (list(sides.values()), list(sides.values())[::-1]):
            np.add.at(sums, own, hash_splitmix64(ranks.astype(np.uint64) + keys[0][other]))
        keys.insert(0, sums)
    return keys


def _put_lower_code_first(rows: Rows) -> None:
    """The ids' hashes chose which order of a mirrored pair was kept, so it must not be stored."""
    ref, probe = SAMPLES if has_samples(rows) else SUBJECTS
    swap = rows[ref] > rows[probe]
    for first, second in (SUBJECTS, SAMPLES):
        if first in rows and second in rows:
            rows[first][swap], rows[second][swap] = rows[second][swap], rows[first][swap]


def _shuffle_ties(rows: Rows, is_start: Mask, cell_order: list[int]) -> None:
    """Order tied rows by a hash of their codes, so that a systematic sample spans the subjects."""
    tied = np.flatnonzero(~(is_start & np.append(is_start[1:], True)))
    keys = np.argsort(cell_order).take(rows["cell"][tied]).astype(np.uint64)
    for name in (*IDS, *POSITIONS):
        if name in rows:
            keys = hash_splitmix64(keys * GOLDEN_GAMMA + rows[name][tied].astype(np.uint64))
    shuffled = np.argsort(keys)
    order = tied[shuffled[np.argsort(np.cumsum(is_start[tied])[shuffled], kind="stable")]]
    for column in rows.values():
        column[tied] = column[order]
