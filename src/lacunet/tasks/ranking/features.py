"""Features of every node with respect to a set of seed nodes: diffusion scores, vector similarity and degree."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from lacunet.core.graph import Graph
from lacunet.core.rows import compute_reciprocal, normalize_rows, replace_data, scale_rows
from lacunet.embedding.inputs import compute_expected_weights
from lacunet.linalg.products import multiply_matrices

# The indices of some features. The others are diffusion scores too.
RANDOM_WALK = 0
MUTUAL_INTERACTORS = 1
COSINE = 2
DEGREE = 3

_RESTART_PROBABILITY = 0.75
_HOP_COUNT = 3  # later hops add under 0.4% to the walk
_PSEUDOCOUNT = 0.3  # relative to a score's mean, so that unreached nodes have a finite logarithm
_MAX_EDGE_TYPES = 8


class RankingGraph(NamedTuple):
    """The matrices from which features are computed. A is the symmetric matrix of expected weights, D its row sums.

    Attributes:
        weights: A, scaled to a mean entry of 1.
        transitions: P = A D⁻¹.
        normalized: S = D^-½ A D^-½.
        relations: S for each of the most frequent edge types, if there are several.
        degrees: The diagonal of D.
        vectors: Mean-centered unit vectors; zero for a node without links and attributes.
    """

    weights: csr_array
    transitions: csr_array
    normalized: csr_array
    relations: list[csr_array]
    degrees: np.ndarray
    vectors: np.ndarray

    @classmethod
    def from_graph(cls, graph: Graph, vectors: np.ndarray) -> Self:
        """Prepare `graph` and the `vectors` of its nodes."""
        weights = _compute_relative_weights(graph)
        degrees = weights.sum(axis=1)
        transitions = replace_data(weights, weights.data * compute_reciprocal(degrees)[weights.indices])
        relations = []
        if len(graph.edge_type_names) > 1:
            edge_counts = np.bincount(np.asarray(graph.get_records().types))
            for code in np.argsort(-edge_counts, kind="stable")[:_MAX_EDGE_TYPES]:
                relation = graph.select_edge_type(graph.edge_type_names[code])
                relations.append(_normalize_symmetrically(_compute_relative_weights(relation)))
        has_vector = vectors.any(axis=1)
        centered = np.where(has_vector[:, None], vectors - vectors[has_vector].mean(axis=0), 0)
        return cls(
            weights, transitions, _normalize_symmetrically(weights), relations, degrees, normalize_rows(centered)
        )

    def compute_features(self, seeds: csr_array) -> list[np.ndarray]:
        """Return one array per feature, with a row for each node and a column for each row of the binary `seeds`.

        With y the uniform distribution on the seeds, the diffusion scores are the random walk with restart, mutual
        interactors D^-½ A S y (after Eyuboglu, Zitnik and Leskovec), A y, P² y (resource allocation) and Sᵏ y.
        """
        seed_counts = np.diff(seeds.indptr).astype(np.float32)
        distributions = scale_rows(seeds, 1 / seed_counts)
        indicator = np.ascontiguousarray(distributions.toarray().T)
        walks = _compute_powers(self.transitions, indicator)
        smoothed = _compute_powers(self.normalized, indicator)
        restart_walk = sum((1 - _RESTART_PROBABILITY) ** hop * walk for hop, walk in enumerate(walks))
        mutual = scale_rows(multiply_matrices(self.weights, smoothed[0]), compute_reciprocal(np.sqrt(self.degrees)))
        other_scores = [multiply_matrices(matrix, indicator) for matrix in (self.weights, *self.relations)]

        centroids = distributions @ self.vectors
        cosines = multiply_matrices(self.vectors, normalize_rows(centroids).T)
        log_degrees = np.log1p(self.degrees)
        set_features = (np.log(seed_counts), distributions @ log_degrees)
        return [
            _compute_log_ratios(np.asarray(restart_walk)),
            _compute_log_ratios(mutual),
            cosines,
            np.broadcast_to(log_degrees[:, None], indicator.shape),
            cosines * (np.linalg.norm(centroids, axis=1) * np.sqrt(seed_counts)),  # larger for a coherent set
            *map(_compute_log_ratios, [walks[1], *smoothed, *other_scores]),
            *(np.broadcast_to(values, indicator.shape) for values in set_features),
        ]


def gather_features(features: list[np.ndarray], nodes: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return one row of `features` for each (node, column) pair."""
    return np.column_stack([feature[nodes, columns] for feature in features]).astype(np.float32)


def _compute_relative_weights(graph: Graph) -> csr_array:
    weights = compute_expected_weights(graph)
    return replace_data(weights, (weights.data / (weights.data.mean() if weights.nnz else 1)).astype(np.float32))


def _normalize_symmetrically(weights: csr_array) -> csr_array:
    scales = diags_array(compute_reciprocal(np.sqrt(weights.sum(axis=1))))
    return (scales @ weights @ scales).tocsr()


def _compute_powers(matrix: csr_array, start: np.ndarray) -> list[np.ndarray]:
    powers = [multiply_matrices(matrix, start)]
    while len(powers) < _HOP_COUNT:
        powers.append(multiply_matrices(matrix, powers[-1]))
    return powers


def _compute_log_ratios(scores: np.ndarray) -> np.ndarray:
    """Return the logarithm of each score relative to its column's mean. This overwrites `scores`."""
    scores *= compute_reciprocal(scores.mean(axis=0))
    scores += _PSEUDOCOUNT
    return np.log(scores, out=scores)
