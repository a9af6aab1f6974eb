"""A knowledge base of implications."""

from functools import cached_property
from typing import Any

from sorites.logic.implication import checker
from sorites.logic.implication.graph import Adjacency, adjacency
from sorites.logic.implication.prover import shortest_proof
from sorites.logic.kb import KnowledgeBase, Proof, Stats
from sorites.logic.syntax import Formula
from sorites.logic.verdict import Verdict


class ImplicationKB(KnowledgeBase):
    """No row repeats, and none is a self-loop."""

    logic = "implication"

    def prove(self, hypothesis: str | Formula) -> Proof | None:
        positions = shortest_proof(self.rows, self._graph, *self._goal(hypothesis))
        if not positions:
            return None
        return Proof(tuple(self.formula(self.rows[p]) for p in positions), tuple(positions))

    def stats(self) -> Stats:
        from sorites.logic.implication.census import census

        return census(self.rows, len(self.constants))

    def _verdict(self, goal: Any, answer: set[Any]) -> Verdict:
        return checker.verdict(self._pairs, goal, answer)

    @cached_property
    def _graph(self) -> Adjacency:
        return adjacency(self.rows, len(self.constants))

    @cached_property
    def _pairs(self) -> set[checker.Pair]:
        return set(zip(self.rows[:, 0].tolist(), self.rows[:, 1].tolist(), strict=True))


KB = ImplicationKB
