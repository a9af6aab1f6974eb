"""Breadth-first search that costs only what it reaches, so that it can run a million times."""

from typing import NamedTuple

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Bools, Ints
from sorites.logic.implication.graph import Adjacency

EVEN_STEPS = 20_000_000
"""Search steps to spend on spreading a sample over more antecedents, once it could be filled."""
MOST_STEPS = 150_000_000
"""Search steps after which a sample is left short."""


class Trail(NamedTuple):
    """What the last search left behind."""

    seen: Bools
    """For each constant."""
    queue: Ints
    """The constants reached, nearest first. Those `k` steps away are at `ends[k - 1]:ends[k]`."""
    ends: Ints
    steps: Ints
    """The work of finding each level, up to one past the last."""
    origin: Ints
    """For each place in the queue, the place from which the search came to it."""
    arc: Ints
    """And the arc by which it came."""
    totals: Ints
    """How many constants the last search reached, and the steps of all searches so far."""


def new_trail(constants: int) -> Trail:
    queue, ends, steps, origin, arc = np.empty((5, constants + 1), np.int32)
    return Trail(np.zeros(constants, bool), queue, ends, steps, origin, arc, np.zeros(2, np.int64))


@kernel(inline="always")
def reached(trail: Trail) -> int:
    """The source counts too."""
    return trail.totals[0]


@kernel(inline="always")
def spent(trail: Trail) -> int:
    return trail.totals[1]


@kernel()
def spread(graph: Adjacency, source: int, limit: int, trail: Trail) -> int:
    """Search up to `limit` steps from `source`, and return how far away the farthest find is."""
    starts, targets, seen, queue = graph.starts, graph.targets, trail.seen, trail.queue
    for place in range(trail.totals[0]):
        seen[queue[place]] = False
    queue[0], seen[source], trail.ends[0] = source, True, 1
    head, tail, level = 0, 1, 0
    while level < limit:
        end, steps = tail, tail - head
        for place in range(head, end):
            first, last = starts[queue[place]], starts[queue[place] + 1]
            steps += last - first
            for arc in range(first, last):
                target = targets[arc]
                if not seen[target]:
                    seen[target] = True
                    queue[tail], trail.origin[tail], trail.arc[tail] = target, place, arc
                    tail += 1
        trail.steps[level + 1] = steps
        trail.totals[1] += steps
        if tail == end:
            break
        head, level = end, level + 1
        trail.ends[level] = tail
    trail.totals[0] = tail
    return level
