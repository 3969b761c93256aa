"""The summary of all pairs of simulated embeddings, beside the bare product and scikit-learn.

python -m benchmarks.embeddings           5e7 pairs of 512 dimensions
python -m benchmarks.embeddings --full    1e9 pairs too
"""

import argparse
import resource
import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.size import measure_in_subprocess
from benchmarks.timing import Timing, print_comparison, print_heading, print_row
from evtlib.scores.embeddings import build_embedding_source
from evtlib.scores.summarise import summarise
from evtlib.settings.scores import ScoreOptions

DIMENSION_COUNT = 512
SAMPLES_PER_SUBJECT = 10
BLOCK_SIZE = 1024


def simulate_embeddings(pair_count: float) -> tuple[np.ndarray, np.ndarray]:
    subjects = np.arange(int(np.sqrt(2 * pair_count)) + 1) // SAMPLES_PER_SUBJECT
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((len(subjects), DIMENSION_COUNT), np.float32)
    vectors += rng.standard_normal((subjects[-1] + 1, DIMENSION_COUNT), np.float32)[subjects]
    return vectors, subjects


def time_product(pair_count: float) -> float:
    """Return the CPU time of the float32 product, over the blocks of the upper triangle."""
    vectors = simulate_embeddings(pair_count)[0]
    start = time.process_time()
    with threadpool_limits(1):
        for top in range(0, len(vectors), BLOCK_SIZE):
            for left in range(top, len(vectors), BLOCK_SIZE):
                vectors[top:][:BLOCK_SIZE] @ vectors[left:][:BLOCK_SIZE].T
    return time.process_time() - start


def time_summary(pair_count: float, metric: str) -> tuple[Timing, float]:
    """Return the time with the FMR at 0.15, and the peak memory beyond the embeddings in GB."""
    vectors, subjects = simulate_embeddings(pair_count)
    start = time.process_time()
    source = build_embedding_source(vectors, subjects, ScoreOptions(files=["-"], metric=metric))
    nonmated = summarise(source, progress=True)[0].used.nonmated
    result = Timing(time.process_time() - start, nonmated.tally.at_or_above(0.15) / nonmated.total)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return result, (peak - vectors.nbytes) / 1e9


def compute_fmr_with_sklearn(vectors: np.ndarray, subjects: np.ndarray) -> float:
    from sklearn.metrics import roc_curve

    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    upper = np.triu(np.ones((len(vectors),) * 2, bool), 1)
    labels, scores = (subjects[:, None] == subjects)[upper], (vectors @ vectors.T)[upper]
    fmr, _, thresholds = roc_curve(labels, scores, drop_intermediate=False)
    return float(fmr[thresholds >= 0.15][-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--full", action="store_true", help="1e9 pairs too")
    print_heading(f"All pairs of simulated embeddings, {DIMENSION_COUNT} dimensions: CPU seconds")
    full = parser.parse_args().full
    theirs = peers.time_in_python(compute_fmr_with_sklearn, *simulate_embeddings(5e7))
    ours = measure_in_subprocess(time_summary, 5e7, "cosine")[0]
    print_comparison("Summary, cosine, 5e7", ours, "product and roc_curve", theirs, target=5)
    if full:
        product = measure_in_subprocess(time_product, 1e9)
        for metric in ("cosine", "euclidean"):
            (seconds, _), peak = measure_in_subprocess(time_summary, 1e9, metric)
            note = f"{seconds / product:.2f}x the bare {product:.3g} s (target 2x); {peak:.2f} GB"
            print_row(f"Summary, {metric}, 1e9", seconds, note)


if __name__ == "__main__":
    main()
