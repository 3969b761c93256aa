"""Failures counted once for each sample and subject, not for each of their comparisons."""

from evtlib.scores.cleaning.log import CleaningLog
from evtlib.scores.rows import SAMPLES, SUBJECTS
from evtlib.scores.summary.model import FailureCount, FailureCounts


def count_failures(log: CleaningLog) -> FailureCounts | None:
    counts = [*_count_sides(log, SAMPLES), *_count_sides(log, SUBJECTS)]
    return FailureCounts(*counts) if any(counts) else None


def _count_sides(log: CleaningLog, columns: tuple[str, str]) -> list[FailureCount | None]:
    totals = [log.ids.sum_counts([column]) for column in columns]
    failed = [log.ids.sum_counts([column], ["failed"]) for column in columns]
    has_score = [total > count for total, count in zip(totals, failed, strict=True)]
    is_candidate = [(count > 0) & ~scored for count, scored in zip(failed, has_score, strict=True)]
    # A failed row may lack an id.
    is_named = log.encoder.get_vocabulary(columns[0]).mark_nonempty()
    results: list[FailureCount | None] = []
    for side, other in ((0, 1), (1, 0)):
        # In a triangle of all pairs, an id may meet only failed ids on one side. It has then not
        # failed itself, as its scores on the other side show.
        is_explained = has_score[other] & (failed[side] <= is_candidate[other].sum())
        failed_count = int((is_candidate[side] & ~is_explained & is_named).sum())
        total = int(((totals[side] > 0) & is_named).sum())
        results.append(FailureCount(failed_count, total) if total else None)
    return results
