"""A paired sample of bounded size, which holds no ids and stands for all the aligned scores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evtlib.comparison.alignment import AlignedScores
from evtlib.core.result import Floats, Ints
from evtlib.scores.encoding import hash_splitmix64

MAX_EXACT_RANK = 100_000  # error counts up to this are exact
NO_SUBJECT = -1
_BLOCK_ROWS = 1 << 18


@dataclass(frozen=True)
class PairedSample:
    """The same comparisons for every system.

    Attributes
    ----------
    rows
        The columns `mated`, `weight`, `ref` and `probe`, and each system's oriented scores as
        `score_0`, `score_1` and so on. `weight` is the number of comparisons that a row stands
        for. `ref` and `probe` are subject codes; without subjects `ref` numbers the rows and
        `probe` is `NO_SUBJECT`.
    names
        The systems' names.
    indices
        Each row's index in the aligned scores. None for a sample that was loaded from disk.
    """

    rows: pd.DataFrame
    names: list[str]
    indices: Ints | None = None


def sample_aligned_scores(
    aligned: AlignedScores, max_exact_rank: int = MAX_EXACT_RANK
) -> PairedSample:
    """Keep each system's hardest rows, and half as many of the rest for each doubling of rank."""
    levels = np.zeros(len(aligned.is_mated), np.uint8)
    for is_mated in (True, False):
        in_class = aligned.is_mated == is_mated
        by_system = (
            _compute_levels(scores[in_class] if is_mated else -scores[in_class], max_exact_rank)
            for scores in aligned.scores.values()
        )
        levels[in_class] = np.min(list(by_system), axis=0)
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(levels), _BLOCK_ROWS)]
    kept = np.concatenate([b.start + _select_rows(aligned.keys[b], levels[b]) for b in blocks])
    columns = {f"score_{i}": scores[kept] for i, scores in enumerate(aligned.scores.values())}
    order = np.lexsort([hash_splitmix64(aligned.keys[kept]), *columns.values()])
    kept = kept[order]
    if aligned.subjects is None:
        ref, probe = np.arange(len(kept)), np.full(len(kept), NO_SUBJECT)
    else:  # codes follow the scores, so that they do not reveal the order of the ids
        codes = pd.factorize(np.concatenate([side[kept] for side in aligned.subjects]))[0]
        ref, probe = codes.reshape(2, -1)
    is_mated_row = aligned.is_mated[kept]
    weights = 2.0 ** levels[kept]
    for is_mated in (True, False):  # the sampled rows stand for exactly the rest of their class
        rest = (is_mated_row == is_mated) & (weights > 1)
        row_count = np.count_nonzero((aligned.is_mated == is_mated) & (levels > 0))
        weights[rest] *= row_count / max(weights[rest].sum(), 1)
    rows = {"mated": is_mated_row, "weight": weights, "ref": ref, "probe": probe}
    scores = {name: column[order] for name, column in columns.items()}
    return PairedSample(pd.DataFrame(rows | scores), list(aligned.scores), kept)


def _select_rows(keys: Ints, levels: NDArray[np.uint8]) -> Ints:
    """Return the rows whose hashed key ends in `level` zero bits: one in 2 ** level."""
    hashes = hash_splitmix64(keys)
    return np.flatnonzero(hashes >> levels << levels == hashes)


def _compute_levels(values: Floats, max_exact_rank: int) -> NDArray[np.uint8]:
    """Return 0 for the `max_exact_rank` lowest values, and one more for each doubling of rank."""
    ranks = max_exact_rank * 2 ** np.arange(40)
    limits = np.sort(values)[ranks[ranks < len(values)]]
    # A group of ties shares one level, the higher one, so that the sample stays small.
    levels = np.zeros(len(values), np.uint8)
    for limit in limits:
        levels += values >= limit
    return levels
