"""New KBs: of the size that was trained on, and larger, deeper ones."""

from collections.abc import Iterator

import numpy as np

from sorites.base.errors import InputError
from sorites.corpus.dataset import Dataset
from sorites.corpus.generated import extended, fresh_items, numbered_names
from sorites.corpus.transforms import shapes
from sorites.logic.interface import Recipe
from sorites.suite.source import Source
from sorites.suite.trial import Condition, Skip, Trial, promise_unseen

_ITEMS = 1000
_PER_LENGTH_AND_KB = 3
# Generators of these shapes derive the number of premises from the number of constants.
_FREE_PREMISES = ("layered", "dag")


def transfer(source: Source) -> Iterator[Trial | Skip]:
    conditions = []
    for name, scale in (("same-size", 1), ("larger", 2)):
        data = _new_items(source, name, scale)
        if isinstance(data, Skip):
            yield data
        else:
            promise_unseen(source.initial, data)
            conditions.append(Condition(name, data))
    if conditions:
        yield source.like_initial(*conditions)


def _new_items(source: Source, name: str, scale: int) -> Dataset | Skip:
    pool = source.pool
    rows = pool.kbs[0]
    constants = scale * len(np.unique(rows[:, :2]))
    depth = scale * int(pool.lengths.max())
    vocabulary = extended(pool.vocabulary, numbered_names(constants)[len(pool.vocabulary) :])
    reason = "every new KB of this size is a copy of a training KB"
    for shape in source.shapes:
        premises = scale * len(rows) if shape in _FREE_PREMISES else None
        recipe = Recipe(shape, constants, premises, depth)
        rng = source.stream(f"transfer {name}")
        try:
            data = fresh_items(source.logic, recipe, vocabulary, _PER_LENGTH_AND_KB, _ITEMS, rng)
        except InputError as error:
            reason = f"no such KB can be generated. {error}"
            continue
        is_copy = np.isin(shapes(data.kbs), shapes(pool.kbs))
        if not is_copy.all():
            return source.limit(data.take(~is_copy[data.kb_index]), f"transfer {name}")
    return Skip(reason, name)
