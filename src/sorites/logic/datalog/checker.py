"""Verifies derivations and refutations from the meaning of the rules, with none of the prover.

A step follows if some rule and some binding of its variables give it from the facts and the steps
before it. A step is spare if every other still follows without it. Trying one step at a time is
enough, since the last of any set of spare steps is spare by itself.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import permutations
from typing import Any

from sorites.base.arrays import Ints
from sorites.base.errors import InputError
from sorites.logic.datalog.syntax import SYNTAX
from sorites.logic.interface import Verdict, WrongStep
from sorites.logic.syntax import UNKNOWN

MOST_MATCHES = 20_000_000
"""The atoms that one check may try against conditions."""

_Atom = tuple[int, ...]
"""Its sign, its predicate and its arguments, of which the negative ones are variables."""
_Clause = tuple[_Atom, ...]
"""The conclusion, and then any conditions."""
_Binding = dict[int, int]


def _clauses(rows: Ints | Sequence[Any]) -> list[_Clause]:
    listed = rows if isinstance(rows, Sequence) else rows.tolist()
    return [tuple(map(tuple, SYNTAX.pack(row))) for row in listed]


def _predicate(atom: _Atom) -> _Atom:
    return atom[0], atom[1], len(atom)


def _bound(pattern: _Atom, binding: _Binding) -> _Atom:
    return tuple([binding.get(term, term) for term in pattern])


def _matched(pattern: _Atom, atom: _Atom, binding: _Binding) -> _Binding | None:
    binding = binding.copy()
    for term, name in zip(pattern, atom, strict=True):
        if (term if term >= 0 else binding.setdefault(term, name)) != name:
            return None
    return binding


class _Known:
    """Ground atoms, listed by predicate and by each argument."""

    def __init__(self, atoms: Iterable[_Atom]) -> None:
        self.atoms: set[_Atom] = set()
        self._lists: dict[_Atom, list[_Atom]] = defaultdict(list)
        self._tried = 0
        for atom in atoms:
            self.add(atom)

    def add(self, atom: _Atom) -> None:
        if atom not in self.atoms:
            self.atoms.add(atom)
            for key in self._keys(atom):
                self._lists[key].append(atom)

    def bindings(
        self,
        conditions: _Clause,
        binding: _Binding,
        without: _Atom = (),
        is_wanted: Callable[[_Binding], bool] = lambda binding: True,
    ) -> Iterator[_Binding]:
        """Each way to meet the conditions, for as long as that way is wanted."""
        if not conditions:
            yield binding
            return
        choices = [self._candidates(_bound(condition, binding)) for condition in conditions]
        first = min(range(len(choices)), key=lambda place: len(choices[place]))
        rest = conditions[:first] + conditions[first + 1 :]
        for atom in choices[first]:
            if not is_wanted(binding):
                return
            self._tried += 1
            if self._tried > MOST_MATCHES:
                raise InputError(
                    f"Checking this answer takes more than the limit of {MOST_MATCHES:,} matches "
                    "of a condition. Use a smaller part of the rules or the facts."
                )
            wider = None if atom == without else _matched(conditions[first], atom, binding)
            if wider is not None:
                yield from self.bindings(rest, wider, without, is_wanted)

    def _candidates(self, pattern: _Atom) -> Sequence[_Atom]:
        if min(pattern) >= 0:
            return [pattern] if pattern in self.atoms else []
        return min((self._lists.get(key, ()) for key in self._keys(pattern)), key=len)

    @staticmethod
    def _keys(atom: _Atom) -> list[_Atom]:
        predicate = _predicate(atom)
        places = (place for place in range(2, len(atom)) if atom[place] >= 0)
        return [predicate, *((*predicate, place, atom[place]) for place in places)]


class Checker:
    """For one KB. Goals, steps and reached atoms are rows."""

    def __init__(self, rows: Ints) -> None:
        self._premises = dict.fromkeys(_clauses(rows))
        self._facts = [clause[0] for clause in self._premises if len(clause) == 1]
        self._concluding: dict[_Atom, list[_Clause]] = defaultdict(list)
        self._needing: dict[_Atom, list[tuple[_Clause, int]]] = defaultdict(list)
        for rule in (clause for clause in self._premises if len(clause) > 1):
            self._concluding[_predicate(rule[0])].append(rule)
            for place in range(1, len(rule)):
                self._needing[_predicate(rule[place])].append((rule, place))

    def verdict(self, goal: Sequence[int], answer: Ints) -> Verdict:
        (asked,), steps = _clauses([goal]), _clauses(answer)
        if any(len(step) > 1 and step not in self._premises for step in steps):
            return Verdict.INVENTED
        sound, spare = self._walk(asked, steps)
        if sound == len(steps) and asked in steps:
            return Verdict.REDUNDANT if spare else Verdict.CORRECT
        if asked[0] in self._closure:
            return Verdict.INCOMPLETE if steps else Verdict.MISSED
        return Verdict.SPURIOUS if steps else Verdict.CORRECT

    def first_wrong_step(self, goal: Sequence[int], answer: Ints) -> tuple[WrongStep, int]:
        """Of an answer that has steps and is not correct, with its place from 0."""
        (asked,), steps = _clauses([goal]), _clauses(answer)
        sound, spare = self._walk(asked, steps)
        if sound < len(steps):
            return self._fault(steps[sound], steps[:sound]), sound
        if asked not in steps:
            return WrongStep.EARLY_STOP, len(steps)
        is_repeat = steps[spare[0]] in steps[: spare[0]]
        return WrongStep.REPEAT if is_repeat else WrongStep.WRONG_BRANCH, spare[0]

    def refutes(self, goal: Sequence[int], reached: Ints) -> bool:
        """Whether these atoms and the facts lack the goal, and no rule leads out of them."""
        listed = _clauses(reached)
        if any(len(clause) > 1 or min(clause[0]) < 0 for clause in listed):
            return False
        known = _Known([*self._facts, *(clause[0] for clause in listed)])
        return _clauses([goal])[0][0] not in known.atoms and not any(
            _bound(rule[0], binding) not in known.atoms
            for rules in self._concluding.values()
            for rule in rules
            for binding in self._giving_more(known, rule, rule[1:], {})
        )

    def _walk(self, goal: _Clause, steps: list[_Clause]) -> tuple[int, list[int]]:
        """How many steps follow before one does not, and the places of the spare ones."""
        known, needed = _Known(self._facts), {goal[0]}
        derived: dict[_Atom, int] = {}
        spare = []
        for place, step in enumerate(steps):
            if step in self._premises:
                continue
            if step[0] in derived and len(step) == 1:
                spare.append(place)
                continue
            if not (support := self._support(step, known)):
                return place, []
            used = {atom for atom in support if atom in derived} - needed
            needed.update(atom for atom in used if not self._support(step, known, atom))
            known.add(step[0])
            derived[step[0]] = place
        return len(steps), sorted(
            spare + [at for atom, at in derived.items() if atom not in needed]
        )

    def _support(self, step: _Clause, known: _Known, without: _Atom = ()) -> _Clause:
        """The conditions of one rule that gives the step; empty if none does."""
        if len(step) == 1 and min(step[0]) >= 0:
            for conclusion, *conditions in self._concluding.get(_predicate(step[0]), ()):
                if (start := _matched(conclusion, step[0], {})) is not None:
                    for binding in known.bindings(tuple(conditions), start, without):
                        return tuple(_bound(condition, binding) for condition in conditions)
        return ()

    def _fault(self, step: _Clause, before: list[_Clause]) -> WrongStep:
        """A near miss is named by the mistake that would make it follow."""
        if len(step) > 1 or UNKNOWN in step[0]:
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
            if step[0] in known.atoms or any(self._support((a,), known) for a in misread(step[0])):
                return kind
        return WrongStep.UNMET_CONDITION

    @cached_property
    def _closure(self) -> set[_Atom]:
        known, pending = _Known(self._facts), list(self._facts)
        while pending:
            atom = pending.pop()
            for rule, place in self._needing.get(_predicate(atom), ()):
                if (start := _matched(rule[place], atom, {})) is not None:
                    rest = rule[1:place] + rule[place + 1 :]
                    for binding in self._giving_more(known, rule, rest, start):
                        if (new := _bound(rule[0], binding)) not in known.atoms:
                            known.add(new)
                            pending.append(new)
        return known.atoms

    @staticmethod
    def _giving_more(
        known: _Known, rule: _Clause, conditions: _Clause, start: _Binding
    ) -> Iterator[_Binding]:
        """A search is dropped as soon as the conclusion that it would reach is known."""
        return known.bindings(
            conditions, start, is_wanted=lambda binding: _bound(rule[0], binding) not in known.atoms
        )
