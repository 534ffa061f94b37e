"""Each node's largest expected Jaccard similarities, for graphs with too many pairs.

An estimate of E|intersection| / E|union| selects a shortlist, which the formula reranks. The estimate reads a bounded
number of two-hop paths: a node with too many samples its edges, and a hub is truncated to `_MAX_HUB_DEGREE` neighbors.
"""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.jit import kernel
from lacunet.core.random import create_stream, derive_seed, draw_uniform
from lacunet.core.rows import compute_reciprocal, replace_data
from lacunet.neighbor_search.csr_builder import build_csr_by_rows
from lacunet.neighbor_search.min_heap import partition_top_k
from lacunet.proximity.binary_search import bisect_sorted
from lacunet.proximity.jaccard_formulas import EdgeArrays, NodeTables, compute_similarities, extract_edge_arrays

_MAX_HUB_DEGREE = 2048
_PATHS_PER_ENTRY = 256  # a row's budget, for each of its edges and each entry of its result
_SHORTLIST_FACTOR = 1.5
_CANDIDATE_COST = 100  # of evaluating the formula, in paths
_PATHS_PER_CHUNK = 2**23


def compute_top_k(
    probabilities: csr_array, transposed: csr_array, tables: NodeTables, diagonal: np.ndarray, k: int, seed: int
) -> csr_array:
    """Return the diagonal and up to k other entries in each row."""
    max_degree = max(_MAX_HUB_DEGREE, 2 * k)
    outgoing = extract_edge_arrays(probabilities)
    incoming = extract_edge_arrays(_truncate_hubs(transposed, tables.degree_means, max_degree))
    incoming = incoming._replace(probabilities=incoming.probabilities.astype(np.float32))
    path_counts = replace_data(probabilities, np.diff(incoming.indptr)[probabilities.indices]).sum(axis=1)
    budgets = np.minimum(path_counts, np.maximum(8 * max_degree, _PATHS_PER_ENTRY * (np.diff(outgoing.indptr) + k)))
    shortlist_size = int(_SHORTLIST_FACTOR * k) + 8
    write_rows = partial(
        _write_top_k_rows,
        outgoing,
        incoming,
        tables,
        diagonal,
        budgets,
        shortlist_size,
        k,
        derive_seed(seed, "jaccard"),
    )
    costs = budgets + _CANDIDATE_COST * np.minimum(path_counts, shortlist_size)
    return build_csr_by_rows(write_rows, np.minimum(path_counts, k) + 1, costs, _PATHS_PER_CHUNK, "Expected Jaccard")


def _truncate_hubs(transposed: csr_array, degrees: np.ndarray, max_degree: int) -> csr_array:
    """Keep a hub's in-neighbors for which it is the largest fraction of the expected degree."""
    hubs = np.flatnonzero(np.diff(transposed.indptr) > max_degree)
    if not len(hubs):
        return transposed
    truncated = transposed.copy()
    inverse_degrees = compute_reciprocal(np.maximum(degrees, 1))
    for start, stop in zip(truncated.indptr[hubs], truncated.indptr[hubs + 1], strict=True):
        probabilities = truncated.data[start:stop]
        order = np.argsort(-probabilities * inverse_degrees[truncated.indices[start:stop]], kind="stable")
        probabilities[order[max_degree:]] = 0
    truncated.eliminate_zeros()
    return truncated


@kernel
def _write_top_k_rows(
    outgoing: EdgeArrays,
    incoming: EdgeArrays,
    tables: NodeTables,
    diagonal: np.ndarray,
    budgets: np.ndarray,
    shortlist_size: int,
    k: int,
    seed: int,
    first_row: int,
    row_sizes: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
) -> None:
    node_count = len(diagonal)
    means = tables.degree_means
    intersections = np.zeros(node_count, np.float32)
    row_probabilities = np.zeros(node_count)
    candidates = np.empty(node_count + 1, np.int32)
    scores = np.empty(node_count)
    stop_offsets = np.empty(node_count, np.int64)
    entry_count = 0
    for u in range(first_row, first_row + len(row_sizes)):
        if outgoing.indptr[u] == outgoing.indptr[u + 1]:
            continue
        random_offset = draw_uniform(create_stream(seed, u))
        size = _estimate_intersections(outgoing, incoming, u, budgets[u], random_offset, intersections, candidates)
        for i in range(size):
            v = candidates[i]
            intersection = min(intersections[v], means[u], means[v])
            scores[i] = intersection / max(1.0, means[u] + means[v] - intersection)
            intersections[v] = 0
        size = partition_top_k(candidates, scores, size, shortlist_size)

        for entry in range(outgoing.indptr[u], outgoing.indptr[u + 1]):
            row_probabilities[outgoing.indices[entry]] = outgoing.probabilities[entry]
        shortlist = candidates[:size]
        common_probabilities = _gather_common_neighbors(outgoing, u, shortlist, row_probabilities, stop_offsets)
        compute_similarities(tables, u, shortlist, stop_offsets, common_probabilities, row_probabilities, scores)
        for entry in range(outgoing.indptr[u], outgoing.indptr[u + 1]):
            row_probabilities[outgoing.indices[entry]] = 0
        size = partition_top_k(candidates, scores, size, k)

        candidates[size] = u
        scores[size] = diagonal[u]
        for i in range(size + 1):
            indices[entry_count + i] = candidates[i]
            data[entry_count + i] = scores[i]
        row_sizes[u - first_row] = size + 1
        entry_count += size + 1


@kernel
def _estimate_intersections(
    outgoing: EdgeArrays,
    incoming: EdgeArrays,
    u: int,
    budget: int,
    random_offset: float,
    intersections: np.ndarray,
    candidates: np.ndarray,
) -> int:
    """Set intersections[v] to a Horvitz–Thompson estimate of Σ_w p_uw p_vw, by systematic sampling of u's edges.

    Write each v ≠ u with a positive estimate to `candidates`, and return their number.
    """
    start = outgoing.indptr[u]
    stop = outgoing.indptr[u + 1]
    path_count = 0.0
    for entry in range(start, stop):
        w = outgoing.indices[entry]
        path_count += incoming.indptr[w + 1] - incoming.indptr[w]
    # An edge is included with probability min(1, rate × p). Three iterations bring the paths near the budget.
    is_sampled = path_count > budget
    rate = 1.0
    if is_sampled:
        for _ in range(3):
            expected_path_count = 1e-100
            for entry in range(start, stop):
                w = outgoing.indices[entry]
                in_degree = incoming.indptr[w + 1] - incoming.indptr[w]
                expected_path_count += min(1.0, rate * outgoing.probabilities[entry]) * in_degree
            rate *= budget / expected_path_count

    size = 0
    intersections[u] = 1  # keeps u out of the candidates
    scans_all_nodes = budget > len(intersections)  # which is then faster than appending candidates on each path
    for entry in range(start, stop):
        inclusion_probability = min(1.0, rate * outgoing.probabilities[entry]) if is_sampled else 1.0
        random_offset += inclusion_probability
        if random_offset < 1:
            continue
        random_offset -= 1
        w = outgoing.indices[entry]
        weight = np.float32(outgoing.probabilities[entry] / inclusion_probability)
        sources = incoming.indices[incoming.indptr[w] : incoming.indptr[w + 1]].view(np.uint32)
        source_probabilities = incoming.probabilities[incoming.indptr[w] :]
        for i in range(len(sources)):
            if not scans_all_nodes:
                candidates[size] = sources[i]
                size += int(intersections[sources[i]] == 0)  # branchless append
            intersections[sources[i]] += max(weight * source_probabilities[i], np.float32(1e-37))
    intersections[u] = 0
    if scans_all_nodes:
        for v in range(len(intersections)):
            candidates[size] = v
            size += int(intersections[v] > 0)
    return size


@kernel
def _gather_common_neighbors(
    outgoing: EdgeArrays, u: int, candidates: np.ndarray, row_probabilities: np.ndarray, stop_offsets: np.ndarray
) -> np.ndarray:
    """Return `common_probabilities` for `compute_similarities`, and set its `stop_offsets`."""
    u_neighbors = outgoing.indices[outgoing.indptr[u] : outgoing.indptr[u + 1]]
    capacity = 1
    for v in candidates:
        capacity += min(len(u_neighbors), outgoing.indptr[v + 1] - outgoing.indptr[v])
    common_probabilities = np.empty((capacity, 2))
    size = np.uint64(0)
    for i in range(len(candidates)):
        start = outgoing.indptr[candidates[i]]
        stop = outgoing.indptr[candidates[i] + 1]
        v_neighbors = outgoing.indices[start:stop].view(np.uint32)
        v_probabilities = outgoing.probabilities[start:stop]
        # Both loops append without branching.
        if len(v_neighbors) > 32 * len(u_neighbors):
            for w in u_neighbors:
                index = bisect_sorted(v_neighbors, 0, len(v_neighbors), w)
                common_probabilities[size, 0] = row_probabilities[w]
                common_probabilities[size, 1] = v_probabilities[index]
                size += np.uint64(v_neighbors[index] == w)
        else:
            for index in range(len(v_neighbors)):
                p_uw = row_probabilities[v_neighbors[index]]
                common_probabilities[size, 0] = p_uw
                common_probabilities[size, 1] = v_probabilities[index]
                size += np.uint64(p_uw > 0)
        stop_offsets[i] = size
    return common_probabilities
