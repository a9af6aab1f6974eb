"""Facts and rules as text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

from sorites.base.arrays import Ints
from sorites.base.errors import InputError, excerpt
from sorites.logic.english.writing import wordings, write
from sorites.logic.implication.syntax import ImplicationSyntax
from sorites.logic.rules import Atom, Rule
from sorites.logic.statements import is_bare, read_clause
from sorites.logic.syntax import ENGLISH, NO_NAME, Row, Statement, json_string

MOST_CONDITIONS = 16
CONCLUSION = MOST_CONDITIONS
"""The slot of a row's conclusion."""


@dataclass(frozen=True, slots=True)
class Clause:
    """A rule, or a fact if it has no conditions."""

    conditions: tuple[str, ...]
    conclusion: str

    def __str__(self) -> str:
        body = " & ".join(map(quote, self.conditions))
        return f"{body} -> {quote(self.conclusion)}" if body else quote(self.conclusion)


class HornSyntax(ImplicationSyntax):
    """Each row is the conditions, then `NO_NAME` up to the last slot, then the conclusion."""

    roles = (0,) * MOST_CONDITIONS + (1,)
    optional_slots = tuple(range(MOST_CONDITIONS))
    forms = MappingProxyType(
        {"symbols": ("{0} -> {1}",), "if-then": ("if {0} then {1}",), ENGLISH: ("{0}",)}
    )
    rules = (
        "A premise is a fact or a rule. A rule gives its conclusion only when all of its "
        "conditions hold, and never works backwards. Facts are premises too, so a proof must "
        "cite every fact that it uses as well as every rule."
    )
    reached = "every name that is a fact or follows from the facts"

    def parse(self, text: str) -> Statement:
        *conditions, conclusion = read_clause(text.strip())
        return statement_of(conditions, conclusion)

    def formula(self, statement: Statement) -> Clause:
        conditions = (name for name in statement[:CONCLUSION] if name is not None)
        return Clause(tuple(conditions), statement[CONCLUSION])

    def require_hypothesis(self, statement: Statement) -> None:
        if statement[0] is not None:
            raise InputError(
                f"{excerpt(str(self.formula(statement)))} is a rule. In the horn logic a "
                f"hypothesis is one name, such as {excerpt(statement[CONCLUSION])}."
            )

    def pack(self, formula: Row | Statement) -> Sequence[Any]:
        return [part for part in formula if part is not None and part != NO_NAME]

    def unpack(self, packed: list[list[int]]) -> Ints:
        """It also takes whole rows, which the first exports hold."""
        empty = [NO_NAME] * self.width
        return super().unpack([row[:-1] + empty[len(row) :] + [row[-1]] for row in packed])

    def sentence(
        self, row: Sequence[int], name_of: Callable[[int], str], form: str | None = None
    ) -> str:
        if form == ENGLISH:
            return write(_as_rule(row, name_of))
        (template,) = self.templates(form)
        joint = " and " if form == "if-then" else " & "
        body = joint.join(name_of(atom) for atom in row[:CONCLUSION] if atom != NO_NAME)
        conclusion = name_of(row[CONCLUSION])
        return template.format(body, conclusion) if body else conclusion

    def spellings(self, row: Sequence[int], name_of: Callable[[int], str]) -> Iterator[str]:
        yield from (self.sentence(row, name_of, form) for form in self.forms if form != ENGLISH)
        yield from wordings(_as_rule(row, lambda atom: name_of(atom).strip()))

    def stop(self, form: str | None = None) -> str:
        return "." if form == ENGLISH else ""


SYNTAX = HornSyntax()


def statement_of(conditions: Sequence[str], conclusion: str) -> Statement:
    """A fact or rule as a statement. A repeated condition counts once."""
    distinct = dict.fromkeys(conditions)
    if len(distinct) > MOST_CONDITIONS:
        raise InputError(
            f"The rule for {excerpt(conclusion)} has {len(distinct):,} conditions, and the limit "
            f"is {MOST_CONDITIONS}. Split it: let some conditions conclude a new name, and use "
            "that name in their place."
        )
    return (*distinct, *(None,) * (MOST_CONDITIONS - len(distinct)), conclusion)


def _as_rule(row: Sequence[int], name_of: Callable[[int], str]) -> Rule:
    *conditions, conclusion = (Atom(name_of(atom)) for atom in row if atom != NO_NAME)
    return Rule(conclusion, tuple(conditions))


def atom_rows(atoms: Ints) -> Ints:
    """The rows of these atoms as facts, or as hypotheses."""
    rows = np.full((len(atoms), SYNTAX.width), NO_NAME, np.int32)
    rows[:, CONCLUSION] = atoms
    return rows


def quote(name: str) -> str:
    """The name itself where it reads back unchanged, else the name as a JSON string."""
    return name if is_bare(name) and name.isprintable() else json_string(name)
