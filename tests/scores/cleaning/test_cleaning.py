import numpy as np
import pandas as pd
import pytest

from evtlib import InputError, read_scores
from evtlib.scores.layouts import options_for
from evtlib.scores.summarise import summarise
from evtlib.scores.summary.model import FailureCount, FailureCounts

RANDOM = np.random.default_rng(0)
NONMATED, MATED = RANDOM.normal(0.5, 0.03, 3000), RANDOM.normal(0.75, 0.04, 200)


def build_table(nonmated=NONMATED, mated=MATED, more_nonmated=(), more_mated=()):
    nonmated, mated = np.append(nonmated, more_nonmated), np.append(mated, more_mated)
    labels = np.repeat([0, 1], [len(nonmated), len(mated)])
    return pd.DataFrame({"score": np.append(nonmated, mated), "mated": labels})


@pytest.fixture(params=["read_scores", "streamed"])
def read_frame(request, kit):
    """One set of rules serves a set in memory and a streamed one."""

    def read(frame):
        settings = {"columns": {"label": "mated"}} if "mated" in frame else {}
        if request.param == "read_scores":
            result = read_scores(frame, **settings).reading
        else:
            source = kit.open_source(frame, 3, **settings)
            result = summarise(source, limits=kit.streamed)[0].reading
        assert result.rows_read == len(frame)
        return result

    return read


def list_notes(reading):
    return [note.code for note in reading.notes]


@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1, -50), (-1, 0), (-1e-6, 0), (-1, 1e4)])
def test_direction_comes_from_the_classes_and_not_from_the_sign(read_frame, factor, offset):
    actual = read_frame(build_table(NONMATED * factor + offset, MATED * factor + offset))
    assert (actual.sign, actual.direction_from) == (np.sign(factor), "classes")


def test_classes_that_look_alike_do_not_settle_the_direction(read_frame):
    actual = read_frame(build_table(NONMATED[200:], NONMATED[:200] - 0.001))
    assert actual.direction_from == "assumed"
    assert "classes_alike" in list_notes(actual)


def test_one_class_takes_the_direction_from_the_settings_then_the_header():
    assert read_scores(-NONMATED).reading.direction_from == "assumed"
    assert read_scores(-NONMATED).reading.sign == 1
    assert read_scores(NONMATED, direction="distance").reading.direction_from == "settings"
    named = read_scores(pd.DataFrame({"distance": NONMATED}))
    assert np.array_equal(named.oriented(), -NONMATED)
    assert np.array_equal(named.nonmated, NONMATED)


def test_a_setting_that_contradicts_the_classes_is_an_error():
    with pytest.raises(InputError, match="mated scores are higher"):
        read_scores(build_table(), direction="distance")


@pytest.mark.parametrize(
    ("title", "nonmated_count", "cause"),
    [("similarity", 200, "name says similarity"), ("score", 3000, "3,000 rows are labelled mated")],
)
def test_swapped_labels_are_refused_with_their_setting(read_frame, title, nonmated_count, cause):
    frame = build_table(NONMATED[:nonmated_count])
    frame = pd.DataFrame({title: frame.score, "label": 1 - frame.mated})
    with pytest.raises(InputError, match=rf'{cause}.*mated_labels = \["0"\].*--set'):
        read_frame(frame)
    reading = read_scores(frame, mated_labels=["0"], nonmated_labels=["1"]).reading
    assert (reading.mated, reading.direction) == (200, "similarity")
    assert read_scores(frame, direction="distance").reading.nonmated == 200


@pytest.mark.parametrize("title", ["label", "target"])
@pytest.mark.parametrize("labels", [(0, 1), (-1, 1), ("no", "yes")])
def test_balanced_classes_with_lower_scores_for_true_are_refused(read_frame, title, labels):
    scores = np.append(NONMATED[:1200], NONMATED[2000:] - 0.3)
    frame = pd.DataFrame({"score": scores, title: np.repeat(labels, [1200, 1000])})
    with pytest.raises(InputError, match=rf'mated_labels = \["{labels[0]}"\].*= "distance"'):
        read_frame(frame)
    reading = read_scores(frame, mated_labels=labels[:1], nonmated_labels=labels[1:]).reading
    assert (reading.mated, reading.direction) == (1200, "similarity")
    assert read_scores(frame, direction="distance").reading.mated == 1000


@pytest.mark.parametrize(
    ("titles", "labels", "nonmated_count"),
    [
        (("score", "label"), (0, 1), 400),
        (("distance", "label"), (0, 1), 200),
        (("score", "label"), ("impostor", "genuine"), 200),
        (("score", "is_genuine"), (0, 1), 200),
    ],
)
def test_distances_are_read_where_sizes_or_names_settle_the_labels(titles, labels, nonmated_count):
    scores = 1 - np.append(NONMATED[:nonmated_count], MATED)
    frame = pd.DataFrame({titles[0]: scores, titles[1]: np.repeat(labels, [nonmated_count, 200])})
    reading = read_scores(frame).reading
    assert (reading.mated, reading.direction) == (200, "distance")


def test_missing_and_infinite_scores_are_counted_by_class(read_frame, kit):
    actual = read_frame(
        build_table(more_nonmated=[np.nan] * 3 + [-np.inf], more_mated=[np.nan, np.inf])
    )
    assert kit.get_dropped(actual) == {
        ("missing", False): 3,
        ("missing", True): 1,
        ("infinite", False): 1,
        ("infinite", True): 1,
    }


@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 1e4), (-1, 1)])
@pytest.mark.parametrize("codes", [[-1], [0], [-999, -2, -1]])
def test_failure_codes_are_found_in_any_unit(read_frame, kit, codes, factor, offset):
    frame = build_table(more_nonmated=codes * 20, more_mated=codes[:1])
    actual = read_frame(frame.assign(score=frame.score * factor + offset))
    assert actual.failure_codes == sorted(code * factor + offset for code in codes)
    assert kit.get_dropped(actual) == {
        ("failure_code", False): 20 * len(codes),
        ("failure_code", True): 1,
    }


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        (build_table(more_mated=[-1]), -1),
        (build_table(1 - NONMATED, 1 - MATED, [-1] * 9), -1),
        (build_table(more_nonmated=[9999] * 5), 9999),
        (build_table(RANDOM.uniform(0, 50, 3000), MATED * 100, [-1] * 9), -1),
        (build_table(more_mated=[-1] * 300), -1),
        (build_table(RANDOM.poisson(3, 3000), MATED * 200 // 1, [-1] * 40), -1),
    ],
)
def test_customary_codes_are_found_at_either_end(read_frame, frame, code):
    actual = read_frame(frame)
    assert (actual.failure_codes, actual.nonmated, actual.mated) == ([code], 3000, 200)


@pytest.mark.parametrize(
    "frame",
    [
        build_table(
            np.maximum(RANDOM.poisson(9, 3000) - 6, 0), MATED * 200 // 1, more_mated=[0] * 20
        ),
        build_table(np.where(NONMATED < 0.55, 0, NONMATED), MATED),
        build_table(np.minimum(NONMATED, 0.55), np.minimum(MATED, 0.7)),
        build_table(NONMATED, np.ones(200)),
        build_table(more_mated=[0.05]),
        build_table(more_mated=[0.2, 0.2]),
        build_table(more_nonmated=[0] * 1000, more_mated=[0]),
        build_table(RANDOM.lognormal(0, 3, 3000), RANDOM.lognormal(9, 3, 200)),
        build_table(RANDOM.integers(-1, 3, 3000), RANDOM.integers(1, 4, 200)),
    ],
)
def test_zeros_clipped_scores_and_outliers_are_real_scores(read_frame, frame):
    assert read_frame(frame).set_aside == []


@pytest.mark.parametrize("value", [1.0, 3.0, 100.0])
def test_high_nonmated_scores_are_pointed_out_but_kept(read_frame, value):
    actual = read_frame(build_table(more_nonmated=[value] * 6))
    assert actual.nonmated == 3006
    assert "possible_failure_code" in list_notes(actual)


def test_codes_in_the_settings_replace_the_search():
    frame = build_table(more_nonmated=[-1] * 9 + [0.1] * 2).astype({"score": "float32"})
    assert len(read_scores(frame, failure_codes=[]).nonmated) == 3011
    assert len(read_scores(frame, failure_codes=[0.1]).nonmated) == 3009


@pytest.mark.parametrize("samples", [True, False])
@pytest.mark.parametrize("step", [0, 0.25])
def test_a_symmetric_square_counts_each_pair_once(read_frame, kit, samples, step):
    actual = read_frame(
        kit.shuffle_rows(kit.simulate_pairs(20, 4, square=True, samples=samples, step=step))
    )
    assert (actual.mated, actual.nonmated) == (20 * 6, 80 * 76 // 2)
    assert kit.get_dropped(actual) == {
        ("self_comparison", True): 80,
        ("mirrored", True): actual.mated,
        ("mirrored", False): actual.nonmated,
    }


@pytest.mark.parametrize("samples", [True, False])
def test_rounding_noise_does_not_hide_symmetry(read_frame, kit, samples):
    frame = kit.simulate_pairs(20, 4, square=True, samples=samples).query("score != 12")
    frame["score"] += RANDOM.normal(0, 1e-7, len(frame))
    actual = read_frame(frame)
    assert (actual.mated, actual.nonmated) == (120, 3040)


@pytest.mark.parametrize("samples", [True, False])
@pytest.mark.parametrize("step", [0, 1])
def test_an_asymmetric_matcher_keeps_both_orders_even_where_they_tie(
    read_frame, kit, samples, step
):
    frame = kit.simulate_pairs(20, 4, square=True, symmetric=False, samples=samples, step=step)
    assert read_frame(frame.drop(index=np.arange(80) * 81)).nonmated == 80 * 76


def test_a_mated_diagonal_stays_where_only_the_nonmated_scores_mirror(read_frame, kit):
    frame = kit.simulate_pairs(50, 1, square=True, samples=False)
    assert read_frame(frame).mated == 0
    frame.loc[frame.score == 12, "score"] = RANDOM.normal(6, 1, 50)
    actual = read_frame(frame)
    assert (actual.mated, actual.nonmated) == (50, 50 * 49 // 2)


def test_duplicates_and_a_few_mirrored_pairs_are_found(read_frame, kit):
    frame = kit.simulate_pairs(20, 4)
    nonmated = frame[frame.ref_subject != frame.probe_subject]
    turned = nonmated[100:130].rename(
        columns=lambda name: name.replace("ref", "#").replace("probe", "ref").replace("#", "probe")
    )
    actual = read_frame(
        kit.shuffle_rows(pd.concat([frame, nonmated[:7], nonmated[:2], frame[:1], turned]))
    )
    assert kit.get_dropped(actual) == {
        ("duplicate", False): 9,
        ("duplicate", True): 1,
        ("mirrored", False): 30,
    }


def test_repeats_are_found_across_files_of_single_and_double_precision(kit, tmp_path):
    frame = kit.simulate_pairs(step=0.01)
    frame.to_parquet(tmp_path / "1.parquet")
    frame[:500].astype({"score": "float32"}).to_parquet(tmp_path / "2.parquet")
    small, streamed = (
        summarise(options_for(tmp_path), limits=limits)[0] for limits in (kit.small, kit.streamed)
    )
    assert streamed.reading == small.reading
    assert streamed.reading.mated + streamed.reading.nonmated == len(frame)


def test_a_failure_in_one_order_leaves_the_other(read_frame, kit):
    frame = kit.simulate_pairs(20, 4, square=True)
    frame.loc[50, "score"] = np.nan
    assert read_frame(frame).nonmated == 3040


def test_equal_scores_of_the_same_two_subjects_are_not_duplicates(read_frame, kit):
    assert read_frame(kit.simulate_pairs(20, 4, samples=False, step=1)).set_aside == []


def test_copied_rows_are_duplicates_where_each_pair_of_subjects_has_one_score(kit):
    frame = kit.simulate_pairs(60, 1, samples=False)
    assert kit.get_dropped(read_scores(pd.concat([frame, frame[:3]])).reading) == {
        ("duplicate", False): 3
    }


def test_samples_numbered_within_each_subject_are_different_samples(read_frame, kit):
    frame = kit.simulate_pairs(20, 4)
    for side in ("ref_sample", "probe_sample"):
        frame[side] = (frame[side].str[5:].astype(int) % 4).astype(str)
    actual = read_frame(frame)
    assert (actual.set_aside, actual.subjects, actual.samples) == ([], 20, 80)


def test_a_set_with_no_usable_row_says_why(read_frame):
    with pytest.raises(InputError, match=r"set aside \(infinite: 2,000\)"):
        read_frame(build_table(np.full(2000, np.inf), []))


def test_a_copy_of_a_file_is_refused(tmp_path):
    for name in ("a.csv", "a (copy).csv", "b.csv"):
        build_table().to_csv(tmp_path / name, index=False)
    with pytest.raises(InputError, match="exact copy"):
        read_scores(tmp_path)


def test_a_second_matcher_on_the_same_samples_is_refused(read_frame, kit):
    frame = pd.concat([kit.simulate_pairs(20, 4, seed=seed) for seed in (0, 1)])
    with pytest.raises(InputError, match=r"different score.*evtlib compare.*repeated_pairs"):
        read_frame(frame)
    reading = read_scores(frame, repeated_pairs="keep").reading
    assert (reading.nonmated, list_notes(reading)) == (2 * 3040, ["repeated_pairs_kept"])


@pytest.mark.parametrize("limits", ["small", "streamed"])
def test_files_with_the_same_subject_pairs_are_refused_and_shards_are_not(kit, tmp_path, limits):
    first, second = (kit.simulate_pairs(samples=False, seed=seed) for seed in (0, 1))
    first.to_csv(tmp_path / "a.csv", index=False)
    kit.shuffle_rows(second)[20:].to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(InputError, match=r"b\.csv: it has the same pairs as .*a\.csv"):
        summarise(options_for(tmp_path), limits=getattr(kit, limits))
    rows = kit.shuffle_rows(first)
    rows[:6360].to_csv(tmp_path / "a.csv", index=False)
    rows[6360:].to_csv(tmp_path / "b.csv", index=False)
    summary, _ = summarise(options_for(tmp_path), limits=getattr(kit, limits))
    assert summary.reading.rows_read == len(first)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("ids", [[], ["ref_subject", "probe_subject"], ["probe_sample"]])
def test_unmarked_self_comparisons_are_refused_with_their_setting(read_frame, kit, ids, sign):
    square = kit.simulate_pairs(20, 4, square=True)
    frame = pd.concat([kit.simulate_pairs(20, 4), square[square.score == 12]])
    frame = frame.assign(score=sign * frame.score, mated=frame.ref_subject == frame.probe_subject)
    subjects = ["ref_subject", "probe_subject"] if ids == ["probe_sample"] else []
    frame = frame[["score", "mated", *subjects, *ids]]
    with pytest.raises(InputError, match=r'80 of 200 mated rows.*self_comparisons = "drop"'):
        read_frame(frame)
    reading = read_scores(frame, self_comparisons="drop").reading
    assert kit.get_dropped(reading) == {("self_comparison", True): 80}
    assert read_scores(frame, self_comparisons="keep").reading.mated == 200


@pytest.mark.parametrize("maximum", [4, 5, 6])
def test_a_matcher_that_saturates_keeps_its_scores(read_frame, kit, maximum):
    frame = kit.simulate_pairs(20, 4).drop(columns="ref_sample")
    assert read_frame(frame.assign(score=frame.score.clip(upper=maximum))).set_aside == []


def test_a_failed_sample_is_counted_once(read_frame, kit):
    frame = kit.simulate_pairs(20, 4)
    failed = {"image0", "image30", "image79"}
    frame.loc[frame.ref_sample.isin(failed) | frame.probe_sample.isin(failed), "score"] = np.nan
    frame.loc[1000, "score"] = np.nan  # one failed comparison is no failed sample
    assert read_frame(frame).failures == FailureCounts(
        FailureCount(2, 79), FailureCount(2, 79), FailureCount(0, 20), FailureCount(0, 20)
    )


def test_failures_to_enrol_and_to_acquire_are_told_apart(read_frame, kit):
    frame = kit.simulate_pairs(50, 1, square=True, symmetric=False, samples=False)
    frame.loc[frame.score == 12, "score"] = RANDOM.normal(6, 1, 50)
    frame.loc[frame.ref_subject.isin(["person3", "person4"]), "score"] = np.nan
    frame.loc[frame.probe_subject == "person9", "score"] = -999
    assert read_frame(frame).failures == FailureCounts(
        None, None, FailureCount(2, 50), FailureCount(1, 50)
    )
    assert read_frame(build_table()).failures is None
