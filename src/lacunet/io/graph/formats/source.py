"""The result of a format adapter."""

from dataclasses import dataclass

import polars as pl

from lacunet.io.tabular.table import Table


@dataclass
class GraphSource:
    """A graph as unvalidated tables.

    Attributes:
        edges: One row per edge.
        directed: What the file or object declares, if anything.
        nodes: The nodes that it declares: the id column, then any attributes.
        preserves_order: Whether the graph keeps the order of `nodes`, as for a matrix, instead of sorting the ids.
        has_index_endpoints: Whether the endpoints are row indices into `nodes` instead of ids.
        features: Any input of `read_features`, with a row for each of `nodes`.
        labels: A list of classes for each of `nodes`.
        names: A display name or null for each of `nodes`.
        edge_type_column: The column of `edges` with the edge types. Like the next three, it yields to an option.
        time_column: The column of `edges` with the times: numbers, dates, or text of either.
        node_type_column: The column of `nodes` with the node types.
        endpoint_types: The node types of the sources and of the targets. Each type is an id space.
    """

    edges: Table
    directed: bool | None = None
    nodes: Table | None = None
    preserves_order: bool = False
    has_index_endpoints: bool = False
    features: object = None
    labels: pl.Series | None = None
    names: pl.Series | None = None
    edge_type_column: str | None = None
    time_column: str | None = None
    node_type_column: str | None = None
    endpoint_types: tuple[str, str] | None = None
