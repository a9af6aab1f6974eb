"""A walker run on 64 words at a time, one in each bit of an integer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Bools, Ints, Ragged
from sorites.models.fixpoint.walker import Layout, Word

_BLOCK = 64


class Words(NamedTuple):
    """Block `b` has the rows `offsets[b]:offsets[b + 1]`, one for each place in its words."""

    offsets: Ints
    spelling: Ints
    """By row and letter: the words that have this letter in this place."""

    @classmethod
    def of(cls, words: Sequence[Word], layout: Layout) -> "Words":
        """A block takes as long as its longest word, so they are best sorted by length."""
        blocks = (words[first : first + _BLOCK] for first in range(0, len(words), _BLOCK))
        offsets = np.cumsum([0, *(max(map(len, block)) for block in blocks)])
        letters = Ragged.of(words)
        block, bit = np.divmod(letters.owners, _BLOCK)
        spelling = np.zeros((offsets[-1], layout.letters), np.int64)
        np.bitwise_or.at(spelling, (offsets[block] + letters.ranks, letters.values), 1 << bit)
        return cls(offsets, spelling)

    def accepted(self, walker: Bools, layout: Layout) -> Bools:
        """For each word, and then false up to the end of the last block."""
        gates, states = layout.gates[walker], np.empty((2, layout.states + 1), np.int64)
        blocks = [accepted_in(self, b, gates, states) for b in range(len(self.offsets) - 1)]
        return (np.array(blocks, np.int64)[:, None] >> np.arange(_BLOCK) & 1).ravel() > 0


def as_blocks(flags: Sequence[bool]) -> Ints:
    """A bit for each word, as `accepted_in` gives them."""
    padded = np.pad(np.array(flags, np.int64), (0, -len(flags) % _BLOCK))
    return padded.reshape(-1, _BLOCK) @ (1 << np.arange(_BLOCK))


@kernel(inline="always")
def accepted_in(words: Words, block: int, gates: Ints, states: Ints) -> int:
    """`gates` are the open ones. `states` is room for two rows, each with "outside" last."""
    outside, accepted = states.shape[1] - 1, 0
    for state in range(outside):
        states[0, state] = states[1, state] = 0
    states[0, outside], states[1, outside] = -1, 0
    for row in range(words.offsets[block], words.offsets[block + 1]):
        for g in range(len(gates)):
            states[1, gates[g, 2]] |= states[0, gates[g, 1]] & words.spelling[row, gates[g, 0]]
        accepted |= states[1, outside]
        alive = 0
        for state in range(outside + 1):
            states[0, state], states[1, state] = states[1, state], 0
            alive |= states[0, state]
        if not alive:
            break
    return accepted
