import numpy as np
import pandas as pd
import pytest
from pytest import approx

from evtlib import InputError, cllr, fit_lr
from evtlib.lr.case.anchoring import Anchor, infer_references, list_schemes
from evtlib.lr.case.simulation import _draw_arrival_times, simulate_cases
from evtlib.lr.cross_validation import get_skip_reason, make_folds
from evtlib.lr.performance import compute_sampling_error
from evtlib.lr.robustness import compare_conditions, measure_database_mismatch
from evtlib.lr.selection import choose_method, compare_methods
from evtlib.lr.trials import SAMPLE_COLUMNS, SUBJECT_COLUMNS, THINNING_RESOLUTION, as_trials


def build_anonymous_trials(mated, nonmated):
    return as_trials({"score": mated}, {"score": nonmated})


def collect_subjects(sides):
    return {
        int(code) for rows in sides for column in rows.get_codes(SUBJECT_COLUMNS) for code in column
    }


def test_training_and_validation_subjects_are_disjoint(pairs, build_trials):
    folds = make_folds(build_trials(pairs()))
    assert len(folds.training) == 10
    for part, training in enumerate(folds.training):
        tested = collect_subjects(rows.take(rows.codes["part"] == part) for rows in folds.trials)
        assert len(tested) in (6, 12)
        assert collect_subjects(training) == set(range(24)) - tested


@pytest.mark.parametrize("ids", [True, False])
def test_comparison_invariant_to_row_order(pairs, build_trials, ids):
    rows = pairs(12).round(0)
    rows = rows if ids else rows[["score", "mated"]]
    first, second = (
        compare_methods(make_folds(build_trials(rows.sample(frac=1, random_state=state)))).to_json()
        for state in (1, 2)
    )
    assert first == second


def test_logistic_selected_for_linear_log_lr():
    rng = np.random.default_rng(0)
    comparison = compare_methods(
        make_folds(build_anonymous_trials(rng.normal(2, 1, 150), rng.normal(0, 1, 150)))
    )
    gaps = {each.method: each.validation - each.training for each in comparison.candidates}
    assert gaps["pav"] > gaps["logistic"] > 0
    assert choose_method(comparison).method == "logistic"
    choice = choose_method(comparison, "kde", "our procedure")
    assert (choice.method, choice.automatic, choice.overruled) == ("kde", "logistic", True)


def test_nonparametric_method_selected_for_bimodal_scores():
    rng = np.random.default_rng(0)
    mated = np.append(rng.normal(0, 1, 1000), rng.normal(6, 0.3, 2000))
    comparison = compare_methods(make_folds(build_anonymous_trials(mated, rng.normal(0, 1, 3000))))
    assert choose_method(comparison).method in ("pav", "kde")


def test_outliers_degrade_logistic_more_than_pav():
    rng = np.random.default_rng(0)
    folds = make_folds(build_anonymous_trials(rng.normal(5, 1, 2000), rng.normal(0, 1, 5000)))
    cllr_increase = {
        c.method: c.with_outliers - c.validation for c in compare_methods(folds).candidates
    }
    assert cllr_increase["logistic"] > 2 * cllr_increase["pav"] > 0


def test_method_without_fit_cannot_be_selected():
    comparison = compare_methods(
        make_folds(build_anonymous_trials(np.ones(40), np.linspace(-1, 0.5, 99)))
    )
    assert comparison.no_fit == ["gaussian", "kde"]
    with pytest.raises(InputError, match="does not fit"):
        choose_method(comparison, "kde")


@pytest.mark.parametrize(
    ("mated", "nonmated", "reason"),
    [
        ([], range(50), "too_few_mated"),
        (range(9), range(50), "too_few_mated"),
        (range(50), [], "too_few_nonmated"),
        ([1] * 50, [1] * 50, "no_fit"),
        (range(50), range(60, 99), "no_fit"),
        (range(5, 15), range(10), None),
    ],
)
def test_skip_reason(mated, nonmated, reason):
    assert (
        get_skip_reason(make_folds(build_anonymous_trials(list(mated), list(nonmated)))) == reason
    )


def test_calibration_needs_twenty_subjects(pairs, build_trials):
    assert get_skip_reason(make_folds(build_trials(pairs(19, 3)))) == "too_few_subjects"
    assert get_skip_reason(make_folds(build_trials(pairs(20, 3)))) is None


@pytest.mark.parametrize("shift", [0, 3])
def test_per_condition_gain_requires_shifted_conditions(pairs, build_trials, shift):
    rows = pairs()
    rows["condition"] = np.where(np.arange(len(rows)) % 2, "phone", "studio")
    rows.loc[:3, "condition"] = "rare"
    rows["score"] += shift * (rows["condition"] == "phone")
    result = compare_conditions(make_folds(build_trials(rows)), "logistic")
    assert ([row.label for row in result.each], result.left_pooled) == (["phone", "studio"], 1)
    assert (result.overall.own < 0.9 * result.overall.pooled) == result.has_gain == bool(shift)
    assert result.differ == bool(shift)
    assert list(result.to_frame()["label"]) == ["phone", "studio", ""]


@pytest.mark.parametrize("shift", [0, 2])
def test_mismatch_shows_a_shifted_database(pairs, build_trials, shift):
    other = pairs(seed=1)
    other["score"] += shift
    row = measure_database_mismatch(build_trials(pairs()), make_folds(build_trials(other))).methods[
        0
    ]
    assert (row.across > 1.2 * row.within) == row.has_loss == bool(shift)


def test_thinning_keeps_every_error_rate():
    rng = np.random.default_rng(0)
    full = build_anonymous_trials(rng.normal(3, 1, 150_000), rng.normal(0, 1, 300_000))
    thinned, thresholds = full.thin_rows(), np.linspace(-2, 5, 500)
    assert len(thinned.nonmated) < 50_000
    assert thinned.mated.count_below(thresholds) == approx(
        full.mated.count_below(thresholds), rel=1 / THINNING_RESOLUTION
    )
    above = [t.nonmated.total - t.nonmated.count_below(thresholds) for t in (thinned, full)]
    assert above[0] == approx(above[1], rel=1 / THINNING_RESOLUTION)
    assert cllr(*thinned) == approx(cllr(*full), rel=1 / THINNING_RESOLUTION)


def test_sampling_error_bounds_actual_error():
    rng = np.random.default_rng(0)
    mated, nonmated = rng.normal(2, 1, 2000), np.sort(rng.normal(0, 1, 200_000))
    model = fit_lr(mated, nonmated)
    exact, errors = cllr(model.log10_lr(mated), model.log10_lr(nonmated)), []
    for _ in range(30):
        kept = np.append(rng.choice(nonmated[:-2000], 1980, replace=False), nonmated[-2000:])
        weight = np.repeat([100, 1], [1980, 2000])
        trials = as_trials({"score": mated}, {"score": kept, "weight": weight})
        refit = fit_lr(*trials)
        log_lrs = [refit.log10_lr(rows.values) for rows in trials]
        sampled = cllr(*log_lrs, [rows.counts for rows in trials])
        errors.append(abs(sampled - exact) / compute_sampling_error(trials, log_lrs))
    assert 0.3 < max(errors) < 1


def test_schemes_select_their_scores(pairs, build_trials):
    trials = build_trials(pairs(5, 4))
    anchor = Anchor(0, 0)
    assert [len(rows) for rows in anchor.select_trials(trials, "suspect")] == [6, 4 * 16]
    assert [len(rows) for rows in anchor.select_trials(trials, "reference")] == [3, 16]


def test_reference_is_inferred_only_where_each_subject_has_one(pairs, build_trials):
    rows = pairs(5, 4)
    enrolled = rows[rows["ref_sample"].isin([f"take{n}" for n in range(0, 20, 4)])]
    for table, allowed in ((enrolled, ["suspect", "reference"]), (rows, ["suspect"])):
        assert (
            list_schemes(infer_references(build_trials(table.drop(columns="ref_sample"))))
            == allowed
        )


def test_simulated_questioned_sample_excluded_from_training(pairs, build_trials):
    own = Anchor(0, 0).select_trials(build_trials(pairs(3, 8)), "suspect").mated
    arrival = _draw_arrival_times(own, Anchor(0, 0), np.random.default_rng(0))
    samples, known = np.array(own.get_codes(SAMPLE_COLUMNS)), arrival <= np.sort(arrival)[9]
    assert (~np.isin(samples[:, ~known], samples[:, known])).any(axis=0).all()


def test_simulated_cases_favour_bayes_with_few_scores(pairs, build_trials):
    suspect, reference = simulate_cases(build_trials(pairs(12, 14)))
    assert (suspect.sizes[-1], reference.sizes[-1]) == (50, 10)
    for result in (suspect, reference):
        assert result.ml[1] > 2 * result.flat[1] > 2 * result.population[1]
    assert suspect.ml[-1] == approx(suspect.flat[-1], rel=0.05)
    assert simulate_cases(build_trials(pairs(30, 2))) == []


def test_asvspoof_bayes_beats_ml_until_50_scores(shared, build_trials):
    rows = pd.read_csv(shared / "data/asvspoof2019/bonafide_eval.csv.gz").astype({"mated": bool})
    results = simulate_cases(build_trials(rows))
    assert [result.scheme for result in results] == ["suspect", "reference"]
    for result in results:
        assert result.ml[1] > 5 * result.flat[1]
        assert result.population[1] < 0.85 * result.flat[1]
        assert result.ml[-1] == approx(result.flat[-1], rel=0.05)
