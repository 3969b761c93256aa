"""Linear logistic fusion: the weighted sum of several systems' scores that minimises Cllr.

After Brümmer et al., IEEE Transactions on Audio, Speech, and Language Processing 15 (2007) 2072.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evtlib.core.errors import InputError, NoFit
from evtlib.core.result import Floats, Result
from evtlib.lr.weighted_sample import Weights, as_numbers, validate_values

_CHUNK_SIZE = 8192  # rows, sized to fit the CPU cache
_WARM_START_SIZE = 50_000  # per class; a fit to this many rows is the starting point
_MAX_CACHED_ROWS = 4 * _WARM_START_SIZE  # up to this, the design matrix is built only once
_MAX_ITERATIONS = 100


@dataclass(frozen=True)
class Fusion(Result):
    """The fused score, offset + sum(weights * scores), which is an unbounded ln LR.

    Attributes
    ----------
    systems
        The systems' names.
    weights
        The weight of each system's score in its own units. That of a distance is negative.
    offset
        The constant term.
    score_ranges
        The lowest and highest training score of each system.
    softened
        Whether the classes were separated, so that label smoothing was applied.
    """

    systems: list[str]
    weights: list[float]
    offset: float
    score_ranges: list[tuple[float, float]]
    softened: bool

    def fuse_scores(self, scores: ArrayLike) -> Floats:
        """Return the fused score of each row of `scores`, which has a column for each system."""
        values = as_numbers(scores, "scores")
        if values.shape[-1:] != (len(self.systems),):
            raise InputError(f"the scores need a column for each of {', '.join(self.systems)}")
        # Unlike a matrix product, this gives equal rows equal scores whatever their position.
        fused = np.full(values.shape[:-1], self.offset)
        for index, weight in enumerate(self.weights):
            fused += weight * values[..., index]
        return fused


@dataclass(frozen=True)
class _ClassRows:
    """`sign` is 1 for the mated class, and -1 for the non-mated."""

    scores: Floats
    weights: Floats | None
    sign: int

    @property
    def total(self) -> float:
        return float(len(self.scores) if self.weights is None else self.weights.sum())

    def subsample_rows(self) -> "_ClassRows":
        rows = slice(None, None, max(len(self.scores) // _WARM_START_SIZE, 1))
        weights = None if self.weights is None else self.weights[rows]
        return _ClassRows(np.asfortranarray(self.scores[rows]), weights, self.sign)


class _Objective:
    """The class-balanced log loss, as a function of the coefficients of standardised scores."""

    def __init__(self, classes: Sequence[_ClassRows], centre: Floats, scale: Floats) -> None:
        self.classes, self.centre, self.scale = classes, centre, scale
        self.smoothing = 0.0
        self._cached_chunks: list[tuple[Floats, Floats]] = []
        if sum(len(rows.scores) for rows in classes) <= _MAX_CACHED_ROWS:
            chunks = [(d, np.broadcast_to(w, d.shape[1])) for d, w in self._iter_chunks()]
            design, weights = map(np.hstack, zip(*chunks, strict=True))
            self._cached_chunks = [
                (design[:, start : start + _CHUNK_SIZE], weights[start : start + _CHUNK_SIZE])
                for start in range(0, len(weights), _CHUNK_SIZE)
            ]

    def _iter_chunks(self) -> Iterator[tuple[Floats, Floats | float]]:
        """Yield the transposed design matrix, negated for non-mated rows, and the weights."""
        for rows in self.classes:
            fraction = 1 / rows.total
            for start in range(0, len(rows.scores), _CHUNK_SIZE):
                chunk = slice(start, start + _CHUNK_SIZE)
                design = np.empty((len(self.centre) + 1, len(rows.scores[chunk])))
                for index, column in enumerate(rows.scores[chunk].T):
                    np.subtract(column, self.centre[index], out=design[index])
                design[:-1] *= rows.sign / self.scale[:, None]
                design[-1] = rows.sign
                yield design, fraction if rows.weights is None else fraction * rows.weights[chunk]

    def compute_loss(self, coefficients: Floats) -> float:
        loss = 0.0
        for design, weights in self._cached_chunks or self._iter_chunks():
            margin = coefficients @ design
            softplus = np.maximum(-margin, 0) + np.log1p(np.exp(-np.abs(margin)))
            loss += float((weights * (softplus + self.smoothing * margin)).sum())
        return loss

    def compute_derivatives(self, coefficients: Floats) -> tuple[Floats, Floats, bool]:
        """Return the gradient, the Hessian, and whether `coefficients` classify every row."""
        gradient, hessian = np.zeros(len(coefficients)), np.zeros([len(coefficients)] * 2)
        is_separated = True
        for design, weights in self._cached_chunks or self._iter_chunks():
            margin = coefficients @ design
            is_separated = is_separated and bool(margin.min() > 0)
            error = 1 / (1 + np.exp(np.minimum(margin, 700, out=margin), out=margin))
            gradient -= design @ (weights * (error - self.smoothing))
            hessian += (design * (weights * error * (1 - error))) @ design.T
        return gradient, hessian, is_separated

    def minimise_loss(self, coefficients: Floats) -> Floats:
        """Run Newton's method. Separated classes get Laplace's label smoothing, 1 / (N + 2)."""
        loss, ridge = None, 1e-11 * np.eye(len(coefficients))  # systems may be collinear
        for _ in range(_MAX_ITERATIONS):
            gradient, hessian, is_separated = self.compute_derivatives(coefficients)
            if is_separated and not self.smoothing:
                self.smoothing, loss = 1 / (sum(rows.total for rows in self.classes) + 2), None
                continue
            if not (curvature := hessian[-1, -1]) > 0:
                break
            step = np.linalg.solve(hessian + ridge * curvature, gradient)
            change = step @ gradient / curvature  # the mean square change of the log odds
            if change < 1e-6:
                return coefficients - step
            previous_loss, loss = loss, None
            while change > 0.1:  # halve a long step until the loss falls
                previous_loss = previous_loss or self.compute_loss(coefficients)
                if (new_loss := self.compute_loss(coefficients - step)) <= previous_loss:
                    loss = new_loss
                    break
                step, change = step / 2, change / 4
            coefficients = coefficients - step
        raise NoFit("the fusion did not converge: check for extreme outlying scores")


def fit_fusion(
    mated: ArrayLike,
    nonmated: ArrayLike,
    systems: Sequence[str] | None = None,
    weights: Weights = None,
) -> Fusion:
    """Fit an unpenalised logistic regression on several systems' scores, with balanced classes.

    Parameters
    ----------
    mated, nonmated : array_like
        A row for each comparison and a column for each system, of similarities or distances.
    systems : sequence of str, optional
        The systems' names; by default their numbers from 1.
    weights : pair of array_like, optional
        The number of comparisons that each mated and non-mated row represents.

    Returns
    -------
    Fusion
        The weights. Pass the fused scores to `fit_lr` for bounded LRs.

    Examples
    --------
    >>> import numpy as np, evtlib
    >>> rng = np.random.default_rng(1)
    >>> mated, nonmated = rng.normal([2, -1], 1, (9000, 2)), rng.normal(0, 1, (9000, 2))
    >>> np.round(evtlib.fit_fusion(mated, nonmated).weights).tolist()
    [2.0, -1.0]
    """
    mated_weights, nonmated_weights = weights or (None, None)
    classes = [
        _as_class_rows(mated, mated_weights, 1, "mated scores"),
        _as_class_rows(nonmated, nonmated_weights, -1, "non-mated scores"),
    ]
    width = classes[0].scores.shape[1]
    names = [str(name) for name in (range(1, width + 1) if systems is None else systems)]
    if not len(names) == width == classes[1].scores.shape[1]:
        raise InputError(f"both classes need a column for each of the {len(names)} systems")
    lows, highs = _find_score_ranges(classes, names)
    samples = [rows.subsample_rows() for rows in classes]
    pooled = np.concatenate([rows.scores.T for rows in samples], axis=1)
    centre, scale = pooled.mean(axis=1), np.maximum(pooled.std(axis=1), 1e-6 * (highs - lows))
    coefficients = np.zeros(width + 1)
    if pooled.shape[1] < sum(len(rows.scores) for rows in classes):
        warm_start = _Objective(samples, centre, scale)
        coefficients = warm_start.minimise_loss(coefficients) * (not warm_start.smoothing)
    objective = _Objective(classes, centre, scale)
    coefficients = objective.minimise_loss(coefficients)
    slopes = coefficients[:-1] / scale
    ranges = list(zip(lows.tolist(), highs.tolist(), strict=True))
    offset = float(coefficients[-1] - slopes @ centre)
    return Fusion(names, slopes.tolist(), offset, ranges, bool(objective.smoothing))


def _as_class_rows(
    scores: ArrayLike, weights: ArrayLike | None, sign: int, name: str
) -> _ClassRows:
    values = as_numbers(scores, name)
    if values.ndim != 2 or not values.shape[1]:
        raise InputError(f"the {name} must have a column for each system, found {values.shape}")
    if len(values) < 2:
        raise NoFit(f"a fusion needs at least two {name}")
    if weights is not None:
        weights = validate_values(values[:, 0], name, weights)[1]
    return _ClassRows(values, weights, sign)


def _find_score_ranges(classes: list[_ClassRows], names: list[str]) -> tuple[Floats, Floats]:
    chunks = (
        np.ascontiguousarray(rows.scores[start : start + _CHUNK_SIZE].T)
        for rows in classes
        for start in range(0, len(rows.scores), _CHUNK_SIZE)
    )
    extremes = np.array([(chunk.min(axis=1), chunk.max(axis=1)) for chunk in chunks])
    lows, highs = extremes[:, 0].min(axis=0), extremes[:, 1].max(axis=0)
    for name, low, high in zip(names, lows, highs, strict=True):
        if not -1e100 <= low <= high <= 1e100:
            raise InputError(f"the scores of system {name} must lie between -1e100 and 1e100")
        if low == high:
            raise NoFit(f"all scores of system {name} are equal")
    return lows, highs
