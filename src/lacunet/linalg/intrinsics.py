"""Numba intrinsics for register tiling, prefetching and atomic counters.

They emit portable LLVM vector code. Matrices are C-ordered float32. The tile intrinsics require a column count that
is a multiple of `TILE_WIDTH`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.codegen import get_host_cpu_features
from numba.core.types import Type
from numba.core.typing import Context, Signature

# The tile sizes are compiled into the kernels, so they must depend only on the features in Numba's cache key.
_CPU_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES  # type: ignore[attr-defined]
_LANE_COUNT = 16 if "+avx512f" in _CPU_FEATURES.split(",") else 8
TILE_ROWS = 4
TILE_COLUMNS = _LANE_COUNT // TILE_ROWS
TILE_WIDTH = _LANE_COUNT * TILE_COLUMNS
CACHE_LINE_BYTES = 64
_PREFETCH_DISTANCE = 24  # CSR entries

# An intrinsic is called without its first parameter, which a type checker can't know.
intrinsic: Any = extending.intrinsic

_FLOAT = ir.FloatType()
_INT32 = ir.IntType(32)
_FMA_FLAGS = ("contract",)

type _Definition = tuple[Signature, Callable[..., ir.Value | None]]
type _ArrayStruct = Any  # Numba generates a proxy class for each array type


class _Emitter:
    """An LLVM builder for one call of an intrinsic. `arguments` holds array structs and pointer-sized integers."""

    def __init__(
        self, context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
    ) -> None:
        self.builder = builder
        self.index_type = context.get_value_type(types.intp)
        self.arguments = [
            context.make_array(argument_type)(context, builder, value)
            if isinstance(argument_type, types.Array)
            else context.cast(builder, value, argument_type, types.intp)
            for argument_type, value in zip(signature.args, arguments, strict=True)
        ]

    def add_offset(self, value: ir.Value, offset: int) -> ir.Value:
        return self.builder.add(value, self.index_type(offset))

    def get_column_count(self, matrix: _ArrayStruct) -> ir.Value:
        return self.builder.extract_value(matrix.shape, 1)

    def get_element_pointer(self, matrix: _ArrayStruct, row: ir.Value, column: ir.Value) -> ir.Value:
        strides = cgutils.unpack_tuple(self.builder, matrix.strides)
        offset = self.builder.add(self.builder.mul(row, strides[0]), self.builder.mul(column, strides[1]))
        return cgutils.pointer_add(self.builder, matrix.data, offset)

    def get_row_pointer(self, matrix: _ArrayStruct, rows: _ArrayStruct, index: ir.Value) -> ir.Value:
        """Return the address of `matrix[rows[index]]`."""
        row = self.builder.sext(self.builder.load(self.builder.gep(rows.data, [index])), self.index_type)
        return self.get_element_pointer(matrix, row, self.index_type(0))

    def load_vector(self, pointer: ir.Value, offset: ir.Value, lane_count: int) -> ir.Value:
        """Load float32 or int16 elements as a vector of floats."""
        element_type = pointer.type.pointee
        pointer_type = ir.VectorType(element_type, lane_count).as_pointer()
        vector = self.builder.load(self.builder.bitcast(self.builder.gep(pointer, [offset]), pointer_type), align=2)
        if element_type == _FLOAT:
            return vector
        return self.builder.sitofp(vector, ir.VectorType(_FLOAT, lane_count))

    def load_broadcast(self, pointer: ir.Value, offset: ir.Value, lane_count: int) -> ir.Value:
        """Load one element into every lane."""
        scalar = self.load_vector(pointer, offset, 1)
        return self.shuffle_lanes(scalar, scalar, [0] * lane_count)

    def store_vector(self, vector: ir.Value, pointer: ir.Value) -> None:
        self.builder.store(vector, self.builder.bitcast(pointer, vector.type.as_pointer()), align=4)

    def shuffle_lanes(self, first: ir.Value, second: ir.Value, lanes: Sequence[int]) -> ir.Value:
        return self.builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(lanes))(list(lanes)))

    def add_adjacent_lanes(self, first: ir.Value, second: ir.Value) -> ir.Value:
        even_lanes = self.shuffle_lanes(first, second, range(0, 2 * _LANE_COUNT, 2))
        odd_lanes = self.shuffle_lanes(first, second, range(1, 2 * _LANE_COUNT, 2))
        return self.builder.fadd(even_lanes, odd_lanes)

    def allocate_accumulators(self, count: int, lane_count: int) -> list[ir.Value]:
        zero = ir.VectorType(_FLOAT, lane_count)(None)
        return [cgutils.alloca_once_value(self.builder, zero) for _ in range(count)]

    def add_product(self, accumulator: ir.Value, first: ir.Value, second: ir.Value) -> None:
        product = self.builder.fmul(first, second, flags=_FMA_FLAGS)
        self.builder.store(self.builder.fadd(self.builder.load(accumulator), product, flags=_FMA_FLAGS), accumulator)

    def prefetch(self, pointer: ir.Value, byte_offset: ir.Value) -> None:
        address = self.builder.gep(self.builder.bitcast(pointer, cgutils.voidptr_t), [byte_offset])
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(self.builder.module, function_type, "llvm.prefetch.p0")
        self.builder.call(function, [address, _INT32(0), _INT32(2), _INT32(1)])

    @contextmanager
    def emit_loop(self, stop: ir.Value, step: int = 1, start: ir.Value | None = None) -> Iterator[ir.Value]:
        if start is None:
            start = self.index_type(0)
        with cgutils.for_range_slice(self.builder, start, stop, self.index_type(step)) as (counter, _):
            yield counter


@intrinsic
def compute_dot_tile(
    context: Context, out: Type, i: Type, j: Type, left: Type, left_rows: Type, right: Type, right_rows: Type
) -> _Definition:
    """Set out[a, b] = left[left_rows[a]] · right[right_rows[b]], on the tile whose first element is (i, j)."""

    def emit_code(*call: Any) -> None:
        code = _Emitter(*call)
        out, i, j, left, left_rows, right, right_rows = code.arguments
        left_pointers = [code.get_row_pointer(left, left_rows, code.add_offset(i, a)) for a in range(TILE_ROWS)]
        right_pointers = [code.get_row_pointer(right, right_rows, code.add_offset(j, b)) for b in range(TILE_COLUMNS)]
        accumulators = code.allocate_accumulators(_LANE_COUNT, _LANE_COUNT)
        with code.emit_loop(code.get_column_count(left), _LANE_COUNT) as column:
            left_vectors = [code.load_vector(pointer, column, _LANE_COUNT) for pointer in left_pointers]
            right_vectors = [code.load_vector(pointer, column, _LANE_COUNT) for pointer in right_pointers]
            for index, accumulator in enumerate(accumulators):
                code.add_product(accumulator, left_vectors[index // TILE_COLUMNS], right_vectors[index % TILE_COLUMNS])
        # A tree of horizontal additions leaves one vector that holds all of the tile's sums.
        sums = [code.builder.load(accumulator) for accumulator in accumulators]
        while len(sums) > 1:
            sums = [code.add_adjacent_lanes(*pair) for pair in zip(sums[::2], sums[1::2], strict=True)]
        for a in range(TILE_ROWS):
            row = code.shuffle_lanes(sums[0], sums[0], range(a * TILE_COLUMNS, (a + 1) * TILE_COLUMNS))
            code.store_vector(row, code.get_element_pointer(out, code.add_offset(i, a), j))

    return types.void(out, i, j, left, left_rows, right, right_rows), emit_code


@intrinsic
def combine_tile(
    context: Context, out: Type, row_offset: Type, weights: Type, i: Type, matrix: Type, rows: Type
) -> _Definition:
    """Set out[row_offset + a] = Σ_b weights[a, b] matrix[rows[b]], for i ≤ a < i + `TILE_ROWS`."""

    def emit_code(*call: Any) -> None:
        code = _Emitter(*call)
        out, row_offset, weights, i, matrix, rows = code.arguments
        with code.emit_loop(code.get_column_count(matrix), TILE_WIDTH) as column:
            accumulators = code.allocate_accumulators(TILE_ROWS, TILE_WIDTH)
            with code.emit_loop(code.get_column_count(weights)) as b:
                vector = code.load_vector(code.get_row_pointer(matrix, rows, b), column, TILE_WIDTH)
                for a, accumulator in enumerate(accumulators):
                    pointer = code.get_element_pointer(weights, code.add_offset(i, a), b)
                    code.add_product(accumulator, code.load_broadcast(pointer, code.index_type(0), TILE_WIDTH), vector)
            for a, accumulator in enumerate(accumulators):
                row = code.add_offset(code.builder.add(row_offset, i), a)
                code.store_vector(code.builder.load(accumulator), code.get_element_pointer(out, row, column))

    return types.void(out, row_offset, weights, i, matrix, rows), emit_code


def _define_sum_rows(lane_count: int) -> Callable[..., None]:
    @intrinsic
    def sum_rows(
        context: Context,
        out: Type,
        row: Type,
        column: Type,
        data: Type,
        indices: Type,
        start: Type,
        stop: Type,
        matrix: Type,
    ) -> _Definition:
        """Set `lane_count` elements of out[row], from `column`, to Σ data[e] matrix[indices[e]], start ≤ e < stop.

        It prefetches the same columns for a later entry of `indices`.
        """

        def emit_code(*call: Any) -> None:
            code = _Emitter(*call)
            out, row, column, data, indices, start, stop, matrix = code.arguments
            (accumulator,) = code.allocate_accumulators(1, lane_count)
            byte_count = lane_count * call[0].get_abi_sizeof(matrix.data.type.pointee)
            last_entry = code.add_offset(indices.nitems, -1)
            with code.emit_loop(stop, start=start) as entry:
                later_entry = code.add_offset(entry, _PREFETCH_DISTANCE)
                is_in_bounds = code.builder.icmp_signed("<", later_entry, last_entry)
                later_row = code.get_row_pointer(
                    matrix, indices, code.builder.select(is_in_bounds, later_entry, last_entry)
                )
                for offset in range(0, byte_count, CACHE_LINE_BYTES):
                    code.prefetch(code.builder.gep(later_row, [column]), code.index_type(offset))
                weight = code.load_broadcast(data.data, entry, lane_count)
                vector = code.load_vector(code.get_row_pointer(matrix, indices, entry), column, lane_count)
                code.add_product(accumulator, weight, vector)
            code.store_vector(code.builder.load(accumulator), code.get_element_pointer(out, row, column))

        return types.void(out, row, column, data, indices, start, stop, matrix), emit_code

    return sum_rows


sum_rows_16 = _define_sum_rows(16)
sum_rows_64 = _define_sum_rows(64)


@intrinsic
def prefetch_row(context: Context, matrix: Type, row: Type) -> _Definition:
    """Prefetch every cache line of a row of a C-ordered matrix."""

    def emit_code(*call: Any) -> None:
        code = _Emitter(*call)
        matrix, row = code.arguments
        start = code.get_element_pointer(matrix, row, code.index_type(0))
        with code.emit_loop(code.builder.extract_value(matrix.strides, 0), CACHE_LINE_BYTES) as offset:
            code.prefetch(start, offset)

    return types.void(matrix, row), emit_code


@intrinsic
def prefetch_element(context: Context, vector: Type, index: Type) -> _Definition:
    """Prefetch `vector[index]` of a contiguous vector. An index out of bounds has no effect."""

    def emit_code(*call: Any) -> None:
        code = _Emitter(*call)
        vector, index = code.arguments
        code.prefetch(code.builder.gep(vector.data, [index]), code.index_type(0))

    return types.void(vector, index), emit_code


@intrinsic
def read_counter(context: Context, counters: Type, index: Type) -> _Definition:
    """Load the int64 `counters[index]` atomically, with acquire ordering."""

    def emit_code(*call: Any) -> ir.Value:
        code = _Emitter(*call)
        counters, index = code.arguments
        return code.builder.load_atomic(code.builder.gep(counters.data, [index]), "acquire", 8)

    return types.int64(counters, index), emit_code


@intrinsic
def advance_counter(context: Context, counters: Type, index: Type, expected: Type) -> _Definition:
    """Compare and swap: increment the int64 `counters[index]` if it equals `expected`, and return whether it did."""

    def emit_code(*call: Any) -> ir.Value:
        code = _Emitter(*call)
        counters, index, expected = code.arguments
        pointer = code.builder.gep(counters.data, [index])
        result = code.builder.cmpxchg(pointer, expected, code.add_offset(expected, 1), "acq_rel", "acquire")
        return code.builder.extract_value(result, 1)

    return types.boolean(counters, index, expected), emit_code
