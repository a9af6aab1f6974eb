"""The grammar of Prolog, ASP and Datalog statements."""

import json
import re

from sorites.base.errors import InputError, excerpt
from sorites.logic.rules import Atom, Rule, Term

_NAME = r'\w+|"(?:[^"\\]|\\.)*"'
_ATOM = re.compile(rf"\s*(-?)({_NAME})(?:\(((?:\s*(?:{_NAME})\s*,?)+)\))?\s*(:-|,|\.?\s*\Z)")


def read_statement(text: str) -> Rule:
    """One fact or rule, with or without its full stop."""
    variables: dict[str, int] = {}

    def name(word: str) -> str:
        return json.loads(word) if word[0] == '"' else word

    def term(word: str) -> Term:
        return variables.setdefault(word, len(variables)) if word[0].isupper() else name(word)

    atoms, at = [], 0
    while at < len(text) or not atoms:
        if not (found := _ATOM.match(text, at)) or (found[4] == ":-" and atoms):
            raise InputError(f"{excerpt(text)} is no statement. Write p(a). or q(X) :- p(X).")
        arguments = tuple(map(term, re.findall(_NAME, found[3] or "")))
        atoms.append(Atom(name(found[2]), arguments, bool(found[1])))
        at = found.end()
    return Rule(atoms[0], tuple(atoms[1:]))
