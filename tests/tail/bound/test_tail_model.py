import numpy as np
import pytest
from scipy import stats

from benchmarks.scoreboard.more_scenarios import list_all_pairs
from evtlib import as_tail, estimate_fmr, plots
from evtlib.tail.bound.pair_maxima import PairMaxima
from evtlib.tail.bound.scale_model import Prior, fit_scale_model
from evtlib.tail.bound.spacings import compute_spacings, merge_into_bands
from evtlib.tail.ties import find_rounding_intervals

REF, PROBE = list_all_pairs(np.full(80, 3))


def draw_pair_scores(noise_sd, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((80, 80))[REF, PROBE] + noise_sd * rng.standard_normal(len(REF))


@pytest.mark.parametrize("rounding", [np.asarray, lambda scores: np.rint(5 * scores)])
def test_pair_maxima_match_group_by(rounding):
    scores, pairs = rounding(draw_pair_scores(0.5)), REF * 80 + PROBE
    expected = np.sort([scores[pairs == pair].max() for pair in np.unique(pairs)])[::-1]
    maxima = PairMaxima.from_sample(as_tail(scores, (PROBE, REF)))
    np.testing.assert_array_equal(maxima.values[:500], expected[:500])
    assert maxima.pair_count == len(expected)

    is_match = scores > expected[expected < expected[29]][0]
    sizes = np.unique(pairs[is_match], return_counts=True)[1]
    assert maxima.count_matches(30) == is_match.sum()
    np.testing.assert_array_equal(maxima.get_cluster_sizes(30), np.sort(sizes))


def test_more_identical_samples_do_not_tighten_bound():
    """Nine nearly equal scores per pair carry the information of one."""
    scores = draw_pair_scores(1e-6)
    once = np.unique(REF * 80 + PROBE, return_index=True)[1]
    repeated = estimate_fmr(scores, (REF, PROBE))
    single = estimate_fmr(scores[once], (REF[once], PROBE[once]))
    assert (repeated.fit.unit, repeated.fit.scores) == ("subject_pair", single.fit.scores)
    assert repeated.fit.cluster_size == pytest.approx(9, abs=1)
    thresholds = [3.5, 4, 4.5, 50]
    ratio = repeated.rates(thresholds).upper / single.rates(thresholds).upper
    assert np.all((ratio > 0.8) & (ratio < 1.6))


def test_bound_with_ids_stops_at_tenth_of_pair():
    estimate = estimate_fmr(draw_pair_scores(1e-6), (REF, PROBE))
    assert estimate.rates(50).upper == pytest.approx(0.1 / (80 * 79 / 2))


def test_outlier_slows_decay_of_bound_without_stopping_it():
    scores = np.random.default_rng(0).standard_normal(30_000)
    plain, widened = (estimate_fmr(np.append(scores, outlier)) for outlier in (0, 5.9))
    assert widened.fit is not None
    assert widened.rates(7).upper > 10 * plain.rates(7).upper
    assert widened.threshold_for(0.02 / len(scores)) is not None


def test_diagnostics_recover_exponential_distribution():
    estimate = estimate_fmr(np.random.default_rng(0).standard_exponential(50_000))
    diagnostics, start = estimate.diagnostics, estimate.fit.threshold
    quantile, density, levels = diagnostics.quantile, diagnostics.density, diagnostics.return_level
    assert diagnostics.fitness.fit and diagnostics.size == estimate.fit.scores
    np.testing.assert_allclose(quantile.model, np.log(50_000 / quantile.rank), rtol=0.1)
    assert np.all((quantile.lower < quantile.observed) & (quantile.observed < quantile.upper))
    np.testing.assert_allclose(
        diagnostics.probability.model, diagnostics.probability.empirical, atol=0.02
    )
    np.testing.assert_allclose(density.model[:20], np.exp(start - density.scores[:20]), rtol=0.15)
    assert density.observed @ np.diff(density.edges) == pytest.approx(1)
    assert np.all((levels.lower < np.log(levels.period)) & (np.log(levels.period) < levels.upper))


def test_failed_goodness_of_fit_gives_counted_claim():
    """Ten scores around 4.6 adjoin the normal tail, so no second peak is detected."""
    scores = stats.norm.ppf(np.linspace(0, 1, 100_002)[1:-1])
    scores = np.append(scores, np.linspace(4.5, 4.7, 12))
    estimate = estimate_fmr(scores)
    fitness = estimate.diagnostics.fitness
    assert (estimate.accepted, estimate.premises.thinning, fitness.fit) == (True, "holds", False)
    assert (estimate.fit, estimate.extrapolated_from, fitness.side) == (None, None, "higher")
    assert estimate.rates(9).upper > 3.6 / len(scores)


@pytest.mark.parametrize("rounding", [np.asarray, np.rint])
def test_goodness_of_fit_false_positive_rate(rounding):
    rng = np.random.default_rng(2)
    estimates = [estimate_fmr(rounding(rng.gamma(4, 3, 3000))) for _ in range(100)]
    verdicts = [each.diagnostics.fitness.fit for each in estimates if each.diagnostics]
    assert sum(verdicts) >= 96


def test_diagnostics_of_distances_are_plotted_in_their_units():
    distances = np.rint(100 - 5 * draw_pair_scores(0.5))
    diagnostics = estimate_fmr(distances, (REF, PROBE), direction="distance").diagnostics
    assert diagnostics.quantile.observed[0] == distances.min()
    density = diagnostics.density
    assert density.observed @ np.abs(np.diff(density.edges)) == pytest.approx(1)
    low, high = sorted(plots.diagnostics.quantile(diagnostics).get_ylim())
    assert low < distances.min() < high < 100


def test_quantile_variance_is_positive_with_very_unequal_weights():
    sample = as_tail(np.random.default_rng(0).standard_t(3, 100_000))
    spacings = compute_spacings(find_rounding_intervals(sample.modelled_scores))
    bands = merge_into_bands(spacings, 16_000)
    weight = np.where(bands.rank > 30, 1e-4, 1)
    model = fit_scale_model(bands, sample.total, weight, Prior(c=2, x=0.4, b=0.1))
    assert np.all(model.compute_variance(10) > 0)
