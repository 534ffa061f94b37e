"""Converting data frames, arrays and Python collections to a table, without importing any optional library."""

import re
import sys
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
lazy import pandas as pd

from lacunet.core.exceptions import InputError
from lacunet.io.tabular.table import HeaderHints, Table, deduplicate_names, normalize_name

_COLLECTION_TYPES = (list, set, frozenset, np.ndarray)
_MULTI_VALUE_TYPES = (*_COLLECTION_TYPES, tuple)  # elsewhere a tuple may be a node id


def is_instance_of(value: object, module: str, class_name: str) -> bool:
    """Return whether `value` is an instance of a class from a `module` that may not be imported or installed."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], class_name))


def to_array(values: object) -> np.ndarray:
    """Return an array-like or a PyTorch tensor as a NumPy array."""
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def convert_to_table(data: Any, name: str, hints: HeaderHints) -> Table:
    """Return the table in a pandas, Polars or Arrow frame, a dict, an array, or a list of rows."""
    if hasattr(data, "detach"):
        data = to_array(data)
    if is_instance_of(data, "pandas", "Series"):
        data = data.to_frame(data.name if isinstance(data.name, str) else "value")
        if data.index.nlevels == 1:
            data = data.rename_axis(data.index.name or "id")
    if is_instance_of(data, "pandas", "DataFrame"):
        columns = _convert_pandas_frame(data, name, hints)
    elif isinstance(data, pl.LazyFrame):
        columns = data.collect().get_columns()
    elif isinstance(data, pl.DataFrame) or hasattr(data, "__arrow_c_stream__"):
        columns = pl.DataFrame(data).get_columns()
    elif isinstance(data, Mapping):
        columns = _convert_mapping(data, name, hints)
    elif isinstance(data, np.ndarray) and data.ndim == 2:
        columns = [build_column("", column) for column in data.T]
    elif isinstance(data, Iterable) and not isinstance(data, bytes):
        columns = _convert_rows(list(data), name)
    else:
        raise InputError(f"{name} is of type {type(data).__name__}, but must be a path, a frame or a list of rows.")
    if len({len(column) for column in columns}) != 1:
        raise InputError(f"{name} has {'columns of different lengths' if columns else 'no columns'}.")
    has_header = not all(re.fullmatch(r"(column_)?\d*", column.name) for column in columns)
    names = deduplicate_names(column.name if has_header else None for column in columns)
    return Table.from_frame(name, pl.DataFrame(dict(zip(names, columns, strict=True))), has_header=has_header)


def build_column(name: str, values: Iterable[object]) -> pl.Series:
    """Return Python `values` as a typed column, or as a column of objects if they have no common type."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufU":
        return pl.Series(name, values)
    items = list(map(_to_python_value, values))
    value_types = set(map(type, items)) - {type(None)}
    if value_types and all(issubclass(value_type, _COLLECTION_TYPES) for value_type in value_types):
        return _build_list_column(name, items)
    if len(value_types) <= 1 and value_types <= {str, bool, float}:
        return pl.Series(name, items)
    if value_types == {int} and all(abs(item or 0) < 2**63 for item in items):
        return pl.Series(name, items, pl.Int64)
    return pl.Series(name, items, pl.Object)


def build_record_columns(records: list[Mapping[Any, object]]) -> list[pl.Series]:
    """Return a column for each key in `records`, null where a record lacks the key."""
    keys = dict.fromkeys(key for record in records for key in record)
    return [build_column(str(key), (record.get(key) for record in records)) for key in keys]


def _to_python_value(value: object) -> Any:
    """Return None for NaN and pandas' NA and NaT, and a Python scalar for a NumPy scalar."""
    if value is None or (isinstance(value, float | np.floating) and value != value):
        return None
    if isinstance(value, np.generic):
        return value.item()
    return None if type(value).__name__ in ("NAType", "NaTType") else value


def _to_list(value: object) -> list[object] | None:
    if isinstance(value, _MULTI_VALUE_TYPES):
        return list(value)
    return None if _to_python_value(value) is None else [value]


def _build_list_column(name: str, collections: list[Iterable[object] | None]) -> pl.Series:
    rows: list[Any] = [sorted(row, key=str) if isinstance(row, set) else row for row in collections]
    items = [item for row in rows if row is not None for item in row]
    is_float = all(isinstance(item, Real) for item in items) and any(
        isinstance(item, float | np.floating) for item in items
    )
    convert = float if is_float else str
    lists = [None if row is None else list(map(convert, row)) for row in rows]
    return pl.Series(name, lists, pl.List(pl.Float64 if is_float else pl.String))


def _convert_pandas_frame(frame: pd.DataFrame, table_name: str, hints: HeaderHints) -> list[pl.Series]:
    """Return the columns of `frame`, preceded by its index if that is named or contains the node ids."""
    columns = [_convert_pandas_series(str(name), frame.iloc[:, index]) for index, name in enumerate(frame.columns)]
    level_names = list(frame.index.names)
    level_count = len(level_names)
    if level_count > 1 and len(columns) == 1:
        if hints.count_nodes is None:
            if level_count > 2:
                raise InputError(
                    f"{table_name} has {level_count} index levels, but a pair needs 2. Call reset_index()."
                )
            if not all(level_names) or level_names[0] == level_names[1]:
                level_names = ["source", "target"]
        elif hints.count_nodes(ids := build_column("id", frame.index.tolist())):
            return [ids, *columns]  # tuples as ids, as in NetworkX's grid graphs
        elif not all(level_names):
            raise InputError(
                f"{table_name} has {level_count} index levels, and their tuples are not node ids. Index it by node id: "
                "call unstack() for one column per value of the last level, or droplevel()."
            )
    if all(level_names):
        levels = [
            _convert_pandas_series(str(name), frame.index.get_level_values(level).to_series())
            for level, name in enumerate(level_names)
        ]
        return [*(level for level in levels if level.name not in frame.columns), *columns]
    if hints.count_nodes is None or any(normalize_name(column.name) in ("id", "node") for column in columns):
        return columns
    # An unnamed index may contain the ids, or only row numbers.
    index = _convert_pandas_series("id", frame.index.to_flat_index().to_series())
    first_column = columns[0] if columns and columns[0].dtype != pl.List else index.clear()
    distinct = first_column if first_column.dtype == pl.Object else first_column.unique()
    return [index, *columns] if hints.count_nodes(index) > hints.count_nodes(distinct) else columns


def _convert_pandas_series(name: str, series: pd.Series) -> pl.Series:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return pl.Series(name, series.to_numpy())
    if series.dtype.name == "category":
        values = build_column(name, series.tolist())
        return values.cast(pl.Categorical) if values.dtype == pl.String else values
    if "pyarrow" in sys.modules and series.dtype.name.startswith(("str", "large_str", "datetime", "timedelta")):
        return pl.Series(name, series)
    return build_column(name, series.tolist())


def _convert_mapping(data: Mapping[Any, Any], name: str, hints: HeaderHints) -> list[pl.Series]:
    """Convert a mapping from column name to values, or from node id to a value or to attributes."""
    keys = build_column("id", data)
    values = list(data.values())
    are_columns = all(isinstance(value, (*_MULTI_VALUE_TYPES, range, pl.Series)) for value in values)
    if are_columns and not (hints.count_nodes and hints.count_nodes(keys)):
        return [build_column(str(key), value) for key, value in data.items()]
    if hints.count_nodes is None:
        raise InputError(f"{name} is a dict, so it must map column names to lists: {{'source': [...], ...}}.")
    if all(isinstance(value, Mapping) for value in values):
        return [keys, *build_record_columns(values)]
    if any(isinstance(value, _MULTI_VALUE_TYPES) for value in values):
        values = list(map(_to_list, values))
    return [keys, build_column("value", values)]


def _convert_rows(rows: list[Any], name: str) -> list[pl.Series]:
    """Convert a list of mappings, sequences or scalars."""
    if not rows:
        return [pl.Series("", [], pl.String)] * 2
    if all(isinstance(row, Mapping) for row in rows):
        return build_record_columns(rows)
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return [build_column("", rows)]
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise InputError(f"{name}, row {number}: {row!r} has {len(row)} values, but row 1 has {len(rows[0])}.")
    columns = list(zip(*rows, strict=True))
    if len(columns) == 3 and all(isinstance(value, Mapping) for value in columns[2]):  # NetworkX's edges(data=True)
        sources, targets, attributes = columns
        return [
            build_column("source", sources),
            build_column("target", targets),
            *build_record_columns(list(attributes)),
        ]
    return [build_column("", column) for column in columns]
