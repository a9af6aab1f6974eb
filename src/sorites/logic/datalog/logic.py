"""Datalog behind the interface that every logic shares."""

from functools import cached_property, lru_cache

import numpy as np

from sorites.base.arrays import Ints, Ragged
from sorites.base.errors import InputError, counted, excerpt
from sorites.logic.datalog import prover, sampling
from sorites.logic.datalog.checker import Checker
from sorites.logic.datalog.syntax import ATOM, SIGNS, SYNTAX
from sorites.logic.graph import cycle_constants
from sorites.logic.interface import (
    Inference,
    KnowledgeBase,
    Logic,
    Problems,
    Proof,
    Stats,
    Verdict,
    WrongStep,
    WrongSteps,
)
from sorites.logic.rules import Atom
from sorites.logic.syntax import NO_NAME, Formula, Row


class DatalogKB(KnowledgeBase):
    logic = "datalog"
    _nouns = ("predicate", "entity")

    def prove(self, hypothesis: str | Formula) -> Proof | None:
        goal = self._goal(hypothesis)
        self.require_consistent()
        length, steps = self._closure.proof(np.array(goal))
        if not steps:
            return None
        positions = dict.fromkeys(p for step in steps for p in (*step.facts, step.rule))
        premises = {
            p: SYNTAX.premise(SYNTAX.statement(self.rows[p].tolist(), self.constants.__getitem__))
            for p in positions
        }
        inferences = tuple(
            Inference(self._atom(atom), premises[rule], rule, tuple(map(self._atom, conditions)))
            for atom, rule, conditions, _ in steps
        )
        return Proof(
            tuple(premises.values()),
            tuple(premises),
            length=length,
            steps=tuple(map(_in_words, inferences)),
            derived=tuple(inference.conclusion for inference in inferences),
            inferences=inferences,
        )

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

    def first_wrong_step(self, hypothesis: str, steps: list[str]) -> tuple[WrongStep, int] | None:
        """What is wrong with a derivation, and at which step from 0."""
        rows = [SYNTAX.row(SYNTAX.parse(step), self._find) for step in steps]
        return self.checker.first_wrong_step(self._goal(hypothesis), np.array(rows, np.int32))

    def verdict(self, goal: Row, answer: Ints) -> Verdict:
        return self.checker.verdict(goal, answer)

    def refutes(self, goal: Row, reached: Ints) -> bool:
        return self.checker.refutes(goal, reached)

    def stats(self) -> Stats:
        self.require_consistent()
        signature, depths = self._signature, self._closure.depths
        relations, is_head = signature.relations, signature.places == 0
        links = np.column_stack([relations, relations[is_head][signature.positions]])[~is_head]
        cyclic = (links[:, 0] == links[:, 1]).any() or len(
            cycle_constants(links.astype(np.int32), len(signature.sizes))
        )
        lengths = dict(enumerate(np.bincount(depths).tolist()))
        counts = len(self.constants), len(self), len(depths), sum(signature.sizes) - len(depths)
        return Stats(*counts, lengths, None, cyclic=bool(cyclic), exact=True)

    def __getstate__(self) -> dict[str, object]:
        """A copy derives the closure again, since it is mostly memory that was never written."""
        return {name: value for name, value in vars(self).items() if name != "_closure"}

    @cached_property
    def checker(self) -> Checker:
        return Checker(self.rows)

    @cached_property
    def _closure(self) -> prover.Closure:
        return prover.Closure(self.rows)

    @cached_property
    def _signature(self) -> sampling.Signature:
        return sampling.Signature(self.rows)

    def _goal(self, hypothesis: str | Formula) -> Row:
        goal, signature = super()._goal(hypothesis), self._signature
        usual = sorted(set(signature.arities[signature.predicates == goal[0]].tolist()))
        atom = self._atom(np.array(goal))
        if usual and len(atom.arguments) not in usual:
            example = Atom(atom.predicate, tuple("abcd"[: usual[0]]), atom.is_negated)
            raise InputError(
                f"{excerpt(str(atom))} has {counted(len(atom.arguments), 'argument')}, but in the "
                f"knowledge base {excerpt(atom.predicate)} has {' or '.join(map(str, usual))}. "
                f"Write it like {excerpt(str(example))}."
            )
        if not usual and goal[0] in signature.entities:
            raise InputError(
                f"{excerpt(atom.predicate)} is an entity of the knowledge base, and no predicate. "
                "Write the predicate first, as in red(bob)."
            )
        return goal

    def _atom(self, row: Ints) -> Atom:
        predicate, *arguments = (self.constants[n] for n in row[:ATOM].tolist() if n != NO_NAME)
        return Atom(predicate, tuple(arguments), bool(row[SIGNS]))


class DatalogLogic(Logic):
    name = DatalogKB.logic
    rests_on_facts = True
    lists_hypotheses = False

    label = staticmethod(prover.label)
    sample = staticmethod(sampling.sample)

    def cut(self, rows: Ints, constants: int, size: int, rng: np.random.Generator) -> Ints:
        raise self._cannot("cut a KB")

    def wrong_steps(self, problems: Problems, written: Ragged, items: Ints) -> WrongSteps:
        found = WrongSteps.none(len(written))
        checker_of = lru_cache(1)(lambda kb: Checker(problems.kbs[kb]))
        for item in items[np.argsort(problems.kb_index[items], kind="stable")]:
            checker, goal = checker_of(problems.kb_index[item]), problems.hypotheses[item].tolist()
            if step := checker.first_wrong_step(goal, written[item]):
                found.kinds[item], found.places[item] = list(WrongStep).index(step[0]), step[1]
        return found


KB, LOGIC = DatalogKB, DatalogLogic()


def _in_words(step: Inference) -> str:
    reasons = " and ".join(map(str, step.conditions))
    return f"{step.conclusion} {f'follows from {reasons}' if reasons else 'is a fact'}."
