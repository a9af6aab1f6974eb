"""Tiles of matrix products, small enough for their sums to stay in vector registers.

LLVM does not find this form in plain loops, so it is written here in LLVM's own vector type, which
it lowers to whatever the CPU has. Matrices are float32. Nothing checks bounds.
"""

from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8
_FLOAT = ir.FloatType()
_VECTOR = ir.VectorType(_FLOAT, LANES)


def product_tile(rows: int, vectors: int) -> Any:
    """Make `tile(out, a, b, row, column)`, which adds a block of `a @ b` to `out`.

    The block starts at (row, column) and has `rows` by `vectors * LANES` entries.
    """

    def emit(code: _Code, out: Any, a: Any, b: Any, row: Any, column: Any) -> None:
        i = [code.plus(row, offset) for offset in range(rows)]
        j = [code.plus(column, offset * LANES) for offset in range(vectors)]
        cells = list(product(range(rows), range(vectors)))
        sums = {(r, v): code.variable(code.vector(out(i[r], j[v]))) for r, v in cells}
        with cgutils.for_range(code.builder, b.shape[0]) as loop:
            right = [code.vector(b(loop.index, start)) for start in j]
            for r in range(rows):
                left = code.broadcast(a(i[r], loop.index))
                for v in range(vectors):
                    code.accumulate(sums[r, v], left, right[v])
        for r, v in cells:
            code.store_vector(code.builder.load(sums[r, v]), out(i[r], j[v]))

    return _as_intrinsic(emit)


def transposed_product_tile(rows: int, columns: int) -> Any:
    """Make `tile(out, a, b, row, column)`, which adds a block of `a @ b.T` to `out`.

    The block has `rows` by `columns` entries. `a` and `b` are a whole number of vectors wide.
    """

    def emit(code: _Code, out: Any, a: Any, b: Any, row: Any, column: Any) -> None:
        i = [code.plus(row, offset) for offset in range(rows)]
        j = [code.plus(column, offset) for offset in range(columns)]
        cells = list(product(range(rows), range(columns)))
        sums = {cell: code.variable(_VECTOR(None)) for cell in cells}
        width = b.shape[1]
        with cgutils.for_range_slice(code.builder, row.type(0), width, row.type(LANES)) as (k, _):
            right = [code.vector(b(start, k)) for start in j]
            for r in range(rows):
                left = code.vector(a(i[r], k))
                for c in range(columns):
                    code.accumulate(sums[r, c], left, right[c])
        for r, c in cells:
            code.add_lanes(sums[r, c], out(i[r], j[c]))

    return _as_intrinsic(emit)


def _as_intrinsic(emit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        matrices = (_Matrix(context, builder, signature.args[n], arguments[n]) for n in range(3))
        emit(_Code(builder), *matrices, *arguments[3:])

    def tile(typing_context: Any, out: Any, a: Any, b: Any, row: Any, column: Any) -> Any:
        return types.void(out, a, b, types.intp, types.intp), generate

    return intrinsic(tile)


class _Matrix:
    """Call it with a row and a column to get that entry's address."""

    def __init__(self, context: Any, builder: Any, numba_type: Any, value: Any) -> None:
        array = context.make_array(numba_type)(context, builder, value)
        self._arguments = context, builder, numba_type, array
        self.shape = cgutils.unpack_tuple(builder, array.shape)

    def __call__(self, row: Any, column: Any) -> Any:
        return cgutils.get_item_pointer(*self._arguments, [row, column])


class _Code:
    """The few instructions that a tile is made of."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def plus(self, index: Any, offset: int) -> Any:
        return self.builder.add(index, index.type(offset))

    def variable(self, value: Any) -> Any:
        return cgutils.alloca_once_value(self.builder, value)

    def vector(self, address: Any) -> Any:
        return self.builder.load(self.builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    def store_vector(self, value: Any, address: Any) -> None:
        self.builder.store(value, self.builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    def broadcast(self, address: Any) -> Any:
        lane = ir.IntType(32)
        first = self.builder.insert_element(_VECTOR(None), self.builder.load(address), lane(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(lane, LANES)(None))

    def accumulate(self, variable: Any, left: Any, right: Any) -> None:
        arguments = [left, right, self.builder.load(variable)]
        self.builder.store(self._call("llvm.fmuladd", _VECTOR, arguments), variable)

    def add_lanes(self, variable: Any, address: Any) -> None:
        arguments = [self.builder.load(address), self.builder.load(variable)]
        total = self._call("llvm.vector.reduce.fadd", _FLOAT, arguments, fastmath=("reassoc",))
        self.builder.store(total, address)

    def _call(self, name: str, result: Any, arguments: list[Any], **flags: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        module = self.builder.module
        function = cgutils.get_or_insert_function(module, signature, f"{name}.v{LANES}f32")
        return self.builder.call(function, arguments, **flags)
