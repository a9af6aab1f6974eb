"""Features of a question that take no reasoning, and how well each predicts validity."""

import re

import numpy as np

from sorites.base.hashing import scramble
from sorites.base.ragged import Bools, Floats, Ints
from sorites.data.dataset import Dataset
from sorites.logic.interface import get_logic
from sorites.logic.syntax import NO_NAME

_BINS = 8
_PROPERTIES = ("out", "in", "position", "depth")


def surface_features(data: Dataset) -> dict[str, Floats]:
    """For each feature, an array with a row an item and a column for each of its parts."""
    names = data.syntax.names(data.hypotheses)
    ends = names[:, (names != NO_NAME).any(axis=0)]
    of = dict(zip(_PROPERTIES, _constant_properties(data, ends), strict=True))
    features = {
        "kind of formula": data.hypotheses[:, data.syntax.slots :].astype(float),
        "order of names": np.sign(np.diff(_name_ranks(data.vocabulary)[ends])),
        "order in the vocabulary": np.sign(np.diff(ends)),
        "degrees": np.hstack([of["out"], of["in"]]),
        "mention counts": of["out"] + of["in"],
        "premise positions": of["position"],
        "difference in premise position": np.diff(of["position"]),
        "depths": of["depth"],
        "difference in depth": np.diff(of["depth"]),
    }
    if ends.shape[1] == 1:  # the question rests on facts, and its name has none to be compared with
        is_fact = (data.syntax.names(data.kbs.values)[:, :-1] == NO_NAME).all(axis=1)
        facts = np.bincount(data.kbs.owners, is_fact, len(data.kbs))
        features |= {
            "place in the vocabulary": ends,
            "number of facts": facts[data.kb_index, None],
            "number of rules": (data.kbs.sizes - facts)[data.kb_index, None],
        }
    return {name: parts for name, parts in features.items() if parts.shape[1]}


def balanced_accuracy(known: Floats, known_valid: Bools, new: Floats, new_valid: Bools) -> float:
    """Vote on validity within each group of like values, and score the votes on new items.

    Both classes weigh the same, so guessing scores one half.
    """
    both = np.vstack([known, new])
    binned = [_bins(known[:, part], both[:, part]) for part in range(both.shape[1])]
    _, groups = np.unique(scramble(*binned), return_inverse=True)
    weights = np.where(known_valid, 1 / known_valid.sum(), -1 / (~known_valid).sum())
    votes = np.bincount(groups[: len(known)], weights, minlength=groups.max() + 1)
    guesses = votes[groups[len(known) :]] > 0
    return float(guesses[new_valid].mean() + (~guesses[~new_valid]).mean()) / 2


def _bins(known: Floats, values: Floats) -> Ints:
    """Small whole numbers stand for themselves; other values go by quantile."""
    edges = np.unique(known)
    if len(edges) > 4 * _BINS:
        edges = np.quantile(known, np.linspace(0, 1, _BINS + 1)[1:-1])
    return np.searchsorted(edges, values)


def _name_ranks(vocabulary: tuple[str, ...]) -> Ints:
    """Ranks in natural order, where X9 comes before X10."""

    def key(number: int) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(30), vocabulary[number])

    return np.argsort(sorted(range(len(vocabulary)), key=key))


def _constant_properties(data: Dataset, ends: Ints) -> Floats:
    """Shape (properties, items, ends): those of each hypothesis's constants."""
    logic, constants = get_logic(data.logic), len(data.vocabulary)
    properties = np.zeros((len(_PROPERTIES), *ends.shape))
    for rows, shuffled in data.questions().by_kb():
        items = data.asking_order[shuffled]
        places, roles, named = data.syntax.mentions(rows)
        leaving, arriving = (np.bincount(named[roles == r], minlength=constants) for r in (0, 1))
        position = np.bincount(named, places / len(rows), constants)
        position = position / np.maximum(leaving + arriving, 1)
        by_constant = np.stack([leaving, arriving, position, logic.depths(rows, constants)])
        properties[:, items] = by_constant[:, ends[items]]
    return properties
