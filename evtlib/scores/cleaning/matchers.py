"""Detects the scores of several matchers in one set: the same pairs, with other scores."""

from collections import Counter

import numpy as np

from evtlib.core.errors import InputError
from evtlib.core.result import Ints
from evtlib.scores.cleaning.checksums import get_pair_hashes
from evtlib.scores.encoding import GOLDEN_GAMMA, Encoder, Hashes
from evtlib.scores.layouts.errors import format_settings
from evtlib.scores.rows import Rows, get_pair_columns, get_row_count

_SKETCH_SIZE = 500  # pairs for each file
_MIN_SKETCH_SIZE = 10
_MIN_SHARED_FRACTION = 0.8


def build_repeated_pairs_error(name: str, cause: str) -> InputError:
    return InputError(
        f"{name}: {cause}. The scores of different matchers cannot be pooled: give each matcher's "
        "scores alone, or use `evtlib compare`. Only if these are one matcher's scores of "
        f"different samples, set {format_settings(repeated_pairs='keep')}."
    )


class PairSketches:
    """For each file, the pairs with the least hashes and their row counts (a bottom-k sketch).

    Without sample ids a pair has many scores, so only equal counts show that files repeat pairs.
    """

    def __init__(self) -> None:
        self._sketches: dict[str, tuple[Hashes, Ints]] = {}
        # A file for each probe or subject has one id on a side, and may repeat the pairs.
        self._ids: dict[tuple[str, int], set[int]] = {}

    def add_rows(self, rows: Rows, file_name: str, encoder: Encoder) -> None:
        if not get_row_count(rows):
            return
        ref, probe = get_pair_hashes(rows, encoder)
        for side, column in enumerate(get_pair_columns(rows) or ()):
            ends = encoder.get_vocabulary(column).hashes[[rows[column].min(), rows[column].max()]]
            self._ids.setdefault((file_name, side), set()).update(ends.tolist())
        keys = ref * GOLDEN_GAMMA + probe
        keys *= ref | np.uint64(1)
        if file_name in self._sketches and len(self._sketches[file_name][0]) == _SKETCH_SIZE:
            keys = keys[keys <= self._sketches[file_name][0][-1]]
        self._add_counts(file_name, *np.unique(keys, return_counts=True))

    def merge(self, other: "PairSketches") -> None:
        for file_name, sketch in other._sketches.items():
            self._add_counts(file_name, *sketch)
        for key, hashes in other._ids.items():
            self._ids.setdefault(key, set()).update(hashes)

    def check_files_differ(self) -> None:
        """Raise InputError if two files have nearly the same pairs, equally often."""
        first_files: dict[tuple[int, int], list[str]] = {}
        for name, (keys, counts) in self._sketches.items():
            if len(keys) < _MIN_SKETCH_SIZE or min(len(self._ids[name, s]) for s in (0, 1)) < 2:
                continue
            shared: Counter[str] = Counter()
            for entry in zip(keys.tolist(), counts.tolist(), strict=True):
                files = first_files.setdefault(entry, [])
                shared.update(files)
                files += [name] if len(files) < 10 else []
            for other, count in shared.most_common(1):
                if count >= _MIN_SHARED_FRACTION * max(len(keys), len(self._sketches[other][0])):
                    raise build_repeated_pairs_error(name, f"it has the same pairs as {other}")

    def _add_counts(self, file_name: str, keys: Hashes, counts: Ints) -> None:
        old_keys, old_counts = self._sketches.get(file_name, (keys[:0], counts[:0]))
        keys, inverse = np.unique(np.append(old_keys, keys[:_SKETCH_SIZE]), return_inverse=True)
        sums = np.bincount(inverse, np.append(old_counts, counts[:_SKETCH_SIZE])).astype(np.int64)
        self._sketches[file_name] = keys[:_SKETCH_SIZE], sums[:_SKETCH_SIZE]
