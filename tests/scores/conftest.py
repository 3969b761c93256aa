from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from evtlib.scores.layouts import open_objects
from evtlib.scores.summarise import summarise
from evtlib.scores.summary.plan import Limits, Quota

SMALL = Limits(in_memory=10**7, overall=Quota(600, 300, 400), stratum=Quota(80, 50, 100), bins=256)
STREAMED = replace(SMALL, in_memory=1000)


@dataclass
class SlicedPart:
    """Slice `index` of `count` equal slices of the rows of `parts`."""

    parts: list
    index: int
    count: int

    def iter_batches(self, columns=()):
        batches = [batch for part in self.parts for batch in part.iter_batches(columns)]
        table = pa.Table.from_batches(batches)
        start, stop = (len(table) * n // self.count for n in (self.index, self.index + 1))
        yield from table[start:stop].to_batches()


class SummaryKit:
    """Simulated sets, and summaries under limits so low that small sets count as large."""

    small, streamed = SMALL, STREAMED

    @staticmethod
    def simulate_pairs(
        subjects=40, sample_count=4, *, square=False, symmetric=True, samples=True, step=0, seed=0
    ):
        """Each pair of samples once, or the whole square with its diagonal."""
        n = subjects * sample_count
        noise = np.random.default_rng(seed).normal(size=(n, n))
        noise = np.triu(noise) + np.triu(noise, 1).T if symmetric else noise
        ref, probe = np.nonzero(np.ones((n, n)) if square else np.triu(np.ones((n, n)), 1))
        scores = np.where(
            ref == probe, 12, noise[ref, probe] + 5 * (ref // sample_count == probe // sample_count)
        )
        frame = pd.DataFrame({"score": np.round(scores / step) if step else scores})
        for side, index in (("ref", ref), ("probe", probe)):
            frame[f"{side}_subject"] = [f"person{i // sample_count}" for i in index]
            if samples:
                frame[f"{side}_sample"] = [f"image{i}" for i in index]
        return frame

    @staticmethod
    def open_source(frame, pieces=1, **settings):
        source = open_objects(frame.reset_index(drop=True), **settings)
        parts = [SlicedPart(source.parts, n, pieces) for n in range(pieces)]
        return replace(source, parts=parts, part_names=[])

    def summarise(self, frame, *settings, pieces=1, limits=SMALL, **more):
        return summarise(self.open_source(frame, pieces), *settings, limits=limits, **more)

    @staticmethod
    def shuffle_rows(frame, seed=1):
        return frame.sample(frac=1, random_state=seed).reset_index(drop=True)

    @staticmethod
    def get_dropped(reading):
        return {(entry.reason, entry.mated): entry.rows for entry in reading.set_aside}

    def __init__(self, directories):
        self.directories = directories

    def get_saved_files(self, summary):
        directory = self.directories.mktemp("summary")
        summary.save(directory)
        return {path.name: path.read_bytes() for path in directory.iterdir()}

    def diff_summaries(self, one, other):
        one, other = self.get_saved_files(one), self.get_saved_files(other)
        return [name for name in one | other if one.get(name) != other.get(name)]


@pytest.fixture(scope="session")
def kit(tmp_path_factory):
    return SummaryKit(tmp_path_factory)
