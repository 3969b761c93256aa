from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evtlib import InputError, NoFit, estimate_fmr
from evtlib.tail.bound.estimate import FmrEstimate
from evtlib.tail.sample import ScoreCounts, TailSample, as_tail

N = 60_000
TRANSFORMS = {
    "continuous": lambda x: x,
    "integer": lambda x: np.rint(6 * x),
    "decimals": lambda x: x.round(2),
    "float32 decimals": lambda x: x.round(2).astype(np.float32).astype(float),
    "uneven": lambda x: np.rint(4 * x + 30) ** 2,
    "mostly zero": lambda x: np.maximum(x - 1.5, 0),
    "clipped": lambda x: np.minimum(x, 3.3),
    "two modes": lambda x: x + 12 * (np.arange(len(x)) % 3 == 0),
}


def draw_normal(size=N, seed=0):
    return np.random.default_rng(seed).standard_normal(size)


def draw_dependent_scores(subject_count=80, samples=4, pair_sd=0.6):
    rng = np.random.default_rng(1)
    sample_subjects = np.repeat(np.arange(subject_count), samples)
    ref, probe = (
        sample_subjects[side] for side in np.nonzero(sample_subjects[:, None] < sample_subjects)
    )
    shared = pair_sd * rng.standard_normal((subject_count, subject_count))[ref, probe]
    return shared + np.sqrt(1 - pair_sd**2) * rng.standard_normal(len(ref)), (ref, probe)


def build_grid(scores, points=3001):
    spread = np.ptp(scores)
    return np.linspace(scores.min() - spread / 10, scores.max() + 2 * spread, points)


def count_fmr(scores, thresholds):
    return 1 - np.searchsorted(np.sort(scores), thresholds) / len(scores)


def assert_valid_curve(estimate, scores):
    values = np.unique(scores)
    for thresholds in (build_grid(scores), values):
        fmr, lower, upper = estimate.rates(thresholds)
        assert np.all((lower > 0) & (lower <= fmr) & (fmr <= upper) & (upper <= 1))
        assert all(np.all(np.diff(rates) <= 1e-12 * rates[1:]) for rates in (fmr, lower, upper))
    assert np.all(upper >= count_fmr(scores, values) * (1 - 1e-9))


@pytest.mark.parametrize("kind", TRANSFORMS)
def test_the_curve_is_ordered_monotone_and_never_below_the_counts(kind):
    scores = TRANSFORMS[kind](draw_normal())
    assert_valid_curve(estimate_fmr(scores), scores)


@pytest.mark.parametrize("kind", TRANSFORMS)
def test_fmr_is_counted_below_anchor(kind):
    scores = TRANSFORMS[kind](draw_normal())
    thresholds = np.sort(scores)[-np.array([300, 1000, 10_000, 40_000, 59_000])]
    table = estimate_fmr(scores).at(thresholds)
    assert list(table) == ["fmr", "lower", "upper"]
    np.testing.assert_allclose(table["fmr"], count_fmr(scores, thresholds), rtol=0.03)
    exact = stats.binomtest(round(count_fmr(scores, thresholds)[1] * N), N).proportion_ci()
    np.testing.assert_allclose(table.iloc[1, 1:], exact, rtol=0.03)


def test_curve_is_continuous_at_anchor():
    estimate = estimate_fmr(*draw_dependent_scores())
    rates = estimate.rates(estimate.extrapolated_from + np.linspace(-0.3, 0.3, 601))
    assert np.abs(np.diff(np.log([rates.fmr, rates.upper]))).max() < 0.05


def test_bound_is_constant_beyond_validated_depth():
    estimate = estimate_fmr(draw_normal())
    upper = estimate.rates(estimate.validated_to + np.array([-0.1, 0, 1, 1e9, np.inf])).upper
    assert upper[0] > upper[1]
    np.testing.assert_allclose(upper[1:], 0.01 / N)
    assert estimate.threshold_for(0.009 / N) is None


@pytest.mark.parametrize("kind", ["continuous", "integer", "decimals", "uneven"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e4)])
def test_invariant_to_affine_transform(kind, scale, shift):
    scores = TRANSFORMS[kind](draw_normal())
    thresholds = np.append(np.unique(scores)[-30:], build_grid(scores, 50))
    transformed = estimate_fmr(scores * scale + shift).rates(thresholds * scale + shift)
    np.testing.assert_allclose(transformed, estimate_fmr(scores).rates(thresholds), rtol=1e-6)


@pytest.mark.parametrize("kind", ["continuous", "integer"])
def test_invariant_to_row_order_and_subject_ids(kind):
    scores, (ref, probe) = draw_dependent_scores()
    scores, order = TRANSFORMS[kind](scores), np.random.default_rng(2).permutation(len(scores))
    names = np.random.default_rng(3).permutation(80).astype(str)
    other = estimate_fmr(scores[order], (names[probe[order]], names[ref[order]]))
    thresholds = build_grid(scores, 200)
    expected = estimate_fmr(scores, (ref, probe)).rates(thresholds)
    np.testing.assert_array_equal(other.rates(thresholds), expected)


def test_only_the_top_25000_rows_are_needed():
    sample = as_tail(*draw_dependent_scores(subject_count=150))
    kept = {name: getattr(sample, name)[:25_000] for name in ("top", "ref", "probe")}
    assert estimate_fmr(replace(sample, **kept)).to_json() == estimate_fmr(sample).to_json()


def test_the_top_of_a_billion_scores_gives_a_bound_that_holds():
    total, covered = 10**9, []
    for seed in range(10):
        ranks = np.cumsum(np.random.default_rng(seed).exponential(size=25_000))
        top = stats.norm.isf(ranks / total)
        counts = ScoreCounts(
            np.append(0, top[::-1]), np.append(total - len(top), np.ones(len(top), int))
        )
        upper = estimate_fmr(TailSample(total, top, counts)).rates(stats.norm.isf(1e-10)).upper
        covered.append(upper / 1e-10)
    assert min(covered) > 1 and np.median(covered) < 8


def test_interval_widens_with_subject_dependence():
    for pair_sd, min_ratio, max_ratio in [(0.85, 1.2, 5), (0, 0.9, 1.2)]:
        scores, subjects = draw_dependent_scores(pair_sd=pair_sd)
        threshold = np.sort(scores)[-100]
        known, unknown = (estimate_fmr(scores, s).rates(threshold).upper for s in (subjects, None))
        assert min_ratio < known / unknown < max_ratio


def test_duplicated_scores_do_not_tighten_bound():
    scores, thresholds = draw_normal(), [3, 4, 4.5]
    twice = estimate_fmr(np.tile(scores, 2)).rates(thresholds).upper
    ratio = twice / estimate_fmr(scores).rates(thresholds).upper
    assert np.all((ratio > 0.95) & (ratio < 1.6))


@pytest.mark.parametrize("kind", ["continuous", "integer", "decimals"])
@pytest.mark.parametrize("of", ["upper", "fmr"])
@pytest.mark.parametrize("target", [0.7, 0.2, 1e-2, 1e-4, 1e-5, 1e-6])
def test_a_solved_threshold_is_the_lowest_value_that_meets_the_target(kind, of, target):
    estimate = estimate_fmr(TRANSFORMS[kind](draw_normal()))
    threshold = estimate.threshold_for(target, of)
    step, decimals = {"continuous": (1e-6, 20), "integer": (1, 0), "decimals": (0.01, 2)}[kind]
    before, at = getattr(estimate.rates([threshold - step, threshold]), of)
    assert before > target >= at
    assert threshold == round(threshold, decimals)


@pytest.mark.parametrize("kind", ["integer", "uneven"])
def test_a_threshold_between_two_values_acts_as_the_higher(kind):
    scores = TRANSFORMS[kind](draw_normal())
    low, high = np.unique(scores[scores > np.quantile(scores, 0.99)])[:2]
    estimate = estimate_fmr(scores)
    assert estimate.rates((low + high) / 2) == estimate.rates(high)
    assert estimate.threshold_for(estimate.rates(high).upper * 1.01) == high


def test_more_confidence_gives_a_wider_interval():
    loose, strict = (estimate_fmr(draw_normal(), confidence=c) for c in (0.8, 0.99))
    assert strict.confidence == 0.99
    assert np.all(strict.rates([0, 3, 4, 5]).upper > loose.rates([0, 3, 4, 5]).upper)
    assert np.all(strict.rates([0, 3, 4]).lower < loose.rates([0, 3, 4]).lower)


@pytest.mark.parametrize("seed", range(10))
def test_even_a_narrow_interval_is_not_contradicted_by_the_counts(seed):
    scores = draw_normal(5000, seed)
    assert_valid_curve(estimate_fmr(scores, confidence=0.5), scores)


def test_json_round_trip():
    scores, subjects = draw_dependent_scores()
    estimate = estimate_fmr(np.rint(8 * scores), subjects)
    restored = FmrEstimate.from_json(estimate.to_json())
    np.testing.assert_array_equal(restored.rates(np.arange(60)), estimate.rates(np.arange(60)))
    assert restored.premises.dependence == estimate.premises.dependence


@pytest.mark.parametrize(
    ("scores", "subjects", "refusal"),
    [
        ([], None, "too_few_scores"),
        ([], ([], []), "too_few_scores"),
        ([0.5], (["a"], ["b"]), "too_few_scores"),
        (draw_normal(999), None, "too_few_scores"),
        (np.ones(300_000), (np.arange(300_000), -1 - np.arange(300_000)), "degenerate"),
        (draw_normal() > 2, None, "degenerate"),
        (np.minimum(draw_normal(), 1), None, "saturated"),
        (*draw_dependent_scores(subject_count=10, samples=20), "too_few_subjects"),
    ],
)
def test_scores_that_support_no_claim_are_refused(scores, subjects, refusal):
    estimate = estimate_fmr(scores, subjects)
    assert (estimate.accepted, estimate.refusal) == (False, refusal)
    assert FmrEstimate.from_json(estimate.to_json()).refusal == refusal
    with pytest.raises(NoFit, match=refusal):
        estimate.at([1.0])


def test_invalid_arguments_raise_input_error():
    estimate = estimate_fmr(draw_normal())
    with pytest.raises(InputError, match="confidence"):
        estimate_fmr(draw_normal(), confidence=95)
    with pytest.raises(InputError, match="NaN"):
        estimate.at([np.nan])
    with pytest.raises(InputError, match="target"):
        estimate.threshold_for(0)


@given(
    seed=st.integers(0, 1000),
    size=st.integers(1000, 5000),
    degrees_of_freedom=st.floats(0.5, 30),
    step=st.sampled_from([0, 1e-3, 0.1, 1, 3]),
    floor=st.sampled_from([-np.inf, 0, 2]),
    outlier=st.sampled_from([0, 5, 1e6, 1e30, -1e30]),
    subject_count=st.sampled_from([0, 25, 5000]),
)
def test_any_scores_give_valid_curve_or_refusal(
    seed, size, degrees_of_freedom, step, floor, outlier, subject_count
):
    rng = np.random.default_rng(seed)
    scores = np.append(np.maximum(rng.standard_t(degrees_of_freedom, size), floor), outlier)
    scores = np.rint(scores / step) * step if step else scores
    ref = rng.integers(subject_count or 1, size=size + 1)
    subjects = (ref, subject_count + rng.permutation(ref)) if subject_count else None
    estimate = estimate_fmr(scores, subjects)
    assert estimate.accepted == (estimate.refusal is None)
    if estimate.accepted:
        assert_valid_curve(FmrEstimate.from_json(estimate.to_json()), scores)


def test_undetected_adjacent_cluster_is_covered():
    rng, threshold, covered = np.random.default_rng(8), 4.4, []
    truth = stats.norm.sf(threshold) + 1e-4 * stats.norm.sf(threshold, 5, 0.3)
    for _ in range(40):
        scores = np.append(rng.standard_normal(100_000), rng.normal(5, 0.3, rng.poisson(10)))
        estimate = estimate_fmr(scores)
        if estimate.premises.second_peak is None:
            covered.append(estimate.rates(threshold).upper >= truth)
    assert len(covered) >= 20
    assert np.mean(covered) >= 0.9


def test_outlier_does_not_set_lattice_step():
    scores = np.append(np.rint(np.random.default_rng(0).standard_t(2, 1000) / 3) * 3, 1e30)
    assert_valid_curve(estimate_fmr(scores), scores)
