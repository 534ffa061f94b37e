"""The data that recommendation computes once for a graph: item neighbors, item vectors and popularity."""

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.memory import require_memory
from lacunet.core.parallel import run_balanced_chunks
from lacunet.core.rows import compute_reciprocal, replace_data, scale_rows
from lacunet.linalg.products import get_csr_arrays
from lacunet.linalg.svd import compute_randomized_svd
from lacunet.tasks.recommendation.candidates import (
    FEATURE_COUNT,
    LIST_SIZE,
    RANKS,
    Candidates,
    IndexArrays,
    find_neighbors,
    generate_candidates,
)
from lacunet.tasks.recommendation.interactions import Interactions, select_neighbor_count

_NEIGHBOR_COUNT = 200
_MAX_VECTOR_ELEMENTS = 32_000_000
_NODES_PER_RANK = 4
_SVD_ITERATIONS = 4
_HALF_LIFE = 0.1  # as a fraction of the edges, in the order of time
_ENTRIES_PER_CHUNK = 50_000
_BYTES_PER_ENTRY = 80
_BYTES_PER_NODE = 1000


def select_rank(matrix: csr_array) -> int:
    """Return the number of singular vectors. It falls on a small graph, and on a large one to bound memory."""
    memory_limit = max(RANKS[1], _MAX_VECTOR_ELEMENTS // sum(matrix.shape))
    return max(1, min(RANKS[-1], memory_limit, min(matrix.shape) // _NODES_PER_RANK))


class CandidateIndex:
    """Generates the candidates of any user of `interactions`."""

    def __init__(self, interactions: Interactions, rank: int, seed: int) -> None:
        matrix = interactions.matrix
        require_memory(
            _BYTES_PER_ENTRY * matrix.nnz + _BYTES_PER_NODE * sum(matrix.shape),
            f"Indexing {matrix.nnz:,} links for recommendation",
            "Pass a subgraph.",
        )
        self.interactions = interactions
        by_user = get_csr_arrays(matrix)
        self._by_item = get_csr_arrays(matrix.T.tocsr())
        user_degrees = matrix.sum(axis=1)
        item_degrees = matrix.sum(axis=0)
        item_counts = np.diff(self._by_item[0])
        recency = _compute_recency(interactions)
        recent_degrees = replace_data(matrix, matrix.data * recency).sum(axis=0)
        self.total_recent_degree = float(recent_degrees.sum()) or 1.0

        shape = matrix.shape[1], select_neighbor_count(_NEIGHBOR_COUNT, matrix.shape[1])
        related = np.zeros(shape, np.int32), np.zeros(shape, np.float32)

        def search_chunk(start: int, stop: int) -> None:
            outputs = (array[start:stop] for array in related)
            find_neighbors(self._by_item, by_user, item_degrees, user_degrees, np.arange(start, stop), *outputs)

        run_balanced_chunks(search_chunk, item_counts, _ENTRIES_PER_CHUNK, "Finding related nodes")
        self.arrays = IndexArrays(
            by_user,
            recency,
            user_degrees,
            item_degrees,
            item_counts,
            recent_degrees,
            np.argsort(-recent_degrees, kind="stable"),
            *related,
            get_csr_arrays(interactions.similar_users),
            get_csr_arrays(interactions.similar_items),
            _compute_item_vectors(matrix, user_degrees, item_degrees, rank, seed),
        )

    def generate_candidates(self, users: np.ndarray, count: int = LIST_SIZE) -> Candidates:
        """Return up to `count` items for each of `users` that it is not linked to."""
        arrays = self.arrays
        peers = np.zeros((len(users), _NEIGHBOR_COUNT), np.int32), np.zeros((len(users), _NEIGHBOR_COUNT), np.float32)
        find_neighbors(arrays.by_user, self._by_item, arrays.user_degrees, arrays.item_degrees, users, *peers)
        shape = len(users), min(count, len(arrays.item_degrees))
        candidates = Candidates(
            np.full(shape, -1, np.int32),
            np.zeros((*shape, FEATURE_COUNT), np.float32),
            np.full((*shape, 3), -1, np.int32),
        )
        generate_candidates(arrays, users, *peers, candidates)
        return candidates


def _compute_recency(interactions: Interactions) -> np.ndarray:
    """Return 2^(−age / half-life) for each entry. The age is the fraction of later entries, so it has no unit."""
    times = interactions.times
    if times is None:
        return np.ones(interactions.matrix.nnz, np.float32)
    later_counts = len(times) - np.searchsorted(np.sort(times), times, "right")
    return np.exp2(-later_counts / max(1, _HALF_LIFE * len(times))).astype(np.float32)


def _compute_item_vectors(
    matrix: csr_array, user_degrees: np.ndarray, item_degrees: np.ndarray, rank: int, seed: int
) -> np.ndarray:
    if not matrix.nnz:
        return np.zeros((matrix.shape[1], 1), np.float32)
    normalized = scale_rows(matrix, compute_reciprocal(np.sqrt(user_degrees)))
    normalized.data /= np.sqrt(item_degrees)[matrix.indices]
    return np.ascontiguousarray(compute_randomized_svd(normalized, rank, seed, iterations=_SVD_ITERATIONS).right)
