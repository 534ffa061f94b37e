"""Vectors in tables, which may also have a saved index, extra columns or rows of totals."""

import json
import re
from collections import Counter

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count, format_list
from lacunet.core.lookup import to_object_array
from lacunet.io.files import translate_read_errors
from lacunet.io.graph.id_checks import check_ids
from lacunet.io.graph.node_columns import choose_id_column
from lacunet.io.tabular.table import LINE, Table, normalize_name
from lacunet.io.tabular.values import parse_numbers
from lacunet.io.vectors.header import MADE_FROM_COLUMN, NODE_TYPE_COLUMN
from lacunet.io.vectors.raw import RawVectors

_INDEX_NAME = re.compile(r"column1|unnamed0[0-9]*|index|level0|indexlevel0|rowid|rownames?|rownumber")
_NUMBERED_NAME = re.compile(r"(\D*)[0-9]{1,9}")
_TOTAL_LABEL = r"(?i)^(grand )?(totals?|sum|average|mean):?$"
_TOTAL_TOLERANCE = 0.05  # relative; a spreadsheet saves rounded values


def parse_vector_table(table: Table) -> RawVectors:
    """Return a table's ids and vectors, and its evidence, names and node types if it has them."""
    index_columns = [name for name in table.columns if table.has_header and _INDEX_NAME.fullmatch(normalize_name(name))]
    id_column = _find_id_column(table, index_columns)
    roles = ("evidence", "name", NODE_TYPE_COLUMN, MADE_FROM_COLUMN)
    metadata_columns = {
        role: name for role in roles if (name := table.find_first_column(normalize_name(role))) and name != id_column
    }
    others = [name for name in table.columns if name not in (id_column, *metadata_columns.values())]
    unused = _find_unused_columns(table, others, index_columns)
    values = [name for name in others if name not in unused]
    if all(re.fullmatch(r"[vV][0-9]{1,9}", name) for name in values):
        values.sort(key=lambda name: int(name[1:]))
    metadata_batches = []
    vector_batches = []
    total_count = 0
    for batch in table.batches:
        is_total = _find_incomplete_totals(batch, id_column, index_columns, values)
        if is_total.any():
            total_count += int(is_total.sum())
            batch = batch.filter(~is_total)
        check_ids(table, batch, id_column)
        metadata_batches.append(batch[[id_column, *metadata_columns.values()]])
        if values and len(batch):
            vector_batches.append(_parse_vectors(table, batch, values))
    if not vector_batches:
        raise InputError(f"{table.name} holds no vectors. Each row needs an id and then numbers.")
    rows = pl.concat(metadata_batches)
    vectors = np.concatenate(vector_batches)
    is_aggregate = _find_aggregate_rows(rows[id_column], vectors)
    if is_aggregate.any():
        total_count += int(is_aggregate.sum())
        rows = rows.filter(~is_aggregate)
        vectors = vectors[~is_aggregate]
    diagnostics = list(table.diagnostics)
    if unused:
        template = "{name}: unused columns: {columns}."
        diagnostics.append(Diagnostic("unused_vector_columns", template, name=table.name, columns=format_list(unused)))
    if total_count:
        template = "{name}: skipped {rows} of totals."
        diagnostics.append(
            Diagnostic("skipped_totals", template, name=table.name, rows=format_count(total_count, "row"))
        )
    with translate_read_errors(table.name, "a table of vectors"):
        text = {role: rows[name].cast(pl.String) for role, name in metadata_columns.items()}
        recorded = text.get(MADE_FROM_COLUMN, pl.Series(dtype=pl.String)).drop_nulls().unique(maintain_order=True)
        return RawVectors(
            ids=to_object_array(rows[id_column].to_list()),
            vectors=vectors,
            evidence=text["evidence"].fill_null("").str.to_lowercase().to_numpy() if "evidence" in text else None,
            names=text["name"].to_numpy() if "name" in text else None,
            columns=tuple(str(column) for value in recorded for column in json.loads(value)),
            notes=tuple(diagnostics),
            node_types=text[NODE_TYPE_COLUMN].fill_null("").to_numpy() if NODE_TYPE_COLUMN in text else None,
        )


def _find_id_column(table: Table, index_columns: list[str]) -> str:
    """Return the id column. A saved index of integers yields to a following column of distinct ids."""
    id_column = choose_id_column(table)
    others = [name for name in table.columns if name not in index_columns]
    if (
        id_column not in index_columns
        or len(others) < 2
        or normalize_name(others[0]) in map(normalize_name, ("evidence", NODE_TYPE_COLUMN, MADE_FROM_COLUMN))
    ):
        return id_column
    sample = table.sample.filter(~_match_total_labels(table.sample[id_column]))
    candidate = sample[others[0]]
    if not _has_integers(sample[id_column]) or candidate.dtype.is_nested() or not candidate.is_unique().all():
        return id_column
    is_id_name = re.search(r"(?i:(^|[\W_])ids?)$|[a-z]I[dD]$", candidate.name)
    is_integer_label = _has_integers(candidate) and candidate.name in _find_unnumbered_columns(others)
    return candidate.name if is_id_name or is_integer_label or _has_text(candidate) else id_column


def _find_unused_columns(table: Table, names: list[str], index_columns: list[str]) -> list[str]:
    """Return the columns that are no dimension: text, a saved index, and integers beside numbered dimensions."""
    if not table.has_header:
        return []
    text_columns = {name for name in names if _has_text(table.sample[name])}
    unnumbered = _find_unnumbered_columns([name for name in names if name not in {*text_columns, *index_columns}])
    integer_columns = {name for name in (*index_columns, *unnumbered) if _has_integers(table.sample[name])}
    return [name for name in names if name in text_columns or name in integer_columns]


def _find_unnumbered_columns(names: list[str]) -> list[str]:
    """If most names are one prefix and a number, such as v0 and v1, return the other names."""
    prefixes = [match[1] if (match := _NUMBERED_NAME.fullmatch(name)) else None for name in names]
    for prefix, column_count in Counter(prefixes).most_common(1):
        if prefix is not None and column_count > len(names) / 2:
            return [name for name, actual in zip(names, prefixes, strict=True) if actual != prefix]
    return []


def _has_integers(sample: pl.Series) -> bool:
    if sample.dtype != pl.String:
        return sample.dtype.is_integer()
    return bool((sample.str.contains(r"^-?[0-9]+(\.0)?$") | _match_total_labels(sample)).all())


def _match_total_labels(labels: pl.Series) -> pl.Series:
    if labels.dtype != pl.String:
        return pl.repeat(False, len(labels), eager=True)
    return labels.str.contains(_TOTAL_LABEL).fill_null(False)


def _find_incomplete_totals(
    batch: pl.DataFrame, id_column: str, index_columns: list[str], value_columns: list[str]
) -> pl.Series:
    """Return a mask of the rows labeled as totals that lack values, or have that label in the saved index only."""
    is_labeled = _match_total_labels(batch[id_column])
    mask = is_labeled
    if value_columns and is_labeled.any():
        mask = is_labeled & batch[value_columns].select(pl.any_horizontal(pl.all().is_null())).to_series()
    for name in index_columns:
        if name != id_column:
            mask = mask | (_match_total_labels(batch[name]) & ~is_labeled)
    return mask


def _find_aggregate_rows(ids: pl.Series, vectors: np.ndarray) -> np.ndarray:
    """Return a mask of the rows labeled as totals that equal the other rows' sum or mean: "total" may be a node."""
    mask = _match_total_labels(ids).to_numpy(writable=True)
    if not mask.any() or mask.all():
        return np.zeros_like(mask)
    other_vectors = vectors[~mask]
    aggregates = np.array([other_vectors.sum(axis=0, dtype=float), other_vectors.mean(axis=0, dtype=float)])
    errors = np.linalg.norm(vectors[mask, None] - aggregates, axis=2)
    mask[mask] = (errors <= _TOTAL_TOLERANCE * np.linalg.norm(aggregates, axis=1)).any(axis=1)
    return mask


def _has_text(sample: pl.Series) -> bool:
    return sample.dtype == pl.String and not sample.str.contains(r"^\W*\d").any()


def _parse_vectors(table: Table, batch: pl.DataFrame, names: list[str]) -> np.ndarray:
    if len(names) == 1 and (lists := batch[names[0]]).dtype in (pl.List, pl.Array):
        lists = lists.cast(pl.List(pl.Float32), strict=False)
        if (is_invalid := lists.list.len().ne_missing(lists.list.len()[0] or 1)).any():
            raise table.create_error(
                batch[LINE].filter(is_invalid)[0], "the vector is missing, or not as long as the first."
            )
        return lists.list.to_array(len(lists[0])).to_numpy()
    are_simple = all(dtype.is_numeric() or dtype == pl.String for dtype in batch[names].dtypes)
    numbers = batch[names].cast(pl.Float32, strict=False) if are_simple else None
    if numbers is None or any(numbers.null_count().row(0)):
        numbers = pl.DataFrame(parse_numbers(batch[name], ",").values.cast(pl.Float32) for name in names)
        for column in numbers:
            if column.has_nulls():
                row_index = int(column.is_null().arg_max() or 0)
                problem = f"{batch[column.name][row_index] or ''!r} in the column {column.name!r} is not a number"
                raise table.create_error(
                    batch[LINE][row_index], f"{problem}. A row must hold an id and its vector alone."
                )
    return numbers.to_numpy(order="c")
