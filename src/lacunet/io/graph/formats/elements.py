"""Converting the node and edge elements of a graph file to tables."""

from collections.abc import Mapping

import polars as pl

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.formatting import format_list
from lacunet.core.memory import require_memory
from lacunet.io.files import File
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.tabular.json_tables import build_text_frame
from lacunet.io.tabular.table import Table

type Record = dict[str, object]  # a node has "id", and an edge has "source" and "target"

_NAME_COLUMNS = ("name", "label", "Label")  # as igraph, Gephi and yEd store display names
_DRAWING_COLUMNS = ("viz", "graphics", "LabelGraphics")
_MEMORY_PER_BYTE = 25


def require_parser_memory(file: File) -> None:
    """Raise `TooLargeError` unless a Python object for each element of `file` fits in memory."""
    require_memory(len(file.data) * _MEMORY_PER_BYTE, f"Reading {file.name}", "Save it as an edge list.")


def build_element_source(
    name: str, nodes: list[Record], edges: list[Record], directed: bool | None, roles: Mapping[str, str] | None = None
) -> GraphSource:
    """Return the tables of `nodes` and `edges`. A missing weight is 1.

    `roles` maps "node_type", "edge_type" and "time" to attributes. One applies if every element has a value for it.
    """
    node_frame = _drop_empty_columns(build_text_frame(nodes, ["id"]), 1)
    edge_frame = _drop_empty_columns(build_text_frame(edges, ["source", "target"]), 2)
    edge_frame = edge_frame.with_columns((pl.selectors.matches("(?i)^weight$") & pl.selectors.string()).fill_null("1"))
    drawing_columns = [
        column for column in _DRAWING_COLUMNS if any(isinstance(node.get(column), dict) for node in nodes)
    ]
    id_copies = [column for column in _NAME_COLUMNS if _copies_ids(node_frame, column)]
    node_frame = node_frame.drop(*drawing_columns, *id_copies)

    def find_role_column(frame: pl.DataFrame, role: str) -> str | None:
        column = (roles or {}).get(role)
        return column if column in frame.columns and not frame[column].has_nulls() else None

    source = GraphSource(
        Table.from_frame(name, edge_frame),
        directed,
        Table.from_frame(name, node_frame),
        names=_find_display_names(node_frame),
        edge_type_column=find_role_column(edge_frame, "edge_type"),
        time_column=find_role_column(edge_frame, "time"),
        node_type_column=find_role_column(node_frame, "node_type"),
    )
    if drawing_columns:
        template = "Excluded as a drawing tool's layout: {columns}."
        source.edges.diagnostics.append(Diagnostic("drawing_columns", template, columns=format_list(drawing_columns)))
    return source


def mark_directions(edges: list[Record], directions: list[bool], default: bool) -> bool:
    """Return whether the graph is directed. If only some `edges` are, give each the attribute "direction"."""
    if len(set(directions)) > 1:
        for edge, is_directed in zip(edges, directions, strict=True):
            edge["direction"] = "directed" if is_directed else "undirected"
    return any(directions) if edges else default


def _drop_empty_columns(frame: pl.DataFrame, id_column_count: int) -> pl.DataFrame:
    return pl.DataFrame([column for index, column in enumerate(frame) if index < id_column_count or column.count()])


def _copies_ids(nodes: pl.DataFrame, column: str) -> bool:
    return nodes.schema.get(column) == pl.String and nodes[column].equals(nodes["id"])


def _find_display_names(nodes: pl.DataFrame) -> pl.Series | None:
    """Return the first of `_NAME_COLUMNS` whose values are mostly distinct, which those of a class are not."""
    for column in _NAME_COLUMNS:
        if (
            nodes.schema.get(column) == pl.String
            and 4 * nodes[column].drop_nulls().n_unique() >= 3 * nodes[column].count()
        ):
            return nodes[column]
    return None
