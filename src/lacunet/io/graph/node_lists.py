"""Reading lists of a graph's nodes: single nodes, pairs and groups."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count, format_list
from lacunet.core.lookup import NodeLookup
from lacunet.io.files import read_file
from lacunet.io.graph.edge_columns import build_edge_hints, choose_endpoint_columns
from lacunet.io.graph.edge_index import transpose_edge_index
from lacunet.io.graph.node_columns import choose_id_column
from lacunet.io.graph.node_join import count_matches, match_columns, open_keyed_table
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.delimited import normalize_unicode
from lacunet.io.tabular.dialect import SEPARATORS
from lacunet.io.tabular.reader import load_source, open_table
from lacunet.io.tabular.records import compile_comment_pattern, parse_records
from lacunet.io.tabular.table import LINE, Table
from lacunet.io.tabular.text import TextFile
from lacunet.io.writers.atomic import PathLike


def read_node_list(source: object, nodes: NodeLookup, notes: list[str]) -> list[Hashable]:
    """Return the ids that a table lists, in order, and append its diagnostics and unmatched names to `notes`."""
    table = open_keyed_table(source, "node", nodes, None)
    id_column = choose_id_column(table, None, partial(count_matches, nodes))
    (matches,) = match_columns(table, table.collect_rows(), [id_column], nodes)
    if not len(matches.matched_rows):
        listed = f", but {format_list(list(map(repr, matches.queries)), 5)}" if matches.queries else ""
        raise InputError(f"{table.name} lists no node of the graph{listed}. Ids look like {nodes.ids[0]!r}.")
    notes += [*table.diagnostics, *matches.describe()]
    return nodes.ids[matches.matched_rows].tolist()


def read_pairs(
    source: object, nodes: NodeLookup, *, encoding: str | None = None, notes: list[str] | None = None
) -> np.ndarray:
    """Return the node rows of each pair in a file, a frame or a list, in its order. All must exist.

    Inexact matches are reported in `notes`.
    """
    return read_typed_pairs(source, nodes, (), encoding=encoding, notes=notes)[0]


def read_typed_pairs(
    source: object,
    nodes: NodeLookup,
    edge_types: tuple[str, ...],
    *,
    encoding: str | None = None,
    notes: list[str] | None = None,
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return `read_pairs`, and each pair's index in `edge_types` if the table has a column of them."""
    options = ReadOptions()
    hints = replace(build_edge_hints(options), header_keyword=None, count_endpoints=partial(count_matches, nodes))
    table = open_table(transpose_edge_index(load_source(source)), "pair", hints, encoding)
    type_column = _find_type_column(table, edge_types) if edge_types else None
    columns = choose_endpoint_columns(table, options, {type_column})
    frame = table.collect_rows()
    matches = match_columns(table, frame, columns, nodes)
    rows = np.column_stack([column.rows for column in matches])
    if len(unmatched := np.argwhere(rows < 0).tolist()):
        first, *others = dict.fromkeys(repr(matches[column].queries[row]) for row, column in unmatched)
        problem = Diagnostic(
            "unknown_node",
            "there is no node {node}.{others} Correct or remove such rows, or add their nodes with {option}.",
            node=first,
            others=f" {format_count(len(others), 'more id')} unknown: {format_list(others, 20)}." if others else "",
            option=Option("nodes"),
        )
        raise table.create_error(frame[LINE][unmatched[0][0]], problem)
    if notes is not None:
        notes += [diagnostic for column in matches for diagnostic in column.describe_inexact()]
    return rows, None if type_column is None else _parse_edge_types(table, frame, type_column, edge_types)


def read_groups(source: PathLike, count_nodes: Callable[[list[str]], int]) -> list[list[str]]:
    """Return the members on each line of a file, split at the separator that maximizes `count_nodes`."""
    text = normalize_unicode("".join(TextFile(read_file(source)).iterate_blocks()))

    def split_groups(separator: str) -> list[list[str]]:
        records = parse_records(text, separator, compile_comment_pattern(separator, allow_prefixed_ids=True))
        return [list(filter(None, record.fields)) for record in records]

    candidates = map(split_groups, SEPARATORS)
    return max(candidates, key=lambda groups: count_nodes([node for group in groups for node in group]))


def _find_type_column(table: Table, edge_types: tuple[str, ...]) -> str | None:
    if table.has_header or len(table.columns) != 3:
        return table.find_first_column("type", "edgetype", "relation", "predicate")
    return next((column.name for column in table.sample if not set(edge_types).isdisjoint(map(str, column))), None)


def _parse_edge_types(table: Table, frame: pl.DataFrame, column: str, edge_types: tuple[str, ...]) -> np.ndarray:
    names = frame[column].cast(pl.String)
    codes = names.cast(pl.Enum(edge_types), strict=False).to_physical()
    if codes.has_nulls():
        name = names.filter(codes.is_null())[0] or ""
        problem = f"there is no edge type {name!r}. The types are {format_list(edge_types, 20)}."
        raise table.create_error(frame[LINE].filter(codes.is_null())[0], problem)
    return codes.cast(pl.Int64).to_numpy()
