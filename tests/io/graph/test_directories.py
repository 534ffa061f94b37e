"""Directories as inputs: Parquet parts with Hive columns, and OGB's raw files."""

import gzip

import pandas as pd
import polars as pl
import pytest
from reading import capture_error, get_edge_values

from lacunet import OutputError, read_graph
from lacunet.io.writers.overwrites import check_no_overwrite

EDGES = {"source": ["007", "a/b c", "7"], "target": ["x", "x", "y"], "weight": [2, 3, 2]}


def write_csv_files(root, files):
    for stem, text in files.items():
        path = root / "raw" / f"{stem}.csv.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(text.encode()))


@pytest.mark.parametrize("columns", [["source"], ["weight", "target"]])
def test_hive_columns_are_restored(tmp_path, columns):
    pd.DataFrame(EDGES).to_parquet(tmp_path / "pandas", partition_cols=columns)
    pl.DataFrame(EDGES).write_parquet(tmp_path / "polars", partition_by=columns)
    for directory in tmp_path.iterdir():
        (directory / "_SUCCESS").touch()
        graph = read_graph(directory, directed=True)
        assert get_edge_values(graph) == {("007", "x"): 2, ("a/b c", "x"): 3, ("7", "y"): 2}


def test_partitioned_node_table_keeps_integer_ids_and_nulls(tmp_path):
    pd.DataFrame({"source": [1, 2], "target": [2, 3]}).to_parquet(tmp_path / "edges", partition_cols=["source"])
    nodes = pd.DataFrame({"id": [3, 1, 2], "city": ["Oslo", None, "Rome"]})
    nodes.to_parquet(tmp_path / "nodes", partition_cols=["city"])
    graph = read_graph(tmp_path / "edges", nodes=tmp_path / "nodes")
    assert (graph.ids.tolist(), graph.attributes["city"].to_list()) == ([1, 2, 3], [None, "Rome", "Oslo"])


def test_unnamed_endpoint_in_a_partition_column_is_inferred_from_values_or_refused(tmp_path):
    frame = pd.DataFrame({"alpha": ["a", "b"], "beta": ["b", "c"], "gamma": ["x", "y"]})
    frame.to_parquet(tmp_path / "overlapping", partition_cols=["alpha"])
    assert set(get_edge_values(read_graph(tmp_path / "overlapping"))) == {("a", "b"), ("b", "c")}
    frame.assign(beta=["c", "d"]).to_parquet(tmp_path / "disjoint", partition_cols=["alpha"])
    assert "source=" in capture_error(read_graph, tmp_path / "disjoint")


def test_output_may_not_replace_a_part(tmp_path):
    pl.DataFrame(EDGES).write_parquet(tmp_path, partition_by=["weight", "target"])
    with pytest.raises(OutputError, match="one of the inputs"):
        check_no_overwrite([next(tmp_path.rglob("*.parquet"))], [tmp_path])


def test_other_directories_are_refused(tmp_path):
    (tmp_path / "edges.csv").write_text("a,b\n")
    assert "is a directory" in capture_error(read_graph, tmp_path)
    assert "is a directory" in capture_error(read_graph, [(0, 1)], features=tmp_path)


def test_reads_ogb(tmp_path):
    files = {
        "num-node-list": "3\n",
        "num-edge-list": "1\n",
        "edge": "2,0\n",
        "edge-feat": "0.5\n",
        "edge_weight": "4\n",
    }
    files |= {"node-feat": "1,0\n0,2.5\n3,3\n", "node-label": "1\nnan\n0\n", "node_year": "2001\n2002\n2003\n"}
    write_csv_files(tmp_path, files)
    graph = read_graph(tmp_path)
    assert (list(graph.ids), get_edge_values(graph)) == (["0", "1", "2"], {("0", "2"): 4})
    assert graph.features.toarray().tolist() == [[1, 0], [0, 2.5], [3, 3]]
    assert (graph.labels.to_list(), graph.attributes["year"].to_list()) == ([["1"], None, ["0"]], [2001, 2002, 2003])
    assert "edge-feat" in graph.summary()
    write_csv_files(tmp_path, {"edge": "0,1\n3,0\n"})
    assert "line 2: the node 3" in capture_error(read_graph, tmp_path / "raw")
    write_csv_files(tmp_path, {"num-node-list": "3\n4\n"})
    assert "2 graphs" in capture_error(read_graph, tmp_path)


def test_reads_heterogeneous_ogb(tmp_path):
    files = {
        "num-node-dict": "author,paper\n1,2\n",
        "triplet-type-list": "author,writes,paper\npaper,cites,paper\n",
        "relations/author___writes___paper/edge": "0,0\n",
        "relations/paper___cites___paper/edge": "1,0\n",
        "node-feat/paper/node-feat": "1\n2\n",
        "node-label/paper/node-label": "5\n6\n",
    }
    write_csv_files(tmp_path, files)
    graph = read_graph(tmp_path)
    assert sorted(graph.edge_table.rows()) == [("author:0", "paper:0", "writes"), ("paper:1", "paper:0", "cites")]
    assert graph.node_types.tolist() == ["author", "paper", "paper"]
    assert (graph.features.toarray().tolist(), graph.labels.to_list()) == ([[0], [1], [2]], [None, ["5"], ["6"]])
