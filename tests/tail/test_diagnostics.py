import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from evtlib import fit_gp, fit_rgev
from evtlib.tail.blocks import Blocks
from evtlib.tail.diagnostics import Diagnostics, diagnose
from evtlib.tail.goodness_of_fit import check_goodness_of_fit
from evtlib.tail.gp import build_gp_model
from evtlib.tail.rgev import build_rgev_model


def measure_rejection_rate(draw, runs=150):
    return np.mean([not check_goodness_of_fit(draw()).fit for _ in range(runs)])


def test_false_rejection_rate_is_low(excesses, largest):
    assert measure_rejection_rate(lambda: build_gp_model(excesses(1000, -0.1), 0)) < 0.08
    assert (
        measure_rejection_rate(lambda: build_gp_model(np.ceil(3 * excesses(1000, -0.1)), 0)) < 0.08
    )
    assert (
        measure_rejection_rate(
            lambda: build_rgev_model(Blocks(largest(300, 3, -0.1), 1, 1, "given"))
        )
        < 0.08
    )


def test_misspecified_models_are_rejected(rng, excesses):
    assert measure_rejection_rate(lambda: build_gp_model(rng.lognormal(size=1000), 0), 60) > 0.75
    cluster = rng.normal(5.3, 0.5, 30)
    assert (
        measure_rejection_rate(
            lambda: build_gp_model(np.append(excesses(2000, -0.1), cluster), 0), 60
        )
        > 0.75
    )


def test_outliers_rejected_only_at_top_ranks():
    scores = stats.genpareto.ppf(np.arange(1, 2001) / 2001, -0.1)
    assert check_goodness_of_fit(build_gp_model(np.append(scores, [2, 2.1, 2.2]), 0)).fit
    fitness = check_goodness_of_fit(build_gp_model(np.append(scores, [8, 8.5, 9]), 0))
    assert (fitness.fit, fitness.side, fitness.rank, fitness.score) == (False, "higher", 3, 8)


@pytest.mark.parametrize("decimals", [1, 12])
@pytest.mark.parametrize("threshold", [0, 1, 2.5])
def test_goodness_of_fit_agrees_with_qq_band(normal, decimals, threshold):
    scores = normal.round(decimals)
    result = diagnose(fit_gp(scores, threshold), scores)
    plot = result.quantile
    outside = (plot.observed < plot.lower) | (plot.observed > plot.upper)
    assert outside[: result.fitness.checked].sum() == result.fitness.outside
    assert result.fitness.fit == (result.fitness.outside == 0)
    assert result.fitness.fit == (threshold == 2.5)


def test_plot_data_match_scipy(largest):
    maxima = largest(400, 1, -0.1)[:, 0]
    fit = fit_rgev(maxima, n=1, r=1)
    distribution, result = stats.genextreme(-fit.xi, fit.mu, fit.sigma), diagnose(fit, maxima)
    rank, levels = result.quantile.rank, result.return_level
    assert_allclose(result.quantile.observed, np.sort(maxima)[-rank])
    assert_allclose(result.quantile.model, distribution.isf(rank / 401), atol=1e-9)
    assert_allclose(result.probability.model, distribution.cdf(result.quantile.observed))
    assert_allclose(result.probability.empirical, 1 - rank / 401)
    assert_allclose(levels.level, distribution.isf(1 / levels.period), atol=1e-9)
    assert_allclose(levels.observed_period, 401 / rank)
    assert (levels.lower < levels.level).all() and (levels.level < levels.upper).all()
    assert_allclose(result.density.model, distribution.pdf(result.density.scores), atol=1e-3)


@pytest.mark.parametrize("decimals", [1, 12])
def test_diagnostics_size_and_json_round_trip(normal, decimals):
    scores = normal.round(decimals)
    for fit in fit_gp(scores, 1.5), fit_rgev(scores, 50, 2):
        result = diagnose(fit, scores)
        assert len(result.quantile.rank) <= 200
        assert result.quantile.observed[0] == scores.max()
        assert result.density.observed @ np.diff(result.density.edges) == pytest.approx(1)
        assert "null" not in result.to_json()
        assert Diagnostics.from_json(result.to_json()).to_json() == result.to_json()
