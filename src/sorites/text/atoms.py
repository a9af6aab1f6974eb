"""Datalog's atoms among a reply's tokens, in symbols or in English.

A derivation lists atoms that are no premises, so they are read by their shape and not from the
templates of a KB. A name counts only whole.
"""

import re
from collections.abc import Container

from sorites.base.arrays import Ints
from sorites.logic.datalog.syntax import ATOM, MOST_ARGUMENTS, SIGNS
from sorites.logic.english.words import BEFORE_OBJECTS, RESERVED, stem
from sorites.logic.syntax import FIRST_VARIABLE, NO_NAME, UNKNOWN, Row
from sorites.text.formulas import COMMON, Finder, Found, Grammar, NameIndex
from sorites.text.tokens import QUOTED, Token

_NEGATIONS = ("not", "¬", "~", "∼", "!", "−")
_HYPHENS = ("-", "‐", "‑", "–")
_VARIABLE = re.compile(r"[A-Z]\d*|_\w*")
_PRONOUNS = ("someone", "something", "they", "it")
_DENIALS = {"isn't": "is", "aren't": "are", "doesn't": "does", "don't": "do"}
_WORDS_AFTER_THE = 3

_Atom = tuple[int, bool, list[int]]
"""Its end, whether it is negated, and its predicate followed by its arguments."""


def predicates_of(rows: Ints) -> set[tuple[int, int]]:
    """Each with its number of arguments."""
    atoms = rows[:, :SIGNS].reshape(-1, ATOM)
    sizes = (atoms[:, 1:] != NO_NAME).sum(axis=1)
    return set(zip(atoms[:, 0].tolist(), sizes.tolist(), strict=True)) - {(NO_NAME, 0)}


class AtomFinder(Finder):
    def __init__(
        self, tokens: list[Token], names: NameIndex, predicates: Container[tuple[int, int]]
    ) -> None:
        super().__init__(tokens, names, Grammar(), bool)
        self._names, self._predicates = names, predicates
        self.names_at = lambda at: []  # Outside an atom, "follow" is only a word.
        self._padded = [*tokens, *[Token("\n", "\n", 0, 0)] * (2 * ATOM)]

    def formula_at(self, start: int) -> Found | None:
        token = self._padded[start]
        has_sign = token.key in _NEGATIONS or token.text in _HYPHENS
        atom = self._in_symbols(start + has_sign, has_sign) or self._in_english(start)
        if not (atom := atom or self._alone(start + has_sign, has_sign)):
            return None
        end, is_negated, names = atom
        names = names if len(names) <= ATOM else [UNKNOWN]
        row = (*names, *[NO_NAME] * (SIGNS - len(names)), int(is_negated))
        return Found(Grammar(layout=row), end, is_general=FIRST_VARIABLE in names)

    def member_at(self, start: int) -> tuple[int, Row] | None:
        found = self.formula_at(start)
        return (found.end, found.row) if found and not found.is_general else None

    def _in_symbols(self, at: int, is_negated: bool) -> _Atom | None:
        predicate, bracket = self._padded[at : at + 2]
        if bracket.key != "(" or not _is_name(predicate):
            return None
        names, at = [self._names.named(predicate)], at + 1
        while self._padded[at].key == ("," if names[1:] else "("):
            if not _is_name(argument := self._padded[at + 1]):
                return None
            names.append(self._term(argument))
            at += 2
        # Prose has brackets too, as in "rule (3)" and "step(s)".
        is_prose = predicate.end < bracket.start or predicate.key in COMMON
        if self._padded[at].key != ")" or (is_prose and not self._is_predicate(*names)):
            return None
        return at + 1, is_negated, names

    def _in_english(self, at: int) -> _Atom | None:
        if not (subject := self._entity(at)):
            return None
        tokens, (at, first) = self._padded, subject
        helper = _DENIALS.get(tokens[at].key, tokens[at].key)
        is_negated = tokens[at].key in _DENIALS
        if helper in _DENIALS.values():
            at += 1 + (tokens[at + 1].key == "also")
            is_negated, at = is_negated or tokens[at].key == "not", at + (tokens[at].key == "not")
        if helper in ("is", "are"):
            at += tokens[at].key in ("a", "an") and _is_name(tokens[at + 1])
            word, name = tokens[at], self._names.named(tokens[at])
            is_last = not _is_name(tokens[at + 1])
            is_invented = first >= 0 and is_last and word.key.isalpha() and word.key not in COMMON
            is_atom = is_invented or self._is_predicate(name, first)
            return (at + 1, is_negated, [name, first]) if is_atom else None
        verb, arguments, at = tokens[at], [first], at + 1
        for link in map(str.split, BEFORE_OBJECTS):
            if link not in ([], [tokens[at].key]) or not (found := self._entity(at + len(link))):
                break
            at = found[0]
            arguments.append(found[1])
        if not arguments[1:]:
            return None
        plain = verb if verb.key == QUOTED else Token(stem(verb.key), stem(verb.text), 0, 0)
        for name in map(self._names.named, (plain, verb)):
            if any((name, size) in self._predicates for size in range(2, MOST_ARGUMENTS + 1)):
                return at, is_negated, [name, *arguments]
        return None

    def _alone(self, at: int, is_negated: bool) -> _Atom | None:
        """A predicate with no arguments."""
        token, *rest = self._padded[at : at + 4]
        if not (_is_name(token) and self._is_predicate(name := self._names.named(token))):
            return None
        after = " ".join(each.key for each in rest)
        if denial := re.match("(?:does not|doesn't) hold\\b", after):
            return at + 1 + len(denial[0].split()), not is_negated, [name]
        if rest[0].key == "holds":
            return at + 2, is_negated, [name]
        return None if token.key in COMMON and _is_name(rest[0]) else (at + 1, is_negated, [name])

    def _entity(self, at: int) -> tuple[int, int] | None:
        """Its end and its number. An entity that the KB lacks shows by its capital."""
        if not _is_name(token := self._padded[at]):
            return None
        for end in range(at + 1 + _WORDS_AFTER_THE, at + 1, -1) if token.key == "the" else ():
            words = [each.key for each in self._padded[at:end]]
            if (name := self._names.named(Token("".join(words), "_".join(words), 0, 0))) >= 0:
                return end, name
        if token.key in RESERVED and len(token.key) > 1:
            return (at + 1, FIRST_VARIABLE) if token.key in _PRONOUNS else None
        name = self._term(token)
        is_entity = name != UNKNOWN or (token.text[0].isupper() and token.key not in COMMON)
        return (at + 1, name) if is_entity else None

    def _term(self, token: Token) -> int:
        """X1 is a name without its quotes if the KB has that name. X is always a variable."""
        name = self._names.named(token)
        may_vary = token.key != QUOTED and (name == UNKNOWN or len(token.text) == 1)
        return FIRST_VARIABLE if may_vary and _VARIABLE.fullmatch(token.text) else name

    def _is_predicate(self, name: int, *arguments: int) -> bool:
        return (name, len(arguments)) in self._predicates


def _is_name(token: Token) -> bool:
    return token.key == QUOTED or (token.key[0].isalnum() and not token.key.isupper())
