"""Drawing valid hypotheses, each with a shortest proof, from a survey."""

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Ints, Ragged
from sorites.logic.implication.compiled import Dice, new_dice, shuffle_front
from sorites.logic.implication.graph import Adjacency
from sorites.logic.implication.sampling.quotas import Supplies, quotas
from sorites.logic.implication.spread import Trail, spread


def draw_valid(
    graph: Adjacency, found: Supplies, per_length: int, trail: Trail, rng: np.random.Generator
) -> tuple[Ints, Ragged]:
    """Hypotheses and their proofs, by ascending length and in random order within one."""
    dice = new_dice(rng)
    used, taken = quotas(found, per_length, dice)
    # As int64 they fit the compiled form of `spread` that the survey uses.
    antecedents, lengths = (found.records[used, column].astype(int) for column in (0, 1))
    sizes = lengths.repeat(taken)
    order = rng.permutation(len(sizes))
    order = order[sizes[order].argsort(kind="stable")]
    slots = np.empty_like(order)
    slots[order] = np.arange(len(order))
    offsets = np.zeros(len(order) + 1, np.int64)
    np.cumsum(sizes[order], out=offsets[1:])
    hypotheses, proofs = _draw(graph, antecedents, lengths, taken, slots, offsets, trail, dice)
    return hypotheses, Ragged(offsets, proofs)


@kernel()
def _draw(
    graph: Adjacency,
    antecedents: Ints,
    lengths: Ints,
    taken: Ints,
    slots: Ints,
    offsets: Ints,
    trail: Trail,
    dice: Dice,
) -> tuple[Ints, Ints]:
    hypotheses, proofs = np.empty((len(slots), 2), np.int32), np.empty(offsets[-1], np.int32)
    places = np.empty(len(trail.queue), np.int32)
    drawn, last = 0, -1
    for record in range(len(antecedents)):
        if record > last:  # one search serves all the lengths of an antecedent
            last = record
            while last + 1 < len(antecedents) and antecedents[last + 1] == antecedents[record]:
                last += 1
            spread(graph, antecedents[record], lengths[last], trail)
        begin, end = trail.ends[lengths[record] - 1], trail.ends[lengths[record]]
        for place in range(begin, end):
            places[place] = place
        shuffle_front(dice, places[begin:end], taken[record])
        for index in range(begin, begin + taken[record]):
            slot, place = slots[drawn], places[index]
            drawn += 1
            hypotheses[slot, 0], hypotheses[slot, 1] = antecedents[record], trail.queue[place]
            for step in range(offsets[slot + 1] - 1, offsets[slot] - 1, -1):
                proofs[step] = graph.positions[trail.arc[place]]
                place = trail.origin[place]
    return hypotheses, proofs
