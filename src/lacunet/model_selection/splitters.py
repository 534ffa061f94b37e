"""Training and test splits of edges and of labeled rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lacunet.core.edges import compute_pair_keys, find_entries, list_linked_pairs, remove_edges
from lacunet.core.graph import Graph
from lacunet.core.random import create_rng, hash_integers
from lacunet.core.rows import expand_row_indices
from lacunet.model_selection.negative_sampling import sample_negative_pairs
from lacunet.model_selection.pair_space import PairSpace


class EdgeSplit(NamedTuple):
    """A graph split for link prediction.

    Attributes:
        train: The graph without any edge, in either direction, between the pairs in `positives`.
        positives: The held-out edges, as an m × 2 array of node indices.
        negatives: As many pairs that the original graph links in neither direction; fewer if it has no more.
    """

    train: Graph
    positives: np.ndarray
    negatives: np.ndarray


def hold_out_edges(graph: Graph, fraction: float, seed: int, max_edges: int | None = None) -> EdgeSplit:
    """Hold out `fraction` of the linked pairs (rounded down), and at most `max_edges`.

    In an uncertain graph, pairs are drawn in proportion to their existence probability, by weighted sampling without
    replacement (Efraimidis and Spirakis, 2006).
    """
    rng = create_rng(seed, "holdout")
    pairs, entries = list_linked_pairs(graph)
    size = min(int(len(pairs) * fraction), len(pairs) if max_edges is None else max_edges)
    if graph.probabilities is None or not size or (graph.probabilities.data == 1).all():
        selected = rng.choice(len(pairs), size, replace=False)
    else:
        sort_keys = rng.standard_exponential(len(pairs)) / graph.probabilities.data[entries]
        selected = rng.permutation(np.sort(np.argpartition(sort_keys, size - 1)[:size]))
    positives = shuffle_endpoints(graph, pairs[selected].astype(np.int64), rng)
    return EdgeSplit(remove_edges(graph, positives), positives, sample_negative_pairs(graph, size, rng))


def shuffle_endpoints(graph: Graph, edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Reverse each undirected or mutual edge with probability 1/2, so that its order does not mark it as a positive."""
    is_swapped = (find_entries(graph, edges[:, ::-1]) >= 0) & (rng.random(len(edges)) < 0.5)
    return np.where(is_swapped[:, None], edges[:, ::-1], edges)


def hold_out_pairs(graph: Graph, positives: np.ndarray, seed: int, space: PairSpace | None = None) -> EdgeSplit:
    """Hold out the given pairs, which need not be edges of `graph`. The negatives follow `space`."""
    candidates = sample_negative_pairs(graph, 2 * len(positives), create_rng(seed, "unlinked"), space)
    is_positive = np.isin(compute_pair_keys(candidates, len(graph)), compute_pair_keys(positives, len(graph)))
    return EdgeSplit(remove_edges(graph, positives), positives, candidates[~is_positive][: len(positives)])


@dataclass(frozen=True)
class EdgeFolds:
    """A k-fold split of a graph's edges by hashing, so that a pair's fold does not depend on the other edges.

    Attributes:
        graph: The graph. If it is directed, the two directions of a pair are assigned independently.
        n_folds: The number of folds, at most 127.
        seed: The hash seed, from `derive_seed`.
    """

    graph: Graph
    n_folds: int
    seed: int

    def assign_edges(self, edges: np.ndarray) -> np.ndarray:
        """Return the fold of each edge."""
        if self.graph.directed:
            return self._hash_keys(edges.astype(np.int64) @ [len(self.graph), 1])
        return self.assign_pairs(edges)

    def assign_pairs(self, pairs: np.ndarray) -> np.ndarray:
        """Return the fold of each unordered pair: (u, v) and (v, u) get the same fold even in a directed graph."""
        return self._hash_keys(compute_pair_keys(pairs, len(self.graph)))

    def hold_out_fold(self, fold: int) -> tuple[Graph, np.ndarray]:
        """Return the graph without the edges of `fold`, and those edges."""
        graph = self.graph
        edges = np.column_stack([expand_row_indices(graph.adjacency), graph.adjacency.indices])
        is_held_out = self.assign_edges(edges) == fold
        is_listed = graph.directed | (edges[:, 0] < edges[:, 1])
        return graph.select_edges(~is_held_out), edges[is_held_out & is_listed]

    def _hash_keys(self, keys: np.ndarray) -> np.ndarray:
        return (hash_integers.py_func(self.seed, keys) % np.uint64(self.n_folds)).astype(np.int8)


def sample_edges_by_probability(graph: Graph, edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Keep each of `edges` with its existence probability, relative to the graph's largest.

    For a certain graph, all edges are returned and nothing is drawn from `rng`.
    """
    if graph.probabilities is None:
        return edges
    probabilities = graph.probabilities.data
    return edges[rng.random(len(edges)) < probabilities[find_entries(graph, edges)] / probabilities.max()]


def split_rows(rows: np.ndarray, train_fraction: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Split `rows` at random into non-empty training and test sets. Training sets of one seed are nested."""
    shuffled = create_rng(seed, "labels").permutation(rows)
    size = min(max(1, round(len(rows) * train_fraction)), len(rows) - 1)
    return shuffled[:size], shuffled[size:]


def split_row_folds(n_rows: int, n_folds: int, max_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Sample at most `max_rows` of `n_rows` rows for k-fold cross-validation. Return them and the fold of each."""
    rows = create_rng(seed, "folds").permutation(n_rows)[:max_rows]
    return rows, np.arange(len(rows)) % n_folds
