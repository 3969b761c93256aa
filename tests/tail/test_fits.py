import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

from evtlib import InputError, NoFit, fit_gp, fit_rgev
from evtlib.tail.blocks import Blocks
from evtlib.tail.gp import build_gp_model
from evtlib.tail.rgev import build_rgev_model
from evtlib.tail.sample import as_tail

# ПНСТ 1019-2025, tables Б.2 to Б.4. Table Б.4 omits the minus signs of its rGEV shapes.
RGEV_TABLES = [
    (59.5576, 4.6540, -0.0727, 500, 1),
    (80.5140, 1.1534, -0.1544, 1000, 1),
    (0.5556, 0.0577, -0.1344, 256, 1),
    (0.8386, 0.0359, -0.2167, 1000, 2),
    (0.6887, 0.0436, -0.1513, 500, 1),
    (0.7393, 0.0399, -0.1493, 160, 2),
    (0.9530, 0.0142, -0.2813, 6250, 4),
    (0.3958, 0.0579, -0.0887, 250, 1),
]
GP_TABLES = [
    (66.5, 4.4605, -0.1018),
    (80.5, 1.0941, -0.1159),
    (0.57, 0.0549, -0.1216),
    (0.71, 0.0765, -0.2689),
    (0.6, 0.0567, -0.1513),
    (0.71, 0.0509, -0.1944),
    (0.7, 0.1191, -0.3976),
    (0.42, 0.0566, -0.0954),
]


def assert_recovers(fit, **truth):
    for name, value in truth.items():
        assert abs(getattr(fit, name) - value) < 3.5 * getattr(fit, f"{name}_se"), name
    assert fit.xi_se < 0.05


def maximise_with_scipy(loglik, start):
    options = {"xatol": 1e-9, "fatol": 1e-11}
    return optimize.minimize(lambda p: -loglik(*p), start, method="Nelder-Mead", options=options)


@pytest.mark.parametrize(("u", "sigma", "xi"), GP_TABLES)
def test_gp_recovers_the_standards_tables(excesses, u, sigma, xi):
    assert_recovers(fit_gp(u + sigma * excesses(8000, xi), threshold=u), sigma=sigma, xi=xi)


@pytest.mark.parametrize(("mu", "sigma", "xi", "n", "r"), RGEV_TABLES)
def test_rgev_recovers_the_standards_tables(rng, mu, sigma, xi, n, r):
    # The largest of n such scores has exactly this GEV distribution.
    scores = mu + sigma * np.expm1(-xi * np.log(n * rng.exponential(size=800_000))) / xi
    fit = fit_rgev(scores, n=n, r=r)
    assert (fit.m, fit.n, fit.r) == (800_000 // n, n, r)
    assert_recovers(fit, mu=mu, sigma=sigma, xi=xi)


@pytest.mark.parametrize("xi", [-0.9, -0.5, 1e-9, 0.4, 1.5])
def test_every_shape_is_recovered(excesses, largest, xi):
    assert_recovers(fit_gp(excesses(20_000, xi), threshold=0), sigma=1, xi=xi)
    assert_recovers(fit_rgev(Blocks.of(largest(3000, 3, xi))), mu=0, sigma=1, xi=xi)


@pytest.mark.parametrize("size", [200, 12_000])
def test_gp_is_the_maximum_of_scipys_likelihood(excesses, size):
    scores = excesses(size, -0.3)
    fit = fit_gp(scores, threshold=0)
    best = maximise_with_scipy(
        lambda s, x: stats.genpareto.logpdf(scores, x, scale=s).sum(), [1.2, -0.2]
    )
    assert_allclose([fit.sigma, fit.xi, -fit.loglik], [*best.x, best.fun], rtol=1e-6)


def test_gev_is_the_maximum_of_scipys_likelihood(largest):
    maxima = 3 + largest(200, 1, 0.2)[:, 0]
    fit = fit_rgev(maxima, n=1, r=1)
    best = maximise_with_scipy(
        lambda m, s, x: stats.genextreme.logpdf(maxima, -x, m, s).sum(), [3, 1, 0.1]
    )
    assert_allclose([fit.mu, fit.sigma, fit.xi, -fit.loglik], [*best.x, best.fun], rtol=1e-6)


def test_shape_of_exactly_zero_is_found():
    scores = stats.expon.ppf((np.arange(500) + 0.5) / 500)
    # The exponential is the maximum where the mean square is twice the squared mean.
    power = optimize.brentq(
        lambda p: np.mean(scores ** (2 * p)) - 2 * np.mean(scores**p) ** 2, 0.5, 2
    )
    fit = fit_gp(scores**power, threshold=0)
    assert fit.xi == pytest.approx(0, abs=1e-9)
    assert fit.sigma == pytest.approx(np.mean(scores**power), rel=1e-9)
    assert fit.xi_se == pytest.approx(500**-0.5, rel=0.1)


@pytest.mark.parametrize("decimals", [1, 12])
@pytest.mark.parametrize("log_shape", [-2, 1e-5, 1])
def test_derivatives_agree_with_differences(normal, largest, decimals, log_shape):
    blocks = Blocks.of(largest(100, 3, -0.1).round(decimals))
    for model in (
        build_gp_model(normal.round(decimals), 2.5),
        build_rgev_model(blocks, grouped=True),
    ):
        likelihood, point = model.likelihood, np.append(model.optimum.point[:2] + 0.1, log_shape)
        value, gradient, hessian = likelihood.compute_derivatives(point)
        offsets = 1e-5 * np.eye(3)
        assert likelihood.compute_loglik(point[:, None])[0] == pytest.approx(value, rel=1e-10)
        loglik_change = likelihood.compute_loglik((point + offsets).T) - likelihood.compute_loglik(
            (point - offsets).T
        )
        assert_allclose(gradient, loglik_change / 2e-5, rtol=1e-5)
        gradient_change = [
            likelihood.compute_derivatives(point + d)[1]
            - likelihood.compute_derivatives(point - d)[1]
            for d in offsets
        ]
        assert_allclose(hessian, np.array(gradient_change) / 2e-5, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("decimals", [1, 12])
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e4)])
def test_fits_invariant_to_affine_transform_and_row_order(normal, rng, decimals, scale, shift):
    scores = normal.round(decimals)
    transformed = rng.permutation(scores) * scale + shift
    gp, gp_moved = fit_gp(scores, 2.3), fit_gp(transformed, 2.3 * scale + shift)
    rgev, rgev_moved = fit_rgev(scores, n=200, r=3), fit_rgev(transformed, n=200, r=3)
    for fit, other in (gp, gp_moved), (rgev, rgev_moved):
        assert fit.grouped == other.grouped == (decimals == 1)
        expected = [fit.sigma * scale, fit.sigma_se * scale, fit.xi, fit.xi_se]
        assert_allclose([other.sigma, other.sigma_se, other.xi, other.xi_se], expected, rtol=1e-6)
    assert (rgev_moved.mu - shift) / scale == pytest.approx(rgev.mu, rel=1e-7)


def test_summary_gives_the_same_fits_as_its_scores(normal, tail):
    assert fit_gp(tail, 2) == fit_gp(normal, 2)
    assert fit_rgev(tail, 300, 2) == fit_rgev(normal, 300, 2)


def test_float_error_does_not_create_exceedances(normal):
    tenths = np.rint(normal * 10) * 0.1
    assert (tenths > 2.3).sum() > (normal.round(1) > 2.3).sum()
    assert fit_gp(tenths, 2.3).exceedances == (normal.round(1) > 2.3).sum()


def test_grouped_gp_maximises_interval_likelihood(excesses):
    scores = np.ceil(3 * excesses(5000, -0.1))
    values, counts = np.unique(scores, return_counts=True)

    def loglik(sigma, xi):
        distribution = stats.genpareto(xi, scale=sigma)
        return counts @ np.log(distribution.sf(values - 1) - distribution.sf(values))

    fit, best = fit_gp(scores, threshold=0), maximise_with_scipy(loglik, [3, -0.05])
    assert fit.grouped and fit.origin == 0.5
    assert_allclose([fit.sigma, fit.xi, -fit.loglik], [*best.x, best.fun], rtol=1e-6)
    assert_recovers(fit, sigma=3, xi=-0.1)
    assert fit_gp(scores, threshold=0, grouped=False).xi < -0.14
    assert fit_gp(scores, threshold=0.5).xi == pytest.approx(fit.xi)


def test_empty_first_interval_sets_origin(excesses):
    scores = np.ceil(5 * excesses(300, 0.1))
    assert fit_gp(scores[scores > 1], threshold=0).origin == 0.5


def test_grouped_gev_maximises_interval_likelihood(largest):
    maxima = np.rint(2 * largest(1000, 1, -0.1)[:, 0])
    values, counts = np.unique(maxima, return_counts=True)

    def loglik(mu, sigma, xi):
        distribution = stats.genextreme(-xi, mu, sigma)
        return counts @ np.log(distribution.cdf(values + 0.5) - distribution.cdf(values - 0.5))

    fit, best = fit_rgev(maxima, n=1, r=1), maximise_with_scipy(loglik, [0.1, 2, -0.05])
    assert_allclose([fit.mu, fit.sigma, fit.xi, -fit.loglik], [*best.x, best.fun], atol=1e-5)


def test_grouped_rgev_recovers_unrounded_parameters(largest):
    fit = fit_rgev(Blocks.of(np.rint(1.5 * largest(20_000, 5, -0.1))))
    assert fit.grouped
    assert_recovers(fit, mu=0, sigma=1.5, xi=-0.1)


def test_fine_ties_are_continuous_unless_forced(excesses):
    scores = excesses(400, 0.1).round(2)
    fit, forced = fit_gp(scores, 0), fit_gp(scores, 0, grouped=True)
    assert not fit.grouped and forced.grouped
    assert abs(fit.xi - forced.xi) < 0.3 * fit.xi_se


@pytest.mark.parametrize(
    "scores",
    [[], [1.0] * 500, [1.0, 2.0] * 500, np.arange(1.0, 6), 1 - np.linspace(0, 1, 500) ** 3],
    ids=["empty", "constant", "two values", "too few", "piled up at the top"],
)
def test_degenerate_scores_raise_no_fit(scores):
    with pytest.raises(NoFit):
        fit_gp(scores, threshold=0)
    with pytest.raises(NoFit):
        fit_rgev(scores, n=1, r=1)


def test_threshold_below_the_summary_is_refused(rng):
    with pytest.raises(NoFit, match="only 250,000 are kept"):
        fit_gp(as_tail(rng.exponential(size=260_000)), threshold=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: fit_gp(np.append(x, np.nan), 2), "NaN"),
        (lambda x: fit_gp(x, np.nan), "finite number"),
        (lambda x: fit_rgev(np.append(x, np.nan), 100, 1), "NaN"),
        (lambda x: fit_rgev(x), "give the block size"),
        (lambda x: fit_rgev(x, 0, 1), "n must be a positive integer"),
        (lambda x: fit_rgev(x, 100, 1.5), "r must be a positive integer"),
        (lambda x: fit_rgev(x, 100, 1, blocks="sorted"), "'random' or 'file_order'"),
        (lambda x: fit_rgev(as_tail(x), 100, 1, blocks="file_order"), "positions"),
        (lambda x: fit_gp(x, 2).build_model(x * 2), "not the scores"),
    ],
)
def test_invalid_input_raises_input_error(normal, call, message):
    with pytest.raises(InputError, match=message):
        call(normal)


@given(st.lists(st.floats(0.001, 1000), min_size=10, max_size=60))
def test_every_fit_is_a_local_maximum(scores):
    try:
        fit = fit_gp(scores, threshold=0, grouped=False)
    except NoFit:
        return
    offsets = (
        1e-3 * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]]) * [fit.sigma_se, fit.xi_se]
    )
    sigma, xi = (offsets + np.array([fit.sigma, fit.xi])).T[:, :, None]
    logliks = stats.genpareto.logpdf(scores, xi, scale=sigma).sum(axis=1)
    assert logliks.argmax() == 0
    assert logliks[0] == pytest.approx(fit.loglik, abs=1e-6)
