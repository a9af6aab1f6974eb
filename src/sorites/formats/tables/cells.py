"""Names in cells. One that a spreadsheet would run or a reader would trim is a JSON string."""

import json

from sorites.logic.implication.syntax import json_string

_ERRORS = frozenset({"#N/A", "#REF!", "#VALUE!", "#NAME?", "#ERROR!"})
NULLS = _ERRORS | {"NULL", "null", "\\N", "None", "none", "nan", "NaN", "N/A", "n/a", "-"}
"""What databases, spreadsheets and people write for "no parent"."""
NO_PARENT = NULLS | {"0", "-1", "NA", "root", "ROOT", "#"}
"""These may mean it too, but are as likely to be a name."""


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
