"""Coverage of the FMR upper bound on real scores, with tests drawn by subject.

    python -m benchmarks.scoreboard.real_coverage [--set NAME] [--runs 100] [DATASET ...]

Each dataset is a population, and its FMR is the truth. A run draws some subjects and keeps the
comparisons among them. Depth is the expected number of false matches in a run. A depth is used if
at least MIN_PAIR_COUNT subject pairs of the population match there. Exits 1 if a target is missed.
The targets apply to the whole main set with the default options.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats

from .coverage_table import format_values
from .estimators import ESTIMATORS, Estimator
from .real_data import Comparisons, load_bssr1, load_embeddings, load_facenet, select_stratum

DEPTHS = [10, 1, 0.1]
MIN_PAIR_COUNT = 10
MIN_MEAN_COVERAGE = 0.975
MIN_CELL_COVERAGE = 0.88
MAX_REFUSED = 0.05
MAX_SLACK = np.array([4.0, 8.0, 30.0])  # median bound / truth, geometric mean over the rows

Loader = Callable[[], Comparisons]
Dataset = tuple[Loader, tuple[int, ...]]  # with the subject counts of its tests

_BSSR1 = {name: partial(load_bssr1, name) for name in ("face-C", "face-G", "finger-left")}
_DLIB, _GLASS, _SIGNATURE = (
    partial(load_embeddings, name) for name in ("lfw-dlib", "nfi-glass", "biosecure-signature")
)
MAIN: dict[str, Dataset] = {
    "lfw-dlib": (partial(_DLIB, "euclidean", 5), (60, 200, 600)),
    "lfw-facenet": (load_facenet, (60,)),
    "nfi-glass": (partial(_GLASS, "euclidean", 5), (60, 200)),
    "signature": (partial(_SIGNATURE, "cosine", 10), (40,)),
    **{name: (load, (60, 150)) for name, load in _BSSR1.items()},
}
# Other metrics, numbers of samples and test sizes, which were not used to choose constants.
HELD_OUT: dict[str, Dataset] = {
    "lfw-dlib-x2": (partial(_DLIB, "euclidean", 2), (100, 400)),
    "lfw-dlib-cosine-x12": (partial(_DLIB, "cosine", 12), (120, 350)),
    "lfw-facenet": (load_facenet, (40, 100)),
    "nfi-glass-x3": (partial(_GLASS, "euclidean", 3), (100,)),
    "signature-euclidean-x4": (partial(_SIGNATURE, "euclidean", 4), (30, 60)),
    "signature-x25": (partial(_SIGNATURE, "cosine", 25), (50,)),
    **{name: (load, (40, 100)) for name, load in _BSSR1.items()},
}


def load_stratum(load: Loader, high_scoring_count: int) -> Comparisons:
    return select_stratum(load(), high_scoring_count)


STRATA: dict[str, Dataset] = {
    f"{name}-{label}": (partial(load_stratum, MAIN[name][0], count), (subject_count,))
    for name, subject_count in [
        ("lfw-dlib", 300),
        ("nfi-glass", 200),
        ("face-C", 150),
        ("finger-left", 150),
    ]
    for count, label in enumerate(["low", "mixed", "high"])
}
SETS = {"main": MAIN, "held-out": HELD_OUT, "strata": STRATA}


def find_thresholds(
    population: Comparisons, subject_count: int, depths: list[float]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the threshold and true FMR at each of `depths`, or NaN where too few pairs match."""
    scores, size = population.scores, population.subject_count
    test_fraction = subject_count * (subject_count - 1) / size / (size - 1)
    ranks = np.rint(np.array(depths) / test_fraction).astype(int).clip(1, len(scores))
    thresholds, truth = np.full((2, len(ranks)), np.nan)
    for index, threshold in enumerate(np.partition(scores, -ranks)[-ranks]):
        matches, *sides = population.select_rows(scores >= threshold)
        pairs = np.minimum(*sides).astype(int) * size + np.maximum(*sides)
        if len(np.unique(pairs)) >= MIN_PAIR_COUNT:
            thresholds[index], truth[index] = threshold, len(matches) / len(scores)
    return thresholds, truth


def measure_ratios(
    population: Comparisons,
    subject_count: int,
    estimator: Estimator,
    runs: int,
    depths: list[float] = DEPTHS,
) -> np.ndarray:
    """Return bound / truth, with a row per accepted run and a column per depth (NaN if unused)."""
    thresholds, truth = find_thresholds(population, subject_count, depths)
    size = population.subject_count
    scores, ref, probe = population.select_rows(np.argsort(population.ref, kind="stable"))
    starts = np.searchsorted(ref, np.arange(size + 1, dtype=ref.dtype))
    rng, ratios = np.random.default_rng(subject_count), []
    for _ in range(runs):
        subjects = rng.choice(size, subject_count, replace=False)
        is_selected = np.isin(np.arange(size), subjects)
        rows = np.concatenate([np.arange(starts[code], starts[code + 1]) for code in subjects])
        rows = rows[is_selected[probe[rows]]]
        estimate = estimator(scores[rows], (ref[rows], probe[rows]), np.nan_to_num(thresholds))
        if estimate is not None:
            ratios.append(estimate[1] / truth)
    return np.reshape(ratios, (len(ratios), len(depths)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="DATASET")
    parser.add_argument("--set", choices=SETS, default="main")
    parser.add_argument("--estimator", choices=ESTIMATORS, default="evtlib")
    parser.add_argument("--confidence", type=float, default=0.95)
    parser.add_argument("--depths", type=float, nargs="+", default=DEPTHS)
    parser.add_argument("--runs", type=int, default=100)
    args = parser.parse_args()
    datasets = SETS[args.set]
    estimator = partial(ESTIMATORS[args.estimator], confidence=args.confidence)

    print("| Population | Subjects | Coverage, % | Slack | Refused |\n|---|---|---|---|---|")
    coverages, medians, max_refused = [], [], 0
    for name in args.names or datasets:
        load, subject_counts = datasets[name]
        population = load()
        for subject_count in subject_counts:
            ratios = measure_ratios(population, subject_count, estimator, args.runs, args.depths)
            medians.append(np.median(ratios, axis=0))
            is_used, refused = np.isfinite(medians[-1]), args.runs - len(ratios)
            coverages.append((ratios[:, is_used] >= 1).mean(axis=0))
            max_refused = max(max_refused, refused)
            print(
                f"| {name} | {subject_count} | {format_values(100 * coverages[-1], '.0f')} "
                f"| {format_values(medians[-1][is_used], '.1f')} | {refused} |",
                flush=True,
            )

    coverage, slack = np.concatenate(coverages), stats.gmean(medians, nan_policy="omit")
    print(
        f"coverage: mean {coverage.mean():.1%}, worst {coverage.min():.0%}, "
        f"of {len(coverage)} cells; slack {format_values(slack, '.1f')}"
    )
    options = ("set", "confidence", "depths")
    if args.names or any(getattr(args, name) != parser.get_default(name) for name in options):
        return 0
    is_covered = coverage.mean() >= MIN_MEAN_COVERAGE and coverage.min() >= MIN_CELL_COVERAGE
    is_tight = (slack <= MAX_SLACK).all() and max_refused <= MAX_REFUSED * args.runs
    return 0 if is_covered and is_tight else 1


if __name__ == "__main__":
    sys.exit(main())
