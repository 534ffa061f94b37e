from collections import Counter

import numpy as np
import pytest
from enumeration import build_uncertain_graph, enumerate_worlds, make_small_graph

from lacunet import InputError, sample_worlds, world_probability

A, B, C, D = range(4)


@pytest.fixture
def example_graph():
    p = np.zeros((4, 4))
    p[A, D], p[B, D], p[B, C], p[A, B], p[C, D] = 0.1, 0.8, 0.6, 0.9, 0.2
    return build_uncertain_graph(p + p.T)


def test_probability_matches_urge_example(example_graph):
    assert world_probability(example_graph, [(A, D), (D, B), (B, C), (C, B)]) == pytest.approx(0.00384)
    assert world_probability(example_graph, [(A, D), (B, D), (B, C)], log=True) == pytest.approx(np.log(0.00384))


def test_world_with_impossible_edge_has_zero_probability(example_graph):
    assert world_probability(example_graph, [(A, C)]) == 0


@pytest.mark.parametrize("directed", [False, True])
def test_probability_matches_enumeration(directed):
    graph = make_small_graph(3, directed, edges=6)
    for probability, world in enumerate_worlds(graph):
        assert world_probability(graph, np.argwhere(world).tolist()) == pytest.approx(probability)


@pytest.mark.parametrize("directed", [False, True])
def test_sample_frequencies_match_probabilities(directed):
    graph = make_small_graph(5, directed, weighted=True, nodes=4, edges=4)
    worlds = list(sample_worlds(graph, 1500))
    counts = Counter(world.adjacency.toarray().tobytes() for world in worlds)
    for probability, world in enumerate_worlds(graph):
        assert counts[world.tobytes()] / 1500 == pytest.approx(probability, abs=4 * np.sqrt(probability / 1500))
    assert all(world.probabilities is None and world.adjacency.data.all() for world in worlds)
    assert world_probability(graph, worlds[0]) > 0


def test_seed_determines_worlds(example_graph):
    def sample_edges(count, seed):
        return [world.edges().tolist() for world in sample_worlds(example_graph, count, seed)]

    assert sample_edges(20, 1)[:10] == sample_edges(10, 1) != sample_edges(10, 2)


def test_invalid_arguments_raise_input_error_eagerly(example_graph):
    with pytest.raises(InputError, match="count is -1"):
        sample_worlds(example_graph, -1)
    with pytest.raises(InputError, match="no node 9"):
        world_probability(example_graph, [(A, 9)])
    with pytest.raises(InputError, match="not a pair"):
        world_probability(example_graph, [A, B])
