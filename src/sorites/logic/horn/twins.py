"""Twins on fresh KBs: two atoms that rest on the very same atoms, of which exactly one follows.

A KB is made of *strands*. A strand is two chains of rules side by side. A fact starts only one of
them, and both have the same facts as further conditions. The twins are the two ends of the main
strand. At a fork, another strand decides whether the main strand's chains cross:

    a & s -> c      b & t -> c      a & t -> d      b & s -> d

Moving the first fact of any of these strands to the other chain exchanges the twins. So whatever
misses one of those facts, which lie at the full depth, scores 50%. And since both twins have the
same facts and rules behind them, counting those says nothing either.
"""

import functools

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Bools, Ints, Ragged
from sorites.logic.dials import ORDERS, SPLITS, Dials, Split, require_room, whole
from sorites.logic.horn.syntax import CONCLUSION, MOST_CONDITIONS, SYNTAX, atom_rows
from sorites.logic.implication.compiled import Dice, below, counting_sort, mix, shuffle_front
from sorites.logic.implication.lanes import place_forks
from sorites.logic.interface import Problems
from sorites.logic.syntax import NO_NAME

USUAL_CONDITIONS = 2
_WIDTH = SYNTAX.width
_SHUFFLED, _BACKWARD = ORDERS.index("shuffled"), ORDERS.index("backward")
_TRAIN, _VALIDATION, _TEST = range(len(SPLITS))


def constants(dials: Dials) -> int:
    return _sizes(dials)[1]


def twins(dials: Dials, indices: Ints, key: int, split: Split) -> Problems:
    """See `Logic.twins`."""
    table, vocabulary = _sizes(dials)
    lengths, sizes = table.take(indices % table.shape[1], axis=1)
    offsets = np.concatenate([[0], sizes.cumsum()])
    require_room(int(offsets[-1]), _WIDTH)
    rows, goals = _build(
        np.uint64(key),
        indices,
        lengths,
        offsets,
        dials.forks,
        _conditions(dials),
        vocabulary,
        ORDERS.index(dials.order),
        SPLITS.index(split),
    )
    kb_index = np.arange(len(goals), dtype=np.int32) >> 1
    return Problems(Ragged(offsets, rows), kb_index, atom_rows(goals))


def _conditions(dials: Dials) -> int:
    """Rules of one condition are implications, whose own twins serve."""
    given = USUAL_CONDITIONS if dials.conditions is None else dials.conditions
    return whole("conditions", given, 2, MOST_CONDITIONS)


@functools.lru_cache(maxsize=64)
def _sizes(dials: Dials) -> tuple[Ints, int]:
    """The lengths above their numbers of premises, and the size of the vocabulary."""
    sizes, most_constants = [], 0
    for length in dials.lengths:
        forks, strand = min(dials.forks, length), 1 + length * (_conditions(dials) + 1)
        sizes.append(dials.kb_size(length, (forks + 1) * strand + forks))
        # Each premise brings one name, but a strand's first brings two, and two of a fork's none.
        strands = -(-(sizes[-1] - forks) // strand)
        most_constants = max(most_constants, sizes[-1] + strands - 2 * forks)
    return np.array([dials.lengths, sizes], np.int64), dials.vocabulary_size(most_constants)


@kernel()
def _build(
    key: np.uint64,
    indices: Ints,
    lengths: Ints,
    offsets: Ints,
    most_forks: int,
    conditions: int,
    vocabulary: int,
    order: int,
    split: int,
) -> tuple[Ints, Ints]:
    rows = np.full((offsets[-1], _WIDTH), NO_NAME, np.int32)
    goals, dice = np.empty(2 * len(indices), np.int32), np.empty(1, np.uint64)
    names, swaps = np.arange(vocabulary).astype(np.int32), np.empty(vocabulary, np.int32)
    for pair in range(len(indices)):
        length, size = lengths[pair], offsets[pair + 1] - offsets[pair]
        dice[0] = mix(mix(key + np.uint64(length)) + np.uint64(indices[pair]))
        forking = np.empty(length, np.bool_)
        place_forks(dice, forking, length, min(most_forks, length), split == _TEST)
        plan, goal, used = _plan(forking, conditions, size)
        places, depths = np.empty(size, np.int32), np.empty(size, np.int32)
        for place in range(size):
            places[place] = place
        shuffle_front(dice, places, size)
        if order != _SHUFFLED:
            for place in range(size):
                depths[place] = plan[places[place], -1]
            places = counting_sort(depths, places, length + 1)[1]
        is_in_split = False
        while not is_in_split:
            for place in range(used):
                other = swaps[place] = place + below(dice, vocabulary - place)
                names[place], names[other] = names[other], names[place]
            is_in_split = _split_of(plan, names) == split
            if is_in_split:
                goals[2 * pair], goals[2 * pair + 1] = names[goal], names[goal + 1]
                for place in range(size):
                    row = offsets[pair] + (size - 1 - place if order == _BACKWARD else place)
                    _write(dice, plan, places[place], names, rows, row)
            # The next draw must not depend on this one, or a pair would depend on its batch.
            for place in range(used):
                names[place], names[swaps[place]] = place, swaps[place]
    return rows, goals


@kernel()
def _plan(forking: Bools, conditions: int, size: int) -> tuple[Ints, int, int]:
    """A KB before it gets its names, the valid twin, and the number of atoms.

    Each row is the conditions, the conclusion and its depth. Atom `a + 1` stands beside atom `a`
    in the chain that no fact starts. The strands of the forks come first, then the main one, and
    then the distractors, of which the last is cut off where the KB is full.
    """
    length = len(forking)
    plan = np.full((size + conditions + 1, conditions + 2), NO_NAME, np.int32)
    # At a fork, the number of the strand that decides it, and that strand's atom there.
    numbers, deciders, forks = np.empty(length, np.int32), np.empty(length, np.int32), 0
    for step in range(length):
        numbers[step], forks = forks, forks + forking[step]
    row = atoms = strand = goal = 0
    while row < size:
        plan[row, -2], plan[row, -1] = atoms, 0
        last, row, atoms = atoms, row + 1, atoms + 2
        for step in range(length):
            if row >= size:
                break
            if strand == numbers[step]:
                deciders[step] = last
            is_fork = int(strand == forks and forking[step])
            facts = conditions - 1 - is_fork
            for fact in range(facts):
                plan[row + fact, -2], plan[row + fact, -1] = atoms + fact, 0
            row += facts
            for rule in range(2 + 2 * is_fork):
                chain, crosses = rule & 1, rule >> 1
                for fact in range(facts):
                    plan[row, fact] = atoms + fact
                plan[row, facts] = last + (chain ^ crosses)
                if is_fork:
                    plan[row, facts + 1] = deciders[step] + crosses
                plan[row, -2], plan[row, -1] = atoms + facts + chain, step + 1
                row += 1
            last, atoms = atoms + facts, atoms + facts + 2
        goal, strand = last if strand == forks else goal, strand + 1
    return plan[:size], goal, atoms - (row - size)


@kernel(inline="always")
def _write(dice: Dice, plan: Ints, premise: int, names: Ints, rows: Ints, row: int) -> None:
    """Name a premise of the plan, with its conditions in random order."""
    rows[row, CONCLUSION] = names[plan[premise, -2]]
    if plan[premise, 0] != NO_NAME:
        for slot in range(plan.shape[1] - 2):
            other = below(dice, slot + 1)
            rows[row, slot] = rows[row, other]
            rows[row, other] = names[plan[premise, slot]]


@kernel(inline="always")
def _split_of(plan: Ints, names: Ints) -> int:
    """The one split that may hold this set of premises, whatever the seed and the dials."""
    total = np.uint64(0)
    for premise in range(len(plan)):
        bits = np.uint64(names[plan[premise, -2]])
        if plan[premise, 0] != NO_NAME:
            for slot in range(plan.shape[1] - 2):
                bits += mix(np.uint64(names[plan[premise, slot]] + 1))
        total += mix(bits)
    eighth = mix(total) >> np.uint64(61)
    return _TEST if eighth == 0 else _VALIDATION if eighth == 1 else _TRAIN
