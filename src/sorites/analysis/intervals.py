"""Means with intervals over seeds and KBs. Items are far from independent, so never over items."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# With fewer, one wrong answer is more than the 5 points that part a pass from a perfect score.
FEWEST_QUESTIONS = 20


@dataclass(frozen=True)
class Estimate:
    mean: float
    interval: tuple[float, float] | None
    """A 95% Student's t interval; None for a single run, or too few questions."""
    runs: int
    is_thin: bool = False
    """Whether all its runs together asked fewer than `FEWEST_QUESTIONS`."""


def estimate(values: Sequence[float], *, most: float = 1, questions: int | None = None) -> Estimate:
    """From one value a run. The interval is cut to the possible range, 0 to `most`."""
    mean = float(np.mean(values))
    is_thin = questions is not None and questions < FEWEST_QUESTIONS
    if len(values) < 2 or is_thin:
        return Estimate(mean, None, len(values), is_thin)
    margin = t_quantile(len(values) - 1) * float(np.std(values, ddof=1)) / len(values) ** 0.5
    return Estimate(mean, (max(0.0, mean - margin), min(most, mean + margin)), len(values))


@functools.cache
def t_quantile(degrees_of_freedom: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 0.975))
