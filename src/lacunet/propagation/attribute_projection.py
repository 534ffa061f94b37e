"""The attribute projection: a truncated SVD of the encoded attributes, weighted by IDF and attribute homophily."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.graph import Graph
from lacunet.core.random import create_rng
from lacunet.core.rows import compute_reciprocal, expand_row_indices, normalize_rows, replace_data
from lacunet.linalg.backend import RowMatrix
from lacunet.linalg.projection import MaskedProjection
from lacunet.linalg.svd import compute_randomized_svd
from lacunet.preprocessing.attribute_encoder import AttributeEncoder, EncodedAttributes
from lacunet.preprocessing.idf import compute_column_idf
from lacunet.propagation.partitioned_graph import PartitionedGraph

_SAMPLED_EDGE_COUNT = 20_000
_MIN_RELATIVE_WEIGHT = 0.25  # a column without homophily may still predict the user's classes
_SINGULAR_VALUE_EXPONENT = 0.25


class ProjectionFit(NamedTuple):
    """The projection (None without attributes), the homophily of each attribute source, and its sampling noise."""

    projection: MaskedProjection | None
    homophily: dict[str, float]
    homophily_noise: float


def fit_attribute_projection[Dense: RowMatrix, Host: RowMatrix](
    graph: PartitionedGraph[Dense, Host],
    subgraph: tuple[Graph, EncodedAttributes],
    encoder: AttributeEncoder,
    dimension: int,
    seed: int,
) -> ProjectionFit:
    """Fit up to 2 × `dimension` components on a node sample of `graph`, with homophily estimated on `subgraph`."""
    sample = graph.gather_attributes(graph.sample_rows(seed))
    if not sample.matrix.nnz:
        return ProjectionFit(None, {}, 0.0)
    pairs, attributes = subgraph
    if graph.is_multipartite:
        pairs = _link_same_type_nodes(pairs, seed)
    homophily, noise = estimate_homophily(pairs, attributes, encoder, seed)
    source_weights = homophily + _MIN_RELATIVE_WEIGHT * homophily.max() + noise
    projection = _fit_weighted_projection(sample, encoder, source_weights, 2 * dimension, seed)
    return ProjectionFit(projection, dict(zip(encoder.source_names, homophily.tolist(), strict=True)), float(noise))


def estimate_homophily(
    graph: Graph, attributes: EncodedAttributes, encoder: AttributeEncoder, seed: int
) -> tuple[np.ndarray, float]:
    """Return the attribute homophily of each of the encoder's sources, and its sampling noise.

    With s the mean inner product of two nodes' observed values, it is (s_linked − s_random) / (s_self − s_random),
    clipped to [0, 1].
    """
    edge_stride = max(1, graph.n_edges // _SAMPLED_EDGE_COUNT)
    edges = create_rng(seed, "agreement").permutation(graph.edges()[::edge_stride])
    first, second = (attributes.matrix[endpoints] for endpoints in edges.T)
    feature_count = len(encoder.feature_to_source)
    source_indicator = csr_array(
        (np.ones(feature_count), (np.arange(feature_count), encoder.feature_to_source)),
        (feature_count, len(encoder.source_names)),
    )

    def compute_mean_similarity(left: csr_array, right: csr_array) -> np.ndarray:
        is_left_observed, is_right_observed = ((abs(rows) @ source_indicator).astype(bool) for rows in (left, right))
        pair_counts = is_left_observed.multiply(is_right_observed).sum(axis=0)
        return left.multiply(right).sum(axis=0) @ source_indicator * compute_reciprocal(pair_counts)

    random_similarity = compute_mean_similarity(first, second[np.roll(np.arange(len(edges)), 1)])
    max_excess = (compute_mean_similarity(first, first) - random_similarity).clip(0.01)
    homophily = (compute_mean_similarity(first, second) - random_similarity) / max_excess
    return homophily.clip(0, 1), 2 / np.sqrt(1 + len(edges))


def compute_shrunk_mean(total: np.ndarray, count: np.ndarray | float) -> np.ndarray:
    """Return a mean that is shrunk toward zero, so that centering equal rows leaves more than rounding error."""
    return 0.99 * total / (count + 2)


def _link_same_type_nodes(graph: Graph, seed: int) -> Graph:
    """Return a sample of the pairs of one node type that are one or two hops apart. Two types may share no column."""
    adjacency = (graph.adjacency + graph.adjacency.T).tocsr()
    rng = create_rng(seed, "two hops")
    entries = rng.choice(adjacency.nnz, min(adjacency.nnz, 2 * _SAMPLED_EDGE_COUNT), replace=False)
    sources = expand_row_indices(adjacency)[entries]
    neighbors = adjacency.indices[entries]
    second_neighbors = adjacency.indices[rng.integers(adjacency.indptr[neighbors], adjacency.indptr[neighbors + 1])]
    types = np.asarray(graph.node_types)
    targets = np.where(types[sources] == types[neighbors], neighbors, second_neighbors)
    is_kept = (types[sources] == types[targets]) & (sources != targets)
    pairs = csr_array((np.ones(is_kept.sum()), (sources[is_kept], targets[is_kept])), adjacency.shape)
    return Graph(graph.ids, pairs + pairs.T)


def _fit_weighted_projection(
    sample: EncodedAttributes, encoder: AttributeEncoder, source_weights: np.ndarray, n_components: int, seed: int
) -> MaskedProjection:
    matrix = sample.matrix
    node_count = sample.has_attributes.sum()
    source_scales = np.sqrt(source_weights / source_weights.max())
    weights = compute_column_idf(matrix, node_count) * source_scales[encoder.feature_to_source]
    weighted = replace_data(matrix, matrix.data * weights[matrix.indices].astype(np.float32))
    svd = compute_randomized_svd(normalize_rows(weighted), n_components, seed, iterations=2)
    components = weights[:, None] * svd.right * (svd.values / svd.values.max(initial=0)) ** _SINGULAR_VALUE_EXPONENT

    # Mean imputation: a missing value adds its column's projected mean, which centering then removes. So two nodes
    # are not similar because the same values are missing.
    columns = encoder.feature_to_column
    observed_counts = node_count - sample.missing_mask.count_nonzero(axis=0)
    feature_means = compute_shrunk_mean(matrix.sum(axis=0), observed_counts[columns])
    shape = (sample.missing_mask.shape[1], len(columns))
    column_means = csr_array((feature_means, (columns, np.arange(len(columns)))), shape) @ components
    return MaskedProjection(
        np.vstack([components, column_means], dtype=np.float32), column_means.sum(axis=0).astype(np.float32)
    )
