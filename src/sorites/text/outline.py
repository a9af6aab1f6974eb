"""A reply as one line of lower-case words, in which each formula is a numbered token.

`P3` is formula 3, a premise; `I3` one that is not in the KB; `H3` the hypothesis; `N7` is the
premise number 7. `ENDS` stands for "a to c", where those are the names in the hypothesis.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sorites.text.atoms import ARROW, Atom
from sorites.text.lexicon import Lexicon
from sorites.text.links import Link, LinkFinder, Row
from sorites.text.patterns import Pattern, patterns_of

_MENTIONS = {
    ("to",): "ENDS",
    ("and",): "ENDS",
    ("does", "not", "imply"): "no proof",
    ("doesn't", "imply"): "no proof",
    ("does", "not", "lead", "to"): "no proof",
}
_CONTRACTIONS = [
    (re.compile(pattern), words)
    for pattern, words in (
        (r"\b(?:can't|cannot)\b", "can not"),
        (r"n't\b", " not"),
        (r"\b(that|there|it|here)'s\b", r"\1 is"),
        (r"\bi'm\b", "i am"),
        (r"\bno-?proof\b", "no proof"),
        (r"\b(premise|rule|step|p)-?(\d)", r"\1 \2"),
        (r"\b(final)?answer(?= :)", "answer"),
    )
]


class Formula(NamedTuple):
    row: Row
    position: int
    """In the KB; -1 if it is not there."""
    goes_on: bool
    """Whether it continues a chain, sharing a name with the formula before it."""
    is_familiar: bool
    """Whether earlier formulas had both its names, as they have those of a derived step."""


def outline(
    atoms: Sequence[Atom],
    lexicon: Lexicon,
    logic: str,
    position_of: Callable[[Row], int],
    goals: Sequence[Row],
) -> tuple[str, list[Formula]]:
    """`goals` are the ways to write the hypothesis."""
    finder = LinkFinder(atoms, lexicon, lambda row: row in goals or position_of(row) >= 0)
    links = finder.links(patterns_of(logic))
    words = [_word(atom.key) for atom in atoms]
    for link in links:
        words[link.start : link.end] = [""] * (link.end - link.start)
    if goals:
        _mark_ends(words, LinkFinder(atoms, lexicon, lambda row: row[:2] == goals[0][:2]))
    formulas: list[Formula] = []
    seen: set[int] = set()
    for number, link in enumerate(links):
        before = links[number - 1] if number and links[number - 1].end > link.start else None
        after = next((n for n in links[number + 1 : number + 2] if n.start < link.end), None)
        if before and after and not link.is_known and _is_a_joint(link, after, atoms):
            words[link.join] = "therefore" if link.row[0] != link.row[1] else ","
            continue
        goes_on = before is not None and words[before.join][:1].isupper()
        position = position_of(link.row)
        in_chain = goes_on or (after is not None and atoms[after.join] == atoms[link.join])
        letter = "H" if link.row in goals and not in_chain else "P" if position >= 0 else "I"
        words[link.join] = f"{letter}{len(formulas)}"
        formulas.append(Formula(link.row, position, goes_on, seen.issuperset(link.row[:2])))
        seen.update(constant for constant in link.row[:2] if constant >= 0)
    text = " ".join(filter(None, words))
    for pattern, replacement in _CONTRACTIONS:
        text = pattern.sub(replacement, text)
    return f"\n {text} \n", formulas


def _word(key: str) -> str:
    if key == '"' or (not key.isascii() and key[0].isalnum()):
        return "name"
    return key if key.isascii() else ""


def _mark_ends(words: list[str], finder: LinkFinder) -> None:
    for at, word in enumerate(words):
        for join, said in _MENTIONS.items():
            if word == join[0] and finder.keys[at : at + len(join)] == join:
                link = finder.link(at, Pattern((), join, 0))
                if link and link.is_known and words[link.start] and words[link.end - 1]:
                    words[link.start : link.end] = [said] + [""] * (link.end - link.start - 1)


def _is_a_joint(link: Link, after: Link, atoms: Sequence[Atom]) -> bool:
    """Whether it joins two formulas and not two names, as "=>" does in "b -> c => a -> c"."""
    is_other_arrow = atoms[after.join].key == ARROW and atoms[link.join] != atoms[after.join]
    return link.row[0] == link.row[1] >= 0 or is_other_arrow
