import numpy as np
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from vectors import make_blobs

from lacunet.core.rows import normalize_rows
from lacunet.neighbor_search.dense import search_neighbors
from lacunet.report.projection import optimize_layout, project_pca


def compute_layout(vectors):
    points = normalize_rows(vectors).astype(np.float32)
    return optimize_layout(
        project_pca(points)[0], search_neighbors(points, points, 10, exclude=np.arange(len(points))), 0
    )


def test_pca_matches_scikit_learn():
    points = (np.random.default_rng(0).normal(size=(200, 5)) * [1, 5, 1, 3, 1] + 7).astype(np.float32)
    positions, variance_ratios = project_pca(points)
    expected = PCA(2).fit(points)
    np.testing.assert_allclose(np.abs(positions), np.abs(expected.transform(points)), atol=1e-3)
    np.testing.assert_allclose(variance_ratios, expected.explained_variance_ratio_, atol=1e-5)


def test_layout_separates_groups_that_pca_mixes():
    vectors, group = make_blobs(600, groups=15, noise=0.6)

    def compute_purity(positions):
        return (group[NearestNeighbors(n_neighbors=5).fit(positions).kneighbors()[1]] == group[:, None]).mean()

    assert (
        compute_purity(compute_layout(vectors))
        > 0.98
        > 0.8
        > compute_purity(project_pca(vectors.astype(np.float32))[0])
    )


def test_equal_vectors_do_not_overlap():
    positions = compute_layout(np.repeat(np.eye(4), 12, axis=0))
    assert pdist(positions).min() > 0.005 * np.ptp(positions)
