from itertools import product

import numpy as np

from sorites.logic.interface import KnowledgeBase, Logic, Proof, Verdict
from sorites.logic.syntax import NO_NAME

EMPTY = (NO_NAME,) * 4


def ground(rows):
    """Each premise's position, conclusion and conditions, for each entity in place of X."""
    for (position, row), x in product(enumerate(rows.tolist()), np.unique(rows[:, 1::2]).tolist()):
        atoms = zip(row[::2], row[1::2], strict=True)
        head, *body = ((p, x if e == NO_NAME else e) for p, e in atoms if p != NO_NAME)
        if x != NO_NAME:
            yield position, head, body


class KB(KnowledgeBase):
    logic = "unary"

    def prove(self, hypothesis):
        goal, rules, why = self._goal(hypothesis)[:2], list(ground(self.rows)), {}
        while new := {h: (p, b) for p, h, b in rules if h not in why and why.keys() >= set(b)}:
            why |= new
        if goal not in why:
            return None

        def needed(atom):
            return [*(a for condition in why[atom][1] for a in needed(condition)), atom]

        atoms = list(dict.fromkeys(needed(goal)))
        positions = tuple(dict.fromkeys(why[atom][0] for atom in atoms))
        derived = [self.formula(atom + EMPTY) for atom in atoms if why[atom][1] or atom == goal]
        premises = tuple(self.premises[p] for p in positions)
        return Proof(premises, positions, derived=tuple(derived), length=len(derived))

    def verdict(self, goal, answer):
        rules = list(ground(self.rows))
        facts = {head for _, head, body in rules if not body}

        def following(known):
            return {head for _, head, body in rules if known >= set(body)}

        def proves(steps):
            is_sound = all(s in following({*facts, *steps[:n]}) for n, s in enumerate(steps))
            return is_sound and goal[:2] in steps

        closure = facts
        for _ in rules:
            closure = following(closure)
        steps = [tuple(row[:2]) if tuple(row[2:]) == EMPTY else None for row in answer.tolist()]
        if goal[:2] not in closure:
            return Verdict.SPURIOUS if steps else Verdict.CORRECT
        if not proves(steps):
            return Verdict.INCOMPLETE if steps else Verdict.MISSED
        spare = (steps[:n] + steps[n + 1 :] for n, step in enumerate(steps) if step not in facts)
        return Verdict.REDUNDANT if any(map(proves, spare)) else Verdict.CORRECT


class UnaryLogic(Logic):
    name = "unary"

    def hypotheses(self, rows):
        names = (set(rows[:, sort::2].ravel().tolist()) - {NO_NAME} for sort in (0, 1))
        return np.array([atom + EMPTY for atom in product(*map(sorted, names))], np.int32)


LOGIC = UnaryLogic()
