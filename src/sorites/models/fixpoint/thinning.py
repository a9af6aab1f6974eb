"""From the marked premises, which may hold several proofs, to one answer."""

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Ints
from sorites.models.fixpoint.packed import Gates, Graph, graph_of, marks, renumbered


def answer(gates: Gates, graph: Graph, hypothesis: Ints) -> Ints:
    """The marked premises, less each one without which the network still marks something."""
    marked = np.flatnonzero(marks(gates, graph, hypothesis))
    if len(marked) < 2:
        return marked
    # Thinning takes many passes, so they should not pay for the constants of the whole KB.
    few, hypotheses, mentioned = renumbered(graph.premises[marked], hypothesis)
    return marked[_thinned(gates, few, hypotheses[0], len(mentioned))]


@kernel()
def _thinned(gates: Gates, premises: Ints, hypothesis: Ints, constants: int) -> Ints:
    """Try each premise in turn. One that was needed stays needed among fewer.

    After a drop, twice as many are tried at once, or else many marks would mean many passes.
    """
    kept = np.arange(len(premises))
    others, rows = np.empty_like(kept), np.empty_like(premises)
    size, needed, block = len(kept), 0, 1
    while needed < size:
        count = 0
        for place in range(size):
            if not needed <= place < needed + block:
                p = others[count] = kept[place]
                for column in range(premises.shape[1]):
                    rows[count, column] = premises[p, column]
                count += 1
        marked = marks(gates, graph_of(rows[:count], constants), hypothesis)
        if marked.any():
            size = 0
            for place in range(count):
                if marked[place]:
                    kept[size] = others[place]
                    size += 1
            needed = marked[:needed].sum()
            block *= 2
        elif block > 1:
            block //= 2
        else:
            needed += 1
    return kept[:size]
