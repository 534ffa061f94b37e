import numpy as np
import pytest
from scipy.sparse import csr_array

from lacunet.neighbor_search.kmeans import assign_centroids, refine_centroids


@pytest.mark.parametrize("drop_empty", [False, True])
@pytest.mark.parametrize("to_points", [np.asarray, csr_array])
def test_centroids_converge_to_normalized_cluster_means(to_points, drop_empty):
    points = to_points(np.float32([[0.8, 0.6, 0], [0.8, -0.6, 0], [0, 0, 1], [0, 0, 1]]))
    initial_centroids = np.float32([[0.8, 0.6, 0], [0, 0, 1], [-1, 0, 0]])
    centroids = refine_centroids(points, initial_centroids, 5, drop_empty=drop_empty)
    expected = [[1, 0, 0], [0, 0, 1], [-1, 0, 0]]
    np.testing.assert_allclose(centroids, expected[:2] if drop_empty else expected, atol=1e-6)
    assert assign_centroids(points, centroids).tolist() == [0, 0, 1, 1]
