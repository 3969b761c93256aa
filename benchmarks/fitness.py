"""Rejection rates of the goodness-of-fit test, and coverage of the Monte Carlo band.

Everything is simulated, with the truth known.
"""

import argparse
from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from benchmarks.timing import print_heading
from evtlib import NoFit, fit_gp
from evtlib.tail.blocks import Blocks
from evtlib.tail.goodness_of_fit import check_goodness_of_fit
from evtlib.tail.gp import build_gp_model
from evtlib.tail.gp_choice import choose_gp
from evtlib.tail.monte_carlo import fmr_band
from evtlib.tail.poisson_process.fitted_model import FittedModel
from evtlib.tail.rgev import build_rgev_model

rng = np.random.default_rng(2025)


def draw_excesses(size: int, xi: float) -> np.ndarray:
    return np.expm1(xi * rng.exponential(size=size)) / xi


def fit_simulated_rgev(m: int, r: int, xi: float) -> FittedModel:
    expected = rng.exponential(size=(m, r)).cumsum(axis=1)
    return build_rgev_model(Blocks(np.expm1(-xi * np.log(expected)) / xi, 1, 1, "given"))


def fit_normal_tail(size: int, fraction: float) -> FittedModel:
    return build_gp_model(-ndtri(fraction * rng.random(size)), -ndtri(fraction))


def fit_contaminated_gp(extra: np.ndarray) -> FittedModel:
    return build_gp_model(np.append(draw_excesses(2000, -0.1), extra), 0)


TRUE_MODELS: dict[str, Callable[[], FittedModel]] = {
    "GP, 50 exceedances, xi -0.1": lambda: build_gp_model(draw_excesses(50, -0.1), 0),
    "GP, 500 exceedances, xi -0.1": lambda: build_gp_model(draw_excesses(500, -0.1), 0),
    "GP, 5,000 exceedances, xi -0.4": lambda: build_gp_model(draw_excesses(5000, -0.4), 0),
    "GP, 5,000 exceedances, xi -0.1": lambda: build_gp_model(draw_excesses(5000, -0.1), 0),
    "GP, 5,000 exceedances, xi 0.2": lambda: build_gp_model(draw_excesses(5000, 0.2), 0),
    "GP, 5,000 integers, sigma 3": lambda: build_gp_model(
        np.ceil(3 * draw_excesses(5000, -0.1)), 0
    ),
    "rGEV, 1,000 blocks, r 1": lambda: fit_simulated_rgev(1000, 1, -0.1),
    "rGEV, 1,000 blocks, r 5": lambda: fit_simulated_rgev(1000, 5, -0.1),
}
MISSPECIFIED_MODELS: dict[str, Callable[[], FittedModel]] = {
    "one score at the end point, among 2,000": lambda: fit_contaminated_gp(np.array([10.0])),
    "a cluster of 20 at the top of 2,000": lambda: fit_contaminated_gp(rng.normal(5.3, 0.5, 20)),
    "1,000 lognormal scores, all of them": lambda: build_gp_model(rng.lognormal(size=1000), 0),
    "the top 10% of 200,000 normal scores": lambda: fit_normal_tail(20_000, 0.1),
    "the top 1% of 800,000 normal scores": lambda: fit_normal_tail(8000, 0.01),
}


def print_event_rate(name: str, event: Callable[[], bool], runs: int) -> None:
    outcomes = []
    for _ in range(runs):
        try:
            outcomes.append(event())
        except NoFit:
            continue
    print(f"{name:<52}{np.mean(outcomes):>8.1%} of {len(outcomes)}", flush=True)


def band_covers_truth(size: int, xi: float) -> bool:
    scores, fmr = draw_excesses(size, xi), 0.1 / size
    threshold = np.expm1(-xi * np.log(fmr)) / xi
    return bool(fmr_band(fit_gp(scores, 0), scores, threshold, models=1000).upper[0] >= fmr)


def selects_low_threshold() -> bool:
    fit = choose_gp(draw_excesses(20_000, -0.1)).fit
    return fit is not None and fit.exceedances >= 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="1,000 runs of each case, not 100")
    runs = 1000 if parser.parse_args().full else 100
    for title, cases in ("true models", TRUE_MODELS), ("false models", MISSPECIFIED_MODELS):
        print_heading(f"Goodness of fit: fraction of {title} rejected")
        for name, draw in cases.items():
            print_event_rate(name, lambda draw=draw: not check_goodness_of_fit(draw()).fit, runs)
    print_heading("The band's upper edge covers the FMR of a true GP, ten times beyond the data")
    for size, xi in (50, -0.1), (1000, -0.4), (1000, -0.1), (1000, 0.2):
        print_event_rate(
            f"{size:,} exceedances, xi {xi}", lambda k=size, x=xi: band_covers_truth(k, x), runs
        )
    print_heading("The choice of threshold on 20,000 scores that are GP throughout")
    print_event_rate("keeps at least half of the top tenth", selects_low_threshold, runs // 5)


if __name__ == "__main__":
    main()
