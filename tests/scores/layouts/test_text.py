"""Text as people save it, and the errors that name its lines."""

import gzip
import math
import pickle

import pytest

from evtlib.core.errors import InputError
from evtlib.core.text import decode_text
from evtlib.scores.layouts import open_source, options_for, read_text_table, streams, table

ROWS = [f"s{i % 7},s{i % 5},{i}.5" for i in range(300)]
SCORES = [i + 0.5 for i in range(300)]
HEADER = "ref_subject,probe_subject,score"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251"])
@pytest.mark.parametrize(
    "content",
    ['lab = "Я"\r\n', 'lab = "ООО «Ёж» №1"', "«x»,0.8\n", "™,0.5", 'encoding = "cp1251" # да', ""],
)
def test_decode(content, encoding):
    assert decode_text(content.encode(encoding), "evaluation.toml") == content


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_blocks_and_parts_keep_all_rows(small_blocks, ending, encoding, read, write):
    path = write(ending.join([HEADER, *ROWS]).encode(encoding))
    assert read(path).score == SCORES


def test_parts_are_picklable(small_blocks, write):
    parts = open_source(options_for(write("\n".join([HEADER, *ROWS])))).parts
    copies = pickle.loads(pickle.dumps(parts))
    assert len(parts) > 3
    assert [
        s for part in copies for b in part.iter_batches() for s in b["score"].to_pylist()
    ] == SCORES


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("line", [3, 4, 290])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("s1,s2", "ragged row, with 2 fields"),
        ("s1,s2,0,5", "ragged row, with 4 fields"),
        ("s1,s2,about 5", "'about 5' is not a number"),
        ('s1,"s2,5', "quote"),
        (",s2,5", "id is empty"),
        ("#1,s2,5", "comments = "),
        ("s1,s\0,5", "zero byte"),
    ],
)
def test_errors_name_the_line(small_blocks, pack, line, bad, cause, read, write):
    lines = ["# a comment", HEADER, *ROWS]
    lines.insert(line - 1, bad)
    with pytest.raises(InputError, match=rf"scores\.txt, line {line}: .*{cause}"):
        read(write(pack("\r\n".join(lines).encode())))


@pytest.mark.parametrize("bad", ["s1 s2 p", "s1 s2 p 0.5x", "s1 s2 0.5"])
def test_malformed_first_row_is_not_a_title(bad, read, write):
    with pytest.raises(InputError, match="line 1: "):
        read(write("\n".join([bad, *(f"s{i % 7} s{i % 5} p{i} 0.{i}" for i in range(30))])))


def test_unquoted_decimal_commas_do_not_shift_the_columns(read, write):
    with pytest.raises(InputError, match="line 2: a ragged row"):
        read(write("ref_subject,probe_subject,score\n1,1,0,9\n2,1,0,2\n3,1,0,3\n"))


def test_missing_values_and_number_formats(read, write):
    cells = ["#N/A", "", "NaN", "n/a", "-", "inf", "−0.5", "+1E-3", " 2 ", ".5"]
    scores = read(write("score,label\n" + "".join(f"{cell},0\n" for cell in cells))).score
    assert all(map(math.isnan, scores[:5]))
    assert scores[5:] == [math.inf, -0.5, 0.001, 2, 0.5]


@pytest.mark.parametrize(
    ("content", "scores"),
    [
        ("0,2126\n0,31\n", [0.2126, 0.31]),
        ("score\n0,2126\n1,31\n", [0.2126, 1.31]),
        ("12,5\n-3,25\n7\n", [12.5, -3.25, 7]),
        ("label,score\n0,2126\n1,31\n", [2126, 31]),
        ("label;score\n0;73,592\n1;65,331\n", [73.592, 65.331]),
    ],
)
def test_commas(content, scores, read, write):
    assert read(write(content)).score == scores


@pytest.mark.parametrize(
    ("content", "settings", "scores"),
    [
        ("0,2126\n1,31\n0,5\n", {"decimal": ","}, [0.2126, 1.31, 0.5]),
        ("0,2126\n1,31\n0,5\n", {"delimiter": ","}, [2126, 31, 5]),
        ("label;score\n0;987\n1;1,234\n", {"decimal": "."}, [987, 1234]),
        ("label;score\n0;987\n1;1,234\n", {"decimal": ","}, [987, 1.234]),
        ("label;score\n0;0,5\n1;1.234,5\n", {"decimal": ","}, [0.5, 1234.5]),
        ("label;score\n0;0,5\n0;987\n1;1.234\n", {"decimal": ","}, [0.5, 987, 1234]),
    ],
)
def test_ambiguous_marks_need_a_setting(content, settings, scores, read, write):
    with pytest.raises(InputError, match=f"{next(iter(settings))} = "):
        read(write(content))
    assert read(write(content), **settings).score == scores


@pytest.mark.parametrize(
    "content", ["site,score\nx,1\ny,2\nTotal,3\n", ",x,y\nx,9,1\ny,2,8\nИтого,11,9"]
)
def test_total_row_is_rejected(content, read, write):
    with pytest.raises(InputError, match="line 4: a row of totals"):
        read(write(content))


def test_repeated_word_mean_is_not_a_total(read, write):
    assert read(write("fusion,label,score\nmean,1,2\nmean,0,1\n")).score == [2, 1]


def test_ids_may_start_with_a_hash(read, write):
    path = write(f"{HEADER}\n#1,#1,0.9\n2,#1,0.1\n")
    assert read(path, comments=False).ref_subject == ["#1", "2"]
    assert read(path, comments=True).ref_subject == ["2"]


def test_line_breaks_inside_quotes(small_blocks, read, write):
    rows = [f'{row},"one\ntwo"' for row in ROWS]
    assert read(write("\n".join([HEADER + ",note", *rows]))).score == SCORES


@pytest.mark.parametrize("line_count", [2, 150])
def test_quoted_newline_at_part_boundary(small_blocks, line_count, read, write):
    cell = '"' + "s1,s2,7,x\n" * line_count + '"'
    rows = [
        f"{row},{cell if index in range(200, 280, 3) else 'x'}" for index, row in enumerate(ROWS)
    ]
    assert read(write("\n".join([HEADER + ",note", *rows]))).score == SCORES


def test_windows_nan_beside_a_comment(read, write):
    scores = read(write("label,score\n1,2\n# run 2\n0,-nan(ind)\n0,1.#QNAN\n0,1\n")).score
    assert list(map(math.isnan, scores)) == [False, True, True, False]


@pytest.mark.parametrize("delimiter", [",", ", ", ";", " ", "\t"])
def test_list_on_one_line(small_blocks, delimiter, read, write):
    assert read(write(delimiter.join(map(str, SCORES)) + "\n")).score == SCORES


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("step", [1, -1])
def test_thousands_separator_far_into_sorted_file(small_blocks, mark, step, read, write):
    scores = list(range(600, 1400))[::step]
    path = write("\n".join(["label;score", *(f"0;{x:,}".replace(",", mark) for x in scores)]))
    with pytest.raises(InputError, match="decimal = "):
        read(path)
    assert read(path, decimal="," if mark == "." else ".").score == scores


def test_three_decimals_are_not_thousands(small_blocks, read, write):
    scores = [round(20 + index * 0.125, 3) for index in range(400)]
    assert read(write("\n".join(f"{score:.3f}" for score in scores))).score == scores


def test_label_and_integer_far_into_sorted_file(small_blocks, read, write):
    path = write("\n".join(f"{int(score > 900)},{score}" for score in range(100, 999)))
    with pytest.raises(InputError, match=r"line 802: .*delimiter = "):
        read(path)
    assert len(read(path, delimiter=",", columns={"label": 1}).mated) == 98


@pytest.mark.parametrize("title", ["Test crew, 2026\n\n", "Test crew\n", "Crew,\n"])
def test_title_above_text_table(title, write):
    path = write(f"{title}SEX,Subject ID\nf,p1\nm,p2\n")
    assert read_text_table(path) == {"SEX": ["f", "m"], "Subject ID": ["p1", "p2"]}


@pytest.mark.parametrize("other", ["young", "under 50"])
def test_numbers_inside_text_cells_do_not_choose_the_delimiter(other, write):
    ages = ["over 50", other] * 9
    rows = "".join(f"p{index},f,{age}\n" for index, age in enumerate(ages))
    assert read_text_table(write("subject,sex,age\n" + rows))["age"] == ages


def test_declared_header_is_not_a_title(read, write):
    assert read(write("a,b\ntarget,9\nnontarget,1\n"), header=True).score == [9, 1]


def test_unclosed_quote_in_unused_column(read, write):
    with pytest.raises(InputError, match="line 2: a quote"):
        read(write('label,score,note\n0,1,"open\n0,2,a\n1,3,b\n'))


def test_cp1251_after_ascii_start(small_blocks, read, write):
    result = read(write("\n".join([HEADER, *ROWS, "Иванов,Иванов,1"]).encode("cp1251")))
    assert result.ref_subject[-1] == "Иванов"


def test_encoding_and_skipped_lines_by_setting(read, write):
    path = write(f"1,2,3\n{HEADER}\nJosé,José,1\n".encode("cp1252"))
    assert read(path, encoding="cp1252", skip_lines=1).ref_subject == ["José"]


@pytest.mark.parametrize("content", ["", "\n\n", HEADER, "# nothing\n"])
def test_no_rows(content, read, write):
    with pytest.raises(InputError, match="no rows"):
        read(write(content))


def test_limits(read, write):
    with pytest.raises(InputError, match="line 3: longer than the limit"):
        read(write(gzip.compress(b"score\n1\n" + b"1" * (streams.MAX_LINE_BYTES + 9), 1)))
    with pytest.raises(InputError, match="limit of 200,000 columns"):
        read(write(("1," * table.MAX_COLUMN_COUNT + "1\n") * 2))


@pytest.mark.parametrize("delimiter", [";", ",", "\t", " "])
def test_read_text_table(delimiter, write):
    content = "субъект;пол\n007;ж\nNA;м\n".replace(";", delimiter).encode("cp1251")
    assert read_text_table(write(content)) == {"субъект": ["007", "NA"], "пол": ["ж", "м"]}
    assert read_text_table(write(f"a{delimiter}b\nx{delimiter}y\n")) == {"a": ["x"], "b": ["y"]}
