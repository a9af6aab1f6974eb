"""Is the answer for a whole proof the union of the model's own answers for its two parts?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sorites.data.dataset import Dataset
from sorites.suite.source import Source
from sorites.suite.trial import Condition, Skip, Trial, promise, promise_unseen


def localism(source: Source) -> Iterator[Trial | Skip]:
    items = source.held_out
    unique = source.logic.has_one_proof(items.problems, items.proofs)
    items, rng = items.take(unique), source.stream("localism")
    cuts = [
        source.logic.halves(items.kbs[kb][proof], hypothesis, rng)
        for kb, proof, hypothesis in zip(
            items.kb_index, items.proofs, items.hypotheses, strict=True
        )
    ]
    items = items.take(np.array([cut is not None for cut in cuts], dtype=bool))
    if not len(items):
        yield Skip("no held-out hypothesis has a unique proof of two or more steps")
        return
    halves = np.array([cut for cut in cuts if cut is not None])
    parts = tuple(
        Dataset.labelled(items.logic, items.vocabulary, replace(items.problems, hypotheses=half))
        for half in halves.swapaxes(0, 1)
    )
    trial = source.like_initial(Condition("whole-and-parts", items, parts))

    promise_unseen(trial, items)
    for whole, first, second in zip(items.proofs, parts[0].proofs, parts[1].proofs, strict=True):
        promise(set(whole) == {*first, *second}, "the two parts make up the whole proof")
    yield trial
