"""What twin questions are like, whatever their logic."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from typing import Any, Literal, get_args

import numpy as np

from sorites.base.declaring import listed
from sorites.base.errors import InputError, excerpt, unknown_choice
from sorites.settings import Order, TwinDials

Split = Literal["train", "validation", "test"]
ORDERS: tuple[Order, ...] = get_args(Order)
SPLITS: tuple[Split, ...] = get_args(Split)

MOST_LENGTH = 100_000
MOST_PREMISES = 1_000_000
MOST_CONSTANTS = 2 * MOST_PREMISES
_MOST_SLOTS = 400_000_000


@dataclass(frozen=True)
class Dials(TwinDials):
    """The difficulty of twins. Values that make no sense are refused when it is made."""

    length: Any = ()
    """One number, or several that the pairs take in turn."""
    _: KW_ONLY
    premises: int | None = None
    """Add distractors until every KB has this many premises."""
    constants: int | None = None
    """The size of the vocabulary; None for the least that the other dials need."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "length", checked_lengths(self.length, least=1))
        limits = {"forks": MOST_LENGTH, "distractors": MOST_PREMISES}
        optional = {"premises": MOST_PREMISES, "constants": MOST_CONSTANTS}
        optional["conditions"] = MOST_CONSTANTS  # each logic has its own bounds
        limits |= {name: most for name, most in optional.items() if getattr(self, name) is not None}
        for name, most in limits.items():
            object.__setattr__(self, name, whole(name, getattr(self, name), 0, most))
        if self.order not in ORDERS:
            raise unknown_choice("order", str(self.order), ORDERS)

    @property
    def lengths(self) -> tuple[int, ...]:
        return self.length

    def kb_size(self, length: int, needed: int) -> int:
        """The premises of a KB, distractors included, whose proof and dead ends need `needed`."""
        size = needed + self.distractors
        if size > (most := MOST_PREMISES if self.premises is None else self.premises):
            fix = "raise premises" if size <= MOST_PREMISES else "shorten the proof"
            raise InputError(
                f"Twins of length {length:,} with {self.forks:,} forks and {self.distractors:,} "
                f"distractors need {size:,} premises, but a KB may have only {most:,}. "
                f"Ask for fewer forks or distractors, or {fix}."
            )
        return size if self.premises is None else self.premises

    def vocabulary_size(self, needed: int) -> int:
        """The size of the vocabulary, where the largest KB has `needed` constants."""
        if self.constants is not None and self.constants < needed:
            raise InputError(
                f"Twins of length {max(self.lengths):,} with these dials need {needed:,} "
                f"constants, but the vocabulary has {self.constants:,}. Raise constants."
            )
        return needed if self.constants is None else self.constants


def checked_lengths(length: int | Iterable[int] | str, least: int) -> tuple[int, ...]:
    """One length, several, or text such as `2,5-7`. In some logics a proof can have length 0."""
    given: Any = length if isinstance(length, Iterable) else [length]
    if isinstance(length, str):
        given = [int(n) if str(n).isdecimal() else n for n in listed(length)]
    lengths = [whole("length", n, least, MOST_LENGTH) for n in islice(given, MOST_LENGTH + 1)]
    if not 1 <= len(lengths) <= MOST_LENGTH:
        raise InputError(
            f"The dial length takes from 1 to {MOST_LENGTH:,} numbers, "
            "as in length=5 or length=range(1, 6)."
        )
    return tuple(lengths)


def require_room(premises: int, width: int = 2) -> None:
    """Refuse twins whose KBs have this many premises in all, if memory would not hold them."""
    if premises * width > _MOST_SLOTS:
        raise InputError(
            f"These twins would have {premises:,} premises in all, and the limit is "
            f"{_MOST_SLOTS // width:,}. Ask for fewer at a time, or for smaller KBs."
        )


def whole(name: str, value: Any, least: int, most: int) -> int:
    """`value` as an `int`, if it is a whole number within the bounds."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise InputError(f"{name} must be a whole number, not {excerpt(repr(value))}.")
    if not least <= value <= most:
        raise InputError(f"{name} must be from {least:,} to {most:,}, not {value:,}.")
    return int(value)
