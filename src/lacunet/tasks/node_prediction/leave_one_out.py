"""Base models of one numeric target whose leave-one-out estimates have a closed form, so that each is fitted once."""

from typing import NamedTuple

import numpy as np

from lacunet.core.rows import expand_row_indices
from lacunet.linalg.products import multiply_matrices, multiply_transposed
from lacunet.tasks.node_prediction.label_features import scatter_targets
from lacunet.tasks.node_prediction.local_features import MAX_RIDGE_ROWS, RIDGE_PENALTY, LocalFeatures

_MAX_HELD_OUT_COUNT = 10_000
_WEAK_PENALTY = 0.1
_SHRINKAGE_WEIGHTS = (0.2, 3)


class Estimates(NamedTuple):
    """For each node, the estimate of each base model, and features of their uncertainty."""

    values: np.ndarray
    uncertainties: np.ndarray


class LeaveOneOutModels:
    """Ridge regressions, a target encoding and neighbor means, fitted to the centered `targets` of the shuffled `rows`.

    Attributes:
        held_out: The estimates for the leading `rows`, each computed without that row's target.
    """

    def __init__(self, features: LocalFeatures, rows: np.ndarray, targets: np.ndarray) -> None:
        self._features = features
        self._moments = scatter_targets(len(features.vectors), rows, np.column_stack([targets, targets**2]))
        self._neighbor_moments = [multiply_matrices(weights, self._moments) for weights in features.neighbor_weights]
        table = features.table
        if table.nnz:
            self._feature_sums = table.T @ self._moments[:, 0]
            self._feature_weights = table.power(2).T @ self._moments[:, 2] + 1
        design = self._build_design(rows[:MAX_RIDGE_ROWS])
        gram = multiply_transposed(design, design)
        cross_products = targets[:MAX_RIDGE_ROWS] @ design

        rows = rows[:_MAX_HELD_OUT_COUNT]
        design = design[:_MAX_HELD_OUT_COUNT].astype(np.float64)
        targets = targets[:_MAX_HELD_OUT_COUNT]
        # The second regression reads the attributes alone, and has the weak penalty that precise relations need.
        configurations = (0, RIDGE_PENALTY), (features.vectors.shape[1], _WEAK_PENALTY)
        self._weights = np.zeros((len(gram), len(configurations)), np.float32)
        regressions = np.empty((len(rows), len(configurations)))
        for index, (start, penalty) in enumerate(configurations):
            inverse = np.linalg.inv(gram[start:, start:] + penalty * np.eye(len(gram) - start))
            inputs = design[:, start:]
            weights = inverse @ cross_products[start:]
            leverages = np.einsum("ij,ij->i", inputs @ inverse, inputs)
            regressions[:, index] = (inputs @ weights - leverages * targets) / (1 - leverages)  # Allen (1974)
            self._weights[start:, index] = weights
        self.held_out = self._combine_estimates(rows, regressions)

    def compute_estimates(self, nodes: np.ndarray) -> Estimates:
        """Return the estimates for unlabeled `nodes`."""
        return self._combine_estimates(nodes, self._build_design(nodes) @ self._weights)

    def _build_design(self, nodes: np.ndarray) -> np.ndarray:
        return np.column_stack([self._features.build_design(nodes), np.ones(len(nodes), np.float32)])

    def _combine_estimates(self, nodes: np.ndarray, regressions: np.ndarray) -> Estimates:
        values = list(regressions.T)
        uncertainties = []
        if self._features.table.nnz:
            encoding, squared_norms = self._encode_target(nodes)
            values.append(encoding)
            uncertainties.append(np.log1p(squared_norms))
        for moments in self._neighbor_moments:
            sums, square_sums, total_weight = moments[nodes].T
            # The neighbors' mean, shrunk toward the regression.
            values += [(sums + weight * values[0]) / (total_weight + weight) for weight in _SHRINKAGE_WEIGHTS]
            variances = (square_sums + 1) / (total_weight + 1) - (sums / (total_weight + 1)) ** 2
            uncertainties += [np.log1p(total_weight), np.sqrt(variances.clip(0))]
        return Estimates(np.column_stack(values), np.column_stack(uncertainties))

    def _encode_target(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean target of the other nodes that share each node's features, and its features' squared norm."""
        table = self._features.table[nodes]
        entry_rows = expand_row_indices(table)
        own_targets, _, is_labeled = self._moments[nodes][entry_rows].T
        sums = self._feature_sums[table.indices] - table.data * own_targets
        weights = self._feature_weights[table.indices] - table.data**2 * is_labeled
        squared_norms = np.bincount(entry_rows, table.data**2, len(nodes))
        return np.bincount(entry_rows, table.data * sums / weights, len(nodes)) / squared_norms.clip(1), squared_norms
