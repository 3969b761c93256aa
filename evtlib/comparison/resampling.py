"""The FNMR at a fixed FMR, and its sampling variance from a bootstrap of the subjects.

Every replicate solves each system's threshold again. Resampling subjects weights a non-mated
comparison by the product of its two subjects' counts, which triples the part of the variance that
belongs to the pair itself (Owen 2007). A second bootstrap, of the pairs alone, measures that part,
so that the excess can be subtracted.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from evtlib.comparison.sample import NO_SUBJECT, PairedSample
from evtlib.core.result import Floats, Ints

REPLICATE_COUNT = 500


@dataclass(frozen=True)
class RankedScores:
    """One system's scores of one class, from the hardest, with their rows in the paired sample."""

    scores: Floats
    rows: Ints


@dataclass(frozen=True)
class SystemScores:
    """One system's classes. Non-mated scores descend and mated scores ascend."""

    nonmated: RankedScores
    mated: RankedScores

    def locate_thresholds(self, weights: Floats, max_false_matches: Floats) -> Floats:
        """Return the highest score that must be rejected to stay within each count."""
        false_matches = np.cumsum(weights[self.nonmated.rows])
        indices = np.searchsorted(false_matches, max_false_matches * (1 + 1e-9), side="right")
        return self.nonmated.scores[np.minimum(indices, len(false_matches) - 1)]

    def count_false_non_matches(self, weights: Floats, rejected: Floats) -> Floats:
        cumulative = np.append(0, np.cumsum(weights[self.mated.rows]))
        return cumulative[np.searchsorted(self.mated.scores, rejected, side="right")]

    def count_false_matches(self, weights: Floats, rejected: Floats) -> Floats:
        cumulative = np.append(0, np.cumsum(weights[self.nonmated.rows]))
        return cumulative[np.searchsorted(-self.nonmated.scores, -rejected, side="left")]


def rank_systems(rows: pd.DataFrame, system_count: int) -> list[SystemScores]:
    is_mated = rows["mated"].to_numpy()
    systems = []
    for index in range(system_count):
        scores = rows[f"score_{index}"].to_numpy()
        order = np.argsort(scores, kind="stable")
        mated, nonmated = order[is_mated[order]], order[~is_mated[order]][::-1]
        systems.append(
            SystemScores(
                RankedScores(scores[nonmated], nonmated), RankedScores(scores[mated], mated)
            )
        )
    return systems


def estimate_difference_variances(sample: PairedSample, fmr: Floats, seed: int) -> Floats:
    """Return the variance of each system's FNMR minus the first one's, by system and FMR."""
    nonmated_rows = sample.rows[~sample.rows["mated"]]
    nonmated_count = nonmated_rows["weight"].sum()
    rows = _select_relevant_rows(sample, fmr.max() * nonmated_count)
    systems = rank_systems(rows, len(sample.names))
    is_mated, weights = rows["mated"].to_numpy(), rows["weight"].to_numpy()
    # A mated comparison has one subject. The last count is that of NO_SUBJECT, and is always 1.
    ref, probe = rows["ref"].to_numpy(), np.where(is_mated, NO_SUBJECT, rows["probe"])
    if has_pairs := bool((probe != NO_SUBJECT).any()):
        subject_count = int(sample.rows[["ref", "probe"]].to_numpy().max()) + 1
        shares = [
            np.bincount(nonmated_rows[side], nonmated_rows["weight"], subject_count)
            / nonmated_count
            for side in ("ref", "probe")
        ]
    else:
        ref, subject_count, shares = np.arange(len(rows)), len(rows), []
    rng = np.random.default_rng(seed)

    def compute_differences(replicate: Floats, total: float) -> Floats:
        fnmr = np.array(
            [
                system.count_false_non_matches(
                    replicate, system.locate_thresholds(replicate, fmr * total)
                )
                for system in systems
            ]
        ) / max(replicate[is_mated].sum(), 1)
        return fnmr - fnmr[0]

    def resample_subjects() -> Floats:
        counts = np.append(rng.poisson(size=subject_count), 1)
        total = nonmated_count * np.prod([counts[:-1] @ share for share in shares])
        return compute_differences(weights * counts[ref] * counts[probe], total)

    variance = np.var([resample_subjects() for _ in range(REPLICATE_COUNT)], axis=0)
    if not has_pairs:
        return variance
    pairs = pd.factorize(np.minimum(ref, probe) * subject_count + np.maximum(ref, probe))[0]
    pair_count = pairs.max() + 1

    def resample_pairs() -> Floats:
        counts = np.where(is_mated, 1, rng.poisson(size=pair_count)[pairs])
        return compute_differences(weights * counts, nonmated_count)

    pair_variance = np.var([resample_pairs() for _ in range(REPLICATE_COUNT // 2)], axis=0)
    return np.maximum(variance - 2 * pair_variance, variance / 3)


def _select_relevant_rows(sample: PairedSample, max_false_matches: float) -> pd.DataFrame:
    """Drop the non-mated rows that are far below every threshold of every replicate."""
    weights = sample.rows["weight"].to_numpy()
    is_relevant = sample.rows["mated"].to_numpy().copy()
    for system in rank_systems(sample.rows, len(sample.names)):
        rows = system.nonmated.rows
        row_count = np.searchsorted(np.cumsum(weights[rows]), 5 * max_false_matches + 500)
        is_relevant[rows[: row_count + 1]] = True
    return sample.rows[is_relevant]
