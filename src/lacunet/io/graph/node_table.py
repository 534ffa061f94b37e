"""One node table's rows: encoding their ids, and deduplicating them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.io.graph.id_checks import build_disjoint_ids_error, check_ids
from lacunet.io.graph.node_index import NodeIndex
from lacunet.io.graph.type_codes import TypeCodes
from lacunet.io.tabular.delimited import TextBatches
from lacunet.io.tabular.table import LINE, Table

_TOTAL_LABEL = re.compile(r"(grand )?(totals?|sum|average|mean):?", re.IGNORECASE)


@dataclass
class NodeTable:
    """The rows of a table about nodes.

    Attributes:
        codes: Each row's code in the `NodeIndex`.
        values: The columns other than the ids.
        source_rows: As `SourceTable.rows`. It has `source_row_count` rows, of which the last may hold totals.
        is_text: As `SourceTable.is_text`.
        matrices: The feature matrices whose rows are aligned with this table's.
        types: Each row's node type: from a column if `has_type_column`, else the whole table's.
    """

    table: Table
    codes: np.ndarray
    lines: pl.Series
    values: pl.DataFrame
    id_column: str
    source_rows: pl.DataFrame | Callable[[], pl.DataFrame]
    source_row_count: int
    is_text: bool
    matrices: list[csr_array] = field(default_factory=list)
    types: TypeCodes | None = None
    has_type_column: bool = False

    def pop_column(self, name: str) -> pl.Series:
        """Remove a column from `values`, and return it."""
        column = self.values[name]
        self.values = self.values.drop(pl.selectors.by_name(name))
        return column

    def add_matrix(self, matrix: csr_array, name: str) -> None:
        """Append a feature matrix, or raise InputError unless it has one row per table row."""
        row_count = len(self.codes)
        if matrix.shape[0] != row_count:
            problem = f"{name} has {matrix.shape[0]:,} rows, but {self.table.name} has {row_count:,} nodes"
            remedy = "Transpose it" if matrix.shape[1] == row_count else "Give one row per node, in that order"
            raise InputError(f"{problem}. {remedy}.")
        self.matrices.append(matrix)


def read_node_table(table: Table, id_column: str, index: NodeIndex) -> NodeTable:
    """Read a table's rows, and add its ids to `index`."""
    rows = table.collect_rows()
    previous_count = len(index)
    source_rows = table.batches.read_rows if isinstance(table.batches, TextBatches) else rows.drop(LINE)
    source_row_count = len(rows)
    last_id = rows[id_column].tail(1)
    if (
        previous_count
        and len(rows) > 1
        and _TOTAL_LABEL.fullmatch(str(last_id[0]))
        and not index.count_indexed(last_id)
    ):
        template = "{name}: skipped the last row, {label!r}, as a row of totals."
        table.diagnostics.append(Diagnostic("skipped_totals", template, name=table.name, label=last_id[0]))
        rows = rows[:-1]
    check_ids(table, rows, id_column)
    codes = index.add(rows[id_column])
    values = rows.drop(pl.selectors.by_name(LINE, id_column))
    is_text = table.separator is not None
    return NodeTable(table, codes, rows[LINE], values, id_column, source_rows, source_row_count, is_text)


def describe_join(
    nodes: NodeTable, index: NodeIndex, is_in_edges: np.ndarray, is_expected: np.ndarray, is_endpoint_table: bool
) -> Diagnostic:
    """Describe how a table's ids match the edges' nodes, or raise InputError if none does.

    Both masks are by code. `is_expected` selects the edges' nodes that the table is meant to have. If
    `is_endpoint_table`, the id column is named as an endpoint column, so ids of the same pattern may all be new.
    """
    table = nodes.table
    has_row = np.zeros(len(index), bool)
    has_row[nodes.codes] = True
    is_disjoint = not (has_row & is_in_edges).any()
    if is_disjoint and not (is_endpoint_table and _have_common_pattern(index, has_row, is_expected)):
        graph_ids = index.texts.filter(is_in_edges)[:3].to_list()
        table_ids = index.texts.gather(nodes.codes[:3])
        raise build_disjoint_ids_error(table, nodes.id_column, table_ids, graph_ids, Option("node_id"))
    parts = [
        format_count(len(nodes.codes), "row"),
        f"ids from {nodes.id_column!r}" if table.has_header else f"ids from {nodes.id_column}",
    ]
    if added_count := int(np.count_nonzero(has_row & ~is_in_edges)):
        parts.append(f"{format_count(added_count, 'node')} not among the edges")
    if absent_count := int(np.count_nonzero(is_expected & ~has_row)):
        parts.append(f"{format_count(absent_count, 'node')} of the edges without a row")
    return Diagnostic("node_table_joined", "{name}: {details}.", name=table.name, details=", ".join(parts))


def _have_common_pattern(index: NodeIndex, first_mask: np.ndarray, second_mask: np.ndarray) -> bool:
    """Return whether two ids, one from each mask, have the same text around their numbers, leading zeros included."""
    first, second = (index.texts.filter(mask).str.replace_all("[1-9][0-9]*", "1") for mask in (first_mask, second_mask))
    return bool(first.is_in(second.unique().implode()).any())


def find_unique_rows(nodes: NodeTable, index: NodeIndex, features: csr_array | None) -> np.ndarray:
    """Return the index of each node's first row, or raise InputError if a node's rows differ."""
    unique_codes, first_rows, inverse = np.unique(nodes.codes, return_index=True, return_inverse=True)
    if len(unique_codes) == len(nodes.codes):
        return np.arange(len(unique_codes))
    duplicates = np.flatnonzero(first_rows[inverse] != np.arange(len(inverse)))
    originals = first_rows[inverse[duplicates]]
    for column in nodes.values:
        differs = column.gather(duplicates).ne_missing(column.gather(originals)).to_numpy()
        if differs.any():
            original = int(originals[differs][0])
            duplicate = int(duplicates[differs][0])
            values = column.to_list()
            difference = f"{column.name} is {values[original]!r} and {values[duplicate]!r}"
            raise _build_conflict_error(nodes, index, original, duplicate, difference)
    if features is not None:
        differences = features[duplicates] - features[originals]
        differences.data = np.nan_to_num(differences.data)
        if len(unequal := differences.nonzero()[0]):
            original = int(originals[unequal[0]])
            duplicate = int(duplicates[unequal[0]])
            raise _build_conflict_error(nodes, index, original, duplicate, "its features differ")
    fields = {"name": nodes.table.name, "rows": format_count(len(duplicates), "repeated row")}
    nodes.table.diagnostics.append(Diagnostic("merged_node_rows", "{name}: merged {rows}.", **fields))
    return np.sort(first_rows)


def _build_conflict_error(
    nodes: NodeTable, index: NodeIndex, original: int, duplicate: int, difference: str
) -> InputError:
    problem = Diagnostic(
        "conflicting_node_rows",
        "the id {node!r} is in {location} too, with different values ({difference}). "
        "Keep one row, or name another column with {option}.",
        node=index.texts[int(nodes.codes[original])],
        location=nodes.table.format_location(nodes.lines[original]),
        difference=difference,
        option=Option("node_id"),
    )
    return nodes.table.create_error(nodes.lines[duplicate], problem)
