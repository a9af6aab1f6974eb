"""The ways in which a reply may write a formula, derived from its logic's grammar."""

import functools
import re
from typing import NamedTuple

from sorites.logic.syntax import all_syntaxes, get_syntax
from sorites.text.atoms import ARROW, BACK_ARROW

Words = tuple[str, ...]

ARTICLES = ("a", "an")
_OPENINGS = {"all": ("every", "each", "all the", *ARTICLES)}
_JOINS = {
    "are": ("is",),
    "are not": ("is not", "aren't", "isn't"),
    "then": (", then", "is true then", "is true , then", "holds then", "holds , then"),
    ARROW: ("implies",),
}


class Pattern(NamedTuple):
    """Some opening words, a name, the words that join, and a second name."""

    opening: Words
    join: Words
    kind: int
    is_backward: bool = False


@functools.cache
def patterns_of(logic: str) -> dict[str, list[Pattern]]:
    """By the first word that joins the names, with the longest joins first."""
    patterns = []
    for template, kind in _templates(logic).items():
        opening, join, _ = (part.strip() for part in re.split(r"\{[01]\}", template))
        patterns += [
            Pattern(tuple(before.split()), tuple(between.split()), kind)
            for before in (opening, *_OPENINGS.get(opening, ()))
            for between in (join, *_JOINS.get(join, ()))
        ]
        if join == ARROW:
            patterns.append(Pattern((), (BACK_ARROW,), kind, is_backward=True))
    by_word: dict[str, list[Pattern]] = {}
    for pattern in sorted(patterns, key=lambda pattern: -len(pattern.join)):
        by_word.setdefault(pattern.join[0], []).append(pattern)
    return by_word


def _templates(logic: str) -> dict[str, int]:
    """The logic's own, and those that any logic gives as another form of one of them."""
    own = {
        template: kind
        for templates in get_syntax(logic).forms.values()
        for kind, template in enumerate(templates)
    }
    lent = {
        template: own[known]
        for grammar in all_syntaxes()
        for alike in zip(*grammar.forms.values(), strict=True)
        for known in alike
        if known in own
        for template in alike
    }
    return lent | own
