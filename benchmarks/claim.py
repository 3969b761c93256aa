"""Time the FMR claim. No peer makes such a bound, so it is set beside one sort of the scores."""

import argparse
from functools import partial

import numpy as np

from benchmarks.timing import print_heading, print_row, time_call
from evtlib.tail.binomial import compute_counted_fnmr
from evtlib.tail.bound.estimate import estimate_fmr
from evtlib.tail.sample import as_tail


def time_size(size: int) -> None:
    rng = np.random.default_rng(1)
    scores, ref = rng.standard_normal(size), rng.integers(250, size=size)
    probe = (ref + rng.integers(1, 250, size=size)) % 250
    names = np.array([f"subject-{code}" for code in range(250)], dtype=object)
    sort = time_call(partial(np.sort, scores)).seconds
    cases = {
        "claim, no ids": partial(estimate_fmr, scores),
        "claim, integer scores": partial(estimate_fmr, np.rint(10 * scores)),
        "claim, integer ids": partial(estimate_fmr, scores, (ref, probe)),
        "claim, text ids": partial(estimate_fmr, scores, (names[ref], names[probe])),
        "claim, from a summary with ids": partial(estimate_fmr, as_tail(scores, (ref, probe))),
        "FNMR at 200 thresholds": partial(
            compute_counted_fnmr, scores, np.linspace(-4, 0, 200), subjects=ref
        ),
    }
    for name, run in cases.items():
        seconds = time_call(run).seconds
        print_row(f"{name}, {size:,} scores", seconds, f"{seconds / sort:.1f} sorts")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="ten million scores too")
    print_heading("The FMR claim")
    for size in [10_000, 800_000] + [10_000_000] * parser.parse_args().full:
        time_size(size)


if __name__ == "__main__":
    main()
