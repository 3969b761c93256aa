import io
import itertools
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evtlib import InputError, estimate_fmr, read_scores
from evtlib.scores.histogram import bin_scores, merge_bins
from evtlib.scores.layouts import options_for
from evtlib.scores.summarise import summarise
from evtlib.scores.summary.distributed import accumulate_part, merge_accumulators
from evtlib.scores.summary.plan import Limits, Quota
from evtlib.settings.groups import Exclusion, GroupSettings
from evtlib.tail.sample import as_tail

KINDS = ["continuous", "ties", "zeros", "no ids", "ties without ids", "distances", "mirrored"]
KINDS += ["duplicates"]


def simulate_frame(kit, kind):
    frame = kit.simulate_pairs(step=0.2 * kind.startswith("ties"), square=kind == "mirrored")
    if kind == "duplicates":
        frame = pd.concat([frame, frame[::7]], ignore_index=True)
    if kind == "zeros":
        frame["score"] = frame.score.clip(lower=0)
    if kind == "distances":
        frame["score"] = 1e4 - frame.score
    frame["mated"] = frame.ref_subject == frame.probe_subject
    return frame[["score", "mated"]] if "ids" in kind else frame


@pytest.mark.parametrize("limits", ["small", "streamed"])
@pytest.mark.parametrize("kind", KINDS)
def test_tally_sample_and_tail_agree_with_all_the_scores(kit, kind, limits):
    frame = simulate_frame(kit, kind)
    scores = read_scores(frame)
    thresholds = np.quantile(scores.nonmated, [0.2, 0.5, 0.9], method="nearest").tolist()
    limits = replace(getattr(kit, limits), overall=replace(kit.small.overall, whole=100, tail=90))
    summary, _ = kit.summarise(frame, GroupSettings(), [], thresholds, limits=limits)
    exact_at = np.array(thresholds) * scores.reading.sign
    for mated, kept in ((False, summary.used.nonmated), (True, summary.used.mated)):
        truth = np.sort(scores.oriented(mated))
        assert kept.total == len(truth) == kept.tally.counts.sum()
        assert kept.rows.weight.sum() == pytest.approx(len(truth))
        assert np.array_equal(
            kept.rows.score[: kept.hard], truth[:: 1 if mated else -1][: kept.hard]
        )
        at_or_above = len(truth) - np.searchsorted(truth, truth)
        extra_errors = (kept.tally.at_or_above(truth) - at_or_above) * (-1 if mated else 1)
        assert 0 <= extra_errors.min() <= extra_errors.max() <= kept.tally_error < len(truth) / 20
        assert np.array_equal(kept.tally.at_or_above(exact_at), (truth >= exact_at[:, None]).sum(1))
        probes = truth[::50]
        sampled = (kept.rows.score.to_numpy() >= probes[:, None]) @ kept.rows.weight.to_numpy()
        assert np.abs(sampled - at_or_above[::50]).max() <= kept.tally_error + len(truth) / 400
        if kind.startswith("ties"):
            assert kept.tally_error == 0


@pytest.mark.parametrize("limits", ["small", "streamed"])
@pytest.mark.parametrize("kind", KINDS)
def test_row_order_and_chunking_change_no_byte(kit, kind, limits):
    frame = simulate_frame(kit, kind)
    frame["site"], frame["visit"] = frame.score // 0.01 % 3, frame.score // 0.07 % 2
    settings = GroupSettings(strata=["site"], visit="visit"), [], [0.5]
    limits = getattr(kit, limits)
    first, codes = kit.summarise(frame, *settings, limits=limits)
    by_score = frame.sort_values("score")
    for other, pieces in ((kit.shuffle_rows(frame), 7), (by_score, 9)):
        again, same_codes = kit.summarise(other, *settings, pieces=pieces, limits=limits)
        assert kit.diff_summaries(first, again) == []
        assert codes.subjects == same_codes.subjects


@pytest.mark.parametrize("kind", KINDS)
def test_merged_partial_summaries_equal_one_pass(kit, kind, monkeypatch):
    frame = kit.shuffle_rows(simulate_frame(kit, kind))
    frame["sex"] = frame.score // 0.01 % 2
    exclude = [] if "ids" in kind else [Exclusion(subjects=["person3"], reason="twin")]
    settings = {"pieces": 9, "limits": kit.streamed, "positions": True}
    one, _ = kit.summarise(frame, GroupSettings(strata=["sex"]), exclude, **settings)

    def accumulate_by_part(client, stream, spec):
        starts = itertools.accumulate(stream.part_row_counts, initial=0)
        parts = zip(stream.source.parts, starts, strict=False)
        return merge_accumulators(spec, *(accumulate_part(p, "", n, spec) for p, n in parts))

    monkeypatch.setattr("evtlib.scores.summarise.connect_client", lambda _: nullcontext("client"))
    monkeypatch.setattr("evtlib.scores.summarise.accumulate_on_cluster", accumulate_by_part)
    merged, _ = kit.summarise(frame, GroupSettings(strata=["sex"]), exclude, **settings)
    assert kit.diff_summaries(one, merged) == []


@pytest.mark.parametrize("limits", ["small", "streamed"])
@pytest.mark.parametrize("step", [0, 0.2])
def test_codes_lead_back_to_the_right_ids(kit, step, limits):
    frame = kit.simulate_pairs(step=step)
    summary, codes = kit.summarise(frame, pieces=3, limits=getattr(kit, limits))
    kept, subjects = summary.used.nonmated, np.array(codes.subjects)
    rows = kept.rows.assign(
        **{
            side: np.array(codes.samples)[kept.rows[side]]
            for side in ("ref_sample", "probe_sample")
        }
    ).merge(frame, on=["ref_sample", "probe_sample"], suffixes=("", "_true"))
    assert len(rows) == len(kept.rows)
    assert np.array_equal(subjects[rows.probe_subject], rows.probe_subject_true)
    real = len(rows) if limits == "small" else kept.hard
    assert np.array_equal(rows.score[:real], rows.score_true[:real])
    assert np.corrcoef(rows.score, rows.score_true)[0, 1] > 0.99
    assert np.array_equal(kept.subject_totals, np.full(40, 4 * 156))
    assert np.array_equal(summary.used.mated.subject_totals, np.full(40, 6))
    assert len(set(rows.probe_subject[kept.hard :])) > 30


@pytest.mark.parametrize("kind", ["continuous", "ties", "mirrored"])
def test_codes_tell_nothing_of_the_ids(kit, kind):
    frame = simulate_frame(kit, kind)
    renamed = frame.copy()
    for name in frame.filter(like="_s"):
        renamed[name] = frame[name].map(lambda text: text[::-1])
    summary, codes = kit.summarise(frame)
    other, other_codes = kit.summarise(renamed)
    assert kit.diff_summaries(summary, other) == []
    assert [name[::-1] for name in other_codes.subjects] == codes.subjects
    assert not any(
        b"person" in data or b"image" in data for data in kit.get_saved_files(summary).values()
    )


@pytest.mark.parametrize(("factor", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e4), (-1, 3)])
def test_the_unit_changes_no_code_and_no_count(kit, factor, offset):
    frame = kit.simulate_pairs()
    one, codes = kit.summarise(frame)
    other, other_codes = kit.summarise(frame.assign(score=frame.score * factor + offset))
    one, other = one.used.nonmated, other.used.nonmated
    assert codes == other_codes
    assert one.rows.drop(columns="score").equals(other.rows.drop(columns="score"))
    assert np.array_equal(one.tally.counts, other.tally.counts)


@pytest.mark.parametrize("step", [0, 0.05])
def test_tail_is_what_the_models_would_make_of_the_same_scores(kit, step):
    frame = kit.simulate_pairs(190, 4, samples=False, step=step)
    scores = read_scores(frame)
    ours = kit.summarise(frame, limits=Limits())[0].used.nonmated.tail()
    theirs = as_tail(scores.nonmated, scores.subjects)
    assert ours.total == theirs.total > len(ours.top)
    assert np.array_equal(ours.top, theirs.top)
    assert np.array_equal(ours.tally.values, theirs.tally.values)
    assert np.array_equal(ours.tally.counts, theirs.tally.counts)
    assert sorted(np.bincount(ours.probe)) == sorted(np.bincount(theirs.probe, minlength=190))
    thresholds = np.array([3, 4, 5]) / (step or 1)
    pd.testing.assert_frame_equal(*(estimate_fmr(tail).at(thresholds) for tail in (ours, theirs)))


def test_a_tie_too_large_for_the_top_is_still_counted(kit):
    frame = kit.simulate_pairs(samples=False)
    frame["score"] = frame.score.clip(upper=1)
    kept = kit.summarise(frame, limits=kit.streamed, pieces=4)[0].used.nonmated
    assert len(kept.tail().top) == 0
    assert kept.tally.at_or_above(1) == np.sum(read_scores(frame).nonmated == 1)


@pytest.mark.parametrize("limits", ["small", "streamed"])
def test_positions_count_the_nonmated_scores_that_are_used(kit, limits):
    frame = kit.shuffle_rows(kit.simulate_pairs(samples=False))
    exclude = [Exclusion(subjects=["person0"], reason="twin")]
    summary, _ = kit.summarise(
        frame, GroupSettings(), exclude, positions=True, pieces=4, limits=getattr(kit, limits)
    )
    rest = frame.query("'person0' != ref_subject and 'person0' != probe_subject")
    for group, rows in ((summary.used, rest), (summary.with_excluded, frame)):
        tail = group.nonmated.tail()
        assert np.array_equal(read_scores(rows).nonmated[tail.position], tail.top)
    assert kit.summarise(frame)[0].used.nonmated.tail().position is None


@given(
    st.lists(st.floats(-1e300, 1e300) | st.floats(1e4, 1e4 + 1) | st.integers(0, 9), min_size=1),
    st.integers(1, 6),
    st.integers(2, 20),
)
def test_histograms_merge_to_the_histogram_of_the_whole(values, pieces, max_bins):
    scores = np.append(values, np.random.default_rng(pieces).normal(size=200)) + 0.0
    whole = bin_scores(scores, max_bins, [5.0])
    parts = [bin_scores(part, max_bins, [5.0]) for part in np.array_split(scores, pieces)]
    merged = merge_bins(parts, max_bins, [5.0])
    for name in ("low", "high", "counts"):
        assert np.array_equal(getattr(whole, name), getattr(merged, name))
    inside = (scores >= whole.low[:, None]) & (scores <= whole.high[:, None])
    assert np.array_equal(inside.sum(axis=1), whole.counts)


def test_files_named_after_subjects_lose_their_names(kit, tmp_path):
    for subject, rows in kit.simulate_pairs(4, 3).groupby("ref_subject"):
        rows.to_csv(tmp_path / f"scores_{subject.replace('person3', 'rest')}.csv", index=False)
    names = [file.name for file in summarise(options_for(tmp_path))[0].reading.files]
    assert names == ["file-1.csv", "file-2.csv", "file-3.csv", "scores_rest.csv"]


@pytest.mark.parametrize("terminal", [True, False])
def test_a_progress_bar_shows_only_on_a_terminal(kit, monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", screen)
    kit.summarise(kit.simulate_pairs(), limits=kit.streamed, progress=True)
    assert ("scores/s" in screen.getvalue()) == terminal


SCORES = st.sampled_from([0, -0.0, 1, -1, np.nan, np.inf, 1e300]) | st.floats(-9, 9, width=16)
ID_COLUMNS = ["ref_subject", "probe_subject", "ref_sample", "probe_sample"]


@pytest.mark.slow
@given(
    st.lists(st.tuples(SCORES, *[st.sampled_from("abc")] * 4), min_size=1, max_size=80),
    st.sampled_from(
        [[], ID_COLUMNS, ID_COLUMNS[:2], ID_COLUMNS[:2] + ID_COLUMNS[3:], ID_COLUMNS[3:]]
    ),
    st.sampled_from([1, 1000]),
)
def test_any_small_set_adds_up_and_ignores_row_order(kit, rows, ids, in_memory):
    frame = pd.DataFrame([(0.5, *"abab"), *rows], columns=["score", *ID_COLUMNS])
    frame = frame.assign(mated=frame.ref_subject == frame.probe_subject)[["score", "mated", *ids]]
    limits = Limits(in_memory, Quota(8, 4, 5), bins=4)
    try:
        summary = kit.summarise(frame, limits=limits)[0]
    except InputError:
        with pytest.raises(InputError):
            kit.summarise(kit.shuffle_rows(frame), limits=limits)
        return
    again = kit.summarise(kit.shuffle_rows(frame), limits=limits)[0]
    assert summary.reading.rows_read == len(frame)
    assert kit.diff_summaries(summary, again) == []
    for kept in (summary.used.mated, summary.used.nonmated):
        assert kept.rows.weight.sum() == pytest.approx(kept.total)
        assert kept.tally.counts.sum() == kept.total
        assert kept.tally.counts.min(initial=1) > 0


@pytest.mark.parametrize("factor", [1, 10**9])
def test_a_histogram_gives_the_summary_of_its_scores(kit, factor):
    values = np.arange(60.0)
    nonmated = (3000 * np.exp(-values / 5)).astype(int) * factor + 1
    frame = pd.DataFrame({"score": np.append(values, values + 40), "count": [*nonmated, *[3] * 60]})
    frame["class"] = np.repeat(["impostor", "genuine"], 60)
    summary, _ = kit.summarise(frame, limits=kit.streamed)
    kept = summary.used.nonmated
    assert (summary.reading.nonmated, summary.reading.mated) == (nonmated.sum(), 180)
    assert np.array_equal(kept.tally.counts, nonmated)
    assert np.array_equal(
        kept.tail().top, np.repeat(values, np.minimum(nonmated, 999))[::-1][: kept.hard]
    )
    assert kept.hard >= 19
    assert kept.rows.weight.sum() == pytest.approx(nonmated.sum())
