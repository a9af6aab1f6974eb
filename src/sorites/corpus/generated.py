"""Labelled items from fresh KBs."""

from collections.abc import Sequence

import numpy as np

from sorites.base.ragged import Ragged
from sorites.corpus.dataset import Dataset
from sorites.logic.interface import Labels, Logic, Problems, Recipe


def numbered_names(count: int) -> tuple[str, ...]:
    return tuple(f"X{number}" for number in range(1, count + 1))


def extended(vocabulary: Sequence[str], wanted: Sequence[str]) -> tuple[str, ...]:
    """The vocabulary with a new name for each wanted one, primed where that is taken."""
    names = dict.fromkeys(vocabulary)
    for name in wanted:
        while name in names:
            name += "'"
        names[name] = None
    return tuple(names)


def fresh_items(
    logic: Logic,
    recipe: Recipe,
    vocabulary: Sequence[str],
    per_length: int,
    size: int,
    rng: np.random.Generator,
) -> Dataset:
    """At least `size` items, half of them hard invalid ones, from as many KBs as that takes.

    Each KB gives `per_length` valid items of each length, and takes random names of the
    vocabulary.
    """
    kbs, hypotheses, labels = [], [], []
    total = 0
    while total < size:
        rows = logic.generate(recipe, rng)
        drawn, drawn_labels = logic.sample(rows, per_length, None, True, rng)
        names = rng.permutation(len(vocabulary))
        for formulas in (rows, drawn):
            formulas[:, :2] = names[formulas[:, :2]]
        kbs.append(rows)
        hypotheses.append(drawn)
        labels.append(drawn_labels)
        total += len(drawn)
    kb_index = np.repeat(np.arange(len(kbs)), [len(drawn) for drawn in hypotheses])
    joined = Labels(
        np.concatenate([part.valid for part in labels]),
        np.concatenate([part.lengths for part in labels]),
        Ragged.join([part.proofs for part in labels]),
    )
    problems = Problems(Ragged.of(kbs), kb_index, np.concatenate(hypotheses))
    data = Dataset.labelled(logic.name, vocabulary, problems, joined)
    # Tiny KBs come up more than once, and a repeated item could fall on both sides of a split.
    return data.take(np.sort(np.unique(data.item_hashes, return_index=True)[1]))
