"""`fit_lr`: a calibration from scores to likelihood ratios, and its JSON file."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from evtlib.core.errors import InputError, NoFit
from evtlib.core.result import Result
from evtlib.core.units import Direction, ScoreArray, ScoresLike, convert_units
from evtlib.lr.bounded_map import BoundedMap, build_bounded_map
from evtlib.lr.calibrators.table import CALIBRATORS, RawMap
from evtlib.lr.independent_units import count_mated_units, count_nonmated_units
from evtlib.lr.weighted_sample import (
    CLASS_NAMES,
    Values,
    WeightedSample,
    Weights,
    as_class_samples,
    as_numbers,
    as_sample,
    compare_ranks,
)


@dataclass(frozen=True)
class LrModel(Result):
    """A fitted calibration from scores to likelihood ratios.

    Attributes
    ----------
    method
        The name of the calibrator.
    direction
        Whether the model takes similarities or distances.
    mated, nonmated
        The number of training comparisons.
    population
        The number of subjects from which the prior was learnt.
    raw
        The calibrator's own map. It is stored for similarities (distances are negated).
    safe
        The bounded, monotone map, also stored for similarities.
    format
        The version of the file format.

    Examples
    --------
    >>> import evtlib
    >>> model = evtlib.fit_lr([2, 4, 5, 6], [0, 1, 2, 3])
    >>> bool(model.log10_lr(5) > 0 > model.log10_lr(1))
    True
    """

    method: str
    direction: Direction
    mated: float
    nonmated: float
    population: int
    raw: RawMap = field(repr=False)
    safe: BoundedMap = field(repr=False)
    format: Literal[1] = field(default=1, repr=False)

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and highest log10 LR that the training data support."""
        return self.safe.bounds

    def log10_lr(self, scores: ArrayLike) -> Any:
        """Return the log10 LR of `scores`: within `bounds`, and monotone in similarity."""
        return self._apply_map(self.safe, as_numbers(scores, "scores"))

    def raw_log10_lr(self, scores: ArrayLike) -> Any:
        """Return the unbounded log10 LR of `scores`, to compare methods. Not for casework."""
        values = as_numbers(scores, "scores")
        if np.isinf(values).any():
            raise InputError("the raw map takes finite scores only")
        return self._apply_map(self.raw, values)

    @convert_units
    def _apply_map(self, score_map: BoundedMap | RawMap, values: ScoreArray) -> Any:
        if (missing := np.flatnonzero(np.isnan(values))).size:
            raise InputError(f"a score of NaN has no LR: the first is at index {missing[0]}")
        return score_map.log10_lr(np.ravel(values)).reshape(np.shape(values))[()]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to `path` as JSON, which `load_lr` reads."""
        Path(path).write_text(self.to_json(), encoding="utf-8")


def fit_lr(
    mated: Values,
    nonmated: Values,
    method: str = "logistic",
    *,
    subjects: tuple[ArrayLike, ArrayLike] | None = None,
    population: Iterable[Values] | None = None,
    weights: Weights = None,
    direction: Direction | None = None,
    **options: Any,
) -> LrModel:
    """Fit a calibration from scores to likelihood ratios.

    Parameters
    ----------
    mated, nonmated : array_like
        The training scores of each class, or the two classes of a `Trials`.
    method : str
        The calibrator, for example "logistic", "gaussian", "bayes", "kde" or "pav".
    subjects : pair of array_like, optional
        The reference and probe subject of each non-mated score; by default those of the `Trials`.
        The bounds then count pairs of subjects, and samples. Without subjects they count
        comparisons, which overstates the LR if people recur.
    population : iterable of array_like, optional
        For "bayes": other subjects' mated scores, one array each, to learn the mated prior from.
    weights : pair of array_like, optional
        The number of comparisons that each mated and non-mated value represents.
    direction : {"similarity", "distance"}, optional
        By default that of the `Trials`, or "similarity" for arrays.
    **options
        Passed to the calibrator. For "bayes", `prior` (a `NormalGamma`) replaces the flat prior.
        For "kde", `bandwidths` (mated, non-mated) replaces Silverman's rule.

    Returns
    -------
    LrModel
        The fitted model.

    Raises
    ------
    NoFit
        If the scores are too few, constant, or less similar for mated than for non-mated pairs.

    Examples
    --------
    >>> import numpy as np, evtlib
    >>> model = evtlib.fit_lr(np.linspace(1, 5, 40), np.linspace(-2, 2, 80))
    >>> np.sign(model.log10_lr([0, 3])).tolist()
    [-1.0, 1.0]
    """
    if population is not None:
        population = [_as_values(s, f"scores of population[{i}]") for i, s in enumerate(population)]
    mated, nonmated = map(_as_values, (mated, nonmated), CLASS_NAMES)
    units = count_nonmated_units(nonmated, subjects, weights)
    return _fit_model(
        mated, nonmated, method, population, weights, units, options, direction=direction
    )


def _as_values(scores: Values, name: str) -> Values:
    return scores if isinstance(scores, WeightedSample) else as_numbers(scores, name)


@convert_units
def _fit_model(
    mated: ScoresLike | WeightedSample,
    nonmated: ScoresLike | WeightedSample,
    method: str,
    population: list[ScoresLike | WeightedSample] | None,
    weights: Weights,
    nonmated_units: tuple[float, int] | None,
    options: dict[str, Any],
    direction: Direction | None,
) -> LrModel:
    subjects = [
        as_sample(scores, f"scores of population[{index}]")
        for index, scores in enumerate(population or [])
        if isinstance(scores, WeightedSample) or np.size(scores)
    ]
    options = options | {"population": None if population is None else subjects}
    options = {name: value for name, value in options.items() if value is not None}
    _check_options(method, options)
    mated, nonmated = as_class_samples(mated, nonmated, weights)
    pooled = WeightedSample.merge_samples(*subjects) if subjects else None
    _check_range(mated, nonmated)
    _check_classes(mated.merge_samples(pooled) if pooled else mated, nonmated)
    raw = CALIBRATORS[method].fit(mated, nonmated, **options)
    unit_counts = None
    if nonmated_units:
        pair_count, subject_count = nonmated_units
        unit_counts = count_mated_units(mated, subjects, subject_count), pair_count
    bounded = build_bounded_map(raw, mated, nonmated, pooled, unit_counts)
    return LrModel(method, "similarity", mated.total, nonmated.total, len(subjects), raw, bounded)


def _check_options(method: str, options: dict[str, Any]) -> None:
    if method not in CALIBRATORS:
        raise InputError(f"unknown method {method!r}: choose from {', '.join(CALIBRATORS)}")
    for name in sorted(options.keys() - CALIBRATORS[method].options):
        methods = [f'method="{m}"' for m, row in CALIBRATORS.items() if name in row.options]
        if not methods:
            raise InputError(f"fit_lr has no option {name!r}")
        raise InputError(f"{name} applies to {' or '.join(methods)} only")


def _check_range(mated: WeightedSample, nonmated: WeightedSample) -> None:
    extremes = np.array([sample.values[[0, -1]] for sample in (mated, nonmated)])
    if np.abs(extremes).max() > 1e100:
        raise InputError("scores must lie between -1e100 and 1e100")
    if np.ptp(extremes) < 1e-100:
        raise NoFit("all scores are equal, so they cannot separate the classes")


def _check_classes(mated: WeightedSample, nonmated: WeightedSample) -> None:
    if min(mated.total, nonmated.total) < 2:
        raise NoFit("a calibration needs at least two mated and two non-mated scores")
    if compare_ranks(mated, nonmated) < 0:
        raise NoFit(
            "the mated scores are mostly less similar than the non-mated ones: check the order of "
            'the arguments, and whether they need direction="distance" or direction="similarity"'
        )
