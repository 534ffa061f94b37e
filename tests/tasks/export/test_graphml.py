"""GraphML export and `to_networkx`, read back by NetworkX, igraph and `read_graph`."""

import datetime
from dataclasses import replace

import igraph
import networkx as nx
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from fixtures import build_graph, build_typed_graph
from reading import capture_error

import lacunet
from lacunet.cli.main import lacunet as command


@pytest.fixture
def typed_graph():
    graph = build_typed_graph(
        4,
        [(0, 1), (0, 1), (2, 1)],
        node_types=["user", "film", "user", "user"],
        edge_types=["rates", "buys", "rates"],
        times=[0, 86400, 90000],
        are_dates=True,
        weights=[2, 0.5, 1],
        probabilities=[0.25, 1, 0.5],
        table={
            "type": ['<a> & "b"', None, "é", "é"],
            "age": [31.5, None, 2.0, 3.0],
            "tags": [["x;y", "z"], None, ["z"], ["w"]],
            "born": [datetime.date(1990, 1, 2), None, None, None],
        },
    )
    labels = pl.Series("taste", [["a"], None, ["a", "b"], ["b"]])
    return replace(graph, labels=labels, names=np.array(["Ana", "Up", None, "Di"], object))


def test_networkx_and_igraph_read_every_value(tmp_path, typed_graph):
    lacunet.export(typed_graph, tmp_path / "g.graphml")
    network = nx.read_graphml(tmp_path / "g.graphml")
    assert network.nodes["1"] == {"type (5)": "film", "name": "Up"}
    assert network.nodes["0"].items() >= {"type": '<a> & "b"', "age": 31.5, "born": "1990-01-02"}.items()
    expected = {"type": "buys", "time": "1970-01-02T00:00:00", "weight": 0.5, "probability": 1}
    assert network["0"]["1"][1] == expected
    other = igraph.Graph.Read_GraphML(str(tmp_path / "g.graphml"))
    assert (other.vcount(), other.is_directed(), other.get_edgelist()) == (4, False, [(0, 1), (0, 1), (1, 2)])
    assert (other.es["type"], other.es["weight"]) == (["rates", "buys", "rates"], [2, 0.5, 1])


def test_read_graph_restores_the_exported_graph(tmp_path, typed_graph):
    lacunet.export(typed_graph, tmp_path / "g.graphml.gz")
    graph = lacunet.read_graph(tmp_path / "g.graphml.gz")
    expected = typed_graph.edge_table.cast({"source": pl.String, "target": pl.String})
    assert sorted(graph.edge_table.rows()) == sorted(expected.rows())
    assert graph.node_types.tolist() == typed_graph.node_types.tolist()
    assert (graph.names.tolist(), graph.labels.to_list()) == (typed_graph.names.tolist(), typed_graph.labels.to_list())
    assert graph.attributes.drop("born").equals(typed_graph.attributes.drop("born"))


@pytest.mark.parametrize("hops", [0, 1, 2])
def test_subnetwork_equals_the_ego_graph(tmp_path, hops):
    network = nx.relabel_nodes(nx.gnm_random_graph(30, 40, seed=0, directed=True), str)
    lacunet.export(lacunet.read_graph(network), tmp_path / "g.graphml", nodes=["3", "5"], hops=hops)
    nodes = {node for center in "35" for node in nx.ego_graph(network, center, hops, undirected=True)}
    exported = nx.read_graphml(tmp_path / "g.graphml")
    assert (set(exported), set(exported.edges)) == (nodes, set(network.subgraph(nodes).edges))
    assert {node for node, is_listed in exported.nodes(data="listed") if is_listed} == {"3", "5"}


def test_command_adds_clusters_and_proposals_that_are_not_read_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network = nx.disjoint_union(nx.complete_graph(6), nx.complete_graph(6))
    network.remove_edge(0, 1)
    nx.write_edgelist(network, "edges.txt", data=False)
    ids = np.arange(12)[::-1].astype(str).astype(object)
    lacunet.Embedding(ids, np.eye(2, dtype=np.float32).repeat(6, 0), np.full(12, "links")).save("v.npz")
    result = CliRunner().invoke(command, "export edges.txt --vectors v.npz --top 1 -o g.graphml")
    assert result.exit_code == 0, result.exception
    exported = nx.read_graphml("g.graphml", node_type=int)
    clusters = [exported.nodes[node]["cluster"] for node in range(12)]
    assert clusters in ([1] * 6 + [2] * 6, [2] * 6 + [1] * 6)
    assert [{u, v} for u, v, is_proposed in exported.edges(data="proposed") if is_proposed] == [{0, 1}]
    assert sum(igraph.Graph.Read_GraphML("g.graphml").es["proposed"]) == 1
    graph = lacunet.read_graph("g.graphml")
    assert (graph.n_edges, graph.attributes) == (network.number_of_edges(), None)


def test_invalid_export_writes_nothing(tmp_path):
    graph = lacunet.read_graph([("a\x01", "b")])
    path = tmp_path / "g.graphml"
    with pytest.raises(lacunet.OutputError, match="control character"):
        lacunet.export(graph, path)
    with pytest.raises(lacunet.OutputError, match="graphml"):
        lacunet.export(graph, tmp_path / "g.csv")
    assert "nodes=" in capture_error(lacunet.export, graph, path, hops=2)
    assert "no node 'z'" in capture_error(lacunet.export, graph, path, nodes="z")
    assert not list(tmp_path.iterdir())


def test_to_networkx_round_trips():
    network = nx.DiGraph([((0, 1), "b", {"weight": 2.0, "probability": 0.5})])
    network.add_node(7, age=3)
    assert nx.utils.graphs_equal(lacunet.read_graph(network).to_networkx(), network)
    graph = build_graph(3, [(0, 1)], features=[[1, 0], [0, 0], [0.5, 2]])
    assert (lacunet.read_graph(graph.to_networkx()).features != graph.features).nnz == 0


def test_values_that_were_parsed_as_missing_are_exported_as_given(tmp_path):
    (tmp_path / "nodes.csv").write_text("id,dose,age\na,3.10,4\nb,<0.5,n/a\nc,,6\nd,2,7\ne,5,9\n")
    lacunet.export(lacunet.read_graph([("a", "b")], nodes=tmp_path / "nodes.csv"), tmp_path / "out.graphml")
    network = nx.read_graphml(tmp_path / "out.graphml")
    assert nx.get_node_attributes(network, "dose") == {"a": "3.10", "b": "<0.5", "d": "2", "e": "5"}
    assert nx.get_node_attributes(network, "age") == {"a": 4, "c": 6, "d": 7, "e": 9}
