"""Simulated mated comparisons of any number of subjects, resampled from a pilot's subjects."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evtlib.core.result import Floats, Ints
from evtlib.tail.sample import MatedSample, encode_ids

_UNSEEN_WEIGHT = 0.5  # of subjects who always fail, as in Jeffreys' prior; a pilot subject has 1


@dataclass(frozen=True)
class MatedModel:
    """The mated scores of a population like the pilot's.

    Each draw weights the pilot's subjects at random (the Bayesian bootstrap), and so includes the
    uncertainty of the pilot. Without subject ids, each score is a subject.
    """

    scores: Floats
    weights: Floats
    codes: Ints
    sizes: Floats  # comparisons of each subject
    has_subjects: bool

    @classmethod
    def from_pilot(cls, pilot: MatedSample) -> Self:
        weights = np.ones(len(pilot.scores)) if pilot.weights is None else pilot.weights
        codes = np.arange(len(weights)) if pilot.subjects is None else encode_ids(pilot.subjects)
        sizes = np.bincount(codes, weights).astype(float)
        return cls(pilot.scores, weights, codes, sizes, pilot.subjects is not None)

    @property
    def mean_size(self) -> float:
        """The comparisons of a simulated subject, on average."""
        return float(self.sizes.mean()) if self.has_subjects else 1.0

    def compute_fnmr(self, threshold: float) -> float:
        """Return the pilot's FNMR at `threshold`."""
        return float(np.average(self.scores < threshold, weights=self.weights))

    def draw_fnmr(self, threshold: float, rng: np.random.Generator) -> float:
        """Draw a value that the population's FNMR may have at `threshold`."""
        chances, sizes, rates = self._draw_population(threshold, rng)
        return float(np.average(rates, weights=chances * sizes))

    def draw_sample(
        self, threshold: float, subject_count: int, size: int | None, rng: np.random.Generator
    ) -> MatedSample:
        """Draw subjects with `size` comparisons each or, if it is None, with the pilot's numbers.

        A subject has one weighted row at -inf for its errors at `threshold`, and one at +inf.
        """
        chances, sizes, rates = self._draw_population(threshold, rng)
        drawn = rng.choice(len(chances), subject_count, p=chances / chances.sum())
        if size is None:
            totals, errors = sizes[drawn], (sizes * rates)[drawn]
        else:
            totals = np.full(subject_count, float(size))
            errors = rng.binomial(size, rates[drawn]).astype(float)
        weights = np.concatenate([errors, totals - errors])
        rows = np.flatnonzero(weights > 0)
        scores = np.where(rows < subject_count, -np.inf, np.inf)
        return MatedSample(scores, weights[rows], rows % subject_count)

    def _draw_population(
        self, threshold: float, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats]:
        """Return the share, size and FNMR of each pilot subject, and of one who always fails."""
        rates = np.bincount(self.codes, self.weights * (self.scores < threshold)) / self.sizes
        ones = np.ones(len(rates))
        shares, sizes = (ones, self.sizes) if self.has_subjects else (self.sizes, ones)
        chances = np.append(shares * rng.exponential(size=len(rates)), rng.gamma(_UNSEEN_WEIGHT))
        return chances, np.append(sizes, sizes.mean()), np.append(rates.clip(max=1), 1.0)
