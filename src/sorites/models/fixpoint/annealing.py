"""A search for the walker with the fewest open gates that fits the examples.

Walkers are annealed on a short list of words. Only the best of them meets all the examples, and
the shortest of its mistakes join the list.
"""

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Bools, Floats, Ints
from sorites.base.seeds import stream
from sorites.data.questions import Examples
from sorites.models.fixpoint.evidence import Evidence
from sorites.models.fixpoint.network import Network
from sorites.models.fixpoint.walker import Layout, Word
from sorites.models.fixpoint.words import Words, accepted_in, as_blocks

_MOVES_PER_EPOCH = 4000
_HOT, _COLD = 0.8, 0.2
_WRONG_WORD_COST = 3
"""Against 1 for an open gate."""
_NEW_WORDS = 16
"""Of each validity, after each epoch."""
_MOST_WORDS = 512
"""Labels that no walker fits would bring new words for ever, so the oldest make way."""
_CLOSE_BELOW, _OPEN_ABOVE = 0.6, 0.2
"""Of a move's draw from 0 to 1. Between the two, it swaps one gate for another."""


def initial_walkers(layout: Layout, restarts: int, seed: int) -> Bools:
    """One in each row. About one gate in six starts open."""
    return stream(seed, "initial weights").random((restarts, len(layout.gates))) < 1 / 6


class Annealing:
    """Trains each row of `walkers` in place."""

    def __init__(self, walkers: Bools, layout: Layout, train: Examples, seed: int) -> None:
        self._walkers, self._layout = walkers, layout
        self._evidence = Evidence(train, layout, stream(seed, "lessons"))
        self._rng = stream(seed, "annealing")
        # With only words to refuse, every gate would close, and one at a time none would reopen.
        self._listed: list[Word] = sorted(self._evidence.answers, key=len)[:_NEW_WORDS]
        self._best, self._score = walkers[0].copy(), (self._evidence.size + 1, 0)
        self._examine(walkers[0])

    def run_epoch(self) -> None:
        listed = sorted(self._listed, key=len)
        words = Words.of(listed, self._layout)
        wanted = as_blocks([word in self._evidence.answers for word in listed])
        heat = np.geomspace(_HOT, _COLD, _MOVES_PER_EPOCH)
        costs = []
        for walker in self._walkers:
            draws = self._rng.random((_MOVES_PER_EPOCH, 3))
            slack = heat * self._rng.standard_exponential(_MOVES_PER_EPOCH)
            costs.append(_anneal(walker, self._layout.gates, words, wanted, draws, slack))
        self._examine(self._walkers[np.argmin(costs)])

    def best(self) -> tuple[Network, float]:
        """Of those examined, the one with the fewest mistakes, then gates; and its share wrong."""
        return self._layout.network(self._best), self._score[0] / max(self._evidence.size, 1)

    def _examine(self, walker: Bools) -> None:
        missed, spurious = self._evidence.mistakes(walker)
        score = missed.total() + spurious.total(), int(walker.sum())
        if score < self._score:
            self._best, self._score = walker.copy(), score
        for words in (missed, spurious):
            listed = set(self._listed)
            new = sorted((word for word in words if word not in listed), key=len)
            self._listed = (self._listed + new[:_NEW_WORDS])[-_MOST_WORDS:]


@kernel()
def _anneal(
    walker: Bools, gates: Ints, words: Words, wanted: Ints, draws: Floats, slack: Floats
) -> int:
    """Leave `walker` at the lowest cost that it meets, and return that.

    A move opens a gate, closes one or does both. It is kept if it costs no more than its slack.
    """
    states = np.empty((2, gates[:, 1].max() + 1), np.int64)
    now = walker.copy()
    opened, tried = np.empty(len(gates), np.int64), np.empty(len(gates), np.int64)
    rows, size = np.empty_like(gates), 0
    for gate in range(len(gates)):
        if now[gate]:
            opened[size], size = gate, size + 1
    cost = lowest = 1 << 40
    for move in range(len(draws)):
        closing = opening = -1
        if move:  # the first changes nothing, and so prices the walker as it came
            if size and draws[move, 0] < _CLOSE_BELOW:
                closing = opened[int(draws[move, 1] * size)]
            if draws[move, 0] > _OPEN_ABOVE:
                opening = int(draws[move, 2] * len(gates))
        count = 0
        for n in range(size):
            if opened[n] != closing:
                tried[count], count = opened[n], count + 1
        if opening >= 0 and not now[opening]:
            tried[count], count = opening, count + 1
        for n in range(count):
            for column in range(3):
                rows[n, column] = gates[tried[n], column]
        new_cost, bound, open_rows = count, cost + slack[move], rows[:count]
        for block in range(len(wanted)):
            if new_cost > bound:
                break
            wrong = accepted_in(words, block, open_rows, states) ^ wanted[block]
            while wrong:
                wrong &= wrong - 1
                new_cost += _WRONG_WORD_COST
        if new_cost <= bound:
            opened, tried, size, cost = tried, opened, count, new_cost
            now[:] = False
            for n in range(size):
                now[opened[n]] = True
            if cost <= lowest:
                lowest = cost
                for gate in range(len(gates)):
                    walker[gate] = now[gate]
    return lowest
