"""GP and rGEV beside R's evd and eva, SciPy and pyextremes, on 800,000 simulated scores.

The peers have no likelihood for tied scores. On those we time our grouped fit, and check the
peer's answer against our fit with `grouped=False`.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.peers import time_in_python, time_in_r
from benchmarks.timing import Timing, print_comparison, print_heading, print_row, time_call
from evtlib import fit_gp, fit_rgev
from evtlib.tail.blocks import cut_blocks, sample_permutation_prefix
from evtlib.tail.diagnostics import diagnose
from evtlib.tail.gp_choice import choose_gp
from evtlib.tail.monte_carlo import fmr_band
from evtlib.tail.rgev_choice import choose_rgev, fit_grid
from evtlib.tail.sample import as_tail

SIZES = [250, 400, 500, 800, 1000, 2000, 4000, 8000]
RS = [1, 2, 3, 4, 5]

EVA_FITS = "sapply(1:5, function(r) gevrFit(blocks[, 1:r, drop = FALSE])$par.ests[3])"
EVA_FROM_SCORES = f"""sapply(sizes, function(n) {{
  blocks <- t(apply(matrix(x, ncol = n), 1, function(b) -sort(-b, partial = 1:5)[1:5]))
  {EVA_FITS}
}})"""
EVA_FROM_BLOCKS = f"""sapply(sizes, function(n) {{
  blocks <- matrix(get(paste0("n", n)), ncol = 5, byrow = TRUE)
  {EVA_FITS}
}})"""
EVD_INTERVAL = """
set.seed(1)
fit <- fpot(x, u)$estimate
fmr <- replicate(1000, {
  p <- fpot(rgpd(length(x), u, fit[1], fit[2]), u, std.err = FALSE)$estimate
  pgpd(t, u, p[1], p[2], lower.tail = FALSE)
})
quantile(fmr, c(0.025, 0.975))"""


def fit_with_scipy(x, u):
    from scipy.stats import genpareto

    xi, _, sigma = genpareto.fit(x, floc=u[0])
    return sigma, xi


def fit_with_pyextremes(x, u):
    import pandas as pd
    from pyextremes.models import MLE

    fitted = MLE(pd.Series(x), "genpareto", {"floc": u[0]}).fit_parameters
    return fitted["scale"], fitted["c"]


def time_evtlib(run_fit: Callable[[bool | None], Any]) -> Timing:
    return Timing(time_call(partial(run_fit, None)).seconds, run_fit(False))


def time_single_fit(exceedances: np.ndarray, u: float) -> None:
    def run_fit(grouped: bool | None) -> tuple[float, float]:
        fit = fit_gp(exceedances, u, grouped=grouped)
        return fit.sigma, fit.xi

    check = partial(
        print_comparison,
        f"GP fit, {len(exceedances):,} exceedances",
        time_evtlib(run_fit),
        atol=2e-3,
    )
    check("evd", time_in_r("evd", "fpot(x, u)$estimate", x=exceedances, u=u), target=10)
    check("SciPy", time_in_python(fit_with_scipy, exceedances, [u]))
    check("pyextremes", time_in_python(fit_with_pyextremes, exceedances, [u]))


def time_threshold_scan(scores: np.ndarray, thresholds: np.ndarray) -> None:
    def run_fit(grouped: bool | None) -> list[float]:
        tail = as_tail(scores)
        return [fit_gp(tail, u, grouped=grouped).xi for u in thresholds]

    peer = time_in_r("evd", "sapply(u, function(v) fpot(x, v)$estimate[2])", x=scores, u=thresholds)
    print_comparison(
        "Scan of 50 thresholds", time_evtlib(run_fit), "evd", peer, target=20, atol=5e-3
    )


def time_rgev_grid(scores: np.ndarray) -> None:
    def run_fit(grouped: bool | None) -> list[float]:
        candidates = fit_grid(as_tail(scores), SIZES, RS, grouped=grouped)
        return [candidate.model.to_result(seed=1).xi for candidate in candidates.values()]

    permuted = np.empty_like(scores)  # in the order that gives the peer our blocks
    permuted[sample_permutation_prefix(len(scores), len(scores), seed=1)] = np.sort(scores)[::-1]
    peer = time_in_r("eva", EVA_FROM_SCORES, sizes=SIZES, x=permuted)
    print_comparison(
        "rGEV over a grid of 40 (n, r)", time_evtlib(run_fit), "eva", peer, target=20, atol=0.01
    )


def time_given_blocks(scores: np.ndarray) -> None:
    blocks = [cut_blocks(scores, n, max(RS)) for n in SIZES]

    def run_fit(grouped: bool | None) -> list[float]:
        return [fit_rgev(given, r=r, grouped=grouped).xi for given in blocks for r in RS]

    peer = time_in_r("eva", EVA_FROM_BLOCKS, sizes=SIZES, **{f"n{b.n}": b.largest for b in blocks})
    print_comparison(
        "  from ready-made blocks", time_evtlib(run_fit), "eva", peer, target=20, atol=0.01
    )


def time_band(exceedances: np.ndarray, u: float) -> None:
    threshold = np.sort(exceedances)[-10]

    def run_fit(grouped: bool | None) -> list[float]:
        band = fmr_band(
            fit_gp(exceedances, u, grouped=grouped), exceedances, threshold, models=1000
        )
        return [band.lower[0], band.upper[0]]

    peer = time_in_r("evd", EVD_INTERVAL, x=exceedances, u=u, t=threshold)
    print_comparison(
        "Interval from 1,000 models",
        time_evtlib(run_fit),
        "evd refitting",
        peer,
        target=50,
        rtol=0.15,
    )


def time_selection(scores: np.ndarray) -> None:
    tail = as_tail(scores)
    for name, choose in ("GP", choose_gp), ("rGEV", choose_rgev):
        seconds, choice = time_call(partial(choose, tail))
        print_row(f"{name}: automatic choice with intervals", seconds)
        print_row(f"{name}: diagnostics", time_call(partial(diagnose, choice.fit, tail)).seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="these sizes are full in any case")
    parser.parse_args()
    continuous = np.random.default_rng(1).standard_normal(800_000)
    for kind, scores in ("continuous", continuous), ("rounded", continuous.round(1)):
        print_heading(f"Tail models on {kind} scores (CPU time)")
        thresholds = np.quantile(scores, [0.99, *np.linspace(0.95, 0.999, 50)])
        if kind == "rounded":
            thresholds = thresholds.round(1) + 0.05  # evd fails on a threshold next to a tie
        u = thresholds[0]
        time_single_fit(scores[scores > u], u)
        time_threshold_scan(scores, thresholds[1:])
        time_rgev_grid(scores)
        time_given_blocks(scores)
        time_band(scores[scores > u], u)
        time_selection(scores)


if __name__ == "__main__":
    main()
