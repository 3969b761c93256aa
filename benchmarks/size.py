"""How the pass over a large simulated set compares with pyarrow's bare scan, and its peak memory.

python -m benchmarks.size                      1e7 scores in each form
python -m benchmarks.size --full               1e8 too, and 1e9 as Parquet
python -m benchmarks.size --rows 1e9 --cases parquet --keep DIRECTORY --report
"""

import argparse
import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq
from scipy.special import ndtri

from benchmarks.report import get_children_cpu_seconds
from benchmarks.timing import print_heading, print_row
from evtlib.scores.encoding import hash_splitmix64

SAMPLES_PER_SUBJECT = 10


@dataclass(frozen=True)
class Case:
    suffix: str
    ids: tuple[str, ...] = ("subject",)
    strata: bool = False
    ties: bool = False
    matrix: bool = False
    numbered: bool = False  # ids are integers, which pyarrow scans far faster than text
    mirrored: bool = False  # a symmetric matcher's scores, with every pair in both orders


CASES = {
    "parquet": Case(".parquet"),
    "parquet-numbered": Case(".parquet", numbered=True),
    "parquet-strata": Case(".parquet", strata=True),
    "parquet-ties": Case(".parquet", ties=True),
    "parquet-samples": Case(".parquet", ids=("subject", "sample")),
    "parquet-mirrored": Case(".parquet", ids=("subject", "sample"), mirrored=True),
    "csv": Case(".csv"),
    "csv-strata": Case(".csv", strata=True),
    "csv-ties": Case(".csv", ties=True),
    "csv-no-ids": Case(".csv", ids=()),
    "npy": Case(".npy", ids=()),
    "matrix-npy": Case(".npy", matrix=True),
    "matrix-npy-mirrored": Case(".npy", matrix=True, mirrored=True),
    "matrix-csv": Case(".csv", matrix=True),
    "matrix-csv-ties": Case(".csv", matrix=True, ties=True),
    "matrix-csv-mirrored": Case(".csv", matrix=True, mirrored=True),
}


def simulate_noise(case: Case, ref: np.ndarray, probe: np.ndarray, seed: int) -> np.ndarray:
    """Standard normal. For a mirrored case it is a function of the pair, in either order."""
    if not case.mirrored:
        return np.random.default_rng(seed).standard_normal(len(ref), np.float32)
    pair = np.minimum(ref, probe) << 32 | np.maximum(ref, probe)
    return ndtri((hash_splitmix64(pair) + 0.5) / 2**64).astype(np.float32)


def convert_noise(case: Case, noise: np.ndarray, mated: np.ndarray) -> np.ndarray:
    scores = noise + 7 * mated.astype(np.float32)
    return np.round(scores * 4) if case.ties else scores / 10


def iter_pair_tables(case: Case, rows: int) -> Iterator[pa.Table]:
    """Up to ten samples a subject, in order of the first sample."""
    samples = int(np.ceil((rows if case.mirrored else 2 * rows) ** 0.5)) + 1
    each = min(SAMPLES_PER_SUBJECT, max(samples // 50, 2))  # a small set needs enough subjects too
    names = {
        "subject": pa.array([f"p{n // each:05}" for n in range(samples)]),
        "sample": pa.array([f"i{n:06}" for n in range(samples)]),
    }
    if case.numbered:
        names["subject"] = pa.array(np.arange(samples, dtype=np.int32) // SAMPLES_PER_SUBJECT)
    step, paired = max(2_000_000 // samples, 1), np.not_equal if case.mirrored else np.less
    for start in range(0, samples, step):
        refs = np.arange(start, min(start + step, samples))
        ref, probe = np.nonzero(paired(refs[:, None], np.arange(samples)))
        ref += start
        mated = ref // each == probe // each
        table = {"score": convert_noise(case, simulate_noise(case, ref, probe, start), mated)}
        for kind in case.ids:
            table |= {
                f"ref_{kind}": names[kind].take(ref),
                f"probe_{kind}": names[kind].take(probe),
            }
        if case.strata:
            table["site"] = pa.array(["north", "south", "east", "west"]).take((ref + probe) % 4)
        yield pa.table(table if case.ids else table | {"mated": mated.view(np.int8)})


def iter_matrix_bands(case: Case, rows: int) -> Iterator[np.ndarray]:
    """One sample a subject. The diagonal is mated, or if mirrored a sample against itself."""
    width = int(rows**0.5)
    for own in np.array_split(np.arange(width), max(rows // 10_000_000, 1)):
        ref, probe = np.repeat(own, width), np.tile(np.arange(width), len(own))
        yield convert_noise(case, simulate_noise(case, ref, probe, own[0]), ref == probe).reshape(
            -1, width
        )


def iter_matrix_tables(case: Case, rows: int) -> Iterator[pa.Table]:
    names, done = [f"p{n:05}" for n in range(int(rows**0.5))], 0
    for band in iter_matrix_bands(case, rows):
        yield pa.table([names[done : done + len(band)], *band.T], names=["", *names])
        done += len(band)


def write_scores(path: Path, case: Case, rows: int) -> None:
    if case.suffix == ".npy":
        width = int(rows**0.5)
        header = {"descr": "<f4", "fortran_order": False}
        with path.open("wb") as file:
            shape = (width, width) if case.matrix else (width * width,)
            np.lib.format.write_array_header_1_0(file, header | {"shape": shape})
            for band in iter_matrix_bands(case, rows):
                file.write(band.data)
        return
    tables = iter_matrix_tables(case, rows) if case.matrix else iter_pair_tables(case, rows)
    first = next(tables)
    plain = csv.WriteOptions(quoting_style="none")
    with (
        pq.ParquetWriter(path, first.schema)
        if case.suffix == ".parquet"
        else csv.CSVWriter(path, first.schema, write_options=plain)
    ) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def scan_with_arrow(path: Path, case: Case) -> None:
    if case.suffix == ".npy":  # pyarrow has no reader for it: just its bytes are read
        with pa.input_stream(path) as stream:
            while stream.read_buffer(1 << 22):
                pass
        return
    if case.suffix == ".parquet":
        batches = pq.ParquetFile(path, pre_buffer=False).iter_batches()
    else:
        batches = csv.open_csv(path, csv.ReadOptions(block_size=1 << (24 if case.matrix else 20)))
    for _ in batches:
        pass


def summarise_file(path: Path, case: Case) -> None:
    from evtlib.scores.summarise import summarise
    from evtlib.settings.groups import GroupSettings
    from evtlib.settings.scores import ScoreOptions

    groups = GroupSettings(strata=["site"] if case.strata else [])
    options = ScoreOptions(files=[path], all_nonmated=case.matrix and case.mirrored)
    summarise(options, groups, progress=True)


def read_with_arrow(path: Path, case: Case) -> None:
    csv.read_csv(path)


def read_file(path: Path, case: Case) -> None:
    import evtlib

    assert len(evtlib.read_scores(path).nonmated)


def run_report(path: Path, case: Case) -> None:
    with TemporaryDirectory() as out:
        subprocess.run([sys.executable, "-m", "evtlib", "run", path, "--out", out], check=True)


def _measure_usage(work: Callable, path: Path, case: Case) -> tuple[float, float, float]:
    import pandas  # noqa: F401  (pyarrow imports it on first use, which is no part of a pass)

    import evtlib.scores.read
    import evtlib.scores.summarise  # noqa: F401

    wall, cpu = time.perf_counter(), time.process_time()
    work(path, case)
    own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    cpu = time.process_time() - cpu + children.ru_utime + children.ru_stime
    peak = max(own.ru_maxrss, children.ru_maxrss) * (1 if sys.platform == "darwin" else 1024)
    return cpu, time.perf_counter() - wall, peak / 1e9


def measure_in_subprocess(work: Callable, *arguments: object) -> tuple[float, float, float]:
    """In a fresh process, so that peak memory is this work's alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def print_ratio(name: str, ours: Callable, bare: Callable, path: Path, case: Case) -> None:
    bare_cpu, bare_wall, _ = measure_in_subprocess(_measure_usage, bare, path, case)
    cpu, wall, peak = measure_in_subprocess(_measure_usage, ours, path, case)
    ratio = f"{cpu / bare_cpu:.1f}x the bare {bare_cpu:.3g} s"
    print_row(name, cpu, f"{ratio}; wall {wall:.3g} s, {wall / bare_wall:.1f}x; peak {peak:.2f} GB")


def print_baseline_ratio(path: Path, case: Case, baseline: Path) -> None:
    """Compare `evtlib audit`, which is one summary pass, with that of another checkout."""
    settings = path.with_suffix(".toml")
    is_unlabelled = str(case.matrix and case.mirrored).lower()
    settings.write_text(f'[scores]\nfile = "{path.name}"\nall_nonmated = {is_unlabelled}\n')

    def time_audit(checkout: Path) -> float:
        start = get_children_cpu_seconds()
        command = [sys.executable, "-m", "evtlib", "audit", str(settings.absolute())]
        subprocess.run(command, cwd=checkout, check=True, capture_output=True)
        return get_children_cpu_seconds() - start

    seconds, baseline_seconds = time_audit(Path(__file__).parents[1]), time_audit(baseline)
    note = f"{seconds / baseline_seconds:.2f}x the baseline's {baseline_seconds:.3g} s"
    print_row("  evtlib audit", seconds, note)


def run_case(name: str, rows: int, directory: Path, report: bool) -> Path:
    case = CASES[name]
    path = directory / f"{name}-{rows:.0e}{case.suffix}".replace("+", "")
    if not path.exists():
        measure_in_subprocess(write_scores, path, case, rows)
    print_ratio(f"Summary, {name}, {rows:.0e}", summarise_file, scan_with_arrow, path, case)
    if name in ("csv", "csv-no-ids") and rows <= 10**7:
        print_ratio(f"read_scores, {name}, {rows:.0e}", read_file, read_with_arrow, path, case)
    if report:
        cpu, wall, peak = measure_in_subprocess(_measure_usage, run_report, path, case)
        print_row(
            f"Whole report, {name}, {rows:.0e}", cpu, f"wall {wall:.3g} s; peak {peak:.2f} GB"
        )
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--full", action="store_true", help="1e8 scores too, and 1e9 as Parquet")
    parser.add_argument("--rows", type=float, nargs="+", default=[1e7])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--keep", type=Path, help="keep and reuse the files in this directory")
    parser.add_argument("--report", action="store_true", help="time `evtlib run` too")
    parser.add_argument("--baseline", type=Path, help="compare with the checkout of a release")
    options = parser.parse_args()
    runs = [(name, rows) for rows in options.rows + [1e8] * options.full for name in options.cases]
    print_heading("Large simulated sets: CPU seconds, beside a bare scan of the same file")
    for name, rows in runs + [("parquet", 1e9)] * options.full:
        with TemporaryDirectory() as scratch:
            path = run_case(name, int(rows), options.keep or Path(scratch), options.report)
            if options.baseline:
                print_baseline_ratio(path, CASES[name], options.baseline)


if __name__ == "__main__":
    main()
