"""The held-out items again, under other names or with the premises in another order."""

from collections.abc import Callable, Iterator

import numpy as np

from sorites.data.dataset import Dataset
from sorites.data.transforms import renamed, reordered
from sorites.logic.verdict import Verdict
from sorites.suite.initial import NOTHING_HELD_OUT
from sorites.suite.source import Source
from sorites.suite.trial import Condition, Skip, Trial, promise, promise_unseen

Transform = Callable[[Dataset, np.random.Generator], Dataset]

_REPEATS = 3
_TRIES = 20


def rename(source: Source) -> Iterator[Trial | Skip]:
    if source.design.paper:
        # The paper asks every hypothesis, trained on or not, under one permutation.
        yield _trial(source, source.pool, renamed, "permutation", 1)
    else:
        promise_unseen(source.initial, source.held_out)
        yield _trial(source, source.held_out, renamed, "permutation", _REPEATS)


def reorder(source: Source) -> Iterator[Trial | Skip]:
    promise_unseen(source.initial, source.held_out)
    yield _trial(source, source.held_out, reordered, "shuffle", _REPEATS)


def _trial(
    source: Source, items: Dataset, transform: Transform, kind: str, repeats: int
) -> Trial | Skip:
    if not len(items):
        return NOTHING_HELD_OUT
    if not items.valid.any():
        return Skip(NOTHING_HELD_OUT.reason, f"{kind}-1")
    conditions = []
    for number in range(1, repeats + 1):
        name = f"{kind}-{number}"
        rng = source.stream(name)
        attempts = (transform(items, rng) for _ in range(_TRIES))
        changed = (a for a in attempts if (a.kb_hashes != items.kb_hashes).any())
        pair = next(filter(None, (_unseen(source, data, items) for data in changed)), None)
        if pair is None:
            return Skip(f"no {kind} makes new questions of so small a KB")
        data, unchanged = pair
        right = data.grade(data.proofs).verdicts == Verdict.CORRECT.code
        promise(right.all(), f"a {kind} keeps every answer")
        conditions.append(Condition(name, data, (unchanged,)))
    return source.like_initial(*conditions)


def _unseen(source: Source, data: Dataset, items: Dataset) -> tuple[Dataset, Dataset] | None:
    """Both without the items that became training items, as they can where a KB is symmetric."""
    new = ~np.isin(data.item_hashes, source.initial.seen.item_hashes)
    if new.all() or source.design.paper:
        return data, items
    return (data.take(new), items.take(new)) if new.mean() > 0.5 else None
