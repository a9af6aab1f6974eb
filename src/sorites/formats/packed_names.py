"""Names held as one block of bytes: a million Python strings would take 100 MB."""

from collections.abc import Iterator, Sequence
from typing import overload

from sorites.base.ragged import Ints

_BATCH = 1 << 14


class PackedNames(Sequence[str]):
    """Name `i` is the UTF-8 in `block[starts[i]:stops[i]]`, decoded when it is asked for."""

    def __init__(self, block: bytes, starts: Ints, stops: Ints) -> None:
        self._block, self._starts, self._stops = block, starts, stops

    def __len__(self) -> int:
        return len(self._starts)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        return self._block[self._starts[index] : self._stops[index]].decode()

    def __iter__(self) -> Iterator[str]:
        for first in range(0, len(self), _BATCH):
            starts, stops = (ends[first : first + _BATCH] for ends in (self._starts, self._stops))
            for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
                yield self._block[start:stop].decode()

    def __eq__(self, other: object) -> bool:
        """Equal to a list of the same names, which is what a smaller file gives."""
        return isinstance(other, list | PackedNames) and list(self) == list(other)

    def take(self, numbers: Ints) -> "PackedNames":
        return PackedNames(self._block, self._starts[numbers], self._stops[numbers])


def take(names: Sequence[str], numbers: Ints) -> Sequence[str]:
    if isinstance(names, PackedNames):
        return names.take(numbers)
    return [names[number] for number in numbers.tolist()]
