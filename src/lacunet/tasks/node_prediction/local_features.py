"""The inputs of the base models that need no propagation and no trees, and so are cheap enough for many targets."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from lacunet.core.parallel import run_chunks
from lacunet.core.random import create_rng
from lacunet.core.rows import expand_row_indices, replace_data
from lacunet.linalg.products import compute_pair_dot_products
from lacunet.optim.ridge import fit_ridge
from lacunet.tasks.node_prediction.features import GraphFeatures, NodeFeatures

RIDGE_PENALTY = 3.0
MAX_RIDGE_ROWS = 30_000
_MAX_DENSE_FEATURES = 256
_WALK_COUNT = 48
_KEPT_WALK_COUNT = 24
_ROWS_PER_CHUNK = 8192


class LocalFeatures(NamedTuple):
    """The features of every node. None depends on the target.

    Attributes:
        neighbor_weights: Node-by-node matrices without a diagonal, to aggregate the target over. The first is the
            adjacency.
        vectors: The centered unit vectors of an embedding.
        components: Dense features of the attributes, for the ridge regressions only.
        table: The encoded attributes. Ridge regressions read only the leading columns.
    """

    neighbor_weights: tuple[csr_array, ...]
    vectors: np.ndarray
    components: np.ndarray
    table: csr_array

    @classmethod
    def from_graph_features(cls, graph: GraphFeatures, table: csr_array) -> Self:
        """Use the edge weights, and those scaled by the neighbor's degree, and those also scaled by the cosine."""
        adjacency = graph.operators.adjacency
        degrees = graph.operators.degrees[:, 0]
        sources = expand_row_indices(adjacency)
        cosines = compute_pair_dot_products(graph.vectors, graph.vectors, sources, adjacency.indices)
        # A hub's value is a weak predictor for any one of its neighbors.
        scales = np.sqrt(degrees.mean() / degrees.clip(1e-9))[adjacency.indices]
        degree_scaled = replace_data(adjacency, adjacency.data * scales)
        similarity_scaled = replace_data(adjacency, degree_scaled.data * np.exp(4 * (cosines - 0.5)))
        return cls((adjacency, degree_scaled, similarity_scaled), graph.vectors, graph.vectors[:, :0], table)

    @classmethod
    def from_node_features(cls, features: NodeFeatures) -> Self:
        """Use the sparse form of the node table, if there is one."""
        if features.table is None:
            return cls.from_graph_features(features.graph, csr_array((len(features.operators), 0), dtype=np.float32))
        table = csr_array(features.table.sparse.matrix)
        return cls.from_graph_features(features.graph, table[:, rank_shared_features(table)])

    def build_design(self, rows: np.ndarray) -> np.ndarray:
        """Return the input of the ridge regressions for `rows`: `vectors`, `components` and part of `table`."""
        blocks = [self.vectors[rows], self.components[rows]]
        if self.table.nnz:
            blocks.append(self.table[rows][:, :_MAX_DENSE_FEATURES].toarray())
        return np.hstack(blocks)

    def fit_regression(self, rows: np.ndarray, targets: csr_array) -> Callable[[np.ndarray], np.ndarray]:
        """Fit a ridge regression to the `targets` of `rows`. Return a function from row indices to predictions."""
        design = self.build_design(rows[:MAX_RIDGE_ROWS])
        y_train = targets[:MAX_RIDGE_ROWS].toarray()
        design_mean = design.mean(axis=0)
        design -= design_mean
        weights = fit_ridge(design, y_train, RIDGE_PENALTY).astype(np.float32)
        intercept = y_train.mean(axis=0) - design_mean @ weights
        return lambda nodes: self.build_design(nodes) @ weights + intercept


def rank_shared_features(table: csr_array) -> np.ndarray:
    """Return the indices of the columns with more than one entry, by descending number of entries."""
    frequencies = np.bincount(table.indices, minlength=table.shape[1])
    return np.argsort(-frequencies, kind="stable")[: np.count_nonzero(frequencies > 1)]


def sample_two_hop_weights(adjacency: csr_array, vectors: np.ndarray, seed: int) -> csr_array:
    """Return weights for the most similar ends of each node's random two-step walks, without a neighbor search."""
    degrees = np.diff(adjacency.indptr)

    def sample_chunk(start: int, stop: int) -> csr_array:
        rng = create_rng(seed, "two hops", start)
        linked_rows = np.flatnonzero(degrees[start:stop])
        sources = np.repeat(start + linked_rows, _WALK_COUNT)
        ends = sources
        for _ in range(2):
            ends = adjacency.indices[adjacency.indptr[ends] + (rng.random(len(ends)) * degrees[ends]).astype(np.int32)]
        cosines = compute_pair_dot_products(vectors, vectors, sources, ends)
        weights = np.where(ends == sources, 0, np.exp(4 * (cosines - 1))).reshape(-1, _WALK_COUNT)
        kept = np.argpartition(-weights, _KEPT_WALK_COUNT, axis=1)[:, :_KEPT_WALK_COUNT]
        columns = np.take_along_axis(ends.reshape(weights.shape), kept, 1).ravel()
        coordinates = np.repeat(linked_rows.astype(np.int32), _KEPT_WALK_COUNT), columns
        matrix = csr_array((np.take_along_axis(weights, kept, 1).ravel(), coordinates), (stop - start, len(vectors)))
        matrix.eliminate_zeros()
        return matrix

    return vstack(run_chunks(sample_chunk, len(vectors), _ROWS_PER_CHUNK), "csr")
