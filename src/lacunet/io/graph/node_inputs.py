"""Collecting a graph's node tables and feature matrices: those inside its source, then the caller's."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.io.files import File
from lacunet.io.graph.features import read_features
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.graph.keyed_features import is_keyed_features, read_keyed_features
from lacunet.io.graph.name_keys import NodeTableMatcher
from lacunet.io.graph.named_inputs import NamedInput
from lacunet.io.graph.neo4j import find_field_columns, find_id_space
from lacunet.io.graph.node_columns import build_node_hints, choose_id_column
from lacunet.io.graph.node_index import NodeIndex
from lacunet.io.graph.node_table import NodeTable, describe_join, read_node_table
from lacunet.io.graph.type_codes import TypeCodes
from lacunet.io.options import Column, ReadOptions
from lacunet.io.tabular.reader import load_source, open_table
from lacunet.io.tabular.table import Table


class LabelColumn(NamedTuple):
    """Labels that are aligned with the rows of a node table."""

    nodes: NodeTable
    values: pl.Series


class NodeInputs:
    """The node tables of one graph.

    Attributes:
        tables: In the order in which they were read.
        display_names: The names that the edge inputs declare, each aligned with the rows of its table.
    """

    def __init__(self, index: NodeIndex, options: ReadOptions, name_sources: Sequence[object] = ()) -> None:
        self._index = index
        self._options = options
        self.tables: list[NodeTable] = []
        self.display_names: list[LabelColumn] = []
        self._matcher = NodeTableMatcher(index, name_sources, options.encoding)
        self._default_labels: list[LabelColumn] = []
        self._joined_tables: list[NodeTable] = []

    @property
    def default_labels(self) -> LabelColumn | None:
        """The column that an input's format defines as labels, if any."""
        return _concatenate_labels(self._default_labels) if self._default_labels else None

    def add_source(self, source: GraphSource) -> np.ndarray:
        """Read the nodes, features and labels that `source` declares, and return the nodes' codes."""
        if source.nodes is None:
            return np.empty(0, np.int32)
        nodes = read_node_table(source.nodes, source.nodes.columns[0], self._index)
        nodes.is_text = True  # GraphML's values are text, although it has no separator
        self.tables.append(nodes)
        if source.node_type_column and self._options.node_type is None:
            _extract_types(nodes, source.node_type_column)
        if source.names is not None:
            self.display_names.append(LabelColumn(nodes, source.names))
        if source.features is not None:
            nodes.add_matrix(*read_features(source.features))
        if source.labels is not None:
            if len(source.labels) != len(nodes.codes):
                counts = f"{len(source.labels):,} labels for {len(self._index):,} nodes"
                raise InputError(f"{source.nodes.name} has {counts}.")
            self._default_labels = [LabelColumn(nodes, source.labels)]
        return nodes.codes

    def add_user_inputs(self, nodes: list[NamedInput], features: object) -> None:
        """Read the arguments `nodes` and `features`. The index must already hold the edges' nodes."""
        sources = [load_source(source) for _, source in nodes]
        for (type_name, _), source in zip(nodes, sources, strict=True):
            self._add_table(source, type_name, is_alone=len(nodes) == 1)
        for keyword, tables in (("node_id", nodes), ("node_type", self.tables)):
            if getattr(self._options, keyword) not in (None, "none") and not tables:
                template = "{option} names a column of the node table, but there is none. Pass {remedy}."
                raise InputError(Diagnostic("no_node_table", template, option=Option(keyword), remedy=Option("nodes")))
        if nodes and self._options.node_id is not None:
            self._select_tables(self._options.node_id, "node_id")
        if self._options.node_type not in (None, "none"):
            self._read_type_columns(self._options.node_type)
        if features is not None:
            self._add_features(features)

    def pop_labels(self, nodes: NodeTable, name: str) -> LabelColumn:
        """Remove the column `name` from `nodes` and from every other table that has it, and return its values."""
        tables = [nodes, *(other for other in self.tables if other is not nodes and name in other.values.columns)]
        return _concatenate_labels([LabelColumn(table, table.pop_column(name)) for table in tables])

    def describe_joins(
        self, index: NodeIndex, endpoints: list[np.ndarray], types: TypeCodes | None, endpoint_columns: set[str]
    ) -> None:
        """Add to each of the caller's tables a diagnostic on how it matches the nodes in `endpoints`."""
        if not self._joined_tables:
            return
        is_in_edges = np.zeros(len(index), bool)
        is_own = [not any(nodes is joined for joined in self._joined_tables) for nodes in self.tables]
        for codes in (*endpoints, *(nodes.codes for nodes in compress(self.tables, is_own))):
            is_in_edges[codes] = True
        for nodes in self._joined_tables if is_in_edges.any() else ():
            is_expected = is_in_edges
            if types:
                is_expected = is_in_edges & np.isin(types.codes, np.unique(types.codes[nodes.codes]))
            is_endpoint_table = types is not None and nodes.id_column in endpoint_columns
            nodes.table.diagnostics.append(describe_join(nodes, index, is_in_edges, is_expected, is_endpoint_table))

    def _add_table(self, source: object, type_name: str | None, *, is_alone: bool) -> None:
        count_nodes = self._matcher.count_nodes
        hints = build_node_hints(count_nodes, self._options)
        is_linqs_content = isinstance(source, File) and source.suffix == ".content"  # as Cora is distributed
        if is_linqs_content:
            hints = replace(hints, has_header=False)
        table = open_table(source, type_name or "node", hints, self._options.encoding)
        requested = self._options.node_id
        if requested is not None and not is_alone and not table.find_column(requested):
            requested = None
        id_column = choose_id_column(table, requested, count_nodes)
        self._matcher.translate_ids(table, id_column)
        nodes = self._join_table(table, id_column)
        if type_name := type_name or find_id_space(id_column):
            nodes.types = TypeCodes.from_name(type_name, len(nodes.codes))
        for name in find_field_columns(nodes.values.columns, "IGNORE"):
            nodes.pop_column(name)
        names = nodes.values.columns
        if is_linqs_content and names:
            self._default_labels = [LabelColumn(nodes, nodes.pop_column(names[-1]).rename("class"))]
        elif (labels := find_field_columns(names, "LABEL")) and labels[0] != table.find_column(
            self._options.node_type or ""
        ):
            self._default_labels += [LabelColumn(nodes, nodes.pop_column(name)) for name in labels]

    def _join_table(self, table: Table, id_column: str) -> NodeTable:
        nodes = read_node_table(table, id_column, self._index)
        self.tables.append(nodes)
        self._joined_tables.append(nodes)
        return nodes

    def _select_tables(self, column: Column, keyword: str) -> list[NodeTable]:
        """Return the tables that have the `column` of an option, or raise InputError if none has."""
        tables = [nodes for nodes in self.tables if nodes.table.find_column(column)]
        if not tables:
            self.tables[-1].table.resolve_column(column, Option(keyword))
        return tables

    def _read_type_columns(self, column: Column) -> None:
        for nodes in self._select_tables(column, "node_type"):
            name = nodes.table.resolve_column(column, Option("node_type"))
            if name not in nodes.values.columns:
                template = "{option} names {column!r}, which holds the ids of {name}. Name another column."
                fields = {"option": Option("node_type"), "column": name, "name": nodes.table.name}
                raise InputError(Diagnostic("types_are_ids", template, **fields))
            if nodes.types is None:  # a table's own type takes precedence
                _extract_types(nodes, name)

    def _add_features(self, features: object) -> None:
        features = load_source(features)
        if is_keyed_features(features):
            table, matrix = read_keyed_features(features)
            self._join_table(table, "id").add_matrix(matrix, table.name)
            return
        matrix, name = read_features(features)
        if not self.tables:
            self._add_range_table(matrix.shape[0])
        aligned = [nodes for nodes in self._joined_tables if len(nodes.codes) == matrix.shape[0]]
        if len(aligned) > 1:
            names = " and ".join(nodes.table.name for nodes in aligned)
            raise InputError(f"{name} has as many rows as {names}, so its row order is unknown. Join those tables.")
        (aligned or self.tables)[-1].add_matrix(matrix, name)

    def _add_range_table(self, row_count: int) -> None:
        """Add the ids 0 to `row_count` − 1: without a node table, row i of a matrix belongs to the node with id i."""
        texts = self._index.texts
        integers = texts.cast(pl.Int32, strict=False)
        if not integers.cast(pl.String).equals(texts) or integers.min() != 0 or (integers >= row_count).any():
            template = "{option} needs a node table ({remedy}) that lists the ids in the order of its rows."
            raise InputError(Diagnostic("no_node_table", template, option=Option("features"), remedy=Option("nodes")))
        ids = pl.int_range(row_count, eager=True).cast(pl.String).to_frame("id")
        table = Table.from_frame("The feature matrix", ids)
        self.tables.append(read_node_table(table, "id", self._index))
        template = "There is no node table, so row i of the features was given to the node i, counting from 0."
        table.diagnostics[:] = [Diagnostic("features_by_position", template)]


def _extract_types(nodes: NodeTable, column: str) -> None:
    nodes.types = TypeCodes.from_column(nodes.pop_column(column))
    nodes.has_type_column = True


def _concatenate_labels(columns: list[LabelColumn]) -> LabelColumn:
    """Return the labels of several tables as those of one, which has only the codes of all their rows."""
    if len(columns) == 1:
        return columns[0]
    codes = np.concatenate([column.nodes.codes for column in columns])
    values = pl.concat([column.values.to_frame(columns[0].values.name) for column in columns], how="vertical_relaxed")
    return LabelColumn(replace(columns[0].nodes, codes=codes), values.to_series())
