"""Performance measures of log10 LRs. Information is in bits, and error rates are fractions."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evtlib.core.errors import InputError
from evtlib.core.result import Floats
from evtlib.core.units import convert_units
from evtlib.lr.roc import RocHull, compute_convex_hull
from evtlib.lr.weighted_sample import (
    CLASS_NAMES,
    Values,
    Weights,
    as_class_samples,
    validate_values,
)

LN10 = float(np.log(10))
CHUNK_SIZE = 32_768  # rows per chunk, sized to fit the CPU cache
_LOSS_CHUNK_SIZE = CHUNK_SIZE // 4  # smaller, as each row is evaluated at several priors
_MAX_EXPONENT = 300  # above this, log1p(exp(x)) is taken as linear in x, to avoid overflow


def compute_log_loss(log10_odds: Floats) -> Floats:
    """Return the log loss in bits, given the log10 odds in favour of the true class."""
    log_odds_against = log10_odds * -LN10
    return (np.maximum(log_odds_against, 0) + np.log1p(np.exp(-np.abs(log_odds_against)))) / np.log(
        2
    )


def _compute_mean_log_loss(
    values: Floats, weights: Floats | None, sign: int, prior_odds_against: Any
) -> Any:
    """Return the mean log loss at each prior, exponentiating each LR only once."""
    nats = 0.0
    for start in range(0, len(values), _LOSS_CHUNK_SIZE):
        rows = slice(start, start + _LOSS_CHUNK_SIZE)
        log_odds_against = values[rows] * (-sign * LN10)
        loss = np.log1p(
            np.multiply.outer(
                prior_odds_against, np.exp(np.minimum(log_odds_against, _MAX_EXPONENT))
            )
        )
        if log_odds_against.max() > _MAX_EXPONENT:
            loss += np.maximum(log_odds_against - _MAX_EXPONENT, 0)
        nats += (loss if weights is None else loss * weights[rows]).sum(axis=-1)
    return nats / math.log(2) / (len(values) if weights is None else weights.sum())


def _compute_cross_entropy(
    mated: Values, nonmated: Values, odds: Any, weights: Weights = None
) -> Any:
    first, second = map(
        validate_values, (mated, nonmated), CLASS_NAMES, weights or (None, None), (True, True)
    )
    loss = odds * _compute_mean_log_loss(*first, 1, 1 / odds) + _compute_mean_log_loss(
        *second, -1, odds
    )
    return loss / (1 + odds)


@convert_units
def _compute_hull(mated: Values, nonmated: Values, weights: Weights) -> RocHull:
    return compute_convex_hull(*as_class_samples(mated, nonmated, weights, allow_infinite=True))


def cllr(mated_log10_lr: Values, nonmated_log10_lr: Values, weights: Weights = None) -> float:
    """Compute the log-likelihood-ratio cost.

    Parameters
    ----------
    mated_log10_lr, nonmated_log10_lr : array_like
        The log10 LRs of each class.
    weights : pair of array_like, optional
        The number of comparisons that each mated and non-mated value represents.

    Returns
    -------
    float
        Bits: 0 for perfect LRs, 1 if every LR is 1, and more for misleading LRs.

    Examples
    --------
    >>> round(cllr([1, 2], [-1, -2]), 3)
    0.076
    """
    return float(_compute_cross_entropy(mated_log10_lr, nonmated_log10_lr, 1.0, weights))


def cllr_min(mated: Values, nonmated: Values, weights: Weights = None) -> float:
    """Compute Cllr after the optimal monotone calibration.

    Parameters
    ----------
    mated, nonmated : array_like
        Similarity scores or log LRs of each class.
    weights : pair of array_like, optional
        The number of comparisons that each mated and non-mated value represents.

    Returns
    -------
    float
        The discrimination loss, in bits.

    Examples
    --------
    >>> cllr_min([1, 3], [0, 2])
    0.5
    """
    return _compute_hull(mated, nonmated, weights).compute_cross_entropy()


def calibration_loss(
    mated_log10_lr: Values, nonmated_log10_lr: Values, weights: Weights = None
) -> float:
    """Compute Cllr minus Cllr min.

    Parameters
    ----------
    mated_log10_lr, nonmated_log10_lr : array_like
        The log10 LRs of each class.
    weights : pair of array_like, optional
        The number of comparisons that each mated and non-mated value represents.

    Returns
    -------
    float
        The calibration loss, in bits.

    Examples
    --------
    >>> round(calibration_loss([1, 2], [-1, -2]), 3)
    0.076
    """
    samples = as_class_samples(mated_log10_lr, nonmated_log10_lr, weights, allow_infinite=True)
    return max(cllr(*samples) - cllr_min(*samples), 0.0)


def eer(mated: Values, nonmated: Values, weights: Weights = None) -> float:
    """Compute the equal error rate on the ROC's convex hull.

    Parameters
    ----------
    mated, nonmated : array_like
        Similarity scores or log LRs of each class.
    weights : pair of array_like, optional
        The number of comparisons that each mated and non-mated value represents.

    Returns
    -------
    float
        The rate at which FMR equals FNMR.

    Examples
    --------
    >>> eer([1, 3], [0, 2])
    0.25
    """
    return _compute_hull(mated, nonmated, weights).eer


class Ece(NamedTuple):
    actual: Floats
    pav: Floats
    neutral: Floats


def ece(
    mated_log10_lr: Values,
    nonmated_log10_lr: Values,
    log10_prior_odds: ArrayLike,
    weights: Weights = None,
) -> Ece:
    """Compute the empirical cross-entropy at each prior.

    Parameters
    ----------
    mated_log10_lr, nonmated_log10_lr : array_like
        The log10 LRs of each class.
    log10_prior_odds : array_like
        The priors at which to evaluate it.
    weights : pair of array_like, optional
        The number of comparisons that each mated and non-mated value represents.

    Returns
    -------
    Ece
        Bits for the LRs (`actual`), for the LRs after PAV (`pav`) and for LR = 1 (`neutral`).

    Examples
    --------
    >>> ece([1, 2], [-1, -2], [0]).actual.round(3).tolist()
    [0.076]
    """
    samples = as_class_samples(mated_log10_lr, nonmated_log10_lr, weights, allow_infinite=True)
    hull = compute_convex_hull(*samples)
    priors = np.atleast_1d(np.asarray(log10_prior_odds, dtype=float))
    odds = 10.0**priors
    return Ece(
        _compute_cross_entropy(*samples, odds),
        np.array([hull.compute_cross_entropy(prior) for prior in odds / (1 + odds)]),
        (odds * compute_log_loss(priors) + compute_log_loss(-priors)) / (1 + odds),
    )


class Det(NamedTuple):
    fmr: Floats
    fnmr: Floats


def det(mated: Values, nonmated: Values, weights: Weights = None) -> Det:
    """Compute the vertices of the ROC's convex hull.

    Parameters
    ----------
    mated, nonmated : array_like
        Similarity scores or log LRs of each class.
    weights : pair of array_like, optional
        The number of comparisons that each mated and non-mated value represents.

    Returns
    -------
    Det
        `fmr` and `fnmr`, from the lowest threshold to the highest.

    Examples
    --------
    >>> det([1, 3], [0, 2]).fmr.tolist()
    [1.0, 0.5, 0.0, 0.0]
    """
    hull = _compute_hull(mated, nonmated, weights)
    return Det(1 - hull.nonmated_below, hull.mated_below)


class Misleading(NamedTuple):
    mated: float
    nonmated: float


def misleading_evidence(
    mated_log10_lr: Values, nonmated_log10_lr: Values, weights: Weights = None
) -> Misleading:
    """Compute the rates of misleading evidence.

    Parameters
    ----------
    mated_log10_lr, nonmated_log10_lr : array_like
        The log10 LRs of each class.
    weights : pair of array_like, optional
        The number of comparisons that each mated and non-mated value represents.

    Returns
    -------
    Misleading
        The fractions of `mated` LRs below 1 and of `nonmated` LRs above 1.

    Examples
    --------
    >>> misleading_evidence([-1, 2], [-1, -2])
    Misleading(mated=0.5, nonmated=0.0)
    """
    mated, nonmated = as_class_samples(
        mated_log10_lr, nonmated_log10_lr, weights, allow_infinite=True
    )
    return Misleading(
        float(mated.count_below(0) / mated.total),
        float(1 - nonmated.count_at_most(0) / nonmated.total),
    )


class Decision(NamedTuple):
    """Expected costs per comparison. `neutral` is that of deciding by the prior alone."""

    log10_threshold: float
    actual: float
    minimum: float
    neutral: float


def bayes_decision(
    mated_log10_lr: Values,
    nonmated_log10_lr: Values,
    prior: float = 0.5,
    cost_false_match: float = 1,
    cost_false_non_match: float = 1,
    weights: Weights = None,
) -> Decision:
    """Compute the cost of deciding for one source at or above the Bayes threshold.

    Parameters
    ----------
    mated_log10_lr, nonmated_log10_lr : array_like
        The log10 LRs of each class.
    prior : float
        The prior probability of a mated pair.
    cost_false_match, cost_false_non_match : float
        The cost of each kind of error.
    weights : pair of array_like, optional
        The number of comparisons that each mated and non-mated value represents.

    Returns
    -------
    Decision
        The threshold, and the actual, minimum and neutral expected cost.

    Examples
    --------
    >>> bayes_decision([-1, 2], [-1, -2]).actual
    0.25
    """
    if not (0 < prior < 1 and 0 < cost_false_match < np.inf and 0 < cost_false_non_match < np.inf):
        raise InputError("the prior must be between 0 and 1, and both costs positive and finite")
    mated, nonmated = as_class_samples(
        mated_log10_lr, nonmated_log10_lr, weights, allow_infinite=True
    )
    false_non_match_weight, false_match_weight = (
        prior * cost_false_non_match,
        (1 - prior) * cost_false_match,
    )
    threshold = float(np.log10(false_match_weight / false_non_match_weight))
    fnmr, fmr = (
        mated.count_below(threshold) / mated.total,
        1 - nonmated.count_below(threshold) / nonmated.total,
    )
    hull = det(mated, nonmated)
    return Decision(
        threshold,
        float(false_non_match_weight * fnmr + false_match_weight * fmr),
        float((false_non_match_weight * hull.fnmr + false_match_weight * hull.fmr).min()),
        min(false_non_match_weight, false_match_weight),
    )
