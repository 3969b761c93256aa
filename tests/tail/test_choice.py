import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from evtlib import fit_gp, fit_rgev
from evtlib.tail.diagnostics import diagnose
from evtlib.tail.gp_choice import choose_gp
from evtlib.tail.rgev_choice import choose_rgev
from evtlib.tail.sample import TailSample, as_tail

BOTH_SELECTORS = pytest.mark.parametrize("choose", [choose_gp, choose_rgev])


@pytest.fixture
def spliced(rng):
    """Flat up to 1, and exponential above, where a fiftieth of the scores are."""
    return np.append(rng.random(49_000), 1 + rng.exponential(0.3, 1000))


def test_threshold_is_at_the_low_end_of_the_gp_range(spliced):
    choice = choose_gp(spliced)
    assert choice.accepted and choice.analyst is None
    assert 0.995 < choice.automatic < 1.1
    assert choice.fit == fit_gp(spliced, choice.automatic)
    chosen = choice.scan.reasons.index("chosen")
    assert choice.scan.thresholds[chosen] == choice.automatic == choice.stable[0]
    assert set(choice.scan.reasons[:chosen]) <= {"unfit", "unstable"}


def test_passing_model_can_be_unstable():
    # Exact quantiles of a tail whose scale grows by 15% at its top 3,000 scores.
    depth = -np.log(np.arange(1, 100_001) / 100_001)
    scan = choose_gp(depth + 0.15 * np.maximum(depth - np.log(100 / 3), 0)).scan
    unstable = np.array(scan.reasons) == "unstable"
    assert unstable.any() and (scan.departure[unstable] <= 1).all()


def test_scan_holds_each_thresholds_estimates(normal, tail):
    scan = choose_gp(tail, confidence=0.9).scan
    u = scan.thresholds[10]
    fit, excess = fit_gp(normal, u), normal[normal > u] - u
    assert scan.exceedances[10] == len(excess)
    assert scan.xi.upper[10] == pytest.approx(fit.xi + 1.644854 * fit.xi_se)
    assert scan.sigma_star.value[10] == pytest.approx(fit.sigma - fit.xi * u)
    assert scan.mean_excess.value[10] == pytest.approx(excess.mean())


def test_r_is_tried_before_n(spliced):
    choice = choose_rgev(spliced)
    order = [(candidate.n, candidate.r) for candidate in choice.candidates]
    reasons = [candidate.reason for candidate in choice.candidates]
    chosen = reasons.index("chosen")
    assert order[:6] == [(50, 1), (50, 2), (50, 3), (50, 4), (50, 5), (100, 1)]
    assert chosen >= 5 and "fit" not in reasons[:chosen]
    assert choice.fit == fit_rgev(spliced, *choice.automatic) and order[chosen] == choice.automatic


@BOTH_SELECTORS
def test_selection_and_diagnostics_share_one_rule(tail, choose):
    choice = choose(tail)
    assert choice.accepted and choice.fitness == diagnose(choice.fit, tail).fitness
    assert choice.intervals.xi[0] < choice.fit.xi < choice.intervals.xi[1]


@pytest.mark.parametrize("decimals", [1, 12])
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e4)])
def test_choices_do_not_depend_on_the_unit(normal, decimals, scale, shift):
    scores = normal[:20_000].round(decimals)
    transformed = scores[::-1] * scale + shift
    assert choose_gp(transformed).scan.reasons == choose_gp(scores).scan.reasons
    first, second = choose_rgev(scores), choose_rgev(transformed)
    assert first.automatic == second.automatic
    assert_allclose(first.intervals.xi, second.intervals.xi, rtol=1e-5)


def test_analyst_choice_overrides_automatic(tail):
    gp = choose_gp(tail, threshold=3)
    assert gp.fit.threshold == gp.analyst == 3 != gp.automatic
    rgev = choose_rgev(tail, n=333, r=7)
    assert (rgev.fit.n, rgev.fit.r) == rgev.analyst == (333, 7) != rgev.automatic
    assert [(c.n, c.r) for c in rgev.candidates if c.reason == "chosen"] == [(333, 7)]
    assert choose_rgev(tail, r=3).fit.r == 3 and choose_rgev(tail, n=700).fit.n == 700


def test_analysts_unfit_model_is_shown_but_not_accepted(tail):
    for choice in choose_gp(tail, threshold=-1), choose_rgev(tail, n=5, r=4):
        assert (choice.accepted, choice.refusal, choice.fitness.fit) == (False, "unfit", False)
        assert choice.fit is not None and choice.automatic is not None


def test_analysts_unusable_choice_is_a_refusal(tail):
    huge = TailSample(10**9, tail.top, tail.tally)
    for choice, refusal in [
        (choose_gp(tail, threshold=99), "too_few"),
        (choose_rgev(tail, n=10**7), "too_few"),
        (choose_rgev(tail, n=2, r=5), "too_few"),
        (choose_rgev(huge, n=2, r=1), "below_summary"),
    ]:
        assert (choice.accepted, choice.refusal, choice.fit) == (False, refusal, None)


@BOTH_SELECTORS
@pytest.mark.parametrize(
    ("scores", "refusal"),
    [
        ([], "too_few"),
        (np.arange(100.0), "too_few"),
        (np.ones(5000), "too_few_values"),
        (np.arange(5000) % 2, "too_few_values"),
        (1 - np.linspace(0, 1, 3000) ** 3, "no_optimum"),
    ],
)
def test_degenerate_scores_are_refused_with_a_reason(choose, scores, refusal):
    choice = choose(scores)
    assert (choice.accepted, choice.refusal, choice.fit) == (False, refusal, None)
    assert type(choice).from_json(choice.to_json()).refusal == refusal


@pytest.mark.filterwarnings("error")
def test_blocks_whose_maxima_are_all_at_a_ceiling_are_refused(normal):
    assert choose_rgev(normal.clip(max=2.6), n=5000, r=40).refusal == "too_few_values"


@BOTH_SELECTORS
def test_second_peak_fails_goodness_of_fit(normal, rng, choose):
    choice = choose(np.append(normal[:30_000], rng.normal(8, 0.3, 20)))
    assert choice.refusal == "unfit" and choice.automatic is None


@pytest.mark.filterwarnings("error")
@settings(max_examples=15)
@given(
    st.lists(st.floats(-1e30, 1e30), max_size=20),
    st.sampled_from([0, 1, 2, 12]),
    st.floats(0, 4),
    st.integers(0, 99),
)
def test_selection_and_diagnostics_never_raise(outliers, decimals, ceiling, seed):
    body = np.random.default_rng(seed).standard_normal(1500).clip(max=ceiling).round(decimals)
    tail = as_tail(np.append(body, outliers))
    for choice in choose_gp(tail), choose_rgev(tail):
        assert choice.accepted == (choice.refusal is None)
        if choice.fit:
            assert diagnose(choice.fit, tail).fitness.fit == choice.accepted


@BOTH_SELECTORS
@pytest.mark.parametrize("name", ["face-G", "face-C", "finger-left"])
def test_real_scores_get_accepted_model(shared, choose, name):
    with gzip.open(shared / "data" / "bssr1" / f"{name}.csv.gz", "rt") as file:
        matrix = np.loadtxt(file, delimiter=",", skiprows=1, usecols=range(1, 518))
    choice = choose(matrix[~np.eye(517, dtype=bool) & (matrix != -1)])
    assert choice.accepted
    assert choice.fit.grouped == (name == "finger-left")
