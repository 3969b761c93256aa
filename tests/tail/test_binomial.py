import numpy as np
import pytest
from scipy import stats

from evtlib import InputError
from evtlib.tail.binomial import (
    compute_counted_fmr,
    compute_counted_fnmr,
    compute_effective_counts,
    compute_exact_interval,
    compute_rule_of_three,
)
from evtlib.tail.bound.design_effect import DesignEffect
from evtlib.tail.sample import as_tail

SAMPLE_SUBJECTS = np.repeat(np.arange(60), 3)
REF, PROBE = (
    SAMPLE_SUBJECTS[side] for side in np.nonzero(SAMPLE_SUBJECTS[:, None] < SAMPLE_SUBJECTS)
)


def draw_dependent_scores(rng):
    shared = 0.25 * rng.standard_normal(60)
    shared = shared[REF] + shared[PROBE] + 0.5 * rng.standard_normal((60, 60))[REF, PROBE]
    return shared + np.sqrt(0.625) * rng.standard_normal(len(REF))


@pytest.mark.parametrize("events", [0, 1, 30, 1000])
def test_exact_interval_is_scipys(events):
    expected = stats.binomtest(events, 1000).proportion_ci(0.9)
    np.testing.assert_allclose(compute_exact_interval(events, 1000, 0.9), expected, rtol=1e-7)


def test_rule_of_three_equals_the_counted_bound_with_no_error():
    assert compute_rule_of_three(3e6, 0.9) == pytest.approx(1e-6, rel=2e-3)
    assert compute_rule_of_three(1e6) == pytest.approx(compute_exact_interval(0, 1e6)[1], rel=1e-5)
    assert compute_rule_of_three(2) == compute_rule_of_three(0) == 1


def test_independent_scores_keep_effective_size():
    events, trials = compute_effective_counts(as_tail(np.arange(1000)), [990, 2000])
    assert (events.tolist(), trials.tolist()) == ([10, 0], [1000, 1000])


@pytest.mark.parametrize("rate", [0.01, 0.2])
def test_design_effect_matches_simulated_variance(rate):
    rng = np.random.default_rng(0)
    samples = [as_tail(draw_dependent_scores(rng), (REF, PROBE)) for _ in range(120)]
    counts = [sample.tally.at_or_above(stats.norm.isf(rate)) for sample in samples]
    observed = [
        DesignEffect.from_sample(sample).get_observed_factor(rate * len(REF)) for sample in samples
    ]
    true = np.var(counts) / (len(REF) * rate * (1 - rate))
    assert true > 5
    assert np.mean(observed) == pytest.approx(true, rel=0.25)


def test_subjects_of_one_side_are_allowed_for():
    rng, ref = np.random.default_rng(0), np.repeat(np.arange(400), 50)
    scores = rng.standard_normal(400)[ref] + 1e-3 * rng.standard_normal(len(ref))
    assert DesignEffect.from_sample(as_tail(scores, (ref, None))).get_observed_factor(
        2000
    ) == pytest.approx(50, rel=0.05)


def test_counted_fmr_holds_with_shared_subjects():
    rng, rates = np.random.default_rng(1), np.array([0.8, 0.3, 0.01, 1e-3, 1e-4])
    results = [
        compute_counted_fmr(
            as_tail(draw_dependent_scores(rng), (REF, PROBE)), stats.norm.isf(rates)
        )
        for _ in range(100)
    ]
    assert np.mean([(a.lower <= rates) & (rates <= a.upper) for a in results], axis=0).min() > 0.93


def test_fnmr_counts_scores_below_each_threshold():
    result = compute_counted_fnmr([1, 2, 2, 3], [3, 0, 2, 9])
    assert result.rate.tolist() == [0.75, 0, 0.25, 1]
    np.testing.assert_allclose(result.upper, compute_exact_interval([3, 0, 1, 4], 4)[1])


def test_weights_widen_interval_only_for_weighted_errors():
    result = compute_counted_fnmr(np.arange(20), [5, 15], weights=[1] * 10 + [99] * 10)
    assert result.errors.tolist() == [5, 505]
    assert result.upper[0] == pytest.approx(compute_exact_interval(5, 1000)[1])
    assert result.upper[1] > 0.75


def test_no_errors_bound_the_fnmr_by_the_number_of_subjects():
    result = compute_counted_fnmr(np.ones(5000), [0], subjects=np.arange(5000) % 50)
    assert result.upper[0] == pytest.approx(compute_exact_interval(0, 50)[1])


@pytest.mark.parametrize("subject_var", [0, 0.5, 0.99])
@pytest.mark.parametrize("sizes", [[10] * 40, 200 // np.arange(1, 101), [1] * 300])
def test_fnmr_interval_holds(subject_var, sizes):
    rng, rates = np.random.default_rng(2), np.array([0.002, 0.02, 0.1, 0.5])
    codes, above, below = np.repeat(np.arange(len(sizes)), sizes), [], []
    for _ in range(200):
        scores = np.sqrt(subject_var) * rng.standard_normal(len(sizes))[codes]
        scores += np.sqrt(1 - subject_var) * rng.standard_normal(len(codes))
        result = compute_counted_fnmr(scores, stats.norm.ppf(rates), subjects=codes)
        above.append(result.upper >= rates)
        below.append(result.lower <= rates)
    assert np.mean([above, below], axis=1).min() >= 0.95


@pytest.mark.parametrize("mated", [[], [1, np.nan]])
def test_fnmr_needs_scores(mated):
    with pytest.raises(InputError, match="mated score"):
        compute_counted_fnmr(mated, [1])


def test_fnmr_interval_holds_when_few_subjects_always_fail():
    rng, codes = np.random.default_rng(3), np.repeat(np.arange(400), 10)
    uppers = []
    for _ in range(1000):
        failed = (rng.random(400) < 0.01)[codes] | (rng.random(len(codes)) < 0.02)
        uppers.append(compute_counted_fnmr(1.0 - failed, [0.5], subjects=codes).upper[0])
    assert np.mean(np.array(uppers) >= 1 - 0.99 * 0.98) >= 0.965
