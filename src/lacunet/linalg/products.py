"""Matrix products on the thread pool. Each gives the same bits at any thread count."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array, issparse

from lacunet.core.jit import kernel
from lacunet.core.parallel import iterate_chunks, run_chunks
from lacunet.linalg.intrinsics import CACHE_LINE_BYTES, prefetch_element, prefetch_row, sum_rows_16, sum_rows_64

_MULTIPLICATIONS_PER_CHUNK = 16_000_000
_PAIRS_PER_CHUNK = 8192
_PREFETCH_DISTANCE = 8  # rows
_MIN_COLUMN_COUNT = 16  # the lanes of `sum_rows_16`


def multiply_matrices(
    matrix: csr_array | np.ndarray, dense: np.ndarray, epilogue: Callable[[np.ndarray], np.ndarray] | None = None
) -> np.ndarray:
    """Return `matrix @ dense` in float32, for a CSR or a dense `matrix`.

    A large sparse product is bound by memory bandwidth, so an int16 `dense` is not converted first. `epilogue` is
    applied to each chunk of result rows while it is in the cache, and determines the result's dtype.
    """
    is_sparse = issparse(matrix)
    row_count = matrix.shape[0]
    column_count = dense.shape[1]
    dense = np.ascontiguousarray(dense, np.int16 if is_sparse and dense.dtype == np.int16 else np.float32)
    if is_sparse:
        csr_arrays = get_csr_arrays(matrix)
        dense = _pad_columns(dense)
        chunk_size = _choose_sparse_chunk_size(matrix, dense)
    else:
        chunk_size = _choose_dense_chunk_size(matrix)
    dtype = np.float32 if epilogue is None else epilogue(np.zeros((1, column_count), np.float32)).dtype
    out = allocate_aligned((row_count, column_count), dtype)
    is_in_place = epilogue is None and dense.shape[1] == column_count

    def multiply_chunk(start: int, stop: int) -> None:
        rows = out[start:stop] if is_in_place else np.empty((stop - start, dense.shape[1]), np.float32)
        if is_sparse:
            _multiply_csr_rows(*csr_arrays, dense, rows, start, stop)
        else:
            np.matmul(matrix[start:stop], dense, out=rows)
        if not is_in_place:
            rows = rows[:, :column_count]
            out[start:stop] = rows if epilogue is None else epilogue(rows)

    run_chunks(multiply_chunk, row_count, chunk_size)
    return out


def multiply_ordered_rows(
    matrix: csr_array,
    dense: np.ndarray,
    dense_scales: np.ndarray | None,
    row_order: np.ndarray,
    store_rows: Callable[[np.ndarray, np.ndarray], None],
) -> None:
    """Compute `matrix @ diag(dense_scales) @ dense` for an int16 `dense`, in chunks of the int32 `row_order`.

    `store_rows` receives each chunk's row indices and its float32 result rows.
    """
    csr_arrays = get_csr_arrays(matrix)
    column_count = dense.shape[1]
    dense = _pad_columns(np.ascontiguousarray(dense))

    def multiply_chunk(start: int, stop: int) -> None:
        indptr, indices, data = _gather_csr_rows(*csr_arrays, row_order[start:stop])
        if dense_scales is not None:
            data *= dense_scales.take(indices)
        rows = np.empty((stop - start, dense.shape[1]), np.float32)
        _multiply_csr_rows(indptr, indices, data, dense, rows, 0, stop - start)
        store_rows(row_order[start:stop], np.ascontiguousarray(rows[:, :column_count]))

    run_chunks(multiply_chunk, len(row_order), _choose_sparse_chunk_size(matrix, dense))


def multiply_transposed(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left.T @ right` for two dense matrices with many rows, accumulated in float64."""
    chunk_size = _choose_dense_chunk_size(left)
    products = iterate_chunks(lambda start, stop: left[start:stop].T @ right[start:stop], len(left), chunk_size)
    return sum(products, np.zeros((left.shape[1], right.shape[1])))


def compute_pair_dot_products(
    left: np.ndarray, right: np.ndarray, left_rows: np.ndarray, right_rows: np.ndarray
) -> np.ndarray:
    """Return `left[left_rows[i]] · right[right_rows[i]]` for each i, gathering one chunk of rows at a time."""
    out = np.empty(len(left_rows), np.result_type(left, right))

    def multiply_chunk(start: int, stop: int) -> None:
        out[start:stop] = np.einsum("ij,ij->i", left[left_rows[start:stop]], right[right_rows[start:stop]])

    run_chunks(multiply_chunk, len(out), _PAIRS_PER_CHUNK)
    return out


def allocate_aligned(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Return zeros that are aligned to a cache line. With NumPy's alignment, each row would touch one more line."""
    byte_count = int(np.prod(shape)) * np.dtype(dtype).itemsize
    buffer = np.zeros(byte_count + CACHE_LINE_BYTES, np.uint8)
    offset = -buffer.ctypes.data % CACHE_LINE_BYTES
    return buffer[offset : offset + byte_count].view(dtype).reshape(shape)


def get_csr_arrays(matrix: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `indptr`, `indices` and `data` as int64, int32 and float32: the types that kernels are compiled for."""
    return matrix.indptr.astype(np.int64), np.asarray(matrix.indices, np.int32), np.asarray(matrix.data, np.float32)


def _pad_columns(dense: np.ndarray) -> np.ndarray:
    missing_count = _MIN_COLUMN_COUNT - dense.shape[1]
    return np.pad(dense, ((0, 0), (0, missing_count))) if missing_count > 0 else dense


def _choose_sparse_chunk_size(matrix: csr_array, dense: np.ndarray) -> int:
    max_rows = _MULTIPLICATIONS_PER_CHUNK * matrix.shape[0] // max(1, len(matrix.data) * dense.shape[1])
    return int(max(1, min(_choose_dense_chunk_size(dense), max_rows)))


def _choose_dense_chunk_size(matrix: np.ndarray) -> int:
    return max(64, 2**17 // max(1, matrix.shape[1]))


@kernel
def _multiply_csr_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    dense: np.ndarray,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    column_count = dense.shape[1]
    for row in range(start, stop):
        row_start = indptr[row]
        row_end = indptr[row + 1]
        column = 0
        while column + 64 <= column_count:
            sum_rows_64(out, row - start, column, data, indices, row_start, row_end, dense)
            column += 64
        while column < column_count:
            sum_rows_16(out, row - start, min(column, column_count - 16), data, indices, row_start, row_end, dense)
            column += 16


@kernel
def _gather_csr_rows(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    out_indptr = np.empty(len(rows) + 1, np.int64)
    out_indptr[0] = 0
    for i in range(len(rows)):
        out_indptr[i + 1] = out_indptr[i] + indptr[rows[i] + 1] - indptr[rows[i]]
    out_indices = np.empty(out_indptr[-1], np.int32)
    out_data = np.empty(out_indptr[-1], np.float32)
    for i in range(len(rows)):
        later_row = rows[min(i + _PREFETCH_DISTANCE, len(rows) - 1)]
        for entry in range(indptr[later_row], indptr[later_row + 1] + 15, 16):
            prefetch_element(indices, entry)
            prefetch_element(data, entry)
        source = np.uint64(indptr[rows[i]])  # unsigned indices need no check for wraparound
        target = np.uint64(out_indptr[i])
        for offset in range(np.uint64(out_indptr[i + 1] - out_indptr[i])):
            out_indices[target + offset] = indices[source + offset]
            out_data[target + offset] = data[source + offset]
    return out_indptr, out_indices, out_data


@kernel
def scatter_rows(rows: np.ndarray, targets: np.ndarray, out: np.ndarray) -> None:
    """Set `out[targets] = rows`, with prefetching."""
    for i in range(len(rows)):
        prefetch_row(out, targets[min(i + _PREFETCH_DISTANCE, len(rows) - 1)])
        target = targets[i]
        for k in range(rows.shape[1]):
            out[target, k] = rows[i, k]
