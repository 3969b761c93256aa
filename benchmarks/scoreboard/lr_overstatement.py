"""Check that default LRs are not overstated on subjects that the calibration has not seen.

    python -m benchmarks.scoreboard.lr_overstatement DIRECTORY [--without-subjects] [--runs 40]

DIRECTORY has lfw-dlib.npz, nfi-glass.npz and biosecure-signature.npz, with the arrays `embeddings`
and `subjects`. For true LRs, k * P(LR >= k | non-mated) <= 1 and k * P(LR <= 1 / k | mated) <= 1
for every k. Each cell has the largest value over k of the two products, pooled over the runs, and
the mean Cllr. Exits 1 if a target is missed.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import evtlib

LOG10_K = np.arange(1, 5.1, 0.5)
SUBJECT_COUNTS = (20, 60)
METHODS = ("logistic", "bayes", "kde", "pav")
MAX_SAMPLE_COUNT, MIN_SAMPLE_COUNT = 10, 3
MAX_TEST_SUBJECT_COUNT = 150
MAX_PRODUCT = 1.0
MAX_CLLR = {"lfw-dlib": 0.075, "nfi-glass": 0.10, "biosecure-signature": 0.11}


def load_scores(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the similarity matrix of the samples, and their subjects."""
    arrays = np.load(path)
    subjects = arrays["subjects"]  # sorted
    position = np.arange(len(subjects)) - np.searchsorted(subjects, subjects)
    selected = (position < MAX_SAMPLE_COUNT) & (np.bincount(subjects)[subjects] >= MIN_SAMPLE_COUNT)
    vectors = arrays["embeddings"][selected].astype(float)
    if path.stem == "biosecure-signature":
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    squares = (vectors**2).sum(axis=1)
    distances = np.sqrt(np.maximum(squares[:, None] + squares - 2 * vectors @ vectors.T, 1e-12))
    return -np.log(distances) if path.stem == "nfi-glass" else -distances, subjects[selected]


def select_pairs(matrix: np.ndarray, subjects: np.ndarray, chosen: np.ndarray) -> tuple:
    """Return the mated scores, the non-mated scores and the non-mated scores' subjects."""
    samples = np.flatnonzero(np.isin(subjects, chosen))
    i, j = (samples[side] for side in np.triu_indices(len(samples), 1))
    scores, mated = matrix[i, j], subjects[i] == subjects[j]
    return scores[mated], scores[~mated], (subjects[i][~mated], subjects[j][~mated])


def measure_methods(
    matrix: np.ndarray, subjects: np.ndarray, subject_count: int, args: argparse.Namespace
) -> dict[str, tuple[float, float, float]]:
    """Return each method's largest product for Hp and for Hd, and its mean Cllr."""
    rng = np.random.default_rng(subject_count)
    rates: dict[str, list] = {method: [] for method in METHODS}
    cllrs: dict[str, list] = {method: [] for method in METHODS}
    for _ in range(args.runs):
        order = rng.permutation(np.unique(subjects))
        mated, nonmated, ids = select_pairs(matrix, subjects, order[:subject_count])
        test = select_pairs(matrix, subjects, order[subject_count:][:MAX_TEST_SUBJECT_COUNT])
        for method in METHODS:
            model = evtlib.fit_lr(
                mated, nonmated, method, subjects=None if args.without_subjects else ids
            )
            mated_lrs, nonmated_lrs = model.log10_lr(test[0]), model.log10_lr(test[1])
            rates[method].append(
                [[np.mean(lrs >= k) for k in LOG10_K] for lrs in (nonmated_lrs, -mated_lrs)]
            )
            cllrs[method].append(evtlib.cllr(mated_lrs, nonmated_lrs))
    products = {m: (np.mean(rates[m], axis=0) * 10**LOG10_K).max(axis=1) for m in METHODS}
    return {m: (products[m][0], products[m][1], float(np.mean(cllrs[m]))) for m in METHODS}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--without-subjects", action="store_true")
    parser.add_argument("--runs", type=int, default=40)
    args = parser.parse_args()
    missed_count = 0
    for name, max_cllr in MAX_CLLR.items():
        matrix, subjects = load_scores(args.directory / f"{name}.npz")
        for subject_count in SUBJECT_COUNTS:
            cells = []
            for method, (hp, hd, cllr) in measure_methods(
                matrix, subjects, subject_count, args
            ).items():
                missed_count += max(hp, hd) > MAX_PRODUCT or cllr > max_cllr
                cells.append(f"{method} {hp:4.1f} {hd:4.1f} ({cllr:.3f})")
            print(f"{name:<20} {subject_count} subjects  {'  '.join(cells)}", flush=True)
    print(f"{missed_count} cells miss a target")
    return int(missed_count > 0)


if __name__ == "__main__":
    sys.exit(main())
