"""Which row of a table, if any, is its header."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeGuard

from sorites.formats.reading import Options
from sorites.formats.tables.headers import Role, heading, plain
from sorites.formats.tables.ranks import rank_pair, ranks_of

Cells = list[str]

MOST_TITLE_ROWS = 40
_MOST_WIDE_TITLES = 10
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_IDENTIFIER = re.compile(r"[-+]?\d[\d.,]*|\w+://\S+|\w+:\d+")
_LINKS = {Role.PARENT, Role.CHILD}


def find_header(rows: Sequence[Cells], options: Options) -> int | None:
    """The header's place in `rows`. Rows above it are titles."""
    wanted = {plain(name) for name in (options.child, options.parent) if is_heading_name(name)}
    candidates = [i for i, row in enumerate(rows[:MOST_TITLE_ROWS]) if sum(map(bool, row)) > 1]
    for index in candidates:
        if wanted and wanted <= set(map(plain, rows[index])):
            return index
    for index in candidates:
        if (
            is_clear_header(rows[index])
            and not _is_premise(rows[index], rows)
            and _only_titles_above(rows, candidates, index)
        ):
            return index
    widest = 0
    for index in candidates:
        row = rows[index]
        if (filled := sum(map(bool, row))) <= widest:
            continue
        widest = filled
        # "mother,parent" is a premise if "parent" turns up again.
        if (
            _is_likely_header(row, rows[index + 1 :])
            and not _recurs(row, rows[index + 1 :])
            and _only_titles_above(rows, candidates, index)
        ):
            return index
    return None


def is_heading_name(choice: str | int | None) -> TypeGuard[str]:
    return isinstance(choice, str) and not re.fullmatch(r"-?[0-9]{1,9}", choice.strip())


def is_clear_header(row: Cells) -> bool:
    if any(map(_NUMBER.fullmatch, row)):
        return False
    roles = Counter(heading(cell).role for cell in row)
    return (
        len(roles.keys() & {Role.PARENT, Role.CHILD, Role.KEY}) > 1
        or roles.keys() >= {Role.SOURCE, Role.TARGET}
        or roles[Role.LEVEL] > 2
        or len(ranks_of(row)) > 2
    ) and all(map(_is_terse, (c for c in row if heading(c).role in _LINKS)))


def _is_premise(row: Cells, rows: Sequence[Cells]) -> bool:
    """In a hierarchy of people, "parent,person" is a premise: "person" turns up again."""
    things = [cell for cell in row if heading(cell).role is Role.KEY and heading(cell).stem]
    return len(row) == 2 and _recurs(things, [other for other in rows if other != row])


def _is_terse(cell: str) -> bool:
    """A sentence that mentions a parent is a title or a name."""
    return len(cell.split()) <= 4


def _is_likely_header(row: Cells, below: Sequence[Cells]) -> bool:
    if not below or any(map(_IDENTIFIER.fullmatch, row)):
        return False
    roles = [heading(cell).role for cell in row if _is_terse(cell)]
    if not _LINKS.isdisjoint(roles) or sum(role is not Role.OTHER for role in roles) > 1:
        return True
    if rank_pair(row):
        return True
    # A word above a column of numbers or IRIs is a heading, in any language.
    for column, cell in enumerate(row):
        values = [other[column] for other in below[:200] if column < len(other) and other[column]]
        if cell and len(values) > 1 and all(map(_IDENTIFIER.fullmatch, values)):
            return True
    return False


def _only_titles_above(rows: Sequence[Cells], candidates: list[int], index: int) -> bool:
    """Rows of several cells above a header, "Exported on,2024", share nothing with the data."""
    above = [rows[i] for i in candidates if i < index]
    words = [cell for row in above for cell in row if not _NUMBER.fullmatch(cell)]
    below = [row for row in rows[index + 1 :] if row != rows[index]]
    return (
        len(above) <= _MOST_WIDE_TITLES
        and not _recurs(words, below)
        and not _chains([*above, rows[index]] if above else [])
    )


def _chains(rows: Sequence[Cells]) -> bool:
    return not {row[0] for row in rows if row[0]}.isdisjoint(row[1] for row in rows)


def _recurs(cells: Cells, below: Sequence[Cells]) -> bool:
    words = set(cells) - {""}
    return bool(words) and any(row != cells and not words.isdisjoint(row) for row in below)
