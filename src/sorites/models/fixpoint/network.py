"""The network, and its forward pass written plainly. The compiled passes must agree with it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sorites.base.ragged import Ints

NEVER = -1


class Network(NamedTuple):
    """Three layers of gates. A gate is open where its weight is positive."""

    start: NDArray[Any]
    """`start[i, c]`: the hypothesis's constant `i` starts with channel `c` on."""
    carry: NDArray[Any]
    """`carry[i, c, d]`: channel `c` at a premise's end `i` turns on `d` at its other end."""
    read: NDArray[Any]
    """`read[c, d]`: a premise is marked if `c` is on at its first end and `d` at its second."""

    @staticmethod
    def size(channels: int) -> int:
        return 2 * channels + 3 * channels**2

    @classmethod
    def of(cls, weights: NDArray[Any], channels: int) -> "Network":
        """The layers as views of one flat array."""
        first_read = len(weights) - channels**2
        return cls(
            weights[: 2 * channels].reshape(2, channels),
            weights[2 * channels : first_read].reshape(2, channels, channels),
            weights[first_read:].reshape(channels, channels),
        )

    def run(self, premises: Ints, hypothesis: Ints, constants: int) -> tuple[Ints, Ints]:
        """The step at which each constant's channels turn on, and each premise is marked."""
        on_at = np.full((constants, len(self.read)), NEVER, np.int32)
        marked_at = np.full(len(premises), NEVER, np.int32)
        state = np.zeros(on_at.shape, dtype=bool)
        np.logical_or.at(state, hypothesis, self.start > 0)
        step = 0
        while (new := state & (on_at == NEVER)).any():
            on_at[new] = step
            ends = state[premises[:, 0]], state[premises[:, 1]]
            marked = (ends[0] @ (self.read > 0) & ends[1]).any(axis=1)
            marked_at[marked & (marked_at == NEVER)] = step
            for end in (0, 1):
                premise, channel = np.nonzero(ends[end] @ (self.carry[end] > 0))
                state[premises[premise, 1 - end], channel] = True
            step += 1
        return on_at, marked_at
