"""An average-linkage hierarchy, and the selection of its cut by silhouette."""

from typing import NamedTuple, Self

import numpy as np

from lacunet.core.progress import track_stage
from lacunet.core.rows import normalize_rows
from lacunet.neighbor_search.kmeans import sum_by_group
from lacunet.tasks.clustering.linkage import Dendrogram, compute_average_linkage, label_merged_clusters
from lacunet.tasks.clustering.partitioned_linkage import build_partitioned_linkage
from lacunet.tasks.clustering.silhouette import compute_silhouettes

_MAX_EXACT_POINTS = 25_000
_MAX_EXACT_CLUSTERS = 8192
_MIN_SILHOUETTE_SAMPLE = 500
_MAX_SILHOUETTE_PAIRS = 1_500_000_000
_CANDIDATE_CUT_COUNT = 72
_MIN_RELATIVE_DISTANCE = 0.25


class Hierarchy(NamedTuple):
    """The average-linkage dendrogram of unit vectors.

    Attributes:
        mean_distance: The mean cosine distance between two random points.
        is_exact: False above `_MAX_EXACT_POINTS` points, where the linkage is partitioned.
    """

    points: np.ndarray
    dendrogram: Dendrogram
    mean_distance: float
    is_exact: bool

    @classmethod
    def fit(cls, points: np.ndarray, seed: int) -> Self:
        is_exact = len(points) <= _MAX_EXACT_POINTS
        if is_exact:
            dendrogram = compute_average_linkage(points, np.ones(len(points)))
        else:
            dendrogram = build_partitioned_linkage(points, _MAX_EXACT_CLUSTERS, seed)
        return cls(points, dendrogram, 1 - np.square(points.mean(axis=0, dtype=np.float64)).sum(), is_exact)

    def select_cluster_count(self, sample_rows: np.ndarray) -> int:
        """Return the cluster count that maximizes the silhouette of `sample_rows`; 1 if no cut scores above 0.

        The objective is the mean over points plus the mean weighted by cluster size. The first alone underpenalizes
        one large, diffuse cluster; the second alone does not penalize fragmenting the small ones.
        """
        # The silhouette is scale-invariant, so without a minimum distance it would split compact clusters.
        max_count = self.count_clusters(_MIN_RELATIVE_DISTANCE)
        geometric_counts = np.geomspace(1, max_count, _CANDIDATE_CUT_COUNT).round().astype(int)
        counts = np.union1d(geometric_counts, np.arange(1, min(max_count, 20)))
        sample_rows = sample_rows[: max(_MIN_SILHOUETTE_SAMPLE, _MAX_SILHOUETTE_PAIRS // int(counts.sum()))]
        n_points = len(self.points)
        labels = np.arange(n_points)
        sums = self.points
        sizes = np.ones(n_points)
        objectives = []
        with track_stage("Selecting the number of clusters", len(counts)) as advance:
            for cluster_count in counts[::-1]:  # each cut is computed from the next finer one
                merges = self.dendrogram.pairs[n_points - len(sizes) : n_points - cluster_count]
                parents = label_merged_clusters(labels[merges], len(sizes))
                labels = parents[labels]
                sums = sum_by_group(sums, parents, cluster_count)
                sizes = np.bincount(parents, sizes)
                sample_labels = labels[sample_rows]
                silhouettes = compute_silhouettes(self.points[sample_rows], sample_labels, sums, sizes)
                objectives.append(silhouettes.mean() + np.average(silhouettes, weights=sizes[sample_labels]))
                advance(1)
        return int(counts[np.argmax(np.round(objectives[::-1], 4))])

    def split_spurious_merges(self, cluster_count: int) -> np.ndarray:
        """Return the cut at `cluster_count`, after splitting off compact groups that merged on random similarity.

        Among thousands of unrelated groups, such as small connected components, some pairs are as similar as the parts
        of one large cluster. No single cut then keeps the large cluster intact and the small ones separate.
        """
        labels = self.dendrogram.cut(cluster_count)
        # The largest cosine expected among that many random directions, by Fisher's z-transformation.
        max_count = self.count_clusters(_MIN_RELATIVE_DISTANCE)
        max_random_cosine = np.tanh(2 * np.sqrt(np.log(max_count) / self.points.shape[1]))
        distance = 1 - max_random_cosine
        fine_count = self.count_clusters(distance)
        # In few dimensions, random directions reach any cosine.
        if distance < _MIN_RELATIVE_DISTANCE or fine_count <= cluster_count:
            return labels
        fine_labels = self.dendrogram.cut(fine_count)
        sums = sum_by_group(self.points, fine_labels, fine_count)
        sizes = np.bincount(fine_labels)
        mean_inner_cosines = (np.einsum("ij,ij->i", sums, sums) - sizes) / np.maximum(sizes * (sizes - 1), 1)
        is_compact = (sizes > 1) & (1 - mean_inner_cosines < distance / 2 * self.mean_distance)
        parents = np.zeros(fine_count, int)
        parents[fine_labels] = labels
        remainders = sum_by_group(sums, parents, cluster_count)[parents] - sums
        cosines = np.einsum("ij,ij->i", normalize_rows(sums), normalize_rows(remainders))
        is_split = is_compact & (1 - cosines > distance * self.mean_distance)
        return np.unique(np.where(is_split[fine_labels], cluster_count + fine_labels, labels), return_inverse=True)[1]

    def count_clusters(self, relative_distance: float) -> int:
        """Return the cluster count of the cut at `relative_distance`, in units of `mean_distance`."""
        return 1 + int((1 - self.dendrogram.similarities > relative_distance * self.mean_distance + 1e-5).sum())
