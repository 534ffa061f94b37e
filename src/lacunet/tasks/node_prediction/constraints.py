"""A label feature for graphs in which a node's attributes state the mean target of its neighbors, such as a count.

A regression estimates each neighborhood's sum and its variance. Projected gradient descent then finds the unknown
targets that match those sums best.
"""

import numpy as np

from lacunet.linalg.products import multiply_matrices, multiply_transposed
from lacunet.optim.ridge import solve_ridge
from lacunet.tasks.node_prediction.label_features import scatter_targets
from lacunet.tasks.node_prediction.operators import GraphOperators

_PENALTY = 0.1
_MIN_LABELED_FRACTION = 0.05
_MAX_RELATIVE_VARIANCE = 0.2
_MIN_TIGHT_FRACTION = 0.1
_VARIANCE_FLOOR = 0.02
_STEP_COUNT = 40
_STEP_SIZE = 1.5


def has_tight_constraints(
    operators: GraphOperators, attributes: np.ndarray, rows: np.ndarray, targets: np.ndarray
) -> bool:
    """Return whether `attributes` nearly determine the neighbors' mean target for a tenth of the nodes."""
    if len(rows) < _MIN_LABELED_FRACTION * len(operators):
        return False
    _, variances = _estimate_neighbor_means(operators, attributes, rows, targets)
    is_tight = variances * operators.degrees < _MAX_RELATIVE_VARIANCE * targets.var(axis=0)
    return bool(np.mean(is_tight & (operators.degrees > 0)) > _MIN_TIGHT_FRACTION)


def solve_constraints(
    operators: GraphOperators, attributes: np.ndarray, rows: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Return an estimate of each node's targets, with those of `rows` held fixed."""
    adjacency = operators.adjacency
    degrees = operators.degrees
    means, variances = _estimate_neighbor_means(operators, attributes, rows, targets)
    precisions = 1 / (variances.clip(0) * degrees**2 + _VARIANCE_FLOOR * targets.var(axis=0) * degrees + 1e-6)
    is_unknown = np.ones_like(degrees)
    is_unknown[rows] = 0
    curvatures = multiply_matrices(adjacency, precisions * multiply_matrices(adjacency, is_unknown)) + 1
    step_sizes = _STEP_SIZE * is_unknown / curvatures
    prior = targets.mean(axis=0)
    bounds = targets.min(axis=0), targets.max(axis=0)
    estimates = np.tile(prior, (len(operators), 1))
    estimates[rows] = targets
    for _ in range(_STEP_COUNT):
        gradient = multiply_matrices(
            adjacency, precisions * (means * degrees - multiply_matrices(adjacency, estimates))
        )
        estimates = (estimates + step_sizes * (gradient + prior - estimates)).clip(*bounds)
    return estimates + gradient / (multiply_matrices(adjacency, precisions) + 1e-6)


def _estimate_neighbor_means(
    operators: GraphOperators, attributes: np.ndarray, rows: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the expectation and the variance of the neighbors' mean target, given a node's own attributes."""
    seeds = scatter_targets(len(operators), rows, targets)
    sums = multiply_matrices(operators.adjacency, seeds)
    counts = sums[:, -1:]
    sample_means = sums[:, :-1] / counts.clip(1e-9)
    inputs = np.hstack([attributes, np.ones_like(counts)])

    def regress_values(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        weighted = inputs * weights
        gram = multiply_transposed(weighted, inputs)
        return multiply_matrices(inputs, solve_ridge(gram, multiply_transposed(weighted, values), _PENALTY))

    means = regress_values(sample_means, counts / operators.degrees.clip(1e-9))
    # Only some neighbors are labeled: subtract the sampling variance, with the finite population correction.
    squares = multiply_matrices(operators.adjacency, seeds[:, :-1] ** 2)
    sample_variances = (squares - counts * sample_means**2) / (counts - 1).clip(1)
    corrections = 1 / counts.clip(1) - 1 / operators.degrees.clip(1)
    return means, regress_values((sample_means - means) ** 2 - corrections * sample_variances, counts > 1)
