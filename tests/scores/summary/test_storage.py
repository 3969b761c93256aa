import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from evtlib import InputError
from evtlib.scores.summary.model import Summary
from evtlib.settings.groups import Exclusion, GroupSettings

ROWS = "used.nonmated.rows.parquet"


@pytest.fixture(scope="module")
def summary(kit):
    frame = kit.simulate_pairs()
    frame["sex"], frame["visit"] = np.where(frame.index % 2, "../f", "м"), frame.index % 3
    groups = GroupSettings(strata=["sex"], visit="visit")
    return kit.summarise(frame, groups, [Exclusion(subjects=["person1"], reason="twin")])[0]


@pytest.fixture
def directory(summary, tmp_path):
    summary.save(tmp_path)
    return tmp_path


def test_a_loaded_summary_is_the_saved_one(summary, directory, kit):
    loaded = Summary.load(directory)
    assert kit.diff_summaries(summary, loaded) == []
    assert loaded.reading == summary.reading
    assert loaded.strata["sex = м"].nonmated.rows.equals(summary.strata["sex = м"].nonmated.rows)


def test_a_summary_without_the_keys_added_since_0_1_1_loads(summary, directory):
    index = json.loads((directory / "summary.json").read_text("utf-8"))
    del index["factors"]
    for key in ("metric", "failures", "instances"):
        del index["reading"][key]
    (directory / "summary.json").write_text(json.dumps(index))
    loaded = Summary.load(directory)
    assert (loaded.factors, loaded.reading.failures) == ({}, None)
    assert loaded.strata["sex = м"].nonmated.rows.equals(summary.strata["sex = м"].nonmated.rows)


def test_an_empty_class_is_saved_too(kit, tmp_path):
    kit.summarise(kit.simulate_pairs(10, 1))[0].save(tmp_path)
    mated = Summary.load(tmp_path).used.mated
    assert (mated.total, len(mated.rows), len(mated.tally.values)) == (0, 0, 0)
    assert "probe_sample" in mated.rows


def test_the_tail_loads_without_pandas_or_the_other_tables(directory):
    for path in directory.glob("[sw]*.parquet"):
        path.unlink()
    code = (
        "import sys; from evtlib.scores.summary.model import Summary;"
        "Summary.load(sys.argv[1]).used.nonmated.tail(); assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, directory], check=True)


def rewrite_rows(change):
    return lambda directory: change(pd.read_parquet(directory / ROWS)).to_parquet(directory / ROWS)


def corrupt_total(directory):
    index = json.loads((directory / "summary.json").read_text("utf-8"))
    index["classes"]["used.nonmated"]["total"] += 1
    (directory / "summary.json").write_text(json.dumps(index))


def replace_with_link(directory):
    (directory / ROWS).rename(directory / "elsewhere")
    (directory / ROWS).symlink_to(directory / "elsewhere")


@pytest.mark.parametrize(
    "damage",
    [
        lambda directory: (directory / ROWS).unlink(),
        lambda directory: (directory / ROWS).write_bytes((directory / ROWS).read_bytes()[:-20]),
        lambda directory: (directory / "summary.json").write_text("{}"),
        rewrite_rows(lambda rows: rows.assign(score=np.nan)),
        rewrite_rows(lambda rows: rows.assign(score="text")),
        rewrite_rows(lambda rows: rows.assign(ref_subject=10**12)),
        rewrite_rows(lambda rows: rows.drop(columns="ref_subject")),
        rewrite_rows(lambda rows: rows[:3]),
        rewrite_rows(lambda rows: pd.DataFrame({"score": np.zeros(2_000_000)})),
        corrupt_total,
        replace_with_link,
    ],
)
def test_a_damaged_directory_gives_our_own_error(directory, damage):
    damage(directory)
    with pytest.raises(InputError, match="invalid summary file"):
        Summary.load(directory).used.nonmated.tail()
