import numpy as np
import pytest
from enumeration import compute_deterministic_transitions, compute_expectation, make_small_graph
from fixtures import build_graph, make_planted_partition

from lacunet import InputError, transition_matrix, walk_with_restart
from lacunet.proximity.pagerank import build_pagerank_operator, sample_pagerank


def compute_pagerank_by_inversion(transitions, restart):
    return restart * np.linalg.inv(np.eye(len(transitions)) - (1 - restart) * transitions)


@pytest.mark.parametrize("restart", [0.01, 0.15, 1])
@pytest.mark.parametrize("directed", [False, True])
def test_operator_matches_matrix_inverse(directed, restart):
    for seed in range(3):
        graph = make_small_graph(seed, directed, weighted=seed == 1)
        expected = compute_pagerank_by_inversion(compute_expectation(graph, compute_deterministic_transitions), restart)
        operator = walk_with_restart(graph, restart)
        start = np.arange(6)
        np.testing.assert_allclose(operator @ np.eye(6), expected, atol=1e-9)
        np.testing.assert_allclose(start @ operator, start @ expected, atol=1e-9)


@pytest.mark.parametrize("length", [3, 4, 50])
def test_solver_converges_on_directed_cycle(length):
    graph = build_graph(length, [(node, (node + 1) % length) for node in range(length)], directed=True)
    transitions = transition_matrix(graph)
    expected = compute_pagerank_by_inversion(transitions.toarray(), 0.15)
    np.testing.assert_allclose(walk_with_restart(graph) @ np.eye(length), expected, atol=1e-10)
    np.testing.assert_allclose(
        build_pagerank_operator(transitions, 0.15, 0.01).matmat(np.eye(length, dtype="f")), expected, atol=0.01
    )


@pytest.mark.parametrize("directed", [False, True])
def test_monte_carlo_approximates_matrix_inverse(directed):
    graph = make_small_graph(2, directed, weighted=True)
    sampled = walk_with_restart(graph, 0.3, walkers=50_000).toarray()
    np.testing.assert_allclose(
        sampled,
        compute_pagerank_by_inversion(compute_expectation(graph, compute_deterministic_transitions), 0.3),
        atol=0.008,
    )
    np.testing.assert_allclose(sampled.sum(axis=1), 1)


def test_monte_carlo_keeps_top_k_and_is_identical_at_any_thread_count():
    graph = build_graph(240, make_planted_partition()[0])
    untruncated = walk_with_restart(graph, walkers=2000, threads=1).toarray()
    np.testing.assert_array_equal(untruncated, walk_with_restart(graph, walkers=2000, threads=2).toarray())
    largest = sample_pagerank(transition_matrix(graph), 0.15, 2000, 7, 0).toarray()
    np.testing.assert_array_equal(np.sort(largest)[:, -8:], np.c_[np.zeros(240), np.sort(untruncated)[:, -7:]])


@pytest.mark.parametrize("options", [{"restart": 0}, {"restart": 1.5}, {"restart": np.nan}, {"walkers": 0}])
def test_invalid_options_raise_input_error(options):
    with pytest.raises(InputError, match="but must be"):
        walk_with_restart(make_small_graph(0, False), **options)
