"""TADW: text-associated DeepWalk (Yang, Liu, Zhao, Sun and Chang, 2015)."""

from dataclasses import dataclass

import numpy as np

from lacunet.core.graph import Graph
from lacunet.core.rows import compute_reciprocal, compute_row_norms, normalize_rows, scale_rows
from lacunet.embedding.base import EmbeddingMethod
from lacunet.embedding.inputs import build_node_features, reduce_dimension
from lacunet.embedding.parameters import declare_parameter
from lacunet.linalg.products import multiply_matrices, multiply_transposed
from lacunet.linalg.svd import decompose_gram
from lacunet.preprocessing.attribute_encoder import EncodedAttributes
from lacunet.proximity.probability_scale import rescale_small_probabilities
from lacunet.proximity.transition import compute_edge_transitions, compute_isolation_probability


@dataclass(kw_only=True, eq=False)
class TADW(EmbeddingMethod):
    """Inductive matrix factorization of one- and two-hop transition probabilities, with the attributes as features.

        min ‖M − W (T H)ᵀ‖² + λ/2 (‖W‖² + ‖H‖²)

    M = (A + A²)/2 for the transition matrix A, and T holds the attributes' leading singular vectors. A node's vector
    concatenates its rows of W and T H. A node without edges takes its row of M from its attribute similarities, so
    M keeps its rank on a very sparse graph.

    Parameters
    ----------
    penalty : float, default 0.2
        λ, the L2 regularization strength.
    features : int, default 200
        The dimension that a truncated SVD first reduces the attributes to.
    dim, seed, threads
        See `EmbeddingMethod`.

    Attributes
    ----------
    embedding_ : Embedding
        The result of `fit`.

    References
    ----------
    Yang, Liu, Zhao, Sun and Chang (2015), "Network Representation Learning with Rich Text Information", IJCAI.

    Examples
    --------
    >>> import lacunet
    >>> nodes = {"id": ["a", "b", "c", "d"], "color": ["red", "red", "blue", "blue"]}
    >>> graph = lacunet.read_graph([("a", "b"), ("b", "c")], nodes=nodes)
    >>> lacunet.TADW(dim=8).fit_transform(graph).vectors.shape
    (4, 8)
    """

    penalty: float = declare_parameter(0.2, "λ, the L2 regularization strength.")
    features: int = declare_parameter(200, "Dimension that the attributes are first reduced to.", low=1, high=16384)

    def estimate_memory(self, graph: Graph) -> float:
        return 6 * 4.0 * len(graph) * max(self.features, self.dim) + 32.0 * graph.adjacency.nnz

    def compute_vectors(self, graph: Graph, attributes: EncodedAttributes) -> np.ndarray:
        graph = rescale_small_probabilities(graph, self.notes_)
        basis = reduce_dimension(build_node_features(graph, attributes), max(self.features, self.dim // 2), self.seed)
        singular_values = compute_row_norms(basis.T)
        basis *= compute_reciprocal(singular_values)  # T
        transitions = compute_edge_transitions(graph)
        component_weights = np.sqrt(singular_values * compute_reciprocal(singular_values[:1]))
        isolated_term = scale_rows(basis * component_weights, compute_isolation_probability(graph))
        projected = multiply_matrices(transitions, basis) + isolated_term  # A T
        projected = (projected + multiply_matrices(transitions, projected) + isolated_term) / 2  # M T
        w, h = solve_factors(projected, (self.dim + 1) // 2, self.penalty)
        return np.hstack([normalize_rows(w), normalize_rows(multiply_matrices(basis, h[:, : self.dim // 2]))])


def solve_factors(projected: np.ndarray, rank: int, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the W and H that minimize TADW's objective, given `projected` = M T.

    T's columns are orthonormal, so the minimum has a closed form: the SVD of M T, with the singular values
    soft-thresholded at λ/2.
    """
    singular_values, right_vectors = decompose_gram(multiply_transposed(projected, projected), rank)
    scales = np.sqrt(np.maximum(singular_values - penalty / 2, 0))
    return multiply_matrices(projected, right_vectors * scales / singular_values), right_vectors * scales
