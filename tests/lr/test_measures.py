import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import isotonic_regression
from scipy.special import ndtr

from evtlib import InputError, cllr, cllr_min
from evtlib.lr import measures
from evtlib.lr.performance import measure, measure_discrimination
from evtlib.lr.trials import as_trials


def compute_reference_cllr_min(mated, nonmated):
    """PAV over every distinct score, without the coarse pass."""
    values, index = np.unique(np.append(mated, nonmated), return_inverse=True)
    first = np.bincount(index[: len(mated)], minlength=len(values)) / len(mated)
    second = np.bincount(index[len(mated) :], minlength=len(values)) / len(nonmated)
    p = isotonic_regression(first / (first + second), weights=first + second).x[index]
    return -(np.log2(p[: len(mated)]).mean() + np.log2(1 - p[len(mated) :]).mean()) / 2


@given(
    seed=st.integers(0, 999),
    sizes=st.tuples(*[st.sampled_from([1, 7, 2401, 20_000])] * 2),
    gap=st.sampled_from([-1, 0, 2, 6, 20]),
    digits=st.sampled_from([0, 2, 12]),
    infinite=st.booleans(),
)
def test_cllr_min_matches_unoptimised_pav(seed, sizes, gap, digits, infinite):
    rng = np.random.default_rng(seed)
    mated, nonmated = rng.normal(gap, 2, sizes[0]), rng.normal(0, 1, sizes[1])
    mated, nonmated = (
        np.where(infinite & (np.abs(side) > 3), np.copysign(np.inf, side), side.round(digits))
        for side in (mated, nonmated)
    )
    assert cllr_min(mated, nonmated) == approx(
        compute_reference_cllr_min(mated, nonmated), abs=1e-12
    )


def test_cllr_known_values():
    assert cllr([0, 0], [0]) == approx(1)
    assert cllr([np.inf], [-np.inf]) == 0
    assert cllr([-np.inf], [0]) == np.inf
    assert cllr([-1000], [-1000]) == approx(500 * np.log2(10))
    assert cllr([1, -1], [0], ([3, 1], None)) == approx(cllr([1, 1, 1, -1], [0]))


@pytest.mark.parametrize("function", [cllr, cllr_min, measures.eer, measures.bayes_decision])
def test_measures_reject_nan(function):
    with pytest.raises(InputError, match="NaN"):
        function([1, np.nan], [0])


def test_lr_of_one_is_not_misleading():
    assert measures.misleading_evidence([-1, 0, 1, 2], [-1, 0, 0, 0, 3]) == approx((0.25, 0.2))


def test_bayes_threshold_depends_on_costs():
    decision = measures.bayes_decision([0.5, 2], [-1, 0.7, 1.2, 0], 0.2, 5, 2)
    assert decision == approx((1, 0.4 / 2 + 4 / 4, 0.4 / 2, 0.4))


@pytest.mark.slow
def test_intervals_resample_subjects(monkeypatch):
    monkeypatch.setattr("evtlib.lr.performance.RESAMPLE_COUNT", 60)
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(25), 40)
    truth, covered = ndtr(-2 / np.hypot(1.5, 0.5)), {"subjects": 0, "rows": 0}
    for _ in range(20):
        mated = {"score": rng.normal(2, 1.5, 25)[subject] + rng.normal(0, 0.5, 1000)}
        nonmated = {"score": rng.normal(-2, 1, 1000)}
        for unit, ids in (("subjects", {"ref_subject": subject}), ("rows", {})):
            rate = measure(as_trials(mated | ids, nonmated | ids)).misleading_mated
            covered[unit] += rate.lower <= truth <= rate.upper
    assert covered["subjects"] >= 16 > 12 >= covered["rows"]


def test_zero_errors_get_binomial_upper_limit():
    trials = as_trials({"score": np.linspace(1, 2, 100)}, {"score": -np.linspace(1, 2, 1000)})
    assert measure(trials).misleading_nonmated.upper == approx(0.00368, abs=1e-5)
    assert measure_discrimination(trials).eer.upper == approx(0.0362, abs=1e-4)
