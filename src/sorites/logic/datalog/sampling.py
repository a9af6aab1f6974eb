"""The hypotheses of a given KB: each of its relations, with any of its entities as arguments."""

from collections.abc import Sequence

import numpy as np

from sorites.base.arrays import Ints
from sorites.base.errors import InputError
from sorites.base.seeds import scramble
from sorites.logic.datalog.prover import Closure
from sorites.logic.datalog.syntax import ATOM, ATOMS, MOST_ARGUMENTS, SIGNS, WIDTH
from sorites.logic.interface import Labels
from sorites.logic.syntax import NO_NAME

_MOST_INVALID = 500_000
_NEAR_MISSES_TRIED = 8


class Signature:
    """A relation is a predicate with a sign and a number of arguments."""

    def __init__(self, rows: Ints) -> None:
        atoms = rows[:, :SIGNS].reshape(len(rows), ATOMS, ATOM)
        self.positions, self.places = np.nonzero(atoms[..., 0] != NO_NAME)
        """Where each atom of the premises stands."""
        atoms = atoms[self.positions, self.places].astype(np.int64)
        signs = rows[self.positions, SIGNS] >> self.places & 1
        arities = (atoms[:, 1:] != NO_NAME).sum(axis=1)
        keys = (2 * atoms[:, 0] + signs) * ATOM + arities
        _, firsts, self.relations = np.unique(keys, return_index=True, return_inverse=True)
        self.predicates, self.signs, self.arities = atoms[firsts, 0], signs[firsts], arities[firsts]
        self.entities = np.unique(atoms[:, 1:][atoms[:, 1:] >= 0])
        self.sizes = [len(self.entities) ** arity for arity in self.arities.tolist()]
        """How many hypotheses each relation has."""

    def drawn(self, count: int, rng: np.random.Generator) -> Ints:
        """Random hypotheses, of which well over half differ, or else all of them."""
        if (total := sum(self.sizes)) > 2 * count:
            shares = np.array(self.sizes, float) / float(total)
            relations = rng.choice(len(shares), count, p=shares)
            digits = rng.integers(1 << 62, size=(count, MOST_ARGUMENTS))
        else:
            numbers, ends = rng.permutation(total), np.cumsum(self.sizes)
            relations = ends.searchsorted(numbers, "right")
            digits = numbers[:, None] // max(len(self.entities), 1) ** np.arange(MOST_ARGUMENTS)
        rows = np.full((len(relations), WIDTH), NO_NAME, np.int32)
        rows[:, 0], rows[:, SIGNS] = self.predicates[relations], self.signs[relations]
        is_filled = np.arange(MOST_ARGUMENTS) < self.arities[relations, None]
        rows[:, 1:ATOM][is_filled] = self.entities.take(digits[is_filled] % len(self.entities))
        return rows


def sample(
    rows: Ints,
    per_length: int,
    invalid: int | None,
    hard: bool,
    rng: np.random.Generator,
    lengths: Sequence[int] | None = None,
) -> tuple[Ints, Labels]:
    """See `Logic.sample`."""
    if per_length < 0 or (invalid or 0) < 0:
        raise InputError("The number of hypotheses to draw cannot be negative.")
    closure, signature = Closure(rows), Signature(rows)
    depths = closure.depths
    is_drawn = np.arange(len(depths)) - depths.searchsorted(depths) < per_length
    if lengths is not None:
        is_drawn &= np.isin(depths, lengths)
    valid = closure.take(np.lexsort((rng.random(len(depths)), depths))[is_drawn])
    count = min(len(valid) if invalid is None else invalid, sum(signature.sizes) - len(depths))
    if count > _MOST_INVALID:
        raise InputError(
            f"At most {_MOST_INVALID:,} invalid hypotheses can be drawn. Ask for fewer."
        )
    share_invalid = 1 - len(depths) / sum(signature.sizes)
    others = signature.drawn(int((2 * count + 100) / share_invalid) if count else 0, rng)
    if hard and len(valid) and len(signature.entities):
        models = valid[rng.integers(len(valid), size=_NEAR_MISSES_TRIED * count)]
        others = np.vstack([*_near_misses(models, signature.entities, rng), others])
    firsts = np.sort(np.unique(scramble(*others.T), return_index=True)[1])
    drawn = np.vstack([valid, others[firsts[~closure.may_hold(others[firsts])][:count]]])
    return drawn, closure.label(drawn)


def _near_misses(valid: Ints, entities: Ints, rng: np.random.Generator) -> list[Ints]:
    """Each atom with one argument changed: to that of another of its relation, and to any."""
    arities, each = (valid[:, 1:ATOM] != NO_NAME).sum(axis=1), np.arange(len(valid))
    slots = np.minimum(1 + (rng.random(len(valid)) * arities).astype(int), arities)
    kinds = (slots, arities, valid[:, 0], valid[:, SIGNS])
    takers, givers = (np.lexsort((rng.random(len(valid)), *kinds)) for _ in range(2))
    exchanged, strange = valid.copy(), valid.copy()
    exchanged[takers, slots[takers]] = valid[givers, slots[givers]]
    strange[each, slots] = np.where(arities > 0, rng.choice(entities, len(valid)), valid[:, 0])
    return [exchanged, strange]
