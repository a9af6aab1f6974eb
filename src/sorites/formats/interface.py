"""What every reader is given, and what it gives back."""

import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from sorites.base.arrays import Ints
from sorites.base.decoding import as_utf8, check_size, read_bytes
from sorites.base.errors import InputError, counted, excerpt
from sorites.logic.syntax import DEFAULT_LOGIC
from sorites.settings import Reading

_SIGNATURES = {
    b"BZh91AY": "is compressed with bzip2. Unpack it first.",
    b"\xfd7zXZ": "is compressed with xz. Unpack it first.",
    b"PK\x03\x04": "is a zip archive. Unpack it, or if it is a workbook, use --format xlsx.",
    b"\xd0\xcf\x11\xe0": "is an old or encrypted Office file. Save it as plain .xlsx or CSV.",
    b"%PDF-": "is a PDF. Give the hierarchy as text or as a table.",
    b"{\\rtf": "is rich text. Save it as plain text.",
    b"version https://git-lfs": "is a Git LFS pointer, not the data. Run: git lfs pull",
}
# Database exports write NUL for an empty text, or to fill a cell.
_PADDING = re.compile(rb"(?<!\0)\0++(?=[\t|,;\n]|\Z)")

NamePair = tuple[str, str]


@dataclass(eq=False)
class InputFile:
    """A file's content, and how the user asks to read it. Python objects get one with none."""

    name: str
    content: bytes = b""
    options: Reading = field(default_factory=Reading)
    notices: list[str] = field(default_factory=list)
    """What the user should know of how it was read. Readers add to it."""
    has_lines: bool = True
    """False for text that sorites wrote out, whose line numbers would mislead."""

    @classmethod
    def open(cls, path: Path) -> "InputFile":
        if not (content := read_bytes(path)):
            raise InputError.at(path, None, "is empty. It needs at least one line such as A -> B.")
        return cls(str(path), content)

    def error(self, message: str, line: int | None = None) -> InputError:
        return InputError.at(self.name, line if self.has_lines else None, message)

    def refuse_options(self, content: str, but: tuple[str, ...] = ()) -> None:
        """Of the options that only some formats take, one that would be ignored is an error."""
        for option in ("child", "parent", "relation", "sheet"):
            if option not in but and getattr(self.options, option) not in (None, ()):
                raise self.error(f"--{option} does not apply to {content}. Leave it out.")

    @property
    def chooses_links(self) -> bool:
        """Whether the options ask for a table with a child and a parent in each row."""
        given = self.options.child, self.options.parent, self.options.relation
        return self.options.format != "levels" and given != (None, None, ())

    def report(self, found: int | Collection[str], noun: str, notice: str, **fields: Any) -> None:
        """A notice if anything was found, with the count for `{}` and an example for `{first}`."""
        if not isinstance(found, int):
            fields["first"] = excerpt(next(iter(found), ""))
            found = len(found)
        if found:
            self.notices.append(notice.format(counted(found, noun), **fields))

    @cached_property
    def data(self) -> bytes:
        """The text as valid UTF-8, with no byte order mark and with "\\n" ending its lines."""
        for signature, message in _SIGNATURES.items():
            if self.content.startswith(signature):
                raise self.error(message)
        data, encoding = as_utf8(self.name, self.content)
        self.content = b""  # so that a big file is not held twice
        if not encoding.startswith("utf"):
            self.notices.append(
                f"The file is not UTF-8, and was read as {encoding.replace('cp12', 'Windows-12')}. "
                "If names look wrong, save it as UTF-8."
            )
        if data.endswith((b"\x1a", b"\x1a\n")):  # how DOS programs end a file
            data = data[: data.rindex(b"\x1a")]
        if b"\0" in data:
            size, data = len(data), _PADDING.sub(b"", data)
            if b"\0" in data or len(data) * 2 < size:
                raise self.error("holds binary data, not text. Export it as text or CSV.")
        check_size(self.name, len(data))
        return data

    @property
    def text(self) -> str:
        return self.data.decode()

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line that is neither blank nor a `#` comment, stripped, with its number."""
        for number, encoded in enumerate(io.BytesIO(self.data), 1):
            line = encoded.decode().strip()
            if line and line[0] != "#":
                yield number, line

    def head(self, size: int = 1 << 16) -> str:
        """The whole lines within the first `size` bytes, or failing that a part of one."""
        data = self.data
        end = len(data) if len(data) <= size else data.rfind(b"\n", 0, size) + 1
        return data[: end or size].decode(errors="ignore")


@dataclass(frozen=True, eq=False)
class PackedNames(Sequence[str]):
    """Names in one block of UTF-8, since a million Python strings would take 100 MB."""

    block: bytes
    starts: Ints
    stops: Ints

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(take(self, np.arange(len(self))[index]))
        return self.block[self.starts[index] : self.stops[index]].decode()

    def __iter__(self) -> Iterator[str]:
        spans = zip(self.starts.data, self.stops.data, strict=True)
        return (self.block[start:stop].decode() for start, stop in spans)

    def __eq__(self, other: object) -> bool:
        """Equal to a list of the same names, which is what a smaller file gives."""
        return isinstance(other, list | PackedNames) and list(self) == list(other)


def take(names: Sequence[str], numbers: Ints) -> Sequence[str]:
    if isinstance(names, PackedNames):
        return PackedNames(names.block, names.starts[numbers], names.stops[numbers])
    return [names[number] for number in numbers.tolist()]


@dataclass(frozen=True, eq=False)
class RawPremises:
    """Premises as the file states them, repeats and self-loops included."""

    names: Sequence[str]
    rows: Ints
    labels: Mapping[str, str] = field(default_factory=dict)
    logic: str = DEFAULT_LOGIC
    are_formulas: bool = False
    """A formula states its own direction, which a row of a table or an edge does not."""

    @classmethod
    def of(
        cls, pairs: Iterable[NamePair], labels: Mapping[str, str] | None = None
    ) -> "RawPremises":
        """`labels` may be filled while `pairs` is consumed."""
        numbers: dict[str, int] = {}
        flat = (numbers.setdefault(name, len(numbers)) for pair in pairs for name in pair)
        rows = np.fromiter(flat, np.int32).reshape(-1, 2)
        return cls(list(numbers), rows, {} if labels is None else labels)


def listed(names: Iterable[str], most: int = 12) -> str:
    shown = [excerpt(name) for name in islice(names, most + 1)]
    return ", ".join(shown[:most]) + (", …" if len(shown) > most else "")


def tally(counts: Counter[str], most: int = 6) -> str:
    shown = [f"{excerpt(name)} ({count:,})" for name, count in counts.most_common(most)]
    return ", ".join(shown) + (", …" if len(counts) > most else "")


def named_pairs(names: Sequence[str], rows: Ints) -> Iterator[NamePair]:
    """Each row as names. Writers pass the names already quoted, so that each is quoted once."""
    return ((names[a], names[b]) for a, b in zip(*rows.T.tolist(), strict=True))
