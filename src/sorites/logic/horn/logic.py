"""Horn clauses behind the interface that every logic shares."""

from functools import cached_property

import numpy as np

from sorites.base.arrays import Bools, Ints, Ragged
from sorites.base.jit import sized
from sorites.logic.graph import cycle_constants
from sorites.logic.horn import checker, generator, prover, sampling
from sorites.logic.horn.prover import UNDERIVED, Derivation, derive
from sorites.logic.horn.sampling import levels, links
from sorites.logic.horn.syntax import CONCLUSION, SYNTAX, Clause, atom_rows, quote
from sorites.logic.interface import (
    Joints,
    KnowledgeBase,
    Labels,
    Logic,
    Problems,
    Proof,
    Recipe,
    Stats,
    Subproofs,
    Verdict,
)
from sorites.logic.syntax import NO_NAME, Formula, Row

# Each atom on a cycle may cost a pass over the KB.
_MOST_PREMISES_READ = 20_000_000


class HornKB(KnowledgeBase):
    """No premise repeats, and no rule has its conclusion among its conditions."""

    logic = "horn"

    def prove(self, hypothesis: str | Formula) -> Proof | None:
        goal, (depths, supports) = self._goal(hypothesis)[CONCLUSION], self._derivation
        if supports[goal] == UNDERIVED:
            return None
        positions = prover.proof_of(self.rows, supports, goal)
        premises = tuple(self._clause(self.rows[position].tolist()) for position in positions)
        steps = tuple(map(_step, premises))
        return Proof(premises, tuple(positions.tolist()), steps=steps, length=int(depths[goal]))

    def verdict(self, goal: Row, answer: Ints) -> Verdict:
        problems = Problems.about(self.rows, np.array([goal]))
        grades = checker.grade(problems, Ragged.from_sizes([len(answer)], answer), quickly=True)
        return list(Verdict)[grades.verdicts[0]]

    def stats(self) -> Stats:
        rows, constants, (depths, supports) = self.rows, len(self.constants), self._derivation
        valid, cyclic = np.flatnonzero(depths != UNDERIVED), cycle_constants(links(rows), constants)
        several = None
        if len(cyclic) * len(rows) <= _MOST_PREMISES_READ:
            rivalled = _rivalled(rows, self._derivation, valid, cyclic)
            sized(_inherit, len(valid))(rows, supports[valid[depths[valid].argsort()]], rivalled)
            several = int(rivalled.sum())
        lengths = dict(enumerate(np.bincount(depths[valid]).tolist()))
        counts = constants, len(rows), len(valid), constants - len(valid)
        return Stats(*counts, lengths, several, cyclic=bool(len(cyclic)), exact=True)

    def _goal(self, hypothesis: str | Formula) -> Row:
        """An odd name needs no quotes where it is the whole hypothesis."""
        is_name = (
            isinstance(hypothesis, str) and '"' not in hypothesis and hypothesis in self._numbers
        )
        return super()._goal(Clause((), str(hypothesis)) if is_name else hypothesis)

    def _clause(self, row: list[int]) -> Clause:
        *conditions, conclusion = (self.constants[atom] for atom in row if atom != NO_NAME)
        return Clause(tuple(conditions), conclusion)

    @cached_property
    def _derivation(self) -> Derivation:
        return derive(self.rows, len(self.constants))


class HornLogic(Logic):
    name = HornKB.logic
    shapes = generator.SHAPES
    small = Recipe("layered", 30, 33, 4)
    rests_on_facts = True

    label = staticmethod(prover.label)
    grade = staticmethod(checker.grade)
    generate = staticmethod(generator.generate)
    sample = staticmethod(sampling.sample)
    cut = staticmethod(sampling.cut)
    rewire = staticmethod(sampling.rewire)
    depths = staticmethod(levels)

    def hypotheses(self, rows: Ints) -> Ints:
        return atom_rows(SYNTAX.constants(rows))

    def sample_few(
        self, rows: Ints, per_length: int, rng: np.random.Generator
    ) -> tuple[Ints, Labels]:
        """Facts are left out, since no invalid hypothesis looks like one."""
        return self.sample(rows, per_length, None, True, rng, range(1, len(rows)))

    def has_one_proof(self, problems: Problems, proofs: Ragged) -> Bools:
        constants, owners = problems.arrays()[-1], proofs.owners
        atoms, kbs = _premises_of(problems, proofs)[:, CONCLUSION], problems.kb_index[owners]
        order = np.argsort(kbs, kind="stable")
        unique = proofs.sizes > 0
        for steps in filter(len, np.split(order, np.flatnonzero(np.diff(kbs[order])) + 1)):
            rows = problems.kbs[kbs[steps[0]]]
            cyclic = cycle_constants(links(rows), constants)
            rivalled = _rivalled(rows, derive(rows, constants), atoms[steps], cyclic)
            unique[owners[steps[rivalled[atoms[steps]]]]] = False
        return unique

    def joints(self, problems: Problems, proofs: Ragged) -> Joints:
        rows, owners = _premises_of(problems, proofs), proofs.owners
        consumer, condition, _ = SYNTAX.edges(rows)
        concluded = (owners << 32) + rows[:, CONCLUSION]
        order = np.argsort(concluded)
        supplier = order[np.searchsorted(concluded[order], (owners[consumer] << 32) + condition)]
        return Joints(owners[consumer], proofs.values[supplier], proofs.values[consumer])

    def subproofs(self, problems: Problems, proofs: Ragged) -> Subproofs:
        """The proof of each atom that a proof concludes. Two of them may share premises."""
        rows = _premises_of(problems, proofs)
        parts = self.label(Problems(Ragged(proofs.offsets, rows), proofs.owners, rows)).proofs
        starts = proofs.offsets[proofs.owners]
        return Subproofs(parts.offsets[:-1], parts.sizes, starts[parts.owners] + parts.values)

    def halves(self, premises: Ints, hypothesis: Ints, rng: np.random.Generator) -> Ints | None:
        """A lemma that a rule of the proof concludes, and then the hypothesis itself."""
        lemmas = premises[:-1][premises[:-1, 0] != NO_NAME, CONCLUSION]
        if not len(lemmas):
            return None
        return atom_rows(np.array([rng.choice(lemmas), hypothesis[CONCLUSION]]))

    def assuming(self, rows: Ints, proof: Ints, lemma: Ints) -> Ints:
        changed = rows.copy()
        changed[proof[rows[proof, CONCLUSION] == lemma[CONCLUSION]]] = lemma
        return changed


KB, LOGIC = HornKB, HornLogic()


def _step(premise: Clause) -> str:
    reasons = " and ".join(map(quote, premise.conditions))
    return f"{quote(premise.conclusion)} {f'follows from {reasons}' if reasons else 'is a fact'}."


def _premises_of(problems: Problems, proofs: Ragged) -> Ints:
    """The row of each premise of each proof."""
    starts = problems.kbs.offsets[problems.kb_index[proofs.owners]]
    return problems.kbs.values[starts + proofs.values]


def _rivalled(rows: Ints, derivation: Derivation, among: Ints, cyclic: Ints) -> Bools:
    """Which atoms, of those `among`, have a second premise that can end a proof of them.

    That is a premise whose conditions follow without the atom itself. A hypothesis has several
    proofs exactly when an atom of its proof has such a rival.
    """
    depths, supports = derivation
    conditions, conclusions = rows[:, :CONCLUSION], rows[:, CONCLUSION]
    fires = np.append(depths != UNDERIVED, True)[conditions].all(axis=1)
    is_rival = fires & (supports[conclusions] != np.arange(len(rows)))
    rivalled = np.zeros(len(depths), bool)
    rivalled[conclusions[is_rival]] = True
    for atom in np.intersect1d(among[rivalled[among]], cyclic):
        others = np.delete(rows, supports[atom], axis=0)
        rivalled[atom] = derive(others, len(depths)).depths[atom] != UNDERIVED
    return rivalled


def _inherit(rows: Ints, positions: Ints, marked: Bools) -> None:
    """Mark the conclusion of each of these rules, in turn, that has a marked condition."""
    for position in positions:
        for slot in range(CONCLUSION):
            if rows[position, slot] != NO_NAME and marked[rows[position, slot]]:
                marked[rows[position, CONCLUSION]] = True
