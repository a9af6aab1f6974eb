"""Shortcuts for Datalog: provers that misread the rules, and the ground graphs that walks take.

They chain by themselves, since no model may use the prover.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice, permutations, product
from typing import Any

import numpy as np

from sorites.base.arrays import Ints, Ragged
from sorites.data.questions import Asked, Questions
from sorites.logic.syntax import NO_NAME, get_syntax

Atom = tuple[Any, ...]
"""Its sign, its predicate and its arguments, of which the negative ones are variables."""
Rule = tuple[Atom, ...]
"""The conclusion, and then the conditions."""
Walker = Callable[[Questions], Sequence[Any]]

# A shortcut gives up past these: the matches in one KB, and the subgoals of one question.
_MOST_MATCHES, _MOST_SUBGOALS = 500_000, 20_000
_QUESTIONS_AT_ONCE = 200
_ENTITY = 0, None
"""The sign and the predicate of a condition that every entity meets."""
_FRESH_VARIABLE = -100
_SYNTAX = get_syntax("datalog")


def _clauses(rows: Ints) -> list[Rule]:
    return [tuple(map(tuple, _SYNTAX.pack(row))) for row in rows.tolist()]


def _rows(steps: Sequence[Any]) -> Ints:
    return _SYNTAX.unpack([[step] for step in steps])


def _kind(atom: Atom) -> Atom:
    return atom[0], atom[1], len(atom)


def _filled(pattern: Atom, binding: dict[int, int]) -> Atom:
    """With None for a variable that is still free."""
    return (*pattern[:2], *[term if term >= 0 else binding.get(term) for term in pattern[2:]])


def _unified(pattern: Atom, atom: Atom, binding: dict[int, int]) -> dict[int, int] | None:
    wider = dict(zip(pattern[2:], atom[2:], strict=True)) | binding
    return wider if _filled(pattern, wider) == atom else None


class Chainer:
    """Searches in full. Each subclass misreads one thing, which makes it a shortcut."""

    def readings(self, atom: Atom) -> Sequence[Atom]:
        """What it passes for."""
        return [atom]

    def conditions(self, rule: Rule, concluded: set[Atom]) -> Rule:
        """What the rule is taken to need, given the kinds of atom that any rule concludes."""
        return rule[1:]

    def predict(self, questions: Questions) -> list[Ints]:
        answers = [questions.hypotheses[:0]] * len(questions)
        for program, goals in _programs(questions, self):
            program.enough = set(goals.values())
            for index, goal in goals.items():
                answers[index] = _rows(program.derivation(goal))
        return answers

    def misreads(self, asked: Asked) -> bool:
        """If not, it is a sound prover of these KBs, and no shortcut."""
        for program in (_Program(rows, self) for rows in asked.kbs):
            atoms = set(program.facts).union(*program.rules)
            others = {_kind(r) for atom in atoms for r in self.readings(atom) if r != atom}
            if not others.isdisjoint(map(_kind, atoms)) or any(
                self.conditions(rule, program.concluded) != rule[1:] for rule in program.rules
            ):
                return True
        return False


class Unsigned(Chainer):
    """Takes `p(a)` and `-p(a)` for each other."""

    def readings(self, atom: Atom) -> Sequence[Atom]:
        return [(sign, *atom[1:]) for sign in (0, 1)]


class Unordered(Chainer):
    """Takes `r(a,b)` and `r(b,a)` for each other."""

    def readings(self, atom: Atom) -> Sequence[Atom]:
        return [atom[:2] + order for order in dict.fromkeys(permutations(atom[2:]))]


class Anyone(Chainer):
    """Keeps track of the entities that it derives things of, but lets a stated property of any
    entity pass a test of one, such as `red(X)`."""

    def conditions(self, rule: Rule, concluded: set[Atom]) -> Rule:
        tests = [atom for atom in rule[1:] if len(atom) == 3 and _kind(atom) not in concluded]
        carried = {term for atom in rule[1:] if atom not in tests for term in atom[2:]}
        if concluded.isdisjoint(map(_kind, rule[1:])):
            return rule[1:]
        return tuple(
            (*atom[:2], _FRESH_VARIABLE - at) if atom in tests and atom[2] in carried else atom
            for at, atom in enumerate(rule[1:])
        )


class _Program:
    """One KB, as a chainer reads it."""

    def __init__(self, rows: Ints, reader: Chainer) -> None:
        clauses, self.reader = _clauses(rows), reader
        self.facts = dict.fromkeys(clause[0] for clause in clauses if len(clause) == 1)
        self.rules = [clause for clause in clauses if len(clause) > 1]
        self.concluded = {_kind(rule[0]) for rule in self.rules}
        self.enough: set[Atom] = set()
        """If there are any, chaining stops once it has all of these."""
        self._index: dict[Atom, list[tuple[Atom, Atom]]] = defaultdict(list)
        self._matches = 0
        for fact in self.facts:
            self._add(fact)

    def _add(self, atom: Atom) -> None:
        for reading in self.reader.readings(atom):
            for arguments in product(*((term, None) for term in reading[2:])):
                self._index[reading[:2] + arguments].append((reading, atom))

    def _met(self, needed: Rule, binding: dict[int, int] | None) -> Iterator[tuple[Any, Rule]]:
        """Each binding that meets the conditions, with the atoms that do."""
        self._matches += 1
        if binding is None or self._matches > _MOST_MATCHES:
            return
        if not needed:
            yield binding, ()
            return
        options = [self._index.get(_filled(condition, binding), ()) for condition in needed]
        at = options.index(min(options, key=len))
        for reading, atom in options[at]:
            wider = _unified(needed[at], reading, binding)
            for whole, atoms in self._met(needed[:at] + needed[at + 1 :], wider):
                yield whole, (*atoms, atom)

    @cached_property
    def forward(self) -> list[tuple[Atom | None, Atom, Rule]]:
        """Breadth first, each use of a rule: its last derived condition, conclusion and support."""
        uses: list[tuple[Atom | None, Atom, Rule]] = []
        waiting = defaultdict(list)
        for rule in self.rules:
            head, needed = rule[0], self.reader.conditions(rule, self.concluded)
            uses += [(None, _filled(head, whole), atoms) for whole, atoms in self._met(needed, {})]
            for at, condition in enumerate(needed):
                waiting[_kind(condition)].append((head, condition, needed[:at] + needed[at + 1 :]))
        known = set(self.facts)
        taken = {reading for fact in known for reading in self.reader.readings(fact)}
        for _, new, _ in uses:  # which grows
            if self.enough and self.enough <= known:
                break
            known.add(new)
            if new not in taken:
                taken.update(self.reader.readings(new))
                self._add(new)
                uses += [
                    (new, _filled(head, whole), (*atoms, new))
                    for reading in self.reader.readings(new)
                    for head, condition, rest in waiting[_kind(reading)]
                    for whole, atoms in self._met(rest, _unified(condition, reading, {}))
                ]
        return uses

    @cached_property
    def _first_uses(self) -> dict[Atom, int]:
        places = {new: place for place, (_, new, _) in reversed(list(enumerate(self.forward)))}
        return {new: place for new, place in places.items() if new not in self.facts}

    def derivation(self, goal: Atom) -> list[Atom]:
        firsts, pending, steps = self._first_uses, [goal], set()
        while pending:
            if (atom := pending.pop()) in firsts and atom not in steps:
                steps.add(atom)
                pending += self.forward[firsts[atom]][2]
        return [goal] if goal in self.facts else sorted(steps, key=firsts.__getitem__)

    def arrows(self, goal: Atom) -> list[tuple[Atom, Atom | None]]:
        """To each derived atom from its deepest condition. Empty if none leads to the goal."""
        if goal not in self._first_uses:
            return [(goal, None)] * (goal in self.facts)
        return list(dict.fromkeys((new, last) for last, new, _ in self.forward))

    def backward(self, goal: Atom) -> list[Rule]:
        """The ground rules that lead to the goal, with only their derived conditions left open."""
        if not self._index[(*_ENTITY, None)]:
            atoms = (*self.facts, *(rule[0] for rule in self.rules))
            for entity in sorted({term for atom in atoms for term in atom[2:] if term >= 0}):
                self._add((*_ENTITY, entity))
        found, subgoals, seen, self._matches = list[Rule](), [goal], {goal}, 0
        for subgoal in subgoals:  # which grows
            ways: list[Rule] = [()] if subgoal in self.facts else list(self._ways_to(subgoal))
            found += [(subgoal, *way) for way in ways]
            if len(seen) < _MOST_SUBGOALS:
                subgoals += dict.fromkeys(a for way in ways for a in way if a not in seen)
                seen.update(*ways)
        return found

    def _ways_to(self, goal: Atom) -> Iterator[Rule]:
        for head, *conditions in (rule for rule in self.rules if _kind(rule[0]) == _kind(goal)):
            derived = [atom for atom in conditions if _kind(atom) in self.concluded]
            free = dict.fromkeys((*_ENTITY, t) for atom in derived for t in atom[2:] if t < 0)
            stated = (*(atom for atom in conditions if atom not in derived), *free)
            for whole, _ in self._met(stated, _unified(head, goal, {})):
                yield tuple(dict.fromkeys(_filled(atom, whole) for atom in derived))


def _programs(questions: Questions, reader: Chainer) -> Iterator[tuple[_Program, dict[int, Atom]]]:
    """Each KB with its goals, by the index of their question."""
    for rows, indices in questions.by_kb():
        goals = (clause[0] for clause in _clauses(questions.hypotheses[indices]))
        yield _Program(rows, reader), dict(zip(indices.tolist(), goals, strict=True))


class Mentions:
    """Answers with the hypothesis alone if its entities are mentioned more often than most."""

    def predict(self, questions: Questions) -> list[Ints]:
        answers, syntax = list(questions.hypotheses[:, None]), questions.syntax
        slots = np.flatnonzero(syntax.sorts)
        for rows, indices in questions.by_kb():
            entities = rows[:, slots][rows[:, slots] >= 0]
            counts = np.bincount(entities, minlength=len(questions.vocabulary))
            for index in indices.tolist():
                own = questions.hypotheses[index, slots]
                if (counts[own[own >= 0]] * np.count_nonzero(counts) - len(entities)).sum() <= 0:
                    answers[index] = answers[index][:0]
        return answers


def walked(questions: Questions, walk: Walker, backwards: bool) -> list[Ints]:
    """The answers of a walker of premises, which is shown the ground rules of each question.

    Backwards they are Horn clauses. Forwards they are arrows, each from the deepest condition of a
    rule, whose other conditions come free.
    """
    logic = "horn" if backwards else "implication"
    answers = [questions.hypotheses[:0]] * len(questions)
    ground, width = _Program.backward if backwards else _Program.arrows, get_syntax(logic).width
    asked = _numbered([("goal",) if backwards else ("goal", None)], width, "goal")
    programs = _programs(questions, Chainer())
    found = ((kb, i, goal, ground(kb, goal)) for kb, goals in programs for i, goal in goals.items())
    while part := list(islice((each for each in found if each[-1]), _QUESTIONS_AT_ONCE)):
        kbs = Ragged.of(_numbered(rules, width, goal) for _, _, goal, rules in part)
        plain = Questions((), kbs, np.arange(len(part)), asked.repeat(len(part), 0), "", logic)
        for (program, index, goal, rules), cited in zip(part, walk(plain), strict=True):
            if len(cited):
                steps = [rules[at][0] for at in cited if rules[at][0] not in program.facts]
                answers[index] = _rows((backwards and steps) or program.derivation(goal))
    return answers


def _numbered(rules: Sequence[Any], width: int, goal: object) -> Ints:
    """As rows in which the goal is 0, and None, which stands for the facts, is 1."""
    numbers = {goal: 0, None: 1}
    rows = np.full((len(rules), width), NO_NAME, np.int32)
    for row, rule in zip(rows, rules, strict=True):
        row[-1], *body = (numbers.setdefault(atom, len(numbers)) for atom in rule)
        row[: len(body)] = body
    return rows
