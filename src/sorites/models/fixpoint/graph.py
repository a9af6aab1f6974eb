"""Premises as the graph that messages pass over."""

from typing import NamedTuple

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Ints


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
