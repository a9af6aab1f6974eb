"""Lines into cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from sorites.base.decoding import FILE_BYTES
from sorites.formats.source import Source
from sorites.formats.tables.header_row import Cells
from sorites.formats.tables.layout import Row

# The start of `"Weird Al" Yankovic`, whose quotes are part of the name.
_QUOTED_WORDS = re.compile(r'(?<![^\s,;|])(?="[^"\t,;|]++" *+[^"\s,;|])')


def rows_of(source: Source, separator: str, skipped_lines: int = 0) -> Iterator[Row]:
    """The rows that are not empty, each with the line on which it starts."""
    csv.field_size_limit(FILE_BYTES)
    lines = enumerate(map(bytes.decode, io.BytesIO(source.data)), 1)
    rest = (line for _, line in lines)
    for number, line in lines:
        try:
            cells = split_row(line, separator, rest)
        except csv.Error:
            raise source.error(
                number,
                "a quote opens a cell and does not close it. Close it, or write a quote that is "
                'part of a name twice: "6"" nail".',
            ) from None
        if number > skipped_lines and any(cells):
            yield number, cells


def split_row(line: str, separator: str, rest: Iterable[str] = ()) -> Cells:
    """The stripped cells. One that goes on past its line takes from `rest`, or is a csv.Error."""
    if '"' not in line or line.startswith("# "):
        # networkx ends each line of an edge list with the edge's attributes, in braces.
        cells = line.partition(" {")[0].split() if separator == " " else line.split(separator)
        return [cell.strip() for cell in cells]
    if separator in "\t,;|":
        line = _QUOTED_WORDS.sub("\0", line)  # csv keeps the quotes that do not open a cell
    line = line.removesuffix("\n") + "\n"
    reader = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    cells = next(reader([line]))
    if cells[-1].endswith("\n"):
        cells = next(reader(chain([line], rest), strict=True))
    return [cell.replace("\0", "").strip() for cell in cells]
