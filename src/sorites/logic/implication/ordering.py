"""Putting a graph's constants in order, from those that imply to those that are implied."""

import numpy as np

from sorites.base.jit import sized
from sorites.base.ragged import Ints
from sorites.logic.implication.graph import Adjacency

_BLOCK = 1024


def graph_depths(graph: Adjacency, work: int) -> Ints:
    """Longest distances from a source, a cycle counting as one constant. `work` is for `sized`."""
    starts, targets, _ = graph
    depth = sized(acyclic_depths, work)(starts, targets)
    if depth is not None:
        return depth
    component = sized(strong_components, work)(starts, targets)
    return sized(_condensed_depths, work)(starts, targets, component)


def acyclic_depths(starts: Ints, targets: Ints) -> Ints | None:
    """Longest distances from a source, or None if there is a cycle.

    Peeling sources waits for memory far less than the depth-first search that cycles need.
    Each kind of look-up is done for a block of constants at once, so that the waits overlap.
    """
    count = len(starts) - 1
    unmet = np.zeros(count, np.int32)
    for target in targets:
        unmet[target] += 1
    queue, tail = np.empty(count + 1, np.int32), 0
    for constant in range(count):
        queue[tail] = constant
        tail += int(unmet[constant] == 0)
    depth, onward = np.zeros(count, np.int32), np.empty(len(targets), np.int32)
    firsts, lasts = np.empty(_BLOCK, np.int32), np.empty(_BLOCK, np.int32)
    head, end, level = 0, tail, 0
    while head < tail:
        block, found = min(_BLOCK, end - head), 0
        for index in range(block):
            constant = queue[head + index]
            depth[constant] = level
            firsts[index], lasts[index] = starts[constant], starts[constant + 1]
        for index in range(block):
            for arc in range(firsts[index], lasts[index]):
                onward[found] = arc
                found += 1
        for index in range(found):
            onward[index] = targets[onward[index]]
        for index in range(found):
            unmet[onward[index]] -= 1
            queue[tail] = onward[index]
            tail += int(unmet[onward[index]] == 0)
        head += block
        if head == end:
            end, level = tail, level + 1
    return depth if tail == count else None


def strong_components(starts: Ints, targets: Ints) -> Ints:
    """Number the classes of constants that imply each other. No arc leads to a higher number.

    This is Pearce's form of Tarjan's algorithm, with a stack of its own since proofs may be long.
    """
    count = len(starts) - 1
    # 0 is unseen; an open constant holds its low link, and a finished one count - component.
    rank = np.zeros(count, np.int32)
    path, resume = np.empty(count, np.int32), np.empty(count, np.int32)
    entered, waiting = np.empty(count, np.int32), np.empty(count, np.int32)
    next_rank, label, waiters = 1, count, 0
    for root in range(count):
        if rank[root]:
            continue
        top = 0
        path[0], resume[0], entered[0], rank[root] = root, starts[root], next_rank, next_rank
        next_rank += 1
        while top >= 0:
            constant, arc = path[top], resume[top]
            while arc < starts[constant + 1] and rank[targets[arc]]:
                rank[constant] = min(rank[constant], rank[targets[arc]])
                arc += 1
            if arc < starts[constant + 1]:
                resume[top] = arc
                top += 1
                target = targets[arc]
                path[top], resume[top], entered[top] = target, starts[target], next_rank
                rank[target] = next_rank
                next_rank += 1
                continue
            if rank[constant] < entered[top]:
                waiting[waiters] = constant
                waiters += 1
            else:
                while waiters and rank[waiting[waiters - 1]] >= entered[top]:
                    waiters -= 1
                    rank[waiting[waiters]] = label
                    next_rank -= 1
                rank[constant] = label
                next_rank -= 1
                label -= 1
            top -= 1
    for constant in range(count):
        rank[constant] = count - rank[constant]
    return rank


def _condensed_depths(starts: Ints, targets: Ints, component: Ints) -> Ints:
    count = len(component)
    first, following = np.full(count, -1, np.int32), np.empty(count, np.int32)
    for constant in range(count):
        following[constant] = first[component[constant]]
        first[component[constant]] = constant
    depth = np.zeros(count, np.int32)
    for current in range(count - 1, -1, -1):
        constant = first[current]
        while constant >= 0:
            for arc in range(starts[constant], starts[constant + 1]):
                other = component[targets[arc]]
                if other != current:
                    depth[other] = max(depth[other], depth[current] + 1)
            constant = following[constant]
    return depth[component]
