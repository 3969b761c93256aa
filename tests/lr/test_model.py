import json
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import logsumexp

from evtlib import InputError, NoFit, cllr, fit_lr, load_lr
from evtlib.lr.calibrators.gaussian import fit_population_prior
from evtlib.lr.calibrators.table import CALIBRATORS
from evtlib.lr.weighted_sample import Moments

every_method = pytest.mark.parametrize("method", CALIBRATORS)
RNG = np.random.default_rng(1)
MATED, NONMATED = RNG.normal(3, 1.6, 200), RNG.normal(0, 1, 2000)
GRID = np.linspace(-8, 12, 401)
scores = st.lists(st.floats(-50, 50) | st.integers(-3, 3), min_size=2, max_size=30)


@every_method
@given(mated=scores, nonmated=scores, shift=st.sampled_from([0, 2, 200]))
def test_model_is_finite_monotone_and_bounded(method, mated, nonmated, shift):
    with suppress(NoFit):
        model = fit_lr(np.add(mated, shift), nonmated, method)
        queries = np.sort([-np.inf, -1e300, *np.linspace(-60, 260, 999), *nonmated, 1e300, np.inf])
        log_lrs = model.log10_lr(queries)
        assert (np.diff(log_lrs) >= 0).all()
        assert -np.log10(len(mated) + 1) <= log_lrs[0] <= log_lrs[-1] <= np.log10(len(nonmated) + 1)


@every_method
@pytest.mark.parametrize("digits", [0, 9])
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e4), (-1, 5)])
def test_model_invariant_to_scale_order_and_direction(method, digits, scale, shift):
    mated, nonmated = MATED.round(digits), NONMATED.round(digits)
    direction = "similarity" if scale > 0 else "distance"
    transformed = [RNG.permutation(values) * scale + shift for values in (mated, nonmated)]
    model = fit_lr(*transformed, method, direction=direction)
    expected = fit_lr(mated, nonmated, method).log10_lr(GRID)
    assert model.log10_lr(GRID * scale + shift) == approx(expected, abs=1e-6)


@every_method
def test_weights_equal_repeated_scores(method):
    (mated, first), (nonmated, second) = (
        np.unique(values.round(1), return_counts=True) for values in (MATED, NONMATED)
    )
    model = fit_lr(mated[::-1], nonmated, method, weights=(first[::-1], second))
    repeated = fit_lr(MATED.round(1), NONMATED.round(1), method)
    assert model.log10_lr(GRID) == approx(repeated.log10_lr(GRID), abs=1e-9)


@every_method
def test_true_lr_is_recovered(method):
    model = fit_lr(RNG.normal(2, 1, 60_000), RNG.normal(0, 1, 60_000), method)
    queries = np.linspace(-0.5, 2.5, 7)
    assert model.log10_lr(queries) == approx((2 * queries - 2) / np.log(10), abs=0.1)


@every_method
@pytest.mark.parametrize("count", [3, 200])
def test_undeclared_distances_raise_no_fit(method, count):
    with pytest.raises(NoFit, match='direction="distance"'):
        fit_lr(-MATED[:count], -NONMATED, method)


@every_method
def test_scores_without_information_give_lrs_near_one(method):
    model = fit_lr(NONMATED[:1000], NONMATED[1000:], method)
    assert np.abs(model.log10_lr(GRID)).max() < 0.5


@every_method
@pytest.mark.parametrize("count", [2, 3, 100])
def test_separated_classes_give_a_useful_model(method, count):
    model = fit_lr(8 + MATED[:count] / 3, NONMATED, method)
    assert method != "logistic" or model.raw.softened
    assert model.log10_lr(-1) < -0.4
    assert model.log10_lr(9.5) > 2.5


@every_method
def test_zero_variance_fits_or_raises_no_fit(method):
    if method in ("gaussian", "kde"):
        with pytest.raises(NoFit, match="all mated scores are equal"):
            fit_lr([4.1] * 3, NONMATED, method)
    else:
        assert fit_lr([4.1] * 3, NONMATED, method).log10_lr(4.1) > 1
        assert fit_lr([1] * 9, [0] * 9, method).log10_lr(0) < 0
    with pytest.raises(NoFit, match="all scores are equal"):
        fit_lr([0.1] * 3, [0.1] * 3, method)
    with pytest.raises(NoFit, match="all scores are equal"):
        fit_lr([0.1] * 3, [0.1] * 3, "bayes", population=MATED.reshape(10, -1))


@pytest.mark.parametrize("outlier", [1e3, 1e6, 1e9])
def test_extreme_outlier_keeps_logistic_slope_or_raises(outlier):
    expected = fit_lr(MATED, NONMATED).raw.slope
    assert fit_lr([*MATED, outlier], NONMATED).raw.slope == approx(expected, rel=0.01)
    with pytest.raises(NoFit, match="outlying"):
        fit_lr([*MATED, -outlier], NONMATED)


def test_pav_ramps_to_bound_above_highest_nonmated_score():
    model = fit_lr(MATED, NONMATED, "pav")
    edge, first_beyond = NONMATED.max(), MATED[NONMATED.max() < MATED].min()
    assert model.log10_lr(first_beyond) < model.log10_lr(edge) + 0.1 < model.bounds[1]


def test_large_logistic_fit_is_at_its_optimum():
    mated, nonmated = RNG.normal(3, 2, 30_000), RNG.standard_t(5, 70_000)
    line = fit_lr(mated, nonmated).raw
    for power in (0, 1):
        mated_gradient = np.mean(mated**power / (1 + 10 ** line.log10_lr(mated)))
        assert mated_gradient == approx(
            np.mean(nonmated**power / (1 + 10 ** -line.log10_lr(nonmated)))
        )


def test_binned_kde_matches_exact_density_in_tails():
    nonmated = RNG.normal(size=30_000)
    kernels = fit_lr(MATED, nonmated, "kde").raw.nonmated
    assert len(kernels.centres) < 1000
    queries = np.linspace(-6, 6, 5001)
    z = (queries[::100, None] - nonmated) / kernels.bandwidth
    exact = logsumexp(-(z**2) / 2, axis=1) - np.log(30_000 * kernels.bandwidth * (2 * np.pi) ** 0.5)
    assert kernels.log_density(queries[::100]) == approx(exact, rel=1e-3, abs=0.01)
    assert kernels.log_density(queries)[::100] == approx(exact, rel=1e-3, abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1, np.nan, 3], [0, 1]), {}, "NaN or infinity: found 1, the first at index 1"),
        (([1, 2], [0, np.inf]), {}, "non-mated values must have no NaN or infinity"),
        (([], [0, 1]), {}, "at least one value"),
        ((["a", "b"], [0, 1]), {}, "must be numbers"),
        (([1, 1e200], [0, 1]), {}, "1e100"),
        ((MATED, NONMATED, "svm"), {}, "unknown method"),
        ((MATED, NONMATED), {"population": [MATED]}, 'method="bayes" only'),
        ((MATED, NONMATED, "bayes"), {"population": [[1, np.nan]]}, r"population\[0\]"),
        ((MATED, NONMATED, "bayes"), {"population": MATED}, "flat array"),
        ((MATED, NONMATED, "kde"), {"bandwidths": (0, 1)}, "two positive numbers"),
        (([1, 2], [0, 1]), {"weights": ([1, -1], None)}, "positive, finite weight"),
    ],
)
def test_invalid_input_error_names_cause(arguments, options, message):
    with pytest.raises(InputError, match=message):
        fit_lr(*arguments, **options)


def test_log10_lr_preserves_shape_and_rejects_nan():
    model = fit_lr(MATED, NONMATED)
    assert isinstance(model.log10_lr(1), float)
    assert model.log10_lr(np.ones((2, 3))).shape == (2, 3)
    for apply in (model.log10_lr, model.raw_log10_lr):
        with pytest.raises(InputError, match="index 1"):
            apply([0, np.nan])


@every_method
def test_save_load_round_trip(method, tmp_path):
    model = fit_lr(-MATED, -NONMATED, method, direction="distance")
    model.save(tmp_path / "model.json")
    loaded = load_lr(tmp_path / "model.json")
    assert (loaded.log10_lr(-GRID) == model.log10_lr(-GRID)).all()
    assert (loaded.raw_log10_lr(-GRID) == model.raw_log10_lr(-GRID)).all()


def test_load_rejects_corrupt_model(tmp_path):
    saved = json.loads(fit_lr(MATED, NONMATED).to_json())
    saved["safe"]["levels"].reverse()
    for text, message in [(json.dumps(saved), "damaged"), ("{}", "method"), ("x", "not a saved")]:
        (tmp_path / "model.json").write_text(text)
        with pytest.raises(InputError, match=message):
            load_lr(tmp_path / "model.json")


def test_population_prior_recovers_its_parameters():
    variance = 1 / RNG.gamma(12, 1 / 22, 20_000)
    means = RNG.normal(5, np.sqrt(variance / 4))
    draws = RNG.normal(means, np.sqrt(variance), (6, 20_000))
    prior = fit_population_prior(Moments(np.full(20_000, 6), draws.mean(0), draws.var(0)))
    assert (prior.mean, prior.kappa, prior.a, prior.b) == approx((5, 4, 12, 22), rel=0.15)


def compute_cllr_from_three_scores(mated, nonmated):
    """Mean Cllr over the subjects: flat and population prior, each raw and default."""
    rng, costs = np.random.default_rng(0), []
    for subject in [*range(len(mated))] * 3:
        own, others = rng.permutation(mated[subject]), rng.permutation(nonmated[subject])
        for population in (None, mated[:subject] + mated[subject + 1 :]):
            model = fit_lr(own[:3], others[::2], "bayes", population=population)
            costs += [
                cllr(f(own[3:]), f(others[1::2])) for f in (model.raw_log10_lr, model.log10_lr)
            ]
    return np.reshape(costs, (-1, 2, 2)).mean(axis=0)


def test_population_prior_lowers_cllr_on_simulated_subjects():
    mated = [RNG.normal(level, 1, 60) for level in RNG.normal(4, 0.5, 30)]
    flat, learnt = compute_cllr_from_three_scores(mated, RNG.normal(size=(30, 600)))
    assert (learnt < 0.85 * flat).all()
    assert flat[1] < 0.35


def test_population_prior_gains_15_percent_on_real_speakers(shared):
    rows = pd.read_csv(shared / "data/asvspoof2019/bonafide_eval.csv.gz")
    sides = [rows[rows["mated"] == label].groupby("ref_subject")["score"] for label in (1, 0)]
    flat, learnt = compute_cllr_from_three_scores(
        *([s.to_numpy() for _, s in values] for values in sides)
    )
    assert (learnt < 0.85 * flat).all()
    assert learnt[1] < 0.85 * flat[0]  # the bounded default beats even the unbounded flat prior
    assert flat[1] < 0.3
