"""The share of real tests that pass at the size that a plan recommends.

    python -m benchmarks.scoreboard.plan_power EMBEDDINGS.npz [FMR[,FNMR] ...]

The file is the population: `embeddings`, compared by Euclidean distance, and `subjects`. Each pilot
draws 100 subjects. Tests of its recommended size are then drawn, and judged as a report does it.
"""

import argparse
import time

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from evtlib import as_tail, estimate_fmr, plan_test_size
from evtlib.tail.planning.simulator import is_passed
from evtlib.tail.sample import MatedSample, TailSample

PILOT_SUBJECTS = 100
MAX_SUBJECTS = 2000  # of a drawn test, which then has about 5 million comparisons
MAX_SAMPLES = 5  # of each subject


def draw_test(
    vectors: np.ndarray, subjects: np.ndarray, subject_count: int, rng: np.random.Generator
) -> tuple[TailSample, MatedSample]:
    rows = np.isin(subjects, rng.choice(np.unique(subjects), subject_count, replace=False))
    scores = -pdist(vectors[rows])
    ref, probe = (subjects[rows][side] for side in np.triu_indices(rows.sum(), 1))
    mated = ref == probe
    tail = as_tail(scores[~mated], (ref[~mated], probe[~mated]))
    return tail, MatedSample(scores[mated], None, ref[mated])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("requirements", nargs="*", default=["1e-4", "1e-5", "1e-3,0.3"])
    parser.add_argument("--pilots", type=int, default=8)
    parser.add_argument("--tests", type=int, default=12)
    args = parser.parse_intermixed_args()
    arrays = np.load(args.path)
    subjects = pd.factorize(arrays["subjects"])[0]
    rows = pd.Series(subjects).groupby(subjects).cumcount().to_numpy() < MAX_SAMPLES
    population = arrays["embeddings"][rows].astype(float), subjects[rows]
    for requirement in args.requirements:
        fmr, fnmr, *_ = [*map(float, requirement.split(",")), None]
        passes = []
        for seed in range(args.pilots):
            rng = np.random.default_rng([1, seed])
            tail, mated = draw_test(*population, PILOT_SUBJECTS, rng)
            start = time.process_time()
            plan = plan_test_size(fmr, tail, mated=mated, target_fnmr=fnmr, samples=[])
            seconds = time.process_time() - start
            line = f"{requirement}, pilot {seed}: {plan.outcome} in {seconds:.1f} s"
            if (size := plan.extrapolation) and size.subjects <= MAX_SUBJECTS:
                for _ in range(args.tests):
                    tail, mated = draw_test(*population, size.subjects, rng)
                    passes.append(is_passed(estimate_fmr(tail), tail, mated, fmr, fnmr))
                line += f", {size.subjects} subjects, {np.mean(passes[-args.tests :]):.0%} pass"
            elif size:
                line += f", {size.subjects} subjects, too many to draw"
            print(line, flush=True)
        if passes:
            print(f"{requirement}: {np.mean(passes):.0%} of {len(passes)} tests pass\n")


if __name__ == "__main__":
    main()
