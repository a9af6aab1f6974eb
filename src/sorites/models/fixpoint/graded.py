"""The forward pass on real weights, with min for "and" and max for "or".

A min or max of weights is one of those weights. So a premise's score is the weight of a single
gate, the weakest on its strongest route, and is positive exactly where the binary network marks
it. The pass runs on the weights' ranks, which also tell which gate that is.
"""

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Ints
from sorites.models.fixpoint.graph import Graph


@kernel()
def scores(ranks: Ints, channels: int, graph: Graph, hypothesis: Ints) -> Ints:
    """For each premise, the rank of the weight that decides it. `ranks` is a flat `Network`."""
    start = ranks[: 2 * channels].reshape(2, channels)
    layers = ranks[2 * channels :].reshape(3, channels, channels)  # `carry`, then `read`
    premises, latest, earlier = graph
    constants = len(latest)
    state = np.zeros((constants, channels), ranks.dtype)
    # The constants whose state changed, in a ring. A stack would revisit them far more often.
    queue, queued = np.empty(constants + 1, np.int32), np.zeros(constants, np.bool_)
    for end in range(2):
        queue[end], queued[hypothesis[end]] = hypothesis[end], True
        for channel in range(channels):
            state[hypothesis[end], channel] = start[end, channel]
    head, tail = 0, 2
    messages = np.empty((3, channels), ranks.dtype)
    while head < tail:
        sender = queue[head % len(queue)]
        head, queued[sender] = head + 1, False
        for end in range(2):
            _through(state, sender, layers, end, messages)
        mention = latest[sender]
        while mention >= 0:
            end = mention & 1
            receiver = premises[mention >> 1, 1 - end]
            for channel in range(channels):
                if messages[end, channel] > state[receiver, channel]:
                    state[receiver, channel] = messages[end, channel]
                    if not queued[receiver]:
                        queue[tail % len(queue)], queued[receiver] = receiver, True
                        tail += 1
            mention = earlier[mention]

    result = np.zeros(len(premises), ranks.dtype)
    for p in range(len(premises)):
        _through(state, premises[p, 0], layers, 2, messages)
        for channel in range(channels):
            result[p] = max(result[p], min(messages[2, channel], state[premises[p, 1], channel]))
    return result


@kernel(inline="always")
def _through(state: Ints, constant: int, layers: Ints, layer: int, messages: Ints) -> None:
    """Set `messages[layer]` to the max-min product of a constant's state and that layer."""
    channels = state.shape[1]
    for target in range(channels):
        best = 0
        for source in range(channels):
            best = max(best, min(state[constant, source], layers[layer, source, target]))
        messages[layer, target] = best
