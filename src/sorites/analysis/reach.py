"""A model's reach: the proof length at which it gets half of the twin pairs right.

The chance that a pair is right is taken to fall smoothly with the length. A posterior over a grid
of such curves gives the reach with its interval, and says which length is best to ask next.
"""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from sorites.base.ragged import Floats

# Every curve is at one half at its own reach. The grid's axes are the family (Weibull, of which
# slope 1 is a fixed chance of error at each step, or logistic), the accuracy on the easiest
# pairs, the slope and the reach.
_CEILINGS = np.array([0.995, 0.93, 0.8], np.float32)[:, None, None]
_SLOPES = np.array([0.7, 1, 1.4, 2, 3, 5, 10, 25, 70], np.float32)[:, None]
_LOG_REACHES = np.arange(math.log(0.25), math.log(40_000), 0.01, dtype=np.float32)
# Errors that add up step by step are the usual case, and a flatter curve than theirs is rare.
_PRIOR = np.log(np.outer([16, 3, 1], [0.3, 8, 2, 2, 2, 2, 2, 2, 2]))[:, :, None]
_AS_STEEP = np.float32(2 * math.log(2))  # makes both families equally steep at the reach
_LUCK = 0.003
_CLIFF_FROM = 10

_PAIRS_WHILE_CLIMBING = 3
_ROUNDS = 25
_ENOUGH_PAIRS = 20
_SURE = 0.999


class Tally(NamedTuple):
    """Of the pairs at one length. A pair with a failed reply is in none of the counts."""

    right: int = 0
    wrong: int = 0
    cut_off: int = 0
    """Pairs that would have been right but for a reply that the token limit cut off."""

    def plus(self, other: "Tally") -> "Tally":
        return Tally(*(a + b for a, b in zip(self, other, strict=True)))


Tallies = Mapping[int, Tally]
Status = Literal["found", "at least", "below 1", "cut off", "not measured"]


@dataclass(frozen=True)
class Reach:
    status: Status
    reach: float | None = None
    low: float | None = None
    high: float | None = None
    """With `low`, a 95% interval; None where there is no upper bound."""


class Posterior:
    """Cut-off pairs count as wrong."""

    def __init__(self, tallies: Tallies) -> None:
        logs = np.zeros((2, len(_CEILINGS), len(_SLOPES), len(_LOG_REACHES)), np.float32)
        logs += _PRIOR
        for length, (right, wrong, cut_off) in sorted(tallies.items()):
            if_right, if_wrong = _log_chances(length)
            logs += right * if_right + (wrong + cut_off) * if_wrong
        weights = np.exp(np.maximum(logs - logs.max(), -50))
        self._weights = weights / weights.sum()
        self._below = np.cumsum(self._weights.sum(axis=(0, 1, 2)))
        self._slopes = self._weights.sum(axis=(0, 1, 3))

    def quantile(self, share: float) -> float:
        return float(np.exp(np.interp(share, self._below, _LOG_REACHES + 0.005)))

    def chance_below(self, length: float) -> float:
        return float(np.interp(math.log(length), _LOG_REACHES + 0.005, self._below))

    def chance_right(self, length: float) -> float:
        """The fitted curve."""
        return float((self._weights * _chances(length)).sum())

    @property
    def slope(self) -> float:
        return float(np.exp(self._slopes @ np.log(_SLOPES[:, 0])))


def reach_of(tallies: Tallies) -> Reach:
    if not any(map(sum, tallies.values())):
        return Reach("not measured")
    found = _fitted_reach(tallies)
    hopeful = {n: Tally(t.right + t.cut_off, t.wrong) for n, t in tallies.items()}
    if hopeful != tallies and found.status != "at least":
        at_best = _fitted_reach(hopeful)
        is_open = at_best.status == "at least"
        if is_open or (at_best.reach or 0) > (found.high or 1):
            return Reach("cut off", low=found.low)
    return found


def _fitted_reach(tallies: Tallies) -> Reach:
    posterior, longest = Posterior(tallies), max(n for n, tally in tallies.items() if sum(tally))
    low, reach, high = map(posterior.quantile, (0.025, 0.5, 0.975))
    if reach < 1:
        return Reach("below 1")
    if reach > longest:
        bound = round(min(low, longest), 2)
        return Reach("at least", bound, bound) if bound >= 1 else Reach("not measured")
    if posterior.slope >= _CLIFF_FROM:
        # Lengths are whole numbers, so nothing tells where between two of them a cliff stands.
        low, high = min(low, math.floor(reach)), max(high, math.ceil(reach))
    return Reach("found", *(round(value, 2) for value in (reach, low, high)))


def next_round(
    tallies: Tallies, longest: int, budget: int, rng: np.random.Generator
) -> tuple[int, int] | None:
    """The length to ask and how many pairs, of `budget` in all; None if more would tell nothing.

    Lengths at most double from one round to the next, since long prompts cost more.
    """
    if not tallies:
        return 1, _PAIRS_WHILE_CLIMBING
    posterior = Posterior(tallies)
    reach, slope = posterior.quantile(0.5), posterior.slope
    sides = math.floor(reach), math.floor(reach) + 1
    is_known = {
        (1,): posterior.chance_below(1),
        (longest,): 1 - posterior.chance_below(longest),
        sides: posterior.chance_below(sides[1] + 0.5)
        - posterior.chance_below(sides[0] * 0.99 or 1),
    }
    for lengths, chance in is_known.items():
        if chance > _SURE and all(sum(tallies.get(n, ())) >= _ENOUGH_PAIRS for n in lengths):
            return None
    # To either side of the estimate, which shows the slope as well.
    wanted = posterior.quantile(rng.uniform(0.3, 0.7)) * math.exp(rng.uniform(-0.3, 0.7) / slope)
    limit = min(longest, 2 * max(tallies))
    length = min(max(round(wanted), 1), limit)
    is_climbing = length == limit and length not in tallies
    return length, _PAIRS_WHILE_CLIMBING if is_climbing else max(budget // _ROUNDS, 4)


def _chances(length: float) -> Floats:
    power = np.exp(np.clip(_SLOPES * (np.float32(math.log(length)) - _LOG_REACHES), -40, 40))
    weibull = _CEILINGS * np.exp(np.maximum(np.log(0.5 / _CEILINGS) * power, -40))
    logistic = _CEILINGS / (1 + (2 * _CEILINGS - 1) * power**_AS_STEEP)
    return np.maximum(np.stack([weibull, logistic]), _LUCK)


@functools.lru_cache(maxsize=128)
def _log_chances(length: int) -> tuple[Floats, Floats]:
    chances = _chances(length)
    return np.log(chances), np.log1p(-chances)
