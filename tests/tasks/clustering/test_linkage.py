import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from lacunet.core.rows import normalize_rows
from lacunet.tasks.clustering.linkage import compute_average_linkage
from lacunet.tasks.clustering.partitioned_linkage import build_partitioned_linkage


@pytest.mark.parametrize("seed", range(4))
def test_dendrogram_matches_scipy(seed):
    points = normalize_rows(np.random.default_rng(seed).normal(size=(150, 6)))
    dendrogram = compute_average_linkage(points, np.ones(150))
    expected = linkage(points, "average", "cosine")
    np.testing.assert_allclose(1 - dendrogram.similarities, expected[:, 2], atol=1e-5)
    for cluster_count in (2, 9, 60):
        assert adjusted_rand_score(dendrogram.cut(cluster_count), fcluster(expected, cluster_count, "maxclust")) == 1


def test_leaf_size_equals_repeated_points():
    rng = np.random.default_rng(0)
    points = normalize_rows(rng.normal(size=(40, 5)))
    sizes = rng.integers(1, 6, 40)
    expected = linkage(np.repeat(points, sizes, axis=0), "average", "cosine")
    np.testing.assert_allclose(1 - compute_average_linkage(points, sizes).similarities, expected[-39:, 2], atol=1e-5)


def test_equal_points_can_be_cut_into_any_count():
    dendrogram = compute_average_linkage(np.full((30, 4), 0.5), np.ones(30))
    assert [len(set(dendrogram.cut(cluster_count))) for cluster_count in (1, 7, 30)] == [1, 7, 30]


@pytest.mark.parametrize("seed", range(3))
def test_partitioned_linkage_matches_scipy_within_one_partition(seed):
    points = normalize_rows(np.random.default_rng(seed).normal(size=(300, 6))).astype(np.float32)
    dendrogram = build_partitioned_linkage(points, 10, seed)
    expected = linkage(points, "average", "cosine")
    np.testing.assert_allclose(1 - dendrogram.similarities, expected[:, 2], atol=1e-5)
    for cluster_count in (2, 9, 60, 200):
        assert adjusted_rand_score(dendrogram.cut(cluster_count), fcluster(expected, cluster_count, "maxclust")) == 1


def test_partitioned_linkage_merges_groups_across_partitions():
    rng = np.random.default_rng(0)
    group = np.arange(4000) // 4
    points = normalize_rows(rng.normal(size=(1000, 128))[group] + rng.normal(0, 0.3, (4000, 128)))
    dendrogram = build_partitioned_linkage(points.astype(np.float32), 100, 0)
    assert adjusted_rand_score(dendrogram.cut(1000), group) > 0.98


def test_partitioned_linkage_of_equal_points_can_be_cut_into_any_count():
    dendrogram = build_partitioned_linkage(np.full((3000, 4), 0.5, np.float32), 50, 0)
    assert [len(set(dendrogram.cut(cluster_count))) for cluster_count in (1, 7, 3000)] == [1, 7, 3000]
