from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

from evtlib import InputError, fit_gp, fit_rgev
from evtlib.tail.intervals import profile_intervals, return_level
from evtlib.tail.monte_carlo import compute_model_fmr, fmr_band, sample_parameters


@pytest.mark.parametrize("confidence", [0.9, 0.99])
def test_profile_limits_match_critical_deviance(largest, confidence):
    maxima = largest(80, 1, 0.1)[:, 0]
    fit = fit_rgev(maxima, n=1, r=1)
    intervals = profile_intervals(fit, maxima, confidence)
    best = np.array([fit.mu, fit.sigma, fit.xi])

    def compute_nll(others, fixed, limit):
        mu, sigma, xi = np.insert(others, fixed, limit)
        return stats.genextreme.nnlf((-xi, mu, sigma), maxima)

    for fixed, limits in enumerate([intervals.mu, intervals.sigma, intervals.xi]):
        assert limits[0] < best[fixed] < limits[1]
        for limit in limits:
            start = np.delete(best, fixed)
            result = optimize.minimize(compute_nll, start, (fixed, limit), method="Nelder-Mead")
            drop = 2 * (result.fun + fit.loglik)
            assert drop == pytest.approx(stats.chi2.ppf(confidence, 1), abs=1e-3)


def test_unbounded_profile_limit_is_none():
    scores = stats.genpareto.ppf(np.arange(1, 26) / 26, -0.5)
    lower, upper = profile_intervals(fit_gp(scores, 0), scores).xi
    assert lower is None and -0.5 < upper < 0.2


@pytest.mark.parametrize("period", [1e4, 1e7])
def test_return_level_has_requested_fmr(tail, period):
    for fit in fit_gp(tail, 2.5), fit_rgev(tail, 500, 2):
        result = return_level(fit, tail, period)
        assert result.interval[0] < result.level < result.interval[1]
        assert compute_model_fmr(fit, tail, result.level)[0] == pytest.approx(1 / period)


def test_rgev_fmr_is_per_comparison_down_to_1e_15(rng):
    scores = rng.pareto(8, 50_000)
    fit = fit_rgev(scores, n=500, r=2)
    threshold = return_level(fit, scores, 1e15).level
    mu, sigma, xi = map(Decimal, (fit.mu, fit.sigma, fit.xi))
    block = (-((1 + xi * (Decimal(threshold) - mu) / sigma) ** (-1 / xi))).exp()
    exact = float(1 - block ** (Decimal(1) / 500))
    assert_allclose([compute_model_fmr(fit, scores, threshold)[0], exact], 1e-15, rtol=1e-9)


def test_gp_is_spliced_onto_the_counted_part(normal):
    fit = fit_gp(normal, 2)
    band = fmr_band(fit, normal, [-9, 0, 2, 2 + 1e-9, 3])
    counted = [(normal >= t).mean() for t in (-9, 0, 2, 2)]
    modelled = counted[-1] * stats.genpareto.sf(3, fit.xi, 2, fit.sigma)
    assert_allclose(band.fmr, [*counted, modelled], rtol=1e-7)
    assert_allclose(band.fmr, compute_model_fmr(fit, normal, band.thresholds))
    assert band.upper[3] == pytest.approx(band.upper[2], rel=0.005)
    assert (band.lower < band.fmr).all() and (band.fmr <= band.upper).all()


def test_on_integers_a_match_includes_the_threshold(rng):
    scores = np.rint(rng.exponential(2, 200_000))
    for fit in fit_gp(scores, 4), fit_rgev(scores, 100, 5):
        fmr = compute_model_fmr(fit, scores, [10.2, 11, 11.1, 12])
        assert fmr[0] == fmr[1] > fmr[2] == fmr[3]
        assert fmr[1] == pytest.approx(np.exp(-10.5 / 2), rel=0.06)


def test_there_is_no_value_past_the_end_point(excesses):
    scores = excesses(5000, -0.4)
    for fit in fit_gp(scores, 0.5), fit_rgev(scores, 20, 2):
        band = fmr_band(fit, scores, [fit.end_point + 1e-6, 100])
        assert np.isnan([*band.fmr, *band.lower, band.upper[1]]).all()
        assert band.upper[0] > 0
        assert np.isnan(compute_model_fmr(fit, scores, 100)).all()
        assert "NaN" not in band.to_json()


def test_rgev_fmr_is_nan_below_fitted_tail(tail):
    fit = fit_rgev(tail, 500, 1)
    assert np.isnan(
        compute_model_fmr(fit, tail, [fit.lowest - 0.01, fit.lowest + 0.01])
    ).tolist() == [1, 0]


@pytest.mark.parametrize(("size", "xi"), [(40, -0.2), (60, 0.4), (1000, -0.7)])
def test_models_follow_the_likelihood_not_a_gaussian(excesses, size, xi):
    scores = excesses(size, xi)
    fit = fit_gp(scores, 0)
    steps = np.linspace(-9, 9, 120)
    sigmas = fit.sigma * np.exp(steps * fit.sigma_se / fit.sigma)
    xis = (fit.xi + steps * fit.xi_se).clip(-1)
    logliks = [stats.genpareto.logpdf(scores, x, scale=sigmas[:, None]).sum(axis=1) for x in xis]
    mass = np.exp(np.array(logliks) - fit.loglik).sum(axis=1) * (xis > -1)
    intensities = sample_parameters(fit.build_model(scores), 4000, seed=1)
    reached = np.interp(
        np.quantile(intensities.xi, [0.025, 0.5, 0.975]), xis, mass.cumsum() - mass / 2
    )
    assert_allclose(reached / mass.sum(), [0.025, 0.5, 0.975], atol=0.015)
    assert np.isfinite(intensities.compute_log_expected(scores.max())).all()


def test_band_is_near_the_profile_interval(tail):
    fit = fit_rgev(tail, 100, 3)
    low, high = return_level(fit, tail, 1e6).interval
    band = fmr_band(fit, tail, [low, high])
    assert_allclose([band.lower[0], band.upper[1]], 1e-6, rtol=0.25)


def test_condensed_likelihood_is_the_same_function(normal):
    for fit in fit_gp(normal, 1), fit_rgev(normal, 50, 5):
        model = fit.build_model(normal)
        points = model.likelihood.to_point(sample_parameters(model, 20, seed=1))
        exact = model.likelihood.compute_loglik(points)
        assert_allclose(
            model.likelihood.condense_scores().compute_loglik(points), exact, atol=0.01, rtol=0
        )


def test_band_depends_on_seed_and_confidence_not_scale(normal):
    def upper(scale=1, **options):
        scores = normal * scale
        return fmr_band(fit_gp(scores, 2.5 * scale), scores, [4 * scale], **options).upper

    assert_array_equal(upper(), upper())
    assert_allclose(upper(1e-6), upper(), rtol=1e-6)
    assert upper(seed=2) != upper()
    assert upper(confidence=0.8) < upper() < upper(confidence=0.99)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit, tail: fmr_band(fit, tail, [np.nan]), "finite"),
        (lambda fit, tail: fmr_band(fit, tail, [3], confidence=95), "confidence"),
        (lambda fit, tail: fmr_band(fit, tail, [3], models=0), "models"),
        (lambda fit, tail: return_level(fit, tail, 1e-6), "period"),
        (lambda fit, tail: return_level(fit, tail, 2), "too short"),
    ],
)
def test_invalid_arguments_raise_input_error(tail, call, message):
    with pytest.raises(InputError, match=message):
        call(fit_gp(tail, 2.5), tail)
