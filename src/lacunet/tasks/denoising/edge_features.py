"""The link model's pair features for existing edges, each computed from the graph without the edge's fold."""

from typing import NamedTuple

import numpy as np

from lacunet.core.edges import compute_pair_keys
from lacunet.core.graph import Graph
from lacunet.core.progress import track_stage
from lacunet.core.random import derive_seed, hash_integers
from lacunet.core.rows import expand_row_indices
from lacunet.model_selection.splitters import EdgeFolds
from lacunet.tasks.link_prediction.attributes import NodeAttributes
from lacunet.tasks.link_prediction.dataset import LinkDataset
from lacunet.tasks.link_prediction.features import FeatureOptions
from lacunet.tasks.node_prediction.aggregation import compute_directed_weights

_FOLD_COUNT = 10
_MIN_FOLD_COUNT = 4
_FOLD_BUDGET = 2_000_000  # nodes plus edges, summed over the folds
_MIN_CONTEXT_ENTRIES = 2_000_000
_CONTEXT_ENTRIES_PER_NODE = 100
_PAIRS_PER_BATCH = 200_000
_MAX_FEATURE = 1e4  # within the range of float16


class EdgeFeatures(NamedTuple):
    """The out-of-fold features of edges.

    Attributes:
        matrix: Float16 features, with one row per edge.
        similarities: The columns that measure neighborhood similarity: the hub-promoted index and two k-hop cosines.
        folds: Each edge's fold, which is the same for all edges of a pair.
    """

    matrix: np.ndarray
    similarities: np.ndarray
    folds: np.ndarray


def compute_edge_features(graph: Graph, pairs: np.ndarray, seed: int) -> EdgeFeatures:
    """Return the features of the edges `pairs`. No edge between a pair's two nodes contributes to its row."""
    context = _sparsify_graph(graph, seed)
    options = FeatureOptions(graph.node_type_names, graph.edge_type_names, uses_times=False)
    dataset = LinkDataset(context, NodeAttributes.from_graph(context, seed), options, seed)
    fold_count = int(np.clip(_FOLD_BUDGET // (len(context) + context.n_edges), _MIN_FOLD_COUNT, _FOLD_COUNT))
    splitter = EdgeFolds(context, fold_count, derive_seed(seed, "denoising folds"))
    folds = splitter.assign_pairs(pairs)
    entry_folds = splitter.assign_pairs(_list_entry_pairs(context))
    matrix = np.empty((0, 0), np.float16)
    similarities = np.empty((len(pairs), 3), np.float32)
    with track_stage("Computing edge features out of fold", len(pairs)) as advance:
        for fold in np.unique(folds):
            extractor = dataset.build_extractor(context.select_edges(entry_folds != fold))
            rows = np.flatnonzero(folds == fold)
            # Pairs with the same first node share its path expansion.
            rows = rows[np.argsort(extractor.paths.orient_by_degree(pairs[rows])[:, 0], kind="stable")]
            for start in range(0, len(rows), _PAIRS_PER_BATCH):
                batch = rows[start : start + _PAIRS_PER_BATCH]
                features = extractor.transform_pairs(pairs[batch])
                if not matrix.size:
                    matrix = np.empty((len(pairs), sum(features.count_columns().values())), np.float16)
                matrix[batch] = features.build_matrix().clip(-_MAX_FEATURE, _MAX_FEATURE)
                similarities[batch, 0] = features.groups["hub_promoted_index"]
                similarities[batch, 1:] = features.groups["vector_similarities"][:, :2]
                advance(len(batch))
            del extractor  # before the next one is allocated
    return EdgeFeatures(matrix, similarities, folds)


def _list_entry_pairs(graph: Graph) -> np.ndarray:
    return np.column_stack([expand_row_indices(graph.adjacency), graph.adjacency.indices])


def _sparsify_graph(graph: Graph, seed: int) -> Graph:
    """Bound the cost of a pair's features on a dense graph, by dropping weak edges between nodes of high degree."""
    dropped_count = graph.adjacency.nnz - max(_MIN_CONTEXT_ENTRIES, _CONTEXT_ENTRIES_PER_NODE * len(graph))
    if dropped_count <= 0:
        return graph
    pairs = _list_entry_pairs(graph)
    tie_breakers = hash_integers.py_func(seed, compute_pair_keys(pairs, len(graph))) * 2.0**-74
    min_degrees = np.minimum(*graph.degrees[pairs.T])
    priorities = compute_directed_weights(graph).data * (1 + tie_breakers) / min_degrees
    return graph.select_edges(priorities >= np.partition(priorities, dropped_count)[dropped_count])
