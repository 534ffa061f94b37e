"""Reading named sets of a graph's nodes: lists of positives, and annotation terms."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count, format_list
from lacunet.core.lookup import NodeLookup, build_id_column
from lacunet.io.files import File
from lacunet.io.graph.id_checks import build_disjoint_ids_error
from lacunet.io.graph.node_join import count_matches, open_keyed_table, qualify_ids
from lacunet.io.tabular.delimited import read_lines
from lacunet.io.tabular.reader import load_source
from lacunet.io.tabular.table import Table
from lacunet.io.tabular.text import TextFile

type SetRole = Literal["positive", "annotation"]

_DEFAULT_SET_NAME = "positives"
_SET_COLUMN_NAMES = {
    "positive": ("set", "geneset", "setname", "list"),
    "annotation": ("term", "termid", "goterm", "goid", "go", "pathway", "annotation", "set", "geneset", "label"),
}


class NodeSets(NamedTuple):
    """Sets of nodes in the order of their `names`. `members` is a binary matrix with one row per set."""

    names: list[str]
    members: csr_array


def read_node_sets(source: object, nodes: NodeLookup, role: SetRole, diagnostics: list[str]) -> NodeSets:
    """Read a table of ids and set names, a GMT or GAF file, a mapping of set names to nodes, or a list of nodes.

    Ids that `nodes` lacks are left out and reported together in `diagnostics`.
    """
    source = load_source(source)
    table = _open_membership_table(source, nodes, role)
    id_column = max(table.columns, key=lambda name: _rank_id_column(table, name, nodes))
    set_column = _choose_set_column(table, id_column, role)
    frame = table.collect_rows().filter(pl.col(id_column).is_not_null())
    if set_column is not None:
        if unnamed_count := frame[set_column].null_count():
            template = "{name}: left out {rows} with no value in the column {column!r}."
            row_count = format_count(unnamed_count, "row")
            diagnostics.append(Diagnostic("unnamed_sets", template, name=table.name, rows=row_count, column=set_column))
        frame = frame.filter(pl.col(set_column).is_not_null())
        # The names in a GMT file or a mapping are single terms, whatever they contain.
        has_single_terms = isinstance(source, Mapping) or (isinstance(source, File) and source.suffix == ".gmt")
        if role == "annotation" and not has_single_terms:
            frame = _split_terms(frame, set_column)
    ids = frame[id_column]
    matches = nodes.match(qualify_ids(nodes, ids, table.name).to_list())
    rows = matches.rows
    is_matched = rows >= 0
    if not is_matched.any():
        raise build_disjoint_ids_error(table, id_column, ids, nodes.ids[:3].tolist(), None)
    diagnostics += [*table.diagnostics, *matches.describe()]
    if set_column is None:
        set_names = pl.repeat(_DEFAULT_SET_NAME, len(frame), eager=True)
    else:
        set_names = frame[set_column].cast(pl.String)
    names = set_names.filter(is_matched).unique().sort()
    if lost_sets := set_names.filter(~set_names.is_in(names.implode())).unique().sort().to_list():
        template = "{name}: no member of these sets is in the graph: {sets}."
        diagnostics.append(Diagnostic("empty_sets", template, name=table.name, sets=format_list(lost_sets)))
    set_indices = names.search_sorted(set_names.filter(is_matched)).to_numpy()
    members = csr_array(
        (np.ones(len(set_indices), np.float32), (set_indices, rows[is_matched])), (len(names), len(nodes))
    )
    members.data[:] = 1  # a node may be listed twice, or under two names
    return NodeSets(names.to_list(), members)


def _split_terms(frame: pl.DataFrame, column: str) -> pl.DataFrame:
    """Return one row for each term of a list or of a value such as "GO:1; GO:2", as UniProt exports them."""
    terms = pl.col(column)
    if frame[column].dtype != pl.List:
        frame = frame.with_columns(terms.cast(pl.String).str.replace_all("|", ";", literal=True).str.split(";"))
    frame = frame.explode(column, empty_as_null=True)
    return frame.with_columns(terms.cast(pl.String).str.strip_chars()).filter(terms != "")


def _open_membership_table(source: object, nodes: NodeLookup, role: SetRole) -> Table:
    if isinstance(source, File) and source.suffix in (".gmt", ".gaf"):
        lines = pl.concat([batch["text"] for batch in read_lines(TextFile(source))] or [pl.Series(dtype=pl.String)])
        parse_fields = _parse_gmt if source.suffix == ".gmt" else _parse_gaf
        return Table.from_frame(source.name, parse_fields(lines.str.split("\t"), nodes))
    if isinstance(source, Mapping) and "id" not in source:
        source = _flatten_mapping(source, nodes)
    elif isinstance(source, list | tuple | set | frozenset | range) and not _holds_rows(source, nodes):
        source = build_id_column("id", source).to_frame()
    return open_keyed_table(source, role, nodes, None)


def _holds_rows(items: Iterable[object], nodes: NodeLookup) -> bool:
    """Return whether `items` are rows such as (id, set), and not ids, which may be tuples too."""
    first = next(iter(items), None)
    return isinstance(first, list | dict) or (isinstance(first, tuple) and nodes.find([first])[0] < 0)


def _flatten_mapping(mapping: Mapping[object, object], nodes: NodeLookup) -> pl.DataFrame:
    """Return the rows of {set: nodes} or, if the keys are the nodes, of {node: sets}."""
    pairs = [
        (key, value)
        for key, values in mapping.items()
        for value in (values if isinstance(values, Iterable) and not isinstance(values, str) else [values])
    ]
    keys = [key for key, _ in pairs]
    values = [value for _, value in pairs]
    if (nodes.find(keys) >= 0).sum() > (nodes.find(values) >= 0).sum():
        keys, values = values, keys
    return pl.DataFrame([build_id_column("id", values), pl.Series("set", map(str, keys), pl.String)])


def _parse_gmt(fields: pl.Series, nodes: NodeLookup) -> pl.DataFrame:
    """Parse Gene Matrix Transposed lines: a set's name, its description, and its members."""
    frame = pl.DataFrame({"id": fields.list.slice(2), "set": fields.list.first()}).explode("id", empty_as_null=True)
    return frame.with_columns(pl.all().str.strip_chars()).filter(pl.col("id") != "")


def _parse_gaf(fields: pl.Series, nodes: NodeLookup) -> pl.DataFrame:
    """Parse GO Annotation File lines. The id is the accession, the symbol or the first synonym, whichever matches."""

    def get_field(index: int) -> pl.Series:
        return fields.list.get(index, null_on_oob=True)

    is_annotation = ~get_field(0).str.starts_with("!") & ~get_field(3).str.contains(r"\bNOT\b")
    fields = fields.filter(is_annotation)
    id_columns = [get_field(1), get_field(2), get_field(10).str.split("|").list.first()]
    ids = max(id_columns, key=lambda column: count_matches(nodes, column.unique()))
    return pl.DataFrame({"id": ids, "set": get_field(4)})


def _rank_id_column(table: Table, name: str, nodes: NodeLookup) -> tuple[bool, bool, bool, int]:
    """Return a sort key that prefers a column named "id", avoids one named as sets are, and then counts matches."""
    column = table.sample[name]
    match_count = 0 if column.dtype.is_nested() else count_matches(nodes, column)
    is_set_column = any(name == table.find_first_column(*names) for names in _SET_COLUMN_NAMES.values())
    is_id_column = name == table.find_first_column("id", "node", "gene", "protein")
    return is_id_column and match_count > 0, not is_set_column, match_count > 0, match_count


def _choose_set_column(table: Table, id_column: str, role: SetRole) -> str | None:
    others = [name for name in table.columns if name != id_column]
    if (named := table.find_first_column(*_SET_COLUMN_NAMES[role])) in others:
        return named
    if role == "positive":
        if table.has_header or len(others) != 1:
            return None
        # Without a header, repeated text beside the ids is a set's name. Numbers are scores, such as fold changes.
        values = table.sample[others[0]].drop_nulls()
        is_numeric = not values.cast(pl.Float64, strict=False).has_nulls()
        return None if is_numeric or values.n_unique() == len(values) else others[0]
    if len(others) != 1:
        columns = format_list([repr(name) for name in table.columns])
        raise InputError(f"{table.name} needs a column of ids and one named 'term'. Its columns are {columns}.")
    return others[0]
