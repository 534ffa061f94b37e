"""An order of a graph's rows in which consecutive rows share neighbors, for cache locality in sparse products.

It is a maximum adjacency search (Tarjan and Yannakakis, 1984) that restarts after each block of rows: the next row is
the one with the most edges from the current block. Only the order of computation changes, so results don't.
"""

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.jit import kernel
from lacunet.core.parallel import run_interruptibly
from lacunet.linalg.intrinsics import prefetch_element

_BLOCK_SIZE = 1024  # the dense rows of a block fit in a core's private cache
_BUCKET_COUNT = 8  # edge counts saturate here
_BUCKET_CAPACITY = 2**14
_VISITED = 255


def compute_locality_order(adjacency: csr_array) -> np.ndarray:
    """Return a permutation of the rows of a square matrix, as int32."""
    indptr = adjacency.indptr.astype(np.int64)
    indices = np.asarray(adjacency.indices, np.int32)
    return run_interruptibly(lambda: _search_blocks(indptr, indices))


@kernel
def _search_blocks(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    row_count = len(indptr) - 1
    order = np.empty(row_count, np.int32)
    edge_counts = np.zeros(row_count, np.uint8)
    # Bucket k is a FIFO queue of the rows that have reached k + 1 edges from the block.
    buckets = np.empty((_BUCKET_COUNT, _BUCKET_CAPACITY), np.int32)
    heads = np.zeros(_BUCKET_COUNT, np.int64)
    tails = np.zeros(_BUCKET_COUNT, np.int64)
    next_seed = 0
    block_start = 0
    for position in range(row_count):
        row = -1
        bucket = _BUCKET_COUNT - 1
        while bucket >= 0 and row < 0:
            if heads[bucket] == tails[bucket]:
                bucket -= 1
                continue
            if edge_counts[buckets[bucket, heads[bucket]]] != _VISITED:
                row = buckets[bucket, heads[bucket]]
            heads[bucket] += 1
        if row < 0:
            while edge_counts[next_seed] == _VISITED:
                next_seed += 1
            row = next_seed
        size = position - block_start
        if size >= _BLOCK_SIZE or (bucket < 1 and size >= _BLOCK_SIZE // 8):
            for index in range(tails[0]):
                if edge_counts[buckets[0, index]] != _VISITED:
                    edge_counts[buckets[0, index]] = 0
            heads[:] = 0
            tails[:] = 0
            block_start = position
        order[position] = row
        edge_counts[row] = _VISITED
        for entry in range(indptr[row], indptr[row + 1]):
            neighbor = indices[entry]
            count = edge_counts[neighbor]
            if count < _BUCKET_COUNT and tails[count] < _BUCKET_CAPACITY:
                edge_counts[neighbor] = count + 1
                buckets[count, tails[count]] = neighbor
                tails[count] += 1
                if count == 1:  # it will probably join the block
                    prefetch_element(indices, indptr[neighbor])
                    prefetch_element(indices, indptr[neighbor] + 16)
    return order
