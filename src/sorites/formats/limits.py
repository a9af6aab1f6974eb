"""What no reader goes past. docs/formats.md states each of these."""

FILE_BYTES = 1_000_000_000
"""Also keeps every offset into a file within 32 bits."""

NESTING = 500
"""Of JSON values, XML elements and RDF triple terms."""

SUBGRAPH_NESTING = 100
PATH_LEVELS = 100

DOT_EDGES = 1_000_000
"""Or one a character, if that is more: `{a b} -> {c d}` grows with the square of its text."""

ENTITY_CHARACTERS = 1_000

# How many times its own size a file may become, when what it abbreviates is written out.
ENTITY_GROWTH = 10
PATH_GROWTH = 20
IRI_GROWTH = 100
ARCHIVE_GROWTH = 100
EXPANSION_FLOOR = 10_000_000
"""A file of any size may grow to this many bytes."""

SHEET_ROWS = 1_048_576
SHEET_CELLS = 20_000_000

SCANNED_BYTES = 3_000_000
"""Not a limit on input: from this size on, the compiled scanner repays the time to load it."""


def room(size: int, growth: int) -> int:
    return max(EXPANSION_FLOOR, growth * size)
