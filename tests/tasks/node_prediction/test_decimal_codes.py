"""Labels that look like decimal numbers, but would change or merge as numbers."""

import pytest

import lacunet


@pytest.mark.parametrize("codes", [("1.1", "1.10", "2.0"), ("038.9", "250.0", "401.9")])
def test_decimal_codes_are_predicted_as_classes(codes):
    graph = lacunet.read_graph([(u, v) for u in range(30) for v in range(u) if u % 3 == v % 3])
    result = lacunet.predict(graph, {node: codes[node % 3] for node in range(24)})
    assert result["prediction"].to_list() == [codes[node % 3] for node in result["id"]]
