"""The FNMR of several systems at the same FMRs, and their paired differences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from evtlib.comparison.alignment import MatchedBy, align_scores
from evtlib.comparison.resampling import SystemScores, estimate_difference_variances, rank_systems
from evtlib.comparison.sample import PairedSample, sample_aligned_scores
from evtlib.core.errors import InputError
from evtlib.core.result import Floats, Result, build_frame
from evtlib.scores.read import Scores
from evtlib.scores.summary.model import Reading
from evtlib.tail.binomial import get_tail_probability

MIN_FALSE_MATCHES = 10  # expected at an FMR, for its threshold to be counted
MIN_SUBJECT_COUNT = 20
_HEADLINE_FALSE_MATCHES = 100
_DET_POINT_COUNT = 300


@dataclass(frozen=True)
class Overlap(Result):
    """The comparisons that all systems scored.

    Attributes
    ----------
    matched_by
        What identified a comparison across the systems.
    mated, nonmated
        The number of common comparisons of the class.
    subjects
        The number of subjects among them, if known.
    readings
        How each system's scores were read, in the order of the systems.
    """

    matched_by: MatchedBy
    mated: int
    nonmated: int
    subjects: int | None
    readings: list[Reading]


@dataclass(frozen=True)
class PairedScores:
    """The input of a comparison: the common comparisons, and a sample of bounded size of them."""

    overlap: Overlap
    sample: PairedSample

    def save(self, directory: Path) -> None:
        """Write the data without the systems' names, which the settings hold."""
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "overlap.json").write_bytes(self.overlap.to_json().encode())
        self.sample.rows.to_parquet(directory / "paired.parquet", compression="zstd", index=False)


def load_paired_scores(directory: Path, names: Sequence[str]) -> PairedScores:
    """Load the scores that `evtlib compare` gives its notebook.

    Parameters
    ----------
    directory : Path
        The stage's `data` directory.
    names : sequence of str
        The systems' names, in order.

    Returns
    -------
    PairedScores
        The input of `compare_systems`.

    Examples
    --------
    >>> import evtlib
    >>> from pathlib import Path
    >>> scores = evtlib.read_scores("data/demo/scores.parquet")
    >>> pair_scores({"a": scores, "b": scores}).save(Path("paired"))
    >>> evtlib.load_paired_scores(Path("paired"), ["a", "b"]).overlap.mated
    1500
    """
    overlap = Overlap.from_json((directory / "overlap.json").read_bytes())
    rows = pd.read_parquet(directory / "paired.parquet")
    return PairedScores(overlap, PairedSample(rows, list(names)))


@dataclass(frozen=True)
class Difference(Result):
    """A system's FNMR minus the first system's.

    Attributes
    ----------
    value
        The counted difference.
    lower, upper
        Its two-sided interval. None with fewer than 20 subjects that have mated comparisons.
    conclusion
        "lower" or "higher" if the interval excludes 0.
    """

    value: float
    lower: float | None
    upper: float | None
    conclusion: Literal["lower", "higher", "not_distinguished"]


@dataclass(frozen=True)
class SystemPoint(Result):
    """One system at the most lenient observed threshold whose counted FMR is within a target.

    Attributes
    ----------
    target
        The FMR at which the systems are compared.
    threshold
        The threshold, in the system's own units. None if no observed score may be accepted.
    fmr, fnmr
        The counted rate at the threshold.
    difference
        The FNMR minus the first system's. None for the first system.
    """

    target: float
    threshold: float | None
    fmr: float
    fnmr: float
    difference: Difference | None


@dataclass(frozen=True)
class SystemPerformance(Result):
    """One system's error rates on the common comparisons.

    Attributes
    ----------
    name
        The system's name.
    unpaired_mated, unpaired_nonmated
        Its comparisons of the class that another system did not score, which are left out.
    points
        Its rates at each FMR.
    det_fmr, det_fnmr
        The coordinate of its counted DET curve.
    """

    name: str
    unpaired_mated: int
    unpaired_nonmated: int
    points: list[SystemPoint]
    det_fmr: Floats
    det_fnmr: Floats


@dataclass(frozen=True)
class SystemComparison(Result):
    """Several systems on the same comparisons. The first system is the baseline.

    Attributes
    ----------
    confidence
        The level of the intervals.
    overlap
        The comparisons that all systems scored.
    mated_subjects
        The subjects that have mated comparisons. Without ids, each comparison counts as one.
    systems
        Each system's error rates.
    headline
        The index in `points` of the first requested FMR, or else of the lowest decade at which 100
        false matches are expected. It does not depend on the results.
    unsupported_fmr
        The requested FMRs at which fewer than 10 false matches are expected. They have no points.

    Examples
    --------
    >>> import evtlib
    >>> scores = evtlib.read_scores("data/demo/scores.parquet")
    >>> comparison = evtlib.compare_systems({"a": scores, "b": scores}, fmr=[1e-3, 1e-7])
    >>> comparison.unsupported_fmr
    [1e-07]
    """

    confidence: float
    overlap: Overlap
    mated_subjects: int
    systems: list[SystemPerformance]
    headline: int
    unsupported_fmr: list[float]

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each system and FMR."""
        frames = {system.name: build_frame(system.points) for system in self.systems}
        frame = pd.concat(frames, names=["system", None]).reset_index(level=0)
        return frame.drop(columns="difference", errors="ignore").reset_index(drop=True)

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(index=False, na_rep="—", classes="mathjax_ignore")


def pair_scores(systems: Mapping[str, Scores]) -> PairedScores:
    """Reduce several score sets to the comparisons that they have in common."""
    for name, scores in systems.items():
        if not isinstance(scores, Scores):
            raise InputError(f"{name}: expected the result of read_scores, found {type(scores)}")
    aligned = align_scores(systems)
    mated_count, subject_count = int(aligned.is_mated.sum()), None
    if aligned.subjects:
        is_present = np.zeros(len(aligned.subject_ids), bool)
        for side in aligned.subjects:
            is_present[side] = True
        subject_count = int(is_present.sum())
    readings = [scores.reading for scores in systems.values()]
    overlap = Overlap(
        aligned.matched_by, mated_count, len(aligned.keys) - mated_count, subject_count, readings
    )
    return PairedScores(overlap, sample_aligned_scores(aligned))


def compare_systems(
    systems: Mapping[str, Scores] | PairedScores,
    fmr: Sequence[float] = (),
    *,
    confidence: float = 0.95,
    seed: int = 1,
) -> SystemComparison:
    """Compare the FNMR of several matchers at equal FMRs, on the comparisons that all scored.

    The interval of each difference resamples subjects, and solves both thresholds again in every
    replicate. Rates are counted, never extrapolated.

    Parameters
    ----------
    systems : mapping of str to Scores
        Each system's scores, by name. The others are compared with the first.
    fmr : sequence of float, optional
        The FMRs to compare at. By default the decades from 1e-2 down that the test supports.
    confidence : float
        The level of the two-sided intervals.
    seed : int
        The seed of the resampling.

    Returns
    -------
    SystemComparison
        The rates and differences, also as `to_frame()`.

    Examples
    --------
    >>> import evtlib
    >>> table = evtlib.simulate_comparisons(subjects=100).to_pandas()
    >>> rounded = table.assign(score=table["score"].round(1))
    >>> systems = {"exact": evtlib.read_scores(table), "rounded": evtlib.read_scores(rounded)}
    >>> evtlib.compare_systems(systems, fmr=[1e-3]).to_frame()["system"].tolist()
    ['exact', 'rounded']
    """
    tail_probability = get_tail_probability(confidence)
    paired = systems if isinstance(systems, PairedScores) else pair_scores(systems)
    overlap, sample = paired.overlap, paired.sample
    targets, unsupported = _select_targets(np.ravel(fmr).tolist(), overlap.nonmated)
    weights = sample.rows["weight"].to_numpy()
    ranked = rank_systems(sample.rows, len(sample.names))
    rejected = [system.locate_thresholds(weights, targets * overlap.nonmated) for system in ranked]
    fnmr = [
        system.count_false_non_matches(weights, scores) / overlap.mated
        for system, scores in zip(ranked, rejected, strict=True)
    ]
    subject_count = int(sample.rows.loc[sample.rows["mated"], "ref"].nunique())
    half_widths = np.full((len(ranked), len(targets)), np.nan)
    if subject_count >= MIN_SUBJECT_COUNT and len(targets):
        quantile = -special.stdtrit(subject_count - 1, tail_probability)
        half_widths = quantile * np.sqrt(estimate_difference_variances(sample, targets, seed))
        half_widths = np.maximum(half_widths, bound_unobserved_rate(overlap.mated, confidence))
    performances = []
    for index, (name, reading) in enumerate(zip(sample.names, overlap.readings, strict=True)):
        system = ranked[index]
        counted_fmr = system.count_false_matches(weights, rejected[index]) / overlap.nonmated
        points = [
            SystemPoint(
                target=float(target),
                threshold=_find_threshold(system, rejected[index][k], reading.sign),
                fmr=float(counted_fmr[k]),
                fnmr=float(fnmr[index][k]),
                difference=_build_difference(fnmr[index][k] - fnmr[0][k], half_widths[index, k])
                if index
                else None,
            )
            for k, target in enumerate(targets)
        ]
        unpaired = reading.mated - overlap.mated, reading.nonmated - overlap.nonmated
        det = _compute_det(system, weights, overlap)
        performances.append(SystemPerformance(name, *unpaired, points, *det))
    precise_count = int(np.count_nonzero(targets * overlap.nonmated >= _HEADLINE_FALSE_MATCHES))
    headline = 0 if np.size(fmr) else max(precise_count - 1, 0)
    return SystemComparison(confidence, overlap, subject_count, performances, headline, unsupported)


def _select_targets(requested: list[float], nonmated_count: int) -> tuple[Floats, list[float]]:
    """Return the FMRs that the test supports, and the requested ones that it does not."""
    if invalid := [value for value in requested if not 0 < value < 1]:
        raise InputError(f"fmr must lie between 0 and 1, found {invalid[0]}")
    min_fmr = MIN_FALSE_MATCHES / nonmated_count
    decades = [float(f"1e-{power}") for power in range(2, 12)] if min_fmr <= 1e-2 else [0.1]
    supported = [value for value in dict.fromkeys(requested or decades) if value >= min_fmr]
    return np.array(supported), [value for value in requested if value < min_fmr]


def bound_unobserved_rate(trial_count: int, confidence: float) -> float:
    """Return the upper bound on the rate of an event that none of `trial_count` trials showed."""
    return 1 - get_tail_probability(confidence) ** (1 / trial_count)


def _build_difference(value: float, half_width: float) -> Difference:
    if np.isnan(half_width):
        return Difference(float(value), None, None, "not_distinguished")
    lower, upper = max(value - half_width, -1.0), min(value + half_width, 1.0)
    return Difference(
        float(value),
        float(lower),
        float(upper),
        "higher" if lower > 0 else "lower" if upper < 0 else "not_distinguished",
    )


def _find_threshold(system: SystemScores, rejected: float, sign: int) -> float | None:
    scores = np.concatenate([system.nonmated.scores, system.mated.scores])
    accepted = scores[scores > rejected]
    return float(accepted.min() * sign + 0.0) if len(accepted) else None


def _compute_det(system: SystemScores, weights: Floats, overlap: Overlap) -> tuple[Floats, Floats]:
    counts = np.geomspace(1, overlap.nonmated, _DET_POINT_COUNT)
    rejected = np.unique(system.locate_thresholds(weights, counts))
    return (
        system.count_false_matches(weights, rejected) / overlap.nonmated,
        system.count_false_non_matches(weights, rejected) / overlap.mated,
    )
