import pytest
from fixtures import build_graph

from lacunet import Graph, InputError
from lacunet.core.lookup import to_object_array


def test_lookup_matches_id_text_and_display_name():
    ids = to_object_array([7, "007", (1, 2), "x"])
    names = to_object_array(["x", "twin", "twin", "TP53"])
    graph = Graph(ids, build_graph(4, []).adjacency, names=names)
    assert graph.find([7, "7", "007", (1, 2), "x", "TP53", "none"]).tolist() == [0, 0, 1, 2, 3, 3, -1]
    assert graph.find(["TP53"], by_name=False).tolist() == [-1]
    with pytest.raises(InputError, match="Did you mean 'TP53'"):
        graph.rows(["tp53"])
    with pytest.raises(InputError, match="belongs to several"):
        graph.rows(["twin"])
