"""The forward pass with a constant's channels as the bits of one integer."""

from typing import NamedTuple

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Bools, Ints
from sorites.models.fixpoint.network import Network


class Graph(NamedTuple):
    """Premises, with a linked list of mentions for each constant. A list ends in -1.

    Mention `2 * p + i` is end `i` of premise `p`.
    """

    premises: Ints
    latest: Ints
    """For each constant, its last mention."""
    earlier: Ints
    """For each mention, the one before it of the same constant."""


def renumbered(premises: Ints, hypotheses: Ints) -> tuple[Ints, Ints, Ints]:
    """Both over constants counted from 0, and each of those constants' old number."""
    formulas = np.vstack([premises.reshape(-1, hypotheses.shape[-1]), hypotheses])
    constants, numbers = np.unique(formulas[:, :2].ravel(), return_inverse=True)
    formulas = formulas.astype(np.int32)
    formulas[:, :2] = numbers.reshape(-1, 2)
    return formulas[: len(premises)], formulas[len(premises) :], constants


@kernel()
def graph_of(premises: Ints, constants: int) -> Graph:
    latest = np.full(constants, -1, np.int32)
    earlier = np.empty(2 * len(premises), np.int32)
    for mention in range(len(earlier)):
        constant = premises[mention >> 1, mention & 1]
        earlier[mention], latest[constant] = latest[constant], mention
    return Graph(premises, latest, earlier)


MOST_CHANNELS = 32


class Gates(NamedTuple):
    """A `Network` whose last axis has become the bits of an integer, and whose first is kinds."""

    start: Ints
    carry: Ints
    read: Ints

    @classmethod
    def of(cls, network: Network) -> "Gates":
        bits = 1 << np.arange(network.channels, dtype=np.int64)
        layers = ((layer > 0) @ bits for layer in network)
        return cls(*(layer if network.kinds > 1 else layer[None] for layer in layers))


@kernel()
def marks(gates: Gates, graph: Graph, hypothesis: Ints) -> Bools:
    """The marked premises. States only grow, so any order of updates has the same fixed point.

    Only constants whose state changed are visited, which in a large KB are few.
    """
    start, carry, read = gates
    premises, latest, earlier = graph
    has_kinds, channels = len(hypothesis) > 2, read.shape[1]
    state = np.zeros(len(latest), np.int64)
    marked = np.zeros(len(premises), np.bool_)
    changed = np.empty(2 + len(latest) * channels, np.int32)
    for end in range(2):
        state[hypothesis[end]] |= start[hypothesis[2] if has_kinds else 0, end]
        changed[end] = hypothesis[end]
    waiting = 2
    while waiting:
        waiting -= 1
        sender = changed[waiting]
        mention = latest[sender]
        while mention >= 0:
            p, end = mention >> 1, mention & 1
            kind, receiver = premises[p, 2] if has_kinds else 0, premises[p, 1 - end]
            message = 0
            for channel in range(channels):
                message |= carry[kind, end, channel] * (state[sender] >> channel & 1)
            if message & ~state[receiver]:
                state[receiver] |= message
                changed[waiting] = receiver
                waiting += 1
            wanted = 0
            for channel in range(channels):
                wanted |= read[kind, channel] * (state[premises[p, 0]] >> channel & 1)
            marked[p] = wanted & state[premises[p, 1]] != 0
            mention = earlier[mention]
    return marked
