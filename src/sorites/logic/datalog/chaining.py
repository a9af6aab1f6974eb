"""The prover's kernel: semi-naive forward chaining that records where each atom came from.

Atoms are numbered as they are found, and taken up in that order. Each is joined with those before
it, so it is the deepest condition of whatever it gives, and the first proof found is a shallowest
one. No work is done for a round as such, which suits thousands of rounds of one atom each.

Nothing here allocates or slices, so the code also runs as plain Python on memoryviews.
"""

from typing import NamedTuple

from sorites.base.arrays import Ints
from sorites.base.jit import jitable
from sorites.logic.datalog.syntax import ATOM, ATOMS, MOST_ARGUMENTS, MOST_CONDITIONS, SIGNS
from sorites.logic.syntax import FIRST_VARIABLE, NO_NAME

Key = tuple[int, int, int, int, int]
"""Twice the predicate plus the sign, and then the arguments, of which some may be `_ANY`."""

NONE, _ANY = -1, -2
_GROUND, _ALL_FREE = 0, (1 << MOST_ARGUMENTS) - 1
"""A mask has a bit for each argument that is free."""
SLOTS_PER_ROW, _CACHED_ATOMS = 4, 10_000

# The columns after the key of an atom. A step of a proof has two more.
DEPTH, _MARK, _RELATION, RULE, CONDITIONS = range(ATOM, ATOM + 5)
NUMBER, ITEM = range(CONDITIONS + MOST_CONDITIONS, CONDITIONS + MOST_CONDITIONS + 2)
# The columns after the key of a pattern. The last four serve a relation, which is a pattern with
# no known argument.
_FIRST_LINK, _FIRST_PLAN, _LINK_MASKS, _PLAN_MASKS, _FACTS, _IS_DERIVED = range(ATOM, ATOM + 6)
PATTERN_WIDTH = _IS_DERIVED + 1
# The columns of a plan. From the level `_DECIDED` on, the conclusion has no free variable.
_POSITION, _CONCLUDED, _NEXT, _LEVELS, _DECIDED, _PLACES = range(6)
_MASKS = _PLACES + MOST_CONDITIONS
PLAN_WIDTH = _MASKS + MOST_CONDITIONS
# The places in `Room.counts`.
KB, DONE, STEPS, MOST_WORK, _WORK, _STATED, _LINKS, _PLANS, _WAITING, _LOGGED, _PROOFS = range(11)
COUNTS = _PROOFS + 1


class OutOfAtomsError(Exception):
    pass


class OutOfStepsError(Exception):
    pass


class OutOfWorkError(Exception):
    pass


class Table(NamedTuple):
    """Rows that begin with a key, in order of arrival, under a hash index that grows in place."""

    rows: Ints
    slots: Ints
    sizes: Ints
    """How many rows and how many slots are in use."""


class Room(NamedTuple):
    """All the memory of the kernel. Afterwards it holds what follows from the KB `counts[KB]`."""

    atoms: Table
    patterns: Table
    """Each heads a list of the atoms that match it, and of the plans that begin with it."""
    links: Ints
    """An atom, and the next link."""
    plans: Ints
    """An order in which to join a rule's conditions, once an atom has met the first."""
    values: Ints
    """Of the variables of the join in hand."""
    matched: Ints
    """The atom that meets each of its conditions."""
    pending: Ints
    """The next link to try at each of its levels."""
    waiting: Ints
    """Conclusions that are not yet looked up."""
    counts: Ints
    steps: Ints
    """The output: each atom of each proof, and then any other way to reach it within the proof."""


@jitable
def _stored(rows: Ints, row: int) -> Key:
    # Adding 0 widens the type, so that Numba compiles each function for one kind of key.
    return rows[row, 0] + 0, rows[row, 1] + 0, rows[row, 2] + 0, rows[row, 3] + 0, rows[row, 4] + 0


@jitable
def _store(rows: Ints, row: int, key: Key) -> None:
    rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3], rows[row, 4] = key


@jitable
def _home(table: Table, key: Key) -> int:
    mixed = key[0] * 0x2545F491 + key[1] * 0x4F1BBCDD + key[2] * 0x6C8E9CF5
    mixed += key[3] * 0x3C6EF373 + key[4] * 0x5851F42D
    mixed = ((mixed ^ mixed >> 23) & 0xFFFFFFFF) * 0x61C88647 & 0xFFFFFFFF
    return mixed * table.sizes[1] >> 32


@jitable
def _slot(table: Table, key: Key) -> int:
    """Where the key is, or else where it belongs."""
    slot = _home(table, key)
    while table.slots[slot] != NONE and _stored(table.rows, table.slots[slot] + 0) != key:
        slot = slot + 1 & table.sizes[1] - 1
    return slot


@jitable
def _find(table: Table, key: Key) -> int:
    return table.slots[_slot(table, key)] + 0


@jitable
def _rehash(table: Table, room_for: int) -> None:
    size = 16
    while size < SLOTS_PER_ROW * room_for:
        size *= 2
    table.sizes[1] = size
    for slot in range(size):
        table.slots[slot] = NONE
    for row in range(table.sizes[0]):
        slot = _home(table, _stored(table.rows, row))
        while table.slots[slot] != NONE:
            slot = slot + 1 & size - 1
        table.slots[slot] = row


@jitable
def _add(table: Table, key: Key) -> tuple[int, bool]:
    """The key's row, and whether it is new."""
    slot, row = _slot(table, key), table.sizes[0]
    if table.slots[slot] != NONE:
        return table.slots[slot] + 0, False
    if row == len(table.rows):
        raise OutOfAtomsError
    _store(table.rows, row, key)
    table.slots[slot], table.sizes[0] = row, row + 1
    if SLOTS_PER_ROW * row >= table.sizes[1]:
        _rehash(table, row + 1)
    return row, True


@jitable
def _pattern(patterns: Table, key: Key) -> int:
    row, is_new = _add(patterns, key)
    if is_new:
        for column in range(ATOM, PATTERN_WIDTH):
            patterns.rows[row, column] = NONE if column <= _FIRST_PLAN else 0
    return row


@jitable
def _masked(key: Key, mask: int) -> Key:
    return (
        key[0],
        _ANY if mask & 1 and key[1] != NO_NAME else key[1],
        _ANY if mask & 2 and key[2] != NO_NAME else key[2],
        _ANY if mask & 4 and key[3] != NO_NAME else key[3],
        _ANY if mask & 8 and key[4] != NO_NAME else key[4],
    )


@jitable
def _written(rows: Ints, position: int, place: int, values: Ints) -> Key:
    """An atom of a premise, with the values in place of its variables."""
    at = place * ATOM
    a, b = rows[position, at + 1] + 0, rows[position, at + 2] + 0
    c, d = rows[position, at + 3] + 0, rows[position, at + 4] + 0
    return (
        2 * rows[position, at] + (rows[position, SIGNS] >> place & 1),
        a if a > FIRST_VARIABLE else values[FIRST_VARIABLE - a],
        b if b > FIRST_VARIABLE else values[FIRST_VARIABLE - b],
        c if c > FIRST_VARIABLE else values[FIRST_VARIABLE - c],
        d if d > FIRST_VARIABLE else values[FIRST_VARIABLE - d],
    )


@jitable
def _relation(rows: Ints, position: int, place: int, room: Room) -> int:
    return _pattern(room.patterns, _masked(_written(rows, position, place, room.values), _ALL_FREE))


@jitable
def _survey(rows: Ints, position: int, place: int, bound: int) -> tuple[int, int]:
    """An atom's variables, as bits, and its mask once those of `bound` have values."""
    variables, mask = 0, _GROUND
    for argument in range(MOST_ARGUMENTS):
        term = rows[position, place * ATOM + 1 + argument]
        if term <= FIRST_VARIABLE:
            variables |= 1 << FIRST_VARIABLE - term
            if not bound >> FIRST_VARIABLE - term & 1:
                mask |= 1 << argument
    return variables, mask


@jitable
def _plan(rows: Ints, position: int, first: int, levels: int, room: Room) -> None:
    """Mere tests come first, then conditions that share a variable, then the least free ones."""
    plans, patterns, plan = room.plans, room.patterns.rows, room.counts[_PLANS]
    room.counts[_PLANS] += 1
    plans[plan, _POSITION], plans[plan, _LEVELS], plans[plan, _DECIDED] = position, levels, 0
    plans[plan, _CONCLUDED] = _relation(rows, position, 0, room)
    bound, placed, place = 0, 0, first
    wanted = _survey(rows, position, 0, bound)[0]
    for level in range(levels):
        variables, mask = _survey(rows, position, place, bound)
        plans[plan, _PLACES + level], plans[plan, _MASKS + level] = place, mask
        if level == 0 or mask != _GROUND:
            column = _LINK_MASKS if level else _PLAN_MASKS
            patterns[_relation(rows, position, place, room), column] |= 1 << mask
        if level == 0:
            start = _pattern(
                room.patterns, _masked(_written(rows, position, place, room.values), mask)
            )
            plans[plan, _NEXT], patterns[start, _FIRST_PLAN] = patterns[start, _FIRST_PLAN], plan
        if wanted & ~bound:
            plans[plan, _DECIDED] = level
        bound, placed, best = bound | variables, placed | 1 << place, -1
        for other in range(1, levels + 1):
            if not placed >> other & 1:
                variables, mask = _survey(rows, position, other, bound)
                free = (mask & 1) + (mask >> 1 & 1) + (mask >> 2 & 1) + (mask >> 3)
                score = 32 * (mask == _GROUND) + 16 * (variables & bound != 0) + 8 - 2 * free
                score += variables & wanted & ~bound != 0
                if score > best:
                    best, place = score, other


@jitable
def _note(records: Ints, row: int, rule: int, levels: int, matched: Ints) -> None:
    records[row, RULE] = rule
    for place in range(MOST_CONDITIONS):
        records[row, CONDITIONS + place] = matched[place] if place < levels else NONE


@jitable
def _load(rows: Ints, start: int, stop: int, room: Room) -> None:
    """Enter the facts, and plan each rule from each condition that a derived atom may meet.

    The condition with the fewest facts gets a plan too, which finds what follows from facts alone.
    """
    atoms, patterns = room.atoms, room.patterns.rows
    atoms.sizes[0] = room.patterns.sizes[0] = room.counts[_LINKS] = room.counts[_PLANS] = 0
    room.counts[_WAITING] = 0
    _rehash(atoms, stop - start + 64)
    _rehash(room.patterns, min(stop - start + 32, 4096))
    for position in range(start, stop):
        relation = _relation(rows, position, 0, room)
        if rows[position, ATOM] != NO_NAME:
            patterns[relation, _IS_DERIVED] = 1
            continue
        patterns[relation, _FACTS] += 1
        fact = _add(atoms, _written(rows, position, 0, room.values))[0]
        atoms.rows[fact, DEPTH], atoms.rows[fact, _MARK] = 0, NONE
        atoms.rows[fact, _RELATION] = relation
        _note(atoms.rows, fact, position - start, 0, room.matched)
    room.counts[_STATED] = atoms.sizes[0]
    for position in range(stop - 1, start - 1, -1):  # so that the lists are in the KB's order
        levels, starts, rarest, fewest = 0, 0, 0, stop
        while levels + 1 < ATOMS and rows[position, (levels + 1) * ATOM] != NO_NAME:
            levels += 1
            relation = _relation(rows, position, levels, room)
            starts |= patterns[relation, _IS_DERIVED] << levels
            if patterns[relation, _FACTS] < fewest:
                rarest, fewest = levels, patterns[relation, _FACTS]
        for place in range(1, levels + 1):
            if place == rarest or starts >> place & 1:
                _plan(rows, position, place, levels, room)


@jitable
def _index(room: Room, atom: int) -> None:
    patterns, key = room.patterns.rows, _stored(room.atoms.rows, atom)
    masks, mask = patterns[room.atoms.rows[atom, _RELATION], _LINK_MASKS], 0
    while masks >> mask:
        if masks >> mask & 1:
            pattern, link = _pattern(room.patterns, _masked(key, mask)), room.counts[_LINKS]
            if link == len(room.links):
                raise OutOfAtomsError
            room.links[link, 0], room.links[link, 1] = atom, patterns[pattern, _FIRST_LINK]
            patterns[pattern, _FIRST_LINK], room.counts[_LINKS] = link, link + 1
        mask += 1


@jitable
def _enter(room: Room) -> None:
    """Add the waiting conclusions that are new."""
    atoms, waiting = room.atoms, room.waiting
    if atoms.sizes[0] > _CACHED_ATOMS:
        # These reads only fill the cache. No read waits for the last, so their delays overlap.
        for row in range(room.counts[_WAITING]):
            waiting[row, _MARK] = atoms.slots[_home(atoms, _stored(waiting, row))]
        for row in range(room.counts[_WAITING]):
            atom = max(waiting[row, _MARK], 0)
            waiting[row, _MARK] = atoms.rows[atom, 0] ^ atoms.rows[atom, MOST_ARGUMENTS]
    for row in range(room.counts[_WAITING]):
        atom, is_new = _add(atoms, _stored(waiting, row))
        if is_new:
            for column in range(ATOM, NUMBER):
                atoms.rows[atom, column] = waiting[row, column]
            atoms.rows[atom, _MARK] = NONE
    room.counts[_WAITING] = 0


@jitable
def _log(room: Room, atom: int) -> int:
    step = room.counts[_LOGGED]
    if step == len(room.steps):
        raise OutOfStepsError
    for column in range(NUMBER):
        room.steps[step, column] = room.atoms.rows[atom, column]
    room.steps[step, NUMBER], room.counts[_LOGGED] = atom, step + 1
    return step


@jitable
def _saves_a_step(room: Room, atom: int, levels: int) -> bool:
    """Whether the match in hand does without a derived condition of the atom's first proof."""
    for column in range(CONDITIONS, NUMBER):
        condition = room.atoms.rows[atom, column]
        is_saved = condition >= room.counts[_STATED]
        for place in range(levels):
            is_saved &= room.matched[place] != condition
        if is_saved:
            return True
    return False


@jitable
def _join(rows: Ints, start: int, room: Room, plan: int, newest: int, proof: int) -> None:
    """Add what a plan gives from the newest atom and those before it.

    Given the mark of a `proof`, keep to its steps, and log other ways to reach the later ones.
    """
    atoms, plans, pending, stated = room.atoms, room.plans, room.pending, room.counts[_STATED]
    position, levels = plans[plan, _POSITION] + 0, plans[plan, _LEVELS] + 0
    level, atom, last, pending[0] = 0, newest, max(newest, stated - 1), NONE
    while True:
        room.counts[_WORK] += 1
        if room.counts[_WORK] > room.counts[MOST_WORK]:
            raise OutOfWorkError
        place = plans[plan, _PLACES + level] + 0
        if 0 <= atom <= last and (
            proof == NONE or atom < stated or atoms.rows[atom, _MARK] == proof
        ):
            for column in range(1, ATOM):
                term = rows[position, place * ATOM + column]
                if term <= FIRST_VARIABLE:
                    room.values[FIRST_VARIABLE - term] = atoms.rows[atom, column]
            # These differ only where a variable is repeated.
            is_met = _written(rows, position, place, room.values) == _stored(atoms.rows, atom)
        else:
            is_met = False
        room.matched[place - 1] = atom
        if is_met and level + 1 < levels:
            level += 1
            key = _written(rows, position, plans[plan, _PLACES + level] + 0, room.values)
            mask, pending[level] = plans[plan, _MASKS + level] + 0, NONE
            if mask == _GROUND:
                atom = _find(atoms, key)
                continue
            pattern = _find(room.patterns, _masked(key, mask))
            if pattern != NONE:
                pending[level] = room.patterns.rows[pattern, _FIRST_LINK]
        elif is_met:
            key, is_step = _written(rows, position, 0, room.values), False
            if proof == NONE:
                row = room.counts[_WAITING]
                _store(room.waiting, row, key)
                room.waiting[row, DEPTH] = atoms.rows[newest, DEPTH] + 1
                room.waiting[row, _RELATION] = plans[plan, _CONCLUDED]
                _note(room.waiting, row, position - start, levels, room.matched)
                room.counts[_WAITING] += 1
                if row + 1 == len(room.waiting):
                    _enter(room)
            else:
                found = _find(atoms, key)
                is_step = found > newest and atoms.rows[found, _MARK] == proof
                if is_step and _saves_a_step(room, found, levels):
                    _note(room.steps, _log(room, found), position - start, levels, room.matched)
            # Other matches at these levels give the same conclusion, and save no step.
            while level > plans[plan, _DECIDED] and (
                not is_step or room.matched[plans[plan, _PLACES + level] - 1] < stated
            ):
                level -= 1
        while level > 0 and pending[level] == NONE:
            level -= 1
        if level == 0:
            return
        atom, pending[level] = room.links[pending[level], 0], room.links[pending[level], 1]


@jitable
def _fire(rows: Ints, start: int, room: Room, atom: int, proof: int) -> None:
    patterns, key = room.patterns.rows, _stored(room.atoms.rows, atom)
    masks, mask = patterns[room.atoms.rows[atom, _RELATION], _PLAN_MASKS], 0
    while masks >> mask:
        if masks >> mask & 1:
            pattern = _find(room.patterns, _masked(key, mask))
            plan = NONE if pattern == NONE else patterns[pattern, _FIRST_PLAN]
            while plan != NONE:
                _join(rows, start, room, plan, atom, proof)
                plan = room.plans[plan, _NEXT]
        mask += 1


@jitable
def _trace(rows: Ints, start: int, room: Room, goal: int) -> None:
    """Log the derived atoms behind the goal, and then fire them again among themselves."""
    atoms, counts, first = room.atoms.rows, room.counts, _log(room, goal)
    counts[_PROOFS] += 1
    atoms[goal, _MARK], step = counts[_PROOFS], first
    while step < counts[_LOGGED]:
        for column in range(CONDITIONS, NUMBER):
            atom = room.steps[step, column] + 0
            if atom >= counts[_STATED] and atoms[atom, _MARK] != counts[_PROOFS]:
                atoms[atom, _MARK] = counts[_PROOFS]
                _log(room, atom)
        step += 1
    for earlier in range(first + 1, step):
        _fire(rows, start, room, room.steps[earlier, NUMBER] + 0, counts[_PROOFS])


def prove_all(arrays: tuple[Ints, ...], room: Room) -> None:
    """Log the proofs of the items of `order`. `DONE` and `STEPS` count only whole ones."""
    (offsets, rows, kb_index, goals, order), counts = arrays, room.counts
    for item in order:
        kb, counts[_LOGGED] = kb_index[item], counts[STEPS]
        start = offsets[kb]
        if kb != counts[KB]:
            counts[KB], counts[_WORK] = NONE, 0
            _load(rows, start, offsets[kb + 1], room)
            atom = indexed = 0
            while atom < room.atoms.sizes[0]:
                while indexed <= atom or indexed < counts[_STATED]:
                    _index(room, indexed)
                    indexed += 1
                _fire(rows, start, room, atom, NONE)
                atom += 1
                if atom == room.atoms.sizes[0]:
                    _enter(room)
            counts[KB] = kb
        goal, counts[_WORK] = _find(room.atoms, _written(goals, item, 0, room.values)), 0
        if goal != NONE:
            _trace(rows, start, room, goal)
        for step in range(counts[STEPS], counts[_LOGGED]):
            room.steps[step, ITEM] = item
        counts[DONE], counts[STEPS] = counts[DONE] + 1, counts[_LOGGED]
