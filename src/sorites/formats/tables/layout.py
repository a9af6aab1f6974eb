"""How a table is laid out, judged from its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sorites.formats.reading import Options, counted
from sorites.formats.source import Source
from sorites.formats.tables import nesting
from sorites.formats.tables.columns import Columns
from sorites.formats.tables.header_row import MOST_TITLE_ROWS, Cells, find_header
from sorites.formats.tables.headers import Role, plain

Row = tuple[int, Cells]
"""A line's number and its stripped cells, of which at least one is not empty."""

_RULE = re.compile(r":?-[-+ ]*-:?")
SAMPLE_ROWS = 5_000
_EDGE_KINDS = ("type", "typeid", "label", "kind")


@dataclass(frozen=True)
class Layout:
    columns: Columns
    start: int
    """The first line that can hold data."""
    has_comments: bool
    """The file opens with a comment, so later rows that start with "# " are comments too."""


def layout_of(source: Source, sample: Sequence[Row], options: Options) -> Layout:
    if not sample:
        raise source.error(None, "has no rows. It needs at least one, with a child and a parent.")
    rows = [cells for _, cells in sample]
    index = find_header(rows, options)
    if index is None:
        index = _header_of_levels(rows, options)
    has_comments = is_comment(rows[0])
    if index is None:
        body = [cells for cells in rows if not (has_comments and is_comment(cells))]
        widths = Counter(len(cells) for cells in body if len(cells) > 1)
        width = max(widths, key=lambda w: (widths[w], -w), default=1)
        return Layout(Columns(source, [], body, width), 1, has_comments)
    if titles := sum(not is_comment(cells) for cells in rows[:index]):
        source.notices.append(
            f"Skipped {counted(titles, 'row')} above the header on line {sample[index][0]}."
        )
    header = rows[index]
    # Markdown and database consoles underline their headers.
    if index + 1 < len(rows) and all(map(_RULE.fullmatch, filter(None, rows[index + 1]))):
        index += 1
    body = [cells for cells in rows[index + 1 :] if cells != header]
    return Layout(Columns(source, header, body, len(header)), sample[index][0] + 1, has_comments)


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
