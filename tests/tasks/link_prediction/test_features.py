import numpy as np
import pytest
from fixtures import build_graph, make_planted_partition
from scipy.sparse import random_array

from lacunet.tasks.link_prediction.paths import PATH_INDICES, PathCounter
from lacunet.tasks.link_prediction.similarity import compute_grouped_dot_products
from lacunet.tasks.link_prediction.spectrum import SpectralFeatures

NODE_COUNT = 60


@pytest.fixture(scope="module")
def paths():
    edges, _ = make_planted_partition(NODE_COUNT, degree=8)
    weights = np.random.default_rng(0).uniform(1, 2, len(edges))
    return PathCounter(build_graph(NODE_COUNT, edges, weights=weights).adjacency.astype(np.float32))


def test_path_indices_equal_dense_products(paths):
    a = paths.adjacency.toarray().astype(float)
    inverse_degrees = np.diag(1 / a.sum(axis=1))
    inverse_sqrt_degrees = np.diag(a.sum(axis=1) ** -0.5)
    allocation = a @ inverse_degrees @ a
    expected = {
        "common_neighbors": a @ a,
        "resource_allocation": allocation,
        "local_community_links": (a * allocation) @ a,
        "local_community_allocation": (a * allocation) @ inverse_degrees @ a,
        "normalized_l3": a @ inverse_sqrt_degrees @ a @ inverse_sqrt_degrees @ a,
        "three_hop_allocation": allocation @ inverse_degrees @ a,
        "two_hop_overlap": (a + a @ a > 0) @ a,
    }
    pairs = np.random.default_rng(0).permutation(np.argwhere(a + np.eye(NODE_COUNT) == 0))
    assert np.allclose(
        paths.compute_indices(pairs).T, [expected[name][tuple(pairs.T)] for name in PATH_INDICES], rtol=1e-5
    )


def test_two_hop_endpoints_maximize_resource_allocation(paths):
    a = paths.adjacency.toarray().astype(float)
    allocation = (a / a.sum(axis=1) @ a) * (a + np.eye(NODE_COUNT) == 0)
    (nodes, _), (path_weights, _) = paths.find_top_endpoints(np.arange(NODE_COUNT), 5)
    assert np.allclose(np.sort(path_weights), np.sort(allocation)[:, -5:], rtol=1e-5)
    assert np.allclose(np.take_along_axis(allocation, nodes, axis=1) * (nodes >= 0), path_weights, rtol=1e-5)


def test_clustering_coefficients_equal_dense_products():
    adjacency = build_graph(NODE_COUNT, make_planted_partition(NODE_COUNT, degree=8)[0]).adjacency
    a = adjacency.toarray()
    degrees = adjacency.sum(axis=1)
    triangle_counts = a * (a @ a)
    expected = (
        np.column_stack([triangle_counts.sum(axis=1) / degrees, triangle_counts @ (1 / degrees)]) / degrees[:, None]
    )
    assert np.allclose(PathCounter(adjacency.astype(np.float32)).compute_clustering_coefficients(), expected, rtol=1e-5)


def test_full_rank_spectrum_reconstructs_adjacency(paths):
    first, second = np.triu_indices(NODE_COUNT, 1)
    degrees = paths.degrees + 0.5
    lift = paths.adjacency.toarray() * paths.degrees.sum() / np.outer(degrees, degrees)
    assert np.allclose(
        np.sinh(SpectralFeatures(paths.adjacency, paths.degrees, 64, 0).transform_pairs(first, second)[0]),
        lift[first, second],
        atol=0.3,
    )


def test_grouped_dot_products_equal_dense_products():
    rng = np.random.default_rng(0)
    left, right = (random_array((20, 3000), density=d, format="csr", rng=rng) for d in (0.6, 0.004))
    pairs = rng.integers(20, size=(100, 2))
    groups = rng.integers(3, size=3000)
    expected = (left.toarray()[pairs[:, 0]] * right.toarray()[pairs[:, 1]]) @ np.eye(3)[groups]
    assert np.allclose(compute_grouped_dot_products(left, right, pairs, groups), expected, rtol=1e-5)
    assert np.allclose(compute_grouped_dot_products(right, left, pairs[:, ::-1], groups), expected, rtol=1e-5)


@pytest.mark.parametrize("degree", [6, 60])
def test_truncated_spectrum_equals_dense_eigendecomposition(degree):
    rng = np.random.default_rng(0)
    first, second = rng.integers(400, size=(2, 200 * degree))
    edges = np.unique(np.sort(np.column_stack([first, second // 4 * 4 + first % 4])), axis=0)  # four components
    adjacency = build_graph(400, edges[edges[:, 0] != edges[:, 1]]).adjacency.astype(np.float32)
    degrees = adjacency.sum(axis=1)
    scales = np.sqrt(degrees + degrees.mean())
    values, vectors = np.linalg.eigh(adjacency.toarray() / np.outer(scales, scales))
    vectors = vectors[:, -4:] * (scales / (degrees + 0.5) * np.sqrt(degrees.sum()))[:, None]
    columns = SpectralFeatures(adjacency, degrees, 128, 0).transform_pairs(first, second)
    expected = [(vectors[first] * vectors[second]) @ values[-4:], *(vectors[[first, second]] ** 2).sum(axis=2)]
    assert np.allclose(np.sinh(columns[2::6]), expected, atol=0.02)
