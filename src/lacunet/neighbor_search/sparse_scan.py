"""Exact scoring of sparse queries against one list of sparse candidates.

The list's frequent columns are stored densely, so that one SIMD instruction serves many candidates. Its rare columns,
such as most words, are stored as postings lists, so that only the candidates that have one cost anything.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.jit import kernel
from lacunet.core.parallel import run_interruptibly
from lacunet.core.rows import expand_row_indices
from lacunet.linalg.intrinsics import TILE_ROWS, combine_tile, sum_rows_64
from lacunet.linalg.products import get_csr_arrays
from lacunet.neighbor_search.similarity_heaps import (
    MAX_ZERO_KEY,
    SIMD_BATCH_SIZE,
    SimilarityHeaps,
    compute_threshold,
    push_candidates,
    push_query,
)
from lacunet.optim.scheduler import allocate_tiled

_MIN_TILED_DENSITY = 0.4
_MIN_DENSE_FREQUENCY = 1 / 20  # there, a column's dense sum costs as much as its postings
_CACHED_ELEMENTS = 2**19


class SparseRows(NamedTuple):
    """The nonempty rows of a matrix as CSR arrays, with the columns renumbered by descending frequency.

    Attributes:
        rare_offsets: The offset in `indices` of each row's first rare column.
        set_sizes: Each row's number of attributes, for Jaccard similarity. Empty for the cosine of unit rows.
        nodes: The node of each row.
        frequent_count: The number of frequent columns.
        uses_tiles: Whether those are so dense that a matrix product for several queries at once is faster.
        column_count: The number of nonempty columns.
        rare_overlap: The mean number of rare columns that two random rows have in common.
        seed: The seed of the hash that breaks ties.
    """

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray
    rare_offsets: np.ndarray
    set_sizes: np.ndarray
    nodes: np.ndarray
    frequent_count: int
    uses_tiles: bool
    column_count: int
    rare_overlap: float
    seed: int

    @classmethod
    def from_matrix(cls, matrix: csr_array, is_jaccard: bool, seed: int) -> Self:
        """Prepare a binary matrix for Jaccard similarity, or one with unit rows for the cosine."""
        nodes = np.flatnonzero(np.diff(matrix.indptr)).astype(np.int32)
        frequencies = np.bincount(matrix.indices, minlength=1) / max(1, len(nodes))
        column_ranks = np.argsort(np.argsort(-frequencies, kind="stable")).astype(np.int32)
        is_frequent = frequencies >= _MIN_DENSE_FREQUENCY
        frequent_count = int(is_frequent.sum())
        column_count = int(np.count_nonzero(frequencies))
        shape = (matrix.shape[0], max(1, column_count))
        rows = csr_array((matrix.data, column_ranks[matrix.indices], matrix.indptr), shape)[nodes]
        run_interruptibly(rows.sort_indices)
        indptr, indices, data = get_csr_arrays(rows)
        frequent_entry_counts = np.bincount(expand_row_indices(rows)[indices < frequent_count], minlength=len(nodes))
        return cls(
            indptr,
            indices,
            data,
            rare_offsets=indptr[:-1] + frequent_entry_counts,
            set_sizes=rows.sum(axis=1).astype(np.float32) if is_jaccard else np.empty(0, np.float32),
            nodes=nodes,
            frequent_count=frequent_count,
            uses_tiles=bool(frequencies[is_frequent].sum() > _MIN_TILED_DENSITY * frequent_count),
            column_count=column_count,
            rare_overlap=float(np.square(frequencies[~is_frequent]).sum()),
            seed=seed,
        )

    @property
    def max_list_size(self) -> int:
        """The number of candidates whose dense columns fit a core's cache. Only tiles read all of those columns."""
        elements_per_candidate = 4 * self.frequent_count if self.uses_tiles else self.frequent_count
        size = int(np.clip(_CACHED_ELEMENTS // max(1, elements_per_candidate), 128, 4096))
        return size // SIMD_BATCH_SIZE * SIMD_BATCH_SIZE

    def estimate_scan_cost(self, list_size: float) -> float:
        """Estimate the nanoseconds that one query takes in one list. Only ratios and the order of magnitude matter."""
        frequent_per_row = (self.rare_offsets - self.indptr[:-1]).mean()
        rare_per_row = len(self.data) / len(self.nodes) - frequent_per_row
        batch_cost = 5 + (0.5 * self.frequent_count if self.uses_tiles else 1.3 * frequent_per_row)
        batch_count = list_size / SIMD_BATCH_SIZE + 0.5
        return float(60 + batch_count * batch_cost + 8 * rare_per_row + list_size * self.rare_overlap)


class SparseScanner:
    """One thread's scratch space for scanning lists. The results of row queries[i] go to heap i."""

    def __init__(self, rows: SparseRows, queries: np.ndarray, heaps: SimilarityHeaps) -> None:
        self._rows = rows
        self._queries = np.asarray(queries, np.int64)
        self._heap_arrays = heaps.nodes.reshape(-1, copy=False), heaps.keys.reshape(-1, copy=False)
        self._k = heaps.keys.shape[1]
        self._dense_buffer = allocate_tiled(rows.frequent_count, rows.max_list_size).ravel()
        self._posting_ranges = np.zeros((rows.column_count, 2), np.uint32)

    def scan_list(self, list_rows: np.ndarray, query_offsets: np.ndarray, symmetric: bool = False) -> None:
        """Score at most `max_list_size` rows against queries[query_offsets].

        `symmetric` also updates the heaps of `list_rows`. It requires that heap i belongs to row i, and that the list
        contains none of the queries.
        """
        if len(query_offsets):
            scratch = self._dense_buffer, self._posting_ranges
            _scan_list(
                self._rows, list_rows, self._queries, query_offsets, symmetric, *scratch, *self._heap_arrays, self._k
            )


@kernel
def _scan_list(
    rows: SparseRows,
    list_rows: np.ndarray,
    queries: np.ndarray,
    query_offsets: np.ndarray,
    symmetric: bool,
    dense_buffer: np.ndarray,
    posting_ranges: np.ndarray,
    heap_nodes: np.ndarray,
    heap_keys: np.ndarray,
    k: int,
) -> None:
    indptr, indices, data, rare_offsets, set_sizes, nodes, frequent_count, uses_tiles, _, _, seed = rows
    padded_size = (len(list_rows) + SIMD_BATCH_SIZE - 1) // SIMD_BATCH_SIZE * SIMD_BATCH_SIZE
    list_nodes = np.zeros(padded_size, np.int64)
    list_set_sizes = np.ones(padded_size, np.float32)
    min_keys = np.full(padded_size, MAX_ZERO_KEY)
    thresholds = np.ones(padded_size, np.float32)
    for j in range(len(list_rows)):
        list_nodes[j] = nodes[list_rows[j]]
        if len(set_sizes):
            list_set_sizes[j] = set_sizes[list_rows[j]]
        if symmetric:
            min_keys[j] = max(heap_keys[list_rows[j] * k], MAX_ZERO_KEY)
            thresholds[j] = compute_threshold(heap_keys[list_rows[j] * k])
    dense_columns = dense_buffer[: frequent_count * padded_size].reshape(frequent_count, padded_size)
    posting_rows, posting_values = _transpose_list(rows, list_rows, dense_columns, posting_ranges)

    score_tile = np.empty((TILE_ROWS, padded_size), np.float32)
    query_tile = np.zeros((TILE_ROWS, frequent_count), np.float32)
    frequent_columns = np.empty(frequent_count, np.int32)
    for column in range(frequent_count):
        frequent_columns[column] = column
    for i in range(len(query_offsets)):
        heap = query_offsets[i]
        row = queries[heap]
        tile_row = i % TILE_ROWS if uses_tiles else 0
        if not uses_tiles:
            for start in range(0, padded_size, SIMD_BATCH_SIZE):
                sum_rows_64(score_tile, 0, start, data, indices, indptr[row], rare_offsets[row], dense_columns)
        elif tile_row == 0:
            for t in range(min(TILE_ROWS, len(query_offsets) - i)):
                for column in range(frequent_count):
                    query_tile[t, column] = 0
                tiled_query = queries[query_offsets[i + t]]
                for entry in range(indptr[tiled_query], rare_offsets[tiled_query]):
                    query_tile[t, np.uint32(indices[entry])] = data[entry]
            combine_tile(score_tile, 0, query_tile, 0, dense_columns, frequent_columns)
        scores = score_tile[tile_row]
        for entry in range(rare_offsets[row], indptr[row + 1]):
            rare_column = np.uint32(indices[entry])
            value = data[entry]
            for posting in range(posting_ranges[rare_column, 0], posting_ranges[rare_column, 1]):
                scores[posting_rows[posting]] += value * posting_values[posting]
        if len(set_sizes):  # Jaccard: divide the intersection by the union
            set_size = set_sizes[row]
            for j in range(padded_size):
                scores[j] /= max(np.float32(1), set_size + list_set_sizes[j] - scores[j])
        node = np.int64(nodes[row])
        push_candidates(heap_nodes, heap_keys, k, heap, node, list_nodes, scores, seed)
        if symmetric:
            push_query(heap_nodes, heap_keys, k, list_rows, node, list_nodes, min_keys, thresholds, scores, seed)

    for j in range(len(list_rows)):  # zero the scratch space for the next list
        for entry in range(indptr[list_rows[j]], rare_offsets[list_rows[j]]):
            dense_columns[indices[entry], j] = 0
        for entry in range(rare_offsets[list_rows[j]], indptr[list_rows[j] + 1]):
            posting_ranges[indices[entry], 0] = 0
            posting_ranges[indices[entry], 1] = 0


@kernel
def _transpose_list(
    rows: SparseRows, list_rows: np.ndarray, dense_columns: np.ndarray, posting_ranges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill the zeroed `dense_columns` and `posting_ranges`, and return the postings: offsets in the list, and values.

    The postings of rare column c are at posting_ranges[c, 0]:posting_ranges[c, 1].
    """
    indptr = rows.indptr
    indices = rows.indices
    data = rows.data
    rare_offsets = rows.rare_offsets
    posting_count = 0
    for j in range(len(list_rows)):
        for entry in range(indptr[list_rows[j]], rare_offsets[list_rows[j]]):
            dense_columns[indices[entry], j] = data[entry]
        for entry in range(rare_offsets[list_rows[j]], indptr[list_rows[j] + 1]):
            posting_ranges[indices[entry], 1] += 1
            posting_count += 1
    posting_rows = np.empty(posting_count + 1, np.uint32)
    posting_values = np.empty(posting_count + 1, np.float32)
    next_offset = 1  # a start of 0 means that the column has no range yet
    for j in range(len(list_rows)):
        for entry in range(rare_offsets[list_rows[j]], indptr[list_rows[j] + 1]):
            column = indices[entry]
            if posting_ranges[column, 0] == 0:  # replace the count with an empty range of that capacity
                capacity = posting_ranges[column, 1]
                posting_ranges[column, 0] = next_offset
                posting_ranges[column, 1] = next_offset
                next_offset += capacity
            posting_rows[posting_ranges[column, 1]] = j
            posting_values[posting_ranges[column, 1]] = data[entry]
            posting_ranges[column, 1] += 1
    return posting_rows, posting_values
