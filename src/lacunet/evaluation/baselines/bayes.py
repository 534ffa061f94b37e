"""uBayes+, a collective classifier for uncertain graphs."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.graph import Graph
from lacunet.core.memory import require_memory
from lacunet.core.rows import normalize_rows_l1, replace_data
from lacunet.embedding.inputs import compute_pair_probabilities
from lacunet.embedding.parameters import declare_parameter
from lacunet.linalg.products import multiply_matrices, multiply_transposed
from lacunet.model_selection.splitters import split_rows

_EDGE_FRACTIONS = (1.0, 0.8, 0.6, 0.5, 0.4, 0.2)


@dataclass(frozen=True, kw_only=True)
class UBayes:
    """A reconstruction of uBayes+ (Dallachiesa, Aggarwal and Palpanas, 2014).

    Iterative naive Bayes labels the neighbors of labeled nodes, then theirs, with edges weighted by their probability.
    Only the most probable edges are used: the fraction of them that is most accurate on held-out labels.
    """

    name: ClassVar[str] = "ubayes+"

    validation: float = declare_parameter(
        0.2, "The fraction of the labels that is held out to select the edges.", open_low=True, high=0.9
    )

    def predict_class_scores(
        self, graph: Graph, train: np.ndarray, y_train: csr_array, test: np.ndarray, *, seed: int
    ) -> np.ndarray:
        """Return a score for each class of the `test` rows, given the classes `y_train` of the `train` rows."""
        require_memory(16.0 * len(graph) * y_train.shape[1], self.name, "Try an embedding method, or fewer classes.")
        probabilities = compute_pair_probabilities(graph)
        thresholds = np.zeros(1)
        if probabilities.nnz:
            thresholds = np.unique(np.quantile(probabilities.data, 1 - np.array(_EDGE_FRACTIONS)))
        fitting, validation = split_rows(np.arange(len(train)), 1 - self.validation, seed)

        def count_correct(threshold: float) -> float:
            y_score = _propagate_labels(probabilities, threshold, train[fitting], y_train[fitting])
            return y_train[validation, y_score[train[validation]].argmax(axis=1)].sum()

        threshold = max(thresholds, key=count_correct) if len(thresholds) > 1 and len(fitting) else thresholds[0]
        return _propagate_labels(probabilities, threshold, train, y_train)[test]


def _propagate_labels(probabilities: csr_array, threshold: float, rows: np.ndarray, y_train: csr_array) -> np.ndarray:
    """Return each node's log posterior by class, labeling nodes in breadth-first order from `rows`."""
    active = replace_data(probabilities, np.where(probabilities.data >= threshold, probabilities.data, 0)).copy()
    active.eliminate_zeros()
    labels = np.zeros((probabilities.shape[0], y_train.shape[1]), np.float32)
    labels[rows] = normalize_rows_l1(y_train).toarray()
    is_labeled = labels.sum(axis=1) > 0
    class_sizes = labels.sum(axis=0) + 0.1
    # The identity matrix is a homophily prior on the class co-occurrence counts.
    counts = multiply_transposed(labels, multiply_matrices(active, labels)) + np.eye(len(class_sizes)) + 0.1
    log_prior = np.log(class_sizes / class_sizes.sum())
    scores = np.tile(log_prior.astype(np.float32), (len(labels), 1))
    for adjacency in active, probabilities:  # edges below the threshold label the nodes that remain unreached
        frontier = np.flatnonzero(is_labeled)
        while len(frontier):
            neighbors = adjacency[frontier].indices
            frontier = np.unique(neighbors[~is_labeled[neighbors]])
            neighbor_classes = multiply_matrices(adjacency[frontier], labels)
            scores[frontier] = log_prior + neighbor_classes @ np.log(counts / counts.sum(axis=0))
            labels[frontier, scores[frontier].argmax(axis=1)] = 1
            is_labeled[frontier] = True
            new_counts = neighbor_classes.T @ labels[frontier]
            counts += new_counts + new_counts.T
    return scores
