import numpy as np
import pytest

from evtlib.tail.sample import as_tail


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def normal():
    return np.random.default_rng(1).standard_normal(100_000)


@pytest.fixture(scope="session")
def tail(normal):
    return as_tail(normal)


@pytest.fixture
def excesses(rng):
    """GP excesses of scale 1."""
    return lambda size, xi: np.expm1(xi * rng.exponential(size=size)) / xi


@pytest.fixture
def largest(rng):
    """The r largest scores of m blocks under a standard rGEV, from Poisson arrival times."""

    def draw(m, r, xi):
        return np.expm1(-xi * np.log(rng.exponential(size=(m, r)).cumsum(axis=1))) / xi

    return draw
