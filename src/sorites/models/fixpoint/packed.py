"""The forward pass with a constant's channels as the bits of one integer."""

from typing import NamedTuple

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Bools, Ints
from sorites.models.fixpoint.graph import mentions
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
def marks(gates: Gates, premises: Ints, hypothesis: Ints, constants: int) -> Bools:
    """The marked premises. States only grow, so any order of updates has the same fixed point."""
    latest, earlier = mentions(premises, constants)
    state = np.zeros(constants, np.int64)
    changed = np.empty(2 + constants * len(gates.read), np.int32)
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
            end = mention & 1
            receiver = premises[mention >> 1, 1 - end]
            if messages[end] & ~state[receiver]:
                state[receiver] |= messages[end]
                changed[waiting] = receiver
                waiting += 1
            mention = earlier[mention]

    marked = np.empty(len(premises), np.bool_)
    for p in range(len(premises)):
        marked[p] = _through(state[premises[p, 0]], read) & state[premises[p, 1]] != 0
    return marked
