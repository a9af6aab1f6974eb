"""Excel workbooks."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.writer.excel import ExcelWriter

from sorites.base import decoding
from sorites.base.errors import InputError, excerpt, suggestion
from sorites.formats import limits
from sorites.formats.interface import InputFile, Options, RawPremises, listed
from sorites.formats.tables.layout import MOST_TITLE_ROWS, Row, is_clear_header
from sorites.formats.tables.table import read_table, table_of
from sorites.logic.kb import KnowledgeBase

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')
_UNCOMPUTED = re.compile(
    rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*+><f>[^<]*+</f>(?:<v ?/>|<v></v>|</c>)'
)
_LIKE_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
_LONGEST_CELL = 32_767
_EPOCH = datetime.datetime(1980, 1, 1)


def read(file: InputFile, options: Options) -> RawPremises:
    # openpyxl warns of features that we do not read, and has no error class for a damaged file.
    with warnings.catch_warnings(action="ignore"):
        try:
            _check_archive(file)
            book = openpyxl.load_workbook(
                io.BytesIO(file.content), read_only=True, data_only=True, keep_links=False
            )
            sheet = _chosen(file, book.worksheets, options.sheet)
            rows = list(_rows(file, sheet))
        except InputError:
            raise
        except Exception as error:
            raise file.error(
                None,
                f"is not a valid .xlsx workbook ({excerpt(str(error.__cause__ or error))}). "
                "Save it again from a spreadsheet, or give --format csv if it is text.",
            ) from None
    others = [other.title for other in book.worksheets if other is not sheet]
    if others and options.sheet is None:
        file.notices.append(
            f"Read the sheet {excerpt(sheet.title)}. --sheet picks another: {listed(others)}."
        )
    return read_table(file, iter(rows), options)


def write(kb: KnowledgeBase) -> bytes:
    rows = [[_LIKE_AN_ESCAPE.sub("_x005F_", cell) for cell in row] for row in table_of(kb)]
    if len(rows) > limits.SHEET_ROWS:
        raise InputError(f"a sheet holds only {limits.SHEET_ROWS:,} rows.")
    if any(len(cell) > _LONGEST_CELL for row in rows for cell in row):
        raise InputError(f"a cell holds only {_LONGEST_CELL:,} characters.")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("premises")
    for row in rows:
        sheet.append([cell or None for cell in row])
    # Without the time of writing, the same premises give the same bytes.
    book.properties.created = book.properties.modified = _EPOCH
    dated, undated = io.BytesIO(), io.BytesIO()
    ExcelWriter(book, zipfile.ZipFile(dated, "w")).save()
    with zipfile.ZipFile(dated) as old, zipfile.ZipFile(undated, "w") as new:
        for name in old.namelist():
            new.writestr(zipfile.ZipInfo(name), old.read(name), zipfile.ZIP_DEFLATED)
    return undated.getvalue()


def _check_archive(file: InputFile) -> None:
    """`zipfile` stops at a member's stated size, so the stated sizes bound the work."""
    with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        room = min(decoding.room(len(file.content), decoding.ARCHIVE_GROWTH), decoding.FILE_BYTES)
        if size > room:
            raise file.error(
                None, f"unpacks to {size:,} bytes, past its limit of {room:,}. Save it as CSV."
            )


def _chosen(file: InputFile, sheets: list[Any], choice: str | int | None) -> Any:
    """Unless one is asked for, the first visible sheet with a known header, or else a table."""
    if choice is None:

        def merit(sheet: Any) -> tuple[bool, bool, bool]:
            top = [cells for _, cells in islice(_plain_rows(file, sheet), MOST_TITLE_ROWS)]
            is_table = any(sum(map(bool, cells)) > 1 for cells in top)
            return sheet.sheet_state == "visible", any(map(is_clear_header, top)), is_table

        return max(sheets, key=merit)
    by_word = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
    if isinstance(choice, str):
        by_word |= {sheet.title.casefold(): sheet for sheet in sheets}
    if (word := str(choice).casefold()) not in by_word:
        titles = [sheet.title for sheet in sheets]
        raise file.error(
            None,
            f"has no sheet {excerpt(str(choice))}.{suggestion(word, titles)} "
            f"Give --sheet a number from 1, or one of: {listed(titles)}.",
        )
    return by_word[word]


def _rows(file: InputFile, sheet: Any) -> Iterator[Row]:
    """A cell that is merged downwards, as a parent beside its children is, counts in each row."""
    # Read-only sheets do not report merges, nor formulas whose values were never stored.
    with sheet._get_source() as member:
        xml = member.read()
    if formula := _UNCOMPUTED.search(xml):
        raise file.error(
            None,
            f"the formula in {formula[1].decode()} has no stored value. "
            "Open the workbook in a spreadsheet and save it.",
        )
    ranges = (range_boundaries(match[1].decode()) for match in _MERGED.finditer(xml))
    merges: dict[int, list[tuple[int, int]]] = {}
    for left, top, _, bottom in ranges:
        merges.setdefault(top, []).append((left - 1, bottom))
    carried: dict[int, tuple[str, int]] = {}
    for number, cells in _plain_rows(file, sheet):
        carried = {column: held for column, held in carried.items() if number <= held[1]}
        for column, (text, _) in carried.items():
            cells += [""] * (column + 1 - len(cells))
            cells[column] = text
        for column, bottom in merges.get(number, ()):
            if column < len(cells):
                carried[column] = cells[column], bottom
        yield number, cells


def _plain_rows(file: InputFile, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut rows off
    seen = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        seen += len(row)
        if number > limits.SHEET_ROWS or seen > limits.SHEET_CELLS:
            raise file.error(
                number,
                f"the sheet passes the limit of {limits.SHEET_ROWS:,} rows or "
                f"{limits.SHEET_CELLS:,} cells. Save it as CSV.",
            )
        cells = ["" if cell.value is None else _shown(cell) for cell in row]
        if any(cells):
            yield number, cells


def _shown(cell: Any) -> str:
    """As the spreadsheet shows it: 7 and not 7.0, and 007 where the format pads with zeros."""
    match cell.value:
        case bool(value):
            return str(value).upper()
        case int(value) | float(value) if value == int(value):
            is_padded = not cell.number_format.strip("0")
            return str(int(value)).zfill(len(cell.number_format) if is_padded else 0)
        case datetime.datetime() as value:
            return str(value).removesuffix(" 00:00:00")
    return unescape(str(cell.value)).strip()
