"""Add E, I and O premises to a forest, so that it stays consistent and non-redundant.

Each negative inference proves a block of hypotheses: `some b are not c`, for every `b` that
includes one term and every `c` that is included in another. Two such blocks overlap exactly
when their first terms are comparable and their second terms share a tree. The KB is
inconsistent exactly when a block's first term is included in its second.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from sorites.logic.syllogistic.forest import Forest
from sorites.logic.syllogistic.syntax import E, I, O, Row


class _Block(NamedTuple):
    subject: int
    predicate: int
    longest: int
    """The length of its longest proof."""


class Links:
    def __init__(self, forest: Forest, depth: int) -> None:
        self.forest, self.depth = forest, depth
        self.rows: list[Row] = []
        # By kind and by the tree of the first term; each premise is here both ways round.
        self._pairs: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
        self._subjects: dict[int, list[int]] = defaultdict(list)

    def add(self, first: int, second: int, kind: int) -> bool:
        """Add the premise unless it brings a clash, a second proof or too long a proof."""
        forest, root = self.forest, self.forest.root
        if kind != O and root[first] == root[second]:
            return False
        if kind == I and not self._overlap_is_new(first, second):
            return False
        blocks = list(self._blocks(first, second, kind))
        for n, (subject, predicate, longest) in enumerate(blocks):
            rivals = self._subjects[root[predicate]] + [
                other.subject for other in blocks[:n] if root[other.predicate] == root[predicate]
            ]
            if (
                longest > self.depth
                or forest.includes(subject, predicate)
                or any(root[r] == root[subject] and forest.comparable(subject, r) for r in rivals)
            ):
                return False
        for block in blocks:
            self._subjects[root[block.predicate]].append(block.subject)
        self._pairs[kind, root[first]].append((first, second))
        self._pairs[kind, root[second]].append((second, first))
        self.rows.append((first, second, kind))
        return True

    def _overlap_is_new(self, first: int, second: int) -> bool:
        forest = self.forest
        return forest.height[first] + forest.height[second] <= self.depth and not any(
            forest.comparable(second, b) and forest.comparable(first, a)
            for a, b in self._pairs[I, forest.root[first]]
        )

    def _blocks(self, first: int, second: int, kind: int) -> Iterator[_Block]:
        forest = self.forest
        if kind == O:
            yield _Block(first, second, forest.height[first] + forest.level[second])
            return
        for near, far in ((first, second), (second, first)):
            if kind == E:
                yield _Block(forest.root[near], far, forest.reach[near] + forest.level[far])
            # Type 5: an I premise, a chain from one of its terms, and an E premise at the end.
            for pair in self._pairs[I if kind == E else E, forest.root[near]]:
                overlap, exclusion = (pair, (near, far)) if kind == E else ((near, far), pair)
                if forest.includes(overlap[0], exclusion[0]):
                    between = forest.level[exclusion[0]] - forest.level[overlap[0]]
                    ends = forest.height[overlap[1]] + forest.level[exclusion[1]]
                    yield _Block(overlap[1], exclusion[1], between + ends)
