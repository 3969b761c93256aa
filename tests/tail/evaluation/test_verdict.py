import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import evtlib
from evtlib.settings.profile import Limit
from evtlib.tail.sample import MatedSample

RNG = np.random.default_rng(5)
NONMATED = RNG.standard_normal(60_000)
TAIL = evtlib.as_tail(NONMATED)
CLAIM = evtlib.estimate_fmr(TAIL)


def simulate_mated(mean, sd=1.0, size=2000):
    return MatedSample(stats.norm.ppf((np.arange(size) + 0.5) / size, mean, sd))


def judge(mated, fmr, fnmr=None, thresholds=()):
    table = evtlib.compute_operating_points(CLAIM, TAIL, mated, thresholds, [fmr], fmr)
    return evtlib.judge_requirements(table, fnmr)


def test_no_requirement_gives_no_verdict():
    assert evtlib.judge_requirements(evtlib.compute_operating_points(CLAIM, TAIL)) is None


@pytest.mark.parametrize(
    ("fmr", "fnmr", "expected"),
    [
        (1e-2, None, "PASS"),
        (1e-2, 0.05, "PASS"),
        (1e-4, 0.05, "FAIL"),
        (1e-2, 0.01, "FAIL"),
        (stats.norm.sf(3), 0.05, "NOT SHOWN"),
        (1e-2, stats.norm.cdf(-2), "NOT SHOWN"),
        (1e-4, stats.norm.cdf(-2), "FAIL"),
    ],
)
def test_given_threshold_is_judged_against_the_true_rates(fmr, fnmr, expected):
    """At the threshold 3 the true FMR is 1.35e-3 and the true FNMR is 2.3%."""
    verdict = judge(simulate_mated(5), fmr, fnmr, thresholds=[3.0])
    assert (verdict.result, verdict.threshold_source) == (expected, "given")


@pytest.mark.parametrize(("fmr", "basis"), [(1e-2, "counted"), (1e-5, "extrapolated")])
def test_basis_says_whether_counting_alone_passes(fmr, basis):
    verdict = judge(simulate_mated(7), fmr)
    assert (verdict.result, verdict.threshold_source, verdict.basis) == ("PASS", "solved", basis)


@pytest.mark.parametrize(
    ("mated", "fmr", "reason"),
    [
        (simulate_mated(2, 0.5), 1e-5, "no_operating_point"),
        (None, 1e-3, "no_mated_scores"),
        (simulate_mated(9), 1e-14, "unreachable"),
    ],
)
def test_unusable_solved_threshold_is_not_shown(mated, fmr, reason):
    table = evtlib.compute_operating_points(CLAIM, TAIL, mated, required=fmr)
    verdict = evtlib.judge_requirements(table)
    assert (verdict.result, verdict.checks[0].reason) == ("NOT SHOWN", reason)
    assert table.requirement_met is False


def test_strict_solved_threshold_does_not_fail_a_system_that_meets_the_requirement():
    """At the true threshold for 1e-6, 4.75, the FNMR is 0.6%."""
    verdict = judge(simulate_mated(5.5, 0.3), 1e-6, 0.01)
    assert verdict.checks[1].measured.lower > 0.01
    assert (verdict.result, verdict.checks[1].reason) == ("NOT SHOWN", "threshold_uncertain")
    assert judge(simulate_mated(4, 0.5), 1e-6, 0.01).result == "FAIL"


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(2, 5), st.floats(-6, -1), st.floats(-3, -0.3))
def test_looser_limits_never_give_a_worse_verdict(threshold, log_fmr, log_fnmr):
    order, mated = ["FAIL", "NOT SHOWN", "PASS"], simulate_mated(5)
    strict, loose = (
        judge(mated, factor * 10**log_fmr, factor * 10**log_fnmr, [threshold]).result
        for factor in (0.3, 1)
    )
    assert order.index(loose) >= order.index(strict)


def judge_groups(limit, shifts=(0, 0), sizes=(30_000, 30_000), direction="similarity", **options):
    sign = 1 if direction == "similarity" else -1
    parts = [NONMATED[30_000 * i :][: sizes[i]] + shifts[i] for i in range(2)]
    tail, mated = (
        evtlib.as_tail(sign * np.concatenate(parts), direction=direction),
        simulate_mated(6),
    )
    groups = {
        name: (evtlib.as_tail(sign * part, direction=direction), mated)
        for name, part in zip("fm", parts, strict=True)
    }
    samples = [evtlib.FactorSamples(["sex"], groups)]
    if "thresholds" not in options:
        options["min_threshold"] = evtlib.solve_group_threshold(tail, samples, limit.limit)
    claim = evtlib.estimate_fmr(tail)
    table = evtlib.compute_operating_points(claim, tail, mated, **{"required": 0.3} | options)
    factors = evtlib.evaluate_factors(samples, tail, mated, table.thresholds, table.headline)
    return evtlib.judge_requirements(table, limits=[limit], factors=factors)


def test_group_ratio_fails_for_the_worse_group_only_if_groups_differ():
    limit = Limit(rate="fmr", limit=1.25, scope="group_ratio")
    assert judge_groups(limit, thresholds=[2.0]).result == "PASS"
    verdict = judge_groups(limit, shifts=(0, 0.6), thresholds=[2.0])
    assert (verdict.result, verdict.checks[1].group) == ("FAIL", "m")
    advisory = limit.model_copy(update={"advisory": True})
    assert judge_groups(advisory, shifts=(0, 0.6), thresholds=[2.0]).result == "PASS"


@pytest.mark.parametrize(("direction", "sign"), [("similarity", 1), ("distance", -1)])
def test_solved_threshold_meets_the_limit_in_every_group(direction, sign):
    limit = Limit(rate="fmr", limit=1e-2, scope="each_group")
    verdict = judge_groups(limit, shifts=(0, 1), direction=direction, required=1e-2)
    assert verdict.result == "PASS"
    assert sign * verdict.threshold == pytest.approx(1 + stats.norm.isf(1e-2), abs=0.1)


def test_group_limit_is_not_shown_without_groups_or_with_a_small_group():
    limit = Limit(rate="fmr", limit=1e-2, scope="each_group")
    table = evtlib.compute_operating_points(CLAIM, TAIL, thresholds=[3.0])
    assert evtlib.judge_requirements(table, limits=[limit]).checks[0].reason == "no_groups"
    verdict = judge_groups(limit, sizes=(30_000, 50), thresholds=[3.0])
    assert (verdict.result, verdict.checks[1].reason) == ("NOT SHOWN", "group_too_small")


@pytest.mark.parametrize("required", [1e-14, 1e-6])
def test_group_fmr_does_not_fail_at_a_threshold_that_was_not_solved_for_it(required):
    limit = Limit(rate="fmr", limit=required, scope="each_group")
    verdict = judge_groups(limit, (0, 3), (30_000, 2000), required=required, targets=[0.1])
    assert verdict.result == "NOT SHOWN"


def test_reachable_limit_is_not_called_unreachable_beside_a_stricter_one():
    table = evtlib.compute_operating_points(CLAIM, TAIL, simulate_mated(6), [], [0.1], 1e-14)
    verdict = evtlib.judge_requirements(table, limits=[Limit(rate="fmr", limit=1e-3)])
    assert [check.reason for check in verdict.checks] == ["unreachable", "threshold_not_solved"]


def test_group_fnmr_does_not_fail_because_the_solved_threshold_is_strict():
    mated = simulate_mated(5.5, 0.3)
    table = evtlib.compute_operating_points(CLAIM, TAIL, mated, required=1e-6)
    groups = {name: (evtlib.as_tail(NONMATED[i::2]), mated) for i, name in enumerate("fm")}
    samples = [evtlib.FactorSamples(["sex"], groups)]
    factors = evtlib.evaluate_factors(samples, TAIL, mated, table.thresholds, table.headline)
    limit = Limit(rate="fnmr", limit=0.01, scope="each_group")
    check = evtlib.judge_requirements(table, limits=[limit], factors=factors).checks[1]
    assert check.measured.lower > 0.01
    assert (check.decision, check.reason) == ("NOT SHOWN", "threshold_uncertain")


def test_single_group_does_not_pass_a_ratio_limit():
    table = evtlib.compute_operating_points(CLAIM, TAIL, thresholds=[2.0])
    samples = [evtlib.FactorSamples(["sex"], {"f": (TAIL, None)})]
    factors = evtlib.evaluate_factors(samples, TAIL, None, table.thresholds)
    limit = Limit(rate="fmr", limit=1.25, scope="group_ratio")
    (check,) = evtlib.judge_requirements(table, limits=[limit], factors=factors).checks
    assert (check.decision, check.reason) == ("NOT SHOWN", "no_groups")


def test_threshold_beyond_the_validated_range_has_a_bound_and_no_estimate():
    measured = judge(None, 1e-3, thresholds=[50.0]).checks[0].measured
    assert measured.value is None and measured.upper < 1e-3


@pytest.mark.parametrize("levels", [255, 100])
def test_counts_on_a_lattice_hold_at_the_printed_threshold(levels):
    nonmated, mated = (np.round(x * 20) / levels for x in (NONMATED, simulate_mated(4).scores))
    tail = evtlib.as_tail(nonmated)
    targets = np.geomspace(0.1, 1e-5, 12).tolist()
    table = evtlib.compute_operating_points(
        evtlib.estimate_fmr(tail), tail, MatedSample(mated), targets=targets
    )
    for point in table.points:
        assert point.false_matches == np.sum(nonmated >= point.threshold)
        assert point.false_non_matches == np.sum(mated < point.threshold)
        assert levels != 100 or point.threshold == round(point.threshold, 2)
