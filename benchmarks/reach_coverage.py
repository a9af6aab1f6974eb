"""How often the interval of `reach` covers the truth, and how wide it is, in a simulation.

Run it as: python benchmarks/reach_coverage.py [RUNS]
"""

import math
import sys
from collections.abc import Callable

import numpy as np

from sorites.analysis.reach import Reach, Tally, next_round, reach_of
from sorites.base.seeds import stream

PAIRS, LONGEST = 250, 1000
REACHES = (3, 10, 25, 100, 300)
CURVES: dict[str, Callable[[int, float], float]] = {
    "a fixed chance of error at each step": lambda length, reach: 0.5 ** (length / reach),
    "the same, with 10% of pairs lost": lambda length, reach: 0.9 * (5 / 9) ** (length / reach),
    "a steep logistic curve": lambda length, reach: 1 / (1 + (length / reach) ** 8),
    "a cliff": lambda length, reach: float(length <= reach),
}


def simulated(curve: Callable[[int, float], float], reach: float, run: int) -> Reach:
    rng, left = stream(run, f"simulation of {reach}"), PAIRS
    tallies: dict[int, Tally] = {}
    while left and (chosen := next_round(tallies, LONGEST, PAIRS, rng)):
        length, pairs = chosen[0], min(chosen[1], left)
        right = int(rng.binomial(pairs, curve(length, reach)))
        tallies[length] = tallies.get(length, Tally()).plus(Tally(right, pairs - right))
        left -= pairs
    return reach_of(tallies)


def factor(found: Reach) -> float:
    if found.reach is None or found.low is None or found.high is None:
        return math.inf
    return max(found.reach / found.low, found.high / found.reach)


def main(runs: int = 100) -> None:
    print(f"{2 * PAIRS} requests, {runs} runs a cell.\n")
    print(
        "| true curve | reach | covered | median factor | largest factor |\n|---|---|---|---|---|"
    )
    for name, curve in CURVES.items():
        for reach in REACHES:
            found = [simulated(curve, reach, run) for run in range(runs)]
            covered = np.mean([(f.low or 0) <= reach <= (f.high or 0) for f in found])
            middle, most = np.quantile(list(map(factor, found)), [0.5, 1])
            print(f"| {name} | {reach} | {covered:.0%} | {middle:.2f} | {most:.2f} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
