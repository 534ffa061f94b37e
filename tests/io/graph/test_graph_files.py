"""Graph file formats, mostly as the real NetworkX and igraph write them."""

import json

import igraph
import networkx as nx
import pytest
from reading import capture_error, get_edge_values, write_file

from lacunet import read_graph

EDGES = {("Aña B", "bo"): 2.5, ("bo", "cy"): 1e-05, ("cy", "007"): 4}
NODES = ["Aña B", "bo", "cy", "007", "lone"]
NETWORKX_WRITERS = {
    "graphml": nx.write_graphml,
    "gml": nx.write_gml,
    "gexf": nx.write_gexf,
    "net": nx.write_pajek,
    "json": lambda network, path: path.write_text(json.dumps(nx.node_link_data(network))),
    "links.json": lambda network, path: path.write_text(json.dumps(nx.node_link_data(network, edges="links"))),
    "cyjs": lambda network, path: path.write_text(json.dumps(nx.cytoscape_data(network))),
}


def get_named_edges(graph):
    """Return the weights by display name or id, with both directions of an undirected edge."""
    names = graph.ids if graph.names is None else graph.names
    matrix = graph.adjacency.tocoo()
    return {(names[row], names[column]): value for row, column, value in zip(*matrix.coords, matrix.data, strict=True)}


def get_expected_edges(directed):
    return EDGES if directed else EDGES | {pair[::-1]: weight for pair, weight in EDGES.items()}


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("suffix", NETWORKX_WRITERS)
def test_reads_networkx_files_with_and_without_extension(tmp_path, suffix, directed):
    network = nx.DiGraph() if directed else nx.Graph()
    network.add_nodes_from(NODES)
    network.add_weighted_edges_from((*pair, weight) for pair, weight in EDGES.items())
    if suffix != "net":
        nx.set_node_attributes(network, {"bo": 1.5, "cy": 12.0}, "depth")
    path = tmp_path / f"g.{suffix}"
    NETWORKX_WRITERS[suffix](network, path)
    for graph in (read_graph(path), read_graph(path.copy(tmp_path / "download"))):
        assert (set(graph.ids), graph.directed, graph.names) == (set(NODES), directed, None)
        assert get_named_edges(graph) == get_expected_edges(directed)
        if suffix != "net":
            assert graph.attributes.columns == ["depth"]
            assert graph.attributes["depth"][graph.rows(["bo", "cy", "lone"])].to_list() == [1.5, 12, None]


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("file_format", ["graphml", "gml", "pajek"])
def test_reads_igraph_files_with_names_and_parallel_edges(tmp_path, file_format, directed):
    network = igraph.Graph(5, [(0, 1), (0, 1), (1, 2), (2, 3)], directed)
    network.es["weight"] = [2, 0.5, 1e-05, 4]
    network.vs["name"] = NODES
    network.write(str(tmp_path / "g"), file_format)
    graph = read_graph(tmp_path / "g")
    assert (len(graph), graph.directed) == (5, directed)
    assert get_named_edges(graph) == get_expected_edges(directed)


def test_graphml_joins_keys_of_one_name_and_trusts_the_enclosing_element(tmp_path):
    network = nx.Graph([("a", "b", {"weight": 4}), ("b", "c", {"weight": 2.5})])
    nx.set_node_attributes(network, {"a": 1, "b": 0.5}, "size")
    text = "\n".join(nx.generate_graphml(network))
    for content in (text, text.replace('for="edge"', 'for="node"')):
        graph = read_graph(write_file(tmp_path, content, "g.graphml"))
        assert get_edge_values(graph) == {("a", "b"): 4, ("b", "c"): 2.5}
        assert graph.attributes.to_dict(as_series=False) == {"size": [1, 0.5, None]}


def test_graphml_reads_yed_labels_and_nested_directions(tmp_path):
    text = """<graphml xmlns:y="http://www.yworks.com/xml/graphml"><key id="d" for="node" yfiles.type="nodegraphics"/>
        <graph edgedefault="undirected">
          <node id="a"><data key="d"><y:ShapeNode><y:Geometry x="1"/><y:NodeLabel>Ana</y:NodeLabel></y:ShapeNode></data>
            <graph edgedefault="directed"><node id="b"/><node id="c"/><edge source="b" target="c"/></graph>
          </node><edge source="a" target="b"/></graph></graphml>"""
    graph = read_graph(write_file(tmp_path, text, "g.graphml"))
    assert set(get_edge_values(graph)) == {("a", "b"), ("b", "a"), ("b", "c")}
    assert (graph.names.tolist(), graph.attributes) == (["Ana", None, None], None)


def test_gexf_has_names_defaults_kinds_and_no_layout(tmp_path):
    text = """<gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz" version="1.3"><graph>
        <attributes class="node"><attribute id="0" title="legs" type="integer"><default>4</default></attribute>
        </attributes><nodes>
        <node id="1" label="Hen"><attvalues><attvalue for="0" value="2"/></attvalues><viz:size value="3"/></node>
        <node id="2" label="Fox"><viz:position x="1" y="2" z="0"/></node></nodes>
        <edges><edge id="0" source="1" target="2" kind="fears"/>
        <edge id="1" source="1" target="2" kind="feeds"/></edges>
        </graph></gexf>"""
    graph = read_graph(write_file(tmp_path, text, "g.gexf"))
    assert (graph.names.tolist(), graph.edge_type_names) == (["Hen", "Fox"], ("fears", "feeds"))
    assert graph.attributes.drop("label").to_dict(as_series=False) == {"legs": [2, 4]}
    assert "entities" in capture_error(
        read_graph, write_file(tmp_path, '<!DOCTYPE g [<!ENTITY a "b">]>' + text, "g.gexf")
    )


def test_gml_with_repeated_labels_keeps_its_ids(tmp_path):
    nodes = "".join(f'node [ id {i} label "{label}" graphics [ x {i} ] ]' for i, label in enumerate("aabc"))
    graph = read_graph(write_file(tmp_path, f'Creator "x"\ngraph [ {nodes} edge [ source 0 target 1 ] ]', "g.txt"))
    assert (list(graph.ids), list(graph.names)) == (list("0123"), list("aabc"))
    assert graph.attributes.columns == ["label"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("*Edgeslist\n1 2 3", {("1", "2"): 1, ("1", "3"): 1}),
        ("*Arcs\n1 2 3 c Blue\n*Edges 1\n2 3 c Red", {("1", "2"): 3, ("2", "3"): 1, ("3", "2"): 1}),
        ("*Arcs\n*Edges\n1 2", {("1", "2"): 1}),
        ("*Matrix\n0 2 0\n0 0 0\n1 0 0", {("1", "2"): 2, ("3", "1"): 1}),
    ],
)
def test_reads_pajek_sections(tmp_path, body, expected):
    graph = read_graph(write_file(tmp_path, f"% comment\r\n*Vertices 3\r\n{body}", "g.net"))
    assert (len(graph), get_edge_values(graph)) == (3, expected)


def test_pajek_modes_and_relations_are_types(tmp_path):
    text = '*Vertices 3 1\n1 "u"\n2 "v"\n3 "w"\n*Edges :1 "likes"\n1 2\n*Edges :2 "owns"\n1 2\n1 3\n'
    graph = read_graph(write_file(tmp_path, text, "g.net"))
    assert graph.node_types.tolist() == ["left", "right", "right"]
    assert sorted(graph.edge_table.rows()) == [("u", "v", "likes"), ("u", "v", "owns"), ("u", "w", "owns")]


@pytest.mark.parametrize(
    "document",
    [
        {"nodes": [{"id": "a"}, {"id": "b"}], "links": [{"source": 0, "target": 1}]},
        {"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": "a", "target": "b"}]},
        {"nodes": ["a", "b"], "edges": [{"from": "a", "to": "b"}]},
        {"edges": [["a", "b"]]},
        [{"data": {"id": "a"}, "position": {"x": 1}}, {"data": {"id": "e", "source": "a", "target": "b"}}],
        {
            "elements": {
                "nodes": [{"data": {"id": "7", "SUID": 7, "name": "a"}}, {"data": {"id": "8", "SUID": 8, "name": "b"}}],
                "edges": [{"data": {"source": "7", "target": "8"}}],
            }
        },
        [{"source": "a", "target": "b"}],
        {"source": ["a"], "target": ["b"]},
        [["a", "b"]],
    ],
)
def test_reads_json_layouts(tmp_path, document):
    graph = read_graph(write_file(tmp_path, json.dumps(document, indent=1), "g.json"))
    assert (list(graph.ids), get_edge_values(graph), graph.attributes) == (["a", "b"], {("a", "b"): 1}, None)


def test_reads_json_lines_as_edges_and_as_nodes(tmp_path):
    edges = (
        '{"source": 7, "target": "007", "weight": 2}\n\n{"target": 18446744073709551621, "source": "7", "weight": 0.5}'
    )
    nodes = write_file(tmp_path, '{"id": 7, "age": 30, "tags": ["x"]}\n{"id": "007"}\n', "nodes.jsonl")
    graph = read_graph(write_file(tmp_path, edges, "edges.jsonl"), nodes=nodes)
    assert get_named_edges(graph).items() >= {("7", "007"): 2, ("7", "18446744073709551621"): 0.5}.items()
    assert graph.attributes[graph.rows(["7", "007"])].rows() == [(30, ["x"]), (None, None)]
    assert len(read_graph(write_file(tmp_path, edges.partition("\n")[0], "edges.jsonl"))) == 2


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ({"b": [2, 0, 2], "a": [1], "c": []}, [[0, 1, 0], [1, 0, 1], [0, 0, 0]]),
        ({"b": [0.5, 2], "a": [1, 3]}, [[1, 3], [0.5, 2]]),
        ({"b": [0, 1, 1], "a": [1, 0, 0]}, [[1, 0, 0], [0, 1, 1]]),
    ],
)
def test_json_features_are_joined_by_id(tmp_path, features, expected):
    path = write_file(tmp_path, json.dumps(features), "features.json")
    graph = read_graph([("a", "b")], nodes={"id": ["a", "b"], "age": [1, 2]}, features=path)
    assert graph.features.toarray().tolist() == expected


def test_reads_ntriples_without_literals(tmp_path):
    text = '#c\n<x:a> <x:eats> _:b .\n<x:a> <x:name> "A \\"b\\" ."@en .\n_:b <x:is> <x:c#d> <x:graph> . # quad\n'
    graph = read_graph(write_file(tmp_path, text, "g.txt"))
    assert sorted(graph.edge_table.rows()) == [("_:b", "x:c#d", "x:is"), ("x:a", "_:b", "x:eats")]
    assert "1 statement" in graph.summary()


def test_reads_double_colons_but_not_within_ids(tmp_path):
    ratings = write_file(tmp_path, "1::2::4::978300760\n2::1::5::978300761\n", "ratings.dat")
    assert "bipartite=True" in capture_error(read_graph, ratings)
    assert get_edge_values(read_graph(ratings, bipartite=True)) == {("left:1", "right:2"): 4, ("left:2", "right:1"): 5}
    films = write_file(tmp_path, "1::Léon, le: film::Drama|Crime\n2::Up (2009)::Drama\n".encode("cp1252"), "movies.dat")
    assert read_graph([("1", "2")], nodes=films).attributes.to_series().to_list() == ["Léon, le: film", "Up (2009)"]
    for separator in "\t, ":
        path = write_file(tmp_path, f"Gene::1{separator}Gene::7\nGene::7{separator}Gene::9\n")
        assert list(read_graph(path, header=False).ids) == ["Gene::1", "Gene::7", "Gene::9"]


@pytest.mark.parametrize(
    ("name", "content", "parts"),
    [
        ("g.net", "*Vertices 2\n*Edges\n1 2\n1 3\n", ["line 4", "'3'"]),
        ("g.net", "*Vertices 2\n*Edges\n\n1 2 -4\n", ["line 4", "-4"]),
        ("g.gml", "graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", ["GML", "target 2"]),
        (
            "g.jsonl",
            '{"source": 1, "target": 2, "weight": 1}\n\n{"source": 1, "target": 3, "weight": "x"}',
            ["line 3", "x"],
        ),
        ("g.jsonl", '{"source": 1, "target": 2}\n{"source": 1,\n', ["JSON", "line"]),
        ("g.json", '{"a": ["b"], "b": ["a"]}', ["layout", "a, b"]),
        ("g.json", '{"nodes": [], "links": [{"u": 1}]}', ["edge 1", "source"]),
        ("g.json", '[{"numberVerification": []}]', ["CX"]),
        ("g.nt", "<a> <b> <c> .\n<a> <b>\n", ["line 2"]),
        ("g.txt", "// made by hand\ndigraph G {\na -> b\n}", ["DOT"]),
        ("g.txt", "dl n=2\ndata:\n0 1\n1 0\n", ["UCINET"]),
        ("g.txt", "nodedef>name VARCHAR,label VARCHAR\na,b\n", ["GDF"]),
        ("g.txt", "@prefix x: <x:> .\nx:a x:b x:c .\n", ["Turtle"]),
        ("g.txt", "c comment\np edge 2 1\ne 1 2\n", ["DIMACS"]),
        ("g.txt", "1 Ana\n2 Bo\n#\n1 2\n", ["Trivial"]),
        ("g.xml", '<?xml version="1.0"?>\n<graph label="x"></graph>', ["XGMML"]),
    ],
)
def test_invalid_or_unsupported_file_error_names_the_cause(tmp_path, name, content, parts):
    message = capture_error(read_graph, write_file(tmp_path, content, name))
    assert all(part in message for part in [name, *parts]), message


def test_unsupported_library_output_is_refused_without_its_extension(tmp_path):
    network = igraph.Graph.Famous("petersen")
    writers = {
        "LGL": lambda path: network.write_lgl(path, None, None),
        "DOT": network.write_dot,
        "LEDA": lambda path: network.write_leda(path, None, None),
        "graph6": lambda path: nx.write_graph6(nx.petersen_graph(), path),
        "multiline": lambda path: nx.write_multiline_adjlist(nx.petersen_graph(), path),
    }
    for name, write in writers.items():
        write(str(tmp_path / "g"))
        assert name in capture_error(read_graph, tmp_path / "g")
    assert read_graph(write_file(tmp_path, "# first\n1 2\n# second\n2 3\n")).n_edges == 2
    assert read_graph(write_file(tmp_path, "1 2\n", "g.lgl"), format="edgelist").n_edges == 1


def test_gexf_with_mixed_directions_and_parallel_edges_without_ids(tmp_path):
    text = """<gexf xmlns="http://www.gexf.net/1.2draft"><graph>
        <nodes><node id="a"/><node id="b"/><node id="c"/></nodes>
        <edges><edge source="b" target="a" type="directed" weight="2"/><edge source="b" target="a" type="directed"/>
        <edge source="b" target="c" type="mutual"/></edges></graph></gexf>"""
    graph = read_graph(write_file(tmp_path, text, "g.gexf"))
    assert get_edge_values(graph) == {("b", "a"): 3, ("b", "c"): 1, ("c", "b"): 1}


@pytest.mark.parametrize("suffix", NETWORKX_WRITERS)
def test_reads_networkx_multigraphs(tmp_path, suffix):
    network = nx.MultiGraph([("a", "b", {"weight": 2}), ("a", "b", {"weight": 0.5}), ("b", "c", {"weight": 1})])
    NETWORKX_WRITERS[suffix](network, tmp_path / "g")
    assert get_edge_values(read_graph(tmp_path / "g")) == {("a", "b"): 2.5, ("b", "c"): 1}
