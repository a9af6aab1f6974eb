"""Datalog behind the interface that every logic shares."""

from functools import cached_property

import numpy as np

from sorites.base.arrays import Ints
from sorites.base.errors import InputError, counted, excerpt
from sorites.logic.datalog import prover
from sorites.logic.datalog.checker import Checker
from sorites.logic.datalog.syntax import ATOM, SIGNS, SYNTAX
from sorites.logic.interface import Inference, KnowledgeBase, Logic, Proof, Verdict
from sorites.logic.rules import Atom
from sorites.logic.syntax import NO_NAME, Formula, Row


class DatalogKB(KnowledgeBase):
    logic = "datalog"

    def prove(self, hypothesis: str | Formula) -> Proof | None:
        goal = self._goal(hypothesis)
        self.require_consistent()
        return self._proof(goal)

    def derivation(self, atom: str | Formula) -> Proof | None:
        """As `prove`, but the KB may contradict itself, and may lack the atom's names."""
        SYNTAX.require_hypothesis(statement := SYNTAX.parse(str(atom)))
        return self._proof(SYNTAX.row(statement, self._find))

    @cached_property
    def contradiction(self) -> Atom | None:
        """An atom that follows with both signs, if there is one."""
        row = self._closure.contradiction
        return None if row is None else self._atom(row)

    def require_consistent(self) -> None:
        if (atom := self.contradiction) is not None:
            raise InputError(
                f"The knowledge base contradicts itself: both {excerpt(str(atom))} and "
                f"{excerpt(str(atom.opposite))} follow. Remove a premise behind one of them."
            )

    def verdict(self, goal: Row, answer: Ints) -> Verdict:
        return self.checker.verdict(goal, answer)

    @cached_property
    def checker(self) -> Checker:
        return Checker(self.rows)

    @cached_property
    def _closure(self) -> prover.Closure:
        return prover.Closure(self.rows)

    def _goal(self, hypothesis: str | Formula) -> Row:
        goal = super()._goal(hypothesis)
        atoms = self.rows[:, :SIGNS].reshape(len(self), SIGNS // ATOM, ATOM)
        usual = np.unique((atoms[atoms[..., 0] == goal[0]][:, 1:] != NO_NAME).sum(axis=1)).tolist()
        atom = self._atom(np.array(goal))
        if usual and len(atom.arguments) not in usual:
            example = Atom(atom.predicate, tuple("abcd"[: usual[0]]), atom.is_negated)
            raise InputError(
                f"{excerpt(str(atom))} has {counted(len(atom.arguments), 'argument')}, but in the "
                f"knowledge base {excerpt(atom.predicate)} has {' or '.join(map(str, usual))}. "
                f"Write it like {excerpt(str(example))}."
            )
        return goal

    def _atom(self, row: Ints) -> Atom:
        predicate, *arguments = (self.constants[n] for n in row[:ATOM].tolist() if n != NO_NAME)
        return Atom(predicate, tuple(arguments), bool(row[SIGNS]))

    def _proof(self, goal: Row) -> Proof | None:
        length, steps = self._closure.proof(np.array(goal))
        positions = dict.fromkeys(p for step in steps for p in (*step.facts, step.rule))
        premises = {
            p: SYNTAX.premise(SYNTAX.statement(self.rows[p].tolist(), self.constants.__getitem__))
            for p in positions
        }
        inferences = tuple(
            Inference(self._atom(atom), premises[rule], rule, tuple(map(self._atom, conditions)))
            for atom, rule, conditions, _ in steps
        )
        proof = Proof(
            tuple(premises.values()),
            tuple(premises),
            length=length,
            steps=tuple(map(_in_words, inferences)),
            derived=tuple(inference.conclusion for inference in inferences),
            inferences=inferences,
        )
        return proof if steps else None


class DatalogLogic(Logic):
    name = DatalogKB.logic
    rests_on_facts = True

    label = staticmethod(prover.label)


KB, LOGIC = DatalogKB, DatalogLogic()


def _in_words(step: Inference) -> str:
    reasons = " and ".join(map(str, step.conditions))
    return f"{step.conclusion} {f'follows from {reasons}' if reasons else 'is a fact'}."
