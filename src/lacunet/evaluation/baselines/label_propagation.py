"""Label propagation, a classifier that uses only the edges and the training labels."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array, diags_array

from lacunet.core.graph import Graph
from lacunet.core.memory import require_memory
from lacunet.core.rows import compute_reciprocal
from lacunet.embedding.parameters import declare_parameter
from lacunet.tasks.node_prediction.aggregation import compute_neighbor_weights

_TOLERANCE = 1e-3  # the weight of the longest walks that are included


@dataclass(frozen=True, kw_only=True)
class LabelPropagation:
    """Label spreading over the symmetrically normalized adjacency (Zhou, Bousquet, Lal, Weston and Schölkopf, 2004)."""

    name: ClassVar[str] = "label-propagation"

    damping: float = declare_parameter(0.8, "The factor on a label at each hop.", open_low=True, high=0.99)

    def predict_class_scores(
        self, graph: Graph, train: np.ndarray, y_train: csr_array, test: np.ndarray, *, seed: int
    ) -> np.ndarray:
        """Return a score for each class of the `test` rows. A row that no label reaches gets the class frequencies."""
        require_memory(16.0 * len(graph) * y_train.shape[1], self.name, "Try an embedding method, or fewer classes.")
        adjacency = compute_neighbor_weights(graph)
        scales = diags_array(np.sqrt(compute_reciprocal(adjacency.sum(axis=1))))
        transitions = self.damping * (scales @ adjacency @ scales)
        labels = y_train.toarray()
        scores = np.zeros((len(graph), labels.shape[1]), np.float32)
        for _ in range(2 + int(np.log(_TOLERANCE) / np.log(self.damping))):
            scores = transitions @ scores
            scores[train] += labels
        return np.where(scores[test].any(axis=1, keepdims=True), scores[test], labels.mean(axis=0))
