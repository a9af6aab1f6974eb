"""Sharing out a sample among the antecedents that can supply it."""

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Floats, Ints
from sorites.logic.implication.compiled import Dice, below, shuffle_front

_FRACTIONS = 1 << 30


@kernel()
def quotas(groups: Ints, supplies: Ints, chances: Floats, each: int, dice: Dice) -> Ints:
    """How many to take of each supply, so that each group gives `each`, or all that it has.

    A supply that had a chance of 1/10 of being surveyed stands for 10 like it. Shares are rounded
    at random, so that every hypothesis of a group is as likely to be drawn as any other.
    """
    count = 0
    for index in range(len(groups)):
        count = max(count, groups[index] + 1)
    supply_left, weight_left = np.zeros(count, np.int64), np.zeros(count, np.float64)
    order, taken = np.empty(len(groups), np.int32), np.empty(len(groups), np.int32)
    for index in range(len(groups)):
        supply_left[groups[index]] += supplies[index]
        weight_left[groups[index]] += supplies[index] / chances[index]
        order[index] = index
    wanted = np.empty(count, np.int64)
    for index in range(count):
        wanted[index] = min(each, supply_left[index])
    shuffle_front(dice, order, len(order))
    for turn in range(len(order)):
        index = order[turn]
        group, weight = groups[index], supplies[index] / chances[index]
        share = wanted[group] * weight / max(weight, weight_left[group], 1.0)
        supply_left[group] -= supplies[index]
        weight_left[group] -= weight
        quota = int(share + below(dice, _FRACTIONS) / _FRACTIONS)
        quota = max(quota, wanted[group] - supply_left[group])
        taken[index] = min(quota, supplies[index], wanted[group])
        wanted[group] -= taken[index]
    return taken
