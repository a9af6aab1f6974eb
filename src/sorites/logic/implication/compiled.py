"""What the always-compiled algorithms share: random numbers, and a graph to search.

They run thousands of times on small KBs, so unlike the prover they pay for Numba at any size.
"""

import numpy as np
from numpy.typing import NDArray

from sorites.base.jit import kernel
from sorites.base.ragged import Ints
from sorites.logic.implication.graph import Adjacency, group_arcs

Dice = NDArray[np.uint64]
"""The state of a SplitMix64 stream. It is integer arithmetic, so the same on any platform."""

counting_sort = kernel()(group_arcs)


def arcs(rows: Ints, constants: int, *, backwards: bool = False) -> Adjacency:
    sources, targets = (rows[:, 1], rows[:, 0]) if backwards else (rows[:, 0], rows[:, 1])
    # Copies have one layout whatever `rows` has, and each layout would be compiled anew.
    return Adjacency(*counting_sort(sources.astype(np.int32), targets.astype(np.int32), constants))


@kernel()
def arcs_of_kb(offsets: Ints, premises: Ints, kb: int, constants: int) -> Adjacency:
    """The graph of one of many KBs, for a kernel that goes through them."""
    size = offsets[kb + 1] - offsets[kb]
    sources, targets = np.empty(size, np.int32), np.empty(size, np.int32)
    for position in range(size):
        sources[position] = premises[offsets[kb] + position, 0]
        targets[position] = premises[offsets[kb] + position, 1]
    starts, heads, positions = counting_sort(sources, targets, constants)
    return Adjacency(starts, heads, positions)


def new_dice(rng: np.random.Generator) -> Dice:
    return np.array([rng.bit_generator.random_raw()], dtype=np.uint64)


@kernel(inline="always")
def mix(bits: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel()
def below(dice: Dice, bound: int) -> int:
    """A number from 0 to `bound` - 1, for a bound of at most 2**31."""
    dice[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = dice[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (np.int64(bits >> np.uint64(32)) * bound) >> 32  # type: ignore[return-value]


@kernel()
def shuffle_front(dice: Dice, values: Ints, count: int) -> None:
    """Move a random choice of `count` values to the front."""
    for index in range(count):
        other = index + below(dice, len(values) - index)
        values[index], values[other] = values[other], values[index]


@kernel()
def random_step(dice: Dice, graph: Adjacency, constant: int) -> int:
    """Where a random arc from `constant` leads; -1 from a dead end, or from -1."""
    if constant < 0 or graph.starts[constant] == graph.starts[constant + 1]:
        return -1
    first = graph.starts[constant]
    return graph.targets[first + below(dice, graph.starts[constant + 1] - first)]
