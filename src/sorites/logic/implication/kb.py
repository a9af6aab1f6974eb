"""A knowledge base of implications."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from sorites.base.errors import InputError, excerpt
from sorites.base.ragged import Ints
from sorites.logic.implication import checker
from sorites.logic.implication.formula import Implication, parse_implication
from sorites.logic.implication.graph import Adjacency, adjacency
from sorites.logic.implication.prover import shortest_proof
from sorites.logic.kb import Formula, KnowledgeBase, Proof, Stats
from sorites.logic.verdict import Verdict


class ImplicationKB(KnowledgeBase):
    """Each row is (antecedent, consequent). No row repeats, and none is a self-loop."""

    logic = "implication"

    def formula(self, row: Ints) -> Implication:
        return Implication(self.constants[row[0]], self.constants[row[1]])

    def hypothesis_row(self, hypothesis: str | Formula) -> Ints:
        return np.array(self._hypothesis(hypothesis), np.int32)

    def prove(self, hypothesis: str | Formula) -> Proof | None:
        positions = shortest_proof(self.rows, self._graph, *self._hypothesis(hypothesis))
        if not positions:
            return None
        return Proof(tuple(self.formula(self.rows[p]) for p in positions), tuple(positions))

    def check(self, hypothesis: str | Formula, premises: Iterable[str | Formula]) -> Verdict:
        goal = self._hypothesis(hypothesis)
        answer = set()
        for premise in [premises] if isinstance(premises, str) else premises:
            formula = _implication(premise)
            a, b = self._find(formula.antecedent), self._find(formula.consequent)
            answer.add((-1 if a is None else a, -1 if b is None else b))
        return checker.verdict(self._pairs, goal, answer)

    def stats(self) -> Stats:
        from sorites.logic.implication.census import census

        return census(self.rows, len(self.constants))

    @cached_property
    def _graph(self) -> Adjacency:
        return adjacency(self.rows, len(self.constants))

    @cached_property
    def _pairs(self) -> set[checker.Pair]:
        return set(zip(self.rows[:, 0].tolist(), self.rows[:, 1].tolist(), strict=True))

    def _hypothesis(self, hypothesis: str | Formula) -> checker.Pair:
        formula = _implication(hypothesis)
        pair = self._number(formula.antecedent), self._number(formula.consequent)
        if pair[0] == pair[1]:
            raise InputError(
                f"{excerpt(str(formula))} names one constant twice. "
                "A hypothesis needs two different constants."
            )
        return pair


def _implication(formula: str | Formula) -> Implication:
    return formula if isinstance(formula, Implication) else parse_implication(str(formula))
