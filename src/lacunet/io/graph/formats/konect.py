"""KONECT's format: rows of two nodes, a weight and a time, under a banner such as "% bip unweighted"."""

import re
from dataclasses import replace

import polars as pl

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.formatting import format_count
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.graph.id_checks import check_ids
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.delimited import read_delimited, read_head
from lacunet.io.tabular.table import LINE, HeaderHints, Table
from lacunet.io.tabular.text import TextFile

_BANNER = re.compile(r"% *(?P<structure>sym|asym|bip)\b[ \t]*(?P<weight_type>\w*)")
_COMMA_ROW = re.compile(r"^[0-9]+ *, *[0-9]", re.MULTILINE)
_COLUMN_NAMES = ("source", "target", "weight", "time")
_MULTIGRAPH_TYPES = ("positive", "multiposweighted", "multisigned", "multiweighted", "dynamic")
_RATING_TYPES = ("weighted", "multiweighted")


def has_konect_banner(head: str) -> bool:
    """Return whether a file starts with KONECT's banner."""
    return _BANNER.match(head) is not None


def read_konect(text: TextFile, options: ReadOptions) -> GraphSource:
    """Read the edges as the banner's weight type defines them. Each side of a bipartite graph is numbered from 1."""
    separator = options.separator or ("," if _COMMA_ROW.search(read_head(text)) else " ")
    table = read_delimited(text, HeaderHints(frozenset(), has_header=False, separator=separator))
    banner = _BANNER.match(table.comments[0]) if table.comments else None
    if banner is None or len(table.columns) < 2:
        return GraphSource(table)
    rows = table.collect_rows()
    for column in table.columns[:2]:
        check_ids(table, rows, column)
    rows = rows.rename(dict(zip(table.columns, _COLUMN_NAMES, strict=False)))
    weight_type = banner["weight_type"]
    if banner["structure"] == "bip":
        rows = rows.with_columns(source="left:" + pl.col("source"), target="right:" + pl.col("target"))
        template = "{name} is bipartite, so its sides are distinct nodes, named left:1, right:1 and so on."
        table.diagnostics.append(Diagnostic("bipartite_input", template, name=text.name))
    elif banner["structure"] == "sym" and weight_type in _MULTIGRAPH_TYPES:
        # "1 2" and "2 1" are parallel edges here, not one edge that is listed in both directions.
        endpoints = pl.col("source", "target")
        rows = rows.with_columns(source=pl.min_horizontal(endpoints), target=pl.max_horizontal(endpoints))
    nodes = None
    if weight_type == "positive":
        rows = rows.with_columns(weight=pl.col("weight").fill_null("1") if "weight" in rows.columns else pl.lit("1"))
    elif weight_type == "dynamic" and "weight" in rows.columns:
        nodes = Table.from_frame(text.name, pl.concat([rows["source"], rows["target"]]).unique().to_frame("id"))
        rows = _apply_changes(table, rows)
    elif weight_type in _RATING_TYPES and "weight" in rows.columns and options.weight is None:
        rows = _interpret_ratings(table, rows)
    edges = replace(Table.from_frame(text.name, rows), separator=separator, diagnostics=table.diagnostics)
    return GraphSource(
        edges,
        directed=banner["structure"] == "asym",
        nodes=nodes,
        time_column="time" if "time" in rows.columns and not rows["time"].has_nulls() else None,
        endpoint_types=("left", "right") if banner["structure"] == "bip" else None,
    )


def _apply_changes(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Return the last row of each edge, unless that row removes it with −1."""
    changes = rows["weight"].cast(pl.Float64, strict=False)
    if (is_invalid := changes.abs().ne_missing(1)).any():
        problem = f"{rows['weight'].filter(is_invalid)[0] or ''!r} must be +1 or -1 in a dynamic network."
        raise table.create_error(rows[LINE].filter(is_invalid)[0], problem)
    rows = rows.with_columns(weight=changes)
    last_rows = _select_last_rows(rows)
    remaining = last_rows.filter(pl.col("weight") > 0).drop("weight")
    template = "{name} is dynamic, and was read in its final state, without {count}."
    count = format_count(len(last_rows) - len(remaining), "removed edge")
    table.diagnostics.append(Diagnostic("dynamic_input", template, name=table.name, count=count))
    return remaining


def _select_last_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the last row of each pair, by time and then by line."""
    if "time" in rows.columns:
        rows = rows.sort(pl.col("time").cast(pl.Float64, strict=False), LINE)
    return rows.unique(["source", "target"], keep="last", maintain_order=True)


def _interpret_ratings(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Keep each pair's last rating as its weight. A rating of 0 or less is an edge, so its scale gives no weights."""
    if not (rows["weight"].cast(pl.Float64, strict=False) <= 0).any():
        last_rows = _select_last_rows(rows)
        if replaced_count := len(rows) - len(last_rows):
            template = "{name}: dropped {count} that a later rating of the same pair replaces."
            count = format_count(replaced_count, "rating")
            table.diagnostics.append(Diagnostic("replaced_ratings", template, name=table.name, count=count))
        return last_rows
    template = "{name} has ratings of 0 or less, so each rating is an edge without a weight."
    table.diagnostics.append(Diagnostic("unweighted_ratings", template, name=table.name))
    return rows.rename({"weight": "rating"})
