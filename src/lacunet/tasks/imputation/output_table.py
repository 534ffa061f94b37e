"""The table that `impute` returns: the user's node table, in which only missing values are replaced."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from lacunet.core.columns import TAG_SEPARATOR
from lacunet.core.graph import Graph
from lacunet.core.lookup import build_id_column
from lacunet.core.source_table import SourceTable
from lacunet.io.tabular.column_types import normalize_dtype
from lacunet.io.tabular.values import find_unambiguous_markers

_UNIT_OR_LEADING_ZERO = r"[\p{Sc}%]|^[+-]?0[0-9]"
_FOUR_DIGIT_YEAR = r"[0-9]{4}"
_TIME_ZONE_OFFSET = r":[0-9.]+ ?[+-](0[1-9]|1[0-9])"


class ImputedValues(NamedTuple):
    """The imputed values of one attribute.

    Attributes:
        nodes: The indices of the nodes whose value was missing.
        values: For each node, the index of a node whose value to copy; or a series of lists of tags.
        confidence: For each node, the probability that its value is correct.
    """

    nodes: np.ndarray
    values: np.ndarray | pl.Series
    confidence: np.ndarray


@dataclass(frozen=True)
class OutputTable:
    """Every column of a graph's node tables, before imputation.

    Attributes:
        columns: The columns in the user's order. An attribute has its name in `Graph.attributes`.
        node_indices: For each row, the index of its node; -1 for a row of totals.
    """

    columns: dict[str, pl.Series]
    node_indices: np.ndarray

    @classmethod
    def build(cls, graph: Graph, attributes: pl.DataFrame, *, source_order: bool, as_text: bool) -> Self:
        """Join the node tables of `graph`.

        Args:
            graph: The graph.
            attributes: `graph.attributes`, with null for NaN.
            source_order: Keep the rows of the last table, followed by the nodes that it lacks. Otherwise there is one
                row per node, in the order of `graph.ids`.
            as_text: Keep the text of every value in a text file, even where its parsed value is equivalent.
        """
        sources = [source for source in reversed(graph.source_tables) if np.array_equal(source.node_ids, graph.ids)]
        node_indices = np.arange(len(graph))
        if sources and source_order:
            listed = sources[0].node_indices
            node_indices = np.concatenate([listed, np.setdiff1d(node_indices, listed)])
        nodes = pl.Series(node_indices).replace(-1, None)
        parsed = {column.name: column.gather(nodes) for column in attributes}
        ids = build_id_column("id", graph.ids).gather(nodes)
        # One table's id column, such as `movieId`, cannot name the nodes of another type's table.
        has_shared_ids = bool(sources) and (len(sources) == 1 or graph.node_types is None)
        columns = {} if has_shared_ids else {_make_unique("id", parsed): ids}
        unparsed: dict[str, pl.Series] = {}
        for source in sources:
            rows = source.load_rows()
            row_indices = source.compute_row_indices().gather(nodes)
            if source is sources[0] and source_order:
                row_indices = pl.int_range(len(rows), eager=True).extend_constant(None, len(nodes) - len(rows))
            unchanged = source.match_attributes(graph.attributes)
            for raw in rows:
                column = raw.gather(row_indices)
                name = source.attributes[raw.name].name if raw.name in source.attributes else None
                if name in unchanged:
                    if name in unparsed:
                        column = _merge_columns(unparsed[name], column, parsed[name])
                    unparsed[name] = column
                    columns[name] = column if as_text else _choose_dtype(column, parsed[name], source)
                elif name in parsed:
                    columns[name] = parsed[name]
                elif raw.name != source.id_column:
                    columns[_make_unique(raw.name, parsed.keys() | columns)] = column
                elif source is sources[0] and has_shared_ids:
                    header = "id" if re.fullmatch(r"column \d+", raw.name) else raw.name
                    other_names = {*parsed, *rows.columns} - {raw.name}
                    columns[_make_unique(header, other_names)] = _merge_ids(column, ids)
        columns |= {name: column for name, column in parsed.items() if name not in columns}
        return cls({name: column.rename(name) for name, column in columns.items()}, node_indices)

    @cached_property
    def _first_rows(self) -> np.ndarray:
        nodes, first_rows = np.unique(self.node_indices, return_index=True)
        return first_rows[nodes >= 0]

    def compute_missing_mask(self, name: str) -> np.ndarray:
        """Return whether each node lacks a value in column `name`. An unparsed value, such as "<0.5", is a value."""
        return _is_missing(self.columns[name]).to_numpy()[self._first_rows]

    def fill_columns(self, imputations: Mapping[str, ImputedValues]) -> list[pl.Series]:
        """Return the columns, each imputed one followed by its confidence."""
        columns = []
        for name, column in self.columns.items():
            if name not in imputations:
                columns.append(column)
                continue
            nodes, values, confidence = imputations[name]
            is_missing = _is_missing(column).to_numpy() & np.isin(self.node_indices, nodes)
            rows = np.flatnonzero(is_missing)
            offsets = np.searchsorted(nodes, self.node_indices[rows])
            indices = np.arange(len(column))
            if isinstance(values, pl.Series):
                indices[rows] = len(column) + offsets
                columns.append(_append_tags(column, values).gather(indices))
            else:
                # A copy of another row's value has the dtype and the format of the column.
                indices[rows] = self._first_rows[values[offsets]]
                columns.append(column.gather(indices))
            confidences = np.full(len(column), np.nan)
            confidences[rows] = confidence[offsets]
            header = _make_unique(f"{name}_confidence", self.columns)
            columns.append(pl.Series(header, confidences.round(4), nan_to_null=True))
        return columns


def _make_unique(name: str, used_names: Container[str]) -> str:
    while name in used_names:
        name += "_"
    return name


def _merge_ids(source_ids: pl.Series, ids: pl.Series) -> pl.Series:
    """Return `ids` in the dtype of `source_ids` if they fit it, with the first value of any row of totals."""
    is_integer = source_ids.dtype.is_integer() and ids.dtype.is_integer()
    is_text = source_ids.dtype in (pl.String, pl.Categorical, pl.Enum) and ids.dtype == pl.String
    if is_integer or is_text:
        converted = ids.cast(source_ids.dtype, strict=False)
        if converted.null_count() == ids.null_count():
            return source_ids.zip_with(source_ids.is_not_null(), converted)
    return ids


def _merge_columns(first: pl.Series, second: pl.Series, parsed: pl.Series) -> pl.Series:
    """Return one column for the columns of the same name in tables of different nodes."""
    if first.dtype == second.dtype != pl.Object:
        return first.zip_with(first.is_not_null(), second)
    if any(column.dtype == pl.Object or column.dtype.is_nested() for column in (first, second)):
        return parsed
    return pl.select(pl.coalesce(first, second)).to_series()


def _is_missing(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.Object, pl.Categorical, pl.Enum):
        column = normalize_dtype(column)
    if column.dtype.is_float():
        return pl.Series(np.isnan(column.to_numpy()))
    if column.dtype != pl.String:
        return column.is_null()
    markers = find_unambiguous_markers(column.drop_nulls().unique(), has_nulls=column.has_nulls())
    return column.is_in(markers.implode()).fill_null(True)


def _choose_dtype(raw: pl.Series, parsed: pl.Series, source: SourceTable) -> pl.Series:
    """Return `parsed` if `raw` has no dtype of its own and parsing lost no information; otherwise `raw`."""
    if raw.dtype != pl.Object and not (source.is_text and raw.dtype == pl.String):
        return raw
    is_missing = _is_missing(raw)
    if parsed.dtype == pl.String or (parsed.is_null() & ~is_missing).any():
        return raw if raw.dtype == pl.Object else raw.set(is_missing & parsed.is_null(), None)
    if raw.dtype == pl.Object or _is_lossless(raw.filter(~is_missing).unique(), parsed.dtype):
        return parsed
    return raw.set(is_missing, None)


def _is_lossless(text: pl.Series, dtype: pl.DataType) -> bool:
    """Return whether values of `dtype` hold all the information in `text`."""
    if dtype.is_temporal():
        return text.str.contains(_FOUR_DIGIT_YEAR).all() and not text.str.contains(_TIME_ZONE_OFFSET).any()
    if not dtype.is_numeric():
        return True
    # A trailing zero is padding at a fixed precision (3.10, 3.25), but significant otherwise (3.10, 3.9).
    decimals = text.str.extract(r"[.,]([0-9]+)$").drop_nulls()
    has_significant_zero = decimals.str.contains("[0-9]0$").any() and decimals.str.len_bytes().n_unique() > 1
    return not has_significant_zero and not text.str.contains(_UNIT_OR_LEADING_ZERO).any()


def _append_tags(column: pl.Series, lists: pl.Series) -> pl.Series:
    """Return `column` followed by `lists`, in the format of `column`."""
    if column.dtype in (pl.List, pl.Array):
        dtype = pl.List(column.dtype.inner)  # type: ignore[attr-defined]
        return pl.concat([column.cast(dtype), lists.cast(dtype, strict=False)])
    if column.dtype == pl.Object:
        return pl.Series(column.name, [*column, *lists.to_list()], pl.Object)
    text = column.cast(pl.String)
    separator = next(iter(text.str.extract(TAG_SEPARATOR, 0).drop_nulls()), ";")
    quotes = text.str.extract(r"""^\[(['"]?).+\]$""").drop_nulls()
    if len(quotes) > text.count() / 2:
        joined = f"[{quotes[0]}" + lists.list.join(quotes[0] + separator + quotes[0]) + f"{quotes[0]}]"
    else:
        joined = lists.list.join(separator)
    result = pl.concat([text, joined])
    # New combinations of tags are not among the categories of an Enum.
    return result.cast(pl.Categorical) if column.dtype in (pl.Categorical, pl.Enum) else result
