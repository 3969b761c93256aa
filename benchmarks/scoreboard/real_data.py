"""Non-mated scores of real subjects, from $EVTLIB_TEST_DATA/data.

The data are not part of this repository. docs/validation.md lists the files and their sources.
"""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd


class Comparisons(NamedTuple):
    scores: np.ndarray
    ref: np.ndarray  # subject codes, from 0
    probe: np.ndarray

    @property
    def subject_count(self) -> int:
        return int(max(self.ref.max(), self.probe.max())) + 1

    def select_rows(self, rows: np.ndarray) -> "Comparisons":
        return Comparisons(self.scores[rows], self.ref[rows], self.probe[rows])


def get_data_directory() -> Path:
    if "EVTLIB_TEST_DATA" not in os.environ:
        raise SystemExit("set EVTLIB_TEST_DATA to the parent of the data/ directory of real scores")
    return Path(os.environ["EVTLIB_TEST_DATA"]) / "data"


def load_bssr1(name: str) -> Comparisons:
    matrix = pd.read_csv(get_data_directory() / "bssr1" / f"{name}.csv.gz", index_col=0).to_numpy()
    ref, probe = np.nonzero(~np.eye(len(matrix), dtype=bool) & (matrix != -1))  # -1: a failure
    return Comparisons(matrix[ref, probe], ref, probe)


def load_facenet() -> Comparisons:
    table = pd.read_parquet(get_data_directory() / "lfw-facenet.parquet")
    table = table.query("ref_subject != probe_subject")
    return Comparisons(
        table["score"].to_numpy(float),
        table["ref_subject"].to_numpy(int),
        table["probe_subject"].to_numpy(int),
    )


def load_embeddings(name: str, metric: str, max_samples: int) -> Comparisons:
    """Compare the first `max_samples` embeddings of every subject with all the others'."""
    arrays = np.load(get_data_directory() / f"{name}.npz")
    subjects = pd.factorize(arrays["subjects"])[0]
    selected = pd.Series(subjects).groupby(subjects).cumcount().to_numpy() < max_samples
    vectors = arrays["embeddings"][selected].astype("float32")
    subjects = subjects[selected].astype("int16")
    if metric == "cosine":
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    scores = vectors @ vectors.T
    if metric == "euclidean":
        squares = np.diag(scores).copy()
        scores = -np.sqrt(np.maximum(squares[:, None] + squares - 2 * scores, 0))
    is_nonmated = subjects[:, None] < subjects
    ref, probe = np.broadcast_arrays(subjects[:, None], subjects)
    return Comparisons(scores[is_nonmated], ref[is_nonmated], probe[is_nonmated])


def select_stratum(comparisons: Comparisons, high_scoring_count: int) -> Comparisons:
    """Return the comparisons in which this many of the two subjects are high-scoring.

    The data have no demographic labels, so subjects are split at the median of their mean scores.
    """
    scores, *sides = comparisons
    size = comparisons.subject_count
    sums = sum(np.bincount(side, scores, size) for side in sides)
    means = sums / np.maximum(sum(np.bincount(side, minlength=size) for side in sides), 1)
    is_high = (means > np.median(means)).astype(np.int8)
    return comparisons.select_rows(is_high[sides[0]] + is_high[sides[1]] == high_scoring_count)
