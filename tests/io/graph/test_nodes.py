"""Node tables, features, labels, names and pairs."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from reading import capture_error, write_file

from lacunet import read_graph
from lacunet.core.columns import ColumnType
from lacunet.io.graph.labels import read_labels
from lacunet.io.graph.node_lists import read_pairs

PATH_EDGES = [("p1", "p2"), ("p2", "p3")]
GRAPH = read_graph(PATH_EDGES, names={"p1": "Ann"})
JANUARY_31 = date(2024, 1, 31)
MARCH_4 = date(1999, 3, 4)


def read_column(tmp_path, texts, **options):
    rows = "".join(f"p{number}\t{text}\n" for number, text in enumerate(texts, 1))
    graph = read_graph(PATH_EDGES, nodes=write_file(tmp_path, f"id\tx\n{rows}"), **options)
    return graph.attributes["x"].gather(graph.rows(f"p{number + 1}" for number in range(len(texts)))), graph.summary()


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["31", "", "0", "NA", "n/a", "#N/A", "NULL", "-", "?"], [31, None, 0, *[None] * 6]),
        (["12.0", "7.0", "nan"], [12, 7, None]),
        (["1,5", "1.234,5", "-2"], [1.5, 1234.5, -2.0]),
        (["$1,234.50", "(3.5)", "−2", "4-", "50%", "inf"], [1234.5, -3.5, -2.0, -4.0, 0.5, None]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["02139", "10001"], ["02139", "10001"]),
        (["1", "2", "X"], ["1", "2", "X"]),
        (["TRUE", "no", ""], [True, False, None]),
        (["F", "F"], ["F", "F"]),
        (["EU", "NA", ""], ["EU", "NA", None]),
        (["EMEA", "NA", "APAC"], ["EMEA", "NA", "APAC"]),
        (["MALE", "NA", "FEMALE"], ["MALE", None, "FEMALE"]),
        (["++", "-", "+"], ["++", "-", "+"]),
        (["cat", "None", ""], ["cat", "None", None]),
        (["038.9", "401.9"], ["038.9", "401.9"]),
        (["<0.5", "1.5", "2.5"], [None, 1.5, 2.5]),
        (["mild", "none", "NA", "None"], ["mild", "none", None, None]),
        (["Some", "None", "Many"], ["Some", "None", "Many"]),
        (["Cat", "None", "", "Dog"], ["Cat", "None", None, "Dog"]),
        (["Oslo", "None", "Bern"], ["Oslo", None, "Bern"]),
        (["2024-01-31", "1999/3/4"], [JANUARY_31, MARCH_4]),
        (["31/01/2024", "04/03/1999"], [JANUARY_31, MARCH_4]),
        (["2024-01-31", "45322", "1999-03-04"], [JANUARY_31, JANUARY_31, MARCH_4]),
        (["1/31/24", "3/4/99"], [JANUARY_31, MARCH_4]),
        (["31.01.2024", "4.3.1999"], [JANUARY_31, MARCH_4]),
        (["31 Jan 2024", "March 4, 1999"], [JANUARY_31, MARCH_4]),
        (
            ["2024-01-31T13:30:00+01:00", "3/4/1999 1:05 PM"],
            [datetime(2024, 1, 31, 12, 30), datetime(1999, 4, 3, 13, 5)],
        ),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
    ],
)
def test_infers_value_types(tmp_path, texts, expected):
    column, _ = read_column(tmp_path, texts)
    assert list(map(repr, column)) == list(map(repr, expected))


def test_inferences_are_reported_and_overridable(tmp_path):
    assert "day_first=False" in read_column(tmp_path, ["03/04/1999"])[1]
    assert read_column(tmp_path, ["03/04/1999"], day_first=False)[0][0] == MARCH_4
    assert "decimal=" in read_column(tmp_path, ["1,234"])[1]
    column, summary = read_column(tmp_path, ["1.5"] * 20 + ["about 2"])
    assert (column.dtype, column.null_count(), "'about 2' in line 22" in summary) == (pl.Float64, 1, True)
    assert "line 3: 'about 2'" in capture_error(read_column, tmp_path, ["1.5", "about 2"], numeric="x")
    assert read_column(tmp_path, ["1.10", "1.1"], categorical=["x"])[0].to_list() == ["1.10", "1.1"]


@pytest.mark.parametrize(
    "text",
    [
        "id,age\np3,3\np9,9\np1,1\n",
        "age;Node\r\n3;p3\r\n9;p9\r\n1;p1\r\n",
        "person,age\np3,3\np9,9\np1,1\np3,3\n",
        "age,person\n3,p3\n9,p9\n1,p1\n",
        "Staff list\n\n,Numbers\nperson,age\np3,3\np9,9\np1,1\nTotal,13\n",
        "Staff,\nperson,age\np3,3\np9,9\np1,1\n",
        ",age\np3,3\np9,9\np1,1\n",
        '"age"\n"p3" 3\n"p9" 9\n"p1" 1\n',
        "p9 9\np3 3\np1 1\n",
        "age:int,code:ID(Person)\n3,p3\n9,p9\n1,p1\n",
    ],
)
def test_tables_are_joined_by_id(tmp_path, text):
    graph = read_graph(PATH_EDGES, nodes=write_file(tmp_path, text))
    assert list(graph.ids) == ["p1", "p2", "p3", "p9"]
    assert graph.attributes.rows() == [(1,), (None,), (3,), (9,)]


@pytest.mark.parametrize(
    "nodes",
    [
        pd.DataFrame({"age": [3, 1]}, index=["p3", "p1"]),
        pd.DataFrame({"who": ["p3", "p1"], "age": [3, 1]}, index=[7, 5]),
        pd.DataFrame({"who": ["p3", "p1", "p2"], "age": [3, 1, np.nan]}).set_index("who"),
        pd.Series([3, 1], index=["p3", "p1"], name="age"),
        {"p3": {"age": 3}, "p1": {"age": 1}},
        {"age": [3, 1], "id": ["p3", "p1"]},
    ],
)
def test_frames_are_joined_by_id(nodes):
    assert read_graph(PATH_EDGES, nodes=nodes).attributes.to_dict(as_series=False) == {"age": [1, None, 3]}


def test_range_index_is_default_id_column():
    graph = read_graph([(0, 1), (1, 2)], nodes=pd.DataFrame({"age": [1, 40, 40]}))
    assert graph.attributes["age"].to_list() == [1, 40, 40]


def test_converts_nested_mixed_and_temporal_columns():
    nodes = pd.DataFrame({"id": ["p1", "p2"], "tags": [["a", "b"], None], "mixed": [1, "x"], "^.*$": [1.5, 2]})
    nodes["when"] = pd.to_datetime(["2024-01-31 12:00", None]).tz_localize("Europe/Paris")
    nodes["day"] = [JANUARY_31, None]
    nodes["duration"] = pd.to_timedelta([0, 0], "s")
    row = read_graph(PATH_EDGES, nodes=nodes).attributes.row(0)
    assert row == (["a", "b"], "1", 1.5, datetime(2024, 1, 31, 11), JANUARY_31, 0)


@pytest.mark.parametrize(
    ("text", "options", "fragments"),
    [
        ("id,age\n1,31\n2,40\n", {}, ["nodes.csv", "'1', '2'", "'p1'", "node_id="]),
        ("id,age\np1,31\np2,40\np1,32\n", {}, ["line 4", "'p1'", "line 2", "31 and 32"]),
        ("id,age\np1,31\n,40\n", {}, ["line 3", "no node"]),
        ("id,age\np1,31\n", {"ignore": "agee"}, ["Did you mean 'age'"]),
        ("id,age\np1,31\n", {"labels": "agee"}, ["Did you mean 'age'"]),
        ("id,age\np1,31\n", {"labels": "id"}, ["holds the ids"]),
        ("id,age\np1,31\n", {"numeric": "age", "text": "age"}, ["Choose one"]),
        ("id\np1\np2\n", {"features": np.eye(3)}, ["3 rows", "2 nodes"]),
        ("id\np1\np2\n", {"features": [[0], [np.inf]]}, ["row 2", "NaN"]),
    ],
)
def test_rejects_invalid_node_tables(tmp_path, text, options, fragments):
    message = capture_error(read_graph, PATH_EDGES, nodes=write_file(tmp_path, text, "nodes.csv"), **options)
    assert all(fragment in message for fragment in fragments), message


def test_applies_declared_types_and_ignored_columns():
    nodes = {"id": ["p1"], "A": [1], "b": [2], "c": [3], "d, e": [4]}
    graph = read_graph(PATH_EDGES, nodes=nodes, categorical="a,b", numeric=4, ignore=["d, e"])
    assert graph.column_types == {"A": ColumnType.CATEGORY, "b": ColumnType.CATEGORY, "c": ColumnType.NUMBER}


def test_features_align_with_node_table_rows(tmp_path):
    matrix = np.array([[3, np.nan], [0, 0], [1, 2]])
    np.save(tmp_path / "f.npy", matrix)
    sp.save_npz(tmp_path / "f.npz", sp.csc_array(matrix))
    for source in (*tmp_path.iterdir(), matrix, pd.DataFrame(matrix)):
        features = read_graph(PATH_EDGES, nodes={"id": ["p3", "p9", "p1"]}, features=source).features
        np.testing.assert_array_equal(features.toarray(), [[1, 2], [0, 0], [3, np.nan], [0, 0]])
        assert (features.dtype, features.indices.dtype, features.nnz) == (np.float32, np.int32, 4)


def test_features_without_table_require_index_ids():
    graph = read_graph([("0", "10")], features=np.arange(1, 12))
    assert graph.features[graph.rows(["10", "2"])].toarray().tolist() == [[11], [3]]
    assert "nodes=" in capture_error(read_graph, PATH_EDGES, features=np.eye(3))


def test_rejects_pickled_arrays(tmp_path):
    np.save(tmp_path / "f.npy", np.array([{}, {}, {}]))
    assert "allow_pickle" in capture_error(read_graph, sp.eye_array(3), features=tmp_path / "f.npy")


def test_labels_are_never_attributes(tmp_path):
    content = read_graph(
        PATH_EDGES, nodes=write_file(tmp_path, "p2\t0\t1\tBotany\np1\t1\t1\tGeology\n", "cora.content")
    )
    assert (content.attributes, content.labels.to_list()) == (None, [["Geology"], ["Botany"], None])
    assert content.features.toarray().tolist() == [[1, 1], [0, 1], [0, 0]]
    nodes = write_file(tmp_path, "id,age,Year\np1,31,2008.0\np2,40,\n", "nodes.csv")
    for labels in ("year", 3, write_file(tmp_path, "id,year\np1,2008.0\n", "years.csv")):
        graph = read_graph(PATH_EDGES, nodes=nodes, labels=labels)
        assert (graph.attributes.columns, graph.labels.to_list()) == (["age"], [["2008.0"], None, None])
    same_file = read_graph(PATH_EDGES, nodes=(path := write_file(tmp_path, "p1,a\np2,b\n")), labels=path)
    assert same_file.attributes is None


@pytest.mark.parametrize(
    "source",
    [
        "id,label\np1,b\np1,a\np3,c\np2,NA\nstranger,d\n",
        "Label\tnote\tNode\nb;a\tx\tp1\nc\ty\tp3\n",
        "p1 b a\np3 c\n",
        "p3 c\np2\nAnn a b\n",
        {"p1": ["a", "b"], "p3": "c"},
        pd.Series(["a|b", "c", None], ["p1", "p3", "p2"]),
    ],
)
def test_reads_labels_from_each_source(tmp_path, source):
    source = write_file(tmp_path, source) if isinstance(source, str) else source
    assert read_labels(source, GRAPH).to_list() == [["a", "b"], None, ["c"]]


def test_reports_labels_of_unknown_nodes():
    notes = []
    read_labels({"p1": 1, "p8": 2}, GRAPH, notes=notes)
    assert "1 row for unknown nodes ('p8')" in notes[0]
    assert "shares no id" in capture_error(read_labels, {"q": 1}, GRAPH)


def test_pairs_keep_their_order_and_may_use_names(tmp_path):
    for header in ("", "source,target\n", "this,that\n"):
        assert read_pairs(write_file(tmp_path, f"{header}p3,Ann\np2,p2\np3,p1\n"), GRAPH).tolist() == [
            [2, 0],
            [1, 1],
            [2, 0],
        ]
    assert "line 1: there is no node 'p7'" in capture_error(read_pairs, write_file(tmp_path, "p7,p8\np1,p2\n"), GRAPH)
    assert read_pairs(write_file(tmp_path, "2,1\n"), read_graph([(1, 2)])).tolist() == [[1, 0]]


def test_categorical_dtype_stays_categorical():
    nodes = pl.DataFrame({"id": ["a", "b", "c"], "room": pl.Series(["1", "2", "1"], dtype=pl.Categorical)})
    graph = read_graph([("a", "b")], nodes=nodes)
    assert graph.attributes["room"].to_list() == ["1", "2", "1"]
