"""The answer that a reply in words gives, found in time proportional to its length.

The text becomes atoms, the atoms an outline with the formulas marked, the outline statements,
and the statements a decision.
"""

import functools
from collections.abc import Sequence

import numpy as np

from sorites.base.ragged import Ints
from sorites.logic.syntax import get_syntax
from sorites.text.atoms import atoms_of
from sorites.text.deciding import decide
from sorites.text.lexicon import Lexicon
from sorites.text.links import Row
from sorites.text.outline import outline
from sorites.text.statements import Parser


def read_reply(
    text: str,
    premises_rows: Ints,
    vocabulary: Sequence[str],
    logic_name: str,
    hypothesis: Ints | None = None,
) -> Ints | None:
    """The positions cited, ascending: none for "no proof", -1 for premises not in the KB.

    None if the reply holds no answer. Pass the `hypothesis` as it was asked, so that restating
    it is not taken for citing it.
    """
    return Reader(premises_rows, _lexicon(tuple(vocabulary)), logic_name).read(text, hypothesis)


class Reader:
    """Reads replies about one KB."""

    def __init__(self, premises: Ints, lexicon: Lexicon, logic: str) -> None:
        self._lexicon, self._logic, self._size = lexicon, logic, len(premises)
        self._positions = {_row(row): position for position, row in enumerate(premises.tolist())}

    def read(self, text: str, hypothesis: Ints | None) -> Ints | None:
        goals = [] if hypothesis is None else self._spellings(_row(hypothesis.tolist()))
        atoms = atoms_of(text, self._lexicon.is_name)
        words, formulas = outline(atoms, self._lexicon, self._logic, self._position, goals)
        cited = decide(Parser(formulas, self._size, goals).statements(words), self._size)
        return None if cited is None else np.array(sorted(cited), np.int32)

    def _spellings(self, row: Row) -> list[Row]:
        first, second, kind = row
        return [row, (second, first, kind)] if kind in get_syntax(self._logic).symmetric else [row]

    def _position(self, row: Row) -> int:
        return next((self._positions[r] for r in self._spellings(row) if r in self._positions), -1)


def _row(row: list[int]) -> Row:
    return row[0], row[1], row[2] if len(row) > 2 else 0


@functools.lru_cache(maxsize=8)
def _lexicon(vocabulary: tuple[str, ...]) -> Lexicon:
    return Lexicon((name, constant) for constant, name in enumerate(vocabulary))
