from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import networkx as nx
import numpy as np
import polars as pl
import pytest
from fixtures import build_graph, make_group_features, make_planted_partition
from sklearn.metrics import roc_auc_score

import lacunet
from lacunet.tasks.link_prediction import candidates, queries

NODE_COUNT = 240


class EdgeSplit(NamedTuple):
    graph: lacunet.Graph
    train_edges: list[list[int]]
    held_out: set[tuple[int, int]]


def list_pairs(result):
    return list(zip(result["source"], result["target"], strict=True))


def split_edges(edges, fraction=0.1):
    shuffled = np.random.default_rng(0).permutation(edges).tolist()
    held_out_count = int(len(edges) * fraction)
    return shuffled[held_out_count:], {tuple(edge) for edge in shuffled[:held_out_count]}


@pytest.fixture(scope="module")
def edge_split():
    edges, group = make_planted_partition(NODE_COUNT, groups=16, degree=8)
    train_edges, held_out = split_edges(edges)
    return EdgeSplit(
        build_graph(NODE_COUNT, train_edges, features=make_group_features(group, 96)), train_edges, held_out
    )


@pytest.fixture(scope="module")
def all_scores(edge_split):
    pairs = list(combinations(range(NODE_COUNT), 2))
    result = lacunet.links(edge_split.graph, pairs)
    assert list_pairs(result) == pairs
    return dict(zip(pairs, result["score"], strict=True))


@pytest.fixture(scope="module")
def non_edge_scores(edge_split, all_scores):
    train_edges = set(map(tuple, edge_split.train_edges))
    return {pair: score for pair, score in all_scores.items() if pair not in train_edges}


def test_auc_exceeds_resource_allocation(edge_split, non_edge_scores):
    _, train_edges, held_out = edge_split
    reference_graph = nx.Graph(train_edges)
    reference_graph.add_nodes_from(range(NODE_COUNT))
    allocation = [score for *_, score in nx.resource_allocation_index(reference_graph, list(non_edge_scores))]
    y_true = [pair in held_out for pair in non_edge_scores]
    assert roc_auc_score(y_true, list(non_edge_scores.values())) > roc_auc_score(y_true, allocation) + 0.03


def test_scores_sum_to_about_missing_edge_count(edge_split, non_edge_scores):
    assert 0.7 < sum(non_edge_scores.values()) / len(edge_split.held_out) < 1.4


def test_score_is_independent_of_other_pairs_order_and_thread_count(edge_split, all_scores):
    pairs = [(200, 3), tuple(edge_split.train_edges[0][::-1]), (3, 200), *edge_split.held_out]
    result = lacunet.links(edge_split.graph, pairs, threads=1)
    assert result["score"].to_list() == [all_scores[tuple(sorted(pair))] for pair in pairs]
    assert "Already linked" in result.summary()


def test_top_returns_highest_scoring_non_edges(edge_split, non_edge_scores):
    result = lacunet.links(edge_split.graph, top=20)
    assert result.columns == ["source", "target", "score", "reasons"]
    assert list_pairs(result) == sorted(non_edge_scores, key=non_edge_scores.get, reverse=True)[:20]
    assert result.notes[0].startswith("The score is the probability")
    assert result.scores["auc"][0] > 0.8


def test_pruned_candidates_contain_top_pairs(edge_split, non_edge_scores, monkeypatch):
    monkeypatch.setattr(candidates, "_MIN_PAIRS_PER_GENERATOR", 3000)
    generated = []

    def record_candidates(*arguments):
        generated.append(candidates.generate_candidates(*arguments))
        return generated[-1]

    monkeypatch.setattr(queries, "generate_candidates", record_candidates)
    best = sorted(non_edge_scores, key=non_edge_scores.get, reverse=True)[:30]
    assert len(set(list_pairs(lacunet.links(edge_split.graph, top=30))) & set(best)) >= 28
    assert len(generated[0]) < len(non_edge_scores) / 4


def test_query_nodes_get_top_targets_in_query_order(edge_split, non_edge_scores):
    result = lacunet.links(edge_split.graph, nodes=[100, "7", 100], top=3)
    assert result["source"].to_list() == [100] * 3 + [7] * 3
    best = [sorted((s for pair, s in non_edge_scores.items() if node in pair), reverse=True)[:3] for node in (100, 7)]
    assert result["score"].to_list() == best[0] + best[1]


def test_isolated_node_is_matched_by_attributes_and_empty_node_is_skipped():
    edges, group = make_planted_partition(NODE_COUNT, groups=4)
    features = make_group_features(group, 80) & (np.arange(NODE_COUNT) != 1)[:, None]
    result = lacunet.links(build_graph(NODE_COUNT, edges[edges.min(axis=1) > 1], features=features), nodes=[0, 1])
    assert result["source"].to_list() == [0] * 10
    assert (group[result["target"].to_list()] == group[0]).mean() >= 0.8
    assert "Nothing to propose for 1 node" in result.summary()


def test_lowest_scoring_edges_are_noise_edges():
    edges, group = make_planted_partition(NODE_COUNT, groups=12, degree=12, inside=0.96)
    probabilities = np.random.default_rng(0).uniform(0.4, 1, len(edges))
    result = lacunet.links(build_graph(NODE_COUNT, edges, probabilities=probabilities), doubtful=20)
    assert sum(group[u] != group[v] for u, v in list_pairs(result)) >= 18
    assert result["score"].is_sorted()
    expected = dict(zip(map(tuple, edges.tolist()), probabilities, strict=True))
    assert result["probability"].to_list() == [expected[pair] for pair in list_pairs(result)]


def test_direction_is_learned():
    edges, _ = make_planted_partition(NODE_COUNT, groups=12, degree=10)
    rank = np.random.default_rng(0).permutation(NODE_COUNT)
    train_edges, held_out = split_edges(
        np.where((rank[edges[:, 0]] < rank[edges[:, 1]])[:, None], edges, edges[:, ::-1])
    )
    scores = lacunet.links(
        build_graph(NODE_COUNT, train_edges, directed=True), [*held_out, *(pair[::-1] for pair in held_out)]
    )["score"]
    assert (scores[: len(held_out)] > scores[len(held_out) :]).mean() > 0.8


def test_missing_reciprocal_edges_are_proposed(monkeypatch):
    monkeypatch.setattr(candidates, "_MIN_PAIRS_PER_GENERATOR", 600)
    edges, _ = make_planted_partition(NODE_COUNT)
    train_edges, held_out = split_edges(np.concatenate([edges, edges[:, ::-1]]))
    result = lacunet.links(build_graph(NODE_COUNT, train_edges, directed=True), top=50)
    assert set(list_pairs(result)) <= held_out
    assert result["reasons"].str.starts_with("the target links to the source").all()


def test_bipartite_graph_gets_cross_partition_links(monkeypatch):
    monkeypatch.setattr(candidates, "_MIN_PAIRS_PER_GENERATOR", 600)
    edges, group = make_planted_partition(NODE_COUNT, groups=8, degree=20)
    proposed = list_pairs(
        lacunet.links(build_graph(NODE_COUNT, edges[(edges < NODE_COUNT // 2).sum(axis=1) == 1]), top=30)
    )
    assert all(u < NODE_COUNT // 2 <= v and group[u] == group[v] for u, v in proposed)


@pytest.mark.parametrize("values", ["weights", "probabilities"])
def test_heavier_edges_raise_path_score(values):
    graph = build_graph(6, [(0, 1), (1, 2), (3, 4), (4, 5)], **{values: [0.1, 0.1, 0.9, 0.9]})
    strong, weak, disconnected = lacunet.links(graph, [(3, 5), (0, 2), (0, 5)])["score"]
    assert strong > 10 * max(weak, disconnected)


def test_unit_probabilities_equal_certain_graph():
    edges, _ = make_planted_partition(60)
    plain, certain = (lacunet.links(build_graph(60, edges, probabilities=p)) for p in (None, np.ones(len(edges))))
    assert np.allclose(plain["score"], certain["score"], rtol=1e-3)


def test_reasons_list_common_neighbors_and_observed_values_only():
    table = {"dorm": ["Oak", "Elm", "Oak", None, None], "likes": [["bees", "jam"], ["tea"], ["jam"], ["tea"], None]}
    graph = build_graph(5, [(0, 1), (1, 2), (1, 3), (3, 4)], table=table)
    graph = replace(graph, names=np.array(["Ann", "Bo", "Cy", None, "Ed"], object))
    result = lacunet.links(graph, [("Ann", "Cy"), (1, 4), (0, 4), (3, 4), (2, 2)])
    assert result.columns == ["source", "target", "score", "source_name", "target_name", "reasons"]
    first, *others, _ = result["reasons"]
    assert sorted(first.split("; ")) == ["1 shared neighbour (Bo)", "same dorm (Oak)", "shared likes (jam)"]
    assert others == ["1 shared neighbour (3)", "some of their neighbours are linked", "nothing direct"]
    assert result["score"][-1] == 0
    assert "only ranks" in result.notes[0]


def test_edgeless_graph_scores_attribute_cosine():
    graph = build_graph(4, [], features=[[1, 1, 0, 0], [0, 0, 1, 1], [1, 1, 0, 0], [0, 0, 0, 0]])
    result = lacunet.links(graph)
    assert list_pairs(result) == [(0, 2), (0, 1), (1, 2)]
    assert result["score"].to_list() == pytest.approx([1, 0, 0])
    assert lacunet.links(graph, doubtful=3).is_empty()


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    ("n", "edges"),
    [
        (2, [(0, 1)]),
        (14, list(combinations(range(14), 2))),
        (14, list(combinations(range(14), 2))[1:]),
        (80, [(0, leaf) for leaf in range(1, 80)]),
        (130, [(i, i + 1) for i in range(0, 130, 2)]),
    ],
    ids=["one edge", "complete", "nearly complete", "star", "matching"],
)
def test_degenerate_graphs_list_every_non_edge_once(n, edges, directed):
    scores = lacunet.links(build_graph(n, edges, directed=directed), top=10**12)["score"]
    assert len(scores) == n * (n - 1) // (2 - directed) - len(edges)
    assert scores.is_between(0, 1).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": 0}, "top is 0"),
        ({"doubtful": True}, "doubtful is True"),
        ({"pairs": [(0, 1)], "top": 3}, "pairs= and top="),
        ({"nodes": 0, "doubtful": 3}, "nodes= and doubtful="),
        ({"nodes": [9]}, "no node 9"),
        ({"pairs": pl.DataFrame({"source": [0], "target": [9]})}, "no node 9"),
    ],
)
def test_invalid_arguments_raise(options, message):
    with pytest.raises(lacunet.InputError, match=message):
        lacunet.links(build_graph(3, [(0, 1)]), **options)


def test_unknown_query_node_beside_known_ones_is_reported():
    result = lacunet.links(build_graph(3, [(0, 1), (1, 2)]), nodes=[0, 987])
    assert list_pairs(result) == [(0, 2)]
    assert "987" in result.summary()


def test_graph_without_edges_or_attributes_raises():
    with pytest.raises(lacunet.InputError, match="neither links nor attributes"):
        lacunet.links(build_graph(3, []))
