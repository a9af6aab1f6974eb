"""The formulas in a reply. Each is found from the words that join its two names."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from sorites.text.atoms import ARROW, BACK_ARROW, QUOTED, Atom
from sorites.text.lexicon import Lexicon
from sorites.text.patterns import ARTICLES, Pattern, Words

Row = tuple[int, int, int]
"""Two constants and a kind. A constant is -1 for a name that the KB lacks."""

_FILLERS = ("a", "an", "the", "also", "it", "is", "indeed")
_NO_NAMES = """
    above all an and answer answers any are chain conclusion dead following false given hypothesis
    if invalid is it needed no none not nothing of or other others path premise premises proof
    proved result rule rules so some step steps that the then there therefore these they this those
    true used valid we which yes you
"""
_PROSE = frozenset(_NO_NAMES.split())
_LONGEST_UNKNOWN = 3


class Link(NamedTuple):
    start: int
    join: int
    end: int
    """These three are positions among the atoms."""
    row: Row
    is_known: bool
    """Whether it is a premise or the hypothesis."""


class _Side(NamedTuple):
    edge: int
    constants: tuple[int, ...]
    is_sure: bool


class LinkFinder:
    def __init__(self, atoms: Sequence[Atom], lexicon: Lexicon, known: Callable[[Row], bool]):
        self.atoms, self.lexicon, self.known = atoms, lexicon, known
        self.keys = tuple(atom.key for atom in atoms)

    def links(self, patterns: dict[str, list[Pattern]]) -> list[Link]:
        found = []
        for at, key in enumerate(self.keys):
            fitting = (p for p in patterns.get(key, ()) if self._has(at, p.join))
            if link := next(filter(None, (self.link(at, pattern) for pattern in fitting)), None):
                found.append(link)
        # The words of a name may look like a formula, as in "all rights are reserved -> notice".
        inside = {
            at for link in found if link.is_known for at in range(link.start, link.end)
        }  # fmt: skip
        return [
            link
            for link in found
            if link.is_known or not (link.join in inside or self._borrows(link, inside))
        ]

    def link(self, at: int, pattern: Pattern) -> Link | None:
        """The sure reading, unless it is unknown and another one is known."""
        lefts, rights = self._lefts(at, pattern), self._rights(at + len(pattern.join))
        readings = [
            Link(left.edge, at, right.edge, row, self.known(row))
            for left, right in product(lefts, rights)
            for a, b in product(left.constants[:8], right.constants[:8])
            for row in [(b, a, pattern.kind) if pattern.is_backward else (a, b, pattern.kind)]
        ]
        if not readings:
            return None
        best = next((link for link in readings if link.is_known), readings[0])
        return best if best.is_known or self._is_meant(best, pattern) else None

    def _has(self, at: int, words: Words) -> bool:
        return at >= 0 and self.keys[at : at + len(words)] == words

    def _is_word(self, at: int) -> bool:
        return 0 <= at < len(self.keys) and self.keys[at][0].isalnum()

    def _could_be_name(self, at: int) -> bool:
        return self._is_word(at) and self.keys[at] not in _PROSE and not self.keys[at].isdigit()

    def _lefts(self, end: int, pattern: Pattern) -> list[_Side]:
        opening = pattern.opening
        if not opening:
            end = self._before_interruption(end)
        starts = range(max(end - self.lexicon.longest, 0), end)
        sides = [
            _Side(start - len(opening), *meaning)
            for start in starts
            if self._has(start - len(opening), opening)
            and (meaning := self.lexicon.meaning(self.atoms[start:end]))
        ]
        for start in range(end - 1, end - 1 - _LONGEST_UNKNOWN, -1):
            if not self._could_be_name(start):
                break
            if self._has(start - len(opening), opening):
                return _ranked(sides, _Side(start - len(opening), (-1,), False))
        return _ranked(sides, None)

    def _before_interruption(self, end: int) -> int:
        """A chain may go on in the next line, or after a note such as "(premise 3)"."""
        keys = self.keys
        if end and keys[end - 1] == "\n" and keys[end + 2 : end + 3] in ((), ("\n",), (".",)):
            return end - 1
        if end > 3 and keys[end - 1] == ")" and keys[end - 2].isdigit():
            return next((at for at in (end - 3, end - 4) if keys[at] == "("), end)
        return end

    def _rights(self, start: int) -> list[_Side]:
        sides = list(self._names_from(start))
        while not sides and self.keys[start : start + 1] and self.keys[start] in _FILLERS:
            if self.keys[start] in self.keys[start + 1 : start + 5]:
                break
            start += 1
            sides = list(self._names_from(start))
        unknown = _Side(start + 1, (-1,), False) if self._could_be_name(start) else None
        return _ranked(sides, unknown)

    def _names_from(self, start: int) -> Iterator[_Side]:
        for end in range(min(start + self.lexicon.longest, len(self.atoms)), start, -1):
            if meaning := self.lexicon.meaning(self.atoms[start:end]):
                yield _Side(end, *meaning)

    def _is_meant(self, link: Link, pattern: Pattern) -> bool:
        """Whether a formula with a strange name is one, and not a turn of phrase."""
        first, second, _ = link.row
        if pattern.opening and pattern.opening[0] in ARTICLES:  # as in "if a pet is a cat"
            return False
        if min(first, second) >= 0 or pattern.join[0] in (ARROW, BACK_ARROW):
            return True
        if not pattern.opening:
            return False
        ends_item = second >= 0 or not self._could_be_name(link.end)
        starts_item = first >= 0 or second >= 0 or not self._could_be_name(link.start - 1)
        return ends_item and starts_item and (max(first, second) >= 0 or pattern.join != ("is",))

    def _borrows(self, link: Link, inside: set[int]) -> bool:
        """Whether its last name is the start of a known formula, as in "if so then a -> b"."""
        is_worded = self.keys[link.join] not in (ARROW, BACK_ARROW, "implies")
        return is_worded and link.end - 1 in inside and self.keys[link.end - 1] != QUOTED


def _ranked(longest_first: list[_Side], unknown: _Side | None) -> list[_Side]:
    """The longest sure name, then unsure ones. A part of a sure name is never a name."""
    sure = next((side for side in longest_first if side.is_sure), None)
    if sure is not None:
        return [sure, *longest_first[: longest_first.index(sure)]]
    return longest_first or ([unknown] if unknown else [])
