"""Dispatch from a path, a stream or an object to the reader of its table format."""

import io
import os
from typing import IO, Any, cast

import polars as pl

from lacunet.core.exceptions import InputError
from lacunet.core.memory import require_memory
from lacunet.core.parallel import run_interruptibly
from lacunet.io.checksums import verify_checksum
from lacunet.io.files import Directory, File, read_file, read_stream, resolve_input_path, translate_read_errors
from lacunet.io.tabular.delimited import read_delimited
from lacunet.io.tabular.double_colon import has_double_colons, read_double_colon_table
from lacunet.io.tabular.frames import convert_to_table, is_instance_of
from lacunet.io.tabular.json_tables import JSON_SUFFIXES, convert_json_table, has_json_signature, parse_json
from lacunet.io.tabular.pandas_index import find_arrow_metadata, restore_index
from lacunet.io.tabular.parquet_parts import read_parquet_directory
from lacunet.io.tabular.table import HeaderHints, Table
from lacunet.io.tabular.text import TextFile
from lacunet.io.tabular.workbooks import read_workbook

_FORMAT_BY_SUFFIX = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "arrow"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "xlsx"),
    **dict.fromkeys(JSON_SUFFIXES, "json"),
}
_FORMAT_BY_SIGNATURE = {b"PAR1\x15": "parquet", b"ARROW1\0": "arrow"}
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".gpickle", ".pt", ".joblib")
_BYTES_PER_VALUE = 8


def load_source(source: object) -> Any:
    """Read a path or an open file to a `File`, or wrap a `Directory`. Return any other `source` unchanged."""
    if isinstance(source, str | os.PathLike):
        if source and source != "-" and (path := resolve_input_path(source, allow_directory=True)).is_dir():
            return Directory(os.fspath(source), path)
        return read_file(source)
    if isinstance(source, io.TextIOBase):
        return File(str(getattr(source, "name", "the stream")), "", source.read().encode())
    if hasattr(source, "readinto"):
        return read_stream(cast(IO[bytes], source), str(getattr(source, "name", "") or "the stream"))
    return source


def detect_table_format(file: File) -> str:
    """Return "parquet", "arrow", "xlsx", "json", "movielens" or "table", which is delimited text."""
    if file.suffix in _PICKLE_SUFFIXES:
        raise InputError(f"{file.name} is a pickle, which can run any code, so Lacunet won't open it. Save it as CSV.")
    by_signature = (name for signature, name in _FORMAT_BY_SIGNATURE.items() if file.data.startswith(signature))
    if name := _FORMAT_BY_SUFFIX.get(file.suffix) or next(by_signature, None):
        return name
    if has_json_signature(file.data):
        return "json"
    return "movielens" if has_double_colons(file.data) else "table"


def open_table(source: object, role: str, hints: HeaderHints, encoding: str | None, format: str | None = None) -> Table:
    """Return the table in a file or an object. `role` is a noun such as "edge" or "node"."""
    data = load_source(source)
    if is_instance_of(data, "pyarrow", "Table"):
        data = restore_index(pl.DataFrame(data), (data.schema.metadata or {}).get(b"pandas"), role, hints)
    if isinstance(data, Directory):
        return read_parquet_directory(data, role, hints)
    if not isinstance(data, File):
        return convert_to_table(data, f"The {role} table", hints)
    match format or detect_table_format(data):
        case "parquet":
            return _read_parquet(data, role, hints)
        case "arrow":
            return _read_arrow(data, role, hints)
        case "xlsx":
            return read_workbook(data, role, hints)
        case "json":
            return convert_json_table(data.name, parse_json(data, encoding), hints)
        case "movielens" if not hints.separator:
            return read_double_colon_table(data, hints, encoding)
    return read_delimited(TextFile(data, encoding), hints)


def _read_parquet(file: File, role: str, hints: HeaderHints) -> Table:
    verify_checksum(file.data, file.name)
    with translate_read_errors(file.name, "Parquet"):
        metadata = pl.read_parquet_metadata(io.BytesIO(file.data)).get("pandas")
        scan = pl.scan_parquet(io.BytesIO(file.data))
        value_count = scan.select(pl.len()).collect().item() * len(scan.collect_schema())
        require_memory(value_count * _BYTES_PER_VALUE, f"Reading {file.name}", "Save fewer rows or columns.")
        frame = run_interruptibly(scan.collect, f"Reading {file.name}")
        return convert_to_table(restore_index(frame, metadata, role, hints), file.name, hints)


def _read_arrow(file: File, role: str, hints: HeaderHints) -> Table:
    verify_checksum(file.data, file.name)
    read_ipc = pl.read_ipc if file.data.startswith(b"ARROW1") else pl.read_ipc_stream
    with translate_read_errors(file.name, "Arrow"):
        frame = run_interruptibly(lambda: read_ipc(io.BytesIO(file.data)))
        return convert_to_table(restore_index(frame, find_arrow_metadata(file.data), role, hints), file.name, hints)
