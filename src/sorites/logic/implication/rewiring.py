"""Change one end of one premise, so that a hypothesis changes its validity."""

import numpy as np

from sorites.base.ragged import Bools, Ints
from sorites.logic.implication.compiled import arcs
from sorites.logic.implication.spread import new_trail, spread

_TRIES = 20


def rewire(rows: Ints, hypothesis: Ints, proof: Ints, rng: np.random.Generator) -> Ints | None:
    """The changed KB, or None if none is found. It keeps every constant and gains no cycle."""
    mentions = np.bincount(rows.ravel(), minlength=hypothesis.max() + 1)
    for _ in range(_TRIES):
        # Moving an antecedent is moving a consequent in the KB with every arrow reversed.
        direction = slice(None, None, rng.choice([1, -1]))
        changed = _redirect(rows[:, direction], hypothesis[direction], proof, mentions, rng)
        if changed is not None:
            return np.ascontiguousarray(changed[:, direction])
    return None


def _redirect(
    rows: Ints, hypothesis: Ints, proof: Ints, mentions: Ints, rng: np.random.Generator
) -> Ints | None:
    source, goal = hypothesis
    was_valid, constants = len(proof) > 0, len(mentions)
    movable = proof if was_valid else np.flatnonzero(_reached(rows, source, constants)[rows[:, 0]])
    movable = movable[mentions[rows[movable, 1]] > 1]
    if not len(movable):
        return None
    position = rng.choice(movable)
    antecedent = rows[position, 0]
    allowed = (mentions > 0) & (_reached(rows[:, ::-1], goal, constants) != was_valid)
    allowed &= ~_reached(rows[:, ::-1], antecedent, constants)
    allowed[rows[rows[:, 0] == antecedent, 1]] = False
    if not allowed.any():
        return None
    changed = rows.copy()
    changed[position, 1] = rng.choice(np.flatnonzero(allowed))
    return changed if _reached(changed, source, constants)[goal] != was_valid else None


def _reached(rows: Ints, source: int, constants: int) -> Bools:
    trail = new_trail(constants)
    spread(arcs(rows, constants), int(source), constants, trail)
    return trail.seen
