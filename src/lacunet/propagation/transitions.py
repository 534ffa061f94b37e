"""The transition matrices that features are propagated over."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.rows import compute_reciprocal, expand_row_indices, normalize_rows_l1, replace_data, scale_rows
from lacunet.linalg.backend import Backend, HostArray, RowMatrix
from lacunet.propagation.partitioned_graph import PartitionedGraph
from lacunet.proximity.probability_scale import rescale_probabilities
from lacunet.proximity.transition import compute_row_transitions


@dataclass(frozen=True)
class Transitions[Dense: RowMatrix = np.ndarray, Host: RowMatrix = HostArray]:
    """Exact possible-world transition probabilities, with a certain self-loop at each non-isolated node.

    With relations, they are the normalized rows of the relations' mixture, which has expected weights.

    Attributes:
        by_direction: The transition matrix along the edges and, for a directed graph, the one against them.
        degrees: Each node's expected degree.
    """

    backend: Backend[Dense, Host]
    by_direction: list[Host]
    degrees: Host

    @classmethod
    def from_graph(cls, graph: PartitionedGraph[Dense, Host], probability_scale: float | None = None) -> Self:
        """Compute the transitions, after rescaling the probabilities if `probability_scale` is given."""
        backend = graph.backend
        outgoing = [graph.adjacency]
        if graph.probabilities is not None:
            probabilities = graph.probabilities
            if probability_scale is not None:
                probabilities = rescale_probabilities(probabilities, probability_scale, backend)
            outgoing.append(probabilities)
        directions = [outgoing]
        if graph.directed:
            directions.append([backend.transpose(matrix) for matrix in outgoing])
        compute_degrees = _count_entries if graph.probabilities is None else _compute_expected_degrees
        degrees = backend.map_host_rows(
            lambda *chunks: sum(map(compute_degrees, chunks)), *(matrices[-1] for matrices in directions)
        )
        row_indices = backend.create_row_indices(len(graph))
        if graph.relations is None:
            by_direction = [
                backend.map_host_rows(_compute_looped_transitions, row_indices, degrees, *matrices)
                for matrices in directions
            ]
        else:
            edge_counts = backend.map_host_rows(
                lambda *chunks: sum(map(_count_entries, chunks)), *(matrices[0] for matrices in directions)
            )
            by_direction = [
                backend.map_host_rows(_compute_mixed_transitions, row_indices, degrees, edge_counts, mixture)
                for mixture in graph.relations.mix_transitions()
            ]
        return cls(backend, by_direction, degrees)

    def compute_mean_degree(self) -> float:
        """Return the mean number of edges at a non-isolated node, ignoring their probabilities."""

        def count_entries_and_nodes(degrees: np.ndarray, *chunks: csr_array) -> np.ndarray:
            return np.array([sum(chunk.nnz for chunk in chunks), np.count_nonzero(degrees)])

        entry_count, node_count = self.backend.sum_host_rows(count_entries_and_nodes, self.degrees, *self.by_direction)
        return float(entry_count / node_count) - len(self.by_direction) if node_count else 0.0

    def build_matrix(self) -> Host:
        """Return the transition matrix that follows edges in either direction."""
        if len(self.by_direction) == 1:
            return self.by_direction[0]
        return self.backend.map_host_rows(_merge_directions, *self.by_direction)

    def build_rows(self, rows: np.ndarray) -> csr_array:
        """Return the sorted `rows` of `build_matrix()`, in memory."""
        chunks = [self.backend.gather_rows(matrix, rows) for matrix in self.by_direction]
        return chunks[0] if len(chunks) == 1 else _merge_directions(*chunks)

    def build_rows_without_loops(self, rows: np.ndarray) -> csr_array:
        """Return `build_rows(rows)`, normalized after the self-loops are set to zero."""
        matrix = self.build_rows(rows)
        is_loop = matrix.indices == rows[expand_row_indices(matrix)]
        return normalize_rows_l1(replace_data(matrix, np.where(is_loop, 0, matrix.data)))


def _count_entries(matrix: csr_array) -> np.ndarray:
    return np.diff(matrix.indptr).astype(np.float32)


def _compute_expected_degrees(probabilities: csr_array) -> np.ndarray:
    return np.where(np.diff(probabilities.indptr), probabilities.sum(axis=1).clip(1e-30), 0).astype(np.float32)


def _compute_mixed_transitions(
    nodes: np.ndarray, degrees: np.ndarray, edge_counts: np.ndarray, mixture: csr_array
) -> csr_array:
    # The self-loop is certain, so its weight is the mean expected weight divided by the mean probability.
    loop_scales = edge_counts * compute_reciprocal(degrees.astype(np.float64))
    return _compute_looped_transitions(nodes, degrees, mixture.astype(np.float64), loop_scales=loop_scales)


def _compute_looped_transitions(
    nodes: np.ndarray,
    degrees: np.ndarray,
    weights: csr_array,
    probabilities: csr_array | None = None,
    loop_scales: np.ndarray | float = 1.0,
) -> csr_array:
    """Give each non-isolated node a certain self-loop with its mean edge weight, and return the transitions."""
    has_edges = degrees > 0
    entry_counts = np.diff(weights.indptr)
    loop_offsets = weights.indptr[1:][has_edges]
    loop_weights = np.where(entry_counts, loop_scales * weights.sum(axis=1) / entry_counts.clip(1), 1)[has_edges]
    indptr = (weights.indptr + np.r_[0, np.cumsum(has_edges)]).astype(weights.indptr.dtype)
    indices = np.insert(weights.indices, loop_offsets, nodes[has_edges])
    looped = csr_array((np.insert(weights.data, loop_offsets, loop_weights), indices, indptr), weights.shape)
    if probabilities is not None:
        probabilities = replace_data(looped, np.insert(probabilities.data, loop_offsets, 1))
    transitions = compute_row_transitions(looped, probabilities)
    return replace_data(transitions, transitions.data.astype(np.float32))


def _merge_directions(outgoing: csr_array, incoming: csr_array) -> csr_array:
    merged = scale_rows(outgoing, _count_entries(outgoing)) + scale_rows(incoming, _count_entries(incoming))
    return normalize_rows_l1(merged)
