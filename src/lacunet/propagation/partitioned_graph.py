"""A graph as row-partitioned matrices, and bounded samples of it in memory."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.graph import Graph
from lacunet.core.random import create_rng
from lacunet.core.rows import expand_row_indices, replace_data
from lacunet.linalg.backend import Backend, HostArray, RowMatrix
from lacunet.linalg.ordered_backend import choose_cpu_backend
from lacunet.preprocessing.attribute_encoder import EncodedAttributes
from lacunet.propagation.relations import Relations

_SAMPLE_SIZE = 20_000
_NODES_PER_SEED = 256


@dataclass(frozen=True)
class PartitionedGraph[Dense: RowMatrix = np.ndarray, Host: RowMatrix = HostArray]:
    """The CSR matrices of a `Graph` and of its `EncodedAttributes`, as `backend` stores them.

    Attributes:
        relations: If given, transitions follow their mixture rather than `adjacency`, which merges them.
    """

    backend: Backend[Dense, Host]
    adjacency: Host
    probabilities: Host | None
    directed: bool
    attributes: Host
    missing_mask: Host
    relations: Relations[Dense, Host] | None = None

    @staticmethod
    def from_graph(graph: Graph, attributes: EncodedAttributes, relations: Relations | None = None) -> PartitionedGraph:
        """Wrap a graph in memory, without copying it."""
        return PartitionedGraph(
            choose_cpu_backend(graph.adjacency),
            graph.adjacency,
            graph.probabilities,
            graph.directed,
            attributes.matrix,
            attributes.missing_mask,
            relations,
        )

    def __len__(self) -> int:
        return int(self.adjacency.shape[0])

    @property
    def is_multipartite(self) -> bool:
        """Whether a relation joins two node types."""
        return self.relations is not None and self.relations.is_multipartite

    def sample_rows(self, seed: int, max_rows: int = _SAMPLE_SIZE, purpose: str = "sample") -> np.ndarray:
        """Return sorted node indices, drawn uniformly without replacement."""
        return np.sort(create_rng(seed, purpose).choice(len(self), min(max_rows, len(self)), replace=False))

    def sample_subgraph(self, max_nodes: int, seed: int) -> tuple[Graph, EncodedAttributes]:
        """Return a dense induced subgraph of at most `max_nodes` nodes, in memory. Its ids are row indices."""
        rows = np.arange(len(self)) if len(self) <= max_nodes else self._sample_connected_rows(max_nodes, seed)

        def gather_submatrix(matrix: Host) -> csr_array:
            gathered = self._gather_csr_rows(matrix, rows)
            return gathered if len(rows) == len(self) else _select_columns(gathered, rows)

        probabilities = None if self.probabilities is None else gather_submatrix(self.probabilities)
        subgraph = Graph(rows.astype(object), gather_submatrix(self.adjacency), probabilities, self.directed)
        if self.relations is not None:
            subgraph = replace(
                subgraph, node_types=self.backend.gather_rows(self.relations.node_types, rows).astype(str)
            )
        return subgraph, self.gather_attributes(rows)

    def gather_attributes(self, rows: np.ndarray) -> EncodedAttributes:
        """Return the attributes of the sorted `rows`, in memory."""
        matrix = self._gather_csr_rows(self.attributes, rows)
        return EncodedAttributes(matrix, np.diff(matrix.indptr) > 0, self._gather_csr_rows(self.missing_mask, rows))

    def _gather_csr_rows(self, matrix: Host, rows: np.ndarray) -> csr_array:
        return self.backend.gather_rows(matrix, rows)

    def _sample_connected_rows(self, max_nodes: int, seed: int) -> np.ndarray:
        """Snowball sampling toward the graph's mean degree at an endpoint. A uniform sample has few edges.

        While the sample is sparser than the graph, the nodes with the most edges from it are added; otherwise random
        neighbors are.
        """
        degree_sums = self.backend.sum_host_rows(lambda rows: _sum_degree_powers(np.diff(rows.indptr)), self.adjacency)
        seed_nodes = create_rng(seed, "piece").permutation(self.sample_rows(seed, max_nodes, "spare"))
        frontier = np.sort(seed_nodes[: max(1, max_nodes // _NODES_PER_SEED)])
        rows = frontier
        sources = np.empty(0, np.int64)
        targets = np.empty(0, np.int32)
        while len(rows) < max_nodes:
            edges = self._gather_csr_rows(self.adjacency, frontier)
            sources = np.append(sources, expand_row_indices(edges) + len(rows) - len(frontier))
            targets = np.append(targets, edges.indices)
            sample_sums = _sum_degree_powers(np.bincount(sources[np.isin(targets, rows)]))
            nodes, edge_counts = np.unique(targets, return_counts=True)
            if sample_sums[1] * degree_sums[0] > degree_sums[1] * sample_sums[0]:
                edge_counts[:] = 0
            is_outside = ~np.isin(nodes, rows)
            tie_breakers = create_rng(seed, "piece", len(rows)).random(is_outside.sum())
            neighbors = nodes[is_outside][np.argsort(-edge_counts[is_outside] - tie_breakers)]
            candidates = np.concatenate([neighbors, seed_nodes[~np.isin(seed_nodes, rows)]])
            frontier = np.unique(candidates[: min(max_nodes - len(rows), 1 + len(rows) // 2)])
            rows = np.union1d(rows, frontier)
        return rows


def _sum_degree_powers(degrees: np.ndarray) -> np.ndarray:
    """Return Σ d and Σ d². Their ratio is the mean degree at an edge's endpoint."""
    return np.array([degrees.sum(), np.square(degrees, dtype=np.float64).sum()])


def _select_columns(matrix: csr_array, columns: np.ndarray) -> csr_array:
    """Return the sorted `columns`. Unlike SciPy's indexing, this allocates nothing of size `matrix.shape[1]`."""
    indices = np.searchsorted(columns, matrix.indices).clip(max=len(columns) - 1).astype(np.int32)
    is_selected = columns[indices] == matrix.indices
    indptr = np.r_[0, np.cumsum(replace_data(matrix, is_selected).sum(axis=1))].astype(np.int32)
    return csr_array((matrix.data[is_selected], indices[is_selected], indptr), (matrix.shape[0], len(columns)))
