"""Headings that name the levels of a hierarchy: Kingdom and Phylum, Category and Product."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sorites.formats.tables.headers import heading

# From the top down. Words that share a step come in either order: a region may hold countries.
_LADDERS = (
    "domain / kingdom / phylum division / class / order / family / tribe / genus / species",
    "continent / region country territory / state province / county district / city town",
    "company / sector industry industrygroup segment division department group family line class "
    "category / product item commodity team",
)
_STEPS = [
    {word: step for step, words in enumerate(ladder.split("/")) for word in words.split()}
    for ladder in _LADDERS
]
_SHIFTS = {"super": -1, "main": -1, "top": -1, "": 0, "sub": 1, "subsub": 2, "infra": 2}
_PATTERNS = [
    re.compile(f"(?:product|item|gics)?({'|'.join(_SHIFTS)})({'|'.join(steps)})")
    for steps in _STEPS
]


class Rank(NamedTuple):
    step: int
    word: str
    shift: int
    """How far below the bare word: 1 for "subfamily"."""

    def is_above(self, other: "Rank") -> bool:
        return self.step < other.step or (self.word == other.word and self.shift < other.shift)


def ranks_of(header: Sequence[str]) -> dict[int, Rank]:
    """The columns on the ladder that has most of them. Of a code and a name, the name."""
    headings = list(map(heading, header))
    columns = sorted(range(len(header)), key=lambda c: (not headings[c].is_name, headings[c].is_id))
    best: dict[Rank, int] = {}
    for steps, pattern in zip(_STEPS, _PATTERNS, strict=True):
        found: dict[Rank, int] = {}
        for column in columns:
            if match := pattern.fullmatch(headings[column].stem):
                found.setdefault(Rank(steps[match[2]], match[2], _SHIFTS[match[1]]), column)
        best = max(best, found, key=len)
    return {column: rank for rank, column in best.items()}


def rank_pair(header: Sequence[str]) -> tuple[int, int] | None:
    """The upper and the lower column, if just two are ranks and their order is known."""
    ranks = ranks_of(header)
    pairs = ((a, b) for a in ranks for b in ranks if ranks[a].is_above(ranks[b]))
    return next(pairs, None) if len(ranks) == 2 else None
