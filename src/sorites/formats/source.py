"""A file's content. This is the one place where bytes become text."""

import codecs
import io
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from sorites.base.errors import InputError, suggestion
from sorites.formats import limits

# UTF-32 comes first, since its little-endian mark starts with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
_SIGNATURES = {
    b"\x1f\x8b": "is compressed with gzip. Unpack it first.",
    b"BZh91AY": "is compressed with bzip2. Unpack it first.",
    b"\xfd7zXZ": "is compressed with xz. Unpack it first.",
    b"PK\x03\x04": "is a zip archive. Unpack it, or if it is a workbook, use --format xlsx.",
    b"\xd0\xcf\x11\xe0": "is an old or encrypted Office file. Save it as plain .xlsx or CSV.",
    b"%PDF-": "is a PDF. Give the hierarchy as text or as a table.",
    b"{\\rtf": "is rich text. Save it as plain text.",
    b"version https://git-lfs": "is a Git LFS pointer, not the data. Run: git lfs pull",
}
_DECLARED = re.compile(rb"""<\?xml[^>]{0,100}encoding\s*=\s*["']([\w.-]+)""")
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")
# Database exports write NUL for an empty text, or to fill a cell.
_PADDING = re.compile(rb"(?<!\0)\0++(?=[\t|,;\n]|\Z)")
_CHUNK = 1 << 20


@dataclass(eq=False)
class Source:
    name: str
    content: bytes
    notices: list[str] = field(default_factory=list)
    """What the user should know of how this source was read. Readers add to it."""

    @classmethod
    def open(cls, path: Path) -> "Source":
        try:
            status = path.stat()
            if stat.S_ISDIR(status.st_mode):
                raise InputError.at(path, None, "is a folder. Name a file in it.")
            if stat.S_ISCHR(status.st_mode) or stat.S_ISBLK(status.st_mode):
                raise InputError.at(path, None, "is a device. Name a file.")
            _check_size(str(path), status.st_size)
            with path.open("rb") as file:
                is_pipe = stat.S_ISFIFO(status.st_mode)
                content = file.read(limits.FILE_BYTES + 1 if is_pipe else -1)
        except FileNotFoundError:
            hint = _similar_file(path) or " Check the path."
            if re.match(r"(https?|ftp):", str(path)):
                hint = " Nothing is fetched. Download it first."
            raise InputError.at(path, None, f"there is no such file.{hint}") from None
        except InputError:
            raise
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError.at(path, None, f"cannot be read ({cause}). Check the path.") from None
        _check_size(str(path), len(content))
        if not content:
            raise InputError.at(path, None, "is empty. It needs at least one line such as A -> B.")
        return cls(str(path), content)

    @classmethod
    def of_text(cls, text: str) -> "Source":
        try:
            return cls("the text", text.encode())
        except UnicodeEncodeError as error:
            line = text.count("\n", 0, error.start) + 1
            raise InputError.at("the text", line, "is not valid Unicode. Retype it.") from None

    def error(self, line: int | None, message: str) -> InputError:
        return InputError.at(self.name, line, message)

    @cached_property
    def data(self) -> bytes:
        """The text as valid UTF-8, with no byte order mark and with "\\n" ending its lines."""
        # The raw bytes are let go, so that a big file is not held twice.
        data, self.content = self._as_utf8(), b""
        if codecs.BOM_UTF8[:1] in data:  # looking for one byte is far quicker than for three
            # Files that were joined together have a mark at each seam.
            data = data.removeprefix(codecs.BOM_UTF8).removeprefix(codecs.BOM_UTF8)
            data = data.replace(b"\n" + codecs.BOM_UTF8, b"\n")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if data.endswith((b"\x1a", b"\x1a\n")):  # how DOS programs end a file
            data = data[: data.rindex(b"\x1a")]
        if b"\0" in data:
            size, data = len(data), _PADDING.sub(b"", data)
            if b"\0" in data or len(data) * 2 < size:
                raise self._not_text()
        _check_size(self.name, len(data))
        return data

    @property
    def text(self) -> str:
        return self.data.decode()

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line that is neither blank nor a `#` comment, stripped, with its number."""
        for number, raw in enumerate(io.BytesIO(self.data), 1):
            line = raw.decode().strip()
            if line and line[0] != "#":
                yield number, line

    def head(self, size: int) -> str:
        """The whole lines within the first `size` bytes, or failing that a part of one."""
        data = self.data
        end = len(data) if len(data) <= size else data.rfind(b"\n", 0, size) + 1
        return data[: end or size].decode(errors="ignore")

    def _as_utf8(self) -> bytes:
        content = self.content
        for signature, message in _SIGNATURES.items():
            if content.startswith(signature):
                raise self.error(None, message)
        marked = (name for mark, name in _MARKS.items() if content.startswith(mark))
        if encoding := next(marked, None) or _wide_encoding(content[:4096]):
            return self._recoded(encoding)
        fault = _first_fault(content)
        if fault is None:
            return content
        if b"\0" in content or _CONTROL.search(content):
            raise self._not_text()
        if declared := _DECLARED.match(content):
            return self._recoded(declared[1].decode())
        # Guessing would garble the part that is UTF-8, and split names that are spelt both ways.
        if not content.decode(errors="ignore").isascii():
            raise self._undecodable("UTF-8", content.count(b"\n", 0, fault) + 1)
        recoded = self._recoded("Windows-1252")
        self.notices.append(
            "The file is not UTF-8, and was read as Windows-1252. "
            "If names look wrong, save it as UTF-8."
        )
        return recoded

    def _recoded(self, encoding: str) -> bytes:
        try:
            return self.content.decode(encoding).encode()
        except UnicodeDecodeError as error:
            raise self._undecodable(encoding, self.content.count(10, 0, error.start) + 1) from None
        except (LookupError, UnicodeError):
            raise self._undecodable(encoding, 1) from None

    def _undecodable(self, encoding: str, line: int) -> InputError:
        return self.error(line, f"has bytes that are not {encoding}. Save the file as UTF-8.")

    def _not_text(self) -> InputError:
        return self.error(None, "holds binary data, not text. Export it as UTF-8 text or CSV.")


def _check_size(name: str, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise InputError.at(
            name, None, f"is over the limit of {limits.FILE_BYTES:,} bytes. Use a part of it."
        )


def _similar_file(path: Path) -> str:
    try:
        return suggestion(path.name, (entry.name for entry in path.parent.iterdir()))
    except OSError:
        return ""


def _wide_encoding(start: bytes) -> str | None:
    """UTF-16 or UTF-32 with no mark shows by where the zeros of its ASCII characters fall."""
    if b"\0" not in start:
        return None
    if not any(start[3::4]) and start[2::4].count(0) * 2 > len(start[2::4]) and any(start[::4]):
        return "UTF-32-LE"
    if not any(start[::4]) and start[1::4].count(0) * 2 > len(start[1::4]):
        return "UTF-32-BE"
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) * 40 < len(start) or min(even, odd) * 2 > max(even, odd):
        return None
    encoding = "UTF-16-LE" if odd > even else "UTF-16-BE"
    has_its_line_ends = b"\n" not in start or any(end.encode(encoding) in start for end in "\r\n")
    return encoding if has_its_line_ends else None


def _first_fault(content: bytes) -> int | None:
    """Where the bytes stop being UTF-8. A chunk at a time, since the text may be huge."""
    if content.isascii():
        return None
    start = 0
    while start < len(content):
        end = start + _CHUNK
        try:
            start += codecs.utf_8_decode(content[start:end], "strict", end >= len(content))[1]
        except UnicodeDecodeError as error:
            return start + error.start
    return None
