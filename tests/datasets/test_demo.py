"""The generated demo graph."""

import polars as pl

from lacunet import read_graph
from lacunet.datasets.demo import DEMO_FILES, write_demo_files


def test_demo_has_isolated_nodes_uncertain_edges_and_missing_values(tmp_path):
    write_demo_files(tmp_path)
    graph = read_graph(tmp_path / "edges.csv", nodes=tmp_path / "people.csv", labels=tmp_path / "labels.csv")
    assert graph.ids[:2].tolist() == ["p001", "p002"]
    assert (graph.degrees == 0).any()
    assert graph.probabilities.data.min() < 0.2
    assert 0 < graph.labels.null_count() < len(graph) / 2
    people = pl.read_csv(tmp_path / "people.csv")
    assert all(people[name].null_count() for name in ("age", "dorm", "interests"))
    assert people["name"].n_unique() == len(people)


def test_demo_is_deterministic(tmp_path):
    write_demo_files(tmp_path)
    first = [(tmp_path / name).read_bytes() for name in DEMO_FILES]
    write_demo_files(tmp_path)
    assert first == [(tmp_path / name).read_bytes() for name in DEMO_FILES]
