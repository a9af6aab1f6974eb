"""English sentences as facts and rules: our own, and those of ProofWriter and PrOntoQA.

The patterns are strict, since a sentence that is misread would give a wrong label. "Bob" is the
entity `bob`, "the bald eagle" is `the_bald_eagle`, and a name in quotes is taken as it stands.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, product

from sorites.base.errors import InputError, excerpt
from sorites.logic.english.words import BEFORE_OBJECTS, PREPOSITIONS, RESERVED, singulars, stem
from sorites.logic.rules import Atom, Rule, Term

_LONGEST_SENTENCE = 3_000
STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"?')
_SENTENCE = re.compile(rf"(?=\S)(?:{STRING.pattern}|[^.]|\.(?!\s|\Z))*+\.?")
_WORDS_ALONE = re.compile(r"[\w-]++(?:,?\s++[\w-]++)++\s*+\.?")
_SIGN_OF_A_VERB = re.compile(r"\s(?:is|are|holds|does|_)\b|s\s++(?:\w++\s)?(?:[A-Z0-9_]|the\s)")

# These patterns see a name in quotes as its number in quotes. Those that hold `_WORD` are slow to
# compile, so that is left until their first use.
_QUOTED = r'"[0-9]+"'
_WORD = rf"(?!(?i:{'|'.join(sorted(RESERVED))})(?![\w-]))\w[\w-]*+"
_NAME = rf"(?:{_QUOTED}|{_WORD})"
_PREPOSITION = rf"(?:{'|'.join(PREPOSITIONS)})(?![\w-])"
_VARIABLE = r"[A-Z][0-9]*(?![\w-])"
_PHRASE = rf"(?!{_VARIABLE}){_NAME}(?: (?!{_PREPOSITION}|[A-Z]){_WORD}){{,4}}"
_TERM = rf"[Tt]he(?: (?!{_PREPOSITION}){_WORD}){{1,3}}?|(?![a-z_]){_NAME}|A"
_PRONOUNS = {"someone": "they", "something": "it"}
_PRONOUN = re.compile(r"(?<![\w-])(?:[Ss]ome(?:one|thing)|they|it)(?![\w-])")
_SUBJECT = rf"(?:(?P<plural>they)|[Ss]ome(?:one|thing)|it|{_TERM})"
_HOLDS = rf"(?P<name>{_NAME}) (?:holds|(?P<no>does not hold))"
_IS = rf"(?P<subject>{_SUBJECT}) (?(plural)are|is) (?P<rest>.+)"
_DOES = (
    rf"(?P<subject>{_SUBJECT}) (?P<no>(?(plural)do|does) not )?(?!{_PREPOSITION})(?P<verb>{_NAME})"
    rf"(?: (?P<link>{_PREPOSITION}))? ({_TERM})"
    rf"(?: {BEFORE_OBJECTS[1]}({_TERM})(?: {BEFORE_OBJECTS[2]}({_TERM}))?)?"
)
_PROPERTY = rf"(?P<no>not )?(?P<article>an? )?(?P<words>{_PHRASE})"
_CONDITIONALS = (
    re.compile(r"[Ii]f (?P<body>.+?),? then (?P<head>.+)"),
    re.compile(r"(?:[Ww]henever|[Ii]f) (?P<body>[^,]+), (?P<head>[^,]+)"),
    re.compile(r"(?P<head>(?:(?! and )[^,])+?),? (?:if|whenever) (?P<body>.+)"),
)
_EVERYTHING = re.compile(r"(?:Every|Any)(?:thing that|one who) is (.+?) is (.+)")
_EVERY = rf"(?:Every|Each) ({_PHRASE}) is (.+)"
_THINGS = rf"(?:All )?((?:{_NAME},? )+)(?:things|people) are (.+)"
_PLURAL = rf"(?:All )?({_PHRASE}) are (.+)"
_AND, _OR = re.compile(r",? and |, "), re.compile(r",? or |, ")

_OPEN, _CLOSE = r"(?<![\w-])", r"(?= (?:is|and|or|if|then|whenever)\b|[^\w -]|$)"
_NOUNS = rf"{_OPEN}(?:[Ee]very|[Ee]ach|an?) (?:{_WORD} ){{,4}}({_WORD}){_CLOSE}"
_ADJECTIVES = rf"{_OPEN}(?:is|are) (?:not )?({_WORD}){_CLOSE}"
_VERBS = rf"{_OPEN}(?:they|do not|does not) ({_WORD})"
_PERSONS = re.compile(r"\b(?i:some|every|any)one\b|(?<= )(?<!^All )people(?= are)", re.MULTILINE)
_INVENTED = "pus"
"""How PrOntoQA's invented nouns end. They form no compounds."""


def sentences(text: str) -> list[str]:
    return _SENTENCE.findall(text.strip())


def looks_english(text: str) -> bool:
    """Whether it is words with a verb, where a formula would have brackets or an arrow."""
    text = STRING.sub("_", text.strip())
    return bool(_WORDS_ALONE.fullmatch(text) and _SIGN_OF_A_VERB.search(text))


def unreadable(sentence: str) -> InputError:
    return InputError(
        f"the sentence {excerpt(sentence)} is no fact or rule that sorites reads. Word it like "
        '"Bob is a cat" or "If X is a cat and X follows Y, then Y is not red".'
    )


class English:
    """The reader of one text, which shows what its plurals and verbs are without their endings."""

    def __init__(self, *stated: str) -> None:
        self._text = "\n".join(" ".join(STRING.sub('""', each).split()) for each in stated)
        self.entities, self.properties = set[str](), set[str]()
        self.guesses: list[str] = []
        """The phrases so far that may have another reading."""

    def rules(self, sentence: str) -> list[Rule]:
        """One for each conclusion, and for each alternative among the conditions."""
        try:
            return _Parser(self).rules(sentence)
        except ValueError:
            raise unreadable(sentence) from None

    def rule(self, sentence: str) -> Rule:
        """One fact or rule, with or without its full stop."""
        rule, *others = self.rules(sentence)
        if others:
            raise InputError(f"{excerpt(sentence)} says several things. Give each a sentence.")
        return rule

    def alternatives(self, claim: str) -> list[tuple[Atom, ...]]:
        """The ways in which a claim with "and" or "or" can hold."""
        with suppress(InputError):
            rules = self.rules(f"If {claim.removesuffix('.')}, then so holds")
            if not any(atom.variables for rule in rules for atom in rule.conditions):
                return [rule.conditions for rule in rules]
        raise unreadable(claim)

    @property
    def doubt(self) -> str:
        """What a person might read otherwise in the sentences that were read so far."""
        if self.guesses:
            return f"{excerpt(self.guesses[0])} could be one noun, or a noun with an adjective"
        for entity in sorted(self.entities):
            article, *words = entity.split("_")
            others = {f"the_{word}" for word in words} - {entity}
            if article == "the" and (self.properties.intersection(words) or self.entities & others):
                return f"{excerpt(entity.replace('_', ' '))} may be a description, and not a name"
        return "a name may show that its bearer is a person" if "person" in self.properties else ""

    @property
    def overreach(self) -> str:
        """Why more may follow than the author means. ProofWriter's animals are "people" too."""
        found = _PERSONS.search(self._text)
        return f'"{found[0]}" is read as covering every entity, person or not' if found else ""

    @cached_property
    def nouns(self) -> dict[str, str]:
        """From each form of a noun that the text has in the singular, to that singular."""
        found = sorted({noun.lower() for noun in re.findall(_NOUNS, self._text)})
        return singulars(found) | {noun: noun for noun in found}

    @cached_property
    def verbs(self) -> dict[str, str]:
        return singulars(re.findall(_VERBS, self._text))

    @cached_property
    def adjectives(self) -> set[str]:
        return set(re.findall(_ADJECTIVES, self._text)) - self.nouns.keys()


@dataclass
class _Parser:
    """Of one sentence. It raises ValueError for whatever is outside the grammar."""

    english: English
    quoted: list[str] = field(default_factory=list)
    variables: dict[str, int] = field(default_factory=dict)
    is_plural: bool = False

    def rules(self, sentence: str) -> list[Rule]:
        text = " ".join(STRING.sub(self._numbered, sentence).split()).removesuffix(".")
        # A second "someone" would be a second variable, and "they" needs a first.
        first, *later = _PRONOUN.findall(text) or [""]
        pronoun = _PRONOUNS.get(first.lower())
        if len(text) > _LONGEST_SENTENCE or (first and not pronoun) or set(later) - {pronoun}:
            raise ValueError
        rules = [Rule(head, tuple(body)) for body, head in product(*self._sides(text))]
        for rule in rules:
            bound = {variable for atom in rule.conditions for variable in atom.variables}
            if not bound.issuperset(rule.conclusion.variables):
                raise ValueError
        return rules

    def _numbered(self, string: re.Match[str]) -> str:
        # Encoding refuses half a surrogate pair, which could not be written again.
        self.quoted.append(json.loads(string[0]).encode().decode())
        return f'"{len(self.quoted) - 1}"'

    def _sides(self, text: str) -> tuple[list[list[Atom]], list[Atom]]:
        """The alternative lists of conditions, and what follows from each."""
        for pattern in _CONDITIONALS:
            if match := pattern.fullmatch(text):
                return self._any_of(match["body"], None), self._all_of(match["head"], None)
        if match := _EVERYTHING.fullmatch(text):
            bodies = self._any_of(match[1], self._term("it"))
        elif match := re.fullmatch(_EVERY, text):
            bodies = [self._is(self._term("it"), f"a {match[1]}")]
        elif match := re.fullmatch(_THINGS, text):
            self.is_plural = True
            bodies = [self._all_of(", ".join(match[1].replace(",", "").split()), self._term("it"))]
        elif match := re.fullmatch(_PLURAL, text):
            self.is_plural = True
            bodies = [self._is(self._term("it"), match[1])]
        else:
            return [[]], self._all_of(text, None)
        return bodies, self._all_of(match[2], self._term("it"))

    def _any_of(self, text: str, subject: Term | None) -> list[list[Atom]]:
        if " or " not in text:
            return [self._all_of(text, subject)]
        parts = _OR.split(text)
        if any("not" in set(a.split()) - set(b.split()) for a, b in pairwise(parts)):
            raise ValueError  # "not red or big" may deny both
        return self._parts(parts, subject)

    def _all_of(self, text: str, subject: Term | None) -> list[Atom]:
        return [atom for atoms in self._parts(_AND.split(text), subject) for atom in atoms]

    def _parts(self, parts: list[str], subject: Term | None) -> list[list[Atom]]:
        """A part such as "not red" is about the subject before it. A given subject has them all."""
        if any("not" in a.split() and re.fullmatch(r"[\w-]+", b) for a, b in pairwise(parts)):
            raise ValueError  # "not big and red" may deny the two together
        if subject is not None:
            return [self._is(subject, part) for part in parts]
        atoms = []
        for part in parts:
            if match := re.fullmatch(_IS, part):
                subject = self._term(match["subject"])
                atoms.append(self._is(subject, match["rest"]))
            elif match := re.fullmatch(_HOLDS, part):
                name, subject = match["name"], None
                name = name if name.isupper() else self._name(name)  # a code, such as X12
                atoms.append([Atom(name, (), bool(match["no"]))])
            elif match := re.fullmatch(_DOES, part):
                subject = None
                atoms.append([self._does(match)])
            elif subject is None:
                raise ValueError
            else:
                atoms.append(self._is(subject, part))
        return atoms

    def _is(self, subject: Term, text: str) -> list[Atom]:
        match = re.fullmatch(_PROPERTY, text)
        if match is None or ('"' in text and " " in match["words"]):
            raise ValueError
        *before, last = map(self._name, match["words"].split())
        if '"' not in text and not match["article"]:
            singular = self.english.nouns.get(last) or stem(last)
            is_noun = singular != last or last in self.english.nouns
            if before and not (is_noun and self.is_plural):
                raise ValueError
            last = singular
        names = self._noun_phrase(before, last) if before else [last]
        if match["no"] and len(names) > 1:  # it denies one of them, and does not say which
            raise ValueError
        self.english.properties.update(names)
        return [Atom(name, (subject,), bool(match["no"])) for name in names]

    def _noun_phrase(self, before: list[str], noun: str) -> list[str]:
        """A dull wumpus is dull and a wumpus. A painted lady, or a real number, is one kind."""
        words = [*before, noun]
        if noun.endswith(_INVENTED):
            return words
        self.english.guesses.append(" ".join(words))
        is_described = noun != "number" and self.english.adjectives.issuperset(before)
        return words if is_described else ["_".join(words)]

    def _does(self, match: re.Match[str]) -> Atom:
        verb = self._name(match["verb"])
        if not (match["plural"] or match["no"] or match["verb"][0] == '"'):
            verb, said = self.english.verbs.get(verb) or stem(verb), verb
            if verb == said:  # another tense, or no verb at all
                raise ValueError
        terms = filter(None, (match["subject"], *match.groups()[-len(BEFORE_OBJECTS) :]))
        name = f"{verb}_{match['link']}" if match["link"] else verb
        return Atom(name, tuple(map(self._term, terms)), bool(match["no"]))

    def _term(self, words: str) -> Term:
        if words.lower() in (*_PRONOUNS, *_PRONOUNS.values()):
            words = "it"
        elif not re.fullmatch(_VARIABLE, words):
            self.english.entities.add(name := self._name(words.replace(" ", "_")))
            return name
        return self.variables.setdefault(words, len(self.variables))

    def _name(self, word: str) -> str:
        return self.quoted[int(word[1:-1])] if word[0] == '"' else word.lower()
