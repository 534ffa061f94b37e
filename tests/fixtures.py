"""Small graphs that tests share."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet import Graph
from lacunet.core.edge_records import EdgeRecords


def build_graph(n, edges, *, weights=None, probabilities=None, directed=False, table=None, features=None):
    """Build a graph with the ids 0 to n − 1 from distinct edges, without the reader."""
    sources, targets = np.array(edges, np.int32).reshape(-1, 2).T

    def build_matrix(values):
        matrix = csr_array((np.asarray(values, float), (sources, targets)), shape=(n, n))
        return matrix if directed else (matrix + matrix.T).tocsr()

    return Graph(
        np.arange(n).astype(object),
        build_matrix(np.ones(len(sources)) if weights is None else weights),
        None if probabilities is None else build_matrix(probabilities),
        directed,
        attributes=None if table is None else pl.DataFrame(table),
        features=None if features is None else csr_array(np.asarray(features, np.float32)),
    )


def build_typed_graph(
    n, edges, *, node_types=None, edge_types=None, directed=False, are_dates=False, table=None, **values
):
    """Build a graph with the ids 0 to n − 1 from edge records. `values` are `times`, `weights` and `probabilities`."""
    sources, targets = np.array(edges, np.int32).reshape(-1, 2).T
    type_names, types = ((), None) if edge_types is None else np.unique(edge_types, return_inverse=True)
    values = {name: np.asarray(column, float) for name, column in values.items()}
    records = EdgeRecords(sources, targets, types, tuple(map(str, type_names)), are_dates=are_dates, **values)
    return Graph(
        np.arange(n).astype(object),
        *records.merge(n, directed),
        directed,
        attributes=None if table is None else pl.DataFrame(table),
        node_types=None if node_types is None else np.array(node_types, object),
        records=None if types is None and records.times is None else records,
    )


def make_planted_partition(n=240, groups=4, degree=6, inside=0.9, seed=0):
    """Return edges of which the fraction `inside` is drawn within equal groups, and each node's group."""
    rng = np.random.default_rng(seed)
    group = np.arange(n) % groups
    sources = rng.integers(n, size=n * degree // 2)
    group_targets = rng.integers(n // groups, size=len(sources)) * groups + group[sources]
    targets = np.where(rng.random(len(sources)) < inside, group_targets, rng.integers(n, size=len(sources)))
    return np.unique(np.sort(np.column_stack([sources, targets])[sources != targets]), axis=0), group


def make_group_features(group, n_features=40, seed=0):
    """Return a binary bag of words in which each group has its own frequent words."""
    is_frequent = np.arange(n_features) % (group.max() + 1) == group[:, None]
    return np.random.default_rng(seed).random(is_frequent.shape) < np.where(is_frequent, 0.35, 0.04)


def compute_nearest_neighbor_accuracy(vectors, group):
    """Return the fraction of rows whose nearest other row, by cosine, is in their group."""
    unit_vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    similarities = unit_vectors @ unit_vectors.T - 3 * np.eye(len(vectors))
    return np.mean(group[similarities.argmax(axis=1)] == group)
