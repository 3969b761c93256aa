from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from evtlib.scores.layouts import delimited, open_source, options_for, streams
from evtlib.scores.layouts.batches import EXTRA_PREFIX, ID_COLUMNS, REJECTIONS, SCHEMA, Source


def read_rows(*inputs, **settings):
    source = inputs[0]
    if not isinstance(source, Source):
        source = open_source(options_for(*inputs, **settings))
    batches = [b for part in source.parts for b in part.iter_batches(source.other_columns)]
    for field in batches[0].schema:
        if field.name != "score" and not field.name.startswith(EXTRA_PREFIX):
            assert field.type == SCHEMA.field(field.name).type

    def concatenate(name, default):
        columns = [
            b[name].to_numpy(zero_copy_only=False) if name in b.schema.names else [default] * len(b)
            for b in batches
        ]
        return np.concatenate(columns)

    rejection, label = concatenate("rejection", 0), concatenate("label", None)
    weight = np.where(rejection, 0, concatenate("weight", 1))
    score, is_mated = np.repeat(concatenate("score", None), weight), np.repeat(label, weight) == 1

    def list_text(name, mask=rejection == 0):
        return concatenate(name, None)[mask].tolist() if name in batches[0].schema.names else None

    rejected = zip(rejection[rejection > 0], label[rejection > 0], strict=True)
    return SimpleNamespace(
        source=source,
        batches=batches,
        score=score.tolist(),
        mated=np.sort(score[is_mated]).tolist(),
        nonmated=np.sort(score[~is_mated]).tolist(),
        set_aside=Counter((REJECTIONS[r], (False, True, None)[label]) for r, label in rejected),
        rejected_probes=list_text("probe_sample", rejection > 0),
        notes={note.code: note.values for note in source.notes},
        columns={name: list_text(EXTRA_PREFIX + name) for name in source.other_columns},
        **{name: list_text(name) for name in ID_COLUMNS},
    )


@pytest.fixture(scope="session")
def read():
    """Read one or two files, or a Source, into plain lists."""
    return read_rows


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="scores.txt"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a file of a few hundred rows span many blocks and parts, beyond its first rows."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 200)
    monkeypatch.setattr(delimited, "PART_BYTES", 700)
    monkeypatch.setattr(streams, "HEAD_BYTES", 256)
