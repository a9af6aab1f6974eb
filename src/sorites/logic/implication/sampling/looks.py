"""What can be seen of a constant without proving anything: its depth and its two degrees."""

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Ints
from sorites.logic.implication.graph import Adjacency
from sorites.logic.implication.ordering import acyclic_depths, graph_depths

_DEGREE_BITS = 6
DEPTH_SHIFT = 2 * _DEGREE_BITS
DEGREES = (1 << DEPTH_SHIFT) - 1

_acyclic_depths = kernel()(acyclic_depths)


def constant_looks(forward: Adjacency, backward: Adjacency) -> tuple[Ints, bool]:
    """Each constant's depth and then its degrees, in bit fields; and whether the KB is acyclic."""
    peeled = _acyclic_depths(forward.starts, forward.targets)
    depth = graph_depths(forward, 2 * len(forward.targets)) if peeled is None else peeled
    looks = depth.astype(np.int64)
    for graph in (backward, forward):
        degree = np.minimum(graph.starts[1:] - graph.starts[:-1], (1 << _DEGREE_BITS) - 1)
        looks = (looks << _DEGREE_BITS) | degree
    return looks, peeled is not None
