"""The graph: edges that may be weighted, directed or uncertain, and node attributes with missing values."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.columns import ColumnType, infer_column_types
from lacunet.core.diagnostics import Diagnostic, join_messages
from lacunet.core.edge_records import EdgeRecords
from lacunet.core.exceptions import InputError, suggest_closest
from lacunet.core.formatting import format_count, format_list
from lacunet.core.lookup import NodeLookup, build_id_column
from lacunet.core.rows import expand_row_indices, find_csr_entries
from lacunet.core.schema import Schema
from lacunet.core.shortcuts import GraphShortcuts
from lacunet.core.source_table import SourceTable
from lacunet.core.type_summary import describe_records, describe_types


@dataclass(frozen=True, eq=False, repr=False)
class Graph(NodeLookup, GraphShortcuts):
    """An immutable graph. Build one with `read_graph` or a `Graph.from_…` method, which validate their input.

    Attributes
    ----------
    ids : ndarray of objects
        The node ids, in the row order of every matrix and table.
    adjacency : csr_array
        Float64 weights (1 if unweighted) with sorted indices and no stored zero or diagonal entry.
        Symmetric unless `directed`.
    probabilities : csr_array or None
        Float64 existence probabilities with the sparsity pattern of `adjacency`; None if every edge is certain.
    directed : bool
        Whether an edge leads only from its row to its column.
    attributes : polars.DataFrame or None
        The typed node table, with one row per node and no id column. Null is a missing value.
    declared_types : mapping of str to ColumnType
        The column types that the user declared.
    features : csr_array or None
        A float32 matrix with one row per node. NaN is a missing value, and an empty row a node without features.
    labels : polars.Series or None
        Each node's classes as a list of strings, null if unlabeled. No embedding method reads them.
    names : ndarray of objects or None
        Display names, None for a node without one.
    notes : tuple of str
        Diagnostics on what the reader inferred, merged and dropped.
    schema : mapping of str to ColumnSchema
        The rules by which each column of `attributes` was parsed.
    source_tables : tuple of SourceTable
        The node tables as they were given.
    node_types : ndarray of str or None
        The type of each node.
    records : EdgeRecords or None
        The edges with their types and times, if they have either; `adjacency` then merges them. See `edge_table`.
    column_scopes : mapping of str to frozenset of str
        The node types that have each column of `attributes`. For a node of another type, null is not a missing
        value. Every type has a column that is not listed.
    endpoint_types : tuple of two str, or None
        The types of the input's source column and target column, if each had one type.
    aliases : ndarray of objects or None
        A tuple of alternative names for each node.
    zero_probability_records : EdgeRecords or None
        The input's rows of probability 0. They are not edges, but `denoise` lists them.

    Examples
    --------
    >>> import lacunet
    >>> graph = lacunet.Graph.from_frames({"source": ["a", "b"], "target": ["b", "c"]})
    >>> graph
    <Graph of 3 nodes and 2 edges (undirected)>
    >>> graph.degrees.tolist()
    [1, 2, 1]
    """

    ids: np.ndarray
    adjacency: csr_array
    probabilities: csr_array | None = None
    directed: bool = False
    attributes: pl.DataFrame | None = None
    declared_types: Mapping[str, ColumnType] = field(default_factory=dict)
    features: csr_array | None = None
    labels: pl.Series | None = None
    names: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    schema: Schema = field(default_factory=dict)
    source_tables: tuple[SourceTable, ...] = ()
    node_types: np.ndarray | None = None
    records: EdgeRecords | None = None
    column_scopes: Mapping[str, frozenset[str]] = field(default_factory=dict)
    endpoint_types: tuple[str, str] | None = None
    aliases: np.ndarray | None = None
    zero_probability_records: EdgeRecords | None = None

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return len(self.ids)

    @property
    def n_edges(self) -> int:
        """The number of edges; an undirected edge counts once."""
        return self.adjacency.nnz if self.directed else self.adjacency.nnz // 2

    @cached_property
    def weighted(self) -> bool:
        """Whether any edge has a weight other than 1."""
        return bool((self.adjacency.data != 1).any())

    @property
    def has_attributes(self) -> bool:
        """Whether there is a feature matrix or an attribute column."""
        return self.features is not None or bool(self.column_types)

    @cached_property
    def degrees(self) -> np.ndarray:
        """The number of edges at each node, in either direction."""
        out_degrees = np.diff(self.adjacency.indptr)
        if not self.directed:
            return out_degrees
        return out_degrees + np.bincount(self.adjacency.indices, minlength=len(self))

    @cached_property
    def column_types(self) -> dict[str, ColumnType]:
        """The declared or inferred type of each column of `attributes`."""
        return {} if self.attributes is None else infer_column_types(self.attributes, self.declared_types)

    @property
    def edge_type_names(self) -> tuple[str, ...]:
        """The edge types, sorted; empty if the edges have none."""
        return () if self.records is None else self.records.type_names

    @cached_property
    def node_type_codes(self) -> np.ndarray:
        """Each node's index in `node_type_names`; all 0 if the nodes have no types."""
        if self.node_types is None:
            return np.zeros(len(self), np.int32)
        return (
            pl.Series(self.node_types.tolist(), dtype=pl.Enum(self.node_type_names))
            .to_physical()
            .cast(pl.Int32)
            .to_numpy()
        )

    @cached_property
    def edge_table(self) -> pl.DataFrame:
        """A table of `source` and `target` ids, with `type`, `time`, `weight` and `probability` where given."""
        records = self.get_records()
        columns = [
            build_id_column(name, self.ids[rows])
            for name, rows in (("source", records.sources), ("target", records.targets))
        ]
        if records.types is not None:
            columns.append(pl.Series("type", records.type_names, pl.String).gather(records.types))
        if records.times is not None:
            times = pl.Series("time", records.times)
            columns.append((times * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us")) if records.are_dates else times)
        for name, values in (("weight", records.weights), ("probability", records.probabilities)):
            if values is not None:
                columns.append(pl.Series(name, values))
        return pl.DataFrame(columns)

    def get_records(self) -> EdgeRecords:
        """Return `records` or, for a graph without edge types and times, one record for each edge."""
        if self.records is not None:
            return self.records
        sources = expand_row_indices(self.adjacency)
        targets = self.adjacency.indices
        records = EdgeRecords(
            sources,
            targets,
            weights=self.adjacency.data if self.weighted else None,
            probabilities=None if self.probabilities is None else self.probabilities.data,
        )
        return records if self.directed else records.select(sources < targets)

    def select_records(self, mask: np.ndarray) -> Self:
        """Return the graph with the rows of `edge_table` where the boolean `mask` is true, and with every node."""
        records = self.get_records().select(mask)
        adjacency, probabilities = records.merge(len(self), self.directed)
        return replace(
            self, adjacency=adjacency, probabilities=probabilities, records=None if self.records is None else records
        )

    def select_edge_type(self, name: str) -> Self:
        """Return the graph with the edges of the type `name`, and with every node."""
        code = find_type_code(name, self.edge_type_names, "edge")
        return self.select_records(np.asarray(self.get_records().types == code))

    def edges(self) -> np.ndarray:
        """Return the node indices of each edge's endpoints, as an m × 2 array. An undirected edge is listed once."""
        sources = expand_row_indices(self.adjacency)
        targets = self.adjacency.indices
        listed = slice(None) if self.directed else sources < targets
        return np.column_stack([sources[listed], targets[listed]])

    def select_edges(self, mask: np.ndarray) -> Self:
        """Return the graph with a subset of its edges, each with all of its values, and with every node.

        Parameters
        ----------
        mask : ndarray of bool
            One element for each entry of `adjacency.data`. On an undirected graph, it must agree on both
            entries of an edge.

        Examples
        --------
        >>> import lacunet
        >>> graph = lacunet.Graph.from_frames({"source": [1, 2], "target": [2, 3], "weight": [1, 5]})
        >>> graph.select_edges(graph.adjacency.data > 2)
        <Graph of 3 nodes and 1 edge (undirected, weighted)>
        """
        indptr = self.adjacency.indptr
        indptr = (indptr - np.searchsorted(np.flatnonzero(~mask), indptr)).astype(indptr.dtype)
        indices = self.adjacency.indices[mask]

        def select_entries(matrix: csr_array) -> csr_array:
            return csr_array((matrix.data[mask], indices, indptr), matrix.shape)

        probabilities = None if self.probabilities is None else select_entries(self.probabilities)
        records = None if self.records is None else self.records.select(mask[self._record_entries])
        return replace(self, adjacency=select_entries(self.adjacency), probabilities=probabilities, records=records)

    def summary(self) -> Diagnostic:
        """Describe what was read and what is missing, as a string of several lines."""
        lines = [self._format_size(), *self.notes]
        if self.node_types is not None:
            lines.append(describe_types("Node", self.node_type_names, self.node_type_codes))
        if self.records is not None:
            lines += describe_records(self.records)
        if self.probabilities is not None and self.n_edges:
            data = self.probabilities.data
            lines.append(
                f"Probabilities run from {data.min():.3g} to {data.max():.3g}, with a mean of {data.mean():.3g}."
            )
        if isolated_count := int((self.degrees == 0).sum()):
            lines.append(f"{format_count(isolated_count, 'node')} without links.")
        if self.features is not None:
            columns = format_count(self.features.shape[1], "column")
            empty_rows = format_count(int((np.diff(self.features.indptr) == 0).sum()), "node")
            missing_values = format_count(int(np.isnan(self.features.data).sum()), "value")
            lines.append(f"Features: {columns}; {empty_rows} without any, {missing_values} missing.")
        return join_messages([*lines, *self.describe_columns()])

    def describe_columns(self) -> list[str]:
        """Return one sentence for each column type, with its columns and their fractions of missing values."""
        if self.attributes is None:
            return []
        names_by_type: dict[ColumnType, list[str]] = {}
        for name, column_type in self.column_types.items():
            scope = sorted(self.column_scopes.get(name, ()))
            is_in_scope = self.compute_scope_mask(name)
            missing_fraction = self.attributes[name].is_null().to_numpy()[is_in_scope].mean()
            details = [f"{format_list(scope)} only"] if scope else []
            if missing_fraction:
                details.append(f"{max(missing_fraction, 0.001):.1%} empty")
            entry = f"{name} ({'; '.join(details)})" if details else name
            names_by_type.setdefault(column_type, []).append(entry)
        return [
            f"Columns read as {column_type.description}: {format_list(names, 20)}."
            for column_type, names in names_by_type.items()
        ]

    def compute_scope_mask(self, column: str) -> np.ndarray:
        """Return whether each node's type has the attribute `column`."""
        if self.node_types is None or column not in self.column_scopes:
            return np.ones(len(self), bool)
        return np.array([name in self.column_scopes[column] for name in self.node_type_names])[self.node_type_codes]

    @cached_property
    def _record_entries(self) -> np.ndarray:
        return find_csr_entries(self.adjacency, self.get_records().pairs)

    def _format_size(self) -> str:
        is_uncertain = self.probabilities is not None
        return format_graph_summary(self.n_nodes, self.n_edges, self.directed, self.weighted, is_uncertain)

    def __repr__(self) -> str:
        return f"<Graph of {self._format_size().removesuffix('.')}>"


def find_type_code(name: str, type_names: tuple[str, ...], element: str) -> int:
    """Return the index of `name` in `type_names`, or raise `InputError`. `element` is "node" or "edge"."""
    if name in type_names:
        return type_names.index(name)
    if not type_names:
        raise InputError(f"There is no {element} type {name!r}: the graph's {element}s have no types.")
    hint = suggest_closest(str(name), type_names)
    raise InputError(f"There is no {element} type {name!r}.{hint} The types are {format_list(type_names, 20)}.")


def format_graph_summary(n_nodes: int, n_edges: int, directed: bool, weighted: bool, uncertain: bool) -> str:
    """Return the first line of a graph's summary."""
    properties = ["directed" if directed else "undirected"]
    if weighted:
        properties.append("weighted")
    if uncertain:
        properties.append("uncertain")
    return f"{format_count(n_nodes, 'node')} and {format_count(n_edges, 'edge')} ({', '.join(properties)})."
