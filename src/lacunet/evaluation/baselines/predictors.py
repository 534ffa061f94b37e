"""`links` and `predict` as methods under evaluation."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.graph import Graph
from lacunet.tasks.link_prediction.predictor import LinkPredictor
from lacunet.tasks.node_prediction.predictor import NodePredictor

_MIN_PROPOSALS = 100  # a target ranked below adds under 0.01 to a reciprocal rank


@dataclass(frozen=True, kw_only=True)
class Links:
    """The link predictor of `links`, fitted on the training graph."""

    name: ClassVar[str] = "links"

    def fit_predictor(self, graph: Graph, seed: int) -> LinkPredictor:
        """Return a predictor that trains only the models that its queries need."""
        return LinkPredictor(seed=seed).fit_lazily(graph)


def score_by_proposals(predictor: LinkPredictor, graph: Graph, k: int, pairs: np.ndarray) -> np.ndarray:
    """Score (query, target) pairs by their order in the lists of `links --for`, and 0 if they are not listed.

    Those lists are what a user gets, and on a two-sided graph they come from another model than the pair scores.
    """
    queries = np.unique(pairs[:, 0])
    codes = graph.node_type_codes[queries]
    blocks = []
    for code in np.unique(codes):  # the model depends on the queries' type
        table = predictor.predict(graph, nodes=graph.ids[queries[codes == code]].tolist(), top=max(k, _MIN_PROPOSALS))
        blocks.append(np.column_stack([graph.rows(table[name].to_list()) for name in ("source", "target")]))
    proposals = np.concatenate(blocks)
    scores = csr_array((np.arange(len(proposals), 0, -1), tuple(proposals.T)), graph.adjacency.shape)
    return scores[*pairs.T]


@dataclass(frozen=True, kw_only=True)
class Predict:
    """The node predictor of `predict`, fitted on the training labels."""

    name: ClassVar[str] = "predict"

    def predict_class_scores(
        self, graph: Graph, train: np.ndarray, y_train: csr_array, test: np.ndarray, *, seed: int
    ) -> np.ndarray:
        """Return a score for each class of the `test` rows, given the classes `y_train` of the `train` rows."""
        class_indices = np.split(y_train.indices, y_train.indptr[1:-1])
        labels = {
            node: [f"class_{index}" for index in indices]
            for node, indices in zip(graph.ids[train].tolist(), class_indices, strict=True)
        }
        table = NodePredictor(seed=seed).fit_predict(graph, labels, max_classes=y_train.shape[1])
        rows = graph.rows(table["id"].to_list())
        scores = np.zeros((len(graph), y_train.shape[1]))
        for index in np.unique(y_train.indices):
            scores[rows, index] = table[f"probability_class_{index}"].to_numpy()
        return scores[test]
