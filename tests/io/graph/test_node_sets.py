import pandas as pd
import pytest
from reading import capture_error, write_file

import lacunet
from lacunet.io.graph.node_sets import read_node_sets

GRAPH = lacunet.read_graph([("a", "b"), ("c", "d")])
TWO_SETS = {"x": ["a", "b"], "y": ["b", "d"]}
GAF_ROW = "SGD\tS0\t{}\t{}\t{}\tPMID:1\tIDA\t\tC\tname\tsynonym\tgene\n"


def read_sets(source, role, diagnostics=None):
    sets = read_node_sets(source, GRAPH, role, [] if diagnostics is None else diagnostics)
    return {name: GRAPH.ids[row > 0].tolist() for name, row in zip(sets.names, sets.members.toarray(), strict=True)}


@pytest.mark.parametrize("role", ["positive", "annotation"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("sets.csv", "id,set\na,x\nb,x\nb,y\nd,y\nd,y\n"),
        ("sets.csv", "Set;Gene\r\nx;a\r\nx;b\r\ny;b\r\ny;d\r\n"),
        ("sets.tsv", "a\tx\nb\tx\nb\ty\nd\ty\n"),
        ("sets.gmt", "x\tan example\ta\tb\t\ny\t\tb\td\n"),
        (
            "sets.gaf",
            "!gaf-version: 2.2\n"
            + "".join(GAF_ROW.format(node, "part_of", term) for node, term in ("ax", "bx", "by", "dy"))
            + GAF_ROW.format("c", "NOT|part_of", "x"),
        ),
    ],
)
def test_files_of_sets(tmp_path, name, text, role):
    assert read_sets(write_file(tmp_path, text, name), role) == TWO_SETS


@pytest.mark.parametrize(
    "source",
    [
        TWO_SETS,
        {"a": "x", "b": ["x", "y"], "d": "y"},
        {"id": list("abbd"), "term": list("xxyy")},
        pd.DataFrame({"gene": list("abbd"), "pathway": list("xxyy"), "evidence": "IDA"}),
        list(zip("abbd", "xxyy", strict=True)),
    ],
)
def test_objects_of_sets(source):
    assert read_sets(source, "annotation") == TWO_SETS


@pytest.mark.parametrize("text", ["a\nc\n", "gene\nc\na\n", "id,fold change\na,2.5\nc,2.5\n", "a\t2.5\nc\t2.5\n"])
def test_list_without_set_column_is_one_set(tmp_path, text):
    assert read_sets(write_file(tmp_path, text, "genes.txt"), "positive") == {"positives": ["a", "c"]}


def test_unknown_ids_and_empty_sets_are_reported():
    diagnostics = []
    assert read_sets({"x": ["a", "q"], "y": ["r"]}, "positive", diagnostics) == {"x": ["a"]}
    unknown, empty = diagnostics
    assert "'q', 'r'" in unknown
    assert (empty.code, empty.fields["sets"]) == ("empty_sets", "y")


def test_inexact_names_are_matched_and_reported():
    diagnostics = []
    assert read_sets(["A", "c"], "positive", diagnostics) == {"positives": ["a", "c"]}
    assert "A as a" in diagnostics[0]


def test_annotation_value_may_list_several_terms(tmp_path):
    diagnostics = []
    path = write_file(tmp_path, "id\tterm\na\tx\nb\tx; y;\nc\t\nd\ty\n", "terms.tsv")
    assert read_sets(path, "annotation", diagnostics) == TWO_SETS
    assert "left out 1 row with no value in the column 'term'" in diagnostics[0]
    assert read_sets(pd.DataFrame({"id": list("abd"), "term": [["x"], ["x", "y"], ["y"]]}), "annotation") == TWO_SETS
    assert read_sets(write_file(tmp_path, "x|1\tabout\ta\n", "terms.gmt"), "annotation") == {"x|1": ["a"]}


def test_unusable_tables_are_refused():
    assert "shares no id" in capture_error(read_sets, ["q", "r"], "positive")
    assert "named 'term'" in capture_error(read_sets, {"id": ["a"], "one": ["x"], "two": ["y"]}, "annotation")
