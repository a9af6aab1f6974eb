"""The A premises of a generated KB: trees in which a term is included in each of its children."""

from dataclasses import dataclass

import numpy as np

from sorites.base.ragged import Ints

_APART = -1
# How much likelier than another term a leaf is to get the next child. It makes for long chains.
_LEAF_WEIGHT = 4


@dataclass(frozen=True)
class Forest:
    """Terms are numbered from the roots on, so a root's number is that of its tree."""

    inclusions: list[tuple[int, int]]
    root: list[int]
    level: list[int]
    height: list[int]
    """The longest chain that starts at the term."""
    reach: list[int]
    """The longest path that starts at the term, with or against the premises."""
    distances: Ints
    anchors: tuple[int, int]
    """An E premise between these two makes the longest proof exactly as long as was asked."""

    def includes(self, narrow: int, wide: int) -> bool:
        """Whether `all narrow are wide`."""
        return bool(0 <= self.distances[narrow, wide] == self.level[wide] - self.level[narrow])

    def comparable(self, first: int, second: int) -> bool:
        return self.includes(first, second) or self.includes(second, first)


def grow_forest(terms: int, trees: int, depth: int, rng: np.random.Generator) -> Forest | None:
    """Trees of at least two terms, or None if no term is left that may have a child."""
    root, level = np.arange(terms), np.zeros(terms, np.int64)
    reach, is_leaf = np.zeros(terms, np.int64), np.ones(terms, bool)
    distances = np.full((terms, terms), _APART, np.int16)
    np.fill_diagonal(distances, 0)
    inclusions: list[tuple[int, int]] = []

    def chain(parent: int, length: int) -> int:
        for _ in range(length):
            child = trees + len(inclusions)
            inclusions.append((parent, child))
            root[child], level[child], is_leaf[parent] = root[parent], level[parent] + 1, False
            away = distances[parent, :child] + (distances[parent, :child] != _APART)
            distances[child, :child] = distances[:child, child] = away
            reach[:child], reach[child] = np.maximum(reach[:child], away), away.max()
            parent = child
        return parent

    # The longest proof comes first: the three chains of an inference of type 3.
    arms = rng.multinomial(depth - 2, [1 / 3] * 3).tolist()
    anchors = chain(0, arms[0] + 1), chain(1, arms[1] + 1)
    chain(0, arms[2])
    for tree in range(2, trees):
        chain(tree, 1)
    for count in range(trees + len(inclusions), terms):
        allowed = reach[:count] < depth
        for anchor, other in (anchors, anchors[::-1]):
            away = distances[anchor, :count]
            allowed &= (away == _APART) | (away + level[other] < depth)
        sizes = np.bincount(root[:count])[root[:count]]
        weights = np.cumsum(allowed * np.where(is_leaf[:count], _LEAF_WEIGHT, 1) / sizes**2)
        if not weights[-1]:
            return None
        chain(int(np.searchsorted(weights, rng.random() * weights[-1], "right")), 1)

    height = [0] * terms
    for parent, child in reversed(inclusions):
        height[parent] = max(height[parent], height[child] + 1)
    return Forest(
        inclusions, root.tolist(), level.tolist(), height, reach.tolist(), distances, anchors
    )
