import numpy as np
import pandas as pd
import pytest

from evtlib import InputError
from evtlib.tail.sample import MAX_TOP_SCORES, as_tail


def build_matrix(symmetric):
    intervals = np.random.default_rng(0).standard_normal((40, 40))
    ref, probe = np.nonzero(~np.eye(40, dtype=bool))
    return (intervals + intervals.T if symmetric else intervals)[ref, probe], (ref, probe)


@pytest.mark.parametrize(
    ("scores", "subjects", "message"),
    [
        ([[1, 2]], None, "flat array"),
        (["high"], None, "must be numbers"),
        ([1, np.nan, np.inf], None, "2 non-mated scores are NaN or infinite, the first at index 1"),
        ([1, 2, 3], [1, 2, 3], "must be a pair"),
        ([1, 2], ([1, 2], [3]), "2 scores, but the probe ids"),
        ([1, 2], (["a", None], ["b", "c"]), "lack a subject, the first at index 1"),
        ([1, 2], ([1.0, np.nan], [2.0, 3.0]), "lack a subject"),
        ([1, 2], (["a", "b"], ["c", "b"]), "one subject on both sides, the first at index 1"),
    ],
)
def test_invalid_input_raises_input_error(scores, subjects, message):
    with pytest.raises(InputError, match=message):
        as_tail(scores, subjects)


@pytest.mark.parametrize(
    "convert",
    [
        list,
        lambda ids: ids.astype(np.uint8),
        lambda ids: ids * 10**12 - 5,
        lambda ids: ids.astype(float),
        lambda ids: ids.astype(str),
        lambda ids: pd.Series(ids.astype(str), dtype="category"),
        lambda ids: pd.Series(ids.astype(str), dtype="string[pyarrow]"),
    ],
)
def test_ids_may_be_of_any_type(convert):
    sample = as_tail([3, 1, 2], (convert(np.array([7, 7, 8])), convert(np.array([8, 9, 200]))))
    assert sample.subject_totals[sample.ref].tolist() == [2, 2, 2]
    assert sample.subject_totals[sample.probe].tolist() == [2, 1, 1]


def test_one_side_of_ids_is_enough():
    sample = as_tail([1, 3, 2], (["a", "b", "a"], None))
    assert sample.probe is None
    assert sample.subject_totals[sample.ref].tolist() == [1, 2, 2]


def test_both_orders_of_a_symmetric_pair_count_once():
    scores, subjects = build_matrix(symmetric=True)
    noise = 1e-7 * np.random.default_rng(1).standard_normal(len(scores))
    assert as_tail(scores, subjects).total == as_tail(scores + noise, subjects).total == 780
    assert as_tail(*build_matrix(symmetric=False)).total == 1560


def test_top_is_cut_between_groups_of_ties():
    sample = as_tail(np.repeat([1, 2, 3, 4], [MAX_TOP_SCORES, 30_000, 20_000, 10]))
    assert (len(sample.top), len(sample.modelled_scores)) == (50_010, 20_010)
    assert sample.tally.at_or_above([0, 3, 3.5, 5]).tolist() == [
        MAX_TOP_SCORES + 50_010,
        20_010,
        10,
        0,
    ]
