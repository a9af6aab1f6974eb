"""Facts and rules read as first-order logic, where a rule also works backwards and by cases.

A rule is then a clause, and only the named entities matter. Using rules backwards would miss what
needs cases, so this searches for a model. It grounds only the clauses that the last attempt broke.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product

from sorites.logic.rules import Atom, Rule, Term

_MOST_STEPS = 3_000_000

_Binding = dict[Term, Term]
_Clause = tuple[int, ...]
"""The numbers of ground atoms, from 1, with a minus for "not"."""


class _TooHardError(Exception):
    pass


def has_model(rules: Sequence[Rule]) -> bool | None:
    """Whether all can be true together, or None if that is too costly to decide.

    An atom follows classically exactly if the rules with its opposite have no model.
    """
    search, ground, true = _Search(rules), list[_Clause](), set[int]()
    with suppress(_TooHardError):
        while broken := list(search.broken(true)):
            ground += broken
            if (solved := search.solved(ground)) is None:
                return False
            true = solved
        return True
    return None


class _Search:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._clauses = [[r.conclusion, *(atom.opposite for atom in r.conditions)] for r in rules]
        terms = (term for clause in self._clauses for atom in clause for term in atom.arguments)
        # Something exists, even where nothing is named.
        self._entities = list(dict.fromkeys(t for t in terms if isinstance(t, str))) or [""]
        self._numbers: dict[tuple[Term, ...], int] = {}
        self._steps = 0

    def broken(self, true: set[int]) -> Iterator[_Clause]:
        """The instances that are false if these atoms are true, and no others are."""
        holding = defaultdict(list)
        for (predicate, *arguments), number in self._numbers.items():
            if number in true:
                holding[predicate, len(arguments)].append(arguments)
        for clause in self._clauses:
            bindings: list[_Binding] = [{}]
            for atom in (atom for atom in clause if atom.is_negated):
                rows = holding[atom.predicate, len(atom.arguments)]
                self._spend(len(bindings) * len(rows))
                bindings = [new for b in bindings for row in rows for new in _matched(atom, row, b)]
            for binding in bindings:
                free = sorted({v for atom in clause for v in atom.variables} - binding.keys())
                self._spend(len(self._entities) ** len(free) * len(clause))
                for entities in product(self._entities, repeat=len(free)):
                    whole = binding | dict(zip(free, entities, strict=True))
                    instance = tuple(dict.fromkeys(self._number(atom, whole) for atom in clause))
                    if true.isdisjoint(instance):
                        yield instance

    def _number(self, atom: Atom, binding: _Binding) -> int:
        key = (atom.predicate, *(binding.get(term, term) for term in atom.arguments))
        number = self._numbers.setdefault(key, len(self._numbers) + 1)
        return -number if atom.is_negated else number

    def solved(self, clauses: list[_Clause]) -> set[int] | None:
        """The true atoms of a model, by Davis and Putnam's search with backtracking."""
        branches = [(clauses, set[int](), set[int]())]
        while branches:
            clauses, true, assumed = branches.pop()
            self._spend(len(clauses) + len(true))
            true = true | {atom for atom in assumed if atom > 0}
            clauses = [
                tuple(atom for atom in clause if -atom not in assumed)
                for clause in clauses
                if assumed.isdisjoint(clause)
            ]
            forced = {clause[0] for clause in clauses if len(clause) == 1}
            if not all(clauses) or any(-atom in forced for atom in forced):
                continue
            # Every other clause is met by leaving the remaining atoms false.
            if not (unmet := [clause for clause in clauses if min(clause) > 0]):
                return true
            denied = {-atom for clause in clauses for atom in clause}
            harmless = {next((a for a in clause if a not in denied), 0) for clause in unmet} - {0}
            guess = min(unmet, key=len)[0]
            choices = [forced or harmless] if forced or harmless else [{-guess}, {guess}]
            branches += [(clauses, true, choice) for choice in choices]
        return None

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise _TooHardError


def _matched(atom: Atom, arguments: list[Term], binding: _Binding) -> list[_Binding]:
    """The binding, extended so that the atom has these arguments, if it can be."""
    new = binding.copy()
    for term, entity in zip(atom.arguments, arguments, strict=True):
        if (new.setdefault(term, entity) if isinstance(term, int) else term) != entity:
            return []
    return [new]
