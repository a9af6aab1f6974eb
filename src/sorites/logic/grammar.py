"""How each logic reads in words. It imports no prover, so prompts and models may use it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sorites.base.ragged import Ints


@dataclass(frozen=True)
class Grammar:
    """A row's third column, where it has one, is its kind of formula. Otherwise that is 0."""

    forms: Mapping[str, tuple[str, ...]]
    """For each way of writing, a template for each kind. The first way is the usual one."""
    rules: str
    """What a reader must be told of the meaning of the formulas."""
    symmetric: tuple[int, ...] = ()
    """The kinds that say the same when their two constants change places."""

    def canonical(self, rows: Ints) -> Ints:
        """One spelling for each formula: a symmetric one has its lower constant first."""
        if not self.symmetric or not len(rows):
            return rows
        result, turnable = rows.copy(), np.isin(rows[:, 2], self.symmetric)
        result[turnable, :2] = np.sort(rows[turnable, :2], axis=1)
        return result


GRAMMARS = {
    "implication": Grammar(
        forms={
            "symbols": ("{0} -> {1}",),
            "if-then": ("if {0} then {1}",),
            "all-are": ("all {0} are {1}",),
        },
        rules="Premises can be chained, but only in the direction in which they are written.",
    ),
    "syllogistic": Grammar(
        forms={
            "all-are": (
                "all {0} are {1}",
                "no {0} are {1}",
                "some {0} are {1}",
                "some {0} are not {1}",
            )
        },
        rules="Every term names a set that is not empty.",
        symmetric=(1, 2),
    ),
}
