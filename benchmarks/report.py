"""Time and peak memory of whole reports, and of `evtlib verify` and `evtlib rerun`.

The report on lfw-facenet.parquet, from the directory named by EVTLIB_TEST_DATA, is compared with
six papermill commands whose notebooks only import the usual libraries, and with the same report
after one changed decision.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import nbformat
import psutil
import pyarrow.parquet as pq

from benchmarks.timing import print_heading, print_row
from evtlib.simulate import simulate_comparisons

SUBJECT_COUNTS = {"1e5": 112, "4e6": 708}  # by number of pairs, with four samples per subject
IMPORT_CELL = "import numpy, scipy.stats, pandas, seaborn"
DECISIONS = {"gp": "threshold = 0.6", "rgev": "n = 5000", "lr": 'method = "gaussian"'}
_MAX_OUTPUT_BYTES = 10_000
_MAX_POLL_INTERVAL = 0.5  # seconds between memory samples; shorter at first, for short commands


class Measurement(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int  # proportional set size, in which a shared page counts once
    last_line: str  # of standard output


def measure_module(*arguments: object) -> Measurement:
    """Run a Python module. CPU time and memory are summed over it and its descendants."""
    command = [sys.executable, "-m", *map(str, arguments)]
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile("w+") as stderr:
        start, start_cpu, peak_bytes = time.perf_counter(), get_children_cpu_seconds(), 0
        process = psutil.Popen(command, stdout=stdout, stderr=stderr)
        while True:
            peak_bytes = max(peak_bytes, measure_tree_memory(process))
            with suppress(psutil.TimeoutExpired):
                status = process.wait(min(_MAX_POLL_INTERVAL, (time.perf_counter() - start) / 5))
                break
        times = time.perf_counter() - start, get_children_cpu_seconds() - start_cpu
        stdout.seek(max(stdout.seek(0, os.SEEK_END) - _MAX_OUTPUT_BYTES, 0))
        stderr.seek(0)
        output = stdout.read().decode(errors="replace")
        if status:
            raise SystemExit(f"{command[2:]} failed:\n{stderr.read()}{output}")
        return Measurement(*times, peak_bytes, output.rstrip().rpartition("\n")[2])


def get_children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure_tree_memory(root: psutil.Process) -> int:
    total = 0
    with suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):  # it has exited
                memory = process.memory_full_info()
                total += getattr(memory, "pss", memory.rss)
    return total


def measure_command(label: str, *arguments: object) -> Measurement:
    result = measure_module("evtlib", *arguments)
    note = f"CPU {result.cpu_seconds:.1f} s, peak {result.peak_bytes / 1e6:,.0f} MB"
    print_row(label, result.wall_seconds, note)
    return result


def print_ratio(part: Measurement, whole: Measurement, description: str, target: float) -> None:
    ratio = part.wall_seconds / whole.wall_seconds
    verdict = "met" if ratio <= target else "MISSED"
    cpu_ratio = part.cpu_seconds / whole.cpu_seconds
    print(f"  {ratio:.2f} of {description} (target {target:.2f} {verdict}); CPU {cpu_ratio:.2f}")


def benchmark_simulated_report(size: str, directory: Path) -> None:
    scores = directory / f"{size}.parquet"
    pq.write_table(simulate_comparisons(SUBJECT_COUNTS[size]), scores)
    label = f"Report on {size} simulated scores"
    archive = measure_command(label, "run", scores, "--out", directory).last_line
    measure_command("  verify", "verify", archive)
    measure_command("  rerun", "rerun", archive)


def measure_empty_notebooks(directory: Path) -> Measurement:
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(IMPORT_CELL)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "", "language": "python"}
    nbformat.write(notebook, directory / "in.ipynb")
    paths = directory / "in.ipynb", directory / "out.ipynb"
    runs = [measure_module("papermill", *paths) for _ in range(6)]
    wall, cpu = sum(run.wall_seconds for run in runs), sum(run.cpu_seconds for run in runs)
    print_row("Six import-only papermill commands", wall, f"CPU {cpu:.1f} s")
    return Measurement(wall, cpu, 0, "")


def benchmark_real_report(scores: Path, directory: Path) -> None:
    settings = directory / "lfw.toml"
    scores_table = f"scores.file = {json.dumps(str(scores.resolve()), ensure_ascii=False)}\n"
    arguments = "run", settings, "--out", directory, "--work", directory / "work"
    baseline = measure_empty_notebooks(directory)
    settings.write_text(scores_table, encoding="utf-8")
    full = measure_command(f"Report on {scores.name}", *arguments)
    print_ratio(full, baseline, "the papermill commands", 1 / 3)
    for table, choice in DECISIONS.items():
        decision = f'[{table}]\n{choice}\nreason = "benchmark"\n'
        settings.write_text(scores_table + decision, encoding="utf-8")
        result = measure_command(f"Again after deciding {choice}", *arguments)
        print_ratio(result, full, "the full report", 1 / 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="these sizes are full in any case")
    parser.add_argument("--real-only", action="store_true", help="skip the simulated scores")
    args = parser.parse_args()
    print_heading("Whole reports (wall time; CPU time and memory summed over all processes)")
    with tempfile.TemporaryDirectory() as directory:
        for size in [] if args.real_only else SUBJECT_COUNTS:
            benchmark_simulated_report(size, Path(directory))
        if shared := os.environ.get("EVTLIB_TEST_DATA"):
            benchmark_real_report(Path(shared, "data", "lfw-facenet.parquet"), Path(directory))
        else:
            print("lfw-facenet.parquet is missing: EVTLIB_TEST_DATA is unset")


if __name__ == "__main__":
    main()
