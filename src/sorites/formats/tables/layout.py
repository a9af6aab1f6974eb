"""How a table is laid out, judged from its first rows: its titles, header and comments."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sorites.base.errors import counted
from sorites.formats.interface import InputFile, Options
from sorites.formats.tables import nesting
from sorites.formats.tables.columns import Columns
from sorites.formats.tables.headings import (
    Cells,
    Role,
    heading,
    is_heading_name,
    plain,
    rank_pair,
    ranks_of,
)

Row = tuple[int, Cells]
"""A line's number and its stripped cells, of which at least one is not empty."""

_RULE = re.compile(r":?-[-+ ]*-:?")
SAMPLE_ROWS = 5_000
_EDGE_KINDS = ("type", "typeid", "label", "kind")

MOST_TITLE_ROWS = 40
_MOST_WIDE_TITLES = 10
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_IDENTIFIER = re.compile(r"[-+]?\d[\d.,]*|\w+://\S+|\w+:\d+")
_LINKS = {Role.PARENT, Role.CHILD}


@dataclass(frozen=True)
class Layout:
    columns: Columns
    start: int
    """The first line that can hold data."""
    has_comments: bool
    """The file opens with a comment, so later rows that start with "# " are comments too."""


def layout_of(file: InputFile, sample: Sequence[Row], options: Options) -> Layout:
    if not sample:
        raise file.error(None, "has no rows. It needs at least one, with a child and a parent.")
    rows = [cells for _, cells in sample]
    index = find_header(rows, options)
    if index is None:
        index = _header_of_levels(rows, options)
    has_comments = is_comment(rows[0])
    if index is None:
        body = [cells for cells in rows if not (has_comments and is_comment(cells))]
        widths = Counter(len(cells) for cells in body if len(cells) > 1)
        width = max(widths, key=lambda w: (widths[w], -w), default=1)
        return Layout(Columns(file, [], body, width), 1, has_comments)
    if titles := sum(not is_comment(cells) for cells in rows[:index]):
        file.notices.append(
            f"Skipped {counted(titles, 'row')} above the header on line {sample[index][0]}."
        )
    header = rows[index]
    # Markdown and database consoles underline their headers.
    if index + 1 < len(rows) and all(map(_RULE.fullmatch, filter(None, rows[index + 1]))):
        index += 1
    body = [cells for cells in rows[index + 1 :] if cells != header]
    return Layout(Columns(file, header, body, len(header)), sample[index][0] + 1, has_comments)


def is_comment(cells: Cells) -> bool:
    first = cells[0]
    return first.startswith(("# ", "##", "% ")) or (first.startswith("#") and not any(cells[1:]))


def _header_of_levels(rows: Sequence[Cells], options: Options) -> int | None:
    """In any language, a header stands apart from columns that nest below it."""
    index = next((i for i, row in enumerate(rows[:MOST_TITLE_ROWS]) if sum(map(bool, row)) > 1), -1)
    if index < 0 or options.chooses_links:
        return None
    first, below = rows[index], rows[index + 1 :]
    levels = nesting.staircase(below)
    if not levels and (len(first) > 2 or options.as_levels):
        words = nesting.worded(below)
        levels = words if options.as_levels else nesting.nested(below, words)
    titles = {cell for row in rows[:index] for cell in row if cell}
    is_apart = all(titles.isdisjoint(row) for row in rows[index:])
    return index if levels and is_apart and nesting.heads(first, below, levels) else None


def relation_column(columns: Columns, child: int, parent: int) -> int | None:
    """A "type" says what kind a link is only in a table of links. Elsewhere it describes a row."""
    if not columns.header:
        return 1 if columns.width == 3 and {child, parent} == {0, 2} else None  # triples
    others = [c for c in range(len(columns.header)) if c not in (child, parent)]
    found = columns.with_role(Role.RELATION, among=others)
    if columns.heading(child).role in (Role.SOURCE, Role.CHILD):
        kinds = [c for c in others if plain(columns.header[c]) in _EDGE_KINDS]
        # Gephi's "Type" is Directed or Undirected.
        found += [c for c in kinds if columns.values(c) - {"Directed", "Undirected"}]
    return found[0] if found else None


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
