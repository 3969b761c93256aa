"""Simulated score files in layouts that users have.

A case passes if `read_scores` returns the expected counts, direction and subject count. A case
with `error_terms` is ambiguous: it may instead raise an InputError that contains one of those
terms, provided that its `settings` then give the expected result.
"""

import io
import json
import tarfile
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.io import savemat

import evtlib

SUBJECT_COUNT, SAMPLE_COUNT = 40, 3
MATED_COUNT, NONMATED_COUNT = 120, 7020


@dataclass
class Case:
    inputs: list[str]
    mated: int | None = MATED_COUNT  # None: no reading is right, so only an error passes
    nonmated: int = NONMATED_COUNT
    direction: str = "similarity"
    subjects: int | None = None  # None: not checked
    max_nonmated: float | None = None
    error_terms: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)


Writer = Callable[[Path], Case]
CASES: dict[str, Writer] = {}


def register_case(writer: Writer) -> Writer:
    CASES[writer.__name__.removeprefix("write_")] = writer
    return writer


def simulate_embeddings(seed: int = 1, family_weight: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Return unit vectors and their subjects. Subjects 2k and 2k + 1 form a family."""
    rng = np.random.default_rng(seed)
    subjects = np.repeat(np.arange(SUBJECT_COUNT), SAMPLE_COUNT)
    vectors = rng.standard_normal((SUBJECT_COUNT, 64))[subjects]
    vectors += family_weight * rng.standard_normal((SUBJECT_COUNT // 2, 64))[subjects // 2]
    vectors += 0.9 * rng.standard_normal(vectors.shape)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), subjects


def simulate_pairs(seed: int = 1) -> pd.DataFrame:
    """Return all pairs: subjects a and b, sample indices i and j, names, label and score."""
    vectors, subjects = simulate_embeddings(seed)
    i, j = np.triu_indices(len(subjects), 1)
    names = np.array([f"p{s:03d}_{k % SAMPLE_COUNT}.jpg" for k, s in enumerate(subjects)])
    return pd.DataFrame(
        {
            "a": subjects[i],
            "b": subjects[j],
            "i": i,
            "j": j,
            "file1": names[i],
            "file2": names[j],
            "label": (subjects[i] == subjects[j]).astype(int),
            "score": (vectors[i] * vectors[j]).sum(axis=1).round(5),
        }
    )


PAIRS = simulate_pairs()
MATED, NONMATED = (PAIRS.score[PAIRS.label == label].to_numpy() for label in (1, 0))
BY_SUBJECT = PAIRS[["a", "b", "score"]].rename(columns={"a": "subject1", "b": "subject2"})
BY_FILE = PAIRS[["file1", "file2", "score"]]
NAME_PATTERN = {"subject_pattern": r"^(p\d+)_"}


def save_table(table: pd.DataFrame, path: Path, **options: Any) -> list[str]:
    table.to_csv(path, index=False, **options)
    return [path.name]


# The classes must not be inferred from the scores.


@register_case
def write_rounded_decision(directory: Path) -> Case:
    """`match` is the matcher's decision at 0.3. Rounding puts both of its values on one score."""
    table = BY_FILE.assign(score=PAIRS.score.round(2), match=PAIRS.score >= 0.3)
    settings = NAME_PATTERN | {"columns": {"label": ""}}
    return Case(save_table(table, directory / "s.csv"), error_terms=("match",), settings=settings)


@register_case
def write_decision_named_as_label(directory: Path) -> Case:
    table = BY_FILE.assign(same_person=PAIRS.score >= 0.25)
    settings = NAME_PATTERN | {"columns": {"label": ""}}
    inputs = save_table(table, directory / "s.csv")
    return Case(inputs, error_terms=("same_person",), settings=settings)


@register_case
def write_annotation_column(directory: Path) -> Case:
    table = BY_FILE[PAIRS.label == 0]
    relative = np.arange(len(table)) % 30 == 0
    table = table.assign(score=table.score + 0.3 * relative, is_relative=relative.astype(int))
    inputs = save_table(table, directory / "impostor_scores.csv")
    return Case(inputs, mated=0, error_terms=("is_relative",), settings={"all_nonmated": True})


@register_case
def write_truth_named_decision(directory: Path) -> Case:
    decision = np.where(PAIRS.label, "Yes", "No")
    table = pd.DataFrame({"decision": decision, "distance": (1 - PAIRS.score).round(5)})
    return Case(
        save_table(table, directory / "s.csv"),
        direction="distance",
        error_terms=("decision",),
        settings={"columns": {"label": "decision"}},
    )


@register_case
def write_zero_means_same(directory: Path) -> Case:
    """Contrastive labels on a balanced set."""
    rows = pd.concat([PAIRS[PAIRS.label == 1], PAIRS[PAIRS.label == 0].head(MATED_COUNT)])
    table = pd.DataFrame({"distance": (1 - rows.score).round(5), "label": 1 - rows.label})
    return Case(
        save_table(table, directory / "s.csv"),
        nonmated=MATED_COUNT,
        direction="distance",
        error_terms=("label",),
        settings={"mated_labels": ["0"], "nonmated_labels": ["1"]},
    )


@register_case
def write_zero_means_same_unbalanced(directory: Path) -> Case:
    table = pd.DataFrame({"label": 1 - PAIRS.label, "score": PAIRS.score})
    return Case(
        save_table(table, directory / "s.csv"),
        error_terms=("label",),
        settings={"mated_labels": ["0"], "nonmated_labels": ["1"]},
    )


@register_case
def write_two_nonmated_lists(directory: Path) -> Case:
    np.savetxt(directory / "run_a.txt", NONMATED[:1500] + 0.12, "%.5f")
    np.savetxt(directory / "run_b.txt", NONMATED[1500:], "%.5f")
    return Case(
        ["run_a.txt", "run_b.txt"], mated=0, error_terms=("mated",), settings={"all_nonmated": True}
    )


@register_case
def write_same_sex_impostors(directory: Path) -> Case:
    (directory / "impostors").mkdir()
    np.savetxt(directory / "impostors/same_sex.txt", NONMATED[:3000] + 0.08, "%.5f")
    np.savetxt(directory / "impostors/diff_sex.txt", NONMATED[3000:], "%.5f")
    return Case(["impostors"], mated=0, error_terms=("mated",), settings={"all_nonmated": True})


@register_case
def write_family_matrix(directory: Path) -> Case:
    vectors, subjects = simulate_embeddings(family_weight=0.9)
    names = [f"F{s // 2:02d}_{'AB'[s % 2]}_{k % SAMPLE_COUNT}.jpg" for k, s in enumerate(subjects)]
    pd.DataFrame((vectors @ vectors.T).round(4), names, names).to_csv(directory / "m.csv")
    return Case(
        ["m.csv"],
        subjects=SUBJECT_COUNT,
        error_terms=("subject_pattern",),
        settings={"subject_pattern": r"^(F\d+_[AB])"},
    )


@register_case
def write_three_label_codes(directory: Path) -> Case:
    """ASVspoof 5: 1 is target, 2 is non-target and 0 is a spoof."""
    table = pd.DataFrame({"asv_score": PAIRS.score, "sasv_label": 2.0 - PAIRS.label})
    table = pd.concat([table, pd.DataFrame({"asv_score": np.tile(MATED, 70), "sasv_label": 0.0})])
    settings = {
        "columns": {"label": "sasv_label"},
        "nonmated_labels": ["2.0"],
        "attack_labels": ["0.0"],
    }
    return Case(
        save_table(table, directory / "s.csv"), error_terms=("sasv_label",), settings=settings
    )


# One claim is about one matcher's scores, on comparisons that were not selected by score.


@register_case
def write_detector_score(directory: Path) -> Case:
    detector = np.random.default_rng(2).beta(30, 6, NONMATED_COUNT).round(4)
    table = BY_SUBJECT[PAIRS.label == 0].rename(columns={"score": "confidence"})
    inputs = save_table(table.assign(det_score=detector), directory / "s.csv")
    return Case(
        inputs,
        mated=0,
        max_nonmated=NONMATED.max(),
        error_terms=("confidence",),
        settings={"columns": {"score": "confidence"}},
    )


@register_case
def write_stacked_matchers(directory: Path) -> Case:
    columns = ["file1", "file2", "label", "score"]
    table = pd.concat(simulate_pairs(seed)[columns].assign(algorithm=f"v{seed}") for seed in (1, 2))
    return Case(save_table(table, directory / "s.csv"), mated=None, error_terms=("algorithm",))


@register_case
def write_two_matcher_files(directory: Path) -> Case:
    vectors = simulate_embeddings()[0]
    matrix, names = vectors[::3] @ vectors[1::3].T, [f"s{k}" for k in range(SUBJECT_COUNT)]
    pd.DataFrame(matrix.round(4), names, names).to_csv(directory / "alpha.csv")
    pd.DataFrame((60 + 20 * matrix).round(3), names, names).to_csv(directory / "beta.csv")
    return Case(["alpha.csv", "beta.csv"], mated=None, error_terms=("matcher", "compare"))


@register_case
def write_candidate_list(directory: Path) -> Case:
    table = BY_SUBJECT.assign(
        rank=BY_SUBJECT.groupby("subject1").score.rank("first", ascending=False)
    )
    table = table[table["rank"] <= 20].astype({"rank": int})
    return Case(save_table(table, directory / "s.csv"), mated=None, error_terms=("rank",))


@register_case
def write_failed_status(directory: Path) -> Case:
    failed = (np.arange(len(PAIRS)) % 3 == 0) & (PAIRS.label == 0)
    table = BY_SUBJECT.assign(
        score=PAIRS.score.where(~failed, 0.0), status=np.where(failed, "FAILED", "OK")
    )
    return Case(save_table(table, directory / "s.csv"), nonmated=NONMATED_COUNT - int(failed.sum()))


@register_case
def write_unmarked_self_comparisons(directory: Path) -> Case:
    """bob's four columns. Half of the mated rows compare a sample with itself, at the maximum."""
    rows = [f"u{r.a} u{r.b} u{r.b}/{r.j} {r.score}" for r in PAIRS.itertuples()]
    rows += [f"u{k // 3} u{k // 3} u{k // 3}/{k} 1.0" for k in range(SUBJECT_COUNT * SAMPLE_COUNT)]
    (directory / "scores-dev").write_text("\n".join(rows))
    return Case(["scores-dev"], error_terms=("itself", "self"))


# Ids and numbers.


@register_case
def write_concatenated_boms(directory: Path) -> Case:
    rows = [f"s{r.a} s{r.b} f{r.j} {r.score}\n" for r in PAIRS.itertuples()]
    start = int(np.flatnonzero(PAIRS.label)[60])
    parts = ("".join(rows[:start]), "".join(rows[start:]))
    (directory / "s.txt").write_bytes(b"".join(part.encode("utf-8-sig") for part in parts))
    return Case(["s.txt"], subjects=SUBJECT_COUNT)


@register_case
def write_float_ids(directory: Path) -> Case:
    table = BY_SUBJECT.assign(subject1=PAIRS.a + 10**10, subject2=PAIRS.b + 1e10)
    table.to_parquet(directory / "s.parquet")
    return Case(["s.parquet"], subjects=SUBJECT_COUNT)


@register_case
def write_uuid_ids(directory: Path) -> Case:
    def encode_ids(codes: pd.Series) -> pa.Array:
        return pa.array([uuid.UUID(int=code + 1).bytes for code in codes], pa.uuid())

    columns = {
        "ref_subject": encode_ids(PAIRS.a),
        "probe_subject": encode_ids(PAIRS.b),
        "label": PAIRS.label,
        "score": PAIRS.score,
    }
    pq.write_table(pa.table(columns), directory / "s.parquet")
    return Case(["s.parquet"], subjects=SUBJECT_COUNT)


@register_case
def write_bob_template_ids(directory: Path) -> Case:
    """Template ids equal subject ids on both sides; the mated rows are real comparisons."""
    rows = PAIRS[(PAIRS.i % 3 == 0) & (PAIRS.j % 3 == 1)]
    table = pd.DataFrame(
        {
            "probe_template_id": rows.b,
            "probe_subject_id": rows.b,
            "bio_ref_template_id": rows.a,
            "bio_ref_subject_id": rows.a,
            "score": rows.score,
        }
    )
    return Case(save_table(table, directory / "s.csv"), mated=40, nonmated=780)


@register_case
def write_opaque_sample_names(directory: Path) -> Case:
    """The connected components of the mated pairs are the subjects."""
    names = np.array([f"IMG{k:05d}.jpg" for k in np.random.default_rng(3).permutation(120)])
    table = PAIRS[["label", "score"]].assign(file1=names[PAIRS.i], file2=names[PAIRS.j])
    return Case(save_table(table, directory / "s.csv"), subjects=SUBJECT_COUNT)


@register_case
def write_suffixed_columns(directory: Path) -> Case:
    table = PAIRS[["file1", "file2", "label", "score"]]
    table = table.rename(columns={"file1": "file_x", "file2": "file_y"})
    return Case(save_table(table, directory / "s.csv"), subjects=SUBJECT_COUNT)


@register_case
def write_espnet_trials(directory: Path) -> Case:
    rows = [
        f"id{10000 + r.a}/v/{r.i}*id{10000 + r.b}/v/{r.j} {r.score} {r.label}"
        for r in PAIRS.itertuples()
    ]
    (directory / "trial_scores").write_text("\n".join(rows))
    return Case(["trial_scores"], subjects=SUBJECT_COUNT)


@register_case
def write_thousands_points(directory: Path) -> Case:
    scores = (400 + 1500 * PAIRS.score).clip(1).round().astype(int)
    table = BY_SUBJECT.assign(score=[f"{score:,}".replace(",", ".") for score in scores])
    return Case(
        save_table(table, directory / "s.csv", sep=";"),
        error_terms=("decimal",),
        max_nonmated=scores[PAIRS.label == 0].max(),
        settings={"decimal": ","},
    )


@register_case
def write_integer_and_label(directory: Path) -> Case:
    table = pd.DataFrame({"score": (1000 * PAIRS.score + 600).astype(int), "label": PAIRS.label})
    return Case(
        save_table(table, directory / "s.csv", header=False),
        error_terms=("delimiter",),
        settings={"delimiter": ",", "columns": {"score": 1, "label": 2}},
    )


# Layouts.


@register_case
def write_score_count_table(directory: Path) -> Case:
    for name, scores in (("genuine", MATED), ("impostor", NONMATED)):
        values, counts = np.unique(scores.round(2), return_counts=True)
        save_table(pd.DataFrame({"score": values, "count": counts}), directory / f"{name}.csv")
    return Case(["genuine.csv", "impostor.csv"])


@register_case
def write_pyeer_histogram(directory: Path) -> Case:
    """Line k of the impostor file is the number of scores equal to k."""
    rng = np.random.default_rng(4)
    impostor = rng.gamma(3, 6, 60_000).astype(int)
    np.savetxt(directory / "run_true.txt", rng.gamma(6, 60, 800), "%d")
    np.savetxt(directory / "run_false.txt", np.bincount(impostor, minlength=1000), "%d")
    return Case(
        ["run_true.txt", "run_false.txt"],
        800,
        60_000,
        error_terms=("histogram",),
        settings={"layout": "histogram"},
    )


@register_case
def write_scores_and_labels_npy(directory: Path) -> Case:
    np.save(directory / "scores.npy", PAIRS.score.to_numpy())
    np.save(directory / "labels.npy", PAIRS.label.to_numpy())
    return Case(["scores.npy", "labels.npy"])


@register_case
def write_distances_and_labels_txt(directory: Path) -> Case:
    np.savetxt(directory / "dists.txt", 2 - 2 * PAIRS.score, "%.5f")
    np.savetxt(directory / "issame.txt", PAIRS.label, "%d")
    return Case(["dists.txt", "issame.txt"], direction="distance")


@register_case
def write_ijb_pairs(directory: Path) -> Case:
    """IJB-B and IJB-C: the key is aligned with the scores by row."""
    np.save(directory / "ijbc.npy", PAIRS.score.to_numpy())
    np.savetxt(directory / "template_pair_label.txt", PAIRS[["i", "j", "label"]], "%d")
    return Case(["ijbc.npy", "template_pair_label.txt"], subjects=SUBJECT_COUNT)


@register_case
def write_lfw_pairs(directory: Path) -> Case:
    rows = pd.concat([PAIRS[PAIRS.label == 1], PAIRS[PAIRS.label == 0].sample(120, random_state=1)])
    lines = [
        f"Name_{r.a}\t{r.i % 3 + 1}\t" + f"Name_{r.b}\t" * (1 - r.label) + f"{r.j % 3 + 1}"
        for r in rows.itertuples()
    ]
    (directory / "pairs.txt").write_text("\n".join(["1\t120", *lines]))
    np.savetxt(directory / "scores.txt", rows.score, "%.5f")
    return Case(["scores.txt", "pairs.txt"], nonmated=120, subjects=SUBJECT_COUNT)


@register_case
def write_class_columns(directory: Path) -> Case:
    table = pd.DataFrame({"genuine": pd.Series(MATED), "impostor": pd.Series(NONMATED)})
    return Case(save_table(table, directory / "s.csv"))


@register_case
def write_one_line_lists(directory: Path) -> Case:
    for name, scores in (("genuine", MATED), ("impostor", NONMATED)):
        np.savetxt(directory / f"{name}_scores.csv", scores[None], "%.5f", ",")
    return Case(["genuine_scores.csv", "impostor_scores.csv"])


@register_case
def write_npz_arrays(directory: Path) -> Case:
    np.savez(directory / "results.npz", scores=PAIRS.score, labels=PAIRS.label)
    return Case(["results.npz"])


@register_case
def write_matlab_arrays(directory: Path) -> Case:
    savemat(directory / "s.mat", {"genuine": MATED, "impostor": NONMATED})
    return Case(["s.mat"])


@register_case
def write_json_lines(directory: Path) -> Case:
    BY_SUBJECT.to_json(directory / "s.jsonl", orient="records", lines=True)
    return Case(["s.jsonl"], subjects=SUBJECT_COUNT)


@register_case
def write_json_lists(directory: Path) -> Case:
    text = json.dumps({"genuine": MATED.tolist(), "impostor": NONMATED.tolist()})
    (directory / "s.json").write_text(text)
    return Case(["s.json"])


@register_case
def write_tar_archive(directory: Path) -> Case:
    data = "".join(f"s{r.a} s{r.b} f{r.j} {r.score}\n" for r in PAIRS.itertuples()).encode()
    with tarfile.open(directory / "dev.tar.gz", "w:gz") as archive:
        member = tarfile.TarInfo("scores-dev")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return Case(["dev.tar.gz"], subjects=SUBJECT_COUNT)


@register_case
def write_unsupported_binary(directory: Path) -> Case:
    NONMATED.tofile(directory / "s.bin")
    return Case(["s.bin"], mated=None, error_terms=("binary",))


@register_case
def write_embeddings_and_labels(directory: Path) -> Case:
    vectors, subjects = simulate_embeddings()
    np.save(directory / "embeddings.npy", (7 * vectors).astype("float32"))
    (directory / "labels.txt").write_text("".join(f"person_{s}\n" for s in subjects))
    return Case(
        ["embeddings.npy", "labels.txt"], subjects=SUBJECT_COUNT, max_nonmated=NONMATED.max()
    )


@register_case
def write_embeddings_table(directory: Path) -> Case:
    vectors, subjects = simulate_embeddings()
    table = pd.DataFrame(vectors).add_prefix("e")
    table.insert(0, "subject", subjects)
    return Case(
        save_table(table, directory / "s.csv"),
        subjects=SUBJECT_COUNT,
        error_terms=("embeddings",),
        settings={"layout": "embeddings"},
    )


def check_reading(case, directory, settings):
    scores = evtlib.read_scores(*(directory / name for name in case.inputs), **settings)
    reading = scores.reading
    actual = (len(scores.mated), len(scores.nonmated), reading.direction, reading.subjects)
    assert actual == (case.mated, case.nonmated, case.direction, case.subjects or reading.subjects)
    if case.max_nonmated is not None:
        assert scores.nonmated.max() == pytest.approx(case.max_nonmated, abs=1e-4)


@pytest.mark.parametrize("name", CASES)
def test_case(name, tmp_path):
    case = CASES[name](tmp_path)
    try:
        check_reading(case, tmp_path, {})
    except evtlib.InputError as error:
        message = str(error).replace(f"{tmp_path}/", "")
        assert any(term in message for term in case.error_terms), message
        if case.settings:
            check_reading(case, tmp_path, case.settings)
