"""Implication behind the interface that every logic shares."""

from functools import cache, cached_property

import numpy as np

from sorites.base.arrays import Bools, Ints, Ragged
from sorites.logic.graph import adjacency, depths, search
from sorites.logic.implication import checker, generator, lookalikes, prover, sampling
from sorites.logic.implication.census import census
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
from sorites.logic.syntax import Formula, Row

_REWIRING_TRIES = 20


class ImplicationKB(KnowledgeBase):
    """No row repeats, and none is a self-loop."""

    logic = "implication"

    def prove(self, hypothesis: str | Formula) -> Proof | None:
        found = prover.shortest_proof(self.rows, self._index, self.hypothesis_row(hypothesis))
        premises = tuple(map(self.formula, self.rows[found].tolist()))
        return Proof(premises, tuple(found.tolist()), length=len(found)) if premises else None

    def verdict(self, goal: Row, answer: Ints) -> Verdict:
        problems = Problems.about(self.rows, np.array([goal]))
        grades = checker.grade(problems, Ragged.from_sizes([len(answer)], answer), quickly=True)
        return list(Verdict)[grades.verdicts[0]]

    def stats(self) -> Stats:
        return census(self.rows, len(self.constants))

    @cached_property
    def _index(self) -> prover.PremiseIndex:
        return prover.new_index(len(self.rows), len(self.constants))


class ImplicationLogic(ChainLogic):
    name = ImplicationKB.logic
    shapes = ("layered", "dag")
    small = Recipe("layered", 16, 18, 5)

    label = staticmethod(prover.label)
    has_one_proof = staticmethod(prover.has_one_proof)
    grade = staticmethod(checker.grade)
    sample = staticmethod(sampling.sample)
    cut = staticmethod(sampling.cut)
    generate = staticmethod(generator.generate)
    depths = staticmethod(depths)

    def hypotheses(self, rows: Ints) -> Ints:
        constants = np.unique(rows)
        return constants[np.argwhere(~np.eye(len(constants), dtype=bool))]

    def sample_few(
        self, rows: Ints, per_length: int, rng: np.random.Generator
    ) -> tuple[Ints, Labels]:
        if len(pairs := lookalikes.matched_pairs(rows, per_length, rng)):
            return pairs, self.label(Problems.about(rows, pairs))
        return super().sample_few(rows, per_length, rng)

    def halves(self, premises: Ints, hypothesis: Ints, rng: np.random.Generator) -> Ints | None:
        if len(premises) < 2:
            return None
        middle = premises[rng.integers(1, len(premises)), 0]
        return np.array([[premises[0, 0], middle], [middle, premises[-1, 1]]])

    def rewire(
        self, rows: Ints, hypothesis: Ints, proof: Ints, rng: np.random.Generator
    ) -> Ints | None:
        """One end of one premise moves. The KB keeps every constant and gains no cycle."""
        mentions = np.bincount(rows.ravel(), minlength=hypothesis.max() + 1)
        was_valid, constants = len(proof) > 0, len(mentions)
        # Moving an antecedent is moving a consequent in the KB with every arrow reversed.
        graphs = {way: adjacency(rows[:, ::way], constants) for way in (1, -1)}

        @cache
        def reached(way: int, source: int) -> Bools:
            return search(graphs[way], source).seen

        for _ in range(_REWIRING_TRIES):
            way = (1, -1)[rng.integers(2)]
            turned, (source, goal) = rows[:, ::way], hypothesis[::way]
            used = proof if was_valid else np.flatnonzero(reached(way, source)[turned[:, 0]])
            if not len(movable := used[mentions[turned[used, 1]] > 1]):
                continue
            position = movable[rng.integers(len(movable))]
            if not was_valid and reached(-way, source)[goal]:
                continue  # any way to the goal would close a cycle
            antecedent = turned[position, 0]
            allowed = (reached(-way, goal) != was_valid) & ~reached(-way, antecedent)
            allowed &= mentions > 0
            allowed[turned[turned[:, 0] == antecedent, 1]] = False
            if allowed.any():
                changed = turned.copy()
                changed[position, 1] = rng.choice(np.flatnonzero(allowed))
                if search(adjacency(changed, constants), source).seen[goal] != was_valid:
                    return np.ascontiguousarray(changed[:, ::way])
        return None


KB, LOGIC = ImplicationKB, ImplicationLogic()
