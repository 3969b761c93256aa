"""Comparisons as NumPy columns of equal length, with every text replaced by an integer code."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Rows = dict[str, NDArray]
Mask = NDArray[np.bool_]

SUBJECTS = ("ref_subject", "probe_subject")
SAMPLES = ("ref_sample", "probe_sample")
INSTANCES = ("ref_instance", "probe_instance")  # the file's subjects, if those map to persons
IDS = SUBJECTS + SAMPLES
POSITIONS = ("position", "position_with_excluded")


def get_row_count(rows: Rows) -> int:
    return len(rows["score"])


def count_comparisons(rows: Rows, mask: Mask | None = None) -> int:
    """Count the rows under `mask`, each as often as its `weight` says."""
    if "weight" in rows:
        return int(rows["weight"].sum(where=True if mask is None else mask))
    return rows["score"].size if mask is None else int(np.count_nonzero(mask))


def take_rows(rows: Rows, index: NDArray | slice) -> Rows:
    return {name: column[index] for name, column in rows.items()}


def concatenate_rows(pieces: Sequence[Rows]) -> Rows:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def expand_weights(rows: Rows) -> Rows:
    """Repeat each row `weight` times, and remove that column."""
    if "weight" not in rows:
        return rows
    return {name: rows[name].repeat(rows["weight"]) for name in rows if name != "weight"}


def has_samples(rows: Rows) -> bool:
    return all(column in rows for column in SAMPLES)


def get_pair_columns(rows: Rows) -> tuple[str, str] | None:
    """Return the most specific id column of each side, or None unless both sides have one."""
    sides = zip(SAMPLES, INSTANCES, SUBJECTS, strict=True)
    ref, probe = (next((name for name in names if name in rows), None) for names in sides)
    return (ref, probe) if ref and probe else None


def get_float_bits(scores: NDArray) -> NDArray[np.uint64]:
    return scores.astype(np.float64, copy=False).view(np.uint64)


def group_indices(labels: NDArray, label_count: int) -> list[NDArray]:
    """Return the ascending row indices of each label in `range(label_count)`."""
    order = np.argsort(labels.astype(np.min_scalar_type(label_count), copy=False), kind="stable")
    return np.split(order, np.cumsum(np.bincount(labels, minlength=label_count))[:-1])


def mark_run_starts(values: NDArray) -> Mask:
    """Mark the elements that differ from their predecessor."""
    return np.concatenate([np.ones(min(len(values), 1), bool), values[1:] != values[:-1]])


def count_distinct(values: NDArray) -> int:
    return int(np.count_nonzero(mark_run_starts(np.sort(values))))
