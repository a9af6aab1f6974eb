"""Hashing, comparing and copying spans of bytes, eight at a time. Nothing checks bounds.

The last word of a span overlaps the one before it, so no byte outside the span is touched.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sorites.base.jit import kernel
from sorites.base.ragged import Ints

_WORD = 8
_HALF = np.uint64(32)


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
