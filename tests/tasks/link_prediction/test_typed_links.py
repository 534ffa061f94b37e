import numpy as np
import polars as pl
import pytest
from fixtures import build_graph, build_typed_graph, make_planted_partition
from sklearn.metrics import roc_auc_score

import lacunet


def make_two_sided_edges(count, seed=0):
    """Return random edges from the nodes 0 to 299 to the nodes 300 to 399, whose popularity is skewed."""
    rng = np.random.default_rng(seed)
    edges = np.column_stack([rng.integers(300, size=count), 300 + (100 * rng.random(count) ** 2).astype(int)])
    return np.unique(edges, axis=0)


@pytest.mark.parametrize("has_times", [False, True])
def test_auc_of_two_sided_random_graph_is_that_of_popularity(has_times):
    edges = make_two_sided_edges(4000)
    times = {"times": np.random.default_rng(1).random(len(edges))} if has_times else {}
    predictor = lacunet.LinkPredictor().fit_lazily(graph := build_typed_graph(400, edges, **times))
    result = predictor.predict(graph, top=200)
    assert result.scores["auc"][0] == pytest.approx(result.scores["popularity_auc"][0], abs=0.05)
    assert result.scores["auc"][0] < 0.75
    assert "popularity" in result.summary()
    assert ((result["source"] < 300) != (result["target"] < 300)).all()
    same_side = predictor.predict(graph, [(0, 1), (300, 301)])
    assert same_side["score"].to_list() == [0, 0]
    assert "Scored 0, since no such edge" in same_side.summary()


@pytest.fixture(scope="module")
def relations():
    """Return a predictor, its graph, and the held-out edges of two types that follow independent partitions."""
    rng = np.random.default_rng(0)
    first = make_planted_partition(160, groups=10, degree=8, inside=1)[0]
    second = rng.permutation(160)[make_planted_partition(160, groups=10, degree=8, inside=1, seed=1)[0]]
    held_out = {"binds": first[::10], "inhibits": second[::10]}
    first, second = (np.delete(edges, np.s_[::10], axis=0) for edges in (first, second))
    located = [(node, 160 + node % 5) for node in range(150)]
    graph = build_typed_graph(
        165,
        np.r_[first, second, located],
        node_types=["protein"] * 160 + ["organelle"] * 5,
        edge_types=["binds"] * len(first) + ["inhibits"] * len(second) + ["in"] * 150,
    )
    return lacunet.LinkPredictor().fit_lazily(graph), graph, held_out


def test_type_column_selects_the_scored_edge_type(relations):
    predictor, graph, held_out = relations
    rows = [(*pair, name) for pair in np.concatenate(list(held_out.values())).tolist() for name in held_out]
    result = predictor.predict(graph, pl.DataFrame(rows, ["source", "target", "type"], orient="row"))
    assert result.select("source", "target", "type").rows() == rows
    binds, inhibits = result["score"].to_numpy().reshape(-1, 2).T
    is_binding = np.arange(len(binds)) < len(held_out["binds"])
    assert np.mean((binds > inhibits) == is_binding) > 0.9
    assert result.scores["type"].to_list() == ["binds", "inhibits"]


def test_proposals_of_a_type_join_only_its_node_types(relations):
    predictor, graph, _ = relations
    located = predictor.predict(graph, top=10**6, relation="in")
    assert len(located) == 160 * 5 - 150
    assert set(located["type"]) == {"in"}
    binding = predictor.predict(graph, top=30, relation="binds")
    assert np.mean([u % 10 == v % 10 and v < 160 for u, v in binding.select("source", "target").rows()]) > 0.9


def test_unknown_edge_type_raises(relations):
    predictor, graph, _ = relations
    with pytest.raises(lacunet.InputError, match="no edge type 'bind'"):
        predictor.predict(graph, relation="bind")
    with pytest.raises(lacunet.InputError, match="no edge type 'eats'"):
        predictor.predict(graph, {"source": [0], "target": [1], "type": ["eats"]})
    with pytest.raises(lacunet.InputError, match="edges have no types"):
        lacunet.links(build_graph(3, [(0, 1)]), relation="binds")


def test_recently_active_nodes_are_linked_next():
    rng = np.random.default_rng(0)
    times = np.arange(2400) / 2400
    # At any time, only 50 nodes on a ring are active. The history goes around it twice.
    edges = ((times * 400).astype(int)[:, None] + rng.integers(50, size=(2400, 2))) % 200
    is_kept = edges[:, 0] != edges[:, 1]
    is_past = is_kept & (times < 0.95)
    graph = build_typed_graph(200, edges[is_past], times=times[is_past])
    future = edges[is_kept & ~is_past]
    future = future[graph.adjacency[*future.T] == 0]
    shifted = (future + 100) % 200  # as close on the ring, but inactive
    shifted = shifted[graph.adjacency[*shifted.T] == 0]
    result = lacunet.links(graph, np.r_[future, shifted].tolist())
    assert roc_auc_score(np.arange(len(result)) < len(future), result["score"]) > 0.95
    assert "latest links" in result.summary()


def test_equal_times_fall_back_to_random_folds():
    edges, _ = make_planted_partition(40)
    result = lacunet.links(build_typed_graph(40, edges, times=np.zeros(len(edges))), top=5)
    assert "does not use the times" in result.summary()
