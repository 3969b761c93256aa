import hashlib

import numpy as np
import pytest

from evtlib import InputError, read_scores
from evtlib.scores.layouts import options_for
from evtlib.scores.summarise import audit_reading, summarise


def test_scores_ids_and_other_columns_stay_in_file_order(kit, tmp_path):
    frame = kit.shuffle_rows(kit.simulate_pairs(8, 3))
    frame["site"] = np.where(frame.index % 3, "007", "NA")
    frame.loc[5, "score"] = np.nan
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    frame[:100].to_csv(paths[0], index=False)
    frame[100:].to_csv(paths[1], index=False)
    scores, frame = read_scores(paths), frame.dropna()
    for mated in (True, False):
        rows = frame[(frame.ref_subject == frame.probe_subject) == mated]
        assert np.array_equal(scores.mated if mated else scores.nonmated, rows.score)
        for name in ("ref_subject", "probe_sample", "site"):
            assert list(scores.column(name, mated)) == list(rows[name])
    assert list(scores.subjects[1]) == list(rows.probe_subject)
    assert scores.to_frame()[list(frame)].to_numpy().tolist() == frame.to_numpy().tolist()
    assert scores.reading.files[1].sha256 == hashlib.sha256(paths[1].read_bytes()).hexdigest()
    assert "rows_read" in scores._repr_html_()


def test_two_arrays_may_come_in_either_role():
    scores = read_scores(np.arange(50), mated=np.arange(60, 70))
    assert (len(scores.nonmated), len(scores.mated), scores.subjects) == (50, 10, None)
    assert scores.nonmated.dtype == np.float64


def test_a_misspelt_setting_or_column_is_named():
    with pytest.raises(InputError, match="directon"):
        read_scores(np.arange(9), directon="distance")
    with pytest.raises(InputError, match="no column 'site'"):
        read_scores(np.arange(9)).column("site")


@pytest.mark.parametrize(
    ("name", "mated", "nonmated", "codes"),
    [
        ("bssr1/face-G.csv.gz", 517, 266_772, []),
        ("bssr1/face-C.csv.gz", 516, 266_256, [-1]),
        ("bssr1/finger-left.csv.gz", 517, 266_772, []),
        ("lfw-facenet.parquet", 15_786, 4_240_117, []),
        ("asvspoof2019/bonafide_eval.csv.gz", 5_370, 33_327, []),
        ("sre08.csv.gz", 20_449, 78_327, []),
        ("formats/self-comparison-matrix.csv", 56, 574, []),
    ],
)
def test_real_sets_are_counted_as_their_publishers_do(shared, name, mated, nonmated, codes):
    path = shared / "data" / name
    reading = read_scores(path).reading
    assert (reading.mated, reading.nonmated, reading.failure_codes) == (mated, nonmated, codes)
    assert audit_reading(options_for(path))[0] == reading


def test_conditions_of_sre08(shared):
    summary, _ = summarise(options_for(shared / "data/sre08.csv.gz"))
    assert summary.conditions == ["gender", "mtype", "ttype"]


@pytest.mark.parametrize("limit", [10, 99])
def test_a_set_over_the_limit_is_refused(limit):
    with pytest.raises(InputError, match=f"about 100 comparisons.* is {limit}"):
        read_scores(np.arange(100.0), max_row_count=limit)
    assert len(read_scores(np.arange(100.0), max_row_count=100).nonmated) == 100
