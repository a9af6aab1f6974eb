"""Figures that sum up single answers: their first wrong steps, and their tokens."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

import numpy as np

from sorites.analysis.answered import Answered
from sorites.analysis.tables import Figure
from sorites.logic.verdict import WrongStep

WRONG_STEP_MEASURES = {kind: f"first_wrong_step:{kind}" for kind in WrongStep}
TOKEN_MEASURES = ("prompt_tokens", "completion_tokens")


def wrong_step_figures(answered: Answered) -> Iterator[Figure]:
    """The count of each kind that occurs. `n` is the number of answers with a step named."""
    kinds = answered.wrong_steps.kinds
    for valid in (True, False):
        named = kinds[(kinds >= 0) & (answered.data.valid == valid)]
        counts = np.bincount(named, minlength=len(WrongStep)).tolist()
        for measure, count in zip(WRONG_STEP_MEASURES.values(), counts, strict=True):
            if count:
                yield Figure(measure, count, len(named), valid)


def token_figures(answered: Answered) -> Iterator[Figure]:
    """Means at each length, over the replies whose tokens were counted."""
    data = answered.data
    for measure in TOKEN_MEASURES:
        groups = defaultdict(list)
        for item, reply in enumerate(answered.replies):
            if (tokens := getattr(reply, measure)) is not None:
                groups[int(data.lengths[item]), bool(data.valid[item])].append(tokens)
        for (length, valid), counts in sorted(groups.items()):
            yield Figure(measure, fmean(counts), len(counts), valid, length)
