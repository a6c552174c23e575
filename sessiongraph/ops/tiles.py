"""A matrix product that kernels can call on blocks that are still in the cache.

Torch's products cannot be called from a kernel, and numba does not keep a tile of sums in vector
registers by itself, so that one loop is written in LLVM's terms.

An operand is made of 32-bit words. A word is a float32, or a ``uint32`` that holds two bfloat16
neighbours along the dimension that is summed over. Sums are always float32.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen
from numba.extending import intrinsic

from sessiongraph.jit import kernel
from sessiongraph.ops.dispatch import Array

Span = tuple[Any, int]
"""An address and a number of bytes."""

NOTHING = ((0, 0),)

_chosen = numba.config.CPU_FEATURES
_FEATURES = (codegen.get_host_cpu_features() if _chosen is None else _chosen).split(",")
NATIVE_BFLOAT16 = "+avx512bf16" in _FEATURES
# Two vectors of sums in each row, with registers left for the operands.
_ROWS, _LANES = (8, 16) if "+avx512f" in _FEATURES else (6, 8)
_CACHE_LINE = 64

_INT, _INDEX = ir.IntType(32), ir.IntType(64)
_FLOATS, _WORDS = ir.VectorType(ir.FloatType(), _LANES), ir.VectorType(_INT, _LANES)


@kernel
def multiply(left: Array, right: Array, out: Array, add: bool, soon: tuple[Span, ...]) -> None:
    """Sets ``out`` to ``left @ right``, or adds that to it. No bounds are checked.

    Only ``left`` may be transposed. The spans in ``soon`` are fetched into the cache meanwhile.
    """
    rows, columns = out.shape
    tiles = max(-(-rows // _ROWS) * (columns // (2 * _LANES)), 1)
    column = tile = 0
    while column < columns:
        vectors = 2 if column + 2 * _LANES <= columns else 1
        if _LANES == 16 and 2 * _LANES < columns - column <= 3 * _LANES:
            vectors = 3  # One vector alone has too few sums to keep the multipliers busy.
        for row in range(0, rows, _ROWS):
            for start, size in soon:
                part = _CACHE_LINE * (size // (_CACHE_LINE * tiles) + 1)
                for offset in range(tile * part, min((tile + 1) * part, size), _CACHE_LINE):
                    _prefetch(start + offset)
            if vectors == 2:
                _full_tile(left, right, out, add, row, column)
            elif vectors == 3:
                _wide_edge_tile(left, right, out, add, row, column)
            else:
                _edge_tile(left, right, out, add, row, column)
            tile += 1
        column += vectors * _LANES


@kernel
def span(array: Array) -> Span:
    """The memory of a contiguous array."""
    return np.intp(array.ctypes.data), array.nbytes


@intrinsic
def _prefetch(context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        read, second_level, data = _INT(0), _INT(2), _INT(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, read, second_level, data)

    return numba.void(numba.intp), generate


def _tile(vectors: int, masked: bool) -> Any:
    """The intrinsic for the tile of the product whose corner is at ``row`` and ``column``.

    If it is ``masked``, its last vector may reach past the edge.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        left, right, out = (
            _Matrix(builder, context.make_array(kind)(context, builder, value))
            for kind, value in zip(signature.args[:3], arguments, strict=False)
        )
        add, row, column = arguments[3:]
        holds_pairs = signature.args[1].dtype != numba.float32
        multiply_add = _multiply_add_pairs if holds_pairs else _multiply_add

        # Rows past the end repeat the last one, and so store the same sums again.
        last = builder.sub(out.rows, _INDEX(1))
        rows = [builder.add(row, _INDEX(r)) for r in range(_ROWS)]
        rows = [builder.select(builder.icmp_signed("<", r, last), r, last) for r in rows]
        columns = [builder.add(column, _INDEX(v * _LANES)) for v in range(vectors)]
        mask = dict.fromkeys(columns, ir.VectorType(ir.IntType(1), _LANES)([1] * _LANES))
        if masked:
            room = _repeat(builder, builder.trunc(builder.sub(out.columns, columns[-1]), _INT))
            mask[columns[-1]] = builder.icmp_signed("<", _WORDS(list(range(_LANES))), room)

        sums = {
            (r, c): cgutils.alloca_once_value(builder, _FLOATS(None)) for r in rows for c in columns
        }
        with builder.if_then(add):
            for (r, c), total in sums.items():
                builder.store(out.load(r, c, mask[c]), total)
        with cgutils.for_range(builder, left.columns) as loop:
            across = {c: right.load(loop.index, c, mask[c]) for c in columns}
            for r in rows:
                word = _repeat(builder, builder.load(left.address(r, loop.index, ir.FloatType())))
                for c in columns:
                    total = multiply_add(builder, builder.load(sums[r, c]), word, across[c])
                    builder.store(total, sums[r, c])
        for (r, c), total in sums.items():
            out.store(r, c, mask[c], builder.load(total))

    @intrinsic
    def tile(context: Any, left: Any, right: Any, out: Any, add: Any, row: Any, column: Any) -> Any:
        return numba.void(left, right, out, numba.boolean, numba.int64, numba.int64), generate

    return tile


_full_tile = _tile(2, masked=False)
_edge_tile, _wide_edge_tile = _tile(1, masked=True), _tile(3, masked=True)


class _Matrix:
    """Emits loads and stores of neighbouring words in a row of an array."""

    def __init__(self, builder: Any, array: Any) -> None:
        self.builder, self.data = builder, array.data
        self.rows, self.columns = cgutils.unpack_tuple(builder, array.shape)
        self.strides = cgutils.unpack_tuple(builder, array.strides)

    def address(self, row: Any, column: Any, kind: Any = _FLOATS) -> Any:
        offset = self.builder.add(*map(self.builder.mul, (row, column), self.strides))
        start = self.builder.bitcast(self.data, cgutils.voidptr_t)
        return self.builder.bitcast(self.builder.gep(start, [offset]), kind.as_pointer())

    def load(self, row: Any, column: Any, mask: Any) -> Any:
        arguments = self.address(row, column), _INT(4), mask, _FLOATS(None)
        return _call(self.builder, f"llvm.masked.load.v{_LANES}f32.p0", _FLOATS, *arguments)

    def store(self, row: Any, column: Any, mask: Any, value: Any) -> None:
        arguments = value, self.address(row, column), _INT(4), mask
        _call(self.builder, f"llvm.masked.store.v{_LANES}f32.p0", ir.VoidType(), *arguments)


def _multiply_add(builder: Any, total: Any, left: Any, right: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{_LANES}f32", _FLOATS, left, right, total)


def _multiply_add_pairs(builder: Any, total: Any, left: Any, right: Any) -> Any:
    words = [builder.bitcast(operand, _WORDS) for operand in (left, right)]
    if NATIVE_BFLOAT16:
        return _call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", _FLOATS, total, *words)
    for widen, bits in (builder.shl, 16), (builder.and_, -1 << 16):
        halves = (builder.bitcast(widen(word, _WORDS([bits] * _LANES)), _FLOATS) for word in words)
        total = _multiply_add(builder, total, *halves)
    return total


def _repeat(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, _LANES)(None), value, _INT(0))
    return builder.shuffle_vector(vector, vector, _WORDS(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
