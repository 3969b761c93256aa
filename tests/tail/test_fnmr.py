import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evtlib
from evtlib import InputError, estimate_fnmr


def test_independent_scores_give_scipys_interval():
    row = estimate_fnmr(np.arange(200), confidence=0.9).at([7]).iloc[0]
    assert row.tolist() == pytest.approx([0.035, *stats.binomtest(7, 200).proportion_ci(0.9)])


def test_scores_supply_subjects_and_direction():
    frame = evtlib.simulate_comparisons(30, 3).to_pandas().eval("score = 1 - score")
    mated = frame.query("ref_subject == probe_subject")
    estimate = estimate_fnmr(evtlib.read_scores(frame))
    expected = estimate_fnmr(-mated.score, mated.ref_subject).at([-0.45, -0.5])
    assert (estimate.direction, estimate.subjects) == ("distance", 30)
    np.testing.assert_allclose(estimate.at([0.45, 0.5]), expected)
    assert expected.fnmr.tolist() == [np.mean(mated.score > t) for t in (0.45, 0.5)]
    restored = evtlib.FnmrEstimate.from_json(estimate.to_json())
    np.testing.assert_allclose(restored.at([0.45, 0.5]), expected)


@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from("abcd")), min_size=1), st.randoms())
def test_interval_contains_the_rate_in_any_row_order(rows, random):
    table = estimate_fnmr(*zip(*rows, strict=True)).at(range(11))
    random.shuffle(rows)
    np.testing.assert_allclose(estimate_fnmr(*zip(*rows, strict=True)).at(range(11)), table)
    assert table.eval("0 <= lower <= fnmr <= upper <= 1").all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mated": []}, "at least one"),
        ({"mated": [1, np.inf]}, "index 1"),
        ({"mated": [1, 2], "subjects": ["a"]}, "one id for each"),
        ({"mated": [1, 2], "subjects": ["a", None]}, "lack a subject"),
        ({"mated": [1, 2], "direction": "up"}, "direction"),
        ({"mated": [1, 2], "confidence": 95}, "confidence"),
    ],
)
def test_invalid_input_raises_input_error(arguments, message):
    with pytest.raises(InputError, match=message):
        estimate_fnmr(**arguments)
