"""Which columns, if any, are the levels of a hierarchy, or hold whole paths."""

import re
from itertools import pairwise
from string import ascii_lowercase

from sorites.formats.reading import Options
from sorites.formats.tables import nesting
from sorites.formats.tables.columns import Columns
from sorites.formats.tables.headers import Role
from sorites.formats.tables.ranks import rank_pair, ranks_of

_REMARK = re.compile(r".*(?:desc|description|definition|notes?|comments?|remarks?|status|email)")


def level_columns(columns: Columns, options: Options) -> list[int]:
    """From the top down. One column holds `A > B > C`. Empty if the table is one of links."""
    if options.as_levels:
        return _forced(columns, options)
    if options.chooses_links or _names_links(columns):
        return []
    return _numbered(columns) or _of_paths(columns) or _ranked(columns) or _by_structure(columns)


def _names_links(columns: Columns) -> bool:
    ranks = ranks_of(columns.header)
    # Between Kingdom and Subclass, "Superclass" is one more rank.
    return any(
        column not in ranks or len(ranks) < 4
        for column in columns.with_role(Role.PARENT, Role.TARGET)
    )


def _forced(columns: Columns, options: Options) -> list[int]:
    top, bottom = columns.given(options.parent, "parent"), columns.given(options.child, "child")
    used = columns.filled()
    if top is None and bottom is None:
        found = _numbered(columns) or _ranked(columns) or _candidates(columns)
        if len(found) == 2 and columns.are_ranks(found[0], found[1]):
            found.reverse()
        chosen = found if len(found) > 1 else used
    else:
        top = min(used, default=0) if top is None else top
        bottom = max(used, default=0) if bottom is None else bottom
        between = [c for c in used if min(top, bottom) <= c <= max(top, bottom)]
        chosen = between if top < bottom else between[::-1]
    if len(chosen) < 2:
        raise columns.source.error(
            None,
            "has fewer than two levels. Give --parent the top level's column, and --child the "
            "deepest one's.",
        )
    return chosen


def _numbered(columns: Columns) -> list[int]:
    levels = columns.with_role(Role.LEVEL)
    levels = (
        [c for c in levels if columns.heading(c).is_name]
        or [c for c in levels if not columns.heading(c).is_id]
        or levels
    )
    levels.sort(key=lambda c: int(columns.heading(c).stem.lstrip(ascii_lowercase)))
    return _extended(columns, levels) if len(levels) > 1 else []


def _ranked(columns: Columns) -> list[int]:
    rows, ranks = columns.rows, ranks_of(columns.header)
    if pair := rank_pair(columns.header):
        levels = _extended(columns, list(pair))
        # Two full columns are a child and its parent.
        is_outline = pair[0] < pair[1] and nesting.is_indented(rows, pair)
        return levels if (len(levels) > 2 or is_outline) and not nesting.chains(rows, *pair) else []
    if len(ranks) < 3:
        return []

    def place(column: int) -> tuple[int, int, int, int]:
        """On one step, the word with fewer values is higher."""
        rank = ranks[column]
        first = min((c for c in ranks if ranks[c].word == rank.word), key=ranks.__getitem__)
        return rank.step, len(columns.values(first)), first, rank.shift

    levels = sorted((c for c in ranks if columns.values(c)), key=place)
    is_nested = all(
        ranks[a].is_above(ranks[b]) or nesting.determines(rows, a, b) for a, b in pairwise(levels)
    )
    return levels if is_nested and len(levels) > 1 else []


def _extended(columns: Columns, levels: list[int]) -> list[int]:
    """Two levels, and the things in them under a heading that we do not know."""
    if len(levels) == 2 and levels[0] < levels[1]:
        for column in (c for c in _candidates(columns) if c > levels[1]):
            if not nesting.divides(columns.rows, levels[-1], column):
                break
            levels = [*levels, column]
    return levels


def _by_structure(columns: Columns) -> list[int]:
    if columns.with_role(Role.RELATION):
        return []
    outline = nesting.staircase(columns.rows)
    if outline or len(columns.header) < 3:
        return outline
    return nesting.nested(columns.rows, _candidates(columns))


def _candidates(columns: Columns) -> list[int]:
    return [
        column
        for column in nesting.worded(columns.rows)
        if not columns.heading(column).is_id and not _REMARK.fullmatch(columns.heading(column).stem)
    ]


def _of_paths(columns: Columns) -> list[int]:
    paths = [
        column
        for column in range(min(columns.width, nesting.MOST_COLUMNS))
        if sum(" > " in value for value in columns.values(column)) * 2 >= len(columns.rows) > 0
    ]
    if len(paths) != 1 or columns.with_role(Role.CHILD):
        return []
    # A table of paths and their parents is an ordinary table.
    tops = {value.rpartition(" > ")[0] for value in columns.values(paths[0])}
    others = (c for c in range(min(columns.width, 2)) if c != paths[0])
    return [] if any(columns.values(c) <= tops for c in others) else paths
