"""Reading the nodes' display names and aliases."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.formatting import format_count
from lacunet.core.graph import Graph
from lacunet.core.lookup import NodeLookup, to_object_array
from lacunet.io.graph.id_checks import build_disjoint_ids_error
from lacunet.io.graph.node_columns import DISPLAY_NAME_COLUMNS
from lacunet.io.graph.node_join import choose_key_column, match_columns, open_keyed_table
from lacunet.io.tabular.reader import load_source
from lacunet.io.tabular.table import Table

_ALIAS_COLUMNS = ("alias", "aliases", "synonym", "synonyms")
# The `source` values of STRING's aliases file that mark a gene symbol, in order of precedence.
_SYMBOL_SOURCES = r"HGNC_symbol|BioMart_HUGO|SGD_PRIMARY", r"UniProt_GN_Name", r"KEGG_NAME(_|$| )"


@dataclass(frozen=True, eq=False)
class NamedNodes(NodeLookup):
    """Ids with their display names and aliases, and the diagnostics from reading those."""

    ids: np.ndarray
    names: np.ndarray | None = None
    aliases: np.ndarray | None = None
    notes: tuple[str, ...] = ()


def load_name_sources(names: object) -> list[object]:
    """Return the tables in the argument `names`: none, one, or a list of paths. Each can be read repeatedly."""
    if isinstance(names, list | tuple) and all(isinstance(path, str | os.PathLike) for path in names):
        return list(map(load_source, names))
    return [] if names is None else [load_source(names)]


def attach_names(graph: Graph, sources: Sequence[object], encoding: str | None) -> Graph:
    """Return `graph` with the display names and aliases in `sources`, which replace its own."""
    nodes = read_names(graph, sources, encoding)
    names = nodes.names
    if names is not None and graph.names is not None:
        names = np.where(np.equal(names, None), graph.names, names)  # type: ignore[call-overload]
    return replace(graph, names=names, aliases=nodes.aliases, notes=(*graph.notes, *nodes.notes))


def read_names(nodes: NodeLookup, sources: Sequence[object], encoding: str | None) -> NamedNodes:
    """Return the names of `nodes`. A node's first name is its display name, and any others are aliases."""
    ids = nodes.ids
    frames = []
    diagnostics: list[str] = []
    for source in sources:
        table = open_keyed_table(source, "name", nodes, encoding)
        frames.append(_read_name_rows(table, nodes))
        count = frames[-1].filter(pl.col("row") >= 0)["row"].n_unique()
        fields = {"name": table.name, "count": count, "nodes": format_count(len(ids), "node")}
        diagnostics += [
            *table.diagnostics,
            Diagnostic("names_read", "Names from {name} for {count:,} of {nodes}.", **fields),
        ]
    if not frames:
        return NamedNodes(ids)
    rows = pl.concat(frames).sort("priority", nulls_last=True, maintain_order=True)
    is_matched = pl.col("row") >= 0
    displayed = rows.filter(is_matched, pl.col("priority").is_not_null()).unique("row", keep="first")
    names = np.full(len(ids), None, object)
    names[displayed["row"].to_numpy()] = to_object_array(displayed["name"].to_list())
    # An alias that also names a gene outside the graph is ambiguous, although only one node has it.
    outside_names = rows.filter(~is_matched)["name"].str.to_lowercase().unique().implode()
    others = rows.filter(is_matched, ~pl.col("name").str.to_lowercase().is_in(outside_names))
    groups = others.join(displayed, ["row", "name"], "anti").group_by("row").agg(pl.col("name").unique().sort())
    aliases = None
    if len(groups):
        aliases = to_object_array(() for _ in ids)
        aliases[groups["row"].to_numpy()] = to_object_array(map(tuple, groups["name"].to_list()))
    return NamedNodes(ids, names, aliases, tuple(diagnostics))


def _read_name_rows(table: Table, nodes: NodeLookup) -> pl.DataFrame:
    """Return each name with its node's `row`, or −1, and its `priority` as the display name, or null."""
    id_column = choose_key_column(table, nodes, "names")
    candidates = [name for name in table.columns if name != id_column]
    alias_column = table.find_first_column(*_ALIAS_COLUMNS)
    name_column = table.find_first_column(*DISPLAY_NAME_COLUMNS)
    source_column = table.find_first_column("source") if alias_column else None
    if name_column not in candidates:
        name_column = alias_column if alias_column in candidates else candidates[0]
    if len(candidates) > 1:
        template = "{name}: took the names from the column {column!r}."
        table.diagnostics.append(Diagnostic("value_column", template, name=table.name, column=name_column))
    frame = table.collect_rows()
    rows = match_columns(table, frame, [id_column], nodes)[0].drop_case_variants().rows
    if not (rows >= 0).any():
        raise build_disjoint_ids_error(table, id_column, frame[id_column], nodes.ids[:3].tolist(), None)
    names = pl.DataFrame({"row": rows, "name": _convert_to_text(frame[name_column])}).with_columns(priority=0)
    if name_column == alias_column:
        priority = pl.lit(1)
        if source_column:
            sources = frame[source_column].cast(pl.String)
            priority = pl.coalesce(
                pl.when(sources.str.contains(pattern)).then(rank) for rank, pattern in enumerate(_SYMBOL_SOURCES, 1)
            )
        names = names.with_columns(priority=priority)
    elif alias_column in candidates:
        aliases = names.with_columns(name=_convert_to_text(frame[alias_column]).str.extract_all(r"[^|;,]+"))
        aliases = aliases.explode("name", empty_as_null=True).with_columns(pl.col("name").str.strip_chars())
        names = pl.concat([names, aliases.filter(pl.col("name") != "-").with_columns(priority=pl.lit(None, pl.Int32))])
    return names.drop_nulls("name")


def _convert_to_text(values: pl.Series) -> pl.Series:
    if values.dtype == pl.String:
        return values
    if values.dtype == pl.List(pl.String):
        return values.list.join("|")
    return pl.Series([None if value is None else str(value) for value in values.to_list()], dtype=pl.String)
