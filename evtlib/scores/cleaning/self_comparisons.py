"""Self-comparisons and mirrored mated rows in a set that lacks sample ids on at least one side.

Every function takes the mated rows alone.
"""

import numpy as np

from evtlib.core.errors import InputError
from evtlib.scores.cleaning.checksums import RELATIVE_TOLERANCE
from evtlib.scores.cleaning.failure_codes import has_gap_before
from evtlib.scores.histogram import Bins
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.rows import SAMPLES, Mask, Rows, get_pair_columns, mark_run_starts

_MIN_ROW_COUNT = 5
_FLOAT32_TOLERANCE = 1e-6  # a float32 cosine of a vector with itself is 1 to within this


def find_extreme_bins(mated: Bins, sign: int) -> tuple[Bins, int]:
    """Return the bins from the most similar on, and how many equal the first but for rounding."""
    bins = mated.apply_sign(-sign)
    tolerance = _FLOAT32_TOLERANCE * (bins.high[-1] - bins.low[0])
    return bins, int(np.searchsorted(bins.high, bins.low[0] + tolerance, "right"))


def has_extreme_tie(mated: Bins, nonmated: Bins, sign: int) -> bool:
    """Return whether several mated rows, but not all, have the set's most similar score."""
    bins, count = find_extreme_bins(mated, sign)
    is_extreme = not nonmated.total or bins.low[0] <= nonmated.apply_sign(-sign).low[0]
    return is_extreme and _MIN_ROW_COUNT <= bins[:count].total < mated.total


def mark_extreme_rows(rows: Rows, mated: Bins, sign: int) -> Mask:
    bins, count = find_extreme_bins(mated, sign)
    return -sign * rows["score"].astype(float) <= bins.high[count - 1]


def check_extreme_rows(rows: Rows, mated: Bins, sign: int, name: str) -> None:
    """Raise InputError if the rows with the most similar score look like self-comparisons.

    A matcher that saturates has scores just below its maximum, and reaches it at random.
    """
    is_extreme = mark_extreme_rows(rows, mated, sign)
    bins, count = find_extreme_bins(mated, sign)
    is_suspect = has_gap_before(bins, count)
    if SAMPLES[1] in rows:
        probes = rows[SAMPLES[1]]
        counts = np.bincount(probes, is_extreme)[np.bincount(probes) > 0]
        is_suspect = counts.max() == 1 and (is_suspect or counts.min() == 1)
    elif columns := get_pair_columns(rows):
        # k samples have k self-comparisons among k(k + 1)/2 or k² mated rows.
        totals, counts = np.bincount(rows[columns[0]]), np.bincount(rows[columns[0]], is_extreme)
        is_suspect |= any((totals == n).all() for n in (counts * (counts + 1) / 2, counts**2))
    if is_suspect:
        raise InputError(
            f"{name}: {is_extreme.sum():,} of {mated.total:,} mated rows have exactly the most "
            f"similar score, {-sign * bins.low[0] + 0.0:g}, as if each compared a sample with "
            "itself, and the file does not name both samples. If they are self-comparisons, set "
            f"{format_settings(self_comparisons='drop')}. If the matcher gives that score to "
            f"different samples, set {format_settings(self_comparisons='keep')}."
        )


def mark_mirrored_mated_rows(rows: Rows, sign: int, keep_diagonal: bool) -> dict[str, Mask]:
    """Mark the repeats in a table that has every non-mated pair in both orders.

    A subject with k samples then has k(k - 1) mated rows, which are equal in twos; or k², of which
    the k most similar are self-comparisons. Rows that fit neither pattern are not marked.
    """
    scores, subjects = rows["score"], rows[(get_pair_columns(rows) or SAMPLES)[0]]
    if not len(scores):
        return {}
    order = np.lexsort([-sign * scores, subjects])
    starts = np.flatnonzero(mark_run_starts(subjects[order]))
    counts = np.diff(starts, append=len(order))
    sample_counts = np.sqrt(counts).round()
    is_diagonal = np.arange(len(order)) < np.repeat(starts + sample_counts, counts)
    is_diagonal &= (sample_counts**2 == counts).all()
    first, second = order[~is_diagonal][::2], order[~is_diagonal][1::2]
    tolerance = RELATIVE_TOLERANCE * max(np.ptp(scores), np.abs(scores).max() / 10)
    is_paired = (
        len(first) > 0
        and np.array_equal(subjects[first], subjects[second])
        and np.abs(scores[first] - scores[second]).max() <= tolerance
    )
    diagonal = order[is_diagonal]
    is_constant = len(diagonal) > 1 and np.ptp(scores[diagonal]) <= tolerance
    is_self, is_mirrored = np.zeros((2, len(scores)), bool)
    is_mirrored[second] = is_paired
    is_self[diagonal] = (is_paired or is_constant) and not keep_diagonal
    return {"self_comparison": is_self, "mirrored": is_mirrored}
