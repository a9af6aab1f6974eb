"""The compiled scanner, which reads big files with two names a line, a piece at a time.

Its kernels take only lines whose meaning is beyond doubt, and leave the rest to the plain parser.
"""

import secrets
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sorites.base.jit import kernel
from sorites.base.ragged import Ints
from sorites.formats.interface import Pair, RawPremises
from sorites.formats.packed_names import PackedNames

PlainParser = Callable[[int, bytes], Pair | None]
"""From a line's number and its bytes to its premise, if it has one."""

PIECE_BYTES = 1 << 19

ARROW = 0
"""In place of a separator: the names stand on both sides of an arrow."""
AWKWARD, BLANK = -1, -2

_NEWLINE, _SPACE, _QUOTE, _HASH, _PERCENT, _COMMA, _DASH = b'\n "#%,-'
_SEMICOLON, _LESS, _EQUALS, _GREATER, _BACKSLASH = b";<=>\\"
_LOW_HALF = np.uint64(0xFFFFFFFF)

_WORD = 8
_HALF = np.uint64(32)


def read_formulas(data: bytes, parse: PlainParser) -> RawPremises:
    return read_cells(data, parse, separator=chr(ARROW))


def read_cells(
    data: bytes,
    parse: PlainParser,
    *,
    separator: str,
    first_line: int = 1,
    heading: str = "",
    swapped: bool = False,
) -> RawPremises:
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
        split_lines(codes, ord(separator), first_cell, spans)
        start = 0
        for index in range(min(first_line - line, len(spans))):
            end = piece.index(b"\n", start)
            spans[index, :3] = AWKWARD, start, end
            start = end + 1
        if swapped:
            is_plain = spans[:, 0] >= 0
            spans[is_plain] = spans[is_plain][:, [2, 3, 0, 1]]
        text = piece + _parse_awkward(piece, spans, line, parse)
        line += len(spans)
        if spans[:, 0].min() < 0:
            spans = spans[spans[:, 0] >= 0]
        parts.append(numbering.numbers(text, spans.reshape(-1, 2)))
    return RawPremises(numbering.names(), np.concatenate(parts).reshape(-1, 2))


def _pieces(data: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + PIECE_BYTES) + 1 or len(data)
        piece = data[start:end]
        yield piece if piece.endswith(b"\n") else piece + b"\n"
        start = end


def _parse_awkward(piece: bytes, spans: Ints, line: int, parse: PlainParser) -> bytes:
    """The names on the awkward lines, to go after the piece. Their spans are made to say so."""
    indices = np.flatnonzero(spans[:, 0] == AWKWARD)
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
        numbers, self._count = number_names(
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
        return PackedNames(self._block[: offsets[-1]].tobytes(), offsets[:-1], offsets[1:])

    def _reserve(self, count: int) -> None:
        """Keep the table at most two thirds full."""
        if count * 3 >= len(self._table) * 2:
            larger = np.zeros(1 << (count * 3 // 2).bit_length(), np.uint64)
            rehash(self._table, larger)
            offsets = np.empty(len(larger), np.int32)
            offsets[: self._count + 1] = self._offsets[: self._count + 1]
            self._table, self._offsets = larger, offsets


@kernel(inline="always")
def _is_space(text: Ints, at: int) -> bool:
    """Whether `str.strip` might take the character at `at`."""
    lead = text[at]
    if lead < 0xC2:
        return lead <= _SPACE
    second = text[at + 1]
    return (
        (lead == 0xC2 and second <= 0xA0)
        or (lead == 0xE1 and second == 0x9A)
        or (lead == 0xE2 and second <= 0x81)
        or (lead == 0xE3 and second == 0x80)
    )


@kernel(inline="always")
def _separator_size(text: Ints, at: int, separator: int) -> int:
    if separator != ARROW:
        return 1 if text[at] == separator else 0
    if text[at] in (_DASH, _EQUALS):
        return 2 if text[at + 1] == _GREATER else 0
    return 3 if text[at] == 0xE2 and text[at + 1] == 0x86 and text[at + 2] == 0x92 else 0


@kernel()
def split_lines(text: Ints, separator: int, heading: Ints, spans: Ints) -> None:
    """Fill a row of `spans` for each line: the start and end of both names.

    Other lines get (AWKWARD or BLANK, start, end). `text` ends in a newline, which stops every
    loop here. A line that starts with `heading` may be a repeated header, and so is awkward.
    """
    stops = np.zeros(256, np.bool_)
    stops[:_SPACE] = stops[_QUOTE] = stops[separator] = True
    if separator == ARROW:
        stops[_DASH] = stops[_EQUALS] = stops[_HASH] = stops[0xE2] = True

    at = 0
    for line in range(len(spans)):
        line_start, is_plain = at, True
        for side in range(2):
            while text[at] == _SPACE:
                at += 1
            if text[at] == _QUOTE:
                start = at = at + 1
                while text[at] >= _SPACE and text[at] != _QUOTE and text[at] != _BACKSLASH:
                    at += 1
                end = at
                is_plain = text[at] == _QUOTE
                if is_plain:
                    at += 1
                    while text[at] == _SPACE:
                        at += 1
            else:
                start = at
                while True:
                    while not stops[text[at]]:
                        at += 1
                    byte = text[at]
                    if byte < _SPACE or byte == _QUOTE or _separator_size(text, at, separator):
                        break
                    if byte == _HASH and (at == start or not _SPACE < text[at - 1] < 0x80):
                        break
                    at += 1
                end = at
                while end > start and text[end - 1] == _SPACE:
                    end -= 1
            if not is_plain or end == start:
                is_plain = False
                break

            last = end - 1
            while text[last] & 0xC0 == 0x80:
                last -= 1
            is_plain = not (_is_space(text, start) or _is_space(text, last))
            if side == 0:
                size = _separator_size(text, at, separator)
                is_plain &= size > 0 and text[start] != _HASH and text[start] != _PERCENT
                if is_plain and separator == ARROW:
                    is_plain = text[at - 1] not in (_DASH, _EQUALS, _LESS)
                    is_plain &= text[at + size] != _GREATER
                if end - start == len(heading):
                    same = 0
                    while same < len(heading) and text[start + same] == heading[same]:
                        same += 1
                    is_plain &= same < len(heading)
                at += size
            else:
                is_plain &= text[at] == _NEWLINE
                is_plain &= separator != ARROW or text[last] not in (_COMMA, _SEMICOLON)
            if not is_plain:
                break
            spans[line, 2 * side], spans[line, 2 * side + 1] = start, end

        while text[at] != _NEWLINE:
            at += 1
        if not is_plain:
            spans[line, 0] = BLANK if at == line_start else AWKWARD
            spans[line, 1], spans[line, 2] = line_start, at
        at += 1


@kernel()
def number_names(
    text: Ints, spans: Ints, salt: int, table: Ints, block: Ints, offsets: Ints, count: int
) -> tuple[Ints, int]:
    """The number of the name in each span, adding new ones to `block`; and the new count.

    A slot of `table` holds a name's hash in its high half and its number + 1 in its low half.
    """
    hashes = np.empty(len(spans), np.uint64)
    for index in range(len(spans)):
        hashes[index] = hashed(text, spans[index, 0], spans[index, 1] - spans[index, 0], salt)

    mask = np.uint64(len(table) - 1)
    numbers = np.empty(len(spans), np.int32)
    for first in range(0, len(spans), 256):
        batch = range(first, min(first + 256, len(spans)))
        # These loads do not depend on each other, so their cache misses overlap. What they
        # store is overwritten; it only keeps the compiler from dropping them.
        for index in batch:
            slot = table[hashes[index] & mask]
            is_likely = slot >> np.uint64(32) == hashes[index]
            numbers[index] = max(np.int64(slot & _LOW_HALF) - 1, 0) * is_likely
        for index in batch:
            numbers[index] = offsets[numbers[index]]
        for index in batch:
            numbers[index] = block[numbers[index]]

        for index in batch:
            start, size = spans[index, 0], spans[index, 1] - spans[index, 0]
            place = hashes[index] & mask
            while table[place]:
                if table[place] >> np.uint64(32) == hashes[index]:
                    number = np.int64(table[place] & _LOW_HALF) - 1
                    stored = offsets[number]
                    is_as_long = offsets[number + 1] - stored == size
                    if is_as_long and equal(text, start, block, stored, size):
                        break
                place = (place + np.uint64(1)) & mask
            if not table[place]:
                stored = offsets[count]
                copy(text, start, block, stored, size)
                count += 1
                offsets[count] = stored + size
                table[place] = hashes[index] << np.uint64(32) | np.uint64(count)
            numbers[index] = np.int64(table[place] & _LOW_HALF) - 1
    return numbers, count


@kernel()
def rehash(table: Ints, larger: Ints) -> None:
    mask = np.uint64(len(larger) - 1)
    for slot in table:
        if slot:
            place = (slot >> np.uint64(32)) & mask
            while larger[place]:
                place = (place + np.uint64(1)) & mask
            larger[place] = slot


# Spans of bytes are handled eight at a time, and nothing checks bounds. The last word of a span
# overlaps the one before it, so no byte outside the span is touched.
def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(64).as_pointer())


@intrinsic
def _load(_: Any, text: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return types.uint64(text, types.int64), emit


@intrinsic
def _store(_: Any, text: Any, at: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)
        return context.get_dummy_value()

    return types.void(text, types.int64, types.uint64), emit


@kernel(inline="always")
def _mixed(value: np.uint64, word: np.uint64) -> np.uint64:
    value = (value ^ word) * np.uint64(0x9E3779B97F4A7C15)
    return value ^ (value >> _HALF)


@kernel(inline="always")
def hashed(text: Ints, start: int, size: int, salt: int) -> np.uint64:
    """32 bits."""
    value, last = _mixed(np.uint64(salt), np.uint64(size)), np.uint64(0)
    if size < _WORD:
        for at in range(size):
            last = last << np.uint64(8) | np.uint64(text[start + at])
    else:
        for at in range(0, size - _WORD, _WORD):
            value = _mixed(value, _load(text, start + at))
        last = _load(text, start + size - _WORD)
    return _mixed(_mixed(value, last), np.uint64(salt)) >> _HALF


@kernel(inline="always")
def equal(text: Ints, start: int, other: Ints, other_start: int, size: int) -> bool:
    changed = np.uint64(0)
    if size < _WORD:
        for at in range(size):
            changed |= np.uint64(text[start + at] ^ other[other_start + at])
    else:
        for step in range(0, size, _WORD):
            at = min(step, size - _WORD)
            changed |= _load(text, start + at) ^ _load(other, other_start + at)
    return changed == np.uint64(0)


@kernel(inline="always")
def copy(text: Ints, start: int, other: Ints, other_start: int, size: int) -> None:
    if size < _WORD:
        for at in range(size):
            other[other_start + at] = text[start + at]
    else:
        for step in range(0, size, _WORD):
            at = min(step, size - _WORD)
            _store(other, other_start + at, _load(text, start + at))
