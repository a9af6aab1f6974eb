"""Hashes that ignore names and order, by Weisfeiler-Leman colour refinement.

Copies always share a hash. A few things that are no copies do too, which errs on the safe side.
"""

import numpy as np

from sorites.base.hashing import Hashes, scramble, sum_by
from sorites.data.dataset import Dataset

_ROUNDS = 12


def kb_shapes(data: Dataset) -> Hashes:
    """For each KB, a hash that its renamed and shuffled copies share."""
    return _refine(data, to_the_end=False)[0]


def item_shapes(data: Dataset) -> Hashes:
    """For each item, a hash that it shares with every item that some renaming turns it into.

    It depends on the KBs beside it, so compare only sets about the same KBs.
    """
    kbs, ends = _refine(data, to_the_end=True)
    kinds = data.hypotheses[:, 2:]
    turnable = np.isin(kinds, data.grammar.symmetric).any(axis=1)
    ends[turnable] = np.sort(ends[turnable], axis=1)
    return scramble(kbs[data.kb_index], *ends.T, *kinds.T, data.strata)


def _refine(data: Dataset, *, to_the_end: bool) -> tuple[Hashes, Hashes]:
    """The hash of each KB, and the colours of each hypothesis's two constants."""
    rows, owners = data.kbs.values, data.kbs.owners
    turnable = np.isin(rows[:, 2:], data.grammar.symmetric).any(axis=1)
    rows = np.vstack([rows, np.hstack([rows[turnable, 1::-1], rows[turnable, 2:]])])
    owners = np.concatenate([owners, owners[turnable]])
    of_kb = np.concatenate([owners, data.kb_index])[:, None] * len(data.vocabulary)
    nodes, ends = np.unique(of_kb + np.vstack([rows, data.hypotheses])[:, :2], return_inverse=True)
    ends = ends.reshape(-1, 2)
    first, second = ends[: len(rows)].T
    colours = np.zeros(len(nodes), np.uint64)
    kinds_of_node = 0
    for _ in range(len(nodes) if to_the_end else _ROUNDS):
        premises = scramble(colours[first], colours[second], *rows[:, 2:].T)
        colours = scramble(
            sum_by(first, premises, len(nodes)), sum_by(second, premises, len(nodes))
        )
        if to_the_end:
            before, kinds_of_node = kinds_of_node, len(np.unique(colours))
            if kinds_of_node <= before:
                break
    return sum_by(owners, premises, len(data.kbs)), colours[ends[len(rows) :]]
