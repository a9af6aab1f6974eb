"""Proofs far longer than their prompts: two rules step a state through two random tables.

    at(Y,Z,W) :- at(X,Y,Z), red(Z), first(X,W).
    at(Y,Z,W) :- at(X,Y,Z), -red(Z), second(X,W).

The tables are permutations, so the states lie on cycles. The valid hypothesis is some steps along
the cycle of the one stated state. Its twin is where the run ends if one step reads the wrong table.
"""

from dataclasses import dataclass, replace
from itertools import count
from typing import Annotated

import numpy as np
from annotated_types import Interval

from sorites.base.arrays import Ints, Ragged
from sorites.base.seeds import Hashes
from sorites.data.isomorphism import kb_shapes
from sorites.data.questions import Questions
from sorites.families.family import Family
from sorites.logic.datalog.syntax import ATOM, ATOMS, MOST_ARGUMENTS, SIGNS

_FEWEST_ENTITIES = 10  # six make so few machines that boosted trees learn them by heart


@dataclass(frozen=True, kw_only=True)
class Machine(Family):
    """One rule applies at each step, so it measures execution and not search."""

    logics = ("datalog",)
    needs_search = False
    reply_tokens = 16_384  # about 1,000 steps

    arity: Annotated[int, Interval(ge=2, le=MOST_ARGUMENTS)] = 3
    """The entities in a state."""
    negation: bool = True
    """Whether one colour is the negation of the other, and not a predicate of its own."""

    def most_premises(self, length: int) -> int:
        return 3 * self._entities(length) + 3

    def most_names(self, length: int) -> int:
        return self._entities(length) + 5

    def draw(self, length: int, rng: np.random.Generator) -> tuple[list[str], str, str]:
        shape = (self._entities(length),) * self.arity
        colours, tables, following, fork = _forked_machine(shape, length, rng)
        # The fork is at any step, or checking one part of a short run would be enough.
        before = int(rng.integers(length))
        start = _after(np.argsort(following), before, fork[0])
        goal, twin = _after(following, length - before, fork)

        def state(number: Ints) -> str:
            return f"at({','.join(f'e{e}' for e in np.unravel_index(number, shape))})"

        kept, names = ",".join("ABC"[: self.arity - 1]), ("c", "-c" if self.negation else "d")
        premises = [state(start), *(f"{names[c]}(e{e})" for e, c in enumerate(colours))]
        for c, table in enumerate(tables):
            premises += [f"r{c}(e{e},e{image})" for e, image in enumerate(table)]
            premises.append(f"at({kept},W) :- at(X,{kept}), {names[c]}({kept[-1]}), r{c}(X,W)")
        return premises, state(goal), state(twin)

    def shapes(self, asked: Questions) -> Hashes:
        """Of the machine, whatever its start, and whichever colour is the negated one."""
        kbs, rows = asked.kbs, asked.kbs.values.copy()
        rules = np.flatnonzero(rows[:, ATOM] >= 0).reshape(-1, 2)
        is_state = rows[:, 0] == rows[rules[:, 0], 0][kbs.owners]
        is_negated = rows[:, SIGNS, None] >> np.arange(ATOMS) & 1 > 0
        rows[:, :SIGNS:ATOM][is_negated], rows[:, SIGNS] = rows.max() + 1, 0

        # With both rules, the two colours would look alike, and so would all machines.
        def with_one(rule: Ints) -> Hashes:
            kept = rows[~is_state | np.isin(np.arange(len(rows)), rule)]
            return kb_shapes(replace(asked, kbs=Ragged.from_sizes(kbs.sizes - 2, kept)))

        return with_one(rules[:, 0]) + with_one(rules[:, 1])

    def _entities(self, length: int) -> int:
        least = 4 * _periods(length)[0]  # states, so that two such cycles are common
        return next(n for n in count(_FEWEST_ENTITIES, 2) if n**self.arity >= least)


def _periods(length: int) -> tuple[int, int]:
    """The fewest and the most states of a cycle.

    With fewer, the way round backwards would be shorter than the proof. With more, it would take
    far longer than the proof to see that the twin never comes.
    """
    return 2 * length + 6, 4 * length + 32


def _forked_machine(
    shape: tuple[int, ...], length: int, rng: np.random.Generator
) -> tuple[Ints, Ints, Ints, Ints]:
    """Colours, tables, each state's successor, and two states on cycles of their own.

    Entities `e` and `e ^ 1` have each other's entries in the two tables. So each of the two states
    goes by the wrong table where the other goes by the right one, and nothing but the stated state
    tells which is the run's.
    """
    size, states = shape[0], np.arange(np.prod(shape))
    oldest, kept = np.divmod(states, len(states) // size)
    siblings = (oldest ^ 1) * (len(states) // size) + kept
    fewest, most = _periods(length)
    while True:
        colours, first = rng.permutation(size) % 2, rng.permutation(size)
        tables = np.stack([first, first[np.arange(size) ^ 1]])
        following = kept * size + tables[colours[kept % size], oldest]
        cycles = _orbits(following)
        periods = np.bincount(cycles)[cycles]
        fits = (fewest <= periods) & (periods <= most)
        forks = np.flatnonzero(fits & fits[siblings] & (cycles != cycles[siblings]))
        if len(forks) and _mixes_pairs(tables):
            fork = rng.choice(forks)
            return colours, tables, following, np.array([fork, siblings[fork]])


def _orbits(following: Ints) -> Ints:
    """For each state of a permutation, the least state of its cycle."""
    least = np.arange(len(following))
    for _ in range(len(following).bit_length()):
        least, following = np.minimum(least, least[following]), following[following]
    return least


def _after(following: Ints, steps: int, states: Ints) -> Ints:
    for _ in range(steps):
        states = following[states]
    return states


def _mixes_pairs(tables: Ints) -> bool:
    """Whether the tables lead from one pair of entities to every other.

    Then they keep no classes of entities, such as parities, on which a smaller machine could run.
    """
    size, rows = tables.shape[1], tables.tolist()
    seen = set(pairs := [(0, 1)])
    for a, b in pairs:  # which grows
        pairs += (new := {(row[a], row[b]) for row in rows} - seen)
        seen |= new
    return len(seen) == size * (size - 1)
