"""From the rows of a table, whatever file they came in, to premises."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from sys import intern

import numpy as np

from sorites.base.errors import InputError, counted, excerpt
from sorites.formats.edges import Edge, of_relations
from sorites.formats.interface import InputFile, Options, Pair, RawPremises, named_pairs
from sorites.formats.tables import nesting
from sorites.formats.tables.cells import escape, is_suspect, resolve_references, unescape
from sorites.formats.tables.columns import Columns
from sorites.formats.tables.headings import Cells, Role, plain
from sorites.formats.tables.layout import (
    SAMPLE_ROWS,
    Layout,
    Row,
    is_comment,
    layout_of,
    relation_column,
)
from sorites.formats.tables.levels import read_paths
from sorites.logic.kb import KnowledgeBase

Scan = Callable[["Links"], RawPremises | None]
"""A faster way through a whole two-column table, which may decline."""

# As SNOMED CT writes them, and as a spreadsheet or a data frame saves them again.
_FLAGS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}


def read_table(
    file: InputFile, rows: Iterator[Row], options: Options, scan: Scan | None = None
) -> RawPremises:
    sample = list(islice(rows, SAMPLE_ROWS))
    layout = layout_of(file, sample, options)
    rows = chain(sample, rows)
    if {"id", "active", "sourceid", "typeid"} <= set(map(plain, layout.columns.header)):
        rows = _current_rows(layout, rows)
    if raw := read_paths(layout.columns, options, _data_rows(layout, rows)):
        return raw
    links = Links(file, layout, options)
    raw = scan(links) if scan and layout.columns.width == 2 else None
    if raw is None:
        links = Links(file, layout, options)
        raw = RawPremises.of(links.pairs(rows), links.labels)
    return links.finish(raw)


def table_of(kb: KnowledgeBase) -> Iterator[Cells]:
    """The rows that read back as `kb`, header first."""
    names = list(kb.constants)
    cells = [escape(name) for name in names]
    labels = [escape(kb.labels[name]) if name in kb.labels else "" for name in names]
    width = 4 if kb.labels else 2
    header = ["child", "parent", "child_label", "parent_label"][:width]
    while header[0] in names:  # a row like the header would be taken for a repeat of it
        header[0] += "_"
    yield header
    for pair, shown in zip(named_pairs(cells, kb.rows), named_pairs(labels, kb.rows), strict=True):
        yield [*pair, *shown][:width]
    for root in np.setdiff1d(kb.rows[:, 1], kb.rows[:, 0]).tolist():
        if is_suspect(names[root]):
            yield [cells[root], "", "", ""][:width]


class Links:
    """Reads a row as (key, reference). The reference is the cell that may list several names."""

    def __init__(self, file: InputFile, layout: Layout, options: Options) -> None:
        self.layout = layout
        self.labels: dict[str, str] = {}
        self._file, self._options, self._columns = file, options, layout.columns
        columns = layout.columns
        self._child, self._parent = child, parent = columns.choose(options)
        lists_children = columns.heading(child).role is Role.CHILD and (
            columns.heading(child).is_plural and not columns.heading(parent).is_plural
        )
        self.key, self.reference = (parent, child) if lists_children else (child, parent)
        self._label_columns = [
            (column, label)
            for column, other in ((self.key, self.reference), (self.reference, self.key))
            if (label := columns.label_of(column, other)) is not None
        ]
        self._relation = relation_column(columns, child, parent)
        if options.relation and self._relation is None:
            raise file.error(
                None, '--relation needs a column headed "relation" or "predicate". Leave it out.'
            )
        labels = (label for _, label in self._label_columns)
        self._read = {child, parent, self._relation, *labels}
        self._last_read = max(column or 0 for column in self._read)
        self._lone: dict[str, int] = {}

    def pairs(self, rows: Iterable[Row]) -> Iterable[Pair]:
        found = ((pair, cells) for line, cells in rows if (pair := self.pair(line, cells)))
        if (column := self._relation) is None:
            return (pair for pair, _ in found)
        edges = (Edge(*pair, nesting.picked(cells, [column])[0]) for pair, cells in found)
        return (edge[:2] for edge in of_relations(self._file, edges, self._options, {}))

    def pair(self, line: int, cells: Cells) -> Pair | None:
        if not _is_data(self.layout, line, cells):
            return None
        cells = self._fitted(line, cells)
        for column, label in self._label_columns:
            if cells[column] and cells[label]:
                self.labels.setdefault(unescape(cells[column]), unescape(cells[label]))
        key, reference = cells[self.key], cells[self.reference]
        if not key or not reference:
            if reference and self.key < self.reference:
                raise self._file.error(
                    line,
                    f"{self._columns.name(self.key)} is empty beside {excerpt(reference)}. "
                    "Fill in the cell, or remove the row.",
                )
            if key or reference:
                self._lone.setdefault(unescape(key or reference), line)
            return None
        return unescape(key), unescape(reference)

    def finish(self, raw: RawPremises) -> RawPremises:
        file, columns = self._file, self._columns
        file.notices.append(columns.direction(self._child, self._parent, self._options))
        file.notices.extend(columns.unread(self._read))
        if self._options.child is None and self._options.parent is None:
            file.notices.extend(_hints_of_levels(columns, self._child, self._parent))
        if not columns.header and _starts_alone(raw):
            file.notices.append(
                f"The first row, {excerpt(raw.names[0])} -> {excerpt(raw.names[1])}, has "
                "no name in common with the others. If it is a header, give its headings as "
                "--child and --parent."
            )
        raw = resolve_references(
            file,
            raw,
            self._lone,
            plural=columns.heading(self.reference).is_plural,
            keyed=columns.heading(self.key).role is Role.KEY
            or all(map(str.isdigit, columns.values(self.key))),
        )
        if self.key == self._child:
            return raw
        return RawPremises(raw.names, raw.rows[:, ::-1], raw.labels)

    def _fitted(self, line: int, cells: Cells) -> Cells:
        width = self._columns.width
        # Without a header, a wide table's later cells may come and go: only the first are read.
        if any(cells[width:]) and (self._columns.header or width == 2):
            raise _too_wide(self._columns, line, cells)
        return cells + [""] * (self._last_read + 1 - len(cells))


def _is_data(layout: Layout, line: int, cells: Cells) -> bool:
    """Exports that were joined, or printed in pages, repeat their header."""
    header = layout.columns.header
    if line < layout.start or (layout.has_comments and is_comment(cells)):
        return False
    return cells != header


def _current_rows(layout: Layout, rows: Iterable[Row]) -> Iterator[Row]:
    """SNOMED CT's files keep a link's history. Its latest row says whether it is active."""
    words = list(map(plain, layout.columns.header))
    dated = "effectivetime" if "effectivetime" in words else "id"
    columns = [words.index(word) for word in ("id", dated, "active")]
    latest: dict[str, tuple[str, Row | None]] = {}
    count = 0
    for row in _data_rows(layout, rows):
        link, time, active = nesting.picked(row[1], columns)
        if (is_active := _FLAGS.get(active.lower())) is None:
            raise layout.columns.file.error(row[0], f"active is {excerpt(active)}. Write 1 or 0.")
        count += 1
        if link not in latest or time >= latest[link][0]:
            # Most cells recur, and there are millions of rows.
            latest[link] = time, (row[0], list(map(intern, row[1]))) if is_active else None
    current = [row for _, row in latest.values() if row]
    if retired := count - len(current):
        layout.columns.file.notices.append(
            f"Left out {counted(retired, 'row')} whose active is 0, or that a later row replaces."
        )
    return iter(current)


def _starts_alone(raw: RawPremises) -> bool:
    return len(raw.rows) > 2 and raw.rows[0, 1] == 1 and raw.rows[1:].min() > 1


def _data_rows(layout: Layout, rows: Iterable[Row]) -> Iterator[Row]:
    columns = layout.columns
    for line, cells in rows:
        if _is_data(layout, line, cells):
            if columns.header and any(cells[columns.width :]):
                raise _too_wide(columns, line, cells)
            yield line, cells


def _too_wide(columns: Columns, line: int, cells: Cells) -> InputError:
    return columns.file.error(
        line,
        f"the row of {excerpt(cells[0])} has {len(cells)} cells, and "
        f"{'the header' if columns.header else 'most rows'} {columns.width}. "
        "Quote names that contain the separator.",
    )


def _hints_of_levels(columns: Columns, child: int, parent: int) -> list[str]:
    """For a table that was read as links, and may be one of levels."""
    rows = columns.rows
    if columns.are_ranks(child, parent) and not nesting.chains(rows, parent, child):
        parents: dict[str, str] = {}
        for name, above in (nesting.picked(row, (child, parent)) for row in rows):
            if name and above and parents.setdefault(name, above) != above:
                return [
                    f"Made one constant of each name with several parents, such as "
                    f"{excerpt(name)}. --format levels keeps them apart."
                ]
    if not columns.header and columns.width > 2:
        words = nesting.worded(rows)
        if len(words) > 2 and not nesting.chains(rows, child, parent):
            return ["If each column is a level of the hierarchy, give --format levels."]
    return []
