"""Path-based link prediction indices for given pairs, and candidate generation along short paths.

With the weighted adjacency A, D = diag(max(degree, 1)) and the elementwise product ∘, `PATH_INDICES` are:

    common_neighbors              A A                          (Liben-Nowell and Kleinberg, 2007)
    resource_allocation           R = A D⁻¹ A                  (Zhou, Lü and Zhang, 2009)
    local_community_links         (A ∘ R) A                    after Cannistraci, Alanis-Lobato and Ravasi (2013)
    local_community_allocation    (A ∘ R) D⁻¹ A
    normalized_l3                 A D^−½ A D^−½ A              (Kovács et al., 2019)
    three_hop_allocation          R D⁻¹ A
    two_hop_overlap               [A + A A > 0] A

The kernels' inner loops use unsigned indices, for which Numba emits no wraparound of negative values.
"""

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.jit import kernel
from lacunet.core.parallel import run_balanced_chunks
from lacunet.core.rows import replace_data
from lacunet.linalg.products import get_csr_arrays
from lacunet.neighbor_search.min_heap import partition_top_k

PATH_INDICES = (
    "common_neighbors",
    "resource_allocation",
    "local_community_links",
    "local_community_allocation",
    "normalized_l3",
    "three_hop_allocation",
    "two_hop_overlap",
)
_PATH_INDEX_SCALES = np.array([0.3, 1e-3, 1e-3, 1e-5, 1e-3, 1e-5, 0.3], np.float32)
_MAX_EXPANDED_DEGREE = 2000  # paths through a larger hub are numerous and uninformative
_MAX_FIRST_HOPS = 256
_BEAM_WIDTH = 16
_MIN_EDGE_WEIGHT = 1e-6  # products of smaller weights would underflow float32
_OPERATIONS_PER_CHUNK = 10_000_000
_MAX_TRIANGLE_OPERATIONS = 150_000_000


def compress_path_indices(indices: np.ndarray) -> np.ndarray:
    """Return the `PATH_INDICES` on a logarithmic scale, as features."""
    return np.log1p(indices / _PATH_INDEX_SCALES)


class PathCounter:
    """Weighted path counts on a symmetric adjacency matrix.

    Attributes:
        csr_arrays: The `indptr`, `indices` and `data` of `adjacency`.
        neighbor_counts: The unweighted degrees.
        degrees: The weighted degrees.
        node_costs: The number of operations that expand each node's 2-hop paths.
    """

    def __init__(self, adjacency: csr_array) -> None:
        self.adjacency = replace_data(adjacency, adjacency.data.clip(_MIN_EDGE_WEIGHT))
        self.csr_arrays = get_csr_arrays(self.adjacency)
        indptr = self.csr_arrays[0]
        self.neighbor_counts = np.diff(indptr)
        self.degrees = np.asarray(self.adjacency.sum(axis=1, dtype=np.float64), np.float32)
        self._inverse_degrees = 1 / np.maximum(self.degrees, 1)
        expansion_costs = np.where(self.neighbor_counts > _MAX_EXPANDED_DEGREE, 1, self.neighbor_counts)
        self._two_hop_counts = np.diff(np.r_[0, np.cumsum(expansion_costs[self.adjacency.indices])][indptr])
        sampled_counts = self._two_hop_counts * _MAX_FIRST_HOPS // self.neighbor_counts.clip(_MAX_FIRST_HOPS)
        self.node_costs = self.neighbor_counts + sampled_counts

    def orient_by_degree(self, pairs: np.ndarray) -> np.ndarray:
        """Put the node of higher degree first in each pair; on a tie, the lower index."""
        first_degrees, second_degrees = self.degrees[pairs.T]
        is_swapped = (first_degrees < second_degrees) | (first_degrees == second_degrees) & (pairs[:, 0] > pairs[:, 1])
        return np.where(is_swapped[:, None], pairs[:, ::-1], pairs)

    def compute_indices(self, pairs: np.ndarray) -> np.ndarray:
        """Return the `PATH_INDICES` of each pair. Pairs with one first node share its expansion."""
        order = np.argsort(pairs[:, 0], kind="stable")
        first, second = np.ascontiguousarray(pairs[order].T, np.int32)
        out = np.zeros((len(pairs), len(PATH_INDICES)), np.float32)

        def count_chunk(start: int, stop: int) -> None:
            scratch = np.zeros((len(self.degrees), 3), np.float32)
            chunk = slice(start, stop)
            _count_paths(
                *self.csr_arrays, self._inverse_degrees, first[chunk], second[chunk], order[chunk], scratch, out
            )

        is_new_node = np.diff(first, prepend=-1) != 0
        costs = np.where(is_new_node, self.node_costs[first], 0) + self.neighbor_counts[second]
        run_balanced_chunks(count_chunk, costs, _OPERATIONS_PER_CHUNK, "Counting paths")
        return out

    def compute_clustering_coefficients(self) -> np.ndarray:
        """Return two variants of the local clustering coefficient of each node u.

        They are the means, over the neighbors w, of the common neighbors of u and w divided by the degree of u and by
        that of w. On a large graph the neighbors are subsampled.
        """
        out = np.zeros((len(self.degrees), 2), np.float32)
        sample_fraction = min(1.0, _MAX_TRIANGLE_OPERATIONS / max(1, self._two_hop_counts.sum()))

        def count_chunk(start: int, stop: int) -> None:
            is_neighbor = np.zeros(len(out), np.bool_)
            _count_triangles(*self.csr_arrays, self._inverse_degrees, sample_fraction, is_neighbor, start, stop, out)

        costs = self.neighbor_counts + (self._two_hop_counts * sample_fraction).astype(np.int64)
        run_balanced_chunks(count_chunk, costs, _OPERATIONS_PER_CHUNK, "Counting triangles")
        return out

    def find_top_endpoints(self, rows: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the k non-neighbors of each row with the largest weight of 2-hop paths, and of 3-hop paths.

        Both results have the shape (2, len(rows), k): the node indices, padded with −1, and the path weights.
        """
        endpoints = np.full((2, len(rows), k), -1, np.int32)
        weights = np.zeros((2, len(rows), k), np.float32)
        rows = rows.astype(np.int32)

        def expand_chunk(start: int, stop: int) -> None:
            n = len(self.degrees)
            scratch = np.zeros(n, np.float32), np.empty(n, np.int32), np.empty(n), np.empty(n, np.int32), np.empty(n)
            _expand_paths(*self.csr_arrays, self._inverse_degrees, rows, start, stop, *scratch, endpoints, weights)

        mean_neighbor_degrees = self._two_hop_counts[rows] // self.neighbor_counts[rows].clip(1)
        costs = self.node_costs[rows] + _BEAM_WIDTH * mean_neighbor_degrees
        run_balanced_chunks(expand_chunk, costs, _OPERATIONS_PER_CHUNK, "Expanding paths")
        return endpoints, weights


@kernel
def _count_paths(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    inverse_degrees: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    output_rows: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Accumulate `PATH_INDICES`. For the current first node u, `scratch` holds row u of A, A D^−½ A and A D⁻¹ A."""
    for pair in range(len(first)):
        u = first[pair]
        v = second[pair]
        result = out[output_rows[pair]]
        degree = indptr[u + 1] - indptr[u]
        sample_size = min(degree, _MAX_FIRST_HOPS)
        if pair == 0 or u != first[pair - 1]:
            for i in range(indptr[u], indptr[u + 1]):
                scratch[indices[i], 0] = data[i]
            for k in range(sample_size):
                i = indptr[u] + k * degree // sample_size
                w = indices[i]
                weight = np.float32(data[i] * degree / sample_size)
                l3_weight = weight * np.sqrt(inverse_degrees[w])
                allocation_weight = weight * inverse_degrees[w]
                if indptr[w + 1] - indptr[w] <= _MAX_EXPANDED_DEGREE:
                    for j in range(np.uint64(indptr[w]), np.uint64(indptr[w + 1])):
                        endpoint = np.uint32(indices[j])
                        edge_weight = data[j]
                        scratch[endpoint, 1] += l3_weight * edge_weight
                        scratch[endpoint, 2] += allocation_weight * edge_weight
        for i in range(indptr[v], indptr[v + 1]):
            x = indices[i]
            if x != u and scratch[x, 0] + scratch[x, 1] > 0:
                common = data[i] * scratch[x, 0]
                result[0] += common
                result[1] += common * inverse_degrees[x]
                result[2] += common * scratch[x, 2]
                result[3] += common * scratch[x, 2] * inverse_degrees[x]
                result[4] += data[i] * scratch[x, 1] * np.sqrt(inverse_degrees[x])
                result[5] += data[i] * scratch[x, 2] * inverse_degrees[x]
                result[6] += data[i]
        if pair + 1 == len(first) or u != first[pair + 1]:
            for i in range(indptr[u], indptr[u + 1]):
                scratch[indices[i], 0] = 0
            if sample_size * degree > len(scratch):  # then the 2-hop paths probably outnumber the nodes
                scratch[:] = 0
                continue
            for k in range(sample_size):
                w = indices[indptr[u] + k * degree // sample_size]
                if indptr[w + 1] - indptr[w] <= _MAX_EXPANDED_DEGREE:
                    for j in range(np.uint64(indptr[w]), np.uint64(indptr[w + 1])):
                        endpoint = np.uint32(indices[j])
                        scratch[endpoint, 1] = 0
                        scratch[endpoint, 2] = 0


@kernel
def _count_triangles(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    inverse_degrees: np.ndarray,
    sample_fraction: float,
    is_neighbor: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    for u in range(start, stop):
        degree = indptr[u + 1] - indptr[u]
        sample_size = min(degree, 2 + int(degree * sample_fraction))
        for i in range(indptr[u], indptr[u + 1]):
            is_neighbor[indices[i]] = True
        for k in range(sample_size):
            w = indices[indptr[u] + k * degree // sample_size]
            common = np.float32(0)
            if indptr[w + 1] - indptr[w] <= _MAX_EXPANDED_DEGREE:
                for j in range(np.uint64(indptr[w]), np.uint64(indptr[w + 1])):
                    common += data[j] * is_neighbor[np.uint32(indices[j])]  # branchless: the test is unpredictable
            out[u, 0] += common * inverse_degrees[u] / sample_size
            out[u, 1] += common * inverse_degrees[w] / sample_size
        for i in range(indptr[u], indptr[u + 1]):
            is_neighbor[indices[i]] = False


@kernel
def _expand_paths(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    inverse_degrees: np.ndarray,
    rows: np.ndarray,
    start: int,
    stop: int,
    accumulator: np.ndarray,
    frontier: np.ndarray,
    frontier_weights: np.ndarray,
    visited: np.ndarray,
    scores: np.ndarray,
    endpoints: np.ndarray,
    endpoint_weights: np.ndarray,
) -> None:
    """Run a beam search from each row: the third hop expands only the `_BEAM_WIDTH` best 2-hop endpoints."""
    for query in range(start, stop):
        u = rows[query]
        degree = indptr[u + 1] - indptr[u]
        for i in range(degree):
            frontier[i] = indices[indptr[u] + i]
            frontier_weights[i] = data[indptr[u] + i] * inverse_degrees[frontier[i]]
        frontier_size = partition_top_k(frontier, frontier_weights, degree, _MAX_FIRST_HOPS)
        for hop in range(2):
            accumulator[u] = -np.inf  # excludes u and its neighbors
            for i in range(indptr[u], indptr[u + 1]):
                accumulator[indices[i]] = -np.inf
            visited_count = 0
            for i in range(frontier_size):
                w = frontier[i]
                weight = frontier_weights[i]
                if indptr[w + 1] - indptr[w] <= _MAX_EXPANDED_DEGREE:
                    for j in range(np.uint64(indptr[w]), np.uint64(indptr[w + 1])):
                        x = np.uint32(indices[j])
                        total = accumulator[x]
                        visited[np.uint64(visited_count)] = x
                        visited_count += total == 0  # branchless: the test is unpredictable
                        accumulator[x] = total + (weight * data[j] + 1e-30)
            for i in range(visited_count):
                x = np.uint32(visited[i])
                scores[i] = accumulator[x]
                accumulator[x] = 0
            if hop == 0:
                for i in range(visited_count):
                    frontier[i] = visited[i]
                    frontier_weights[i] = scores[i] * np.sqrt(inverse_degrees[np.uint32(visited[i])])
                frontier_size = partition_top_k(frontier, frontier_weights, visited_count, _BEAM_WIDTH)
            for i in range(partition_top_k(visited, scores, visited_count, endpoints.shape[2])):
                endpoints[hop, query, i] = visited[i]
                endpoint_weights[hop, query, i] = scores[i]
        accumulator[u] = 0
        for i in range(indptr[u], indptr[u + 1]):
            accumulator[indices[i]] = 0
