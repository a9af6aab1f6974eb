"""The compiled scanner, which reads big files with two names a line.

Its kernels take only lines whose meaning is beyond doubt, and leave the rest to the plain parser.
"""

import secrets
from collections.abc import Callable

import numpy as np

from sorites.base.arrays import Ints
from sorites.base.jit import kernel
from sorites.formats.interface import NamePair, PackedNames, RawPremises

_ARROW = 0
_AWKWARD = -1
_NEWLINE, _SPACE, _QUOTE, _HASH, _PERCENT, _COMMA, _DASH = b'\n "#%,-'
_SEMICOLON, _LESS, _EQUALS, _GREATER, _BACKSLASH, _SLASH = b";<=>\\/"
_BYTE, _HALF, _LOW_HALF = np.uint64(8), np.uint64(32), np.uint64(0xFFFFFFFF)
_BATCH = 256


def scan(
    data: bytes,
    parse: Callable[[int, str], NamePair | None],
    separator: str = chr(_ARROW),
    first_line: int = 1,
    heading: str = "",
    swapped: bool = False,
) -> RawPremises:
    """The names on both sides of an arrow or of `separator`, with the second first if `swapped`.

    `parse` is given the other lines with their numbers, and always those before `first_line` and
    those that start with `heading`.
    """
    data = data if data.endswith(b"\n") else data + b"\n"
    spans = np.empty((np.count_nonzero(_codes(data) == _NEWLINE), 4), np.int32)
    _split_lines(_codes(data), ord(separator), _codes(heading.encode()), first_line, spans)
    is_kept = spans[:, 0] != _AWKWARD
    awkward = np.flatnonzero(~is_kept)
    bounds = spans[awkward, 1:3]
    spans = spans[:, [2, 3, 0, 1]] if swapped else spans
    extra = bytearray()  # the names on the awkward lines, which go after the file's own bytes
    for line, start, end in zip(awkward.data, bounds[:, 0].data, bounds[:, 1].data, strict=True):
        if pair := parse(line + 1, data[start:end].decode()):
            first, second = (name.encode() for name in pair)
            middle = (at := len(data) + len(extra)) + len(first)
            spans[line], is_kept[line] = (at, middle, middle, middle + len(second)), True
            extra += first + second
    spans = np.ascontiguousarray(spans if is_kept.all() else spans[is_kept]).reshape(-1, 2)
    # The numbers do not depend on the salt. It keeps any file from being slow every time.
    text, salt = _codes(data + extra if extra else data), secrets.randbits(62)
    numbers, block, offsets = _number_names(text, spans, salt)
    names = PackedNames(block.tobytes(), offsets[:-1].copy(), offsets[1:].copy())
    return RawPremises(names, numbers.reshape(-1, 2))


def _codes(data: bytes) -> Ints:
    return np.frombuffer(data, np.uint8)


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
    if separator != _ARROW:
        return 1 if text[at] == separator else 0
    if text[at] in (_DASH, _EQUALS):
        return 2 if text[at + 1] == _GREATER else 0
    return 3 if text[at] == 0xE2 and text[at + 1] == 0x86 and text[at + 2] == 0x92 else 0


@kernel()
def _split_lines(text: Ints, separator: int, heading: Ints, first_line: int, spans: Ints) -> None:
    """Fill a row of `spans` for each line: the start and end of both names.

    Other lines get (_AWKWARD, start, end). `text` ends in a newline, which stops every
    loop here. A line that starts with `heading` may be a repeated header, and so is awkward.
    """
    stops = np.zeros(256, np.bool_)
    stops[:_SPACE] = stops[_QUOTE] = stops[separator] = True
    if separator == _ARROW:
        stops[_DASH] = stops[_EQUALS] = stops[0xE2] = True
        stops[_HASH] = stops[_PERCENT] = stops[_SLASH] = True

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
                    may_comment = byte in (_HASH, _PERCENT, _SLASH)
                    if may_comment and (at == start or not _SPACE < text[at - 1] < 0x80):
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
                if is_plain and separator == _ARROW:
                    is_plain = text[at - 1] not in (_DASH, _EQUALS, _LESS)
                    is_plain &= text[at + size] != _GREATER
                if end - start == len(heading):
                    is_plain &= not _equal(text, start, heading, 0, len(heading))
                at += size
            else:
                is_plain &= text[at] == _NEWLINE
                is_plain &= separator != _ARROW or text[last] not in (_COMMA, _SEMICOLON)
            if not is_plain:
                break
            spans[line, 2 * side], spans[line, 2 * side + 1] = start, end

        while text[at] != _NEWLINE:
            at += 1
        if not is_plain or line + 1 < first_line:
            spans[line, 0], spans[line, 1], spans[line, 2] = _AWKWARD, line_start, at
        at += 1


@kernel()
def _number_names(text: Ints, spans: Ints, salt: int) -> tuple[Ints, Ints, Ints]:
    """The number of the name in each span; and the distinct names, with where each one starts.

    A slot of the table holds a name's hash in its high half and its number + 1 in its low half.
    """
    table = np.zeros(len(spans) * 5 // 4 + 1, np.uint64)
    block = np.empty(len(text), np.uint8)  # pages that are never written take no memory
    numbers, offsets = np.empty(len(spans), np.int32), np.zeros(len(spans) + 1, np.int32)
    hashes, places, count = np.empty(_BATCH, np.uint64), np.empty(_BATCH, np.int64), 0
    for first in range(0, len(spans), _BATCH):
        batch, found = spans[first : first + _BATCH], numbers[first : first + _BATCH]
        for index, (start, end) in enumerate(batch):
            hashes[index] = _hashed(text, start, end, salt)
            places[index] = hashes[index] * np.uint64(len(table)) >> _HALF
        # These loads do not depend on each other, so their cache misses overlap. What they
        # store is overwritten; it only keeps the compiler from dropping them.
        for index in range(len(batch)):
            found[index] = table[places[index]] & _LOW_HALF
        for index in range(len(batch)):
            found[index] = offsets[max(found[index] - 1, 0)]
        for index in range(len(batch)):
            found[index] = block[found[index]]

        for index, (start, end) in enumerate(batch):
            place, stored, size = places[index], offsets[count], end - start
            while table[place]:
                number = int(np.int64(table[place] & _LOW_HALF)) - 1
                if table[place] >> _HALF == hashes[index]:
                    at = offsets[number]
                    if offsets[number + 1] - at == size and _equal(text, start, block, at, size):
                        break
                place = place + 1 if place + 1 < len(table) else 0
            else:
                for step in range(size):
                    block[np.uint64(stored + step)] = text[np.uint64(start + step)]
                number, count = count, count + 1
                offsets[count] = stored + size
                table[place] = hashes[index] << _HALF | np.uint64(count)
            found[index] = number
    return numbers, block[: offsets[count]], offsets[: count + 1]


@kernel(inline="always")
def _hashed(text: Ints, start: int, end: int, salt: int) -> np.uint64:
    """32 bits. Unsigned indices need no test for wrapping round, so eight bytes load as one."""
    value = np.uint64(salt)
    for at in range(start, end, 8):
        word, base = np.uint64(0), np.uint64(max(start, min(at, end - 8)))
        if end - start >= 8:
            for step in range(8):
                word |= np.uint64(text[base + np.uint64(step)]) << np.uint64(8 * step)
        else:
            for step in range(start, end):
                word = word << _BYTE | np.uint64(text[step])
        value = (value ^ word) * np.uint64(0x9E3779B97F4A7C15)
        value ^= value >> _HALF
    return (value + np.uint64(end - start)) * np.uint64(0x9E3779B97F4A7C15) >> _HALF


@kernel(inline="always")
def _equal(text: Ints, start: int, other: Ints, at: int, size: int) -> bool:
    changed = 0
    for step in range(size):
        changed |= text[np.uint64(start + step)] ^ other[np.uint64(at + step)]
    return changed == 0
