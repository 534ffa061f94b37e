"""Reading a graph on the workers, where it stays."""

from dataclasses import dataclass, replace

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.core.graph import format_graph_summary
from lacunet.distributed.attributes import StoredAttributes, encode_attributes
from lacunet.distributed.backend import DaskBackend, StoredMatrix
from lacunet.distributed.dataset import ParquetDataset
from lacunet.distributed.edges import EdgeTable
from lacunet.distributed.node_types import (
    TYPE_COLUMN,
    StoredNodeTypes,
    append_type_column,
    find_side_types,
    read_type_column,
)
from lacunet.distributed.nodes import NodeTable
from lacunet.distributed.numbering import NodeNumbering, number_nodes
from lacunet.distributed.relations import build_relations
from lacunet.distributed.workspace import Workspace
from lacunet.io.graph.node_columns import resolve_declared_columns
from lacunet.io.options import Column, ReadOptions
from lacunet.propagation.partitioned_graph import PartitionedGraph

_BYTES_PER_DIMENSION = 20  # a task holds two float32 matrices and an int16 one, each of twice the working dimension
_NODE_ROW_COPIES = 8
_UNSUPPORTED_OPTION_REMEDIES = {
    "features": "Put the features in the node table, as columns or as one column of vectors",
    "names": "Join the names to the vectors afterwards",
    "time": "Leave it out: Blend does not use times",
    "bipartite": "Write the ids as TYPE:ID, so that the two endpoint columns share none",
    **dict.fromkeys(
        ("format", "header", "node_header", "separator", "encoding"), "Leave it out: a cluster reads only Parquet"
    ),
}
_SUPPORTED_VALUES = {"format": ("parquet",), "time": ("none", False), "bipartite": (False,)}


@dataclass(frozen=True)
class ClusterGraph:
    """A graph's matrices, its ids, and the diagnostics of reading it."""

    matrices: PartitionedGraph[StoredMatrix, StoredMatrix]
    numbering: NodeNumbering
    attributes: StoredAttributes
    node_types: StoredNodeTypes | None
    n_edges: int
    diagnostics: list[str]


def parse_read_options(keywords: dict[str, object], has_nodes: bool, labels: Column | None) -> ReadOptions:
    """Validate the keywords of `read_graph`, and raise `InputError` for those that a cluster does not support."""
    for keyword, remedy in _UNSUPPORTED_OPTION_REMEDIES.items():
        value = keywords.pop(keyword, None)
        if isinstance(value, str | bool) and value in _SUPPORTED_VALUES.get(keyword, ()):
            keywords[keyword] = value
        elif value is not None:
            template = "{option} can't be used on a cluster. {remedy}."
            raise InputError(Diagnostic("unsupported_on_cluster", template, option=Option(keyword), remedy=remedy))
    options = ReadOptions.from_keywords(keywords)
    if not has_nodes:
        resolve_declared_columns([], options)
        node_type = None if options.node_type == "none" else options.node_type
        for keyword, column in {"labels": labels, "node_id": options.node_id, "node_type": node_type}.items():
            if column is not None:
                template = "On a cluster {option} names a column of the node table. Pass {remedy}."
                raise InputError(Diagnostic("no_node_table", template, option=Option(keyword), remedy=Option("nodes")))
    return options


def read_on_cluster(
    workspace: Workspace,
    datasets: dict[str, ParquetDataset],
    labels: Column | None,
    options: ReadOptions,
    dimension: int,
    seed: int,
) -> ClusterGraph:
    """Read the "edges" and any "nodes", in partitions that leave memory for dense matrices of `dimension` columns."""
    edges = EdgeTable.read(workspace, datasets["edges"].restore_index("edge"), options)
    nodes = None
    bytes_per_node = float(_BYTES_PER_DIMENSION * dimension)
    if "nodes" in datasets:
        nodes = NodeTable.read(workspace, datasets["nodes"], edges, labels, options)
        bytes_per_node += _NODE_ROW_COPIES * datasets["nodes"].row_bytes
    numbering = number_nodes(workspace, [table.ids for table in (edges, nodes) if table], bytes_per_node)
    join_diagnostics = [nodes.describe_join(edges, numbering)] if nodes else []
    backend = DaskBackend(workspace, numbering.bounds)
    directed = edges.directed
    matrices = edges.build_matrices(backend, numbering, options)
    adjacency, probabilities, n_edges, merge_diagnostics, _ = matrices
    node_types = None
    if edges.sides or not (nodes and nodes.type_column):
        node_types = find_side_types(backend, edges, numbering, n_edges)
    if nodes:
        row_files = nodes.partition_rows(backend, numbering)
        if nodes.type_column:
            node_types = read_type_column(backend, row_files, nodes.type_column)
        elif node_types:
            row_files = append_type_column(backend, row_files, node_types)
            nodes = replace(nodes, type_column=TYPE_COLUMN)
        attributes = encode_attributes(backend, nodes, row_files, adjacency, directed, options, seed)
    else:
        attributes = StoredAttributes.create_empty(backend)
    relations = build_relations(backend, edges, matrices, node_types)
    graph = PartitionedGraph(
        backend, adjacency, probabilities, directed, attributes.matrix, attributes.missing_mask, relations
    )
    is_weighted = "weight" in edges.value_roles
    summary = format_graph_summary(len(graph), n_edges, directed, is_weighted, probabilities is not None)
    diagnostics = [summary, *edges.diagnostics, *merge_diagnostics, *join_diagnostics, *attributes.diagnostics]
    if node_types:
        diagnostics += node_types.describe()
    return ClusterGraph(graph, numbering, attributes, node_types, n_edges, diagnostics)
