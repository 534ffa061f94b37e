"""Held-out scores of one embedding, beside heuristics that use no embedding. The report shows these."""

from typing import NamedTuple

import numpy as np
import polars as pl

from lacunet.core.graph import Graph
from lacunet.core.random import create_rng
from lacunet.core.rows import normalize_rows
from lacunet.evaluation.baselines.link_heuristics import Popularity, ResourceAllocation, compute_weighted_overlaps
from lacunet.evaluation.scores import score_link_ranking, score_link_vectors
from lacunet.model_selection.metrics import compute_f1_scores
from lacunet.model_selection.splitters import EdgeSplit, hold_out_edges
from lacunet.model_selection.temporal import has_times, hold_out_latest_edges
from lacunet.preprocessing.attribute_encoder import AttributeEncoder
from lacunet.tasks.node_prediction.aggregation import compute_neighbor_weights
from lacunet.tasks.node_prediction.classification import LabeledData
from lacunet.tasks.node_prediction.classifier import cross_validate
from lacunet.tasks.node_prediction.summary import METRIC_NAMES

_MAX_LABEL_MATRIX_SIZE = 10_000_000
_MAX_BASELINE_NODES = 9_000
_NORMAL_QUANTILE = 1.645
# The keys of `BaselineComparison.scores` are public, so their display names are separate.
_DISPLAY_NAMES = {"Shared neighbours": "Shared neighbors", "Commonest label": "Most frequent label"}
_PREDICTOR_NAMES = {
    "predict": "Prediction",
    "table alone": "Attributes alone",
    "neighbors' vote": "Vote of linked nodes",
}


class BaselineComparison(NamedTuple):
    """One held-out metric for an embedding and its baselines.

    Attributes:
        metric: The metric's display name.
        scores: Its value by name: for the embedding first, and then for each baseline.
        protocol: A description of how it was measured.
        margin: The half-width of the score's approximate 90% interval.
    """

    metric: str
    scores: dict[str, float]
    protocol: str
    margin: float = 0.0

    @property
    def score(self) -> float:
        """The embedding's score."""
        return next(iter(self.scores.values()))

    @property
    def display_scores(self) -> dict[str, float]:
        """`scores`, by display name."""
        return {_DISPLAY_NAMES.get(name, name): score for name, score in self.scores.items()}

    @property
    def best_baseline(self) -> tuple[str, float]:
        """The name and score of the best baseline."""
        return max(list(self.display_scores.items())[1:], key=lambda item: item[1])

    def format_result(self) -> str:
        """Return the embedding's score beside the best baseline's."""
        name, score = self.best_baseline
        return f"{self.metric} {self.score:.3f} (best baseline, {name.lower()}: {score:.3f})"


def hold_out_test_edges(
    graph: Graph, fraction: float, seed: int, min_edges: int, max_edges: int
) -> tuple[EdgeSplit, bool]:
    """Hold out the latest edges if that gives `min_edges` positives, and else random ones. Return which it was."""
    if has_times(graph):
        split = hold_out_latest_edges(graph, fraction, seed, max_edges)
        if len(split.positives) >= min_edges:
            return split, True
    return hold_out_edges(graph, fraction, seed, max_edges), False


def compare_link_prediction(split: EdgeSplit, vectors: np.ndarray, is_temporal: bool = False) -> BaselineComparison:
    """Compare the AUC of `vectors`, which must be computed from `split.train`, with that of three heuristics.

    They are resource allocation (Zhou, Lü and Zhang, 2009), preferential attachment, and the attributes' cosine.
    """
    train, positives, negatives = split
    pairs = np.concatenate([positives, negatives])
    heuristics = {
        "Shared neighbours": ResourceAllocation().score_pairs(train, pairs, 0),
        "Popularity": Popularity(smoothing=0).score_pairs(train, pairs, 0),
    }
    attributes = AttributeEncoder.fit(train).transform(train).matrix
    if attributes.nnz:
        weights = np.ones(attributes.shape[1])
        heuristics["Similar attributes"] = compute_weighted_overlaps(normalize_rows(attributes), pairs, weights)
    link_scores = {"Cosine of the vectors": score_link_vectors(vectors, positives, negatives)}
    for name, values in heuristics.items():
        link_scores[name] = score_link_ranking(values[: len(positives)], values[len(positives) :])
    links = "of the latest links" if is_temporal else "links"
    negatives_name = "random unlinked pairs" + ("" if train.node_types is None else " of the same node types")
    protocol = f"{len(positives):,} {links} were held out before embedding, and ranked against {negatives_name}."
    scores = {name: auc.value for name, (auc, _) in link_scores.items()}
    return BaselineComparison("AUC", scores, protocol, _compute_margin(next(iter(scores.values())), len(positives)))


def compare_classification(graph: Graph, data: LabeledData, seed: int) -> BaselineComparison:
    """Compare the cross-validated micro-F1 of `classify` with a weighted neighbor vote and the majority class."""
    y_labeled = data.label_matrix[data.labeled_rows]
    validation = cross_validate(data.labeled_vectors, y_labeled, seed)
    classifier_f1, majority_f1 = validation.scores["micro_f1"]
    max_rows = min(_MAX_BASELINE_NODES, _MAX_LABEL_MATRIX_SIZE // y_labeled.shape[1])
    rows = create_rng(seed, "voted").permutation(data.labeled_rows)[:max_rows]
    y_score = (compute_neighbor_weights(graph)[rows] @ data.label_matrix).toarray() + 1e-4 * y_labeled.mean(axis=0)
    y_pred = np.zeros(y_score.shape, bool)
    np.put_along_axis(y_pred, np.argsort(-y_score)[:, : round(y_labeled.nnz / y_labeled.shape[0])], True, axis=1)
    scores = {
        "Classifier on the vectors": classifier_f1,
        "Vote of linked nodes": compute_f1_scores(data.label_matrix[rows].toarray() > 0, y_pred)[0],
        "Commonest label": majority_f1,
    }
    protocol = (
        f"{validation.protocol}. The embedding never sees labels. The vote may use every label but the node's own."
    )
    metric = "accuracy" if validation.hyperparameters.is_exclusive else "micro-F1"
    return BaselineComparison(metric, scores, protocol, _compute_margin(classifier_f1, len(data.labeled_rows)))


def compare_predictions(scores: pl.DataFrame) -> BaselineComparison:
    """Return the main metric in the `scores` of `predict`, for its model and its baselines."""
    metric = scores["metric"][0]
    rows = scores.filter(metric=metric).select("model", "score", "lower", "upper").rows()
    names = _PREDICTOR_NAMES | {"constant": "Mean value" if metric == "r2" else "Commonest label"}
    _, score, lower, upper = rows[0]
    protocol = f"Each label was held out when it was predicted. The score's 90% interval is {lower:.3f} to {upper:.3f}."
    named_scores = {names.get(name, name): value for name, value, *_ in rows}
    return BaselineComparison(METRIC_NAMES[metric], named_scores, protocol, score - lower)


def _compute_margin(fraction: float, sample_size: int) -> float:
    """Return the half-width of a binomial 90% interval, which is conservative for an AUC."""
    return float(_NORMAL_QUANTILE * np.sqrt(max(0, fraction * (1 - fraction)) / sample_size))
