"""k-hop features: the attribute projection and the structural embedding, propagated over the graph.

X₀ is either input, and Xₖ = normalize(P Xₖ₋₁) for the transition matrix P. As in SGC (Wu et al., 2019) and SIGN
(Frasca et al., 2020), propagation has no trained parameters.

Where edges join different node types, a node's own type is two hops away. The hop counts are then even and larger, and
the first hop is lazy, X₁ = normalize(X₀ + normalize(P X₀)), which removes the eigenvalue −1 that separates the sides.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.progress import track_stage
from lacunet.core.rows import scale_rows
from lacunet.linalg.backend import HostArray, RowMatrix
from lacunet.linalg.projection import MaskedProjection
from lacunet.propagation.attribute_projection import compute_shrunk_mean
from lacunet.propagation.landmarks import Landmarks, compute_knn_weights
from lacunet.propagation.partitioned_graph import PartitionedGraph
from lacunet.propagation.structure import compute_structural_embedding
from lacunet.propagation.transitions import Transitions
from lacunet.propagation.twins import find_twins
from lacunet.proximity.probability_scale import find_probability_scale

ATTRIBUTE_HOP_COUNT = 4
STRUCTURE_HOP_COUNT = 3
_DEPTH_SCALE = 420  # a sparse graph needs many hops to reach a node's community, and a dense one would oversmooth
_MIN_DEPTH = 6
_MAX_DEPTH = 32


class HopFeatures[Dense: RowMatrix = np.ndarray](NamedTuple):
    """The quantized features after some hops, and their mean. A row is zero if propagation has not reached it."""

    rows: Dense
    mean: np.ndarray


@dataclass(frozen=True)
class Propagator[Dense: RowMatrix = np.ndarray, Host: RowMatrix = HostArray]:
    """Computes the k-hop features of a graph.

    Attributes:
        depth: The largest number of hops.
        probability_scale: The scale that small probabilities are relative to, or None if they are used as given.
        knn_transitions: Transitions from low-degree nodes to the landmarks with the most similar attributes.
    """

    graph: PartitionedGraph[Dense, Host]
    transitions: Transitions[Dense, Host]
    depth: int
    probability_scale: float | None
    projection: MaskedProjection | None = None
    landmarks: Landmarks | None = None
    knn_transitions: Host | None = None

    @classmethod
    def from_graph(cls, graph: PartitionedGraph[Dense, Host], projection: MaskedProjection | None, seed: int) -> Self:
        """Build the transitions, and choose the depth from the mean degree."""
        backend = graph.backend
        node_count = len(graph)
        probability_scale = find_probability_scale(graph.probabilities, backend)
        transitions = Transitions.from_graph(graph, probability_scale)
        depth = int(np.clip(round(_DEPTH_SCALE / (1 + transitions.compute_mean_degree()) ** 2), _MIN_DEPTH, _MAX_DEPTH))
        if projection is None:
            return cls(graph, transitions, depth, probability_scale)
        rows = graph.sample_rows(seed)
        sample = graph.gather_attributes(rows)
        query_count = backend.sum_host_rows(
            lambda degrees: np.asarray(np.count_nonzero(compute_knn_weights(degrees))), transitions.degrees
        )
        landmarks = Landmarks.from_sample(
            rows, projection.transform(sample.matrix, sample.missing_mask), float(query_count)
        )

        def build_knn_rows(matrix: csr_array, mask: csr_array, nodes: np.ndarray, degrees: np.ndarray) -> csr_array:
            queries = np.flatnonzero(compute_knn_weights(degrees))
            projected = projection.transform(matrix[queries], mask[queries])
            knn_rows = landmarks.build_transitions(projected, nodes[queries], node_count)
            indptr = knn_rows.indptr[np.searchsorted(queries, np.arange(len(nodes) + 1))]
            return csr_array((knn_rows.data, knn_rows.indices, indptr), (len(nodes), node_count))

        with track_stage("Finding similar nodes"):
            row_indices = backend.create_row_indices(node_count)
            knn_transitions = backend.map_host_rows(
                build_knn_rows, graph.attributes, graph.missing_mask, row_indices, transitions.degrees
            )
        return cls(graph, transitions, depth, probability_scale, projection, landmarks, knn_transitions)

    def replace_relation_weights(self, weights: np.ndarray) -> Self:
        """Return a propagator that mixes the graph's relations by `weights`."""
        assert self.graph.relations is not None
        return self.replace_edges(replace(self.graph, relations=self.graph.relations.replace_weights(weights)))

    def replace_edges(self, graph: PartitionedGraph[Dense, Host]) -> Self:
        """Return a propagator for `graph`, which has the same nodes and a subset of the edges."""
        return replace(self, graph=graph, transitions=Transitions.from_graph(graph, self.probability_scale))

    def iterate_attribute_features(self) -> Iterator[HopFeatures[Dense]]:
        """Yield the attribute projection after 0, 1, √depth and depth hops along edges and kNN transitions."""
        if self.projection is None or self.knn_transitions is None:
            return iter(())
        backend = self.graph.backend
        matrix = backend.map_host_rows(
            _mix_transitions, self.transitions.build_matrix(), self.knn_transitions, self.transitions.degrees
        )
        features = backend.project_attributes(self.projection, self.graph.attributes, self.graph.missing_mask)
        return self._propagate(matrix, features, self._choose_hops())

    def iterate_structure_features(self, dimension: int, seed: int) -> Iterator[HopFeatures[Dense]]:
        """Yield the structural embedding after 1, √depth and depth hops along edges."""
        is_twin = find_twins(self.graph.backend, self.transitions.by_direction)
        features = compute_structural_embedding(self.transitions, is_twin, dimension, seed)
        hops = self._choose_hops()[1:]
        if len(self.transitions.by_direction) > 1 and not self.graph.is_multipartite:
            hops[0] = 0  # an undirected hop would blur the edges' direction
        return self._propagate(self.transitions.build_matrix(), features, hops, is_twin)

    def _choose_hops(self) -> list[int]:
        hops = [0, 1, round(self.depth**0.5), self.depth]
        return [2, 4, 4 + 2 * hops[2], 4 + 2 * hops[3]] if self.graph.is_multipartite else hops

    def _propagate(
        self, matrix: Host, features: Dense, hops: list[int], is_twin: Host | None = None
    ) -> Iterator[HopFeatures[Dense]]:
        backend = self.graph.backend
        for start, stop in pairwise([0, *hops]):
            with track_stage(f"Propagating to hop {stop} of {hops[-1]}", stop - start) as advance:
                for hop in range(start, stop):
                    if hop == 0 and self.graph.is_multipartite:
                        features = backend.add_quantized_rows(features, backend.propagate(matrix, features))
                    else:
                        features = backend.propagate(matrix, features)
                    advance(1)
            # Twins are excluded from the mean: centering a class that dominates the graph would leave only its noise.
            total, count = backend.sum_nonzero_rows(features, is_twin)
            yield HopFeatures(features, compute_shrunk_mean(total, count).astype(np.float32))


def _mix_transitions(edge_rows: csr_array, knn_rows: csr_array, degrees: np.ndarray) -> csr_array:
    knn_weights = np.where(np.diff(knn_rows.indptr) > 0, compute_knn_weights(degrees), 0)
    return scale_rows(edge_rows, 1 - knn_weights) + scale_rows(knn_rows, knn_weights)
