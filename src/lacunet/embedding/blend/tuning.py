"""Fitting the hop weights by self-supervised link prediction.

A node's vector is, for each channel, Σ_k w_k x_k over its k-hop features. The weights are log-linear in its statistics,
and maximize the smoothed AUC Σ sigmoid(β (cos(u, v) − cos(u′, v′))) of held-out edges (u, v) against negative samples
(u′, v′). The cosines depend only on the features' inner products, so the optimizer never reads the features.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.graph import Graph
from lacunet.core.progress import track_stage
from lacunet.core.random import create_rng, derive_seed
from lacunet.linalg.projection import compute_observed_fraction
from lacunet.linalg.quantization import center_quantized_rows
from lacunet.model_selection.metrics import compute_auc
from lacunet.model_selection.negative_sampling import sample_negative_pairs
from lacunet.model_selection.pair_space import PairSpace
from lacunet.model_selection.splitters import hold_out_edges
from lacunet.optim.adam import Adam
from lacunet.preprocessing.attribute_encoder import EncodedAttributes
from lacunet.propagation.hop_features import ATTRIBUTE_HOP_COUNT, STRUCTURE_HOP_COUNT, HopFeatures, Propagator
from lacunet.propagation.partitioned_graph import PartitionedGraph

_HOP_COUNT = ATTRIBUTE_HOP_COUNT + STRUCTURE_HOP_COUNT
HELD_OUT_FRACTION = 1 / 8
_MAX_FOLDS = 2
_MAX_HELD_OUT_EDGES = 4000
_SUFFICIENT_HELD_OUT_EDGES = 2000
MIN_HELD_OUT_EDGES = 10
_MIN_NEGATIVE_SAMPLES = 1000
_NEGATIVES_PER_EDGE = 16
_ITERATION_COUNT = 50
_LEARNING_RATE = 0.2
_INVERSE_TEMPERATURE = 14
_L2_PENALTIES = np.array([[0.6], [2], [2]])  # on the intercept and on each statistic's coefficient


@dataclass(frozen=True)
class HopWeightModel:
    """The weight of each hop, attribute hops first, as a log-linear function of a node's statistics.

    Attributes:
        coefficients: One row for the intercept and each statistic, and one column for each hop.
        statistic_ranges: The minimum, mean and maximum of each statistic over the training nodes.
    """

    coefficients: np.ndarray
    statistic_ranges: np.ndarray

    def build_design_matrix(self, statistics: np.ndarray) -> np.ndarray:
        """Clip and center the statistics, and prepend a column of ones."""
        minimum, mean, maximum = self.statistic_ranges
        return np.column_stack([np.ones(len(statistics), np.float32), statistics.clip(minimum, maximum) - mean])

    def predict(self, statistics: np.ndarray) -> np.ndarray:
        """Return each node's hop weights."""
        return np.exp(self.build_design_matrix(statistics) @ self.coefficients)


class TuningResult(NamedTuple):
    """The fitted model, the number of held-out edges that it was fitted on, and its AUC on them."""

    model: HopWeightModel
    held_out_count: int
    auc: float | None


class PairData(NamedTuple):
    """For each pair, the hops' inner products between its endpoints and within each, and the endpoints' statistics."""

    cross_products: np.ndarray
    first_grams: np.ndarray
    second_grams: np.ndarray
    first_statistics: np.ndarray
    second_statistics: np.ndarray
    is_positive: np.ndarray


def compute_node_statistics(degrees: np.ndarray, attributes: csr_array, missing_mask: csr_array) -> np.ndarray:
    """Return each node's log degree and its fraction of observed values."""
    return np.column_stack([np.log1p(degrees), compute_observed_fraction(attributes, missing_mask)]).astype(np.float32)


def create_uniform_model(propagator: Propagator) -> HopWeightModel:
    """Return the model whose weights are all 1, with the ranges of the propagator's nodes."""
    graph = propagator.graph
    statistics = compute_node_statistics(propagator.transitions.degrees, graph.attributes, graph.missing_mask)
    ranges = np.array([statistics.min(axis=0), statistics.mean(axis=0), statistics.max(axis=0)])
    return HopWeightModel(np.zeros((1 + statistics.shape[1], _HOP_COUNT), np.float32), ranges)


def fit_hop_weights(
    graph: Graph, attributes: EncodedAttributes, propagator: Propagator, dimension: int, seed: int
) -> TuningResult:
    """Fit the hop weights on a graph in memory. With too few edges to hold out, all weights are equal."""
    model = create_uniform_model(propagator)
    folds: list[PairData] = []
    scored_folds: list[PairData] = []
    all_pairs = PairSpace(np.zeros(len(graph), np.int32), np.ones((1, 1)))
    is_two_sided = not PairSpace.from_graph(graph).is_complete
    with track_stage("Tuning on held-out links"):
        for fold_index in range(_MAX_FOLDS):
            fold_seed = derive_seed(seed, "fold", fold_index)
            train, positives, cross_negatives = hold_out_edges(graph, HELD_OUT_FRACTION, fold_seed, _MAX_HELD_OUT_EDGES)
            negative_count = max(len(positives), _MIN_NEGATIVE_SAMPLES)
            negatives = sample_negative_pairs(graph, negative_count, create_rng(seed, "pairs", fold_index), all_pairs)
            if min(len(positives), len(negatives)) < MIN_HELD_OUT_EDGES:
                return TuningResult(model, 0, None)
            fold_propagator = propagator.replace_edges(PartitionedGraph.from_graph(train, attributes))
            all_negatives = np.concatenate([negatives, cross_negatives]) if is_two_sided else negatives
            pairs = compute_pair_data(fold_propagator, positives, all_negatives, dimension, seed)
            is_cross_negative = np.arange(len(pairs.is_positive)) >= len(positives) + len(negatives)
            folds.append(PairData._make(field[~is_cross_negative] for field in pairs))
            if is_cross_negative.any():
                scored_folds.append(PairData._make(field[is_cross_negative | pairs.is_positive] for field in pairs))
            if sum(fold.is_positive.sum() for fold in folds) >= _SUFFICIENT_HELD_OUT_EDGES:
                break
        result = maximize_smoothed_auc(model, _concatenate_folds(folds), seed)
    if scored_folds:  # pairs within one side would distort the reported AUC
        return result._replace(auc=_score_model(result.model, _concatenate_folds(scored_folds)))
    return result


def _concatenate_folds(folds: list[PairData]) -> PairData:
    return PairData(*map(np.concatenate, zip(*folds, strict=True)))


def _score_model(model: HopWeightModel, pairs: PairData) -> float:
    cosines = compute_cosines(pairs, model.predict(pairs.first_statistics), model.predict(pairs.second_statistics))[0]
    return float(compute_auc(cosines[pairs.is_positive], cosines[~pairs.is_positive]))


def compute_pair_data(
    propagator: Propagator, positives: np.ndarray, negatives: np.ndarray, dimension: int, seed: int
) -> PairData:
    """Propagate over the training graph, and return the inner products of `positives` and then of `negatives`."""
    pairs = np.concatenate([positives, negatives])
    products = np.zeros((3, len(pairs), _HOP_COUNT, _HOP_COUNT), np.float32)
    split = ATTRIBUTE_HOP_COUNT
    if propagator.projection is not None:
        products[..., :split, :split] = _compute_hop_products(propagator.iterate_attribute_features(), pairs)
    products[..., split:, split:] = _compute_hop_products(propagator.iterate_structure_features(dimension, seed), pairs)
    graph = propagator.graph
    statistics = compute_node_statistics(propagator.transitions.degrees, graph.attributes, graph.missing_mask)
    return PairData._make([*products, *statistics[pairs.T], np.arange(len(pairs)) < len(positives)])


def _compute_hop_products(hops: Iterable[HopFeatures], pairs: np.ndarray) -> np.ndarray:
    endpoint_rows = [center_quantized_rows(hop.rows[pairs.T.ravel()], hop.mean) for hop in hops]
    first, second = np.split(np.stack(endpoint_rows, axis=1), 2)
    return np.array([first @ second.mT, first @ first.mT, second @ second.mT])


def maximize_smoothed_auc(model: HopWeightModel, pairs: PairData, seed: int) -> TuningResult:
    """Run Adam with a linearly decaying learning rate. The L2 penalty keeps the weights equal when edges are few."""
    rng = create_rng(seed, "rivals")
    designs = [model.build_design_matrix(rows) for rows in (pairs.first_statistics, pairs.second_statistics)]
    positives = np.flatnonzero(pairs.is_positive)
    negatives = np.flatnonzero(~pairs.is_positive)
    penalties = _L2_PENALTIES * max(1, len(positives) / _SUFFICIENT_HELD_OUT_EDGES)
    coefficients = model.coefficients.copy()
    # The large epsilon keeps rounding errors from being amplified where the gradient is zero.
    optimizer = Adam([coefficients], beta1=0.8, beta2=0.95, epsilon=0.1, scale_epsilon=True)
    for iteration in range(_ITERATION_COUNT):
        cosines, jacobians = compute_cosines(pairs, *(np.exp(design @ coefficients) for design in designs))
        samples = negatives[rng.integers(len(negatives), size=(len(positives), _NEGATIVES_PER_EDGE))]
        errors = 1 / (1 + np.exp(_INVERSE_TEMPERATURE * (cosines[positives, None] - cosines[samples])))
        margin_gradients = 2 * _INVERSE_TEMPERATURE / _NEGATIVES_PER_EDGE * errors * (1 - errors)
        cosine_gradients = -np.bincount(samples.ravel(), margin_gradients.ravel(), len(cosines))
        cosine_gradients[positives] = margin_gradients.sum(axis=1)
        auc_gradient = sum(
            (design * cosine_gradients[:, None]).T @ jacobian
            for design, jacobian in zip(designs, jacobians, strict=True)
        )
        learning_rate = _LEARNING_RATE * (1 - iteration / _ITERATION_COUNT)
        optimizer.apply_gradients([penalties * coefficients - auc_gradient], learning_rate)
    auc = float(compute_auc(cosines[positives], cosines[negatives]))
    return TuningResult(replace(model, coefficients=coefficients), len(positives), auc)


def compute_cosines(
    pairs: PairData, first_weights: np.ndarray, second_weights: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return each pair's cosine, and its derivatives with respect to each endpoint's log weights."""
    dot_terms = [
        first_weights * np.einsum("pkl,pl->pk", pairs.cross_products, second_weights),
        second_weights * np.einsum("pkl,pk->pl", pairs.cross_products, first_weights),
    ]
    norm_terms = [
        first_weights * np.einsum("pkl,pl->pk", pairs.first_grams, first_weights),
        second_weights * np.einsum("pkl,pl->pk", pairs.second_grams, second_weights),
    ]
    squared_norms = [terms.sum(axis=1, keepdims=True) + 1e-9 for terms in norm_terms]
    scale = 1 / np.sqrt(squared_norms[0] * squared_norms[1])
    cosines = dot_terms[0].sum(axis=1, keepdims=True) * scale
    jacobians = [
        dot_terms[endpoint] * scale - cosines * norm_terms[endpoint] / squared_norms[endpoint] for endpoint in (0, 1)
    ]
    return cosines[:, 0], jacobians
