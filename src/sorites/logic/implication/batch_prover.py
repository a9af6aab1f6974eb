"""The prover for many hypotheses about many KBs at once.

Each search costs only what it reaches, so that a large KB does not slow every hypothesis.
"""

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Bools, Ints, Ragged
from sorites.logic.implication.compiled import arcs_of_kb
from sorites.logic.implication.spread import Trail, new_trail, reached, spread
from sorites.logic.interface import Labels, Problems


def label(problems: Problems) -> Labels:
    order = problems.grouped()
    arrays = problems.arrays()
    lengths, steps = _prove_all(*arrays, order, new_trail(arrays[-1]))
    proofs = Ragged.from_sizes(lengths, steps).take(np.argsort(order))
    return Labels(proofs.sizes > 0, proofs.sizes.astype(np.int32), proofs)


def has_one_proof(problems: Problems, proofs: Ragged) -> Bools:
    if len(proofs) != len(problems.hypotheses):
        raise ValueError("each hypothesis needs one proof")
    offsets, premises, kb_index, _, constants = problems.arrays()
    order = problems.grouped()
    return _without_detour(
        offsets, premises, kb_index, constants, order, proofs.offsets, proofs.values
    )


@kernel()
def _prove_all(
    offsets: Ints,
    premises: Ints,
    kb_index: Ints,
    hypotheses: Ints,
    constants: int,
    order: Ints,
    trail: Trail,
) -> tuple[Ints, Ints]:
    lengths = np.zeros(len(order), np.int32)
    steps, place_of = np.empty(constants, np.int32), np.empty(constants, np.int32)
    used, kb, source = 0, -1, -1
    for turn in range(len(order)):
        item = order[turn]
        if kb_index[item] != kb:
            kb, source = kb_index[item], -1
            graph = arcs_of_kb(offsets, premises, kb, constants)
        if hypotheses[item, 0] != source:
            source = hypotheses[item, 0]
            spread(graph, source, constants, trail)
            for place in range(reached(trail)):
                place_of[trail.queue[place]] = place
        if not trail.seen[hypotheses[item, 1]]:
            continue
        if used + constants > len(steps):
            steps = np.concatenate((steps, steps))
        place = place_of[hypotheses[item, 1]]
        while place:
            lengths[turn] += 1
            place = trail.origin[place]
        place = place_of[hypotheses[item, 1]]
        for step in range(lengths[turn] - 1, -1, -1):
            steps[used + step] = graph.positions[trail.arc[place]]
            place = trail.origin[place]
        used += lengths[turn]
    return lengths, steps[:used]


@kernel()
def _without_detour(
    offsets: Ints,
    premises: Ints,
    kb_index: Ints,
    constants: int,
    order: Ints,
    proof_offsets: Ints,
    steps: Ints,
) -> Bools:
    """Any other proof leaves this one somewhere, and next meets it further on.

    What an earlier step's search has seen leads no further on, so nothing is searched twice.
    """
    unique = np.zeros(len(order), np.bool_)
    ahead_in, seen_in = np.full(constants, -1, np.int32), np.full(constants, -1, np.int32)
    stack = np.empty(constants, np.int32)
    kb = -1
    for item in order:
        if kb_index[item] != kb:
            kb = kb_index[item]
            starts, targets, positions = arcs_of_kb(offsets, premises, kb, constants)
        proof = steps[proof_offsets[item] : proof_offsets[item + 1]]
        for step in proof:
            ahead_in[premises[offsets[kb] + step, 1]] = item
        unique[item] = len(proof) > 0
        for step in proof:
            start = premises[offsets[kb] + step, 0]
            stack[0], seen_in[start], ahead_in[start], size = start, item, -1, 1
            while size and unique[item]:
                size -= 1
                constant = stack[size]
                for arc in range(starts[constant], starts[constant + 1]):
                    target = targets[arc]
                    if ahead_in[target] == item:
                        unique[item] &= positions[arc] == step
                    elif seen_in[target] != item:
                        stack[size], seen_in[target] = target, item
                        size += 1
    return unique
