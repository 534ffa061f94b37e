"""Reading node labels, from a table of their own or from a column of a node table."""

import os

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count, format_list
from lacunet.core.lookup import NodeLookup
from lacunet.io.files import File
from lacunet.io.graph.node_columns import LABEL_NAMES
from lacunet.io.graph.node_inputs import LabelColumn, NodeInputs
from lacunet.io.graph.node_join import choose_key_column, join_column, open_keyed_table
from lacunet.io.options import Column
from lacunet.io.tabular.delimited import read_lists
from lacunet.io.tabular.reader import detect_table_format, load_source
from lacunet.io.tabular.table import Table, match_column_names, normalize_name
from lacunet.io.tabular.text import TextFile
from lacunet.io.tabular.values import find_unambiguous_markers

_UNAMBIGUOUS_LABEL_NAMES = ("label", "labels", "class", "classes")
_MAX_NUMERIC_CLASSES = 10


def read_labels(
    source: object,
    nodes: NodeLookup,
    *,
    column: Column | None = None,
    encoding: str | None = None,
    notes: list[str] | None = None,
) -> pl.Series:
    """Return each node's classes as a list of strings, or null. The series has the label column's name.

    `source` is a file, a frame or a dict. A node has several labels if it has several rows, if its value is like
    "a;b", or if its line is like OpenANE's "7 a b". Diagnostics are appended to `notes`.
    """
    source = load_source(source)
    table = open_keyed_table(source, "label", nodes, encoding)
    if isinstance(source, File):
        if not table.has_header and table.separator == " " and detect_table_format(source) == "table":
            table = read_lists(TextFile(source, encoding), " ")
        if source.suffix == ".content" and column is None:
            column = len(table.columns)
    id_column, label_column = _choose_columns(table, nodes, column)
    rows, values, unmatched_ids = join_column(table, nodes, id_column, label_column, "labels")
    if len(unmatched_ids):
        diagnostic = Diagnostic(
            "unmatched_labels",
            "{name}: left out {rows} for unknown nodes ({examples}).",
            name=table.name,
            rows=format_count(len(unmatched_ids), "row"),
            examples=format_list([repr(node) for node in dict.fromkeys(unmatched_ids[:1000])][:3]),
        )
        table.diagnostics.append(diagnostic)
    name = values.name if table.has_header and values.name != "value" else ""
    labels = collect_labels(values, rows, len(nodes)).rename(name)
    if not labels.count():
        raise InputError(f"{table.name} has no labels in its column {values.name!r}.")
    if notes is not None:
        notes += table.diagnostics
    return labels


def extract_labels(
    source: object, inputs: NodeInputs, nodes: NodeLookup, row_of_code: np.ndarray, encoding: str | None
) -> tuple[pl.Series | None, list[str]]:
    """Return the labels for `read_graph(labels=source)` and diagnostics, and remove their column from `inputs`."""
    diagnostics: list[str] = []
    if column := _pop_label_column(source, inputs):
        labels = collect_labels(column.values, row_of_code[column.nodes.codes], len(nodes))
    elif source is not None:
        labels = read_labels(source, nodes, encoding=encoding, notes=diagnostics)
        for node_table in inputs.tables:
            for name in match_column_names(labels.name, node_table.values.columns):
                node_table.pop_column(name)
                template = "The node column {column!r} is named as the labels are, so it is no attribute."
                diagnostics.append(Diagnostic("label_column_excluded", template, column=name))
    else:
        return None, diagnostics
    values = labels.explode().drop_nulls().unique()
    may_be_quantities = len(values) > _MAX_NUMERIC_CLASSES and not values.cast(pl.Float64, strict=False).has_nulls()
    nouns = ("distinct number", "distinct numbers") if may_be_quantities else ("class", "classes")
    diagnostic = Diagnostic(
        "labels_read",
        "Labels{origin}: {classes} on {nodes}; they are not attributes.",
        origin=f" from {labels.name!r}" if labels.name else "",
        classes=format_count(len(values), *nouns),
        nodes=format_count(labels.count(), "node"),
    )
    return labels, [*diagnostics, diagnostic]


def collect_labels(values: pl.Series, rows: np.ndarray, node_count: int) -> pl.Series:
    """Group `values` into one sorted list of classes per node. `rows` holds the node of each value."""
    pairs = pl.DataFrame({"row": rows, "label": _split_labels(values)}).explode("label")
    pairs = pairs.with_columns(pl.col("label").str.strip_chars()).drop_nulls()
    classes = pairs["label"].unique()
    missing_markers = find_unambiguous_markers(classes, has_nulls=values.has_nulls())
    if classes.filter(~classes.is_in(missing_markers.implode())).cast(pl.Float64, strict=False).has_nulls():
        missing_markers = missing_markers.filter(missing_markers != "None")  # a class beside any non-numeric label
    observed = pairs.filter(~pl.col("label").is_in(missing_markers.implode())).unique().sort("row", "label")
    groups = observed.group_by("row", maintain_order=True).agg("label")
    group_indices = np.full(node_count, -1)
    group_indices[groups["row"].to_numpy()] = np.arange(len(groups))
    return groups["label"].gather(pl.Series(group_indices).replace(-1, None)).rename(values.name)


def _split_labels(values: pl.Series) -> pl.Series:
    """Return each value as a list of strings."""
    if values.dtype in (pl.List, pl.Array):
        return values.cast(pl.List(pl.String))
    if values.dtype == pl.Object:
        values = pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
    elif values.dtype == pl.Boolean:
        values = values.cast(pl.String).str.to_titlecase()  # Python's spelling; the cast alone gives "true"
    elif values.dtype.is_float():
        values = _restore_integers(values)
    return values.cast(pl.String).str.replace_all("|", ";", literal=True).str.split(";")


def _restore_integers(labels: pl.Series) -> pl.Series:
    """Return float labels with NaN as null, and as integers if only the NaN made NumPy or pandas store floats."""
    labels = labels.fill_nan(None)
    integers = labels.cast(pl.Int64, strict=False)
    return integers if labels.has_nulls() and integers.eq_missing(labels).all() else labels


def _choose_columns(table: Table, nodes: NodeLookup, requested: Column | None) -> tuple[str, str | None]:
    """Return the id column, and the label column if it is requested or has a conventional name."""
    id_column = choose_key_column(table, nodes, "labels")
    label_column = table.find_first_column(*LABEL_NAMES)
    are_labels_first = len(table.columns) == 2 and id_column == table.columns[0] == label_column
    if are_labels_first and normalize_name(id_column) in _UNAMBIGUOUS_LABEL_NAMES:
        id_column = table.columns[1]
    if requested is not None:
        label_column = table.resolve_column(requested, Option("labels"))
    return id_column, label_column


def _pop_label_column(source: object, inputs: NodeInputs) -> LabelColumn | None:
    """Remove and return the node column that `source` selects, or return None if `source` is a separate table."""
    default = inputs.default_labels
    if source is None or not inputs.tables:
        return default
    last = inputs.tables[-1]
    if isinstance(source, str | os.PathLike) and os.fspath(source) == last.table.name:  # the node table is given twice
        if default:
            return default
        source = last.table.find_first_column(*LABEL_NAMES) or next(iter(last.values.columns), 1)
    if not isinstance(source, str | int):
        return None
    if default and normalize_name(str(source)) == normalize_name(default.values.name):
        return default
    nodes = next((nodes for nodes in reversed(inputs.tables) if nodes.table.find_column(source)), None)
    if nodes is None:
        if _is_file_name(str(source)):
            return None
        nodes = last  # so that the error lists its columns
    name = nodes.table.resolve_column(source, Option("labels"))
    if name in nodes.values.columns:
        return inputs.pop_labels(nodes, name)
    if default and name != nodes.table.columns[0]:  # the column was already removed as the default
        return LabelColumn(nodes, default.values)
    template = "{option} names {column!r}, which holds the ids of {name}. Name another column."
    raise InputError(
        Diagnostic("labels_are_ids", template, option=Option("labels"), column=name, name=nodes.table.name)
    )


def _is_file_name(text: str) -> bool:
    return text == "-" or os.path.exists(text) or bool(os.path.splitext(text)[1])  # noqa: PTH110, PTH122
