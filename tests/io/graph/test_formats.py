"""Graph files and objects, written by their own libraries where those are installed."""

from types import SimpleNamespace

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse as sp
from public_data import DATA_DIRECTORY, needs_data
from reading import capture_error, get_edge_values, write_file

from lacunet import Graph, TooLargeError, read_graph

ROWS = {"source": ["a", "b"], "target": ["b", "c"], "weight": [0.5, 2.0]}
EDGES = {("a", "b"): 0.5, ("b", "c"): 2}


@pytest.fixture
def network():
    graph = nx.Graph()
    graph.add_nodes_from([("c", {"depth": 1.5}), ("a", {"depth": 12, "kind": "pond"}), "b", "lone"])
    graph.add_weighted_edges_from(zip(*ROWS.values(), strict=True))
    return graph


@pytest.mark.parametrize(
    "make_frame",
    [
        dict,
        pl.DataFrame,
        pl.LazyFrame,
        pa.table,
        pd.DataFrame,
        lambda rows: pd.DataFrame(rows, dtype=object),
        lambda rows: pd.DataFrame(rows).astype({"source": "category"}).set_index(["source", "target"]),
        lambda rows: pd.DataFrame(rows).convert_dtypes(dtype_backend="pyarrow"),
        lambda rows: pd.DataFrame(rows).to_numpy(),
        lambda rows: pl.DataFrame(rows).to_dicts(),
        lambda rows: pl.DataFrame(rows).rows(),
    ],
)
def test_reads_frames(make_frame):
    assert get_edge_values(Graph.from_frames(make_frame(ROWS))) == EDGES


@pytest.mark.parametrize("name", ["e.parquet", "e.arrow", "e.xlsx", "parquet without an extension"])
def test_reads_binary_tables(tmp_path, name):
    frame = pl.DataFrame(ROWS)
    {"e.arrow": frame.write_ipc, "e.xlsx": frame.write_excel}.get(name, frame.write_parquet)(tmp_path / name)
    assert get_edge_values(read_graph(tmp_path / name)) == EDGES


def test_one_workbook_holds_edges_and_nodes(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        pd.DataFrame({"id": [7, "007"], "day": pd.to_datetime(["2020-01-31", None])}).to_excel(book, sheet_name="Nodes")
        edges = pd.DataFrame({"source": [7, 8], "target": [8, 9], "weight": [1e-12, "x"]})
        edges.to_excel(book, sheet_name="Edges", startrow=2, index=False)
    assert "line 5" in capture_error(read_graph, path)
    graph = read_graph(path, nodes=path, weight="none")
    assert list(graph.ids) == ["007", "7", "8", "9"]
    assert graph.attributes["day"].cast(pl.String).to_list() == [None, "2020-01-31", None, None]


def test_object_ids_round_trip(tmp_path):
    assert read_graph(pd.DataFrame({"u": [10, 9], "v": [9, 200]})).ids.tolist() == [9, 10, 200]
    ids = [1, "1", (0, 1), 2.5, frozenset("a"), 2**70]
    graph = Graph.from_networkx(nx.path_graph(ids))
    assert sorted(map(repr, graph.ids)) == sorted(map(repr, ids))
    assert graph.n_edges == 5
    joined = read_graph([(7, 10)], nodes=write_file(tmp_path, "id,age\n10,31\n8,40\n"))
    assert (joined.ids.tolist(), joined.attributes["age"].to_list()) == ([7, 8, 10], [None, 40, 31])
    assert "row 2" in capture_error(read_graph, pd.DataFrame({"source": [1, None], "target": [2, 3]}))


def test_reads_networkx_igraph_and_graphml(tmp_path, network):
    other = igraph.Graph.from_networkx(network, vertex_attr_hashable="name")
    network.nodes["a"]["depth"] = 12.0
    nx.write_graphml(network, tmp_path / "g.graphml.gz")
    nx.write_graphml(network, tmp_path / "g.xml")
    files = map(read_graph, tmp_path.iterdir())
    for graph in (Graph.from_networkx(network), Graph.from_igraph(other), *files):
        assert (list(graph.ids), get_edge_values(graph), graph.directed) == (["a", "b", "c", "lone"], EDGES, False)
        assert graph.attributes["depth"].to_list() == [12, None, 1.5, None]
        assert graph.attributes["kind"].to_list() == ["pond", None, None, None]


def test_reads_pandas_adjacency_matrix(network):
    graph = read_graph(nx.to_pandas_adjacency(network, sorted(network)))
    assert (list(graph.ids), get_edge_values(graph)) == (["a", "b", "c", "lone"], EDGES)


def test_reads_networkx_direction_parallel_edges_and_vectors():
    network = nx.MultiDiGraph([(0, 1, {"weight": 2}), (0, 1, {}), (1, 0, {})])
    nx.set_node_attributes(network, {0: np.array([0.5, 1.0])}, "x")
    graph = read_graph(network)
    assert get_edge_values(graph) == {(0, 1): 3, (1, 0): 1}
    assert graph.features.toarray().tolist() == [[0.5, 1], [0, 0]]
    assert get_edge_values(read_graph(network, directed=False, merge="max")) == {(0, 1): 3}
    assert read_graph(nx.empty_graph(3)).adjacency.shape == (3, 3)


@pytest.mark.parametrize("writer", [nx.write_edgelist, nx.write_weighted_edgelist])
def test_reads_networkx_edge_lists(tmp_path, network, writer):
    writer(network, tmp_path / "g.edgelist")
    assert get_edge_values(read_graph(tmp_path / "g.edgelist")) == EDGES


def test_reads_adjacency_lists(tmp_path, network):
    nx.write_adjlist(network, tmp_path / "g.adjlist")
    write_file(tmp_path, "b pp a c\nlone\n", "g.sif")
    by_extension = list(map(read_graph, tmp_path.iterdir()))
    for graph in (*by_extension, read_graph(write_file(tmp_path, "b,a,c\nlone"), format="adjlist")):
        assert (list(graph.ids), get_edge_values(graph)) == (["a", "b", "c", "lone"], dict.fromkeys(EDGES, 1))


def test_graphml_applies_directions_and_defaults_and_rejects_entities(tmp_path):
    text = """<graphml><key id="w" for="edge" attr.name="weight"><default>4</default></key>
        <graph edgedefault="directed"><edge source="a" target="b"/><edge source="b" target="c" directed="false"/>
        </graph></graphml>"""
    assert get_edge_values(read_graph(write_file(tmp_path, text, "g.graphml"))) == {
        ("a", "b"): 4,
        ("b", "c"): 4,
        ("c", "b"): 4,
    }
    assert "entities" in capture_error(
        read_graph, write_file(tmp_path, '<!DOCTYPE g [<!ENTITY a "b">]>' + text, "g.graphml")
    )
    assert "line 3" in capture_error(read_graph, write_file(tmp_path, text[:-4], "g.graphml"))


def test_matrices_keep_their_order_and_their_isolated_nodes(tmp_path):
    matrix = sp.coo_array(([1.5, 1.5, 2, 2], ([0, 10, 2, 3], [10, 0, 3, 2])), shape=(12, 12)).tocsr()
    scipy.io.mmwrite(tmp_path / "m.mtx", matrix, symmetry="symmetric")
    scipy.io.mmwrite(tmp_path / "general.mtx", matrix, symmetry="general")
    scipy.io.savemat(tmp_path / "m.mat", {"network": matrix})
    np.savetxt(tmp_path / "m.txt", matrix.toarray())
    pd.DataFrame(matrix.toarray(), range(1, 13), range(1, 13)).to_csv(tmp_path / "m.csv")
    for path in tmp_path.iterdir():
        graph = read_graph(path)
        assert (list(graph.ids), graph.directed) == ([str(number) for number in range(1, 13)], False), path
        assert (graph.adjacency != matrix).nnz == 0
    sp.save_npz(tmp_path / "m.npz", matrix)
    arrays = {name: getattr(matrix, name) for name in ("data", "indices", "indptr")}
    np.savez(tmp_path / "pecanpy.npz", IDs=list("zyxwvutsrqpo"), **arrays)
    assert get_edge_values(read_graph(tmp_path / "pecanpy.npz")) == {("z", "p"): 1.5, ("x", "w"): 2}
    for source in (matrix, sp.lil_matrix(matrix), matrix.toarray(), tmp_path / "m.npz"):
        assert (read_graph(source).adjacency != matrix).nnz == 0


def test_from_scipy_applies_ids_direction_and_probabilities():
    matrix = sp.csr_array([[0, 0.5], [0, 0]])
    graph = Graph.from_scipy(matrix, ids=["z", "a"], probabilities=True)
    assert (graph.directed, get_edge_values(graph), get_edge_values(graph, "probabilities")) == (
        True,
        {("z", "a"): 1},
        {("z", "a"): 0.5},
    )
    assert not Graph.from_scipy(matrix, directed=False).directed
    assert "1 distinct" in capture_error(Graph.from_scipy, matrix, ids="aa")
    assert "negative" in capture_error(Graph.from_scipy, -matrix)


def test_bipartite_sides_stay_distinct(tmp_path):
    konect = read_graph(write_file(tmp_path, "% bip unweighted\n% 2 2 1\n1 1 \n2\t1\n", "out.films"))
    assert get_edge_values(konect) == {("left:1", "right:1"): 1, ("left:2", "right:1"): 1}
    market = read_graph(write_file(tmp_path, "%%MatrixMarket matrix coordinate pattern general\n2 1 2\n1 1\n2 1\n"))
    assert get_edge_values(market) == {("row:1", "column:1"): 1, ("row:2", "column:1"): 1}
    assert (read_graph(sp.csr_array([[1, 0, 1], [0, 1, 0]])).n_edges, market.directed) == (3, False)


@pytest.mark.parametrize(
    ("body", "fragment"),
    [("3 3 2\n1 2 1\n", "declares 2 entries"), ("3 3 2\n1 2 1\n4 1 1\n", "line 4"), ("3 3 1\n1 2 x", "line 3")],
)
def test_rejects_corrupt_matrix_market(tmp_path, body, fragment):
    assert fragment in capture_error(
        read_graph, write_file(tmp_path, f"%%MatrixMarket matrix coordinate real general\n{body}")
    )


def test_rejects_declared_size_above_limit(tmp_path):
    with pytest.raises(TooLargeError, match="limit"):
        read_graph(write_file(tmp_path, f"%%MatrixMarket matrix coordinate real general\n{10**12} {10**12} 0\n"))


def test_reads_matlab_attributes_and_labels(tmp_path):
    variables = {"Network": sp.csc_array(1 - np.eye(3)), "Attributes": np.eye(3)[:, :2], "Label": [[2], [1], [2]]}
    scipy.io.savemat(tmp_path / "g.mat", variables)
    graph = read_graph(tmp_path / "g.mat")
    assert graph.features.toarray().tolist() == [[1, 0], [0, 1], [0, 0]]
    assert graph.labels.to_list() == [["2"], ["1"], ["2"]]


def test_reads_edge_index():
    edge_index = np.array([[0, 1, 1, 2], [1, 0, 2, 1]])
    data = SimpleNamespace(edge_index=edge_index, x=np.eye(4), y=np.array([0, 1, 1, 0]), edge_weight=[2, 2, 3, 3])
    graph = read_graph(data)
    assert (list(graph.ids), get_edge_values(graph)) == ([0, 1, 2, 3], {(0, 1): 2, (1, 2): 3})
    assert (graph.features.shape, graph.labels[1].to_list()) == ((4, 4), ["1"])
    assert get_edge_values(read_graph(edge_index)) == {(0, 1): 1, (1, 2): 1}
    assert Graph.from_edge_index(edge_index, n_nodes=5, probabilities=[0.5] * 4).probabilities.shape == (5, 5)
    assert "only 2 nodes" in capture_error(Graph.from_edge_index, edge_index, n_nodes=2)


@pytest.mark.parametrize(
    ("text", "directed"),
    [
        ("# Directed graph: a.txt\n# Nodes: 2 Edges: 1\n# FromNodeId\tToNodeId\n2\t1\n", True),
        ("# Undirected graph: a.txt\n# FromNodeId\tToNodeId\n2\t1\n", False),
        ("% asym posweighted\n2 1 1 1500000000\n", True),
        ("% sym unweighted\n2 1\n", False),
        ("Source,Target,Type,Id,Label,Weight\n2,1,Directed,0,,1.0\n", True),
        ("Source,Target,Type,Id,Label,Weight\n2,1,Undirected,0,,1.0\n", False),
        (":TYPE,:END_ID(Town),since:int,:START_ID(Town)\nFEEDS,1,1998,2\n", False),
        ("#BioGRID ID\tScore\tOfficial Symbol Interactor A\tOfficial Symbol Interactor B\n501\t-\t2\t1\n", False),
    ],
)
def test_direction_is_as_declared_unless_overridden(tmp_path, text, directed):
    path = write_file(tmp_path, text)
    assert read_graph(path).directed == directed
    assert get_edge_values(read_graph(path, directed=True)) == {("2", "1"): 1}
    assert get_edge_values(read_graph(path, directed=False)) == {("1", "2"): 1}


def test_reads_string_downloads_and_exports(tmp_path):
    links = "protein1 protein2 experimental textmining combined_score\n9.A 9.B 600 300 708\n9.B 9.A 600 300 708\n"
    path = write_file(tmp_path, links + "9.B 9.C 0 450 450\n9.C 9.B 0 450 450\n")
    info = write_file(
        tmp_path, "#string_protein_id\tpreferred_name\tannotation\n9.A\tTP53\t5' \"end\n9.Z\tZ\tx\n", "info.txt"
    )
    graph = read_graph(path, names=info)
    assert get_edge_values(graph, "probabilities") == {("9.A", "9.B"): 0.708, ("9.B", "9.C"): 0.45}
    assert (list(graph.names), graph.weighted, graph.attributes) == (["TP53", None, None], False, None)
    assert get_edge_values(read_graph(path, channels="experiments"), "probabilities") == {("9.A", "9.B"): 0.6}
    assert read_graph(path, min_probability=0.7).n_edges == 1
    assert "It has experimental, textmining" in capture_error(read_graph, path, channels=["fusion"])
    export = write_file(tmp_path, "#node1\tnode2\tnode1_string_id\tcombined_score\nTP53\tMDM2\t9.A\t0.999\n")
    assert get_edge_values(read_graph(export), "probabilities") == {("MDM2", "TP53"): 0.999}


@needs_data
def test_all_channels_reproduce_string_combined_score():
    path = DATA_DIRECTORY / "string" / "4932.protein.physical.links.detailed.v12.0.txt.gz"
    expected = read_graph(path)
    actual = read_graph(path, channels="experimental,database,textmining")
    assert expected.n_edges == actual.n_edges == 176_303
    assert abs(expected.probabilities - actual.probabilities).max() < 0.0016
