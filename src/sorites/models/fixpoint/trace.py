"""What the network did on one question, step by step."""

from dataclasses import dataclass

from sorites.base.ragged import Bools, Ints
from sorites.models.fixpoint.network import NEVER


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
