"""Reading node types, edge types, times and several inputs."""

from collections import Counter
from datetime import datetime
from types import SimpleNamespace

import networkx as nx
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from reading import capture_error, get_edge_values, write_file

from lacunet import read_graph
from lacunet.cli.main import lacunet as command
from lacunet.io.graph.node_lists import read_node_list, read_pairs

RATINGS = "userId,movieId,rating,timestamp\n1,1,4.5,30\n1,2,3,10\n2,1,5,20\n2,3,2,40\n"


@pytest.fixture
def write(tmp_path):
    return lambda content, name="edges.csv": write_file(tmp_path, content, name)


def get_types(graph):
    return dict(zip(graph.ids, graph.node_types, strict=True))


def get_column(graph, name):
    return {node: value for node, value in zip(graph.ids, graph.attributes[name], strict=True) if value is not None}


def test_colliding_sides_are_qualified(write):
    graph = read_graph(write(RATINGS), time="timestamp", weight="rating")
    assert sorted(graph.edge_table.rows()) == [
        ("user:1", "movie:1", 30, 4.5),
        ("user:1", "movie:2", 10, 3),
        ("user:2", "movie:1", 20, 5),
        ("user:2", "movie:3", 40, 2),
    ]
    assert all(node.startswith(f"{name}:") for node, name in get_types(graph).items())
    assert "Node types: movie (3), user (2)." in graph.summary()
    assert "times from 10 to 40" in graph.summary()
    assert read_graph(write(RATINGS), bipartite=False).ids.tolist() == ["1", "2", "3"]


@pytest.mark.parametrize(
    "header", ["user_id,friend_id", "employee_id,manager_id", "paper_id,cited_paper_id", "gene1,gene2", "u,v"]
)
def test_roles_share_an_id_space(write, header):
    graph = read_graph(write(f"{header}\n1,2\n2,3\n3,1\n"))
    assert graph.ids.tolist() == ["1", "2", "3"]
    assert graph.node_types is None


def test_open_id_spaces_are_refused(write):
    path = write("shop_id,depot_id\n1,2\n2,3\n")
    message = capture_error(read_graph, path)
    assert "bipartite=True" in message
    assert "bipartite=False" in message
    assert read_graph(path, bipartite=True).ids.tolist() == ["depot:2", "depot:3", "shop:1", "shop:2"]
    assert read_graph([("a", "b")], bipartite=True).ids.tolist() == ["left:a", "right:b"]


def test_disjoint_columns_are_sides_only_with_evidence():
    pairs = [(f"u{user}", f"i{item}") for user, item in np.random.default_rng(0).integers(30, size=(200, 2))]
    types = get_types(read_graph(pairs))
    assert types == {node: "left" if node[0] == "u" else "right" for pair in pairs for node in pair}
    assert read_graph([("hub", f"leaf{number}") for number in range(500)] * 2).node_types is None
    assert get_types(read_graph({"drug": ["aspirin"], "disease": ["pain"]})) == {"aspirin": "drug", "pain": "disease"}


@pytest.mark.parametrize(
    ("user_table", "user_name", "movie_table", "movie_name"),
    [
        ("userId,age\n1,30\n2,\n3,50\n", "a.csv", "movieId,price\n2,2.5\n", "b.csv"),
        ("id,age\n1,30\n2,\n3,50\n", "users.csv", "id,price\n2,2.5\n", "movies.csv"),
        ("id,age\nuser:1,30\nuser:2,\nuser:3,50\n", "users.csv", "id,price\nmovie:2,2.5\n", "b.csv"),
    ],
)
def test_node_tables_join_qualified_ids(write, user_table, user_name, movie_table, movie_name):
    graph = read_graph(write(RATINGS), nodes=[write(user_table, user_name), write(movie_table, movie_name)])
    assert get_column(graph, "age") == {"user:1": 30, "user:3": 50}
    assert get_column(graph, "price") == {"movie:2": 2.5}
    assert graph.column_scopes == {"age": {"user"}, "price": {"movie"}}
    assert "age (user only; 33.3% empty)" in graph.summary()


def test_one_table_may_list_both_id_spaces(write):
    nodes = write("id,kind,age\n1,User,30\n1,Movie,\n2,User,40\n", "nodes.csv")
    graph = read_graph(write(RATINGS), nodes=nodes, node_type="kind")
    assert get_column(graph, "age") == {"User:1": 30, "User:2": 40}
    assert graph.attributes.columns == ["age"]


def test_typed_tables_name_declared_sides(write):
    users = write("id,age\n1,30\n2,40\n", "a.csv")
    graph = read_graph([(1, 1), (1, 2), (2, 3)], nodes={"user": users}, bipartite=True)
    assert get_column(graph, "age") == {"user:1": 30, "user:2": 40}


def test_edge_columns_may_hold_the_node_types(write):
    text = "source,target,source_type,target_type\na,b,drug,gene\nb,c,gene,disease\n"
    assert get_types(read_graph(write(text))) == {"a": "drug", "b": "gene", "c": "disease"}
    assert "line 4: the node 'a' has the type 'gene'" in capture_error(read_graph, write(text + "a,c,gene,disease\n"))


def test_labels_lists_and_pairs_join_qualified_ids(write):
    graph = read_graph(write(RATINGS), labels=write("movieId,label\n1,drama\n3,comedy\n", "labels.csv"))
    assert graph.labels.to_list() == [["drama"], None, ["comedy"], None, None]
    assert read_node_list(write("userId\n2\n1\n", "list.csv"), graph, []) == ["user:2", "user:1"]
    assert graph.ids[read_pairs(write("source,target\n2,2\n", "pairs.csv"), graph)].tolist() == [["user:2", "movie:2"]]
    assert graph.ids[graph.rows([3])].tolist() == ["movie:3"]
    assert "movie:1 or user:1" in capture_error(graph.rows, [1])


def test_tables_of_different_nodes_share_columns_and_labels(write):
    tables = [write("id,size,group\na,1.5,p\n", "a.csv"), write("id,size,group\nb,2.5,q\n", "b.csv")]
    graph = read_graph([("a", "b")], nodes=tables, labels="group")
    assert graph.attributes.to_dict(as_series=False) == {"size": [1.5, 2.5]}
    assert graph.labels.to_list() == [["p"], ["q"]]


@pytest.mark.parametrize(
    ("edges", "nodes", "options", "expected"),
    [
        ("a,b\nb,c\n", "id,type\na,x\nb,y\na,z\n", {"node_type": "type"}, ["nodes.csv, line 4", "'a'", "'x'", "'z'"]),
        (RATINGS, "id,type\n1,user\n1,film\n", {"node_type": "type"}, ["nodes.csv, line 3", "'film' is unknown"]),
        (RATINGS, "id,age\n3,7\n1,30\n", {}, ["nodes.csv, line 3", "movie:1 or user:1"]),
        ("from,to,at\na,b,2024-01-05\nb,c,soon\nc,a,2024-01-06\n", None, {"time": "at"}, ["csv, line 3", "'soon'"]),
        ("from,to,at\na,b,1\nb,c,\n", None, {"time": "at"}, ["line 3", "time is empty"]),
        ("from,to,at\na,b,01/02/2024\n", None, {"time": "at"}, ["line 2", "day_first="]),
        ("from,to,kind\na,b,x\nb,c,\n", None, {"edge_type": "kind"}, ["line 3", "edge type"]),
        ("order_id,shop_id,depot_id\n1,2,3\n2,3,4\n", None, {}, ["source=", "target="]),
    ],
)
def test_bad_input_is_located(write, edges, nodes, options, expected):
    message = capture_error(read_graph, write(edges), nodes=nodes and write(nodes, "nodes.csv"), **options)
    assert all(part in message for part in expected), message


@pytest.mark.parametrize("header", ["head,relation,tail\n", "subject,predicate,object\n", "from,interaction,to\n", ""])
def test_triples_keep_each_relation(write, header):
    graph = read_graph(write(header + "a,binds,b\na,inhibits,b\nb,binds,c\nb,binds,a\n"))
    assert graph.edge_table.rows() == [("a", "b", "binds"), ("a", "b", "inhibits"), ("b", "c", "binds")]
    assert get_edge_values(graph) == {("a", "b"): 1, ("b", "c"): 1}


@pytest.mark.parametrize(
    "text",
    [
        "date,sender,recipient\n2024-03-01,ana,bo\n2024-03-02,bo,cy\n",
        "0,ana,bo\n1,bo,cy\n",
        "minutes,host,guest\n5,ana,bo\n7,bo,cy\n",
        "SUID,interaction,name\n1,pp,ana (pp) bo\n2,pp,bo (pp) cy\n",
    ],
)
def test_endpoints_need_not_come_first(write, text):
    assert get_edge_values(read_graph(write(text))) == {("ana", "bo"): 1, ("bo", "cy"): 1}


@pytest.mark.parametrize("directed", [False, True])
def test_records_match_the_rows_in_any_order(directed):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.integers(1, 5, (300, 5)), ["source", "target", "type", "time", "weight"], orient="row")
    expected = Counter()
    for source, target, *qualifiers, weight in rows.filter(pl.col("source") != pl.col("target")).rows():
        expected[(*((source, target) if directed else sorted((source, target))), *qualifiers)] += weight
    options = {"edge_type": "type", "time": "time", "merge": "sum", "directed": directed}
    graph = read_graph(rows, **options)
    assert graph.edge_table.equals(read_graph(rows.reverse(), **options).edge_table)
    actual = {
        (*((source, target) if directed else sorted((source, target))), int(name), time): weight
        for source, target, name, time, weight in graph.edge_table.rows()
    }
    assert actual == expected
    assert graph.adjacency.sum() == expected.total() * (1 if directed else 2)


@pytest.mark.parametrize(
    "text", ["2024-01-31 10:30:00", "2024-01-31T12:30:00+02:00", "2024-01-31T10:30:00Z", "31/01/2024 10:30"]
)
def test_repeated_events_keep_their_dates(text):
    graph = read_graph({"source": ["a", "a"], "target": ["b", "b"], "time": [text, text]}, time="time")
    assert graph.edge_table["time"].to_list() == [datetime.fromisoformat("2024-01-31 10:30")] * 2
    assert graph.n_edges == 1


def test_signs_are_edge_types():
    rows = {"source": ["a", "b"], "target": ["b", "c"], "weight": [2, -3]}
    assert read_graph(rows, signed=True).edge_table.rows() == [("a", "b", "positive", 2), ("b", "c", "negative", 3)]
    assert "signed=True" in capture_error(read_graph, rows)


def test_each_edge_file_is_a_type(write):
    paths = [write("source,target,score\na,b,0.5\nb,c,0.25\n", "ppi.csv"), write("from,to\na,b\nb,d\n", "genetic.csv")]
    graph = read_graph(paths, probability="score")
    assert graph.edge_table.rows() == [
        ("a", "b", "genetic", 1),
        ("a", "b", "ppi", 0.5),
        ("b", "c", "ppi", 0.25),
        ("b", "d", "genetic", 1),
    ]
    assert "ppi.csv: 3 nodes, of which 2 (67%)" in graph.summary()
    assert read_graph({"x": paths[0], "y": paths[1]}).edge_type_names == ("x", "y")


def test_a_conflict_names_its_own_file(write):
    paths = [write("a,b\nb,c\nc,a\n", "first.csv"), write("from,to,weight\na,b,1\nb,a,2\n", "second.csv")]
    assert "second.csv: the edge between 'a' and 'b' is listed both ways, with the weight 1 (line 2)" in capture_error(
        read_graph, paths
    )


@pytest.mark.parametrize("template", ["9606.{}", "ensembl:{}", "{}.7"])
def test_a_prefix_that_separates_networks_is_an_error(write, template):
    pairs = [("ENSP1", "ENSP2"), ("ENSP2", "ENSP3")]
    frames = [
        pl.DataFrame([[spelling.format(node) for node in pair] for pair in pairs], ["from", "to"], orient="row")
        for spelling in ("{}", template)
    ]
    assert f"'ENSP1' and {template.format('ENSP1')!r}" in capture_error(read_graph, frames)


def test_a_one_sided_file_joins_its_id_space(write):
    graph = read_graph([write(RATINGS, "rated.csv"), write("user_id,friend_id\n1,2\n2,3\n", "knows.csv")])
    assert get_edge_values(graph.select_edge_type("knows")) == {("user:1", "user:2"): 1, ("user:2", "user:3"): 1}


def test_neo4j_headers(write):
    cooks = write("cookId:ID(Cook),secret:IGNORE,skills:string[],:LABEL\n1,x,grill;bake,Chef\n2,y,bake,Aide\n", "a.csv")
    dishes = write(":ID(Dish){id-type:int},price:float,:LABEL\n1,9,Main\n", "b.csv")
    edges = write(":START_ID(Cook),:END_ID(Dish),:TYPE,weight:double\n1,1,MAKES,2\n2,1,TASTES,1\n")
    graph = read_graph(edges, nodes=[cooks, dishes])
    assert graph.edge_table.rows() == [("Cook:1", "Dish:1", "MAKES", 2), ("Cook:2", "Dish:1", "TASTES", 1)]
    assert graph.attributes.columns == ["skills:string[]", "price:float"]
    assert graph.labels.to_list() == [["Chef"], ["Aide"], ["Main"]]


def test_multigraph_keys_and_attributes_are_types():
    multigraph = nx.MultiDiGraph()
    multigraph.add_nodes_from([("a", {"kind": "drug"}), ("b", {"kind": "gene"})])
    multigraph.add_edges_from([("a", "b", "binds", {}), ("a", "b", "inhibits", {})])
    graph = read_graph(multigraph, node_type="kind")
    assert graph.edge_type_names == ("binds", "inhibits")
    assert get_types(graph) == {"a": "drug", "b": "gene"}


class FakeHeteroData(dict):
    node_types = ("user", "item")
    edge_types = (("user", "buys", "item"), ("item", "rev_buys", "user"))


def test_hetero_data():
    edge_index = np.array([[0, 1], [0, 0]])
    stores = {
        "user": SimpleNamespace(x=np.array([[1.0], [2.0]]), y=np.array([0, 1])),
        "item": SimpleNamespace(x=np.array([[3.0, 4.0]])),
        FakeHeteroData.edge_types[0]: SimpleNamespace(edge_index=edge_index, time=np.array([5, 6])),
        FakeHeteroData.edge_types[1]: SimpleNamespace(edge_index=edge_index[::-1]),
    }
    graph = read_graph(FakeHeteroData(stores))
    assert graph.edge_table.rows() == [("user:0", "item:0", "buys", 5), ("user:1", "item:0", "buys", 6)]
    assert graph.features.toarray().tolist() == [[1, 0, 0], [2, 0, 0], [0, 3, 4]]
    assert graph.labels.to_list() == [["0"], ["1"], None]
    assert graph.node_types.tolist() == ["user", "user", "item"]


def test_data_with_types():
    graph = read_graph(SimpleNamespace(edge_index=[[0, 1], [1, 2]], edge_type=[1, 0], node_type=[0, 0, 1]))
    assert graph.edge_table.rows() == [(0, 1, "1"), (1, 2, "0")]
    assert graph.node_types.tolist() == ["0", "0", "1"]


def test_the_command_takes_several_inputs(write):
    edges = [str(write(RATINGS, "rated.csv")), f"likes={write('userId,movieId\n1,3\n')}"]
    nodes = [
        "--nodes",
        f"user={write('id,age\n1,30\n', 'a.csv')}",
        "--nodes",
        f"movie={write('id,year\n1,1999\n', 'b.csv')}",
    ]
    result = CliRunner().invoke(command, ["inspect", *edges, *nodes])
    assert "Edge types: rated (4), likes (1)." in result.output
    assert "year (movie only" in result.output


def test_ambiguous_node_table_is_offered_the_side_with_its_ids(write):
    edges = write("source,target\n1,1\n2,1\n3,2\n4,2\n")
    message = capture_error(read_graph, edges, bipartite=True, nodes=write("id,x\n1,a\n2,b\n9,c\n", "n.csv"))
    assert "nodes={'right':" in message


def test_conflict_between_integer_ids_names_bipartite(write):
    assert "bipartite=True" in capture_error(read_graph, write("1\t2\t5\t880\n2\t1\t3\t881\n", "u.data"))


def test_summary_does_not_call_quantities_classes():
    graph = read_graph([(node, node + 1) for node in range(20)], labels={node: node * 1.5 for node in range(20)})
    assert "20 distinct numbers on 20 nodes" in graph.summary()


def test_table_keyed_by_an_endpoint_column_may_list_only_new_nodes(write):
    edges = write("userId,movieId\n500,1\n500,5\n")
    graph = read_graph(edges, nodes=write("movieId,genre\n150,drama\n", "new.csv"))
    assert dict(zip(graph.ids, graph.node_types, strict=True)) == {
        "1": "movie",
        "5": "movie",
        "150": "movie",
        "500": "user",
    }
    for misspelled in ("m1", "001"):
        assert "shares no id" in capture_error(
            read_graph, edges, nodes=write(f"movieId,genre\n{misspelled},drama\n", "new.csv")
        )
