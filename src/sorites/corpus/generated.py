"""Labelled items that are drawn rather than listed: from a large KB, or from fresh ones."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from sorites.base.ragged import Ragged
from sorites.base.seeds import stream
from sorites.corpus.dataset import Dataset
from sorites.corpus.names import numbered_names
from sorites.logic.interface import Labels, Logic, Problems, Recipe
from sorites.logic.kb import KnowledgeBase
from sorites.logic.registry import DEFAULT_LOGIC, get_logic


def generated_kb(recipe: Recipe, seed: int, logic_name: str = DEFAULT_LOGIC) -> KnowledgeBase:
    logic = get_logic(logic_name)
    rows = logic.generate(recipe, stream(seed, "generate"))
    return logic.kb(numbered_names(int(rows[:, :2].max()) + 1), rows)


def balanced_items(kb: KnowledgeBase, size: int, rng: np.random.Generator) -> Dataset:
    """About `size` items: valid ones, as even in length as they come, and as many hard invalid."""
    counts = np.array(list(kb.stats().lengths.values()))
    # The least quota at which the common lengths make up for the rare ones.
    quotas = range(1, int(counts.max()) + 1)
    enough = bisect_left(quotas, size // 2, key=lambda quota: np.minimum(counts, quota).sum())
    hypotheses, labels = get_logic(kb.logic).sample(kb.rows, enough + 1, None, True, rng)
    return Dataset.labelled(kb.logic, kb.constants, Problems.about(kb.rows, hypotheses), labels)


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
    types = [part.types for part in labels if part.types is not None]
    joined = Labels(
        np.concatenate([part.valid for part in labels]),
        np.concatenate([part.lengths for part in labels]),
        Ragged.join([part.proofs for part in labels]),
        np.concatenate(types) if types else None,
    )
    problems = Problems(Ragged.of(kbs), kb_index, np.concatenate(hypotheses))
    data = Dataset.labelled(logic.name, vocabulary, problems, joined)
    return distinct(data, rng)  # tiny KBs come up more than once


def distinct(data: Dataset, rng: np.random.Generator) -> Dataset:
    """One of each group of items that say the same, which a split could otherwise part."""
    order = rng.permutation(len(data))
    return data.take(np.sort(order[np.unique(data.item_hashes[order], return_index=True)[1]]))
