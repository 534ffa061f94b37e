"""Joining a table to nodes that are already indexed, by id or by display name."""

import unicodedata
from collections.abc import Sequence
from functools import partial
from pathlib import PurePath

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError
from lacunet.core.graph import Graph
from lacunet.core.lookup import NodeLookup
from lacunet.core.name_matching import NodeMatches
from lacunet.io.graph.entity_names import extract_noun, find_named_type
from lacunet.io.graph.id_checks import build_disjoint_ids_error, check_ids
from lacunet.io.graph.node_columns import DISPLAY_NAME_COLUMNS, ID_NAMES, LABEL_NAMES, choose_id_column
from lacunet.io.tabular.reader import open_table
from lacunet.io.tabular.table import LINE, HeaderHints, Table


def match_ids(nodes: NodeLookup, ids: pl.Series) -> NodeMatches:
    """Apply `NodeLookup.match` to a column."""
    ids = qualify_ids(nodes, ids)
    values = [tuple(node) if isinstance(node, list) else node for node in ids.to_list()]
    if ids.dtype.is_float():
        values = [int(node) if node.is_integer() else node for node in ids.to_list()]
    if ids.dtype == pl.String:  # ids from files are in NFC, while those from frames may be in NFD
        for index in np.flatnonzero((ids.str.normalize("NFD") != ids).fill_null(False).to_numpy()):
            spellings = [values[index], unicodedata.normalize("NFD", str(values[index]))]
            composed_row, decomposed_row = nodes.find(spellings, by_name=False)
            if composed_row < 0 <= decomposed_row:
                values[index] = spellings[1]
    return nodes.match(values)


def qualify_ids(nodes: NodeLookup, ids: pl.Series, table_name: str = "", default_type: str | None = None) -> pl.Series:
    """Return `ids` as TYPE:ID, if `nodes` has such ids for the type that the column or its table is named for."""
    if ids.dtype != pl.String and not ids.dtype.is_integer():
        return ids
    if isinstance(nodes, Graph):
        type_names = [find_named_type(ids.name, table_name, nodes.node_type_names) or default_type]
    else:
        type_names = [extract_noun(ids.name), extract_noun(PurePath(table_name).name.partition(".")[0])]
    for name in filter(None, type_names):
        texts = ids.cast(pl.String)
        qualified = (f"{name}:" + texts).rename(ids.name)
        is_matched = pl.Series(nodes.find(qualified.to_list(), by_name=False) >= 0)
        if is_matched.any():  # the other integers are of this type too, and must not match another type's nodes
            return qualified.zip_with(is_matched | texts.str.contains("^[0-9]+$").fill_null(False), texts)
    return ids


def qualify_columns(table: Table, frame: pl.DataFrame, columns: Sequence[str], nodes: NodeLookup) -> pl.DataFrame:
    """Return `frame` with qualified ids in `columns`, or raise InputError for an id that several types have.

    Two columns are pairs, whose types default to those of the graph's own edges.
    """
    graph = nodes if isinstance(nodes, Graph) else None
    default_types: Sequence[str | None] = [None] * len(columns)
    if graph is not None and graph.endpoint_types and len(columns) == 2:
        default_types = graph.endpoint_types
    for column, default_type in zip(columns, default_types, strict=True):
        ids = qualify_ids(nodes, frame[column], table.name if len(columns) == 1 else "", default_type)
        frame = frame.with_columns(ids)
        if graph is not None and graph.node_types is not None and (ids.dtype == pl.String or ids.dtype.is_integer()):
            for node, candidates in graph.match(ids.to_list()).ambiguous.items():
                if all(str(candidate).endswith(f":{node}") for candidate in candidates):
                    remedy = (
                        f"Write it in full, or name the column for its type, such as {graph.node_type_names[0]}_id."
                    )
                    problem = f"the id {str(node)!r} may be {' or '.join(map(str, candidates))}. {remedy}"
                    raise table.create_error(frame[LINE].filter(ids == node)[0], problem)
    return frame


def match_columns(table: Table, frame: pl.DataFrame, columns: Sequence[str], nodes: NodeLookup) -> list[NodeMatches]:
    """Return the matches of each of `columns`, or raise InputError for a row without an id."""
    for column in columns:
        check_ids(table, frame, column)
    frame = qualify_columns(table, frame, columns, nodes)
    return [match_ids(nodes, frame[column]) for column in columns]


def count_matches(nodes: NodeLookup, ids: pl.Series) -> int:
    """Return how many of `ids` are in `nodes`, as any type."""
    matches = match_ids(nodes, ids.drop_nulls())
    return len(matches.matched_rows) + len(matches.ambiguous)


def open_keyed_table(source: object, role: str, nodes: NodeLookup, encoding: str | None) -> Table:
    """Open a table whose rows are keyed by the ids of `nodes`. `role` is a noun for messages, such as "label"."""
    names = frozenset({*ID_NAMES, *DISPLAY_NAME_COLUMNS, *LABEL_NAMES})
    return open_table(source, role, HeaderHints(names, count_nodes=partial(count_matches, nodes)), encoding)


def choose_key_column(table: Table, nodes: NodeLookup, description: str) -> str:
    """Return the id column of a table that must also have a column of `description`, such as "labels"."""
    if len(table.columns) < 2:
        raise InputError(f"{table.name} has one column, but needs two: ids and {description}. Check its separator.")
    return choose_id_column(table, None, partial(count_matches, nodes))


def join_column(
    table: Table, nodes: NodeLookup, id_column: str, column: str | None, description: str
) -> tuple[np.ndarray, pl.Series, pl.Series]:
    """Return the node row and the value of each matched table row, and the unmatched ids.

    `column` defaults to the first column other than `id_column`.
    """
    candidates = [name for name in table.columns if name != id_column]
    if column is None or column == id_column:
        column = candidates[0]
    if len(candidates) > 1:
        template = "{name}: took the {description} from the column {column!r}."
        diagnostic = Diagnostic("value_column", template, name=table.name, description=description, column=column)
        table.diagnostics.append(diagnostic)
    frame = table.collect_rows()
    (matches,) = match_columns(table, frame, [id_column], nodes)
    matches = matches.drop_case_variants()
    table.diagnostics += matches.describe_inexact()
    rows = matches.rows
    is_matched = rows >= 0
    if not is_matched.any():
        raise build_disjoint_ids_error(table, id_column, frame[id_column], nodes.ids[:3].tolist(), None)
    values = frame[column].gather(np.flatnonzero(is_matched))
    return rows[is_matched], values, frame[id_column].gather(np.flatnonzero(~is_matched))
