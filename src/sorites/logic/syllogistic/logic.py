"""Syllogisms behind the interface that every logic shares."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType

import numpy as np

from sorites.base.arrays import Ints, Ragged
from sorites.base.errors import InputError
from sorites.logic import graph
from sorites.logic.interface import (
    ChainLogic,
    KnowledgeBase,
    Labels,
    Problems,
    Proof,
    Recipe,
    Stats,
    Verdict,
)
from sorites.logic.syllogistic import checker, generator, prover, sampling
from sorites.logic.syllogistic.prover import NONE, STEP, TYPES
from sorites.logic.syllogistic.syntax import KINDS, A, negation, term
from sorites.logic.syntax import Formula, Row

# Looking for second proofs costs about this: the premises of the KB, for each step of each proof.
_MOST_WORK = 200_000_000


class SyllogisticKB(KnowledgeBase):
    """The premises have a model, and none repeats."""

    logic = "syllogistic"

    def __init__(
        self,
        constants: Sequence[str],
        rows: Ints,
        labels: Mapping[str, str] = MappingProxyType({}),
        notices: Iterable[str] = (),
    ) -> None:
        super().__init__(constants, rows, labels, notices)
        generator.check_size(len(np.unique(self.rows[:, :2])), len(self.rows))
        if (false := checker.false_premise(self.rows, len(constants))) >= 0:
            # Its negation is proved from affirmative premises, which never clash among themselves,
            # so none of these is spare.
            clash = [*self._label(negation(self.rows[false].tolist())).proofs[0], false]
            raise InputError(
                "The knowledge base is inconsistent, given that no term is empty. "
                "Remove or change one of these premises, which cannot all be true:"
                + "".join(f"\n  {self.premises[position]}" for position in clash)
            )

    def prove(self, hypothesis: str | Formula) -> Proof | None:
        subject, predicate, kind = self._goal(hypothesis)
        labels = self._label(goal := (subject, predicate, kind))
        if labels.types is None or not labels.valid[0]:
            return None
        positions = tuple(labels.proofs[0].tolist())
        proof = [tuple(self.rows[position].tolist()) for position in positions]
        steps = prover.argument(
            proof, goal, lambda row: str(self.formula(row)), lambda t: term(self.constants[t])
        )
        premises, length = tuple(map(self.formula, proof)), int(labels.lengths[0])
        return Proof(premises, positions, str(labels.types[0]), (*steps,), length=length)

    def verdict(self, goal: Row, answer: Ints) -> Verdict:
        problems = Problems.about(self.rows, np.array([goal]))
        grades = checker.grade(problems, Ragged.from_sizes([len(answer)], answer), quickly=True)
        return list(Verdict)[grades.verdicts[0]]

    def stats(self) -> Stats:
        constants, (terms, rows, table) = len(self.constants), prover.cost_table(self.rows)
        lengths, types = np.zeros(len(terms), np.int64), np.zeros(TYPES.max() + 1, np.int64)
        for kind, costs in enumerate(table):
            counts = np.bincount(costs[costs != NONE], minlength=STEP * len(terms))
            lengths += counts.reshape(-1, STEP).sum(axis=1)
            np.add.at(types, TYPES[kind], counts.reshape(-1, STEP).sum(axis=0))
        valid, several = int(lengths.sum()), None
        if int(lengths @ np.arange(1, len(terms) + 1)) * len(rows) <= _MOST_WORK:
            problems = Problems.about(rows, np.argwhere(table != NONE)[:, [1, 2, 0]])
            unique = checker.has_one_proof(problems, prover.label(problems).proofs)
            several = valid - int(unique.sum())
        included = table[A] != NONE
        return Stats(
            constants=constants,
            premises=len(rows),
            valid=valid,
            invalid=KINDS * constants * (constants - 1) - valid,
            lengths={length: count for length, count in enumerate(lengths.tolist()) if count},
            several_proofs=several,
            cyclic=bool((included & included.T).any()),
            exact=True,
            types={str(number): count for number, count in enumerate(types.tolist()) if count},
        )

    def _label(self, goal: Row) -> Labels:
        return prover.label(Problems.about(self.rows, np.array([goal])), quickly=True)


class SyllogisticLogic(ChainLogic):
    name = SyllogisticKB.logic
    types = ("", "1", "2", "3", "4", "5", "6", "7")
    shapes = generator.SHAPES
    small = Recipe("layered", 16, 18, 6)

    label = staticmethod(prover.label)
    grade = staticmethod(checker.grade)
    has_one_proof = staticmethod(checker.has_one_proof)
    generate = staticmethod(generator.generate)
    sample = staticmethod(sampling.sample)
    rewire = staticmethod(sampling.rewire)

    def hypotheses(self, rows: Ints) -> Ints:
        terms = np.unique(rows[:, :2])
        pairs = terms[np.argwhere(~np.eye(len(terms), dtype=bool))]
        kinds = np.tile(np.arange(KINDS, dtype=np.int32), len(pairs))
        return np.column_stack([np.repeat(pairs, KINDS, axis=0), kinds])

    def halves(self, premises: Ints, hypothesis: Ints, rng: np.random.Generator) -> Ints | None:
        if len(premises) < 2:
            return None
        path, terms = prover.path([tuple(row) for row in premises.tolist()], int(hypothesis[0]))
        cut = rng.integers(1, len(path))
        parts = (path[:cut], terms[: cut + 1]), (path[cut:], terms[cut:])
        return np.array([prover.conclusions(*part)[-1] for part in parts], np.int32)

    def depths(self, rows: Ints, constants: int) -> Ints:
        return graph.depths(rows[rows[:, 2] == A, :2], constants)


KB, LOGIC = SyllogisticKB, SyllogisticLogic()
