"""A two-layer GraphSAGE network and its unsupervised loss, with explicit gradients.

Hamilton, Ying and Leskovec, "Inductive Representation Learning on Large Graphs", NeurIPS 2017.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.rows import compute_reciprocal, compute_row_norms, scale_rows
from lacunet.linalg.products import multiply_matrices, multiply_transposed
from lacunet.linalg.svd import MatrixOperator


@dataclass(frozen=True)
class ForwardCache:
    """The values of one forward pass that backpropagation needs."""

    first_input: np.ndarray
    relu_mask: np.ndarray
    second_input: np.ndarray
    inverse_norms: np.ndarray
    vectors: np.ndarray


@dataclass(frozen=True)
class GraphNetwork:
    """H = relu(aggregate(X) W₁), and Z = aggregate(H) W₂ with its rows normalized.

    Attributes:
        aggregator: The operator that averages each node's neighbors.
        concatenate_self: Whether a layer's input has the node's own row before that average.
    """

    aggregator: MatrixOperator
    concatenate_self: bool

    def aggregate(self, features: np.ndarray) -> np.ndarray:
        """Return a layer's input."""
        neighbor_means = self.aggregator.matmat(features)
        return np.hstack([features, neighbor_means]) if self.concatenate_self else neighbor_means

    def forward(self, first_input: np.ndarray, weights: list[np.ndarray]) -> tuple[np.ndarray, ForwardCache]:
        """Return Z for `first_input` = aggregate(X), and the cache for `backward`."""
        activations = np.maximum(multiply_matrices(first_input, weights[0]), 0)
        second_input = self.aggregate(activations)
        outputs = multiply_matrices(second_input, weights[1])
        inverse_norms = compute_reciprocal(compute_row_norms(outputs))
        vectors = scale_rows(outputs, inverse_norms)
        return vectors, ForwardCache(first_input, activations > 0, second_input, inverse_norms, vectors)

    def backward(self, cache: ForwardCache, weights: list[np.ndarray], gradient: np.ndarray) -> list[np.ndarray]:
        """Backpropagate a loss's gradient with respect to Z, and return its gradients with respect to `weights`."""
        radial_components = np.einsum("ij,ij->i", gradient, cache.vectors)
        output_gradient = scale_rows(gradient - scale_rows(cache.vectors, radial_components), cache.inverse_norms)
        hidden_size = cache.relu_mask.shape[1]
        neighbor_gradient = multiply_matrices(output_gradient, weights[1][-hidden_size:].T)
        hidden_gradient = self.aggregator.rmatmat(neighbor_gradient)
        if self.concatenate_self:
            hidden_gradient += multiply_matrices(output_gradient, weights[1][:hidden_size].T)
        hidden_gradient *= cache.relu_mask  # the derivative of relu
        return [
            multiply_transposed(cache.first_input, hidden_gradient),
            multiply_transposed(cache.second_input, output_gradient),
        ]


def compute_contrastive_gradient(
    vectors: np.ndarray,
    edges: np.ndarray,
    negative_rows: np.ndarray,
    negative_weight: float,
    inverse_temperature: float,
) -> np.ndarray:
    """Return the gradient of −log σ(s z_u·z_v) − Q mean_k log σ(−s z_u·z_k), averaged over the edges (u, v).

    s is `inverse_temperature`, Q is `negative_weight`, and k runs over the distinct `negative_rows`.
    """
    node_count = len(vectors)
    sources, targets = edges.T
    positive_errors = _compute_sigmoid(-inverse_temperature * np.einsum("ij,ij->i", vectors[sources], vectors[targets]))
    endpoints = np.r_[sources, targets], np.r_[targets, sources]
    coefficients = csr_array((-np.r_[positive_errors, positive_errors], endpoints), (node_count, node_count))
    gradient = multiply_matrices(coefficients, vectors)

    negative_vectors = vectors[negative_rows]
    negative_errors = _compute_sigmoid(multiply_matrices(vectors, inverse_temperature * negative_vectors.T))
    source_weights = np.bincount(sources, minlength=node_count) * (negative_weight / len(negative_rows))
    negative_errors = scale_rows(negative_errors, source_weights)
    gradient += multiply_matrices(negative_errors, negative_vectors)
    gradient[negative_rows] += multiply_transposed(negative_errors, vectors)
    gradient *= inverse_temperature / len(edges)
    return gradient


def _compute_sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)
