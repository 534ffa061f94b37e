"""Choosing the columns of a table about nodes: the id column, and the columns that options name."""

import re
from collections.abc import Callable

import polars as pl

from lacunet.core.columns import ColumnType
from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.io.graph.neo4j import find_field_columns
from lacunet.io.options import Column, ReadOptions
from lacunet.io.tabular.table import HeaderHints, Table, normalize_name, split_names

type NodeCounter = Callable[[pl.Series], int]  # returns how many of the values are ids of the graph's nodes

# Normalized column names, in order of precedence.
ID_NAMES = ("id", "node", "nodeid", "stringproteinid", "proteinexternalid")
DISPLAY_NAME_COLUMNS = ("preferredname", "name", "displayname", "symbol", "genesymbol", "genename", "title", "label")
LABEL_NAMES = ("label", "labels", "class", "classes", "category", "group", "community", "y", "target")
TYPE_BY_KEYWORD = {
    "categorical": ColumnType.CATEGORY,
    "numeric": ColumnType.NUMBER,
    "text": ColumnType.TEXT,
    "tags": ColumnType.TAGS,
}
_COLUMN_KEYWORDS = (*TYPE_BY_KEYWORD, "ignore")
_MAX_ID_CANDIDATES = 50


def build_node_hints(count_nodes: NodeCounter, options: ReadOptions) -> HeaderHints:
    """Return the hints for detecting the node table's header."""
    requested = [name for keyword in _COLUMN_KEYWORDS for name in split_names(getattr(options, keyword))]
    requested += [str(options.node_id or ""), str(options.node_type or "")]
    names = {*ID_NAMES, "name", "label", *(normalize_name(name) for name in requested if not name.isdigit())}
    return HeaderHints(frozenset(names - {""}), "node_header", options.node_header, count_nodes=count_nodes)


def choose_id_column(table: Table, requested: Column | None = None, count_nodes: NodeCounter | None = None) -> str:
    """Return the `requested` column, else one named like "id" or "node", else the first that holds node ids."""
    if requested is not None:
        return table.resolve_column(requested, Option("node_id"))
    neo4j_column = next(iter(find_field_columns(table.columns, "ID")), None)
    if named_column := neo4j_column or table.find_first_column(*ID_NAMES):
        return named_column
    first, *others = table.columns
    if count_nodes is None or table.sample[first].dtype == pl.Object:
        return first
    first_match_count = count_nodes(table.sample[first])
    is_saved_index = table.has_header and re.fullmatch("column1|unnamed0|index", normalize_name(first))
    if first_match_count and not is_saved_index:
        return first
    # The first column matches no node or may be a saved index, so a column that mostly matches takes precedence.
    for name in others[:_MAX_ID_CANDIDATES]:
        values = table.sample[name].drop_nulls()
        has_id_name = re.search(r"(?i:[\W_]id|^(id|node)[\W_].*)$|[a-z]I[dD]$", name)
        is_text = values.dtype == pl.String and not values.str.contains(r"^[0-9.]+$").any()
        if (has_id_name or is_text) and not values.dtype.is_nested() and len(values) == len(table.sample):
            has_enough_matches = count_nodes(values) >= max(1, first_match_count, len(values) / 2)
            if has_enough_matches and (not first_match_count or values.n_unique() == len(values)):
                return name
    return first


def resolve_declared_columns(tables: list[Table], options: ReadOptions) -> dict[str, list[str]]:
    """Return the node columns that each keyword names, or raise InputError for a column that no table has."""
    columns_by_keyword: dict[str, list[str]] = {}
    for keyword in _COLUMN_KEYWORDS:
        requested = getattr(options, keyword)
        if split_names(requested) and not tables:
            template = "{option} names node columns, but there is no node table. Pass {remedy}."
            raise InputError(Diagnostic("no_node_table", template, option=Option(keyword), remedy=Option("nodes")))
        columns_by_keyword[keyword] = []
        for column in [requested] if isinstance(requested, str | int) else requested:
            table = next((table for table in reversed(tables) if table.find_column(column)), tables[-1])
            columns_by_keyword[keyword] += table.resolve_columns(column, Option(keyword))
    return columns_by_keyword
