from itertools import product

import numpy as np
import pytest
from fixtures import build_graph, compute_nearest_neighbor_accuracy, make_group_features, make_planted_partition

from lacunet import ABRW, InputError, embed


def normalize_row_sums(matrix):
    sums = matrix.sum(axis=1, keepdims=True)
    return np.divide(matrix, sums, out=np.zeros(matrix.shape), where=sums > 0)


def compute_reference_knn_transitions(features, k):
    norms = np.linalg.norm(features, axis=1)
    similarity = features @ features.T / np.maximum(np.outer(norms, norms), 1e-30)
    np.fill_diagonal(similarity, 0)
    return normalize_row_sums(np.where(similarity >= np.sort(similarity)[:, [-k]], similarity, 0))


def compute_reference_transitions(weights, features, k, alpha):
    """Equations 1 to 4, one row at a time."""
    rows = []
    attribute_rows = compute_reference_knn_transitions(features, k)
    for edge_row, attribute_row, weight in zip(normalize_row_sums(weights), attribute_rows, alpha, strict=True):
        if edge_row.any() and attribute_row.any():
            rows.append(weight * edge_row + (1 - weight) * attribute_row)
        else:
            rows.append(edge_row + attribute_row)
    return np.array(rows)


def make_random_graph(seed, n=30, **options):
    rng = np.random.default_rng(seed)
    is_edge = (rng.random((n, n)) < 0.06) & ~np.eye(n, dtype=bool)
    edges = np.argwhere(is_edge if options.get("directed") else np.triu(is_edge))
    features = rng.random((n, 60)) * (rng.random((n, 60)) < 0.3) * (rng.random((n, 1)) < 0.8)
    return build_graph(n, edges, weights=rng.random(len(edges)) + 0.1, features=features, **options), features


@pytest.mark.parametrize(("seed", "directed", "alpha"), list(product(range(3), [False, True], [0, 0.8, 1])))
def test_transitions_match_equations_1_to_4(seed, directed, alpha):
    graph, features = make_random_graph(seed, directed=directed)
    expected = compute_reference_transitions(graph.adjacency.toarray(), features, 4, np.full(30, alpha))
    actual = ABRW(k=4, alpha=alpha).transitions(graph)
    np.testing.assert_allclose(actual.toarray(), expected, atol=1e-5)
    assert actual.nnz == np.count_nonzero(expected)


def test_adaptive_alpha_depends_on_degree():
    graph, features = make_random_graph(0)
    alpha = 1 - (1 + (2.0 * graph.degrees) ** 1.5) ** (-1 / 1.5)
    expected = compute_reference_transitions(graph.adjacency.toarray(), features, 4, alpha)
    np.testing.assert_allclose(ABRW(k=4, adaptive=1.5).transitions(graph).toarray(), expected, atol=1e-5)


def test_uncertain_transitions_equal_expectation_over_worlds():
    edges = np.array([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4)])
    probabilities = np.array([0.3, 0.9, 1, 0.5, 0.1])
    features = np.random.default_rng(0).random((6, 20)) * (np.random.default_rng(1).random((6, 20)) < 0.35)
    expected = np.zeros((6, 6))
    for is_present in map(np.array, product([False, True], repeat=5)):
        world = build_graph(6, edges[is_present]).adjacency.toarray()
        world_probability = np.where(is_present, probabilities, 1 - probabilities).prod()
        expected += world_probability * compute_reference_transitions(world, features, 2, [0.8] * 6)
    graph = build_graph(6, edges, probabilities=probabilities, features=features)
    np.testing.assert_allclose(ABRW(k=2).transitions(graph).toarray(), expected, atol=1e-5)


def test_further_matrix_is_mixed_by_its_weight():
    graph, _ = make_random_graph(1)
    default = ABRW().transitions(graph).toarray()
    further = np.eye(30, k=1) * 5
    actual = ABRW(further=[(further, 0.25)]).transitions(graph).toarray()
    np.testing.assert_allclose(
        actual, normalize_row_sums(0.75 * default + 0.25 * normalize_row_sums(further)), atol=1e-12
    )


def test_further_matrix_alone_recovers_groups():
    edges, groups = make_planted_partition()
    embedding = embed(build_graph(240, []), ABRW(further=[(build_graph(240, edges).adjacency, 1.0)]))
    assert compute_nearest_neighbor_accuracy(embedding.vectors, groups) > 0.8


@pytest.mark.parametrize(
    ("further", "message"), [((np.eye(3), 0.5), "shape"), ((-np.eye(30), 0.5), "negative"), ((np.eye(30), 2), "sum")]
)
def test_invalid_further_matrix_raises(further, message):
    with pytest.raises(InputError, match=message):
        embed(make_random_graph(0)[0], ABRW(further=[further]))


def test_attributes_compensate_for_missing_edges():
    edges, groups = make_planted_partition()
    graph = build_graph(240, edges[::20], features=make_group_features(groups))
    assert compute_nearest_neighbor_accuracy(embed(graph, "abrw").vectors, groups) > 0.8
    assert compute_nearest_neighbor_accuracy(embed(graph, "deepwalk").vectors, groups) < 0.6
