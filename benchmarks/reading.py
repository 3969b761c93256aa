"""Reading score files, beside pyarrow's bare read. --full adds a join of 6e7 scores."""

import argparse
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from benchmarks.timing import print_heading, print_row, time_call
from evtlib.scores.layouts import open_source, options_for

SAMPLE_COUNT = 45_000
_BATCH_ROW_COUNT = 1_000_000
_NAMES = pa.array([f"id{10_000 + i // 10}/{i % 10:05}.wav" for i in range(SAMPLE_COUNT)])


def iter_pairs(
    rows: int, shuffled: bool = False
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Simulated scores of the first `rows` pairs of samples, ten samples to a subject."""
    random = np.random.default_rng(1)
    for start in range(0, rows, _BATCH_ROW_COUNT):
        pair = np.arange(start, min(start + _BATCH_ROW_COUNT, rows))
        ref, probe = np.divmod(pair * 7_919_003 % rows if shuffled else pair, SAMPLE_COUNT)
        yield ref, probe, (random.normal(size=len(pair)) + 4 * (ref // 10 == probe // 10)).round(6)


def write_text(path: Path, tables: Iterator[dict], **write_options: object) -> Path:
    with path.open("wb") as file:
        for index, columns in enumerate(tables):
            options = {"include_header": index == 0, "quoting_style": "none", **write_options}
            csv.write_csv(pa.table(columns), file, csv.WriteOptions(**options))
    return path


def iter_labelled(rows: int) -> Iterator[dict]:
    return ({"label": (a // 10 == b // 10) * 1, "score": s} for a, b, s in iter_pairs(rows))


def iter_numbered(rows: int) -> Iterator[dict]:
    for ref, probe, score in iter_pairs(rows):
        yield {"ref_subject": ref // 10, "probe_subject": probe // 10, "score": score}


def iter_named(rows: int, shuffled: bool = False) -> Iterator[dict]:
    names = pc.utf8_slice_codeunits(_NAMES, 0, 7)
    for ref, probe, score in iter_pairs(rows, shuffled):
        yield {"ref_subject": names.take(ref), "probe_subject": names.take(probe), "score": score}


def write_keyed(directory: Path, rows: int) -> tuple[Path, Path]:
    """Kaldi's two files, in different orders."""
    scores = ({"a": _NAMES.take(a), "b": _NAMES.take(b), "s": s} for a, b, s in iter_pairs(rows))
    labels = pa.array(["nontarget", "target"])
    key = (
        {"a": _NAMES.take(a), "b": _NAMES.take(b), "k": labels.take((a // 10 == b // 10) * 1)}
        for a, b, _ in iter_pairs(rows, shuffled=True)
    )
    write_options = {"include_header": False, "delimiter": " "}
    return write_text(directory / "scores", scores, **write_options), write_text(
        directory / "key", key, **write_options
    )


def write_matrix(path: Path, rows: int) -> Path:
    random = np.random.default_rng(1)
    with path.open("w") as file:
        print("", *(f"s{i}" for i in range(SAMPLE_COUNT)), sep=",", file=file)
        for i in range(rows):
            scores = random.normal(size=SAMPLE_COUNT) + 4 * (np.arange(SAMPLE_COUNT) == i)
            print(f"s{i}", *scores.round(5).tolist(), sep=",", file=file)
    return path


def count_rows(*paths: Path) -> int:
    source = open_source(options_for(*paths))
    return sum(len(batch) for part in source.parts for batch in part.iter_batches())


def compare_with_arrow(
    work: str, path: Path, read_bare: Callable[[Path], object], target: float
) -> float:
    ours, theirs = time_call(lambda: count_rows(path)), time_call(lambda: read_bare(path))
    ratio = ours.seconds / theirs.seconds
    verdict = "met" if ratio <= target else "MISSED"
    print_row(work, ours.seconds, f"{ratio:.2f} times pyarrow's (at most {target:g}: {verdict})")
    return ours.seconds


def measure_join(directory: Path, rows: int) -> float:
    """In a process of its own, for its peak memory."""
    command = [sys.executable, "-m", "benchmarks.reading", "--join", *write_keyed(directory, rows)]
    read, seconds, peak = map(float, subprocess.check_output(command).split())
    if read != rows:
        raise SystemExit(f"the join gave {read:.0f} rows of {rows}")
    print_row(f"Join with a shuffled key, {rows:.0e} scores", seconds, f"peak memory {peak:.0f} MB")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--join", nargs=2, type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.join:
        rows, used = count_rows(*arguments.join), resource.getrusage(resource.RUSAGE_SELF)
        print(rows, used.ru_utime + used.ru_stime, get_peak_megabytes())
        return

    print_heading("Reading: files to record batches, CPU seconds")
    with tempfile.TemporaryDirectory() as name:
        directory, rows = Path(name), 10_000_000
        text = directory / "scores.csv"
        for work, tables in (
            ("label and score", iter_labelled(rows)),
            ("numbers for subjects", iter_numbered(rows)),
            ("names for subjects, shuffled", iter_named(rows, shuffled=True)),
            ("names for subjects", iter_named(rows)),
        ):
            seconds = compare_with_arrow(
                f"CSV, 1e7 rows, {work}", write_text(text, tables), csv.read_csv, 1.5
            )
        write_text(text, iter_named(rows // 10))
        tenth_seconds = time_call(lambda: count_rows(text)).seconds
        print_row(
            "CSV, 1e6 rows",
            tenth_seconds,
            f"ten times the rows take {seconds / tenth_seconds:.1f} times as long",
        )

        table = directory / "scores.parquet"
        parquet.write_table(pa.concat_tables(map(pa.table, iter_numbered(rows))), table)
        compare_with_arrow("Parquet, 1e7 rows, numbers for subjects", table, parquet.read_table, 2)
        np.save(array := directory / "scores.npy", np.random.default_rng(1).normal(size=rows))
        print_row(".npy, 1e7 scores", time_call(lambda: count_rows(array)).seconds)
        compare_with_arrow("Matrix, 222 x 45,000", write_matrix(text, 222), _read_wide, 2)

        small, large = (6_000_000, 60_000_000) if arguments.full else (500_000, 5_000_000)
        tenth_seconds, seconds = measure_join(directory, small), measure_join(directory, large)
        print_row(
            "", seconds, f"ten times the rows take {seconds / tenth_seconds:.1f} times as long"
        )


def _read_wide(path: Path) -> pa.Table:
    return csv.read_csv(path, csv.ReadOptions(block_size=64 << 20))


def get_peak_megabytes() -> float:
    """Linux's own figure where there is one: getrusage counts the parent's memory too."""
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


if __name__ == "__main__":
    main()
