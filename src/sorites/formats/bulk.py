"""Big files with two names a line, read by the compiled scanner a piece at a time."""

import secrets
from collections.abc import Callable, Iterator

import numpy as np

from sorites.base.ragged import Ints
from sorites.formats import scanning
from sorites.formats.names import PackedNames
from sorites.formats.reading import Pair, Reading

PlainParser = Callable[[int, bytes], Pair | None]
"""From a line's number and its bytes to its premise, if it has one."""

PIECE_BYTES = 1 << 19


def read_formulas(data: bytes, parse: PlainParser) -> Reading:
    return read_cells(data, parse, separator=chr(scanning.ARROW))


def read_cells(
    data: bytes,
    parse: PlainParser,
    *,
    separator: str,
    first_line: int = 1,
    heading: str = "",
    swapped: bool = False,
) -> Reading:
    """Lines before `first_line`, and those that start with `heading`, always go to `parse`.

    `swapped` says that `parse` gives the second cell first, and that the scanner should too.
    """
    numbering = _Numbering(len(data))
    first_cell = np.frombuffer(heading.encode(), np.uint8)
    parts: list[Ints] = [np.empty(0, np.int32)]
    line = 1
    for piece in _pieces(data):
        codes = np.frombuffer(piece, np.uint8)
        spans = np.empty((np.count_nonzero(codes == ord("\n")), 4), np.int32)
        scanning.split_lines(codes, ord(separator), first_cell, spans)
        start = 0
        for index in range(min(first_line - line, len(spans))):
            end = piece.index(b"\n", start)
            spans[index, :3] = scanning.AWKWARD, start, end
            start = end + 1
        if swapped:
            is_plain = spans[:, 0] >= 0
            spans[is_plain] = spans[is_plain][:, [2, 3, 0, 1]]
        text = piece + _parse_awkward(piece, spans, line, parse)
        line += len(spans)
        if spans[:, 0].min() < 0:
            spans = spans[spans[:, 0] >= 0]
        parts.append(numbering.numbers(text, spans.reshape(-1, 2)))
    return Reading(numbering.names(), np.concatenate(parts).reshape(-1, 2))


def _pieces(data: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + PIECE_BYTES) + 1 or len(data)
        piece = data[start:end]
        yield piece if piece.endswith(b"\n") else piece + b"\n"
        start = end


def _parse_awkward(piece: bytes, spans: Ints, line: int, parse: PlainParser) -> bytes:
    """The names on the awkward lines, to go after the piece. Their spans are made to say so."""
    indices = np.flatnonzero(spans[:, 0] == scanning.AWKWARD)
    names, kept = [], []
    for index, (start, end) in zip(indices.tolist(), spans[indices, 1:3].tolist(), strict=True):
        if pair := parse(line + index, piece[start:end]):
            names += [name.encode() for name in pair]
            kept.append(index)
    bounds = np.cumsum([len(piece), *map(len, names)])
    spans[kept] = np.column_stack([bounds[:-1], bounds[1:]]).reshape(-1, 4)
    return b"".join(names)


class _Numbering:
    def __init__(self, most_bytes: int) -> None:
        # Pages that are never written take no memory.
        self._block = np.empty(most_bytes + 1, np.uint8)
        self._offsets = np.zeros(1, np.int32)
        self._table = np.zeros(1, np.uint64)
        self._count = 0
        # The numbers do not depend on the salt. It keeps any file from being slow every time.
        self._salt = secrets.randbits(62)

    def numbers(self, text: bytes, spans: Ints) -> Ints:
        self._reserve(self._count + len(spans))
        numbers, self._count = scanning.number_names(
            np.frombuffer(text, np.uint8),
            spans,
            self._salt,
            self._table,
            self._block,
            self._offsets,
            self._count,
        )
        return numbers

    def names(self) -> PackedNames:
        offsets = self._offsets[: self._count + 1].copy()
        self._table = self._table[:0].copy()  # freed before the block is copied
        return PackedNames(self._block[: offsets[-1]].tobytes(), offsets)

    def _reserve(self, count: int) -> None:
        """Keep the table at most two thirds full."""
        if count * 3 >= len(self._table) * 2:
            larger = np.zeros(1 << (count * 3 // 2).bit_length(), np.uint64)
            scanning.rehash(self._table, larger)
            offsets = np.empty(len(larger), np.int32)
            offsets[: self._count + 1] = self._offsets[: self._count + 1]
            self._table, self._offsets = larger, offsets
