import networkx as nx
import numpy as np
import pytest
from fixtures import build_graph, build_typed_graph

from lacunet.model_selection.negative_sampling import sample_negative_pairs
from lacunet.model_selection.pair_space import PairSpace
from lacunet.model_selection.temporal import EdgeTimeline, hold_out_latest_edges
from lacunet.model_selection.two_sided import UNKNOWN_SIDE, find_sides


def make_two_sided_edges(count=300, seed=0):
    """Return edges from the nodes 0 to 59 to the nodes 60 to 99."""
    return np.unique(np.random.default_rng(seed).integers([0, 60], [60, 100], (count, 2)), axis=0)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("count", [130, 300])
def test_sides_are_found_across_components(directed, count):
    edges = make_two_sided_edges(count)
    edges = np.r_[edges[~np.isin(edges, [5, 70]).any(axis=1)], [[5, 70]]]
    graph = build_graph(100, edges, directed=directed)
    is_linked = graph.degrees > 0
    np.testing.assert_array_equal(find_sides(graph)[is_linked], (np.arange(100) >= 60)[is_linked])


def test_sides_do_not_need_ordered_ids():
    edges = np.random.default_rng(1).permutation(100)[make_two_sided_edges()]
    graph = build_graph(101, edges)
    sides = find_sides(graph)
    assert (sides[edges].sum(axis=1) == 1).all()
    assert sides[100] == UNKNOWN_SIDE
    assert PairSpace.from_graph(graph).contains(np.column_stack([[100, 100], edges[0]])).all()


def test_tree_and_odd_cycle_are_not_two_sided():
    tree = np.array(nx.random_labeled_tree(100, seed=0).edges)
    assert find_sides(build_graph(100, np.r_[tree, tree[:, ::-1]], directed=True)) is None
    assert find_sides(build_graph(100, [*make_two_sided_edges(), (0, 1)])) is None


def test_node_types_make_a_small_graph_two_sided():
    graph = build_typed_graph(3, [(0, 2), (1, 2)], node_types=["user", "user", "item"])
    assert find_sides(graph).tolist() == [0, 0, 1]


@pytest.mark.parametrize("directed", [False, True])
def test_negatives_follow_the_type_pairs_of_the_edges(directed):
    node_types = np.array(["a"] * 60 + ["b"] * 40 + ["c"] * 4)
    edges = np.r_[make_two_sided_edges()[:180], [(u, 100 + u % 4) for u in range(60)]]
    graph = build_typed_graph(104, edges, node_types=node_types, directed=directed)
    negatives = sample_negative_pairs(graph, 200, np.random.default_rng(0))
    assert not graph.adjacency[*negatives.T].any()
    assert len(set(map(frozenset, negatives.tolist()))) == 200
    type_pairs = ["".join(pair if directed else sorted(pair)) for pair in node_types[negatives]]
    assert (type_pairs.count("ab"), type_pairs.count("ac")) == (150, 50)


def test_probabilities_match_empirical_frequencies():
    space = PairSpace.from_graph(build_typed_graph(5, [(0, 1), (0, 3), (2, 4)], node_types=list("aaabb")))
    draws = space.sample_pairs(50_000, np.random.default_rng(0))
    expected = space.compute_probabilities(np.argwhere(np.ones((5, 5))))
    np.testing.assert_allclose(np.bincount(draws @ [5, 1], minlength=25) / 50_000, expected, rtol=0.1)


def test_temporal_split_holds_out_every_later_event():
    edges = make_two_sided_edges()
    events = np.r_[edges, edges[:50], [(100, 60)]]
    times = np.r_[np.random.default_rng(0).integers(50, size=len(edges)), [60] * 51]
    graph = build_typed_graph(101, events, times=times)
    train, positives, negatives = hold_out_latest_edges(graph, 0.2, 0, cutoff=40)
    assert train.edge_table["time"].to_list() == times[times < 40].tolist()
    known = set(events[times < 40].ravel())
    expected = [edge for edge in edges[times[: len(edges)] >= 40].tolist() if set(edge) <= known]
    assert sorted(np.sort(positives).tolist()) == expected
    assert len(negatives) == len(positives)
    assert set(negatives.ravel()) <= known
    assert ((negatives < 60).sum(axis=1) == 1).all()


def test_cutoff_keeps_equal_times_together():
    path = [(u, u + 1) for u in range(10)]
    assert EdgeTimeline(build_typed_graph(11, path, times=[1] * 3 + [2] * 4 + [3] * 3)).find_cutoff(0.1) == 3
    assert EdgeTimeline(build_typed_graph(11, path, times=[1] * 10)).find_cutoff(0.1) is None
