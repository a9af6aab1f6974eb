"""Datalog behind the interface that every logic shares."""

from functools import cached_property

from sorites.base.arrays import Ints
from sorites.logic.datalog.checker import Checker
from sorites.logic.interface import KnowledgeBase, Logic, Proof, Verdict
from sorites.logic.syntax import Formula, Row


class DatalogKB(KnowledgeBase):
    logic = "datalog"

    def prove(self, hypothesis: str | Formula) -> Proof | None:
        raise NotImplementedError

    def verdict(self, goal: Row, answer: Ints) -> Verdict:
        return self.checker.verdict(goal, answer)

    @cached_property
    def checker(self) -> Checker:
        return Checker(self.rows)


class DatalogLogic(Logic):
    name = DatalogKB.logic
    rests_on_facts = True


KB, LOGIC = DatalogKB, DatalogLogic()
