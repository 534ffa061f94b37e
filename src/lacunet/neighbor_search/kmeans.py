"""Spherical k-means (Dhillon and Modha, 2001) for dense or sparse rows: Lloyd's algorithm with unit centroids."""

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.parallel import run_chunks
from lacunet.core.progress import track_stage
from lacunet.core.random import create_rng
from lacunet.core.rows import normalize_rows
from lacunet.linalg.products import multiply_matrices
from lacunet.neighbor_search.top_k import search_exact

type Points = np.ndarray | csr_array

_SPARSE_ROWS_PER_CHUNK = 1024


def refine_centroids(
    points: Points, centroids: np.ndarray, max_iterations: int, *, drop_empty: bool = False
) -> np.ndarray:
    """Run Lloyd's algorithm until no assignment changes. An empty cluster keeps its centroid, unless `drop_empty`."""
    previous_labels = np.empty(0, np.int32)
    with track_stage("Fitting centroids", max_iterations) as advance:
        for _ in range(max_iterations):
            labels = assign_centroids(points, centroids)
            if np.array_equal(labels, previous_labels):
                break
            sums = sum_by_group(points, labels, len(centroids))
            if drop_empty:
                centroids = normalize_rows(sums[np.unique(labels)])
            else:
                centroids = np.where(sums.any(axis=1, keepdims=True), normalize_rows(sums), centroids)
            previous_labels = labels
            advance(1)
    return centroids


def fit_coarse_centroids(
    points: np.ndarray, count: int, seed: int, *, samples_per_centroid: int = 32, max_iterations: int = 5
) -> np.ndarray:
    """Return `count` centroids that partition the points about evenly, from a few iterations on a sample."""
    sample = points[create_rng(seed, "centres").permutation(len(points))[: count * samples_per_centroid]]
    return refine_centroids(sample, sample[:count], max_iterations)


def assign_centroids(points: Points, centroids: np.ndarray, title: str | None = None) -> np.ndarray:
    """Return the index of each point's nearest centroid."""
    if isinstance(points, np.ndarray):
        return search_exact(points, centroids, 1, title=title).rows[:, 0]
    transposed = np.ascontiguousarray(centroids.T)

    def assign_chunk(start: int, stop: int) -> np.ndarray:
        return multiply_matrices(points[start:stop], transposed).argmax(axis=1)

    return np.concatenate(run_chunks(assign_chunk, points.shape[0], _SPARSE_ROWS_PER_CHUNK, title))


def sum_by_group(points: Points, groups: np.ndarray, count: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Return the dense sum of the points in each of `count` groups, weighted by `weights` if given."""
    data = np.ones(len(groups), np.float32) if weights is None else weights.astype(np.float32)
    membership = csr_array((data, (groups, np.arange(len(groups)))), (count, len(groups)))
    if isinstance(points, np.ndarray):
        return multiply_matrices(membership, points)
    return (membership @ points).toarray()
