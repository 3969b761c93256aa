"""Simulated comparisons with a known true FMR: `python -m evtlib.simulate FILE` makes the demo.

A subject is a random direction, a sample is that direction plus noise, and a score is the cosine
of two samples. Samples of different subjects are independent and uniform on the sphere, so their
cosine has an exact beta distribution.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import ArrayLike
from scipy import special

from evtlib.core.result import Floats

DIMENSIONS = 128


def compute_true_fmr(thresholds: ArrayLike) -> Floats:
    """Return the exact FMR of the simulated matcher at `thresholds`."""
    half = (DIMENSIONS - 1) / 2
    return special.betainc(half, half, (1 - np.asarray(thresholds, dtype=float)) / 2)


def simulate_comparisons(subjects: int = 250, samples: int = 4, seed: int = 1) -> pa.Table:
    """Simulate the cosine scores of all pairs of samples.

    Parameters
    ----------
    subjects : int
        The number of subjects.
    samples : int
        The number of samples of each subject.
    seed : int
        The seed of the random generator.

    Returns
    -------
    pyarrow.Table
        A row for each pair, with both subjects, both samples and the score.

    Examples
    --------
    >>> import evtlib
    >>> evtlib.simulate_comparisons(subjects=5, samples=2).num_rows
    45
    """
    rng = np.random.default_rng(seed)
    subject_index = np.repeat(np.arange(subjects), samples)
    # Some subjects vary more than others.
    signal_share = rng.beta(28, 20, subjects)[subject_index, None]
    vectors = np.sqrt(signal_share) * rng.standard_normal((subjects, DIMENSIONS))[subject_index]
    vectors += np.sqrt(1 - signal_share) * rng.standard_normal(vectors.shape)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    ref, probe = np.triu_indices(len(subject_index), 1)
    subject_names = pa.array([f"sim{number:04}" for number in subject_index])
    sample_names = pa.array(
        [f"sim{number:04}-{i % samples}" for i, number in enumerate(subject_index)]
    )
    return pa.table(
        {
            "ref_subject": subject_names.take(ref),
            "probe_subject": subject_names.take(probe),
            "ref_sample": sample_names.take(ref),
            "probe_sample": sample_names.take(probe),
            # Rounding hides the last bits, which differ between processors.
            "score": (vectors @ vectors.T)[ref, probe].round(8),
        }
    )


def simulate_versions(subjects: int = 250, samples: int = 4, seed: int = 1) -> pa.Table:
    """Return `simulate_comparisons` with the columns score_v1 and score_v2, which is noisier."""
    table = simulate_comparisons(subjects, samples, seed).rename_columns({"score": "score_v1"})
    noise = np.random.default_rng(seed + 1).normal(0, 0.04, table.num_rows)
    return table.append_column(
        "score_v2", pa.array((table["score_v1"].to_numpy() + noise).round(8))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Write simulated scores as Parquet.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--versions", action="store_true", help="the scores of two matchers")
    args = parser.parse_args()
    temporary_path = args.file.with_suffix(".partial")
    pq.write_table(simulate_versions() if args.versions else simulate_comparisons(), temporary_path)
    temporary_path.replace(args.file)


if __name__ == "__main__":
    main()
