"""Which two columns hold the premises: by the options, by the header, and by their content."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

from sorites.base.errors import InputError, excerpt, suggestion
from sorites.formats.interface import InputFile, Options, listed
from sorites.formats.tables.cells import NO_PARENT
from sorites.formats.tables.headings import (
    Cells,
    Heading,
    Role,
    heading,
    is_heading_name,
    plain,
    rank_pair,
)

_MOST_COMPARED = 40
_MOST_NAMED = 12
_ASK = "Choose the columns with --child and --parent."
_OR_LEVELS = " For a CSV file or workbook with a level in each column, give --format levels."


@dataclass(frozen=True)
class Columns:
    """A table's first rows. Without a header, `header` is empty."""

    file: InputFile
    header: Cells
    rows: Sequence[Cells]
    width: int

    def choose(self, options: Options) -> tuple[int, int]:
        """The child's column and the parent's, from 0."""
        child, parent = self.given(options.child, "child"), self.given(options.parent, "parent")
        if child is not None and parent is not None:
            if child == parent:
                raise self.file.error(None, f"--child and --parent are the same column. {_ASK}")
            return child, parent
        used = [c for c in range(self.width) if self._is_used(c)]
        if len(used) < 2:
            raise self.file.error(None, "has one column. It needs two: a child and its parent.")
        if child is None and parent is None:
            return self._unaided(used)
        others = [column for column in used if column not in (child, parent)]
        if parent is not None:
            return self._best(self._children(others), [parent])
        assert child is not None
        parents = self.with_role(Role.PARENT, Role.TARGET, among=others)
        return self._best([child], parents or others)

    def direction(self, child: int, parent: int, options: Options) -> str:
        """The notice that says what was read."""
        is_chosen = options.child is not None or options.parent is not None
        is_clear = (
            is_chosen or self.with_role(Role.PARENT, Role.CHILD) or self.are_ranks(child, parent)
        )
        return (
            f"Read {self.name(child)} -> {self.name(parent)}"
            f"{'' if self.header else ', with no header'}."
            + ("" if is_clear else " If the first of these is the parent, give --reverse.")
        )

    def are_ranks(self, child: int, parent: int) -> bool:
        """As City is to Country."""
        return rank_pair(self.header) == (parent, child)

    def unread(self, read: Collection[int | None]) -> list[str]:
        """The notice of the other columns. One with a heading may have data past the sample."""
        headed = (column for column, text in enumerate(self.header) if text)
        others = sorted({*headed, *self.filled()}.difference(read))
        names = ", ".join(map(self.name, others[:_MOST_NAMED]))
        more = f" and {len(others) - _MOST_NAMED:,} more" if others[_MOST_NAMED:] else ""
        return [f"Did not read {names}{more}."] if others else []

    def filled(self) -> list[int]:
        return sorted({column for row in self.rows for column, cell in enumerate(row) if cell})

    def name(self, column: int) -> str:
        has_heading = column < len(self.header) and self.header[column]
        return excerpt(self.header[column]) if has_heading else f"column {column + 1}"

    def heading(self, column: int) -> Heading:
        return heading(self.header[column] if column < len(self.header) else "")

    def with_role(self, *roles: Role, among: Sequence[int] | None = None) -> list[int]:
        columns = range(len(self.header)) if among is None else among
        return [column for column in columns if self.heading(column).role in roles]

    def values(self, column: int) -> set[str]:
        return {row[column] for row in self.rows if column < len(row)} - {""}

    def label_of(self, column: int, other: int) -> int | None:
        """The column of readable names for a column of identifiers."""
        own = self.heading(column)
        if own.is_name:
            return None
        names = [
            c
            for c in range(len(self.header))
            if c not in (column, other) and self.heading(c).is_name
        ]
        same = [c for c in names if self.heading(c).stem == own.stem]
        bare = [c for c in names if self.heading(c).stem in ("", "pref", "preferred", "full")]
        return next(iter(same + (bare if own.role in (Role.KEY, Role.OTHER) else [])), None)

    def _is_used(self, column: int) -> bool:
        if self.header:
            return bool(self.header[column]) or (self.width == 2 and bool(self.values(column)))
        return any(column < len(row) and row[column] for row in self.rows)

    def given(self, choice: str | int | None, flag: str) -> int | None:
        if choice is None:
            return None
        if not is_heading_name(choice):
            if not 1 <= int(choice) <= self.width:
                raise self.file.error(
                    None, f"--{flag} {choice} is no column. Give a number from 1 to {self.width}."
                )
            return int(choice) - 1
        matches = [c for c, text in enumerate(self.header) if text == choice] or [
            c for c, text in enumerate(self.header) if plain(text) == plain(choice)
        ]
        if len(matches) == 1:
            return matches[0]
        first = self.header or (self.rows[0] if self.rows else [])
        raise self.file.error(
            None,
            f"{'several columns are' if matches else 'no column is'} headed {excerpt(choice)}."
            f"{'' if matches else suggestion(choice, first)} "
            f"Give --{flag} a column's number, or one of: {listed(first)}.",
        )

    def _unaided(self, used: list[int]) -> tuple[int, int]:
        sources, targets = self.with_role(Role.SOURCE), self.with_role(Role.TARGET)
        if parents := self.with_role(Role.PARENT):
            return self._best(self._children([c for c in used if c not in parents]), parents)
        if sources and targets:
            return self._best(sources, targets)
        if children := self.with_role(Role.CHILD):
            others = [column for column in used if column not in children]
            parent, child = self._best(self._keys(others), children)
            return child, parent
        if len(used) == 2 and self.are_ranks(used[1], used[0]):
            return used[1], used[0]
        first, second = used[:2]
        is_described = self.label_of(first, -1) == second or self.with_role(Role.RELATION)
        if self.header and (len(used) > 2 or is_described):
            raise self._undecided("no heading says which column is the parent", _OR_LEVELS)
        if not self._shared(first, second):
            # A weight of 1 or 2 is not a reference to the rows 1 and 2.
            is_key = len(self.values(first)) == len(self.rows) == len(self.values(second))
            is_triple = self.width == 3 and not any(map(str.isdigit, self.values(second)))
            for column in used[2:_MOST_COMPARED]:
                if (is_key or is_triple) and self._shared(first, column) > 0.3:
                    raise self._undecided(
                        f"columns {first + 1} and {second + 1} have no name in common, "
                        f"but column {column + 1} refers to column {first + 1}"
                    )
        return first, second

    def _children(self, columns: list[int]) -> list[int]:
        named = self.with_role(Role.CHILD, Role.SOURCE, among=columns)
        single = [
            c for c in self.with_role(Role.CHILD, among=named) if not self.heading(c).is_plural
        ]
        return single or [c for c in self._keys(columns) if c not in named] + named

    def _keys(self, columns: list[int]) -> list[int]:
        """In order of preference: identifiers keep namesakes apart."""
        return sorted(columns, key=self._rank)

    def _rank(self, column: int) -> tuple[bool, bool, bool, bool]:
        own = self.heading(column)
        return (
            own.is_plural and own.role is Role.CHILD,
            own.role is Role.OTHER,
            not own.is_id,
            own.is_name,
        )

    def _best(self, keys: list[int], references: list[int]) -> tuple[int, int]:
        """The pair in which most values of the second column are found in the first."""
        pairs = [
            (k, r)
            for k in self._keys(keys)[:_MOST_COMPARED]
            for r in self._keys(references)[:_MOST_COMPARED]
        ]
        if not pairs:
            raise self._undecided("no heading says which column is the child")
        if len(pairs) == 1:
            return pairs[0]
        values = cache(self.values)
        shares = {pair: _share(values(pair[0]), values(pair[1])) for pair in pairs}
        top = max(shares.values())
        # Headings outrank a small lead, which a single missing row could cause.
        key, reference = next(pair for pair in pairs if shares[pair] >= 0.75 * top)
        rivals = [
            r
            for r in references
            if r != reference
            and top
            and shares.get((key, r), 0) >= 0.75 * top
            and values(r) != values(reference)
            and self._rank(r) == self._rank(reference)
        ]
        if rivals and self.header:
            raise self._undecided(
                f"both {self.name(reference)} and {self.name(rivals[0])} refer to {self.name(key)}"
            )
        if not top and self.header and len(keys) > 1 and self.heading(key).role is Role.OTHER:
            raise self._undecided(f"no column has the names in {self.name(reference)}")
        return key, reference

    def _shared(self, key: int, reference: int) -> float:
        return _share(self.values(key), self.values(reference))

    def _undecided(self, cause: str, other_fix: str = "") -> InputError:
        known = f" The columns are {listed(self.header)}." if self.header else ""
        return self.file.error(None, f"{cause}.{known} {_ASK}{other_fix}")


def _share(keys: set[str], references: set[str]) -> float:
    cited = references - (NO_PARENT - keys)
    found = sum(
        value in keys or re.split(r"[|;,\n]|\.0$", value, maxsplit=1)[0].strip("[]'\" ") in keys
        for value in cited
    )
    return found / len(cited) if cited else 0.0
