from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats

from evtlib import fit_rgev
from evtlib.tail.blocks import Blocks, cut_blocks, sample_permutation_prefix
from evtlib.tail.sample import as_tail


@given(st.integers(1, 3000), st.integers(0, 2**40))
def test_permutation_prefix_is_stable(total, seed):
    indices = sample_permutation_prefix(total, total, seed)
    assert_array_equal(np.sort(indices), np.arange(total))
    assert_array_equal(sample_permutation_prefix(total // 2, total, seed), indices[: total // 2])


@pytest.mark.parametrize(("total", "m"), [(10**6, 1000), (999**2, 1000), (10**9, 2000)])
def test_block_assignment_is_uniform(total, m):
    counts = np.bincount(sample_permutation_prefix(5 * m, total, seed=1) % m, minlength=m)
    assert 0.001 < stats.chisquare(counts).pvalue < 0.999


def test_every_score_is_assigned_once():
    scores = np.arange(1003.0)
    blocks = cut_blocks(scores, n=10, r=11)
    assert blocks.size == 10.03
    assert_array_equal(np.sort(blocks.largest[~np.isnan(blocks.largest)]), scores)


def test_assignment_depends_on_seed(normal):
    assert fit_rgev(normal, 100, 2, seed=5) == fit_rgev(np.sort(normal), 100, 2, seed=5)
    assert fit_rgev(normal, 100, 2, seed=5).xi != fit_rgev(normal, 100, 2, seed=6).xi


def test_file_order_cuts_consecutive_blocks(normal, tail):
    expected = -np.sort(-normal.reshape(-1, 100))[:, :3]
    permuted = replace(tail, position=np.argsort(-normal))
    for scores in normal, permuted:
        assert_array_equal(cut_blocks(scores, 100, 3, blocks="file_order").largest, expected)


def build_visit_sample(totals):
    """Scores whose integer part is their visit."""
    visit = np.repeat(np.arange(len(totals)), totals)
    tail = as_tail(visit + np.random.default_rng(1).random(len(visit)))
    return replace(tail, visit=tail.top.astype(int), visit_totals=np.array(totals))


def test_blocks_do_not_mix_visits():
    blocks = cut_blocks(build_visit_sample([1000, 550, 300]), n=100, r=100)
    visits = blocks.largest.astype(int)
    assert blocks.assignment == "within_visits"
    assert (visits == visits[:, :1]).all()
    assert np.bincount(visits[:, 0]).tolist() == [10, 5, 3]


def test_small_visit_is_merged():
    tail = build_visit_sample([0, 1000, 7])
    blocks = cut_blocks(tail, n=100, r=7)
    assert len(blocks.largest) == 10
    assert np.isin(tail.top[:7], blocks.largest).all()


@pytest.mark.parametrize("step", [0, 0.25])
def test_censored_blocks_give_same_parameters(rng, step):
    scores = -np.log(100 * rng.exponential(size=200_000))  # standard Gumbel maxima at n = 100
    tail = as_tail(np.rint(scores / step) * step if step else scores)
    fit = fit_rgev(replace(tail, top=tail.top[tail.top >= -0.5]), n=100, r=3)
    assert fit.censored > fit.m / 2
    errors = [fit.mu / fit.mu_se, (fit.sigma - 1) / fit.sigma_se, fit.xi / fit.xi_se]
    assert np.abs(errors).max() < 3


def test_given_blocks_may_be_ragged_and_unsorted(largest):
    table = largest(60, 4, 0.1)
    table[::3, 2:] = np.nan
    fit = fit_rgev(Blocks.of([row[~np.isnan(row)][::-1] for row in table]))
    t = 1 + fit.xi * (table - fit.mu) / fit.sigma
    loglik = np.nansum(-np.log(fit.sigma) - (1 / fit.xi + 1) * np.log(t))
    assert fit.loglik == pytest.approx(loglik - (np.nanmin(t, axis=1) ** (-1 / fit.xi)).sum())
    assert fit == fit_rgev(Blocks.of(table))
    assert fit_rgev(table.ravel(), n=4, r=4, blocks="file_order").xi == fit.xi
