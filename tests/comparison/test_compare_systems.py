import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evtlib
from benchmarks.scoreboard.equal_systems import Scenario, simulate_systems
from evtlib.comparison.alignment import align_scores
from evtlib.comparison.gate import apply_gate
from evtlib.comparison.sample import sample_aligned_scores
from evtlib.comparison.systems import PairedScores, pair_scores

FMR = [1e-2, 1e-3]


@pytest.fixture(scope="module")
def baseline():
    table = evtlib.simulate_comparisons(subjects=80, samples=3).to_pandas()
    return add_noise(table, 0.08, seed=1)


def add_noise(table, scale, seed=2):
    noise = np.random.default_rng(seed).normal(0, scale, len(table))
    return table.assign(score=table["score"] + noise)


def is_mated(table):
    return table["ref_subject"] == table["probe_subject"]


def compare_tables(*tables, fmr=FMR):
    systems = {f"v{index}": evtlib.read_scores(table) for index, table in enumerate(tables)}
    return evtlib.compare_systems(systems, fmr)


@settings(max_examples=8)
@given(st.integers(1, 4), st.sampled_from([0.1, 0.013, 1e-3]))
def test_rates_equal_direct_count_at_most_lenient_threshold(baseline, decimals, target):
    rounded = baseline.assign(score=baseline["score"].round(decimals))
    point = compare_tables(baseline, rounded, fmr=[target]).systems[1].points[0]
    mated, nonmated = (rounded["score"][is_mated(rounded) == value] for value in (True, False))
    assert point.fmr == pytest.approx(np.mean(nonmated >= point.threshold))
    assert point.fnmr == pytest.approx(np.mean(mated < point.threshold))
    next_lower = rounded["score"][rounded["score"] < point.threshold].max()
    assert point.fmr <= target < np.mean(nonmated >= next_lower)


def test_monotone_transform_to_distances_changes_only_thresholds(baseline):
    distances = baseline.assign(score=np.exp(-baseline["score"]))
    first, second = compare_tables(baseline, distances).systems
    for expected, point in zip(first.points, second.points, strict=True):
        assert point.difference.value == 0
        assert point.difference.conclusion == "not_distinguished"
        assert point.threshold == pytest.approx(np.exp(-expected.threshold))


def test_result_is_independent_of_row_order_and_pair_orientation(baseline):
    candidate = add_noise(baseline, 0.05)
    swapped = candidate.sample(frac=1, random_state=1).set_axis(
        ["probe_subject", "ref_subject", "probe_sample", "ref_sample", "score"], axis=1
    )
    shuffled = baseline.sample(frac=1, random_state=2)
    pd.testing.assert_frame_equal(
        compare_tables(shuffled, swapped).to_frame(), compare_tables(baseline, candidate).to_frame()
    )


def test_samples_numbered_within_subjects_are_matched(baseline):
    numbered = baseline.assign(
        **{side: baseline[side].str[-1] for side in ("ref_sample", "probe_sample")}
    )
    comparison = compare_tables(numbered, numbered[::-1])
    assert comparison.overlap.nonmated + comparison.overlap.mated == len(baseline)
    assert comparison.systems[1].points[0].difference.value == 0


def test_unpaired_comparisons_are_counted_and_left_out(baseline):
    removed = baseline["probe_sample"] == "sim0040-2"
    comparison = compare_tables(baseline, baseline[~removed])
    first, second = comparison.systems
    assert (first.unpaired_mated, first.unpaired_nonmated) == (2, removed.sum() - 2)
    assert (second.unpaired_mated, second.unpaired_nonmated) == (0, 0)
    assert second.points[0].difference.value == 0


def test_rows_without_ids_stay_aligned_past_missing_scores(baseline):
    table = pd.DataFrame({"score": baseline["score"], "label": is_mated(baseline)})
    incomplete = table.assign(score=table["score"].mask(table.index % 97 == 5))
    aligned = align_scores({"a": evtlib.read_scores(table), "b": evtlib.read_scores(incomplete)})
    assert aligned.matched_by == "rows"
    np.testing.assert_array_equal(aligned.scores["a"], aligned.scores["b"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda table: table.drop(columns=["ref_sample", "probe_sample"])[::-1],
            "cannot be matched",
        ),
        (lambda table: table.assign(ref_sample="x" + table["ref_sample"]), "same ids"),
        (lambda table: table.replace("sim0001", "sim0000"), "same labels"),
    ],
)
def test_unmatchable_systems_are_refused(baseline, change, message):
    with pytest.raises(evtlib.InputError, match=message):
        compare_tables(baseline, change(baseline))


def test_sampled_rows_estimate_rates_of_all_rows(baseline):
    systems = {"a": baseline, "b": add_noise(baseline, 0.05)}
    systems = {name: evtlib.read_scores(table) for name, table in systems.items()}
    paired = pair_scores(systems)
    sample = sample_aligned_scores(align_scores(systems), max_exact_rank=1000)
    assert len(sample.rows) < len(baseline) / 4
    exact, sampled = (
        evtlib.compare_systems(scores, [1e-2, 0.2]).systems[1].points
        for scores in (paired, PairedScores(paired.overlap, sample))
    )
    assert (sampled[0].threshold, sampled[0].fnmr) == (exact[0].threshold, exact[0].fnmr)
    nonmated = systems["b"].nonmated
    assert np.mean(nonmated >= sampled[1].threshold) == pytest.approx(0.2, rel=0.06)


@pytest.mark.slow
def test_interval_width_matches_spread_between_simulated_tests():
    differences = [
        evtlib.compare_systems(simulate_systems(Scenario(50, 4, 1.0), seed), [1e-2])
        .systems[1]
        .points[0]
        .difference
        for seed in range(60)
    ]
    spread = np.sqrt(np.mean([d.value**2 for d in differences]))
    half_width = np.sqrt(np.mean([(d.upper - d.value) ** 2 for d in differences]))
    assert half_width / spread == pytest.approx(2.0, rel=0.2)


@pytest.mark.parametrize(
    ("noise", "margin", "fmr", "expected"),
    [
        (0.001, 0.08, [1e-2], "PASS"),
        (0.001, 0.02, [1e-2], "NOT SHOWN"),  # 80 subjects cannot show it
        (0.001, 0.08, [1e-2, 1e-6], "NOT SHOWN"),
        (0.15, 0.08, [1e-2], "FAIL"),
    ],
)
def test_gate_verdict(baseline, noise, margin, fmr, expected):
    comparison = compare_tables(baseline, add_noise(baseline, noise), fmr=fmr)
    assert apply_gate(comparison, margin).result == expected


def test_gate_fails_system_that_omits_hard_mated_comparisons(baseline):
    is_hard = is_mated(baseline) & (baseline["score"] < 0.5)
    comparison = compare_tables(baseline, baseline[~is_hard])
    assert apply_gate(comparison, 0.08).result == "FAIL"
