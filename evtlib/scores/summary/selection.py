"""Selects the rows that a summary keeps: each group's tail, and each cell's pool.

A pool is the rows with the greatest hashes: a random sample that is independent of the row order.
"""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evtlib.scores.encoding import GOLDEN_GAMMA, Encoder, Hashes, hash_splitmix64
from evtlib.scores.rows import (
    IDS,
    Mask,
    Rows,
    concatenate_rows,
    count_comparisons,
    expand_weights,
    get_row_count,
    group_indices,
    take_rows,
)
from evtlib.scores.summary.grouping import Cell
from evtlib.scores.summary.plan import Selection, SummaryPlan


class RowSelector:
    def __init__(
        self, plan: SummaryPlan, sign: int, encoder: Encoder, numbers: dict[Cell, int]
    ) -> None:
        self._plan, self._sign, self._encoder, self._numbers = plan, sign, encoder, numbers
        self._hashes_all_ids = plan.dataset_salt is not None and not plan.score_range
        self.pieces: list[Rows] = []  # with the column `cell`, the cell's number
        self.totals: Counter[Cell] = Counter()
        # Cutoffs apply to the scores times `get_tail_sign`. Rows above a cutoff are kept.
        self.cutoffs: dict[Selection, float] = {}
        self._cell_cutoffs: dict[Cell, np.float64] = {}
        self._pool_cutoffs: dict[Cell, np.uint64] = {}
        self._row_count = self._pruned_count = 0

    def get_tail_sign(self, mated: bool) -> int:
        """Return the sign that puts a class's errors at the high end."""
        return -self._sign if mated else self._sign

    def add_rows(self, cell: Cell, rows: Rows) -> None:
        """Add rows, or a dense tile: a matrix of scores with ids that broadcast to it."""
        self.totals[cell] += count_comparisons(rows)
        sign = self.get_tail_sign(cell.mated)
        if "weight" in rows:  # expand only as many as can be kept
            rows = take_rows(rows, np.argsort(-sign * rows["score"]))
            ranks = np.minimum(np.cumsum(rows["weight"]), self._plan.limits.overall.whole + 1)
            rows = expand_weights(rows | {"weight": np.diff(ranks, prepend=0)})
        index: Any = slice(None)
        if cell in self._cell_cutoffs:
            cutoff = self._cell_cutoffs[cell]
            selected = rows["score"] > cutoff if sign > 0 else rows["score"] < -cutoff
            if cell in self._pool_cutoffs:
                selected |= self._compute_pool_keys(rows) > self._pool_cutoffs[cell]
            index = np.unravel_index(np.flatnonzero(selected), selected.shape)
        rows = {n: np.broadcast_to(c, rows["score"].shape)[index].ravel() for n, c in rows.items()}
        if count := get_row_count(rows):
            self.add_piece(rows | {"cell": np.full(count, self._numbers[cell], np.uint16)})

    def add_piece(self, rows: Rows) -> None:
        self.pieces.append(rows)
        self._row_count += get_row_count(rows)

    def prune_if_needed(self) -> None:
        if self._row_count > 2 * max(self._pruned_count, self._plan.limits.overall.whole):
            self.prune_rows()

    def prune_rows(self, final: bool = False) -> Rows:
        """Drop the rows that no selection needs, and return the rest.

        A tail keeps one row beyond its quota, whose score is the cutoff. Which of the rows tied
        there is kept depends on the row order, so the `final` pruning returns none of them.
        """
        rows, self.pieces = concatenate_rows(self.pieces), []
        rows["score"] = rows["score"].astype(float, copy=False)
        indices = group_indices(rows["cell"], len(self._numbers))
        selected = self._select_tails(rows, indices, final)
        if self._plan.is_streamed:
            selected |= self._select_pools(rows, indices, final)
            rows = take_rows(rows, np.flatnonzero(selected))
        self.pieces = [rows]
        self._row_count = self._pruned_count = get_row_count(rows)
        return rows

    def _select_tails(self, rows: Rows, indices: list[NDArray], final: bool) -> Mask:
        cells, selected = list(self._numbers), np.zeros(get_row_count(rows), bool)
        cell_cutoffs = np.full(len(cells), np.inf)
        for selection in self._plan.list_selections(cells):
            numbers = [n for n, cell in enumerate(cells) if selection.contains_cell(cell)]
            members = np.concatenate([np.zeros(0, int), *(indices[n] for n in numbers)])
            scores = rows["score"][members] * self.get_tail_sign(selection.mated)
            quota, total = (
                self._plan.get_quota(selection),
                sum(self.totals[cells[n]] for n in numbers),
            )
            count = total if total <= quota.whole else quota.tail
            top, cutoff = _find_largest(scores, count + 1, -np.inf)
            selected[members[scores > cutoff] if final else members[top]] = True
            cell_cutoffs[numbers] = np.minimum(cell_cutoffs[numbers], cutoff)
            self.cutoffs[selection] = cutoff
        self._cell_cutoffs = dict(zip(cells, cell_cutoffs, strict=True))
        return selected

    def _select_pools(self, rows: Rows, indices: list[NDArray], final: bool) -> Mask:
        selected = np.zeros(get_row_count(rows), bool)
        if not any(name in rows for name in IDS):
            return selected
        keys, sample_size = self._compute_pool_keys(rows), self._plan.limits.overall.sample
        count = max(min(2 * sample_size, 10 * sample_size // len(self._numbers)), 100)
        for cell, members in zip(self._numbers, indices, strict=True):
            top, self._pool_cutoffs[cell] = _find_largest(keys[members], count, np.uint64(0))
            if final and not self._hashes_all_ids:  # otherwise tied rows are identical
                top = keys[members] > self._pool_cutoffs[cell]
            selected[members[top]] = True
        return selected

    def _compute_pool_keys(self, rows: Rows) -> Hashes:
        """Salt the id hash so that the sampled rows cannot confirm a guessed id."""
        keys = rows["score"].astype(np.float64).view(np.uint64)
        keys *= GOLDEN_GAMMA
        if self._plan.dataset_salt is None:
            return keys
        salt = np.uint64(self._plan.dataset_salt)
        if not self._hashes_all_ids:  # computed scores seldom tie, so one id suffices
            keys += hash_splitmix64(self._encoder.get_hashes(rows, IDS[0]) + salt)
            return keys
        keys += salt
        for column in IDS:
            if column in rows:
                keys *= GOLDEN_GAMMA
                keys += self._encoder.get_hashes(rows, column)
        return hash_splitmix64(keys)


def _find_largest(keys: NDArray, count: int, default: Any) -> tuple[NDArray, Any]:
    """Return the indices of the `count` largest keys and the least, or all and `default`."""
    if len(keys) < count:
        return np.arange(len(keys)), default
    cutoff = np.partition(keys, -count)[-count]
    above = np.flatnonzero(keys > cutoff)
    return np.append(above, np.flatnonzero(keys == cutoff)[: count - len(above)]), cutoff
