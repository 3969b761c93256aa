"""The fits against 50-digit solutions on the data of Coles (2001), which R's packages confirm."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from evtlib import fit_gp, fit_rgev
from evtlib.tail.blocks import Blocks
from evtlib.tail.intervals import profile_intervals, return_level


@pytest.fixture(scope="module")
def directory(shared):
    return shared / "reference" / "extremes"


@pytest.fixture(scope="module")
def cases(directory):
    return json.loads((directory / "expected.json").read_text())["cases"]


def read_columns(path):
    return np.genfromtxt(path, delimiter=",", skip_header=1, ndmin=2)


def assert_matches_reference(fit, data, period, reference):
    names = {"loc": "mu", "scale": "sigma", "shape": "xi"}
    for reference_values, value in reference["mle"].items():
        assert getattr(fit, names[reference_values]) == pytest.approx(value, rel=1e-6)
        se = getattr(fit, f"{names[reference_values]}_se")
        assert se == pytest.approx(reference["se"][reference_values], rel=1e-4)
    assert -fit.loglik == pytest.approx(reference["nll"], abs=1e-8)
    assert_allclose(fit.covariance, reference["cov"], rtol=1e-3)
    limits = reference["profile_ci95"]
    assert_allclose(profile_intervals(fit, data).xi, limits["shape"], rtol=1e-5)
    level = return_level(fit, data, period)
    assert level.level == pytest.approx(reference["return_level_100"], rel=1e-6)
    assert_allclose(level.interval, limits["return_level_100"], rtol=1e-5)


def test_gp_on_rain(directory, cases):
    rain = read_columns(directory / "rain.csv")[:, 0]
    assert_matches_reference(
        fit_gp(rain, threshold=30), rain, 100 * 365, cases["rain_u30"]["reference"]
    )


def test_gp_on_dow_jones(directory, cases):
    returns = 100 * np.diff(np.log(read_columns(directory / "dowjones.csv")[:, 1]))
    assert_matches_reference(
        fit_gp(returns, threshold=2), returns, 100 * 250, cases["dowjones_u2"]["reference"]
    )


def test_gev_on_port_pirie(directory, cases):
    levels = read_columns(directory / "portpirie.csv")[:, 1]
    assert_matches_reference(
        fit_rgev(levels, n=1, r=1), levels, 100, cases["portpirie_gev"]["reference"]
    )


@pytest.mark.parametrize("case", ["venice_r1", "venice_r5", "venice_r10", "venice_r10_no1935"])
def test_rgev_on_venice(directory, cases, case):
    table = read_columns(directory / "venice.csv")
    rows = table[table[:, 0] != 1935, 1:] if case.endswith("no1935") else table[:, 1:]
    r, reference = cases[case]["r"], cases[case]["reference"]
    blocks = Blocks.of(rows)
    assert_matches_reference(fit_rgev(blocks, r=r), blocks, 100, reference)
    fit = fit_rgev(rows.ravel(), n=10, r=r, blocks="file_order")
    assert_matches_reference(fit, rows.ravel(), 1 / (1 - 0.99 ** (1 / fit.block_size)), reference)
