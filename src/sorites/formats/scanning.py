"""Compiled kernels that find and number the names in a big file.

They take only lines whose meaning is beyond doubt, and mark the rest for the plain parser.
"""

import numpy as np

from sorites.base.jit import kernel
from sorites.base.ragged import Ints
from sorites.formats.spans import copy, equal, hashed

ARROW = 0
"""In place of a separator: the names stand on both sides of an arrow."""
AWKWARD, BLANK = -1, -2

_NEWLINE, _SPACE, _QUOTE, _HASH, _PERCENT, _COMMA, _DASH = b'\n "#%,-'
_SEMICOLON, _LESS, _EQUALS, _GREATER, _BACKSLASH = b";<=>\\"
_LOW_HALF = np.uint64(0xFFFFFFFF)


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


@kernel()
def gather(block: Ints, offsets: Ints, numbers: Ints) -> tuple[Ints, Ints]:
    """The block and offsets of the chosen names alone."""
    starts = np.zeros(len(numbers) + 1, np.int32)
    for index, number in enumerate(numbers):
        starts[index + 1] = starts[index] + offsets[number + 1] - offsets[number]
    chosen = np.empty(starts[-1], np.uint8)
    for index, number in enumerate(numbers):
        for at in range(starts[index + 1] - starts[index]):
            chosen[starts[index] + at] = block[offsets[number] + at]
    return chosen, starts
