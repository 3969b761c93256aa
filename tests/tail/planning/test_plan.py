import numpy as np
import pytest
from scipy import stats

from evtlib import InputError, as_tail, estimate_fmr, plan_test_size, read_scores, simulate
from evtlib.tail.binomial import compute_counted_fmr
from evtlib.tail.planning.nonmated import NonmatedModel
from evtlib.tail.planning.simulator import is_passed
from evtlib.tail.sample import MatedSample

RNG = np.random.default_rng(6)
PILOT = RNG.standard_normal(10_000)


def test_rules_give_the_standards_example():
    plan = plan_test_size(1e-6)
    assert plan.rule_of_thirty.comparisons == 30_000_000
    assert plan.rule_of_three.comparisons == pytest.approx(3.69e6, rel=0.002)
    subjects = plan.rule_of_thirty.subjects
    assert (subjects - 1) * (subjects - 2) / 2 < 30e6 <= subjects * (subjects - 1) / 2
    assert plan.extrapolation is None


def test_rule_of_three_depends_on_confidence():
    size = plan_test_size(1e-4, confidence=0.99).rule_of_three.comparisons
    assert stats.binom.pmf(0, size, 1e-4) == pytest.approx(0.005, rel=0.001)


def draw_subjects(subject_count, rng, pair_variance=0.5, subject_variance=0.05):
    """Return all pairs of 2 samples each, with standard normal non-mated scores."""
    subjects = np.repeat(np.arange(subject_count), 2)
    ref, probe = (subjects[side] for side in np.nonzero(subjects[:, None] < subjects))
    own = rng.normal(0, np.sqrt(subject_variance), subject_count)
    pair = rng.normal(0, np.sqrt(pair_variance), (subject_count, subject_count))
    noise = rng.normal(0, np.sqrt(1 - pair_variance - 2 * subject_variance), len(ref))
    mated = MatedSample(rng.normal(6.5, 1, subject_count), None, np.arange(subject_count))
    return as_tail(own[ref] + own[probe] + pair[ref, probe] + noise, (ref, probe)), mated


@pytest.fixture(scope="module")
def pilot():
    return draw_subjects(150, np.random.default_rng(1))


def test_rule_of_three_passes_by_counting():
    size = plan_test_size(1e-4).rule_of_three.comparisons
    assert 0.99e-4 < compute_counted_fmr(as_tail(RNG.random(size)), [2]).upper[0] <= 1e-4


def test_pilots_correlations_are_recovered(pilot):
    model = NonmatedModel.from_pilot(estimate_fmr(pilot[0]), pilot[0])
    assert model.pair_correlation == pytest.approx(0.6, abs=0.1)
    assert model.subject_correlation == pytest.approx(0.05, abs=0.04)


def test_simulated_tails_have_the_pilots_rates_and_clusters(pilot):
    rng, model = (
        np.random.default_rng(2),
        NonmatedModel.from_pilot(estimate_fmr(pilot[0]), pilot[0]),
    )
    samples = [model.draw_sample(1000, 4, False, rng) for _ in range(10)]
    assert samples[0].total == samples[0].tally.counts.sum() == pytest.approx(1_998_000, rel=0.01)
    for rate in (1e-4, 1e-2):
        threshold = model.compute_threshold(rate)
        counts = [sample.tally.at_or_above(threshold) / sample.total for sample in samples]
        assert np.mean(counts) == pytest.approx(rate, rel=0.25)
    refitted = NonmatedModel.from_pilot(model.pilot, samples[0])
    assert -0.05 < refitted.pair_correlation - model.pair_correlation < 0.25  # unseen subjects


@pytest.mark.slow
def test_tests_of_the_planned_size_pass_and_much_smaller_ones_do_not(pilot):
    plan = plan_test_size(1e-4, pilot[0], mated=pilot[1], target_fnmr=0.15, runs=20)
    rng, subjects = np.random.default_rng(3), plan.extrapolation.subjects

    def measure_pass_rate(subject_count):
        tests = [draw_subjects(subject_count, rng) for _ in range(10)]
        return np.mean([is_passed(estimate_fmr(t), t, mated, 1e-4, 0.15) for t, mated in tests])

    assert measure_pass_rate(subjects) >= 0.8
    assert measure_pass_rate(subjects // 5) <= 0.5
    assert plan.extrapolation.comparisons == 4 * subjects * (subjects - 1) / 2
    assert plan.extrapolation.mated == subjects >= plan.fnmr_rule_of_three


@pytest.mark.parametrize(
    ("shift", "fnmr", "outcome"),
    [(-3, 0.05, "unattainable"), (0, 0.003, "pilot_too_small"), (-20, None, "unattainable")],
)
def test_no_size_is_given_unless_the_matcher_can_pass(pilot, shift, fnmr, outcome):
    plan = plan_test_size(1e-4, pilot[0], mated=pilot[1].scores + shift, target_fnmr=fnmr)
    assert (plan.outcome, plan.extrapolation) == (outcome, None)


@pytest.mark.slow
def test_more_samples_need_fewer_subjects_in_either_direction():
    frame = simulate.simulate_comparisons(40, 3).to_pandas()
    plan = plan_test_size(1e-5, read_scores(frame), samples=[2, 3, 6], runs=5)
    few, many = (row.size for row in plan.alternatives)
    assert (few.samples, many.samples) == (2, 6)
    assert few.subjects > plan.extrapolation.subjects > many.subjects
    distances = plan_test_size(1e-5, read_scores(frame.eval("score = -score")), samples=[], runs=5)
    assert distances.extrapolation == plan.extrapolation
    assert distances.recommended.threshold == -plan.recommended.threshold


def test_integer_pilot_plans_integer_thresholds():
    plan = plan_test_size(1e-5, np.rint(10 * PILOT), runs=3)
    thresholds = [row.threshold for row in plan.simulated if row.threshold]
    assert thresholds and thresholds == pytest.approx(np.rint(thresholds))


def test_refused_pilot_gives_only_counting_rules():
    plan = plan_test_size(1e-6, PILOT[:20])
    assert (plan.refusal, plan.outcome, plan.simulated) == ("too_few_scores", "not_simulated", [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(({"target": target}, "target FMR") for target in (0, 1, -1e-6, float("nan"))),
        ({"target": 1e-4, "target_fnmr": 5}, "target FNMR"),
        ({"target": 1e-4, "target_fnmr": 0.05, "pilot": PILOT}, "needs mated scores"),
        ({"target": 1e-4, "samples": [1]}, "between 2 and"),
        ({"target": 1e-4, "samples": [3], "pilot": PILOT}, "subject ids"),
    ],
)
def test_invalid_arguments_raise_input_error(arguments, message):
    with pytest.raises(InputError, match=message):
        plan_test_size(**arguments)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("[plan]\ntarget = 1e-4\nruns = 10\nsamples = [5]", "subjects for a 90% chance"),
        ("[plan]\ntarget = 1e-4\ntarget_fnmr = 0.001", "The pilot is too small"),
    ],
)
def test_report_states_the_outcome(run_notebooks, settings, expected):
    report = run_notebooks(simulate.simulate_comparisons(40, 3).to_pandas(), settings, job="plan")
    assert expected in report.results["headline_text"]
    assert expected in report.first_page
    assert report.results["verdict"] is None
