"""Means with intervals over seeds and KBs. Items are far from independent, so never over items."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Estimate:
    mean: float
    interval: tuple[float, float] | None
    """A 95% Student's t interval; None for a single run."""
    runs: int


def estimate(values: Sequence[float], *, most: float = 1) -> Estimate:
    """From one value a run. The interval is cut to the possible range, 0 to `most`."""
    mean = float(np.mean(values))
    if len(values) < 2:
        return Estimate(mean, None, 1)
    margin = _t_quantile(len(values) - 1) * float(np.std(values, ddof=1)) / len(values) ** 0.5
    return Estimate(mean, (max(0.0, mean - margin), min(most, mean + margin)), len(values))


@functools.cache
def _t_quantile(degrees_of_freedom: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 0.975))
