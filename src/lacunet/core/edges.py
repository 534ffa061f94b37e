"""Operations on a graph's edges. A pair is two node indices; an entry is an offset into the adjacency's `data`."""

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.graph import Graph
from lacunet.core.rows import expand_row_indices, find_csr_entries


def list_linked_pairs(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """Return one edge of each linked pair of nodes, and its entry."""
    sources = expand_row_indices(graph.adjacency)
    targets = graph.adjacency.indices
    is_listed = sources < targets
    if graph.directed:
        pattern = csr_array((np.ones(len(targets), np.int8), targets, graph.adjacency.indptr), graph.adjacency.shape)
        is_one_way = (pattern + pattern.multiply(pattern.T)).data == 1
        is_listed |= is_one_way
    entries = np.flatnonzero(is_listed)
    return np.column_stack([sources[entries], targets[entries]]), entries


def find_entries(graph: Graph, pairs: np.ndarray) -> np.ndarray:
    """Return the entry of the edge from each pair's first node to its second, or −1 if there is none."""
    return find_csr_entries(graph.adjacency, pairs)


def are_linked(graph: Graph, pairs: np.ndarray) -> np.ndarray:
    """Return whether an edge joins each pair, in either direction."""
    is_linked = find_entries(graph, pairs) >= 0
    if graph.directed:
        is_linked |= find_entries(graph, pairs[:, ::-1]) >= 0
    return is_linked


def remove_edges(graph: Graph, pairs: np.ndarray) -> Graph:
    """Return the graph without any edge between these pairs, in either direction."""
    pairs = np.asarray(pairs, np.int64).reshape(-1, 2)
    entries = find_entries(graph, np.concatenate([pairs, pairs[:, ::-1]]))
    mask = np.ones(graph.adjacency.nnz, bool)
    mask[entries[entries >= 0]] = False
    return graph.select_edges(mask)


def compute_pair_keys(pairs: np.ndarray, n_nodes: int) -> np.ndarray:
    """Return one integer for each pair, the same for both of its orders."""
    first, second = pairs.astype(np.int64).T
    return np.minimum(first, second) * n_nodes + np.maximum(first, second)
