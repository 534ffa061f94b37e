import numpy as np
import pytest
from fixtures import build_graph
from sklearn.neighbors import NearestNeighbors
from vectors import build_embedding, make_blobs

import lacunet


def test_neighbors_match_scikit_learn():
    vectors = make_blobs()[0] * np.arange(1, 301)[:, None]
    distances, rows = NearestNeighbors(n_neighbors=4, metric="cosine").fit(vectors).kneighbors()
    table = lacunet.neighbors(build_embedding(vectors), k=4)
    assert table.columns == ["node", "rank", "neighbor", "similarity"]
    assert table["neighbor"].to_list() == [f"n{row}" for row in rows.ravel()]
    assert table["rank"].to_list() == [1, 2, 3, 4] * 300
    np.testing.assert_allclose(table["similarity"], 1 - distances.ravel(), atol=1e-5)


def test_zero_vector_is_excluded_from_queries_and_results():
    embedding = build_embedding([[1, 0], [0, 0], [-1, 0]])
    table = lacunet.neighbors(embedding, ["n1", "n0"], k=10**9)
    assert table.rows() == [("n0", 1, "n2", -1)]
    assert "n1" in table.summary()
    assert embedding.neighbors("n0") == [("n2", -1)]
    assert embedding.neighbors("n1") == []


@pytest.mark.parametrize("ids", [[7, 8, 9], [(0, 1), (1, 1), (2, 1)], ["007", 7, "NA"]])
def test_id_types_are_preserved(ids):
    table = lacunet.neighbors(build_embedding([[1, 0], [1, 0.1], [0, 1]], ids), ids[0])
    assert table["neighbor"].to_list() == ids[1:]


def test_display_names_are_resolved_and_returned():
    embedding = build_embedding([[1, 0], [1, 1]], names=np.array(["TP53", None], object))
    assert lacunet.neighbors(embedding, "TP53").drop("similarity").rows() == [("n0", "TP53", 1, "n1", None)]


def test_certain_neighbor_is_more_stable_than_uncertain_neighbor():
    cliques = [(start + a, start + b) for start in range(0, 40, 5) for a in range(5) for b in range(a)]
    uncertain_edges = [(40, 0), (40, 5), (40, 10), (40, 15)]
    graph = build_graph(41, cliques + uncertain_edges, probabilities=[1] * len(cliques) + [0.3] * 4)
    table = lacunet.neighbors(lacunet.embed(graph, dim=16), [20, 40], k=4, worlds=12, graph=graph)
    assert table.filter(node=20)["stability"].to_list() == [1] * 4
    assert 0 < table.filter(node=40)["stability"].mean() < 0.6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"nodes": "n01"}, "no node .n01.. Ids look like"),
        ({"k": 0}, "k is 0"),
        ({"worlds": 3}, "needs the graph"),
        ({"graph": build_graph(2, [(0, 1)])}, "set their number"),
        ({"worlds": 3, "graph": build_graph(2, [(0, 1)])}, "Every edge is certain"),
        ({"worlds": 3, "graph": build_graph(2, [(0, 1)], probabilities=[0.5])}, "lacks nodes"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises(lacunet.InputError, match=message):
        lacunet.neighbors(build_embedding(np.eye(2)), **arguments)
