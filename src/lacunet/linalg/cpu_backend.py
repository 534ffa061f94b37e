"""`Backend` in this process's memory, on the thread pool."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from lacunet.core.parallel import iterate_chunks, run_chunks
from lacunet.linalg.backend import HostArray
from lacunet.linalg.chunked_backend import ChunkedBackend
from lacunet.linalg.products import allocate_aligned, multiply_matrices
from lacunet.linalg.quantization import quantize_normalized_rows
from lacunet.linalg.transposition import transpose_csr

DENSE_ROWS_PER_CHUNK = 1024  # a few such chunks fit in a core's private cache
_CSR_ENTRIES_PER_CHUNK = 200_000


class CpuBackend(ChunkedBackend[np.ndarray, HostArray]):
    """Matrices are NumPy arrays and SciPy CSR arrays."""

    def create_row_indices(self, row_count: int) -> np.ndarray:
        return np.arange(row_count)

    def map_host_rows(self, function: Callable[..., HostArray], *matrices: HostArray) -> HostArray:
        return map_row_chunks(function, matrices)

    def transpose(self, matrix: csr_array) -> csr_array:
        return transpose_csr(matrix)

    def gather_rows(self, matrix: HostArray, rows: np.ndarray) -> HostArray:
        return matrix if len(rows) == matrix.shape[0] else matrix[rows]

    def multiply_sparse(self, matrix: csr_array, dense: np.ndarray) -> np.ndarray:
        return multiply_matrices(matrix, dense)

    def propagate(self, transitions: csr_array, features: np.ndarray) -> np.ndarray:
        return multiply_matrices(transitions, features, quantize_normalized_rows)

    def _map_chunks(
        self, function: Callable[..., np.ndarray], *matrices: HostArray, out: np.ndarray | None = None
    ) -> np.ndarray:
        return map_row_chunks(function, matrices, out)

    def _sum_chunks(self, function: Callable[..., np.ndarray], *matrices: HostArray) -> np.ndarray:
        return sum_row_chunks(function, matrices)


CPU_BACKEND = CpuBackend()


def map_row_chunks(
    function: Callable[..., HostArray], matrices: Sequence[HostArray], out: np.ndarray | None = None
) -> HostArray:
    """Stack the results of `function` on chunks of rows. `out` is reused if it has the result's shape."""
    row_count = matrices[0].shape[0]
    chunk_size = _choose_chunk_size(matrices)
    first_chunk = function(*slice_rows(matrices, 0, min(chunk_size, row_count)))  # gives the result's type and shape
    if row_count <= chunk_size:
        return first_chunk

    def compute_chunk(start: int, stop: int) -> HostArray:
        return function(*slice_rows(matrices, chunk_size + start, chunk_size + stop))

    if issparse(first_chunk):
        return vstack([first_chunk, *run_chunks(compute_chunk, row_count - chunk_size, chunk_size)], format="csr")
    shape = (row_count, *first_chunk.shape[1:])
    if not isinstance(out, np.ndarray) or out.shape != shape:
        out = allocate_aligned(shape, first_chunk.dtype)
    out[:chunk_size] = first_chunk
    remainder = out[chunk_size:]
    run_chunks(
        lambda start, stop: np.copyto(remainder[start:stop], compute_chunk(start, stop)), len(remainder), chunk_size
    )
    return out


def sum_row_chunks(function: Callable[..., np.ndarray], matrices: Sequence[HostArray]) -> np.ndarray:
    """Return the float64 sum of `function` over chunks of rows."""
    terms = iterate_chunks(
        lambda start, stop: function(*slice_rows(matrices, start, stop)),
        matrices[0].shape[0],
        _choose_chunk_size(matrices),
    )
    return sum(terms, np.zeros(()))


def _choose_chunk_size(matrices: Sequence[csr_array]) -> int:
    if any(not issparse(matrix) and len(matrix.shape) == 2 and matrix.shape[1] > 8 for matrix in matrices):
        return DENSE_ROWS_PER_CHUNK
    entry_count = sum(matrix.nnz for matrix in matrices if issparse(matrix))
    chunk_size = _CSR_ENTRIES_PER_CHUNK * matrices[0].shape[0] // max(1, entry_count)
    return int(np.clip(chunk_size, 16, 8 * DENSE_ROWS_PER_CHUNK))


def slice_rows(matrices: Sequence[HostArray], start: int, stop: int) -> list[HostArray]:
    """Return the rows from `start` to `stop` of each matrix."""
    return [_slice_csr_rows(matrix, start, stop) if issparse(matrix) else matrix[start:stop] for matrix in matrices]


def _slice_csr_rows(matrix: csr_array, start: int, stop: int) -> csr_array:
    """Slice without SciPy's scan of every entry."""
    indptr = matrix.indptr[start : stop + 1]
    entries = slice(indptr[0], indptr[-1])
    shape = (stop - start, matrix.shape[1])
    return csr_array((matrix.data[entries], matrix.indices[entries], indptr - indptr[0]), shape)
