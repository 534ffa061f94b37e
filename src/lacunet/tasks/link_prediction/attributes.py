"""The node attribute data of link prediction, computed once and shared by the training graphs of all folds."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.graph import Graph
from lacunet.core.rows import normalize_rows, replace_data
from lacunet.linalg.projection import MaskedProjection
from lacunet.preprocessing.attribute_encoder import AttributeEncoder, EncodedAttributes
from lacunet.preprocessing.idf import compute_column_idf
from lacunet.propagation.attribute_projection import fit_attribute_projection
from lacunet.propagation.hop_features import Propagator
from lacunet.propagation.partitioned_graph import PartitionedGraph
from lacunet.tasks.link_prediction.similarity import compute_grouped_dot_products

_MIN_DIMENSION = 32
_MAX_DIMENSION = 128
_MAX_ELEMENTS_PER_HOP = 32_000_000
_MAX_SEPARATE_SOURCES = 12


def select_feature_dimension(graph: Graph) -> int:
    """Return the dimension of the k-hop features. All hops are in memory at once, so it falls on a large graph."""
    return int(np.clip(_MAX_ELEMENTS_PER_HOP // len(graph) // 16 * 16, _MIN_DIMENSION, _MAX_DIMENSION))


class AttributeModel(NamedTuple):
    """The fitted part of `NodeAttributes`, which a grown graph reuses.

    Attributes:
        homophily: The attribute homophily of each of the encoder's sources, in units of its noise level.
        dimension: The dimension of the k-hop features.
        depth: The largest number of hops.
    """

    encoder: AttributeEncoder
    projection: MaskedProjection | None
    homophily: np.ndarray
    dimension: int
    depth: int


@dataclass(frozen=True)
class NodeAttributes:
    """The encoded attributes of a graph's nodes. A source is one table column, or the feature matrix.

    Attributes:
        tfidf: The encoded attributes, weighted by inverse document frequency, as unit rows.
        column_groups: For each column of `tfidf`, the similarity feature that it contributes to. Each of the most
            homophilous sources has its own, and the rest share one.
    """

    model: AttributeModel
    encoded: EncodedAttributes
    tfidf: csr_array
    column_groups: np.ndarray
    propagator: Propagator

    @classmethod
    def from_graph(cls, graph: Graph, seed: int, model: AttributeModel | None = None) -> Self:
        """Encode the attributes with `model`, which is fitted to `graph` unless it is given."""
        encoder = AttributeEncoder.fit(graph) if model is None else model.encoder
        encoded = encoder.transform(graph)
        matrix = encoded.matrix
        partitioned = PartitionedGraph.from_graph(graph, encoded)
        matrix.sort_indices()
        if model is None:
            dimension = select_feature_dimension(graph)
            fit = fit_attribute_projection(partitioned, (graph, encoded), encoder, dimension, seed)
            homophily = np.array([fit.homophily.get(name, 0.0) for name in encoder.source_names])
            propagator = Propagator.from_graph(partitioned, fit.projection, seed)
            homophily /= fit.homophily_noise or 1.0
            model = AttributeModel(encoder, fit.projection, homophily, dimension, propagator.depth)
        else:
            propagator = replace(Propagator.from_graph(partitioned, model.projection, seed), depth=model.depth)
        idf = compute_column_idf(matrix, encoded.has_attributes.sum()).astype(np.float32)
        tfidf = normalize_rows(replace_data(matrix, matrix.data * idf[matrix.indices]))
        source_ranks = np.argsort(np.argsort(-model.homophily, kind="stable")).clip(max=_MAX_SEPARATE_SOURCES)
        return cls(model, encoded, tfidf, source_ranks[encoder.feature_to_source], propagator)

    def compute_group_similarities(self, pairs: np.ndarray) -> np.ndarray:
        """Return the contribution of each column group to each pair's TF-IDF cosine."""
        return compute_grouped_dot_products(self.tfidf, self.tfidf, pairs, self.column_groups)

    def compute_cosines(self, pairs: np.ndarray) -> np.ndarray:
        """Return each pair's TF-IDF cosine; 0 if either node has no attributes."""
        return self.compute_group_similarities(pairs).sum(axis=1)
