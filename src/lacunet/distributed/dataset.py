"""A Parquet file, or a directory of them, as one table that workers read in chunks."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from lacunet.core.exceptions import InputError
from lacunet.distributed.workspace import Workspace
from lacunet.io.files import resolve_input_path
from lacunet.io.tabular.frames import convert_to_table
from lacunet.io.tabular.pandas_index import UNNAMED_INDEX
from lacunet.io.tabular.parquet_parts import (
    Part,
    arrange_part_index,
    list_part_files,
    open_part,
    parse_hive_values,
    unify_schemas,
)
from lacunet.io.tabular.table import LINE, SAMPLE_ROWS, HeaderHints, Table
from lacunet.io.writers.atomic import PathLike

_ROW_COPIES = 6  # that a task holds while it checks and sorts them
_ID_TABLE_BYTES_PER_ROW = 300


def list_parquet_files(path: PathLike, role: str) -> list[Path]:
    """Return the Parquet files at `path`, sorted by name. Spark's and Dask's marker files are skipped."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"On a cluster the {role} must be the path of Parquet data, not a {type(path).__name__}.")
    root = Path(path).expanduser().absolute()
    if not root.is_dir():
        with resolve_input_path(path).open("rb") as stream:
            if stream.read(4) != b"PAR1":
                raise InputError(
                    f"{path} is not Parquet. On a cluster the {role} are a Parquet file or a directory of them."
                )
        return [root]
    files = list_part_files(root)
    if not files:
        raise InputError(f"The directory {path} is empty. On a cluster it holds the {role} as Parquet files.")
    return files


@dataclass(kw_only=True)
class ParquetDataset(Table):
    """A table without batches of its own. `LINE` counts rows through all files.

    Attributes:
        parts: The files that have rows.
        file_offsets: The number of rows before each file, and then the total.
        schema: The columns' names in the files, and the types that fit all files.
        chunk_starts: The first row of each chunk. A chunk may span several files, or be part of one.
        row_bytes: The memory that a row takes, estimated from the first rows.
    """

    root: Path
    parts: list[Part]
    file_offsets: np.ndarray
    schema: pl.Schema
    chunk_starts: range
    row_bytes: float

    @classmethod
    def open(cls, path: PathLike, files: list[Path], workspace: Workspace) -> Self:
        """Read the files' footers on the workers, and split the rows into chunks that fit a task."""
        name = os.fspath(path)
        root = Path(path).expanduser().absolute()
        hive_values = parse_hive_values(root, files)
        parts = workspace.run_tasks(
            lambda index: open_part(files[index], hive_values[index]), len(files), f"Opening {name}"
        )
        schema = unify_schemas(name, parts)
        parts = [part for part in parts if part.row_count]
        first_part = parts[0]
        row_counts = [part.row_count for part in parts]
        row_count = sum(row_counts)
        (head,) = workspace.run_tasks(lambda _: first_part.read_rows(0, SAMPLE_ROWS, schema), 1)
        table = convert_to_table(head, name, HeaderHints(frozenset()))
        row_bytes = head.estimated_size() / len(head)
        max_rows = int(workspace.task_bytes / (_ROW_COPIES * row_bytes + _ID_TABLE_BYTES_PER_ROW))
        chunk_size = max(1, min(max_rows, -(-row_count // workspace.min_partitions)))
        return cls(
            name=name,
            sample=table.sample,
            batches=(),
            has_header=table.has_header,
            root=root,
            parts=parts,
            file_offsets=np.r_[0, np.cumsum(row_counts)],
            schema=schema,
            chunk_starts=range(0, row_count, chunk_size),
            row_bytes=row_bytes,
        )

    def restore_index(self, role: str, count_nodes: Callable[[pl.Series], int] | None = None) -> Self:
        """Return the table with pandas' index kept or dropped as by the local reader, judging by the first rows."""
        head = self.sample.rename(dict(zip(self.columns, self.schema, strict=True)))
        hints = HeaderHints(frozenset(), count_nodes=count_nodes)
        head = arrange_part_index(head, self.parts[0], role, hints)
        stored_names = [
            name if name in self.schema else next(filter(UNNAMED_INDEX.fullmatch, self.schema)) for name in head.columns
        ]
        table = convert_to_table(head, self.name, hints)
        schema = pl.Schema({name: self.schema[name] for name in stored_names})
        return replace(self, sample=table.sample, has_header=table.has_header, schema=schema)

    def __len__(self) -> int:
        return int(self.file_offsets[-1])

    def read_chunk(self, chunk: int) -> pl.DataFrame:
        """Return a chunk's rows, with `LINE`."""
        start = self.chunk_starts[chunk]
        stop = min(start + self.chunk_starts.step, len(self))
        bounds = self.file_offsets.clip(start, stop)
        offsets = (bounds - self.file_offsets).tolist()
        lengths = np.diff(bounds).tolist()
        rows = pl.concat(self.parts[i].read_rows(offsets[i], lengths[i], self.schema) for i in np.flatnonzero(lengths))
        rows.columns = self.columns
        return rows.insert_column(0, pl.Series(LINE, np.arange(start, stop) + 1))

    def wrap_rows(self, rows: pl.DataFrame) -> Self:
        """Return a table whose only batch is `rows`, for the readers of `io`."""
        return replace(self, batches=[rows], diagnostics=[])

    def format_location(self, line: int) -> str:
        index = int(np.searchsorted(self.file_offsets, line)) - 1
        row = f"row {line - self.file_offsets[index]}"
        path = self.parts[index].path
        return row if path == self.root else f"{row} of {path.relative_to(self.root)}"
