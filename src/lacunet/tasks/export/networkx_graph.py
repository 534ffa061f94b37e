"""Converting a graph, or a subgraph of it, to NetworkX."""

from collections.abc import Iterable
from typing import Any

import numpy as np
lazy import networkx

from lacunet.core.graph import Graph
from lacunet.core.memory import require_memory
from lacunet.io.tabular.table import deduplicate_names

_BYTES_PER_ELEMENT = 600
_BYTES_PER_VALUE = 100


def convert_to_networkx(graph: Graph) -> networkx.Graph:
    """Return all of `graph`, with each node's row of the feature matrix as the attribute "features"."""
    network, _ = build_network(graph, np.arange(len(graph)), graph.directed)
    if graph.features is not None:
        byte_count = 4 * len(graph) * graph.features.shape[1]
        require_memory(byte_count, "Converting the features to vectors", "Keep fewer features.")
        has_features = np.diff(graph.features.indptr) > 0
        add_node_attribute(network, "features", graph.ids[has_features], graph.features[has_features].toarray())
    return network


def build_network(graph: Graph, rows: np.ndarray, directed: bool) -> tuple[networkx.Graph, dict[str, str]]:
    """Return the subgraph that `rows` induce, and the node attributes with the roles "node_type", "name" and "labels".

    It is a multigraph if the edges have types or times. A missing value is an absent attribute.
    """
    is_selected = np.zeros(len(graph), bool)
    is_selected[rows] = True
    records = graph.get_records()
    is_induced = is_selected[records.sources] & is_selected[records.targets]
    value_count = len(rows) * len(graph.column_types)
    require_memory(
        _BYTES_PER_ELEMENT * (len(rows) + int(is_induced.sum())) + _BYTES_PER_VALUE * value_count,
        "Building a NetworkX graph",
        "Select fewer nodes.",
    )
    if graph.records is None:
        network = networkx.DiGraph() if directed else networkx.Graph()
    else:
        network = networkx.MultiDiGraph() if directed else networkx.MultiGraph()
    ids = graph.ids[rows]
    network.add_nodes_from(ids)
    if graph.attributes is not None:
        for column in graph.attributes[rows]:
            add_node_attribute(network, column.name, ids, column.to_list())
    roles = {}
    if graph.node_types is not None:
        roles["node_type"] = add_node_attribute(network, "type", ids, graph.node_types[rows].tolist())
    if graph.names is not None:
        roles["name"] = add_node_attribute(network, "name", ids, graph.names[rows].tolist())
    if graph.labels is not None:
        labels = graph.labels if (graph.labels.list.len() > 1).any() else graph.labels.list.first()
        roles["labels"] = add_node_attribute(network, graph.labels.name or "label", ids, labels[rows].to_list())

    edges = graph.select_records(is_induced).edge_table if not is_induced.all() else graph.edge_table
    value_columns = {column.name: column.to_list() for column in edges.drop("source", "target")}
    for index, (source, target) in enumerate(zip(edges["source"], edges["target"], strict=True)):
        values = {name: column[index] for name, column in value_columns.items()}
        add_edge(network, source, target, index, values)
    return network, roles


def add_node_attribute(network: networkx.Graph, name: str, ids: np.ndarray, values: Iterable[Any]) -> str:
    """Set the values other than None, and return the attribute's name: `name`, unless that has other values."""
    by_node = {node: value for node, value in zip(ids, values, strict=True) if value is not None}
    existing = networkx.get_node_attributes(network, name)
    if existing and not all(isinstance(value, str) and existing.get(node) == value for node, value in by_node.items()):
        used_names = dict.fromkeys(key for _, data in network.nodes(data=True) for key in data)
        name = deduplicate_names([*used_names, name])[-1]
    networkx.set_node_attributes(network, by_node, name)
    return name


def add_edge(network: networkx.Graph, source: object, target: object, key: int, values: dict[str, Any]) -> None:
    """Add an edge. In a multigraph it has `key`, which GraphML uses as its id and needs to be unique."""
    if network.is_multigraph():
        network.add_edge(source, target, key, **values)
    else:
        network.add_edge(source, target, **values)
