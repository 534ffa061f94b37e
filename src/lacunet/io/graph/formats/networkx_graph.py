"""NetworkX graphs."""

import numpy as np
lazy import networkx

from lacunet.io.graph.formats.column_tables import build_edge_table, build_frame, weigh_parallel_edges
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.frames import build_column, build_record_columns, is_instance_of
from lacunet.io.tabular.table import Table

_NAME = "The NetworkX graph"


def is_networkx_graph(value: object) -> bool:
    """Return whether `value` is of any of NetworkX's four graph classes."""
    return is_instance_of(value, "networkx", "Graph")


def read_networkx(graph: networkx.Graph, options: ReadOptions) -> GraphSource:
    """Read the nodes and edges with their attributes."""
    node_indices = {node: index for index, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    pairs = [(node_indices[source], node_indices[target]) for source, target, _ in edges]
    endpoints = np.array(pairs, np.int64).reshape(-1, 2)
    node_columns = [build_column("id", graph), *build_record_columns([data for _, data in graph.nodes(data=True)])]
    nodes = Table.from_frame(_NAME, build_frame(node_columns))
    edge_columns = build_record_columns([data for _, _, data in edges])
    type_column = None
    if graph.is_multigraph():
        edge_columns += weigh_parallel_edges(endpoints, edge_columns, options)
        keys = [key for _, _, key in graph.edges(keys=True)]
        if options.edge_type == "key" or (keys and all(isinstance(key, str) for key in keys)):
            edge_columns.append(build_column("key", keys))  # NetworkX's default keys are numbers
            type_column = "key" if _are_relations(keys) else None
    return GraphSource(
        build_edge_table(_NAME, endpoints, edge_columns),
        graph.is_directed(),
        nodes,
        has_index_endpoints=True,
        edge_type_column=type_column,
    )


def _are_relations(keys: list[object]) -> bool:
    """Return whether a multigraph's keys are relations, rather than ids such as "e1" that few edges share."""
    return len(set(keys)) < len(keys) or not any(character.isdigit() for key in keys for character in str(key))
