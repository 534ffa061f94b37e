"""The baseline methods against their own objectives."""

import numpy as np
import pytest
from fixtures import build_graph, compute_nearest_neighbor_accuracy, make_group_features, make_planted_partition
from scipy.sparse import csr_array

from lacunet import AANE, LINE, DeepWalk, Node2Vec, embed
from lacunet.core.rows import normalize_rows
from lacunet.embedding.tadw import solve_factors
from lacunet.model_selection.metrics import compute_pair_cosines
from lacunet.model_selection.perturbation import subsample_edges

EDGES, GROUPS = make_planted_partition(n=120)
FEATURES = normalize_rows(make_group_features(GROUPS, n_features=24).astype(float))
GRAPH = build_graph(120, EDGES, features=FEATURES > 0)


def test_attrpure_reproduces_the_cosines_at_full_rank():
    vectors = embed(GRAPH, "attrpure", dim=24).vectors
    np.testing.assert_allclose(vectors @ vectors.T, FEATURES @ FEATURES.T, atol=1e-4)


def test_tadw_closed_form_matches_alternating_least_squares():
    rng = np.random.default_rng(0)
    penalty = 0.2
    transitions = GRAPH.adjacency.toarray() / np.maximum(GRAPH.degrees, 1)[:, None]
    m = (transitions + transitions @ transitions) / 2
    basis = np.linalg.svd(FEATURES, full_matrices=False)[0]

    def compute_objective(w, h):
        return np.square(m - w @ (basis @ h).T).sum() + penalty / 2 * (np.square(w).sum() + np.square(h).sum())

    h = rng.normal(size=(24, 5))
    ridge = penalty / 2 * np.eye(5)
    for _ in range(500):
        w = m @ basis @ h @ np.linalg.inv(h.T @ basis.T @ basis @ h + ridge)
        h = basis.T @ m.T @ w @ np.linalg.inv(w.T @ w + ridge)
    assert compute_objective(*solve_factors((m @ basis).astype(np.float32), 5, penalty)) == pytest.approx(
        compute_objective(w, h), rel=1e-5
    )


def test_aane_reduces_objective_and_edge_distances():
    def compute_objective_terms(vectors):
        distance = np.linalg.norm(vectors[EDGES[:, 0]] - vectors[EDGES[:, 1]], axis=1).sum()
        return np.square(FEATURES @ FEATURES.T - vectors @ vectors.T).sum(), 2 * distance

    solutions = (AANE(dim=8, pull=pull)._solve_admm(csr_array(FEATURES), GRAPH.adjacency) for pull in (0.5, 0))
    (error, distance), (initial_error, initial_distance) = map(compute_objective_terms, solutions)
    assert distance < 0.95 * initial_distance
    assert error + 0.5 * distance < initial_error + 0.5 * initial_distance


def test_line_preserves_first_and_second_order_proximity():
    blocks = [(10 * block + u, 10 * block + v) for block in range(12) for u in range(5) for v in range(5, 10)]
    cross_pairs = np.array(blocks)
    same_side_pairs = np.array([(10 * block, 10 * block + 1) for block in range(12)])
    first, second = (
        embed(build_graph(120, blocks), LINE(dim=32, order=order)).vectors for order in ("first", "second")
    )
    assert compute_pair_cosines(first, cross_pairs).mean() > 0.8
    assert compute_pair_cosines(second, same_side_pairs).mean() > compute_pair_cosines(second, cross_pairs).mean() + 0.3


def test_node2vec_without_bias_is_deepwalk():
    deepwalk, unbiased, biased = (
        embed(GRAPH, method, dim=8).vectors for method in (DeepWalk(), Node2Vec(p=1, q=1), Node2Vec())
    )
    np.testing.assert_array_equal(deepwalk, unbiased)
    assert not np.allclose(deepwalk, biased)


@pytest.mark.parametrize("name", ["tadw", "aane", "sage-mean", "sage-gcn"])
def test_attributes_are_used_with_a_thousandth_of_the_edges(name):
    edges, groups = make_planted_partition(n=800)
    graph = subsample_edges(build_graph(800, edges, features=make_group_features(groups)), 0.001, 0)
    attribute_accuracy = compute_nearest_neighbor_accuracy(embed(graph, "attrpure", dim=32).vectors, groups)
    assert graph.n_edges == 2
    assert compute_nearest_neighbor_accuracy(embed(graph, name, dim=32).vectors, groups) > attribute_accuracy - 0.1
