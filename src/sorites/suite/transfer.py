"""New KBs: of the size that was trained on, larger and deeper ones, and any that are named."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sorites.base.errors import InputError
from sorites.data.dataset import Dataset
from sorites.data.generated import balanced_items, fresh_items
from sorites.data.isomorphism import kb_shapes
from sorites.data.names import names_of, numbered_names
from sorites.data.splits import evenly_spaced
from sorites.logic.dials import Dials
from sorites.logic.interface import Recipe
from sorites.logic.kb import KnowledgeBase
from sorites.suite.source import Source, Target
from sorites.suite.trial import Condition, Skip, Trial, promise_unseen
from sorites.suite.twins import draw_twins

SCALES = {"same-size": 1, "larger": 2}
_ITEMS = 1000
_PER_LENGTH_AND_KB = 3
_MOST_LENGTHS = 40


def transfer(source: Source) -> Iterator[Trial | Skip]:
    targets = {name: source.scaled(scale) for name, scale in SCALES.items()}
    targets |= {name: [target] for name, target in source.design.transfer_to}
    if not any(targets.values()):
        yield Skip("no more KBs like these can be made; name one with --transfer-to")
    # Each condition's vocabulary extends the last, so that a constant keeps its number in all.
    vocabulary = source.pool.vocabulary
    conditions = []
    for name, choices in targets.items():
        if not choices:
            continue
        data = _first_possible(source, name, choices, vocabulary)
        if isinstance(data, Skip):
            yield data
        else:
            vocabulary = data.vocabulary
            dials = choices[0] if isinstance(choices[0], Dials) else None
            promise_unseen(source.initial, data)
            conditions.append(Condition(name, data, dials=dials))
    if conditions:
        yield source.like_initial(*conditions)


def _first_possible(
    source: Source, name: str, choices: list[Target], vocabulary: tuple[str, ...]
) -> Dataset | Skip:
    reason = "each such KB is a copy of a training KB"
    for choice in choices:
        if isinstance(choice, Dials):
            lengths = evenly_spaced(
                np.array(choice.lengths), min(len(choice.lengths), _MOST_LENGTHS)
            )
            dials = replace(choice, length=lengths.tolist())
            return draw_twins(source, dials, vocabulary, f"transfer {name}")
        try:
            if isinstance(choice, Recipe) and _gives_one_copy(source, choice, f"transfer {name}"):
                continue
            data = _items(source, choice, vocabulary, source.stream(f"transfer {name}"))
        except InputError as error:
            reason = f"its items cannot be made. {error}"
            continue
        is_copy = np.isin(kb_shapes(data), kb_shapes(source.pool))
        if not is_copy.all():
            new = _at_few_lengths(data.take(~is_copy[data.kb_index]), source.stream(f"thin {name}"))
            return source.limit(new, f"transfer {name}")
    return Skip(reason, name)


def _gives_one_copy(source: Source, recipe: Recipe, purpose: str) -> bool:
    """So deep a KB supplies every item by itself, at a cost that a copy is not worth."""
    if (recipe.depth or 0) < _ITEMS:
        return False
    rng = source.stream(purpose)
    _, rows = (source.logic.generate(recipe, rng) for _ in range(2))  # as `_items` draws them
    names = numbered_names(int(source.logic.syntax.names(rows).max()) + 1)
    kb = Dataset.about(source.logic.kb(names, rows), rows[:1])
    return bool(np.isin(kb_shapes(kb), kb_shapes(source.pool)).all())


def _at_few_lengths(data: Dataset, rng: np.random.Generator) -> Dataset:
    """Of a very deep KB, evenly spaced lengths up to the longest, and as many invalid items."""
    lengths = np.unique(data.lengths[data.valid])
    if len(lengths) <= _MOST_LENGTHS:
        return data
    kept = data.valid & np.isin(data.lengths, evenly_spaced(lengths, _MOST_LENGTHS))
    kept[rng.permutation(np.flatnonzero(~data.valid))[: kept.sum()]] = True
    return data.take(kept)


def _items(
    source: Source,
    target: KnowledgeBase | Recipe,
    vocabulary: tuple[str, ...],
    rng: np.random.Generator,
) -> Dataset:
    if isinstance(target, KnowledgeBase):
        names = names_of(target, source.design.names, source.seed)
        items = balanced_items(target, 2 * _ITEMS, rng, _MOST_LENGTHS)
        return replace(items, vocabulary=names).under(vocabulary)
    constants = int(source.logic.syntax.names(source.logic.generate(target, rng)).max()) + 1
    vocabulary = source.more_names(vocabulary, constants)
    return fresh_items(source.logic, target, vocabulary, _PER_LENGTH_AND_KB, _ITEMS, rng)
