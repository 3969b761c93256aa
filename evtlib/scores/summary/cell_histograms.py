"""One histogram for each cell, filled from a stream of scores."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evtlib.scores.histogram import Bins, bin_scores, merge_bins
from evtlib.scores.summary.grouping import Cell

_MAX_TOTAL_BINS = 1 << 20
_BUFFER_SIZE = 1 << 20  # scores
_GRID_SIZE = 1 << 18
DENSE_CELL = Cell(mated=False)


class GridHistogram:
    """Counts float32 scores of a known range in equal bins, several times faster than sorting."""

    def __init__(self, score_range: tuple[float, float], exact_values: Sequence[float]) -> None:
        low, high = score_range
        # A power of two, so that scaling is exact.
        self._scale = np.float32(2 ** np.floor(np.log2(_GRID_SIZE / (high - low))))
        self._first = int(np.floor(low * self._scale))
        self.counts = np.zeros(_GRID_SIZE + 2, np.int64)
        self._exact_keys = np.unique(np.floor(np.array(exact_values) * float(self._scale)))

    def add_scores(self, scores: NDArray) -> NDArray:
        """Count the scores, except those in the bins of `exact_values`, which are returned."""
        keys, uncounted = scores * self._scale, scores[:0]
        np.floor(keys, out=keys)
        if len(self._exact_keys) and (is_exact := np.isin(keys, self._exact_keys)).any():
            keys, uncounted = keys[~is_exact], scores[is_exact]
        keys -= self._first
        np.add.at(self.counts, keys.astype(np.intp), 1)
        return uncounted

    def get_bins(self) -> Bins:
        keys = np.flatnonzero(self.counts)
        low, high = ((keys + self._first + step) / float(self._scale) for step in (0, 1))
        return Bins(low, np.nextafter(high, low), self.counts[keys])


class CellHistograms:
    """Scores are buffered until there are enough to be worth a sort."""

    def __init__(
        self, max_bins: int, exact_values: Sequence[float], score_range: tuple[float, float] | None
    ) -> None:
        self._grid = GridHistogram(score_range, exact_values) if score_range else None
        self._max_bins, self._exact_values = max_bins, exact_values
        self._bins: dict[Cell, Bins] = {}
        self._buffers: dict[Cell, list[NDArray]] = {}  # has every cell
        self._buffered_count = 0

    def add_scores(self, cell: Cell, scores: NDArray, weights: NDArray | None = None) -> None:
        buffer = self._buffers.setdefault(cell, [])
        if self._grid and cell == DENSE_CELL:
            scores = self._grid.add_scores(scores)
        if weights is not None:
            self._add_bins(cell, Bins.from_counts(scores, weights))
        elif len(scores):
            buffer.append(scores)
            self._buffered_count += len(scores)

    def merge(self, other: "CellHistograms") -> None:
        for cell, buffer in other._buffers.items():
            self._buffers.setdefault(cell, []).extend(buffer)
        if self._grid and other._grid:
            self._grid.counts += other._grid.counts
        self._buffered_count += other._buffered_count
        for cell, bins in other._bins.items():
            self._add_bins(cell, bins)

    def flush_if_needed(self) -> None:
        if self._buffered_count >= _BUFFER_SIZE * np.clip(len(self._buffers) // 2, 1, 4):
            self._flush_buffers()

    def compute_bins(self, exact: bool) -> dict[Cell, Bins]:
        """Return each cell's bins, in the cells' order. `exact` needs a buffer never flushed."""
        cells = sorted(self._buffers)
        if exact:
            scores = {cell: np.concatenate(self._buffers[cell]) for cell in cells}
            return {c: Bins.from_counts(*np.unique(scores[c], return_counts=True)) for c in cells}
        self._flush_buffers()
        if self._grid and DENSE_CELL in cells:
            self._add_bins(DENSE_CELL, self._grid.get_bins())
        return {c: merge_bins([self._bins[c]], self._bin_limit, self._exact_values) for c in cells}

    @property
    def _bin_limit(self) -> int:
        return min(self._max_bins, _MAX_TOTAL_BINS // len(self._buffers))

    def _flush_buffers(self) -> None:
        for cell, buffer in self._buffers.items():
            if buffer:
                shift = self._bins[cell].shift if cell in self._bins else 0
                scores = np.concatenate(buffer)
                buffer.clear()
                self._add_bins(cell, bin_scores(scores, self._bin_limit, self._exact_values, shift))
        self._buffered_count = 0

    def _add_bins(self, cell: Cell, bins: Bins) -> None:
        parts = [self._bins[cell], bins] if cell in self._bins else [bins]
        self._bins[cell] = merge_bins(parts, self._bin_limit, self._exact_values)
