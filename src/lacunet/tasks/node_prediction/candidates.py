"""Candidate generation for targets with many classes: each node's most probable classes, and their features."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from lacunet.core.jit import kernel
from lacunet.core.rows import compute_reciprocal, replace_data, scale_rows
from lacunet.linalg.products import get_csr_arrays, multiply_matrices
from lacunet.tasks.node_prediction.label_features import scatter_targets
from lacunet.tasks.node_prediction.local_features import LocalFeatures

_CANDIDATE_COUNT = 10
_MAX_EXTRA_CANDIDATES = 15  # for nodes with several labels
_MAX_REGRESSION_CLASSES = 48
_MAX_TWO_HOP_CLASSES = 15
_MAX_RULE_ROWS = 100_000
_MAX_HOMOPHILY_ROWS = 30_000
_MIN_RULE_GAIN = 0.2


class Candidates(NamedTuple):
    """The candidate classes of some nodes.

    Attributes:
        classes: The class indices, of shape (nodes, candidates).
        mean_probabilities: The unweighted mean of the base estimates and the prior, of the same shape.
        features: The inputs of the ranking model, of shape (nodes, candidates, features).
    """

    classes: np.ndarray
    mean_probabilities: np.ndarray
    features: np.ndarray

    def select(self, mask: np.ndarray) -> Candidates:
        """Return the candidates of the nodes that `mask` selects."""
        return Candidates(*(field[mask] for field in self))


def choose_candidate_count(targets: csr_array) -> int:
    """Return the number of candidates of each node, for the class indicators of the labeled nodes."""
    extra_count = min(int(np.diff(targets.indptr).max()) - 1, _MAX_EXTRA_CANDIDATES)
    return min(targets.shape[1], _CANDIDATE_COUNT + extra_count)


class CandidateGenerator:
    """Base estimators that are fitted to `targets`, the class indicators of the shuffled `rows`."""

    def __init__(self, features: LocalFeatures, rows: np.ndarray, targets: csr_array, candidate_count: int) -> None:
        self._features = features
        self._candidate_count = candidate_count
        node_count = len(features.vectors)
        self._train_mask = np.zeros(node_count, np.float32)
        self._train_mask[rows] = 1
        coordinates = np.repeat(rows.astype(np.int32), np.diff(targets.indptr)), targets.indices
        self._indicators = csr_array((targets.data, coordinates), (node_count, targets.shape[1]))
        self._prior = ((targets.sum(axis=0) + 0.5) / (len(rows) + 1)).astype(np.float32)
        self._frequent_classes = np.argsort(-self._prior, kind="stable")[:_MAX_REGRESSION_CLASSES]
        self._predict_regression = features.fit_regression(rows, targets[:, self._frequent_classes])
        self._rules = _fit_association_rules(
            features.table[rows[:_MAX_RULE_ROWS]], targets[:_MAX_RULE_ROWS], self._prior
        )
        # A neighbor's other neighbors reveal its preference for a class, even without homophily (Altenburger and
        # Ugander, 2018). The last column is zero, for the rarer classes.
        leading = self._frequent_classes[:_MAX_TWO_HOP_CLASSES]
        centered = (targets[:, leading].toarray() - self._prior[leading]) / np.sqrt(self._prior[leading])
        sums = multiply_matrices(features.neighbor_weights[0], scatter_targets(node_count, rows, centered))
        self._preferences = sums / (sums[:, -1:] + 5)
        self._preferences[:, -1] = 0
        self._preference_columns = np.full(targets.shape[1], len(leading))
        self._preference_columns[leading] = np.arange(len(leading))
        # Homophily differs by class: it is high for a dorm and low for "other".
        sample = targets[:_MAX_HOMOPHILY_ROWS]
        distributions, _ = self._aggregate_neighbors(features.neighbor_weights[0][rows[:_MAX_HOMOPHILY_ROWS]])
        matches = distributions.multiply(sample).sum(axis=0)
        self._homophily = ((matches + 0.3) / (sample.sum(axis=0) + 1)).astype(np.float32)

    def generate_candidates(self, nodes: np.ndarray) -> Candidates:
        """Return the candidates of `nodes`, which must not be among the fitted rows."""
        aggregates = [self._aggregate_neighbors(weights[nodes]) for weights in self._features.neighbor_weights]
        distributions, total_weights = zip(*aggregates, strict=True)
        sparse_estimates = vstack([*distributions, self._features.table[nodes] @ self._rules], "csr", np.float32)
        classes = np.empty((len(nodes), self._candidate_count), np.int32)
        estimates = np.empty((len(distributions) + 2, *classes.shape), np.float32)
        regression = self._predict_regression(nodes).clip(1e-3, 1)
        _select_candidates(
            *get_csr_arrays(sparse_estimates), regression, self._frequent_classes, len(self._prior), classes, estimates
        )

        prior = self._prior[classes]
        homophily = self._homophily[classes]
        columns = [np.log(prior), *estimates, np.log(estimates[-1] + prior)]
        for estimate, total_weight in zip(estimates, total_weights, strict=False):
            columns.append(np.log((estimate * (total_weight + 0.5) + 3 * prior) / (total_weight + 3)))
        columns += [np.log(homophily), np.log((estimates[0] + 0.01) / (homophily + 0.01)), np.sqrt(estimates[0])]
        adjacency = self._features.neighbor_weights[0][nodes]
        preferences = (adjacency @ self._preferences) / np.sqrt(adjacency.sum(axis=1) + 1)[:, None]
        columns.append(np.arcsinh(np.take_along_axis(preferences, self._preference_columns[classes], 1)))
        base = np.stack(columns, axis=2, dtype=np.float32)
        features = [
            base,
            base - base.max(axis=1, keepdims=True),  # the margin to the best candidate
            base * (base[..., :1] / 3),  # the interaction with the log prior
            base * (np.log1p(total_weights[0])[..., None] / 3),  # the interaction with the labeled degree
        ]
        mean_probabilities = ((estimates.sum(axis=0) + 2 * prior) / (len(estimates) + 2)).clip(0, 1)
        return Candidates(classes, mean_probabilities, np.concatenate(features, axis=2))

    def _aggregate_neighbors(self, weights: csr_array) -> tuple[csr_array, np.ndarray]:
        """Return each row's distribution of classes over its labeled neighbors, and their total weight."""
        total_weights = weights @ self._train_mask
        return scale_rows(weights @ self._indicators, 1 / (total_weights + 0.5)), total_weights[:, None]


def _fit_association_rules(table: csr_array, targets: csr_array, prior: np.ndarray) -> csr_array:
    """Return (P(class | feature) − P(class))² for the strong rules, such as from a town to its country."""
    has_feature = replace_data(table, (table.data > 0).astype(np.float32))
    rules = scale_rows(csr_array((targets.T.tocsr() @ has_feature).T), compute_reciprocal(has_feature.sum(axis=0) + 1))
    gains = rules.data - prior[rules.indices]
    rules.data = np.where(gains > _MIN_RULE_GAIN, gains**2, 0).astype(np.float32)
    rules.eliminate_zeros()
    return rules


@kernel
def _select_candidates(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    regression: np.ndarray,
    regression_classes: np.ndarray,
    class_count: int,
    classes: np.ndarray,
    estimates: np.ndarray,
) -> None:
    """Write each node's best `classes` and their `estimates`, of which `regression` is the last.

    The CSR matrix has one block of rows for each neighbor distribution, and then one for the rules.
    """
    node_count, candidate_count = classes.shape
    last = len(estimates) - 1
    values = np.zeros((class_count, last + 1), np.float32)
    totals = np.zeros(class_count, np.float32)
    visited = np.empty(class_count, np.int32)
    for node in range(node_count):
        visited_count = 0
        # Scaling by the maximum lets each estimator contribute its top classes, however flat its distribution.
        maximum = regression[node].max()
        for column in range(len(regression_classes)):
            index = regression_classes[column]
            values[index, last] = regression[node, column]
            totals[index] = (regression[node, column] / maximum) ** 2 / 2
            visited[visited_count] = index
            visited_count += 1
        for block in range(last):
            start = indptr[block * node_count + node]
            stop = indptr[block * node_count + node + 1]
            for entry in range(start, stop):
                maximum = data[entry] if entry == start else max(maximum, data[entry])
            for entry in range(start, stop):
                if data[entry] <= 0:
                    continue
                index = indices[entry]
                if totals[index] == 0:
                    visited[visited_count] = index
                    visited_count += 1
                values[index, block] = data[entry]
                totals[index] += 1e-12 + (data[entry] if block == last - 1 else (data[entry] / maximum) ** 2)
        for rank in range(candidate_count):
            best = visited[0]
            for index in visited[:visited_count]:
                if totals[index] > totals[best]:
                    best = index
            classes[node, rank] = best
            totals[best] = -1
            for block in range(last + 1):
                estimates[block, node, rank] = values[best, block]
        for index in visited[:visited_count]:
            totals[index] = 0
            for block in range(last + 1):
                values[index, block] = 0
