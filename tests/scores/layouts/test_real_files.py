"""Third-party files, checked against their documented counts."""

import numpy as np
import pytest

from evtlib.core.errors import InputError
from evtlib.scores.layouts import open_source, options_for


@pytest.mark.parametrize(
    ("names", "mated", "nonmated", "has_subjects"),
    [
        (["bssr1/face-G.csv.gz"], 517, 266_772, True),
        (["bssr1/face-C.csv.gz"], 517, 266_772, True),
        (["bssr1/finger-left.csv.gz"], 517, 266_772, True),
        (["lfw-facenet.parquet"], 15_786, 4_240_117, True),
        (["asvspoof2019/bonafide_dev.csv.gz"], 1484, 5768, True),
        (["asvspoof2019/bonafide_eval.csv.gz"], 5370, 33_327, True),
        (["sre08.csv.gz"], 20_449, 78_327, True),
        (["formats/bob-2col.txt"], 479, 521, False),
        (["formats/bob-4col.txt"], 390, 520, True),
        (["formats/bob-5col.txt"], 390, 520, True),
        (["formats/asvspoof-scores.txt.gz"], 1484, 5768, False),
        (["formats/pyeer-impostor.txt"], 0, 66_633, False),
        (["formats/pyeer-genuine.txt", "formats/pyeer-impostor.txt"], 2786, 66_633, False),
        (["formats/voxsrc-trials.txt", "formats/voxsrc-scores.txt"], 237, 263, True),
    ],
)
def test_counts(shared, names, mated, nonmated, has_subjects):
    source = open_source(options_for(*(shared / "data" / name for name in names)))
    batches = [batch for part in source.parts for batch in part.iter_batches()]
    labels = np.concatenate([batch["label"] for batch in batches])
    assert ((labels == 1).sum(), (labels == 0).sum()) == (mated, nonmated)
    assert ("ref_subject" in batches[0].schema.names) == has_subjects


def test_self_comparison_matrix(shared, read):
    result = read(shared / "data/formats/self-comparison-matrix.csv")
    assert result.ref_subject == [sample.split("_")[0] for sample in result.ref_sample]
    assert sum(map(str.__eq__, result.ref_sample, result.probe_sample)) == 36
    assert "diagonal_is_self" in result.notes


def test_spoofs_and_missing_scores(shared, read):
    formats = shared / "data/formats"
    assert read(formats / "asvspoof-scores.txt.gz").set_aside == {("attack", None): 22_296}
    assert np.isnan(read(formats / "bob-2col.txt").score).sum() == 54


def test_frvt_log_needs_key(shared, read):
    with pytest.raises(InputError, match="Give the key"):
        read(shared / "data/formats/frvt-match.log")
