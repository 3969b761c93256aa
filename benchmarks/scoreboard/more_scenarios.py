"""Further scenarios: other sizes, tails, roundings and test designs.

The estimator's constants were chosen on SCENARIOS, SKEWED, TUNING and LIMITS. A scenario of
HELD_OUT that leads to a change in the estimator moves to TUNING.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from .scenarios import (
    Scenario,
    Subjects,
    build_embeddings,
    build_independent,
    build_mixture,
    build_random_effects,
    build_rounded,
)

# Returns one effect per pair, given the pairs' reference and probe subjects.
Effects = Callable[[np.random.Generator, np.ndarray, np.ndarray], np.ndarray]


def transform_scores(base: Scenario, forward: Callable, inverse: Callable) -> Scenario:
    """The scores of `base` through an increasing function, given with its `inverse`."""

    def draw(rng: np.random.Generator) -> tuple[np.ndarray, Subjects | None]:
        scores, subjects = base.draw(rng)
        return forward(scores), subjects

    return Scenario(draw, lambda t: base.true_fmr(inverse(t)))


def quantize_scores(base: Scenario, steps: float) -> Scenario:
    """The scores of `base` times `steps`, rounded to integers."""
    coarse = transform_scores(base, lambda s: np.rint(s * steps), lambda t: (t - 0.5) / steps)
    return Scenario(coarse.draw, coarse.true_fmr, integer=True)


def build_unevenly_rounded(distribution: Any, size: int) -> Scenario:
    """Integers whose steps grow with the score: the squares."""
    base = transform_scores(
        build_rounded(distribution, size), np.square, lambda t: np.ceil(np.sqrt(max(t, 0)))
    )
    return Scenario(base.draw, base.true_fmr, integer=True)


def build_design(
    ref: np.ndarray, probe: np.ndarray, subject_var: float, pair_var: float
) -> Scenario:
    """Standard normal scores with subject and pair effects, for any list of comparisons."""
    count = max(ref.max(), probe.max()) + 1
    pair_codes = np.minimum(ref, probe) * count + np.maximum(ref, probe)
    pair = np.unique(pair_codes, return_inverse=True)[1]

    def draw(rng: np.random.Generator) -> tuple[np.ndarray, Subjects]:
        subject_effects = np.sqrt(subject_var) * rng.standard_normal(count)
        pair_effects = np.sqrt(pair_var) * rng.standard_normal(pair.max() + 1)
        noise = np.sqrt(1 - 2 * subject_var - pair_var) * rng.standard_normal(len(ref))
        return subject_effects[ref] + subject_effects[probe] + pair_effects[pair] + noise, (
            ref,
            probe,
        )

    return Scenario(draw, stats.norm.sf)


def list_all_pairs(samples: np.ndarray, both_orders: bool = False) -> Subjects:
    sample_subjects = np.repeat(np.arange(len(samples)), samples)
    i, j = np.nonzero(
        sample_subjects[:, None] != sample_subjects
        if both_orders
        else sample_subjects[:, None] < sample_subjects
    )
    return sample_subjects[i], sample_subjects[j]


def list_gallery_pairs(enrolled: int, probes: int, samples: int) -> Subjects:
    ref, probe = np.indices((enrolled, probes * samples)).reshape(2, -1)
    return ref, enrolled + probe // samples


def list_random_pairs(subjects: int, trials: int) -> Subjects:
    rng = np.random.default_rng(0)
    ref = rng.integers(subjects, size=trials)
    return ref, (ref + rng.integers(1, subjects, size=trials)) % subjects


def mirror_comparisons(base: Scenario) -> Scenario:
    """Every comparison in both orders, with one score."""

    def draw(rng: np.random.Generator) -> tuple[np.ndarray, Subjects | None]:
        scores, ids = base.draw(rng)
        return np.tile(scores, 2), ids and (np.concatenate(ids), np.concatenate(ids[::-1]))

    return Scenario(draw, base.true_fmr)


def build_gated(distribution: Any, share: float, size: int) -> Scenario:
    """A matcher that gives 0 to all but a share of the comparisons."""
    return Scenario(
        lambda rng: (distribution.rvs(size, random_state=rng) * (rng.random(size) < share), None),
        lambda t: share * distribution.sf(t) if t > 0 else 1.0,
    )


def compute_unequal_counts(subjects: int, max_count: int) -> np.ndarray:
    return np.maximum(max_count / np.arange(1, subjects + 1) ** 0.7, 1).astype(int)


def build_skewed(
    subjects: Subjects, draw_effects: Effects, true_fmr: Callable[[float], float], pair_var: float
) -> Scenario:
    """Standard normal scores with a normal pair effect, plus `draw_effects` for each pair."""
    count = subjects[1].max() + 1
    codes, pair = np.unique(subjects[0] * count + subjects[1], return_inverse=True)

    def draw(rng: np.random.Generator) -> tuple[np.ndarray, Subjects]:
        effects = draw_effects(rng, *np.divmod(codes, count))
        effects = effects + np.sqrt(pair_var) * rng.standard_normal(len(codes))
        return effects[pair] + np.sqrt(1 - pair_var) * rng.standard_normal(len(pair)), subjects

    return Scenario(draw, true_fmr)


def build_similar_group(subjects: Subjects, fraction: float, shift: float) -> Scenario:
    """A `fraction` of the subjects form a group, within which scores are higher by `shift`."""

    def draw_effects(rng: np.random.Generator, ref: np.ndarray, probe: np.ndarray) -> np.ndarray:
        is_member = rng.random(probe.max() + 1) < fraction
        return shift * (is_member[ref] & is_member[probe])

    weights = np.array([1 - fraction**2, fraction**2])
    return build_skewed(subjects, draw_effects, lambda t: weights @ NORMAL.sf([t, t - shift]), 0.5)


def build_skewed_subjects(subjects: Subjects, scale: float) -> Scenario:
    """Every subject adds an exponential effect with mean `scale` to its scores."""

    def draw_effects(rng: np.random.Generator, ref: np.ndarray, probe: np.ndarray) -> np.ndarray:
        effects = rng.exponential(scale, probe.max() + 1)
        return effects[ref] + effects[probe]

    sums = scale * (np.arange(4000) + 0.5) / 100  # midpoints for integrating over two effects
    weights = stats.gamma.pdf(sums, 2, scale=scale) * scale / 100
    return build_skewed(subjects, draw_effects, lambda t: weights @ NORMAL.sf(t - sums), 0.4)


def build_skewed_pairs(subjects: Subjects, scale: float) -> Scenario:
    """Every pair of subjects adds an exponential effect with mean `scale` to its scores."""
    return build_skewed(
        subjects,
        lambda rng, ref, _: rng.exponential(scale, len(ref)),
        stats.exponnorm(scale).sf,
        0.3,
    )


NORMAL = stats.norm()

# As in real populations, a few similar subjects or pairs produce the top scores.
SKEWED = {
    "similar-group": build_similar_group(list_all_pairs(np.full(150, 3)), 0.04, shift=2),
    "skewed-subjects": build_skewed_subjects(list_all_pairs(np.full(100, 4)), 0.25),
    "skewed-pairs": build_skewed_pairs(list_all_pairs(np.full(60, 8)), 0.7),
    "unequal-samples": build_skewed_pairs(list_all_pairs(compute_unequal_counts(100, 60)), 0.6),
}

TUNING = {
    "normal-1000": build_independent(NORMAL, 1_000),
    "gamma-3000": build_independent(stats.gamma(3), 3_000),
    "student-8-5000": build_independent(stats.t(8), 5_000),
    "student-5": build_independent(stats.t(5), 100_000),
    "lognormal-0.6": build_independent(stats.lognorm(0.6), 50_000),
    "logistic": build_independent(stats.logistic(), 200_000),
    "weibull-4": build_independent(stats.weibull_min(4), 100_000),
    "sharp-end": build_independent(stats.beta(3, 2), 100_000),
    "wide-minority": build_mixture(NORMAL, stats.norm(0, 1.5), 0.02, 200_000),
    "look-alikes": build_mixture(NORMAL, stats.norm(2, 1), 1e-3, 200_000),
    "twins": build_mixture(NORMAL, stats.norm(6, 0.7), 1e-4, 200_000),
    "exponential-2000": build_independent(stats.expon(), 2_000),
    "lognormal-2000": build_independent(stats.lognorm(0.5), 2_000),
    "sigmoid": transform_scores(
        build_independent(NORMAL, 200_000),
        lambda s: stats.logistic.cdf(1.5 * s - 4),
        lambda t: (stats.logistic.ppf(np.clip(t, 0, 1)) + 4) / 1.5,
    ),
    "gated": build_gated(stats.norm(8, 1), 0.05, 30_000),
    "coarse": build_rounded(stats.norm(0, 2.5), 200_000),
    "uneven": build_unevenly_rounded(stats.gamma(6, scale=1.5), 200_000),
    "40-subjects-x10": build_embeddings(40, 10, dim=64, within=0.6),
    "120-subjects-x4": build_embeddings(120, 4, dim=32, within=0.85),
    "matrix-400": build_design(*list_all_pairs(np.ones(400, int), both_orders=True), 0.1, 0.4),
    "unbalanced": build_design(*list_all_pairs(compute_unequal_counts(200, 60)), 0.03, 0.3),
    "gallery-50": build_design(*list_gallery_pairs(50, 400, 5), 0.08, 0.2),
    "zoo-30-subjects": build_random_effects(30, 10, subject_var=0.05, pair_var=0.2),
    "strong-zoo": build_random_effects(100, 6, subject_var=0.15, pair_var=0.1),
}

HELD_OUT = {
    "gumbel": build_independent(stats.gumbel_r(), 300_000),
    "chi-square-1500": build_independent(stats.chi2(5), 1_500),
    "laplace-4000": build_independent(stats.laplace(), 4_000),
    "tanh": transform_scores(
        build_independent(NORMAL, 100_000),
        lambda s: np.tanh(s / 3),
        lambda t: 3 * np.arctanh(np.clip(t, -0.999999, 0.999999)),
    ),
    "20-subjects-x12": build_embeddings(20, 12, dim=128, within=0.6),
    "gallery-10": build_design(*list_gallery_pairs(10, 500, 4), 0.05, 0.2),
    "skew-normal": build_independent(stats.skewnorm(4), 60_000),
    "left-skewed": build_independent(stats.gumbel_l(), 100_000),
    "pareto-8": build_independent(stats.lomax(8), 100_000),
    "inverse-gauss": build_independent(stats.invgauss(0.3), 10_000),
    "uniform": build_independent(stats.uniform(), 50_000),
    "float32-cosine": transform_scores(
        build_independent(stats.beta(31.5, 31.5, loc=-1, scale=2), 400_000), np.float32, float
    ),
    "mostly-zero": transform_scores(
        build_independent(stats.norm(-2), 300_000),
        lambda s: s.clip(0),
        lambda t: t if t > 0 else -np.inf,
    ),
    "two-groups": build_mixture(NORMAL, stats.norm(1, 1), 0.1, 100_000),
    "siblings": build_mixture(stats.gamma(6), stats.gamma(12), 1e-3, 300_000),
    "wrong-labels": build_mixture(NORMAL, stats.norm(8, 1.5), 5e-5, 200_000),
    "integer-lognormal": build_rounded(stats.lognorm(0.4, scale=12), 100_000),
    "integer-zoo": quantize_scores(
        build_random_effects(150, 4, subject_var=0.04, pair_var=0.25), 6
    ),
    "both-orders": mirror_comparisons(build_embeddings(150, 3, dim=64, within=0.6)),
    "twice-without-ids": mirror_comparisons(build_independent(NORMAL, 100_000)),
    "trial-list": build_design(*list_random_pairs(1000, 100_000), 0.1, 0.2),
    "80-subjects-x8": build_embeddings(80, 8, dim=256, within=0.8),
    "gallery-200": build_design(*list_gallery_pairs(200, 200, 4), 0.05, 0.4),
    "unbalanced-100": build_design(*list_all_pairs(compute_unequal_counts(100, 80)), 0.06, 0.2),
}

# The hardest known cases.
LIMITS = {
    "two-twins": build_mixture(NORMAL, stats.norm(6, 0.7), 7e-5, 30_000),
    "touching-cluster": build_mixture(NORMAL, stats.norm(5, 0.3), 1e-4, 100_000),
    "student-3": build_independent(stats.t(3), 30_000),
    "dominant-subjects": build_skewed_subjects(list_all_pairs(np.full(100, 4)), 0.35),
}
