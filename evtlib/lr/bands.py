"""Stated against empirical LRs, in each band of the verbal scale."""

from dataclasses import dataclass
from decimal import Context, Decimal

import numpy as np
from scipy.special import betaincinv

from evtlib.core.result import Floats, Ints, Result
from evtlib.lr.performance import RESAMPLE_COUNT
from evtlib.lr.trials import Trials
from evtlib.lr.verbal import Proposition, Scale, Strength, list_bands


@dataclass(frozen=True)
class Band(Result):
    """The comparisons whose LRs have one verbal equivalent.

    Attributes
    ----------
    favoured
        The proposition that the LRs support; None for the band around LR = 1.
    strength
        The verbal equivalent.
    stated
        The lowest and highest log10 LR that was stated.
    mated, nonmated
        The number of comparisons.
    mated_subjects, nonmated_subjects
        The number of people in them, if known.
    empirical
        Log10 of the band's fraction of the mated comparisons over its fraction of the non-mated.
        None if either is 0.
    lower, upper
        The confidence limits of `empirical`; None where there is no finite limit.
    overstated
        Whether the whole interval is weaker than the weakest stated LR.
    """

    favoured: Proposition | None
    strength: Strength
    stated: tuple[float, float]
    mated: int
    nonmated: int
    mated_subjects: int | None
    nonmated_subjects: int | None
    empirical: float | None
    lower: float | None
    upper: float | None
    overstated: bool


def list_signed_bands(scale: Scale) -> list[tuple[Proposition | None, Strength]]:
    """Return the bands in order of LR, from the strongest support for Hd to that for Hp."""
    neutral, *names = (name for name, _, _ in list_bands(scale))
    return [*(("Hd", n) for n in names[::-1]), (None, neutral), *(("Hp", n) for n in names)]


def assign_bands(log10_lrs: Floats, scale: Scale) -> Ints:
    """Return each LR's index into `list_signed_bands`. It agrees with `verbal.get_strength`."""
    # An LR is rounded down to two figures, so a band starts at the next such number.
    starts = [float(Context(2).next_plus(Decimal(str(low)))) for _, low, _ in list_bands(scale)[1:]]
    levels = np.searchsorted(np.log10(starts) - 1e-13, np.abs(log10_lrs), side="right")
    return len(starts) + np.where(log10_lrs > 0, levels, -levels)


def tabulate_bands(lrs: Trials, scale: Scale, confidence: float, seed: int) -> list[Band]:
    """Return the occupied bands of `lrs`, whose values are log10 LRs."""
    names = list_signed_bands(scale)
    indices = [assign_bands(rows.values, scale) for rows in lrs]
    counts: Floats = np.array(
        [np.bincount(i, rows.counts, len(names)) for i, rows in zip(indices, lrs, strict=True)],
        float,
    )
    effects = _compute_design_effects(lrs, indices, counts, seed)
    totals = counts.sum(axis=1, keepdims=True)
    limits = _estimate_log10_ratios(counts / effects, totals / effects, confidence)
    bands = []
    for index in np.flatnonzero(counts.any(axis=0)):
        mated, nonmated = (rows.take(i == index) for i, rows in zip(indices, lrs, strict=True))
        values = np.append(mated.values, nonmated.values)
        low, high, favoured = float(values.min()), float(values.max()), names[index][0]
        _, lower, upper = limits[:, index]
        estimates = [float(x) if np.isfinite(x) else None for x in limits[:, index]]
        bands.append(
            Band(
                *names[index],
                stated=(low, high),
                mated=round(mated.total),
                nonmated=round(nonmated.total),
                mated_subjects=mated.count_subjects() if lrs.subject_count else None,
                nonmated_subjects=nonmated.count_subjects() if lrs.subject_count else None,
                empirical=estimates[0],
                lower=estimates[1],
                upper=estimates[2],
                overstated=bool(favoured and (upper < low if favoured == "Hp" else lower > high)),
            )
        )
    return bands


def _compute_design_effects(lrs: Trials, indices: list[Ints], counts: Floats, seed: int) -> Floats:
    """Return, by class and band, the fraction's variance over subjects relative to the binomial."""
    if not lrs.subject_count:
        return np.ones(counts.shape)
    draws = np.array(list(lrs.iter_resamples(indices, counts.shape[1], RESAMPLE_COUNT, seed)))
    totals = counts.sum(axis=1, keepdims=True)
    binomial = counts * (totals - counts) / totals**3
    variance = (draws / draws.sum(axis=2, keepdims=True)).var(axis=0)
    effects = np.maximum(variance / np.where(binomial > 0, binomial, 1), 1)
    # A band with none or all of a class has no variance to measure. It gets the class's median.
    for class_effects, is_measured in zip(effects, binomial > 0, strict=True):
        if is_measured.any():
            class_effects[~is_measured] = np.median(class_effects[is_measured])
    return effects


def _estimate_log10_ratios(counts: Floats, totals: Floats, confidence: float) -> Floats:
    """Return the ratio of two Poisson rates and its exact conditional limits, in log10."""
    (mated, nonmated), alpha = counts, (1 - confidence) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        lower = np.where(mated > 0, betaincinv(mated, nonmated + 1, alpha), 0)
        upper = np.where(nonmated > 0, betaincinv(mated + 1, nonmated, 1 - alpha), 1)
        fractions = np.array([mated / (mated + nonmated), lower, upper])
        return np.log10(fractions / (1 - fractions) * totals[1] / totals[0])
