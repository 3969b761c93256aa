"""Write the current version's test archives: python tests/archive/formats/create_archives.py

Run it after `python -m evtlib.archive.releases`, and commit VERSION.tar.xz with the release.
"""

import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd

from evtlib import __version__
from evtlib.archive.freeze import create_archive
from evtlib.pipeline.dataset import open_dataset
from evtlib.pipeline.runner import Runner
from evtlib.pipeline.stages import JOB_TYPES
from evtlib.pipeline.workspace import create_scratch_directory
from evtlib.simulate import simulate_comparisons

FORMATS_DIRECTORY = Path(__file__).parent


def write_inputs(directory):
    """Simulate two matchers' distances with ties, and a site for each subject."""
    scores = simulate_comparisons(subjects=90, samples=4, seed=7).to_pandas()
    scores["distance"] = (1 - scores.pop("score")).round(3)
    scores.to_parquet(directory / "distances.parquet", index=False)
    noise = np.random.default_rng(7).normal(0, 0.1, len(scores))
    noisy = scores.assign(distance=(scores["distance"] + noise).round(3))
    noisy.to_parquet(directory / "noisy.parquet", index=False)
    subjects = sorted(set(scores.ref_subject))
    sites = np.resize(["south", "north"], len(subjects))
    attributes = pd.DataFrame({"subject": subjects, "site": sites})
    attributes.to_csv(directory / "subjects.csv", index=False)


def remove_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main():
    tar_name = f"{__version__}.tar.xz"
    with create_scratch_directory() as scratch:
        write_inputs(scratch)
        with tarfile.open(scratch / tar_name, "w:xz") as tar:
            for job_name in JOB_TYPES:
                settings = shutil.copy(FORMATS_DIRECTORY / "inputs" / f"{job_name}.toml", scratch)
                dataset = open_dataset(Path(settings), None, {})
                archive, _ = create_archive(Runner(), job_name, dataset, scratch)
                tar.add(archive, job_name, filter=remove_owner)
        shutil.copyfile(scratch / tar_name, FORMATS_DIRECTORY / tar_name)


if __name__ == "__main__":
    main()
