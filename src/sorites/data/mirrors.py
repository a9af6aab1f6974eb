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
    valid, invalid = np.flatnonzero(data.valid), np.flatnonzero(~data.valid)
    ids, firsts, seconds = np.intersect1d(data.pair[valid], data.pair[invalid], return_indices=True)
    items = np.column_stack([valid[firsts], invalid[seconds]])
    kbs: list[Ints] = []
    kb_index, hypotheses = [], [data.hypotheses[:0]]
    for both in items:
        pair = data.kbs[data.kb_index[both[0]]], data.hypotheses[both]
        for rows, asked in (pair, _mirror(data.logic, pair, int(data.lengths[both[0]]))):
            if not kbs or rows is not kbs[-1]:
                kbs.append(rows)
            kb_index += [len(kbs) - 1] * 2
            hypotheses.append(asked)
    problems = Problems(Ragged.of(kbs), np.array(kb_index, np.int32), np.vstack(hypotheses))
    mirrored = Dataset.labelled(data.logic, data.vocabulary, problems)
    return replace(mirrored, lengths=data.lengths[items[:, 0]].repeat(4), pair=ids.repeat(4))


def has_mirrors(data: Dataset) -> bool:
    return len(data) == 4 * len(np.unique(data.pair)) > 0


def _mirror(logic: str, pair: _Pair, length: int) -> _Pair:
    """In a family with no other start, the twins exchange their names instead."""
    prover, syntax = get_logic(logic), get_syntax(logic)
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

    names = syntax.names(rows)
    widths = (names != NO_NAME).sum(axis=1)
    is_fact = (widths < widths.max()) & (names.min(axis=1) >= NO_NAME)
    # A fact that starts a proof is short, and has a name that few facts or rules have.
    rarities = [_rarity(names, names[which], size) for which in (slice(None), is_fact)]
    order = np.lexsort((*rarities, widths))
    for place in order[is_fact[order]][:_MOST_FACTS].tolist():
        fact, rest = rows[place : place + 1], np.delete(rows, place, axis=0)
        for moved in replaced(fact, syntax.constants(fact), rest):
            yield np.insert(rest, place, moved, axis=0), asked


def _rarity(names: Ints, among: Ints, size: int) -> Ints:
    """For each row, how often `among` has its first name, which in an atom is the predicate."""
    firsts = np.take_along_axis(names, (names >= 0).argmax(axis=1)[:, None], axis=1)[:, 0]
    return np.bincount(among[among >= 0], minlength=size)[firsts]


def _looks(syntax: Syntax, rows: Ints, size: int) -> Hashes:
    """For each name, a hash of its surroundings, or 0 if the rows lack it."""
    position, role, name = syntax.mentions(rows)
    shapes = scramble(syntax.kinds_of(rows), (syntax.names(rows) != NO_NAME).sum(axis=1))
    looks = np.zeros(size, np.uint64)
    for _ in range(_RADIUS):
        premises = shapes + sum_by(position, scramble(looks[name], role), len(rows))
        looks = sum_by(name, scramble(premises[position], role), size)
    return looks
