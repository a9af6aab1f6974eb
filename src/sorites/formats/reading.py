"""What every reader is given, and what it gives back."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from sorites.base.errors import excerpt
from sorites.base.ragged import Ints
from sorites.formats.source import Source
from sorites.logic.registry import DEFAULT_LOGIC

Pair = tuple[str, str]


@dataclass(frozen=True)
class Options:
    child: str | int | None = None
    parent: str | int | None = None
    relation: tuple[str, ...] = ()
    sheet: str | int | None = None
    logic: str | None = None
    as_levels: bool = False

    @property
    def given(self) -> list[str]:
        """The options that are set, of those that only some formats take."""
        names = ("child", "parent", "relation", "sheet")
        return [name for name in names if getattr(self, name) not in (None, ())]

    @property
    def chooses_links(self) -> bool:
        """Whether a table is to be read as a child and a parent in each row."""
        return not self.as_levels and self.given not in ([], ["sheet"])

    def refuse(self, source: Source, content: str, but: tuple[str, ...] = ()) -> None:
        """An option that would be ignored is an error."""
        for option in self.given:
            if option not in but:
                raise source.error(None, f"--{option} does not apply to {content}. Leave it out.")


@dataclass(frozen=True, eq=False)
class Reading:
    """Premises as the source states them, repeats and self-loops included."""

    names: Sequence[str]
    rows: Ints
    labels: Mapping[str, str] = field(default_factory=dict)
    logic: str = DEFAULT_LOGIC

    @classmethod
    def of(cls, pairs: Iterable[Pair], labels: Mapping[str, str] | None = None) -> "Reading":
        """`labels` may be filled while `pairs` is consumed."""
        numbers: dict[str, int] = {}
        flat = (numbers.setdefault(name, len(numbers)) for pair in pairs for name in pair)
        rows = np.fromiter(flat, np.int32).reshape(-1, 2)
        return cls(list(numbers), rows, {} if labels is None else labels)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str], most: int = 12) -> str:
    shown = [excerpt(name) for name in islice(names, most + 1)]
    return ", ".join(shown[:most]) + (", …" if len(shown) > most else "")


def tally(counts: Counter[str], most: int = 6) -> str:
    shown = [f"{excerpt(name)} ({count:,})" for name, count in counts.most_common(most)]
    return ", ".join(shown) + (", …" if len(counts) > most else "")


def named_pairs(names: Sequence[str], rows: Ints) -> Iterator[Pair]:
    """Each row as names. Writers pass the names already quoted, so that each is quoted once."""
    return (
        (names[a], names[b]) for a, b in zip(rows[:, 0].tolist(), rows[:, 1].tolist(), strict=True)
    )
