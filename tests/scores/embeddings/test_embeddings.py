from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.spatial.distance import cdist, pdist
from threadpoolctl import threadpool_limits

from evtlib import InputError, read_scores
from evtlib.scores.embeddings import build_embedding_source, open_embeddings
from evtlib.scores.layouts import options_for
from evtlib.scores.summarise import summarise
from evtlib.scores.summary.model import FailureCount
from evtlib.settings.groups import GroupSettings
from evtlib.settings.scores import ScoreOptions


def simulate_embeddings(subject_count=20, sample_count=3, dimensions=16):
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(subject_count), sample_count)
    vectors = rng.normal(size=(subject_count, dimensions))[subjects]
    vectors += 0.5 * rng.normal(size=vectors.shape)
    return vectors, np.array([f"Person {n}" for n in subjects])


VECTORS, SUBJECTS = simulate_embeddings()
NAMES = np.array([f"{subject[7:]}/{n}.jpg" for n, subject in enumerate(SUBJECTS)])
FRAME = pd.DataFrame(VECTORS).add_prefix("e")


def assert_all_pairs(scores, vectors=VECTORS, subjects=SUBJECTS, metric="cosine"):
    expected = pdist(vectors, metric)
    expected = 1 - expected if metric == "cosine" else expected
    is_mated = (subjects[:, None] == subjects)[np.triu_indices(len(subjects), 1)]
    for actual, mask in ((scores.mated, is_mated), (scores.nonmated, ~is_mated)):
        np.testing.assert_allclose(np.sort(actual), np.sort(expected[mask]), 1e-5, 1e-6)
    assert (scores.reading.subjects, scores.reading.metric) == (len(set(subjects)), metric)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("dimensions", [16, 200])
def test_scores_equal_scipys_across_tiles_and_parts(metric, dimensions, monkeypatch):
    monkeypatch.setattr("evtlib.scores.embeddings.source._PART_SIZE", 50)
    monkeypatch.setattr("evtlib.scores.embeddings.scoring.TILE_SIZE", 16)
    vectors, subjects = simulate_embeddings(41, 3, dimensions)
    vectors = (vectors + 100 * (metric == "euclidean")).astype("float32")
    scores = read_scores(vectors, subjects, metric=metric)
    assert_all_pairs(scores, vectors.astype(float), subjects, metric)
    assert scores.direction == ("similarity" if metric == "cosine" else "distance")


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(SUBJECTS),
        "\r\n".join(["\ufeffLabel", *SUBJECTS, ""]),
        "\n".join(f"{name} {name.split('/')[0]}" for name in NAMES),
        "\n".join(["Test crew", "", "subject", *SUBJECTS[:9], "", *SUBJECTS[9:]]),
        pd.DataFrame({"path": NAMES, "identity": SUBJECTS}).to_csv(),
    ],
    ids=["list", "header", "two columns", "title", "table"],
)
def test_label_files(tmp_path, text):
    np.save(tmp_path / "run.npy", VECTORS)
    (tmp_path / "labels.txt").write_text(text, "utf-8")
    assert_all_pairs(read_scores(tmp_path / "run.npy", tmp_path / "labels.txt"))


WRITERS = {
    "a.npz": lambda path: np.savez(path, embeddings=VECTORS, subjects=SUBJECTS),
    "b.npz": lambda path: np.savez(path, VECTORS, SUBJECTS),
    "c.mat": lambda path: savemat(path, {"features": VECTORS, "labels": np.arange(60) // 3}),
    "list.parquet": pd.DataFrame({"person": SUBJECTS, "embedding": list(VECTORS)}).to_parquet,
    "wide.parquet": FRAME.assign(subject=SUBJECTS, age=30.5).to_parquet,
    "wide.csv": FRAME.assign(label=np.arange(60) // 3, file=NAMES).to_csv,
    "wide-list.csv": pd.DataFrame({"subject": SUBJECTS, "vector": VECTORS.tolist()}).to_csv,
    "wide-bare.csv": lambda path: FRAME.set_index(SUBJECTS).to_csv(path, header=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_containers(tmp_path, name):
    WRITERS[name](tmp_path / name)
    settings = {"layout": "embeddings"} if name.startswith("wide") else {}
    assert_all_pairs(read_scores(tmp_path / name, **settings))


@pytest.mark.parametrize("width", [20, 60])
def test_a_possible_score_matrix_is_not_taken_for_embeddings(tmp_path, width):
    np.save(tmp_path / "results.npy", (VECTORS @ VECTORS.T)[:, :: 60 // width])
    np.save(tmp_path / "labels.npy", SUBJECTS)
    with pytest.raises(InputError, match='layout = "embeddings"'):
        read_scores(tmp_path / "results.npy", tmp_path / "labels.npy")


def test_a_matrix_with_labels_for_its_columns_is_not_taken_for_embeddings(tmp_path):
    path = tmp_path / "run.npz"
    np.savez(path, S=VECTORS @ VECTORS[:25].T, labels=SUBJECTS, probe_labels=SUBJECTS[:25])
    assert open_embeddings(options_for(path)) is None
    assert open_embeddings(options_for(path, layout="embeddings")).expected_row_count == 1770


def test_subjects_from_sample_names():
    with pytest.raises(InputError, match=r"no two embeddings.*subject_pattern"):
        read_scores(VECTORS, NAMES, layout="embeddings")
    assert_all_pairs(read_scores(VECTORS, NAMES, layout="embeddings", subject_pattern="^([^/]+)/"))


def test_gallery_against_probes(tmp_path):
    is_gallery = np.arange(60) % 3 == 0
    is_probe = ~is_gallery
    is_probe[0] = True  # one sample is in both
    for name, mask in (("gallery", is_gallery), ("probes", is_probe)):
        np.savez(tmp_path / name, embeddings=VECTORS[mask], subjects=SUBJECTS[mask])
    scores = read_scores(tmp_path / "gallery.npz", probes=tmp_path / "probes.npz")
    expected = 1 - cdist(VECTORS[is_gallery], VECTORS[is_probe], "cosine")
    is_mated = SUBJECTS[is_gallery][:, None] == SUBJECTS[is_probe]
    np.testing.assert_allclose(np.sort(scores.nonmated), np.sort(expected[~is_mated]), atol=1e-6)
    assert len(scores.mated) == 40
    assert [entry.reason for entry in scores.reading.set_aside] == ["self_comparison"]
    assert_all_pairs(
        read_scores(tmp_path / "gallery.npz", probes=tmp_path / "gallery.npz", all_nonmated=True),
        VECTORS[is_gallery],
        SUBJECTS[is_gallery],
    )


@pytest.mark.parametrize("style", ["names", "from 0", "from 1"])
def test_listed_pairs(tmp_path, style):
    np.savez(tmp_path / "set.npz", embeddings=VECTORS, subjects=SUBJECTS, files=NAMES)
    pairs = np.array([(0, 1), (0, 59), (7, 8), (30, 12), (31, 13)])
    ids = NAMES if style == "names" else np.arange(60) + int(style[-1])
    lines = [f"{int(a // 3 == b // 3)} {ids[a]} {ids[b]}" for a, b in pairs]
    (tmp_path / "pairs.txt").write_text("\n".join(lines))
    scores = read_scores(tmp_path / "set.npz", pairs=tmp_path / "pairs.txt", metric="euclidean")
    expected = np.linalg.norm(VECTORS[pairs[:, 0]] - VECTORS[pairs[:, 1]], axis=1)
    np.testing.assert_allclose(scores.score, expected, 1e-6)
    (tmp_path / "pairs.txt").write_text("\n".join([*lines, f"1 {ids[3]} {ids[40]}"]))
    with pytest.raises(InputError, match=r"pairs\.txt, row 6: the label '1' contradicts"):
        read_scores(tmp_path / "set.npz", pairs=tmp_path / "pairs.txt")


def test_attributes_give_groups(tmp_path):
    sex, camera = np.where(np.arange(60) < 24, "f", "m"), np.arange(60) % 3
    np.savez(tmp_path / "set.npz", embeddings=VECTORS, subjects=SUBJECTS, sex=sex, camera=camera)
    groups = GroupSettings(strata=["sex"], factors=["camera"])
    summary, _ = summarise(options_for(tmp_path / "set.npz"), groups)
    assert summary.strata["sex = f"].nonmated.total == 24 * 21 // 2
    assert summary.factors["sex"].pair_totals[0, 1] == 24 * 36
    totals = {key: group.nonmated.total for key, group in summary.factors["camera"].groups.items()}
    assert totals == {"0": 190, "1": 190, "2": 190}


@pytest.mark.parametrize("typo", ["female.", "male", ""])
def test_two_values_in_one_subject_are_refused_unless_declared_per_sample(tmp_path, typo):
    sex = np.where(np.arange(60) < 24, "female", "male").astype("U9")
    sex[3], sex[4] = typo, "FEMALE"
    path, groups = tmp_path / "set.npz", GroupSettings(factors=["sex"])
    np.savez(path, embeddings=VECTORS, subjects=SUBJECTS, sex=sex)
    with pytest.raises(InputError, match=r"'Person 1' has two values of 'sex'.*sample_columns"):
        summarise(options_for(path), groups)
    with pytest.raises(InputError, match=r'sample_columns = \["sex"\]'):
        summarise(options_for(path), GroupSettings(conditions=["sex"]))
    assert summarise(options_for(path))[0].conditions == []
    summary, _ = summarise(options_for(path, sample_columns=["Sex"]), groups)
    assert summary.factors["sex"].groups["female"].mated.total == 7 * 3 + 1
    with pytest.raises(InputError, match="no column 'sax'"):
        summarise(options_for(path, sample_columns=["sax"]))


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_dense_tiles_give_the_summary_of_the_scores(kit, metric, monkeypatch):
    monkeypatch.setattr("evtlib.scores.embeddings.scoring.TILE_SIZE", 32)
    vectors, subjects = simulate_embeddings(70)
    vectors[100] = np.nan
    scores = read_scores(vectors, subjects, metric=metric)
    expected = np.sort(scores.oriented())
    thresholds = expected[[3000, 15_000]]
    source = build_embedding_source(vectors, subjects, ScoreOptions(files=["x"], metric=metric))
    in_file_units = (thresholds * scores.reading.sign).tolist()
    summary, codes = summarise(source, thresholds=in_file_units, limits=kit.streamed)
    kept = summary.used.nonmated
    assert replace(summary.reading, direction_from="settings") == scores.reading
    assert np.array_equal(kept.tail().top, expected[::-1][: kept.hard])
    true_counts = len(expected) - np.searchsorted(expected, expected)
    excess = kept.tally.at_or_above(expected) - true_counts
    assert 0 <= excess.min() <= excess.max() <= kept.tally_error < len(expected) / 20
    assert not excess[[3000, 15_000]].any()
    ref, probe = scores.subjects
    assert dict(zip(codes.subjects, kept.subject_totals, strict=True)) == Counter([*ref, *probe])
    rows = kept.rows[: kept.hard]
    first, second = (
        vectors[[int(codes.samples[code][4:]) - 1 for code in rows[side]]]
        for side in ("ref_sample", "probe_sample")
    )
    distances = np.diag(cdist(first, second, metric))
    np.testing.assert_allclose(rows.score, (metric == "cosine") - distances, 1e-5)
    assert kept.rows.ref_subject[kept.hard :].nunique() > 50


def test_row_order_and_thread_count_change_no_byte(kit, tmp_path):
    vectors, subjects = simulate_embeddings(100, 3, 900)
    summaries = []
    for seed, thread_count in ((0, 1), (1, 2)):
        order = np.random.default_rng(seed).permutation(300)
        np.savez(tmp_path / "set.npz", embeddings=vectors[order], subjects=subjects[order])
        with threadpool_limits(thread_count):
            summaries.append(summarise(options_for(tmp_path / "set.npz"), limits=kit.streamed)[0])
    assert kit.diff_summaries(*summaries) == ["summary.json"]  # which has the file's digest


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("value", [np.nan, np.inf, 0])
def test_an_invalid_vector_is_a_failed_sample(metric, value):
    vectors = VECTORS.copy()
    vectors[30] = value
    scores = read_scores(vectors, SUBJECTS, metric=metric)
    assert_all_pairs(scores, np.delete(VECTORS, 30, 0), np.delete(SUBJECTS, 30), metric)
    assert scores.reading.failures.probe_samples == FailureCount(1, 59)


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        (SUBJECTS[1:], {}, "59 labels, for 60 embeddings"),
        (None, {}, "nothing says whose each embedding is"),
        ([*SUBJECTS[:58], -1, -1], {}, "row 59: the label '-1' names no subject"),
        (SUBJECTS, {"direction": "distance"}, "contradicts the cosine metric"),
    ],
)
def test_invalid_input_is_named(labels, settings, message):
    with pytest.raises(InputError, match=message):
        read_scores(VECTORS, labels, layout="embeddings", **settings)


def test_real_signatures_have_the_published_counts(shared):
    reading = summarise(options_for(shared / "data/biosecure-signature.npz"))[0].reading
    assert (reading.subjects, reading.mated) == (160, 160 * 30 * 29 // 2)
    assert reading.rows_read == 4800 * 4799 // 2
