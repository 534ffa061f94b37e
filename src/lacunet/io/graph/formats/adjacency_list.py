"""Adjacency lists: a node and its neighbors, if any, on each line."""

from dataclasses import replace

import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.delimited import read_lines, read_lists
from lacunet.io.tabular.table import LINE, Table
from lacunet.io.tabular.text import TextFile


def read_adjacency_list(text: TextFile, options: ReadOptions) -> GraphSource:
    """Read lines of a node and its neighbors."""
    separator = options.separator or _choose_separator(_read_sample(text))
    lists = read_lists(text, separator, first_line=2 if options.header else 1)
    rows = lists.collect_rows().select(LINE, source=pl.col("node").str.strip_suffix(":"), target="item")
    return _build_source(text.name, rows, separator)


def read_sif(text: TextFile, options: ReadOptions) -> GraphSource:
    """Read Cytoscape's SIF: a node, a relation and neighbors. Tabs separate them if there are any, or else spaces."""
    has_tabs = any(lines["text"].str.contains("\t", literal=True).any() for lines in read_lines(text))
    separator = options.separator or ("\t" if has_tabs else " ")
    lists = read_lists(text, separator, first_line=2 if options.header else 1)
    rows = lists.collect_rows().select(
        LINE,
        source="node",
        target=pl.when(~pl.col(LINE).is_first_distinct()).then("item"),
        relation=pl.when(pl.col(LINE).is_first_distinct()).then("item").forward_fill(),
    )
    source = _build_source(text.name, rows, separator)
    if source.edges.sample.is_empty() and len(rows):
        template = "{name} has no line of a node, a relation and a node. Check it, or specify the separator ({option})."
        raise InputError(Diagnostic("no_sif_edges", template, name=text.name, option=Option("separator")))
    return replace(source, edge_type_column="relation")


def _build_source(name: str, rows: pl.DataFrame, separator: str) -> GraphSource:
    """Return the graph of `rows`, in which a null target leaves the source without an edge."""
    rows = rows.drop_nulls("source")
    edges = replace(Table.from_frame(name, rows.filter(pl.col("target") != "")), separator=separator)
    return GraphSource(edges, nodes=Table.from_frame(name, rows.select(id=pl.col("source").unique())))


def _read_sample(text: TextFile) -> pl.Series:
    return next((lines["text"][:100] for lines in read_lines(text) if len(lines)), pl.Series([""]))


def _choose_separator(sample: pl.Series) -> str:
    separator = next((choice for choice in "\t,;" if sample.str.contains(choice).any()), " ")
    if separator == "\t" and not sample.str.contains(r"\t.*\t").any():
        return " "  # a tab after the node, and spaces between its neighbors
    return separator
