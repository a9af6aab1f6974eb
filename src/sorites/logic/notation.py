"""What reading a file needs to know of each logic. Unlike a `Logic`, it brings no Numba."""

from collections.abc import Callable
from dataclasses import dataclass

from sorites.base.errors import unknown_choice
from sorites.logic.implication.formula import parse_implication
from sorites.logic.implication.kb import ImplicationKB
from sorites.logic.kb import KnowledgeBase
from sorites.logic.registry import DEFAULT_LOGIC
from sorites.logic.syllogistic import formula as sentences
from sorites.logic.syllogistic.kb import MOST_PREMISES, SyllogisticKB

Statement = tuple[str, str, *tuple[int, ...]]
"""A row, with names in place of the numbers of its two constants."""


@dataclass(frozen=True)
class Notation:
    kb: type[KnowledgeBase]
    parse: Callable[[str], Statement]
    sign: Callable[[str], object] = lambda text: False
    """Whether a formula is written in this logic and cannot be read in the default one."""
    inclusion: tuple[int, ...] = ()
    """The further columns that make a row say that its first constant implies its second."""
    reflexive: tuple[int, ...] = ()
    """The kinds that are always true of one constant named twice."""
    most_premises: int | None = None


def _implication(text: str) -> Statement:
    formula = parse_implication(text)
    return formula.antecedent, formula.consequent


def _sentence(text: str) -> Statement:
    formula = sentences.parse_sentence(text)
    return formula.subject, formula.predicate, formula.kind


_NOTATIONS = {
    "implication": Notation(ImplicationKB, _implication),
    "syllogistic": Notation(
        SyllogisticKB,
        _sentence,
        sign=sentences.is_beyond_implication,
        inclusion=(sentences.A,),
        reflexive=(sentences.A, sentences.I),
        most_premises=MOST_PREMISES,
    ),
}


def notation(logic: str) -> Notation:
    if logic not in _NOTATIONS:
        raise unknown_choice("logic", str(logic), _NOTATIONS)
    return _NOTATIONS[logic]


def logic_shown_by(text: str) -> str:
    """The logic that a file needs if it holds this formula."""
    return next((name for name, known in _NOTATIONS.items() if known.sign(text)), DEFAULT_LOGIC)
