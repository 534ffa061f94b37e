"""The subgraph that represents a large graph in tuning."""

import numpy as np

import lacunet
from lacunet.preprocessing.attribute_encoder import AttributeEncoder
from lacunet.propagation.partitioned_graph import PartitionedGraph


def test_subgraph_of_a_sparse_graph_is_not_its_dense_core():
    rng = np.random.default_rng(0)
    edges = np.vstack([rng.integers(20_000, size=(60_000, 2)), rng.integers(1000, size=(10_000, 2))])
    graph = lacunet.read_graph(edges)
    subgraph, _ = PartitionedGraph.from_graph(graph, AttributeEncoder().transform(graph)).sample_subgraph(2000, 0)
    endpoint_degree, expected = (np.average(item.degrees, weights=item.degrees) for item in (subgraph, graph))
    assert len(subgraph) == 2000
    assert 0.6 * expected < endpoint_degree < 1.4 * expected
