"""Time a call, and print it as a row beside a peer's time for the same work."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Timing(NamedTuple):
    seconds: float
    result: Any


def time_call(work: Callable[[], Any], min_total_seconds: float = 0.5) -> Timing:
    """The least CPU time of two runs or more, so that imports and cold caches do not count."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < min_total_seconds:
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return Timing(min(times), result)


def print_heading(text: str) -> None:
    print(f"\n{text}\n{'-' * len(text)}", flush=True)


def print_row(work: str, seconds: float, note: str = "") -> None:
    print(f"{work:<52}{seconds:>10.4g} s  {note}".rstrip(), flush=True)


def print_comparison(
    work: str,
    ours: Timing,
    peer: str,
    theirs: Timing | None,
    *,
    target: float = 1,
    rtol: float = 1e-3,
    atol: float = 0,
) -> None:
    """Print how many times faster we are. Stop if the results differ: the ratio means nothing."""
    if theirs is None:
        print_row(work, ours.seconds, f"{peer} is missing")
        return
    ratio = theirs.seconds / ours.seconds
    verdict = "met" if ratio >= target else "MISSED"
    note = f"{peer} {theirs.seconds:.4g} s: {ratio:.1f}x (target {target:g}x {verdict})"
    print_row(work, ours.seconds, note)
    if not np.allclose(ours.result, theirs.result, rtol=rtol, atol=atol):
        raise SystemExit(f"{work}: evtlib gives {ours.result}, but {peer} gives {theirs.result}")
