"""Random score sets, saved in random layouts and dialects, read back; then corrupted."""

import bz2
import gzip
import lzma
import random
from dataclasses import dataclass
from itertools import combinations

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evtlib.core.errors import InputError

SUBJECTS = [
    lambda i: f"s{i:03}",
    lambda i: str(i + 1),
    lambda i: str(i),
    lambda i: ["007", "7", "NA", "null", "1e3", "1000", "07", "nan"][i],
    lambda i: f"Иванов{i}",
]
LABELS = [
    ("1", "0"),
    ("1", "-1"),
    ("True", "False"),
    ("Genuine", "IMPOSTOR"),
    ("target", "nontarget"),
    ("mated", "non-mated"),
    ("свой", "чужой"),
]
COMPRESSORS = [
    bytes,
    bytes,
    gzip.compress,
    bz2.compress,
    lambda data: lzma.compress(data, preset=0),
    lambda data: pa.compress(data, "zstd", asbytes=True),
]


@dataclass
class Pair:
    ref: str
    probe: str
    ref_sample: str
    probe_sample: str
    score: float
    label: str

    @property
    def mated(self):
        return self.ref == self.probe


def simulate_pairs(rng):
    name, (yes, no) = rng.choice(SUBJECTS), rng.choice(LABELS)
    scale, digits = rng.choice([(1, 4), (1, 7), (30, 2), (100, 0), (1e-6, 12)])
    samples = [(name(i), f"{name(i)}_{k}.wav") for i in range(rng.randint(4, 8)) for k in range(3)]
    pairs = []
    for (ref, ref_sample), (probe, probe_sample) in combinations(samples, 2):
        score = round(rng.gauss(9 * (ref == probe), 1) * scale, digits)
        pairs.append(Pair(ref, probe, ref_sample, probe_sample, score, yes if ref == probe else no))
    rng.choice([rng.shuffle, lambda p: p.sort(key=lambda x: x.mated), lambda p: None])(pairs)
    return pairs


def build_table_layout(*fields, header=None):
    def layout(pairs, rng):
        rows = [[getattr(pair, field) for field in fields] for pair in pairs]
        return [("scores.txt", header and header.split(), rows)]

    return layout


def build_keyed_layout(scores, key):
    def layout(pairs, rng):
        (_, *trials), shuffled = key(rng.sample(pairs, len(pairs)), rng)[0], scores(pairs, rng)
        return rng.sample([*shuffled, ("second.txt", *trials)], 2)

    return layout


def build_list_layout(*fields):
    def layout(pairs, rng):
        names = rng.choice([("genuine.txt", "impostor.txt"), ("mated.txt", "b.txt")])
        lists = [
            (name, *build_table_layout(*fields)([p for p in pairs if p.mated == mated], rng)[0][1:])
            for name, mated in zip(names, (True, False), strict=True)
        ]
        return rng.sample(lists, 2)

    return layout


def format_indexed_table(pairs, rng):
    rows = [[str(i), pair.label, pair.score] for i, pair in enumerate(pairs)]
    return [("scores.txt", [rng.choice(["index", "#", "№"]), "label", "value"], rows)]


def format_symmetric_matrix(pairs, rng):
    score = {(p.ref_sample, p.probe_sample): p.score for p in pairs}
    names = sorted({name for pair in score for name in pair})
    top = 2 * max(score.values())
    upper = [[score.get((a, b), score.get((b, a), top)) for b in names] for a in names]
    return [("scores.txt", ["", *names], [[a, *row] for a, row in zip(names, upper, strict=True)])]


SAMPLES = ("ref_sample", "probe_sample")
LAYOUTS = {
    "labels": build_table_layout("score", "label", header="Score LABEL"),
    "subjects": build_table_layout(
        "ref", "probe", "score", header="ref_subject probe_subject score"
    ),
    "russian": build_table_layout(
        "ref", "probe", "label", "score", header="субъект1 субъект2 Метка ОЦЕНКА"
    ),
    "plain ids": build_table_layout(
        "ref", "probe", "score", header="reference_id probe_id similarity"
    ),
    "unfamiliar": build_table_layout(*SAMPLES, "label", "score", header="left right truth value"),
    "index": format_indexed_table,
    "bob 2": build_table_layout("label", "score"),
    "bob 4": build_table_layout("ref", "probe", "probe_sample", "score"),
    "bob 5": build_table_layout("ref", "ref_sample", "probe", "probe_sample", "score"),
    "lists": build_list_layout("score"),
    "lists with names": build_list_layout(*SAMPLES, "score"),
    "kaldi": build_keyed_layout(
        build_table_layout(*SAMPLES, "score"), build_table_layout(*SAMPLES, "label")
    ),
    "voxsrc": build_keyed_layout(
        build_table_layout("score", *SAMPLES), build_table_layout("label", *SAMPLES)
    ),
    "sre": build_keyed_layout(
        build_table_layout(*SAMPLES, "score", header="modelid segmentid LLR"),
        build_table_layout(*SAMPLES, "label", header="modelid segmentid targettype"),
    ),
    "matrix": format_symmetric_matrix,
}


def encode_table(header, rows, rng):
    delimiter = rng.choice([",", ", ", ";", "\t", " ", "aligned"])
    quoted = delimiter != "aligned" and rng.random() < 0.25
    comma = (quoted or "," not in delimiter) and rng.random() < 0.3
    number = rng.choice([repr, "{:.16E}".format, lambda score: repr(score).removesuffix(".0")])
    if comma and not header and len(rows[0]) == 1:
        number = "{:.16E}".format  # 0,5 and 1,2 alone could be labels and scores

    def format_line(cells):
        cells = [c if isinstance(c, str) else number(c).replace(".", ",", comma) for c in cells]
        if delimiter == "aligned":
            return " ".join(cell.rjust(26) for cell in cells)
        return delimiter.join(f'"{cell}"' if quoted else cell for cell in cells)

    lines = list(map(format_line, rows))
    for extra in ("", "  ", "# checked, 2 of 3"):
        if rng.random() < 0.2:
            lines.insert(rng.randrange(len(lines) + 1), extra)
    above = rng.choice([[], [], ["Scores of system A", ""], ["Дата испытаний: 2024"]])
    ending = rng.choice(["\n", "\r\n", "\r"])
    text = ending.join(
        [*above, *([format_line(header)] if header else []), *lines, *[""] * rng.randrange(3)]
    )
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1251"])
    return rng.choice(COMPRESSORS)(text.encode(encoding))


def save_set(layout, rng, directory):
    pairs, paths = simulate_pairs(rng), []
    for name, header, rows in LAYOUTS[layout](pairs, rng):
        paths.append(directory / name)
        paths[-1].write_bytes(encode_table(header, rows, rng))
    return pairs, paths


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=12)
@given(seed=st.integers(0, 2**32))
def test_round_trip(layout, seed, read, tmp_path_factory):
    pairs, paths = save_set(layout, random.Random(seed), tmp_path_factory.mktemp("set"))
    result = read(*paths)
    mated = [pair.score for pair in pairs if pair.mated]
    nonmated = [pair.score for pair in pairs if not pair.mated]
    if layout == "matrix":
        self_scores = [2 * max(mated + nonmated)] * len(set(result.ref_sample))
        mated, nonmated = 2 * mated + self_scores, 2 * nonmated
    assert (result.mated, result.nonmated) == (sorted(mated), sorted(nonmated))
    assert not result.set_aside
    if result.ref_subject:
        assert len(set(result.ref_subject)) == len({pair.ref for pair in pairs})


def corrupt_bytes(data, rng):
    fragments = [
        b'"',
        b",",
        b";",
        b"\t",
        b" ",
        b"\n",
        b"\r",
        b"#",
        b"\0",
        b"\xff",
        b"-",
        b"e9999",
        b"",
    ]
    for _ in range(rng.choice([1, 1, 3, 20])):
        at = rng.randrange(min(len(data), rng.choice([40, 200, 10**6])) + 1)
        data = data[:at] + rng.choice(fragments) + data[at + rng.choice([0, 1, 5, 50, 10**6]) :]
    return data


@pytest.mark.parametrize("layout", LAYOUTS)
def test_corrupted_file_raises_only_input_error(layout, read, tmp_path):
    for seed in range(12):
        rng = random.Random(f"{layout} {seed}")
        _, paths = save_set(layout, rng, tmp_path)
        target_path = rng.choice(paths)
        target_path.write_bytes(corrupt_bytes(target_path.read_bytes(), rng))
        try:
            result = read(*paths)
        except InputError as error:
            assert any(path.name in str(error) for path in paths)
        else:
            assert result.score
