"""Transposition of a large CSR matrix by a parallel counting sort. The result equals SciPy's."""

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.jit import kernel
from lacunet.core.parallel import get_thread_count, run_chunks, run_interruptibly
from lacunet.linalg.intrinsics import prefetch_element

_MIN_PARALLEL_ENTRIES = 2**22  # a smaller result fits in the cache
_ENTRIES_PER_CHUNK = 2**25
_PREFETCH_DISTANCE = 24


def transpose_csr(matrix: csr_array) -> csr_array:
    """Return the transpose as CSR, with sorted indices."""
    if matrix.nnz < _MIN_PARALLEL_ENTRIES:
        return run_interruptibly(matrix.T.tocsr)
    row_count, column_count = matrix.shape
    # Each chunk has a counter for every column, so the mean column length bounds their number.
    chunk_count = min(max(get_thread_count(), matrix.nnz // _ENTRIES_PER_CHUNK), 1 + matrix.nnz // (2 * column_count))
    chunk_size = -(-row_count // chunk_count)
    offsets = np.zeros((-(-row_count // chunk_size), column_count), matrix.indptr.dtype)

    def count_chunk(start: int, stop: int) -> None:
        _count_columns(matrix.indices[matrix.indptr[start] : matrix.indptr[stop]], offsets[start // chunk_size])

    run_chunks(count_chunk, row_count, chunk_size)
    indptr = np.zeros(column_count + 1, offsets.dtype)
    np.cumsum(offsets.sum(axis=0), out=indptr[1:])
    starts = indptr[:-1].copy()
    for counts in offsets:
        starts += counts
        np.subtract(starts, counts, out=counts)
    indices = np.empty_like(matrix.indices)
    data = np.empty_like(matrix.data)

    def scatter_chunk(start: int, stop: int) -> None:
        chunk_offsets = offsets[start // chunk_size]
        _scatter_entries(matrix.indptr, matrix.indices, matrix.data, start, stop, chunk_offsets, indices, data)

    run_chunks(scatter_chunk, row_count, chunk_size)
    return csr_array((data, indices, indptr), (column_count, row_count))


@kernel
def _count_columns(indices: np.ndarray, counts: np.ndarray) -> None:
    for entry in range(len(indices)):
        counts[indices[entry]] += 1


@kernel
def _scatter_entries(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    start: int,
    stop: int,
    offsets: np.ndarray,
    out_indices: np.ndarray,
    out_data: np.ndarray,
) -> None:
    last_entry = len(indices) - 1
    for row in range(start, stop):
        for entry in range(indptr[row], indptr[row + 1]):
            prefetch_element(offsets, indices[min(entry + 2 * _PREFETCH_DISTANCE, last_entry)])
            later_offset = offsets[indices[min(entry + _PREFETCH_DISTANCE, last_entry)]]
            prefetch_element(out_indices, later_offset)
            prefetch_element(out_data, later_offset)
            offset = offsets[indices[entry]]
            offsets[indices[entry]] = offset + 1
            out_indices[offset] = row
            out_data[offset] = data[entry]
