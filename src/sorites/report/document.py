"""What a report is made of. All text here is plain: each output format escapes it itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["good", "mixed", "bad", "open"]

# Each tone has a sign, so that nothing rests on colour.
SIGNS: dict[Tone, str] = {"good": "✓", "mixed": "◐", "bad": "✗", "open": "?"}


@dataclass(frozen=True)
class Entry:
    """A cell of a table."""

    text: str
    note: str = ""
    """A smaller second line, such as an interval."""
    shade: float | None = None
    """From 0 to 1, in a heat map."""
    tone: Tone | None = None
    quiet: bool = False
    """Set back from our own results: a published figure, a baseline or a gap."""


@dataclass(frozen=True)
class Heading:
    """A row that opens a group of rows."""

    text: str
    note: str = ""


Cells = Sequence[Entry | str]


@dataclass(frozen=True)
class Table:
    name: str
    """The table's id in the page, and its file in tables/."""
    caption: str
    columns: Sequence[str]
    rows: Sequence[Cells | Heading]
    groups: Sequence[tuple[str, int]] = ()
    """A header above the columns: each text with the number of columns that it spans."""
    words: Sequence[int] = (0,)
    """The columns that hold words. The others hold numbers."""
    prose: bool = False
    """Whether it holds sentences, so that a narrow screen shows each row as a card."""
    note: str = ""


@dataclass(frozen=True)
class Picture:
    name: str
    """The picture's id in the page, and its file in figures/."""
    caption: str
    svg: bytes = b""
    pdf: bytes = b""
    error: str = ""
    """Why it could not be drawn."""


@dataclass(frozen=True)
class Pictures:
    items: Sequence[Picture]
    wide: bool = False


@dataclass(frozen=True)
class Notice:
    """Something that changes how the results must be read."""

    title: str
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Transcript:
    title: str
    facets: Mapping[str, str]
    """Its value for each filter."""
    parts: Sequence[tuple[str, str]]
    """Titled texts, which keep their line breaks."""


@dataclass(frozen=True)
class Transcripts:
    """A page holds at most one of these."""

    choices: Mapping[str, Sequence[str]]
    """The values of each filter, whose name is one plain word."""
    items: Sequence[Transcript]


Block = str | Table | Pictures | Notice | Bullets | Transcripts


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    lead: str
    sections: Sequence[Section]
    """Those without blocks are left out."""
    notices: Sequence[Notice] = ()


def as_entry(cell: Entry | str) -> Entry:
    return Entry(cell) if isinstance(cell, str) else cell
