"""The default format: a table with one row per edge, in delimited text, a binary file or a frame."""

import re

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.io.files import File
from lacunet.io.graph.edge_columns import build_edge_hints
from lacunet.io.graph.edge_index import transpose_edge_index
from lacunet.io.graph.formats.biogrid import qualify_shared_symbols
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.graph.formats.square_table import is_matrix_table, read_matrix_table
from lacunet.io.graph.formats.string_db import read_preferred_names
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.delimited import read_delimited
from lacunet.io.tabular.reader import open_table
from lacunet.io.tabular.table import Table
from lacunet.io.tabular.text import TextFile


def read_delimited_table(text: TextFile, options: ReadOptions) -> GraphSource:
    """Read CSV, TSV or a SNAP edge list."""
    table = read_delimited(text, build_edge_hints(options))
    if text.suffix == ".cites" and options.directed and not table.has_header and options.source is None:
        template = "{name} lists the cited paper first. {source} {target} follows the citations."
        fields = {"name": text.name, "source": Option("source", 2), "target": Option("target", 1)}
        table.diagnostics.append(Diagnostic("cited_first", template, **fields))
    return _interpret_table(table, options)


def read_binary_table(file: File, options: ReadOptions) -> GraphSource:
    """Read Parquet, Arrow or a workbook."""
    return _interpret_table(open_table(file, "edge", build_edge_hints(options), None, options.format), options)


def read_frame(frame: object, options: ReadOptions) -> GraphSource:
    """Read a data frame, a dict of columns or a list of rows."""
    if options.format is None:
        frame = transpose_edge_index(frame)
    return _interpret_table(open_table(frame, "edge", build_edge_hints(options), None), options)


def _interpret_table(table: Table, options: ReadOptions) -> GraphSource:
    may_be_matrix = options.format is None and options.source is None and options.target is None
    if options.format == "matrix" or (may_be_matrix and is_matrix_table(table, build_edge_hints(options).column_names)):
        return read_matrix_table(table)
    qualify_shared_symbols(table, options)
    if options.source is None and options.target is None and (proteins := read_preferred_names(table)) is not None:
        return GraphSource(table, nodes=Table.from_frame(table.name, proteins.select("id")), names=proteins["name"])
    return GraphSource(table, _parse_snap_direction(table.comments))


def _parse_snap_direction(comments: list[str]) -> bool | None:
    """Return whether a comment such as "# Directed graph" declares directed edges, or None if there is none."""
    for comment in comments:
        if match := re.match(r"\W*(un)?directed\b", comment, re.IGNORECASE):
            return not match[1]
    return None
