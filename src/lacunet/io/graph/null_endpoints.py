"""Edge rows that lack an endpoint: a database's null, or rows that a stray quote has merged."""

import re
from collections.abc import Iterator

import polars as pl

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.formatting import format_count, format_list
from lacunet.io.graph.node_index import NodeIndex
from lacunet.io.tabular.table import LINE, Table, normalize_name

_CERTAIN_NULLS = ("\\N", "[NULL]", "<null>")
_NULLS_AMONG_INTEGERS = ("NULL", "null", "NA", "N/A", "NaN", "nan", "None", "<NA>")
_TEXT_NULLS = (*_CERTAIN_NULLS, *_NULLS_AMONG_INTEGERS)
_INTERACTOR_COLUMN = re.compile(r".*(interactor|officialsymbol)[ab]")  # BioGRID's and MITAB's, where "-" is null


def iterate_edge_batches(table: Table, source: str, target: str, index: NodeIndex | None) -> Iterator[pl.DataFrame]:
    """Yield the batches of `table` without the rows whose endpoint is a null marker.

    The other endpoint of such a row is added to `index`. Rows with a marker are deferred until every id has been seen,
    so that the result does not depend on the row order.
    """
    markers = list(_TEXT_NULLS) if table.separator else []
    if all(_INTERACTOR_COLUMN.fullmatch(normalize_name(name)) for name in (source, target)):
        markers.append("-")
    if not markers or {table.sample[source].dtype, table.sample[target].dtype} != {pl.String}:
        yield from table.batches
        return
    deferred = []
    has_ids = False
    has_text_ids = False
    for batch in table.batches:
        _check_stray_quotes(table, batch)
        # Digits sort before every marker but "-", so a batch of integer ids skips the slower membership test.
        if "-" in markers or any((batch[name] >= "<").any() for name in (source, target)):
            has_marker = (batch[source].is_in(markers) | batch[target].is_in(markers)).fill_null(False)
            if has_marker.any():
                deferred.append(batch.filter(has_marker))
                batch = batch.filter(~has_marker)
            has_text_ids = has_text_ids or not (_are_integers(batch[source]) and _are_integers(batch[target]))
        has_ids = has_ids or not batch.is_empty()
        yield batch
    if not deferred:
        return
    rows = pl.concat(deferred)
    ids = pl.concat([rows[source], rows[target]])
    other_ids = ids.filter(~ids.is_in(markers))
    has_integer_ids = (has_ids or len(other_ids)) and not has_text_ids and _are_integers(other_ids)
    nulls = markers if has_integer_ids else _choose_text_nulls(rows[source], rows[target], markers)
    is_null = (rows[source].is_in(nulls) | rows[target].is_in(nulls)).fill_null(False)
    if not is_null.all():
        yield rows.filter(~is_null)
    if is_null.any():
        if index is not None:
            index.add(ids.filter(~ids.is_in(nulls)))
        diagnostic = Diagnostic(
            "null_endpoints",
            "{name}: {rows} with {markers} for an endpoint gave no edge, from {location} on.",
            name=table.name,
            rows=format_count(int(is_null.sum()), "row"),
            markers=format_list(ids.filter(ids.is_in(nulls)).unique().sort().to_list()),
            location=table.format_location(rows[LINE].filter(is_null)[0]),
        )
        table.diagnostics.append(diagnostic)


def _choose_text_nulls(sources: pl.Series, targets: pl.Series, markers: list[str]) -> list[str]:
    """Return the `markers` that are no ids. Among text ids "NA" may be one, and so may a "NULL" in both columns."""
    nulls = [marker for marker in markers if marker not in _NULLS_AMONG_INTEGERS]
    return nulls if "NULL" in sources and "NULL" in targets else [*nulls, "NULL"]


def _are_integers(ids: pl.Series) -> bool:
    return bool(ids.str.contains(r"^(0|-?[1-9][0-9]*)$").all())


def _check_stray_quotes(table: Table, batch: pl.DataFrame) -> None:
    """Raise InputError for a quoted value that spans lines and has the separators of that many rows."""
    if not table.separator or batch.is_empty():
        return
    has_consecutive_lines = batch[LINE][-1] - batch[LINE][0] + 1 == len(batch)
    rows = batch.tail(1) if has_consecutive_lines else batch
    for column in rows.select(pl.col(pl.String)):
        if not column.str.contains("\n", literal=True).any():
            continue
        break_counts = column.str.count_matches("\n", literal=True)
        separator_counts = column.str.count_matches(table.separator, literal=True)
        is_merged = (break_counts > 0) & (separator_counts >= break_counts * (len(table.columns) - 1))
        if table.separator != " " and is_merged.any():
            value = column.filter(is_merged)[0]
            problem = (
                f"a quote joins {value.count('\n') + 1:,} rows into the value {value[:60]!r}. "
                'Remove the quote, or double it inside a quoted value, as in "2"" pipe".'
            )
            raise table.create_error(rows[LINE].filter(is_merged)[0], problem)
