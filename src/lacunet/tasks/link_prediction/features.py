"""The pair features of the link model: path indices, k-hop, spectral and attribute similarities, node statistics."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from lacunet.core.edges import find_entries
from lacunet.core.graph import Graph
from lacunet.core.parallel import run_chunks
from lacunet.core.progress import track_stage
from lacunet.core.rows import compute_reciprocal, replace_data
from lacunet.propagation.partitioned_graph import PartitionedGraph
from lacunet.tasks.link_prediction.attributes import NodeAttributes
from lacunet.tasks.link_prediction.paths import PathCounter, compress_path_indices
from lacunet.tasks.link_prediction.recency import RecencyFeatures
from lacunet.tasks.link_prediction.similarity import QuantizedFeatures, compute_grouped_dot_products
from lacunet.tasks.link_prediction.spectrum import SpectralFeatures
from lacunet.tasks.node_prediction.aggregation import compute_neighbor_weights

_PAIRS_PER_CHUNK = 16_384
_ROWS_PER_CHUNK = 4096


class FeatureOptions(NamedTuple):
    """The optional inputs of the features: the types to one-hot encode, and whether times are used."""

    node_types: tuple[str, ...]
    edge_types: tuple[str, ...]
    uses_times: bool


class PairFeatures(NamedTuple):
    """Named groups of features with one row per pair, and the pairs' untransformed resource allocation index."""

    groups: dict[str, np.ndarray]
    resource_allocation: np.ndarray

    def build_matrix(self) -> np.ndarray:
        return np.column_stack([group.astype(np.float32, copy=False) for group in self.groups.values()])

    def count_columns(self) -> dict[str, int]:
        return {name: 1 if group.ndim == 1 else group.shape[1] for name, group in self.groups.items()}


class PairFeatureExtractor:
    """Computes the features of pairs that are not edges of `graph`.

    Attributes:
        attribute_hops: The k-hop features of the attribute projection; empty without attributes.
        structure_hops: The k-hop features of the structural embedding.
    """

    def __init__(self, graph: Graph, attributes: NodeAttributes, options: FeatureOptions, seed: int) -> None:
        self.graph = graph
        self.attributes = attributes
        self.options = options
        dimension = attributes.model.dimension
        with track_stage("Propagating features"):
            propagator = attributes.propagator
            if propagator.graph.adjacency is not graph.adjacency:
                propagator = propagator.replace_edges(PartitionedGraph.from_graph(graph, attributes.encoded))
            quantize = QuantizedFeatures.from_hop_features
            self.attribute_hops = list(map(quantize, propagator.iterate_attribute_features()))
            self.structure_hops = list(map(quantize, propagator.iterate_structure_features(dimension, seed)))
            del propagator
            self.paths = PathCounter(compute_neighbor_weights(graph))
            self._components = connected_components(self.paths.adjacency, connection="strong")[1]
            self._spectral = SpectralFeatures(self.paths.adjacency, self.paths.degrees, dimension, seed)
            self._node_statistics = self._compute_node_statistics()
            self._recency = RecencyFeatures(graph) if options.uses_times else None

    @cached_property
    def search_vectors(self) -> np.ndarray:
        """The k-hop features in which candidates are searched, as unit rows."""
        if self.attribute_hops:
            features = self.attribute_hops[1 if self.graph.n_edges else 0]
        else:
            features = self.structure_hops[1]

        def dequantize_chunk(start: int, stop: int) -> np.ndarray:
            return features.dequantize_rows(np.arange(start, stop))

        return np.concatenate(run_chunks(dequantize_chunk, len(self.graph), _ROWS_PER_CHUNK))

    def transform_pairs(self, pairs: np.ndarray) -> PairFeatures:
        """Return the features of `pairs`. On an undirected graph they are symmetric in the two endpoints."""
        oriented = self.paths.orient_by_degree(pairs)
        path_indices = self.paths.compute_indices(oriented)
        common_neighbors, resource_allocation, *_, two_hop_overlap = path_indices.T
        attribute_similarities = self.attributes.compute_group_similarities(oriented)
        first, second = np.ascontiguousarray(oriented.T, np.int32)

        def compare_chunk(start: int, stop: int) -> np.ndarray:
            return self._compute_vector_similarities(first[start:stop], second[start:stop])

        vector_similarities = run_chunks(compare_chunk, len(pairs), _PAIRS_PER_CHUNK, "Comparing nodes")
        max_degrees = self.paths.degrees[first]
        min_degrees = self.paths.degrees[second]
        groups = {
            "path_indices": compress_path_indices(path_indices),
            "salton_index": common_neighbors * compute_reciprocal(np.sqrt(max_degrees * min_degrees)),
            "hub_promoted_index": common_neighbors * compute_reciprocal(min_degrees),
            "two_hop_overlap": two_hop_overlap * compute_reciprocal(min_degrees),
            "same_component": self._components[first] == self._components[second],
            "vector_similarities": np.concatenate(vector_similarities),
            "attribute_similarities": attribute_similarities,
            "attribute_cosine": np.sqrt(attribute_similarities.sum(axis=1).clip(0)),
            "first_node_statistics": self._node_statistics[first],
            "second_node_statistics": self._node_statistics[second],
        }
        if self.graph.directed:
            groups["direction"] = np.column_stack(
                [oriented[:, 0] == pairs[:, 0], *self._compute_directed_features(pairs)]
            )
        if self._recency is not None:
            groups |= self._recency.transform_pairs(pairs if self.graph.directed else oriented)
        return PairFeatures(groups, resource_allocation)

    def encode_edge_types(self, pairs: np.ndarray) -> np.ndarray:
        """Return whether each pair has an edge of each of `options.edge_types`."""
        return self._entry_types[find_entries(self.graph, pairs)].toarray()

    @cached_property
    def _entry_types(self) -> csr_array:
        """The indicator matrix of adjacency entries and edge types, with an empty row for the entry −1."""
        graph = self.graph
        records = graph.get_records()
        columns = np.array([self.options.edge_types.index(name) for name in graph.edge_type_names])[records.types]
        pairs = records.pairs
        if not graph.directed:
            pairs = np.concatenate([pairs, pairs[:, ::-1]])
            columns = np.tile(columns, 2)
        shape = (graph.adjacency.nnz + 1, len(self.options.edge_types))
        return csr_array((np.ones(len(pairs), bool), (find_entries(graph, pairs), columns)), shape)

    def _compute_vector_similarities(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        columns = [hop.compute_cosines(first, second) for hop in (*self.structure_hops, *self.attribute_hops)]
        columns += self._spectral.transform_pairs(first, second)
        for endpoints in ((first, second), (second, first)):
            for hop in (self.structure_hops[0], *self.attribute_hops[:2]):
                columns.extend(hop.compute_neighbor_cosines(self.paths.csr_arrays, *endpoints))
            if self.attribute_hops:
                columns.append(self.attribute_hops[0].compute_cosines(*endpoints, self.attribute_hops[2]))
        return np.array(columns).T

    def _compute_node_statistics(self) -> np.ndarray:
        adjacency = self.paths.adjacency
        degrees = self.paths.degrees
        log_degrees = np.log1p(degrees)

        def average_neighbors(values: np.ndarray) -> np.ndarray:
            return adjacency @ values * compute_reciprocal(degrees)

        neighbor_log_degrees = average_neighbors(log_degrees)
        statistics = [
            log_degrees,
            degrees == 0,
            neighbor_log_degrees,
            average_neighbors(neighbor_log_degrees),
            np.sqrt((average_neighbors(log_degrees**2) - neighbor_log_degrees**2).clip(0)),
            np.log1p(adjacency @ degrees),
            np.log(0.01 + self.paths.compute_clustering_coefficients()),
            np.log1p(adjacency @ (1 / degrees.clip(1))),
            np.log(np.bincount(self._components)[self._components]),
        ]
        nodes = np.arange(len(self.graph), dtype=np.int32)
        for hops in (self.structure_hops, self.attribute_hops):
            statistics += [hops[0].compute_cosines(nodes, nodes, hop) for hop in hops[1:]]
        if self.attribute_hops:
            encoded = self.attributes.encoded
            statistics += [np.log1p(np.diff(encoded.matrix.indptr)), np.log1p(np.diff(encoded.missing_mask.indptr))]
        if len(self.options.node_types) > 1:
            statistics += [np.asarray(self.graph.node_types) == name for name in self.options.node_types]
        return np.column_stack([statistic.astype(np.float32) for statistic in statistics])

    @cached_property
    def _directed_adjacencies(self) -> tuple[csr_array, csr_array]:
        """The matrix of edge probabilities, and its transpose."""
        graph = self.graph
        probabilities = np.ones(graph.adjacency.nnz) if graph.probabilities is None else graph.probabilities.data
        outgoing = replace_data(graph.adjacency, probabilities.astype(np.float32))
        return outgoing, outgoing.T.tocsr()

    def _compute_directed_features(self, pairs: np.ndarray) -> list[np.ndarray]:
        """Return the reverse edge's probability, out- and in-degrees, and the four types of directed 2-hop path."""
        matrices = self._directed_adjacencies
        single_group = np.zeros(len(self.graph), np.int32)
        return [
            np.append(matrices[0].data, 0)[find_entries(self.graph, pairs[:, ::-1])],
            *(np.log1p(matrix.sum(axis=1))[pairs] for matrix in matrices),
            *(
                np.log1p(compute_grouped_dot_products(left, right, pairs, single_group))
                for left in matrices
                for right in matrices
            ),
        ]
