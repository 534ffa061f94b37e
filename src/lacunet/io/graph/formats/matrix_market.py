"""The Matrix Market coordinate format. It is parsed as a table, so that an error can name its line."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import coo_array

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.io.graph.formats.matrices import build_matrix_nodes, check_matrix_shape, is_asymmetric
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.delimited import read_delimited, read_head
from lacunet.io.tabular.table import LINE, HeaderHints, Table
from lacunet.io.tabular.text import TextFile
from lacunet.io.tabular.values import parse_numbers

_SIZE_LINE = re.compile(r"^[ \t]*(\d{1,30})[ \t]+(\d{1,30})[ \t]+(\d{1,30})[ \t]*$", re.MULTILINE | re.ASCII)


def has_matrix_market_banner(head: str) -> bool:
    """Return whether a file starts with "%%MatrixMarket"."""
    return re.match(r"%+ ?MatrixMarket", head, re.IGNORECASE) is not None


def read_matrix_market(text: TextFile, options: ReadOptions) -> GraphSource:
    """Read a real, integer or pattern matrix. Its ids count from 1."""
    head = read_head(text)
    banner = head.partition("\n")[0].lower() if has_matrix_market_banner(head) else ""
    size_line = _SIZE_LINE.search(head)
    if re.search("array|complex|skew|hermitian", banner) or not size_line:
        expected = "a coordinate matrix of real numbers, with a line of rows, columns and entries"
        raise InputError(f"{text.name} is not {expected}. Save it with scipy.io.mmwrite from a sparse matrix.")
    row_count, column_count, entry_count = map(int, size_line.groups())
    check_matrix_shape(text.name, row_count, column_count)
    # The size line is the header.
    table = read_delimited(text, HeaderHints(frozenset(), has_header=True, separator=" "))
    entries = table.collect_rows()
    if len(entries) != entry_count:
        problem = f"declares {entry_count:,} entries but holds {len(entries):,}"
        raise InputError(f"{text.name} {problem}. Check that it is complete.")
    rows = _parse_indices(table, entries, table.columns[0], row_count)
    columns = _parse_indices(table, entries, table.columns[1], column_count)
    is_square = row_count == column_count
    nodes = build_matrix_nodes(text.name, row_count, column_count, first_id=1)
    endpoints = np.stack([rows, columns if is_square else columns + row_count])
    if not is_square:
        nodes, endpoints = _select_used_nodes(nodes, endpoints)
    frame = entries.select(LINE, source=endpoints[0], target=endpoints[1])
    values = entries[table.columns[2]]
    if "pattern" not in banner and (banner or values.count()):
        frame = frame.with_columns(weight=values)
    directed = None
    if is_square and "general" in banner:
        weights = parse_numbers(values).values.fill_null(1).to_numpy()
        if is_asymmetric(coo_array((weights, (rows, columns)), (row_count, row_count), dtype=np.float64)):
            directed = True
    edges = replace(Table.from_frame(text.name, frame), separator=" ")
    types = None if is_square else ("row", "column")
    return GraphSource(edges, directed, nodes, preserves_order=True, has_index_endpoints=True, endpoint_types=types)


def _select_used_nodes(nodes: Table, endpoints: np.ndarray) -> tuple[Table, np.ndarray]:
    """Drop a rectangular matrix's empty rows and columns, which are usually gaps in two ranges of numeric ids."""
    ids = nodes.collect_rows().drop(LINE)
    used, new_endpoints = np.unique(endpoints, return_inverse=True)
    used_nodes = Table.from_frame(nodes.name, ids[used])
    used_nodes.diagnostics += nodes.diagnostics
    if empty_count := len(ids) - len(used):
        template = "{name}: left out {count} without an entry. A node table ({option}) can add such nodes."
        count = format_count(empty_count, "row or column", "rows or columns")
        diagnostic = Diagnostic("empty_matrix_sides", template, name=nodes.name, count=count, option=Option("nodes"))
        used_nodes.diagnostics.append(diagnostic)
    return used_nodes, new_endpoints


def _parse_indices(table: Table, entries: pl.DataFrame, column: str, size: int) -> np.ndarray:
    """Return a column of 1-based indices as 0-based ones."""
    indices = entries[column].cast(pl.Int64, strict=False)
    is_invalid = ~indices.is_between(1, size).fill_null(False)
    if is_invalid.any():
        problem = f"{entries[column].filter(is_invalid)[0] or ''!r} must be a row or column from 1 to {size:,}."
        raise table.create_error(entries[LINE].filter(is_invalid)[0], problem)
    return indices.to_numpy() - 1
