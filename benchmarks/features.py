"""Every feature and command at 1e4 and 1e6 simulated scores, and with --full at 1e8.

Python calls are in CPU seconds; commands and make are in wall seconds.
"""

import argparse
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import evtlib
from benchmarks.report import measure_module
from benchmarks.size import Case, measure_in_subprocess, write_scores
from benchmarks.timing import print_heading
from evtlib.scores.audit import get_class_samples
from evtlib.scores.summarise import summarise
from evtlib.settings.groups import GroupSettings
from evtlib.settings.scores import ScoreOptions

MAX_CASE_ROWS = 50_000_000
REPORT_SETTINGS = 'scores.file = "scores.parquet"\ngroups.strata = ["site"]\n'
CASE_SETTINGS = """scores.file = "scores.parquet"
[case]
score = 0.6
hp = "The suspect."
hd = "Another person."
scheme = "unanchored"
suspect = "p00001"
questioned = "trace"
"""


def time_python_calls(directory: Path) -> dict[str, float]:
    seconds = {}

    def time_step(name: str, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        start = time.process_time()
        result = function(*args, **kwargs)
        seconds[name] = time.process_time() - start
        return result

    options = ScoreOptions(files=[directory / "scores.parquet"])
    summary, _ = time_step("Summary", summarise, options, GroupSettings(strata=["site"]))
    tail, mated = get_class_samples(summary.used, "similarity")
    assert mated
    claim = time_step("FMR bound", evtlib.estimate_fmr, tail)
    thresholds = np.linspace(0, 1, 200)
    fnmr = evtlib.estimate_fnmr(mated.scores, mated.subjects)
    time_step("FNMR interval at 200 thresholds", fnmr.at, thresholds)

    def judge_requirements() -> Any:
        points = evtlib.compute_operating_points(claim, tail, mated, required=1e-3)
        return evtlib.judge_requirements(points, 0.05)

    time_step("Operating points and verdict", judge_requirements)
    time_step("DET curve with its band", evtlib.compute_tradeoff, claim, tail, mated)
    factors = evtlib.get_factors(summary)
    time_step("Group differentials", evtlib.evaluate_factors, factors, tail, mated, [tail.top[10]])
    time_step("Choice of rGEV", evtlib.choose_rgev, tail)
    time_step("Choice of GP", evtlib.choose_gp, tail)
    time_step("Backtest", evtlib.run_backtest, tail)
    trials = evtlib.get_trials(summary)
    time_step("Cross-validation", lambda: evtlib.compare_methods(evtlib.make_folds(trials, 1)))
    time_step("Subject bootstrap", evtlib.measure_discrimination, trials, 0.95, 1)
    time_step("Simulated cases", evtlib.simulate_cases, trials, 1)
    return seconds


def time_commands(directory: Path, row_count: int) -> dict[str, float]:
    figures = {}

    def time_command(name: str, *arguments: object) -> str:
        measurement = measure_module("evtlib", name, *arguments)
        figures[f"evtlib {name}"] = measurement.wall_seconds
        figures[f"evtlib {name}, peak GB"] = measurement.peak_bytes / 1e9
        return measurement.last_line

    scores, settings = directory / "scores.parquet", directory / "evaluation.toml"
    output = "--out", directory / "reports"
    settings.write_text(REPORT_SETTINGS)
    time_command("audit", settings)
    archive = time_command("run", settings, "--required", 1e-2, "--required-fnmr", 0.2, *output)
    time_command("verify", archive)
    time_command("rerun", archive)
    time_command("plan", scores, "--target", 1e-4, *output)
    time_command("compare", scores, scores, *output)
    time_command("apply", time_command("validate", scores, *output), scores)
    if row_count <= MAX_CASE_ROWS:
        (directory / "case.toml").write_text(CASE_SETTINGS)
        time_command("case", directory / "case.toml", *output)
    return figures


def time_make(directory: Path) -> dict[str, float]:
    project, seconds = directory / "project", {}
    measure_module("evtlib", "init", project)
    (project / "data" / "bench").mkdir()
    for name in ("evaluation.toml", "scores.parquet"):
        shutil.move(directory / name, project / "data" / "bench")
    make = ["make", "-C", str(project), "report", "DATASET=bench", f"USE_PYTHON={sys.executable}"]
    for name in ("make report", "make report, nothing changed"):
        start = time.perf_counter()
        subprocess.run(make, check=True, capture_output=True)
        seconds[name] = time.perf_counter() - start
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="1e8 scores too")
    parser.add_argument("--rows", type=float, nargs="+", help="these sizes instead")
    args = parser.parse_args()
    print_heading("Every feature, in seconds")
    for row_count in map(int, args.rows or [1e4, 1e6, *[1e8] * args.full]):
        with TemporaryDirectory() as name:
            directory = Path(name)
            case = Case(".parquet", ids=("subject", "sample"), strata=True)
            measure_in_subprocess(write_scores, directory / "scores.parquet", case, row_count)
            figures = time_python_calls(directory) | time_commands(directory, row_count)
            figures |= time_make(directory)
        table = pd.DataFrame({f"{row_count:.0e} scores": figures})
        print(table.to_string(float_format="{:.3g}".format), flush=True)


if __name__ == "__main__":
    main()
