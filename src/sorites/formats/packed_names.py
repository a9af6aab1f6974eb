"""Names held as one block of bytes: a million Python strings would take 100 MB."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import overload

import numpy as np

from sorites.base.ragged import Ints

_BATCH = 1 << 14


class PackedNames(Sequence[str]):
    """Name `i` is the UTF-8 in `block[offsets[i]:offsets[i + 1]]`, decoded when it is asked for."""

    def __init__(self, block: bytes, offsets: Ints) -> None:
        self._block = block
        self._offsets = offsets

    def __len__(self) -> int:
        return len(self._offsets) - 1

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        number = range(len(self))[index]
        return self._block[self._offsets[number] : self._offsets[number + 1]].decode()

    def __iter__(self) -> Iterator[str]:
        for first in range(0, len(self), _BATCH):
            for start, stop in pairwise(self._offsets[first : first + _BATCH + 1].tolist()):
                yield self._block[start:stop].decode()

    def __eq__(self, other: object) -> bool:
        """Equal to a list of the same names, which is what a smaller file gives."""
        return isinstance(other, list | PackedNames) and list(self) == list(other)

    def take(self, numbers: Ints) -> "PackedNames":
        from sorites.formats.scanner import gather

        block, offsets = gather(np.frombuffer(self._block, np.uint8), self._offsets, numbers)
        return PackedNames(block.tobytes(), offsets)


def take(names: Sequence[str], numbers: Ints) -> Sequence[str]:
    if isinstance(names, PackedNames):
        return names.take(numbers.astype(np.int32))
    return [names[number] for number in numbers.tolist()]
