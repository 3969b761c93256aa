"""Coverage of the groups' ratio intervals, and the error rates of the tests between groups.

    python -m benchmarks.scoreboard.group_coverage [--runs 100]

Subjects are simulated with known true rates, and all pairs of their samples are compared. Depth is
the expected number of false matches in the whole set. Exits 1 if a target is missed.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, stats

from evtlib import FactorSamples, as_tail, evaluate_factors
from evtlib.tail.sample import MatedSample

MIN_COVERAGE = 0.93  # nominally 0.95, less the simulation error
MAX_FALSE_POSITIVE_RATE = 0.07
_MATED_MEAN = 1.7  # above the threshold
_FAILING_SHIFT = 6.0


@dataclass(frozen=True)
class Scenario:
    """Scores have variance 1. The shifts make the last group's rates higher."""

    subjects: tuple[int, ...] = (60, 60)
    samples: int = 3
    nonmated_shift: float = 0.0
    mated_shift: float = 0.0
    subject_variance: float = 0.04  # of each subject's effect on non-mated scores
    pair_variance: float = 0.4
    between_shift: float = -0.5  # of non-mated scores between groups
    failing_share: float = 0.0  # of subjects whose mated comparisons nearly always fail


SCENARIOS = {
    "equal": Scenario(),
    "equal, 3% always fail": Scenario(failing_share=0.03, between_shift=0, subject_variance=0.1),
    "unequal": Scenario(nonmated_shift=0.4, mated_shift=0.5),
    "unequal, small group": Scenario((100, 30), nonmated_shift=0.6, mated_shift=0.8),
    "unequal, 4 groups": Scenario((40,) * 4, 2, nonmated_shift=0.4, mated_shift=0.5),
}


def measure_scenario(scenario: Scenario, depths: Sequence[float], runs: int) -> pd.DataFrame:
    """Return a row for each run, depth, rate and group that has a ratio."""
    rng, group_count = np.random.default_rng(7), len(scenario.subjects)
    groups = np.repeat(np.arange(group_count), scenario.subjects)
    is_last = np.arange(group_count) == group_count - 1
    subjects = np.repeat(np.arange(len(groups)), scenario.samples)
    ref, probe = (subjects[side] for side in np.nonzero(subjects[:, None] < subjects))
    cells = np.where(groups[ref] == groups[probe], groups[ref], group_count)
    means = np.append(scenario.nonmated_shift * is_last, scenario.between_shift)
    sizes = np.bincount(cells)
    mated_subjects = np.repeat(
        np.arange(len(groups)), scenario.samples * (scenario.samples - 1) // 2
    )
    mated_means = _MATED_MEAN - scenario.mated_shift * is_last
    fnmr = (1 - scenario.failing_share) * stats.norm.cdf(-mated_means)
    fnmr += scenario.failing_share * stats.norm.cdf(_FAILING_SHIFT - mated_means)

    rows = []
    for depth in depths:
        threshold = optimize.brentq(lambda t, d=depth: sizes @ stats.norm.sf(t - means) - d, -9, 9)
        truth = {
            "fmr": stats.norm.sf(threshold - means) * len(cells) / depth,
            "fnmr": fnmr / np.average(fnmr, weights=scenario.subjects),
        }
        for _ in range(runs):
            scores = means[cells] + _draw_nonmated_noise(scenario, ref, probe, rng)
            effects = mated_means[groups] + np.sqrt(0.5) * rng.standard_normal(len(groups))
            effects -= _FAILING_SHIFT * (rng.random(len(groups)) < scenario.failing_share)
            mated = threshold + rng.normal(effects[mated_subjects], np.sqrt(0.5))
            samples = {}
            for group in range(group_count):
                inside, own = cells == group, groups[mated_subjects] == group
                tail = as_tail(scores[inside], (ref[inside], probe[inside]))
                samples[str(group)] = tail, MatedSample(mated[own], None, mated_subjects[own])
            whole = as_tail(scores, (ref, probe)), MatedSample(mated, None, mated_subjects)
            (result,) = evaluate_factors([FactorSamples(["x"], samples)], *whole, [threshold])
            for rate, test in (("fmr", result.comparison), ("fnmr", result.fnmr_comparison)):
                rows += [
                    (depth, rate, ratio.basis, ratio.lower <= true <= ratio.upper, test.differ)
                    for ratio, true in zip(getattr(result, rate).ratios, truth[rate], strict=False)
                    if ratio
                ]
    return pd.DataFrame(rows, columns=["depth", "rate", "basis", "covered", "differ"])


def _draw_nonmated_noise(scenario, ref, probe, rng) -> np.ndarray:
    count = sum(scenario.subjects)
    subject = rng.normal(0, np.sqrt(scenario.subject_variance), count)
    pair = rng.normal(0, np.sqrt(scenario.pair_variance), (count, count))
    residual_sd = np.sqrt(1 - 2 * scenario.subject_variance - scenario.pair_variance)
    return subject[ref] + subject[probe] + pair[ref, probe] + rng.normal(0, residual_sd, len(ref))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    rows = pd.concat(
        measure_scenario(scenario, (300, 10, 1), runs).assign(scenario=name)
        for name, scenario in SCENARIOS.items()
    )
    coverage = rows.groupby(["rate", "scenario"]).covered.mean()
    print("Coverage of the 95% interval", coverage.round(3).to_string(), sep="\n", end="\n\n")
    fmr_rows = rows.query("rate == 'fmr'")
    for keys in (["basis"], ["depth", "scenario"]):
        print(fmr_rows.groupby(keys).covered.agg(["mean", "size"]).round(3), end="\n\n")
    differ = rows.groupby(["scenario", "rate"]).differ.mean().unstack()
    print("Share of tests that find a difference", differ.round(3), sep="\n")
    false_positive_rate = differ[differ.index.str.startswith("equal")].max(axis=None)
    return int(coverage.min() < MIN_COVERAGE or false_positive_rate > MAX_FALSE_POSITIVE_RATE)


if __name__ == "__main__":
    sys.exit(main())
