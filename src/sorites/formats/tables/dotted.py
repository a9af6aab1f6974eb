"""A column whose names hold their parents' names: `1.2.1`, `Top.Science`, `src/cli`."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sorites.base.errors import excerpt
from sorites.formats.reading import Options, Pair, Reading
from sorites.formats.tables import nesting
from sorites.formats.tables.columns import Columns
from sorites.formats.tables.header_row import Cells
from sorites.formats.tables.headers import Role

_SEPARATORS = ("::", ".", "/", "\\")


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


def read_dotted(columns: Columns, dotted: Dotted, rows: Iterable[Cells]) -> Reading:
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

    notices = columns.source.notices
    notices += [
        f"Read each name in {columns.name(column)} -> what stands before its last "
        f"{excerpt(separator)}. --child and --parent read two columns instead.",
        *columns.unread([column, label]),
    ]
    return Reading.of(pairs(), labels)
