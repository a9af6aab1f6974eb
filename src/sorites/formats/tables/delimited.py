"""CSV and TSV, with whatever separator they really have."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from sorites.base.decoding import FILE_BYTES
from sorites.base.errors import InputError
from sorites.formats import limits
from sorites.formats.interface import InputFile, Options, Pair, RawPremises
from sorites.formats.tables.headings import Cells
from sorites.formats.tables.layout import Row, is_clear_header, is_comment
from sorites.formats.tables.table import Links, read_table, table_of
from sorites.logic.kb import KnowledgeBase

_SEPARATORS = {"\t": "tabs", "|": "bars", ";": "semicolons", ",": "commas", " ": "spaces"}
_EXCEL_HINT = re.compile(rb'"?sep=([\t ,;|:~^])"?[\t,; ]*\n', re.IGNORECASE)
_SNIFFED_ROWS = 300
_SNIFFED_BYTES = 1 << 18

# The start of `"Weird Al" Yankovic`, whose quotes are part of the name.
_QUOTED_WORDS = re.compile(r'(?<![^\s,;|])(?="[^"\t,;|]++" *+[^"\s,;|])')


def read_csv(file: InputFile, options: Options) -> RawPremises:
    return _read(file, options, ",")


def read_tsv(file: InputFile, options: Options) -> RawPremises:
    return _read(file, options, "\t")


def read_levels(file: InputFile, options: Options) -> RawPremises:
    """Any table, in text or in a workbook, with a level in each column."""
    options = replace(options, as_levels=True)
    if file.content.startswith(b"PK\x03\x04"):
        from sorites.formats.tables import xlsx

        return xlsx.read(file, options)
    options.refuse(file, "a table in text", but=("child", "parent"))
    return read_csv(file, options)


def write_csv(kb: KnowledgeBase) -> str:
    # The mark makes Excel read the file as UTF-8.
    text = _written(kb, ",")
    return text if text.isascii() else "\ufeff" + text


def write_tsv(kb: KnowledgeBase) -> str:
    return _written(kb, "\t")


def _written(kb: KnowledgeBase, separator: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(table_of(kb))
    return text.getvalue()


def _read(file: InputFile, options: Options, usual: str) -> RawPremises:
    hint = _EXCEL_HINT.match(file.data)
    separator = hint[1].decode() if hint else _sniffed(file, usual)
    if separator != usual:
        file.notices.append(f"The cells are separated by {_SEPARATORS.get(separator, separator)}.")
    scan = None
    if len(file.data) >= limits.SCANNED_BYTES and separator != " " and not hint:
        scan = partial(_scanned, file, separator)
    return read_table(file, rows_of(file, separator, 1 if hint else 0), options, scan)


def _sniffed(file: InputFile, usual: str) -> str:
    head = InputFile.of_text(file.head(_SNIFFED_BYTES))

    def evidence(separator: str) -> tuple[float, ...]:
        rows = []
        try:
            for _, cells in islice(rows_of(head, separator), _SNIFFED_ROWS):
                rows.append(cells)
        except InputError:
            pass  # the sample may end inside quotes; a real fault is reported when it is read
        has_header = any(map(is_clear_header, rows[:40]))
        rows = [cells for cells in rows if not is_comment(cells)]
        split = [cells for cells in rows if len(cells) > 1]
        share = len(split) / max(len(rows), 1)
        firsts, seconds = ({cells[i] for cells in split} - {""} for i in (0, 1))
        chains = not firsts.isdisjoint(seconds)
        if separator == " ":
            # Words are not cells: "sea otter" over "river otter" is a list of names.
            is_even = len({len(cells) for cells in split}) == 1
            is_possible = is_even and (has_header or chains or usual == "\t")
            return (False, False, False, share / 4) if is_possible else ()
        if share <= 0.5 and separator != usual and not (has_header or chains):
            return ()
        # A comma in a name has a space after it; one between cells seldom has.
        is_tight = head.data.count(f"{separator} ".encode()) < head.data.count(separator.encode())
        return has_header and share > 0.3, share > 0.5, chains, share, is_tight, separator == usual

    separator = max(_SEPARATORS, key=evidence)
    first = next(head.lines(), (1, ""))[1]
    if re.search(r"\s(->|→|=>)\s", first) and (separator == " " or separator not in first):
        raise file.error(None, "holds formulas, not a table. Give --format kb.")
    if re.match(r"<(!doctype|html|\?xml)", first, re.IGNORECASE):
        raise file.error(None, "is a web page or XML, not a table. Download the raw file.")
    return separator


def _scanned(file: InputFile, separator: str, links: Links) -> RawPremises | None:
    from sorites.formats.scanner import read_cells

    def pair(number: int, line: bytes) -> Pair | None:
        cells = split_row(line.decode(), separator)
        return links.pair(number, cells) if any(cells) else None

    header = links.layout.columns.header
    try:
        return read_cells(
            file.data,
            pair,
            separator=separator,
            first_line=links.layout.start,
            heading=header[0] if header else "",
            swapped=links.key == 1,
        )
    except csv.Error:  # a cell continues past its line, so lines cannot be read one by one
        return None


def rows_of(file: InputFile, separator: str, skipped_lines: int = 0) -> Iterator[Row]:
    """The rows that are not empty, each with the line on which it starts."""
    csv.field_size_limit(FILE_BYTES)
    lines = enumerate(map(bytes.decode, io.BytesIO(file.data)), 1)
    rest = (line for _, line in lines)
    for number, line in lines:
        try:
            cells = split_row(line, separator, rest)
        except csv.Error:
            raise file.error(
                number,
                "a quote opens a cell and does not close it. Close it, or write a quote that is "
                'part of a name twice: "6"" nail".',
            ) from None
        if number > skipped_lines and any(cells):
            yield number, cells


def split_row(line: str, separator: str, rest: Iterable[str] = ()) -> Cells:
    """The stripped cells. One that runs past its line takes from `rest`, or is a csv.Error."""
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
