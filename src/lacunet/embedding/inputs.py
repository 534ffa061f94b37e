"""A graph's edges and attributes as the matrices that the baseline methods take as input."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from lacunet.core.graph import Graph
from lacunet.core.rows import normalize_rows, replace_data
from lacunet.linalg.svd import compute_randomized_svd
from lacunet.preprocessing.attribute_encoder import EncodedAttributes
from lacunet.proximity.transition import compute_edge_transitions


def compute_expected_weights(graph: Graph) -> csr_array:
    """Return the symmetrized expectation of each edge's weight over the possible worlds.

    An objective that is a weighted sum over edges has these weights in expectation.
    """
    weights = graph.adjacency
    if graph.probabilities is not None:
        weights = replace_data(weights, weights.data * graph.probabilities.data)
    return weights + weights.T if graph.directed else weights


def compute_expected_degrees(graph: Graph) -> np.ndarray:
    """Return the expectation of each node's out-degree over the possible worlds."""
    return np.diff(graph.adjacency.indptr) if graph.probabilities is None else graph.probabilities.sum(axis=1)


def compute_pair_probabilities(graph: Graph) -> csr_array:
    """Return the probability that an edge joins each pair, in either direction."""
    probabilities = graph.probabilities
    if probabilities is None:
        probabilities = replace_data(graph.adjacency, np.ones(graph.adjacency.nnz))
    if not graph.directed:
        return probabilities
    return (probabilities + probabilities.T - probabilities.multiply(probabilities.T)).tocsr()


def build_node_features(graph: Graph, attributes: EncodedAttributes) -> csr_array:
    """Return unit rows of the attributes or, if no node has any, of the transition matrix with self-loops."""
    if attributes.has_attributes.any():
        return normalize_rows(attributes.matrix)
    self_loops = diags_array(np.where(graph.degrees > 0, 0.5, 0.0), format="csr")
    return normalize_rows((compute_edge_transitions(graph) + self_loops).astype(np.float32))


def reduce_dimension(features: csr_array, n_components: int, seed: int) -> np.ndarray:
    """Return U Σ of the truncated SVD of `features`, with at most `n_components` columns."""
    if not features.nnz:
        return np.zeros((features.shape[0], 1), np.float32)
    svd = compute_randomized_svd(features, n_components, seed)
    return svd.left * svd.values.astype(np.float32)
