"""Order-independent sums that show, in constant memory, whether pairs are repeated."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from evtlib.scores.encoding import GOLDEN_GAMMA, Encoder, Hashes
from evtlib.scores.rows import Rows, get_pair_columns, get_row_count

RELATIVE_TOLERANCE = 1e-5  # of the scores' spread: two scores of one pair may differ by rounding


def get_pair_hashes(rows: Rows, encoder: Encoder) -> list[Hashes]:
    return [encoder.get_hashes(rows, column) for column in get_pair_columns(rows) or ()]


def compute_antisymmetric_hash(ref: Hashes, probe: Hashes) -> NDArray[np.int64]:
    """Return a hash of each pair that changes sign if the two sides are swapped."""
    hashes = ref - probe
    hashes *= ref
    hashes *= probe
    return hashes.view(np.int64)


@dataclass
class PairChecksums:
    """Integer sums are modulo 2**64."""

    row_count: int = 0
    has_distinct_sides: bool = False  # some row's two ids differ
    product_sum: int = 0  # of the two ids' hashes, over failed comparisons too
    antisymmetric_sum: int = 0
    # Two random antisymmetric projections of the scores, which vanish for a symmetric matcher.
    projections: NDArray = field(default_factory=lambda: np.zeros(2))

    def add_rows(self, attempted: Rows, scored: Rows, encoder: Encoder) -> None:
        ref, probe = get_pair_hashes(attempted, encoder)
        sums = PairChecksums(get_row_count(scored), product_sum=int(np.dot(ref, probe)))
        if scored is not attempted:
            ref, probe = get_pair_hashes(scored, encoder)
        hashes, scores = compute_antisymmetric_hash(ref, probe), scored["score"].astype(float)
        sums.has_distinct_sides = self.has_distinct_sides or bool(hashes.any())
        sums.antisymmetric_sum = int(hashes.sum())
        for index in range(2):
            sums.projections[index] = np.einsum("i,i", hashes.astype(float), scores) / 2**63
            hashes *= GOLDEN_GAMMA.astype(np.int64)
        self.merge(sums)

    def merge(self, other: "PairChecksums") -> None:
        self.row_count += other.row_count
        self.has_distinct_sides |= other.has_distinct_sides
        self.product_sum = (self.product_sum + other.product_sum) % 2**64
        self.antisymmetric_sum = (self.antisymmetric_sum + other.antisymmetric_sum) % 2**64
        self.projections = self.projections + other.projections

    def compute_asymmetry(self) -> float:
        """Return the typical difference of a pair's two orders; infinite unless all have both."""
        if self.antisymmetric_sum or not self.has_distinct_sides:
            return np.inf
        return float(np.abs(self.projections).max() / np.sqrt(self.row_count))

    def classify_repeats(
        self, refs: Hashes, probes: Hashes, tolerance: float
    ) -> Literal["none", "mirrored", "unknown"]:
        """Compare with the known sums for all pairs, and for all `refs` against all `probes`."""
        shared, samples = np.intersect1d(refs, probes), np.union1d(refs, probes)
        if self.product_sum == int(np.dot(samples[1:], np.cumsum(samples)[:-1])):
            return "none"
        rectangle = int(refs.sum()) * int(probes.sum()) - int(np.dot(shared, shared))
        if self.product_sum == rectangle % 2**64:
            asymmetry = self.compute_asymmetry()
            if asymmetry < tolerance:
                return "mirrored"
            if len(shared) < 2 or 100 * tolerance < asymmetry < np.inf:
                return "none"
        return "unknown"
