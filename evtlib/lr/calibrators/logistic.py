"""Logistic calibration: the straight line from score to log LR that minimises Cllr."""

import numpy as np

from evtlib.core.errors import NoFit
from evtlib.core.result import Floats
from evtlib.lr.calibrators.raw_maps import Line
from evtlib.lr.measures import CHUNK_SIZE, LN10, cllr
from evtlib.lr.weighted_sample import WeightedSample, compare_ranks, compute_centre_and_scale

_WARM_START_MIN_COUNT = 20_000  # above this, a fit to binned scores is the starting point


def fit_logistic(mated: WeightedSample, nonmated: WeightedSample) -> Line:
    """Fit an unpenalised logistic regression with equal class weights.

    For separated classes the optimal slope is infinite, so the labels are smoothed by Laplace's
    rule of succession, 1 / (N + 2).
    """
    centre, scale = compute_centre_and_scale(mated.moments, nonmated.moments)
    separated = bool(mated.values[0] >= nonmated.values[-1])
    label_smoothing = separated / (mated.total + nonmated.total + 2)
    targets = (1 - label_smoothing, label_smoothing)
    samples = [
        WeightedSample((sample.values - centre) / scale, sample.weights)
        for sample in (mated, nonmated)
    ]
    parameters = np.zeros(2)
    if len(mated) + len(nonmated) > _WARM_START_MIN_COUNT:
        coarse = [sample.bin_values(1e-3) for sample in samples]
        if separated or coarse[0].values[0] < coarse[1].values[-1]:
            parameters = _run_newton(coarse, targets, parameters)
    slope, offset = _run_newton(samples, targets, parameters)
    if slope < 0 < compare_ranks(mated, nonmated):
        raise NoFit('outlying scores make the logistic slope negative: try method="pav"')
    return Line(float(slope / scale), float(offset - slope * centre / scale), separated)


def _run_newton(
    samples: list[WeightedSample], targets: tuple[float, float], parameters: Floats
) -> Floats:
    for _ in range(200):
        sums = sum(
            map(_compute_derivatives, samples, targets, (parameters, parameters)), np.zeros(5)
        )
        gradient, (xx, x, ones) = sums[:2], sums[2:]
        if not (determinant := xx * ones - x * x) > 0:
            break
        step = (np.array([[ones, -x], [-x, xx]]) * gradient).sum(axis=1) / determinant
        # The curvature-weighted mean square change of the log odds. It converges quadratically.
        change = (step * gradient).sum() / ones
        if change < 1e-10:
            return parameters - step
        while change > 1e-3 and _compute_loss(samples, targets, parameters - step) > _compute_loss(
            samples, targets, parameters
        ):
            step, change = step / 2, change / 4
        parameters = parameters - step
    raise NoFit("the logistic fit did not converge: check for extreme outlying scores")


def _compute_derivatives(sample: WeightedSample, target: float, parameters: Floats) -> Floats:
    """Return one class's terms of the gradient (2 values) and of the Hessian (3 values)."""
    sums = np.zeros(5)
    for start in range(0, len(sample), CHUNK_SIZE):
        x = sample.values[start : start + CHUNK_SIZE]
        weights = 1.0 if sample.weights is None else sample.weights[start : start + CHUNK_SIZE]
        posterior = 1 / (1 + np.exp(np.minimum(-parameters[0] * x - parameters[1], 700)))
        error, curvature = weights * (posterior - target), weights * posterior * (1 - posterior)
        moment = curvature * x
        sums += [(error * x).sum(), error.sum(), (moment * x).sum(), moment.sum(), curvature.sum()]
    return sums / sample.total


def _compute_loss(
    samples: list[WeightedSample], targets: tuple[float, float], parameters: Floats
) -> float:
    """Return twice Cllr in nats, plus the label smoothing terms."""
    odds = [
        WeightedSample((parameters[0] * sample.values + parameters[1]) / LN10, sample.weights)
        for sample in samples
    ]
    mated, nonmated = (sample.compute_mean(sample.values) * LN10 for sample in odds)
    return 2 * np.log(2) * cllr(odds[0], odds[1]) + (1 - targets[0]) * mated - targets[1] * nonmated
