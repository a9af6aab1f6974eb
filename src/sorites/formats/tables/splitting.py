"""Lines into cells.

The csv module either rejects `"a" , "b"` or lets an unclosed quote swallow the rest of the file
unnoticed, and it drops the quotes from `"Weird Al" Yankovic`.
"""

import re
from collections.abc import Iterator
from functools import cache

from sorites.formats.source import Source
from sorites.formats.tables.header_row import Cells
from sorites.formats.tables.layout import Row


class UnclosedQuote(Exception):
    pass


def rows_of(source: Source, separator: str, skipped_lines: int = 0) -> Iterator[Row]:
    """The rows that are not empty, each with the line on which it starts."""
    data, start, number = source.data, 0, 1
    while start < len(data):
        try:
            cells, end = split_row(data, start, separator)
        except UnclosedQuote:
            raise source.error(
                number,
                "a quote opens a cell and does not close it. Close it, or write a quote that is "
                'part of a name twice: "6"" nail".',
            ) from None
        if number > skipped_lines and any(cells):
            yield number, cells
        number += data.count(b"\n", start, end) + 1
        start = end + 1


def split_row(data: bytes, start: int, separator: str) -> tuple[Cells, int]:
    """The stripped cells of the row at `start`, and where it ends."""
    end = data.find(b"\n", start)
    end = len(data) if end < 0 else end
    line = data[start:end].decode()
    if '"' not in line or line.startswith("# "):
        # networkx ends each line of an edge list with the edge's attributes, in braces.
        cells = line.partition(" {")[0].split() if separator == " " else line.split(separator)
        return [cell.strip() for cell in cells], end
    cells = []
    while True:
        match = _cell(separator).match(data, start)
        if match is None:
            raise UnclosedQuote
        quoted, bare, ending = match.groups()
        cells.append((bare if quoted is None else quoted.replace(b'""', b'"')).decode().strip())
        start = match.end()
        if not ending:
            return cells, start


@cache
def _cell(separator: str) -> re.Pattern[bytes]:
    mark = re.escape(separator)
    gap = " *+" if separator == "\t" else "[ \t]*+"
    trail = "" if separator == " " else gap
    quoted = rf'"((?:[^"]++|"")*+)"{trail}'
    # Quotes that close within the cell, but not at its end, are part of the name.
    bare = rf'(?:(?!")|(?="[^"\n{mark}]*+"))([^\n{mark}]*+)'
    return re.compile(rf"{gap}(?:{quoted}|{bare})(?:({mark})|(?=\n)|\Z)".encode())
