"""A knowledge base of facts and rules."""

from functools import cached_property

import numpy as np

from sorites.logic.horn import checker, prover
from sorites.logic.horn.syntax import CONCLUSION, Clause, quote
from sorites.logic.kb import KnowledgeBase, Proof, Stats
from sorites.logic.syntax import NO_NAME, Formula, Row
from sorites.logic.verdict import Verdict


class HornKB(KnowledgeBase):
    """No premise repeats, and no rule has its conclusion among its conditions."""

    logic = "horn"

    def prove(self, hypothesis: str | Formula) -> Proof | None:
        goal, supports = self._goal(hypothesis)[CONCLUSION], self._derivation.supports
        if supports[goal] == prover.UNDERIVED:
            return None
        positions = prover.proof_of(self.rows, supports, goal)
        premises = tuple(self._clause(self.rows[position].tolist()) for position in positions)
        return Proof(premises, tuple(positions.tolist()), steps=tuple(map(_step, premises)))

    def stats(self) -> Stats:
        from sorites.logic.horn.structure import census

        return census(self.rows, len(self.constants))

    def _verdict(self, goal: Row, answer: set[Row]) -> Verdict:
        cited = np.array(list(answer), np.int32).reshape(-1, self.syntax.width)
        alike = self.rows[np.isin(self.rows[:, CONCLUSION], cited[:, CONCLUSION])]
        if not answer.issubset(map(tuple, self.syntax.canonical(alike).tolist())):
            return Verdict.INVENTED
        return checker.verdict(self.rows, len(self.constants), goal[CONCLUSION], cited)

    def _clause(self, row: list[int]) -> Clause:
        *conditions, conclusion = (self.constants[atom] for atom in row if atom != NO_NAME)
        return Clause(tuple(conditions), conclusion)

    @cached_property
    def _derivation(self) -> prover.Derivation:
        return prover.derive(self.rows, len(self.constants))


KB = HornKB


def _step(premise: Clause) -> str:
    reasons = " and ".join(map(quote, premise.conditions))
    return f"{quote(premise.conclusion)} {f'follows from {reasons}' if reasons else 'is a fact'}."
