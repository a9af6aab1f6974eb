"""Verifies derivations and refutations from the meaning of the rules, with none of the prover.

A step follows if some rule and some binding of its variables give it from the facts and the steps
before it. A step is spare if every other still follows without it. A restated premise is harmless.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, permutations
from operator import itemgetter

from sorites.base.arrays import Ints
from sorites.base.errors import InputError
from sorites.logic.datalog.syntax import ATOM, SIGNS
from sorites.logic.interface import Verdict, WrongStep
from sorites.logic.syntax import NO_NAME, UNKNOWN

MOST_MATCHES, MOST_ATOMS = 20_000_000, 2_000_000
"""The atoms that one check may try against conditions, and those that it may hold."""

_Atom = tuple[int, ...]
"""Its sign, its predicate and its arguments, of which the negative ones are variables."""
_Clause = tuple[_Atom, ...]
"""The conclusion, and then any conditions."""
_Index = dict[_Atom, list[_Atom]]


def _clause(row: Sequence[int]) -> _Clause:
    atoms = []
    for place, start in enumerate(range(0, SIGNS, ATOM)):
        if (terms := row[start : start + ATOM])[0] == NO_NAME:
            break
        atoms.append((row[SIGNS] >> place & 1, *terms[: ATOM - terms.count(NO_NAME)]))
    return tuple(atoms)


class _Join:
    """Extends bindings over one atom of a rule, and keeps only the terms that are still needed.

    A binding has a value for each of the `bound` terms. Names are terms too, so that all rules of
    one shape share their joins.
    """

    def __init__(self, bound: _Atom, shape: _Clause, place: int, waiting: Sequence[int]) -> None:
        atom, self._shape = shape[place], shape
        self._waiting = [other for other in waiting if other != place]
        self.places = tuple(at for at, term in enumerate(atom) if term in bound)
        self.size, self.key = len(atom), itemgetter(*(bound.index(atom[at]) for at in self.places))
        self.repeats = [(at, atom.index(t)) for at, t in enumerate(atom) if atom.index(t) < at]
        both, needed = bound + atom, (t for other in (0, *self._waiting) for t in shape[other])
        self._kept = tuple(t for t in needed if t in both)  # in the end, the conclusion
        self.project = itemgetter(*map(both.index, self._kept))
        self.is_test = set(self._kept) <= set(bound)

    @functools.cached_property
    def next(self) -> list["_Join"]:
        return [_Join(self._kept, self._shape, place, self._waiting) for place in self._waiting]


@functools.lru_cache(maxsize=4096)
def _first_join(shape: _Clause, place: int) -> _Join:
    names = tuple(term for atom in shape for term in atom if term >= 0)
    return _Join(names, shape, place, range(1, len(shape)))


class _Rules:
    """Rules, found by a ground atom that fits their conclusion, or else one of their conditions."""

    def __init__(self, rules: Iterable[_Clause], *, by_conclusion: bool) -> None:
        self._tables: dict[_Atom, dict[_Atom, dict[_Atom, list[tuple[_Atom, _Join]]]]] = {}
        for rule in rules:
            names, numbers = tuple([t for atom in rule for t in atom if t >= 0]), count()
            shape = tuple([tuple([t if t < 0 else next(numbers) for t in atom]) for atom in rule])
            for place in [0] if by_conclusion else range(1, len(rule)):
                join = _first_join(shape, place)
                tables = self._tables.setdefault((*rule[place][:2], join.size), {})
                table = tables.setdefault(join.places, {})
                table.setdefault(join.key(names), []).append((names, join))

    def meeting(self, atom: _Atom) -> Iterator[tuple[_Atom, _Join]]:
        for places, table in self._tables.get((*atom[:2], len(atom)), {}).items():
            yield from table.get(itemgetter(*places)(atom), ())


class _Known:
    """Ground atoms, each with the time from which it may be used."""

    def __init__(self, atoms: Iterable[_Atom]) -> None:
        self.times: dict[_Atom, float] = dict.fromkeys(atoms, -1)
        self._indexes: dict[tuple[int, _Atom], _Index] = {}
        self._tried = 0

    def add(self, atom: _Atom, time: int = -1) -> None:
        self.times[atom] = time
        for (size, places), index in self._indexes.items():
            if size == len(atom):
                index[itemgetter(*places)(atom)].append(atom)

    def support(self, rules: _Rules, step: _Atom, time: float = math.inf) -> _Clause:
        """The conditions of one rule that gives the step by this time; empty if none does."""
        for names, join in rules.meeting(step):
            for conditions in self._joined(names, join, [step], time).values():
                return conditions[1:]
        return ()

    def news(self, rules: _Rules, atoms: Iterable[_Atom]) -> list[_Atom]:
        """What is not known, and follows in one step that uses one of these atoms."""
        starts = defaultdict(list)
        found: dict[_Atom, _Clause] = {}
        for atom in atoms:
            for start in rules.meeting(atom):
                starts[start].append(atom)
        for (names, join), met in starts.items():
            found |= self._joined(names, join, met, math.inf, len(self.times) + len(found))
        return [atom for atom in found if atom not in self.times]

    def _joined(
        self, names: _Atom, join: _Join, atoms: list[_Atom], time: float, held: int = 0
    ) -> dict[_Atom, _Clause]:
        """From each conclusion to the atoms of one way to reach it, led by one of `atoms`."""
        ways: dict[_Atom, _Clause] = {names: ()}
        index, times = {join.key(names): atoms}, self.times
        while True:
            wider = {}
            for binding, used in ways.items():
                for atom in index.get(join.key(binding), ()):
                    self._tried += 1
                    if (used and times[atom] >= time) or (
                        join.repeats and any(atom[a] != atom[b] for a, b in join.repeats)
                    ):
                        continue
                    wider[join.project(binding + atom)] = (*used, atom)
                    if join.is_test:
                        break
                if self._tried > MOST_MATCHES or max(held, len(wider)) > MOST_ATOMS:
                    raise InputError(
                        f"Checking this answer takes more than the limit of {MOST_MATCHES:,} "
                        f"matches or {MOST_ATOMS:,} atoms. Use fewer rules or facts."
                    )
            if not wider or not join.next:
                return wider
            ways, some = wider, next(iter(wider))
            join = min(join.next, key=lambda each: len(self._index(each).get(each.key(some), ())))
            index = self._index(join)

    def _index(self, join: _Join) -> _Index:
        if (index := self._indexes.get((join.size, join.places))) is None:
            index = self._indexes[join.size, join.places] = defaultdict(list)
            key = itemgetter(*join.places)
            for atom in self.times:
                if len(atom) == join.size:
                    index[key(atom)].append(atom)
        return index


class Checker:
    """For one KB. Goals, steps and reached atoms are rows."""

    def __init__(self, rows: Ints) -> None:
        self._premises = dict.fromkeys(map(_clause, rows.tolist()))
        self._facts = [clause[0] for clause in self._premises if len(clause) == 1]
        self._rules = [clause for clause in self._premises if len(clause) > 1]

    def verdict(self, goal: Sequence[int], answer: Ints) -> Verdict:
        asked, steps = _clause(tuple(goal)), list(map(_clause, answer.tolist()))
        if any(len(step) > 1 and step not in self._premises for step in steps):
            return Verdict.INVENTED
        if asked in steps:
            sound, spare = self._walk(asked, steps)
            if sound == len(steps):
                return Verdict.REDUNDANT if spare else Verdict.CORRECT
        if asked[0] in self._closure:
            return Verdict.INCOMPLETE if steps else Verdict.MISSED
        return Verdict.SPURIOUS if steps else Verdict.CORRECT

    def first_wrong_step(self, goal: Sequence[int], answer: Ints) -> tuple[WrongStep, int] | None:
        """With its place from 0. A step that follows is wrong only if it is spare in a proof."""
        asked, steps = _clause(tuple(goal)), list(map(_clause, answer.tolist()))
        sound, spare = self._walk(asked, steps)
        if sound < len(steps):
            return self._fault(steps[sound], steps[:sound]), sound
        if asked not in steps:
            return WrongStep.EARLY_STOP, len(steps)
        if not spare:
            return None
        is_repeat = steps[first := min(spare)] in steps[:first]
        return WrongStep.REPEAT if is_repeat else WrongStep.WRONG_BRANCH, first

    def refutes(self, goal: Sequence[int], reached: Ints) -> bool:
        """Whether these atoms and the facts lack the goal, and no rule leads out of them."""
        listed = list(map(_clause, reached.tolist()))
        if any(len(clause) > 1 or min(clause[0]) < 0 for clause in listed):
            return False
        known = _Known([*self._facts, *(clause[0] for clause in listed)])
        try:
            return _clause(tuple(goal))[0] not in known.times and not known.news(
                self._needing, known.times
            )
        except InputError:  # a reply must not be able to stop training by listing too much
            return False

    def _walk(self, goal: _Clause, steps: list[_Clause]) -> tuple[int, list[int]]:
        """How many steps follow before one does not, and the places of the spare ones."""
        known, rules, spare = _Known(self._facts), self._concluding, []
        users: dict[_Atom, dict[_Atom, int]] = defaultdict(dict)
        derived: dict[_Atom, int] = {}

        def follows(atom: _Atom, place: int) -> bool:
            for condition in (support := known.support(rules, atom, place)):
                users[condition][atom] = place
            return bool(support)

        for place, step in enumerate(steps):
            if step in self._premises:
                continue
            if len(step) == 1 and step[0] in derived:
                spare.append(place)
            elif len(step) == 1 and min(step[0]) >= 0 and follows(step[0], place):
                known.add(step[0], place)
                derived[step[0]] = place
            else:
                return place, []
        # From the end, so that the whole of a wrong branch is found, and not its tip alone.
        for atom, place in reversed(derived.items() if goal in steps else ()):
            known.times[atom] = math.inf
            kept = (user for user in users[atom].items() if known.times[user[0]] < math.inf)
            if atom != goal[0] and all(follows(*user) for user in kept):
                spare.append(place)
            else:
                known.times[atom] = place
        return len(steps), spare

    def _fault(self, step: _Clause, before: list[_Clause]) -> WrongStep:
        """A near miss is named by the mistake that would make it follow."""
        if len(step) > 1 or min(step[0]) <= UNKNOWN:
            return WrongStep.INVENTED_PREMISE
        if step[0] in self._closure:
            return WrongStep.SKIPPED_STEP
        atoms = [*self._facts, *(clause[0] for clause in before if len(clause) == 1)]
        misreadings: dict[WrongStep, Callable[[_Atom], list[_Atom]]] = {
            WrongStep.WRONG_SIGN: lambda a: [(sign, *a[1:]) for sign in (0, 1)],
            WrongStep.SWAPPED_ARGUMENTS: lambda a: [(*a[:2], *p) for p in permutations(a[2:])],
        }
        for kind, misread in misreadings.items():
            known = _Known(other for atom in atoms for other in misread(atom))
            supports = (known.support(self._concluding, atom) for atom in misread(step[0]))
            if step[0] in known.times or any(supports):
                return kind
        return WrongStep.UNMET_CONDITION

    @functools.cached_property
    def _concluding(self) -> _Rules:
        return _Rules(self._rules, by_conclusion=True)

    @functools.cached_property
    def _needing(self) -> _Rules:
        return _Rules(self._rules, by_conclusion=False)

    @functools.cached_property
    def _closure(self) -> dict[_Atom, float]:
        known, news = _Known(self._facts), self._facts
        while news := known.news(self._needing, news):
            for atom in news:
                known.add(atom)
        return known.times
