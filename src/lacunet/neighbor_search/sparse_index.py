"""The inverted file index of sparse rows, in which every row is both a candidate and a query."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.random import create_rng
from lacunet.core.rows import normalize_rows
from lacunet.linalg.products import multiply_matrices
from lacunet.neighbor_search.ivf import Probe, group_rows
from lacunet.neighbor_search.kmeans import assign_centroids, refine_centroids
from lacunet.neighbor_search.sparse_scan import SparseRows

_MAX_COLUMNS = 4096  # clustering on only the most frequent keeps the centroids in the cache
_SAMPLES_PER_CENTROID = 48
_KMEANS_ITERATIONS = 5
_JITTER = 1e-4


class SparseIndex:
    """An `InvertedIndex` by spherical k-means on a sample.

    Sparse rows are often equal, so a cluster can be huge. It is split into random lists that all have its centroid.
    """

    def __init__(self, rows: SparseRows) -> None:
        row_count = len(rows.nodes)
        matrix = csr_array((rows.data, rows.indices, rows.indptr), (row_count, rows.column_count))
        if rows.column_count > _MAX_COLUMNS:
            matrix = matrix[:, :_MAX_COLUMNS]
        cluster_count = min(row_count, int(2 * row_count**0.5))
        permutation = create_rng(rows.seed, "cells").permutation(row_count)
        sample = matrix[permutation[: cluster_count * _SAMPLES_PER_CENTROID]]
        initial_centroids = normalize_rows(sample[:cluster_count].toarray())
        centroids = refine_centroids(sample, initial_centroids, _KMEANS_ITERATIONS, drop_empty=True)
        labels = assign_centroids(matrix, centroids, "Indexing attributes")

        clusters = group_rows(permutation, labels[permutation], len(centroids))
        max_list_size = min(rows.max_list_size, 4 * row_count // cluster_count)
        list_counts = [-(-len(cluster) // max_list_size) for cluster in clusters]
        self.lists: list[np.ndarray] = []
        for cluster, list_count in zip(clusters, list_counts, strict=True):
            if list_count:
                self.lists.extend(np.sort(list_rows) for list_rows in np.array_split(cluster, list_count))
        self._centroid_columns = np.ascontiguousarray(np.repeat(centroids, list_counts, axis=0).T)
        self._matrix = matrix
        self._seed = rows.seed

    def order_queries(self) -> np.ndarray:
        """Return all rows, grouped by list."""
        return np.concatenate(self.lists)

    def sort_lists(self, queries: np.ndarray) -> np.ndarray:
        """Return the indices of all lists for each query, nearest first."""
        return np.argsort(-self._score_centroids(queries), axis=1)

    def plan_probes(self, queries: np.ndarray, probe_count: int) -> Iterator[Probe]:
        """Yield every list, in descending order of mean similarity, with the queries that probe it."""
        scores = self._score_centroids(queries)
        is_probed = (scores >= np.partition(scores, -probe_count, axis=1)[:, [-probe_count]]).T.copy()
        for index in np.argsort(-scores.sum(axis=0), kind="stable"):
            yield self.lists[index], np.flatnonzero(is_probed[index])

    def _score_centroids(self, queries: np.ndarray) -> np.ndarray:
        """Return each query's similarity to each list. Jitter distributes queries over the lists of one centroid."""
        scores = multiply_matrices(self._matrix[queries], self._centroid_columns)
        scores += _JITTER * create_rng(self._seed, "jitter", int(queries[0])).random(scores.shape, np.float32)
        return scores
