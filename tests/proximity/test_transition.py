from dataclasses import replace

import numpy as np
import pytest
from enumeration import (
    build_uncertain_graph,
    compute_deterministic_transitions,
    compute_expectation,
    compute_poisson_binomial,
    make_small_graph,
)
from scipy.sparse import csr_array

from lacunet.core.rows import replace_data
from lacunet.proximity.transition import compute_edge_transitions, compute_row_transitions, transition_matrix


def build_row(values):
    return csr_array((values, np.arange(len(values)), [0, len(values)]))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_matches_expectation_over_all_worlds(directed, weighted):
    for seed in range(15):
        graph = make_small_graph(seed, directed, weighted)
        expected = compute_expectation(graph, compute_deterministic_transitions)
        np.testing.assert_allclose(transition_matrix(graph).toarray(), expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize("degree", [30, 47, 80, 200, 2000])
@pytest.mark.parametrize("scale", [0.01, 1, 1.5, 100])
def test_hubs_match_dynamic_programming(degree, scale):
    p = np.minimum(1, np.random.default_rng(degree).random(degree) * scale)
    expected = [p[v] * compute_poisson_binomial(np.delete(p, v)) @ (1 / np.arange(1, degree + 1)) for v in range(3)]
    np.testing.assert_allclose(
        compute_row_transitions(build_row(np.ones(degree)), build_row(p)).data[:3], expected, rtol=1e-10
    )


@pytest.mark.parametrize("scale", [0.002, 1.5])
def test_weighted_hub_matches_dynamic_programming(scale):
    rng = np.random.default_rng(0)
    p = np.minimum(1, rng.random(2000) * scale)
    weights = rng.integers(1, 4, 2000)
    result = compute_row_transitions(build_row(weights.astype(float)), build_row(p)).data
    for v in range(3):
        distribution = np.ones(1)
        for probability, weight in zip(np.delete(p, v), np.delete(weights, v), strict=True):
            distribution = np.convolve(distribution, [1 - probability, *[0] * (weight - 1), probability])
        assert result[v] == pytest.approx(
            p[v] * distribution @ (weights[v] / (weights[v] + np.arange(len(distribution)))), 1e-10
        )


@pytest.mark.parametrize("weighted", [False, True])
def test_row_of_100_000_edges_sums_to_one(weighted):
    rng = np.random.default_rng(0)
    weights = rng.lognormal(0, 3, 100_000) if weighted else np.ones(100_000)
    assert compute_row_transitions(build_row(weights), build_row(rng.random(100_000))).sum() == pytest.approx(
        1, abs=1e-10
    )


@pytest.mark.parametrize("directed", [False, True])
def test_certain_edges_give_deterministic_transitions(directed):
    graph = make_small_graph(1, directed, weighted=True, nodes=9)
    expected = compute_deterministic_transitions(graph.adjacency.toarray())
    for probabilities in (None, replace_data(graph.adjacency, np.ones(graph.adjacency.nnz))):
        np.testing.assert_allclose(transition_matrix(replace(graph, probabilities=probabilities)).toarray(), expected)


def test_row_slice_matches_full_matrix():
    graph = make_small_graph(2, directed=False)
    result = compute_row_transitions(graph.adjacency[2:5], graph.probabilities[2:5])
    np.testing.assert_array_equal(result.toarray(), compute_edge_transitions(graph).toarray()[2:5])


def test_edgeless_graph_gives_identity():
    np.testing.assert_array_equal(transition_matrix(build_uncertain_graph(np.zeros((3, 3)))).toarray(), np.eye(3))
