"""Lengths that follow a policy's recent reward, so that training always has a gradient."""

import os
import sys
from collections import deque
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from sorites.base.declaring import whole
from sorites.base.errors import InputError
from sorites.export.grader import strict_reward
from sorites.families.family import MOST_LENGTH

_LEVELS_ASKED = 4
_MASTERED, _LOST = 0.9, 0.1


class Curriculum:
    """Pass it as a stream's `length`. It asks a `level` and the three levels below that.

    The level rises when the recent rewards at it average 0.9 or more, and falls at 0.1 or less.
    Levels are one step apart, and from 20 a tenth apart.

    Args:
        start: The first level. To resume, pass the `level` that training had reached.
        longest: The highest level.
        recent: How many rewards at a level are averaged.
    """

    def __init__(self, start: int = 2, longest: int = 100, recent: int = 64) -> None:
        self.longest = whole("longest", longest, 1, MOST_LENGTH)
        self.level = whole("start", start, 1, self.longest)
        ladder = [1]
        while ladder[-1] < self.longest:
            ladder.append(min(ladder[-1] + max(1, ladder[-1] // 10), self.longest))
        self._levels = sorted({*ladder, self.level})
        self._rewards: deque[float] = deque(maxlen=whole("recent", recent, 1, 10**6))
        self._process = os.getpid()

    def __call__(self, step: int) -> list[int]:
        if os.getpid() != self._process:
            raise InputError(
                "A Curriculum cannot follow the reward from another process. Read its stream with "
                "num_workers=0. To resume, make a new one with `start`."
            )
        return self._levels[: self._levels.index(self.level) + 1][-_LEVELS_ASKED:]

    def update(self, lengths: Sequence[int], rewards: Sequence[float]) -> None:
        """Take the rewards, from 0 to 1, of replies to questions of these lengths.

        Under `torch.distributed`, every process must call it, and all then keep the same level.
        """
        if len(lengths) != len(rewards) or not all(r is not None and 0 <= r <= 1 for r in rewards):
            raise InputError("A Curriculum needs a reward from 0 to 1 for each length.")
        found = [[float(r) for n, r in zip(lengths, rewards, strict=True) if n == self.level]]
        group = sys.modules.get("torch.distributed")
        if group is not None and group.is_available() and group.is_initialized():
            found *= group.get_world_size()
            group.all_gather_object(found, found[0])
        self._rewards.extend(reward for each in found for reward in each)
        if len(self._rewards) == self._rewards.maxlen:
            mean, place = fmean(self._rewards), self._levels.index(self.level)
            moved = place + (mean >= _MASTERED) - (mean <= _LOST)
            if moved != place and 0 <= moved < len(self._levels):
                self.level = self._levels[moved]
                self._rewards.clear()

    def reward(self, *arguments: Any, length: Sequence[int], **columns: Any) -> list[float]:
        """`strict_reward`, with an `update` from the column `length`. Give it to a TRL trainer."""
        rewards = strict_reward(*arguments, **columns)
        self.update(length, rewards)
        if "log_metric" in columns:
            columns["log_metric"]("level", self.level)
        return rewards
