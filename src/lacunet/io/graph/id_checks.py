"""Errors for id columns that have missing values, or that don't match the graph."""

import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option, join_messages
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_list
from lacunet.io.tabular.table import LINE, Table


def check_ids(table: Table, batch: pl.DataFrame, column: str) -> None:
    """Raise InputError if `column` has a null, or the NaN that pandas uses for one."""
    ids = batch[column]
    if ids.dtype.is_float():
        ids = ids.fill_nan(None)
    if not ids.has_nulls():
        return
    row = batch.row(int(ids.is_null().arg_max() or 0), named=True)
    line = row.pop(LINE)
    excerpt = ", ".join(str(value) for value in row.values() if value is not None)[:80]
    column_label = repr(column) if table.has_header else column
    raise table.create_error(line, f"the row {excerpt!r} has no node in {column_label}. Add the id, or remove the row.")


def build_disjoint_ids_error(
    table: Table, column: str, ids: pl.Series, graph_ids: list[object], option: Option | None
) -> InputError:
    """Return the error for a table that shares no id with the graph. `option` selects its id column, if any does."""
    if ids.is_empty():
        return InputError(f"{table.name} has no rows. Check that it is complete.")
    remedy = "" if column == "id" else ", or call the id column 'id'"
    if option:
        remedy = join_messages([", or name the id column with", option], " ")
    diagnostic = Diagnostic(
        "disjoint_ids",
        "{name} shares no id with the graph. Its column {column!r} holds {table_ids}, and the graph's ids look like "
        "{graph_ids}. Make them match{remedy}.",
        name=table.name,
        column=column,
        table_ids=format_list([repr(node) for node in ids[:3].to_list()]),
        graph_ids=format_list([repr(node) for node in graph_ids]),
        remedy=remedy,
    )
    return InputError(diagnostic)
