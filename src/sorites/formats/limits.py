"""What no reader goes past. docs/formats.md states each of these."""

FILE_BYTES = 1_000_000_000
"""Also keeps every offset into a file within 32 bits."""

NESTING = 500
"""Of JSON values, XML elements and RDF triple terms."""

SUBGRAPH_NESTING = 100
PATH_LEVELS = 100

DOT_EDGES = 5_000_000
"""Edges between groups, `{a b} -> {c d}`, grow with the square of the text."""

ENTITY_CHARACTERS = 1_000
EXPANSION_FLOOR = 10_000_000
"""A file may always grow to this many bytes when its entities or its archive are expanded."""
ENTITY_GROWTH = 10
ARCHIVE_GROWTH = 100

SHEET_ROWS = 1_048_576
SHEET_CELLS = 20_000_000

SCANNED_BYTES = 3_000_000
"""Not a limit on input: from this size on, the compiled scanner repays the time to load it."""
