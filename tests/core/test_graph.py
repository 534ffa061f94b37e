import numpy as np
import pytest
from fixtures import build_graph, make_planted_partition


@pytest.mark.parametrize("directed", [False, True])
def test_select_edges_keeps_weights_and_probabilities_aligned(directed):
    edges, _ = make_planted_partition(40)
    weights, probabilities = np.random.default_rng(0).random((2, len(edges)))
    graph = build_graph(40, edges, weights=weights, probabilities=probabilities, directed=directed)
    mask = weights > 0.5
    expected = build_graph(40, edges[mask], weights=weights[mask], probabilities=probabilities[mask], directed=directed)
    actual = graph.select_edges(graph.adjacency.data > 0.5)
    np.testing.assert_array_equal(actual.adjacency.toarray(), expected.adjacency.toarray())
    np.testing.assert_array_equal(actual.probabilities.toarray(), expected.probabilities.toarray())
