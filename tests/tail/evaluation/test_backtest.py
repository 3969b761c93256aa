import numpy as np
import pytest

from evtlib.tail.evaluation.backtest import draw_subsample, run_backtest
from evtlib.tail.sample import as_tail

SCORES = np.random.default_rng(4).gamma(4, size=400_000)


def test_subsample_fraction_is_uniform():
    subsample = draw_subsample(as_tail(SCORES), 0.1, seed=1)
    assert np.isin(subsample.top, SCORES).all()
    levels = np.quantile(SCORES, [0, 0.2, 0.6, 0.9])
    fractions = subsample.tally.at_or_above(levels) / as_tail(SCORES).tally.at_or_above(levels)
    assert fractions == pytest.approx(0.1, rel=0.05)


def test_tenth_is_checked_against_the_whole_sets_counts():
    result = run_backtest(as_tail(SCORES))
    assert result.share == 0.1
    assert [check.false_matches for check in result.checks] == [100, 30, 10]
    assert all(
        check.whole_fmr <= check.part_upper < 10 * check.whole_fmr for check in result.checks
    )


def test_backtest_fails_if_subsample_misses_cluster():
    spiked = as_tail(np.append(SCORES[:100_000], 40 + np.arange(10)))
    missed = next(seed for seed in range(20) if draw_subsample(spiked, 0.1, seed).top[0] < 40)
    result = run_backtest(spiked, seed=missed)
    assert not result.checks[-1].holds


def test_fifth_is_taken_where_a_tenth_is_too_few():
    assert run_backtest(as_tail(SCORES[:7000])).share == 0.2
    assert run_backtest(as_tail(SCORES[:2000])) is None
