"""Simulated cases: each subject in turn is a suspect, of whom only a few mated scores are known.

The raw maps are compared, since with so few scores the bounds would hide their differences.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from evtlib.core.errors import NoFit
from evtlib.core.result import Floats, Ints, Result
from evtlib.core.units import convert_units
from evtlib.lr.calibrators.gaussian import (
    NormalGamma,
    create_flat_prior,
    fit_normal,
    fit_population_prior,
)
from evtlib.lr.case.anchoring import Anchor, Scheme, find_anchor, infer_references, list_schemes
from evtlib.lr.measures import LN10, compute_log_loss
from evtlib.lr.trials import SAMPLE_COLUMNS, ClassTrials, Trials
from evtlib.lr.weighted_sample import Moments, WeightedSample, compute_centre_and_scale

if TYPE_CHECKING:
    import pandas as pd

TRAINING_SIZES = np.array([2, 3, 5, 10, 20, 30, 50])
MIN_SUSPECT_COUNT = 5
_MAX_SUSPECT_COUNT = 50
_CASE_COUNT = 400
_MIN_NONMATED_COUNT = 20
_MAX_TEST_COUNT = 150  # mated scores in one case


@dataclass(frozen=True)
class SimulatedCases(Result):
    """The mean Cllr of simulated cases, by the number of mated training scores.

    Attributes
    ----------
    scheme
        The anchoring scheme.
    suspects
        The number of subjects that were taken as the suspect.
    cases
        The number of simulated cases.
    samples_known
        Whether samples are known. If not, training and test scores may share a sample.
    sizes
        The numbers of mated training scores.
    ml, flat, population
        The mean Cllr at each size, for maximum likelihood and for the flat and population priors.
    """

    scheme: Scheme
    suspects: int
    cases: int
    samples_known: bool
    sizes: Ints
    ml: Floats
    flat: Floats
    population: Floats

    def to_frame(self) -> "pd.DataFrame":
        """Return one row per training size."""
        import pandas as pd

        return pd.DataFrame(
            {"size": self.sizes, "ml": self.ml, "flat": self.flat, "population": self.population}
        )


@dataclass(frozen=True)
class _Suspect:
    anchor: Anchor
    trials: Trials
    prior: NormalGamma


@convert_units
def simulate_cases(trials: Trials, seed: int = 1) -> list[SimulatedCases]:
    """Simulate cases in which only a few mated scores of the suspect are known.

    Parameters
    ----------
    trials : Trials
        From `as_trials` or `get_trials`.
    seed : int
        The seed of the random generator.

    Returns
    -------
    list of SimulatedCases
        One for each anchoring scheme that the ids and the numbers of scores allow.

    Examples
    --------
    >>> import evtlib
    >>> rows = evtlib.simulate_comparisons(subjects=6, samples=7).to_pandas()
    >>> is_mated = rows["ref_subject"] == rows["probe_subject"]
    >>> trials = evtlib.as_trials(rows[is_mated], rows[~is_mated])
    >>> [result.scheme for result in evtlib.simulate_cases(trials)]
    ['suspect', 'reference']
    """
    rng = np.random.default_rng(seed)
    # A large summary over-represents low mated scores. Resample by weight to remove that bias.
    weights = trials.mated.counts
    unweighted = trials.mated.take(rng.random(len(weights)) * weights.max() < weights)
    trials = infer_references(
        Trials(ClassTrials(unweighted.values, None, unweighted.codes), trials.nonmated)
    )
    try:
        suspects = _select_suspects(trials, rng) if trials.subject_count else []
    except NoFit:
        return []
    results = (_simulate_scheme(suspects, scheme, rng) for scheme in list_schemes(trials))
    return [result for result in results if result]


def _select_suspects(trials: Trials, rng: np.random.Generator) -> list[_Suspect]:
    """Return the subjects with the most mated scores, each with a prior from all the others."""
    candidates = trials.mated.compute_subject_moments()
    largest = np.lexsort([rng.random(len(candidates.count)), -candidates.count])[
        :_MAX_SUSPECT_COUNT
    ]
    suspects = []
    for subject in largest[candidates.count[largest] > TRAINING_SIZES[1]].tolist():
        anchor = find_anchor(trials.mated, subject)
        prior = fit_population_prior(Moments(*(np.delete(part, subject) for part in candidates)))
        suspects.append(_Suspect(anchor, anchor.select_trials(trials, "suspect"), prior))
    return suspects


def _simulate_scheme(
    candidates: list[_Suspect], scheme: Scheme, rng: np.random.Generator
) -> SimulatedCases | None:
    anchored = [
        (suspect, suspect.anchor.select_trials(suspect.trials, scheme)) for suspect in candidates
    ]
    anchored = [
        (s, anchored_trials)
        for s, anchored_trials in anchored
        if len(anchored_trials.nonmated) >= _MIN_NONMATED_COUNT
    ]
    trainable_counts = [
        _count_trainable_scores(anchored_trials.mated, suspect.anchor, rng)
        for suspect, anchored_trials in anchored
    ]
    sizes = TRAINING_SIZES[
        [
            sum(largest >= size for largest in trainable_counts) >= MIN_SUSPECT_COUNT
            for size in TRAINING_SIZES
        ]
    ]
    if len(sizes) < 2:
        return None
    # The same suspects and test scores at every size, so that only the size differs.
    anchored = [
        pair
        for pair, largest in zip(anchored, trainable_counts, strict=True)
        if largest >= sizes[-1]
    ]
    repeats = _CASE_COUNT // len(anchored)
    costs = [
        cost
        for s, anchored_trials in anchored
        for cost in _simulate_suspect(s, anchored_trials, sizes, repeats, rng)
    ]
    if not costs:
        return None
    samples_known = bool(anchored[0][1].mated.get_codes(SAMPLE_COLUMNS))
    return SimulatedCases(
        scheme, len(anchored), len(costs), samples_known, sizes, *np.mean(costs, axis=0)
    )


def _draw_arrival_times(mated: ClassTrials, anchor: Anchor, rng: np.random.Generator) -> Floats:
    """Order the samples at random, reference first; return the time of each row's later sample."""
    samples = mated.get_codes(SAMPLE_COLUMNS)
    if not samples:
        return rng.random(len(mated))
    sample_codes, index = np.unique(samples, return_inverse=True)
    times = np.where(sample_codes == anchor.reference, -1, rng.random(len(sample_codes)))
    return times[index].max(axis=0)


def _count_trainable_scores(mated: ClassTrials, anchor: Anchor, rng: np.random.Generator) -> int:
    """Return the number of scores that remain when the last two samples are held out."""
    arrival = _draw_arrival_times(mated, anchor, rng)
    times = np.unique(arrival)
    return int((arrival < times[-2]).sum()) if len(times) > 2 else 0


def _simulate_suspect(
    suspect: _Suspect, anchored_trials: Trials, sizes: Ints, repeats: int, rng: np.random.Generator
) -> list[Floats]:
    """Return each case's Cllr by method and size. Questioned samples are not in training."""
    first_half = rng.permutation(len(anchored_trials.nonmated)) % 2 == 0
    training_nonmated, test_nonmated = (
        anchored_trials.nonmated.take(first_half),
        anchored_trials.nonmated.take(~first_half),
    )
    if training_nonmated.moments.variance == 0:
        return []
    test_bins = test_nonmated.bin_values(np.sqrt(training_nonmated.moments.variance) / 20)
    costs = []
    for _ in range(repeats):
        arrival = _draw_arrival_times(anchored_trials.mated, suspect.anchor, rng)
        order = np.lexsort([rng.random(len(arrival)), arrival])
        test_scores = anchored_trials.mated.values[arrival > arrival[order[sizes[-1] - 1]]]
        if len(test_scores):
            training = anchored_trials.mated.values[order[: sizes[-1]]]
            questioned = rng.permutation(test_scores)[:_MAX_TEST_COUNT]
            costs.append(
                _compute_case_cllrs(
                    _compute_prefix_moments(training, sizes),
                    training_nonmated.moments,
                    suspect.prior,
                    questioned,
                    test_bins,
                )
            )
    return costs


def _compute_prefix_moments(scores: Floats, sizes: Ints) -> Moments:
    """Return the moments of `scores[:n]` for each n in `sizes`, as column vectors."""
    shifted = scores - scores[0]
    mean, square = (np.cumsum(part)[sizes - 1] / sizes for part in (shifted, shifted**2))
    return Moments(sizes[:, None], scores[0] + mean[:, None], (square - mean**2)[:, None])


def _compute_case_cllrs(
    mated: Moments,
    nonmated: Moments,
    prior: NormalGamma,
    questioned: Floats,
    test_nonmated: WeightedSample,
) -> Floats:
    scores = np.append(questioned, test_nonmated.values)
    signs = np.repeat([1, -1], [len(questioned), len(test_nonmated)])
    weights = np.append(
        np.full(len(questioned), 1 / len(questioned)), test_nonmated.counts / test_nonmated.total
    )
    flat = create_flat_prior(*compute_centre_and_scale(mated, nonmated))
    # Maximum likelihood has no fit to equal scores, and so gives LR = 1.
    has_variance = mated.variance > 0
    ml = fit_normal(mated._replace(variance=np.where(has_variance, mated.variance, 1)))
    denominator = flat.compute_predictive(nonmated).log_density(scores)
    ln_lrs = [
        has_variance * (ml.log_density(scores) - fit_normal(nonmated).log_density(scores)),
        flat.compute_predictive(mated).log_density(scores) - denominator,
        prior.compute_predictive(mated).log_density(scores) - denominator,
    ]
    return (compute_log_loss(signs * np.array(ln_lrs) / LN10) * weights).sum(axis=-1) / 2
