"""How a table is laid out, judged from its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase

from sorites.formats.reading import Options, counted
from sorites.formats.source import Source
from sorites.formats.tables.columns import Columns
from sorites.formats.tables.header_row import Cells, find_header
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


def path_columns(columns: Columns, options: Options) -> list[int]:
    """The columns "Level 1", "Level 2", ..., or the one of `A > B > C`, if no others hold links."""
    if options.given not in ([], ["sheet"]) or columns.with_role(Role.PARENT, Role.TARGET):
        return []
    levels = columns.with_role(Role.LEVEL)
    levels = [c for c in levels if columns.heading(c).is_name] or levels
    if len(levels) > 1:
        return sorted(levels, key=lambda c: int(columns.heading(c).stem.lstrip(ascii_lowercase)))
    paths = [
        column
        for column in range(min(columns.width, 100))
        if sum(" > " in value for value in columns.values(column)) * 2 >= len(columns.rows) > 0
    ]
    if len(paths) != 1 or columns.with_role(Role.CHILD):
        return []
    # A table of paths and their parents is an ordinary table.
    tops = {value.rpartition(" > ")[0] for value in columns.values(paths[0])}
    others = (c for c in range(min(columns.width, 2)) if c != paths[0])
    return [] if any(columns.values(c) <= tops for c in others) else paths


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
