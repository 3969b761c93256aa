import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from evtlib.core.errors import InputError
from evtlib.scores.layouts import delimited, open_objects

NOISE = np.random.default_rng(1).normal(size=(12, 12)).round(4)
BY_SUBJECT = NOISE + 9 * np.eye(12)
SAME = np.arange(12)[:, None] // 3 == np.arange(12) // 3
BY_SAMPLE = (NOISE + NOISE.T + 12 * SAME + 20 * np.eye(12)).round(4)
SUBJECTS = [f"{'fm'[i % 2]}_{i}" for i in range(12)]
SAMPLES = [f"p{i // 3}_{i % 3}" for i in range(12)]


def build_frame(scores, names):
    return pd.DataFrame(scores, names, names)


@pytest.mark.parametrize(
    "save",
    [
        lambda m: m.to_csv(),
        lambda m: m.to_csv(index_label="id", sep=";", decimal=","),
        lambda m: m.to_csv(index_label=False, sep=" "),
        lambda m: m.to_csv(quoting=1, decimal=","),
        lambda m: m.to_csv(lineterminator=",\n"),
        lambda m: m.iloc[:, ::-1].to_csv(),
        lambda m: m.to_string(),
        lambda m: m.rename(columns=str).to_parquet(),
    ],
)
@pytest.mark.parametrize("names", [SUBJECTS, list(range(101, 113)), [f"{i:03}" for i in range(12)]])
def test_subject_matrix_diagonal_is_mated(save, names, read, write, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 300)
    result = read(write(save(build_frame(BY_SUBJECT.round(4), names))))
    assert result.mated == sorted(np.diag(BY_SUBJECT.round(4)))
    assert (len(result.nonmated), result.ref_sample) == (132, None)
    assert list(result.notes) == ["diagonal_is_mated"]


@pytest.mark.parametrize(
    "name",
    ["p{}_{}", "Ann_Lee{}_000{}.jpg", "db_s{}_visit{}_a.png", "data/s{}/{}.png", "{}-{}"],
)
@pytest.mark.parametrize("skew", [0, 1])
def test_subjects_from_sample_names(name, skew, read):
    names = [name.format(i // 3, i % 3) for i in range(12)]
    if skew and "." not in name:  # the names may be subjects, by site or by family
        with pytest.raises(InputError, match=r"subject_pattern = .*ids = "):
            read(open_objects(build_frame(BY_SAMPLE + NOISE, names)))
        return
    result = read(open_objects(build_frame(BY_SAMPLE + skew * NOISE, names)))
    assert result.mated == sorted((BY_SAMPLE + skew * NOISE)[SAME])
    assert result.ref_sample == np.repeat(names, 12).tolist()
    assert list(result.notes) == ["diagonal_is_self", "subjects_from_names"]


@pytest.mark.parametrize("blank", [np.nan, 0])
@pytest.mark.parametrize("half", [np.triu, np.tril])
def test_empty_triangle_is_skipped(blank, half, read, write):
    filled = half(np.ones((12, 12), bool))
    result = read(write(build_frame(np.where(filled, BY_SAMPLE, blank), SAMPLES).to_csv()))
    assert result.nonmated == sorted(BY_SAMPLE[filled & ~SAME])


@pytest.mark.parametrize(
    "scores", [NOISE + NOISE.T + 9 * np.eye(12), np.where(np.eye(12), 9, NOISE)]
)
def test_sample_matrix_without_subjects(scores, read, write, tmp_path):
    np.save(tmp_path / "m.npy", scores)
    for path in (tmp_path / "m.npy", write(build_frame(scores, list("abcdefghijkl")).to_csv())):
        with pytest.raises(InputError, match="all_nonmated") as error:
            read(path)
        assert "ids = " not in str(error.value)
        result = read(path, all_nonmated=True)
        pairs = zip(result.ref_sample, result.probe_sample, result.score, strict=True)
        assert result.mated == sorted(score for a, b, score in pairs if a == b)
        assert list(result.notes) == ["diagonal_is_self", "one_sample_each"]


def test_unnamed_matrix_with_indistinct_diagonal(read):
    assert read(open_objects(BY_SUBJECT)).mated == sorted(np.diag(BY_SUBJECT))
    with pytest.raises(InputError, match="which cells"):
        read(open_objects(NOISE))
    assert len(read(open_objects(NOISE, all_nonmated=True)).nonmated) == 144


def test_unnamed_matrix_with_several_samples_per_subject_is_refused(read):
    with pytest.raises(InputError, match="which cells"):
        read(open_objects(NOISE + 9 * SAME))


def test_malformed_matrices_are_named_as_such(read):
    matrix = build_frame(BY_SAMPLE, SAMPLES)
    with pytest.raises(InputError, match="Write the ids alike"):
        read(open_objects(matrix.rename(columns=str.upper)))
    with pytest.raises(InputError, match="only scores in the others"):
        read(open_objects(matrix.assign(note="x")))


def test_ungrouped_names_need_pattern(read):
    rows, columns = [f"x{i // 3}r{i}" for i in range(12)], [f"x{i // 3}c{i}" for i in range(12)]
    matrix = pd.DataFrame(BY_SAMPLE, rows, columns)
    with pytest.raises(InputError, match="subject_pattern"):
        read(open_objects(matrix))
    assert read(open_objects(matrix, subject_pattern=r"x\d")).mated == sorted(BY_SAMPLE[SAME])


def test_unmatched_name_needs_pattern(read):
    with pytest.raises(InputError, match="subject_pattern"):
        read(open_objects(build_frame(BY_SAMPLE, [*SAMPLES[:-1], "-"])))


def test_symmetric_subjects_by_setting(read):
    result = read(open_objects(build_frame(BY_SAMPLE, SAMPLES), ids="subjects"))
    assert (result.mated, result.ref_sample) == (sorted(np.diag(BY_SAMPLE)), None)


@pytest.mark.parametrize(
    ("old", "new", "cause"), [(",", ";", "ragged"), (".", "x", "not a number")]
)
def test_errors_name_the_line(old, new, cause, read, write):
    lines = build_frame(BY_SUBJECT, SUBJECTS).to_csv().splitlines()
    lines[7] = lines[7].replace(old, new, 1)
    with pytest.raises(InputError, match=f"line 8: .*{cause}"):
        read(write("\n".join(lines)))


def test_wide_matrix(read, write):
    names = [f"s{i}" for i in range(45_000)]
    scores = np.random.default_rng(1).integers(0, 9, (3, len(names))) + np.eye(3, len(names)) * [
        [20],
        [30],
        [40],
    ]
    rows = [[name, *map(str, row)] for name, row in zip(names, scores.tolist(), strict=False)]
    result = read(write("\n".join(map(",".join, [["", *names], *rows]))))
    assert (result.mated, len(result.score)) == (np.diag(scores).tolist(), 135_000)


def save_arrays(path, arrays):
    savemat(path, arrays) if path.suffix == ".mat" else np.savez(path, **arrays)
    return path


@pytest.mark.parametrize("name", ["a.npz", "a.mat"])
@pytest.mark.parametrize(
    "arrays",
    [
        {"scores": BY_SUBJECT, "ids": SUBJECTS},
        {"scores": BY_SUBJECT, "gallery_ids": SUBJECTS, "probe_ids": SUBJECTS},
        {"S": BY_SUBJECT[::-1], "row_ids": SUBJECTS[::-1], "column_ids": SUBJECTS},
        {"scores": BY_SUBJECT[:9], "gallery_ids": np.arange(9.0), "probe_ids": np.arange(12.0)},
        {"scores": BY_SUBJECT[:9].T, "gallery_ids": SUBJECTS[:9], "query_ids": SUBJECTS},
    ],
)
def test_matrix_with_id_arrays(arrays, name, read, tmp_path):
    result = read(save_arrays(tmp_path / name, arrays))
    count = len(set(result.ref_subject))
    assert count == min(next(iter(arrays.values())).shape)
    assert (result.mated, len(result.score)) == (sorted(BY_SUBJECT.diagonal()[:count]), 12 * count)


@pytest.mark.parametrize("settings", [{}, {"columns": {"score": "scores"}}])
@pytest.mark.parametrize(
    "arrays",
    [
        {"scores": BY_SUBJECT, "gallery_ids": SUBJECTS, "probe_ids": SUBJECTS[::-1]},
        {"scores": BY_SUBJECT, "probe_ids": SUBJECTS},
        {"scores": BY_SUBJECT[:9], "ids": SUBJECTS},
        {"scores": BY_SAMPLE, "names": SAMPLES, "subjects": np.arange(12) // 3},
    ],
)
def test_matrix_with_ambiguous_id_arrays(arrays, settings, read, tmp_path):
    with pytest.raises(InputError, match="which of them names its rows"):
        read(save_arrays(tmp_path / "a.npz", arrays), **settings)


def test_symmetric_matrix_with_repeated_labels_keeps_no_diagonal(read, tmp_path):
    path = save_arrays(tmp_path / "a.npz", {"scores": BY_SAMPLE, "labels": np.arange(12) // 3})
    with pytest.raises(InputError, match="Name each by its sample"):
        read(path)
