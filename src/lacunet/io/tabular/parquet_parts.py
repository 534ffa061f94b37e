"""A directory of Parquet files as one table, with the columns that Hive partitioning moves into directory names."""

import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_list
from lacunet.core.memory import require_memory
from lacunet.core.parallel import run_interruptibly
from lacunet.io.files import Directory, translate_read_errors
from lacunet.io.tabular.frames import convert_to_table
from lacunet.io.tabular.pandas_index import (
    UNNAMED_INDEX,
    RangeIndex,
    arrange_index,
    find_index_columns,
    find_range_index,
)
from lacunet.io.tabular.table import HeaderHints, Table

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_BYTES_PER_VALUE = 8


class Part(NamedTuple):
    """One Parquet file.

    Attributes:
        hive_values: The value of each partition column in all of its rows.
        empty: A frame without rows that has the file's columns, including its RangeIndex and the partition columns.
        index_columns: The stored columns that hold pandas' index.
        index_start: The first value of an unnamed integer index, if there is one.
    """

    path: Path
    hive_values: dict[str, str | int | None]
    row_count: int
    empty: pl.DataFrame
    index_columns: list[str]
    range_index: RangeIndex | None
    index_start: int | None = None

    def read_rows(self, start: int, length: int, schema: pl.Schema) -> pl.DataFrame:
        """Return `length` rows from `start`, with the columns and types of `schema`."""
        with translate_read_errors(self.path, "Parquet"):
            rows = _scan_file(self.path, self.hive_values).slice(start, length)
            if self.range_index and self.range_index.name in schema:
                rows = rows.with_columns(self.range_index.to_series(start, start + length))
            return rows.select(pl.selectors.by_name(schema)).collect().cast(schema)


def list_part_files(root: Path) -> list[Path]:
    """Return the files below `root`, sorted by name. Spark's and Dask's marker files are skipped."""
    paths = [Path(parent, name) for parent, _, names in os.walk(root, followlinks=True) for name in names]
    return sorted(path for path in paths if not any(map(_is_marker, path.relative_to(root).parts)))


def parse_hive_values(root: Path, files: list[Path]) -> list[dict[str, str | int | None]]:
    """Return the KEY=VALUE pairs in each file's directory names. A column is integer if that changes no spelling."""
    rows: list[dict[str, str | None]] = []
    for file in files:
        pairs = (name.split("=", 1) for name in file.relative_to(root).parts[:-1] if "=" in name)
        rows.append({unquote(key): None if value == _HIVE_NULL else unquote(value) for key, value in pairs})
    text_keys = {key for row in rows for key, value in row.items() if value is not None and not _is_integer(value)}
    return [
        {key: value if value is None or key in text_keys else int(value) for key, value in row.items()} for row in rows
    ]


def open_part(file: Path, hive_values: dict[str, str | int | None]) -> Part:
    """Read a file's metadata."""
    with translate_read_errors(file, "Parquet"), file.open("rb") as stream:
        row_count = _scan_file(file, {}).select(pl.len()).collect().item()
        empty = pl.DataFrame(schema=_scan_file(file, hive_values).collect_schema())
        metadata = pl.read_parquet_metadata(stream).get("pandas")
        index_columns = find_index_columns(metadata, empty.columns)
        if range_index := find_range_index(metadata, empty.columns, row_count):
            empty = empty.with_columns(range_index.to_series(0, 0))
        part = Part(file, hive_values, row_count, empty, index_columns, range_index)
        if row_count and (unnamed := _select_row_numbers(empty)):
            return part._replace(index_start=part.read_rows(0, 1, empty[unnamed].schema).item(0, 0))
        return part


def unify_schemas(name: str, parts: list[Part]) -> pl.Schema:
    """Return the columns of the parts that have rows, with types that fit all of them."""
    frames = {part.path: part.empty for part in parts if part.row_count}
    if not frames:
        raise InputError(f"{name} has no rows. Check that it is complete.")
    # An unnamed integer index that restarts, or that some files lack, only numbers the rows.
    if len({part.index_start for part in parts} - {None}) < len(frames):
        frames = {file: empty.drop(_select_row_numbers(empty)) for file, empty in frames.items()}
    first, columns = next((file, empty.columns) for file, empty in frames.items())
    for file, empty in frames.items():
        if differing := sorted(set(columns) ^ set(empty.columns)):
            raise InputError(f"Only one of {first} and {file} has {format_list(differing)}. Give all the same columns.")
    with translate_read_errors(name, "one table"):
        aligned = [empty[columns].cast({pl.Categorical: pl.String, pl.Enum: pl.String}) for empty in frames.values()]
        return pl.concat(aligned, how="vertical_relaxed").schema


def read_parquet_directory(directory: Directory, role: str, hints: HeaderHints) -> Table:
    """Return the rows of all parts. The partition columns come last."""
    files = list_part_files(directory.path)
    if not files or not _is_parquet(files[0]):
        raise InputError(f"{directory.name} is a directory, and not one of Parquet files. Pass a file in it.")
    parts = list(map(open_part, files, parse_hive_values(directory.path, files), strict=True))
    schema = unify_schemas(directory.name, parts)
    parts = [part for part in parts if part.row_count]
    task = f"Reading {directory.name}"
    value_count = sum(part.row_count for part in parts) * len(schema)
    require_memory(value_count * _BYTES_PER_VALUE, task, "Save fewer rows or columns.")
    frame = run_interruptibly(lambda: pl.concat(part.read_rows(0, part.row_count, schema) for part in parts), task)
    return convert_to_table(arrange_part_index(frame, parts[0], role, hints), directory.name, hints)


def arrange_part_index(frame: pl.DataFrame, first_part: Part, role: str, hints: HeaderHints) -> pl.DataFrame:
    """Keep or drop pandas' index as for a single file. `first_part` is the first that has rows."""
    range_name = first_part.range_index.name if first_part.range_index else ""
    range_values = frame[range_name] if range_name in frame.columns else None
    index_columns = [column for column in first_part.index_columns if column in frame.columns]
    frame = frame.drop(pl.selectors.by_name(range_name, require_all=False))
    return arrange_index(frame, index_columns, range_values, role, hints)


def _is_marker(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name


def _is_parquet(file: Path) -> bool:
    with translate_read_errors(file, "Parquet"), file.open("rb") as stream:
        return stream.read(4) == b"PAR1"


def _is_integer(text: str) -> bool:
    return text.removeprefix("-").isdecimal() and len(text) < 19 and str(int(text)) == text


def _select_row_numbers(frame: pl.DataFrame) -> list[str]:
    """Return the columns that may be row numbers: the integer levels of an unnamed index."""
    return [column.name for column in frame if UNNAMED_INDEX.fullmatch(column.name) and column.dtype.is_integer()]


def _scan_file(file: Path, hive_values: dict[str, str | int | None]) -> pl.LazyFrame:
    scan = pl.scan_parquet(file, glob=False, hive_partitioning=False)
    if not hive_values:
        return scan
    stored = scan.collect_schema()  # Polars also stores the partition columns in the files
    return scan.with_columns(
        pl.lit(value, pl.Int64 if isinstance(value, int) else None).alias(key)
        for key, value in hive_values.items()
        if key not in stored
    )
