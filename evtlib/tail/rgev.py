"""The model of the r largest scores in each of m blocks of n (clauses 5.3 and А.2)."""

from dataclasses import dataclass, replace
from math import gamma
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from evtlib.core.errors import InputError
from evtlib.core.result import Floats, Ints, Result
from evtlib.core.units import Direction, Score, ScoresLike, convert_units
from evtlib.tail.blocks import BlockAssignment, Blocks, cut_blocks, validate_count
from evtlib.tail.poisson_process.fitted_model import (
    MIN_SAMPLE_SIZE,
    BelowSummary,
    FittedModel,
    SampleTooSmall,
    TooFewDistinctValues,
    check_same_data,
    resolve_ties,
)
from evtlib.tail.poisson_process.intensity import TailIntensity
from evtlib.tail.poisson_process.likelihood import Bins, Levels, Likelihood
from evtlib.tail.poisson_process.optimizer import maximise_likelihood
from evtlib.tail.sample import TailSample
from evtlib.tail.ties import RoundingIntervals


@dataclass(frozen=True)
class RgevFit(Result):
    """A GEV model of the r most similar scores in each of m blocks.

    Attributes
    ----------
    mu, sigma, xi
        Location, scale and shape of a block's most similar score.
    mu_se, sigma_se, xi_se
        Their standard errors.
    covariance
        Covariance matrix of (μ, σ, ξ); for distances, of (−μ, σ, ξ).
    loglik
        Log-likelihood of the blocks.
    m, n, r
        Number of blocks, nominal block size, and scores used per block.
    block_size
        Mean block size, including the remainder after m blocks of n.
    blocks
        How scores were assigned to blocks.
    seed
        Seed of the random assignment.
    censored
        Number of blocks with fewer than r scores in the summary.
    grouped
        Whether the likelihood for rounded scores was used.
    lowest
        The least similar score at which the model applies.
    end_point
        The most similar score possible under the model, if ξ < 0.
    kind
        The model family.
    direction
        Whether the scores are similarities or distances.
    """

    mu: Score
    sigma: float
    xi: float
    mu_se: float
    sigma_se: float
    xi_se: float
    covariance: list[list[float]]
    loglik: float
    m: int
    n: int
    r: int
    block_size: float
    blocks: BlockAssignment
    seed: int
    censored: int
    grouped: bool
    lowest: Score
    end_point: Score | None
    kind: Literal["rgev"] = "rgev"
    direction: Direction = "similarity"

    def build_model(self, nonmated: ArrayLike | TailSample | Blocks) -> "RgevModel":
        order = "file_order" if self.blocks == "file_order" else "random"
        model = build_rgev_model(
            _resolve_blocks(nonmated, self.n, self.r, self.seed, order), self.grouped
        )
        check_same_data(model, self.loglik)
        return model


@dataclass(frozen=True)
class RgevModel(FittedModel):
    blocks: Blocks

    def compute_survival(self, log_expected: ArrayLike) -> Floats:
        return -np.expm1(-np.exp(log_expected))

    def compute_quantile(self, survival: ArrayLike) -> Floats:
        return self.intensity.compute_level(np.log(-np.log1p(np.negative(survival))))

    def compute_fmr(self, log_expected: ArrayLike) -> Floats:
        """1 − G^(1/n), since G = exp(−Λ) is the distribution of the largest of n scores."""
        return -np.expm1(-np.exp(log_expected) / self.trials)

    def compute_level(self, intensity: TailIntensity, fmr: ArrayLike) -> Floats:
        return intensity.compute_level(np.log(-np.log1p(np.negative(fmr)) * self.trials))

    def get_parameters(self, intensity: TailIntensity) -> dict[str, Any]:
        return {
            "mu": intensity.compute_level(0),
            "sigma": intensity.compute_scale(0),
            "xi": intensity.xi,
        }

    def to_result(self, seed: int) -> RgevFit:
        blocks, covariance = self.blocks, self.compute_covariance()
        mu, sigma, xi = map(float, self.get_parameters(self.intensity).values())
        mu_se, sigma_se, xi_se = np.sqrt(covariance.diagonal()).tolist()
        return RgevFit(
            mu=mu,
            sigma=sigma,
            xi=xi,
            mu_se=mu_se,
            sigma_se=sigma_se,
            xi_se=xi_se,
            covariance=covariance.tolist(),
            loglik=self.loglik,
            m=self.size,
            n=blocks.n,
            r=blocks.largest.shape[1],
            block_size=float(blocks.size),
            blocks=blocks.assignment,
            seed=seed,
            censored=int(blocks.censored.sum()),
            grouped=self.intervals.grouped,
            lowest=float(self.likelihood.anchor),
            end_point=self.intensity.end_point,
        )


@convert_units
def fit_rgev(
    nonmated: ScoresLike | TailSample | Blocks,
    n: int | None = None,
    r: int | None = None,
    *,
    seed: int = 1,
    blocks: Literal["random", "file_order"] = "random",
    grouped: bool | None = None,
    direction: Direction | None = None,
) -> RgevFit:
    """Fit the r-largest GEV model by maximum likelihood.

    Random blocks depend only on `seed` and the scores' ranks, not on row order. Raises `NoFit`
    if there are too few blocks or the likelihood has no verified maximum.

    Parameters
    ----------
    nonmated : array_like, TailSample or Blocks
        Non-mated scores in the matcher's units, or `Blocks.of(rows)`.
    n : int
        Block size; optional for `Blocks`.
    r : int
        Number of most similar scores used per block; optional for `Blocks`.
    seed : int
        Seed of the random number generator.
    blocks : {"random", "file_order"}
        How scores are assigned to blocks.
    grouped : bool, optional
        Force or disable the grouped likelihood. By default it is used for coarsely tied scores.
    direction : {"similarity", "distance"}, optional
        Whether higher or lower scores match. Arrays are similarities by default.

    Returns
    -------
    RgevFit
        The estimates, their standard errors and the log-likelihood.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> scores = np.random.default_rng(1).normal(size=20_000)
    >>> evtlib.fit_rgev(scores, n=100, r=2).m
    200
    """
    return build_rgev_model(_resolve_blocks(nonmated, n, r, seed, blocks), grouped).to_result(seed)


def build_rgev_model(blocks: Blocks, grouped: bool | None = None) -> RgevModel:
    largest, m = blocks.largest, len(blocks.largest)
    if blocks.assignment != "given" and largest.shape[1] > blocks.n:
        raise SampleTooSmall(
            f"r = {largest.shape[1]} scores cannot be taken from a block of {blocks.n}"
        )
    if m < MIN_SAMPLE_SIZE:
        raise SampleTooSmall(
            f"there are {m} blocks of {blocks.n}, and rGEV needs at least {MIN_SAMPLE_SIZE}"
        )
    known = ~np.isnan(largest)
    maxima = np.sort(largest[known[:, 0], 0])
    if len(maxima) < MIN_SAMPLE_SIZE:
        raise BelowSummary(f"only {len(maxima)} blocks have a score among those that are kept")
    if maxima[0] == maxima[-1]:
        raise TooFewDistinctValues("every block has the same maximum")
    interquartile_range = maxima[-len(maxima) // 4] - maxima[len(maxima) // 4]
    intervals = resolve_ties(np.sort(largest[known])[::-1], m, interquartile_range / 1.3, grouped)
    likelihood = _build_likelihood(blocks, intervals)
    optimum = maximise_likelihood(likelihood, _compute_initial_parameters(maxima))
    return RgevModel(
        likelihood, optimum, intervals, _select_intervals(intervals, maxima), m, blocks.size, blocks
    )


def _build_likelihood(blocks: Blocks, intervals: RoundingIntervals) -> Likelihood:
    """Treat each block as observed down to its last score or, if censored, to the floor."""
    uncensored = blocks.largest[~blocks.censored]
    last = np.fmin.reduce(uncensored, axis=1)
    if intervals.grouped:
        scores, floors = _build_grouped_terms(
            intervals, uncensored, _find_interval_index(intervals, last)
        )
    else:
        scores = Levels(intervals.values, intervals.counts)
        floors = Levels(np.sort(last)[::-1], np.ones(len(last)))
    if blocks.floor is not None:
        at = np.append(floors.at, intervals.get_lower_edges([blocks.floor]))
        floors = Levels(at, np.append(floors.counts, blocks.censored.sum()))
    return Likelihood.from_scores(scores, floors)


def _resolve_blocks(
    nonmated: ArrayLike | TailSample | Blocks, n: int | None, r: int | None, seed: int, order: str
) -> Blocks:
    if isinstance(nonmated, Blocks):
        if n not in (None, nonmated.n):
            raise InputError(f"these blocks have n = {nonmated.n}: give n to Blocks.of instead")
        return nonmated if r is None else nonmated.keep_largest(validate_count("r", r))
    if n is None or r is None:
        raise InputError("give the block size n and the number r of scores to take from each")
    return cut_blocks(nonmated, n, r, seed, order)


def _compute_initial_parameters(maxima: Floats) -> TailIntensity:
    """Return probability-weighted moment estimates from the ascending `maxima`."""
    centred = maxima - maxima.mean()
    positions = np.linspace(0, 1, len(centred))
    second, third = 2 * np.mean(positions * centred), 3 * np.mean(positions * positions * centred)
    c = second / third - np.log(2) / np.log(3)
    k = float(np.clip(7.859 * c + 2.9554 * c * c, -0.9, 0.9)) or 1e-6
    sigma = second * k / (gamma(1 + k) * (1 - 2**-k))
    return TailIntensity(maxima.mean() + sigma * (gamma(1 + k) - 1) / k, sigma, -k, 0.0)


def _find_interval_index(intervals: RoundingIntervals, scores: Floats) -> Ints:
    return len(intervals.values) - np.searchsorted(intervals.values[::-1], scores, side="right")


def _select_intervals(intervals: RoundingIntervals, scores: Floats) -> RoundingIntervals:
    counts = np.bincount(_find_interval_index(intervals, scores))
    index = np.flatnonzero(counts)
    values, low, high = intervals.values[index], intervals.low[index], intervals.high[index]
    return replace(intervals, values=values, counts=counts[index], low=low, high=high)


def _build_grouped_terms(
    intervals: RoundingIntervals, uncensored: Floats, last: Ints
) -> tuple[Bins | Levels, Levels]:
    """Return the bins and floors. The count in a block's last interval is a lower bound."""
    tied = (uncensored < intervals.high[last, None]).sum(axis=1)
    keys, blocks = np.unique(tied * len(intervals.values) + last, return_counts=True)
    at_least, shared = np.divmod(keys, len(intervals.values))
    observed = intervals.counts - np.bincount(last, tied, len(intervals.counts)).astype(np.int64)
    index = np.concatenate([np.arange(len(observed)), shared])
    at_least = np.concatenate([np.zeros_like(observed), at_least])
    bins = Bins(
        intervals.low[index], intervals.high[index], np.concatenate([observed, blocks]), at_least
    )
    return bins, Levels(intervals.high, np.bincount(last, minlength=len(observed)).astype(float))
