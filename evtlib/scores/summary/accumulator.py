"""The mergeable state of a pass. It depends on neither the row order nor the batching."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evtlib.core.errors import InputError
from evtlib.core.result import Ints
from evtlib.scores.cleaning.log import CleaningLog
from evtlib.scores.cleaning.profile import PROFILE_BIN_COUNT, ScoreStatistics
from evtlib.scores.cleaning.rules import CleaningRules, clean_batch
from evtlib.scores.embeddings.scoring import DenseTile
from evtlib.scores.encoding import get_id_kind, hash_splitmix64
from evtlib.scores.histogram import Bins, merge_bins
from evtlib.scores.rows import (
    IDS,
    INSTANCES,
    POSITIONS,
    SAMPLES,
    SUBJECTS,
    Rows,
    get_float_bits,
    get_row_count,
    group_indices,
    take_rows,
)
from evtlib.scores.stream import FileRows
from evtlib.scores.summary.cell_histograms import DENSE_CELL, CellHistograms
from evtlib.scores.summary.cells import CellIndex
from evtlib.scores.summary.grouping import Cell
from evtlib.scores.summary.model import count_unordered_pairs
from evtlib.scores.summary.plan import SummaryPlan
from evtlib.scores.summary.selection import RowSelector

_MAX_UNSAMPLED_FRACTION = 0.02  # of a cell's rows, between two consecutive kept rows


class SummaryAccumulator:
    """`bins` and `kept_rows` are final: no rows may be added once either has been read."""

    def __init__(self, plan: SummaryPlan, rules: CleaningRules, log: CleaningLog) -> None:
        self.plan, self.rules, self.log, self.encoder = plan, rules, log, log.encoder
        self.cells = CellIndex(plan.grouping, self.encoder)
        self.selector = RowSelector(plan, rules.sign, self.encoder, self.cells.numbers)
        self.pair_totals = {
            crossing: np.zeros((len(groups.levels),) * 2, np.int64)
            for crossing, groups in self.cells.subject_groups.items()
        }
        self._histograms = CellHistograms(plan.limits.bins, plan.thresholds, plan.score_range)
        self._next_positions = dict.fromkeys(POSITIONS, 0)

    def add_batches(self, batches: Iterable[FileRows]) -> None:
        for file_name, batch in batches:
            rows = clean_batch(batch, self.rules, self.log, file_name)
            if self.plan.grouping.drops_same_person and SUBJECTS[1] in rows:
                is_same = (rows[SUBJECTS[0]] == rows[SUBJECTS[1]]) & ~rows["mated"]
                rows = self.log.drop_rows(rows, {"same_person": is_same}, "scored")
            if get_row_count(rows):
                self._add_rows(rows)

    def add_embedding_parts(
        self, parts: Iterable[Any], advance: Callable[[int], object] = int
    ) -> None:
        """Add EmbeddingParts by dense tiles. `advance` is called with each number of pairs."""
        ids = None
        for item in (item for part in parts for item in part.iter_batches(dense=True)):
            if isinstance(item, DenseTile):
                ids = ids or self.encoder.encode_batch(item.id_batch)
                rows = {"score": item.scores}
                for ref, probe in (SUBJECTS, SAMPLES):
                    rows |= {ref: ids[ref][item.refs, None], probe: ids[probe][item.probes]}
                self._add_cell_rows(self.cells.add_cell(DENSE_CELL), rows)
                self._limit_memory()
            elif len(item):
                self.add_batches([("", self.encoder.encode_batch(item))])
            advance(item.scores.size if isinstance(item, DenseTile) else len(item))

    def merge(self, later: "SummaryAccumulator") -> None:
        """Add the state of the rows that follow these in the file. `later` is not changed."""
        codes = self.encoder.merge(later.encoder)
        numbers = [self.cells.numbers[self.cells.add_cell(cell)] for cell in later.cells.numbers]
        codes["cell"] = np.array(numbers, np.uint16)
        self.log.merge(later.log, codes)
        self.cells.exclusions.merge(later.cells.exclusions)
        self._histograms.merge(later._histograms)
        self.selector.totals.update(later.selector.totals)
        for rows in later.selector.pieces:
            shifted = {n: rows[n] + start for n, start in self._next_positions.items() if n in rows}
            recoded = {n: codes[get_id_kind(n)][rows[n]] for n in rows if get_id_kind(n) in codes}
            self.selector.add_piece(rows | shifted | recoded)
        for crossing, totals in later.pair_totals.items():
            self.pair_totals[crossing] += totals
        for name, count in later._next_positions.items():
            self._next_positions[name] += count
        self._limit_memory()

    @cached_property
    def bins(self) -> dict[Cell, Bins]:
        return self._histograms.compute_bins(exact=not self.plan.is_streamed)

    @cached_property
    def kept_rows(self) -> Rows:
        return self.selector.prune_rows(final=True) if self.selector.pieces else {}

    def sum_subject_totals(self, cells: Iterable[Cell]) -> Ints:
        """Return each subject's number of comparisons in `cells`."""
        keys = {Cell(*cell[:3]) for cell in cells}
        nonmated = {key for key in keys if not key.mated}
        ref, probe = SUBJECTS
        return self.log.ids.sum_counts([ref], keys) + self.log.ids.sum_counts([probe], nonmated)

    def get_statistics(self) -> ScoreStatistics:
        mated, nonmated = (
            merge_bins([b for cell, b in self.bins.items() if cell.mated == m], PROFILE_BIN_COUNT)
            for m in (True, False)
        )
        return ScoreStatistics(mated, nonmated, self.log)

    def is_evenly_sampled(self) -> bool:
        """Return False if ties leave a large range of ranks without a row in the pool."""
        rows = self.kept_rows
        if not any(name in rows for name in IDS):
            return True
        indices = group_indices(rows["cell"], len(self.cells.numbers))
        for cell, bins in self.bins.items():
            scores = np.sort(rows["score"][indices[self.cells.numbers[cell]]])
            is_covered = np.zeros(len(bins.counts), bool)
            is_covered[np.searchsorted(bins.high, scores)] = True
            gaps = np.bincount(np.cumsum(is_covered), bins.counts * ~is_covered)
            if gaps.max() > _MAX_UNSAMPLED_FRACTION * bins.total:
                return False
        return True

    def compute_salt(self) -> int:
        """Return a number that cannot be derived without knowing the ids of the whole set."""
        rows, salt = self.kept_rows, 0
        for column in (name for name in IDS if name in rows):
            hashes = self.encoder.get_vocabulary(column).hashes
            salt += int(np.dot(hashes, self.log.ids.sum_counts([column]).view(np.uint64)))
            salt += int(
                np.dot(hashes[rows[column]], hash_splitmix64(get_float_bits(rows["score"])))
            )
        return salt % 2**64

    def _add_rows(self, rows: Rows) -> None:
        shares = list(self.cells.split_rows(rows))
        rows = {name: rows[name] for name in ("score", "weight", *IDS, *INSTANCES) if name in rows}
        if self.plan.positions:
            rows |= self._assign_positions(rows, shares)
        for cell, index in shares:
            self._add_cell_rows(cell, take_rows(rows, index))
        self._limit_memory()

    def _add_cell_rows(self, cell: Cell, rows: Rows) -> None:
        self.log.ids.add_rows(rows, Cell(*cell[:3]), SUBJECTS)
        self.log.ids.add_rows(rows, Cell(False, cell.excluded), SAMPLES + INSTANCES)
        self._histograms.add_scores(cell, rows["score"].ravel(), rows.get("weight"))
        self.selector.add_rows(cell, {name: rows[name] for name in rows if name not in INSTANCES})
        if not (cell.mated or cell.excluded):
            for crossing, groups in self.cells.subject_groups.items():
                ref, probe = (groups.get_groups(rows[side]) for side in SUBJECTS)
                self.pair_totals[crossing] += count_unordered_pairs(ref, probe, len(groups.levels))

    def _limit_memory(self) -> None:
        if self.plan.is_streamed:
            self._histograms.flush_if_needed()
            self.selector.prune_if_needed()

    def _assign_positions(self, rows: Rows, shares: list[tuple[Cell, NDArray | slice]]) -> Rows:
        """Number the non-mated rows in file order, without and with the excluded ones."""
        if "weight" in rows:
            raise InputError(
                f"{self.plan.grouping.name}: a histogram has no file order. "
                'Set rgev.blocks = "random".'
            )
        is_counted = np.zeros((2, get_row_count(rows)), bool)
        for cell, index in shares:
            is_counted[0, index] = not (cell.mated or cell.excluded)
            is_counted[1, index] = not cell.mated
        positions = {}
        for name, ranks in zip(POSITIONS, np.cumsum(is_counted, axis=1), strict=True):
            positions[name] = self._next_positions[name] + ranks - 1
            self._next_positions[name] += int(ranks[-1])
        return positions
