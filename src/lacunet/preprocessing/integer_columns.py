"""Inference of whether an integer column is categorical (a dormitory code) or numeric (an age)."""

import numpy as np

_MIN_PAIR_COUNT = 100


def estimate_numeric_weight(numbers: np.ndarray, edges: np.ndarray) -> float:
    """Return the weight of the numeric encoding, from 0 (categorical only) to 1 (numeric only).

    The rank distances across `edges` are compared with those across permuted edges. In a categorical column, linked
    nodes only have equal values more often; in a numeric column, their unequal values are also closer. If neither
    holds, the column gets both encodings.
    """
    is_observed = ~np.isnan(numbers)
    _, value_indices, counts = np.unique(numbers[is_observed], return_inverse=True, return_counts=True)
    if len(counts) <= 2:
        return 0.0
    default_weight = 1.0 if len(counts) > 0.5 * is_observed.sum() else 0.5
    ranks = np.full(len(numbers), np.nan)
    ranks[is_observed] = (np.cumsum(counts) - counts / 2)[value_indices]
    source_ranks, target_ranks = ranks[edges[is_observed[edges].all(axis=1)]].T
    edge_distances = np.abs(source_ranks - target_ranks)
    permuted_distances = np.abs(source_ranks - np.random.default_rng(0).permutation(target_ranks))
    if min(np.count_nonzero(edge_distances), np.count_nonzero(permuted_distances)) < _MIN_PAIR_COUNT:
        return default_weight
    if edge_distances[edge_distances > 0].mean() < 0.8 * permuted_distances[permuted_distances > 0].mean():
        return max(default_weight, 0.75)
    equal_count = np.count_nonzero(edge_distances == 0)
    expected_count = np.count_nonzero(permuted_distances == 0)
    is_categorical = equal_count > 1.05 * expected_count + 3 * np.sqrt(equal_count + expected_count)
    return 0.0 if is_categorical else default_weight
