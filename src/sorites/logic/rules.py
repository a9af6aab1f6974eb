"""Facts and rules over predicates, whatever notation they came in, and their Prolog spelling."""

import re
from dataclasses import dataclass

from sorites.logic.syntax import json_string

Term = str | int
"""An entity's name, or a variable's number from 0."""

_VARIABLES = "XYZWVU"
# What clingo and Prolog both take for a constant. Larger numbers would overflow in clingo.
_IDENTIFIER = re.compile(r"(?!(?i:not)$)[a-z][A-Za-z0-9_]*")
_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")


@dataclass(frozen=True, slots=True)
class Atom:
    """`-red(bob)` is an atom of its own, which holds only where it is stated or derived."""

    predicate: str
    arguments: tuple[Term, ...] = ()
    is_negated: bool = False

    def __str__(self) -> str:
        name = "-" * self.is_negated + _spelled(self.predicate, _IDENTIFIER)
        return f"{name}({','.join(map(_term, self.arguments))})" if self.arguments else name

    @property
    def opposite(self) -> "Atom":
        return Atom(self.predicate, self.arguments, not self.is_negated)

    @property
    def variables(self) -> list[int]:
        return [term for term in self.arguments if isinstance(term, int)]


@dataclass(frozen=True, slots=True)
class Rule:
    """A fact if it has no conditions."""

    conclusion: Atom
    conditions: tuple[Atom, ...] = ()

    def __str__(self) -> str:
        body = ", ".join(map(str, self.conditions))
        return f"{self.conclusion} :- {body}." if body else f"{self.conclusion}."


def variable_name(number: int) -> str:
    return _VARIABLES[number] if number < len(_VARIABLES) else f"V{number + 1}"


def _term(term: Term) -> str:
    return variable_name(term) if isinstance(term, int) else _spelled(term, _IDENTIFIER, _NUMBER)


def _spelled(name: str, *bare: re.Pattern[str]) -> str:
    return name if any(pattern.fullmatch(name) for pattern in bare) else json_string(name)
