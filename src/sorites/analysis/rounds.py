"""The choice of each round of questions in a search for reach, from the estimate so far."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sorites.analysis.reach import (
    CHANCE,
    CREDIBLE,
    PROTOCOL,
    SILENT,
    SLIPS,
    Pools,
    Posterior,
    Refusals,
    Tallies,
    Tally,
    add_to,
    are_too_many,
    crossing,
    excess,
    reach_of,
    total,
)
from sorites.base.seeds import rng_for

# The pairs for a first look at a length, and for a close one. Where luck helps, they take more.
_PAIRS = {PROTOCOL: (3, 20), SILENT: (8, 32)}
_ROUNDS = 25
_SURE = 0.999
_BEYOND = 4
_CONVERSES, _MOST_CONVERSES = 10, 50
_ENOUGH_CUT_OFF = 12


class Round(NamedTuple):
    lengths: tuple[int, ...]
    size: int
    """How many pairs, or converses. They take the lengths in turn."""
    of_converses: bool = False

    @property
    def requests(self) -> int:
        return self.size * (2 - self.of_converses)


class Rounds:
    """What a search asks next. Lengths at most double each round, since long prompts cost more."""

    def __init__(
        self, budget: int, seed: int, has_converses: bool = True, protocol: str = PROTOCOL
    ) -> None:
        self.budget, self._seed, self.protocol = budget, seed, protocol
        self.has_converses = has_converses
        self._few, self._enough = _PAIRS[protocol]
        self.posterior, self.refusals = Posterior({}, protocol), Refusals()
        self.done: list[Round] = []
        self.missing = 0
        """The replies that never came, which spend no budget."""
        self.spoilt = 0
        """Those of a silent search that are void, or hold no verdict."""

    @property
    def requests(self) -> int:
        return sum(each.requests for each in self.done) - self.missing

    @property
    def converses(self) -> int:
        return sum(each.size for each in self.done if each.of_converses)

    def add(self, done: Round, pairs: Tallies, invalid: Tallies, missing: int = 0) -> None:
        self.done.append(done)
        self.missing += missing
        self.posterior.add(pairs)
        add_to(self.refusals.converses if done.of_converses else self.refusals.twins, invalid)

    def next(self, longest: int) -> Round | None:
        """None when the budget is spent, or more questions would tell nothing."""
        if are_too_many(max(self.missing, self.spoilt), self.requests):
            return None
        if not self.posterior.tallies:
            chosen: Round | None = Round((1,), self._few)
        elif self.refusals.accepts_converses(margin=1.5):  # a closer case gets the whole check
            return None
        else:
            chosen = None if self._is_cut_off() else self._of_pairs(longest)
            if not chosen or 2 * self.requests >= self.budget:
                chosen = self._check(longest) or chosen
        if not chosen:
            return None
        size = min(chosen.size, (self.budget - self.requests) // (2 - chosen.of_converses))
        return chosen._replace(size=size) if size > 0 else None

    def rehearse(self, reach: float, longest: int) -> Iterator[int]:
        """Go on with a simulated model of this reach, and yield the length of each question."""
        rng = rng_for(self._seed, "rehearsal")
        chance = CHANCE[self.protocol]
        while chosen := self.next(longest):
            lengths = np.resize(chosen.lengths, chosen.size).tolist()
            sizes = Counter(lengths).items()
            chances = {n: chance + (1 - chance) * 0.5 ** (n / reach) for n in lengths}
            right = {n: int(rng.binomial(size, chances[n])) for n, size in sizes}
            pairs = {n: Tally(right[n], size - right[n]) for n, size in sizes}
            self.add(chosen, {} if chosen.of_converses else pairs, {n: Tally(k) for n, k in sizes})
            yield from lengths * (2 - chosen.of_converses)

    def _of_pairs(self, longest: int) -> Round | None:
        posterior, tallies = self.posterior, self.posterior.tallies
        pools, furthest, spent = (
            Pools(tallies, self.protocol),
            max(tallies),
            self.requests / self.budget,
        )
        reach, slope, limit = posterior.quantile(0.5), posterior.slope, min(longest, 2 * furthest)
        beyond = _BEYOND * max(reach, _BEYOND)
        if self.protocol == SILENT:
            # Lucky guesses look like a slow fall, and must not buy ever longer prompts.
            beyond = round(_BEYOND * max(posterior.quantile(0.1), 1))
            limit = min(limit, beyond)
        is_known = self._is_known(longest)
        if is_known or spent > 0.6:
            # A few pairs well beyond the reach, and more where a length is out of line, show a dip.
            if furthest < min(longest, beyond):
                return Round((limit,), self._few)
            for length, tally in tallies.items():
                side = (length < reach / 2) - (2 * reach < length)
                is_open = side and length <= longest and sum(tally) < self._enough
                margin = side * excess(tally.right, sum(tally), crossing(self.protocol))
                if is_open and margin < CREDIBLE * is_known:
                    return Round((length,), self._few)
            if is_known or pools.rise():
                return None
        rng = rng_for(self._seed, "reach", len(self.done))
        short = max(min(posterior.quantile(0.2), furthest) * math.exp(-2 / slope), 1)
        if spent > 0.25 and not pools.cross():
            # Points at the reach cannot show that it is a crossing. Those further out can.
            is_short = rng.random() < 0.5 if bool(pools.above) == bool(pools.below) else pools.below
            wanted = short if is_short else posterior.quantile(0.8) * math.exp(1.5 / slope)
        elif spent > 0.15 and sum(total(tallies, 1.5 * short)) < self.budget / 16:
            wanted = short  # a low ceiling makes the fall flatter, and so the interval wider
        else:  # to either side of the estimate, which shows the slope as well
            wanted = posterior.quantile(rng.uniform(0.3, 0.7))
            wanted *= math.exp(rng.uniform(-0.3, 0.7) / slope)
        length = min(max(round(wanted), 1), limit)
        is_climbing = length == limit and length not in tallies
        return Round((length,), self._few if is_climbing else max(self.budget // 2 // _ROUNDS, 4))

    def _is_cut_off(self) -> bool:
        """Whether the token limit has cost nearly all the pairs that were lost up to the reach."""
        tallies = self.posterior.tallies
        _, wrong, cut_off = total(tallies, 1.25 * self.posterior.quantile(0.5) + 1)
        is_likely = cut_off >= max(_ENOUGH_CUT_OFF, 4 * wrong)
        return is_likely and reach_of(tallies, None, self.protocol).status == "cut off"

    def _is_known(self, longest: int) -> bool:
        """Whether the reach is surely below 1, beyond the longest length, or at a whole length."""
        last, below = math.floor(self.posterior.quantile(0.5)), self.posterior.chance_below
        chances = {
            (1,): below(1),
            (longest,): 1 - below(longest),
            (last, last + 1): below(last + 1.5) - below(last * 0.99 or 1),
        }
        asked = (
            sum(self.posterior.tallies.get(n, ())) for n in max(chances, key=chances.__getitem__)
        )
        return max(chances.values()) > _SURE and min(asked) >= self._enough

    def _check(self, longest: int) -> Round | None:
        """Converses at lengths that the model gets right, for as long as it accepts too many."""
        if self.posterior.is_below_1 or not self.has_converses:
            return None
        converses, low = self.refusals.converses, self.posterior.quantile(0.05)
        if self.protocol == SILENT:  # near its reach a model guesses, and often says yes to both
            low /= _BEYOND
        top = max(int(min(low, longest, max(self.posterior.tallies))), 1)
        size = min(max(self.budget // 20, 4), _CONVERSES)
        lengths = tuple(np.unique(np.geomspace(1, top, size).round().astype(int)).tolist())
        checked = max((max(each.lengths) for each in self.done if each.of_converses), default=0)
        if top > _BEYOND * checked:
            return Round(lengths, size, of_converses=True)
        refused, accepted, _ = total(converses)
        if accepted < SLIPS * (refused + accepted) and 2 * refused >= size:
            return None
        # Its slips on twins are the yardstick, so there must be enough of those too.
        middle = lengths[len(lengths) // 2]
        twins = sum(total(self.posterior.tallies, middle))
        if accepted > 1 and twins < min(self.converses, _MOST_CONVERSES / 2):
            return Round((middle,), size)
        return Round(lengths, size, of_converses=True) if self.converses < _MOST_CONVERSES else None
