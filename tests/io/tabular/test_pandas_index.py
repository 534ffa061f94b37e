"""Node ids in the index that pandas stores with a Parquet or Arrow table."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reading import capture_error, get_edge_values

from lacunet import read_graph, read_vectors

INDEXES = [
    pd.RangeIndex(100, 106, name="id"),
    pd.RangeIndex(110, 98, -2, name="gene"),
    pd.RangeIndex(100, 106),
    pd.RangeIndex(6),
    pd.Index([5, 30, 7, 9, 200, 1]),
    pd.Index([5, 30, 7, 9, 200, 1], name="gene"),
    pd.Index(list("abcdef"), name="gene"),
]


@pytest.fixture(params=["parquet", "feather", "arrows"])
def write_frame(request, tmp_path):
    def write_table(frame, stem="table"):
        path = tmp_path / f"{stem}.{request.param}"
        if request.param == "arrows":
            table = pa.Table.from_pandas(frame)
            with pa.ipc.new_stream(path, table.schema) as writer:
                writer.write(table)
        else:
            getattr(frame, f"to_{request.param}")(path)
        return path

    return write_table


def make_path_edges(ids):
    return list(pairwise(ids))


@pytest.mark.parametrize("index", INDEXES)
def test_index_contains_the_ids_of_nodes_and_labels(write_frame, index):
    nodes = write_frame(pd.DataFrame({"size": np.arange(6) + 0.5, "city": list("xxyyzz")}, index), "nodes")
    labels = write_frame(pd.DataFrame({"label": [0, 0, 1, 1, 2, 2]}, index), "labels")
    graph = read_graph(make_path_edges(index.tolist()), nodes=nodes, labels=labels)
    rows = graph.rows(index)
    assert (len(graph), graph.attributes.columns) == (6, ["size", "city"])
    assert graph.attributes["size"].gather(rows).to_list() == [0.5, 1.5, 2.5, 3.5, 4.5, 5.5]
    assert graph.labels.gather(rows).to_list() == [[label] for label in "001122"]


@pytest.mark.parametrize("index", INDEXES)
def test_index_contains_the_ids_of_vectors(write_frame, index):
    expected = np.random.default_rng(0).normal(size=(6, 3)).astype(np.float32)
    embedding = read_vectors(write_frame(pd.DataFrame(expected, index).add_prefix("v")))
    assert np.array_equal(embedding.vectors[embedding.rows(index)], expected)


@pytest.mark.parametrize("name", ["id", "user"])
@pytest.mark.parametrize("index", [pd.RangeIndex(4), pd.Index([0, 3, 2, 1])])
def test_row_numbers_do_not_replace_an_id_column(write_frame, name, index):
    nodes = write_frame(pd.DataFrame({name: [3, 7, 8, 9], "age": [30, 70, 80, 90]}, index))
    graph = read_graph(make_path_edges(range(4)), nodes=nodes)
    assert graph.attributes.to_dict(as_series=False) == {"age": [None, None, None, 30, 70, 80, 90]}


def test_row_numbers_do_not_replace_the_ids_of_repeated_label_rows(write_frame):
    labels = write_frame(pd.DataFrame({"paper": [5] * 3, "label": list("abc")}))
    assert read_graph(make_path_edges(range(6)), labels=labels).labels.to_list() == [*[None] * 5, ["a", "b", "c"]]


def test_row_numbers_do_not_mask_mismatched_ids(write_frame):
    nodes = write_frame(pd.DataFrame({"user": ["n0", "n1"], "age": [30, 40]}))
    assert "shares no id" in capture_error(read_graph, [(0, 1)], nodes=nodes)


def test_index_of_an_edge_table(write_frame):
    edges = pd.DataFrame({"source": [4, 5, 6], "target": [7, 7, 9], "weight": [1.0, 2.0, 3.0]})
    renamed = edges.set_axis(["u", "v", "weight"], axis=1)
    for frame in (edges.set_index("source"), renamed.set_index(["u", "v"]), renamed.rename_axis("row")):
        assert get_edge_values(read_graph(write_frame(frame))) == {(4, 7): 1, (5, 7): 2, (6, 9): 3}


def test_arrow_table_in_memory_and_stale_metadata(tmp_path):
    table = pa.Table.from_pandas(pd.DataFrame({"user": [8, 7], "age": [30, 40]}, pd.RangeIndex(5, 7, name="id")))
    assert read_graph([(5, 6)], nodes=table).attributes["age"].to_list() == [30, 40]
    pq.write_table(table.slice(1), tmp_path / "sliced.parquet")
    assert read_graph([(7, 8)], nodes=tmp_path / "sliced.parquet").attributes["age"].to_list() == [40, None]
