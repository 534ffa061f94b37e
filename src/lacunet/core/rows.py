"""Row-wise operations on dense and CSR matrices."""

import numpy as np
from scipy.sparse import csr_array


def replace_data(matrix: csr_array, data: np.ndarray) -> csr_array:
    """Return a CSR matrix with this `data`, which shares `indices` and `indptr` with `matrix`."""
    return csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def expand_row_indices(matrix: csr_array) -> np.ndarray:
    """Return the row index of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=matrix.indices.dtype), np.diff(matrix.indptr))


def find_csr_entries(matrix: csr_array, pairs: np.ndarray) -> np.ndarray:
    """Return the offset in `data` of each (row, column) pair, or −1 if it is not stored. Indices must be sorted."""
    indptr = matrix.indptr
    indices = matrix.indices
    if not len(indices):
        return np.full(len(pairs), -1)
    sources, targets = np.asarray(pairs, np.int64).reshape(-1, 2).T
    row_ends = indptr[sources + 1]
    low = indptr[sources].astype(np.int64)
    high = row_ends.astype(np.int64)
    active = np.flatnonzero(low < high)
    while len(active):  # binary search in every pair's row at once
        middle = (low[active] + high[active]) // 2
        is_below = indices[middle] < targets[active]
        low[active[is_below]] = middle[is_below] + 1
        high[active[~is_below]] = middle[~is_below]
        active = active[low[active] < high[active]]
    return np.where((low < row_ends) & (indices.take(low, mode="clip") == targets), low, -1)


def compute_reciprocal(values: np.ndarray) -> np.ndarray:
    """Return 1 / values, and 0 where a value is 0."""
    return np.divide(1, values, out=np.zeros(np.shape(values), np.result_type(values, np.float32)), where=values != 0)


def scale_rows[Matrix: (np.ndarray, csr_array)](matrix: Matrix, factors: np.ndarray) -> Matrix:
    """Multiply each row by its factor, keeping the matrix's dtype."""
    factors = factors.astype(matrix.dtype, copy=False)
    if isinstance(matrix, np.ndarray):
        return matrix * factors[:, None]
    return replace_data(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def compute_row_norms(matrix: np.ndarray | csr_array) -> np.ndarray:
    """Return the L2 norm of each row."""
    if isinstance(matrix, np.ndarray):
        return np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return np.sqrt(replace_data(matrix, np.square(matrix.data)).sum(axis=1))


def normalize_rows[Matrix: (np.ndarray, csr_array)](matrix: Matrix) -> Matrix:
    """Scale each row to an L2 norm of 1. A zero row stays zero."""
    return scale_rows(matrix, compute_reciprocal(compute_row_norms(matrix)))


def normalize_rows_l1(matrix: csr_array) -> csr_array:
    """Scale each row of a nonnegative matrix to a sum of 1. An empty row stays empty."""
    return scale_rows(matrix, compute_reciprocal(matrix.sum(axis=1)))
