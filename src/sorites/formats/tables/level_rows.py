"""Rows that each hold a path, with a level in each cell or all of them in one."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from sorites.base.errors import excerpt
from sorites.formats import paths
from sorites.formats.reading import Options, Reading, counted, listed, named_pairs
from sorites.formats.tables import nesting
from sorites.formats.tables.cells import NULLS
from sorites.formats.tables.columns import Columns
from sorites.formats.tables.dotted import dotted_column, read_dotted
from sorites.formats.tables.header_row import Cells
from sorites.formats.tables.headers import Role
from sorites.formats.tables.levels import level_columns

_BULLET = re.compile(r"^[-*+•◦▪‣–]\s+")
_LISTING = re.compile(r"[,;|\n] ?")

Rows = Iterable[tuple[int | None, Cells]]
"""Each with its line, if it has one."""


def read_paths(columns: Columns, options: Options, rows: Rows) -> Reading | None:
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


def _read_lineages(columns: Columns, member: int, column: int, rows: Rows) -> Reading:
    source = columns.source
    source.notices.append(
        f"Read {columns.name(column)} as lineages, from the top rank down"
        + ("." if member == column else f", and {columns.name(member)} as their members.")
    )
    source.notices.extend(columns.unread([member, column]))
    cells = ((line, *nesting.picked(row, (member, column))) for line, row in rows)
    found = [(line, name, ranks) for line, name, cell in cells if (ranks := _lineage(cell))]
    distinct = {tuple(ranks): line for line, _, ranks in found}
    tree = paths.from_levels(source, ((line, list(ranks)) for ranks, line in distinct.items()))
    placed = set(tree.names)
    members = ((name, " > ".join(ranks)) for _, name, ranks in found if name and member != column)
    pairs = chain(named_pairs(tree.names, tree.rows), (p for p in members if p[1] in placed))
    return Reading.of(pairs, tree.labels)


def _read_levels(columns: Columns, levels: list[int], rows: Rows) -> Reading:
    source = columns.source
    names = " > ".join(map(columns.name, levels))
    if len(levels) == 1:
        source.notices.append(f"Read {names}.")
        cells = ((line, nesting.picked(row, levels)[0]) for line, row in rows)
        found = paths.split(_single(columns, [(line, cell) for line, cell in cells if cell]))
    else:
        source.notices.append(
            f"Read the columns as levels, from the top: {names}"
            f"{'' if columns.header else ', with no header'}."
        )
        found = _paths(columns, levels, rows)
    source.notices.extend(columns.unread(levels))
    return paths.from_levels(source, found)


def _single(columns: Columns, cells: list[tuple[int | None, str]]) -> list[tuple[int | None, str]]:
    """Shops list a product's paths in one cell. Names hold commas too, so no split is safe."""
    tops = {cell.partition(" > ")[0] for _, cell in cells}
    stated = {cell for _, cell in cells}
    for line, cell in cells:
        inner = [] if cell.rpartition(" > ")[0] in stated else cell.split(" > ")[1:-1]
        if any(len(parts := _LISTING.split(level)) > 1 and parts[-1] in tops for level in inner):
            raise columns.source.error(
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
    notices = columns.source.notices
    notices += [text.format(counted(counts[k], "row")) for k, text in reports.items() if counts[k]]
    if stray:
        notices.append(
            f"Left out {counted(counts['topless'], 'row')} with no {columns.name(levels[0])}, "
            f"such as that of {excerpt(stray)}."
        )
    if met:
        notices.append(f"Read {listed(sorted(met))} as an empty cell.")
