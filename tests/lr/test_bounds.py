"""The bounds of an LR count subjects, not comparisons."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import evtlib
from evtlib.lr.independent_units import count_nonmated_units


def simulate_anchored_scores(sample_count, other_count=100):
    rng = np.random.default_rng(0)
    others = np.repeat(np.arange(1, other_count + 1), 4 * sample_count)
    mated = rng.normal(12, 1, sample_count * (sample_count - 1) // 2)
    return mated, rng.normal(size=len(others)), (np.zeros_like(others), others)


@pytest.mark.parametrize("method", ["logistic", "bayes", "kde", "pav"])
def test_upper_bound_is_set_by_people_not_by_suspect_samples(method):
    bounds = []
    for sample_count in (3, 5, 12):
        mated, nonmated, subjects = simulate_anchored_scores(sample_count)
        bounds.append(evtlib.fit_lr(mated, nonmated, method, subjects=subjects).bounds[1])
    assert bounds == [2.0] * 3  # 100 other people
    assert evtlib.fit_lr(mated, nonmated, method).bounds[1] > 3


@pytest.mark.parametrize("sign", [1, -1])
def test_trials_count_their_subjects_by_default(pairs, sign):
    rows = pairs(20, 4, gap=12).assign(score=lambda rows: sign * rows["score"])
    mated, nonmated = rows[rows["mated"]], rows[~rows["mated"]]
    direction = "similarity" if sign > 0 else "distance"
    from_trials = evtlib.fit_lr(*evtlib.as_trials(mated, nonmated, direction))
    subjects = nonmated["ref_subject"], nonmated["probe_subject"]
    from_arrays = evtlib.fit_lr(
        mated["score"], nonmated["score"], subjects=subjects, direction=direction
    )
    expected = -np.log10(80 + 1), np.log10(190 + 1)  # samples, and pairs of subjects
    assert from_trials.bounds == from_arrays.bounds == approx(expected, abs=0.02)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(10, 500)), min_size=1), st.integers(2, 4))
def test_repeated_and_swapped_comparisons_add_no_units(subject_pairs, repeat_count):
    first, second = np.array(subject_pairs).T
    once, _ = count_nonmated_units(np.zeros(len(first)), (first, second), None)
    sides = np.tile([*first, *second], repeat_count), np.tile([*second, *first], repeat_count)
    assert count_nonmated_units(np.zeros(len(sides[0])), sides, None)[0] == approx(once)
    assert once <= len(set(subject_pairs)) + 1e-9


def test_weighted_sample_of_rows_estimates_units_of_all_rows():
    rng = np.random.default_rng(0)
    rows = rng.choice(200_000, 10_000, replace=False)  # 20,000 pairs have 10 comparisons each
    subjects = rows // 10, 20_000 + rows // 10
    count, _ = count_nonmated_units(np.zeros(len(rows)), subjects, (None, np.full(len(rows), 20)))
    assert count == approx(20_000, rel=0.05)


@pytest.mark.parametrize("subjects", [([1, 2], [3, 4]), ("abc", "def"), [1, 2, 3]])
def test_subjects_of_the_wrong_shape_are_rejected(subjects):
    with pytest.raises(evtlib.InputError, match="each of the 3 non-mated"):
        evtlib.fit_lr([3, 4, 5], [0, 1, 2], subjects=subjects)
