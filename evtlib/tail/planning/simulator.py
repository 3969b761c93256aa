"""Simulated tests, each evaluated and judged as a report would do it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from evtlib.tail.binomial import get_tail_probability
from evtlib.tail.bound.estimate import FmrEstimate, estimate_fmr
from evtlib.tail.bound.measured_coverage import MEASURED_COVERAGE
from evtlib.tail.evaluation.operating_points import (
    compute_operating_points,
    solve_rounded_threshold,
)
from evtlib.tail.evaluation.verdict import judge_requirements
from evtlib.tail.planning.mated import MatedModel
from evtlib.tail.planning.nonmated import NonmatedModel
from evtlib.tail.planning.results import Simulated, Size, UnlimitedTest
from evtlib.tail.sample import MatedSample, TailSample

POWER = 0.9  # fraction of simulated tests that must pass
_EARLY_STOP_P_VALUE = 0.02  # of the failures so far, if the chance of passing were POWER
_UNLIMITED_DRAWS = 400
# Preferred numbers, about 12% apart, from 20 to a million.
_SUBJECT_COUNTS = sorted({round(float(f"{10 ** (step / 20):.2g}")) for step in range(26, 121)})
MAX_SUBJECTS = _SUBJECT_COUNTS[-1]


class _Outcome(NamedTuple):
    passed: bool
    threshold: float | None


@dataclass(frozen=True)
class Simulator:
    """Simulates tests of a population like the pilot's against one requirement."""

    nonmated: NonmatedModel
    mated: MatedModel | None
    target: float
    target_fnmr: float | None
    seed: int

    @property
    def pilot_subjects(self) -> int:
        """The pilot's subjects or, without ids, as many as give its comparisons in all pairs."""
        weights = self.nonmated.subject_weights
        comparisons = self.nonmated.pilot.comparisons
        return compute_all_pairs_size(comparisons).subjects if weights is None else len(weights)

    def compute_size(self, subject_count: int, samples: int | None) -> Size:
        """Return the expected size with `samples` per subject, or with the pilot's protocol."""
        pair_count = math.comb(subject_count, 2)
        if samples is not None:
            mated_count = subject_count * math.comb(samples, 2) if self.mated else None
            return Size(pair_count * samples**2, subject_count, mated_count, samples)
        per_pair = self.nonmated.pilot.comparisons / math.comb(self.pilot_subjects, 2)
        scale = subject_count / self.pilot_subjects
        mated_count = max(round(scale * self.mated.sizes.sum()), 1) if self.mated else None
        return Size(max(round(pair_count * per_pair), 1), subject_count, mated_count)

    def find_smallest_test(self, samples: int | None, runs: int) -> Simulated | None:
        """Return the outcome at the first size at which the chance of passing is POWER or more."""
        # Of many sizes tried, one may pass by chance: require a margin of one standard error.
        max_failures = max(
            math.floor(runs * (1 - POWER) - math.sqrt(runs * POWER * (1 - POWER)) + 1e-9), 0
        )
        sizes = [self.compute_size(count, samples) for count in _SUBJECT_COUNTS]
        # No bound is further below 1 / N than the validated depth.
        sizes = [s for s in sizes if s.comparisons * self.target >= MEASURED_COVERAGE.depth]
        total_runs = 0
        while sizes:
            outcome = self.simulate_tests(sizes[0], runs, max_failures)
            if outcome.runs == runs and round(runs * (1 - outcome.reached)) <= max_failures:
                return outcome
            # Lengthen the steps where the chance rises slowly, but always try the largest size.
            total_runs += outcome.runs or 0
            sizes = sizes[2 ** (total_runs // (2 * runs)) :] or sizes[1:][-1:]
        return None

    def simulate_tests(self, size: Size, runs: int, max_failures: int | None = None) -> Simulated:
        """Simulate `runs` tests or, with `max_failures`, until too many have failed."""
        rng, outcomes, failures = np.random.default_rng([self.seed, size.subjects]), [], 0
        for run in range(1, runs + 1):
            outcomes.append(self._simulate_test(size, rng))
            failures += not outcomes[-1].passed
            is_unlikely = special.bdtrc(failures - 1, run, 1 - POWER) < _EARLY_STOP_P_VALUE
            if max_failures is not None and (is_unlikely or failures > max_failures):
                break
        reached = (len(outcomes) - failures) / len(outcomes)
        thresholds = sorted(o.threshold for o in outcomes if o.threshold is not None)
        if not thresholds:
            return Simulated(size, reached, runs=len(outcomes))
        median = thresholds[len(thresholds) // 2]
        margin = self.target / self.nonmated.compute_fmr(median)
        fnmr = self.mated.compute_fnmr(median) if self.mated else None
        return Simulated(size, reached, median, margin, fnmr, len(outcomes))

    def forecast_unlimited_test(self) -> UnlimitedTest | None:
        """Return the chance that the true rates meet the requirement, if there are mated scores."""
        if self.mated is None:
            return None
        rng = np.random.default_rng(self.seed)
        threshold = self.nonmated.compute_threshold(self.target)
        thresholds = threshold + self.nonmated.draw_threshold_errors(
            self.target, _UNLIMITED_DRAWS, rng
        )
        fnmrs = np.array([self.mated.draw_fnmr(drawn, rng) for drawn in thresholds])
        is_met = (thresholds <= self.mated.scores.max()) & (fnmrs < (self.target_fnmr or 1))
        side = get_tail_probability(self.nonmated.pilot.confidence)
        fnmr, (lower, upper) = (
            self.mated.compute_fnmr(threshold),
            np.quantile(fnmrs, [side, 1 - side]),
        )
        return UnlimitedTest(
            float(is_met.mean()), threshold, fnmr, min(lower, fnmr), max(upper, fnmr)
        )

    def _simulate_test(self, size: Size, rng: np.random.Generator) -> _Outcome:
        per_pair = size.comparisons / math.comb(size.subjects, 2)
        tail = self.nonmated.draw_sample(size.subjects, per_pair, size.samples is not None, rng)
        claim = estimate_fmr(tail, confidence=self.nonmated.pilot.confidence)
        threshold = solve_rounded_threshold(claim, tail, self.target)
        if threshold is None:
            return _Outcome(False, None)
        mated = MatedSample(np.array([np.inf]))  # without mated pilot scores, assume a match
        if self.mated and size.mated:
            # The pilot's estimate may misplace the non-mated tail against the mated scores.
            (shift,) = self.nonmated.draw_threshold_errors(self.target, 1, rng)
            per_subject = size.samples and math.comb(size.samples, 2)
            subject_count = round(size.mated / (per_subject or self.mated.mean_size))
            mated = self.mated.draw_sample(
                threshold + shift, max(subject_count, 1), per_subject, rng
            )
        return _Outcome(is_passed(claim, tail, mated, self.target, self.target_fnmr), threshold)


def is_passed(
    claim: FmrEstimate, tail: TailSample, mated: MatedSample | None, fmr: float, fnmr: float | None
) -> bool:
    """Return whether a report that requires `fmr` and `fnmr` gives PASS."""
    table = compute_operating_points(claim, tail, mated, (), [fmr], fmr)
    verdict = judge_requirements(table, fnmr)
    return verdict is not None and verdict.result == "PASS"


def compute_all_pairs_size(comparisons: float) -> Size:
    """Return the subjects that give `comparisons` with one for each pair."""
    count = math.ceil(round(comparisons, 3))
    return Size(count, math.ceil((1 + math.sqrt(1 + 8 * count)) / 2))
