"""Candidate generation: endpoints of 2-hop and 3-hop paths, nearest neighbors by k-hop features, reciprocal edges."""

from collections.abc import Iterator

import numpy as np

from lacunet.core.edges import compute_pair_keys, find_entries
from lacunet.core.rows import expand_row_indices
from lacunet.model_selection.negative_sampling import list_all_pairs
from lacunet.neighbor_search.dense import search_approximate, search_neighbors
from lacunet.tasks.link_prediction.target import LinkTarget, RelationTarget

_MIN_PAIRS_PER_GENERATOR = 200_000
_CANDIDATES_PER_PROPOSAL = 4
_MAX_GLOBAL_CANDIDATES_PER_PROPOSAL = 500
_MIN_GLOBAL_PROPOSALS = 100  # a smaller `top` searches as widely
_MAX_CANDIDATES_PER_NODE = 200
_MAX_NEAREST_NEIGHBORS = 2000
_MAX_EXACT_ROWS = 10_000  # at the recall that candidates need, an index pays off early
_TARGET_RECALL = 0.7
_PRUNED_TARGET_RECALL = 0.3  # only the most similar pairs of the whole graph are kept, and those are found first
# The operations that one generator's candidates of one query node may cost, which bounds the latency of a query.
_OPERATIONS_PER_QUERY = 1_000_000
_OPERATIONS_PER_PAIR = 2000  # besides the expansion of paths


def generate_candidates(target: LinkTarget, rows: np.ndarray | None, top: int) -> np.ndarray:
    """Return distinct non-edges that should contain the `top` best of each of `rows`, or of the graph for None."""
    graph = target.graph
    extractor = target.extractor
    is_global = rows is None
    # A node with neither edges nor attributes has no features.
    is_eligible = (extractor.paths.neighbor_counts > 0) | extractor.attributes.encoded.has_attributes
    query_rows = np.flatnonzero(is_eligible) if rows is None else np.sort(rows[is_eligible[rows]])
    proposal_count = top if is_global else top * len(query_rows)
    pair_budget = _MIN_PAIRS_PER_GENERATOR
    if not is_global:
        pair_cost = _OPERATIONS_PER_PAIR + extractor.paths.node_costs.mean()
        pair_budget = min(pair_budget, len(query_rows) * int(_OPERATIONS_PER_QUERY / pair_cost))
    pair_budget = max(pair_budget, _CANDIDATES_PER_PROPOSAL * proposal_count)
    blocks = list(_iterate_blocks(target, query_rows, is_eligible))
    parts = [np.empty((0, 2), np.int64)]
    if sum(len(sources) * len(targets) for sources, targets in blocks) <= 2 * pair_budget:
        parts += [list_all_pairs(*block) for block in blocks]
    else:
        if is_global:
            pair_budget = min(pair_budget, _MAX_GLOBAL_CANDIDATES_PER_PROPOSAL * max(top, _MIN_GLOBAL_PROPOSALS))
        k = -(-pair_budget // len(query_rows))
        recall = _PRUNED_TARGET_RECALL if is_global and k == 1 else _TARGET_RECALL
        if is_global:  # the best pairs are unevenly distributed over the nodes, so retrieve more and prune
            k = max(k, min(_MAX_CANDIDATES_PER_NODE, 2 + 8 * k))
        k = min(k, int(is_eligible.sum()))
        for result in _retrieve_targets(target, query_rows, blocks, k, recall):
            parts.append(_select_top_pairs(target, *result, pair_budget if is_global else None))
        if graph.directed and is_global:
            parts += [part[:, ::-1] for part in parts]
        if graph.directed or isinstance(target, RelationTarget):
            parts.append(_list_linked_pairs(target, query_rows, pair_budget))
    pairs = np.concatenate(parts)
    pairs = pairs[(pairs[:, 0] != pairs[:, 1]) & (find_entries(graph, pairs) < 0) & target.space.contains(pairs)]
    n_nodes = len(graph)
    keys = compute_pair_keys(pairs, n_nodes) if is_global and not graph.directed else pairs @ [n_nodes, 1]
    return np.column_stack(np.divmod(np.unique(keys), n_nodes))


def _iterate_blocks(
    target: LinkTarget, query_rows: np.ndarray, is_eligible: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the query rows of each node group, with the eligible nodes that they can link to."""
    space = target.space
    for group in np.unique(space.groups[query_rows]):
        targets = np.flatnonzero(is_eligible & (space.weights[group] > 0)[space.groups])
        if len(targets):
            yield query_rows[space.groups[query_rows] == group], targets


def _retrieve_targets(
    target: LinkTarget, query_rows: np.ndarray, blocks: list[tuple[np.ndarray, np.ndarray]], k: int, recall: float
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield, for each generator, its query rows, their k best targets padded with −1, and the targets' scores."""
    for paths in dict.fromkeys([target.paths, target.extractor.paths]):
        for endpoints, weights in zip(*paths.find_top_endpoints(query_rows, k), strict=True):
            yield query_rows, endpoints, weights
    all_vectors = target.extractor.search_vectors
    for sources, targets in blocks:
        vectors = all_vectors if len(targets) == len(all_vectors) else all_vectors[targets]
        queries = vectors if np.array_equal(sources, targets) else all_vectors[sources]
        offsets = np.searchsorted(targets, sources).clip(max=len(targets) - 1)
        own_offsets = np.where(targets[offsets] == sources, offsets, -1)
        count = min(k, _MAX_NEAREST_NEIGHBORS, len(targets))
        if min(len(sources), len(targets)) > _MAX_EXACT_ROWS:
            result = search_approximate(queries, vectors, count, own_offsets, 0, recall)
        else:
            result = search_neighbors(queries, vectors, count, exclude=own_offsets)
        yield sources, np.where(result.rows >= 0, targets[result.rows], -1), result.scores


def _list_linked_pairs(target: LinkTarget, query_rows: np.ndarray, max_count: int) -> np.ndarray:
    """Return the non-edges that a reverse edge or another edge type links: the `max_count` most similar."""
    neighbors = target.extractor.paths.adjacency[query_rows]
    pairs = np.column_stack([query_rows[expand_row_indices(neighbors)], neighbors.indices])
    pairs = pairs[(find_entries(target.graph, pairs) < 0) & target.space.contains(pairs)]
    cosines = target.extractor.structure_hops[0].compute_cosines(*np.ascontiguousarray(pairs.T, np.int32))
    return pairs[np.argsort(-cosines, kind="stable")[:max_count]]


def _select_top_pairs(
    target: LinkTarget, query_rows: np.ndarray, targets: np.ndarray, scores: np.ndarray, max_count: int | None
) -> np.ndarray:
    groups = target.space.groups
    is_allowed = (target.space.weights + target.space.weights.T > 0)[groups[query_rows, None], groups[targets]]
    offsets = np.flatnonzero((targets >= 0) & is_allowed)
    if max_count is not None and len(offsets) > max_count:
        offsets = offsets[np.argpartition(-scores.ravel()[offsets], max_count)[:max_count]]
    return np.column_stack([query_rows[offsets // targets.shape[1]], targets.ravel()[offsets]])
