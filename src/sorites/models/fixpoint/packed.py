"""The forward pass with a constant's channels as the bits of one integer."""

from typing import NamedTuple

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Bools, Ints
from sorites.models.fixpoint.graph import Graph
from sorites.models.fixpoint.network import Network

MOST_CHANNELS = 32


class Gates(NamedTuple):
    """A `Network` whose last axis has become the bits of an integer."""

    start: Ints
    carry: Ints
    read: Ints

    @classmethod
    def of(cls, network: Network) -> "Gates":
        bits = 1 << np.arange(len(network.read), dtype=np.int64)
        return cls(*((layer > 0) @ bits for layer in network))


@kernel()
def _through(state: int, layer: Ints) -> int:
    """The channels that those of `state` turn on."""
    result, channel = 0, 0
    while state:
        if state & 1:
            result |= layer[channel]
        state >>= 1
        channel += 1
    return result


@kernel()
def marks(gates: Gates, graph: Graph, hypothesis: Ints) -> Bools:
    """The marked premises. States only grow, so any order of updates has the same fixed point.

    Only constants whose state changed are visited, which in a large KB are few.
    """
    premises, latest, earlier = graph
    state = np.zeros(len(latest), np.int64)
    marked = np.zeros(len(premises), np.bool_)
    changed = np.empty(2 + len(latest) * len(gates.read), np.int32)
    for end in range(2):
        state[hypothesis[end]] |= gates.start[end]
        changed[end] = hypothesis[end]
    waiting, from_first, from_second, read = 2, gates.carry[0], gates.carry[1], gates.read
    while waiting:
        waiting -= 1
        sender = changed[waiting]
        messages = _through(state[sender], from_first), _through(state[sender], from_second)
        mention = latest[sender]
        while mention >= 0:
            p, end = mention >> 1, mention & 1
            receiver = premises[p, 1 - end]
            if messages[end] & ~state[receiver]:
                state[receiver] |= messages[end]
                changed[waiting] = receiver
                waiting += 1
            marked[p] = _through(state[premises[p, 0]], read) & state[premises[p, 1]] != 0
            mention = earlier[mention]
    return marked
