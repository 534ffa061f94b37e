"""Inductive inference: vectors for new nodes, from their neighbors' vectors and their own attributes."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import dijkstra

from lacunet.core.random import derive_seed
from lacunet.core.rows import normalize_rows, scale_rows
from lacunet.embedding.id_noise import generate_id_noise
from lacunet.linalg.products import multiply_matrices
from lacunet.linalg.projection import MaskedProjection
from lacunet.optim.ridge import fit_ridge
from lacunet.preprocessing.attribute_encoder import EncodedAttributes
from lacunet.propagation.hop_features import Propagator
from lacunet.propagation.landmarks import Landmarks, compute_knn_weights
from lacunet.propagation.transitions import Transitions

_MAX_TRAINING_NODES = 8000
_RIDGE_PENALTY = 3.0
_SMOOTHING_ITERATIONS = 6
_ATTRIBUTE_WEIGHT = 0.25  # of a target's attribute-only prediction in each smoothing iteration; its neighbors weigh 1


class Targets(NamedTuple):
    """The nodes of a batch whose vectors are to be computed.

    Attributes:
        rows: Their sorted rows in the batch.
        model_rows: Their rows in the model, or −1 for a node that has no vector there.
        priors: What is added to each unit prediction before it is normalized again.
    """

    rows: np.ndarray
    ids: np.ndarray
    model_rows: np.ndarray
    projected_attributes: np.ndarray
    priors: np.ndarray


class _Neighborhoods(NamedTuple):
    """Some nodes' transitions without self-loops, weighted mean vector of nearest landmarks, and own attributes."""

    transitions: csr_array
    landmark_means: np.ndarray | float
    projected_attributes: np.ndarray

    def build_predictors(self, vectors: np.ndarray) -> np.ndarray:
        neighbor_means = normalize_rows(multiply_matrices(self.transitions, vectors))
        return np.hstack([normalize_rows(neighbor_means + self.landmark_means), self.projected_attributes])


@dataclass(frozen=True)
class InductiveModel:
    """A ridge regression of a node's vector on its neighbors' mean vector and its projected attributes."""

    projection: MaskedProjection | None
    landmarks: Landmarks | None
    coefficients: np.ndarray

    @classmethod
    def fit(cls, propagator: Propagator, attributes: EncodedAttributes, vectors: np.ndarray, seed: int) -> Self:
        """Fit the regression on a sample of the nodes."""
        model = cls(propagator.projection, propagator.landmarks, np.empty(0))
        rows = propagator.graph.sample_rows(seed, _MAX_TRAINING_NODES, "examples")
        projected = model.project_attributes(attributes, rows)
        neighborhoods = model._build_neighborhoods(propagator.transitions, projected, vectors, rows, rows)
        predictors = neighborhoods.build_predictors(vectors)
        # With few training nodes, the prediction shrinks toward the neighbors' mean.
        prior = np.eye(predictors.shape[1], vectors.shape[1])
        coefficients = fit_ridge(predictors, vectors[rows], _RIDGE_PENALTY, prior=prior)
        return replace(model, coefficients=coefficients.astype(np.float32))

    def project_attributes(self, attributes: EncodedAttributes, rows: np.ndarray) -> np.ndarray:
        """Return the projected attributes of `rows`. They have no columns if the model has no attributes."""
        if self.projection is None:
            return np.empty((len(rows), 0), np.float32)
        return self.projection.transform(attributes.matrix[rows], attributes.missing_mask[rows])

    def predict_attributes(self, vectors: np.ndarray, model_vectors: np.ndarray) -> np.ndarray:
        """Predict projected attributes from `vectors`, by ridge regression on the landmarks."""
        if self.landmarks is None:
            return np.empty((len(vectors), 0), np.float32)
        predictors = model_vectors[self.landmarks.rows]
        coefficients = fit_ridge(predictors, self.landmarks.projected_attributes, _RIDGE_PENALTY)
        return normalize_rows(multiply_matrices(vectors, coefficients.astype(np.float32)))

    def infer_vectors(
        self, transitions: Transitions, targets: Targets, model_vectors: np.ndarray, vectors: np.ndarray, seed: int
    ) -> None:
        """Write the targets' rows of the batch's `vectors`, which must be zero on entry."""
        neighborhoods = self._build_neighborhoods(
            transitions, targets.projected_attributes, model_vectors, targets.rows, targets.model_rows
        )
        self._initialize_targets(neighborhoods, targets, vectors)
        vectors[targets.rows] = normalize_rows(self._predict(neighborhoods, vectors) + targets.priors)
        _embed_unreached_targets(transitions, targets, vectors, seed)

    def _predict(self, neighborhoods: _Neighborhoods, vectors: np.ndarray) -> np.ndarray:
        return normalize_rows(multiply_matrices(neighborhoods.build_predictors(vectors), self.coefficients))

    def _initialize_targets(self, neighborhoods: _Neighborhoods, targets: Targets, vectors: np.ndarray) -> None:
        """Estimate mutually adjacent targets by feature propagation. Iterating the regression would amplify errors."""
        rows = targets.rows
        transitions = neighborhoods.transitions
        target_adjacency = transitions[:, rows] > 0
        if not target_adjacency.nnz:
            return
        without_edges = neighborhoods._replace(transitions=csr_array(transitions.shape, dtype=np.float32))
        attribute_predictions = self._predict(without_edges, vectors)
        estimates = normalize_rows(multiply_matrices(transitions, vectors) + targets.priors)
        estimates = _copy_nearest_nonzero_rows(estimates, target_adjacency)
        estimates = np.where(estimates.any(axis=1, keepdims=True), estimates, attribute_predictions)
        vectors[rows] = _copy_nearest_nonzero_rows(estimates, target_adjacency)
        offsets = _ATTRIBUTE_WEIGHT * attribute_predictions + targets.priors
        for _ in range(_SMOOTHING_ITERATIONS):
            vectors[rows] = normalize_rows(multiply_matrices(transitions, vectors) + offsets)

    def _build_neighborhoods(
        self,
        transitions: Transitions,
        projected_attributes: np.ndarray,
        model_vectors: np.ndarray,
        rows: np.ndarray,
        model_rows: np.ndarray,
    ) -> _Neighborhoods:
        matrix = transitions.build_rows_without_loops(rows)
        if self.landmarks is None:
            return _Neighborhoods(matrix, 0.0, projected_attributes)
        knn_weights = compute_knn_weights(transitions.degrees[rows])
        queries = np.where(knn_weights[:, None] > 0, projected_attributes, 0)
        knn_transitions = self.landmarks.build_transitions(queries, model_rows, len(model_vectors))
        landmark_means = normalize_rows(multiply_matrices(knn_transitions, model_vectors))
        return _Neighborhoods(matrix, scale_rows(landmark_means, 2 * knn_weights), projected_attributes)


def _embed_unreached_targets(transitions: Transitions, targets: Targets, vectors: np.ndarray, seed: int) -> None:
    """Give smoothed noise to linked targets that are still zero, so that they are similar to their neighbors."""
    is_unreached = ~vectors[targets.rows].any(axis=1) & (transitions.degrees[targets.rows] > 0)
    rows = targets.rows[is_unreached]
    noise = generate_id_noise(targets.ids[is_unreached], vectors.shape[1], derive_seed(seed, "apart"))
    vectors[rows] = 1e-2 * normalize_rows(noise)
    matrix = transitions.build_rows(rows)
    for _ in range(_SMOOTHING_ITERATIONS):
        vectors[rows] = normalize_rows(multiply_matrices(matrix, vectors))


def _copy_nearest_nonzero_rows(vectors: np.ndarray, adjacency: csr_array) -> np.ndarray:
    """Replace each zero row by the nonzero row at the smallest hop distance, if any is reachable."""
    is_nonzero = vectors.any(axis=1)
    if is_nonzero.all() or not is_nonzero.any():
        return vectors
    _, _, sources = dijkstra(
        adjacency,
        directed=False,
        indices=np.flatnonzero(is_nonzero),
        return_predecessors=True,
        unweighted=True,
        min_only=True,
    )
    return vectors[np.where(sources >= 0, sources, np.arange(len(vectors)))]
