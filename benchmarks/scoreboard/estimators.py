"""The FMR estimators that the scoreboard compares."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats

import evtlib
from evtlib.tail.binomial import compute_counted_fmr

from .scenarios import Subjects

Estimate = tuple[np.ndarray, np.ndarray] | None  # (fmr, upper), or None for a refusal
Estimator = Callable[[np.ndarray, Subjects | None, np.ndarray], Estimate]


def estimate_claim(
    scores: np.ndarray,
    subjects: tuple[np.ndarray, np.ndarray | None] | None,
    thresholds: np.ndarray,
    confidence: float = 0.95,
) -> Estimate:
    estimate = evtlib.estimate_fmr(scores, subjects, confidence=confidence)
    if not estimate.accepted:
        return None
    rates = estimate.rates(thresholds)
    return rates.fmr, rates.upper


def estimate_with_reference_ids(
    scores: np.ndarray, subjects: Subjects | None, thresholds: np.ndarray, confidence: float = 0.95
) -> Estimate:
    """Return the claim for a score file that lacks the probe subjects."""
    return estimate_claim(scores, subjects and (subjects[0], None), thresholds, confidence)


def estimate_by_counting(
    scores: np.ndarray, subjects: Subjects | None, thresholds: np.ndarray, confidence: float = 0.95
) -> Estimate:
    counted = compute_counted_fmr(evtlib.as_tail(scores, subjects), thresholds, confidence)
    return counted.rate, counted.upper


def estimate_with_textbook_gp(
    scores: np.ndarray,
    _: Subjects | None,
    thresholds: np.ndarray,
    confidence: float = 0.95,
    *,
    tail_fraction: float,
) -> Estimate:
    """The baseline: GP above a fixed quantile, with models weighted by their likelihood."""
    location = np.quantile(scores, 1 - tail_fraction)
    excess = scores[scores > location] - location
    shape, _loc, scale = stats.genpareto.fit(excess, 0.0, floc=0, scale=excess.mean())
    rng = np.random.default_rng(0)
    proposal_sd = 1.6 / np.sqrt(len(excess))
    shapes, log_scales = proposal_sd * rng.standard_normal((2, 1500))
    log_proposal = -(shapes**2 + log_scales**2) / (2 * proposal_sd**2)
    shapes, scales = shape + shapes, scale * np.exp(log_scales - shapes)
    with np.errstate(invalid="ignore", divide="ignore"):
        logs = np.log1p(np.outer(shapes / scales, excess)).sum(axis=1)
    loglik = np.nan_to_num(-len(excess) * np.log(scales) - (1 + 1 / shapes) * logs, nan=-np.inf)
    weights = np.exp(loglik - log_proposal - (loglik - log_proposal).max())
    curves = stats.genpareto.sf(thresholds - location, shapes[:, None], scale=scales[:, None])
    level = (1 + confidence) / 2
    upper = np.quantile(curves, level, axis=0, weights=weights, method="inverted_cdf")
    rate = len(excess) / len(scores)
    return rate * stats.genpareto.sf(thresholds - location, shape, scale=scale), rate * upper


ESTIMATORS: dict[str, Callable[..., Estimate]] = {
    "evtlib": estimate_claim,
    "reference-ids": estimate_with_reference_ids,
    "counted": estimate_by_counting,
    "gp-1%": partial(estimate_with_textbook_gp, tail_fraction=0.01),
    "gp-0.1%": partial(estimate_with_textbook_gp, tail_fraction=0.001),
}
