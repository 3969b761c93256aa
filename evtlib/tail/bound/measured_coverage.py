"""Coverage of the bound on simulated and real scores."""

from dataclasses import dataclass

from evtlib.core.result import Result

SUBJECT_DEPTH = 0.1  # real data have too few similar pairs to validate a smaller depth


@dataclass(frozen=True)
class MeasuredCoverage(Result):
    """Results of `benchmarks.scoreboard`, which docs/validation.md gives in full.

    A depth is the expected number of false matches in the test set at a threshold. The optional
    fields are None in results stored by 0.1.1.

    Attributes
    ----------
    scenarios
        Number of simulated scenarios, without the known limits.
    runs
        Minimum number of runs per scenario.
    confidence
        Nominal confidence level.
    worst_coverage
        Lowest coverage over scenarios and depths.
    depths
        Depths at which `slack` was measured.
    slack
        Ratio of the bound to the true FMR at each depth, in the median scenario.
    depth
        Smallest validated depth without subject ids.
    fewest_scores
        Minimum number of scores for a claim.
    fewest_subjects
        Minimum effective number of subjects for a claim.
    second_peak_false_alarms
        False positive rate of the second peak test.
    subject_depth
        Smallest validated number of expected matching pairs, with subject ids.
    mean_coverage
        Mean coverage over scenarios and depths.
    limit_coverage
        Lowest coverage in any simulated scenario, the known limits included.
    real_datasets
        Number of real data sets from which tests were drawn by subject.
    real_mean_coverage, real_worst_coverage
        Mean coverage over their main and held-out tests, and the lowest in any test or backtest.
    """

    scenarios: int
    runs: int
    confidence: float
    worst_coverage: float
    depths: list[float]
    slack: list[float]
    depth: float
    fewest_scores: int
    fewest_subjects: int
    second_peak_false_alarms: float
    subject_depth: float | None = None
    mean_coverage: float | None = None
    limit_coverage: float | None = None
    real_datasets: int | None = None
    real_mean_coverage: float | None = None
    real_worst_coverage: float | None = None


MEASURED_COVERAGE = MeasuredCoverage(
    scenarios=64,
    runs=300,
    confidence=0.95,
    worst_coverage=0.89,
    depths=[10, 1, 0.1, 0.01],
    slack=[1.7, 3.3, 7.7, 21.0],
    depth=0.01,
    fewest_scores=1000,
    fewest_subjects=20,
    second_peak_false_alarms=0.006,
    subject_depth=SUBJECT_DEPTH,
    mean_coverage=0.99,
    limit_coverage=0.81,
    real_datasets=7,
    real_mean_coverage=0.98,
    real_worst_coverage=0.60,
)
