"""A pair's mirror: the same question from the other start, where the other twin is the valid one.

In `A -> B` against `A -> B'`, it is `A' -> B'` against `A' -> B`, about the same premises. Where a
fact starts the proof, the fact moves. Every other premise keeps its place, so a model's liking for
a name or a position is the same in both, and cancels.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from sorites.base.arrays import Ints, Ragged
from sorites.base.seeds import Hashes, scramble, sum_by
from sorites.data.dataset import Dataset
from sorites.logic.interface import Problems, get_logic
from sorites.logic.syntax import NO_NAME, Syntax, get_syntax

_RADIUS = 8
_MOST_FACTS, _MOST_TRIES = 16, 64

_Pair = tuple[Ints, Ints]
"""Premises, and two hypotheses of which the first is the valid one."""


def with_mirrors(data: Dataset) -> Dataset:
    """Each whole pair as four items: its valid one, its invalid one, and those of its mirror."""
    sides = [np.flatnonzero(data.valid == side) for side in (True, False)]
    ids, *places = np.intersect1d(*(data.pair[side] for side in sides), return_indices=True)
    items = np.column_stack([side[own] for side, own in zip(sides, places, strict=True)])
    pairs: list[_Pair] = []
    for both in items:
        pair = data.kbs[data.kb_index[both[0]]], data.hypotheses[both]
        pairs += pair, _mirror(data.logic, pair, int(data.lengths[both[0]]))
    kbs, hypotheses = Ragged.of(rows for rows, _ in pairs), np.vstack([asked for _, asked in pairs])
    problems = Problems(kbs, np.arange(len(hypotheses), dtype=np.int32) // 2, hypotheses)
    mirrored = Dataset.labelled(data.logic, data.vocabulary, problems)
    return replace(mirrored, lengths=data.lengths[items[:, 0]].repeat(4), pair=ids.repeat(4))


def has_mirrors(data: Dataset) -> bool:
    return len(data) == 4 * len(np.unique(data.pair)) > 0


def _mirror(logic: str, pair: _Pair, length: int) -> _Pair:
    """In a family with no other start, the twins exchange their names instead."""
    prover = get_logic(logic)
    syntax = get_syntax(logic)
    for rows, asked in islice(_other_starts(syntax, *pair), _MOST_TRIES):
        labels = prover.label(Problems.about(rows, asked))
        if labels.valid.tolist() == [False, True] and labels.lengths[1] == length:
            return rows, asked[::-1]
    rows, asked = pair
    numbers = np.arange(max(rows.max(), asked.max()) + 1, dtype=np.int32)
    for low, high in np.unique(np.sort(syntax.names(asked), axis=0), axis=1).T:
        if low >= 0:
            numbers[[low, high]] = numbers[[high, low]]
    return syntax.renamed(rows, numbers), syntax.renamed(asked, numbers)


def _other_starts(syntax: Syntax, rows: Ints, asked: Ints) -> Iterator[_Pair]:
    """With one name replaced by one that looks like it: in both hypotheses, or in one fact."""
    size = int(max(rows.max(), asked.max())) + 1

    def replaced(changed: Ints, names: Ints, rest: Ints) -> Iterator[Ints]:
        looks = _looks(syntax, rest, size) if len(names) else np.zeros(0, np.uint64)
        for name in names.tolist():
            for other in np.flatnonzero(looks == looks[name]).tolist() if looks[name] else ():
                if other != name:
                    numbers = np.arange(size, dtype=np.int32)
                    numbers[name] = other
                    yield syntax.renamed(changed, numbers)

    shared = np.intersect1d(syntax.constants(asked[:1]), syntax.constants(asked[1:]))
    yield from ((rows, others) for others in replaced(asked, shared, rows))

    # The shortest premises are facts. One that starts a proof has a name that is seldom used.
    names = syntax.names(rows)
    widths, uses = (names != NO_NAME).sum(axis=1), np.bincount(names[names >= 0])
    rarity = np.where(names >= 0, uses[np.maximum(names, 0)], len(names)).min(axis=1)
    for place in np.lexsort((rarity, widths))[:_MOST_FACTS].tolist():
        fact, rest = rows[place : place + 1], np.delete(rows, place, axis=0)
        is_fact = widths[place] < widths.max() and names[place].min() >= NO_NAME
        for moved in replaced(fact, syntax.constants(fact), rest) if is_fact else ():
            yield np.insert(rest, place, moved, axis=0), asked


def _looks(syntax: Syntax, rows: Ints, size: int) -> Hashes:
    """For each name, a hash of its surroundings, or 0 if the rows lack it."""
    position, role, name = syntax.mentions(rows)
    shapes = scramble(syntax.kinds_of(rows), (syntax.names(rows) != NO_NAME).sum(axis=1))
    looks = np.zeros(size, np.uint64)
    for _ in range(_RADIUS):
        premises = shapes + sum_by(position, scramble(looks[name], role), len(rows))
        looks = sum_by(name, scramble(premises[position], role), size)
    return looks
