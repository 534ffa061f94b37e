"""Neighbor aggregation: values as indicator matrices, and the weights of graph neighbors and nearest vectors."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.graph import Graph
from lacunet.core.rows import replace_data
from lacunet.neighbor_search.dense import SearchResult

_INVERSE_TEMPERATURE = 10.0


def build_indicator_matrix(column: pl.Series) -> tuple[pl.Series, csr_array]:
    """Return the sorted distinct values of `column` and its one-hot encoding, which is multi-hot for lists."""
    entries = column.to_frame("value").with_row_index("row")
    if column.dtype == pl.List:
        entries = entries.explode("value", empty_as_null=True)
    entries = entries.drop_nulls().unique(maintain_order=True)
    values = entries["value"].unique().sort()
    entries = entries.join(values.to_frame().with_row_index("column"), on="value", maintain_order="left")
    coordinates = entries["row"].cast(pl.Int32).to_numpy(), entries["column"].cast(pl.Int32).to_numpy()
    return values, csr_array((np.ones(len(entries), np.float32), coordinates), (len(column), len(values)))


def compute_similarity_weights(neighbors: SearchResult, candidate_count: int) -> csr_array:
    """Return the unnormalized softmax weight exp(β (cosine − the query's largest cosine)) of each nearest neighbor."""
    queries, ranks = np.nonzero(neighbors.rows >= 0)
    max_scores = neighbors.scores.max(axis=1, initial=-1)
    weights = np.exp(_INVERSE_TEMPERATURE * (neighbors.scores[queries, ranks] - max_scores[queries]))
    coordinates = queries.astype(np.int32), neighbors.rows[queries, ranks]
    return csr_array((weights, coordinates), (len(neighbors.rows), candidate_count))


def compute_directed_weights(graph: Graph) -> csr_array:
    """Return the matrix of p · log₂(1 + w / median w) for edge probabilities p and weights w."""
    weights = graph.adjacency.data
    if graph.weighted:
        weights = np.log2(1 + weights / np.median(weights))  # limits the influence of an outlying weight
    if graph.probabilities is not None:
        weights = weights * graph.probabilities.data
    return replace_data(graph.adjacency, weights.astype(np.float32))


def compute_neighbor_weights(graph: Graph) -> csr_array:
    """Return `compute_directed_weights(graph)`, symmetrized by the larger of a pair's two weights."""
    matrix = compute_directed_weights(graph)
    return csr_array(matrix.maximum(matrix.T)) if graph.directed else matrix
