"""Scores with their key, and two lists."""

import pickle
import random
from unittest.mock import Mock

import numpy as np
import pytest

from evtlib.core.errors import InputError
from evtlib.scores.layouts import delimited, key_join, open_source, options_for
from evtlib.scores.summarise import summarise
from evtlib.scores.summary.plan import Limits


def test_unmatched_and_repeated_rows_are_rejected(read, write):
    scores = write("a b 0.9\na c 0.1\nb c 0.2\nx y 0.5\na c 0.1\ne d 0.3\n")
    key = write(
        "b c nontarget\na b target\na c nontarget\nq r target\na b target\nd e nontarget\n", "k"
    )
    result = read(scores, key)
    assert (result.score, result.mated) == ([0.9, 0.1, 0.2, 0.1, 0.3], [0.9])
    assert result.set_aside == {
        ("no_key", None): 1,
        ("no_score", True): 1,
        ("repeated_key", True): 1,
    }
    assert result.rejected_probes == ["y", "r", "b"]


def test_join_equals_dictionary_lookup(read, write, monkeypatch):
    monkeypatch.setattr(key_join, "BATCH_ROW_COUNT", 200)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 5000)
    rng = random.Random(1)
    truth = {(a, b + 100): a // 5 == b // 5 for a in range(30) for b in range(30)}
    scores = {pair: rng.random() for pair in rng.sample(sorted(truth), 850)}
    result = read(
        write("".join(f"{a} {b} {int(mated)}\n" for (a, b), mated in truth.items()), "key"),
        write("".join(f"{a} {b} {score}\n" for (a, b), score in scores.items())),
    )
    assert len(result.batches) > 3
    assert result.mated == sorted(score for pair, score in scores.items() if truth[pair])
    pairs = zip(map(int, result.ref_sample), map(int, result.probe_sample), strict=True)
    assert list(zip(pairs, result.score, strict=True)) == list(scores.items())  # in file order
    assert result.set_aside.total() == 50


def test_reversed_pair_swaps_subjects(read, write):
    header = "ref_subject,probe_subject,ref_sample,probe_sample,score\n"
    scores = write(header + "A,A,a1,a2,0.9\nB,A,b1,a1,0.1\n")
    result = read(scores, write("ref_sample,probe_sample,label\na1,a2,1\na1,b1,0\n", "key"))
    assert (result.ref_subject, result.ref_sample) == (["A", "A"], ["a1", "a1"])
    assert (result.probe_subject, result.probe_sample) == (["A", "B"], ["a2", "b1"])


def test_join_is_cached_and_picklable(write):
    scores, key = write("a b 0.9\na c 0.1\n"), write("a c nontarget\na b target\n", "key")
    (part,) = open_source(options_for(scores, key)).parts
    for copy in (part, pickle.loads(pickle.dumps(part))):
        assert [batch["score"].to_pylist() for batch in copy.iter_batches()] == [[0.9, 0.1]]
    key.unlink()
    assert [batch["label"].to_pylist() for batch in part.iter_batches()] == [[1, 0]]


def test_join_equals_lookup_with_reversed_and_repeated_pairs(read, write, monkeypatch):
    monkeypatch.setattr(key_join, "BATCH_ROW_COUNT", 50)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    rng = random.Random(2)
    pairs = [(f"u{a}", f"u{b}") for a in range(30) for b in range(30) if a != b]
    trials, scored = rng.choices(pairs, k=500), rng.sample(pairs, 400)
    result = read(
        write("".join(f"{a} {b} {index + 0.5}\n" for index, (a, b) in enumerate(scored))),
        write("".join(f"{a} {b} nontarget\n" for a, b in trials), "key"),
    )
    free = set(trials) - set(scored)
    expected = [
        (pair if pair in trials else pair[::-1], index + 0.5)
        for index, pair in enumerate(scored)
        if pair in trials or pair[::-1] in free
    ]
    joined = zip(result.ref_sample, result.probe_sample, strict=True)
    assert list(zip(joined, result.score, strict=True)) == expected
    assert result.set_aside == {
        ("no_key", None): 400 - len(expected),
        ("no_score", False): len(set(trials)) - len(expected),
        ("repeated_key", False): 500 - len(set(trials)),
    }


def test_summary_passes_share_one_join(write, monkeypatch):
    rng = random.Random(3)
    pairs = [(a, b) for a in range(30) for b in range(a)] + [(1, 0)]  # a duplicate adds passes
    scores = {(a, b): rng.random() + (a // 3 == b // 3) * 0.8 for a, b in pairs}
    key = "".join(f"u{a} u{b} {int(a // 3 == b // 3)} x{a % 2}\n" for a, b in scores)
    options = options_for(
        write("".join(f"u{a} u{b} {scores[a, b]}\n" for a, b in pairs)),
        write("enroll test label site\n" + key, "key"),
    )
    joins = Mock(wraps=key_join._JoinResult)
    passes = Mock(wraps=key_join.KeyJoin.iter_batches)
    monkeypatch.setattr(key_join, "_JoinResult", joins)
    monkeypatch.setattr(key_join.KeyJoin, "iter_batches", lambda *args: passes(*args))
    summarise(options, limits=Limits(in_memory=100))
    assert joins.call_count == 1 < passes.call_count


def test_several_score_files_share_one_key(read, write, tmp_path, monkeypatch):
    write("ref,probe,score,site\na,b,0.9,x\nq,r,0.5,x\n", "parts/1.csv")
    write("score,probe,ref\n0.1,c,a\n", "parts/2.csv")
    key = write("a b target\na c nontarget\nd e nontarget\nf g nontarget\n", "key")
    result = read(tmp_path / "parts", key)
    assert (result.mated, result.nonmated, result.set_aside.total()) == ([0.9], [0.1], 3)
    write("ref,probe,score,returnCode\nd,e,0,5\n", "parts/3.csv")
    assert read(tmp_path / "parts", key).set_aside["return_code", False] == 1
    write("ref,probe,distance\nf,g,0.5\n", "parts/4.csv")
    write("ref,probe,similarity\na,b,0.9\n", "parts/1.csv")
    with pytest.raises(InputError, match=r"4\.csv: .*columns differ"):
        read(tmp_path / "parts", key)


def test_frvt_failures_keep_their_class(read, write):
    log = "enrollTempl verifTempl simScore returnCode\n1.t 2.t 384 0\n3.t 4.t -1 7\n5.t 6.t 20 0\n"
    result = read(write(log), write("1.t 2.t 1\n3.t 4.t 1\n5.t 6.t 0\n", "key"))
    assert (result.mated, result.nonmated) == ([384], [20])
    assert result.set_aside == {("return_code", True): 1}


def test_nist_sre_with_conditions(read, write):
    scores = write("modelid\tsegmentid\tside\tLLR\nm1\tx\ta\t2.5\nm1\tx\tb\t-1.5\n")
    key = "modelid\tsegmentid\tside\ttargettype\tgender\tspeech\n"
    key += "m1\tx\tb\tnontarget\tmale\t10.5\nm1\tx\ta\ttarget\tfemale\t8.25\n"
    result = read(write(key, "key"), scores)
    assert (result.mated, result.nonmated) == ([2.5], [-1.5])
    assert result.columns["gender"] == ["female", "male"]
    result = read(scores, write("modelid\tsegmentid\ttargettype\nm1\tx\ttarget\n", "key"))
    assert result.mated == [-1.5, 2.5]


def test_voxceleb_paths_give_subjects(read, write):
    pairs = [
        (f"id1000{a}/v/1.wav", f"id1000{b}/w/2.wav", a == b) for a in range(4) for b in range(4)
    ]
    scores = write("".join(f"{0.5 + mated} {a} {b}\n" for a, b, mated in pairs))
    key = write("".join(f"{int(mated)} {a} {b}\n" for a, b, mated in pairs), "key")
    for result in (read(scores, key), read(scores)):
        assert (result.mated, result.ref_subject) == ([1.5] * 4, [a[:7] for a, _, _ in pairs])


@pytest.mark.parametrize(
    ("scores", "key", "message"),
    [
        ("a b 0.5\n", "a.wav b.wav target\n", "none of its pairs is in the key"),
        ("a b 0.5\n", "a b target\na b nontarget\n", "key, line 2: .*mated pairs link"),
        ("a b 0.5\n", "a b target\na c target\na d maybe\n", "key, line 3: unknown label"),
        ("a b 0.5\n", "a b H1\na c H0\n", "key_columns.label"),
        ("0.5\n0.6\n0.7\n", "a b target\na c nontarget\n", "has 3 rows and its key .* has 2"),
        ("ref,probe,label,score\na,b,0,0.5\n", "a b target\n", "contradict the key"),
    ],
)
def test_bad_keys(scores, key, message, read, write):
    with pytest.raises(InputError, match=message):
        read(write(scores), write(key, "key"))


@pytest.fixture
def write_list(write):
    def write_scores(name, mean, size):
        return write("\n".join(map(str, np.random.default_rng(size).normal(mean, 1, size))), name)

    return write_scores


@pytest.mark.parametrize(
    ("mated", "nonmated"),
    [
        ("mated.txt", "non-mated.txt"),
        ("Свои.txt", "чужие.txt"),
        ("genuine.txt", "b.txt"),
        ("same_source.txt", "different_source.txt"),
        ("exp1_true.txt", "exp1_false.txt"),
        ("genuine/1.txt", "impostor/1.txt"),
        ("genuine_same_sex.txt", "impostor_same_sex.txt"),
    ],
)
def test_list_names_give_classes_in_either_order(mated, nonmated, write_list, read, tmp_path):
    paths = write_list(mated, 0, 300), write_list(nonmated, 4, 200)
    for inputs in (paths, paths[::-1], [tmp_path]):
        result = read(*inputs)
        assert (len(result.mated), len(result.nonmated)) == (300, 200)


@pytest.mark.parametrize(
    ("first", "second", "settings"),
    [
        ("a.txt", "b.txt", {}),
        ("a.txt", "b.txt", {"direction": "similarity"}),
        ("a.txt", "impostor.txt", {}),
        ("same_sex.txt", "diff_sex.txt", {}),
        ("camera_same.txt", "camera_different.txt", {}),
        ("age_matched.txt", "random.txt", {}),
    ],
)
def test_scores_never_decide_which_list_is_mated(first, second, settings, write_list, read):
    paths = write_list(first, 4, 100), write_list(second, 0, 300)
    with pytest.raises(InputError, match="which list is mated"):
        read(*paths, **settings)
    assert len(read(*paths, mated=paths[0]).mated) == 100
    assert len(read(*paths, all_nonmated=True).nonmated) == 400


def test_similar_unnamed_lists_are_one_nonmated_set(write_list, read):
    first = write_list("a.txt", 0, 200)
    assert len(read(first, write_list("b.txt", 0, 500)).nonmated) == 700
    with pytest.raises(InputError, match="given twice"):
        options_for(first, first)


def test_two_lists_with_subjects(read, write):
    result = read(write("a a 9\nb b 8\n", "genuine"), write("a b 1\nb a 2\n", "impostor"))
    assert (result.mated, result.ref_subject) == ([8, 9], ["a", "b", "a", "b"])
    assert result.notes["mated_list"] == {"file": "genuine"}
