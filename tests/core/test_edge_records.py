from datetime import datetime

import numpy as np
import pytest
from fixtures import build_typed_graph

from lacunet import InputError

EDGES = [(0, 1), (1, 0), (1, 2), (3, 2)]
TYPES = ["binds", "inhibits", "binds", "inhibits"]


def test_merged_edge_has_the_probability_and_expected_weight_of_independent_records():
    graph = build_typed_graph(4, EDGES, edge_types=TYPES, weights=[2, 4, 1, 3], probabilities=[0.5, 0.2, 1, 0.1])
    assert graph.n_edges == 3
    assert graph.probabilities[0, 1] == graph.probabilities[1, 0] == pytest.approx(0.6)
    assert graph.adjacency[0, 1] * graph.probabilities[0, 1] == pytest.approx(2 * 0.5 + 4 * 0.2)
    assert (graph.probabilities[1, 2], graph.adjacency[2, 3]) == (1, pytest.approx(3))


@pytest.mark.parametrize("directed", [False, True])
def test_select_edges_carries_types_and_times(directed):
    graph = build_typed_graph(4, EDGES, edge_types=TYPES, times=[1, 2, 3, 4], weights=[2, 4, 1, 3], directed=directed)
    table = graph.select_edges(graph.adjacency.data > 1).edge_table
    assert table.columns == ["source", "target", "type", "time", "weight"]
    assert table.rows() == [(0, 1, "binds", 1, 2), (1, 0, "inhibits", 2, 4), (3, 2, "inhibits", 4, 3)]


def test_select_edge_type_merges_the_remaining_records():
    graph = build_typed_graph(4, EDGES, edge_types=TYPES, weights=[2, 4, 1, 3])
    expected = np.zeros((4, 4))
    expected[[0, 1, 1, 2], [1, 0, 2, 1]] = [2, 2, 1, 1]
    np.testing.assert_array_equal(graph.select_edge_type("binds").adjacency.toarray(), expected)
    with pytest.raises(InputError, match=r"no edge type 'bind'.*Did you mean 'binds'"):
        graph.select_edge_type("bind")


def test_edge_table_returns_dates_as_dates():
    graph = build_typed_graph(2, [(0, 1)], times=[86400.5], are_dates=True)
    assert graph.edge_table["time"].to_list() == [datetime(1970, 1, 2, 0, 0, 0, 500_000)]
