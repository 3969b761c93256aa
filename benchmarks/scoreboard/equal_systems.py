"""How often `compare_systems` calls two equally good simulated matchers different.

Both matchers see the same subjects and samples, and add noise of their own to the embeddings.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd

import evtlib

DIMENSIONS = 32
FMR = [1e-2, 1e-3]


@dataclass(frozen=True)
class Scenario:
    subject_count: int
    sample_count: int
    own_noise: float  # relative to the noise that the matchers share
    has_ids: bool = True


SCENARIOS = {
    "60 subjects x 5 samples, unrelated errors": Scenario(60, 5, 3.0),
    "90 subjects x 4 samples, similar matchers": Scenario(90, 4, 0.4),
    "200 subjects x 2 samples": Scenario(200, 2, 1.0),
    "200 subjects x 2 samples, no ids": Scenario(200, 2, 1.0, has_ids=False),
}


def simulate_systems(scenario: Scenario, seed: int) -> dict[str, evtlib.Scores]:
    rng = np.random.default_rng(seed)
    subjects = np.repeat(np.arange(scenario.subject_count), scenario.sample_count)
    shape = len(subjects), DIMENSIONS
    centres = rng.standard_normal((scenario.subject_count, DIMENSIONS))[subjects]
    noise_scales = rng.lognormal(-0.2, 0.25, scenario.subject_count)[subjects, None]
    shared_noise = rng.standard_normal(shape)
    ref, probe = np.triu_indices(len(subjects), 1)
    columns = {"label": subjects[ref] == subjects[probe]}
    if scenario.has_ids:
        columns = {"ref_subject": subjects[ref], "probe_subject": subjects[probe]}
    systems = {}
    for name in ("a", "b"):
        noise = shared_noise + scenario.own_noise * rng.standard_normal(shape)
        vectors = centres + noise_scales * noise / np.hypot(1, scenario.own_noise)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        scores = (vectors @ vectors.T)[ref, probe]
        systems[name] = evtlib.read_scores(pd.DataFrame(columns | {"score": scores}))
    return systems


def measure_rejection_rates(scenario: Scenario, run_count: int) -> np.ndarray:
    """Return the share of runs that call the systems different, at each FMR."""
    rejections = []
    for seed in range(run_count):
        points = evtlib.compare_systems(simulate_systems(scenario, seed), FMR).systems[1].points
        rejections.append([point.difference.conclusion != "not_distinguished" for point in points])
    return np.mean(rejections, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    run_count = parser.parse_args().runs
    for name, scenario in SCENARIOS.items():
        rates = measure_rejection_rates(scenario, run_count)
        cells = "  ".join(f"FMR {fmr:g}: {rate:.1%}" for fmr, rate in zip(FMR, rates, strict=True))
        print(f"{name:<46}{cells}", flush=True)


if __name__ == "__main__":
    main()
