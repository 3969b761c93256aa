import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize

import evtlib
from evtlib.lr.fusion import fit_fusion


def simulate_classes(size, seed=0):
    """Two correlated systems, whose true ln LR is 2 a + b - 3.5."""
    rng, covariance = np.random.default_rng(seed), [[1, 0.5], [0.5, 1]]
    return [rng.multivariate_normal(mean, covariance, size) for mean in ([2.5, 2], [0, 0])]


def test_weights_recover_the_true_log_lr():
    fusion = fit_fusion(*simulate_classes(250_000))  # above the warm start and the cache
    assert [*fusion.weights, fusion.offset] == approx([2, 1, -3.5], abs=0.02)


def test_weights_minimise_cllr_as_a_general_optimiser_does():
    mated, nonmated = simulate_classes(300)
    nonmated = np.vstack([nonmated, nonmated[:50] * 9])

    def compute_cost(x):
        return evtlib.cllr(*((rows @ x[:2] + x[2]) / np.log(10) for rows in (mated, nonmated)))

    fusion = fit_fusion(mated, nonmated)
    expected = minimize(compute_cost, np.zeros(3), tol=1e-9).x
    assert [*fusion.weights, fusion.offset] == approx(expected, abs=1e-4)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from([1e-6, -1, 3, -1e6]), st.floats(-1e3, 1e3), st.integers(0, 99))
def test_fused_scores_do_not_depend_on_unit_or_direction(factor, shift, seed):
    classes = simulate_classes(80, seed)
    rescaled = [np.add(rows, [shift, 0]) * [factor, 1] for rows in classes]
    fused = fit_fusion(*rescaled).fuse_scores(rescaled[0])
    assert fused == approx(fit_fusion(*classes).fuse_scores(classes[0]), abs=1e-5)


def test_row_weights_equal_repeated_rows():
    mated, nonmated = simulate_classes(60)
    counts = np.arange(60) % 4 + 1
    weighted = fit_fusion(mated, nonmated, weights=(None, counts))
    assert weighted.weights == approx(fit_fusion(mated, nonmated.repeat(counts, 0)).weights)


def test_duplicate_system_adds_nothing():
    classes = simulate_classes(200)
    doubled = [rows[:, [0, 1, 0]] for rows in classes]
    fused = fit_fusion(*doubled).fuse_scores(doubled[1])
    assert fused == approx(fit_fusion(*classes).fuse_scores(classes[1]), abs=1e-5)


def test_separated_classes_get_finite_weights():
    mated, nonmated = simulate_classes(50)
    fusion = fit_fusion(mated + 20, nonmated)
    assert fusion.softened
    assert np.median(fusion.fuse_scores(mated + 20)) == approx(np.log(101), abs=0.5)


@pytest.mark.parametrize(
    ("mated", "error", "message"),
    [
        ([[1, np.nan], [2, 3]], evtlib.InputError, "system 2 must lie between"),
        ([[1, 5], [2, 5]], evtlib.NoFit, "system 2 are equal"),
        ([1, 2], evtlib.InputError, "a column for each system"),
        ([[1, 2]], evtlib.NoFit, "at least two mated"),
    ],
)
def test_invalid_scores_are_refused(mated, error, message):
    with pytest.raises(error, match=message):
        fit_fusion(mated, [[0, 5], [1, 5]])


def test_weights_are_fitted_without_the_validation_subjects(pairs):
    """Forty systems of pure noise fit the training set well, and must not validate."""
    rows = pairs(20, 3)
    noise = np.random.default_rng(0).normal(size=(len(rows), 40))
    systems = evtlib.as_system_scores(rows, noise, list(map(str, range(40))))
    assert evtlib.cllr_min(*systems.fuse_trials(systems.fit_weights())) < 0.75
    assert evtlib.cllr(*evtlib.predict_lrs(evtlib.make_fusion_folds(systems), "logistic")) > 1
