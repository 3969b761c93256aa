"""Demographic differentials: the FMR and FNMR of each factor's groups."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from evtlib.core.result import Ints
from evtlib.core.units import Score, convert_units
from evtlib.tail.binomial import compute_counted_fnmr, compute_design_effect
from evtlib.tail.evaluation.differentials import (
    Differential,
    GroupRate,
    build_counted_rate,
    compute_differential,
)
from evtlib.tail.evaluation.homogeneity import (
    HomogeneityTest,
    run_homogeneity_test,
    select_common_threshold,
)
from evtlib.tail.evaluation.operating_points import OperatingPoint
from evtlib.tail.evaluation.strata import GroupMatrix, Strata, Stratum, evaluate_group
from evtlib.tail.sample import MatedSample, TailSample
from evtlib.tail.ties import STEP_TOLERANCE, find_rounding_intervals

Samples = tuple[TailSample, MatedSample | None]


class PairCounter(Protocol):
    """Counts the non-mated comparisons between each two groups, as a summary's factor does."""

    @property
    def groups(self) -> Collection[str]: ...

    @property
    def pair_totals(self) -> Ints | None: ...

    def count_pairs(self, ref: Ints, probe: Ints) -> NDArray: ...


@dataclass(frozen=True)
class FactorSamples:
    """The scores of the groups that a factor defines. `get_factors` builds them from a summary.

    Attributes
    ----------
    columns
        The factor's name, or the names of several crossed factors.
    groups
        The non-mated and mated samples of each group, by label.
    across
        The same for comparisons between different groups, if they are to be listed.
    pairs
        For an attribute of subjects, the counts between each two groups.

    Examples
    --------
    >>> import evtlib
    >>> groups = {"f": (evtlib.as_tail([0.1, 0.2]), None), "m": (evtlib.as_tail([0.3]), None)}
    >>> evtlib.FactorSamples(["sex"], groups).columns
    ['sex']
    """

    columns: list[str]
    groups: dict[str, Samples]
    across: dict[str, Samples] | None = None
    pairs: PairCounter | None = None


@convert_units
def evaluate_factors(
    factors: Sequence[FactorSamples],
    tail: TailSample,
    mated: MatedSample | None,
    thresholds: Sequence[Score],
    headline: int | None = 0,
    confidence: float = 0.95,
) -> list[Strata]:
    """Compute each group's FMR and FNMR and their ratios to the whole, and test for differences.

    Parameters
    ----------
    factors : sequence of FactorSamples
        The result of `get_factors`.
    tail, mated : TailSample, MatedSample or None
        The samples of the whole set.
    thresholds : sequence of float
        The thresholds of each group's own claim, in the matcher's units.
    headline : int or None
        Index into `thresholds` at which the groups are compared.
    confidence : float
        Two-sided confidence level. The tests share its significance level between the factors.

    Returns
    -------
    list of Strata
        The results of each factor; see their `to_frame`.

    Examples
    --------
    >>> import numpy as np
    >>> import evtlib
    >>> scores = np.random.default_rng(1).normal(size=(2, 5000)) + [[0], [1]]
    >>> groups = {label: (evtlib.as_tail(row), None) for label, row in zip("ab", scores)}
    >>> factors = [evtlib.FactorSamples(["sensor"], groups)]
    >>> (sensor,) = evtlib.evaluate_factors(factors, evtlib.as_tail(scores.ravel()), None, [2.5])
    >>> sensor.differ, sensor.to_frame()["fmr_ratio"].round(1).tolist()
    (True, [0.2, 1.8])
    """
    if not factors:
        return []
    whole = evaluate_group("", tail, mated, thresholds, confidence)
    index = headline if whole.points else None
    evaluator = _FactorEvaluator(tail, mated, whole, index, confidence, len(factors))
    return [evaluator.evaluate_factor(factor) for factor in factors]


@dataclass(frozen=True)
class _FactorEvaluator:
    tail: TailSample
    mated: MatedSample | None
    whole: Stratum
    headline: int | None
    confidence: float
    factor_count: int

    def evaluate_factor(self, factor: FactorSamples) -> Strata:
        thresholds = [point.threshold for point in self.whole.points]
        samples = factor.groups | (factor.across or {})
        groups = [
            replace(
                evaluate_group(label, *samples[label], thresholds, self.confidence),
                is_across=label not in factor.groups,
            )
            for label in samples
        ]
        # The comparisons across groups keep their row, but are compared with nothing.
        compared = [factor.groups.get(group.label) for group in groups]
        strata = Strata(groups, None, None, factor.columns, self.confidence)
        if self.headline is not None:
            strata = self._add_headline_results(strata, compared, self.headline)
        if not len(self.tail.top):
            return strata
        threshold = self._round_threshold(select_common_threshold(self.tail, len(factor.groups)))
        if strata.fmr and strata.fmr.threshold <= threshold:
            threshold = strata.fmr.threshold
        counted = self._compare_counted_fmrs(compared, threshold)
        return replace(
            strata,
            comparison=self._test_differential(counted, groups),
            lenient_fmr=None if strata.fmr and strata.fmr.threshold == threshold else counted,
            matrix=self._count_matrix(factor, threshold),
        )

    def _add_headline_results(
        self, strata: Strata, compared: list[Samples | None], index: int
    ) -> Strata:
        point = self.whole.points[index]
        points = [group.points[index] if group.points else None for group in strata.groups]
        rates = [
            self._estimate_fmr(samples[0], group_point) if samples and group_point else None
            for samples, group_point in zip(compared, points, strict=True)
        ]
        whole_rate = self._estimate_fmr(self.tail, point)
        fnmr = self._compare_fnmrs(compared, point.threshold)
        bounds = [
            p.claim.upper if p and p.claim and rate else None
            for p, rate in zip(points, rates, strict=True)
        ]
        fnmrs = [rate.value if rate else None for rate in fnmr.rates] if fnmr else []
        return replace(
            strata,
            fmr=compute_differential(point.threshold, whole_rate, rates, self.confidence),
            fnmr=fnmr,
            fnmr_comparison=self._test_differential(fnmr, strata.groups) if fnmr else None,
            worst=_find_largest(bounds),
            worst_fnmr=_find_largest(fnmrs),
        )

    def _estimate_fmr(self, tail: TailSample, point: OperatingPoint) -> GroupRate:
        """Return the counted FMR or, with no false match, the extrapolated one."""
        rate, claim = self._count_fmr(tail, point.false_matches), point.claim
        if point.false_matches:
            return rate
        upper = claim.upper if claim and claim.upper else rate.upper
        if claim and point.basis == "model":
            lower = claim.lower or 0.0
            return replace(rate, value=claim.value, lower=lower, upper=upper, basis="extrapolated")
        return replace(rate, value=None, upper=upper, basis="bounded")

    def _count_fmr(self, tail: TailSample, matches: int) -> GroupRate:
        effect = float(compute_design_effect(tail, matches))
        return build_counted_rate(matches, tail.total, effect, self.confidence)

    def _compare_counted_fmrs(
        self, compared: list[Samples | None], threshold: float
    ) -> Differential:
        def count_fmr(tail: TailSample) -> GroupRate:
            return self._count_fmr(tail, int(tail.tally.at_or_above(edge)))

        edge = self._get_edge(threshold)
        rates = [count_fmr(s[0]) if s and s[0].total else None for s in compared]
        return compute_differential(threshold, count_fmr(self.tail), rates, self.confidence)

    def _compare_fnmrs(
        self, compared: list[Samples | None], threshold: float
    ) -> Differential | None:
        def count_fnmr(mated: MatedSample) -> GroupRate:
            counted = compute_counted_fnmr(
                mated.scores,
                [edge],
                weights=mated.weights,
                subjects=mated.subjects,
                confidence=self.confidence,
            )
            total = len(mated.scores) if mated.weights is None else float(mated.weights.sum())
            errors = min(float(counted.errors[0]), total)
            effect = float(total / counted.effective_trials[0])
            return build_counted_rate(errors, total, effect, self.confidence)

        if self.mated is None:
            return None
        edge = self._get_edge(threshold)
        rates = [count_fnmr(s[1]) if s and s[1] else None for s in compared]
        return compute_differential(threshold, count_fnmr(self.mated), rates, self.confidence)

    def _round_threshold(self, threshold: float) -> float:
        """Return a nearby threshold with few digits, which is printed exactly."""
        spread = np.median(self.tail.top[self.tail.top >= threshold]) - threshold
        return round(threshold, 1 - math.floor(math.log10(spread))) if spread else threshold

    def _get_edge(self, threshold: float) -> float:
        """Return `threshold` less its storage error, within which a score is a match."""
        lattice = find_rounding_intervals(self.tail.modelled_scores).lattice
        return threshold - STEP_TOLERANCE * lattice.step if lattice else threshold

    def _test_differential(
        self, counted: Differential, groups: list[Stratum]
    ) -> HomogeneityTest | None:
        rates = {g.label: rate for g, rate in zip(groups, counted.rates, strict=True) if rate}
        if len(rates) < 2:
            return None
        counts = [(rate.errors, rate.comparisons) for rate in rates.values()]
        events, trials = np.transpose(counts) / [rate.design_effect for rate in rates.values()]
        return run_homogeneity_test(
            counted.threshold, list(rates), events, trials, self.confidence, self.factor_count
        )

    def _count_matrix(self, factor: FactorSamples, threshold: float) -> GroupMatrix | None:
        tail, pairs = self.tail, factor.pairs
        if pairs is None or pairs.pair_totals is None or tail.ref is None or tail.probe is None:
            return None
        threshold = max(threshold, float(tail.top[-1]))  # lower scores have no subject codes
        rows = tail.top >= self._get_edge(threshold)
        matches = pairs.count_pairs(tail.ref[rows], tail.probe[rows]).astype(int).tolist()
        return GroupMatrix(threshold, list(pairs.groups), matches, pairs.pair_totals.tolist())


def _find_largest(values: Sequence[float | None]) -> int | None:
    """Return the index of the largest positive number, or None."""
    numbers = {i: value for i, value in enumerate(values) if value}
    return max(numbers, key=numbers.__getitem__, default=None)
