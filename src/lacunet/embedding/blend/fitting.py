"""Fitting Blend on any backend: hop weights, the weighted sums of k-hop features, and PCA."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from lacunet.core.rows import compute_row_norms
from lacunet.embedding.blend.relation_tuning import fit_relation_weights
from lacunet.embedding.blend.summary import FitSummary, RelationSummary
from lacunet.embedding.blend.tuning import compute_node_statistics, fit_hop_weights
from lacunet.linalg.backend import Backend, RowMatrix
from lacunet.linalg.cpu_backend import CPU_BACKEND, CpuBackend
from lacunet.linalg.projection import concatenate_channels
from lacunet.linalg.svd import decompose_gram
from lacunet.preprocessing.attribute_encoder import AttributeEncoder
from lacunet.propagation.attribute_projection import fit_attribute_projection
from lacunet.propagation.hop_features import ATTRIBUTE_HOP_COUNT, HopFeatures, Propagator
from lacunet.propagation.partitioned_graph import PartitionedGraph

_MIN_WORKING_DIMENSION = 64
# A skip connection gives a node's own attributes this fraction of its squared norm, even without homophily.
_SKIP_FRACTION = 0.07
_SKIP_SCALE = np.sqrt(_SKIP_FRACTION / (1 - _SKIP_FRACTION))
_SKIP_COMPONENTS = 64  # with more, each would have too little variance to survive PCA
_WHITENING_EXPONENT = 0.3  # damps the first principal components, which would otherwise dominate every cosine


class BlendFit[Dense: RowMatrix, Host: RowMatrix](NamedTuple):
    """The result of `fit_blend`."""

    vectors: Dense
    summary: FitSummary
    propagator: Propagator[Dense, Host]


def compute_working_dimension(dim: int) -> int:
    """Return the dimension of the structural embedding. That of the attribute projection is up to twice as large."""
    return max(dim, _MIN_WORKING_DIMENSION)


def fit_blend[Dense: RowMatrix, Host: RowMatrix](
    graph: PartitionedGraph[Dense, Host], encoder: AttributeEncoder, dim: int, tuning_nodes: int, seed: int
) -> BlendFit[Dense, Host]:
    """Fit the attribute projection and the hop weights on samples, then propagate once over the whole graph."""
    backend = graph.backend
    dimension = compute_working_dimension(dim)
    subgraph = graph.sample_subgraph(tuning_nodes, seed)
    subgraph_nodes = len(subgraph[0]) if len(subgraph[0]) < len(graph) else None
    projection, homophily, homophily_noise = fit_attribute_projection(graph, subgraph, encoder, dimension, seed)
    propagator = Propagator.from_graph(graph, projection, seed)
    relations = None if graph.relations is None else graph.relations.select_nodes(subgraph[0].ids.astype(np.int64))
    if subgraph_nodes is None and isinstance(backend, CpuBackend):
        tuning_propagator = cast(Propagator, propagator)
    else:
        tuning_propagator = Propagator.from_graph(PartitionedGraph.from_graph(*subgraph, relations), projection, seed)
        tuning_propagator = replace(tuning_propagator, depth=propagator.depth)
    relation_summaries: dict[str, RelationSummary] = {}
    if relations is None:
        tuning = fit_hop_weights(*subgraph, tuning_propagator, dimension, seed)
    else:
        relation_summaries, tuning = fit_relation_weights(subgraph[0], relations, tuning_propagator, dimension, seed)
        propagator = propagator.replace_relation_weights(
            np.array([item.weight for item in relation_summaries.values()])
        )
    weight_model, held_out_count, auc = tuning
    del subgraph, relations, tuning_propagator

    weights = backend.map_host_rows(
        lambda *chunks: weight_model.predict(compute_node_statistics(*chunks)),
        propagator.transitions.degrees,
        graph.attributes,
        graph.missing_mask,
    )
    channels = [
        _sum_hop_features(backend, propagator.iterate_structure_features(dimension, seed), weights, ATTRIBUTE_HOP_COUNT)
    ]
    skip_projection = None
    if projection is not None:
        channels.append(_sum_hop_features(backend, propagator.iterate_attribute_features(), weights, 0))
        skip_projection = projection.truncate(_SKIP_COMPONENTS)

    rows = graph.sample_rows(seed)
    attributes = graph.gather_attributes(rows)
    sample = concatenate_channels(
        [backend.gather_rows(channel, rows) for channel in channels],
        skip_projection,
        attributes.matrix,
        attributes.missing_mask,
        _SKIP_SCALE,
    )
    attribute_weights = backend.gather_rows(weights, rows)[:, :ATTRIBUTE_HOP_COUNT]
    zero_hop_fractions = attribute_weights[:, 0] / attribute_weights.sum(axis=1)
    if graph.is_multipartite:
        zero_hop_fractions[:] = 0
    structure_fraction, own_fraction = _compute_source_fractions(
        sample, [channel.shape[1] for channel in channels], zero_hop_fractions
    )
    components = _fit_whitened_pca(sample, dim, _WHITENING_EXPONENT if graph.relations is None else 0)
    vectors = backend.project_channels(
        channels, skip_projection, graph.attributes, graph.missing_mask, _SKIP_SCALE, components
    )
    summary = FitSummary(
        link_share=structure_fraction,
        own_share=own_fraction,
        agreement=homophily,
        agreement_noise=homophily_noise,
        hidden_links=held_out_count,
        auc=auc,
        piece_nodes=subgraph_nodes,
        probability_scale=propagator.probability_scale,
        relations=relation_summaries,
    )
    return BlendFit(vectors, summary, propagator)


def _sum_hop_features[Dense: RowMatrix, Host: RowMatrix](
    backend: Backend[Dense, Host], hops: Iterator[HopFeatures[Dense]], weights: Host, column: int
) -> Dense:
    """Return the sum of the centered features of `hops`, weighted by the columns of `weights` from `column` on."""
    total = None
    for rows, mean in hops:  # `enumerate` would keep `rows` alive in its cached tuple
        total = backend.add_centered_rows(total, rows, mean, weights, column)
        column += 1
        del rows  # or it would stay in memory beside the two matrices of each further hop
    assert total is not None
    return total


def _fit_whitened_pca(sample: np.ndarray, n_components: int, exponent: float) -> np.ndarray:
    """Return the partially whitened principal components as columns, padded with zeros to `n_components`."""
    values, components = decompose_gram(CPU_BACKEND.compute_gram(sample), n_components)
    components = components * (values / values.max(initial=0)).clip(0.02) ** -exponent
    return np.pad(components, ((0, 0), (0, n_components - len(values)))).astype(np.float32)


def _compute_source_fractions(
    sample: np.ndarray, dimensions: list[int], zero_hop_fractions: np.ndarray
) -> tuple[float, float]:
    """Return the fractions of the squared norm that come from the structure and from each node's own attributes."""
    channels = np.split(sample, [dimensions[0], sum(dimensions)], axis=1)
    structure, propagated, skip = (compute_row_norms(channel) ** 2 for channel in channels)
    zero_hop_fraction = np.where(skip > 0, zero_hop_fractions, 0)
    total = float((structure + propagated + skip).sum()) or 1.0
    return float(structure.sum()) / total, float((skip + propagated * zero_hop_fraction).sum()) / total
