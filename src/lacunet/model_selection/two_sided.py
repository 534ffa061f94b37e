"""The test for a two-sided (bipartite) graph, from its node types or else from a 2-coloring."""

import numpy as np

from lacunet.core.edges import list_linked_pairs
from lacunet.core.graph import Graph
from lacunet.core.jit import kernel

UNKNOWN_SIDE = -1
_MIN_CYCLE_COUNT = 20  # an independent cycle is even with probability 1/2, so chance passes 1 graph in a million
_MIN_HINT_ACCURACY = 0.95


def find_sides(graph: Graph) -> np.ndarray | None:
    """Return each node's side, 0 or 1, or None unless the graph is plainly two-sided.

    That holds if the graph has two node types and every edge joins them, or if it has at most one node type, a
    2-coloring and enough cycles to rule out chance. Side 0 has most of the edges' sources. Without node types, an
    isolated node may have `UNKNOWN_SIDE`.
    """
    if not graph.n_edges or len(graph.node_type_names) > 2:
        return None
    sides = graph.node_type_codes.astype(np.int8) if len(graph.node_type_names) == 2 else _color_nodes(graph)
    if sides is None:
        return None
    source_sides, target_sides = sides[graph.get_records().pairs.T]
    if (source_sides == target_sides).any():
        return None
    if source_sides.mean() > 0.5:
        return np.where(sides == UNKNOWN_SIDE, sides, 1 - sides)
    return sides


def _color_nodes(graph: Graph) -> np.ndarray | None:
    roots = np.arange(len(graph))
    colors = np.zeros(len(graph), np.int8)
    if not _unite_with_parity(graph.adjacency.indptr, graph.adjacency.indices, roots, colors):
        return None
    sizes = np.bincount(roots, minlength=len(graph))
    if len(list_linked_pairs(graph)[0]) - len(graph) + np.count_nonzero(sizes) < _MIN_CYCLE_COUNT:
        return None
    return _align_components(graph, roots, colors, roots == sizes.argmax())


def _align_components(graph: Graph, roots: np.ndarray, colors: np.ndarray, is_largest: np.ndarray) -> np.ndarray:
    """Swap the colors of the components that disagree with the largest one, by the first hint that predicts its colors.

    The hints are whether a node is a source, and its offset in the id order. The last resort is its degree.
    """
    signs = 2.0 * colors - 1
    is_source = np.bincount(graph.get_records().sources, minlength=len(graph)) > 0
    first_side_size = np.count_nonzero(colors[is_largest] == colors[is_largest][0])
    is_before_boundary = np.cumsum(is_largest) <= first_side_size
    hints = [is_before_boundary - 0.5]
    if graph.directed or graph.records is not None:  # otherwise the input's orientation is not kept
        hints.insert(0, np.where(graph.degrees > 0, is_source - 0.5, 0))
    for hint in hints:
        agreement = np.sign(hint * signs)[is_largest].mean()
        if abs(agreement) >= 2 * _MIN_HINT_ACCURACY - 1:
            break
    else:
        hint = (graph.degrees > 0).astype(np.float64)  # the side with more nodes has the lower mean degree
        agreement = signs[is_largest].sum()
    hint_sums = np.bincount(roots, hint * signs, len(graph))[roots]
    is_swapped = (hint_sums * agreement < 0) & ~is_largest
    return np.where((graph.degrees == 0) & (hint_sums == 0), UNKNOWN_SIDE, colors ^ is_swapped).astype(np.int8)


@kernel
def _find_root(parents: np.ndarray, parities: np.ndarray, node: int) -> tuple[int, int]:
    """Return the root of `node` and the parity of the path to it, with path halving."""
    parity = 0
    while parents[node] != node:
        parent = parents[node]
        parities[node] ^= parities[parent]
        parents[node] = parents[parent]
        parity ^= parities[node]
        node = parents[node]
    return node, parity


@kernel
def _unite_with_parity(indptr: np.ndarray, indices: np.ndarray, parents: np.ndarray, parities: np.ndarray) -> bool:
    """Run union-find, and return False at the first odd cycle. Otherwise the arrays hold the roots and the colors."""
    for u in range(len(parents)):
        for i in range(indptr[u], indptr[u + 1]):
            first, first_parity = _find_root(parents, parities, u)
            second, second_parity = _find_root(parents, parities, np.int64(indices[i]))
            if first != second:
                parents[max(first, second)] = min(first, second)
                parities[max(first, second)] = first_parity ^ second_parity ^ 1
            elif first_parity == second_parity:
                return False
    for u in range(len(parents)):
        parents[u], parities[u] = _find_root(parents, parities, u)
    return True
