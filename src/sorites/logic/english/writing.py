"""Facts and rules as English sentences, each of which reads back as the same rule.

A fact has one wording. That of a rule is chosen by its predicates, and never by an entity, so the
two halves of a pair of twins read alike. A name that might not read back is put in quotes.
"""

import functools
import re
import zlib
from collections.abc import Iterator

from sorites.logic.english.words import BEFORE_OBJECTS, PREPOSITIONS, RESERVED, inflected, stem
from sorites.logic.rules import Atom, Rule, Term, variable_name
from sorites.logic.syntax import json_string

_WORD = re.compile(r"(?=.{,40}$)[a-z]{2}[a-z0-9_]*(?:-[a-z]+)*")
_CODE = re.compile(r"[a-z]|[A-Z]{1,9}[0-9]{,9}")
_NOUN = re.compile(r"(?:[^aeo]us|[^aeiou][eiou]z|uk)$")
"""Such as "wumpus", and half of the invented words. Other properties pass for adjectives."""
_OF_REPLIES = "answer proof premise premises hypothesis invalid so therefore implies hold holds"
_QUOTED = RESERVED | {*PREPOSITIONS, *_OF_REPLIES.split()}
_PRONOUNS = (("someone", "they"), ("something", "it"))


def write(rule: Rule) -> str:
    """With no full stop."""
    ways = list(wordings(rule))
    predicates = ascii([atom.predicate for atom in (rule.conclusion, *rule.conditions)])
    # The low bits of a checksum follow those of the letters too closely.
    return ways[(zlib.crc32(predicates.encode()) >> 8) % len(ways)]


def wordings(rule: Rule) -> Iterator[str]:
    head, body = rule.conclusion, rule.conditions
    if not body:
        yield _opening(head, _clause(head))
        return
    subjects = [atom.arguments[:1] for atom in (*body, head)]
    variables = [v for atom in (*body, head) for v in atom.variables]
    # "They" is clear only for one variable, which comes first and is always the subject.
    has_pronouns = subjects[0] == (0,) and len(variables) == subjects.count((0,))
    for first, later in _PRONOUNS if has_pronouns else [("", "")]:
        conditions = _all_of(body, first, later)
        yield f"If {conditions}, then {_clause(head, later)}"
        yield f"Whenever {conditions}, {_clause(head, later)}"
        if not has_pronouns or subjects[-1] == (0,):
            yield f"{_opening(head, _clause(head, first))} if {_all_of(body, later, later)}"
    # In "every cat is not red", or "not red and big", it is unclear what is denied.
    if all(atom.arguments == (0,) and not atom.is_negated for atom in (*body, head)):
        yield from _generalisations([atom.predicate for atom in body], head.predicate)


def _generalisations(conditions: list[str], conclusion: str) -> Iterator[str]:
    listed, one = " and ".join(map(_property, conditions)), _property(conclusion)
    many = inflected(conclusion) if _is_noun(conclusion) else one
    yield f"Everything that is {listed} is {one}"
    yield f"Everyone who is {listed} is {one}"
    if not any(map(_is_noun, conditions)):
        yield f"All {', '.join(map(_property, conditions))} things are {many}"
    elif len(conditions) == 1:
        yield f"Every {conditions[0]} is {one}"
        yield f"{inflected(conditions[0]).capitalize()} are {many}"


def _all_of(atoms: tuple[Atom, ...], first: str, later: str) -> str:
    pronouns = [first, *[later] * (len(atoms) - 1)]
    return " and ".join(map(_clause, atoms, pronouns))


def _clause(atom: Atom, pronoun: str = "") -> str:
    """The pronoun stands for a subject that is a variable."""
    name, is_negated = atom.predicate, atom.is_negated
    if not atom.arguments:
        is_bare = _is_word(name) or (_CODE.fullmatch(name) and name.lower() not in _QUOTED)
        said = name if is_bare else json_string(name)
        return f"{said} {'does not hold' if is_negated else 'holds'}"
    subject, *objects = map(_term, atom.arguments)
    subject = pronoun if pronoun and atom.arguments[0] == 0 else subject
    is_plural = subject == "they"
    if not objects:
        return f"{subject} {'are' if is_plural else 'is'} {'not ' * is_negated}{_property(name)}"
    verb = name if _inflects(name) else json_string(name)
    if is_negated:
        verb = f"{'do' if is_plural else 'does'} not {verb}"
    elif _inflects(name) and not is_plural:
        verb = inflected(name)
    return " ".join([subject, verb, *map(str.__add__, BEFORE_OBJECTS, objects)])


def _opening(atom: Atom, clause: str) -> str:
    """A name with no arguments keeps its case, which may tell it from another."""
    return clause[0].upper() + clause[1:] if atom.arguments else clause


def _property(name: str) -> str:
    if _is_noun(name):
        return f"{'an' if name[0] in 'aeiou' else 'a'} {name}"
    looks_plural = stem(name) != name or name.endswith("i")
    return name if _is_word(name) and not looks_plural else json_string(name)


@functools.lru_cache(maxsize=1 << 14)
def _term(term: Term) -> str:
    if isinstance(term, int):
        return variable_name(term)
    article, *words = term.split("_")
    if article == "the" and 0 < len(words) <= 3 and all(map(_is_word, words)):
        return " ".join([article, *words])
    if _is_word(term) or re.fullmatch("[0-9]{1,40}", term):
        return term.capitalize()
    return json_string(term)


def _is_word(name: str) -> bool:
    return name not in _QUOTED and bool(_WORD.fullmatch(name))


def _is_noun(name: str) -> bool:
    return bool(_NOUN.search(name)) and _inflects(name)


@functools.lru_cache(maxsize=1 << 14)
def _inflects(name: str) -> bool:
    """Whether the name can take an ending, and be found again without it."""
    ending = inflected(name)
    return _is_word(name) and _is_word(ending) and stem(ending) == name == stem(name)
