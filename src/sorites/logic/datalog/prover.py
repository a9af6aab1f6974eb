"""The prover: gives the kernel its memory and its limits, and takes spare steps out of proofs."""

import sys
import threading
from collections import defaultdict
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from sorites.base.arrays import Bools, Ints, Ragged
from sorites.base.errors import InputError
from sorites.base.jit import compiled, interpreted
from sorites.base.seeds import scramble
from sorites.logic.datalog import chaining
from sorites.logic.datalog.chaining import CONDITIONS, DEPTH, ITEM, NONE, NUMBER, RULE, Room, Table
from sorites.logic.datalog.syntax import ATOM, MOST_ARGUMENTS, MOST_CONDITIONS, SIGNS, WIDTH
from sorites.logic.interface import Labels, Problems
from sorites.logic.syntax import NO_NAME

MOST_ATOMS = 5_000_000
"""The atoms that one KB may derive, and the steps of all the proofs of one call."""
MOST_MATCHES = 100_000_000
"""The atoms that one KB may try against conditions."""

_FEW_ATOMS, _BATCH = 4_000, 128
# Plain Python does this much in less time than Numba takes to load.
_FEW_PREMISES, _FEW_MATCHES = 1_000, 10_000


class Step(NamedTuple):
    atom: Ints
    rule: int
    """A position in the KB: for a goal that is a fact, its own."""
    conditions: Ints
    facts: list[int]
    """The positions of those conditions that are facts."""


class Closure:
    """All that follows from one KB."""

    def __init__(self, rows: Ints) -> None:
        self._rows, self._prover = rows, _Prover(len(rows))
        self._prover.steps(Problems.about(rows, np.full((1, WIDTH), NO_NAME)))
        table = self._prover.room.atoms
        self._records = table.rows[: table.sizes[0]]
        self.depths: Ints = self._records[:, DEPTH]
        """Of each atom's shallowest proof, in ascending order."""

    @property
    def atoms(self) -> Ints:
        return self.take(slice(None))

    def take(self, numbers: Ints | slice) -> Ints:
        """Some of `atoms`, which all together take far more memory than the closure does."""
        return _rows(self._records[numbers])

    def may_hold(self, atoms: Ints) -> Bools:
        """By hashes and with no proofs, so true of one in many billions that do not hold."""
        hashes = scramble(2 * atoms[:, 0] + atoms[:, SIGNS], *atoms[:, 1:ATOM].T)
        return np.isin(hashes, scramble(*self._records[:, :ATOM].T))

    @cached_property
    def contradiction(self) -> Ints | None:
        """An atom that holds with both signs, with no negation."""
        keys = self._records[:, :ATOM]
        is_negated = keys[:, 0] % 2 == 1
        denied = keys[is_negated] - np.eye(ATOM, dtype=np.int32)[0]
        affirmed = np.flatnonzero(np.isin(keys[:, 0], denied[:, 0]))
        whole = np.dtype((np.void, keys.itemsize * ATOM))
        both = affirmed[np.isin(keys[affirmed].view(whole).ravel(), denied.view(whole).ravel())]
        return self.take(both[:1])[0] if len(both) else None

    def label(self, goals: Ints) -> Labels:
        return _labels(self._prover.steps(Problems.about(self._rows, goals)), len(goals))

    def proof(self, goal: Ints) -> tuple[int, list[Step]]:
        """The depth of the shallowest proof, and the steps of a proof. None may follow."""
        steps, proof = self._prover.steps(Problems.about(self._rows, goal[None])), []
        for step, atom in zip(steps, _rows(steps), strict=True):
            used = self._records[[number for number in step[CONDITIONS:NUMBER] if number != NONE]]
            facts = used[used[:, DEPTH] == 0, RULE].tolist()
            proof.append(Step(atom, int(step[RULE]), _rows(used), facts))
        return int(steps[:, DEPTH].max(initial=0)), proof


def label(problems: Problems) -> Labels:
    """Each KB is chained once."""
    prover = _Prover(int(problems.kbs.sizes.max(initial=0)))
    return _labels(prover.steps(problems), len(problems.hypotheses))


class _Prover:
    """Starts small, and gives the kernel more of whatever it runs out of, up to the limits."""

    def __init__(self, premises: int) -> None:
        self._premises, self._lock = premises, threading.Lock()
        self.room = _room(premises, min(_FEW_ATOMS + 8 * premises, MOST_ATOMS))

    def steps(self, problems: Problems) -> Ints:
        """The records of the steps of all proofs, by item and then in order of depth."""
        rows, kb_index, goals = (
            np.require(array, np.int32, ("C", "W"))
            for array in (problems.kbs.values, problems.kb_index, problems.hypotheses)
        )
        offsets, total = problems.kbs.offsets, 0
        order, parts = np.argsort(kb_index, kind="stable"), [self.room.steps[:0]]
        is_small = "numba" not in sys.modules and len(rows) + 20 * len(goals) < _FEW_PREMISES
        with self._lock:
            while len(order):
                done, steps = self._run((offsets, rows, kb_index, goals, order), is_small)
                order, is_small = order[done:], False
                parts.append(steps)
                _require_room_for(total := total + len(steps))
        return _without_spares(np.concatenate(parts))

    def _run(self, arrays: tuple[Ints, ...], is_small: bool) -> tuple[int, Ints]:
        """How many items were done before anything ran out, and their steps."""
        counts, steps = self.room.counts, self.room.steps
        counts[chaining.DONE] = counts[chaining.STEPS] = 0
        counts[chaining.MOST_WORK] = _FEW_MATCHES if is_small else MOST_MATCHES
        kernel = interpreted if is_small else partial(compiled, allocates=False)
        try:
            kernel(chaining.prove_all)(arrays, self.room)
        except chaining.OutOfWorkError:
            if not is_small:
                raise _too_much(f"try more than {MOST_MATCHES:,} matches") from None
        except chaining.OutOfAtomsError:
            if len(self.room.atoms.rows) >= self._premises + MOST_ATOMS:
                raise _too_much(f"derive or index more than {MOST_ATOMS:,} atoms") from None
            self.room = _room(self._premises, MOST_ATOMS)
        except chaining.OutOfStepsError:
            if not counts[chaining.DONE]:
                _require_room_for(len(steps) + 1)
                longer = np.empty((min(8 * len(steps), MOST_ATOMS), ITEM + 1), np.int32)
                self.room = self.room._replace(steps=longer)
        return counts[chaining.DONE], steps[: counts[chaining.STEPS]].copy()


def _room(premises: int, atoms: int) -> Room:
    """Pages that are never written take no memory."""

    def table(rows: int, width: int) -> Table:
        slots = np.empty(1 << (chaining.SLOTS_PER_ROW * (rows + 64)).bit_length(), np.int32)
        return Table(np.empty((rows, width), np.int32), slots, np.zeros(2, np.int64))

    counts = np.zeros(chaining.COUNTS, np.int64)
    counts[chaining.KB] = NONE
    return Room(
        atoms=table(premises + atoms, NUMBER),
        patterns=table(16 * premises + atoms, chaining.PATTERN_WIDTH),
        links=np.empty((16 * premises + 4 * atoms, 2), np.int32),
        plans=np.empty((MOST_CONDITIONS * premises + 1, chaining.PLAN_WIDTH), np.int32),
        values=np.zeros(MOST_CONDITIONS * MOST_ARGUMENTS, np.int64),
        matched=np.zeros(MOST_CONDITIONS, np.int64),
        pending=np.zeros(MOST_CONDITIONS, np.int64),
        waiting=np.empty((_BATCH, NUMBER), np.int32),
        counts=counts,
        steps=np.empty((_FEW_ATOMS, ITEM + 1), np.int32),
    )


def _too_much(what: str) -> InputError:
    return InputError(
        f"These rules {what}, which is the limit. Look for a rule whose conditions share no "
        "variable, or use fewer facts."
    )


def _require_room_for(steps: int) -> None:
    if steps > MOST_ATOMS:
        raise InputError(
            f"These proofs have more than {MOST_ATOMS:,} steps in all, which is the limit. Ask for "
            "fewer hypotheses at a time, or for shorter lengths."
        )


def _without_spares(steps: Ints) -> Ints:
    keys = (steps[:, ITEM].astype(np.int64) << 32) + steps[:, NUMBER]
    order = np.argsort(keys, kind="stable")
    steps, items = steps[order], steps[order, ITEM]
    is_kept = np.ones(len(steps), bool)
    for item in np.unique(items[1:][np.diff(keys[order]) == 0]):
        start, stop = np.searchsorted(items, [item, item + 1])
        is_kept[start:stop] = False
        is_kept[start:stop][_needed(steps[start:stop])] = True
    return steps if is_kept.all() else steps[is_kept]


def _needed(steps: Ints) -> list[int]:
    """One way to reach each atom that the proof cannot do without.

    Atoms are tried from the last. One that a later atom needs then stays needed, since dropping an
    earlier one only closes ways.
    """
    conditions = steps[:, CONDITIONS:NUMBER].tolist()
    ways: dict[int, list[int]] = defaultdict(list)
    users: dict[int, set[int]] = defaultdict(set)
    for way, atom in enumerate(steps[:, NUMBER].tolist()):
        ways[atom].append(way)
        for condition in conditions[way]:
            users[condition].add(atom)
    for atom in list(ways)[-2::-1]:
        left = {
            user: [way for way in ways[user] if atom not in conditions[way]]
            for user in users[atom]
            if user in ways
        }
        if all(left.values()):
            ways.update(left)
            del ways[atom]
    return [first for first, *_ in ways.values()]


def _labels(steps: Ints, items: int) -> Labels:
    sizes = np.bincount(steps[:, ITEM], minlength=items)
    offsets, lengths = np.append(0, np.cumsum(sizes)), np.zeros(items, np.int32)
    lengths[sizes > 0] = steps[offsets[1:][sizes > 0] - 1, DEPTH]
    return Labels(sizes > 0, lengths, Ragged(offsets, _rows(steps)))


def _rows(records: Ints) -> Ints:
    rows = np.full((len(records), WIDTH), NO_NAME, np.int32)
    rows[:, 0], rows[:, SIGNS] = records[:, 0] >> 1, records[:, 0] & 1
    rows[:, 1:ATOM] = records[:, 1:ATOM]
    return rows
