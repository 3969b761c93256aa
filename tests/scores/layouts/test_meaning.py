"""Meaning is declared, never guessed: each kind of doubt, and the settings that settle it."""

import re
import shlex
import tomllib

import numpy as np
import pandas as pd
import pytest

import evtlib
from evtlib.core.errors import InputError
from evtlib.scores.layouts import open_objects, options_for
from evtlib.scores.summarise import summarise

REF, PROBE = np.triu_indices(48, 1)  # 16 subjects with 3 samples each
IS_MATED = REF // 3 == PROBE // 3
SCORES = (np.random.default_rng(1).normal(size=len(REF)) + 3.5 * IS_MATED).round(4)
NAMES = np.array([f"p{index // 3}_{index % 3}.png" for index in range(48)])
OPAQUE = np.array([f"{index}.png" for index in np.random.default_rng(2).permutation(48)])
MATED, NONMATED = sorted(SCORES[IS_MATED]), sorted(SCORES[~IS_MATED])

LABELLED = pd.DataFrame({"label": IS_MATED * 1, "score": SCORES})
BY_SUBJECT = pd.DataFrame({"subject1": REF // 3, "subject2": PROBE // 3, "score": SCORES})
BY_NAME = pd.DataFrame({"file1": NAMES[REF], "file2": NAMES[PROBE], "score": SCORES})
BY_OPAQUE = BY_NAME.assign(file1=OPAQUE[REF], file2=OPAQUE[PROBE], label=IS_MATED * 1)


@pytest.fixture
def save(write, monkeypatch):
    """Save a frame so that only its first few rows are seen at first."""
    monkeypatch.setattr("evtlib.scores.layouts.streams.HEAD_BYTES", 600)
    monkeypatch.setattr("evtlib.scores.layouts.delimited.BLOCK_BYTES", 2000)
    monkeypatch.setattr("evtlib.scores.layouts.delimited.PART_BYTES", 9000)
    return lambda frame, name="s.csv", **options: write(frame.to_csv(index=False, **options), name)


@pytest.fixture
def get_offers(read):
    """Return the settings that a refusal offers, parsed from their command-line form."""

    def parse_offers(*paths, match, **settings):
        with pytest.raises(InputError, match=match) as error:
            read(*paths, **settings)
        offers = re.findall(r"\[scores\] \((--set .*?)\)(?=[.,;]| if )", str(error.value))
        return [tomllib.loads("\n".join(shlex.split(o)[1::2]))["scores"] for o in offers]

    return parse_offers


def check_classes(result):
    assert (result.mated, result.nonmated) == (MATED, NONMATED)


@pytest.mark.parametrize("name", ["match", "is_same", "label", "class"])
@pytest.mark.parametrize("digits", [4, 1, 0])
@pytest.mark.parametrize("sign", [1, -1])
def test_threshold_label_is_refused(name, digits, sign, save, get_offers, read):
    frame = BY_NAME.assign(score=sign * SCORES.round(digits), **{name: SCORES > 2.24})
    path = save(frame.sort_values("score"))
    offer = get_offers(path, match=f"'{name}' splits the scores")[0]
    assert len(read(path, **offer).mated) == len(MATED)


def test_threshold_label_in_other_layouts(save, read, write):
    decisions = LABELLED.assign(label=(SCORES > 2) * 1)
    words = decisions.assign(label=np.where(SCORES > 2, "genuine", "impostor"))
    distances = decisions.assign(score=np.where(np.arange(len(REF)) == 9, -1, 9 - SCORES))
    for paths in (
        [save(decisions, "a.txt", header=False)],
        [save(words.rename(columns={"label": "result"}), "b.csv")],
        [save(distances, "c.csv")],
        [
            save(decisions.score, "d.txt", header=False),
            save(decisions.label, "e.txt", header=False),
        ],
    ):
        with pytest.raises(InputError, match="splits the scores"):
            read(*paths)


def test_unfamiliar_decision_is_not_offered_as_label(save, get_offers):
    offers = get_offers(save(BY_NAME.assign(out=SCORES > 2)), match="'out' splits")
    assert {"columns": {"label": "out"}} not in offers


@pytest.mark.parametrize("name", ["match", "label"])
def test_wide_gap_is_a_good_matcher(name, save, read):
    frame = pd.DataFrame({name: IS_MATED, "score": SCORES + 6 * IS_MATED})
    assert read(save(frame.sort_values("score"))).nonmated == NONMATED


def test_names_confirm_labels_that_just_separate(save, read):
    gap = min(MATED) - max(NONMATED)
    frame = BY_NAME.assign(score=SCORES - (gap - 0.001) * IS_MATED, label=IS_MATED)
    assert read(save(frame)).nonmated == NONMATED


@pytest.mark.parametrize("values", [(0, 1), ("n", "y"), ("H0", "H1")])
def test_unfamiliar_binary_column_far_into_file(values, save, read):
    frame = pd.DataFrame({"kin": np.array(values)[IS_MATED * 1], "score": SCORES})
    with pytest.raises(InputError, match=r"'kin'.* may hold the labels"):
        read(save(frame.sort_values("kin")))


def test_recoded_labels_leave_no_number_to_its_default(save, read):
    path = save(pd.DataFrame({"label": [1, 2, 2, 0], "score": [9.5, 1.5, 2.5, 8.5]}))
    with pytest.raises(InputError, match="unknown label '0'"):
        read(path, nonmated_labels=[2])
    assert read(path, nonmated_labels=["2.0"], attack_labels=[0]).nonmated == [1.5, 2.5]


@pytest.mark.parametrize("other", ["det_score", "distance_m", "quality_score", "detectionScore"])
def test_other_measurements_are_not_scores(other, save, read):
    frame = BY_SUBJECT.assign(**{other: SCORES[::-1]})
    check_classes(read(save(frame)))
    with pytest.raises(InputError, match=f"no column holds scores.*{other}"):
        read(save(frame.drop(columns="score")))


@pytest.mark.parametrize(
    "names", [("foo_score", "value"), ("distance", "cmp"), ("score", "confidence"), ("u", "v")]
)
def test_two_plausible_score_columns(names, save, read):
    frame = LABELLED[["label"]].assign(**{names[0]: SCORES[::-1], names[1]: SCORES})
    with pytest.raises(InputError, match="2 possible score columns"):
        read(save(frame))
    check_classes(read(save(frame), columns={"score": names[1]}))


@pytest.mark.parametrize("name", ["algorithm", "Matcher", "system_id", "model", "SDK version"])
def test_stacked_matchers_are_refused_and_one_is_selected(name, save, get_offers, read):
    parts = [LABELLED.assign(**{name: "a"}), LABELLED.assign(score=-SCORES, **{name: "b"})]
    check_classes(read(save(parts[0])))
    for paths in ([save(pd.concat(parts))], [save(p, f"{i}.csv") for i, p in enumerate(parts)]):
        check_classes(read(*paths, **get_offers(*paths, match=f"'{name}' has the values")[0]))


@pytest.mark.parametrize("columns", [slice(3), slice(4)])
def test_candidate_list(columns, save, read):
    ranked = BY_OPAQUE.sort_values(["file2", "score"], ascending=False).groupby("file2").head(5)
    frame = ranked[["file2", "file1", "score"]].assign(hit_rank=ranked.groupby("file2").cumcount())
    with pytest.raises(InputError, match="candidate list"):
        read(open_objects(frame.iloc[:, columns].assign(label=ranked.label)))


@pytest.mark.parametrize(
    ("name", "success", "failure"),
    [
        ("status", "OK", "FAILED"),
        ("Match Status", "success", "FAILURE_TO_EXTRACT"),
        ("error", "", "no face found"),
        ("error_code", 0, -3),
        ("success", True, False),
        ("is_valid", 1, 0),
        ("fta", "no", "yes"),
    ],
)
def test_failures_keep_class_and_ids(name, success, failure, save, read):
    failed = np.arange(len(REF)) >= len(REF) - 4
    frame = BY_NAME.assign(score=np.where(failed, 0, SCORES), label=IS_MATED)
    result = read(save(frame.assign(**{name: np.where(failed, failure, success)})))
    assert result.set_aside == {("return_code", True): 3, ("return_code", False): 1}
    assert result.rejected_probes == NAMES[PROBE[failed]].tolist()


@pytest.mark.parametrize("values", [(1, 0), (0, 1), ("A", "B"), ("OK", "LOW_QUALITY")])
def test_unknown_status_values_need_a_setting(values, save, read):
    path = save(LABELLED.assign(status=np.array(values)[(np.arange(len(REF)) > 1100) * 1]))
    with pytest.raises(InputError, match=r"line 1103: .*success_values"):
        read(path)
    assert len(read(path, success_values=[values[0]]).score) == 1101


@pytest.mark.parametrize(
    "column",
    [{"status": np.where(SCORES > 2, "OK", "FAIL")}, {"error": (SCORES > 2) != IS_MATED}],
)
def test_decisions_and_errors_are_not_failures(column, write, get_offers, read):
    path = write(LABELLED.assign(**column).to_csv(index=False))
    offer = get_offers(path, match="one side of a threshold", columns={"label": "label"})[0]
    check_classes(read(path, **offer))


def test_components_do_not_depend_on_row_order(save, read):
    subjects = [
        dict(
            zip(
                result.ref_sample + result.probe_sample,
                result.ref_subject + result.probe_subject,
                strict=True,
            )
        )
        for result in (read(save(BY_OPAQUE)), read(save(BY_OPAQUE.sample(frac=1, random_state=1))))
    ]
    assert (
        subjects[0]
        == subjects[1]
        == {n: min(OPAQUE[i // 3 * 3 :][:3]) for i, n in enumerate(OPAQUE)}
    )


@pytest.mark.parametrize(
    "frame", [BY_OPAQUE, BY_NAME.assign(label=IS_MATED * 1)], ids=["pairs", "names"]
)
@pytest.mark.parametrize("row", [700, len(REF) - 1])
def test_contradicting_label_is_reported_by_line(frame, row, save, read):
    frame = frame.copy()
    frame.loc[row, "label"] ^= 1
    with pytest.raises(InputError, match=rf"s\.csv, line {row + 2}\b"):
        read(save(frame))
    assert len(set(read(save(frame), trust_labels=True).ref_subject)) >= 15


def test_prefix_that_does_not_reproduce_labels_is_ignored(save, read):
    names = np.array([f"family{index // 6}_{index}.png" for index in range(48)])
    result = read(save(BY_OPAQUE.assign(file1=names[REF], file2=names[PROBE])))
    assert len(set(result.ref_subject)) == 16


def test_two_prefixes_need_a_pattern(save, get_offers, read):
    names = np.array([f"F{index // 6}_{index // 3 % 2}_{index % 3}.png" for index in range(48)])
    path = save(BY_NAME.assign(file1=names[REF], file2=names[PROBE]))
    check_classes(read(path, **get_offers(path, match="16 subjects.*8 subjects")[0]))


def test_prefix_of_sessions_is_not_a_subject(save, read):
    names = np.array([f"session{index % 3}_{index}.png" for index in range(48)])
    with pytest.raises(InputError, match="nothing says which pairs are mated"):
        read(save(BY_NAME.assign(file1=names[REF], file2=names[PROBE])))


def test_nonmated_samples_are_still_clusters(save, read):
    result = read(save(BY_OPAQUE[~IS_MATED].drop(columns="label"), "impostor.csv"))
    assert result.ref_subject == result.ref_sample
    assert len(set(read(save(BY_NAME[~IS_MATED], "impostor.csv")).probe_subject)) == 15


def test_labels_inside_a_named_list(save, get_offers, read):
    frame = pd.DataFrame({"score": SCORES, "type": np.arange(len(REF)) % 9 // 8})
    path = save(frame, "impostors.csv")
    assert not read(path, **get_offers(path, match="contradicts the class")[0]).mated
    check_classes(read(save(LABELLED, "target_scores.csv")))


@pytest.mark.parametrize(
    "labels", [IS_MATED, IS_MATED * 2 - 1, np.where(IS_MATED, "target", "nontarget")]
)
@pytest.mark.parametrize("header", [True, False])
def test_label_vector(labels, header, save, read):
    order = np.argsort(IS_MATED, kind="stable")
    scores = save(pd.DataFrame({"value": SCORES[order]}), "a.txt", header=header)
    key = save(
        pd.DataFrame({"same" if labels.dtype == bool else "truth": labels[order]}),
        "b.txt",
        header=header,
    )
    check_classes(read(scores, key))
    check_classes(read(key, scores))
    check_classes(read(open_objects(SCORES, labels)))


def test_label_vector_with_unknown_codes_is_not_a_list(save, read):
    paths = save(LABELLED.score, header=False), save(LABELLED.label + 1, "b.txt", header=False)
    with pytest.raises(InputError, match="mated_labels"):
        read(*paths)
    check_classes(read(*paths, mated_labels=[2], nonmated_labels=[1]))


def test_aligned_trial_ids_must_agree(save, read):
    frame = LABELLED.assign(trial=[f"t{index}" for index in range(len(REF))])
    scores = save(frame[["trial", "score"]])
    check_classes(read(scores, save(frame[["trial", "label"]], "key.csv")))
    with pytest.raises(InputError, match="ids differ"):
        read(scores, save(frame[["trial", "label"]][::-1], "key.csv"))


@pytest.mark.parametrize("form", ["{}.0", "{:03}", "{:e}"])
def test_ids_spelled_differently_on_each_side(form, write, read):
    rows = (
        f"{a} {form.format(b)} {int(a // 3 == b // 3)}" for a, b in zip(REF, PROBE, strict=True)
    )
    with pytest.raises(InputError, match="Write the ids alike"):
        read(write(LABELLED.score.to_csv(index=False)), write("\n".join(rows), "key"))


@pytest.mark.parametrize("frame", [BY_NAME, BY_OPAQUE], ids=["names", "pairs"])
def test_swapped_labels_with_sample_ids(frame, save, get_offers, read):
    path = save(frame.assign(label=1 - IS_MATED))
    check_classes(read(path, **get_offers(path, match="only if they are swapped")[0]))


def test_templates_numbered_on_each_side(save, get_offers, read):
    frame = BY_SUBJECT.assign(ref_template_id=REF // 3 + 100, probe_template_id=PROBE // 3 + 100)
    path = save(frame)
    assert read(path, **get_offers(path, match="with itself")[0]).ref_sample is None


def test_class_word_among_many_values(save, read):
    kinds = np.where(IS_MATED, "genuine", np.char.add("cohort", (REF % 7).astype(str)))
    with pytest.raises(InputError, match="'dataset' may hold the labels"):
        read(save(pd.DataFrame({"dataset": kinds, "score": SCORES})))


def test_label_beside_its_negation(save, read):
    result = read(save(BY_NAME.assign(is_genuine=IS_MATED * 1, is_impostor=1 - IS_MATED)))
    assert (result.mated, len(set(result.ref_subject))) == (MATED, 16)


def test_threshold_for_each_site(save, read):
    frame = pd.DataFrame({"site": REF % 2, "score": SCORES, "match": SCORES > 1 + REF % 2})
    with pytest.raises(InputError, match="'match' splits"):
        read(save(frame))


@pytest.mark.parametrize("header", [True, False])
def test_rank_under_any_name(header, write, read):
    positions = BY_NAME.groupby("file2").score.rank("first", ascending=False).astype(int)
    frame = BY_NAME.assign(pos=positions)[positions < 9][["file1", "file2", "pos", "score"]]
    with pytest.raises(InputError, match="ranks the scores"):
        read(write(frame.to_csv(index=False, header=header)))


def test_status_under_any_name(save, read):
    frame = LABELLED.assign(outcome=np.where(PROBE == 47, "FTE", "success"))
    assert read(save(frame)).set_aside.total() == 47


def test_integer_score_beside_another_named_score(save, read):
    frame = BY_SUBJECT.rename(columns={"score": "face_score"}).assign(points=REF * PROBE + 7)
    with pytest.raises(InputError, match="2 possible score columns"):
        read(open_objects(frame))


def test_sample_columns_with_long_names(save, read):
    frame = BY_OPAQUE.rename(columns={"file1": "image_path_1", "file2": "image_path_2"})
    assert len(set(read(save(frame.assign(g=REF % 5, h=PROBE % 5))).probe_subject)) == 16


def test_ids_rounded_by_their_type(read):
    frame = BY_SUBJECT.assign(subject1=np.float32(1e8 + REF), subject2=np.float32(1e8 + PROBE))
    with pytest.raises(InputError, match="too large for float32"):
        read(open_objects(frame))


@pytest.mark.parametrize("index", [True, False])
def test_class_columns_of_integers(index, write, read):
    frame = pd.DataFrame(
        {"genuine": pd.Series([900, 950]), "impostor": pd.Series((99 * SCORES).astype(int) + 400)}
    )
    assert read(write(frame.to_csv(index=index))).mated == [900, 950]


def test_histogram_in_order_of_count(write, read):
    frame = LABELLED.score.round(1).value_counts().reset_index(name="n")
    with pytest.raises(InputError, match="'n' may hold the counts"):
        read(write(frame.to_csv(index=False)))


def test_probe_id_that_is_constant_at_first(save, read):
    frame = pd.DataFrame({"ref": np.arange(400) % 200, "probe": np.arange(400) // 200}).astype(str)
    frame = "s" + frame.assign(sample=frame.probe + ".png")
    result = read(save(frame.assign(score=SCORES[:400]), header=False, sep=" "))
    assert set(result.probe_sample) == {"s0.png", "s1.png"}


def test_lfw_pairs(write, read):
    pairs = "Ann_Lee\t1\t4\nBo\t1\t2\nAnn_Lee\t2\tBo\t1\nCy\t1\tBo\t2\n"
    for first_line in ("1\t2\n", "2\n"):
        result = read(write("0.9\n0.8\n0.1\n0.2\n"), write(first_line + pairs, "pairs.txt"))
        assert (result.mated, result.probe_sample[0]) == ([0.8, 0.9], "Ann_Lee_0004")


def test_asvspoof_5(write, read):
    scores = "spk\tfilename\tcm-score\tasv-score\tsasv-score\n"
    key = "spk\tfilename\tcm-label\tasv-label\nE_1\tE_9\tspoof\tspoof\n"
    key = write(key + "E_1\tE_8\tbonafide\tnontarget\nE_1\tE_7\tbonafide\ttarget\n", "key")
    rows = "E_1\tE_7\t{0}\t{1}\t7.5\nE_1\tE_8\t{0}\t{2}\t1.5\nE_1\tE_9\t{0}\t{1}\t0.5\n"
    result = read(write(scores + rows.format(5.5, 0.9, 0.1)), key)
    assert (result.mated, result.nonmated, result.set_aside) == (
        [0.9],
        [0.1],
        {("attack", None): 1},
    )
    assert read(write(scores + rows.format(*"---")), key).mated == [7.5]


def test_sre_visual_track(write, read):
    scores = write("imageid\tsegmentid\tLLR\ni1.jpg\ta.mp4\t2.5\ni1.jpg\tb.mp4\t-1.5\n")
    key = "imageid\tsegmentid\ttargettype\ni1.jpg\tb.mp4\tnontarget\ni1.jpg\ta.mp4\ttarget\n"
    assert read(scores, write(key, "key")).mated == [2.5]


def test_espnet_scores_and_key(write, read):
    key = write("u1*u3 0\nu1*u2 1\n", "key")
    assert read(write("u1*u2 0.9\nu1*u3 0.1\n"), key).mated == [0.9]


BINS = np.arange(-40, 70) / 10
COUNTS = {
    name: (SCORES[mask].round(1)[:, None] == BINS).sum(axis=0)
    for name, mask in (("genuine", IS_MATED), ("impostor", ~IS_MATED))
}


def check_histogram(result):
    assert (result.mated, result.nonmated) == tuple(
        np.round(x, 1).tolist() for x in (MATED, NONMATED)
    )


def test_histograms_with_named_counts(write, read):
    frame = pd.DataFrame({"score": BINS, **COUNTS})
    check_histogram(read(write(frame.to_csv(index=False))))
    long = frame.melt("score", var_name="class", value_name="frequency")
    check_histogram(read(write(long.to_csv(index=False))))


@pytest.mark.parametrize("header", [False, ["score", "n"], ["bin", "pairs"], ["value", "weight"]])
def test_histogram_without_named_counts(header, write, get_offers, read):
    paths = [
        write(pd.DataFrame({"a": BINS, "b": counts}).to_csv(index=False, header=header), name)
        for name, counts in COUNTS.items()
    ]
    offers = get_offers(*paths, match="histogram")
    check_histogram(read(*paths, **next(o for o in offers if "NAME" not in str(o))))


def test_class_columns_of_counts_need_a_setting(write, get_offers, read):
    path = write(pd.DataFrame({"bin": BINS, **COUNTS}).to_csv(index=False))
    check_histogram(read(path, **get_offers(path, match="histogram")[0]))


def test_count_beside_ids_is_not_a_weight(save, read):
    check_classes(read(save(BY_SUBJECT.assign(count=REF))))


@pytest.mark.parametrize("names", [("genuine", "impostor"), ("Mated scores", "Non-mated scores")])
def test_class_columns_keep_gaps_but_not_padding(names, save, read):
    mated = [*MATED[:5], np.nan, *MATED[5:]]
    result = read(
        save(pd.DataFrame(dict(zip(names, map(pd.Series, (mated, NONMATED)), strict=True))))
    )
    np.testing.assert_equal((result.mated, result.nonmated), ([*MATED, np.nan], NONMATED))


@pytest.mark.parametrize("name", ["ref_subject", "probe_subject", "Speaker ID", "modelid"])
def test_subjects_on_one_side_are_clusters(name, save, read):
    frame = LABELLED.assign(**{name: REF // 3})
    for paths in (
        [save(frame)],
        [save(frame.score, "scores.txt"), save(frame.drop(columns="score"), "key.csv")],
    ):
        result = read(*paths)
        check_classes(result)
        assert (result.ref_subject, result.probe_subject) == (list(map(str, REF // 3)), None)
        assert result.notes["subjects_on_one_side"] == {"column": name}
    assert read(save(frame), columns={"ref_subject": ""}).ref_subject is None


def test_subjects_on_one_side_reach_the_tail_sample(save):
    path = save(LABELLED.assign(who=REF // 3)[~IS_MATED].drop(columns="label"), "impostor.csv")
    options = options_for(path, columns={"probe_subject": "who"})
    expected = sorted(np.bincount(REF[~IS_MATED] // 3))
    for tail in (
        evtlib.as_tail(evtlib.read_scores(options)),
        summarise(options)[0].used.nonmated.tail(),
    ):
        assert (sorted(tail.subject_totals), tail.probe) == (expected, None)


@pytest.mark.parametrize(("side", "indices"), [("ref", REF), ("probe", PROBE)])
def test_subjects_on_one_side_link_samples(side, indices, save, read):
    frame = BY_OPAQUE.assign(**{f"{side}_subject": indices // 3})[~IS_MATED]
    found = getattr(read(save(frame)), f"{side}_subject")
    assert found == [min(OPAQUE[index // 3 * 3 :][:3]) for index in indices[~IS_MATED]]


def test_subjects_beside_class_columns(write, read):
    result = read(write("subject,genuine,impostor\n7,0.9,0.1\n8,0.8,0.3\n8,,0.2\n"))
    assert result.ref_subject == list("78878")


def test_condition_named_like_a_side_is_not_a_subject(save, read):
    assert read(save(LABELLED.assign(test=np.where(REF % 2, "dev", "eval")))).ref_subject is None


@pytest.mark.parametrize("scale", [1, -1, 20])
@pytest.mark.parametrize("order", [slice(None), np.argsort(IS_MATED)])
def test_unlabelled_list_of_both_classes(scale, order, write, get_offers, read):
    scores = (scale * (SCORES + 4 * IS_MATED)).round(0 if scale > 1 else 4)
    path = write("\n".join(map(str, scores[order])))
    assert len(read(path, **get_offers(path, match="two groups")[0]).nonmated) == len(SCORES)


@pytest.mark.parametrize("size", [60, 1000, 30_000])
def test_unlabelled_list_of_one_class_raises_no_doubt(size, read):
    rng = np.random.default_rng(size)
    normal = rng.normal(size=size)
    for scores in (
        normal.round(1),
        np.exp(2 * normal),
        rng.standard_cauchy(size),
        rng.beta(0.8, 0.8, size),
        rng.poisson(60, size),
        np.where(rng.random(size) < 0.3, -1, 9 + normal),
        np.maximum(normal, 0),
    ):
        assert len(read(open_objects(scores)).nonmated) == size


@pytest.mark.parametrize("name", ["genuine_v2.txt", "mated/1.txt", "same_person_arcface.txt"])
def test_single_list_named_as_mated(name, save, get_offers):
    offers = get_offers(save(pd.Series(MATED), name, header=False), match="scores are mated")
    assert offers == [{"all_nonmated": True}]


@pytest.mark.parametrize("name", ["backbone", "net", "face_model", "distance_metric", "experiment"])
def test_stacked_matchers_under_other_names(save, name):
    parts = (LABELLED.assign(score=SCORES * k, **{name: f"v{k}"}) for k in (1, 2))
    path = save(pd.concat(parts))
    with pytest.raises(InputError, match="several matchers"):
        evtlib.read_scores(path)
    assert len(evtlib.read_scores(path, select={name: "v1"}).nonmated) == len(NONMATED)


@pytest.mark.parametrize(
    ("name", "failure", "success", "is_status"),
    [
        ("error_flag", 1, 0, True),
        ("probe_fta", 1, 0, True),
        ("failed_to_enroll", True, False, True),
        ("failure_type", "FTA", "", True),
        ("match_success", False, True, True),
        ("message", "Error: bad image", "", True),
        ("bit_errors", 3, 0, False),
        ("note", "glasses", "", False),
    ],
)
def test_qualified_failure_columns(save, read, name, failure, success, is_status):
    is_marked = np.arange(len(SCORES)) % 7 == 3
    path = save(LABELLED.assign(**{name: np.where(is_marked, failure, success)}))
    assert read(path).score == SCORES[~(is_marked & is_status)].tolist()


@pytest.mark.parametrize(("name", "value"), [("note", "no face found"), ("result_code", "5")])
def test_unknown_failure_values_are_doubted(save, read, name, value):
    path = save(LABELLED.assign(**{name: np.where(np.arange(len(SCORES)) % 7 == 3, value, "")}))
    with pytest.raises(InputError, match="success_values"):
        read(path)


def test_labelled_histogram_with_unknown_count_name(write, read, get_offers):
    counts = LABELLED.round(1).value_counts(["score", "label"]).sort_index().rename("num_pairs")
    path = write(counts.to_csv())
    offer = get_offers(path, match="counts of a histogram")[0]
    assert read(path, **offer).nonmated == np.round(NONMATED, 1).tolist()


def test_file_names_under_condition_names_give_subjects(save):
    path = save(BY_OPAQUE.rename(columns={"file1": "finger_a", "file2": "finger_b"}))
    assert evtlib.read_scores(path).reading.subjects == 16


@pytest.mark.parametrize("name", ["e.csv", "e.jsonl", "e.json"])
def test_ids_beside_embeddings_are_not_scores(write, name):
    vectors = np.random.default_rng(3).normal(size=(48, 16))
    frame = pd.DataFrame({"pid": np.arange(48) // 3, "vector": vectors.tolist()})
    text = frame.to_json(orient="records", lines=name == "e.jsonl")
    path = write(frame.to_csv(index=False) if name == "e.csv" else text, name)
    with pytest.raises(InputError, match="are embeddings"):
        evtlib.read_scores(path)
    scores = evtlib.read_scores(path, layout="embeddings", columns={"ref_subject": "pid"})
    assert (len(scores.mated), len(scores.nonmated)) == (len(MATED), len(NONMATED))


def test_subject_ids_are_not_scores(save, read):
    with pytest.raises(InputError, match="no column holds scores"):
        read(save(pd.DataFrame({"speaker": REF // 3, "language": "en"})))
