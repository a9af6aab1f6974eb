"""How often a search for reach gives a number, and how good it is, in a simulation.

Run it as: python benchmarks/reach_coverage.py [--silent] [RUNS] [FIRST_SEED]

The method was chosen on seeds below 2,000, so the default seeds begin there.
"""

import math
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

import sorites
from sorites.analysis.reach import SILENT, Reach, Tally, over_seeds, reach_of
from sorites.analysis.rounds import Rounds
from sorites.base.seeds import rng_for

Chance = Callable[[int], float]

REACHES = (3, 10, 25, 100, 300)
CURVES: dict[str, Callable[[float, int], float]] = {
    "a fixed chance of error at each step": lambda reach, n: 0.5 ** (n / reach),
    "the same, with 10% of pairs lost": lambda reach, n: 0.9 * (5 / 9) ** (n / reach),
    "a steep logistic curve": lambda reach, n: 1 / (1 + (n / reach) ** 8),
    "a cliff": lambda reach, n: float(n <= reach),
    "a slow fall": lambda reach, n: 1 / (1 + n / reach),
    "a cliff with a tail": lambda reach, n: 1.0 if n <= reach else 0.35 * reach / n,
    "a ceiling of 0.7, and an error at each step": lambda reach, n: 0.7 * (5 / 7) ** (n / reach),
    "a ceiling of 0.7, and a logistic fall": lambda reach, n: 0.7 / (1 + 0.4 * (n / reach) ** 3),
    "a ceiling of 0.7, and a cliff": lambda reach, n: 0.7 * (n <= reach),
}
FLAT = (0.4, 0.5, 0.55, 0.62, 0.69)
LIMITS = ((500, 1000), (100, 1000), (2000, 1000), (500, 20))
"""Budgets, with the longest length."""
NOT_FALLING: dict[str, Chance] = {
    "a rise from 0.3 to 0.95": lambda n: 0.2 + 0.75 * n / (n + 6),
    "0.3 at lengths 1 and 2, then 0.95": lambda n: 0.3 if n <= 2 else 0.95,
    "0.95, but 0.1 from 5 to 12": lambda n: 0.1 if 5 <= n <= 12 else 0.95,
    "0.85, but 0.3 from 20 to 50": lambda n: 0.3 if 20 <= n <= 50 else 0.85,
}
ACCEPTING: dict[str, tuple[float, Chance]] = {
    "no twin and 5% of converses": (0, lambda n: 0.05),
    "16% of both": (0.16, lambda n: 0.16),
    "30% of both": (0.3, lambda n: 0.3),
    "every converse": (0, lambda n: 1.0),
    "converses from length 2": (0, lambda n: float(n >= 2)),
    "converses of length 1": (0, lambda n: float(n == 1)),
    "half of the converses": (0, lambda n: 0.5),
    "16% of twins and 58% of converses": (0.16, lambda n: 0.58),
}
"""The chance that a model accepts a twin, and that it accepts a converse."""

SILENT_REACHES = (2, 5, 12)
SILENT_CURVES = {
    name: CURVES[name]
    for name in (
        "a fixed chance of error at each step",
        "the same, with 10% of pairs lost",
        "a steep logistic curve",
        "a cliff",
        "a cliff with a tail",
    )
}
"""The chance that a model knows a pair. At its reach that is a half, and its score is 75%."""
GUESSES = {"log-probabilities": None, "one word, or a coin": 0.5, "one word, or always yes": 1.0}
"""The chance that it says yes where it does not know."""


def simulated(
    curve: Chance,
    seed: int,
    budget: int = 500,
    longest: int = 1000,
    accepting: tuple[float, Chance] = (0, lambda n: 0.0),
) -> Reach:
    """`curve` is the chance of a right proof."""
    rng, rounds = rng_for(seed, "simulation"), Rounds(budget, seed)
    while chosen := rounds.next(longest):
        pairs, invalid = {}, {}
        for n, size in Counter(np.resize(chosen.lengths, chosen.size).tolist()).items():
            accepted = rng.binomial(size, accepting[1](n) if chosen.of_converses else accepting[0])
            invalid[n] = Tally(size - accepted, accepted)
            if not chosen.of_converses:
                right = rng.binomial(size - accepted, curve(n))
                pairs[n] = Tally(right, size - right)
        rounds.add(chosen, pairs, invalid)
    return reach_of(rounds.posterior.tallies, rounds.refusals)


def silent_search(curve: Chance, route: str, seed: int, budget: int = 1000) -> Rounds:
    rng, yes = rng_for(seed, "simulation"), GUESSES[route]
    rounds = Rounds(budget, seed, yes is not None, SILENT)
    while chosen := rounds.next(1000):
        pairs, invalid = {}, {}
        for n, size in Counter(np.resize(chosen.lengths, chosen.size).tolist()).items():
            guessed = size - rng.binomial(size, curve(n))
            if yes is None:
                lost = rng.binomial(guessed, 0.5)
            else:
                accepted = rng.binomial(guessed, yes)
                invalid[n] = Tally(size - accepted, accepted)
                lost = (accepted + rng.binomial(guessed, 1 - yes)) / 2
            if not chosen.of_converses:
                pairs[n] = Tally(size - lost, lost)
        rounds.add(chosen, pairs, invalid)
    return rounds


def silently(curve: Chance, route: str, seed: int, budget: int = 1000) -> Reach:
    rounds = silent_search(curve, route, seed, budget)
    refusals = rounds.refusals if rounds.has_converses else None
    return reach_of(rounds.posterior.tallies, refusals, SILENT)


def without_direction(length: int) -> float:
    """The score of a policy that prefers the twin with more undirected walks from the start."""
    data, score = sorites.generate(400, length=length), 0.0
    for rows, items in data.by_kb():
        names, edges = np.unique(rows, return_inverse=True)
        links = np.zeros((len(names), len(names)))
        links[tuple(edges.reshape(-1, 2).T)] = 1
        walks = np.linalg.matrix_power(links + links.T, length + 2)
        counts = walks[tuple(np.searchsorted(names, data.hypotheses[items]).T)]
        score += (1 + np.sign(counts @ np.where(data.valid[items], 1, -1))) / 2
    return score / len(data.kbs)


def is_near(found: Reach, reach: float) -> bool:
    return found.status == "found" and reach / 1.3 <= (found.reach or 0) <= reach * 1.3


def covers(found: Reach, reach: float) -> bool:
    """A number that is withheld covers nothing."""
    return (found.low or math.inf) <= reach <= (found.high or 0)


def factor(found: Reach) -> float:
    if found.reach is None or found.low is None or found.high is None:
        return math.inf
    return max(found.reach / found.low, found.high / found.reach)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: object) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def percent(hits: Sequence[bool]) -> str:
    return f"{np.mean(hits):.1%}"


def over_trainings(seeds: range) -> None:
    """Means of searches of 200 requests, from a pool whose reaches have a geometric mean of 25."""
    rng, curve = rng_for(seeds[0], "trainings"), CURVES["a fixed chance of error at each step"]
    counts = (2, 3, 5)
    heading(
        "a mean is covered (median factor), where log reach has an sd of",
        *(f"{n} seeds" for n in counts),
    )
    for spread in (0, 0.5):
        logs = spread * rng.normal(size=len(seeds))
        reaches = 25 * np.exp(logs - logs.mean())
        pool = [simulated(partial(curve, r), s, 200) for r, s in zip(reaches, seeds, strict=True)]
        cells = []
        for count in counts:
            draws = rng.integers(len(pool), size=(2000, count))
            means = [over_seeds([pool[n] for n in drawn]) for drawn in draws]
            middle = np.median(list(map(factor, means)))
            cells.append(f"{percent([covers(each, 25) for each in means])} ({middle:.2f})")
        row(spread, *cells)


def silent(runs: int = 50, first_seed: int = 3000) -> None:
    seeds = range(first_seed, first_seed + runs)
    print(f"{runs} searches a cell, of 1,000 requests.")
    for route in GUESSES:
        heading(f"{route}: covered, and within a factor of 1.3, at", *SILENT_REACHES)
        for name, curve in SILENT_CURVES.items():
            cells = []
            for reach in SILENT_REACHES:
                found = [silently(partial(curve, reach), route, seed * reach) for seed in seeds]
                hits = ([test(each, reach) for each in found] for test in (covers, is_near))
                cells.append(", ".join(map(percent, hits)))
            row(name, *cells)
    heading("a model that knows nothing", "below 1", "mean requests", "longest proof asked")
    for route in GUESSES:
        searches = [silent_search(lambda _: 0, route, seed) for seed in seeds]
        tallies = [each.posterior.tallies for each in searches]
        below = percent([reach_of(each, None, SILENT).status == "below 1" for each in tallies])
        row(route, below, round(np.mean([s.requests for s in searches])), max(map(max, tallies)))
    lengths = (1, 2, 3, 6, 12, 24)
    heading("the score at length", *lengths)
    row("undirected walks", *(f"{without_direction(length):.0%}" for length in lengths))


def main(runs: int = 100, first_seed: int = 2000) -> None:
    seeds = range(first_seed, first_seed + runs)
    print(f"{runs} searches a cell, of 500 requests unless a column says otherwise.")
    heading("covered (median factor), at a reach of", *REACHES)
    for name, curve in CURVES.items():
        cells = []
        for reach in REACHES:
            found = [simulated(partial(curve, reach), seed * reach) for seed in seeds]
            middle = np.median(list(map(factor, found)))
            cells.append(f"{percent([covers(each, reach) for each in found])} ({middle:.2f})")
        row(name, *cells)
    over_trainings(seeds)
    heading("found, on a flat curve", *(f"budget {b:,}, longest {n:,}" for b, n in LIMITS))
    for level in FLAT:
        flat = partial(simulated, lambda _, level=level: level)
        row(
            level,
            *(percent([flat(s, *limit).status == "found" for s in seeds]) for limit in LIMITS),
        )
    heading("a curve that does not only fall", "statuses")
    for name, chance in NOT_FALLING.items():
        statuses = Counter(simulated(chance, seed).status for seed in seeds)
        row(name, ", ".join(f"{status}: {count}" for status, count in statuses.most_common()))
    heading("withheld, from a model that accepts", "cliff at 3", "steep fall at 25", "no fall")
    curves = partial(CURVES["a cliff"], 3), partial(CURVES["a steep logistic curve"], 25)
    for name, accepting in ACCEPTING.items():
        found = [
            [simulated(each, seed, accepting=accepting).status for seed in seeds]
            for each in (*curves, lambda _: 1.0)
        ]
        row(name, *(percent([s == "accepts converses" for s in each]) for each in found))


if __name__ == "__main__":
    numbers = [int(word) for word in sys.argv[1:] if word != "--silent"]
    (silent if "--silent" in sys.argv else main)(*numbers)
