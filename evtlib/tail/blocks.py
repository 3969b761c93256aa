"""The blocks of the rGEV model: the r largest scores of each (clauses 5.6 and А.2)."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import isqrt
from numbers import Integral
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evtlib.core.errors import InputError
from evtlib.core.result import Floats, Ints
from evtlib.core.units import Direction, ScoresLike, convert_units
from evtlib.tail.poisson_process.fitted_model import BelowSummary
from evtlib.tail.sample import MAX_TOP_SCORES, TailSample, validate_scores

BlockAssignment = Literal["random", "within_visits", "file_order", "given"]
_MAX_BLOCK_SCORES = 20 * MAX_TOP_SCORES
_FEISTEL_ROUNDS = 6  # four are already statistically random


@dataclass(frozen=True)
class Blocks:
    """One row per block: its largest similarities, descending, padded with NaN.

    With a `floor`, a short row is censored: its other scores are below `floor`. `size` is the
    mean number of scores per block, which exceeds `n` if there is a remainder.
    """

    largest: Floats
    n: int
    size: float
    assignment: BlockAssignment
    floor: float | None = None
    direction: Direction = "similarity"

    @staticmethod
    @convert_units
    def of(
        rows: Iterable[ScoresLike], n: int = 1, *, direction: Direction | None = None
    ) -> "Blocks":
        """Build blocks from scores that are already grouped.

        Parameters
        ----------
        rows : sequence of array_like
            The scores of each block. Rows may differ in length or end in NaN.
        n : int
            Number of comparisons per block.
        direction : {"similarity", "distance"}, optional
            Whether higher or lower scores match. Arrays are similarities by default.

        Returns
        -------
        Blocks
            Input for `fit_rgev`.

        Examples
        --------
        >>> Blocks.of([[1, 3], [2]], n=100).largest[:, 0]
        array([3., 2.])
        """
        arrays = [np.atleast_1d(np.asarray(row, dtype=float)) for row in rows]
        known = [validate_scores(row[~np.isnan(row)]) for row in arrays]
        known = [np.sort(row)[::-1] for row in known if len(row)]
        largest = np.full((len(known), max(map(len, known), default=1)), np.nan)
        for row, scores in zip(largest, known, strict=True):
            row[: len(scores)] = scores
        return Blocks(largest, validate_count("n", n), n, "given")

    @property
    def censored(self) -> NDArray[np.bool_]:
        return np.isnan(self.largest[:, -1]) & (self.floor is not None)

    def keep_largest(self, r: int) -> Self:
        return replace(self, largest=self.largest[:, :r])


FittedScores = ScoresLike | TailSample | Blocks  # the scores that a model was fitted to


def validate_count(name: str, value: int) -> int:
    if not isinstance(value, Integral) or value < 1:
        raise InputError(f"{name} must be a positive integer, not {value!r}")
    return int(value)


@convert_units
def cut_blocks(
    nonmated: ScoresLike | TailSample, n: int, r: int, seed: int = 1, blocks: str = "random"
) -> Blocks:
    """Assign scores to blocks of `n`: randomly (within visits, if known) or in file order."""
    n, r = validate_count("n", n), validate_count("r", r)
    if blocks not in ("random", "file_order"):
        raise InputError(f"blocks must be 'random' or 'file_order', not {blocks!r}")
    if not isinstance(nonmated, TailSample):
        return _cut_array(nonmated, n, r, seed, blocks)
    tail = nonmated
    if len(tail.top) < tail.total and tail.total // n * r > _MAX_BLOCK_SCORES:
        raise BelowSummary(f"n = {n} and r = {r} need far more scores than the summary keeps")
    if blocks == "file_order":
        if tail.position is None:
            raise InputError(
                "blocks in file order need the scores' positions, which the summary did not keep"
            )
        largest = _assign_in_order(tail.top, tail.position, tail.total, n, r)
    else:
        largest = np.concatenate(
            [_assign_randomly(*visit, n, r, seed) for visit in _split_by_visit(tail, n)]
        )
    assignment: BlockAssignment = "random" if tail.visit is None else "within_visits"
    floor = tail.top[-1] if 0 < len(tail.top) < tail.total else None
    size = tail.total / max(len(largest), 1)
    return Blocks(largest, n, size, "file_order" if blocks == "file_order" else assignment, floor)


def _cut_array(nonmated: ArrayLike, n: int, r: int, seed: int, blocks: str) -> Blocks:
    if blocks == "random":
        scores = validate_scores(nonmated)
        largest = _assign_randomly(np.sort(scores)[::-1], len(scores), n, r, seed)
        return Blocks(largest, n, len(scores) / max(len(largest), 1), "random")
    values = np.asarray(nonmated, dtype=float)  # NaN holds a missing score's position
    validate_scores(np.where(np.isnan(values), 0, values))
    known = np.flatnonzero(~np.isnan(values))
    order = known[np.argsort(-values[known])]
    largest = _assign_in_order(values[order], order, len(values), n, r)
    largest = largest[~np.isnan(largest[:, 0])]
    return Blocks(largest, n, len(known) / max(len(largest), 1), "file_order")


def _split_by_visit(tail: TailSample, n: int) -> list[tuple[Floats, int]]:
    """Return each visit's top scores and total, merging visits of fewer than `n` scores."""
    if tail.visit is None or tail.visit_totals is None or not tail.total:
        return [(tail.top, tail.total)]
    joined = np.maximum(np.cumsum(tail.visit_totals >= n) - 1, 0)
    totals = np.bincount(joined, tail.visit_totals).astype(np.int64)
    visit = joined[tail.visit]
    ends = np.cumsum(np.bincount(visit, minlength=len(totals)))
    tops = np.split(tail.top[np.argsort(visit, kind="stable")], ends[:-1])
    return list(zip(tops, totals.tolist(), strict=True))


def _assign_in_order(top: Floats, position: Ints, total: int, n: int, r: int) -> Floats:
    m = total // n
    return _take_largest(
        top, np.minimum(position // n, m - 1), m, r
    )  # the last block takes the rest


def _assign_randomly(top: Floats, total: int, n: int, r: int, seed: int) -> Floats:
    """Assign scores to random blocks, highest first, until every block has `r`."""
    m = total // n
    depth = int(m * (2 * r + np.log(m + 1) + 4))
    while True:
        assigned = top[:depth]
        largest = _take_largest(
            assigned, sample_permutation_prefix(len(assigned), total, seed) % max(m, 1), m, r
        )
        if len(assigned) == len(top) or not np.isnan(largest[:, -1]).any():
            return largest
        depth *= 2


def sample_permutation_prefix(count: int, total: int, seed: int) -> Ints:
    """Return the first `count` values of a seeded permutation of `range(total)`.

    A Feistel network permutes a square domain of at least `total` indices. Cycle walking maps
    out-of-range results back into range.
    """
    side = isqrt(total) + 1
    keys = np.random.default_rng(seed).integers(side, size=(_FEISTEL_ROUNDS, side), dtype=np.uint32)
    indices, out_of_range = np.arange(count), np.arange(count)
    while len(out_of_range):
        left, right = (half.astype(np.uint32) for half in np.divmod(indices[out_of_range], side))
        for key in keys:
            mixed = left + key.take(right)
            left, right = right, np.minimum(mixed, mixed - np.uint32(side))  # modulo side
        permuted = left.astype(np.int64) * side + right
        indices[out_of_range] = permuted
        out_of_range = out_of_range[permuted >= total]
    return indices


def _take_largest(top: Floats, block: Ints, m: int, r: int) -> Floats:
    """Return the first `r` of the descending scores in each of `m` blocks."""
    if not m or not len(top):
        return np.full((m, r), np.nan)
    order = np.argsort(block.astype(np.min_scalar_type(m)), kind="stable")
    counts = np.bincount(block, minlength=m)
    index = (np.cumsum(counts) - counts)[:, None] + np.arange(r)
    return np.where(np.arange(r) < counts[:, None], top[order.take(index, mode="clip")], np.nan)
