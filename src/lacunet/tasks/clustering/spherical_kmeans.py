"""Spherical k-means (Dhillon and Modha, 2001), initialized by average linkage."""

import numpy as np

from lacunet.core.random import create_rng
from lacunet.core.rows import normalize_rows
from lacunet.neighbor_search.kmeans import assign_centroids, fit_coarse_centroids, refine_centroids, sum_by_group
from lacunet.tasks.clustering.linkage import compute_average_linkage

MAX_SAMPLED_CLUSTER_COUNT = 4096
_MIN_SAMPLE_SIZE = 100_000
_MAX_EXTRA_MICROCLUSTERS = 4096
_MAX_ITERATIONS = 30
_MAX_COMPARISONS = 10_000_000_000


def fit_sampled_kmeans(points: np.ndarray, cluster_count: int, seed: int) -> np.ndarray:
    """Fit centroids to a sample of the unit rows `points`, and return the cluster label of every point."""
    sample = points[create_rng(seed, "kmeans").permutation(len(points))[: max(_MIN_SAMPLE_SIZE, 32 * cluster_count)]]
    # Unlike random initialization, merging microclusters does not put two centroids in one true cluster.
    microcluster_count = min(len(sample), cluster_count + min(7 * cluster_count, _MAX_EXTRA_MICROCLUSTERS))
    centroids = fit_coarse_centroids(sample, microcluster_count, seed, samples_per_centroid=16, max_iterations=2)
    microclusters = np.unique(assign_centroids(sample, centroids, "Grouping vectors"), return_inverse=True)[1]
    sizes = np.bincount(microclusters)
    dendrogram = compute_average_linkage(sum_by_group(sample, microclusters, len(sizes)) / sizes[:, None], sizes)
    labels = dendrogram.cut(min(cluster_count, len(sizes)))[microclusters]
    centroids = normalize_rows(sum_by_group(sample, labels, labels.max() + 1))
    return assign_centroids(points, refine_centroids(sample, centroids, _MAX_ITERATIONS), "Assigning clusters")


def refine_clusters(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Run k-means on all points, initialized by `labels`. Centroids fitted to a sample would miss small clusters."""
    iteration_count = count_iterations(len(points), labels.max() + 1)
    if not iteration_count:
        return labels
    centroids = normalize_rows(sum_by_group(points, labels, labels.max() + 1))
    return assign_centroids(points, refine_centroids(points, centroids, iteration_count - 1), "Assigning clusters")


def count_iterations(point_count: int, cluster_count: int) -> int:
    """Return the number of iterations that `refine_clusters` runs within `_MAX_COMPARISONS`."""
    return min(_MAX_ITERATIONS, _MAX_COMPARISONS // (point_count * int(cluster_count)))
