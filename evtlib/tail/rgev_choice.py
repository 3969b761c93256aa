"""The choice of rGEV's n and r, in the order of clause 5.3: another r first, then another n."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Literal

from numpy.typing import ArrayLike

from evtlib.core.result import Result, build_frame
from evtlib.core.units import Direction, Score, ScoresLike, convert_units
from evtlib.tail.blocks import cut_blocks, validate_count
from evtlib.tail.goodness_of_fit import Fitness
from evtlib.tail.intervals import Intervals, profile_intervals
from evtlib.tail.model_choice import (
    MIN_CANDIDATE_SIZE,
    CandidateFit,
    Refusal,
    select_closest_fit,
    try_fit,
)
from evtlib.tail.rgev import RgevFit, RgevModel, build_rgev_model
from evtlib.tail.sample import TailSample, as_tail

if TYPE_CHECKING:
    import pandas as pd

_R_VALUES = (1, 2, 3, 4, 5)
_BLOCK_SIZES = [digit * 10**power for power in range(1, 15) for digit in (2, 5, 10)]
_MAX_BLOCKS = 2000  # about as many as in the examples of annex Б

CandidateFits = dict[tuple[int, int], CandidateFit[RgevModel]]


@dataclass(frozen=True)
class RgevCandidate(Result):
    """One candidate (n, r) and its estimates, which are None without a fit.

    Attributes
    ----------
    n, r, m
        Block size, scores used per block, and number of blocks.
    reason
        "chosen", "fit" (passes but was not chosen), or the reason for rejection.
    mu, sigma, xi
        Location, scale and shape.
    xi_se
        Standard error of the shape.
    departure
        The goodness-of-fit statistic; at most 1 passes.
    """

    n: int
    r: int
    m: int
    reason: Literal["chosen", "fit"] | Refusal
    mu: Score | None = None
    sigma: float | None = None
    xi: float | None = None
    xi_se: float | None = None
    departure: float | None = None


@dataclass(frozen=True)
class RgevChoice(Result):
    """The selected rGEV model, with all candidates.

    Attributes
    ----------
    accepted
        Whether the selected model passes the goodness-of-fit test.
    refusal
        The reason that it does not. With "unfit", `fit` is the closest candidate, for display
        only.
    fit
        The selected model.
    intervals
        Profile-likelihood intervals of its parameters.
    fitness
        Its goodness-of-fit result.
    direction
        Whether the scores are similarities or distances.
    automatic, analyst
        The automatically selected (n, r), and the analyst's if given.
    candidates
        Every (n, r) that was tried.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> scores = np.random.default_rng(1).normal(size=20_000)
    >>> evtlib.choose_rgev(scores).to_frame().columns[:4].tolist()
    ['n', 'r', 'm', 'reason']
    """

    accepted: bool
    refusal: Refusal | None
    automatic: tuple[int, int] | None
    analyst: tuple[int | None, int | None] | None
    fit: RgevFit | None
    intervals: Intervals | None
    fitness: Fitness | None
    candidates: list[RgevCandidate]
    direction: Direction = "similarity"

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per candidate (n, r)."""
        return build_frame(self.candidates)


@convert_units
def choose_rgev(
    nonmated: ScoresLike | TailSample,
    n: int | None = None,
    r: int | None = None,
    *,
    seed: int = 1,
    blocks: Literal["random", "file_order"] = "random",
    grouped: bool | None = None,
    confidence: float = 0.95,
    direction: Direction | None = None,
) -> RgevChoice:
    """Select the first rGEV model that fits, by increasing n and, within each n, r = 1 to 5.

    Parameters
    ----------
    nonmated : array_like or TailSample
        Non-mated scores, in the matcher's units.
    n : int, optional
        The analyst's block size, which overrides the automatic one.
    r : int, optional
        The analyst's number of scores per block, likewise.
    seed : int
        Seed of the random number generator.
    blocks : {"random", "file_order"}
        How scores are assigned to blocks.
    grouped : bool, optional
        Force or disable the grouped likelihood. By default it is used for coarsely tied scores.
    confidence : float
        Two-sided confidence level.
    direction : {"similarity", "distance"}, optional
        Whether higher or lower scores match. Arrays are similarities by default.

    Returns
    -------
    RgevChoice
        The selected model, or `accepted=False` with a `refusal`.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> scores = np.random.default_rng(1).normal(size=20_000)
    >>> evtlib.choose_rgev(scores).accepted
    True
    """
    tail = as_tail(nonmated)
    source = nonmated if blocks == "file_order" else tail  # an array keeps its order
    fit_candidates = partial(fit_grid, source, seed=seed, blocks=blocks, grouped=grouped)
    sizes = [
        size for size in _BLOCK_SIZES if MIN_CANDIDATE_SIZE <= tail.total // size <= _MAX_BLOCKS
    ]
    default_fits = allowed_fits = fit_candidates(sizes, _R_VALUES)
    if n is not None or r is not None:
        allowed_fits = fit_candidates(sizes if n is None else [n], _R_VALUES if r is None else [r])
    chosen = _find_first_accepted(allowed_fits)
    candidate = allowed_fits[chosen] if chosen else select_closest_fit(list(allowed_fits.values()))
    fit = candidate.model.to_result(seed) if candidate.model else None
    return RgevChoice(
        accepted=chosen is not None,
        refusal=candidate.refusal,
        automatic=_find_first_accepted(default_fits),
        analyst=None if n is None and r is None else (n, r),
        fit=fit,
        intervals=profile_intervals(fit, source, confidence) if fit else None,
        fitness=candidate.fitness,
        candidates=[
            _summarise_candidate(*key, tail.total, candidate, key == chosen)
            for key, candidate in sorted((default_fits | allowed_fits).items())
        ],
    )


def fit_grid(
    nonmated: ArrayLike | TailSample,
    ns: Sequence[int],
    rs: Sequence[int],
    *,
    seed: int = 1,
    blocks: str = "random",
    grouped: bool | None = None,
) -> CandidateFits:
    """Fit and test each (n, r), assigning scores to blocks once per n."""
    max_r = max(validate_count("r", r) for r in rs)
    get_blocks = cache(lambda n: cut_blocks(nonmated, n, max_r, seed, blocks))

    def build_model(n: int, r: int) -> RgevModel:
        return build_rgev_model(get_blocks(n).keep_largest(r), grouped)

    return {(n, r): try_fit(partial(build_model, n, r)) for n in ns for r in rs}


def _find_first_accepted(candidates: CandidateFits) -> tuple[int, int] | None:
    return next((key for key, candidate in candidates.items() if not candidate.refusal), None)


def _summarise_candidate(
    n: int, r: int, total: int, candidate: CandidateFit[RgevModel], chosen: bool
) -> RgevCandidate:
    reason = candidate.refusal or ("chosen" if chosen else "fit")
    if candidate.model is None:
        return RgevCandidate(n, r, total // n, reason)
    fit = candidate.model.to_result(seed=0)
    return RgevCandidate(
        n, r, fit.m, reason, fit.mu, fit.sigma, fit.xi, fit.xi_se, candidate.departure
    )
