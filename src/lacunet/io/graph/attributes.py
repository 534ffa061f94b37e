"""Parsing the node tables' columns, and aligning them and the feature matrices with the graph's rows."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack

from lacunet.core.columns import ColumnType
from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_list
from lacunet.core.graph import Graph
from lacunet.core.schema import ColumnSchema
from lacunet.core.source_table import SourceTable
from lacunet.io.graph.neo4j import find_declared_type
from lacunet.io.graph.node_columns import TYPE_BY_KEYWORD, resolve_declared_columns
from lacunet.io.graph.node_index import NodeIndex
from lacunet.io.graph.node_table import NodeTable, find_unique_rows
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.column_types import parse_columns
from lacunet.io.tabular.table import deduplicate_names, normalize_name


def attach_attributes(
    graph: Graph,
    tables: list[NodeTable],
    index: NodeIndex,
    row_of_code: np.ndarray,
    options: ReadOptions,
    label_diagnostics: list[str],
) -> Graph:
    """Return `graph` with the attributes and features of `tables`, their diagnostics, and then `label_diagnostics`."""
    columns_by_keyword = resolve_declared_columns([nodes.table for nodes in tables], options)
    columns: list[pl.Series] = []
    feature_blocks = []
    declared_types: dict[str, ColumnType] = {}
    table_schemas = []
    for nodes in tables:
        _drop_ignored_columns(nodes, columns_by_keyword["ignore"])
        table_types = _collect_declared_types(nodes, columns_by_keyword)
        parsed_columns, table_schema = parse_columns(nodes.table, nodes.values, nodes.lines, table_types, options)
        nodes.values = pl.DataFrame(parsed_columns)
        while (matrix := _pop_feature_matrix(nodes, table_types)) is not None:
            nodes.matrices.append(matrix)
        features = _concatenate_columns(nodes.matrices)
        unique_rows = find_unique_rows(nodes, index, features)
        table_rows = np.full(len(graph), -1)
        table_rows[row_of_code[nodes.codes[unique_rows]]] = unique_rows
        if nodes.values.width:
            columns += nodes.values.select(pl.all().gather(pl.Series(table_rows).replace(-1, None))).get_columns()
        if features is not None:
            feature_blocks.append(_gather_rows(features, table_rows))
        declared_types |= table_types
        table_schemas.append(table_schema)

    owners = [nodes for nodes in tables for _ in nodes.values.columns]
    merged_columns, merged_indices = _merge_disjoint_columns(columns, owners)
    names = deduplicate_names(column.name for column in merged_columns)
    attributes = pl.DataFrame(dict(zip(names, merged_columns, strict=True)))
    renamed_columns = map(attributes.to_series, merged_indices)
    schema: dict[str, ColumnSchema] = {}
    source_tables = []
    for nodes, table_schema in zip(tables, table_schemas, strict=True):
        by_source_name = {name: next(renamed_columns) for name in nodes.values.columns}
        schema |= {by_source_name[name].name: rule for name, rule in table_schema.items() if name in by_source_name}
        source_tables.append(_build_source_table(nodes, graph, row_of_code, by_source_name, options))

    diagnostics = [diagnostic for nodes in tables for diagnostic in nodes.table.diagnostics] + label_diagnostics
    if graph.labels is None:
        diagnostics += _describe_possible_labels(names)
    return replace(
        graph,
        attributes=attributes if columns else None,
        schema=schema,
        source_tables=tuple(source_tables),
        declared_types=declared_types,
        column_scopes=_find_column_scopes(graph, attributes),
        features=_concatenate_columns(feature_blocks),
        notes=(*graph.notes, *diagnostics),
    )


def _merge_disjoint_columns(columns: list[pl.Series], owners: list[NodeTable]) -> tuple[list[pl.Series], list[int]]:
    """Merge the columns of one name and dtype whose tables share no node. Also return each column's new index."""
    merged: list[pl.Series] = []
    merged_owners: list[list[NodeTable]] = []
    index_by_key: dict[tuple[str, str], int] = {}
    indices = []
    for column, nodes in zip(columns, owners, strict=True):
        index = index_by_key.setdefault((column.name, str(column.dtype)), len(merged))
        if index < len(merged) and not any(np.isin(nodes.codes, other.codes).any() for other in merged_owners[index]):
            merged[index] = merged[index].zip_with(merged[index].is_not_null(), column)
            merged_owners[index].append(nodes)
        else:
            index = len(merged)
            merged.append(column)
            merged_owners.append([nodes])
        indices.append(index)
    return merged, indices


def _find_column_scopes(graph: Graph, attributes: pl.DataFrame) -> dict[str, frozenset[str]]:
    """Return the node types that have any value in a column, for the columns that some type lacks."""
    scopes = {}
    for column in attributes if len(graph.node_type_names) > 1 else ():
        codes = np.flatnonzero(np.bincount(graph.node_type_codes[column.is_not_null().to_numpy()]))
        if 0 < len(codes) < len(graph.node_type_names):
            scopes[column.name] = frozenset(graph.node_type_names[code] for code in codes)
    return scopes


def _drop_ignored_columns(nodes: NodeTable, names: list[str]) -> None:
    present = set(nodes.values.columns)
    if ignored := [name for name in names if name in present]:
        nodes.values = nodes.values.drop(pl.selectors.by_name(ignored))
        diagnostic = Diagnostic("ignored_columns", "Ignored node columns: {columns}.", columns=format_list(ignored, 12))
        nodes.table.diagnostics.append(diagnostic)


def _collect_declared_types(nodes: NodeTable, columns_by_keyword: dict[str, list[str]]) -> dict[str, ColumnType]:
    present = set(nodes.values.columns)
    types: dict[str, ColumnType] = {}
    for keyword, column_type in TYPE_BY_KEYWORD.items():
        for name in present.intersection(columns_by_keyword[keyword]):
            if types.setdefault(name, column_type) != column_type:
                conflict = f"{types[name].description} and as {column_type.description}"
                raise InputError(f"The column {name!r} is declared as {conflict}. Choose one.")
    header_types = {name: header_type for name in present if (header_type := find_declared_type(name))}
    return header_types | types


def _pop_feature_matrix(nodes: NodeTable, declared_types: dict[str, ColumnType]) -> csr_array | None:
    """Remove and return a headerless table of numbers, or else the first column of equal-length vectors."""
    values = nodes.values
    may_be_matrix = not nodes.table.has_header and values.width > 1 and not declared_types
    if may_be_matrix and all(dtype.is_numeric() for dtype in values.dtypes):
        nodes.values = pl.DataFrame()
        return csr_array(values.cast(pl.Float32).to_numpy())
    for column in values:
        if column.dtype != pl.List(pl.Float64) or column.name in declared_types:
            continue
        lengths = column.drop_nulls().list.len().unique()
        if len(lengths) == 1 and lengths[0]:
            matrix = np.zeros((len(column), lengths[0]), np.float32)
            vectors = nodes.pop_column(column.name).drop_nulls().list.to_array(lengths[0])
            matrix[column.is_not_null().to_numpy()] = vectors.to_numpy()
            template = "The vectors in {column!r} were read as a feature matrix."
            nodes.table.diagnostics.append(Diagnostic("vector_column", template, column=column.name))
            return csr_array(matrix)
    return None


def _concatenate_columns(matrices: list[csr_array]) -> csr_array | None:
    if not matrices:
        return None
    return matrices[0] if len(matrices) == 1 else hstack(matrices, format="csr")


def _gather_rows(features: csr_array, row_indices: np.ndarray) -> csr_array:
    """Return `features[row_indices]`, with an empty row for each −1."""
    is_present = row_indices >= 0
    selected = features[row_indices[is_present]]
    index_dtype = np.int32 if selected.nnz < 2**31 else np.int64
    indptr = selected.indptr[np.append(0, np.cumsum(is_present))].astype(index_dtype)
    indices = selected.indices.astype(index_dtype, copy=False)
    return csr_array((selected.data, indices, indptr), (len(row_indices), features.shape[1]))


def _build_source_table(
    nodes: NodeTable, graph: Graph, row_of_code: np.ndarray, attributes: dict[str, pl.Series], options: ReadOptions
) -> SourceTable:
    node_indices = np.full(nodes.source_row_count, -1, np.int32)
    node_indices[: len(nodes.codes)] = row_of_code[nodes.codes]
    return SourceTable(
        rows=nodes.source_rows,
        id_column=nodes.id_column,
        is_text=nodes.is_text,
        node_ids=graph.ids,
        node_indices=node_indices,
        attributes=attributes,
        decimal=options.decimal,
        day_first=options.day_first,
    )


def _describe_possible_labels(names: list[str]) -> list[str]:
    template = "The column {column!r} is an attribute. If it holds the labels, pass {option}."
    return [
        Diagnostic("possible_label_column", template, column=name, option=Option("labels", name))
        for name in names
        if normalize_name(name) in ("label", "class")
    ]
