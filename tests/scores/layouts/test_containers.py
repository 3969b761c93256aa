import bz2
import gzip
import io
import json
import lzma
import pickle
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pydantic import ValidationError
from scipy.io import savemat

from evtlib.core.errors import InputError
from evtlib.scores.layouts import columnar, open_objects, open_source
from evtlib.settings.scores import ScoreOptions

FRAME = pd.DataFrame(
    {
        "ref_subject": np.arange(60) % 4,
        "probe_subject": np.arange(60) % 3,
        "score": np.arange(60) / 8,
    }
)
MATED = FRAME.score[FRAME.ref_subject == FRAME.probe_subject].tolist()
CSV = FRAME.to_csv().encode()


def build_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def build_workbook(sheets, corner=""):
    def format_cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    members, listed, links = {}, "", ""
    for number, (name, rows) in enumerate(sheets.items(), 1):
        data = "".join(f"<row>{''.join(map(format_cell, row))}</row>" for row in rows)
        data += f'<row r="99999">{corner}</row>' * bool(corner)
        span = "A1:XFD99999" if corner else "A1:A1"
        members[f"xl/worksheets/sheet{number}.xml"] = (
            f'<worksheet><dimension ref="{span}"/><sheetData>{data}</sheetData></worksheet>'
        )
        listed += f'<sheet name="{name}" sheetId="{number}" r:id="r{number}"/>'
        target = f"worksheets/sheet{number}.xml"
        links += f'<Relationship Id="r{number}" Type="{TYPES}/worksheet" Target="{target}"/>'
    office = f'<Relationship Id="r" Type="{TYPES}/officeDocument" Target="xl/workbook.xml"/>'
    members["_rels/.rels"] = f"<Relationships>{office}</Relationships>"
    members["xl/workbook.xml"] = f'<workbook xmlns:r="{TYPES}"><sheets>{listed}</sheets></workbook>'
    members["xl/_rels/workbook.xml.rels"] = f"<Relationships>{links}</Relationships>"
    return build_zip(members)


def build_npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def save_to_bytes(function, *args, **kwargs):
    buffer = io.BytesIO()
    function(buffer, *args, **kwargs)
    return buffer.getvalue()


def build_tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


VECTORS = {name: column.to_numpy() for name, column in FRAME.items()}
TYPES = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
SHEET = [["Test of 2024"], [], list(FRAME), *FRAME.to_numpy().tolist()]
CONTAINERS = {
    "gzip": gzip.compress(CSV),
    "two gzip members": gzip.compress(CSV[:99]) + gzip.compress(CSV[99:]),
    "bz2": bz2.compress(CSV),
    "xz": lzma.compress(CSV, preset=0),
    "zstd": pa.compress(CSV, "zstd", asbytes=True),
    "lz4": pa.compress(CSV, "lz4", asbytes=True),
    "zip": build_zip({"scores.csv": CSV, "__MACOSX/._scores.csv": b"\0"}),
    "parquet": FRAME.to_parquet(row_group_size=7),
    "parquet with an index": FRAME.set_axis(np.arange(60) ** 2).to_parquet(),
    "parquet of text": FRAME.astype(str).astype({"ref_subject": "category"}).to_parquet(),
    "parquet of floats": FRAME.astype({"ref_subject": "float32"}).to_parquet(),
    "records": build_npy(FRAME.to_records(index=False)),
    "xlsx": build_workbook({"About": [["Scores of 2024"]], "Scores": SHEET}),
    "xlsx with a distant formatted cell": build_workbook({"A": SHEET}, '<c r="XFD99999" s="0"/>'),
    "gzip of parquet": gzip.compress(FRAME.to_parquet()),
    "gzip of npy": gzip.compress(build_npy(FRAME.to_records(index=False))),
    "tar.gz": gzip.compress(build_tar({"README": b"x", "./run/scores.gz": gzip.compress(CSV)})),
    "npz": save_to_bytes(np.savez_compressed, threshold=0.5, **VECTORS),
    "matlab": save_to_bytes(savemat, {"results": VECTORS}),
    "json records": json.dumps({"n": 60, "rows": FRAME.to_dict("records")}, indent=1).encode(),
    "json columns": FRAME.to_json().encode(),
    "json split": FRAME.to_json(orient="split").encode(),
    "json lines": FRAME.to_json(orient="records", lines=True).encode(),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_container_detected_by_content(name, read, write, monkeypatch):
    monkeypatch.setattr(columnar, "PART_CELL_COUNT", 20)
    result = read(write(CONTAINERS[name]))
    assert (result.score, result.mated) == (FRAME.score.tolist(), MATED)
    assert result.ref_subject == FRAME.ref_subject.astype(str).tolist()


@pytest.mark.parametrize("name", CONTAINERS)
def test_truncated_containers(name, read, write):
    with pytest.raises(InputError, match=r"scores\.txt.*: .*truncated"):
        read(write(CONTAINERS[name][:-9]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_zip({"readme.md": b"x"}), "holds 0 score files"),
        (build_zip({"archive/data.pkl": b"x"}), "binary file"),
        (pickle.dumps(np.arange(99.0)), "binary file .* Parquet"),
        (np.random.default_rng(1).random(99, np.float32).tobytes(), "binary file"),
        (b"\x89HDF\r\n\x1a\n" + bytes(600), "binary file"),
        (b"MATLAB 7.3 MAT-file" + bytes(600), "-v7"),
        (save_to_bytes(np.savez, scores=np.array([{}, 1], object)), "never unpickled"),
        (save_to_bytes(np.savez, a=np.ones(5), b=np.ones(6)), r"'a' \(5,\), 'b' \(6,\)"),
        (b'{"score": [1, 2,\n]}', "line 2: .*invalid JSON"),
        (b'{"score": 1}\n{"score": 2}\n\n{"score": "x"}\n', "line 4: the score 'x'"),
        (build_npy(np.array([{}, 1], object)), "not plain numbers"),
        (build_npy(np.zeros((2, 2, 2))), "shape"),
        (build_npy(np.zeros(0)), "no rows"),
        (build_npy(np.ones(5, complex)), "no column holds scores"),
        (FRAME[:0].to_parquet(), "no rows"),
        (FRAME.assign(score=[[1.0]] * 60).to_parquet(), "no column holds scores"),
        (FRAME.assign(score=pd.Timestamp(0)).to_parquet(), "not a number"),
        (build_workbook({"A": SHEET, "B": SHEET}), "one of 'A', 'B'.*sheet = "),
        (build_workbook({"A": SHEET}, corner='<c r="XFD99999"><v>1</v></c>'), "limit"),
        (build_workbook({"A": [*SHEET, [1, 2, "x"]]}), "line 64: the score 'x'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(content, message, read, write):
    with pytest.raises(InputError, match=message):
        read(write(content))


def test_matrix_with_empty_margin(read, write):
    rows = [["", "", "a", "b"], ["", "a", 9, 1], ["", "b", 2, 8]]
    assert read(write(build_workbook({"A": [[], *rows]}))).mated == [8, 9]


@pytest.mark.parametrize("pack", [build_zip, build_tar])
def test_archive_holds_two_lists_or_a_key(pack, read, write):
    result = read(write(pack({"genuine.txt": b"8\n9\n", "impostor.txt": b"1\n2\n3\n"})))
    assert (result.mated, result.nonmated) == ([8, 9], [1, 2, 3])
    members = {"scores": b"a b 0.9\na c 0.1\n", "trials": b"a c nontarget\na b target\n"}
    assert read(write(pack(members))).mated == [0.9]


@pytest.mark.parametrize(
    "content",
    [
        {"genuine": [8, None], "impostor": [1, 2], "threshold": 5},
        {"scores": {"mated_scores": [8, None], "nonmated_scores": [1, 2]}},
        {"genuine": {"scores": [8, None]}, "impostor": {"scores": [1, 2]}},
        {"genuine": [{"score": 8}, {"score": None}], "impostor": [{"score": 1}, {"score": 2}]},
        {"y_score": [8, None, 1, 2], "y_true": [True, True, False, False]},
    ],
)
def test_json_classes_keep_missing_scores(content, read, write):
    result = read(write(json.dumps(content)))
    np.testing.assert_equal((result.mated, result.nonmated), ([8, np.nan], [1, 2]))


def test_json_lines_key_that_appears_late(read, write):
    records = [
        {"ref": {"subject": 1}, "probe": {"subject": i % 2}, "score": i} for i in range(3000)
    ]
    records[-1]["error"] = "no face"
    assert read(write("\n".join(map(json.dumps, records)))).set_aside == {("return_code", True): 1}


def test_fortran_order_matrix_is_not_transposed(read, tmp_path):
    matrix = np.lib.format.open_memmap(tmp_path / "m.npy", "w+", "u1", (5001, 5001), True)
    matrix[0, 1] = 7
    matrix.flush()
    source = open_source(ScoreOptions(files=[tmp_path / "m.npy"], ids="subjects"))
    assert next(source.parts[0].iter_batches())["score"][:3].to_pylist() == [0, 7, 0]


def test_sheet_by_name(read, write):
    assert read(write(build_workbook({"A": SHEET[:9], "B": SHEET})), sheet="B").mated == MATED


@pytest.mark.parametrize("kind", ["f2", "f4", ">f8", "i2", "u1"])
@pytest.mark.parametrize("shape", [(-1,), (-1, 1), (1, -1)])
def test_npy_list(kind, shape, read, write):
    assert read(write(build_npy(np.arange(9).astype(kind).reshape(shape)))).nonmated == list(
        range(9)
    )


def test_extra_columns_of_any_type(read, write):
    frame = FRAME.assign(
        template=b"\xff\0",
        vector=[[1.0]] * 60,
        taken=pd.Timestamp("2024-01-02", tz="UTC"),
        lasted=pd.Timedelta(1, "s"),
        month=pd.Period("2024-01"),
        half=np.float16(0.5),
        nothing=None,
        visit=[1, np.nan] * 30,
        glasses=pd.array([True, None] * 30),
        site=pd.Categorical(["a", None] * 30),
    )
    for result in (
        read(open_objects(frame.assign(mixed=[1, "a"] * 30))),
        read(write(frame.to_parquet())),
    ):
        assert result.mated == MATED
        assert [result.columns[name][:2] for name in ("visit", "site")] == [["1", ""], ["a", ""]]


def test_python_objects(read):
    assert read(open_objects(FRAME)).mated == MATED
    assert read(open_objects(FRAME.set_index(["ref_subject", "probe_subject"]))).mated == MATED
    assert read(open_objects(FRAME.sample(frac=1, random_state=1).convert_dtypes())).mated == MATED
    assert read(open_objects(FRAME.score)).nonmated == FRAME.score.tolist()
    assert read(open_objects([[1, 0.9], [0, 0.1], [0, 0.2]])).mated == [0.9]
    assert read(open_objects(pd.DataFrame([[1, 0.9], [0, 0.1], [0, 0.2]]))).mated == [0.9]
    assert read(open_objects([1, 2], mated=[5])).mated == [5]
    assert np.isnan(read(open_objects([1, None, 2])).score[1])
    assert np.isnan(read(open_objects(np.ma.masked_equal([1, 9, 2], 9))).score[1])


def test_directory_or_pattern(read, write, tmp_path):
    for start in (0, 20, 40):
        write(FRAME[start : start + 20].to_csv(index=False), f"run [1]/{start}.csv")
    write("x = 1", "run [1]/evaluation.toml")
    assert read(tmp_path / "run [1]").score == FRAME.score.tolist()
    options = ScoreOptions(files=["*.csv", "0.csv"]).relative_to(tmp_path / "run [1]")
    assert read(open_source(options)).score == FRAME.score.tolist()
    with pytest.raises(InputError, match="no such file"):
        read(tmp_path / "*.tsv")


def test_files_with_different_columns(read, write):
    with pytest.raises(InputError, match="columns differ"):
        read(write("label,score\n1,3\n0,1\n", "a.csv"), write("score\n2\n3\n", "b.csv"))


@pytest.mark.parametrize(
    "settings",
    [
        {"file": "a", "files": ["b"]},
        {"files": []},
        {"file": "a", "key": "b", "mated": "c"},
        {"file": "a", "subject_pattern": "("},
        {"file": "a", "subject_pattern": "(a)(b)"},
        {"file": "a", "encoding": "rot13"},
        {"file": "a", "delimiter": "ab"},
    ],
)
def test_bad_settings(settings):
    with pytest.raises(ValidationError):
        ScoreOptions(**settings)
