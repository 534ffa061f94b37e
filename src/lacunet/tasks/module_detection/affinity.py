"""The affinity graph on which modules grow: expected weights, reinforced by shared neighbors, with bounded degrees."""

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.jit import kernel
from lacunet.core.parallel import run_balanced_chunks
from lacunet.core.rows import compute_reciprocal, compute_row_norms, replace_data, scale_rows
from lacunet.linalg.products import get_csr_arrays
from lacunet.neighbor_search.min_heap import partition_top_k

_COSINE_EXPONENT = 0.25
_MAX_DEGREE = 100
_OPERATIONS_PER_CHUNK = 50_000_000
_ENTRIES_PER_CHUNK = 2_000_000


def build_affinity_graph(weights: csr_array) -> csr_array:
    """Return s(u, v)² / √(m(u) m(v)) for the symmetric `weights`, scaled to their total.

    s = w · cos^¼, where cos is the cosine similarity of two rows of `weights` with each row's largest weight on the
    diagonal. m(u) is the largest s at u, so an edge counts for little if both endpoints have far stronger ones. An edge
    is kept if it is among the `_MAX_DEGREE` strongest of both endpoints, which bounds the cost of growing a module.
    """
    affinity = replace_data(weights, weights.data * _compute_edge_cosines(weights) ** _COSINE_EXPONENT)
    scales = compute_reciprocal(np.sqrt(affinity.max(axis=1).toarray()))
    affinity.data *= scale_rows(affinity, scales).data * scales[weights.indices]
    affinity.data *= weights.data.sum() / affinity.data.sum()
    return _keep_mutual_top_edges(affinity)


def _compute_edge_cosines(weights: csr_array) -> np.ndarray:
    indptr, indices, data = get_csr_arrays(weights)
    degrees = np.diff(indptr)
    loops = weights.max(axis=1).toarray().astype(np.float32)
    inverse_norms = compute_reciprocal(np.hypot(compute_row_norms(weights), loops))
    cosines = np.zeros(len(data), np.float32)

    def compute_chunk(start: int, stop: int) -> None:
        _compute_row_cosines(indptr, indices, data, loops, inverse_norms, cosines, start, stop)

    costs = degrees * np.minimum(degrees, 2 * degrees.mean() + 16).astype(np.int64)
    run_balanced_chunks(compute_chunk, costs, _OPERATIONS_PER_CHUNK, "Comparing neighborhoods")
    return np.maximum(cosines, _transpose_data(weights, cosines))


def _keep_mutual_top_edges(affinity: csr_array) -> csr_array:
    indptr, _, data = get_csr_arrays(affinity)
    is_top = np.zeros(len(data), bool)

    def select_chunk(start: int, stop: int) -> None:
        _mark_top_entries(indptr, data, is_top, start, stop)

    run_balanced_chunks(select_chunk, np.diff(indptr), _ENTRIES_PER_CHUNK, "Selecting edges")
    is_mutual = is_top & _transpose_data(affinity, is_top)
    pruned = replace_data(affinity, np.where(is_mutual, affinity.data, 0)).copy()
    pruned.eliminate_zeros()
    return pruned


def _transpose_data(pattern: csr_array, data: np.ndarray) -> np.ndarray:
    """Return the element of `data` at (v, u) for each entry (u, v) of a symmetric sparsity pattern."""
    return replace_data(pattern, data).T.tocsr().data


@kernel
def _compute_row_cosines(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    loops: np.ndarray,
    inverse_norms: np.ndarray,
    cosines: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Fill each edge's entry in the row of its endpoint of higher degree, so that a hub's row is scanned once."""
    dense_row = np.zeros(len(loops), np.float32)
    for node in range(start, stop):
        degree = indptr[node + 1] - indptr[node]
        dense_row[node] = loops[node]
        for entry in range(indptr[node], indptr[node + 1]):
            dense_row[indices[entry]] = data[entry]
        for entry in range(indptr[node], indptr[node + 1]):
            neighbor = indices[entry]
            if (indptr[neighbor + 1] - indptr[neighbor], neighbor) < (degree, node):
                product = data[entry] * loops[neighbor]
                for other in range(np.uint64(indptr[neighbor]), np.uint64(indptr[neighbor + 1])):
                    product += data[other] * dense_row[np.uint32(indices[other])]
                cosines[entry] = product * inverse_norms[node] * inverse_norms[neighbor]
        dense_row[node] = 0
        for entry in range(indptr[node], indptr[node + 1]):
            dense_row[indices[entry]] = 0


@kernel
def _mark_top_entries(indptr: np.ndarray, data: np.ndarray, is_top: np.ndarray, start: int, stop: int) -> None:
    for node in range(start, stop):
        entries = np.arange(indptr[node], indptr[node + 1])
        scores = data[indptr[node] : indptr[node + 1]].copy()
        for index in range(partition_top_k(entries, scores, len(entries), _MAX_DEGREE)):
            is_top[entries[index]] = True
