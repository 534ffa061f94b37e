"""The sparse matrices that attributes and labels are aggregated over. None depends on labels or attributes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, eye_array

from lacunet.core.graph import Graph
from lacunet.core.rows import normalize_rows_l1, replace_data, scale_rows
from lacunet.linalg.products import multiply_matrices
from lacunet.tasks.node_prediction.aggregation import compute_directed_weights, compute_neighbor_weights

_MAX_EDGE_TYPE_COUNT = 8  # each relation adds a copy of the aggregated columns to the trees' input


@dataclass(frozen=True, eq=False)
class GraphOperators:
    """A graph as float32 matrices.

    Attributes:
        adjacency: The symmetric matrix of expected edge weights.
        mixture: The matrix to smooth over: `adjacency`, or a typed graph's weighted sum of transition matrices.
        relations: The adjacency of each direction and edge type, if there are several.
    """

    adjacency: csr_array
    mixture: csr_array
    relations: list[csr_array] = field(default_factory=list)

    @classmethod
    def from_graph(cls, graph: Graph, mixture: csr_array | None = None) -> Self:
        """Build the operators. `mixture` is Blend's, for a typed graph."""
        adjacency = compute_neighbor_weights(graph)
        relations = []
        if graph.directed:
            outgoing = compute_directed_weights(graph)
            relations += [outgoing, outgoing.T.tocsr()]
        if 1 < len(graph.edge_type_names) <= _MAX_EDGE_TYPE_COUNT:
            relations += [compute_neighbor_weights(graph.select_edge_type(name)) for name in graph.edge_type_names]
        return cls(adjacency, adjacency if mixture is None else mixture.astype(np.float32), relations)

    def __len__(self) -> int:
        return self.adjacency.shape[0]

    @cached_property
    def degrees(self) -> np.ndarray:
        """The row sums of `adjacency`, as a column."""
        return self.adjacency.sum(axis=1)[:, None]

    def average_neighbors(self, values: np.ndarray) -> np.ndarray:
        """Return D⁻¹ A `values` for A = `adjacency`: each node's weighted mean over its neighbors."""
        return multiply_matrices(self.adjacency, values) / self.degrees.clip(1e-9)

    def distribute_to_neighbors(self, values: np.ndarray) -> np.ndarray:
        """Return A D⁻¹ `values`: each node splits its value among its neighbors."""
        return multiply_matrices(self.adjacency, values / self.degrees.clip(1e-9))

    @cached_property
    def transition(self) -> csr_array:
        """The row-normalized `mixture`."""
        return normalize_rows_l1(self.mixture)

    @cached_property
    def smoother(self) -> csr_array:
        """S = D^(-1/2) (A + I) D^(-1/2) for A = `mixture` (Kipf and Welling, 2017)."""
        looped = self.mixture + eye_array(len(self), dtype=np.float32, format="csr")
        scales = looped.sum(axis=1) ** -0.5
        return scale_rows(replace_data(looped, looped.data * scales[looped.indices]), scales)

    def average_hops(self, values: np.ndarray, hop_count: int) -> np.ndarray:
        """Return the mean of Sᵏ `values` over k = 0 to `hop_count` (Zhu and Koniusz, 2021)."""
        total = values.astype(np.float32)
        for _ in range(hop_count):
            values = multiply_matrices(self.smoother, values)
            total += values
        total /= hop_count + 1
        return total
