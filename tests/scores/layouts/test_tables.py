"""Which column is which, and which rows are mated."""

from contextlib import nullcontext

import numpy as np
import pytest

from evtlib.core.errors import InputError

# Twelve mated and twelve non-mated rows.
ROWS = [
    (f"s{i % 6}", f"s{(i + (i >= 12)) % 6}", i < 12, 9.5 - i - 9 * (i >= 12)) for i in range(24)
]
MATED, NONMATED = (sorted(row[3] for row in ROWS if row[2] is kind) for kind in (True, False))


def format_table(header, template, yes="1", no="0"):
    rows = [
        template.format(i=i, a=a, b=b, label=yes if mated else no, score=score)
        for i, (a, b, mated, score) in enumerate(ROWS)
    ]
    return "\n".join([header, *rows]) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        format_table(",ref_subject,probe_subject,score", "{i},{a},{b},{score}"),
        format_table("Unnamed: 0,Label,value", "{i},{label},{score}"),
        format_table("Subject 1;Subject 2;Match Score", "{a};{b};{score}"),
        format_table("Субъект эталона;Субъект пробы;Степень схожести", "{a};{b};{score}"),
        format_table("is_impostor,score", "{label},{score}", yes="0", no="1"),
        format_table("dec,target,score", "True,{label},{score}", "True", "False"),
        format_table("score,quality_score,label", "{score},0.{i},{label}"),
        format_table("label,mated,score", "{label},{label},{score}"),
        format_table("label,z,time_ms", "{label},{score},1.{i}"),
        format_table("ref,probe,score,glasses", "{a},{b},{score},0"),
        format_table("# label score", "{label}.000000000000000000e+00 {score}"),
        format_table('"label" "score"', '"{i}" {label} {score}'),
        format_table("", "{a} {b} {label} {score}"),
        format_table("", "{label} {a}.wav {b}{i}.wav {score}"),
        format_table("", "{a}.wav {b}{i}.wav {score} {label}"),
        format_table("", "{a} f{i} bonafide {label} {score}", "target", "nontarget"),
        format_table(",0,1", "{i},{label},{score}"),
        format_table("owner,probe_id,score", "{a},{b},{score}"),
        format_table("query,target,score", "{a}{i},{b}{i},{score}"),
        format_table("group,score", "{label},{score}", "Genuine", "Impostor"),
        format_table("trial,y_true,y_pred", "1{i}0,{label},{score}"),
        format_table("claimed real probe score", "{a} {b} p{i} {score}"),
        format_table("", "{i} {a} {b} {score}"),
        format_table("Вид;Результат сравнения", "{label};{score}", "Парное", "непарное"),
        format_table("Threshold,0.5\nlabel,score", "{label},{score}"),
        format_table("Face scores 2024", "{a} {b} {score}"),
        format_table("sep=;\nlabel;score", "{label};{score};"),
        format_table("label,score,", "{label},{score}") + "label,score,\n,,\n",
    ],
    ids=lambda text: "|".join(text.split("\n")[:2]),
)
def test_unambiguous_table(text, read, write):
    result = read(write(text))
    assert (result.mated, result.nonmated) == (MATED, NONMATED)


def test_inferred_roles_are_noted(read, write):
    result = read(
        write(format_table("n,kind,z,site", "{i},{label},{score},{a}", "Genuine", "IMPOSTOR"))
    )
    assert result.source.roles == {"label": "kind", "score": "z"}
    assert "roles_from_values" in result.notes
    assert result.columns == {"site": [row[0] for row in ROWS]}


def test_ids_stay_text(read, write):
    result = read(write("ref_subject,probe_subject,score\n007,7,1\nNA,NA,2\n7, 7 ,3\n"))
    assert (result.ref_subject, result.mated) == (["007", "NA", "7"], [2, 3])


def test_bob_csv_with_attacks(read, write):
    result = read(
        write(
            "probe_key,probe_template_id,probe_subject_id,probe_attack_type,"
            "bio_ref_template_id,bio_ref_subject_id,score\n"
            "a/1,1,a,,1,a,0.9\nb/1,1,b,,1,a,0.1\na/p,2,a,print,1,a,0.8\n"
        )
    )
    assert (result.mated, result.nonmated, result.set_aside) == (
        [0.9],
        [0.1],
        {("attack", None): 1},
    )
    assert result.probe_sample == ["a/1", "b/1"]


def test_bob_placeholders_are_not_samples(read, write):
    result = read(write(format_table("", "{a} x {b} x {score}")))
    assert (result.mated, result.ref_sample, result.probe_sample) == (MATED, None, None)


def test_subjects_by_pattern(read, write):
    path = write(format_table("file1,file2,score", "db/{a}/{i}.png,db/{b}/x{i}.png,{score}"))
    result = read(path, subject_pattern="db/([^/]+)/")
    assert (result.mated, result.ref_subject) == (MATED, [row[0] for row in ROWS])
    with pytest.raises(InputError, match=r"line 2: .* finds no subject .* subject_pattern"):
        read(path, subject_pattern="^(x)")


def test_subjects_from_names_only_where_the_labels_confirm_them(read, write):
    text = format_table("file1,file2,label,score", "{a}/{i}.png,{b}/x{i}.png,{label},{score}")
    assert read(write(text)).probe_subject == [row[1] for row in ROWS]
    with pytest.raises(InputError, match="line 26: the row is labelled mated"):
        read(write(text + "s1/a.png,s2/b.png,1,5\n"))


def test_model_ids_are_samples(read, write):
    result = read(write(format_table("model,test,target,score", "{a},t{i},{label},{score}")))
    assert (result.mated, result.ref_sample) == (MATED, [row[0] for row in ROWS])
    assert "subjects_from_pairs" in result.notes


def test_separately_numbered_samples_are_not_self_comparisons(read, write):
    result = read(write("ref,probe,label,score\n1,1,0,0.1\n1,2,1,0.9\n2,1,1,0.8\n2,3,0,0.2\n"))
    assert not set(result.ref_sample) & set(result.probe_sample)


@pytest.mark.parametrize("self_score", [lambda i: 1.0, lambda i: 5 + i / 7])
def test_self_comparisons_are_not_subjects(self_score, read, write):
    rows = [
        f"u{a} u{b} {self_score(a) if a == b else a * b / 99}" for a in range(9) for b in range(9)
    ]
    with pytest.raises(InputError, match="like a sample against itself"):
        read(write("\n".join(rows)))


def test_direction_from_column_name(read, write):
    assert read(write("Hamming distance\n0.4\n0.5\n")).source.direction == "distance"
    assert read(write("score\n-0.4\n-0.5\n")).source.direction is None


@pytest.mark.parametrize(
    ("text", "message", "settings"),
    [
        (
            format_table("score,similarity,label", "{score},1.{i},{label}"),
            r"line 1: .*2 possible score .*columns\.score",
            {"columns": {"score": "score"}},
        ),
        (format_table("p,q,z", "{a},{b},{score}"), "may not be subject ids", {"ids": "subjects"}),
        (
            format_table("flag,z", "{label},{score}"),
            "may hold the labels",
            {"columns": {"label": "flag"}},
        ),
        (
            format_table("label,score", "{label},{score}", "H1", "H0"),
            r"line 2: unknown label 'H1'.*mated_labels",
            {"mated_labels": ["H1"], "nonmated_labels": ["h0"]},
        ),
        (
            format_table("hyp,score", "{label},{score}", "H1", "H0"),
            r"'hyp' may hold the labels.*columns\.label",
            {"mated_labels": ["H1"], "nonmated_labels": ["H0"]},
        ),
        (
            format_table("", "{label} {score}", "A", "B"),
            r"may hold the labels.*columns\.label = 1",
            {"columns": {"label": 1}, "mated_labels": ["A"], "nonmated_labels": ["B"]},
        ),
        (
            format_table("foreign,score", "{label},{score}", "0", "1"),
            "'foreign' may hold the labels",
            {"columns": {"label": "foreign"}, "mated_labels": [0], "nonmated_labels": [1]},
        ),
        (
            format_table("", "u{i} v{i} {label} {score}", "A", "B"),
            "columns of a bob file, but no mated pair",
            {"columns": {"label": 3}, "mated_labels": ["A"], "nonmated_labels": ["B"]},
        ),
        (
            format_table("subject1,subject2,label,score", "{a},{b},0,{score}"),
            r"line 2: .*contradicts the subject ids \('s0' and 's0'\)",
            {"columns": {"label": ""}},
        ),
        (
            "subject1,subject2,score\n0.0,0,9\n1.0,0,2\n",
            r"'0\.0'.*'0'",
            None,
        ),
        (
            format_table("label,score", "{label},{score}") + "-1,3\n",
            "line 26: unknown label '-1'",
            None,
        ),
        (
            format_table("subject1,subject2,score", "{a},{b},{score}") + "s1,,3\n",
            "line 26: .*empty",
            None,
        ),
        (format_table("", "t{i} u{i} {score} 0"), "may hold the labels", None),
    ],
    ids=range(13),
)
def test_ambiguous_table_needs_setting(text, message, settings, read, write):
    with pytest.raises(InputError, match=f"scores.txt.*{message}"):
        read(write(text))
    if settings:
        result = read(write(text), **settings)
        assert (result.mated, result.nonmated) == (MATED, NONMATED)


def test_decision_column_is_not_a_label(read, write):
    rows = [f"{i / 100},{int(i >= 70)}" for i in range(100)]
    with pytest.raises(InputError, match="'out' splits the scores"):
        read(write("\n".join(["score,out", *rows])))


@pytest.mark.parametrize(
    ("name", "values", "shift", "refused"),
    [
        ("light", "ab", 0, True),
        ("light", "ab", 2, True),
        ("site", "ab", 2, False),
        ("group", "01", 2, True),
        ("notes", "ab", 9, True),
    ],
)
def test_binary_column_without_label(name, values, shift, refused, read, write):
    noise = np.random.default_rng(1).normal(size=200)
    rows = [f"{values[i % 2]},{score + shift * (i % 2)}" for i, score in enumerate(noise)]
    with pytest.raises(InputError, match="may hold the labels") if refused else nullcontext():
        assert len(read(write("\n".join([f"{name},score", *rows]))).nonmated) == 200


def test_unlabelled_scores_are_nonmated_unless_named_mated(read, write):
    result = read(write("score,gender\n1,f\n2,m\n"))
    assert (result.nonmated, list(result.notes)) == ([1, 2], ["assumed_nonmated"])
    with pytest.raises(InputError, match="these scores are mated"):
        read(write("1\n2\n", "genuine.txt"))


def test_notes_and_roles_hold_no_ids(read, write):
    source = read(write(format_table("Report", "secret{a} secret{b} secret{i} {score}"))).source
    assert "secret" not in repr((source.notes, source.roles, source.other_columns))
