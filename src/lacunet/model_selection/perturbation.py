"""Random removal of edges and attribute values. For one seed, the results of different `keep_fraction`s are nested."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.edges import list_linked_pairs, remove_edges
from lacunet.core.graph import Graph
from lacunet.core.random import create_rng
from lacunet.core.rows import expand_row_indices, replace_data
from lacunet.model_selection.obfuscation import obfuscate_graph
from lacunet.model_selection.pair_space import PairSpace


class Perturbation(NamedTuple):
    """The fractions of the graph that are kept, and the scale of the obfuscation noise."""

    keep_links: float = 1.0
    keep_attributes: float = 1.0
    keep_cells: float = 1.0
    obfuscation: float = 0.0

    def transform(self, graph: Graph, seed: int) -> Graph:
        """Return the perturbed graph."""
        # The sides of a two-sided graph may be undetectable once most edges are removed.
        groups = PairSpace.from_graph(graph).groups if self.obfuscation else None
        graph = subsample_edges(graph, self.keep_links, seed)
        graph = mask_attribute_rows(graph, self.keep_attributes, seed)
        graph = mask_attribute_values(graph, self.keep_cells, seed)
        return obfuscate_graph(graph, self.obfuscation, seed, groups=groups) if self.obfuscation else graph


def subsample_edges(graph: Graph, keep_fraction: float, seed: int) -> Graph:
    """Return the graph with `keep_fraction` of its linked pairs."""
    if keep_fraction >= 1:
        return graph
    pairs = list_linked_pairs(graph)[0]
    removed = create_rng(seed, "links").permutation(len(pairs))[round(len(pairs) * keep_fraction) :]
    return remove_edges(graph, pairs[np.sort(removed)])


def mask_attribute_rows(graph: Graph, keep_fraction: float, seed: int) -> Graph:
    """Return the graph with attributes on `keep_fraction` of its nodes."""
    if keep_fraction >= 1:
        return graph
    is_kept = create_rng(seed, "rows").permutation(len(graph)) < round(len(graph) * keep_fraction)
    features = graph.features
    if features is not None:
        features = _select_entries(features, is_kept[expand_row_indices(features)])
    return _replace_attributes(graph, dict.fromkeys(graph.column_types, is_kept), features)


def mask_attribute_values(graph: Graph, keep_fraction: float, seed: int) -> Graph:
    """Return the graph with each attribute value kept with probability `keep_fraction`.

    A masked value of a sparse feature matrix is dropped, since a NaN would reveal that it was nonzero.
    In a feature matrix that is more than half full, it becomes NaN.
    """
    if keep_fraction >= 1:
        return graph
    rng = create_rng(seed, "cells")
    keep_masks = {name: rng.random(len(graph)) < keep_fraction for name in graph.column_types}
    features = graph.features
    if features is not None and features.nnz > 0.5 * np.prod(features.shape):
        is_kept = rng.random(features.shape) < keep_fraction
        features = csr_array(np.where(is_kept, features.toarray(), np.float32(np.nan)))
    elif features is not None:
        features = _select_entries(features, rng.random(features.nnz) < keep_fraction)
    return _replace_attributes(graph, keep_masks, features)


def _select_entries(matrix: csr_array, mask: np.ndarray) -> csr_array:
    matrix = replace_data(matrix, np.where(mask, matrix.data, 0)).copy()
    matrix.eliminate_zeros()
    return matrix


def _replace_attributes(graph: Graph, keep_masks: dict[str, np.ndarray], features: csr_array | None) -> Graph:
    table = graph.attributes
    if table is not None:
        table = table.with_columns(
            pl.when(pl.Series(is_kept)).then(table[name]).alias(name) for name, is_kept in keep_masks.items()
        )
    # Type inference on the few remaining values could disagree with that on the full column.
    return replace(graph, attributes=table, features=features, declared_types=graph.column_types)
