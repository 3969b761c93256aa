"""Comparisons with their weights, subjects, samples and conditions."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from evtlib.core.result import Floats, Ints
from evtlib.core.units import Direction, ScoreArray, convert_units
from evtlib.lr.weighted_sample import (
    Moments,
    WeightedSample,
    as_numbers,
    find_run_starts,
    validate_values,
)

SUBJECT_COLUMNS = ("ref_subject", "probe_subject")
SAMPLE_COLUMNS = ("ref_sample", "probe_sample")
MIN_SUBJECT_COUNT = 20  # distinct people behind the denominator of a reported LR
MAX_UNTHINNED_ROWS = 100_000  # per class; validation thins a larger class
THINNING_RESOLUTION = 10_000  # thinning changes an error rate by at most 1 part in this


@dataclass(frozen=True)
class ClassTrials(WeightedSample):
    """The comparisons of one class, ordered from least to most similar.

    `values` are in the units of `direction`. The inherited counting methods need similarities,
    so call them inside a `convert_units` function. `codes` has an integer column for each known
    id.
    """

    values: ScoreArray
    codes: dict[str, Ints] = field(default_factory=dict)
    direction: Direction = "similarity"

    def take(self, rows: np.ndarray) -> Self:
        codes = {name: column[rows] for name, column in self.codes.items()}
        return replace(self, values=self.values[rows], weights=self.counts[rows], codes=codes)

    def get_codes(self, names: tuple[str, ...]) -> list[Ints]:
        """Return the code columns among `names` that are present."""
        return [self.codes[name] for name in names if name in self.codes]

    def has_code(self, names: tuple[str, ...], code: int) -> np.ndarray:
        """Return a mask of the rows that have `code` in any of the columns `names`."""
        return np.any([column == code for column in self.get_codes(names)], axis=0)

    def count_subjects(self) -> int:
        """Return the number of distinct subjects in these rows, or 0 if subjects are unknown."""
        columns = self.get_codes(SUBJECT_COLUMNS)
        return int(np.count_nonzero(np.bincount(np.concatenate(columns)))) if columns else 0

    def group_by_subject(self) -> dict[int, WeightedSample]:
        """Return the scores of each reference subject, by subject code."""
        order = np.argsort(self.get_codes(SUBJECT_COLUMNS)[0], kind="stable")
        subjects, starts = np.unique(self.get_codes(SUBJECT_COLUMNS)[0][order], return_index=True)
        groups = [
            WeightedSample(self.values[i], self.counts[i]) for i in np.split(order, starts[1:])
        ]
        return dict(zip(subjects.tolist(), groups, strict=False))

    def compute_subject_moments(self) -> Moments:
        """Return the moments of each subject's scores, indexed by subject code."""
        subject = self.get_codes(SUBJECT_COLUMNS)[0]
        count = np.bincount(subject, self.counts)
        fraction = self.counts / count[subject]
        mean = np.bincount(subject, fraction * self.values)
        return Moments(
            count, mean, np.bincount(subject, fraction * (self.values - mean[subject]) ** 2)
        )

    def thin_rows(self, step: int) -> Self:
        """Merge adjacent rows into their middle row, in groups that grow away from the tail.

        `step` is 1 to preserve the least similar scores, and -1 to preserve the most similar.
        """
        if len(self) <= MAX_UNTHINNED_ROWS:
            return self
        counts = self.counts[::step]
        starts = find_run_starts(np.floor(np.log(np.cumsum(counts)) * THINNING_RESOLUTION))
        middles = (starts + np.append(starts[1:], len(self)) - 1) // 2
        kept = self.take(np.arange(len(self))[::step][middles][::step])
        return replace(kept, weights=np.add.reduceat(counts, starts)[::step])


@dataclass(frozen=True)
class Trials:
    """The mated and non-mated comparisons. `conditions` has the label of each condition code."""

    mated: ClassTrials
    nonmated: ClassTrials
    conditions: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[ClassTrials]:
        return iter((self.mated, self.nonmated))

    @property
    def direction(self) -> Direction:
        return self.mated.direction

    def filter_rows(self, predicate: Callable[[ClassTrials], np.ndarray]) -> "Trials":
        mated, nonmated = (rows.take(predicate(rows)) for rows in self)
        return Trials(mated, nonmated, self.conditions)

    def thin_rows(self) -> "Trials":
        return Trials(self.mated.thin_rows(1), self.nonmated.thin_rows(-1), self.conditions)

    @property
    def subject_count(self) -> int:
        """The highest subject code plus 1, or 0 if subjects are unknown."""
        columns = [column for rows in self for column in rows.get_codes(SUBJECT_COLUMNS)]
        return max((int(column.max(initial=-1)) for column in columns), default=-1) + 1

    @property
    def has_too_few_subjects(self) -> bool:
        """Whether the non-mated scores are known to come from too few people for an LR."""
        return 0 < self.nonmated.count_subjects() < MIN_SUBJECT_COUNT

    def iter_resamples(
        self, groups: Sequence[Ints], group_count: int, count: int, seed: int
    ) -> Iterator[list[Floats]]:
        """Yield up to `count` bootstrap resamples of subjects, or of rows if those are unknown.

        `groups` has each row's group index, by class. A resample is each group's weight, by
        class.
        """
        rng, subjects = np.random.default_rng(seed), self.subject_count

        def sum_groups(*weights: Floats) -> list[Floats]:
            return [
                np.bincount(g, w, group_count).astype(float)
                for g, w in zip(groups, weights, strict=True)
            ]

        totals = sum_groups(self.mated.counts, self.nonmated.counts)
        for _ in range(count):
            if subjects:
                multiplicity = (
                    np.bincount(rng.integers(subjects, size=subjects), minlength=subjects) * 1.0
                )
                mated = self.mated.counts * multiplicity[self.mated.get_codes(SUBJECT_COLUMNS)[0]]
                pair_multiplicity = math.prod(
                    multiplicity[column] for column in self.nonmated.get_codes(SUBJECT_COLUMNS)
                )
                draw = sum_groups(mated, self.nonmated.counts * pair_multiplicity)
            else:
                draw = [rng.poisson(total).astype(float) for total in totals]
            if all(weights.any() for weights in draw):
                yield draw


def as_trials(mated: Any, nonmated: Any, direction: Direction = "similarity") -> Trials:
    """Build trials from two tables. The result does not depend on the order of the rows.

    Parameters
    ----------
    mated, nonmated : DataFrame or dict of arrays
        Each has `score` (scores or log10 LRs), and optionally `weight`, `condition`,
        `ref_subject`, `probe_subject`, `ref_sample` and `probe_sample`.
    direction : {"similarity", "distance"}
        Whether a higher or a lower score is more similar.

    Returns
    -------
    Trials
        The input of `make_folds`. Its `mated` and `nonmated` can be passed to `fit_lr`.

    Examples
    --------
    >>> import evtlib
    >>> trials = evtlib.as_trials({"score": [0.1, 0.3]}, {"score": [0.8, 0.9]}, "distance")
    >>> evtlib.fit_lr(trials.mated, trials.nonmated).direction
    'distance'
    """
    tables = (mated, nonmated)
    codes: tuple[dict[str, Ints], ...] = ({}, {})
    labels: Any = []
    for names in (SUBJECT_COLUMNS, SAMPLE_COLUMNS, ("condition",)):
        shared = [name for name in names if all(name in table for table in tables)]
        columns, labels = encode_columns([table[name] for table in tables for name in shared])
        for side_codes in codes:
            side_codes.update({name: columns.pop(0) for name in shared})
    first, second = (
        _build_class_trials(
            as_numbers(table["score"], name),
            as_numbers(table["weight"], "weights") if "weight" in table else None,
            class_codes,
            name,
            direction=direction,
        )
        for table, class_codes, name in zip(
            tables, codes, ("mated scores", "non-mated scores"), strict=True
        )
    )
    return Trials(first, second, [str(label) for label in labels])


def restore_units(oriented: Trials, direction: Direction) -> Trials:
    """Convert trials that were stored as oriented similarities to the units of `direction`."""

    @convert_units
    def get_oriented(direction: Direction) -> Trials:  # only the return value is converted
        return oriented

    return get_oriented(direction=direction)


def encode_columns(columns: list[Any]) -> tuple[list[Ints], Any]:
    import pandas as pd

    if not columns:
        return [], []
    concatenated = pd.concat(map(pd.Series, columns))
    codes, labels = pd.factorize(concatenated, sort=True, use_na_sentinel=False)
    return np.split(codes, np.cumsum([len(column) for column in columns[:-1]])), labels


@convert_units
def _build_class_trials(
    scores: ScoreArray,
    weights: Floats | None,
    codes: dict[str, Ints],
    name: str,
    direction: Direction,
) -> ClassTrials:
    weights = np.ones(len(scores)) if weights is None else weights
    if len(scores):
        validate_values(scores, name, weights)
    return ClassTrials(scores, weights, codes, direction).take(
        np.lexsort([weights, *codes.values(), scores])
    )
