"""A sample of a set's comparisons, and the statistics by which scores may raise a doubt."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from evtlib.scores.layouts.batches import MATED, NEITHER
from evtlib.scores.layouts.conversion import TextEncoder
from evtlib.scores.layouts.reader import TableReader
from evtlib.scores.layouts.table import Block
from evtlib.scores.layouts.vocabulary import SIDES

_SAMPLE_ROW_COUNT = 500_000
_VALLEY_BIN_COUNT = 16


@dataclass(frozen=True)
class PairSample:
    names: list[str]
    ref: NDArray[np.integer]  # indices into `names`
    probe: NDArray[np.integer]
    scores: NDArray[np.floating]  # NaN in a key
    is_mated: NDArray[np.bool_] | None = None


def iter_scattered_blocks(readers: Sequence[TableReader]) -> Iterator[Block[str]]:
    """Yield every block once, starting with those in which a sorted set differs most."""
    parts = [part for reader in readers for part in replace(reader, guards=[]).split()]
    first = parts[0].iter_blocks()
    yield from islice(first, 1)
    for part in reversed(parts[1:]):
        yield from part.iter_blocks()
    yield from first


def collect_sample(
    readers: Sequence[TableReader], kind: str, all_names: bool = False
) -> PairSample:
    """Collect rows with ids of `kind`, reading on until both classes, or equal ids, are seen."""
    encoder, row_count = TextEncoder(), 0
    pieces: list[list[NDArray]] = []
    seen: set[bool] = set()
    has_labels = False
    for block in iter_scattered_blocks(readers):
        rows, has_labels = block.columns, "label" in block.columns
        ref, probe = (encoder.encode(rows[side + kind]) for side in SIDES)
        scores = rows["score"].to_numpy() if "score" in rows else np.full(len(ref), np.nan)
        labels = rows["label"].to_numpy() if has_labels else (ref == probe).view(np.int8)
        is_mated = labels == MATED
        groups = {value for value in (True, False) if (is_mated == value).any()}
        if row_count < _SAMPLE_ROW_COUNT or groups - seen:
            pieces.append([array[labels != NEITHER] for array in (ref, probe, scores, is_mated)])
            row_count += len(ref)
        seen |= groups
        is_one_class = len({reader.fixed_label for reader in readers} - {None}) == 1
        if row_count >= _SAMPLE_ROW_COUNT and (len(seen) == 2 or is_one_class) and not all_names:
            break
    empty = [np.empty(0, kind) for kind in (int, int, float, bool)]
    ref, probe, scores, is_mated = map(np.concatenate, zip(empty, *pieces, strict=True))
    return PairSample(list(encoder.codes), ref, probe, scores, is_mated if has_labels else None)


def compute_auc(first: NDArray, second: NDArray) -> float:
    """Return the probability that a score of `first` exceeds one of `second`; 0.5 if none."""
    first, second = (np.sort(scores[np.isfinite(scores)]) for scores in (first, second))
    if not (len(first) and len(second)):
        return 0.5
    ranks = np.searchsorted(second, first, "left") + np.searchsorted(second, first, "right")
    return float(ranks.mean() / (2 * len(second)))


def are_separated(first: NDArray, second: NDArray, margin: float = 0.2) -> bool:
    """Return whether the AUC differs from 0.5 by `margin`, and by more than chance."""
    chance = min(0.8 / np.sqrt(max(min(len(first), len(second)), 1)), 0.49)
    return abs(compute_auc(first, second) - 0.5) >= max(margin, chance)


def find_valley(scores: NDArray) -> float | None:
    """Return a score that separates two clear modes, each with at least 2% of `scores`.

    A value that is far more frequent than its neighbors, such as a failure code, is no mode.
    """
    values, counts = np.unique(scores[np.isfinite(scores)], return_counts=True)
    if len(values) < 3 * _VALLEY_BIN_COUNT:
        return None
    neighbors = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    scores = values.repeat(np.where(counts > 3 * neighbors, neighbors, counts))
    start, stop = np.quantile(scores, [0.003, 0.997])
    counts, edges = np.histogram(scores, _VALLEY_BIN_COUNT, (start, stop))
    for index in np.argsort(counts[1:-1]) + 1:
        sides = counts[:index], counts[index + 1 :]
        peak, low = min(side.max() for side in sides), counts[index]
        is_deep = peak > 3 * low and np.sqrt(peak) - np.sqrt(low) > 2.5  # in units of 2 sigma
        if is_deep and min(side.sum() for side in sides) >= 0.02 * len(scores):
            return float(edges[index : index + 2].mean())
    return None


def is_constant(scores: NDArray) -> bool:
    finite = scores[np.isfinite(scores)]
    return len(finite) != 1 and bool(np.allclose(finite, finite[:1], rtol=1e-5, atol=1e-7))


def is_symmetric(sample: PairSample) -> bool:
    """Return whether the pairs that occur in both orders have equal scores."""
    keep = (sample.ref != sample.probe) & np.isfinite(sample.scores)
    ref, probe, scores = sample.ref[keep].astype(np.int64), sample.probe[keep], sample.scores[keep]
    size = len(sample.names)
    _, forward, backward = np.intersect1d(
        ref * size + probe, probe.astype(np.int64) * size + ref, return_indices=True
    )
    if not len(forward):
        return False
    tolerance = 2e-3 * np.ptp(scores[forward]) + 1e-6 * np.abs(scores[forward]).max()
    return bool(np.abs(scores[forward] - scores[backward]).max() <= tolerance)


def are_file_names(names: Iterable[str]) -> bool:
    return all(re.search(r"[/\\]|\.[A-Za-z]\w{1,7}$", name) for name in names)
