import numpy as np
import pytest

from evtlib import estimate_fmr
from evtlib.tail.binomial import compute_exact_interval
from evtlib.tail.bound.assumptions import check_assumptions
from evtlib.tail.bound.dependence import measure_dependence
from evtlib.tail.bound.second_peak import find_second_peak

SAMPLE_SUBJECTS = np.repeat(np.arange(60), 6)
REF, PROBE = (
    SAMPLE_SUBJECTS[side] for side in np.nonzero(SAMPLE_SUBJECTS[:, None] < SAMPLE_SUBJECTS)
)


def draw_normal(seed=0):
    return np.random.default_rng(seed).standard_normal(len(REF))


def test_normal_scores_pass_all_checks():
    assumptions = check_assumptions(draw_normal(), (REF, PROBE))
    assert (assumptions.spread, assumptions.thinning, assumptions.independence) == ("holds",) * 3
    assert assumptions.dependence.effective_size == pytest.approx(len(REF), rel=0.3)
    assert check_assumptions(draw_normal()).independence == "assumed"
    assert measure_dependence(draw_normal()) is None


@pytest.mark.parametrize(
    ("scores", "expected_status"),
    [
        (np.random.default_rng(0).random(20_000), "not_thinning"),
        (np.rint(draw_normal() * 0.6), "too_coarse"),
        (np.maximum(draw_normal(), 2.5), "too_coarse"),
        (np.minimum(draw_normal(), 3.3), "second_peak"),
        (np.append(draw_normal(), [9, 9.5]), "second_peak"),
    ],
)
def test_a_tail_that_cannot_be_extrapolated_is_only_counted(scores, expected_status):
    estimate = estimate_fmr(scores)
    assert (estimate.accepted, estimate.premises.thinning, estimate.fit) == (
        True,
        expected_status,
        None,
    )
    at_largest = np.count_nonzero(scores == scores.max())
    expected = compute_exact_interval(at_largest, len(scores))[1]
    assert estimate.rates(scores.max() + 5).upper == pytest.approx(expected)
    counted_fmr = [at_largest / len(scores), 0]
    assert estimate.rates(scores.max() + np.array([0, 5])).fmr == pytest.approx(counted_fmr)


def test_second_peak_lists_scores_and_subject_pair():
    twins = (REF == 7) & (PROBE == 31)
    scores = draw_normal() + 12 * twins
    peak = find_second_peak(scores, (PROBE, REF))
    assert (peak.kind, peak.scores) == ("cluster", 36)
    assert peak.range == (scores[twins].min(), scores.max())
    assert [(pair.subjects, pair.scores) for pair in peak.pairs] == [((7, 31), 36)]


@pytest.mark.parametrize("rounding", [np.asarray, np.rint])
def test_clipped_scores_detected_as_point_mass(rounding):
    scores = np.minimum(rounding(10 * draw_normal()), 30)
    peak = find_second_peak(scores)
    assert (peak.kind, peak.scores) == ("pile_up", np.count_nonzero(scores == 30))


def test_second_peak_power_and_false_positive_rate():
    rng = np.random.default_rng(3)
    draws = [rng.standard_normal, rng.standard_exponential, lambda n: np.rint(rng.gamma(4, 3, n))]
    assert sum(bool(find_second_peak(draw(10_000))) for draw in draws * 100) <= 3
    peaked = [np.append(rng.normal(size=10_000), rng.normal(5.5, 0.3, 20)) for _ in range(50)]
    assert sum(bool(find_second_peak(scores)) for scores in peaked) >= 47


def test_concentrated_tail_flagged_and_not_extrapolated():
    family = np.isin(REF, [3, 4, 5]) & np.isin(PROBE, [3, 4, 5])
    estimate = estimate_fmr(draw_normal() + 4.2 * family, (REF, PROBE))
    dependence = estimate.premises.dependence
    assert estimate.premises.independence == "concentrated"
    assert {share.subject for share in dependence.top_subjects[: dependence.few]} == {3, 4, 5}
    assert dependence.among_few > 70 and dependence.effective_size < len(REF) / 30
    assert (estimate.premises.thinning, estimate.fit) == ("few_subjects", None)
