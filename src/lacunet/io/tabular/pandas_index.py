"""The index that pandas stores with a Parquet or Arrow table, which may contain the node ids."""

import json
import re
from typing import NamedTuple

import polars as pl

from lacunet.io.tabular.table import HeaderHints, NodeCounter, normalize_name

UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_ID_NAMES = ("id", "node", "nodeid")


class RangeIndex(NamedTuple):
    """An index that is stored in the metadata only."""

    name: str
    values: range

    def to_series(self, start: int = 0, stop: int | None = None) -> pl.Series:
        """Return the values of rows `start` to `stop`."""
        values = self.values[start:stop]
        return pl.int_range(values.start, values.stop, values.step, eager=True).rename(self.name)


def find_arrow_metadata(data: bytes) -> bytes | None:
    """Return pandas' JSON from the schema message of an Arrow file or stream, which Polars does not expose."""
    start = data.find(b"\xff\xff\xff\xff", 0, 68) + 4
    schema = data[start : start + 4 + int.from_bytes(data[start : start + 4], "little")]
    if (offset := schema.find(b'{"index_columns"')) < 0:
        return None
    return schema[offset : offset + int.from_bytes(schema[offset - 4 : offset], "little")]


def restore_index(frame: pl.DataFrame, metadata: str | bytes | None, role: str, hints: HeaderHints) -> pl.DataFrame:
    """Put the index first if it contains the ids, and drop it if it only numbers the rows.

    `metadata` is the JSON under the schema's "pandas" key. A RangeIndex is stored only there, not as a column.
    """
    range_index = find_range_index(metadata, frame.columns, frame.height)
    names = find_index_columns(metadata, frame.columns)
    return arrange_index(frame, names, range_index.to_series() if range_index else None, role, hints)


def find_index_columns(metadata: str | bytes | None, columns: list[str]) -> list[str]:
    """Return the `columns` that store levels of the index."""
    descriptors = json.loads(metadata).get("index_columns", []) if metadata else []
    names = [name for name in descriptors if isinstance(name, str) and name in columns]
    return names or list(filter(UNNAMED_INDEX.fullmatch, columns))


def find_range_index(metadata: str | bytes | None, columns: list[str], row_count: int) -> RangeIndex | None:
    """Return the RangeIndex, or None if there is none or the table was changed after pandas wrote `metadata`."""
    descriptors = json.loads(metadata).get("index_columns", []) if metadata else []
    descriptor = next((descriptor for descriptor in descriptors if isinstance(descriptor, dict)), None)
    if descriptor is None:
        return None
    values = range(descriptor["start"], descriptor["stop"], descriptor["step"])
    name = "__index_level_0__" if descriptor["name"] is None else str(descriptor["name"])
    return None if name in columns or (columns and len(values) != row_count) else RangeIndex(name, values)


def arrange_index(
    frame: pl.DataFrame, names: list[str], range_values: pl.Series | None, role: str, hints: HeaderHints
) -> pl.DataFrame:
    """Apply `restore_index` to an index in the columns `names`, or else in `range_values`.

    An unnamed integer index that contains the ids is renamed to "id".
    """
    data_columns = frame.drop(pl.selectors.by_name(names))
    if len(names) > 1:
        return pl.DataFrame([*frame[names], *data_columns])
    index = frame[names[0]] if names else range_values
    if index is None:
        return frame
    is_named = not UNNAMED_INDEX.fullmatch(index.name)
    if not is_named and not index.dtype.is_integer():
        return pl.DataFrame([index, *data_columns])
    if hints.count_nodes is None:  # an edge table, whose index is an endpoint only if its name says so
        return pl.DataFrame([*data_columns, index]) if is_named else data_columns
    if normalize_name(index.name) not in _ID_NAMES and any(
        normalize_name(name) in _ID_NAMES for name in data_columns.columns
    ):
        return frame if is_named and names else data_columns
    if is_named and (normalize_name(index.name) in _ID_NAMES or not data_columns.width):
        return pl.DataFrame([index, *data_columns])
    if _has_id_column(data_columns, index, role, hints.count_nodes):
        return frame if is_named and names else data_columns
    return pl.DataFrame([index if is_named else index.rename("id"), *data_columns])


def _has_id_column(frame: pl.DataFrame, index: pl.Series, role: str, count_nodes: NodeCounter) -> bool:
    """Return whether a column of `frame` is a better candidate for the node ids than `index`."""
    if frame.width < (2 if role in ("label", "name", "vector") else 1):
        return False
    index_count = count_nodes(index)
    # Filtering and slicing leave row numbers in an unnamed index, and those match integer ids by coincidence.
    may_be_row_numbers = bool(UNNAMED_INDEX.fullmatch(index.name))
    for column_index, column in enumerate(frame):
        is_integral = column.dtype.is_integer() or (column.dtype.is_float() and (column == column.floor()).all())
        if column.dtype not in (pl.String, pl.Categorical, pl.Enum) and not (column_index == 0 and is_integral):
            continue
        distinct = column.drop_nulls().unique()
        node_count = count_nodes(distinct)
        if not may_be_row_numbers:
            is_candidate = node_count > index_count
        elif column_index:
            is_candidate = 2 * node_count > index_count
        else:
            has_several_labels = role == "label" and node_count == len(distinct)
            is_unique = len(distinct) == len(column)
            is_candidate = is_unique or has_several_labels or (node_count > 0 and 2 * node_count >= index_count)
        if is_candidate:
            return True
    return False
