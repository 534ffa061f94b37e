"""igraph graphs."""

import numpy as np
lazy import igraph

from lacunet.io.graph.formats.column_tables import build_edge_table, build_frame, weigh_parallel_edges
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.frames import build_column, is_instance_of
from lacunet.io.tabular.table import Table

_NAME = "The igraph graph"


def is_igraph_graph(value: object) -> bool:
    """Return whether `value` is an igraph graph."""
    return is_instance_of(value, "igraph", "Graph")


def read_igraph(graph: igraph.Graph, options: ReadOptions) -> GraphSource:
    """Read the vertices and edges with their attributes. The ids are the attribute "name", or else the indices."""
    keys = graph.vs.attributes()
    ids = build_column("id", graph.vs["name"] if "name" in keys else range(graph.vcount()))
    node_columns = [ids, *(build_column(key, graph.vs[key]) for key in keys if key != "name")]
    nodes = Table.from_frame(_NAME, build_frame(node_columns))
    endpoints = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2)
    edge_columns = [build_column(key, graph.es[key]) for key in graph.es.attributes()]
    if graph.has_multiple():
        edge_columns += weigh_parallel_edges(endpoints, edge_columns, options)
    return GraphSource(
        build_edge_table(_NAME, endpoints, edge_columns), graph.is_directed(), nodes, has_index_endpoints=True
    )
