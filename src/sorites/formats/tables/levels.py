"""Tables in which a row holds a whole path: as levels, `A > B`, a lineage or a dotted name."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from string import ascii_lowercase
from typing import NamedTuple

from sorites.base.errors import counted, excerpt
from sorites.formats import paths
from sorites.formats.interface import Options, Pair, RawPremises, listed, named_pairs
from sorites.formats.tables import nesting
from sorites.formats.tables.cells import NULLS
from sorites.formats.tables.columns import Columns
from sorites.formats.tables.headings import Cells, Role, rank_pair, ranks_of

_BULLET = re.compile(r"^[-*+•◦▪‣–]\s+")
_LISTING = re.compile(r"[,;|\n] ?")

Rows = Iterable[tuple[int | None, Cells]]
"""Each with its line, if it has one."""

_REMARK = re.compile(r".*(?:desc|description|definition|notes?|comments?|remarks?|status|email)")

_SEPARATORS = ("::", ".", "/", "\\")


def read_paths(columns: Columns, options: Options, rows: Rows) -> RawPremises | None:
    """None, with `rows` untouched, if the table is one of links."""
    if levels := level_columns(columns, options):
        return _read_levels(columns, levels, rows)
    if dotted := dotted_column(columns, options):
        return read_dotted(columns, dotted, (cells for _, cells in rows))
    if lineage := _lineage_columns(columns, options):
        return _read_lineages(columns, *lineage, rows)
    return None


def _lineage_columns(columns: Columns, options: Options) -> tuple[int, int] | None:
    """The column of members, and that of their lineages, `Bacteria;Bacillota;Bacilli`."""
    member = columns.given(options.child, "child") or 0
    parent = columns.given(options.parent, "parent")
    linked = columns.with_role(Role.PARENT, Role.TARGET)
    unnamed = range(min(max(len(columns.header), 2), nesting.MOST_COLUMNS))
    for column in [parent] if parent is not None else linked or unnamed:
        lineages = [_lineage(cell) for cell in columns.values(column) if ";" in cell]
        if (
            not options.relation
            and not columns.heading(column).is_plural
            and len(lineages) * 2 > len(columns.values(column))
            and nesting.are_lineages(lineages)
            # A cell that names other rows lists parents.
            and (column == member or all(map(columns.values(member).isdisjoint, lineages)))
        ):
            return member, column
    return None


def _lineage(cell: str) -> list[str]:
    """Greengenes and GTDB write a rank that is unknown as a bare prefix, `g__`."""
    return [rank for rank in map(str.strip, cell.split(";")) if rank and rank[1:] != "__"]


def _read_lineages(columns: Columns, member: int, column: int, rows: Rows) -> RawPremises:
    file = columns.file
    file.notices.append(
        f"Read {columns.name(column)} as lineages, from the top rank down"
        + ("." if member == column else f", and {columns.name(member)} as their members.")
    )
    file.notices.extend(columns.unread([member, column]))
    cells = ((line, nesting.picked(row, (member, column))) for line, row in rows)
    found = [(line, name, ranks) for line, (name, cell) in cells if (ranks := _lineage(cell))]
    distinct = {tuple(ranks): line for line, _, ranks in found}
    tree = paths.from_levels(file, ((line, list(ranks)) for ranks, line in distinct.items()))
    placed = set(tree.names)
    members = ((name, " > ".join(ranks)) for _, name, ranks in found if name and member != column)
    pairs = chain(named_pairs(tree.names, tree.rows), (p for p in members if p[1] in placed))
    return RawPremises.of(pairs, tree.labels)


def _read_levels(columns: Columns, levels: list[int], rows: Rows) -> RawPremises:
    file = columns.file
    names = " > ".join(map(columns.name, levels))
    if len(levels) == 1:
        file.notices.append(f"Read {names}.")
        cells = ((line, nesting.picked(row, levels)[0]) for line, row in rows)
        found = paths.split(_single(columns, [(line, cell) for line, cell in cells if cell]))
    else:
        file.notices.append(
            f"Read the columns as levels, from the top: {names}"
            f"{'' if columns.header else ', with no header'}."
        )
        found = _paths(columns, levels, rows)
    file.notices.extend(columns.unread(levels))
    return paths.from_levels(file, found)


def _single(columns: Columns, cells: list[tuple[int | None, str]]) -> list[tuple[int | None, str]]:
    """Shops list a product's paths in one cell. Names hold commas too, so no split is safe."""
    tops = {cell.partition(" > ")[0] for _, cell in cells}
    stated = {cell for _, cell in cells}
    for line, cell in cells:
        inner = [] if cell.rpartition(" > ")[0] in stated else cell.split(" > ")[1:-1]
        if any(len(parts := _LISTING.split(level)) > 1 and parts[-1] in tops for level in inner):
            raise columns.file.error(
                line, f"{excerpt(cell)} lists several paths. Give each a row of its own."
            )
    return cells


def _paths(columns: Columns, levels: list[int], rows: Rows) -> Iterator[tuple[int | None, Cells]]:
    is_outline = nesting.is_indented(columns.rows, levels)
    # R writes NA at every level that is unknown. In just one column it may be North America.
    marks = NULLS | {"NA"} if sum("NA" in columns.values(c) for c in levels) > 1 else NULLS
    met: set[str] = set()
    counts: Counter[str] = Counter()
    above, stray = [""] * len(levels), ""
    for line, row in rows:
        cells = nesting.picked(row, levels)
        if not any(cells):
            continue
        if is_outline:
            cells = [_BULLET.sub("", cell) for cell in cells]
        if is_outline and not cells[0]:
            cells = nesting.carried(cells, above)
            counts["carried"] += 1
        path = [cell for cell in cells if cell and cell not in marks]
        met.update(marks.intersection(cells))
        if path and path[-1].endswith(" Total") and path[-1].removesuffix(" Total") in above:
            counts["totals"] += 1
            continue
        above = cells
        if path and path[0] != cells[0]:
            counts["topless"] += 1
            stray = stray or path[-1]
        elif path:
            counts["gaps"] += path != cells[: len(path)]
            yield line, path
    reports = {
        "carried": "Filled the empty leading cells of {} from the rows above.",
        "gaps": "Passed over an empty level in {}.",
        "totals": "Left out {} of subtotals.",
    }
    notices = columns.file.notices
    notices += [text.format(counted(counts[k], "row")) for k, text in reports.items() if counts[k]]
    if stray:
        notices.append(
            f"Left out {counted(counts['topless'], 'row')} with no {columns.name(levels[0])}, "
            f"such as that of {excerpt(stray)}."
        )
    if met:
        notices.append(f"Read {listed(sorted(met))} as an empty cell.")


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
        raise columns.file.error(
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


class Dotted(NamedTuple):
    column: int
    separator: str


def dotted_column(columns: Columns, options: Options) -> Dotted | None:
    """Each row has a name of its own, and nearly each name less its last part has a row."""
    links = columns.with_role(Role.PARENT, Role.CHILD, Role.SOURCE, Role.TARGET)
    if options.chooses_links or links or not columns.header:
        return None
    values = [columns.values(c) for c in range(min(columns.width, nesting.MOST_COLUMNS))]
    for column, names in enumerate(values):
        if len(names) < len(columns.rows):
            continue
        for separator in _SEPARATORS:
            above = [top for name in names if (top := name.rpartition(separator)[0])]
            is_closed = sum(top in names for top in above) >= 0.9 * len(above)
            is_cited = any(other is not names and other >= set(above) for other in values[:2])
            if is_closed and len(above) * 2 > len(names) and not is_cited:
                return Dotted(column, separator)
    return None


def read_dotted(columns: Columns, dotted: Dotted, rows: Iterable[Cells]) -> RawPremises:
    column, separator = dotted
    label = columns.label_of(column, -1)
    labels: dict[str, str] = {}

    def pairs() -> Iterator[Pair]:
        for row in rows:
            name, text = nesting.picked(row, (column, column if label is None else label))
            if text and text != name:
                labels.setdefault(name, text)
            if parent := name.rpartition(separator)[0]:
                yield name, parent

    notices = columns.file.notices
    notices += [
        f"Read each name in {columns.name(column)} -> what stands before its last "
        f"{excerpt(separator)}. --child and --parent read two columns instead.",
        *columns.unread([column, label]),
    ]
    return RawPremises.of(pairs(), labels)
