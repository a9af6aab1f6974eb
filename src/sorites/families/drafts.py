"""Twins, compiled: from a skeleton to a draft of a pair, and from drafts to a batch.

A draft numbers its constants from 0 and lists its premises in a way that tells the answer. It is
two copies of a skeleton, with a premise for each arrow.

In Horn twins a fact starts the proof in one copy, and further facts are the other conditions of
both copies' rules. A chain that joins the proof is a *lemma*, which a fact also starts in one copy.
Which of its ends, `s` or `t`, follows then decides whether the copies of the proof cross:

    a & s -> c      b & t -> c      a & t -> d      b & s -> d

Moving the first fact of the proof or of any lemma to the other copy exchanges the twins. So
whatever misses one of those facts scores 50%, and the two rules for `c` look alike at any radius.
"""

from typing import NamedTuple

import numpy as np

from sorites.base.arrays import Bools, Ints
from sorites.base.jit import kernel
from sorites.families import skeletons
from sorites.families.skeletons import ENDS_LEMMA, LEVEL, ROLE, SOURCE, STARTS_LEMMA, TARGET
from sorites.families.twins import SHORTEST_DISTRACTOR
from sorites.logic.splitmix import SplitMix, below, mix, shuffle_front
from sorites.logic.syntax import NO_NAME

MOST_PREMISES, _NAMES, _CONDITIONS = 6, 7, 8  # columns of `Twins.table`
_STEPS_TO_A_FACT = 5


class Batch(NamedTuple):
    """The finished pairs, with space for more rows than they take."""

    offsets: Ints
    rows: Ints
    levels: Ints
    """Each row's place in the order `forward`; empty where the order is `shuffled`."""
    hypotheses: Ints
    """Two for each pair."""


class Draft(NamedTuple):
    """One pair. Its two hypotheses follow its premises among the rows."""

    rows: Ints
    levels: Ints
    names: Ints
    """The vocabulary in order, but while a pair is named."""
    swaps: Ints


@kernel()
def _new_batch(indices: Ints, table: Ints, width: int, is_ordered: bool) -> tuple[Batch, Draft]:
    most = 0
    for index in indices:
        most += table[index % len(table), MOST_PREMISES]
    largest, names = table[:, MOST_PREMISES].max() + 2, table[:, _NAMES].max()
    batch = Batch(
        np.zeros(len(indices) + 1, np.int64),
        np.empty((most, width), np.int32),
        np.empty(most * is_ordered, np.int32),
        np.empty((2 * len(indices), width), np.int32),
    )
    # One more name, after the vocabulary, stands for an empty slot.
    vocabulary = np.arange(names + 1).astype(np.int32)
    vocabulary[names] = NO_NAME
    rows, levels = np.empty((largest, width), np.uint32), np.empty(largest, np.int32)
    return batch, Draft(rows, levels, vocabulary, np.empty(names, np.uint32))


@kernel(inline="always")
def begin(state: SplitMix, key: np.uint64, index: int, length: int, converses: float) -> bool:
    """Start a pair's random stream, and say whether its invalid hypothesis is a converse."""
    state[0] = mix(mix(key + np.uint64(length)) + np.uint64(index))
    return below(state, 2**24) < converses * 2**24


@kernel(inline="always")
def _finish(
    state: SplitMix,
    draft: Draft,
    size: int,
    constants: int,
    pool: int,
    width: int,
    batch: Batch,
    pair: int,
) -> None:
    """Add a draft of `size` premises to the batch, shuffled, with names from the first `pool`."""
    rows, levels, names, swaps = draft
    offsets, kbs, kb_levels, hypotheses = batch
    for constant in range(constants):
        # Unsigned indices need no test for wrapping around.
        here, other = np.uint64(constant), np.uint64(constant + below(state, pool - constant))
        names[here], names[other], swaps[here] = names[other], names[here], other
    start = offsets[pair]
    for row in range(size):
        here, other = np.uint64(start + row), np.uint64(start + below(state, row + 1))
        for slot in range(width):
            kbs[here, slot] = kbs[other, slot]
            kbs[other, slot] = names[rows[row, slot]]
        if len(kb_levels):
            kb_levels[here] = kb_levels[other]
            kb_levels[other] = levels[row]
    for twin in range(2):
        for slot in range(width):
            hypotheses[2 * pair + twin, slot] = names[rows[size + twin, slot]]
    # The next pair must not depend on this one, or a pair would depend on its batch.
    for constant in range(constants):
        names[swaps[constant]] = swaps[constant]
    for constant in range(constants):
        names[constant] = constant
    offsets[pair + 1] = start + size


@kernel(error_model="numpy")
def implication_pairs(
    table: Ints, key: np.uint64, indices: Ints, split: int, converses: float, is_ordered: bool
) -> Batch:
    batch, draft = _new_batch(indices, table, 2, is_ordered)
    state, scratch = np.empty(1, np.uint64), skeletons.new_scratch(len(draft.rows))
    nodes, rows, levels = scratch.nodes, draft.rows, draft.levels
    for pair, index in enumerate(indices):
        length, forks, usual, room, distractors, least, _, pool, _ = table[index % len(table)]
        is_converse = begin(state, key, index, length, converses)
        count = skeletons.draw(state, scratch, (length, forks, usual, room), split, False)
        for node in range(count):
            source, target = nodes[node, SOURCE], nodes[node, TARGET]
            rows[2 * node, 0], rows[2 * node, 1] = source, target
            rows[2 * node + 1, 0], rows[2 * node + 1, 1] = source ^ 1, target ^ 1
            if is_ordered:
                levels[2 * node] = levels[2 * node + 1] = nodes[target >> 1, LEVEL]
        # Distractors are chains as long as the proof, of which the last may be shorter.
        constants, size = 2 * count, max(2 * count + distractors, least)
        for row in range(2 * count, size):
            step = (row - 2 * count) % max(length, SHORTEST_DISTRACTOR)
            constants += 1 + (step == 0)
            rows[row, 0], rows[row, 1] = constants - 2, constants - 1
            levels[row] = nodes[1, LEVEL] + step
        goal = 2 * length
        rows[size, 0], rows[size, 1] = 0, goal
        rows[size + 1, 0], rows[size + 1, 1] = (goal, 0) if is_converse else (0, goal + 1)
        _finish(state, draft, size, constants, pool, 2, batch, pair)
    return batch


@kernel()
def horn_pairs(
    table: Ints, key: np.uint64, indices: Ints, split: int, converses: float, is_ordered: bool
) -> Batch:
    """Each row is the conditions and then the conclusion."""
    conditions = table[0, _CONDITIONS]
    batch, draft = _new_batch(indices, table, conditions + 1, is_ordered)
    state, scratch = np.empty(1, np.uint64), skeletons.new_scratch(len(draft.rows))
    rows, levels = draft.rows, draft.levels
    for pair, index in enumerate(indices):
        length, forks, usual, room, distractors, least, most, pool, _ = table[index % len(table)]
        is_converse = begin(state, key, index, length, converses)
        # An eighth of the room is for facts, which stand first in the order `forward`.
        count = skeletons.draw(state, scratch, (length, forks, usual, room * 7 // 8), split, True)
        rows[: most + 2], levels[:most] = len(draft.names) - 1, 0
        facts = 2 * count + np.arange(conditions + length // _STEPS_TO_A_FACT)
        row = _add_copies(state, rows, levels, scratch.nodes[:count], facts, length)
        goal = 2 * length
        # A converse asks for the atom that a fact would give, if rules could be read backwards.
        if is_converse:
            rows[row, -1], row = goal + 1, row + 1
        size, first = max(row + distractors, least), 2 * count + len(facts)
        chain, level = max(length, SHORTEST_DISTRACTOR), scratch.nodes[1, LEVEL]
        constants = _add_distractors(state, rows[row:size], levels[row:size], first, chain, level)
        rows[size, -1], rows[size + 1, -1] = goal, 1 if is_converse else goal + 1
        _finish(state, draft, size, constants, pool, conditions + 1, batch, pair)
    return batch


@kernel()
def _add_copies(
    state: SplitMix, rows: Ints, levels: Ints, nodes: Ints, facts: Ints, length: int
) -> int:
    """Write the facts and the rules of a skeleton, and return how many they are."""
    rows[: len(facts), -1], row, lemmas = facts, len(facts), np.full(len(nodes), NO_NAME)
    for node in range(len(nodes)):
        if nodes[node, ROLE] & ENDS_LEMMA:
            lemmas[nodes[node, TARGET] >> 1] = 2 * node
        if node == 0 or nodes[node, ROLE] & STARTS_LEMMA:
            rows[row, -1], row = 2 * node, row + 1
    for node in range(len(nodes)):
        if nodes[node, ROLE] & ENDS_LEMMA:
            continue
        source, target = nodes[node, SOURCE], nodes[node, TARGET]
        # The near miss may join the proof where a lemma does, and takes no part in that.
        is_near_miss = not 0 < node <= length and target >> 1 <= length
        lemma = NO_NAME if is_near_miss else lemmas[target >> 1]
        shuffle_front(state, facts, rows.shape[1] - 2)
        for rule in range(2 if lemma == NO_NAME else 4):
            copy, crosses = rule & 1, rule >> 1
            second = facts[0] if lemma == NO_NAME else lemma + crosses
            _write(state, rows[row], source ^ copy ^ crosses, second, facts[1:], target ^ copy)
            levels[row], row = nodes[target >> 1, LEVEL], row + 1
    return row


@kernel()
def _add_distractors(
    state: SplitMix, rows: Ints, levels: Ints, atom: int, length: int, level: int
) -> int:
    """Chains with facts of their own, of which every other starts. Returns the next free atom."""
    row, chain, conditions = 0, 0, rows.shape[1] - 1
    while row < len(rows):
        facts, chain = atom + np.arange(conditions - 1), chain + 1
        for place in range(conditions + length):
            if row == len(rows):
                break
            if place >= conditions:
                _write(state, rows[row], atom - 1, facts[0], facts[1:], atom)
                levels[row], row = level + place - conditions, row + 1
            elif place < conditions - 1 or chain % 2:
                rows[row, -1], row = atom, row + 1
            atom += 1
    return atom


@kernel()
def _write(
    state: SplitMix, row: Ints, deep: int, second: int, facts: Ints, conclusion: int
) -> None:
    """A rule with its conditions in random order. It takes as many of the facts as it needs."""
    for slot in range(len(row) - 1):
        other = below(state, slot + 1)
        row[slot] = row[other]
        row[other] = deep if slot == 0 else second if slot == 1 else facts[slot - 2]
    row[-1] = conclusion


@kernel()
def split_of_rows(rows: Ints) -> int:
    """The one split that may hold this set of premises."""
    total = np.uint64(0)
    for antecedent, consequent in rows:
        total += mix((np.uint64(antecedent) << np.uint64(32)) + np.uint64(consequent))
    return skeletons.split_of_hash(mix(total))


@kernel()
def arrange(
    key: int, size: int, number: int, invalid: float, lengths: Ints
) -> tuple[Ints, Ints, Ints, Bools, Ints]:
    """A batch of any family: the indices of its pairs, and for each question its pair, its place
    among the pairs' hypotheses, its validity and its length. NumPy would take longer over this
    than twins take to generate and prove."""
    state = np.full(1, mix(np.uint64(key) + np.uint64(number)))
    is_paired = invalid == 0.5
    count = (size + 1) // 2 if is_paired else size
    # Rounded at random, so that the share holds in the long run in batches of any size.
    invalid_count = int(size * invalid + below(state, 2**24) / 2**24)
    indices, items = np.arange(number * count, (number + 1) * count), np.arange(size)
    shuffle_front(state, indices, count)
    shuffle_front(state, items, size)
    valid = items >= invalid_count
    pairs = (items - valid * invalid_count if is_paired else np.arange(size)).astype(np.int32)
    return indices, pairs, 2 * pairs + ~valid, valid, lengths[indices % len(lengths)][pairs]
