"""The prover for many hypotheses about many KBs at once."""

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Bools, Ints, Ragged
from sorites.logic.implication.graph import group_arcs
from sorites.logic.interface import Labels, Problems

_group_arcs = kernel()(group_arcs)


def label(problems: Problems) -> Labels:
    order = problems.grouped()
    lengths, steps = _prove_all(*problems.arrays(), order)
    proofs = Ragged.from_sizes(lengths, steps).take(np.argsort(order))
    return Labels(proofs.sizes > 0, proofs.sizes.astype(np.int32), proofs)


def has_one_proof(problems: Problems, proofs: Ragged) -> Bools:
    return _all_indispensable(*problems.arrays(), problems.grouped(), proofs.offsets, proofs.values)


@kernel()
def _search(graph: tuple[Ints, Ints, Ints], source: int, without: int) -> Ints:
    """The premise by which a breadth-first search first comes to each constant, or -1."""
    starts, targets, positions = graph
    arrivals = np.full(len(starts) - 1, -1, np.int32)
    queue = np.empty(len(starts), np.int32)
    queue[0] = source
    head, tail = 0, 1
    while head < tail:
        for arc in range(starts[queue[head]], starts[queue[head] + 1]):
            target = targets[arc]
            if arrivals[target] < 0 and target != source and positions[arc] != without:
                arrivals[target] = positions[arc]
                queue[tail] = target
                tail += 1
        head += 1
    return arrivals


@kernel()
def _prove_all(
    offsets: Ints, premises: Ints, kb_index: Ints, hypotheses: Ints, constants: int, order: Ints
) -> tuple[Ints, Ints]:
    lengths = np.zeros(len(order), np.int32)
    steps = np.empty(constants, np.int32)
    used, kb, source = 0, -1, -1
    for turn, item in enumerate(order):
        if kb_index[item] != kb:
            kb, source = kb_index[item], -1
            rows = premises[offsets[kb] : offsets[kb + 1]]
            graph = _group_arcs(rows[:, 0], rows[:, 1], constants)
        if hypotheses[item, 0] != source:
            source = hypotheses[item, 0]
            arrivals = _search(graph, source, -1)
        if used + constants > len(steps):
            steps = np.concatenate((steps, steps))
        position = arrivals[hypotheses[item, 1]]
        while position >= 0:
            lengths[turn] += 1
            position = arrivals[rows[position, 0]]
        position = arrivals[hypotheses[item, 1]]
        for step in range(lengths[turn] - 1, -1, -1):
            steps[used + step] = position
            position = arrivals[rows[position, 0]]
        used += lengths[turn]
    return lengths, steps[:used]


@kernel()
def _all_indispensable(
    offsets: Ints,
    premises: Ints,
    kb_index: Ints,
    hypotheses: Ints,
    constants: int,
    order: Ints,
    proof_offsets: Ints,
    steps: Ints,
) -> Bools:
    """Any other proof lacks some step of this one, so it shows once that step is taken out."""
    unique = np.zeros(len(order), np.bool_)
    kb = -1
    for item in order:
        if kb_index[item] != kb:
            kb = kb_index[item]
            rows = premises[offsets[kb] : offsets[kb + 1]]
            graph = _group_arcs(rows[:, 0], rows[:, 1], constants)
        for step in steps[proof_offsets[item] : proof_offsets[item + 1]]:
            unique[item] = _search(graph, hypotheses[item, 0], step)[hypotheses[item, 1]] < 0
            if not unique[item]:
                break
    return unique
