"""`Graph.to_pyg`, against PyTorch Geometric where it is installed, and otherwise against a stand-in."""

from collections import defaultdict
from dataclasses import replace
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from fixtures import build_graph, build_typed_graph

from lacunet.tasks.export import pyg_data


class FakeHeteroData(defaultdict):
    def __init__(self):
        super().__init__(SimpleNamespace)

    @property
    def edge_types(self):
        return [key for key in self if isinstance(key, tuple)]

    def validate(self):
        return True


@pytest.fixture(autouse=True)
def install_stand_in(monkeypatch):
    if find_spec("torch_geometric") is None:
        stand_ins = {
            "torch": SimpleNamespace(from_numpy=np.asarray),
            "Data": SimpleNamespace,
            "HeteroData": FakeHeteroData,
        }
        for name, value in stand_ins.items():
            monkeypatch.setitem(vars(pyg_data), name, value)


def test_untyped_graph_has_both_directions_features_and_classes():
    graph = build_graph(
        3, [(0, 2)], weights=[2], probabilities=[0.5], features=[[1], [0], [3]], table={"c": list("aab")}
    )
    data = replace(graph, labels=pl.Series([["10"], None, ["9"]])).to_pyg()
    assert (data.num_nodes, data.ids, data.edge_index.tolist()) == (3, [0, 1, 2], [[0, 2], [2, 0]])
    assert (data.edge_weight.tolist(), data.edge_probability.tolist()) == ([2, 2], [0.5, 0.5])
    assert data.x[:, 0].tolist() == [1, 0, 3]
    assert data.x[0, 1:].tolist() == data.x[1, 1:].tolist() != data.x[2, 1:].tolist()
    assert (data.classes, data.y.tolist()) == (["9", "10"], [1, -1, 0])
    multilabel = replace(graph, labels=pl.Series([["a", "b"], None, ["b"]])).to_pyg()
    assert multilabel.y.tolist() == [[1, 1], [-1, -1], [0, 1]]


@pytest.mark.parametrize("directed", [False, True])
def test_typed_graph_is_numbered_within_each_type(directed):
    types = {"node_types": ["user", "film", "user"], "edge_types": ["rates", "knows"]}
    data = build_typed_graph(3, [(2, 1), (0, 2)], times=[1_700_000_001, 5], directed=directed, **types).to_pyg()
    expected = {("user", "rates", "film"): [[1], [0]], ("user", "knows", "user"): [[0], [1]]}
    if not directed:
        expected |= {("film", "rev_rates", "user"): [[0], [1]], ("user", "knows", "user"): [[0, 1], [1, 0]]}
    assert data.validate()
    assert {triple: data[triple].edge_index.tolist() for triple in data.edge_types} == expected
    assert (data["user"].ids, data["user", "rates", "film"].edge_time.tolist()) == ([0, 2], [1_700_000_001])
