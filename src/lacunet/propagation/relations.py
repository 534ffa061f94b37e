"""The relations of a typed graph, each with its own transition matrix, and their weighted sum.

With T_r = D_r⁻¹ A_r for the relation r, the mixture is M(w) = Σ_r w_r T_r. All T_r are stored side by side in one
n × nR matrix, so time and memory do not depend on the number of relations R.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, get_index_dtype

from lacunet.core.edge_records import EdgeRecords
from lacunet.core.graph import Graph
from lacunet.core.rows import expand_row_indices, replace_data
from lacunet.linalg.backend import Backend, HostArray, RowMatrix
from lacunet.linalg.cpu_backend import CPU_BACKEND

_MIN_TRANSITION = 1e-30  # times a relation's weight, this is still positive in float32


@dataclass(frozen=True)
class Relations[Dense: RowMatrix = np.ndarray, Host: RowMatrix = HostArray]:
    """The transition matrices of a graph's relations.

    Attributes:
        by_direction: [T_1 … T_R] along the edges and, if a directed edge joins two nodes of one type, against them.
            An edge between two node types is followed both ways, since the types imply its direction.
        node_types: Each node's type code.
        is_multipartite: Whether any edge joins two node types.
        weights: The weight of each of `names` in the mixture.
    """

    backend: Backend[Dense, Host]
    names: tuple[str, ...]
    by_direction: list[Host]
    node_types: Host
    is_multipartite: bool
    weights: np.ndarray

    @staticmethod
    def from_graph(graph: Graph) -> Relations | None:
        """Return the equally weighted relations, or None if the types say nothing that the adjacency does not."""
        if graph.node_types is None and len(graph.edge_type_names) < 2:
            return None
        records = assign_relations(graph)
        node_types = graph.node_type_codes
        if len(records.type_names) < 2 and (node_types[records.sources] == node_types[records.targets]).all():
            return None
        return Relations.from_records(records, node_types, graph.directed)

    @staticmethod
    def from_records(records: EdgeRecords, node_types: np.ndarray, directed: bool) -> Relations:
        """Return the equally weighted relations that are the types of `records`."""
        is_cross_type = node_types[records.sources] != node_types[records.targets]
        is_two_way = is_cross_type if directed else np.ones(len(records), bool)
        directions = [records] if is_two_way.all() else [records, reverse_records(records)]
        node_count = len(node_types)
        by_direction = [
            build_relation_rows([edges, reverse_records(edges).select(is_two_way)], node_count, node_count)
            for edges in directions
        ]
        weights = np.ones(len(records.type_names))
        return Relations(CPU_BACKEND, records.type_names, by_direction, node_types, bool(is_cross_type.any()), weights)

    def replace_weights(self, weights: np.ndarray) -> Self:
        """Return the same relations with other weights."""
        return replace(self, weights=weights)

    def mix_transitions(self) -> list[Host]:
        """Return M(w) for each direction. Its rows are not normalized."""
        mix_rows = partial(mix_relation_rows, self.weights.astype(np.float32), self.node_types.shape[0])
        return [self.backend.map_host_rows(mix_rows, matrix) for matrix in self.by_direction]

    def select_nodes(self, rows: np.ndarray) -> Relations:
        """Return the relations of the subgraph that the sorted `rows` induce, in memory."""
        node_count = self.node_types.shape[0]

        def select_submatrix(matrix: csr_array) -> csr_array:
            if len(rows) == node_count:
                return matrix
            codes, targets = np.divmod(matrix.indices, node_count)
            indices = np.searchsorted(rows, targets).clip(max=len(rows) - 1)
            is_selected = rows[indices] == targets
            selected = _select_entries(matrix, is_selected, node_count)
            columns = (codes * len(rows) + indices)[is_selected]
            return csr_array((selected.data, columns, selected.indptr), (len(rows), len(rows) * len(self.names)))

        by_direction = [select_submatrix(self.backend.gather_rows(matrix, rows)) for matrix in self.by_direction]
        node_types = self.backend.gather_rows(self.node_types, rows)
        return Relations(CPU_BACKEND, self.names, by_direction, node_types, self.is_multipartite, self.weights)


class RelationEntries(NamedTuple):
    """The endpoints, as an m × 2 array, and the relation of each stored entry of [T_1 … T_R]."""

    pairs: np.ndarray
    codes: np.ndarray

    @classmethod
    def from_matrix(cls, matrix: csr_array) -> Self:
        """List the entries of a matrix with a row for every node."""
        codes, targets = np.divmod(matrix.indices, matrix.shape[0])
        return cls(np.column_stack([expand_row_indices(matrix), targets]), codes)


def assign_relations(graph: Graph) -> EdgeRecords:
    """Return the graph's records, typed by their edge types or else by their pairs of node types."""
    records = graph.get_records()
    if records.types is not None:
        return records
    type_names = graph.node_type_names
    keys = compute_type_pair_keys(graph.node_type_codes[records.pairs.T], len(type_names))
    distinct_keys, codes = np.unique(keys, return_inverse=True)
    return replace(records, types=codes, type_names=format_type_pairs(distinct_keys, type_names))


def compute_type_pair_keys(endpoint_types: np.ndarray, type_count: int) -> np.ndarray:
    """Return one integer for each unordered pair of type codes, given as a 2 × m array."""
    return np.minimum(*endpoint_types).astype(np.int64) * type_count + np.maximum(*endpoint_types)


def format_type_pairs(keys: np.ndarray, type_names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the relation name of each result of `compute_type_pair_keys`."""
    return tuple(f"{type_names[key // len(type_names)]}–{type_names[key % len(type_names)]}" for key in keys.tolist())


def reverse_records(records: EdgeRecords) -> EdgeRecords:
    """Return the records with their endpoints swapped."""
    return replace(records, sources=records.targets, targets=records.sources)


def build_relation_rows(parts: list[EdgeRecords], row_count: int, node_count: int) -> csr_array:
    """Return rows of [T_1 … T_R] from typed records, whose sources are indices among those rows.

    T_r is proportional to the expected weights. Its row sums to the node's expected degree in r, capped at 1.
    """
    shape = (row_count, node_count * len(parts[0].type_names))
    index_dtype = get_index_dtype(maxval=shape[1])
    sources = np.concatenate([part.sources for part in parts], dtype=index_dtype)
    columns = np.concatenate([np.asarray(part.types, index_dtype) * node_count + part.targets for part in parts])

    def sum_by_entry(values: list[np.ndarray | None]) -> csr_array:
        arrays = [array for array in values if array is not None]
        data = np.concatenate(arrays) if arrays else np.ones(len(sources), np.float32)
        return csr_array((data, (sources, columns.astype(index_dtype, copy=False))), shape)

    probabilities = sum_by_entry([part.probabilities for part in parts])
    probabilities.data = probabilities.data.clip(max=1)
    expected_weights = probabilities
    if parts[0].weights is not None:
        expected_weights = sum_by_entry(
            [part.weights if part.probabilities is None else part.weights * part.probabilities for part in parts]
        )
    if not probabilities.nnz:
        return probabilities.astype(np.float32)
    return CPU_BACKEND.map_host_rows(partial(_normalize_relation_rows, node_count), expected_weights, probabilities)


def remove_entries(matrix: csr_array, is_removed: np.ndarray) -> csr_array:
    """Remove entries of [T_1 … T_R]. A row of a T_r that keeps any entry keeps its sum."""
    return _select_entries(matrix, ~is_removed, matrix.shape[0])


def _select_entries(matrix: csr_array, mask: np.ndarray, node_count: int) -> csr_array:
    groups = _assign_groups(matrix, node_count)
    data = matrix.data[mask]
    scales = np.bincount(groups, matrix.data)[groups[mask]] / np.bincount(groups[mask], data)[groups[mask]]
    indptr = np.r_[0, np.cumsum(mask)][matrix.indptr].astype(matrix.indptr.dtype)
    return csr_array(((data * scales).astype(np.float32), matrix.indices[mask], indptr), matrix.shape)


def _normalize_relation_rows(node_count: int, expected_weights: csr_array, probabilities: csr_array) -> csr_array:
    groups = _assign_groups(probabilities, node_count)
    fractions = expected_weights.data / np.bincount(groups, expected_weights.data)[groups]
    data = fractions * np.bincount(groups, probabilities.data).clip(max=1)[groups]
    return replace_data(probabilities, data.clip(_MIN_TRANSITION).astype(np.float32))


def _assign_groups(matrix: csr_array, node_count: int) -> np.ndarray:
    """Number the runs of entries with the same row and relation."""
    is_first = np.diff(matrix.indices // node_count, prepend=-1) != 0
    is_first[matrix.indptr[:-1][np.diff(matrix.indptr) > 0]] = True
    return np.cumsum(is_first) - 1


def mix_relation_rows(weights: np.ndarray, node_count: int, rows: csr_array) -> csr_array:
    """Return Σ_r weights[r] T_r for some rows of [T_1 … T_R]."""
    codes, targets = np.divmod(rows.indices, node_count)
    arrays = (rows.data * weights[codes], targets.astype(np.int32), rows.indptr.astype(np.int32))
    mixed = csr_array(arrays, (rows.shape[0], node_count))
    mixed.sum_duplicates()
    return mixed
