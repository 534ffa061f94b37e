import pickle

import numpy as np
import pytest
from fixtures import build_graph
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score, silhouette_score
from vectors import build_embedding, make_blobs

import lacunet
from lacunet.tasks.clustering import hierarchy, spherical_kmeans


@pytest.fixture
def force_partitioned_linkage(monkeypatch):
    monkeypatch.setattr(hierarchy, "_MAX_EXACT_POINTS", 100)
    monkeypatch.setattr(hierarchy, "_MAX_EXACT_CLUSTERS", 120)


@pytest.mark.parametrize("method", ["hierarchical", "kmeans"])
@pytest.mark.parametrize("groups", [2, 5, 13])
def test_cluster_count_is_selected_without_labels(method, groups):
    vectors, group = make_blobs(groups=groups, noise=0.5)
    table = lacunet.cluster(build_embedding(vectors), method=method)
    assert adjusted_rand_score(table["cluster"], group) == 1
    assert table.scores["silhouette"][0] == pytest.approx(silhouette_score(vectors, group, metric="cosine"), abs=1e-4)


def test_explicit_k_cuts_average_linkage_dendrogram():
    vectors = make_blobs(noise=2)[0]
    clusters = lacunet.cluster(build_embedding(vectors), 17)["cluster"].to_numpy()
    assert adjusted_rand_score(clusters, fcluster(linkage(vectors, "average", "cosine"), 17, "maxclust")) == 1
    assert clusters.min() == 1
    assert (np.diff(np.bincount(clusters)[1:]) <= 0).all()


def test_broad_clusters_merge_fine_clusters():
    fine, group = make_blobs(groups=12, noise=0.1)
    table = lacunet.cluster(build_embedding(np.hstack([fine, np.eye(3)[group % 3]])))
    assert adjusted_rand_score(table["cluster"], group) == 1
    assert adjusted_rand_score(table["broad_cluster"], group % 3) == 1


@pytest.mark.usefixtures("force_partitioned_linkage")
def test_large_input_uses_partitioned_linkage():
    vectors, group = make_blobs(6000, groups=11)
    serial, parallel = (lacunet.cluster(build_embedding(vectors), threads=threads) for threads in (1, 3))
    assert "k-means partitions" in serial.summary()
    assert adjusted_rand_score(serial["cluster"], group) == 1
    assert serial.equals(parallel)


@pytest.mark.parametrize("method", ["hierarchical", "kmeans"])
@pytest.mark.parametrize("n", [1, 2, 40])
def test_equal_vectors_form_one_cluster_and_zero_vector_is_unassigned(method, n):
    table = lacunet.cluster(build_embedding([[0, 0]] + [[1, 2]] * n), method=method)
    assert table["cluster"].to_list() == [None] + [1] * n


@pytest.mark.parametrize(
    ("vectors", "arguments", "message"),
    [
        (np.eye(3), {"k": 4}, "only 3 nodes"),
        (np.eye(3), {"k": 1.5}, "must be an integer"),
        (np.eye(3), {"method": "ward"}, "hierarchical, kmeans"),
        (np.zeros((3, 2)), {}, "nothing to cluster"),
    ],
)
def test_invalid_arguments_raise(vectors, arguments, message):
    with pytest.raises(lacunet.InputError, match=message):
        lacunet.cluster(build_embedding(vectors), **arguments)


def test_pickling_preserves_scores_and_notes():
    result = lacunet.cluster(build_embedding(make_blobs()[0]))
    copy = pickle.loads(pickle.dumps(result))
    assert copy.equals(result)
    assert (copy.notes, copy.scores.rows()) == (result.notes, result.scores.rows())


def test_compact_cluster_is_not_split():
    subclusters, group = make_blobs(groups=8, noise=0.001)
    table = lacunet.cluster(build_embedding(np.hstack([0.1 * subclusters, np.eye(4)[group % 4]])))
    assert adjusted_rand_score(table["cluster"], group % 4) == 1


@pytest.mark.usefixtures("force_partitioned_linkage")
@pytest.mark.parametrize("method", ["hierarchical", "kmeans"])
@pytest.mark.parametrize("sizes", [[2] * 900, [3] * 600, [2, 3, 5, 8] * 100])
def test_small_components_get_one_cluster_each(method, sizes):
    component = np.repeat(np.arange(len(sizes)), sizes)
    edges = np.argwhere(np.triu(component[:, None] == component, 1))
    table = lacunet.cluster(lacunet.embed(build_graph(len(component), edges)), method=method)
    assert adjusted_rand_score(table["cluster"], component) == 1


@pytest.mark.usefixtures("force_partitioned_linkage")
@pytest.mark.parametrize("seed", range(3))
def test_unrelated_pairs_are_not_merged_beside_large_clusters(seed):
    rng = np.random.default_rng(seed)
    # The two large clusters are less similar to each other than the most similar unrelated pairs are.
    large_groups = np.arange(2000) % 2
    large = (rng.normal(size=(2, 128)) + 0.5 * rng.normal(size=128))[large_groups]
    large += rng.normal(0, 0.9, large.shape)
    small_groups = np.arange(1600) // 2
    small = rng.normal(size=(800, 128))[small_groups]
    table = lacunet.cluster(build_embedding(np.vstack([large, small])))
    assert adjusted_rand_score(table["cluster"], np.r_[large_groups, 2 + small_groups]) == 1


def test_kmeans_keeps_linkage_cut_when_iteration_exceeds_budget(monkeypatch):
    monkeypatch.setattr(spherical_kmeans, "_MAX_COMPARISONS", 100)
    vectors, group = make_blobs()
    table = lacunet.cluster(build_embedding(vectors), method="kmeans")
    assert adjusted_rand_score(table["cluster"], group) == 1
    assert "keeps its initial clusters" in table.summary()
