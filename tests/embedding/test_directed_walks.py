import numpy as np
import pytest
from fixtures import build_graph, compute_nearest_neighbor_accuracy, make_planted_partition

from lacunet import ABRW, embed
from lacunet.proximity.walks import add_reverse_edges, find_acyclic_edges

# Each edge leads to its higher index, so the graph is acyclic.
EDGES, GROUPS = make_planted_partition(degree=10, inside=0.95)


def build_edges_into_two_cycles():
    """Put every sink on a cycle of two nodes, which absorbs the walks."""
    sinks = np.setdiff1d(np.arange(240), EDGES[:, 0])
    cycle_edges = np.column_stack([sinks, 240 + np.arange(len(sinks))])
    return np.vstack([EDGES, cycle_edges, cycle_edges[:, ::-1]])


def build_bipartite_edges():
    edges = make_planted_partition(degree=20, inside=0.95)[0]
    return edges[(edges[:, 0] < 120) & (edges[:, 1] >= 120)]


def build_forest_edges():
    children = np.arange(4, 240)
    return np.column_stack([(children // 4 - 1) // 3 * 4 + children % 4, children])


@pytest.mark.parametrize("method", ["deepwalk", "node2vec", "abrw"])
@pytest.mark.parametrize(
    "edges",
    [EDGES, build_edges_into_two_cycles(), build_bipartite_edges(), build_forest_edges()],
    ids=["acyclic", "absorbing", "bipartite", "forest"],
)
def test_walk_methods_recover_groups_where_walks_end_early(method, edges):
    embedding = embed(build_graph(max(240, edges.max() + 1), edges, directed=True), method, dim=32)
    assert compute_nearest_neighbor_accuracy(embedding.vectors[:240], GROUPS) > 0.9
    assert "on no directed cycle" in embedding.summary()


def test_acyclic_graph_equals_its_undirected_form():
    weights, probabilities = np.random.default_rng(0).uniform(0.2, 1, (2, len(EDGES)))
    directed, undirected = (
        embed(
            build_graph(240, EDGES, weights=weights, probabilities=probabilities, directed=is_directed),
            "deepwalk",
            dim=8,
        )
        for is_directed in (True, False)
    )
    np.testing.assert_array_equal(directed.vectors, undirected.vectors)


def test_edges_on_a_cycle_keep_their_direction():
    matrix = build_graph(4, [(0, 1), (1, 2), (2, 0), (2, 3)], weights=[1, 2, 3, 4], directed=True).adjacency
    expected = [[0, 1, 0, 0], [0, 0, 2, 0], [3, 0, 0, 4], [0, 0, 4, 0]]
    assert add_reverse_edges(matrix, find_acyclic_edges(matrix)).toarray().tolist() == expected


def test_abrw_recovers_groups_from_an_acyclic_further_matrix():
    method = ABRW(dim=32, further=[(build_graph(240, EDGES, directed=True).adjacency, 1.0)])
    assert compute_nearest_neighbor_accuracy(embed(build_graph(240, []), method).vectors, GROUPS) > 0.9


@pytest.mark.parametrize("method", ["deepwalk", "abrw"])
def test_walk_methods_recover_groups_from_tiny_probabilities(method):
    graph = build_graph(240, EDGES, probabilities=np.full(len(EDGES), 1e-20), directed=True)
    assert compute_nearest_neighbor_accuracy(embed(graph, method, dim=32).vectors, GROUPS) > 0.9
