"""Predictions and features that are computed from the labels of other nodes.

Each result is valid only for nodes outside `rows`: a labeled node's own label returns to it over two hops.
"""

import numpy as np

from lacunet.linalg.products import multiply_matrices
from lacunet.tasks.node_prediction.losses import TargetType, invert_link
from lacunet.tasks.node_prediction.operators import GraphOperators

_RESTART_RANGE = (0.02, 0.5)
_MAX_ITERATION_COUNT = 60
_SMOOTHING_HOP_COUNT = 4
_PRIOR_FRACTION = 0.05
_VOTE_PSEUDOCOUNT = 0.01


def scatter_targets(node_count: int, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return one row for each node: its targets followed by 1, or zeros if it is unlabeled."""
    seeds = np.zeros((node_count, targets.shape[1] + 1), np.float32)
    seeds[rows, :-1] = targets
    seeds[rows, -1] = 1
    return seeds


def propagate_labels(
    operators: GraphOperators, rows: np.ndarray, targets: np.ndarray, target_type: TargetType
) -> np.ndarray:
    """Return scores by label spreading (Zhou et al., 2004). The restart probability is the labeled fraction."""
    seeds = scatter_targets(len(operators), rows, targets)
    restart = float(np.clip(len(rows) / len(operators), *_RESTART_RANGE))
    mass = seeds
    for _ in range(min(_MAX_ITERATION_COUNT, int(3 / restart))):
        mass = restart * seeds + (1 - restart) * multiply_matrices(operators.smoother, mass)
    prior = targets.mean(axis=0)
    if target_type is TargetType.CLASSES:  # class mass normalization (Zhu, Ghahramani and Lafferty, 2003)
        mass[:, :-1] *= prior / mass[:, :-1].sum(axis=0).clip(1e-30)
        mass[:, -1] = mass[:, :-1].sum(axis=1)
    mass[:, :-1] = (mass[:, :-1] + 1e-20 * prior) / (mass[:, -1:] + 1e-20)
    mass[:, -1] = 1
    mass = operators.average_hops(mass, _SMOOTHING_HOP_COUNT)
    return invert_link((1 - _PRIOR_FRACTION) * mass[:, :-1] / mass[:, -1:] + _PRIOR_FRACTION * prior, target_type)


def vote_neighbors(operators: GraphOperators, rows: np.ndarray, targets: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Return the mean target of the labeled neighbors or, without any, of the nodes two hops away, or else `prior`."""
    one_hop = multiply_matrices(operators.adjacency, scatter_targets(len(operators), rows, targets))
    two_hops = operators.distribute_to_neighbors(one_hop)
    votes = np.where(one_hop[:, -1:] > 0, one_hop, two_hops / two_hops[:, -1:].clip(1e-20))
    return (votes[:, :-1] + _VOTE_PSEUDOCOUNT * prior) / (votes[:, -1:] + _VOTE_PSEUDOCOUNT)


def compute_label_features(
    operators: GraphOperators, rows: np.ndarray, targets: np.ndarray, nodes: np.ndarray
) -> np.ndarray:
    """Return, for `nodes`, means of the centered targets over one and two hops and over each relation."""
    seeds = scatter_targets(len(operators), rows, targets - targets.mean(axis=0))
    sums = multiply_matrices(operators.adjacency, seeds)
    distributed = operators.distribute_to_neighbors(seeds)
    two_hops = operators.average_neighbors(sums / operators.degrees.clip(1e-9))[nodes]
    allocated = operators.average_neighbors(distributed)[nodes]
    sums = sums[nodes]
    blocks = [sums[:, :-1] / np.sqrt(sums[:, -1:] + 1)]
    blocks += [mass[:, :-1] / (mass[:, -1:] + 1e-9) for mass in (two_hops, distributed[nodes], allocated)]
    relation_sums = [multiply_matrices(matrix, seeds)[nodes] for matrix in operators.relations]
    blocks += [mass[:, :-1] / (mass[:, -1:] + 1) for mass in (sums, *relation_sums)]
    return np.hstack(blocks)
