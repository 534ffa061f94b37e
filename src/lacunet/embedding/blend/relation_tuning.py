"""Fitting a typed graph's relation weights, and then its hop weights, on one set of held-out edges.

A relation weighs more when its held-out edges are more predictable from the rest of the graph: w_r ∝ Φ⁻¹(AUC_r)³, where
Φ⁻¹(AUC) is proportional to the separation d′ of two normal score distributions.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
lazy from scipy.special import ndtri

from lacunet.core.edges import compute_pair_keys, remove_edges
from lacunet.core.graph import Graph
from lacunet.core.progress import track_stage
from lacunet.core.random import create_rng, derive_seed
from lacunet.embedding.blend.summary import RelationSummary
from lacunet.embedding.blend.tuning import (
    HELD_OUT_FRACTION,
    MIN_HELD_OUT_EDGES,
    PairData,
    TuningResult,
    compute_cosines,
    compute_pair_data,
    create_uniform_model,
    maximize_smoothed_auc,
)
from lacunet.model_selection.metrics import compute_auc
from lacunet.model_selection.splitters import hold_out_edges
from lacunet.propagation.hop_features import Propagator
from lacunet.propagation.relations import RelationEntries, Relations, remove_entries

_MAX_EDGES_PER_RELATION = 2000
_MAX_HELD_OUT_EDGES = 20_000
_PRIOR_EDGE_COUNT = 20  # shrinks a small relation's AUC toward the pooled AUC
_AUC_RANGE = (0.55, 0.99)  # keeps each weight positive and finite
_WEIGHT_EXPONENT = 3


class _Fold(NamedTuple):
    """The training graph, the held-out edges and the negative samples, each with its relation."""

    train: Graph
    relations: Relations
    positives: RelationEntries
    negatives: RelationEntries


def fit_relation_weights(
    graph: Graph, relations: Relations, propagator: Propagator, dimension: int, seed: int
) -> tuple[dict[str, RelationSummary], TuningResult]:
    """Fit both kinds of weights on a graph in memory. With too few edges to hold out, all weights are equal."""
    model = create_uniform_model(propagator)
    relation_count = len(relations.names)
    weights = np.full(relation_count, 1 / relation_count)
    with track_stage("Tuning on held-out links"):
        fold = _hold_out_relations(graph, relations, seed)
        if min(len(fold.positives.codes), len(fold.negatives.codes)) < MIN_HELD_OUT_EDGES:
            summaries = dict.fromkeys(relations.names, RelationSummary(1 / relation_count, None, 0))
            return summaries, TuningResult(model, 0, None)

        def measure_fold(weights: np.ndarray) -> PairData:
            train = replace(
                propagator.graph,
                adjacency=fold.train.adjacency,
                probabilities=fold.train.probabilities,
                relations=fold.relations.replace_weights(weights),
            )
            pairs = (fold.positives.pairs, fold.negatives.pairs)
            return compute_pair_data(propagator.replace_edges(train), *pairs, dimension, seed)

        pair_data = measure_fold(weights)
        aucs, counts = _compute_relation_aucs(pair_data, fold)
        if relation_count > 1:
            pooled_auc = np.average(aucs, weights=counts)
            shrunk_aucs = (counts * aucs + _PRIOR_EDGE_COUNT * pooled_auc) / (counts + _PRIOR_EDGE_COUNT)
            weights = ndtri(shrunk_aucs.clip(*_AUC_RANGE)) ** _WEIGHT_EXPONENT
            weights /= weights.sum()
            pair_data = measure_fold(weights)
        summaries = {
            name: RelationSummary(float(weight), float(auc) if count else None, int(count))
            for name, weight, auc, count in zip(relations.names, weights, aucs, counts, strict=True)
        }
        return summaries, maximize_smoothed_auc(model, pair_data, seed)


def _hold_out_relations(graph: Graph, relations: Relations, seed: int) -> _Fold:
    """Hold out some pairs of each relation, from all relations: a parallel edge would reveal the pair."""
    node_count = len(graph)
    rng = create_rng(seed, "relations")
    candidates = hold_out_edges(graph, HELD_OUT_FRACTION, derive_seed(seed, "relations")).positives
    entries = [RelationEntries.from_matrix(matrix) for matrix in relations.by_direction]
    keys = [compute_pair_keys(part.pairs, node_count) for part in entries]
    listed = np.flatnonzero(np.isin(keys[0], compute_pair_keys(candidates, node_count)))
    listed = listed[np.unique(keys[0][listed] * len(relations.names) + entries[0].codes[listed], return_index=True)[1]]

    # Sample the relations in turn, so that each has the same limit.
    listed = rng.permutation(listed)
    listed = listed[np.argsort(entries[0].codes[listed], kind="stable")]
    codes = entries[0].codes[listed]
    ranks = np.arange(len(listed)) - np.searchsorted(codes, codes)
    order = np.argsort(ranks, kind="stable")[: min(_MAX_HELD_OUT_EDGES, (ranks < _MAX_EDGES_PER_RELATION).sum())]
    listed = listed[order]

    pairs = entries[0].pairs[listed].astype(np.int64)
    train = remove_edges(graph, pairs)
    by_direction = [
        remove_entries(matrix, np.isin(matrix_keys, keys[0][listed]))
        for matrix, matrix_keys in zip(relations.by_direction, keys, strict=True)
    ]
    is_scored = (train.degrees[pairs] > 0).all(axis=1)
    positives = RelationEntries(pairs[is_scored], codes[order][is_scored])
    negatives = _permute_endpoints(relations.node_types, positives, rng)
    return _Fold(train, replace(relations, by_direction=by_direction), positives, negatives)


def _permute_endpoints(node_types: np.ndarray, edges: RelationEntries, rng: np.random.Generator) -> RelationEntries:
    """Return negative samples with the edges' types and degrees, as in a configuration model.

    A sample may be an edge. Rejecting those, or sampling uniformly, would credit a relation for having hubs.
    """
    is_swapped = np.greater(*node_types[edges.pairs.T])
    sources, targets = np.where(is_swapped[:, None], edges.pairs[:, ::-1], edges.pairs).T
    group_keys = (node_types[sources], node_types[targets], edges.codes)
    source_order = np.lexsort(group_keys)
    target_order = np.lexsort((rng.random(len(targets)), *group_keys))
    pairs = np.column_stack([sources[source_order], targets[target_order]])
    is_negative = pairs[:, 0] != pairs[:, 1]
    return RelationEntries(pairs[is_negative], edges.codes[source_order][is_negative])


def _compute_relation_aucs(pair_data: PairData, fold: _Fold) -> tuple[np.ndarray, np.ndarray]:
    """Return each relation's AUC at equal hop weights, and the number of edges that it was computed from."""
    hop_weights = np.ones(pair_data.cross_products.shape[:2], np.float32)
    cosines = compute_cosines(pair_data, hop_weights, hop_weights)[0]
    positives, negatives = np.split(cosines, [len(fold.positives.codes)])
    aucs = np.full(len(fold.relations.names), 0.5)
    counts = np.zeros(len(aucs), np.int64)
    for code in np.unique(fold.negatives.codes):
        scores = positives[fold.positives.codes == code]
        aucs[code] = compute_auc(scores, negatives[fold.negatives.codes == code])
        counts[code] = len(scores)
    return aucs, counts
