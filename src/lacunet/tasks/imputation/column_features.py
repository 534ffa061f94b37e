"""The features for each column of a node table. None is computed from that column, so no held-out value can leak."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack

from lacunet.core.graph import Graph
from lacunet.embedding.registry import embed
from lacunet.linalg.products import multiply_matrices
from lacunet.linalg.svd import compute_randomized_svd
from lacunet.preprocessing.attribute_encoder import AttributeEncoder
from lacunet.preprocessing.column_encoders import to_float_array
from lacunet.tasks.imputation.numeric import compute_normal_scores
from lacunet.tasks.node_prediction.aggregation import compute_similarity_weights
from lacunet.tasks.node_prediction.features import GraphFeatures, center_vectors
from lacunet.tasks.node_prediction.local_features import LocalFeatures, rank_shared_features, sample_two_hop_weights
from lacunet.tasks.node_prediction.operators import GraphOperators
from lacunet.tasks.similarity_search import find_nearest_rows

_EMBEDDING_DIMENSION = 64
_TUNING_NODE_COUNT = 3_000
_NEAREST_COUNT = 30
_MIN_OBSERVED_NEIGHBOR_COUNT = 5  # with fewer, the nearest vectors are worth a search
_MAX_UNPROJECTED_COLUMNS = 128
_GROUP_COUNT = 8
_COMPONENT_COUNT = 48


class ColumnFeatures:
    """The features of the graph, which all columns share, and those of each column's other columns.

    The columns of a wide table form groups. A column's features are then the principal components of the other
    groups, so that the time is linear in the number of columns.

    Attributes:
        projected_columns: The group of each column that is read through principal components.
    """

    def __init__(self, graph: Graph, table: pl.DataFrame, seed: int) -> None:
        self._table = table
        self._seed = seed
        structure = replace(graph, attributes=None, declared_types={}, column_scopes={})
        self._embedding = embed(structure, dim=_EMBEDDING_DIMENSION, tuning_nodes=_TUNING_NODE_COUNT, seed=seed)
        vectors = center_vectors(self._embedding.vectors, self._embedding.vectors.mean(axis=0))
        table_graph = graph if graph.features is None else replace(graph, features=None)  # a copy infers types again
        encoded, sources, projected_names = _encode_table(table_graph, table)
        self.projected_columns = {name: index % _GROUP_COUNT for index, name in enumerate(projected_names)}
        groups = np.array([self.projected_columns.get(name, -1) for name in sources], int)
        self._projected = encoded[:, groups >= 0]
        self._groups = groups[groups >= 0]
        self._sources = sources[groups < 0]
        graph_features = GraphFeatures(GraphOperators.from_graph(graph), vectors)
        self._features = LocalFeatures.from_graph_features(graph_features, encoded[:, groups < 0])

    def iterate_features(self, names: Sequence[str]) -> Iterator[tuple[str, LocalFeatures]]:
        """Yield each of `names` with its features, group by group."""
        groups = [self.projected_columns.get(name, -1) for name in names]
        for group in sorted(set(groups)):
            shared = self._features._replace(components=self._compute_components(group))
            for name in (name for name, other in zip(names, groups, strict=True) if other == group):
                features = shared if group >= 0 else shared._replace(table=shared.table[:, self._sources != name])
                weights = self._nearest_weights if self._has_few_observed_neighbors(name) else self._two_hop_weights
                yield name, features._replace(neighbor_weights=(*features.neighbor_weights, weights))

    def _compute_components(self, group: int) -> np.ndarray:
        """Return the principal components of the projected columns outside `group`, with a mean squared norm of 1."""
        block = self._projected[:, self._groups != group]
        if not block.nnz:
            return self._features.components
        components = multiply_matrices(block, compute_randomized_svd(block, _COMPONENT_COUNT, self._seed).right)
        return components / max(float(np.sqrt(np.square(components).sum(axis=1).mean())), 1e-9)

    def _has_few_observed_neighbors(self, name: str) -> bool:
        """Return whether most nodes with a value in column `name` have few neighbors with one."""
        is_observed = self._table[name].is_not_null().to_numpy()
        counts = (self._features.neighbor_weights[0] @ is_observed)[is_observed]
        return bool(2 * np.count_nonzero(counts < _MIN_OBSERVED_NEIGHBOR_COUNT) > len(counts))

    @cached_property
    def _two_hop_weights(self) -> csr_array:
        return sample_two_hop_weights(self._features.neighbor_weights[0], self._features.vectors, self._seed)

    @cached_property
    def _nearest_weights(self) -> csr_array:
        node_count = len(self._table)
        nearest = find_nearest_rows(self._embedding, np.arange(node_count), _NEAREST_COUNT, seed=self._seed, recall=0.8)
        return compute_similarity_weights(nearest, node_count)


def _encode_table(graph: Graph, table: pl.DataFrame) -> tuple[csr_array, np.ndarray, list[str]]:
    """Return the features by descending frequency, the name of each one's column, and the columns to project."""
    encoder = AttributeEncoder.fit(graph)
    wide_names = encoder.wide_table_encoder.columns if encoder.wide_table_encoder else []
    # The wide encoder scales each row by its norm, which would carry one column's value into all the others.
    encoder = replace(encoder, wide_table_encoder=None)
    matrix = encoder.transform(graph).matrix
    sources = np.array(encoder.columns, object)[encoder.feature_to_column]
    if wide_names:
        scores = np.column_stack([_standardize_column(table[name]) for name in wide_names])
        matrix = hstack([matrix, csr_array(scores / len(wide_names) ** 0.5)], "csr", np.float32)
        sources = np.concatenate([sources, np.array(wide_names, object)])
    order = rank_shared_features(matrix)
    blocks = (names for names in (encoder.columns, wide_names) if len(names) > _MAX_UNPROJECTED_COLUMNS)
    return matrix[:, order], sources[order], [name for names in blocks for name in names]


def _standardize_column(column: pl.Series) -> np.ndarray:
    """Return the normal scores of `column`, with 0 for a missing value."""
    values = to_float_array(column)
    is_observed = ~np.isnan(values)
    scores = np.zeros(len(values), np.float32)
    observed_scores = compute_normal_scores(values[is_observed])
    scores[is_observed] = observed_scores - observed_scores.mean()
    return scores
