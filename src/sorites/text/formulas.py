"""The formulas among a reply's tokens, found by the way in which the logic writes the premises."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sorites.logic.syntax import UNKNOWN, Row, Syntax, get_syntax
from sorites.text.prompts import is_plain
from sorites.text.tokens import QUOTED, Token, tokens_of

ARROWS = ("->", "<-")

_COMMON = """
    a above all also an and answer answers any apply applying are as at be below both by can chain
    chained chaining claim combine combined combining conclusion derived directly do each entail
    establish exactly fact facts false finally first followed following follows for form from get
    give given gives goal have here holds hypothesis i if imply in indeed invalid is it its itself
    just list maybe minimal namely necessary need needed next no none not nothing number numbers
    obtain of only or order other others path plus possibly premise premises probably proof
    provable prove proved proven proves relevant required result rule rules says second set show
    simply so some statement statements states step steps suffice sufficient that the then there
    therefore these they this those thus to together transitivity true two use used uses using
    valid via we which with yes you e et und y 和 与
"""
COMMON = frozenset(_COMMON.split())
"""Words that may stand around a list of premises, and are never taken for an unknown name."""

# English for the words that logics use. After the semicolon, the ways that are also mere turns of
# phrase: these count only between names of the KB. 0 stands for any number.
_WORDINGS = {
    "all": "every/each/all the; a/an",
    "are": "is/is a/is an/are also/is also/is also a/is also an;",
    "not": "not a/not an;",
    "then": ", then/is true then/is true , then/holds then/holds , then; , then it is a",
    "->": "implies; |/) ->/\n ->/-> \n/( 0 ) ->/-> ( 0 )/-> [ 0 ]/- ( 0 ) ->/( premise 0 ) ->",
    "&": "; and",
    "and": "&/, and;",
}
_SAYING_THE_SAME = (("all", 0, "are", 1), (0, "->", 1), ("if", 0, "then", 1))
_LONGEST_NAME = 32
_MOST_READINGS = 16

_Spelling = tuple[str | int, ...]
"""Words, and the numbers of the slots whose names stand between them."""


class NameIndex:
    """Several names may stand for one constant, and one label for several constants."""

    def __init__(self, names: Iterable[tuple[str, int]]) -> None:
        self._quoted: dict[str, list[tuple[str, int]]] = {}
        self._bare: dict[tuple[str, ...], list[tuple[str, int]]] = {}
        self._longest: dict[str, int] = {}
        for name, constant in names:
            self._quoted.setdefault(name.casefold(), []).append((name, constant))
            is_word = name.isascii() and name.isalnum()
            keys = (name.lower(),) if is_word else tuple(t.key for t in tokens_of(name))
            if 0 < len(keys) <= _LONGEST_NAME and not {"\n", *ARROWS}.intersection(keys):
                self._bare.setdefault(keys, []).append((name, constant))
                self._longest[keys[0]] = max(self._longest.get(keys[0], 1), len(keys))
        self._beginnings = {first[:3] for first in self._longest}

    def __contains__(self, text: object) -> bool:
        return str(text).casefold() in self._quoted

    def named(self, token: Token) -> int:
        """The constant whose whole name this is, or `UNKNOWN`. English capitalises an entity."""
        if token.key == QUOTED:
            found, spelling = self._quoted[token.text.casefold()], token.text
        else:
            found, spelling = (
                self._bare.get((token.key,), []),
                token.text[:1].lower() + token.text[1:],
            )
        exact = (constant for name, constant in found if name == spelling)
        return next(exact, found[0][1]) if found else UNKNOWN

    def at(self, tokens: Sequence[Token], start: int) -> Iterator[tuple[int, int, bool]]:
        """The end and constant of each name that may start here, and whether it surely is one.

        A name that needs quotes and has none may be the reply's own words. Letter case and a
        plural count only where they tell two names apart.
        """
        first = tokens[start]
        if first.key != QUOTED and first.key[:3] not in self._beginnings:
            return
        for end in range(min(start + self._longest.get(first.key, 1), len(tokens)), start, -1):
            *keys, last = (token.key for token in tokens[start:end])
            singulars = (last[:-1], last.removesuffix("es")) if last[3:].endswith("s") else ()
            endings = (last, *singulars, f"{last}s") if len(last) > 2 else (last,)
            found = next(filter(None, (self._bare.get((*keys, word)) for word in endings)), [])
            if first.key == QUOTED:
                found, spelling = self._quoted[first.text.casefold()], first.text
            else:
                found = [entry for entry in found if is_plain(entry[0])] or found
                spelling = " ".join(token.text for token in tokens[start:end])
            found = [entry for entry in found if entry[0] == spelling] or found
            is_sure = bool(found) and (first.key == QUOTED or is_plain(found[0][0]))
            yield from ((end, constant, is_sure) for _, constant in found[:_MOST_READINGS])
            if is_sure:  # A part of a name is no name.
                return


@dataclass
class Grammar:
    """A tree of templates. Each path from the root spells one."""

    words: dict[str, list[tuple[tuple[str, ...], bool, "Grammar"]]] = field(default_factory=dict)
    """By first word: a wording, whether it may be a turn of phrase, and what follows it."""
    branches: dict[str | None, "Grammar"] = field(default_factory=dict)
    """By the template's own word; None for a name."""
    slots: tuple[int, ...] = ()
    layout: Row = ()
    """Where a template ends: the slots that its names fill, and the rest of the row."""
    vocabulary: set[str] = field(default_factory=set)
    """At the root, the words of all the templates."""

    def add(self, template: _Spelling, layout: Row) -> None:
        node = self
        for step in template:
            word = step if isinstance(step, str) else None
            if word not in node.branches:
                node.branches[word] = Grammar()
                for ways, is_loose in _wordings(word) if word else ():
                    node.words.setdefault(ways[0], []).append((ways, is_loose, node.branches[word]))
            node = node.branches[word]
        self.vocabulary.update(step for step in template if isinstance(step, str))
        if not node.layout:
            node.slots, node.layout = tuple(s for s in template if isinstance(s, int)), layout


def _wordings(word: str) -> Iterator[tuple[tuple[str, ...], bool]]:
    yield (word,), False
    for is_loose, ways in enumerate(_WORDINGS.get(word, ";").split(";")):
        for way in filter(None, ways.strip(" ").split("/")):
            yield tuple(way.split(" ")), bool(is_loose)


@functools.lru_cache(maxsize=256)
def grammar_of(logic: str, layouts: frozenset[Row]) -> Grammar:
    grammar, syntax = Grammar(), get_syntax(logic)
    for layout in sorted(layouts):
        for template in _templates(syntax, layout):
            grammar.add(template, layout)
    return grammar


def _templates(syntax: Syntax, layout: Row) -> Iterator[_Spelling]:
    for written in syntax.spellings(layout, lambda slot: f" SLOT{slot} "):
        own = tuple(
            int(token.text[4:]) if re.fullmatch(r"SLOT\d+", token.text) else token.key
            for token in tokens_of(written)
        )
        for template in _SAYING_THE_SAME if own in _SAYING_THE_SAME else (own,):
            yield template
            if "->" in template:
                arrow = template.index("->")
                yield *template[arrow + 1 :], "<-", *template[:arrow]


class Found(NamedTuple):
    """A formula, or the beginning of one. `end` and `last_name` are positions among the tokens."""

    node: Grammar
    end: int
    constants: tuple[int, ...] = ()
    last_name: int = 0
    arrow: str | None = None
    """As it was spelled."""
    is_loose: bool = False
    has_odd_name: bool = False
    """Whether it takes a mark or a common word for a name that lacks its quotes."""
    is_general: bool = False
    """Whether it is an atom with a variable, and so a part of a restated rule."""

    @property
    def row(self) -> Row:
        row = list(self.node.layout)
        for slot, constant in zip(self.node.slots, self.constants, strict=True):
            row[slot] = constant
        return tuple(row)


class Finder:
    def __init__(
        self,
        tokens: list[Token],
        names: NameIndex,
        grammar: Grammar,
        is_known: Callable[[Row], bool],
    ) -> None:
        self.tokens, self.grammar, self.is_known = tokens, grammar, is_known
        self.keys = (*("0" if token.key.isdigit() else token.key for token in tokens), "\n")
        self._after_a_name = grammar.branches.get(None, Grammar()).words
        self.names_at: Callable[[int], list[tuple[int, int, bool]]] = functools.cache(
            lambda at: list(names.at(tokens, at)) if at < len(tokens) else []
        )

    def formula_at(self, start: int) -> Found | None:
        """The longest premise or hypothesis that starts here, or else any other formula."""
        is_opening = self.keys[start] in self.grammar.words
        if not (
            is_opening
            or self.names_at(start)
            or self.keys[min(start + 1, len(self.tokens))] in self._after_a_name
        ):
            return None
        paths, known, other = [Found(self.grammar, start)], None, None
        while paths := [after for path in paths for after in self._steps(path)][:_MOST_READINGS]:
            for path in filter(self._is_complete, reversed(paths)):
                if not self.is_known(path.row):
                    other = path if self._is_meant(path, start) else other
                elif known is None or path.end >= known.end:
                    known = path
        return known or other

    def member_at(self, start: int) -> tuple[int, int | Row] | None:
        """The end of what a refutation may list here, and that name."""
        is_word = _is_word(self.keys[start]) or self.keys[start] == "0"
        found = ((end, name) for end, name, is_sure in self.names_at(start) if is_sure or is_word)
        return next(((end + (self.keys[end] == "holds"), name) for end, name in found), None)

    def _steps(self, path: Found) -> Iterator[Found]:
        node, at, constants, last_name, arrow, is_loose, is_odd, _ = path
        for words, loose, after in node.words.get(self.keys[min(at, len(self.tokens))], ()):
            if self.keys[at : at + len(words)] == words:
                end = at + len(words)
                is_arrow = any(after is node.branches.get(sign) for sign in ARROWS)
                sign = self.tokens[at + words.index("->") if "->" in words else end - 1]
                spelled = sign.text.partition("{")[0] if is_arrow else arrow
                yield Found(after, end, constants, last_name, spelled, is_loose or loose, is_odd)
        if (following := node.branches.get(None)) and at < len(self.tokens):
            names, key = self.names_at(at), self.keys[at]
            is_word = _is_word(key)
            readings = [(at + 1, UNKNOWN, True)] if is_word and not names else names
            for end, constant, is_sure in readings:
                odd = is_odd or not (is_sure or is_word or key == "0")
                yield Found(following, end, (*constants, constant), at, arrow, is_loose, odd)

    def _is_complete(self, path: Found) -> bool:
        if not path.node.layout:
            return False
        # Its last name must not begin another formula, as in "if so then a -> b".
        if path.node is not self.grammar.branches.get(None):
            return path.arrow is not None or self.keys[path.end] not in ARROWS
        # A name is a formula by itself, but "no proof" or "2" is one only in quotes.
        is_word = _is_word(self.keys[path.last_name])
        names = self.names_at(path.last_name)
        is_name = any(end == path.end and (is_sure or is_word) for end, _, is_sure in names)
        return is_name and self.keys[path.end] not in (*ARROWS, "&")

    def _is_meant(self, path: Found, start: int) -> bool:
        """Whether something that the KB lacks is a formula, and not a turn of phrase."""
        if path.has_odd_name or (path.is_loose and UNKNOWN in path.constants):
            return False
        if UNKNOWN not in path.constants:
            return True
        if path.arrow:
            return not path.arrow.isalpha()
        is_partly_known = max(path.constants) >= 0
        is_literal = self.keys[start] in self.grammar.vocabulary
        return is_partly_known or (is_literal and not self.keys[path.end][0].isalpha())


def _is_word(key: str) -> bool:
    """Whether it could be a name, rather than a mark or one of the reply's own words."""
    return key[0].isalpha() and not key.isupper() and (key not in COMMON or key in ("e", "y"))
