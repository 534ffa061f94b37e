import numpy as np
import pytest
from enumeration import (
    compute_deterministic_jaccard,
    compute_deterministic_transitions,
    compute_expectation,
    make_small_graph,
)
from fixtures import build_graph, compute_nearest_neighbor_accuracy, make_planted_partition

from lacunet import URGE, InputError, embed
from lacunet.core.rows import normalize_rows

VARIANTS = [
    {},
    {"walkers": 300},
    {"solver": "sgd"},
    {"proximity": "ejs"},
    {"proximity": "ejs", "top": 0, "formula": "taylor"},
    {"proximity": "ejs", "solver": "sgd"},
]


@pytest.mark.parametrize(("proximity", "tolerance"), [("ejs", 1e-5), ("prwr", 0.01)])
@pytest.mark.parametrize("regularization", [0.0, 0.3])
def test_factors_minimize_objective(proximity, tolerance, regularization):
    graph = make_small_graph(1, directed=False, edges=11)
    pagerank = 0.15 * np.linalg.inv(np.eye(6) - 0.85 * compute_expectation(graph, compute_deterministic_transitions))
    left, values, right = np.linalg.svd(
        pagerank if proximity == "prwr" else compute_expectation(graph, compute_deterministic_jaccard)
    )
    model = URGE(proximity=proximity, dim=8, regularization=regularization).fit(graph)
    expected = left * np.maximum(values - regularization / 2, 0) @ right
    np.testing.assert_allclose(model.embedding_.vectors @ model.context_vectors_.T, expected, atol=tolerance)


@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_probabilities_suppress_false_edges(options):
    true_edges, groups = make_planted_partition(degree=8, inside=1.0)
    false_edges = np.array(
        sorted(set(map(tuple, make_planted_partition(degree=40, inside=0.0, seed=1)[0])) - set(map(tuple, true_edges)))
    )
    edges = np.r_[true_edges, false_edges]
    probabilities = np.r_[np.full(len(true_edges), 0.9), np.full(len(false_edges), 0.02)]
    with_probabilities, without_probabilities = (
        URGE(dim=16, **options).fit_transform(build_graph(240, edges, probabilities=values))
        for values in (probabilities, None)
    )
    assert compute_nearest_neighbor_accuracy(with_probabilities.vectors, groups) > 0.93
    assert compute_nearest_neighbor_accuracy(without_probabilities.vectors, groups) < 0.7


@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_small_components_are_separated(options):
    cliques = [(5 * clique + a, 5 * clique + b) for clique in range(180) for a in range(5) for b in range(a)]
    model = URGE(**options).fit(build_graph(901, cliques, probabilities=np.full(1800, 0.9)))
    assert compute_nearest_neighbor_accuracy(model.embedding_.vectors[:900], np.arange(900) // 5) > 0.99
    assert not model.context_vectors_[900].any()


def test_sinks_are_compared_by_in_neighbors():
    edges = [(source, 4 + 2 * (source // 2) + side) for source in range(4) for side in (0, 1)]
    unit_vectors = normalize_rows(embed(build_graph(8, edges, directed=True), "urge-ejs").vectors)
    np.testing.assert_allclose(unit_vectors @ unit_vectors.T, np.kron(np.eye(4), np.ones((2, 2))), atol=1e-3)


@pytest.mark.parametrize("proximity", ["prwr", "ejs"])
@pytest.mark.parametrize("edges", [[], [(0, 1)], [(0, leaf) for leaf in range(1, 3000)]], ids=len)
def test_sgd_stays_bounded_on_degenerate_graphs(edges, proximity):
    graph = build_graph(len(edges) + 2, edges)
    vectors = URGE(proximity=proximity, solver="sgd", dim=8, epochs=5).fit_transform(graph).vectors
    np.testing.assert_array_equal(vectors.any(axis=1), graph.degrees > 0)
    assert abs(vectors).max() < 5


def test_regularization_that_zeroes_all_vectors_raises():
    with pytest.raises(InputError, match="shrinks every vector to zero"):
        URGE(regularization=100).fit(make_small_graph(0, directed=False))
