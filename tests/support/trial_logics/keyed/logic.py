from itertools import permutations

import numpy as np

from sorites.logic.interface import ChainLogic, KnowledgeBase, Proof, Recipe, Verdict


def chains(rows, goal, passed=()):
    """Every proof, as positions in order."""
    start, key, end = goal
    for position, (first, own_key, last) in enumerate(rows):
        if (first, own_key) == (start, key) and last not in passed:
            rests = [[]] if last == end else chains(rows, (last, key, end), (*passed, start))
            yield from ([position, *rest] for rest in rests)


def shortest(rows, goal):
    return min(chains(rows, goal), key=len, default=[])


def each(problems):
    for number, goal in zip(problems.kb_index, problems.hypotheses.tolist(), strict=True):
        yield problems.kbs[number].tolist(), goal


class KB(KnowledgeBase):
    logic = "keyed"

    def prove(self, hypothesis):
        found = shortest(self.rows.tolist(), self._goal(hypothesis))
        premises = tuple(self.premises[p] for p in found or ())
        return Proof(premises, tuple(found), length=len(found)) if found else None

    def verdict(self, goal, answer):
        proofs, cited = list(map(set, chains(self.rows.tolist(), goal))), set(answer.tolist())
        if not proofs:
            return Verdict.SPURIOUS if cited else Verdict.CORRECT
        if any(proof <= cited for proof in proofs):
            return Verdict.CORRECT if cited in proofs else Verdict.REDUNDANT
        return Verdict.INCOMPLETE if cited else Verdict.MISSED


class KeyedLogic(ChainLogic):
    name = "keyed"
    shapes = ("layered",)
    small = Recipe("layered", 9, 10, 3)

    def hypotheses(self, rows):
        ends = permutations(np.unique(rows[:, [0, 2]]), 2)
        return np.array([(a, key, b) for a, b in ends for key in np.unique(rows[:, 1])], np.int32)

    def generate(self, recipe, rng):
        """A chain with the first key, and arrows with either key that lead the same way."""
        names, depth = rng.permutation(recipe.constants or 11), recipe.depth or 4
        rows = {(step, 0, step + 1) for step in range(depth)}
        while len(rows) < (recipe.premises or 16):
            start, end = sorted(rng.choice(len(names) - 2, 2, replace=False).tolist())
            rows.add((start, int(rng.integers(2)) if end > depth else 1, end))
        return rng.permutation(names[np.array(sorted(rows)) - [0, 2, 0]]).astype(np.int32)

    def has_one_proof(self, problems, proofs):
        return np.array([len(list(chains(*problem))) == 1 for problem in each(problems)], bool)

    def halves(self, premises, hypothesis, rng):
        if len(premises) < 2:
            return None
        (start, key, end), middle = hypothesis, premises[rng.integers(1, len(premises)), 0]
        return np.array([[start, key, middle], [middle, key, end]])

    def rewire(self, rows, hypothesis, proof, rng):
        for position in rng.permutation(len(rows)):
            changed = rows.copy()
            changed[position, 1] = rng.choice(rows[:, 1])
            is_new = len(np.unique(changed, axis=0)) == len(rows)
            if is_new and bool(shortest(changed.tolist(), hypothesis)) != bool(len(proof)):
                return changed
        return None


LOGIC = KeyedLogic()
