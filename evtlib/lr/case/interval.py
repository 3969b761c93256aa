"""The sampling interval of a case's LR, from refitting its model to resampled subjects."""

from contextlib import suppress

import numpy as np

from evtlib.core.errors import NoFit
from evtlib.core.result import Floats
from evtlib.lr.case.casework import Casework
from evtlib.lr.model import LrModel, fit_lr
from evtlib.lr.trials import SAMPLE_COLUMNS, SUBJECT_COLUMNS, ClassTrials
from evtlib.lr.weighted_sample import WeightedSample

RESAMPLE_COUNT = 200


def compute_lr_intervals(
    case: Casework, model: LrModel, confidence: float, seed: int
) -> list[tuple[float, float]] | None:
    """Return a percentile interval of each score's log10 LR. The case must be in similarities.

    Other subjects are drawn with replacement, for the non-mated scores and the prior alike. The
    suspect's samples are too few for that, so they get random weights (the Bayesian bootstrap).
    Each draw has its own bounds, within those of `model`. None means that most draws have no fit.
    """
    rng, (mated, nonmated) = np.random.default_rng(seed), case.training.thin_rows()
    subjects = np.union1d(np.concatenate(nonmated.get_codes(SUBJECT_COLUMNS)), [*case.population])
    subjects = np.union1d(subjects, mated.get_codes(SUBJECT_COLUMNS)[0]).astype(np.int64)
    subjects = subjects[subjects != case.anchor.subject]
    code_count = case.trials.subject_count
    draws = []
    for _ in range(RESAMPLE_COUNT):
        counts = np.bincount(rng.choice(subjects, len(subjects)), minlength=code_count)
        if case.scheme == "unanchored":
            mated_weights = counts[mated.get_codes(SUBJECT_COLUMNS)[0]] * 1.0
        else:
            counts[case.anchor.subject] = 1
            mated_weights = _draw_sample_weights(mated, rng)
        first, second = (counts[column] for column in nonmated.get_codes(SUBJECT_COLUMNS))
        samples = _apply_weights(mated, mated_weights), _apply_weights(nonmated, first * second)
        population = [rows for code, rows in case.population.items() for _ in range(counts[code])]
        with suppress(NoFit):
            if all(map(len, samples)):
                refitted = fit_lr(*samples, case.method, population=population or None)
                draws.append(np.clip(refitted.log10_lr(case.scores), *model.bounds))
    if len(draws) < RESAMPLE_COUNT / 2:
        return None
    lower, upper = np.quantile(draws, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
    estimates = model.log10_lr(case.scores)
    limits = np.minimum(lower, estimates).tolist(), np.maximum(upper, estimates).tolist()
    return list(zip(*limits, strict=True))


def _draw_sample_weights(mated: ClassTrials, rng: np.random.Generator) -> Floats:
    """Return each row's product of its samples' exponential weights, scaled to a mean of 1."""
    samples = np.array(mated.get_codes(SAMPLE_COLUMNS))
    if not samples.size:
        samples = np.arange(len(mated))[None]
    codes, indices = np.unique(samples, return_inverse=True)
    weights = rng.exponential(size=len(codes))[indices.reshape(samples.shape)].prod(axis=0)
    return weights / weights.mean()


def _apply_weights(rows: ClassTrials, weights: np.ndarray) -> WeightedSample:
    return WeightedSample(rows.values[weights > 0], (rows.counts * weights)[weights > 0])
