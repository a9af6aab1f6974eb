"""Hashes that ignore names and order, by Weisfeiler-Leman colour refinement.

Copies always share a hash. A few things that are no copies do too, which errs on the safe side.
"""

import numpy as np

from sorites.base.hashing import Hashes, scramble, sum_by
from sorites.base.ragged import Ints
from sorites.data.dataset import Dataset

_ROUNDS = 12


def kb_shapes(data: Dataset) -> Hashes:
    """For each KB, a hash that its renamed and shuffled copies share."""
    return _refine(data, to_the_end=False)[0]


def item_shapes(data: Dataset) -> Hashes:
    """For each item, a hash that it shares with every item that some renaming turns it into.

    It depends on the KBs beside it, so compare only sets about the same KBs.
    """
    kbs, hypotheses = _refine(data, to_the_end=True)
    return scramble(kbs[data.kb_index], hypotheses, data.strata)


class _Formulas:
    """Rows about many KBs, with a node for each constant of each KB."""

    def __init__(self, data: Dataset, rows: Ints, kb_index: Ints) -> None:
        self.kinds = data.syntax.kinds_of(rows)
        self.position, role, constant = data.syntax.mentions(rows)
        self.role = np.where(np.isin(self.kinds, data.syntax.symmetric)[self.position], 0, role)
        self.node = kb_index[self.position].astype(np.int64) * len(data.vocabulary) + constant

    def hashes(self, colours: Hashes) -> Hashes:
        slots = scramble(self.role, colours[self.node])
        return scramble(self.kinds, sum_by(self.position, slots, len(self.kinds)))


def _refine(data: Dataset, *, to_the_end: bool) -> tuple[Hashes, Hashes]:
    """The hash of each KB, and that of each hypothesis within its KB."""
    premises = _Formulas(data, data.kbs.values, data.kbs.owners)
    hypotheses = _Formulas(data, data.hypotheses, data.kb_index)
    nodes, numbers = np.unique(np.append(premises.node, hypotheses.node), return_inverse=True)
    premises.node, hypotheses.node = np.split(numbers, [len(premises.node)])
    colours = np.zeros(len(nodes), np.uint64)
    kinds_of_node = 0
    for _ in range(len(nodes) if to_the_end else _ROUNDS):
        hashes = premises.hashes(colours)
        slots = scramble(premises.role, hashes[premises.position])
        colours = sum_by(premises.node, slots, len(nodes))
        if to_the_end:
            before, kinds_of_node = kinds_of_node, len(np.unique(colours))
            if kinds_of_node <= before:
                break
    return sum_by(data.kbs.owners, hashes, len(data.kbs)), hypotheses.hashes(colours)
