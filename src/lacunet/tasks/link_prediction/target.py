"""A prediction target: the missing links of any type, or the missing edges of one type.

Negative samples come from a mixture: uniform pairs, pairs in proportion to degree, endpoints of 2-hop paths, reversed
edges and, for one type, pairs that other types link. The mixture's sampling rate is known for every pair, so the
classifier's logit can be corrected for it.
"""

from functools import cached_property

import numpy as np

from lacunet.core.edges import find_entries
from lacunet.core.graph import Graph
from lacunet.core.rows import find_csr_entries
from lacunet.model_selection.negative_sampling import (
    NegativeCounts,
    NegativeRatios,
    compute_candidate_rates,
    sample_negative_candidates,
)
from lacunet.model_selection.pair_space import PairSpace
from lacunet.tasks.link_prediction.features import PairFeatureExtractor, PairFeatures
from lacunet.tasks.link_prediction.paths import PathCounter, compress_path_indices
from lacunet.tasks.link_prediction.spectrum import SpectralFeatures
from lacunet.tasks.node_prediction.aggregation import compute_neighbor_weights

FOLD_COUNT = 10
NEGATIVE_RATIOS = NegativeRatios()
_OTHER_TYPE_RATIO = 0.5
_RELATION_RANK = 16


def select_relation(graph: Graph, relation: str | None) -> Graph:
    """Return the graph of the edge type `relation`, or the merged graph for None."""
    return graph if relation is None else graph.select_edge_type(relation)


class LinkTarget:
    """The features and negative samples for missing links of any type.

    Attributes:
        extractor: The features of the merged graph.
        graph: The observed edges of the target.
        paths: The path counter of `graph`.
        space: The pairs that can be edges of the target.
    """

    def __init__(self, extractor: PairFeatureExtractor, space: PairSpace) -> None:
        self.extractor = extractor
        self.graph = extractor.graph
        self.paths = extractor.paths
        self.space = space

    def transform_pairs(self, pairs: np.ndarray) -> PairFeatures:
        """Return the features of `pairs`, which must not be edges of `graph`."""
        return self.extractor.transform_pairs(pairs)

    def sample_negatives(self, count: float, rng: np.random.Generator) -> list[np.ndarray]:
        """Draw from each proposal distribution, `count` times its ratio. The uniform one is first."""
        counts = NegativeCounts(*(round(count * ratio) for ratio in NEGATIVE_RATIOS))
        paths = self.paths
        return sample_negative_candidates(self.graph, paths.csr_arrays, paths.degrees, counts, rng, self.space)

    def compute_log_rates(self, pairs: np.ndarray, resource_allocation: np.ndarray) -> np.ndarray:
        """Return the log of the expected number of times that each pair is a negative sample in one complete fold."""
        graph = self.graph
        # An undirected edge is stored twice, and an undirected pair is sampled in either order.
        entry_count = graph.adjacency.nnz if graph.probabilities is None else graph.probabilities.data.sum()
        return np.log(self._compute_rates(pairs, resource_allocation) * max(1, entry_count) / (FOLD_COUNT - 1))

    def compute_popularity(self, pairs: np.ndarray) -> np.ndarray:
        """Return the product of the endpoints' smoothed degrees; if directed, the out-degree and the in-degree."""
        adjacency = self.graph.adjacency
        in_degrees = np.bincount(adjacency.indices, minlength=len(self.graph))
        return (1.0 + np.diff(adjacency.indptr)[pairs[:, 0]]) * (1.0 + in_degrees[pairs[:, 1]])

    def _compute_rates(self, pairs: np.ndarray, resource_allocation: np.ndarray) -> np.ndarray:
        degrees = self.paths.degrees
        return compute_candidate_rates(self.graph, degrees, pairs, resource_allocation, NEGATIVE_RATIOS, self.space)


class RelationTarget(LinkTarget):
    """The missing edges of one type. A pair has the features of the merged graph, and those of that type's graph."""

    def __init__(self, extractor: PairFeatureExtractor, space: PairSpace, relation: str, seed: int) -> None:
        super().__init__(extractor, space)
        self.graph = extractor.graph.select_edge_type(relation)
        self.paths = PathCounter(compute_neighbor_weights(self.graph))
        self._relation = relation
        self._spectral = SpectralFeatures(self.paths.adjacency, self.paths.degrees, _RELATION_RANK, seed)

    def transform_pairs(self, pairs: np.ndarray) -> PairFeatures:
        graph = self.graph
        endpoints = pairs if graph.directed else self.extractor.paths.orient_by_degree(pairs)
        path_indices = self.paths.compute_indices(self.paths.orient_by_degree(pairs))
        edge_types = np.array(self.extractor.options.edge_types)
        groups = self.extractor.transform_pairs(pairs).groups | {
            "edge_type": np.tile(edge_types == self._relation, (len(pairs), 1)),
            "existing_edge_types": self.extractor.encode_edge_types(endpoints),
            "type_path_indices": compress_path_indices(path_indices),
            "type_spectrum": np.column_stack(self._spectral.transform_pairs(*endpoints.T)),
            "type_degrees": self._log_degrees[endpoints].reshape(len(pairs), -1),
        }
        if graph.directed:
            groups["reverse_edge_types"] = self.extractor.encode_edge_types(pairs[:, ::-1])
            groups["type_reverse_edge"] = find_entries(graph, pairs[:, ::-1]) >= 0
        return PairFeatures(groups, path_indices[:, 1])

    def sample_negatives(self, count: float, rng: np.random.Generator) -> list[np.ndarray]:
        merged = self.extractor.paths.adjacency
        entries = rng.integers(merged.nnz, size=round(count * _OTHER_TYPE_RATIO))
        linked_pairs = np.column_stack([np.searchsorted(merged.indptr, entries, "right") - 1, merged.indices[entries]])
        return [*super().sample_negatives(count, rng), linked_pairs]

    def _compute_rates(self, pairs: np.ndarray, resource_allocation: np.ndarray) -> np.ndarray:
        merged = self.extractor.paths.adjacency
        rates = super()._compute_rates(pairs, resource_allocation)
        rates[find_csr_entries(merged, pairs) >= 0] += _OTHER_TYPE_RATIO / max(1, merged.nnz)
        return rates

    @cached_property
    def _log_degrees(self) -> np.ndarray:
        out_degrees = np.diff(self.graph.adjacency.indptr)
        degrees = [out_degrees, self.graph.degrees - out_degrees] if self.graph.directed else [self.paths.degrees]
        return np.log1p(np.column_stack(degrees), dtype=np.float32)
