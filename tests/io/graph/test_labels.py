"""Labels keep their values, from every type of source."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.io
from reading import write_file

from lacunet import read_graph

EDGE_INDEX = np.array([[0, 1, 2], [1, 2, 3]])


def get_labels(graph):
    return [labels and ";".join(labels) for labels in graph.labels.to_list()]


@pytest.mark.parametrize("expected", [["1.0", "2.0", "1.1", "1.10"], ["Peanut", "None", "007", "7"]])
def test_text_labels_keep_their_spelling(tmp_path, expected):
    path = write_file(tmp_path, "id,label\n" + "".join(f"{node},{label}\n" for node, label in enumerate(expected)))
    for labels in (path, dict(enumerate(expected)), pd.Series(expected), np.array(list(enumerate(expected)))):
        assert get_labels(read_graph(EDGE_INDEX, labels=labels)) == expected
    assert get_labels(read_graph(EDGE_INDEX, nodes=path, labels="label")) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1.0, 2.0, 2.0, 1.0], ["1.0", "2.0", "2.0", "1.0"]),
        ([1.0, 2.5, np.nan, 1.0], ["1.0", "2.5", None, "1.0"]),
        ([1000001, 1000002, np.nan, 0], ["1000001", "1000002", None, "0"]),
    ],
)
def test_float_labels_keep_their_values(values, expected):
    for labels in (dict(enumerate(values)), pd.Series(values), np.array(list(enumerate(values)))):
        assert get_labels(read_graph(EDGE_INDEX, labels=labels)) == expected


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ([1000001.0, 1000002, 1000003, np.nan], ["1000001", "1000002", "1000003", None]),
        ([0.1234567, 0.1234568, -1, 2], ["0.1234567", "0.1234568", "-1", "2"]),
        ([2**60, 2**60 + 1, 0, 0], [str(2**60), str(2**60 + 1), "0", "0"]),
        ([[1, 0], [1, 1], [0, 0], [np.nan, np.nan]], ["1", "1;2", None, None]),
    ],
)
def test_reads_matlab_labels(tmp_path, classes, expected):
    scipy.io.savemat(tmp_path / "g.mat", {"network": 1 - np.eye(4), "label": np.array(classes)})
    assert get_labels(read_graph(tmp_path / "g.mat")) == expected


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([[0], [1], [-1], [2]], ["0", "1", None, "2"]),
        ([0, 1, -100, -1], ["0", "1", None, None]),
        ([[0.0], [1.0], [np.nan], [-1.0]], ["0", "1", None, None]),
        ([1, -1, 1, -1], ["1", "-1", "1", "-1"]),
        ([[1, 0, 1], [0, 1, 0], [0, 0, 0], [-1, -1, -1]], ["0;2", "1", None, None]),
    ],
)
def test_reads_pyg_labels(y, expected):
    assert get_labels(read_graph(SimpleNamespace(edge_index=EDGE_INDEX, y=np.array(y)))) == expected


def test_ignores_pyg_targets_that_are_not_node_classes():
    assert read_graph(SimpleNamespace(edge_index=EDGE_INDEX, y=np.array([3]))).labels is None
    graph = read_graph(SimpleNamespace(edge_index=EDGE_INDEX, y=np.full((4, 2), 0.5)))
    assert graph.labels is None
    assert "y of shape (4, 2) is unused" in " ".join(graph.notes)
