"""Markov clustering and pKwikCluster, which cluster a graph without an embedding."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.graph import Graph
from lacunet.core.jit import kernel
from lacunet.core.memory import require_memory
from lacunet.core.random import create_rng
from lacunet.core.rows import normalize_rows_l1, replace_data
from lacunet.embedding.inputs import compute_expected_weights, compute_pair_probabilities
from lacunet.embedding.parameters import declare_parameter
from lacunet.neighbor_search.csr_builder import build_csr_by_rows
from lacunet.neighbor_search.min_heap import partition_top_k

_PRUNING_THRESHOLD = 1e-5  # relative to a row's largest entry
_TOLERANCE = 1e-6

type _CsrArrays = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class MCL:
    """Markov clustering (van Dongen, 2000): expand (square) and inflate a transition matrix until it converges."""

    name: ClassVar[str] = "mcl"

    inflation: float = declare_parameter(2.0, "The higher, the smaller the clusters.", low=1, open_low=True, high=30)
    keep: int = declare_parameter(200, "Entries kept in each row.", low=1)
    iterations: int = declare_parameter(100, "The maximum number of iterations.", low=1)

    def predict_clusters(self, graph: Graph, seed: int) -> np.ndarray:
        """Return each node's cluster. A node with flow to several attractors is assigned to the largest flow's."""
        n_nodes = len(graph)
        weights = compute_expected_weights(graph)
        remedy = Diagnostic("reduce_keep", "Try a smaller {option}.", option=Option("keep", flag="--set keep="))
        require_memory(40.0 * n_nodes * min(n_nodes, self.keep), f"mcl on {n_nodes:,} nodes", remedy)
        max_weights = weights.max(axis=1).toarray()
        flow = normalize_rows_l1(weights + diags_array(np.where(max_weights > 0, max_weights, 1), format="csr"))
        # Prune before the first expansion, in which a hub's row would cost O(n²).
        flow = self._multiply_and_inflate(diags_array(np.ones(n_nodes), format="csr"), flow, 1.0)
        for _ in range(self.iterations):
            previous = flow
            flow = self._multiply_and_inflate(flow, flow, self.inflation)
            if abs(flow - previous).max() < _TOLERANCE:
                break
        attractors = csr_array((np.ones(n_nodes), (np.arange(n_nodes), flow.argmax(axis=1))), (n_nodes, n_nodes))
        return connected_components(attractors, directed=False)[1]

    def _multiply_and_inflate(self, left: csr_array, right: csr_array, power: float) -> csr_array:
        left_arrays, right_arrays = (
            (matrix.indptr.astype(np.int64), np.asarray(matrix.indices, np.int32), matrix.data)
            for matrix in (left, right)
        )
        costs = (replace_data(left, np.ones(left.nnz)) @ np.diff(right.indptr)).astype(np.int64)

        def compute_rows(first_row: int, sizes: np.ndarray, indices: np.ndarray, data: np.ndarray) -> None:
            _compute_inflated_rows(left_arrays, right_arrays, float(power), self.keep, first_row, sizes, indices, data)

        product = build_csr_by_rows(compute_rows, np.minimum(costs, self.keep), costs, 2**24, "Clustering")
        return normalize_rows_l1(product)


@kernel
def _compute_inflated_rows(
    left: _CsrArrays,
    right: _CsrArrays,
    power: float,
    max_entries: int,
    first_row: int,
    sizes: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
) -> None:
    """Compute rows of `left @ right` by Gustavson's algorithm, then prune them and raise them to `power`."""
    left_indptr, left_indices, left_data = left
    right_indptr, right_indices, right_data = right
    n_nodes = len(right_indptr) - 1
    accumulator = np.zeros(n_nodes)
    columns = np.empty(n_nodes + 1, np.int32)
    values = np.empty(n_nodes)
    offset = 0
    for row in range(first_row, first_row + len(sizes)):
        size = 0
        for left_entry in range(left_indptr[row], left_indptr[row + 1]):
            middle = left_indices[left_entry]
            weight = left_data[left_entry]
            for right_entry in range(right_indptr[middle], right_indptr[middle + 1]):
                column = right_indices[right_entry]
                columns[size] = column
                size += 1 if accumulator[column] == 0 else 0
                accumulator[column] += weight * right_data[right_entry]
        largest = 0.0
        for index in range(size):
            values[index] = accumulator[columns[index]]
            accumulator[columns[index]] = 0
            largest = max(largest, values[index])
        for index in range(partition_top_k(columns, values, size, max_entries)):
            inflated = (values[index] / largest) ** power
            if inflated > _PRUNING_THRESHOLD:
                indices[offset] = columns[index]
                data[offset] = inflated
                sizes[row - first_row] += 1
                offset += 1


@dataclass(frozen=True, kw_only=True)
class PKwikCluster:
    """pKwikCluster (Kollios, Potamias and Terzi, 2013): each random pivot takes its probable unassigned neighbors."""

    name: ClassVar[str] = "pkwikcluster"

    threshold: float = declare_parameter(0.5, "The minimum probability at which a neighbor joins a pivot.", high=1)

    def predict_clusters(self, graph: Graph, seed: int) -> np.ndarray:
        """Return each node's cluster, identified by its pivot."""
        probabilities = compute_pair_probabilities(graph)
        clusters = np.full(len(graph), -1)
        for pivot in create_rng(seed, "pivots").permutation(len(graph)):
            if clusters[pivot] < 0:
                entries = slice(probabilities.indptr[pivot], probabilities.indptr[pivot + 1])
                neighbors = probabilities.indices[entries][probabilities.data[entries] >= self.threshold]
                clusters[pivot] = pivot
                clusters[neighbors[clusters[neighbors] < 0]] = pivot
        return clusters
