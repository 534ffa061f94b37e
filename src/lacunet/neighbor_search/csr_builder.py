"""Building a sparse matrix in parallel from kernels that emit a bounded number of entries per row."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.parallel import run_balanced_chunks, run_interruptibly

type RowWriter = Callable[[int, np.ndarray, np.ndarray, np.ndarray], None]


def build_csr_by_rows(
    write_rows: RowWriter, capacities: np.ndarray, costs: np.ndarray, chunk_cost: int, title: str
) -> csr_array:
    """Return a square matrix whose row i has at most capacities[i] entries.

    `write_rows(first_row, row_sizes, indices, data)` writes consecutive rows from `first_row`, and the size of each.
    It is called on ranges of rows whose `costs` sum to about `chunk_cost`.
    """

    def build_chunk(start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        capacity = int(capacities[start:stop].sum())
        row_sizes = np.zeros(stop - start, np.int64)
        indices = np.empty(capacity, np.int32)
        data = np.empty(capacity)
        write_rows(start, row_sizes, indices, data)
        entry_count = int(row_sizes.sum())
        return row_sizes, indices[:entry_count].copy(), data[:entry_count].copy()

    chunks = run_balanced_chunks(build_chunk, costs, chunk_cost, title) or [build_chunk(0, 0)]
    row_sizes, indices, data = map(np.concatenate, zip(*chunks, strict=True))
    del chunks  # a second copy of the matrix
    indptr = np.concatenate([[0], np.cumsum(row_sizes)], dtype=np.int32 if len(indices) < 2**31 else np.int64)
    matrix = csr_array((data, indices, indptr), shape=(len(capacities), len(capacities)))
    run_interruptibly(matrix.sort_indices)
    return matrix
