"""Coverage of the FNMR interval, with tests drawn by subject.

    python -m benchmarks.scoreboard.fnmr_coverage [--data DIRECTORY] [--runs 1000]

Each set of mated scores is a population, and its FNMR is the truth. A run draws subjects from it
with replacement, so that a small population does not make the estimate too precise. Without
`--data`, only the simulated populations are used. Exits 1 if a limit covers too rarely.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from evtlib import read_scores
from evtlib.tail.binomial import compute_counted_fnmr

LEVELS = np.array([0.003, 0.01, 0.03, 0.1, 0.3])
CONFIDENCES = (0.6, 0.8, 0.9, 0.95, 0.99)
SUBJECT_COUNTS = (30, 100, 400)
MIN_FAILING_SUBJECTS = 3  # of the population, for a level to be used

Population = tuple[np.ndarray, np.ndarray]  # mated similarities and their subjects


def simulate_populations(subject_count: int = 20_000) -> Iterator[tuple[str, Population]]:
    rng = np.random.default_rng(1)
    effects = {
        "independent": np.zeros(subject_count),
        "normal subjects": rng.standard_normal(subject_count),
        "skewed subjects": -rng.lognormal(0, 1, subject_count),
        "2% fail often": -4.0 * (rng.random(subject_count) < 0.02),
        "1% always fail": -20.0 * (rng.random(subject_count) < 0.01),
    }
    samples = {
        "5 samples": np.full(subject_count, 5),
        "2 to 20 samples": np.minimum(1 + rng.zipf(2.0, subject_count), 20),
    }
    for design, counts in samples.items():
        subjects = np.repeat(np.arange(subject_count), counts * (counts - 1) // 2)
        for name, effect in effects.items():
            scores = effect[subjects] + rng.standard_normal(len(subjects))
            yield f"{name}, {design}", (scores, subjects)


def compute_mated_scores(path: Path, metric: str, max_samples: int) -> Population:
    arrays = np.load(path)
    vectors, subjects = arrays["embeddings"].astype(float), arrays["subjects"]
    if metric == "cosine":
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    rows = pd.DataFrame({"subject": subjects}).groupby("subject").head(max_samples).reset_index()
    pairs = rows.merge(rows, on="subject").query("index_x < index_y")
    distances = np.linalg.norm(vectors[pairs["index_x"]] - vectors[pairs["index_y"]], axis=1)
    return -distances, pairs["subject"].to_numpy()


def load_populations(data: Path) -> Iterator[tuple[str, Population]]:
    for name, metric, max_samples in (
        ("lfw-dlib", "euclidean", 5),
        ("lfw-dlib", "euclidean", 30),
        ("nfi-glass", "euclidean", 5),
        ("biosecure-signature", "cosine", 10),
    ):
        population = compute_mated_scores(data / f"{name}.npz", metric, max_samples)
        yield f"{name}, up to {max_samples} samples", population
    for name in ("lfw-facenet.parquet", "asvspoof2019/bonafide_eval.csv.gz", "bssr1/face-G.csv.gz"):
        scores = read_scores(data / name)
        yield name, (scores.oriented(mated=True), scores.column("ref_subject", mated=True))


def measure_coverage(population: Population, subject_count: int, runs: int) -> pd.DataFrame:
    """Return a row for each FNMR level and confidence."""
    scores, subjects = population[0], pd.factorize(population[1])[0]
    thresholds = np.quantile(scores, LEVELS)
    failing = np.array([len(np.unique(subjects[scores < t])) for t in thresholds])
    usable = failing >= MIN_FAILING_SUBJECTS
    thresholds = thresholds[usable]
    truth = np.mean(scores[:, None] < thresholds, axis=0)
    by_subject = np.split(scores[np.argsort(subjects)], np.cumsum(np.bincount(subjects))[:-1])
    rng, limits = np.random.default_rng(subject_count), []
    for _ in range(runs):
        drawn = [by_subject[i] for i in rng.integers(len(by_subject), size=subject_count)]
        codes = np.repeat(np.arange(subject_count), list(map(len, drawn)))
        mated = np.concatenate(drawn)
        results = [
            compute_counted_fnmr(mated, thresholds, subjects=codes, confidence=confidence)
            for confidence in CONFIDENCES
        ]
        limits.append([(result.lower, result.upper) for result in results])
    lower, upper = np.moveaxis(np.array(limits) / truth, 2, 0)
    columns = {
        "upper": np.mean(upper >= 1, axis=0).ravel(),
        "lower": np.mean(lower <= 1, axis=0).ravel(),
        "slack": np.median(upper, axis=0).ravel(),
    }
    index = pd.MultiIndex.from_product([CONFIDENCES, LEVELS[usable]], names=["confidence", "fnmr"])
    return pd.DataFrame(columns, index).reset_index().assign(subjects=subject_count)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the directory of the real sets")
    parser.add_argument("--runs", type=int, default=1000)
    args = parser.parse_args()
    sources = {"simulated": simulate_populations()}
    if args.data:
        sources["real"] = load_populations(args.data)
    cells = pd.concat(
        measure_coverage(population, count, args.runs).assign(source=source, population=name)
        for source, populations in sources.items()
        for name, population in populations
        for count in SUBJECT_COUNTS
    )
    by_level = cells.groupby(["source", "confidence"])
    print(by_level[["upper", "lower"]].agg(["mean", "min"]).round(3), end="\n\n")
    default = cells.query("confidence == 0.95")
    print(default.groupby("population")[["upper", "lower"]].min().round(3), end="\n\n")
    print("Median upper limit / truth at 95%, geometric mean over the populations")
    print(default.pivot_table("slack", "subjects", "fnmr", stats.gmean).round(1))
    # A cell fails if its coverage is below the nominal one beyond simulation error.
    nominal = (1 + cells["confidence"]) / 2
    minimum = stats.binom.ppf(0.05 / len(cells), args.runs, nominal) / args.runs
    failed = cells[cells[["upper", "lower"]].min(axis=1) < minimum]
    print(f"\n{len(failed)} of {len(cells)} cells are below the nominal coverage")
    if len(failed):
        print(failed.round(3).to_string(index=False))
    return int(len(failed) > 0)


if __name__ == "__main__":
    sys.exit(main())
