"""Tiles of matrix products, small enough for their sums to stay in vector registers.

LLVM does not find this form in plain loops, so it is written here in LLVM's own vector type, which
it lowers to whatever the CPU has. Matrices are float32. Nothing checks bounds.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

LANES = 8
"""Matrices are a multiple of this wide, and a dot product is made of this many partial sums."""
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
WIDEST = 2 * LANES if "+avx512f" in _FEATURES.split(",") else LANES
"""The lanes to use where there is room. They change no sum's order, and so no result."""
_FLOAT = ir.FloatType()
_INDEX = ir.IntType(32)


def product_tile(rows: int, vectors: int, lanes: int = LANES) -> Any:
    """Make `tile(out, a, b, row, column)`, which adds a block of `a @ b` to `out`.

    The block starts at (row, column) and has `rows` by `vectors * lanes` entries.
    """

    def emit(code: _Code, out: Any, a: Any, b: Any, row: Any, column: Any) -> None:
        i = [code.plus(row, offset) for offset in range(rows)]
        j = [code.plus(column, offset * lanes) for offset in range(vectors)]
        cells = list(product(range(rows), range(vectors)))
        sums = {(r, v): code.variable(code.vector(out(i[r], j[v]), lanes)) for r, v in cells}
        with cgutils.for_range(code.builder, b.shape[0]) as loop:
            right = [code.vector(b(loop.index, start), lanes) for start in j]
            for r in range(rows):
                left = code.repeated(code.vector(a(i[r], loop.index), 1), lanes)
                for v in range(vectors):
                    code.accumulate(sums[r, v], left, right[v])
        for r, v in cells:
            code.store_vector(code.builder.load(sums[r, v]), out(i[r], j[v]))

    return _as_intrinsic(emit)


def transposed_product_tile(rows: int, columns: int, lanes: int = LANES) -> Any:
    """Make `tile(out, a, b, row, column)`, which adds a block of `a @ b.T` to `out`.

    The block has `rows` by `columns` entries. `a` and `b` are a multiple of `LANES` wide. With
    twice as many `lanes`, a vector holds the partial sums of two rows.
    """
    together = lanes // LANES

    def emit(code: _Code, out: Any, a: Any, b: Any, row: Any, column: Any) -> None:
        i = [code.plus(row, offset) for offset in range(rows)]
        j = [code.plus(column, offset) for offset in range(columns)]
        firsts = range(0, rows, together)
        zeros = ir.VectorType(_FLOAT, lanes)(None)
        sums = {cell: code.variable(zeros) for cell in product(firsts, range(columns))}
        width = b.shape[1]
        with cgutils.for_range_slice(code.builder, row.type(0), width, row.type(LANES)) as (k, _):
            right = [code.repeated(code.vector(b(start, k), LANES), lanes) for start in j]
            for r in firsts:
                parts = [code.vector(a(start, k), LANES) for start in i[r : r + together]]
                left = code.pick(parts[0], parts[-1], range(lanes))
                for c in range(columns):
                    code.accumulate(sums[r, c], left, right[c])
        for (r, c), variable in sums.items():
            both = code.builder.load(variable)
            for part in range(together):
                own = code.pick(both, both, range(part * LANES, (part + 1) * LANES))
                code.add_lanes(own, out(i[r + part], j[c]))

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

    def vector(self, address: Any, lanes: int) -> Any:
        pointer = self.builder.bitcast(address, ir.VectorType(_FLOAT, lanes).as_pointer())
        return self.builder.load(pointer, align=4)

    def store_vector(self, value: Any, address: Any) -> None:
        self.builder.store(value, self.builder.bitcast(address, value.type.as_pointer()), align=4)

    def pick(self, first: Any, second: Any, lanes: Sequence[int]) -> Any:
        """These lanes of the two vectors laid end to end."""
        mask = ir.VectorType(_INDEX, len(lanes))(list(lanes))
        return self.builder.shuffle_vector(first, second, mask)

    def repeated(self, vector: Any, lanes: int) -> Any:
        return self.pick(vector, vector, [lane % vector.type.count for lane in range(lanes)])

    def accumulate(self, variable: Any, left: Any, right: Any) -> None:
        arguments = [left, right, self.builder.load(variable)]
        self.builder.store(self._call("llvm.fmuladd", left.type, arguments), variable)

    def add_lanes(self, vector: Any, address: Any) -> None:
        arguments = [self.builder.load(address), vector]
        total = self._call("llvm.vector.reduce.fadd", _FLOAT, arguments, fastmath=("reassoc",))
        self.builder.store(total, address)

    def _call(self, name: str, result: Any, arguments: list[Any], **flags: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        name = f"{name}.v{arguments[-1].type.count}f32"
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, arguments, **flags)
