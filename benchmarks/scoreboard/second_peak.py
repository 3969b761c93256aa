"""False positive rate and power of the second peak test.

python -m benchmarks.scoreboard.second_peak [--runs 200]
"""

import argparse

import numpy as np

from evtlib.tail.bound.second_peak import find_second_peak

from .coverage_table import SETS

WITH_PEAK = {"twins", "two-twins", "touching-cluster", "wrong-labels"}
SIZE = 100_000  # standard normal scores, of which the largest is near 4.4
CLUSTERS = [(1, 7), (1, 9), (3, 6), (3, 7), (10, 5), (10, 6), (100, 4), (100, 5), (1000, 4)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs, rng = range(parser.parse_args().runs), np.random.default_rng(1)

    print("False alarms")
    rates = []
    for scenarios in SETS.values():
        for name, scenario in scenarios.items():
            if name not in WITH_PEAK:
                rates.append(np.mean([bool(find_second_peak(*scenario.draw(rng))) for _ in runs]))
                print(f"  {name:<22}{rates[-1]:.1%}", flush=True)
    print(f"  mean {np.mean(rates):.2%}, worst {max(rates):.1%}")

    print(f"Found among {SIZE:,} standard normal scores")
    for count, centre in CLUSTERS:
        sets = (np.append(rng.normal(size=SIZE), rng.normal(centre, 0.3, count)) for _ in runs)
        found = np.mean([bool(find_second_peak(scores)) for scores in sets])
        print(f"  {count:>5} scores around {centre}: {found:.0%}", flush=True)


if __name__ == "__main__":
    main()
