"""The network, and its forward pass written plainly. The compiled passes must agree with it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sorites.base.ragged import Bools, Ints

NEVER = -1


class Network(NamedTuple):
    """Three layers of gates. A gate is open where its weight is positive.

    Where formulas have kinds, each layer has a further, first axis: the kind of the hypothesis
    for `start`, and that of the premise for the others.
    """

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

    @property
    def channels(self) -> int:
        return int(self.read.shape[-1])

    @property
    def kinds(self) -> int:
        return self.read.size // self.channels**2

    def run(self, premises: Ints, hypothesis: Ints, constants: int) -> tuple[Ints, Ints]:
        """The step at which each constant's channels turn on, and each premise is marked."""
        start, carry, read = ((layer if self.kinds > 1 else layer[None]) > 0 for layer in self)
        kinds = _kinds_of(premises)
        on_at = np.full((constants, self.channels), NEVER, np.int32)
        marked_at = np.full(len(premises), NEVER, np.int32)
        state = np.zeros(on_at.shape, dtype=bool)
        np.logical_or.at(state, hypothesis[:2], start[_kinds_of(hypothesis)])
        step = 0
        while (new := state & (on_at == NEVER)).any():
            on_at[new] = step
            ends = state[premises[:, 0]], state[premises[:, 1]]
            marked = (_through(ends[0], read, kinds) & ends[1]).any(axis=1)
            marked_at[marked & (marked_at == NEVER)] = step
            for end in (0, 1):
                premise, channel = np.nonzero(_through(ends[end], carry[:, end], kinds))
                state[premises[premise, 1 - end], channel] = True
            step += 1
        return on_at, marked_at


def _kinds_of(formulas: Ints) -> Ints:
    return formulas[..., 2] if formulas.shape[-1] > 2 else np.zeros_like(formulas[..., 0])


def _through(states: Bools, gates: Bools, kinds: Ints) -> Bools:
    """Each premise's state, through the gates of its kind."""
    return (states @ gates)[kinds, np.arange(len(kinds))]


@dataclass(frozen=True, eq=False)
class Trace:
    """Nothing ever turns off, so the step at which each thing turns on tells the whole run."""

    constants: Ints
    """The question's constants, as ascending positions in the vocabulary."""
    on_at: Ints
    """Shape (constants, channels): the step at which the channel turns on, or -1."""
    marked_at: Ints
    """For each premise, the step at which it is marked, or -1."""
    answer: Ints
    """The marked premises that are left after thinning."""

    @property
    def steps(self) -> int:
        """The number of states, from the start (step 0) to the fixed point."""
        return int(self.on_at.max(initial=0)) + 1

    def state(self, step: int) -> Bools:
        """Shape (constants, channels). Step -1 is the fixed point."""
        return self._reached(self.on_at, step)

    def marks(self, step: int) -> Bools:
        """For each premise, whether it is marked by this step."""
        return self._reached(self.marked_at, step)

    def _reached(self, onsets: Ints, step: int) -> Bools:
        return (onsets != NEVER) & (onsets <= range(self.steps)[step])
