"""What a cell means: a name, a list of names, a mark for "none", or an id written as a float.

A name that a spreadsheet would run or a reader would trim is written as a JSON string.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import chain

import numpy as np

from sorites.base.errors import counted, excerpt
from sorites.formats.interface import InputFile, RawPremises
from sorites.formats.packed_names import take
from sorites.logic.implication.syntax import json_string

_ERRORS = frozenset({"#N/A", "#REF!", "#VALUE!", "#NAME?", "#ERROR!"})
NULLS = _ERRORS | {"NULL", "null", "\\N", "None", "none", "nan", "NaN", "N/A", "n/a", "-"}
"""What databases, spreadsheets and people write for "no parent"."""
NO_PARENT = NULLS | {"0", "-1", "NA", "root", "ROOT", "#"}
"""These may mean it too, but are as likely to be a name."""

_SEPARATORS = "|\t;\n,"
_SEPARATOR = re.compile(f"[{_SEPARATORS}]")
_ITEM = r"""\s*+(?:'[^'\\]*+'|"[^"\\]*+"|\d++)\s*+"""
_BRACKETED = re.compile(rf"\[(?:{_ITEM}(?:,{_ITEM})*+)?\]")
_IRI = re.compile(r"\w+://\S+|[A-Za-z]+:\d+")

Known = Callable[[set[str]], set[str]]


def escape(name: str) -> str:
    return json_string(name) if _is_awkward(name) else name


def unescape(cell: str) -> str:
    """Only a cell that `escape` could have written is decoded: `"Jaws"` keeps its quotes."""
    name = _decoded(cell)
    return name if name is not None and _is_awkward(name) else cell


def _is_awkward(name: str) -> bool:
    if name.startswith(("=", "+", "-", "@", "#", ":-")):
        return True
    if not name or name != name.strip() or not name.isprintable():
        return True
    return unescape(name) != name


def _decoded(cell: str) -> str | None:
    if not cell.startswith('"'):
        return None
    try:
        name: str = json.loads(cell)
        name.encode()
    except ValueError:
        return None
    # Each level of escaping doubles the backslashes, which keeps the recursion above shallow.
    return name if json_string(name) == cell else None


def is_suspect(name: str) -> bool:
    """Whether the name needs a row of its own to be read as itself in the parent column."""
    return name in NO_PARENT or name.endswith(("]", ".0")) or _SEPARATOR.search(name) is not None


def resolve_references(
    file: InputFile, raw: RawPremises, lone: Mapping[str, int], *, plural: bool, keyed: bool
) -> RawPremises:
    """Expand the second column of `raw`, where its cell is the name of no row.

    `lone` has the line of each name whose other cell was empty. `plural` says that the heading
    announces lists, and `keyed` that the first column identifies the rows.
    """
    has_row = np.zeros(len(raw.names), bool)
    has_row[raw.rows[:, 0]] = True
    numbers = np.flatnonzero(~has_row)
    unused = dict(lone)
    cells = {
        name: number
        for number, name in zip(map(int, numbers), take(raw.names, numbers), strict=True)
        if unused.pop(name, None) is None and (is_suspect(name) or (plural and " " in name))
    }

    def known(words: set[str]) -> set[str]:
        """Those that are names. A set of all the names would double the memory."""
        return words.intersection(chain(raw.names, lone)) - cells.keys() if words else words

    meanings = (
        _floats(file, cells, known)
        | _lists(file, cells, known, plural)
        | _marks(file, cells, keyed)
    )
    if meanings:
        raw = _expanded(raw, {cells[cell]: names for cell, names in meanings.items()})
    if unused:
        _report_unused(file, raw, unused)
    return raw


def resolve_marks(file: InputFile, raw: RawPremises, stated: set[str]) -> RawPremises:
    """As `resolve_references`, for JSON, which has lists and a null of its own."""
    cells = {name: number for number, name in enumerate(raw.names) if name not in stated}
    meanings = _floats(file, cells, stated.intersection) | _marks(file, cells, keyed=False)
    return _expanded(raw, {cells[cell]: names for cell, names in meanings.items()})


def _marks(file: InputFile, cells: Mapping[str, int], keyed: bool) -> dict[str, list[str]]:
    empty: dict[str, list[str]] = {}
    for mark in sorted(NO_PARENT & cells.keys()):
        if keyed and mark in NULLS:
            empty[mark] = []
            notice = f"Read {excerpt(mark)} as an empty cell, since no row has that name."
        else:
            notice = f'Kept {excerpt(mark)} as a name. If it means "no parent", empty those cells.'
        file.notices.append(notice)
    return empty


def _floats(file: InputFile, cells: Mapping[str, int], known: Known) -> dict[str, list[str]]:
    """pandas writes a column of whole numbers as 1.0, 2.0 once it has an empty cell."""
    floats = {cell: [cell[:-2]] for cell in cells if re.fullmatch(r"\d+\.0", cell)}
    # In an outline, 1.0 is a heading of its own, above 1.1.
    if not known({cell[:-2] for cell in floats}) or known({f"{cell[:-1]}1" for cell in floats}):
        return {}
    cell = next(iter(floats))
    file.notices.append(f"Read references such as {cell} as the whole number {cell[:-2]}.")
    return floats


def _lists(
    file: InputFile, cells: Mapping[str, int], known: Known, plural: bool
) -> dict[str, list[str]]:
    lists = {
        cell: [_unquoted(item.strip()) for item in re.findall(_ITEM, cell)]
        for cell in cells
        if _BRACKETED.fullmatch(cell)
    }
    rest = [cell for cell in cells if cell not in lists]
    for separator in _SEPARATORS + " " * plural:
        split = {cell: _parts(cell, separator) for cell in rest if separator in cell}
        if chosen := _convincing(split, separator, known, plural):
            lists.update(chosen)
            rest = [cell for cell in rest if cell not in chosen]
            plural = False  # the heading is accounted for, and other punctuation is part of a name
    if lists:
        file.notices.append(
            f"Read {counted(len(lists), 'cell')} as several names, such as "
            f"{excerpt(next(iter(lists)))}. To keep one whole, give it a row of its own."
        )
    if whole := [cell for cell in rest if _SEPARATOR.search(cell)]:
        file.notices.append(
            f"Read {counted(len(whole), 'cell')} such as {excerpt(whole[0])} as one name. "
            'If they list several, head the column "parents".'
        )
    return lists


def _convincing(
    split: dict[str, list[str]], separator: str, known: Known, plural: bool
) -> dict[str, list[str]]:
    """Names often hold a comma, seldom a semicolon, and hardly ever a bar."""
    if (plural and separator != " ") or separator == "|":
        return split

    names = known({part for parts in split.values() for part in parts})

    def is_name(part: str) -> bool:
        return part in names or _IRI.fullmatch(part) is not None

    if separator == " ":
        return {cell: parts for cell, parts in split.items() if all(map(is_name, parts))}
    partly = {cell: parts for cell, parts in split.items() if any(map(is_name, parts))}
    if separator != ",":
        return split if partly else {}
    return partly if any(all(map(is_name, parts)) for parts in partly.values()) else {}


def _parts(cell: str, separator: str) -> list[str]:
    return [name for part in cell.split(separator) if (name := part.strip())]


def _unquoted(item: str) -> str:
    return item if item[0].isdigit() else item[1:-1]


def _expanded(raw: RawPremises, meanings: Mapping[int, Sequence[str]]) -> RawPremises:
    names = list(raw.names)
    pairs = (
        (names[first], second)
        for first, cell in zip(*raw.rows.T.tolist(), strict=True)
        for second in meanings.get(cell, (names[cell],))
    )
    return RawPremises.of(pairs, raw.labels)


def _report_unused(file: InputFile, raw: RawPremises, unused: dict[str, int]) -> None:
    for name in raw.names:
        unused.pop(name, None)
    if unused:
        name, line = next(iter(unused.items()))
        file.notices.append(
            f"Left out {counted(len(unused), 'name')} with neither parent nor child, "
            f"such as {excerpt(name)} on line {line}."
        )
