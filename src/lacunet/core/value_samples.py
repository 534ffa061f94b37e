"""Which nodes share each value of a column. The values themselves are not stored."""

from typing import TypedDict

import numpy as np
import polars as pl

from lacunet.core.columns import TAG_SEPARATOR
from lacunet.core.graph import Graph

_MAX_VALUE_COUNT = 256
_BIN_COUNT = 16
_MAX_NONZERO_FRACTION = 0.7
_STORED_COLUMN_COUNT = 64
_STORED_VALUE_COUNT = 64
_STORED_ROW_COUNT = 48


class ValueSample(TypedDict):
    """The number of nodes that have one value, and the row indices of all of them or of a random sample."""

    count: int
    rows: list[int] | np.ndarray


class ColumnSamples(TypedDict):
    """JSON-serializable samples by column name. `is_complete` says that they cover every unchecked attribute."""

    columns: dict[str, list[ValueSample]]
    is_complete: bool


def sample_columns(graph: Graph, names: tuple[str, ...]) -> ColumnSamples:
    """Sample the attribute columns `names`, so that labels read later can be compared with them."""
    present = [] if graph.attributes is None else [column for column in graph.attributes if column.name in names]
    columns = {
        column.name: group_rows(column, _STORED_VALUE_COUNT, _STORED_ROW_COUNT)
        for column in present[:_STORED_COLUMN_COUNT]
    }
    is_covered = graph.features is None and len(present) <= _STORED_COLUMN_COUNT
    return {"columns": columns, "is_complete": is_covered or graph.labels is not None}


def group_rows(column: pl.Series, max_values: int = _MAX_VALUE_COUNT, max_rows: int | None = None) -> list[ValueSample]:
    """Group row indices by the `max_values` most frequent repeated values. Lists are split, numbers binned."""
    entries = _split_values(column)
    groups = (
        entries.group_by("value")
        .agg("row", count=pl.len())
        .filter(pl.col("count") > 1)
        .sort("count", "value", descending=True)
        .head(max_values)
    )
    samples: list[ValueSample] = []
    for index, (series, count) in enumerate(zip(groups["row"], groups["count"], strict=True)):
        rows = series.to_numpy()
        if max_rows is not None:
            rows = np.random.default_rng(index).choice(rows, min(count, max_rows), replace=False).tolist()
        samples.append({"count": count, "rows": rows})
    return samples


def _split_values(column: pl.Series) -> pl.DataFrame:
    column = column.fill_nan(None) if column.dtype.is_float() else column
    entries = column.to_frame("value").with_row_index("row").drop_nulls()
    value = pl.col("value")
    if column.dtype == pl.List:
        return entries.explode("value").drop_nulls()
    if column.dtype == pl.String:
        distinct = entries["value"].unique()
        if len(distinct) > 0.9 * len(entries):
            return entries.clear()
        if distinct.str.contains(TAG_SEPARATOR).any():
            entries = entries.with_columns(value.str.replace_all(TAG_SEPARATOR, ";").str.split(";")).explode("value")
        return entries.with_columns(value.str.strip_chars("[] '\"").str.to_lowercase())
    if not column.dtype.is_numeric():
        return entries
    numbers = entries["value"].cast(pl.Float64).to_numpy()
    nonzero_count = np.count_nonzero(numbers)
    if entries["value"].n_unique() <= np.clip(nonzero_count / 3, _BIN_COUNT, _MAX_VALUE_COUNT):
        return entries
    if nonzero_count <= _MAX_NONZERO_FRACTION * len(entries):  # an indicator after row normalization
        return entries.with_columns(value=numbers != 0)
    bounds = np.quantile(numbers, np.arange(1, _BIN_COUNT) / _BIN_COUNT)
    return entries.with_columns(value=np.searchsorted(bounds, numbers))
