"""Change one end of one premise, so that a hypothesis changes its validity."""

import numpy as np

from sorites.base.ragged import Bools, Ints

_TRIES = 20


def rewire(rows: Ints, hypothesis: Ints, proof: Ints, rng: np.random.Generator) -> Ints | None:
    """The changed KB, or None if none is found. It keeps every constant and gains no cycle."""
    mentions = np.bincount(rows.ravel())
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
    was_valid = len(proof) > 0
    movable = proof if was_valid else np.flatnonzero(_reached(rows, source)[rows[:, 0]])
    movable = movable[mentions[rows[movable, 1]] > 1]
    if not len(movable):
        return None
    position = rng.choice(movable)
    antecedent = rows[position, 0]
    allowed = (mentions > 0) & (_reached(rows[:, ::-1], goal) != was_valid)
    allowed &= ~_reached(rows[:, ::-1], antecedent)
    allowed[rows[rows[:, 0] == antecedent, 1]] = False
    if not allowed.any():
        return None
    changed = rows.copy()
    changed[position, 1] = rng.choice(np.flatnonzero(allowed))
    return changed if _reached(changed, source)[goal] != was_valid else None


def _reached(rows: Ints, source: int) -> Bools:
    reached = np.zeros(rows.max() + 1, dtype=bool)
    frontier = np.array([source])
    while len(frontier):
        reached[frontier] = True
        frontier = rows[reached[rows[:, 0]] & ~reached[rows[:, 1]], 1]
    return reached
