"""Edges and pairs in multigraphs, 2 × N arrays and pandas Series."""

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from reading import capture_error, get_edge_values

from lacunet import read_graph
from lacunet.io.graph.node_lists import read_pairs

PAIRS = [(0, 4), (1, 5), (2, 6), (3, 7)]
EDGE_INDEX = np.array(PAIRS).T


class FakeTensor:
    def __init__(self, array):
        self.array = array

    def detach(self):
        return self

    def cpu(self):
        return self.array


@pytest.mark.parametrize("make_graph", [nx.MultiGraph, nx.MultiDiGraph, igraph.Graph])
def test_parallel_edge_weights_are_summed(make_graph):
    network = make_graph([(0, 1)] * 3 + [(1, 2)])
    assert get_edge_values(read_graph(network)) == {(0, 1): 3, (1, 2): 1}
    assert get_edge_values(read_graph(network, weight="none")) == {(0, 1): 1, (1, 2): 1}


def test_merges_parallel_edges_in_both_directions():
    edges = [(0, 1), (1, 0), (1, 0), (0, 1), (0, 1)]
    assert (
        get_edge_values(read_graph(nx.MultiGraph(edges)))
        == get_edge_values(read_graph(igraph.Graph(edges)))
        == {(0, 1): 5}
    )
    network = nx.MultiDiGraph(edges)
    assert get_edge_values(read_graph(network)) == {(0, 1): 3, (1, 0): 2}
    assert get_edge_values(read_graph(network, directed=False)) == {(0, 1): network.to_undirected().number_of_edges()}
    assert get_edge_values(read_graph(network, directed=False, merge="sum")) == {(0, 1): 5}


def test_parallel_probabilities_are_not_counted_twice():
    graph = read_graph(nx.MultiGraph([(0, 1, {"probability": 0.5})] * 2), merge="sum")
    assert (graph.adjacency.max(), graph.probabilities.max()) == (1, 0.75)


@pytest.mark.parametrize(
    "source",
    [
        EDGE_INDEX,
        EDGE_INDEX.astype(float),
        EDGE_INDEX.astype(str),
        EDGE_INDEX.astype(object),
        EDGE_INDEX.tolist(),
        tuple(EDGE_INDEX),
        EDGE_INDEX.T,
        FakeTensor(EDGE_INDEX),
        FakeTensor(EDGE_INDEX.T),
        pd.Series(1, pd.MultiIndex.from_tuples(PAIRS)),
    ],
)
def test_reads_every_pair_layout(source):
    assert read_pairs(source, read_graph(nx.path_graph(8))).tolist() == list(map(list, PAIRS))
    assert {(int(first), int(second)) for first, second in get_edge_values(read_graph(source))} == set(PAIRS)


def test_disambiguates_two_rows_of_up_to_three_columns():
    graph = read_graph(nx.path_graph(8))
    assert read_pairs(EDGE_INDEX[:, :3], graph).tolist() == [[0, 4], [1, 5], [2, 6]]
    assert read_pairs(np.array([[0, 4], [1, 5]]), graph).tolist() == [[0, 4], [1, 5]]
    assert read_pairs(EDGE_INDEX[:, :1], graph).tolist() == [[0, 4]]
    assert set(get_edge_values(read_graph(np.array([list("abc"), list("xyz")])))) == {
        ("a", "x"),
        ("b", "y"),
        ("c", "z"),
    }
    for rows in ([[0, 1, 5], [1, 2, 3]], np.array([[0.0, 1, 5], [1, 2, 3]])):
        assert get_edge_values(read_graph(rows)) == {(0, 1): 5, (1, 2): 3}


@pytest.mark.parametrize("level_names", [[None, None], ["u", "v"], ["gene", "gene"], ["u", None]])
@pytest.mark.parametrize("name", [None, "count"])
def test_series_with_two_index_levels_is_weighted_edges(level_names, name):
    expected = {("a", "b"): 0.5, ("b", "c"): 0.25}
    series = pd.Series(expected, name=name).rename_axis(level_names)
    assert get_edge_values(read_graph(series)) == expected
    assert read_graph(series.rename("probability")).probabilities.max() == 0.5


def test_validates_other_multiindex_series():
    grid = nx.grid_2d_graph(1, 2)
    assert read_graph(grid, labels=pd.Series({(0, 0): "x", (0, 1): "y"})).labels.to_list() == [["x"], ["y"]]
    assert "not node ids" in capture_error(lambda: read_graph(PAIRS, nodes=pd.Series({(0, "age"): 30})))
    assert "3 index levels" in capture_error(read_graph, pd.Series({(0, 1, 2): 1.0}))
