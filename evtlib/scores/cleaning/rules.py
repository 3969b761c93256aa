"""The cleaning rules, and the one function that applies them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from evtlib.core.units import Direction
from evtlib.scores.cleaning.checksums import compute_antisymmetric_hash, get_pair_hashes
from evtlib.scores.cleaning.log import CleaningLog
from evtlib.scores.layouts.batches import REJECTIONS, Note
from evtlib.scores.rows import SAMPLES, Mask, Rows, count_comparisons, has_samples

_FAILED_REJECTIONS = ("return_code", "no_score")  # these count as attempted comparisons
_OTHER_REJECTIONS = [reason for reason in REJECTIONS[1:] if reason not in _FAILED_REJECTIONS]


class RowSet:
    """A set of row indices, stored as one bit for each row."""

    def __init__(self, row_count: int) -> None:
        self._bits = np.zeros(row_count // 8 + 1, np.uint8)

    def add_rows(self, indices: NDArray) -> None:
        np.bitwise_or.at(self._bits, indices >> 3, (1 << (indices & 7)).astype(np.uint8))

    def contains_rows(self, indices: NDArray) -> Mask:
        return (self._bits.take(indices >> 3) >> (indices & 7).astype(np.uint8) & 1).view(bool)


@dataclass(frozen=True)
class CleaningRules:
    """All that `clean_batch` must know of the whole set in order to clean any part of it."""

    direction: Direction = "similarity"
    failure_codes: tuple[float, ...] = ()
    direction_from: Literal["settings", "classes", "assumed"] = "assumed"
    notes: tuple[Note, ...] = ()
    drop_mirrored: bool = False  # every pair is present in both orders, with equal scores
    dropped_rows: dict[str, RowSet] = field(default_factory=dict)  # by reason; needs column `row`

    @property
    def sign(self) -> int:
        return 1 if self.direction == "similarity" else -1


def clean_batch(rows: Rows, rules: CleaningRules, log: CleaningLog, file_name: str = "") -> Rows:
    """Return the usable rows, and record the others in `log`."""
    rows = log.drop_rows(rows, _mark_rejections(rows, _OTHER_REJECTIONS))
    if has_samples(rows):
        rows = log.drop_rows(rows, {"self_comparison": rows[SAMPLES[0]] == rows[SAMPLES[1]]})
    attempted = rows
    failures = _mark_rejections(rows, _FAILED_REJECTIONS) | _mark_failures(rows, rules, log)
    rows = log.drop_rows(rows, failures, "failed")
    log.add_pairs(attempted, rows, file_name)
    repeats = {}
    if rules.drop_mirrored:
        repeats["mirrored"] = compute_antisymmetric_hash(*get_pair_hashes(rows, log.encoder)) < 0
    for reason, row_set in rules.dropped_rows.items():
        repeats[reason] = row_set.contains_rows(rows["row"]) | repeats.get(reason, False)
    rows = log.drop_rows(rows, repeats, "scored")
    return {name: rows[name] for name in rows if name not in ("rejection", "label")}


def _mark_rejections(rows: Rows, reasons: Sequence[str]) -> dict[str, Mask]:
    if "rejection" not in rows:
        return {}
    return {reason: rows["rejection"] == REJECTIONS.index(reason) for reason in reasons}


def _mark_failures(rows: Rows, rules: CleaningRules, log: CleaningLog) -> dict[str, Mask]:
    scores, masks = rows["score"], {}
    if not np.isfinite(scores).all():
        masks = {"missing": np.isnan(scores), "infinite": np.isinf(scores)}
    for code in rules.failure_codes:
        with np.errstate(over="ignore"):  # the file may store the code as a float32
            failed = (scores == code) | (scores == np.float32(code))
        failed &= rows.get("rejection", 0) == 0
        for mated in (True, False):
            log.code_counts[code, mated] += count_comparisons(
                rows, failed & (rows["mated"] == mated)
            )
        masks["failure_code"] = failed | masks.get("failure_code", False)
    return masks
